"""Each check fails the fault that it is for, names the fix, and lets clean data through."""

import msgspec
import numpy as np
import pytest
from scipy import stats

from benchmarks.false_alarms import BROKEN, CLEAN, failed_checks
from liftgrove.inference.health.association import ArmTests
from liftgrove.inference.health.draws import find_draws
from liftgrove.inference.health.phases import find_phases
from tests.tables.making import experiment, intake

EVEN = {"0": 0.5, "1": 0.5}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_clean_designs_pass_and_broken_ones_fail():
    assert [case for case in CLEAN for seed in range(3) if failed_checks((case, seed))] == []
    assert all(failed_checks((case, 0)) for case in BROKEN)


def test_sample_ratio_is_pearsons_test_and_can_be_waived():
    columns = experiment(w=[0] * 560 + [1] * 440)
    assert intake(columns).health["sample_ratio"].status == "not_checked"
    health = intake(columns, allocation=EVEN).health
    assert (health.status, health.failed) == ("failed", ("sample_ratio",))
    p_value = stats.chisquare([560, 440]).pvalue
    assert health["sample_ratio"].figures["p_value"] == pytest.approx(p_value)
    assert msgspec.json.encode(health)

    waived = intake(columns, allocation=EVEN, waive=["sample_ratio"])
    assert (waived.health.failed, waived.health["sample_ratio"].status) == ((), "waived")
    assert waived.experiment.probability[0, 1] == 0.44
    assert intake(columns, allocation=EVEN, waive=["balance"]).health.failed


def test_a_planned_arm_with_no_units_counts():
    check = intake(experiment(), allocation={"0": 49, "1": 49, "2": 2}).health["sample_ratio"]
    assert (check.status, check.figures["observed"]["2"]) == ("failed", 0)


def test_an_arm_that_was_filtered_out_is_not_missed():
    columns, plan = experiment(w=np.arange(1000) % 3), {"0": 1, "1": 1, "2": 1}
    assert not intake(columns, allocation=plan, where={"w": [0, 1]}).health.failed


def test_clusters_are_counted_only_where_they_were_randomised(rng):
    school = np.repeat(np.arange(40), [10, 40] * 20)
    by_school = intake(experiment(w=school % 2, c=school), cluster="c", allocation=EVEN)
    assert by_school.health["sample_ratio"].figures["observed"] == {"0": 20, "1": 20}
    assert not by_school.health.failed
    within = experiment(w=(rng.random(1000) < 0.6) + 0, c=school)
    assert intake(within, cluster="c", allocation=EVEN).health.failed == ("sample_ratio",)


def test_logging_the_chance_of_the_arm_received_is_caught(rng):
    chance = rng.uniform(0.1, 0.9, 1000)
    treated = rng.random(1000) < chance
    columns = experiment(w=treated, p=chance, own=np.where(treated, chance, 1 - chance))
    assert not intake(columns, propensity="p").health.failed
    assert intake(columns, propensity="own").health.failed == ("sample_ratio",)


def test_repeats_fail_until_combined_and_are_never_independent():
    user = np.arange(1000) // 5
    columns = experiment(w=user % 2, user_id=user)
    for declared in ({}, {"unit": "user_id"}):
        assert intake(columns, **declared).health.failed == ("repeated_units",)
        waived = intake(columns, **declared, waive=["repeated_units"])
        assert waived.experiment.cluster.tolist() == user.tolist()
    assert not intake(columns, unit="user_id", cluster="user_id").health.failed
    summed = intake(columns, unit="user_id", outcome={"column": "y", "aggregate": "sum"})
    assert (summed.health.failed, summed.rows.units) == ((), 200)


def test_repeats_are_found_with_no_id_at_all(rng):
    user = np.arange(1000) // 5
    columns = experiment(w=user % 2, x=rng.normal(size=200)[user])
    taken = intake(columns, features=["x"])
    assert taken.health.failed == ("repeated_units",)
    assert "every feature" in taken.health["repeated_units"].message
    assert np.bincount(taken.experiment.cluster).tolist() == [5] * 200


def test_a_copy_of_the_treatment_is_not_taken_for_repeats(rng):
    columns = experiment(copy=experiment()["w"], age=rng.integers(18, 70, 1000))
    assert intake(columns, features=["copy", "age"]).health.failed == ("balance",)


def test_a_second_name_for_the_arm_is_not_a_cluster():
    arm = experiment()["w"]
    assert not intake(experiment(label=np.where(arm, "new", "old"))).health.failed


@pytest.mark.parametrize(("switchers", "status"), [(0, "passed"), (5, "warning"), (50, "failed")])
def test_units_in_several_arms(switchers, status):
    user = np.append(np.arange(1000), np.arange(switchers))
    columns = experiment(len(user), u=user, w=np.append(user[:1000], user[1000:] + 1) % 2)
    taken = intake(columns, unit="u", outcome={"column": "y", "aggregate": "mean"})
    assert taken.health["several_arms"].status == status
    assert taken.health["several_arms"].figures["in_several_arms"] == switchers
    assert taken.rows.units == 1000 - switchers


def test_dropping_blanks_at_different_rates_fails(rng):
    arm = experiment()["w"]
    for rates, failed in (([0.3, 0.3], ()), ([0.3, 0.5], ("attrition",))):
        y = np.where(rng.random(1000) < np.take(rates, arm), np.nan, rng.normal(size=1000))
        assert (
            intake(experiment(y=y), outcome={"column": "y", "blank": "drop"}).health.failed
            == failed
        )


@pytest.mark.parametrize(
    ("name", "spell", "status"),
    [
        ("joined", lambda day: f"2024-03-{day + 1:02}", "failed"),
        ("joined", lambda day: f"03/{day + 1:02}/2024", "failed"),
        ("t", lambda day: 1_709_251_200_000 + day * 86_400_000, "failed"),
        ("day", int, "failed"),
        ("week", lambda day: f"W{day // 5}", "failed"),
        ("last_seen", lambda day: f"2024-03-{day + 1:02}", "warning"),
    ],
)
def test_an_undeclared_date_that_shows_a_ramp(rng, name, spell, status):
    day = rng.integers(0, 10, 1000)
    columns = experiment(w=rng.random(1000) < np.where(day < 5, 0.1, 0.5), phase_name=day < 5)
    columns[name] = [spell(each) for each in day.tolist()]
    check = intake(columns).health["allocation_over_time"]
    assert (check.status, f"`{name}`" in check.message) == (status, True)
    assert intake(columns, strata="phase_name").health["allocation_over_time"].status == "passed"


def test_phases_find_a_step_exactly_and_a_full_launch_is_left_out(rng):
    day = rng.integers(0, 30, 6000)
    arm = (rng.random(6000) < np.select([day < 7, day < 25], [0.1, 0.5], 1)) + 0
    phase = find_phases(day.astype(float), arm, 2, finely=False)
    assert phase.tolist() == ((day >= 7) + 0 + (day >= 25)).tolist()
    taken = intake(experiment(6000, w=arm, day=day), time="day")
    assert taken.rows.units == np.count_nonzero(day < 25)
    assert taken.health["overlap"].status == "warning"


@pytest.mark.parametrize(
    "leak",
    [
        lambda arm, rng: arm,
        lambda arm, rng: rng.normal(size=len(arm)) * (1 + arm),
        lambda arm, rng: np.where(rng.random(len(arm)) < 0.1 * arm, np.nan, 1.0),
        lambda arm, rng: np.where(rng.random(len(arm)) < 0.1 * arm, "new page", "home"),
    ],
    ids=["copy", "spread", "missing", "level"],
)
def test_a_feature_that_predicts_the_arm_is_named_with_both_fixes(rng, leak):
    columns = experiment(leak=leak(experiment()["w"], rng))
    check = intake(columns, features=["x", "leak"]).health["balance"]
    assert check.status == "failed"
    assert "from `leak`, which" in check.message
    assert "drop it" in check.message
    assert "observational" in check.message


def test_many_small_imbalances_add_up(rng):
    arm = experiment()["w"]
    features = {f"x{j}": rng.normal(size=1000) + 0.09 * arm for j in range(30)}
    check = intake(experiment(**features), features=list(features)).health["balance"]
    assert check.status == "failed"
    assert min(check.figures["features"].values()) > 0.001


@pytest.mark.parametrize(("share", "size"), [(0.5, 1), (0.02, 1), (0.5, 25)])
def test_p_values_are_valid_for_rare_values_lopsided_arms_and_clusters(rng, share, size):
    cluster = np.arange(1000) // size
    rare = (rng.random(1000) < 0.02) * rng.lognormal(size=1000)[cluster]
    chance, p_values = np.tile([1 - share, share], (1000, 1)), []
    for _ in range(400):
        arm = (rng.random(1000) < share)[cluster] + 0
        p_values.append(ArmTests(find_draws(arm, [cluster]), chance).of_numbers(rare).p_value)
    assert np.mean(np.array(p_values) < 0.05) <= 0.05


def test_overlap_in_observational_data(rng):
    x = experiment()["x"]
    for slope, status in ((0.3, "passed"), (4, "warning"), (1e6, "failed")):
        columns = experiment(w=slope * x + rng.logistic(size=1000) > 0)
        health = intake(columns, features=["x"], assignment="observational").health
        assert (health["overlap"].status, health["balance"].status) == (status, "not_checked")


def test_ids_and_timestamps_as_features(rng):
    seconds = rng.integers(1_700_000_000, 1_710_000_000, 1000)
    features = {
        "serial": rng.permutation(1000) + 5000,
        "email": [f"u{n}@example.com" for n in range(1000)],
        "userId": rng.integers(0, 10**12, 1000),
        "signup": seconds.astype("datetime64[s]").astype(str),
        "seen": seconds,
        "income": rng.integers(0, 10**6, 1000),
        "store_id": rng.integers(0, 200, 1000),
    }
    check = intake(experiment(**features), features=list(features)).health["id_features"]
    assert list(check.figures["features"]) == ["serial", "email", "userId", "signup", "seen"]


@pytest.mark.parametrize(
    ("columns", "spec", "words"),
    [
        (experiment(y=[1] * 12 + [0] * 988), {}, "12 events"),
        (experiment(y=[0] * 12 + [1] * 988), {}, "12 events"),
        (experiment(y=[3] * 1000), {}, "0 events"),
        (experiment(w=[0] * 6 + [1] * 994), {}, "6 units"),
        (experiment(w=np.arange(1000) % 2, c=np.arange(1000) % 6), {"cluster": "c"}, "3 clusters"),
    ],
)
def test_too_little_data(columns, spec, words):
    check = intake(columns, **spec).health["sample_size"]
    assert (check.status, words in check.message) == ("failed", True)


def test_an_outlier_in_a_secondary_metric_only_warns():
    spiked = np.append(experiment(999, seed=5)["y"], 5000)
    assert intake(experiment(y=spiked)).health.failed == ("outliers",)
    assert intake(experiment(z=spiked), secondary=["z"]).health["outliers"].status == "warning"
