import csv
import io

import numpy as np
import pytest

from benchmarks.harness import public_data
from liftgrove.cli.client import ServiceError
from tests.policy.evaluators import EVALUATORS

FEATURES = ["tenure", "country", "paid"]
COUNTRIES = ["US", "NA", "Côte d'Ivoire", 'the "rest"']


def shop_csv(rows=4000):
    """The coupon helps the new and those of unknown tenure, except in NA. It drives payers away."""
    rng, text = np.random.default_rng(0), io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["arm", *FEATURES, "postage", "spend", "stays"])
    for _ in range(rows):
        tenure = None if rng.random() < 0.15 else int(rng.integers(100))
        country, paid, treated = rng.choice(COUNTRIES), rng.random() < 0.4, rng.random() < 0.5
        helped = (tenure is None or tenure <= 40) and country != "NA"
        spend, stays = rng.normal([treated * (3 if helped else -1), 5 - 2 * treated * paid])
        arm = "coupon" if treated else "control"
        writer.writerow([arm, tenure, country, paid, 9 * (country == "US"), spend, stays])
    return text.getvalue().encode()


@pytest.fixture(scope="module")
def shop(client):
    spec = {"treatment": "arm", "outcome": "spend", "features": FEATURES, "guardrails": ["stays"]}
    return client.fit("policy-shop", shop_csv(), **spec)


UNITS = [
    {"tenure": tenure, "country": country, "paid": paid}
    for tenure in (0, 35, 40, 40.5, 99, None)
    for country in (*COUNTRIES, "Atlantis", None)
    for paid in (True, False, None)
]


def ask(client, version, **query):
    path = client.run(f"{version}/policies", query)
    return path, client.read(path)


def predict(client, version, policy, units):
    response = client.post(f"{version}/predictions", json={"units": units, "policy": policy["id"]})
    assert response.status_code == 200, response.text
    return response.json()["predictions"]


def actions(client, version, policy, units):
    return [unit["action"] for unit in predict(client, version, policy, units)]


def test_the_rule_is_found_served_and_exported_alike(client, shop):
    path, policy = ask(client, shop, depth=2)
    assert path == f"{shop}/policies/{policy['id']}"
    assert policy["search"]["exact"]
    assert policy["targeting_is_better"]
    assert policy["share_treated"] == pytest.approx(0.75 * (0.15 + 0.85 * 0.41), abs=0.03)
    predictions = predict(client, shop, policy, UNITS)
    served = [unit["action"] for unit in predictions]
    assert served == [policy["rules"][unit["rule"]]["action"] for unit in predictions]
    for unit, action in zip(UNITS, served, strict=True):
        if unit["tenure"] in (0, 99, None) and unit["country"] in COUNTRIES:
            assert (action == "coupon") == (unit["tenure"] != 99 and unit["country"] != "NA")
    renamed = [{"days" if k == "tenure" else k: v for k, v in unit.items()} for unit in UNITS]
    for format, run in EVALUATORS:
        options = {"format": format, "attributes": '{"tenure": "days"}'}
        assert run(client.get(f"{path}/export", params=options).text, renamed, "control") == served
    words = client.get(f"{path}/export", params={"format": "text"})
    assert words.headers["content-type"] == "text/plain; charset=utf-8"
    assert policy["summary"] in words.text
    _, again = ask(client, shop, **client.read(f"{path}/export"))
    assert (again["kind"], again["gain_over_control"]) == ("rule", policy["gain_over_control"])


def test_a_repeat_is_not_measured_again_and_each_new_policy_is_counted(client, shop):
    path, first = ask(client, shop, cost=1, budget=0.2, features=["tenure", "country"])
    repeat = {"cost": 1.0, "budget": {"share": 0.2}, "features": ["country", "tenure"]}
    job = client.post(f"{shop}/policies", json=repeat).json()
    assert (job["status"], job["result"]) == ("succeeded", path)
    assert client.read(path) == first
    assert first["share_treated"] <= 0.2
    _, second = ask(client, shop, cost=1.5)
    listed = [entry["id"] for entry in client.read(f"{shop}/policies")["policies"]]
    assert second["policies_measured"] == first["policies_measured"] + 1 == len(listed)
    assert {first["id"], second["id"]} <= set(listed)


def test_a_guardrail_from_the_spec_is_kept(client, shop):
    _, policy = ask(client, shop, guardrails=[{"metric": "stays", "max_drop": 0.5}])
    assert policy["guardrails"][0]["intact"]
    pair = [{"tenure": 9, "country": COUNTRIES[2], "paid": paid} for paid in (False, True)]
    assert actions(client, shop, policy, pair) == ["coupon", "control"]


@pytest.mark.parametrize("kind", ["tree", "ranking"])
def test_any_column_may_hold_the_cost(client, shop, kind):
    _, policy = ask(client, shop, kind=kind, cost="postage")
    assert policy["spend"] < 0.05
    pair = [
        {"tenure": 9, "country": COUNTRIES[2], "paid": False, "postage": 0},
        {"tenure": 9, "country": "US", "paid": False, "postage": 9},
    ]
    assert actions(client, shop, policy, pair) == ["coupon", "control"]


def test_a_ranking_is_served_at_its_budget_but_not_exported(client, shop):
    path, policy = ask(client, shop, kind="ranking", budget=0.2)
    assert len(policy["curve"]["points"]) == 21
    units = list(csv.DictReader(io.StringIO(shop_csv().decode())))
    treated = np.mean(np.array(actions(client, shop, policy, units)) == "coupon")
    assert treated == pytest.approx(0.2, abs=0.025)
    assert client.read(f"{path}/export")["kind"] == "ranking"
    with pytest.raises(ServiceError, match="needs the model"):
        client.read(f"{path}/export", format="sql")


@pytest.mark.parametrize(
    ("query", "status", "message"),
    [
        ({"budget": 5000}, 422, "give `spend`"),
        ({"budget": True}, 422, "budget"),
        ({"depth": 2.5}, 422, "depth"),
        ({"depth": 9}, 413, "at most 6"),
        ({"cost": "postge"}, 422, "postage"),
        ({"cost": "country"}, 422, "category"),
        ({"cost": {"cupon": 1}}, 422, "not an arm"),
        ({"cost": [1]}, 422, "cost"),
        ({"value": 0}, 422, "value"),
        ({"features": ["spend"]}, 422, "not a feature"),
        ({"guardrails": [{"metric": "churn", "max_drop": 1}]}, 422, "it has: stays"),
        (
            {"rules": [{"conditions": [{"feature": "paid", "above": 0}], "action": "coupon"}]},
            422,
            "boolean",
        ),
    ],
)
def test_a_bad_query_is_refused_before_it_is_queued(client, shop, query, status, message):
    response = client.post(f"{shop}/policies", json=query)
    assert response.status_code == status
    assert message in response.text


@pytest.mark.parametrize(
    "options",
    [{"format": "xml"}, {"attributes": "a:b"}, {"attributes": '{"tenur": "a"}'}, {"flag": "a b"}],
)
def test_a_bad_export_is_refused(client, shop, options):
    path, _ = ask(client, shop, depth=2)
    assert client.get(f"{path}/export", params=options).status_code == 422
    assert client.get(f"{shop}/policies/{'0' * 32}/export").status_code == 404


@pytest.mark.skipif(public_data() is None, reason="needs the public data")
def test_hillstrom_has_a_rule_that_beats_random_targeting(client, model):
    features = ["recency", "history", "mens", "womens", "zip_code", "newbie", "channel"]
    spec = {"treatment": "segment", "control": "No E-Mail", "outcome": "visit"}
    data = (public_data() / "hillstrom.csv.gz").read_bytes()
    version = client.fit(model, data, features=features, **spec)
    _, policy = ask(client, version, cost=0.02, budget=0.3)
    assert policy["share_treated"] <= 0.3
    assert policy["gain_over_random"]["estimate"] > 0
