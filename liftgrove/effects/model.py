"""The model that a version serves. It holds tables and trees, and no training rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from liftgrove.arrays import Floats, Ints, Singles
from liftgrove.effects.forest import Forest
from liftgrove.effects.smooth import Smooth
from liftgrove.experiment import Feature
from liftgrove.threads import parallel_map, row_blocks
from liftgrove.trees.binned import Binned, Binning, beside
from liftgrove.trees.boost import add_trees
from liftgrove.trees.ensemble import Ensemble
from liftgrove.trees.kernel import kernel

BLOCK_ROWS = 8192
OWN_FOLD_UNKNOWN = np.empty(0, np.int64)


@dataclass(frozen=True)
class Level:
    """The outcome's expected level, which the effect models get as one more feature."""

    smooth: Smooth
    binning: Binning
    zero: float  # where the outcome's own 0 lies after standardising

    def append_to(self, binned: Binned, level: Floats) -> Binned:
        return beside(binned, self.binning.apply(level[None]))

    def size(self, level: Floats) -> Floats:
        """The level as a multiple of the average, for effects that are a share of it."""
        return np.maximum(1 - level / self.zero, 0.05)


@dataclass(frozen=True)
class Component:
    """One cross-fitted estimate of the effect: a smooth model, trees, or both."""

    name: str
    offset: Singles  # per fold, what brings its mean over the training rows to 0
    smooth: Smooth | None = None
    trees: Ensemble | None = None
    relative: bool = False

    def by_fold(self, binned: Binned, size: Floats | None) -> Singles:
        if self.smooth is None:
            total = np.zeros((len(self.offset), len(binned.coarse)), np.float32)
        else:
            total = self.smooth.by_fold(binned)
        if self.trees is not None:
            add_trees(*self.trees.arrays, *binned, total)
        if self.relative and size is not None:
            total *= size
        total += self.offset[:, None]
        return total


@dataclass(frozen=True)
class Blend:
    """Effect = `average` + weights · (forest - `forest_mean`, each component)."""

    average: float
    forest_mean: float
    weights: Floats
    covariance: Floats
    common_variance: float

    def apply(self, forest: tuple[Floats, Floats], parts: list[Singles], fold: Ints) -> Floats:
        """Effects and variances, stacked. With `fold`, each row uses the fold that left it out."""
        stacked = np.array(parts) if parts else np.empty((0, 1, len(forest[0])), np.float32)
        numbers = self.average, self.forest_mean, self.common_variance
        return _blend(*forest, stacked, fold, self.weights, self.covariance, *numbers)


@dataclass(frozen=True)
class ArmModel:
    forest: Forest | None
    components: tuple[Component, ...]
    blend: Blend

    def predict(self, binned: Binned, size: Floats | None) -> Floats:
        nothing = np.zeros(len(binned.coarse))
        forest = (nothing, nothing) if self.forest is None else self.forest.predict(binned)
        parts = [component.by_fold(binned, size) for component in self.components]
        return self.blend.apply(forest, parts, OWN_FOLD_UNKNOWN)


@dataclass(frozen=True)
class EffectModel:
    """`scale` undoes the outcome's standardising, and no effect exceeds `bound` in size."""

    columns: tuple[Feature, ...]
    arms: tuple[str, ...]
    degrees_of_freedom: int
    binning: Binning
    level: Level | None
    arm_models: tuple[ArmModel, ...]
    scale: float
    bound: float

    def predict(self, values: Floats) -> tuple[Floats, Floats]:
        """Effects and standard errors, each (units, treated arms), for `Features.values`."""
        blocks = row_blocks(values.shape[1], BLOCK_ROWS) or [slice(0, 0)]
        moments = parallel_map(lambda block: self._predict_block(values[:, block]), blocks)
        return self.in_outcome_units(np.concatenate(moments, axis=2))

    def in_outcome_units(self, moments: Floats) -> tuple[Floats, Floats]:
        """From (treated arms, effect and variance, units)."""
        effect = np.minimum(np.maximum(moments[:, 0].T * self.scale, -self.bound), self.bound)
        return np.ascontiguousarray(effect), np.ascontiguousarray(
            np.sqrt(moments[:, 1].T) * self.scale
        )

    def _predict_block(self, values: Floats) -> Floats:
        binned, size = self.binning.apply(np.ascontiguousarray(values)), None
        if self.level is not None:
            by_fold = self.level.smooth.by_fold(binned)
            level = by_fold.sum(axis=0, dtype=np.float64) / len(by_fold)
            binned, size = self.level.append_to(binned, level), self.level.size(level)
        return np.array([arm.predict(binned, size) for arm in self.arm_models])


@kernel
def _blend(
    forest: Floats,
    forest_variance: Floats,
    parts: Singles,
    own_fold: Ints,
    weights: Floats,
    covariance: Floats,
    average: float,
    forest_mean: float,
    common_variance: float,
) -> Floats:
    components, folds, rows = parts.shape
    moments = np.empty((2, rows))
    estimates = np.empty(1 + components)
    for row in range(rows):
        estimates[0] = forest[row] - forest_mean
        for part in range(components):
            total = 0.0
            for fold in range(folds):
                total += parts[part, fold, row]
            estimates[1 + part] = (
                parts[part, own_fold[row], row] if len(own_fold) else total / folds
            )

        # Each fold's model left out one group of rows, so their spread is a grouped jackknife.
        total = squares = 0.0
        for fold in range(folds):
            refitted = 0.0
            for part in range(components):
                refitted += weights[1 + part] * parts[part, fold, row]
            total += refitted
            squares += refitted**2
        jackknife = max(squares - total**2 / folds, 0) * (folds - 1) / folds

        effect, variance = average, common_variance + jackknife
        variance += weights[0] ** 2 * forest_variance[row]
        for one in range(1 + components):
            effect += weights[one] * estimates[one]
            for other in range(1 + components):
                variance += estimates[one] * covariance[one, other] * estimates[other]
        moments[0, row], moments[1, row] = effect, variance
    return moments
