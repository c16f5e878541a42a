"""The model that a version serves. It holds tables and trees, and no training rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from liftgrove.arrays import Floats, Ints, Singles
from liftgrove.effects.boosting import Boosted
from liftgrove.effects.forest import Forest
from liftgrove.effects.problem import CrossFitted
from liftgrove.effects.smooth import Smooth
from liftgrove.effects.surface import Surface
from liftgrove.experiment import Feature
from liftgrove.threads import parallel_map, row_blocks
from liftgrove.trees.binned import Binned, Binning, beside
from liftgrove.trees.kernel import kernel

BLOCK_ROWS = 8192
OWN_FOLD_UNKNOWN = np.empty(0, np.int64)


def relative_size(level: Floats, zero: float | None) -> Floats | None:
    """A standardised level as a multiple of the average, if the outcome has a floor at `zero`."""
    return None if zero is None else np.maximum(1 - level / zero, 0.05)


@dataclass(frozen=True)
class Level:
    """The outcome's expected level, which the effect models get as one more feature."""

    smooth: Smooth
    binning: Binning
    zero: float | None

    def append_to(self, binned: Binned, level: Floats) -> Binned:
        return beside(binned, self.binning.apply(level[None]))


@dataclass(frozen=True)
class Component:
    """One cross-fitted estimate of how the effect varies, made by exactly one of three models."""

    name: str
    offset: Singles  # per fold, what brings its mean over the training rows to 0
    relative: bool  # whether the model gives the effect as a multiple of the level's size
    smooth: Smooth | None
    surface: Surface | None
    boosted: Boosted | None

    @classmethod
    def centred(
        cls, name: str, model: CrossFitted, by_fold: Singles, size: Floats | None = None
    ) -> tuple[Self, Singles]:
        """The component, and the model's training predictions turned in place into its own."""
        if size is not None:
            by_fold *= size
        offset = -by_fold.mean(axis=1, dtype=np.float64).astype(np.float32)
        by_fold += offset[:, None]
        return cls(
            name,
            offset,
            relative=size is not None,
            smooth=model if isinstance(model, Smooth) else None,
            surface=model if isinstance(model, Surface) else None,
            boosted=model if isinstance(model, Boosted) else None,
        ), by_fold

    def by_fold(self, binned: Binned, size: Floats | None) -> Singles:
        model = self.smooth or self.surface or self.boosted
        assert model is not None
        total = model.by_fold(binned)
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
        numbers = (
            self.weights,
            self.covariance,
            self.average,
            self.forest_mean,
            self.common_variance,
        )

        def blend(rows: slice) -> Floats:
            effect, variance = forest[0][rows], forest[1][rows]
            stacked = np.array(
                [part[:, rows] for part in parts] or np.empty((0, 1, len(effect)), np.float32)
            )
            return _blend(effect, variance, stacked, fold[rows], *numbers)

        return _over_blocks(blend, len(forest[0]))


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
        moments = _over_blocks(lambda rows: self._predict_block(values[:, rows]), values.shape[1])
        return self.in_outcome_units(moments)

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
            binned, size = (
                self.level.append_to(binned, level),
                relative_size(level, self.level.zero),
            )
        return np.array([arm.predict(binned, size) for arm in self.arm_models])


def _over_blocks(function: Callable[[slice], Floats], rows: int) -> Floats:
    if rows <= BLOCK_ROWS:
        return function(slice(0, rows))
    return np.concatenate(parallel_map(function, row_blocks(rows, BLOCK_ROWS)), axis=-1)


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
