from dataclasses import replace

import numpy as np
import pytest

from liftgrove.errors import InputError
from liftgrove.readout.assemble import read_out
from liftgrove.readout.audits.placebo import Lottery, PlaceboQuery, placebo
from liftgrove.readout.audits.stability import StabilityQuery, stability
from liftgrove.readout.audits.validation import Earlier, validate
from liftgrove.store.versions import fingerprint
from tests.readout.making import analysis_of, helps_some, units


def ignore(fraction):
    assert 0 <= fraction < 1


def helps_in_pune(columns):
    return np.where(columns["city"] == "Pune", 1.5, -1.0)


@pytest.fixture(scope="module")
def analysis():
    return analysis_of(units(helps_in_pune, 1200))


@pytest.fixture(scope="module")
def earlier(analysis):
    readout, fit = read_out(analysis, fingerprint), analysis.fit
    return Earlier(readout, fit.model, fit.discovery.model, readout.policy)


def test_a_placebo_run_erases_a_real_effect(analysis):
    """Without the shuffle, every run would claim a segment and a rule."""
    result = placebo(analysis.fit, analysis.summary, PlaceboQuery(runs=12), ignore)
    for rate in (result.effect, result.segment, result.rule, result.action):
        assert rate.ci_low <= rate.rate == rate.claims / 12 < rate.ci_high
        assert not rate.too_often
    assert result.rule.ci_high == pytest.approx(1 - 0.025 ** (1 / 12))


def test_shuffles_keep_clusters_whole_and_each_stratums_split(analysis):
    cluster = np.arange(1200) % 60
    stratum = cluster // 30
    arm = np.where(stratum, cluster % 2, cluster % 5 == 0).astype(np.int64)
    chances = np.where(stratum[:, None], [0.5, 0.5], [0.8, 0.2])
    experiment = replace(analysis.fit.experiment, arm=arm, cluster=cluster, stratum=stratum)
    lottery = Lottery(experiment, chances)
    drawn = lottery.draw(np.random.default_rng(0))
    assert lottery.design == "Arms were shuffled among clusters within strata or periods."
    assert (drawn != arm).any()
    assert (drawn == drawn[cluster]).all()
    assert (np.bincount(stratum, drawn) == np.bincount(stratum, arm)).all()


def test_units_with_their_own_chances_are_drawn_by_them(analysis):
    chance, rng = np.linspace(0.05, 0.95, 1200), np.random.default_rng(0)
    lottery = Lottery(analysis.fit.experiment, np.column_stack([1 - chance, chance]))
    shares = np.mean([lottery.draw(rng) for _ in range(400)], axis=0)
    assert np.abs(shares - chance).max() < 0.12


def test_a_real_rule_is_stable(analysis, earlier):
    query = StabilityQuery(seeds=2)
    result = stability(analysis.fit.experiment, analysis.summary, earlier.readout, query, ignore)
    assert [(run.seed, run.units_dropped) for run in result.runs] == [
        (1, 0), (2, 0), (0, 2), (0, 12),
    ]  # fmt: skip
    assert (result.same_decision, result.features) == (1, {"city": 1})
    assert min(result.agreement, result.overlap) > 0.95


def test_a_decision_that_rests_on_a_few_outcomes_is_not():
    columns = units(rows=1500, seed=3)
    columns["y"][np.flatnonzero(columns["arm"] == "new")[:15]] += 30
    analysis = analysis_of(columns, features=[])
    readout, query = read_out(analysis, fingerprint), StabilityQuery(seeds=1)
    result = stability(analysis.fit.experiment, analysis.summary, readout, query, ignore)
    assert [run.decision for run in result.runs] == ["ship", "ship", "inconclusive"]
    assert result.agreement is None


def validated(earlier, columns, **changes):
    later = analysis_of(columns, **changes)
    return validate(earlier, later.summary.spec, later.intake, {})


def test_a_later_experiment_confirms_a_rule_whatever_levels_it_has(earlier):
    columns = units(helps_in_pune, seed=1)
    columns["city"] = np.where(columns["city"] == "Lima", "Riga", columns["city"])
    result = validated(earlier, columns)
    treats_unseen = result.policy.share_treated > 0.5
    assert result.policy.outcome == "confirmed"
    expected = (1.5 - treats_unseen) / 3
    assert result.policy.gain_over_control.estimate == pytest.approx(expected, abs=0.12)
    assert not result.effects[0].changed


def test_a_later_experiment_contradicts_a_rule_that_no_longer_holds(earlier):
    result = validated(earlier, units(lambda columns: helps_some(columns) - 1.5, seed=1))
    assert (result.policy.outcome, result.effects[0].changed) == ("contradicted", True)
    assert result.effects[0].calibration.differential.ci_high < 0.5


def test_a_later_experiment_must_be_healthy_and_have_the_same_arms(earlier):
    unhealthy = validated(earlier, units(seed=1), allocation={"control": 9, "new": 1})
    assert (unhealthy.effects, unhealthy.policy) == ((), None)
    with pytest.raises(InputError, match="has the arms control, other"):
        validated(earlier, units(rows=400, arms=("control", "other")))
