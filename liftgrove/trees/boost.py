"""Rounds of gradient boosting on a weighted least-squares loss, and sums of the trees grown."""

import math
from typing import Any, NamedTuple

import numpy as np

from liftgrove.arrays import Bins, Floats, Ints, Singles
from liftgrove.trees.binned import Binned
from liftgrove.trees.draws import DRAW_RANGE, draw
from liftgrove.trees.ensemble import Tree, TreeArrays
from liftgrove.trees.grow import Limits, grow_tree
from liftgrove.trees.histogram import SUMS
from liftgrove.trees.kernel import kernel
from liftgrove.trees.route import (
    CHUNK,
    Nodes,
    is_leaf,
    left_child,
    route_tree,
    route_trees,
    with_own_levels,
)


class Steps(NamedTuple):
    sample_fraction: float
    rate: float
    ridge: float
    split_cost: float


@kernel
def boost(
    binned: Binned,
    g: Floats,
    h: Floats,
    fold: Ints,
    held_out: int,
    side: Bins,
    limits: Limits,
    steps: Steps,
    keys: Ints,
    prediction: Singles,
) -> tuple[list[Tree], float]:
    """Add a tree per key to `prediction`, learning outside one fold. Returns that fold's loss."""
    count = len(g)
    every_row, training = np.empty(count, np.uint32), np.empty(count, np.uint32)
    trainers = 0
    for index in range(count):
        every_row[index] = training[np.uintp(trainers)] = index
        trainers += (fold[index] != held_out) & (h[index] > 0)
    training = training[:trainers]
    sample, routed = np.empty(count, np.uint32), with_own_levels(binned)
    trees = []
    # Pruned trees are bagged: each sees the residual as it was when the batch began.
    seen = prediction.copy() if steps.split_cost > 0 else prediction
    for key in keys:
        sampled, quota = 0, int(steps.sample_fraction * DRAW_RANGE)
        for row in training:
            sample[np.uintp(sampled)] = row
            sampled += draw(key, row) < quota
        moments = np.empty((sampled, SUMS))
        for index in range(sampled):
            row = sample[index]
            moments[index, 0], moments[index, 1] = g[row] - h[row] * seen[row], h[row]
            moments[index, 2] = moments[index, 3] = 1
        nodes, level_bins = grow_tree(binned, sample[:sampled], side, moments, limits, ~key)

        leaves = route_tree(routed, nodes, level_bins, every_row)
        totals = np.zeros((len(nodes), 3))
        for row in training:
            residual = g[row] - h[row] * seen[row]
            totals[leaves[row], 0] += residual
            totals[leaves[row], 1] += h[row]
            totals[leaves[row], 2] += residual * residual
        values = _node_steps(nodes, totals, steps.rate, steps.ridge, steps.split_cost)
        for index in range(count):
            prediction[index] += values[leaves[index], 0]
        trees.append((nodes, values, level_bins))

    loss = 0.0
    for row in every_row:
        loss += (fold[row] == held_out) * (h[row] * prediction[row] - 2 * g[row]) * prediction[row]
    return trees, loss


@kernel
def _node_steps(
    nodes: Nodes, totals: Floats, rate: float, ridge: float, split_cost: float
) -> Singles:
    """Each node's step, averaged over every way to prune the tree, by their posterior odds.

    A split's log-odds are z²/2 less its cost, plus the evidence for splits below it. `totals` has
    each leaf's residual gradient, weight and squared gradient.
    """
    evidence, kept = np.zeros(len(nodes)), np.ones(len(nodes))
    for node in range(len(nodes) - 1, -1, -1):
        if is_leaf(nodes[node]):
            continue
        left = left_child(nodes[node])
        for part in range(3):
            totals[node, part] = totals[left, part] + totals[left + 1, part]
        if split_cost > 0:
            share = totals[left, 1] / totals[node, 1]
            excess = totals[left, 0] - share * totals[node, 0]
            variance = (1 - share) ** 2 * totals[left, 2] + share**2 * totals[left + 1, 2]
            odds = (
                excess**2 / (variance + 1e-300) / 2
                - split_cost
                + evidence[left]
                + evidence[left + 1]
            )
            evidence[node] = max(odds, 0) + math.log1p(math.exp(-abs(odds)))
            kept[node] = math.exp(odds - evidence[node])
    steps = np.empty((len(nodes), 1), np.float32)
    steps[0, 0] = rate * totals[0, 0] / (totals[0, 1] + ridge)
    for node in range(len(nodes)):
        if is_leaf(nodes[node]):
            continue
        mean = totals[node, 0] / (totals[node, 1] + ridge)
        for child in range(left_child(nodes[node]), left_child(nodes[node]) + 2):
            change = totals[child, 0] / (totals[child, 1] + ridge) - mean
            steps[child, 0] = steps[node, 0] + rate * kept[node] * change
            kept[child] *= kept[node]
    return steps


@kernel
def add_trees(ensemble: TreeArrays, bins: tuple[Any, ...], folds: int) -> Singles:
    """(folds, rows): the sum of each fold's trees, which are stored fold after fold."""
    (roots, nodes, values, level_bins), binned = ensemble, Binned(*bins)
    count = len(binned.coarse)
    by_fold = np.zeros((folds, count), np.float32)
    rows = np.arange(count).astype(np.uint32)
    rounds, together = len(roots) // folds, max(1, CHUNK // max(count, 1))
    for first in range(0, len(roots), together):
        trees = slice(first, first + together)
        leaves = route_trees(roots[trees], nodes, level_bins[trees], binned, 0, count, rows)
        for tree in range(len(leaves)):
            fold = (first + tree) // rounds
            for row in range(count):
                by_fold[fold, row] += values[leaves[tree, row], 0]
    return by_fold
