"""Estimates against known truth, and their errors against the spread over many samples."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.designs import numeric_features
from benchmarks.inference import design_based_runs
from liftgrove.effects.results import MetricFit, OutcomeFit
from liftgrove.experiment import Metric
from liftgrove.inference.averages import metric_effects
from liftgrove.inference.design_based import arm_design_based
from liftgrove.inference.groups import effect_gap, significant
from liftgrove.inference.pair import pair_of
from liftgrove.inference.rate import rate
from liftgrove.inference.regression import regress
from liftgrove.inference.scores import metric_scores
from liftgrove.inference.terms import terms_of
from liftgrove.inference.trends import ScoreTest, feature_trends
from tests.inference.helpers import blank_nuisance, customers, two_arms

RUNS = 400


def generators(runs=RUNS):
    return np.random.default_rng(0).spawn(runs)


def assert_calibrated(estimates, truth=None):
    values, errors = np.array([(estimate.estimate, estimate.se) for estimate in estimates]).T
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(values.std(), rel=0.12)
    if truth is not None:
        assert values.mean() == pytest.approx(truth, abs=values.std() / 4)


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("clustered", [False, True])
def test_rate_errors(tied, clustered):
    cluster = np.arange(600) // 5 if clustered else np.arange(600)

    def one(rng):
        priority = rng.standard_normal(600)[cluster]
        priority = priority.round() if tied else priority
        scores = 3 * priority + rng.standard_normal(600)[cluster] + rng.standard_normal(600)
        return rate(scores, priority, rng.uniform(0.5, 1.5, 600), cluster if clustered else None)

    rates = [one(rng) for rng in generators()]
    assert_calibrated(found.autoc for found in rates)
    assert_calibrated(found.qini for found in rates)


def three_confounded_arms(rng, ratio):
    """Half the units have x = 1. They gain 2 from the last arm, and are likelier to get it."""
    x = rng.random(1500) < 0.5
    chances = np.where(x[:, None], [0.2, 0.2, 0.6], [0.5, 0.3, 0.2])
    arm = (rng.random((1500, 1)) > chances.cumsum(axis=1)[:, :2]).sum(axis=1)
    visits = 1.0 + x if ratio else np.ones(1500)
    y = visits * (4 + x + 2 * x * (arm == 2)) + rng.standard_normal(1500)
    metric = Metric("y", y, denominator=visits if ratio else None)
    experiment = two_arms(x[:, None], arm, y)
    experiment = replace(experiment, arms=("0", "1", "2"), probability=chances, metrics=(metric,))
    effects = np.column_stack([0 * x, 2 * x * visits])
    values = OutcomeFit(visits * (4 + x) + chances[:, 2] * effects[:, 1], effects)
    fitted = MetricFit(values, OutcomeFit(visits, 0 * effects))
    return experiment, replace(blank_nuisance(experiment), metrics=(fitted,))


@pytest.mark.parametrize("ratio", [False, True])
def test_each_population_has_its_own_effect(ratio):
    found = [
        metric_effects(*three_confounded_arms(rng, ratio), 0).effects[1] for rng in generators(300)
    ]

    def share_gaining(others, gaining):
        gaining *= 2 if ratio else 1
        return gaining / (others + gaining)

    everyone = share_gaining(1, 1)
    assert_calibrated((effect.ate for effect in found), 2 * everyone)
    assert_calibrated((effect.on_treated for effect in found), 2 * share_gaining(0.2, 0.6))
    assert_calibrated((effect.on_controls for effect in found), 2 * share_gaining(0.5, 0.2))
    assert_calibrated((effect.on_overlap for effect in found), 2 * share_gaining(1 / 7, 0.15))
    assert_calibrated((effect.relative_lift for effect in found), 2 * everyone / (4 + everyone))
    raw = 4 + 3 * share_gaining(0.2, 0.6) - (4 + share_gaining(0.5, 0.2))
    assert_calibrated((effect.raw for effect in found), raw)


def test_no_relative_lift_over_a_mean_near_zero():
    rng = np.random.default_rng(0)
    w = np.arange(400) % 2
    experiment = two_arms(np.empty((400, 0)), w, w + rng.standard_normal(400))
    (effect,) = metric_effects(experiment, blank_nuisance(experiment), 0).effects
    assert effect.relative_lift.estimate is None
    assert "close to zero" in effect.relative_lift.reason


def test_clustered_hc3_equals_its_definition():
    rng = np.random.default_rng(0)
    design, outcome = rng.standard_normal((3, 60)), rng.standard_normal(60)
    weight, cluster = rng.uniform(0.5, 2, 60), rng.permutation(60) % 9
    bread = np.linalg.inv(design * weight @ design.T)
    residual = outcome - bread @ (design * weight @ outcome) @ design
    scores = []
    for own in (cluster == number for number in range(9)):
        x = design[:, own].T
        hat = x @ bread @ x.T * weight[own]
        scores.append(x.T @ np.linalg.solve(np.eye(len(x)) - hat, weight[own] * residual[own]))
    found = regress([*design, design[0] + design[1]], outcome, weight, cluster)
    assert found.covariance[:3, :3] == pytest.approx(bread @ np.transpose(scores) @ scores @ bread)
    assert found.slope(3).estimate is None


def test_a_small_group_with_no_events_is_not_claimed_to_differ():
    """It often has none, and then its own sandwich error is zero."""
    small = np.arange(6000) < 100
    claims = 0
    for rng in generators():
        w = rng.integers(2, size=6000)
        experiment = two_arms(np.empty((6000, 0)), w, 1.0 * (rng.random(6000) < 0.002 + 0.01 * w))
        scores = metric_scores(experiment, blank_nuisance(experiment))
        claims += significant(effect_gap(scores, 1, small, ~small).p_value)
    assert claims / RUNS <= 0.05


def skewed_holdout(rng, spread):
    """No effect on a heavy-tailed outcome, with one unit in ten as a control."""
    y, w = rng.lognormal(spread / 2, 1.2), 1.0 * (rng.random(len(spread)) < 0.9)
    experiment = two_arms(np.empty((len(y), 0)), w, y - y.mean(), probability=0.9)
    return metric_scores(experiment, blank_nuisance(experiment))


def test_a_noisy_group_with_few_controls_is_not_claimed_to_differ():
    claims = 0
    for rng in generators():
        spread = rng.standard_normal(2000)
        gap = effect_gap(skewed_holdout(rng, spread), 1, spread > 1.3, spread <= 1.3)
        claims += significant(gap.p_value)
    assert claims / RUNS <= 0.05


def test_trends_hold_their_level_with_skewed_scores_and_correlated_features():
    p_values = []
    for rng in generators():
        x = rng.standard_normal((500, 1)) + 0.3 * rng.standard_normal((500, 5))
        features = numeric_features(np.column_stack([x, rng.random(500) < 0.05]))
        trends = feature_trends(
            ScoreTest(skewed_holdout(rng, x[:, 0]), 1), features, terms_of(features)
        )
        p_values.append([trends.any_feature, trends.all_features])
    assert (np.mean(np.array(p_values) < 0.05, axis=0) <= 0.07).all()


@pytest.mark.parametrize("share", [1, 0.5])
def test_design_based_intervals_cover(share):
    rows = {row[3]: row[4:] for row in design_based_runs(share, slope=2, spread=1, runs=RUNS)}
    for name in ("in_sample", "in_population", "descriptive"):
        true_sd, se, coverage = rows[name]
        assert coverage > 0.92
        assert se == pytest.approx(true_sd, rel=0.12)
    assert rows["conventional"][1] > 1.1 * rows["in_sample"][1]


def test_design_based_errors_say_why_not_with_clusters():
    experiment = replace(customers()[0], cluster=np.arange(4000) // 10)
    pair = pair_of(experiment, blank_nuisance(experiment), 1)
    found = arm_design_based(experiment, pair, "a", terms_of(experiment.features), 0.5)
    assert found.in_sample.estimate is None
    assert "clusters" in found.in_sample.reason
