"""The model that a version serves. It holds tables and trees, and no training rows."""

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
from liftgrove.threads import over_blocks
from liftgrove.trees.binned import Binned, Binning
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
    zero: float | None

    def fill_in(self, binning: Binning, binned: Binned) -> Floats | None:
        """Bin the level into the last column, and return its relative size."""
        by_fold = self.smooth.by_fold(binned)
        level = np.add.reduce(by_fold, 0, np.float64, keepdims=True) / len(by_fold)
        binning.fill(binned, len(binned.fine) - 1, level)
        return relative_size(level[0], self.zero)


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
        stacked = np.array(parts) if parts else np.empty((0, 1, len(forest[0])), np.float32)
        numbers = self.average, self.forest_mean, self.common_variance
        return _blend(*forest, stacked, fold, self.weights, self.covariance, *numbers)

    def out_of_sample(
        self, forest: tuple[Floats, Floats], parts: list[Singles], fold: Ints
    ) -> Floats:
        def block(rows: slice) -> Floats:
            own_parts = [part[:, rows] for part in parts]
            return self.apply((forest[0][rows], forest[1][rows]), own_parts, fold[rows])

        return np.concatenate(over_blocks(block, len(fold), BLOCK_ROWS), axis=1)


@dataclass(frozen=True)
class ArmModel:
    forest: Forest | None
    components: tuple[Component, ...]
    blend: Blend

    def predict(self, binned: Binned, size: Floats | None) -> Floats:
        if self.forest is None:
            forest = np.zeros(len(binned.coarse)), np.zeros(len(binned.coarse))
        else:
            forest = self.forest.predict(binned)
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
        blocks = over_blocks(
            lambda rows: self._moments(values[:, rows]), values.shape[1], BLOCK_ROWS
        )
        return self.in_outcome_units(
            blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=2)
        )

    def in_outcome_units(self, moments: Floats) -> tuple[Floats, Floats]:
        """From (treated arms, effect and variance, units)."""
        return _in_outcome_units(moments, self.scale, self.bound)

    def _moments(self, values: Floats) -> Floats:
        binned = self.binning.apply(np.ascontiguousarray(values))
        size = None if self.level is None else self.level.fill_in(self.binning, binned)
        return np.array([arm.predict(binned, size) for arm in self.arm_models])


@kernel
def _in_outcome_units(moments: Floats, scale: float, bound: float) -> tuple[Floats, Floats]:
    arms, _, rows = moments.shape
    effect, se = np.empty((rows, arms)), np.empty((rows, arms))
    for arm in range(arms):
        for row in range(rows):
            effect[row, arm] = min(max(moments[arm, 0, row] * scale, -bound), bound)
            se[row, arm] = np.sqrt(moments[arm, 1, row]) * scale
    return effect, se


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
