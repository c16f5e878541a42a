"""One tree, grown from sums that add up over rows: a regression tree or any kind of causal tree.

Every node holds five moments for the controls and five for the treated. A criterion is a function
of those alone (Athey and Imbens 2016), so one histogram search serves them all.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from liftgrove.arrays import Bins, Bools, Floats, Ints
from liftgrove.trees.bins import MISSING_BIN
from liftgrove.trees.kernel import inlined, kernel

COUNT, SIZE, WEIGHT, SUM, SQUARES = range(5)
TREATED = 5  # where the treated arm's moments start
MOMENTS = 10
LEAF = -1
LEAST_GAIN = 1e-12  # as a share of the node's sum of squares: anything less is rounding


class Criterion(IntEnum):
    """A node's risk, for its mean m, its difference d between arms and its size n."""

    MEAN = 0  # Σ(Y - m)²
    TRANSFORMED = 1  # Σ(Y* - d)², for the transformed outcome Y*
    CAUSAL = 2  # -n·d²
    HONEST = 3  # -n·d² + 2·n·Var(d), for an estimation half as large as the training half


class Observations(NamedTuple):
    """`size` is a unit's sample weight, and `weight` that over the chance of its arm."""

    outcome: Floats
    treated: Bools
    size: Floats
    weight: Floats


def transformed_outcome(data: Observations) -> Floats:
    """Y·(W - e) / (e·(1 - e)), whose mean in any group is that group's effect."""
    return np.where(data.treated, data.outcome, -data.outcome) * data.weight / data.size


@dataclass(frozen=True)
class Growth:
    """`min_rows` is the least that a leaf may hold of controls and of treated units."""

    criterion: Criterion
    min_rows: tuple[int, int]
    max_depth: int


@dataclass(frozen=True)
class Tree:
    """Nodes as arrays, parents first. A node's right child follows its `left` child."""

    feature: Ints
    last_left: Ints
    missing_left: Bools
    left: Ints
    parent: Ints
    moments: Floats

    def route(self, bins: Bins, rows: Ints, leaves: Bools | None = None) -> Ints:
        """The node that each row ends in, going no further than `leaves`."""
        left = self.left if leaves is None else np.where(leaves, LEAF, self.left)
        return _route(bins, rows, self.feature, self.last_left, self.missing_left, left)

    def totals(self, bins: Bins, rows: Ints, data: Observations) -> Floats:
        """Every node's moments over other rows."""
        return _node_moments(self.route(bins, rows), rows, data, self.parent)


def grow(bins: Bins, rows: Ints, data: Observations, growth: Growth) -> Tree:
    """`bins` is (features, units). Only the smaller child of a split is summed afresh."""
    width = int(bins.max(initial=0)) + 1
    root = _node_moments(np.zeros(len(rows), np.int64), rows, data, np.array([LEAF]))[0]
    splits = [(0, 0, False, LEAF)]
    parents, moments = [LEAF], [root]
    open_nodes = [(0, 0, rows, _histogram(bins, rows, data, width))]
    while open_nodes:
        node, depth, rows, histogram = open_nodes.pop()
        feature, last_left, missing_left, left_moments = _best_split(
            histogram, moments[node], int(growth.criterion), *growth.min_rows
        )
        if feature == LEAF:
            continue
        left = len(splits)
        splits[node] = feature, last_left, missing_left, left
        splits += [(0, 0, False, LEAF)] * 2
        parents += [node, node]
        moments += [left_moments, moments[node] - left_moments]
        if depth + 1 < growth.max_depth:
            own = bins[feature].take(rows)
            goes_left = np.where(own == MISSING_BIN, missing_left, own <= last_left)
            sides = (left, rows.compress(goes_left)), (left + 1, rows.compress(~goes_left))
            small, large = sorted(sides, key=lambda side: len(side[1]))
            summed = _histogram(bins, small[1], data, width)
            histogram -= summed
            open_nodes.append((large[0], depth + 1, large[1], histogram))
            open_nodes.append((small[0], depth + 1, small[1], summed))
    features, cuts, missing, lefts = map(np.array, zip(*splits, strict=True))
    return Tree(features, cuts, missing, lefts, np.array(parents), np.array(moments))


@inlined
def _add(moments: Floats, treated: bool, size: float, weight: float, outcome: float) -> None:
    arm = np.uint64(TREATED * treated)
    moments[arm + np.uint64(COUNT)] += 1
    moments[arm + np.uint64(SIZE)] += size
    moments[arm + np.uint64(WEIGHT)] += weight
    moments[arm + np.uint64(SUM)] += weight * outcome
    moments[arm + np.uint64(SQUARES)] += weight * outcome * outcome


@kernel
def _histogram(bins: Bins, rows: Ints, data: Observations, width: int) -> Floats:
    histogram = np.zeros((len(bins), width, MOMENTS))
    for position in rows:
        row = np.uint64(position)
        unit = data.treated[row], data.size[row], data.weight[row], data.outcome[row]
        for feature in range(len(bins)):
            _add(histogram[feature, bins[feature, row]], unit[0], unit[1], unit[2], unit[3])
    return histogram


@kernel
def _node_moments(node: Ints, rows: Ints, data: Observations, parent: Ints) -> Floats:
    moments = np.zeros((len(parent), MOMENTS))
    for index, row in enumerate(rows):
        own = moments[node[index]]
        _add(own, data.treated[row], data.size[row], data.weight[row], data.outcome[row])
    for child in range(len(parent) - 1, 0, -1):
        for moment in range(MOMENTS):
            moments[parent[child], moment] += moments[child, moment]
    return moments


@kernel
def risk(moments: Floats, criterion: int) -> float:
    """Up to a term that is the same for every partition of the rows."""
    if criterion == Criterion.MEAN:
        return -(moments[SUM] ** 2) / moments[WEIGHT]
    size = moments[SIZE] + moments[TREATED + SIZE]
    control = moments[SUM] / moments[WEIGHT]
    treated = moments[TREATED + SUM] / moments[TREATED + WEIGHT]
    difference = treated - control
    if criterion == Criterion.TRANSFORMED:
        return difference * (size * difference - 2 * (moments[TREATED + SUM] - moments[SUM]))
    if criterion == Criterion.CAUSAL:
        return -size * difference**2
    control_spread = moments[SQUARES] / moments[WEIGHT] - control**2
    treated_spread = moments[TREATED + SQUARES] / moments[TREATED + WEIGHT] - treated**2
    variance = control_spread / moments[COUNT] + treated_spread / moments[TREATED + COUNT]
    return size * (2 * variance - difference**2)


@kernel
def _best_split(
    histogram: Floats, total: Floats, criterion: int, min_controls: int, min_treated: int
) -> tuple[int, int, bool, Floats]:
    """Where a node has no missing value, later ones are sent to its larger child."""
    best_feature, best_last, best_missing_left = LEAF, 0, False
    left, right, best_left = np.zeros(MOMENTS), np.zeros(MOMENTS), np.zeros(MOMENTS)
    best_risk = risk(total, criterion) - LEAST_GAIN * (total[SQUARES] + total[TREATED + SQUARES])
    for feature in range(len(histogram)):
        by_bin = histogram[feature]
        has_missing = by_bin[MISSING_BIN, COUNT] + by_bin[MISSING_BIN, TREATED + COUNT] > 0
        for first in range(MISSING_BIN, MISSING_BIN + 1 + has_missing):
            left[:] = 0
            for last in range(first, len(by_bin)):
                if by_bin[last, COUNT] + by_bin[last, TREATED + COUNT] == 0:
                    continue
                for moment in range(MOMENTS):
                    left[moment] += by_bin[last, moment]
                    right[moment] = total[moment] - left[moment]
                if right[COUNT] < min_controls or right[TREATED + COUNT] < min_treated:
                    break
                if left[COUNT] < min_controls or left[TREATED + COUNT] < min_treated:
                    continue
                split_risk = risk(left, criterion) + risk(right, criterion)
                if split_risk < best_risk:
                    best_risk, best_feature, best_last = split_risk, feature, last
                    larger = left[SIZE] + left[TREATED + SIZE] > right[SIZE] + right[TREATED + SIZE]
                    best_missing_left = first == MISSING_BIN if has_missing else larger
                    for moment in range(MOMENTS):
                        best_left[moment] = left[moment]
    return best_feature, best_last, best_missing_left, best_left


@kernel
def _route(
    bins: Bins, rows: Ints, feature: Ints, last_left: Ints, missing_left: Bools, left: Ints
) -> Ints:
    ends = np.empty(len(rows), np.int64)
    for index, row in enumerate(rows):
        node = 0
        while left[node] != LEAF:
            own = bins[feature[node], row]
            goes_left = missing_left[node] if own == MISSING_BIN else own <= last_left[node]
            node = left[node] + (not goes_left)
        ends[index] = node
    return ends
