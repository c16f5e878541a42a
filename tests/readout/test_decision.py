import numpy as np
import pytest
from scipy.stats import norm

from liftgrove.inference.estimate import Estimate
from liftgrove.readout.decision import safety
from liftgrove.readout.page import page
from liftgrove.readout.text import markdown
from tests.readout import making
from tests.readout.making import helps_some, units


def readout_of(columns, **changes):
    """Every readout made here must also be fit to show."""
    readout = making.readout_of(columns, **changes)
    for text in (page(readout), markdown(readout)):
        assert readout.reason[-20:] in text
        assert "None" not in text
    return readout


def treated(columns):
    return columns["arm"] != "control"


@pytest.mark.parametrize(
    ("effect", "lower_is_better", "expected"),
    [
        (0.5, False, "ship"),
        (-0.5, False, "keep_control"),
        (0.5, True, "keep_control"),
        (-0.5, True, "ship"),
        (0.0, False, "inconclusive"),
    ],
)
def test_a_constant_effect_is_judged_in_the_metrics_direction(effect, lower_is_better, expected):
    readout = readout_of(units(effect), outcome={"column": "y", "lower_is_better": lower_is_better})
    assert readout.decision == expected
    assert readout.arm == ("new" if expected == "ship" else None)
    assert readout.policy is None
    assert (readout.power is not None) == (expected == "inconclusive")
    if effect:
        assert f"{'raises' if effect > 0 else 'lowers'} y by 0." in readout.reason


@pytest.mark.parametrize("lower_is_better", [False, True])
def test_a_rule_treats_those_who_are_helped(lower_is_better):
    outcome = {"column": "y", "lower_is_better": lower_is_better}
    readout = readout_of(units(helps_some), outcome=outcome)
    assert readout.decision == "target"
    ((condition,),) = [rule.conditions for rule in readout.policy.rules if rule.action == "new"]
    assert abs(condition.at_most if lower_is_better else condition.above) < 0.1
    assert ("lowers y" if lower_is_better else "raises y") in readout.reason


def test_an_effect_that_varies_but_helps_everyone_is_shipped():
    readout = readout_of(units(lambda columns: 1.5 + columns["x"]))
    assert (readout.decision, readout.heterogeneity.detected) == ("ship", True)


def test_the_best_of_several_arms_is_shipped_and_p_values_allow_for_them():
    columns = units(0.3, 3000, arms=("control", "a", "b", "c"))
    columns["y"] += 0.5 * (columns["arm"] == "b")
    readout = readout_of(columns, secondary=["other"])
    assert (readout.decision, readout.arm) == ("ship", "b")
    for result in readout.metrics[0].effects + readout.metrics[1].effects:
        assert result.adjusted_p_value == pytest.approx(min(3 * result.guarded.p_value, 1))


def test_an_inconclusive_test_says_what_it_could_detect():
    readout = readout_of(units(rows=4000))
    power, se = readout.power, (4 / 4000) ** 0.5
    assert power.smallest_detectable_effect == pytest.approx(2.8 * se, rel=0.05)
    later_se = readout.metrics[0].effects[0].guarded.se * (4000 / (4000 + power.more_units)) ** 0.5
    assert norm.cdf(power.effect_sought / later_se - 1.96) == pytest.approx(0.8, abs=0.01)


@pytest.mark.parametrize(
    ("harm", "guardrail", "expected"),
    [
        (0.0, {}, "ship"),
        (-0.5, {}, "keep_control"),
        (-0.5, {"lower_is_better": True}, "ship"),
        (-0.5, {"max_drop": 0.8}, "ship"),
        (-0.5, {"max_drop": 0.2}, "keep_control"),
        (0.0, {"max_drop": 0.001}, "inconclusive"),
    ],
)
def test_guardrails_can_stop_a_winner(harm, guardrail, expected):
    columns = units(0.5)
    columns["other"] += harm * treated(columns)
    readout = readout_of(columns, guardrails=[{"column": "other"} | guardrail])
    assert readout.decision == expected
    if expected != "ship":
        assert "other" in readout.reason
    if expected == "inconclusive":
        assert readout.power.metric == "other"
        assert readout.power.more_units > 0


def test_the_runner_up_is_shipped_when_the_winner_breaks_a_guardrail():
    columns = units(0.4, 3000, arms=("control", "a", "b"))
    columns["y"] += 0.5 * (columns["arm"] == "b")
    columns["other"] -= columns["arm"] == "b"
    readout = readout_of(columns, guardrails=["other"])
    assert readout.arm == "a"
    assert "“b” gains more" in readout.caveats[0]


@pytest.mark.parametrize(("harmed_side", "expected"), [(1, "keep_control"), (-1, "target")])
def test_a_rule_must_keep_the_guardrails_among_those_it_treats(harmed_side, expected):
    columns = units(helps_some)
    columns["other"] -= treated(columns) * (harmed_side * columns["x"] > 0.1)
    assert readout_of(columns, guardrails=["other"]).decision == expected


def test_a_ratio_metric_and_no_features():
    columns = units(0.8)
    columns["views"] = np.random.default_rng(1).integers(1, 4, 2000)
    readout = readout_of(columns, outcome={"column": "y", "denominator": "views"}, features=[])
    assert (readout.decision, readout.targeting, readout.heterogeneity) == ("ship", None, None)
    assert readout.metrics[0].effects[0].effect.estimate == pytest.approx(0.4, abs=0.15)


def test_a_failed_check_is_invalid_and_a_waived_one_is_in_the_headline():
    plan = {"allocation": {"control": 0.7, "new": 0.3}}
    invalid = readout_of(units(0.5), **plan)
    assert (invalid.decision, invalid.failed_checks) == ("invalid", ("sample_ratio",))
    assert invalid.metrics == ()
    waived = readout_of(units(0.5), **plan, waive=["sample_ratio"])
    assert waived.decision == "ship"
    assert "waive the sample ratio check" in waived.headline


def test_poor_overlap_is_judged_on_the_treated_and_never_targets():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, 4000)
    arm = rng.random(4000) < np.where(x > 0.7, 0.5, 0.003)
    columns = {"x": x, "arm": arm, "y": x + arm * np.where(x > 0.7, 1, -3) + rng.normal(size=4000)}
    readout = readout_of(columns, features=["x"], assignment="observational")
    assert (readout.decision, readout.population, readout.targeting) == ("ship", "treated", None)
    assert "observational" in readout.headline
    assert "everyone" not in readout.headline
    assert readout.metrics[0].effects[0].effect.estimate == pytest.approx(0.95, abs=0.25)


def test_a_small_arm_that_lacks_large_outcomes_does_not_lose_by_luck():
    rng = np.random.default_rng(0)
    arm = np.arange(2000) >= 200
    spend = (rng.random(2000) < 0.2) * rng.lognormal(0, 1.2, 2000)
    readout = readout_of({"arm": arm, "y": np.where(arm, spend, spend.clip(0, 2.5))}, features=[])
    (result,) = readout.metrics[0].effects
    assert result.effect.ci_low > 0
    assert readout.decision == "inconclusive"


def test_safety_mirrors_with_the_direction_and_never_falls_as_the_margin_grows():
    rng, order = np.random.default_rng(0), ["harmed", "unconfirmed", "intact"]
    for change, se, margin in zip(rng.normal(size=300), *rng.uniform(0, 1, (2, 300)), strict=True):
        estimate, mirrored = Estimate.of(change, se, 100), Estimate.of(-change, se, 100)
        status = safety(estimate, 1, margin, 2)
        assert status == safety(mirrored, -1, margin, 2)
        assert order.index(safety(estimate, 1, 2 * margin, 2)) >= order.index(status)
