import csv
import gzip
import io
import json

import pytest

from liftgrove.example import EXAMPLE_SPEC, example_csv
from tests.service.helpers import NEW_UNIT, predict, problem

UNITS = [NEW_UNIT, {"platform": "watch", "visits": None, "tenure_days": 300, "user": "x"}]
TABLE = b"platform,visits,tenure_days\nios,4,30\nwatch,,300\n"


def test_new_units_get_their_true_effects_with_intervals(client, example):
    answer = predict(client, example, UNITS)
    assert list(answer) == ["version", "predictions"]
    assert answer["version"] == client.read(example)["version"]
    for prediction, truth in zip(answer["predictions"], (3, -1), strict=True):
        (effect,) = prediction["effects"]
        assert effect["arm"] == "coupon"
        assert effect["cate"] == pytest.approx(truth, abs=1)
        assert effect["ci_high"] - effect["cate"] == pytest.approx(1.96 * effect["se"], rel=0.02)
    assert predict(client, example, [])["predictions"] == []


@pytest.mark.parametrize(
    "sent",
    [
        {"content": TABLE, "headers": {"Content-Type": "text/csv"}},
        {"content": gzip.compress(TABLE)},
        {"content": iter([TABLE[:9], TABLE[9:]])},
        {"files": {"data": TABLE}},
        {"content": TABLE.replace(b",", b":"), "params": {"delimiter": "colon"}},
        {"json": UNITS},
        {"json": {"units": UNITS}, "headers": {"Accept": "application/json, text/plain"}},
        {"content": json.dumps({"units": UNITS})},
        {
            "content": "\n".join(map(json.dumps, UNITS)),
            "headers": {"Content-Type": "application/jsonl"},
        },
        {
            "content": gzip.compress(json.dumps({"units": UNITS}).encode()),
            "headers": {"Content-Type": "application/json", "Content-Encoding": "gzip"},
        },
    ],
)
def test_any_form_of_the_units_gives_the_same_answer(client, example, sent):
    assert client.post(f"{example}/predictions", **sent).json() == predict(client, example, UNITS)


@pytest.mark.parametrize("query", [{"depth": 1}, {"kind": "ranking", "budget": {"share": 0.4}}])
def test_a_policy_gives_each_unit_an_action_and_its_rule(client, example, query):
    policy = client.run(f"{example}/policies", query).rpartition("/")[2]
    answer = predict(client, example, UNITS, policy=policy)
    actions = [prediction["action"] for prediction in answer["predictions"]]
    assert actions == ["coupon", "control"]
    assert [answer["rules"][p["rule"]]["action"] for p in answer["predictions"]] == actions
    path, accept = f"{example}/predictions?policy={policy}", {"Accept": "text/csv"}
    rows = list(csv.DictReader(io.StringIO(client.post(path, content=TABLE, headers=accept).text)))
    assert [(row["unit"], row["action"]) for row in rows] == [("1", "coupon"), ("2", "control")]


def test_each_unit_has_an_effect_for_each_treated_arm(client, model):
    placebo = example_csv(1500, seed=1).split(b"\n", 1)[1].splitlines()
    placebo = [
        b"v" + line.replace(b"control", b"placebo") for line in placebo if b"control" in line
    ]
    version = client.fit(model, example_csv(1500) + b"\n".join(placebo), **EXAMPLE_SPEC)
    predictions = predict(client, version, UNITS)["predictions"]
    effects = [{e["arm"]: e["cate"] for e in prediction["effects"]} for prediction in predictions]
    assert effects[0] == pytest.approx({"coupon": 3, "placebo": 0}, abs=1.2)
    assert effects[1] == pytest.approx({"coupon": -1, "placebo": 0}, abs=1.2)
    rows = client.read(f"{version}/cates", limit=2)["cates"]
    assert [row["unit"] + row["arm"] for row in rows[:3]] == ["u0coupon", "u0placebo", "u1coupon"]


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [
        (b'{"units": [{"tenure": 1, "visits": 1, "platform": "ios"}]}', 422, "tenure_days"),
        (
            b'{"units": [{"tenure_days": "old", "visits": 1, "platform": "ios"}]}',
            422,
            "tenure_days",
        ),
        (b'{"unit": []}', 422, "units"),
        (b'{"units": [1]}', 422, "units"),
        (b'{"units": [', 400, "JSON"),
        (b'{"units": [{"a": ' + b"[" * 100_000, 400, "JSON"),
        (b'{"units": [], "policy": "../model"}', 404, "policies"),
        (b'{"units": [], "policy": "abc"}', 404, "abc"),
        (b"", 422, "no data rows"),
    ],
    ids=range(9),
)
def test_a_bad_request_is_told_what_is_wrong(client, example, body, status, named):
    assert named in problem(client.post(f"{example}/predictions", content=body), status)["detail"]
