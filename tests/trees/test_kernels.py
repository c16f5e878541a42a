"""The tree kernels against slow, obvious twins."""

import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.stats import norm

from liftgrove.effects.forest import Settings, causal_forest
from liftgrove.effects.problem import Loss, Units
from liftgrove.experiment import UNSEEN_LEVEL, Feature, Features
from liftgrove.trees import honest
from liftgrove.trees.binned import COARSE_BINS, Binning
from liftgrove.trees.bins import bin_numbers, cut_points
from liftgrove.trees.grow import Limits, grow_tree
from liftgrove.trees.histogram import EFFECT_VARIANCE, R_LOSS


def awkward_units(rng, rows, cluster=None):
    values = np.array(
        [
            rng.normal(size=rows),
            rng.integers(0, 4, rows),
            rng.integers(0, 2, rows),
            np.where(rng.random(rows) < 0.3, np.nan, rng.random(rows)),
            np.where(rng.random(rows) < 0.1, np.nan, rng.integers(0, 5, rows)),
        ]
    )
    columns = (
        *(Feature(name, "number") for name in "abcd"),
        Feature("e", "category", tuple("vwxyz")),
    )
    binning = Binning.of(Features(columns, values))
    side = (np.arange(rows) % 2).astype(np.uint8)
    return Units(binning, binning.apply(values), cluster, np.zeros(rows, np.int64), 1, side)


def bins_for_tree(units, level_bins):
    bins = units.binned.coarse.astype(int)
    bins[:, 4] = level_bins[units.binned.fine[4]]
    return bins


def goes_right(node, bins):
    column, missing_right = node >> 16 & 0xFFFF, node >> 8 & 1
    return np.where(
        bins[:, column] == 0, bool(missing_right), bins[:, column] > (node & 255) + missing_right
    )


def gain(moments, right, criterion, min_leaf):
    sides = moments[~right].sum(axis=0), moments[right].sum(axis=0)
    if min(side[2:].min() for side in sides) < min_leaf:
        return 0.0
    if criterion == R_LOSS:
        return (
            sum(g * g / h for g, h, _, _ in sides) - moments[:, 0].sum() ** 2 / moments[:, 1].sum()
        )
    effects = [treated / ones - control / zeros for treated, control, ones, zeros in sides]
    return right.mean() * (1 - right.mean()) * (effects[0] - effects[1]) ** 2


def brute_force_gain(moments, bins, criterion, min_leaf):
    return max(
        gain(moments, np.where(column == 0, missing_right, column > cut), criterion, min_leaf)
        for column in bins.T
        for cut in np.unique(column)
        for missing_right in (False, True)
    )


@pytest.mark.parametrize("criterion", [R_LOSS, EFFECT_VARIANCE])
@pytest.mark.parametrize("seed", range(4))
def test_every_split_is_the_best_that_brute_force_finds(seed, criterion):
    rng = np.random.default_rng(seed)
    rows, min_leaf = 90, 1 + seed
    units = awkward_units(rng, rows)
    treated, y, weight = rng.random(rows) < 0.5, rng.normal(size=rows), rng.uniform(0.5, 2, rows)
    v = treated - rng.uniform(0.3, 0.7, rows)
    sums = (weight * y * v, weight * v * v) if criterion == R_LOSS else (y * treated, y * ~treated)
    moments = np.column_stack([*sums, treated, ~treated])
    limits = Limits(criterion, min_leaf, 0.0, 100, 5)
    every_row = np.arange(rows, dtype=np.uint32)
    nodes, level_bins = grow_tree(units.binned, every_row, units.side, moments, limits, seed)
    bins = bins_for_tree(units, level_bins)

    assert len(nodes) > 5
    pending = [(0, every_row)]
    while pending:
        index, members = pending.pop()
        node = int(nodes[index])
        best = brute_force_gain(moments[members], bins[members], criterion, min_leaf)
        if node >> 32 == index:
            assert best < 1e-9
            continue
        right = goes_right(node, bins[members])
        assert gain(moments[members], right, criterion, min_leaf) == pytest.approx(best, rel=1e-3)
        pending += [(node >> 32, members[~right]), ((node >> 32) + 1, members[right])]


def small_forest(outcome, units, mtry=5):
    treated = np.arange(len(outcome)) % 3 == 0
    v = treated - 1 / 3
    settings = Settings(trees=16, min_leaf=2, mtry=mtry, sample_fraction=0.5)
    return causal_forest(
        units, Loss(outcome * v, v * v), treated, settings, np.random.default_rng(1)
    )


def leaf_values(forest, units):
    """(trees, rows, 2), one row and one node at a time."""
    trees, values = forest.trees, []
    for root, level_bins in zip(trees.roots, trees.level_bins, strict=True):
        for row in bins_for_tree(units, level_bins):
            at = root
            while (node := int(trees.nodes[at])) >> 32 != at:
                at = (node >> 32) + int(goes_right(node, row[None])[0])
            values.append(trees.values[at])
    return np.array(values, np.float64).reshape(len(trees), -1, 2)


@pytest.mark.parametrize(("rows", "mtry"), [(100, 2), (300, 5)])
def test_effects_and_variances_follow_the_little_bags_formula(rows, mtry):
    rng = np.random.default_rng(rows)
    units = awkward_units(rng, rows)
    forest = small_forest(rng.normal(size=rows), units, mtry)
    g, h = leaf_values(forest, units).transpose(2, 0, 1)
    effect = g.sum(axis=0) / h.sum(axis=0)
    q = (g - h * effect) / h.mean(axis=0)
    between = np.mean(q.reshape(8, 2, rows).mean(axis=1) ** 2, axis=0)
    noise = np.mean(q**2, axis=0) - between
    excess, spread = between - noise, np.maximum(between, noise) * np.sqrt(2 / 8)
    variance = excess + spread * norm.pdf(excess / spread) / norm.cdf(excess / spread)
    np.testing.assert_allclose(forest.predict(units.binned), [effect, variance], rtol=1e-6)


def test_a_clusters_outcomes_never_reach_its_own_out_of_bag_effects():
    rng = np.random.default_rng(5)
    cluster = np.arange(200) // 5
    units, outcome = awkward_units(rng, 200, cluster), rng.normal(size=200)
    before, after = (
        small_forest(y, units).predict(units.binned, cluster)[0]
        for y in (outcome, outcome + 50 * (cluster == 7))
    )
    np.testing.assert_array_equal(before[cluster == 7], after[cluster == 7])
    assert not np.allclose(before, after)


def test_a_variance_estimate_far_below_zero_stays_positive():
    assert 0 < honest.positive_mean(-100.0, 1.0) < honest.positive_mean(-20.0, 1.0) < 0.06


@pytest.mark.parametrize("bins", [1, 2, 5, 63, 255])
def test_bins_match_a_sorted_search(bins):
    rng = np.random.default_rng(bins)
    values = np.where(rng.random(1500) < 0.4, 0, rng.lognormal(size=1500))
    values[::50] = np.nan
    cuts = cut_points(values, bins)
    assert bins * 0.9 - 2 <= len(cuts) < bins
    expected = np.where(np.isnan(values), 0, 1 + np.searchsorted(cuts, values))
    np.testing.assert_array_equal(bin_numbers(values, cuts), expected)


def test_extreme_and_unseen_values_get_valid_bins():
    binning = awkward_units(np.random.default_rng(0), 6000).binning
    values = np.array([[1e300, -1e300, np.nan]] * 4 + [[UNSEEN_LEVEL, 4, np.nan]])
    binned = binning.apply(values)
    assert (binned.fine < np.diff(binning.bin_start)[:, None]).all()
    assert binned.coarse[:, 0].tolist() == [COARSE_BINS - 1, 1, 0]
    assert len(set(binned.fine[4])) == 3


@pytest.mark.parametrize("zeros", [0, 0.8])
def test_trees_can_part_off_a_thin_tail_of_a_large_sample(zeros):
    rng = np.random.default_rng(0)
    spend = rng.lognormal(size=20_000) * (rng.random(20_000) >= zeros)
    features = Features((Feature("spend", "number"),), spend[None])
    coarse = Binning.of(features).apply(features.values).coarse[np.argsort(spend), 0]
    assert coarse[0] == 1
    assert set(np.diff(coarse)) == {0, 1}
    assert coarse[-1] == COARSE_BINS - 1
    assert np.mean(coarse == coarse[-1]) < 0.006


def test_kernels_stay_in_bounds_without_the_compiler():
    chosen = "(brute_force and 3-) or (formula and 100) or extreme"
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", chosen]
    environment = {**os.environ, "NUMBA_DISABLE_JIT": "1"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert "4 passed" in result.stdout, result.stdout[-3000:]
