"""Ordinary data on which a naive analysis is confidently wrong, through the real service.

Each case gets the right answer, or a refusal that names the cause and then the right answer.
"""

import io

import numpy as np
import pyarrow.csv
import pytest

from benchmarks.harness import public_data
from liftgrove.cli.client import ServiceError
from tests.tables.making import as_csv, experiment

ROWS = 3000
BASE = experiment(ROWS)


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def fit(client, model):
    def fit(data, **spec):
        content = as_csv(BASE | data) if isinstance(data, dict) else data
        roles = {"treatment": "w", "outcome": "y", "features": ["x"]}
        path = client.fit(model, content, **roles | spec)
        return client.read(path) | {"path": path}

    return fit


@pytest.fixture
def cates(client):
    def cates(version):
        answer = client.get(f"{version['path']}/cates", headers={"Accept": "text/csv"})
        table = pyarrow.csv.read_csv(io.BytesIO(answer.content))
        return table["cate"].to_numpy()

    return cates


def check(version, name):
    return next(each for each in version["health"]["checks"] if each["name"] == name)


def assert_invalid(version, name, words):
    assert version["effects"] is None
    assert name in version["health"]["failed"]
    assert words in check(version, name)["message"]


def assert_effect(version, truth, largest_se=0.06):
    ate = version["effects"][0]["ate"]
    assert ate["se"] < largest_se
    assert abs(ate["estimate"] - truth) < 3 * ate["se"]


def test_a_ramp_while_the_baseline_drifts(fit, client, rng):
    second = np.sort(rng.integers(0, 14 * 86400, ROWS))
    late = second > 6.3 * 86400
    ramp = {
        "entered": (np.datetime64("2024-03-01", "s") + second).astype(str),
        "w": rng.random(ROWS) < np.where(late, 0.5, 0.1),
        "y": BASE["y"] + late,
    }
    undeclared = fit(ramp)
    assert_invalid(undeclared, "allocation_over_time", "Set `time`")
    refused = client.post(f"{undeclared['path']}/predictions", json={"units": [{"x": 1}]})
    assert refused.status_code == client.get(f"{undeclared['path']}/cates").status_code == 409
    assert_effect(fit(ramp, time="entered"), 0, 0.07)
    assert_effect(fit(ramp | {"late": late}, strata="late"), 0, 0.07)


def test_ten_rows_for_each_unit(fit):
    user = np.arange(ROWS) // 10
    rows = {name: values[user] for name, values in BASE.items()} | {"user_id": user}
    rows["y"] = rows["y"] + BASE["y"] / 3
    assert_invalid(fit(rows), "repeated_units", "`aggregate`")
    per_unit = fit(rows, unit="user_id", outcome={"column": "y", "aggregate": "mean"})
    for version in (per_unit, fit(rows, unit="user_id", waive=["repeated_units"])):
        assert_effect(version, 0, 0.15)
        assert version["effects"][0]["ate"]["se"] > 0.1


def test_halves_by_estimated_effect_do_not_differ_in_an_a_a_test(fit, cates, client, rng):
    features = {f"x{j}": rng.normal(size=ROWS) for j in range(5)}
    version = fit(features, features=list(features))
    order, w, y = np.argsort(cates(version), kind="stable"), BASE["w"], BASE["y"]
    bottom, top = (y[h][w[h] == 1].mean() - y[h][w[h] == 0].mean() for h in np.split(order, 2))
    assert top - bottom < 3 * 0.073
    assert not client.read(f"{version['path']}/subgroups")["any_differs"]


def test_arms_named_new_and_old(fit):
    named = {"w": np.where(BASE["w"], "new", "old"), "y": BASE["y"] + 0.5 * BASE["w"]}
    with pytest.raises(ServiceError, match="Set `control`"):
        fit(named)
    assert_effect(fit(named, control="old"), 0.5)


def test_a_feature_measured_after_exposure(fit, rng):
    clicks = BASE["w"] + rng.normal(size=ROWS)
    mediated = {"clicks": clicks, "y": BASE["y"] + 0.4 * clicks + 0.1 * BASE["w"]}
    assert_invalid(fit(mediated, features=["x", "clicks"]), "balance", "`clicks`")
    assert_effect(fit(mediated), 0.5)


def test_a_one_percent_holdout(fit, cates, rng):
    version = fit({"w": rng.random(ROWS) < 0.99}, allocation={"false": 1, "true": 99})
    assert_effect(version, 0, 0.25)
    assert np.abs(cates(version)).max() < 1
    assert check(version, "sample_size")["status"] == "warning"


def test_twelve_conversions(fit):
    assert_invalid(fit({"y": np.arange(ROWS) < 12}), "sample_size", "too little data")


def test_one_huge_order_and_a_cap_on_sparse_revenue(fit, cates, rng):
    revenue = (rng.random(ROWS) < 0.05) * rng.lognormal(3.2, 0.8, ROWS)
    revenue[BASE["w"].argmax()] = 5000
    assert_invalid(fit({"y": revenue}), "outliers", "with that capped")
    capped = fit({"y": revenue}, outcome={"column": "y", "cap": 0.9})
    assert np.quantile(revenue, 0.9) == 0
    assert capped["metrics"][0]["cap"] > 40
    assert_effect(capped, 0, 0.5)
    assert capped["effects"][0]["uncapped"]["estimate"] > 2
    assert np.abs(cates(capped)).max() < 3


def test_scoring_with_the_columns_reordered(fit, client, rng):
    z = rng.normal(size=ROWS)
    version = fit({"z": z, "y": BASE["y"] + BASE["w"] * BASE["x"]}, features=["x", "z"])
    bodies = (
        b"x,z\n-1,1\n1,-1\n",
        b"z,x\n1,-1\n-1,1\n",
        b'{"units":[{"z":1,"x":-1},{"z":-1,"x":1}]}',
    )
    answers = [client.post(f"{version['path']}/predictions", content=b).json() for b in bodies]
    assert answers[0] == answers[1] == answers[2]
    effects = [each["effects"][0]["cate"] for each in answers[0]["predictions"]]
    assert effects == pytest.approx([-1, 1], abs=0.3)


def test_units_in_several_arms(fit):
    both = {"u": np.arange(ROWS) % 2700, "t": np.arange(ROWS)}
    version = fit(both, unit="u", time="t", outcome={"column": "y", "aggregate": "sum"})
    assert_invalid(version, "several_arms", "saw first")
    switched = np.count_nonzero(BASE["w"][:300] != BASE["w"][2700:])
    assert check(version, "several_arms")["figures"]["in_several_arms"] == switched


def test_blank_revenue_after_a_join(fit, rng):
    bought = rng.random(ROWS) < 0.2 + 0.1 * BASE["w"]
    joined = {"y": np.where(bought, 10 + BASE["y"], None)}
    with pytest.raises(ServiceError, match="Say what a blank means"):
        fit(joined)
    assert_invalid(fit(joined, outcome={"column": "y", "blank": "drop"}), "attrition", '"zero"')
    assert_effect(fit(joined, outcome={"column": "y", "blank": "zero"}), 1, 0.2)


def test_a_ratio_is_of_sums_and_not_a_mean_of_ratios(fit, rng):
    heavy = BASE["x"] > 1
    views = np.where(heavy, 50, 1)
    clicks = rng.binomial(views, 0.3 + BASE["w"] * np.where(heavy, 0.1, -0.1))
    version = fit({"y": clicks, "views": views}, outcome={"column": "y", "denominator": "views"})
    assert_effect(version, np.average(np.where(heavy, 0.1, -0.1), weights=views), 0.01)


def test_hundreds_of_levels_neither_hide_an_effect_nor_invent_one(fit, cates, rng):
    store = rng.integers(0, 200, ROWS)
    assert cates(fit({"store_id": store}, features=["store_id"])).std() < 0.1
    effect = 3.0 * (store % 2)
    version = fit({"store_id": store, "y": BASE["y"] + BASE["w"] * effect}, features=["store_id"])
    assert np.corrcoef(cates(version), effect)[0, 1] > 0.8


def test_an_id_as_a_feature(fit):
    numbered = {"user_id": np.arange(ROWS)}
    assert_invalid(fit(numbered, features=["user_id"]), "id_features", "`user_id` is an id")
    assert_effect(fit(numbered, features=["user_id"], waive=["id_features"]), 0)


def test_labels_and_ids_that_parsers_mangle(fit, client, rng):
    awkward = {
        "u": [f"{2**63 + n:020}" for n in range(ROWS)],
        "country": rng.choice(["NA", "US", ""], ROWS),
        "app": rng.choice(["1.1", "1.10"], ROWS),
    }
    effect = 2 * (awkward["country"] == "NA") + 2 * (awkward["app"] == "1.10")
    awkward["y"] = BASE["y"] + BASE["w"] * effect
    version = fit(awkward, unit="u", features=["country", "app"])
    units = [{"country": "NA", "app": "1.10"}, {"country": None, "app": "1.1"}]
    answer = client.post(f"{version['path']}/predictions", json={"units": units}).json()
    effects = [each["effects"][0]["cate"] for each in answer["predictions"]]
    assert effects == pytest.approx([4, 0], abs=0.4)
    listing = client.get(f"{version['path']}/cates", headers={"Accept": "text/csv"}).text
    assert awkward["u"][-1] in listing


def test_several_experiments_in_one_file(fit):
    second = np.arange(ROWS) % 2
    mixed = {"experiment_id": np.where(second, "b", "a"), "y": BASE["y"] + BASE["w"] * second}
    with pytest.raises(ServiceError, match="more than one experiment"):
        fit(mixed)
    assert_effect(fit(mixed, where={"experiment_id": "b"}), 1)


def test_accounts_were_randomised(fit):
    account = np.arange(ROWS) // 30
    grouped = {"account": account, "w": BASE["w"][account], "y": BASE["y"] + BASE["x"][account]}
    assert_invalid(fit(grouped), "repeated_units", "Set `cluster`")
    version = fit(grouped, cluster="account")
    assert_effect(version, 0, 0.25)
    assert version["effects"][0]["ate"]["se"] > 0.15


def test_lower_is_better_treats_those_whose_metric_falls(fit, client):
    latency = {"y": BASE["y"] - BASE["w"] * np.sign(BASE["x"])}
    path = fit(latency, outcome={"column": "y", "lower_is_better": True})["path"]
    policy = client.read(client.run(f"{path}/policies", {"depth": 1}))["id"]
    request = {"units": [{"x": 1}, {"x": -1}], "policy": policy}
    answer = client.post(f"{path}/predictions", json=request).json()
    assert [each["action"] for each in answer["predictions"]] == ["1", "0"]


def test_a_bandit_log(fit, rng):
    chance = np.where(BASE["x"] > 0, 0.8, 0.2)
    logged = {"p": chance, "w": rng.random(ROWS) < chance, "y": BASE["y"] + 2 * chance}
    assert_invalid(fit(logged), "balance", "`x`")
    assert_effect(fit(logged, features=[], propensity="p"), 0, 0.07)


def test_a_sample_ratio_mismatch(fit, rng):
    lossy = {"w": (rng.random(ROWS) < 0.45) + 0}
    assert check(fit(lossy, features=[]), "sample_ratio")["status"] == "not_checked"
    assert_invalid(fit(lossy, allocation={"0": 0.5, "1": 0.5}), "sample_ratio", "the plan was")


def public(name):
    if (folder := public_data()) is None:
        pytest.skip("LIFTGROVE_REFERENCE_DATA is not set")
    return (folder / f"{name}.csv.gz").read_bytes()


def test_cookie_cats(fit):
    spec = {"treatment": "version", "control": "gate_30", "outcome": "retention_7", "features": []}
    version = fit(public("cookie_cats"), **spec, unit="userid")
    assert version["effects"][0]["ate"]["estimate"] == pytest.approx(-0.0082, abs=5e-5)


def test_lalonde_with_survey_controls(fit):
    features = ["age", "educ", "black", "hisp", "marr", "nodegree", "re74", "re75"]
    data, spec = public("lalonde_cps"), {"treatment": "treat", "outcome": "re78"}
    assert_invalid(fit(data, **spec, features=features), "balance", "observational")
    version = fit(data, **spec, features=features, assignment="observational")
    assert "Overlap is poor" in check(version, "overlap")["message"]
    on_treated = version["effects"][0]["on_treated"]
    assert on_treated["ci_low"] < 1794 < on_treated["ci_high"]
