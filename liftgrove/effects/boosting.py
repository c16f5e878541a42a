"""Cross-fitted boosted trees. All folds advance together and stop on their pooled held-out loss."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from liftgrove.arrays import Singles
from liftgrove.effects.problem import Loss, Units
from liftgrove.threads import parallel_map
from liftgrove.trees.boost import boost
from liftgrove.trees.ensemble import Ensemble, Tree
from liftgrove.trees.grow import Limits
from liftgrove.trees.histogram import R_LOSS

ROUNDS_PER_CHECK = 10
MOST_ROWS_PER_TREE = 100_000


@dataclass(frozen=True)
class Schedule:
    depth: int
    rate: float
    most_rounds: int
    min_leaf: int
    ridge_rows: float


def fit_boosted(
    units: Units, loss: Loss, by_fold: Singles, schedule: Schedule, rng: Generator
) -> Ensemble | None:
    """Improve each fold's predictions in place, and return the trees, if any helped."""
    rows, columns = max(np.count_nonzero(loss.h), 1), units.binned.coarse.shape[1]
    limits = Limits(R_LOSS, schedule.min_leaf, 0.0, schedule.depth, columns)
    sample_fraction = min(0.5, MOST_ROWS_PER_TREE / rows)
    ridge = schedule.ridge_rows * loss.h.sum() / rows + 1e-300
    trial = by_fold.copy()
    trees: list[list[Tree]] = [[] for _ in range(units.folds)]

    def advance(task: tuple[int, np.ndarray]) -> float:
        fold, keys = task
        settings = limits, sample_fraction, schedule.rate, ridge
        grown, held_out_loss = boost(
            units.binned, *loss, units.fold, fold, units.side, *settings, keys, trial[fold]
        )
        trees[fold] += grown
        return held_out_loss

    own = units.own(by_fold)
    # A step must gain a noticeable part of what is left, or large data would never stop.
    worthwhile = 1e-4 * loss.noise(own) * loss.h.sum() / max(1, np.sqrt(rows / 1000))
    best, best_rounds = loss.at(own), 0
    for rounds in range(ROUNDS_PER_CHECK, schedule.most_rounds + 1, ROUNDS_PER_CHECK):
        keys = rng.integers(2**62, size=(units.folds, ROUNDS_PER_CHECK))
        pooled = sum(parallel_map(advance, enumerate(keys)))
        if pooled < best - worthwhile:
            best, best_rounds = pooled, rounds
            by_fold[:] = trial
        elif rounds - best_rounds >= 2 * ROUNDS_PER_CHECK:
            break
    kept = [tree for fold in trees for tree in fold[:best_rounds]]
    return Ensemble.of(kept) if kept else None
