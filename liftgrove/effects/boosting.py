"""Cross-fitted boosted trees. All folds advance together and stop on their pooled held-out loss."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from liftgrove.arrays import Ints, Singles
from liftgrove.effects.problem import Loss, Units
from liftgrove.threads import parallel_map
from liftgrove.trees.binned import Binned
from liftgrove.trees.boost import Steps, add_trees, boost
from liftgrove.trees.ensemble import Ensemble, Tree
from liftgrove.trees.grow import Limits
from liftgrove.trees.histogram import R_LOSS

MOST_ROWS_PER_TREE = 100_000


@dataclass(frozen=True)
class Schedule:
    """With a `split_cost`, each batch is a small forest of pruned trees, fitted to one residual."""

    depth: int
    rate: float
    most_trees: int
    min_leaf: int
    ridge_rows: float
    batch: int = 10
    patience: int = 2  # batches
    min_share: float = 0.0
    split_cost: float = 0.0


@dataclass(frozen=True)
class Boosted:
    """Every fold's trees, fold after fold."""

    trees: Ensemble
    folds: int

    def by_fold(self, binned: Binned) -> Singles:
        return add_trees(self.trees.arrays, tuple(binned), self.folds)


def fit_boosted(
    units: Units, loss: Loss, by_fold: Singles, schedule: Schedule, rng: Generator
) -> Boosted | None:
    """Improve each fold's predictions in place, and return the trees, if any helped."""
    rows, columns = max(int(np.count_nonzero(loss.h)), 1), units.binned.coarse.shape[1]
    limits = Limits(R_LOSS, schedule.min_leaf, schedule.min_share, schedule.depth, columns)
    # With many rows a tree is less noisy, so fewer and longer steps lose nothing.
    pace = 1.0 if schedule.split_cost else float(np.clip(np.sqrt(rows / 20_000), 1, 2.5))
    steps = Steps(
        sample_fraction=min(0.5, MOST_ROWS_PER_TREE / rows),
        rate=schedule.rate * pace,
        ridge=schedule.ridge_rows * loss.h.sum() / rows + 1e-300,
        split_cost=schedule.split_cost,
    )
    trial = by_fold.copy()
    trees: list[list[Tree]] = [[] for _ in range(units.folds)]

    def advance(task: tuple[int, Ints]) -> float:
        fold, keys = task
        grown, held_out_loss = boost(
            units.binned, *loss, units.fold, fold, units.side, limits, steps, keys, trial[fold]
        )
        trees[fold] += grown
        return held_out_loss

    own = units.own(by_fold)
    # A batch must gain a noticeable part of what is left, or large data would never stop.
    worthwhile = 1e-4 * loss.noise(own) * loss.h.sum() / max(1, np.sqrt(rows / 1000))
    best, best_count = loss.at(own), 0
    for count in range(schedule.batch, int(schedule.most_trees / pace) + 1, schedule.batch):
        keys = rng.integers(2**62, size=(units.folds, schedule.batch))
        pooled = sum(parallel_map(advance, enumerate(keys)))
        if pooled < best - worthwhile:
            best, best_count = pooled, count
            by_fold[:] = trial
        elif count - best_count >= schedule.patience * schedule.batch:
            break
    kept = [tree for fold in trees for tree in fold[:best_count]]
    return Boosted(Ensemble.of(kept), units.folds) if kept else None
