"""Everything that a fit finds: right where the truth is known, and whole on awkward data."""

import json
from dataclasses import asdict, replace

import numpy as np
import pytest

from liftgrove.analysis.findings import find
from liftgrove.conditions import Condition, match_all
from liftgrove.effects.fit import fit_experiment
from liftgrove.experiment import Feature, Features, Metric
from liftgrove.inference.comparison import TreeQuestion, compare_trees
from liftgrove.inference.named_features import project_on_features, rank_by_feature
from liftgrove.inference.questions import (
    DifferenceQuestion,
    ProjectionQuestion,
    RankingQuestion,
    Segment,
    SegmentQuestion,
)
from liftgrove.inference.segments import descriptive_differences, segment_effects
from liftgrove.inference.subgroups import SubgroupOptions, honest_subgroups
from liftgrove.threads import thread_limit
from tests.inference.helpers import customers

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning:liftgrove.inference")


@pytest.fixture(scope="module")
def truth():
    return customers(rows=9000, arms=3)


@pytest.fixture(scope="module")
def fit(truth):
    return fit_experiment(truth[0])


@pytest.fixture(scope="module")
def findings(fit):
    return find(fit, population_share=0.5)


def test_subgroups_recover_the_true_segments(truth, findings):
    experiment, effect = truth
    inert, active = findings.subgroups.effects
    assert not any(leaf.differs for leaf in inert.leaves)
    assert findings.subgroups.any_differs
    members = np.array([match_all(leaf.conditions, experiment.features) for leaf in active.leaves])
    assert (members.sum(axis=0) == 1).all()
    assert sum(leaf.share for leaf in active.leaves) == pytest.approx(1)
    for leaf, own in zip(active.leaves, members, strict=True):
        assert effect[own].std() < 0.4
        assert leaf.effect.estimate == pytest.approx(effect[own].mean(), abs=3.5 * leaf.effect.se)
    assert [node.leaf for node in active.nodes if node.leaf is not None] == list(
        range(len(members))
    )
    assert all(node.parent < index for index, node in enumerate(active.nodes) if index)


def test_no_confirmation_outcome_reaches_the_tree(fit, findings):
    (metric,) = fit.experiment.metrics
    noise = np.random.default_rng(1).normal(0, 5, len(metric.values))
    scrambled = replace(metric, values=np.where(fit.discovery.rows, metric.values, noise))
    again = honest_subgroups(replace(fit, experiment=replace(fit.experiment, metrics=(scrambled,))))
    for before, after in zip(findings.subgroups.effects, again.effects, strict=True):
        assert before.nodes == after.nodes
        assert before.leaves[0].discovery_effect == after.leaves[0].discovery_effect
        assert before.leaves[0].effect != after.leaves[0].effect


def test_subgroups_on_raw_outcomes_and_chosen_features(fit):
    options = SubgroupOptions(features=("age", "income"), max_leaves=2, adjusted=False)
    young, old = honest_subgroups(fit, options).effects[1].leaves
    assert (young.rule, old.rule) == ("age is at most 40", "age is above 40")
    confirming = fit.experiment.take(~fit.discovery.rows & (fit.experiment.features.values[0] > 40))
    spend, arm = confirming.metrics[0].values, confirming.arm
    assert old.effect.estimate == pytest.approx(spend[arm == 2].mean() - spend[arm == 0].mean())


def test_heterogeneity_is_found_in_the_arm_that_has_it(findings):
    inert, active = findings.heterogeneity.effects
    assert (inert.detected, active.detected, findings.heterogeneity.detected) == (False, True, True)
    assert {feature.feature for feature in active.features if feature.varies} == {"age", "region"}
    assert active.calibration.differential.estimate == pytest.approx(1, abs=0.2)
    assert active.rate.autoc.ci_low > 0.8
    assert active.quantiles.top_less_bottom.estimate > 3
    assert active.quantiles.profile[0].feature in ("age", "region")
    assert sum(active.spread.shares) == pytest.approx(1)
    for feature in active.features:
        assert sum(group.share for group in feature.groups) == pytest.approx(1)


def test_threads_do_not_change_the_findings(fit, findings):
    with thread_limit(3):
        assert find(fit, population_share=0.5) == findings


def with_metric(experiment, values, **details):
    return replace(experiment, metrics=(Metric("y", values, **details),))


def with_features(experiment, columns, values):
    values = np.array(values, float).reshape(len(columns), experiment.rows)
    return replace(experiment, features=Features(tuple(columns), values))


def awkward(name):
    rng = np.random.default_rng(0)
    rows = {"six units": 6, "twenty units": 20, "more features than units": 40}.get(name, 1200)
    base, _ = customers(rows, arms=3 if name == "an arm of one" else 2)
    spend, numbers = base.metrics[0].values, [Feature(f"x{i}", "number") for i in range(60)]
    levels = Feature("shop", "category", tuple(map(str, range(400))))
    visits = rng.poisson(1, rows).astype(float)
    few_clusters = np.arange(rows) % 4
    return {
        "six units": replace(base, arm=np.arange(rows) % 2),
        "twenty units": base,
        "no features": with_features(base, [], []),
        "constant columns": with_features(
            base, numbers[:2], [np.ones(rows), np.full(rows, np.nan)]
        ),
        "copied columns": with_features(base, numbers[:3], [base.features.values[0]] * 3),
        "many levels": with_features(base, [levels], rng.integers(-1, 400, rows)),
        "more features than units": with_features(base, numbers, rng.random((60, rows))),
        "constant outcome": with_metric(base, np.full(rows, 0.1)),
        "no events": with_metric(base, np.zeros(rows), kind="binary"),
        "one event": with_metric(base, 1.0 * (np.arange(rows) == 7), kind="binary"),
        "outcome is the arm": with_metric(base, base.arm * 1.0, kind="binary"),
        "ratio": with_metric(base, spend * visits, kind="ratio", denominator=visits),
        "capped": with_metric(base, spend.clip(max=9), cap=9.0, uncapped=spend),
        "four clusters": replace(base, cluster=few_clusters, arm=few_clusters % 2),
        "weighted clusters": replace(base, cluster=np.arange(rows) // 10, weight=visits + 0.5),
        "observational": replace(base, probability=None),
        "an arm of one": replace(base, arm=np.where(np.arange(rows) == 0, 1, base.arm // 2 * 2)),
    }[name]


def further_answers(fit):
    columns = fit.experiment.features.columns
    segments = tuple(
        Segment((Condition(column.name, one_of=(), missing=True),)) for column in columns[:3]
    )
    yield segment_effects(fit, SegmentQuestion((Segment(()), *segments)))
    yield descriptive_differences(fit.experiment, DifferenceQuestion(segments, 0.5))
    yield project_on_features(fit, ProjectionQuestion(tuple(column.name for column in columns)))
    yield honest_subgroups(fit, SubgroupOptions(adjusted=False))
    yield compare_trees(fit, TreeQuestion())
    for column in columns[:3]:
        if column.kind != "category":
            yield rank_by_feature(fit, RankingQuestion(column.name))


NOTHING_TO_FIND = [
    "six units", "twenty units", "no features", "constant columns", "many levels",
    "more features than units", "constant outcome", "no events", "one event", "outcome is the arm",
]  # fmt: skip
SOMETHING_TO_FIND = ["copied columns", "ratio", "capped", "weighted clusters", "observational"]


@pytest.mark.parametrize(
    "name", [*NOTHING_TO_FIND, *SOMETHING_TO_FIND, "four clusters", "an arm of one"]
)
def test_awkward_data_give_a_whole_answer(name):
    fit = fit_experiment(awkward(name))
    findings = find(fit, population_share=0.5)
    for answer in (findings, *further_answers(fit)):
        json.dumps(asdict(answer), allow_nan=False)
    assert findings.effects[-1].ate.estimate is not None
    claims = findings.heterogeneity.detected, findings.subgroups.any_differs
    if name in NOTHING_TO_FIND:
        assert claims == (False, False)
    if name in SOMETHING_TO_FIND:
        assert claims == (True, True)
