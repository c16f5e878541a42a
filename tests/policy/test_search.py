from functools import cache
from itertools import combinations

import numpy as np
import pytest

from liftgrove.conditions import match_all
from liftgrove.experiment import Feature, Features
from liftgrove.policy import search
from liftgrove.policy.limits import LimitedSearch
from liftgrove.policy.objective import Objective
from liftgrove.policy.search import Branch, best_tree, leaves, total_under
from liftgrove.policy.splits import SplitSource
from liftgrove.threads import thread_limit


def random_problem(rng, units):
    """A number, a boolean and a category, each with missing values or not, and 2 to 4 arms."""
    levels = tuple("abcde"[: rng.integers(2, 6)])
    columns = (Feature("n", "number"), Feature("b", "boolean"), Feature("c", "category", levels))
    values = np.array([rng.integers(top, size=units) for top in (5, 2, len(levels))], float)
    values[rng.random(values.shape) < rng.choice([0, 0.2], (3, 1))] = np.nan
    rewards = rng.integers(-20, 21, (rng.integers(1, 4), units)).astype(float)
    return Features(columns, values), rewards


def all_splits(features):
    """Every left side, written from the raw values with no code of the search's."""
    for column, values in zip(features.columns, features.values, strict=True):
        present = np.unique(values[~np.isnan(values)])
        if column.kind == "category":
            subsets = [s for size in range(len(present) + 1) for s in combinations(present, size)]
            sides = [np.isin(values, subset) for subset in subsets]
        else:
            sides = [values <= cut for cut in present]
        for side in sides:
            yield frozenset(np.flatnonzero(side))
            yield frozenset(np.flatnonzero(side | np.isnan(values)))


def brute_force(features, rewards, depth, min_rows):
    sides = set(all_splits(features))

    @cache
    def best(rows, depth):
        value = max(0, rewards[:, list(rows)].sum(axis=1).max())
        for left in {rows & side for side in sides} if depth else ():
            if min_rows <= len(left) <= len(rows) - min_rows:
                value = max(value, best(left, depth - 1) + best(rows - left, depth - 1))
        return value

    return best(frozenset(range(rewards.shape[1])), depth)


def splits_of(features, scores=()):
    units = features.values.shape[1]
    source = SplitSource.of(features, features.names, 32)
    return source.splits(scores, np.ones(units), np.arange(units)), np.arange(units)


def depth_of(tree):
    return 1 + max(depth_of(tree.left), depth_of(tree.right)) if isinstance(tree, Branch) else 0


def assert_conditions_route_as_bins(tree, splits, features, rows, path=()):
    assert np.array_equal(np.flatnonzero(match_all(path, features)), rows)
    if isinstance(tree, Branch):
        sides = zip(
            tree[1:],
            splits.part(tree.split, rows),
            splits.conditions(tree.split, rows),
            strict=True,
        )
        for side, part, condition in sides:
            assert_conditions_route_as_bins(side, splits, features, part, (*path, condition))


@pytest.mark.parametrize(("depth", "problems"), [(0, 5), (1, 60), (2, 120), (3, 40)])
def test_search_equals_brute_force(depth, problems):
    for seed in range(problems):
        rng = np.random.default_rng([depth, seed])
        features, rewards = random_problem(rng, int(rng.integers(8, 36)))
        min_rows = int(rng.integers(1, 5))
        splits, rows = splits_of(features)
        tree, exact = best_tree(splits, rewards, rows, depth, min_rows)
        assert exact
        assert depth_of(tree) <= depth
        assert min(len(leaf) for _, leaf in leaves(tree, splits, rows)) >= min_rows
        earned = total_under(tree, splits, rows, rewards)
        assert earned == brute_force(features, rewards, depth, min_rows), seed
        assert_conditions_route_as_bins(tree, splits, features, rows)


def numbers(rng, count, units):
    columns = tuple(Feature(f"x{j}", "number") for j in range(count))
    return Features(columns, rng.integers(8, size=(count, units)).astype(float))


def test_a_split_that_earns_nothing_is_left_out():
    features = numbers(np.random.default_rng(0), 4, 500)
    splits, rows = splits_of(features)
    tree, _ = best_tree(splits, np.where(features.values[2:3] > 4, 1.0, -1.0), rows, 3, 5)
    assert depth_of(tree) == 1
    assert splits.conditions(tree.split, rows)[1].words(mention_missing=False) == "x2 is above 4"


def test_depth_three_finds_a_parity_that_no_greedy_search_sees():
    features = numbers(np.random.default_rng(1), 5, 3000)
    rewards = np.where((features.values[1:4] > 3).sum(axis=0) % 2, 1.0, -1.0)[None]
    splits, rows = splits_of(features)
    tree, exact = best_tree(splits, rewards, rows, 3, 5)
    assert exact
    assert total_under(tree, splits, rows, rewards) == (rewards > 0).sum()


def test_deeper_and_wider_searches_say_that_they_are_not_exact(monkeypatch):
    rng = np.random.default_rng(2)
    features, rewards = numbers(rng, 4, 400), rng.normal(size=(2, 400))
    splits, rows = splits_of(features)
    (three, _), (four, exact) = (best_tree(splits, rewards, rows, depth, 5) for depth in (3, 4))
    assert not exact
    assert total_under(four, splits, rows, rewards) > total_under(three, splits, rows, rewards)
    monkeypatch.setattr(search, "WORK_LIMIT", 100)
    assert not best_tree(splits, rewards, rows, 2, 5)[1]


def test_threads_and_table_sizes_change_nothing(monkeypatch):
    rng = np.random.default_rng(3)
    features, rewards = numbers(rng, 9, 600), rng.normal(size=(2, 600))
    splits, rows = splits_of(features)
    expected = [best_tree(splits, rewards, rows, depth, 5) for depth in (2, 3)]
    monkeypatch.setattr(search, "PARALLEL_WORK", 0)
    monkeypatch.setattr(search, "TABLE_CELLS", 100)
    with thread_limit(3):
        assert [best_tree(splits, rewards, rows, depth, 5) for depth in (2, 3)] == expected


def test_hundreds_of_levels_are_parted_by_their_scores():
    rng = np.random.default_rng(4)
    codes, helped = rng.integers(300, size=30_000), rng.random(300) < 0.4
    features = Features((Feature("c", "category", tuple(map(str, range(300)))),), codes[None] * 1.0)
    effect = np.where(helped[codes], 1.0, -1.0)
    rewards = (effect + rng.normal(0, 2, len(codes)))[None]
    splits, rows = splits_of(features, rewards)
    tree, _ = best_tree(splits, rewards, rows, 1, 50)
    assert total_under(tree, splits, rows, effect[None]) > 0.95 * (effect > 0).sum()
    assert_conditions_route_as_bins(tree, splits, features, rows)


def all_assignments(features, arms, depth):
    units = features.values.shape[1]
    found = np.repeat(np.arange(arms, dtype=np.int8)[:, None], units, axis=1)
    sides = {side if 0 in side else frozenset(range(units)) - side for side in all_splits(features)}
    for _ in range(depth):
        masks = [np.isin(np.arange(units), list(side)) for side in sides]
        nested = [np.where(mask, found[:, None], found).reshape(-1, units) for mask in masks]
        found = np.unique(np.concatenate(nested), axis=0) if len(found) < 5 else np.vstack(nested)
    return found


@pytest.mark.parametrize(("depth", "least_share"), [(1, 1.0), (2, 0.95)])
def test_a_budget_is_kept_and_little_is_lost_against_brute_force(depth, least_share):
    earned = best = 0
    for seed in range(25):
        rng = np.random.default_rng([depth, seed])
        features, rewards = random_problem(rng, 60)
        rewards = rewards[: 4 - depth - (depth == 2)] + 8
        cost = rng.integers(1, 4, rewards.shape).astype(float)
        splits, rows = splits_of(features)
        objective = Objective(rewards, rewards, cost[None], np.array([35.5]), np.full(60, 1 / 60))
        limited = LimitedSearch(splits, objective, rows, 1)
        _, starts = limited.settle(limited.priced(np.zeros(1), depth)[0], depth)
        reward, spend = limited.totals(limited.mend(starts, depth, limited.allowance))
        assert spend <= 35.5
        actions = all_assignments(features, len(rewards) + 1, depth)
        gains, spends = (
            sum((actions == arm + 1) @ table[arm] for arm in range(len(table)))
            for table in (rewards, cost)
        )
        assert reward <= gains[spends <= 35.5].max()
        earned, best = earned + reward, best + gains[spends <= 35.5].max()
    assert earned >= least_share * best
