import gzip
import json
import uuid

import pytest

from liftgrove.cli.client import ServiceError
from tests.readout.making import SPEC, as_csv, helps_some, post_readout, units

BROWSER = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
SMALL = as_csv(units(1.0, 400))


def version_of(readout):
    return readout.removesuffix("/readout")


def test_one_call_ends_in_a_readout_whose_policy_is_an_ordinary_one(client, targeted):
    readout, version = client.read(targeted), version_of(targeted)
    assert targeted == "/v1/models/targeted/versions/1/readout"
    assert (readout["decision"], readout["model"], readout["version"]) == ("target", "targeted", 1)
    policy = readout["policy"]["id"]
    request = {"policy": policy, "units": [{"x": x, "city": "Oslo"} for x in (-0.5, 0.5)]}
    predictions = client.post(f"{version}/predictions", json=request).json()["predictions"]
    assert [each["action"] for each in predictions] == ["control", "new"]
    assert client.get(f"{version}/policies/{policy}/export?format=sql").text.startswith("CASE")
    same_query = {"depth": readout["policy"]["query"]["depth"]}
    assert client.run(f"{version}/policies", same_query) == f"{version}/policies/{policy}"


@pytest.mark.parametrize(
    ("accept", "query", "media_type", "start"),
    [
        ("*/*", "", "application/json", '{"decision":"target"'),
        (BROWSER, "", "text/html", "<!doctype html>"),
        ("text/markdown", "", "text/markdown", "## Give “new” only where x is above"),
        (BROWSER, "?format=json", "application/json", "{"),
        ("*/*", "?format=html", "text/html", "<!doctype html>"),
    ],
)
def test_the_format_follows_accept_or_the_query(client, targeted, accept, query, media_type, start):
    response = client.get(targeted + query, headers={"Accept": accept})
    assert response.headers["Content-Type"].startswith(media_type)
    assert response.text.startswith(start)


def test_a_version_that_failed_a_check_has_a_readout(client, model):
    version = client.fit(model, SMALL, **SPEC, allocation={"control": 9, "new": 1})
    assert client.read(f"{version}/readout")["failed_checks"] == ["sample_ratio"]
    assert "failed the sample ratio check" in client.get(f"{version}/readout?format=html").text
    assert client.post(f"{version}/placebos", json={}).status_code == 409


def test_the_spec_may_be_a_file_and_the_readout_outlives_the_data(client):
    files = {"data": gzip.compress(SMALL), "spec": json.dumps(SPEC).encode()}
    path = client.result(client.post("/v1/readouts", files=files))
    client.delete(f"/v1/datasets/{client.read(path)['spec']['dataset']}").raise_for_status()
    assert "Ship “new” to everyone." in client.get(path, params={"format": "html"}).text


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"outcome": "z"}, "`z`"),
        ({"sead": 1}, "spec.sead: Unknown field."),
        ({"features": None}, "List the columns measured before exposure"),
        ({"model": "a/b"}, "A model's name"),
        ({"events": {"dataset": "absent"}}, "absent"),
    ],
)
def test_a_bad_request_is_refused_at_once_and_stores_nothing(client, changes, words):
    before = client.read("/v1/datasets")
    response = post_readout(client, SMALL, **changes)
    assert response.is_client_error
    assert words.strip("`") in response.json()["detail"]
    assert client.read("/v1/datasets") == before


@pytest.mark.parametrize(
    "request_parts",
    [
        {"json": SPEC},
        {"files": {"data": SMALL}},
        {"files": {"spec": json.dumps(SPEC).encode()}},
        {"files": {"data": SMALL}, "data": {"spec": "{"}},
        {"files": {"data": SMALL}, "data": {"spec": "[]"}},
        {"files": {"data": SMALL}, "data": {"spec": json.dumps(SPEC), "modle": "a"}},
    ],
)
def test_a_malformed_form_is_the_callers_error(client, request_parts):
    assert client.post("/v1/readouts", **request_parts).status_code in (400, 422)


def test_a_retry_gives_the_same_job(client):
    headers = {"Idempotency-Key": uuid.uuid4().hex}
    first, second = (post_readout(client, SMALL, headers=headers) for _ in range(2))
    assert first.json()["id"] == second.json()["id"]
    assert client.result(second).endswith("/versions/1/readout")


def test_the_index_links_to_readouts(client, targeted):
    index = client.get("/", params={"after": "target"}).text
    assert f'href="{targeted}"' in index
    assert client.read(targeted)["headline"] in index


def test_placebo_and_stability_runs(client, targeted):
    version = version_of(targeted)
    placebo = client.read(client.run(f"{version}/placebos", {"runs": 2}))
    assert (placebo["runs"], placebo["rule"]["claims"]) == (2, 0)
    stability = client.read(client.run(f"{version}/stability", {"seeds": 1}))
    assert (stability["same_decision"], len(stability["runs"])) == (1, 3)
    assert client.post(f"{version}/placebos", json={"runs": 10**6}).status_code == 422


def test_a_later_experiment_checks_the_readouts_policy_or_any_other(client, targeted):
    version, columns = version_of(targeted), units(helps_some, seed=1)
    columns["spend"] = columns.pop("y")
    later = {"dataset": client.upload(as_csv(columns)), "changes": {"outcome": "spend"}}
    policy = client.read(client.run(f"{version}/validations", later))["policy"]
    assert (policy["id"], policy["outcome"]) == (client.read(targeted)["policy"]["id"], "confirmed")

    ranking = client.run(f"{version}/policies", {"kind": "ranking", "cost": "other"})
    asked = later | {"policy": ranking.rpartition("/")[2]}
    assert client.read(client.run(f"{version}/validations", asked))["policy"]["share_treated"] > 0.3

    own = {"dataset": client.read(version)["dataset"]}
    for request, words in ((own, "fitted to these data"), (later | {"policy": "a1"}, "nothing at")):
        with pytest.raises(ServiceError, match=words):
            client.run(f"{version}/validations", request)
