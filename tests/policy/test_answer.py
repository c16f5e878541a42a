from dataclasses import replace
from functools import cache

import msgspec
import numpy as np
import pytest

from liftgrove.conditions import Condition
from liftgrove.effects.fit import fit_experiment
from liftgrove.errors import InputError
from liftgrove.experiment import Experiment, Feature, Features, Metric
from liftgrove.inference.scores import confirmation_half
from liftgrove.policy.answer import answer, gain_curve
from liftgrove.policy.decide import decide
from liftgrove.policy.query import Budget, Guardrail, PolicyQuery, Rule
from liftgrove.policy.ranking import Ladder
from liftgrove.policy.results import Policy

COLUMNS = (
    Feature("tenure", "number"),
    Feature("price", "number"),
    Feature("paid", "boolean"),
    Feature("shop", "category", tuple(f"s{i}" for i in range(40))),
)
ARMS = ("off", "a", "b")
NEW = Rule((Condition("tenure", at_most=30),), "a")


def customers(seed, units):
    rng = np.random.default_rng(seed)
    values = np.array([rng.integers(top, size=units) for top in (100, 20, 2, 40)], float)
    values[1] /= 10
    values[0, rng.random(units) < 0.1] = np.nan
    return Features(COLUMNS, values)


def true_effects(features):
    """`a` helps the new, `b` helps the rest if they pay. Either makes payers complain."""
    tenure, _, paid, _ = features.values
    new = tenure <= 30
    return np.column_stack([0 * paid, np.where(new, 2, -1), np.where(~new & (paid == 1), 1.5, -1)])


def experiment_of(features, arms, arm, metrics, shares=None, **rest):
    probability = np.full((len(arm), len(arms)), shares or 1 / len(arms))
    rest.setdefault("weight", np.ones(len(arm)))
    return Experiment(features, arms, arm, metrics, probability=probability, **rest)


@cache
def three_arms():
    rng, features = np.random.default_rng(1), customers(0, 9000)
    arm = rng.integers(3, size=9000)
    spend = (
        features.values[1] + true_effects(features)[np.arange(9000), arm] + rng.normal(size=9000)
    )
    complaints = (arm > 0) * features.values[2] + rng.normal(0, 0.5, 9000)
    guardrail = Metric("complaints", complaints, role="guardrail", lower_is_better=True)
    return fit_experiment(experiment_of(features, ARMS, arm, (Metric("spend", spend), guardrail)))


FRESH = customers(9, 100_000)


def on_fresh_units(policy, fit=None):
    actions, _ = decide(policy, FRESH, (fit or three_arms()).discovery.model)
    return actions, true_effects(FRESH)[np.arange(len(actions)), actions]


def near(estimate, truth):
    return abs(estimate.estimate - truth) < 3.5 * estimate.se


@pytest.mark.parametrize("query", [PolicyQuery(), PolicyQuery(depth=3), PolicyQuery("ranking")])
def test_the_planted_rule_is_found_and_its_gain_measured(query):
    policy = answer(three_arms(), query)
    actions, gains = on_fresh_units(policy)
    assert gains.mean() > 0.95 * true_effects(FRESH).max(axis=1).mean()
    assert near(policy.gain_over_control, gains.mean())
    best_arm = true_effects(FRESH)[:, ARMS.index(policy.best_arm)].mean()
    assert near(policy.gain_over_best_arm, gains.mean() - best_arm)
    assert policy.targeting_is_better
    assert "Targeting beats one arm for all" in policy.summary
    assert list(policy.share_by_arm.values()) == pytest.approx(np.bincount(actions) / 1e5, abs=0.03)
    assert sum(rule.share for rule in policy.rules) == pytest.approx(1)
    assert msgspec.json.decode(msgspec.json.encode(policy), type=Policy) == policy


def test_cross_validation_stops_at_the_depth_that_is_there():
    search = answer(three_arms(), PolicyQuery()).search
    assert (search.depth, search.exact) == (2, True)
    assert [trial.depth for trial in search.trials] == [0, 1, 2, 3]
    assert answer(three_arms(), PolicyQuery(features=("paid",))).search.depth == 1


@pytest.mark.parametrize("query", [PolicyQuery(), PolicyQuery(budget=Budget(share=0.3), depth=2)])
def test_the_few_features_that_matter_are_found_among_many(query):
    rng = np.random.default_rng(2)
    values, arm = rng.integers(4, size=(120, 4000)).astype(float), rng.integers(2, size=4000)
    features = Features(tuple(Feature(f"x{j}", "number") for j in range(120)), values)
    others = -1 if query.budget is None else 0.5
    effect = np.where((values[70] > 1) & (values[119] > 1), 3, others)
    spend = Metric("spend", arm * effect + rng.normal(size=4000))
    fit = fit_experiment(experiment_of(features, ARMS[:2], arm, (spend,)))
    policy = answer(fit, query)
    actions, _ = decide(policy, features, fit.discovery.model)
    assert np.mean(actions == (effect == 3)) > 0.98
    assert policy.within_budget


def test_no_confirmation_outcome_reaches_the_rule():
    fit = three_arms()
    spend, *others = fit.experiment.metrics
    noise = np.random.default_rng(0).normal(0, 50, len(spend.values)) * ~fit.discovery.rows
    metrics = (replace(spend, values=spend.values + noise), *others)
    disturbed = replace(fit, experiment=replace(fit.experiment, metrics=metrics))
    for kind in ("tree", "ranking"):
        query = PolicyQuery(kind, cost=0.2, budget=Budget(share=0.4))
        first, second = answer(fit, query), answer(disturbed, query)
        assert [r.conditions for r in first.rules] == [r.conditions for r in second.rules]
        assert (first.best_arm, first.ranking) == (second.best_arm, second.ranking)
        assert first.gain_over_control != second.gain_over_control


def test_an_own_rule_is_measured_by_the_plain_formulas():
    fit = three_arms()
    policy = answer(fit, PolicyQuery("rule", cost={"a": 0.5, "b": 0.5}, value=2, rules=(NEW,)))
    half = confirmation_half(fit)
    new, scores = half.experiment.features.values[0] <= 30, half.scores[0].values
    net = 2 * (scores[:, 1] - scores[:, 0]) - 0.5
    assert policy.gain_over_control.estimate == pytest.approx((new * net).mean())
    assert policy.gain_over_control.se == pytest.approx((new * net).std(ddof=1) / len(net) ** 0.5)
    assert policy.rules[0].effect.estimate == pytest.approx((net[new].mean() + 0.5) / 2)
    assert policy.spend == pytest.approx(0.5 * (fit.experiment.features.values[0] <= 30).mean())
    assert [rule.description for rule in policy.rules] == ["tenure is at most 30", "everyone else"]
    assert policy.random_share_by_arm == pytest.approx(
        {"off": 1 - new.mean(), "a": 0, "b": new.mean()}
    )
    net_of_b = 2 * (scores[:, 2] - scores[:, 0]) - 0.5
    terms = new * (net - net_of_b.mean()) - new.mean() * (net_of_b - net_of_b.mean())
    assert policy.gain_over_random.estimate == pytest.approx(terms.mean())
    assert policy.gain_over_random.se == pytest.approx(terms.std(ddof=1) / len(net) ** 0.5)


def test_an_own_rule_may_be_told_that_it_breaks_the_limits():
    guardrails, budget = (Guardrail("complaints", 0.1),), Budget(share=0.1)
    query = PolicyQuery("rule", rules=(NEW,), budget=budget, guardrails=guardrails)
    policy = answer(three_arms(), query)
    assert not policy.within_budget
    assert not policy.guardrails[0].intact
    assert near(policy.guardrails[0].change, 0.5)


@pytest.mark.parametrize("kind", ["tree", "ranking"])
@pytest.mark.parametrize("budget", [Budget(share=0.2), Budget(spend=0.1), Budget(share=0)])
def test_budgets_hold_on_fresh_units_and_are_used(kind, budget):
    policy = answer(three_arms(), PolicyQuery(kind, cost={"a": "price", "b": 0.4}, budget=budget))
    actions, gains = on_fresh_units(policy)
    spend = np.choose(actions, [0, FRESH.values[1], 0.4])
    used = (actions > 0).mean() if budget.spend is None else spend.mean()
    limit = budget.spend or budget.share
    assert policy.within_budget
    assert 0.8 * limit <= used <= 1.1 * limit
    assert (policy.spend if budget.spend else policy.share_treated) <= limit + 1e-12
    if limit:
        assert near(policy.gain_over_control, (gains - spend).mean())
        assert policy.targeting_is_better


def test_a_guardrail_steers_the_tree_away_from_those_it_harms():
    policy = answer(three_arms(), PolicyQuery(guardrails=(Guardrail("complaints", 0.25),)))
    actions, gains = on_fresh_units(policy)
    assert FRESH.values[2][actions > 0].mean() <= 0.25
    assert gains.mean() > 0.25
    (check,) = policy.guardrails
    assert check.intact
    assert check.bound == pytest.approx(check.change.estimate + 1.645 * check.change.se, abs=1e-3)


def test_a_guardrail_cuts_a_ranking_short():
    query = PolicyQuery("ranking", guardrails=(Guardrail("complaints", 0.7),))
    actions, _ = on_fresh_units(answer(three_arms(), query))
    assert 0.2 < (actions > 0).mean() < 0.6
    assert FRESH.values[2][actions > 0].mean() <= 0.7


def test_lower_is_better_turns_the_rule_round():
    policy = answer(three_arms(), PolicyQuery(lower_is_better=True))
    _, changes = on_fresh_units(policy)
    assert changes.mean() < -0.98
    assert policy.gain_over_control.estimate == pytest.approx(-policy.outcome_change.estimate)


def test_allowed_features_and_segment_sizes_are_kept():
    query = PolicyQuery(depth=3, features=("paid", "shop"), min_segment=2000)
    policy = answer(three_arms(), query)
    assert set(policy.feature_kinds) <= {"paid", "shop"}
    assert min(rule.share for rule in policy.rules) > 0.9 * 2000 / 9000


def test_a_cost_that_nobody_repays_treats_nobody():
    for kind in ("tree", "ranking"):
        policy = answer(three_arms(), PolicyQuery(kind, cost=10))
        assert policy.share_treated == policy.gain_over_control.estimate == 0
        assert not policy.targeting_is_better
        assert policy.summary.startswith("Treat nobody")


def test_a_cost_column_need_not_be_a_feature():
    fit = three_arms()
    postage = 5 * fit.experiment.features.values[2]
    actions, _ = on_fresh_units(answer(fit, PolicyQuery(cost="postage"), {"postage": postage}))
    assert actions.any()
    assert not actions[FRESH.values[2] == 1].any()
    with pytest.raises(InputError, match="is blank for"):
        answer(fit, PolicyQuery(cost="tenure"))
    with pytest.raises(InputError, match="none below"):
        answer(fit, PolicyQuery(cost="postage", budget=Budget(spend=1)), {"postage": postage - 1})


def test_an_arm_that_saves_money_goes_to_those_it_slightly_harms():
    for kind in ("tree", "ranking"):
        assert answer(three_arms(), PolicyQuery(kind, cost=-2)).share_treated > 0.99


def test_the_curve_runs_from_nobody_to_everybody_through_the_truth():
    curve = gain_curve(three_arms(), PolicyQuery())
    assert [point.share_treated for point in curve.points] == pytest.approx(
        np.linspace(0, 1, 21), abs=0.005
    )
    best = np.sort(true_effects(FRESH)[:, 1:].max(axis=1))[::-1].cumsum() / 1e5
    for point in curve.points[1:]:
        assert near(point.gain, best[int(point.share_treated * 1e5) - 1])


def test_a_ladder_takes_each_units_best_arm_at_any_price():
    rng = np.random.default_rng(5)
    gain, usage = rng.normal(size=(4, 500)), rng.integers(0, 4, (4, 500)).astype(float)
    ladder = Ladder.of(gain, usage)
    for price in (-2, -0.1, 0, 0.3, 5):
        worth = np.vstack([np.zeros(500), gain - price * usage])
        assert np.array_equal(ladder.actions(price), worth.argmax(axis=0))


def two_arms(seed, outcome, features=None, arm=None, **rest):
    rng = np.random.default_rng(seed)
    features = features or customers(seed + 100, 3000)
    arm = rng.integers(2, size=3000) if arm is None else arm
    metric = outcome(features.values, arm, rng)
    return fit_experiment(experiment_of(features, ARMS[:2], arm, (metric,), **rest))


def constant(values, arm, rng):
    return Metric("y", arm + rng.normal(size=len(arm)))


def test_one_arm_for_everyone_can_win_and_a_budget_does_not_fake_a_segment():
    fit = two_arms(0, constant)
    policy = answer(fit, PolicyQuery())
    assert (policy.search.depth, policy.share_treated, policy.best_arm) == (0, 1, "a")
    assert "No targeting was found to beat one arm for all" in policy.summary
    for kind in ("tree", "ranking"):
        policy = answer(fit, PolicyQuery(kind, budget=Budget(share=0.3)))
        assert 0.25 < policy.share_treated <= 0.3 + 1e-12
        assert policy.gain_over_control.ci_low > 0
        assert not policy.best_arm_is_allowed
        assert not policy.targeting_is_better


def test_a_segment_without_events_proves_neither_a_gain_nor_a_guardrail():
    """By bad luck, no control among the new converts and nobody among them complains."""
    rng, features = np.random.default_rng(6), customers(6, 3000)
    arm, new = (rng.random(3000) < 0.9).astype(int), features.values[0] <= 5
    converts = (rng.random(3000) < 0.2) & ~(new & (arm == 0))
    complains = (rng.random(3000) < 0.01) & ~new
    metrics = (
        Metric("converts", converts * 1.0, "binary"),
        Metric("complains", complains * 1.0, "binary", "guardrail", lower_is_better=True),
    )
    fit = fit_experiment(experiment_of(features, ARMS[:2], arm, metrics, shares=(0.1, 0.9)))
    rules = (Rule((Condition("tenure", at_most=5),), "a"),)
    guardrails = (Guardrail("complains", 0.01),)
    policy = answer(fit, PolicyQuery("rule", rules=rules, guardrails=guardrails))
    assert policy.gain_over_shuffled.se > 1.3 * policy.gain_over_random.se
    assert not policy.targeting_is_better
    assert not policy.guardrails[0].intact


def test_without_features_only_one_arm_for_all_is_open():
    fit = two_arms(1, constant, Features((), np.empty((0, 3000))))
    for query in (PolicyQuery(), PolicyQuery(depth=3), PolicyQuery("ranking")):
        assert answer(fit, query).share_treated == 1
        limited = answer(fit, replace(query, budget=Budget(share=0.3)))
        assert limited.share_treated == 0
        assert "within the limits" in limited.summary


def test_weights_and_clusters_reach_the_search_and_the_errors():
    def outcome(values, arm, rng):
        return Metric("y", arm * np.where(values[2] == 1, 1, -2) + rng.normal(size=len(arm)))

    features, cluster = customers(2, 3000), np.arange(3000) // 50
    weight = np.where(features.values[2] == 1, 9.0, 1.0)
    fit = two_arms(2, outcome, features, cluster % 2, weight=weight, cluster=cluster)
    assert answer(fit, PolicyQuery(depth=0)).share_treated == 1
    policy = answer(fit, PolicyQuery(depth=1))
    assert policy.share_treated == pytest.approx(0.9, abs=0.01)
    assert near(policy.gain_over_control, 0.9)
    assert policy.gain_over_control.degrees_of_freedom == 29


def test_a_ratio_is_raised_where_the_totals_say():
    """Payers have ten times the sessions and gain a little per session; the rest lose."""

    def outcome(values, arm, rng):
        sessions = np.where(values[2] == 1, 10.0, 1.0)
        rate = 1 + arm * np.where(values[2] == 1, 0.2, -0.5) + rng.normal(0, 0.2, len(arm))
        return Metric("y", rate * sessions, "ratio", denominator=sessions)

    policy = answer(two_arms(3, outcome), PolicyQuery(depth=1))
    assert [r.description for r in policy.rules if r.action == "a"] == ["paid is true"]
    assert near(policy.gain_over_control, 0.2 * 10 / 11)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (PolicyQuery(cost={"a": 1}), "leaves out the arm `b`"),
        (PolicyQuery(cost={"off": 1, "a": 1, "b": 1}), "beyond it"),
        (PolicyQuery(cost="shop"), "is a category"),
        (PolicyQuery(cost="postage"), "No numeric column"),
        (PolicyQuery(budget=Budget(spend=1)), "needs a `cost`"),
        (PolicyQuery(budget=Budget()), "either as"),
        (PolicyQuery(features=("tenur",)), "Did you mean `tenure`"),
        (PolicyQuery(guardrails=(Guardrail("churn"),)), "it has: complaints"),
        (PolicyQuery("ranking", features=("paid",)), "only to a policy of kind `tree`"),
        (PolicyQuery("rule", rules=(Rule((), "c"),)), "not an arm"),
        (PolicyQuery(depth=7), "at most 6"),
    ],
)
def test_a_query_that_cannot_be_answered_says_why(query, message):
    with pytest.raises(InputError, match=message):
        answer(three_arms(), query)
