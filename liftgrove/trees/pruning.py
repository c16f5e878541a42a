"""Cost-complexity pruning of a single tree, with the cost chosen by cross-validation."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from liftgrove.arrays import Bins, Bools, Floats, Ints
from liftgrove.conditions import Condition, merge
from liftgrove.experiment import Features
from liftgrove.threads import parallel_map
from liftgrove.trees.kernel import kernel
from liftgrove.trees.ordered import OrderedFeature, OrderedFeatures, order_features, order_levels
from liftgrove.trees.single import (
    LEAF,
    SIZE,
    SUM,
    TREATED,
    WEIGHT,
    Criterion,
    Growth,
    Observations,
    Tree,
    grow,
    risk,
    transformed_outcome,
)

BINS = 32
FOLDS = 5
PARALLEL_ROWS = 5_000


@dataclass(frozen=True)
class PrunedTree:
    """`is_leaf` marks the nodes at which the tree stops. Nodes below them are not part of it."""

    tree: Tree
    is_leaf: Bools
    columns: tuple[OrderedFeature, ...]
    values: Floats

    def route(self, features: Features, rows: Ints | None = None) -> Ints:
        """The leaf of each unit, or of each of `rows`."""
        units = features.values.shape[1] if rows is None else len(rows)
        bins = np.zeros((len(self.columns), units), np.uint8)
        for position in {self.tree.feature[node] for node in self.nodes if not self.is_leaf[node]}:
            values = features.values[position]
            own = values.copy() if rows is None else values[rows]
            bins[position] = self.columns[position].encode(own)
        return self.tree.route(bins, np.arange(units), self.is_leaf)

    def predict(self, features: Features) -> Floats:
        return self.values[self.route(features)]

    @property
    def nodes(self) -> list[int]:
        """Depth first, and left before right."""
        found, waiting = [], [0]
        while waiting:
            found.append(node := waiting.pop())
            if not self.is_leaf[node]:
                waiting += [int(self.tree.left[node]) + 1, int(self.tree.left[node])]
        return found

    @property
    def leaves(self) -> list[int]:
        return [node for node in self.nodes if self.is_leaf[node]]

    def branch(self, node: int) -> Condition:
        """What leads to a node from its parent."""
        tree, parent = self.tree, self.tree.parent[node]
        column = self.columns[tree.feature[parent]]
        sides = column.split(int(tree.last_left[parent]), bool(tree.missing_left[parent]))
        return sides[node - tree.left[parent]]

    def conditions(self, node: int) -> tuple[Condition, ...]:
        path = []
        while node:
            path.append(self.branch(node))
            node = self.tree.parent[node]
        return merge(reversed(path))

    def collapse(self, node: int) -> Self:
        is_leaf = self.is_leaf.copy()
        is_leaf[node] = True
        return replace(self, is_leaf=is_leaf)


def pruned_tree(
    features: Features, data: Observations, fold: Ints, growth: Growth, max_leaves: int
) -> PrunedTree:
    """The subtree with the least held-out loss over the folds. A tie goes to the smaller one."""
    score = _level_score(data, growth.criterion)
    ordered = order_features(features, score, data.size, BINS)
    tree = grow(ordered.bins, np.arange(len(fold)), data, growth)
    collapse_at = _collapse_costs(tree.moments, tree.left, tree.parent, int(growth.criterion))
    steps = np.unique(collapse_at[tree.left != LEAF])
    costs = np.concatenate([[np.inf], (np.sqrt(steps[1:]) * np.sqrt(steps[:-1]))[::-1], [0.0]])
    costs = costs[_leaves_at(tree, collapse_at, costs).sum(axis=1) <= max_leaves]

    def held_out_loss(number: int) -> Floats:
        training, held_out = np.flatnonzero(fold != number), np.flatnonzero(fold == number)
        if len(training) == 0:
            return np.zeros(len(costs))
        bins = _reorder_levels(features, ordered, score, data.size, training)
        rival = grow(bins, training, data, growth)
        rival_at = _collapse_costs(rival.moments, rival.left, rival.parent, int(growth.criterion))
        losses = _losses(rival.moments, rival.totals(bins, held_out, data), growth.criterion)
        # With few clusters a fold may train on one arm only, and then it has no say.
        losses[np.isnan(losses)] = 0
        return _leaves_at(rival, rival_at, costs * len(training) / len(fold)) @ losses

    cost = np.inf
    if len(steps):
        each = parallel_map if len(fold) >= PARALLEL_ROWS else map
        cost = costs[np.argmin(sum(each(held_out_loss, range(FOLDS))))]
    values = _values(tree.moments, growth.criterion)
    return PrunedTree(tree, collapse_at <= cost, ordered.columns, values)


def _level_score(data: Observations, criterion: Criterion) -> Floats:
    """What a category's levels are ordered by: the outcome, or a noisy measure of the effect."""
    if criterion == Criterion.MEAN:
        return data.outcome
    return transformed_outcome(data)


def _reorder_levels(
    features: Features, ordered: OrderedFeatures, score: Floats, size: Floats, training: Ints
) -> Bins:
    """An order of levels that had seen the held-out outcomes would flatter every split on it."""
    categories = [i for i, column in enumerate(features.columns) if column.kind == "category"]
    bins = ordered.bins.copy() if categories else ordered.bins
    for position in categories:
        column, values = features.columns[position], features.values[position]
        order = order_levels(column, values[training], score[training], size[training], BINS)
        bins[position] = order.encode(values)
    return bins


def _values(moments: Floats, criterion: Criterion) -> Floats:
    """Each node's mean, or its difference between arms."""
    with np.errstate(divide="ignore", invalid="ignore"):
        control = moments[:, SUM] / moments[:, WEIGHT]
        treated = moments[:, TREATED + SUM] / moments[:, TREATED + WEIGHT]
    return control if criterion == Criterion.MEAN else treated - control


def _losses(training: Floats, held_out: Floats, criterion: Criterion) -> Floats:
    """Each node's squared error on the held-out outcome or transformed outcome, less a constant."""
    value = _values(training, criterion)
    if criterion == Criterion.MEAN:
        return value * (value * held_out[:, WEIGHT] - 2 * held_out[:, SUM])
    size = held_out[:, SIZE] + held_out[:, TREATED + SIZE]
    return value * (value * size - 2 * (held_out[:, TREATED + SUM] - held_out[:, SUM]))


def _leaves_at(tree: Tree, collapse_at: Floats, costs: Floats) -> Bools:
    """For each cost, which nodes are leaves, as (costs, nodes)."""
    collapsed = collapse_at <= costs[:, None]
    return collapsed & ~(collapsed[:, tree.parent] & (tree.parent != LEAF))


@kernel
def _collapse_costs(moments: Floats, left: Ints, parent: Ints, criterion: int) -> Floats:
    """The cost per leaf from which each node has no children: weakest-link pruning."""
    nodes = len(left)
    collapse_at = np.zeros(nodes)
    own, below, leaves = np.empty(nodes), np.empty(nodes), np.empty(nodes)
    for node in range(nodes):
        own[node] = risk(moments[node], criterion)
        collapse_at[node] = 0.0 if left[node] == LEAF else np.inf
    cost = 0.0
    for _ in range(nodes):
        if collapse_at[0] < np.inf:
            break
        weakest, least = 0, np.inf
        for node in range(nodes - 1, -1, -1):
            below[node], leaves[node] = own[node], 1
            if collapse_at[node] == np.inf:
                below[node] = below[left[node]] + below[left[node] + 1]
                leaves[node] = leaves[left[node]] + leaves[left[node] + 1]
                gain = (own[node] - below[node]) / (leaves[node] - 1)
                if gain <= least:
                    weakest, least = node, gain
        cost = collapse_at[weakest] = max(cost, least)
        for node in range(weakest + 1, nodes):
            collapse_at[node] = min(collapse_at[node], collapse_at[parent[node]])
    return collapse_at
