import csv
import gzip
import io

import numpy as np
import pyarrow.parquet
import pytest

from benchmarks.harness import public_data
from liftgrove.example import EXAMPLE_SPEC, example_csv
from liftgrove.store.cates import BLOCK_UNITS
from tests.service.helpers import NEW_UNIT, fit_quickly, predict, problem


def csv_rows(client, version):
    text = client.get(f"{version}/cates", headers={"Accept": "text/csv"}).text
    return list(csv.DictReader(io.StringIO(text)))


def test_a_version_records_what_made_it_and_finds_the_true_average(client, example):
    version = client.read(example)
    assert (version["rows"], version["arms"]) == (3000, ["control", "coupon"])
    assert (version["seed"], version["format_version"]) == (0, 1)
    assert version["spec"]["features"] == EXAMPLE_SPEC["features"]
    assert client.read(f"/v1/datasets/{version['dataset']}")["rows"] == 3000
    (effect,) = version["effects"]
    assert effect["ate"]["ci_low"] < 4 * 120 / 365 - 1 < effect["ate"]["ci_high"]
    assert max(version["features"], key=lambda f: f["importance"])["name"] == "tenure_days"


def test_cates_agree_in_every_format_and_belong_to_their_units(client, example):
    paged, path = [], f"{example}/cates?limit=1100"
    while path:
        page = client.read(path)
        paged, path = paged + page["cates"], page["next"]
    parquet = client.get(f"{example}/cates", headers={"Accept": "application/vnd.apache.parquet"})
    assert pyarrow.parquet.read_table(io.BytesIO(parquet.content)).to_pylist() == paged
    in_csv = csv_rows(client, example)
    assert list(in_csv[0]) == ["unit", "arm", "cate", "se", "ci_low", "ci_high"]
    assert [(r["unit"], float(r["cate"])) for r in in_csv] == [
        (r["unit"], r["cate"]) for r in paged
    ]
    users = csv.DictReader(io.StringIO(example_csv(3000).decode()))
    truth = {user["user"]: 3 if int(user["tenure_days"]) < 120 else -1 for user in users}
    assert len(paged) == len(truth)
    assert np.mean([abs(row["cate"] - truth[row["unit"]]) for row in paged]) < 0.6
    assert client.read(f"{example}/cates", offset=10**30)["cates"] == []


def test_cates_run_on_across_blocks(client, model):
    units = BLOCK_UNITS + 5
    version = fit_quickly(client, model, units, features=[])
    page = client.read(f"{version}/cates", offset=BLOCK_UNITS - 1, limit=2)["cates"]
    assert [row["unit"] for row in page] == [f"u{BLOCK_UNITS - 1}", f"u{BLOCK_UNITS}"]
    parquet = client.get(f"{version}/cates", headers={"Accept": "application/x-parquet"})
    ids = pyarrow.parquet.read_table(io.BytesIO(parquet.content))["unit"].to_pylist()
    assert ids == [row["unit"] for row in csv_rows(client, version)]
    assert ids == [f"u{unit}" for unit in range(units)]


def test_ids_and_labels_cannot_become_formulas(client, model):
    content = example_csv(400).replace(b"coupon", b"=cmd()")
    for old, new in ((b"u0,", b"@SUM(A1),"), (b"u1,", b"-2+3,"), (b"u2,", b"-17,")):
        content = content.replace(old, new)
    version = client.fit(model, content, **EXAMPLE_SPEC)
    rows = csv_rows(client, version)
    assert [row["unit"] for row in rows[:4]] == ["'@SUM(A1)", "'-2+3", "-17", "u3"]
    assert rows[0]["arm"] == "'=cmd()"
    assert client.read(f"{version}/cates")["cates"][0]["unit"] == "@SUM(A1)"


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"features": ["tenur"]}, "tenur"),
        ({"outcome": "platform", "features": []}, "platform"),
        ({"dataset": "0" * 32}, "dataset"),
        ({"features": None}, "features"),
        ({"sead": 1}, "sead"),
    ],
)
def test_a_bad_spec_is_refused_before_it_is_queued(client, example, model, change, named):
    spec = {**EXAMPLE_SPEC, "dataset": client.read(example)["dataset"], **change}
    assert named in problem(client.post(f"/v1/models/{model}/versions", json=spec), 422)["detail"]


def test_a_failed_health_check_is_stored_and_serves_nothing_until_waived(client, model):
    skewed = {"allocation": {"control": 0.9, "coupon": 0.1}}
    failed = fit_quickly(client, model, **skewed)
    version = client.read(failed)
    assert (version["effects"], version["failed_checks"]) == (None, ["sample_ratio"])
    for refused in (
        client.get(f"{failed}/cates"),
        client.post(f"{failed}/predictions", json={"units": [NEW_UNIT]}),
        client.post(f"{failed}/policies", json={}),
        client.put(f"/v1/models/{model}/aliases/live", json={"version": 1}),
    ):
        assert "sample_ratio" in problem(refused, 409)["detail"]
    assert predict(client, fit_quickly(client, model, **skewed, waive=["sample_ratio"]))


def test_aliases_and_deletions_take_effect_at_once_in_every_process(client, model):
    base = f"/v1/models/{model}"
    first, second = fit_quickly(client, model), fit_quickly(client, model, seed=1)
    assert (first, second) == (f"{base}/versions/1", f"{base}/versions/2")

    def served(reference):
        """Each request has a new connection, which any of the processes may take."""
        path, close = f"{base}/versions/{reference}/predictions", {"Connection": "close"}
        answers = [client.post(path, json={"units": [NEW_UNIT]}, headers=close) for _ in range(12)]
        return {answer.json().get("version") for answer in answers}

    for number in (1, 2, 1, 2):
        client.put(f"{base}/aliases/live", json={"version": number}).raise_for_status()
        assert served("live") == {number}
    assert client.read(base) == {
        "name": model,
        "latest": 2,
        "versions": [1, 2],
        "aliases": {"live": 2},
    }
    assert problem(client.delete(second), 409)["code"] == "version_in_use"
    assert client.delete(f"{base}/aliases/live").status_code == 204
    assert served(2) == served("latest") == {2}
    assert client.delete(second).status_code == 204
    assert served(2) == served("live") == {None}
    assert served("latest") == {1}
    assert fit_quickly(client, model) == f"{base}/versions/3"
    problem(client.put(f"{base}/aliases/live", json={"version": 2}), 404)
    problem(client.put(f"{base}/aliases/latest", json={"version": 1}), 422)
    problem(client.delete(f"{base}/versions/latest"), 422)


def holds(service, text):
    files = [path for path in service.data_dir.rglob("*") if path.is_file()]
    return any(text in path.read_bytes() for path in files)


def test_deleting_a_dataset_erases_its_units_and_leaves_the_model_serving(service, client, model):
    version = client.fit(model, example_csv(400).replace(b"\nu", b"\nforget-me-"), **EXAMPLE_SPEC)
    before = predict(client, version)
    assert holds(service, b"forget-me-")
    client.delete(f"/v1/datasets/{client.read(version)['dataset']}").raise_for_status()
    assert not holds(service, b"forget-me-")
    assert predict(client, version) == before
    problem(client.get(f"{version}/cates"), 410)
    problem(client.post(f"{version}/policies", json={"cost": 1}), 410)


def test_deleting_a_model_erases_all_of_it(service, client, model):
    version = fit_quickly(client, model)
    predict(client, version)
    client.put(f"/v1/models/{model}/aliases/live", json={"version": 1})
    assert client.delete(f"/v1/models/{model}").status_code == 204
    assert not list((service.data_dir / "store/models" / model / "parts").iterdir())
    assert model not in [listed["name"] for listed in client.read("/v1/models")["models"]]
    for path in (version, f"/v1/models/{model}", f"/v1/models/{model}/aliases/live"):
        problem(client.get(path), 404)


def fit_public(client, model, name, **spec):
    version = client.fit(model, (public_data() / f"{name}.csv.gz").read_bytes(), **spec)
    summary = client.read(version)
    assert len(csv_rows(client, version)) == summary["rows"] * len(summary["effects"])
    assert client.read(client.run(f"{version}/policies", {"depth": 2}))["rules"]
    return summary["rows"], {effect["arm"]: effect["ate"] for effect in summary["effects"]}


@pytest.mark.skipif(public_data() is None, reason="needs the public data sets")
def test_bruhn_agrees_with_grf(client, model):
    with gzip.open(public_data() / "bruhn2016.csv.gz", "rt") as file:
        columns = next(csv.reader(file))
    roles = {"treatment": "treatment", "outcome": "outcome.test.score", "cluster": "school"}
    features = [name for name in columns if name not in roles.values()]
    rows, effects = fit_public(client, model, "bruhn2016", features=features, **roles)
    assert rows == 17_299
    assert effects["1"]["estimate"] == pytest.approx(4.365, abs=0.2)
    assert effects["1"]["se"] == pytest.approx(0.519, rel=0.15)


@pytest.mark.skipif(public_data() is None, reason="needs the public data sets")
def test_hillstrom_agrees_with_grf(client, model):
    features = "recency history_segment history mens womens zip_code newbie channel".split()  # noqa: SIM905
    roles = {"treatment": "segment", "control": "No E-Mail", "outcome": "visit"}
    rows, effects = fit_public(client, model, "hillstrom", features=features, **roles)
    assert rows == 64_000
    assert effects["Mens E-Mail"]["estimate"] == pytest.approx(0.0758, abs=0.003)
    assert effects["Womens E-Mail"]["estimate"] == pytest.approx(0.0445, abs=0.003)
