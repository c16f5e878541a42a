"""Rounds of gradient boosting on a weighted least-squares loss, and sums of the trees grown."""

from typing import Any

import numpy as np

from liftgrove.arrays import Bins, Floats, Ints, Singles
from liftgrove.trees.binned import Binned
from liftgrove.trees.draws import DRAW_RANGE, draw
from liftgrove.trees.ensemble import Tree
from liftgrove.trees.grow import Limits, grow_tree
from liftgrove.trees.histogram import SUMS
from liftgrove.trees.kernel import kernel
from liftgrove.trees.route import CHUNK, Nodes, place_levels, route


@kernel
def boost(
    binned: Binned,
    g: Floats,
    h: Floats,
    fold: Ints,
    held_out: int,
    side: Bins,
    limits: Limits,
    sample_fraction: float,
    rate: float,
    ridge: float,
    keys: Ints,
    prediction: Singles,
) -> tuple[list[Tree], float]:
    """Add a tree per key to `prediction`, learning outside one fold. Returns that fold's loss."""
    count = len(g)
    every_row, training = np.empty(count, np.uint32), np.empty(count, np.uint32)
    trainers = 0
    for row in range(count):
        every_row[row] = training[np.uintp(trainers)] = row
        trainers += (fold[row] != held_out) & (h[row] > 0)
    training = training[:trainers]
    sample, leaves = np.empty(count, np.uint32), np.empty(count, np.uint32)
    moving = np.empty(CHUNK, np.uint32)
    bins = binned.coarse.copy() if len(binned.categories) else binned.coarse
    trees = []
    for key in keys:
        sampled, quota = 0, int(sample_fraction * DRAW_RANGE)
        for row in training:
            sample[np.uintp(sampled)] = row
            sampled += draw(key, row) < quota
        moments = np.empty((sampled, SUMS))
        for index in range(sampled):
            row = sample[index]
            moments[index, 0], moments[index, 1] = g[row] - h[row] * prediction[row], h[row]
            moments[index, 2] = moments[index, 3] = 1
        nodes, level_bins = grow_tree(binned, sample[:sampled], side, moments, limits, ~key)

        place_levels(bins, binned.fine, 0, binned.categories, binned.bin_start, level_bins)
        route(nodes, bins, every_row, leaves, moving)
        totals = np.zeros((len(nodes), 2))
        for row in training:
            totals[leaves[row], 0] += g[row] - h[row] * prediction[row]
            totals[leaves[row], 1] += h[row]
        steps = np.empty((len(nodes), 1), np.float32)
        for node in range(len(nodes)):
            steps[node, 0] = rate * totals[node, 0] / (totals[node, 1] + ridge)
        for row in range(count):
            prediction[row] += steps[leaves[row], 0]
        trees.append((nodes, steps, level_bins))

    loss = 0.0
    for row in range(count):
        loss += (fold[row] == held_out) * (h[row] * prediction[row] - 2 * g[row]) * prediction[row]
    return trees, loss


@kernel
def add_trees(
    node_start: Ints,
    nodes: Nodes,
    values: Singles,
    level_bins: Bins,
    fine: Any,
    coarse: Bins,
    bin_start: Ints,
    categories: Ints,
    by_fold: Singles,
) -> None:
    """Add each fold's trees, which are stored fold after fold, to its line of `by_fold`."""
    folds, count = by_fold.shape
    bins = coarse.copy()
    rows = np.arange(count).astype(np.uint32)
    leaves, moving = np.empty(count, np.uint32), np.empty(CHUNK, np.uint32)
    rounds = len(level_bins) // folds
    for tree in range(len(level_bins)):
        place_levels(bins, fine, 0, categories, bin_start, level_bins[tree])
        route(nodes[node_start[tree] :], bins, rows, leaves, moving)
        steps, total = values[node_start[tree] :], by_fold[tree // rounds]
        for row in range(count):
            total[row] += steps[leaves[row], 0]
