"""The findings and the further questions, through the real service."""

import pytest

from liftgrove.cli.client import ServiceError
from tests.inference.helpers import public_columns, public_file

NEW_USERS = {"name": "new", "conditions": [{"feature": "tenure_days", "below": 120}]}
ON_IOS = {"conditions": [{"feature": "platform", "one_of": ["ios"]}]}


def ask(client, version, kind, **question):
    return client.read(client.run(f"{version}/{kind}", question))


def covers(estimate, truth):
    return abs(estimate["estimate"] - truth) < 3.5 * estimate["se"]


def test_every_fit_serves_its_findings(client, example):
    (robustness,) = client.read(f"{example}/robustness")["effects"]
    assert robustness["sd_over_se"] == pytest.approx(robustness["sd"] / robustness["se"])
    assert len(robustness["partitions"]) == 3

    (subgroups,) = client.read(f"{example}/subgroups")["effects"]
    assert subgroups["nodes"][1]["branch"].startswith("tenure_days is at most 1")
    assert subgroups["leaves"][0]["differs"]

    (heterogeneity,) = client.read(f"{example}/heterogeneity")["effects"]
    assert heterogeneity["test"]["p_value"] < 1e-6
    assert [f["feature"] for f in heterogeneity["features"] if f["varies"]] == ["tenure_days"]


def test_segments(client, example):
    nobody = {"conditions": [{"feature": "visits", "above": 1000}]}
    found = ask(
        client, example, "segments", segments=[NEW_USERS, ON_IOS, nobody, {"conditions": []}]
    )
    new, on_ios, empty, everyone = (segment["effects"][0] for segment in found["segments"])
    assert covers(new["ate"], 3)
    assert covers(new["versus_rest"], 4)
    assert (new["differs"], on_ios["differs"]) == (True, False)
    assert found["segments"][1]["name"] == 'platform is "ios"'
    assert empty["ate"]["estimate"] is None
    assert empty["ate"]["reason"]
    assert everyone["ate"] == pytest.approx(client.read(example)["effects"][0]["ate"])


def test_ranking_in_either_direction(client, example):
    low, high = (
        ask(client, example, "rankings", feature="tenure_days", first=first)["effects"][0]
        for first in ("low", "high")
    )
    assert low["autoc"]["ci_low"] > 0 > high["autoc"]["ci_high"]
    assert low["units"] == 3000


def test_projection(client, example):
    (found,) = ask(client, example, "projections", features=["tenure_days", "platform"])["effects"]
    _, tenure, *platforms = found["coefficients"]
    assert covers(tenure["slope"], -4 * 6 * 120 * 245 / 365**3)
    assert [covers(level["slope"], 0) for level in platforms] == [True, True]


def test_descriptive_differences(client, example):
    part, whole = (
        ask(client, example, "differences", segments=[ON_IOS], population_share=share)
        for share in (0.75, 1)
    )
    (gap,) = part["differences"]
    assert covers(gap["conventional"], 2)
    assert gap["descriptive"]["se"] == pytest.approx(gap["conventional"]["se"] / 2)
    assert whole["differences"][0]["descriptive"]["se"] == 0


def test_subgroups_with_other_settings(client, example):
    found = ask(client, example, "subgroups", features=["visits", "platform"], adjusted=False)
    assert not found["any_differs"]
    assert all("tenure" not in leaf["rule"] for leaf in found["effects"][0]["leaves"])


def test_trees_that_aim_at_the_effect_beat_one_effect_for_everyone(client, example):
    (found,) = ask(client, example, "trees")["effects"]
    methods = {method["method"]: method for method in found["methods"]}
    constant = methods.pop("constant")
    assert len(methods) == 7
    for name in ("transformed_outcome_tree", "transformed_outcome_criterion", "causal_tree"):
        assert methods[name]["matching"] < constant["matching"]
        assert covers(methods[name]["improvement"], 16 * 120 * 245 / 365**2)
        assert "tenure_days" in methods[name]["trees"][0]["leaves"][0]["rule"]
    estimated = [tree["estimates"] for tree in methods["two_trees"]["trees"]]
    assert estimated == ["control_outcome", "treated_outcome"]


@pytest.mark.parametrize(
    ("kind", "question", "words"),
    [
        ("rankings", {"feature": "platform"}, "no order"),
        ("rankings", {"feature": "visits", "metric": "clicks"}, "It has spend"),
        ("projections", {"features": ["visit"]}, "Did you mean `visits`"),
        ("subgroups", {"features": ["age"]}, "not a feature"),
        (
            "segments",
            {"segments": [{"conditions": [{"feature": "platform", "above": 1}]}]},
            "category",
        ),
        ("differences", {"segments": [ON_IOS]}, "share of the population"),
        ("differences", {"segments": [ON_IOS], "versus": NEW_USERS, "population_share": 1}, "both"),
    ],
)
def test_a_bad_question_names_its_cause(client, example, kind, question, words):
    with pytest.raises(ServiceError, match=words):
        ask(client, example, kind, **question)


def test_bruhn_agrees_with_grf(client, model):
    path, autonomy = public_file("bruhn2016"), "financial.autonomy.index"
    roles = {"outcome": "outcome.test.score", "treatment": "treatment", "cluster": "school"}
    features = [name for name in public_columns("bruhn2016") if name not in roles.values()]
    version = client.fit(model, path.read_bytes(), features=features, **roles)

    chosen = ["is.female", "family.receives.cash.transfer", "is.unemployed", autonomy]
    (projection,) = ask(client, version, "projections", features=chosen)["effects"]
    slope = projection["coefficients"][-1]["slope"]
    (ranking,) = ask(client, version, "rankings", feature=autonomy, first="low")["effects"]
    assert (projection["units"], ranking["units"]) == (13_704, 15_363)
    assert slope["estimate"] == pytest.approx(-0.032, abs=slope["se"] / 2)
    assert ranking["autoc"]["estimate"] == pytest.approx(0.656, abs=ranking["autoc"]["se"] / 2)
    assert (slope["se"], ranking["autoc"]["se"]) == pytest.approx((0.0128, 0.220), rel=0.15)
