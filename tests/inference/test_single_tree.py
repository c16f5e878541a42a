"""The one tree grower and its pruning, against slow twins written from the formulas."""

from itertools import product

import numpy as np
import pytest

from benchmarks.designs import numeric_features
from liftgrove.conditions import match_all
from liftgrove.experiment import Feature, Features
from liftgrove.inference.comparison import nearest_in_other_arm
from liftgrove.trees.pruning import FOLDS, _collapse_costs, _leaves_at, pruned_tree
from liftgrove.trees.single import LEAF, Criterion, Growth, Observations, grow


def observations(rng, effect, criterion, varying=True):
    rows = len(effect)
    chance = rng.uniform(0.3, 0.7, rows) if varying else np.full(rows, 0.5)
    treated, size = rng.random(rows) < chance, rng.uniform(0.5, 1.5, rows)
    outcome = treated * effect + rng.standard_normal(rows)
    if criterion == Criterion.MEAN:
        return Observations(outcome, np.zeros(rows, bool), size, size)
    return Observations(outcome, treated, size, size / np.where(treated, chance, 1 - chance))


def slow_risk(data, rows, criterion):
    y, treated, size, weight = (column[rows] for column in data)
    if criterion == Criterion.MEAN:
        return weight @ (y - np.average(y, weights=weight)) ** 2
    arms = treated, ~treated
    means = [np.average(y[arm], weights=weight[arm]) for arm in arms]
    difference = means[0] - means[1]
    if criterion == Criterion.TRANSFORMED:
        return size @ (np.where(treated, y, -y) * weight / size - difference) ** 2
    variance = sum(
        np.average((y[arm] - mean) ** 2, weights=weight[arm]) / arm.sum()
        for arm, mean in zip(arms, means, strict=True)
    )
    return size.sum() * (2 * variance * (criterion == Criterion.HONEST) - difference**2)


def least_split_risk(bins, data, rows, growth):
    risks = [slow_risk(data, rows, growth.criterion)]
    for column, last, missing_left in product(bins[:, rows], range(6), (False, True)):
        left = np.where(column == 0, missing_left, column <= last)
        sides = rows[left], rows[~left]
        counts = np.array([np.bincount(data.treated[side], minlength=2) for side in sides])
        if (counts >= growth.min_rows).all():
            risks.append(sum(slow_risk(data, side, growth.criterion) for side in sides))
    return min(risks)


def small_problem(seed, criterion, depth):
    rng = np.random.default_rng(seed)
    bins = rng.integers(6, size=(3, 300)).astype(np.uint8)
    data = observations(rng, 1.0 * (bins[0] % 4 == 0), criterion)
    growth = Growth(criterion, (5, 0 if criterion == Criterion.MEAN else 5), depth)
    return bins, data, growth, grow(bins, np.arange(300), data, growth)


def rows_of_nodes(tree, bins):
    rows = {0: np.arange(bins.shape[1])}
    for node in np.flatnonzero(tree.left != LEAF):
        own = bins[tree.feature[node], rows[node]]
        left = np.where(own == 0, tree.missing_left[node], own <= tree.last_left[node])
        rows[tree.left[node]], rows[tree.left[node] + 1] = rows[node][left], rows[node][~left]
    return rows


@pytest.mark.parametrize("criterion", Criterion)
@pytest.mark.parametrize("seed", range(3))
def test_every_split_is_the_best_one(seed, criterion):
    bins, data, growth, tree = small_problem(seed, criterion, depth=3)
    rows = rows_of_nodes(tree, bins)
    assert len(rows) > 3
    for node in np.flatnonzero(tree.left != LEAF):
        children = tree.left[node], tree.left[node] + 1
        ours = sum(slow_risk(data, rows[child], criterion) for child in children)
        assert ours == pytest.approx(least_split_risk(bins, data, rows[node], growth))
    assert tree.totals(bins, rows[0], data) == pytest.approx(tree.moments)


@pytest.mark.parametrize("criterion", Criterion)
def test_pruning_minimises_risk_plus_cost_per_leaf(criterion):
    bins, data, _, tree = small_problem(7, criterion, depth=5)
    risks = {n: slow_risk(data, rows, criterion) for n, rows in rows_of_nodes(tree, bins).items()}

    def least(node, cost):
        left, stopped = tree.left[node], risks[node] + cost
        return stopped if left == LEAF else min(stopped, least(left, cost) + least(left + 1, cost))

    costs = np.append(0, np.geomspace(0.1, 200, 30))
    collapse_at = _collapse_costs(tree.moments, tree.left, tree.parent, int(criterion))
    for cost, leaves in zip(costs, _leaves_at(tree, collapse_at, costs), strict=True):
        ours = sum(risks[leaf] + cost for leaf in np.flatnonzero(leaves))
        assert ours == pytest.approx(least(0, cost))


def honest_tree(features, data):
    fold = np.arange(len(data.outcome)) % FOLDS
    return pruned_tree(features, data, fold, Growth(Criterion.HONEST, (25, 25), 4), max_leaves=8)


def test_leaves_are_the_units_that_their_conditions_name():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((4000, 3))
    x[rng.random(x.shape) < 0.2] = np.nan
    effect = 3.0 * np.isnan(x[:, 0]) + 3.0 * (x[:, 1] > 0)
    features = numeric_features(x)
    tree = honest_tree(features, observations(rng, effect, Criterion.HONEST))
    leaf_of = tree.route(features)
    for leaf in tree.leaves:
        assert (match_all(tree.conditions(leaf), features) == (leaf_of == leaf)).all()
    assert np.mean((tree.predict(features) - effect) ** 2) < 0.2


def test_many_levels_of_noise_are_pruned_away():
    column = Feature("shop", "category", tuple(map(str, range(300))))
    splits = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        features = Features((column,), rng.integers(300, size=(1, 2000)).astype(float))
        data = observations(rng, np.zeros(2000), Criterion.HONEST, varying=False)
        splits += not honest_tree(features, data).is_leaf[0]
    assert splits <= 2


def test_matches_are_the_nearest_units_in_the_other_arm():
    rng = np.random.default_rng(0)
    points, treated = rng.standard_normal((700, 3)), rng.random(700) < 0.4
    distances = np.square(points[:, None] - points).sum(axis=2)
    distances[treated[:, None] == treated] = np.inf
    assert (nearest_in_other_arm(points, treated) == distances.argmin(axis=1)).all()
