"""The model that a version serves. It holds tables and trees, and no training rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from liftgrove.arrays import Floats, Ints, Singles
from liftgrove.effects import serving
from liftgrove.effects.boosting import Boosted
from liftgrove.effects.forest import NO_CLUSTERS, Forest
from liftgrove.effects.problem import CrossFitted
from liftgrove.effects.serving import Arrays
from liftgrove.effects.smooth import NO_TERMS, Smooth
from liftgrove.effects.surface import Surface
from liftgrove.experiment import Feature
from liftgrove.threads import over_blocks
from liftgrove.trees.binned import Binning
from liftgrove.trees.ensemble import NO_TREES

BLOCK_ROWS = 8192
# In the order that `serving.arm_moments` takes them.
ABSENT_COMPONENTS = {
    "smooth": NO_TERMS.arrays,
    "relative": NO_TERMS.arrays,
    "surface": Surface.flat(0).arrays,
    "boosted": NO_TREES.arrays,
    "segments": NO_TREES.arrays,
}


@dataclass(frozen=True)
class Level:
    """The outcome's expected level, which the effect models get as one more feature."""

    smooth: Smooth
    zero: float | None


@dataclass(frozen=True)
class Component:
    """One cross-fitted estimate of how the effect varies, made by exactly one of three models."""

    name: str
    offset: Singles  # per fold, what brings its mean over the training rows to 0
    smooth: Smooth | None
    surface: Surface | None
    boosted: Boosted | None

    @classmethod
    def centred(cls, name: str, model: CrossFitted, by_fold: Singles) -> tuple[Self, Singles]:
        """The component, and its training predictions, centred in place."""
        offset = -by_fold.mean(axis=1, dtype=np.float64).astype(np.float32)
        by_fold += offset[:, None]
        return cls(
            name,
            offset,
            smooth=model if isinstance(model, Smooth) else None,
            surface=model if isinstance(model, Surface) else None,
            boosted=model if isinstance(model, Boosted) else None,
        ), by_fold

    @property
    def arrays(self) -> Arrays:
        model = self.boosted.trees if self.boosted else self.smooth or self.surface
        assert model is not None
        return model.arrays


@dataclass(frozen=True)
class Blend:
    """Effect = `average` + weights · (forest - `forest_mean`, each component)."""

    average: float
    forest_mean: float
    weights: Floats
    covariance: Floats
    common_variance: float

    @property
    def arrays(self) -> Arrays:
        return self.weights, self.covariance, self.average, self.forest_mean, self.common_variance

    def out_of_sample(
        self, forest: tuple[Floats, Floats], parts: list[Singles], fold: Ints
    ) -> Floats:
        """The training rows' effects and variances, stacked."""

        def block(rows: slice) -> Floats:
            none = np.empty((0, 1, rows.stop - rows.start), np.float32)
            stacked = np.array([part[:, rows] for part in parts]) if parts else none
            return serving.blend(forest[0][rows], forest[1][rows], stacked, fold[rows], self.arrays)

        return np.concatenate(over_blocks(block, len(fold), BLOCK_ROWS), axis=1)


@dataclass(frozen=True)
class ArmModel:
    forest: Forest | None
    components: tuple[Component, ...]
    blend: Blend

    @property
    def arrays(self) -> Arrays:
        forest = self.forest or Forest(NO_TREES, NO_CLUSTERS)
        present = {component.name: component.arrays for component in self.components}
        line = np.array(
            [list(present).index(name) if name in present else -1 for name in ABSENT_COMPONENTS]
        )
        offsets = np.array([c.offset for c in self.components] or np.empty((0, 1)), np.float32)
        models = (ABSENT_COMPONENTS | present).values()
        return forest.trees.arrays, forest.bag_keys, *models, line, offsets, self.blend.arrays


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
        if values.shape[1] <= BLOCK_ROWS:
            return self.in_outcome_units(self._moments(values))
        blocks = over_blocks(
            lambda rows: self._moments(values[:, rows]), values.shape[1], BLOCK_ROWS
        )
        return self.in_outcome_units(np.concatenate(blocks, axis=2))

    def in_outcome_units(self, moments: Floats) -> tuple[Floats, Floats]:
        return serving.in_outcome_units(moments, self.scale, self.bound)

    def _moments(self, values: Floats) -> Floats:
        binning, smooth, layout, zero, arms = self._arrays
        fine, coarse, level = serving.bin_with_level(np.ascontiguousarray(values), binning, smooth)
        return np.array(
            [serving.arm_moments((fine, coarse, *layout), level, zero, arm) for arm in arms]
        )

    @cached_property
    def _arrays(self) -> Arrays:
        level = self.level or Level(NO_TERMS, None)
        layout = self.binning.bin_start, self.binning.categories
        arms = [arm.arrays for arm in self.arm_models]
        return self.binning.arrays, level.smooth.arrays, layout, level.zero or -1.0, arms
