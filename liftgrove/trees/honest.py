"""Honest trees in little bags: growing a bag, and averaging bags into effects and variances.

A bag is two trees that share one half of the clusters. Bags come in pairs with opposite halves,
so every row is outside exactly half of them. A row's half is a function of its cluster and the
bag's key, and so is never stored. Athey, Tibshirani and Wager (2019), sections 2 and 4.
"""

import math
from typing import Any

import numpy as np

from liftgrove.arrays import Bins, Floats, Ints, Singles
from liftgrove.trees.binned import Binned
from liftgrove.trees.draws import DRAW_RANGE, draw
from liftgrove.trees.ensemble import Tree, TreeArrays
from liftgrove.trees.grow import Limits, grow_tree
from liftgrove.trees.histogram import R_LOSS, SUMS, Positions
from liftgrove.trees.kernel import inlined, kernel
from liftgrove.trees.route import (
    CHUNK,
    Nodes,
    is_leaf,
    left_child,
    route_tree,
    route_trees,
    split_feature,
    with_own_levels,
)

TREES_PER_BAG = 2
IMPORTANCE_DEPTH = 4


@inlined
def _in_bag(bag_keys: Ints, bag: int, cluster: Any) -> Any:
    return (draw(bag_keys[bag // 2], cluster) ^ bag) & 1


@kernel
def grow_honest_tree(
    binned: Binned,
    moments: Floats,
    usable: Positions,
    cluster: Ints,
    side: Bins,
    limits: Limits,
    sample_fraction: float,
    bag_keys: Ints,
    bag: int,
    key: int,
) -> Tree:
    """Half of the tree's sample chooses its splits and the other half fills its leaves."""
    splitting, filling = np.empty(len(usable), np.uint32), np.empty(len(usable), np.uint32)
    splitters = fillers = 0
    quota = int(sample_fraction * DRAW_RANGE)
    for row in usable:
        inside, ticket = _in_bag(bag_keys, bag, cluster[row]), draw(key, cluster[row])
        splitting[np.uintp(splitters)] = filling[np.uintp(fillers)] = row
        splitters += inside & (ticket < quota)
        fillers += inside & (ticket >= DRAW_RANGE - quota)
    splitting, filling = splitting[:splitters], filling[:fillers]

    own_moments = np.empty((splitters, SUMS))
    for index in range(splitters):
        for part in range(SUMS):
            own_moments[index, part] = moments[splitting[index], part]
    nodes, level_bins = grow_tree(binned, splitting, side, own_moments, limits, ~key)

    leaves = route_tree(with_own_levels(binned), nodes, level_bins, filling)
    totals = np.zeros((len(nodes), SUMS))
    for index in range(fillers):
        for part in range(SUMS):
            totals[leaves[index], part] += moments[filling[index], part]
    return nodes, _node_values(nodes, totals, limits.criterion), level_bins


@kernel
def _node_values(nodes: Nodes, totals: Floats, criterion: int) -> Singles:
    """Each node's (g, h), whose ratio is its effect. One with too few rows takes its parent's."""
    for index in range(len(nodes) - 1, -1, -1):
        if not is_leaf(nodes[index]):
            left = left_child(nodes[index])
            for part in range(SUMS):
                totals[index, part] = totals[left, part] + totals[left + 1, part]
    values = np.zeros((len(nodes), 2), np.float32)
    for index in range(len(nodes)):
        first, second = totals[index, 0], totals[index, 1]
        treated, control = totals[index, 2], totals[index, 3]
        if criterion == R_LOSS and treated + control > 0:
            values[index, 0] = first / (treated + control)
            values[index, 1] = second / (treated + control)
        elif criterion != R_LOSS and min(treated, control) > 0:
            values[index, 0] = first / treated - second / control
            values[index, 1] = 1
        if not is_leaf(nodes[index]):
            for child in range(left_child(nodes[index]), left_child(nodes[index]) + 2):
                values[child, 0], values[child, 1] = values[index, 0], values[index, 1]
    return values


@kernel
def average_bags(
    ensemble: TreeArrays,
    bins: tuple[Any, ...],
    first: int,
    stop: int,
    bag_keys: Ints,
    cluster: Ints,
    effect: Floats,
    variance: Floats,
) -> None:
    """Write rows `first` to `stop`. With `cluster` given, a row uses only bags it is outside."""
    (roots, nodes, values, level_bins), binned = ensemble, Binned(*bins)
    count, bags = stop - first, len(roots) // TREES_PER_BAG
    rows, totals = np.empty(count, np.uint32), np.zeros((count, 8))
    together = 1 if len(cluster) else max(1, CHUNK // max(count, 1))
    for bag in range(0, bags, together):
        used = 0
        for row in range(count):
            rows[np.uintp(used)] = row
            used += 1 - _in_bag(bag_keys, bag, cluster[first + row]) if len(cluster) else 1
        trees = slice(TREES_PER_BAG * bag, TREES_PER_BAG * (bag + together))
        leaves = route_trees(
            roots[trees], nodes, level_bins[trees], binned, first, stop, rows[:used]
        )
        for tree in range(0, len(leaves), TREES_PER_BAG):
            for index in range(used):
                a, b, row = leaves[tree, index], leaves[tree + 1, index], rows[index]
                g, h = (
                    np.float64(values[a, 0]) + values[b, 0],
                    np.float64(values[a, 1]) + values[b, 1],
                )
                dg, dh = (
                    np.float64(values[a, 0]) - values[b, 0],
                    np.float64(values[a, 1]) - values[b, 1],
                )
                totals[row, 0] += g
                totals[row, 1] += h
                totals[row, 2] += g * g
                totals[row, 3] += g * h
                totals[row, 4] += h * h
                totals[row, 5] += dg * dg
                totals[row, 6] += dg * dh
                totals[row, 7] += dh * dh
    bags_used = bags // 2 if len(cluster) else bags
    for row in range(count):
        effect[first + row], variance[first + row] = _solve(totals[row], bags_used)


@kernel
def _solve(totals: Floats, bags: int) -> tuple[float, float]:
    """The effect, and the variance between bags less the part that is noise within them."""
    if totals[1] <= 0:
        return 0.0, 1.0  # no tree had both arms; outcomes come scaled to variance 1
    effect = totals[0] / totals[1]
    scale = bags / totals[1] ** 2
    between = scale * (totals[2] - 2 * effect * totals[3] + effect**2 * totals[4])
    within = scale * (totals[5] - 2 * effect * totals[6] + effect**2 * totals[7])
    return effect, positive_mean(between - within, max(between, within) * math.sqrt(2 / bags))


@kernel
def positive_mean(estimate: float, se: float) -> float:
    """The posterior mean of a quantity that cannot be negative, under a flat prior."""
    if se <= 0:
        return max(estimate, 0.0)
    z = estimate / se
    if z < -30:
        return -se / z
    density = math.exp(-z * z / 2) / math.sqrt(2 * math.pi)
    return estimate + se * density / (math.erfc(-z / math.sqrt(2)) / 2)


@kernel
def split_counts(roots: Ints, nodes: Nodes, columns: int) -> Floats:
    """How often each column is split on at each of the first depths."""
    counts = np.zeros((IMPORTANCE_DEPTH, columns))
    for root in roots:
        pending = [(root, 0)]
        while pending:
            index, depth = pending.pop()
            node = nodes[index]
            if depth < IMPORTANCE_DEPTH and not is_leaf(node):
                counts[depth, split_feature(node)] += 1
                pending.append((left_child(node), depth + 1))
                pending.append((left_child(node) + 1, depth + 1))
    return counts
