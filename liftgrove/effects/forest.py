"""The honest causal forest (Athey, Tibshirani and Wager, 2019), for one arm against the control.

Splits minimise the R-loss exactly over binned features, where the paper relabels each node. The
Davis-Heller variant splits on the variance of effects and averages the trees' own estimates.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from liftgrove.arrays import Bools, Floats, Ints
from liftgrove.effects.options import ForestOptions
from liftgrove.effects.problem import Loss, Units
from liftgrove.threads import over_blocks, parallel_map, row_blocks, thread_count
from liftgrove.trees import honest
from liftgrove.trees.binned import Binned
from liftgrove.trees.ensemble import Ensemble, Tree
from liftgrove.trees.grow import Limits
from liftgrove.trees.histogram import EFFECT_VARIANCE, R_LOSS

MIN_CHILD_SHARE = 0.05
MOST_ROWS_PER_TREE = 250_000
TREE_MULTIPLE = 2 * honest.TREES_PER_BAG
NO_CLUSTERS = np.empty(0, np.int64)


@dataclass(frozen=True)
class Settings:
    trees: int
    min_leaf: int
    mtry: int
    sample_fraction: float

    @classmethod
    def of(
        cls, asked: ForestOptions, trees: int, min_leaf: int, rows: int, columns: int
    ) -> "Settings":
        """What the caller asked for, with defaults for the rest."""
        return cls(
            trees=TREE_MULTIPLE * math.ceil((asked.trees or trees) / TREE_MULTIPLE),
            min_leaf=asked.min_leaf or min_leaf,
            mtry=min(asked.mtry or math.ceil(math.sqrt(columns) + 20), columns),
            sample_fraction=asked.sample_fraction or min(0.5, MOST_ROWS_PER_TREE / rows),
        )


@dataclass(frozen=True)
class Forest:
    trees: Ensemble
    bag_keys: Ints

    def predict(self, binned: Binned, trained_on: Ints = NO_CLUSTERS) -> tuple[Floats, Floats]:
        """Effects and their variances; out of bag if `trained_on` gives the rows' clusters."""
        rows = len(binned.coarse)
        effect, variance = np.empty(rows), np.empty(rows)

        def average(block: slice) -> None:
            span = block.start, block.stop
            honest.average_bags(
                self.trees.arrays, tuple(binned), *span, self.bag_keys, trained_on, effect, variance
            )

        over_blocks(average, rows, self._block(rows))
        return effect, variance

    def _block(self, rows: int) -> int:
        """Equal blocks for every thread, large enough to repay loading each tree into the cache."""
        most = max(4096, 2 * len(self.trees.nodes) // len(self.trees))
        return math.ceil(rows / (thread_count() * math.ceil(rows / most / thread_count())))

    def importance(self, columns: int) -> Floats:
        """Each column's share of the splits at each depth, weighted by 1/depth²."""
        counts = honest.split_counts(self.trees.roots, self.trees.nodes, columns)
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        return np.arange(1.0, len(counts) + 1) ** -2 @ shares


def causal_forest(
    units: Units, loss: Loss, treated: Bools, settings: Settings, rng: Generator
) -> Forest:
    moments = np.column_stack([loss.g, loss.h, treated, ~treated])
    return _grow(units, moments, loss.h > 0, R_LOSS, settings, rng)


def tree_average(
    units: Units,
    outcome: Floats,
    weight: Floats,
    treated: Bools,
    settings: Settings,
    rng: Generator,
) -> Forest:
    """`weight` includes the inverse propensity, and is 0 for rows of other arms."""
    in_arm = [weight * arm for arm in (treated, ~treated)]
    in_arm = [w * np.count_nonzero(w) / w.sum() if w.any() else w for w in in_arm]
    moments = np.column_stack([in_arm[0] * outcome, in_arm[1] * outcome, *in_arm])
    return _grow(units, moments, weight > 0, EFFECT_VARIANCE, settings, rng)


def _grow(
    units: Units, moments: Floats, usable: Bools, criterion: int, settings: Settings, rng: Generator
) -> Forest:
    bag_keys = rng.integers(2**62, size=settings.trees // TREE_MULTIPLE)
    tree_keys = rng.integers(2**62, size=settings.trees)
    rows = np.flatnonzero(usable).astype(np.uint32)
    limits = Limits(criterion, settings.min_leaf, MIN_CHILD_SHARE, 2**30, settings.mtry)
    shared = units.binned, moments, rows, units.group, units.side, limits, settings.sample_fraction

    def grow_batch(trees: slice) -> list[Tree]:
        return [
            honest.grow_honest_tree(
                *shared, bag_keys, tree // honest.TREES_PER_BAG, tree_keys[tree]
            )
            for tree in range(trees.start, trees.stop)
        ]

    batches = row_blocks(settings.trees, math.ceil(settings.trees / (8 * thread_count())))
    trees = [tree for batch in parallel_map(grow_batch, batches) for tree in batch]
    return Forest(Ensemble.of(trees), bag_keys)
