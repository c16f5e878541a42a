"""A bad spec is refused from the summary alone, with its cause and its fix."""

from typing import get_args

import msgspec
import pytest
from marshmallow import ValidationError

from liftgrove.spec import CheckName
from liftgrove.tables.check import check_spec
from liftgrove.tables.ingest import ingest
from service.spec_schema import SpecSchema
from tests.tables.making import as_csv, experiment, intake, refusal, spec_of

COLUMNS = experiment(
    60,
    arm=["new", "old"] * 30,
    three=list("abc") * 20,
    same=[1] * 60,
    revenue=[None, 2.5] * 30,
    partly=[0, 1, None] * 20,
)
SUMMARIES = {"main": ingest(as_csv(COLUMNS)).summary}


@pytest.mark.parametrize(
    ("given", "field", "words"),
    [
        ({"outcome": "revenu"}, "outcome", "Did you mean `revenue`"),
        ({"features": ["zzz"]}, "features", "The columns are"),
        ({"treatment": "same"}, "treatment", "only `1`"),
        ({"treatment": "x"}, "treatment", "more than 20"),
        ({"treatment": "partly"}, "treatment", "blank in 20 rows"),
        ({"treatment": "arm"}, "control", "Set `control`"),
        ({"treatment": "arm", "control": "a"}, "control", "`new`, `old`"),
        ({"outcome": "arm"}, "outcome", "holds text"),
        ({"outcome": "revenue"}, "outcome", '"blank": "zero"'),
        ({"guardrails": ["revenue"]}, "guardrails", '"blank": "zero"'),
        ({"outcome": {"column": "y", "max_drop": 0}}, "outcome", "Only a guardrail"),
        ({"secondary": ["y"]}, "secondary", "own `name`"),
        ({"features": ["y"]}, "features", "already in `outcome`"),
        ({"features": ["W"]}, "features", "is the treatment"),
        ({"features": ["x", "x"]}, "features", "already in `features`"),
        ({"categorical": ["x"]}, "categorical", "`features` does not"),
        ({"time": "arm"}, "time", "neither dates nor numbers"),
        ({"weight": "arm"}, "weight", "holds text"),
        ({"allocation": {"0": 1, "2": 1}}, "allocation", "nothing of `1`"),
        ({"assignment": "observational", "strata": "arm"}, "strata", "randomised"),
        ({"treatment": "three", "control": "a", "propensity": "x"}, "propensity", "every arm"),
        ({"outcome": {"column": "y", "denominator": "same", "cap": 0.9}}, "outcome", "capped"),
    ],
)
def test_refused_before_any_row_is_read(given, field, words):
    error = refusal(check_spec, spec_of(**given), SUMMARIES)
    assert error.field == field
    assert words in error.detail


@pytest.mark.parametrize(
    ("given", "code"),
    [
        ({"weight": "x"}, "bad_weight"),
        ({"propensity": "x"}, "bad_propensity"),
        ({"outcome": {"column": "y", "denominator": "x"}}, "bad_denominator"),
        ({"where": {"w": 1}}, "one_arm"),
        ({"treatment": "arm", "control": "old", "strata": "revenue"}, "empty_arm"),
    ],
)
def test_refused_once_the_rows_are_read(given, code):
    assert refusal(intake, COLUMNS, **given).code == code


@pytest.mark.parametrize(
    ("labels", "control", "arms"),
    [
        ([1.0, 0.0], None, ("0", "1")),
        (["TRUE", "FALSE"], None, ("false", "true")),
        (["b", "Control", "a"], None, ("Control", "a", "b")),
        (["new", "old"], " OLD", ("old", "new")),
        ([0, 1], 1, ("1", "0")),
        ([True, False], True, ("true", "false")),
    ],
)
def test_the_control_comes_first(labels, control, arms):
    columns = {"w": labels * 2, "y": range(2 * len(labels))}
    assert intake(columns, control=control).experiment.arms == arms


def test_a_misspelt_arm_is_not_an_arm():
    columns = {"w": ["control", "b", "control", "b", "b."], "y": range(5)}
    assert "Only row 5 is in the arm `b.`" in refusal(intake, columns).detail


@pytest.mark.parametrize(
    "given",
    [
        {"features": None}, {"features": "x"}, {"seed": 1.5}, {"seed": -1}, {"waive": ["all"]},
        {"clusters": "c"}, {"outcome": 3}, {"outcome": {"column": "y", "cap": 99}},
        {"forest": {"sample_fraction": 0.9}}, {"allocation": {"a": 1, "b": 0}},
        {"where": {"a": []}}, {"where": {"a": {"b": 1}}}, {"propensity": 0.5},
        {"outcome": {"column": "y", "lower_is_better": "no"}},
    ],
    ids=str,
)  # fmt: skip
def test_the_schema_names_the_field(given):
    with pytest.raises(ValidationError) as raised:
        spec_of(**given)
    assert list(raised.value.messages) == list(given)


def test_a_stored_spec_can_be_sent_again():
    spec = spec_of(
        outcome={"column": "y", "cap": 0.99},
        guardrails=["x", {"column": "z", "max_drop": 0}],
        where={"a": [1, True, "b"]},
        events={"dataset": "events"},
        forest={"trees": 100},
    )
    shown = msgspec.json.decode(msgspec.json.encode(spec))
    assert shown.keys() == SpecSchema().fields.keys()
    assert SpecSchema().load(shown) == spec


def test_every_check_can_be_waived_by_its_name():
    assert tuple(check.name for check in intake(COLUMNS).health.checks) == get_args(CheckName)
