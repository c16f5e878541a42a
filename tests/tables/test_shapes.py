"""The shapes that platforms export, and the metrics made from them."""

import numpy as np
import pytest

from tests.tables.making import experiment, intake, refusal

EXPOSURES = b"""user_id,ts,experiment,w,about
a,2024-03-02 10:00,checkout,1,"{""os"": ""web""}"
a,2024-03-01 10:00,checkout,0,"{""os"": ""iOS""}"
b,2024-03-01 12:00,checkout,1,"{""os"": ""web""}"
b,2024-02-01 12:00,banner,0,{}
c,2024-03-03 12:00,checkout,1,{}
d,2024-03-03 12:00,checkout,0,{}
,2024-03-03 12:00,checkout,0,{}
"""
EVENTS = b"""visitor,at,event,value
a,2024-03-01T09:00:00Z,order,100
a,2024-03-01T09:00:00-05:00,order,7
a,2024-03-02T11:00:00Z,order,5
a,2024-03-02T11:00:00Z,view,
b,2024-03-20T11:00:00Z,order,1000
b,2024-03-02T11:00:00Z,order,20
z,2024-03-02T11:00:00Z,order,9
"""
JOINED = {
    "unit": "user_id",
    "time": "ts",
    "where": {"experiment": "checkout"},
    "events": {"dataset": "events", "unit": "visitor", "time": "at", "window_days": 7},
    "outcome": {
        "column": "value",
        "aggregate": "sum",
        "blank": "zero",
        "where": {"event": "order"},
    },
}


def dropped(taken):
    return {(each.dataset, each.reason): each.rows for each in taken.rows.dropped}


def test_exposures_joined_to_events():
    views = {"name": "views", "column": "event", "aggregate": "count", "where": {"event": "view"}}
    taken = intake(EXPOSURES, EVENTS, **JOINED, features=["about.os"], secondary=[views])
    made = taken.experiment
    assert taken.units.to_pylist() == ["a", "b", "c", "d"]
    assert taken.source_rows.tolist() == [1, 2, 4, 5]
    assert made.arm.tolist() == [0, 1, 1, 0]
    assert [m.values.tolist() for m in made.metrics] == [[12, 20, 0, 0], [1, 0, 0, 0]]
    np.testing.assert_array_equal(made.features.values, [[0, 1, np.nan, np.nan]])
    assert dropped(taken) == {
        ("main", "filtered out"): 1,
        ("main", "no unit id"): 1,
        ("main", "later exposure"): 1,
        ("events", "never exposed"): 1,
        ("events", "before exposure"): 1,
        ("events", "after the window"): 1,
    }


def test_daily_metrics_count_from_the_day_of_exposure_and_slices_can_be_left_out():
    daily = (
        b"ds,visitor,slice,value\n2024-02-29,a,all,9\n2024-03-01,a,all,2\n2024-03-01,a,shoes,2\n"
        b"2024-03-02,b,all,3\n"
    )
    events = {"dataset": "events", "unit": "visitor", "time": "ds", "where": {"slice": "all"}}
    outcome = {"column": "value", "aggregate": "sum", "blank": "zero"}
    taken = intake(EXPOSURES, daily, **JOINED | {"events": events, "outcome": outcome})
    assert taken.experiment.metrics[0].values.tolist() == [2, 3, 0, 0]


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"where": {}}, "several_experiments"),
        ({"where": {"w": [0, 1]}}, "several_experiments"),
        ({"where": {"experiment": "chekout"}}, "unknown_value"),
        ({"events": {"dataset": "events", "unit": "visitor"}}, "no_time"),
        ({"events": {"dataset": "events", "unit": "event", "time": "at"}}, "no_matching_units"),
        ({"outcome": {"column": "value", "blank": "zero"}}, "no_aggregate"),
        ({"outcome": JOINED["outcome"] | {"blank": None}}, "blank_outcome"),
        ({"unit": None}, "no_unit"),
    ],
)
def test_a_join_that_would_mislead_is_refused(change, code):
    assert refusal(intake, EXPOSURES, EVENTS, **JOINED | change).code == code


def test_ids_join_when_one_side_was_saved_as_floats():
    exposures = {"u": [1, 2, 3, 4], "w": [0, 1, 0, 1]}
    metrics = {"u": [4.0, 3.0, 2.0, 1.0, None], "y": [40, 30, 20, 10, 5]}
    taken = intake(exposures, metrics, unit="u", events={"dataset": "events"})
    assert taken.experiment.metrics[0].values.tolist() == [10, 20, 30, 40]


def test_ids_that_lost_their_leading_zeros_on_one_side_are_refused():
    exposures = {"u": ["098", "099", "100", "101"], "w": [0, 1, 0, 1]}
    spec = {
        "unit": "u",
        "events": {"dataset": "events"},
        "outcome": {"column": "y", "blank": "zero"},
    }
    error = refusal(intake, exposures, {"u": [99, 100], "y": [1, 2]}, **spec)
    assert "`099`, and the events have `99`" in error.detail


TWINS = {
    "sum": sum,
    "mean": np.mean,
    "min": min,
    "max": max,
    "first": lambda values: values[0],
    "last": lambda values: values[-1],
    "count": len,
    "any": lambda values: int(any(values)),
}


@pytest.mark.parametrize("how", TWINS)
def test_aggregates_match_a_plain_loop(how):
    rng = np.random.default_rng(3)
    user, day, y = rng.integers(0, 60, 300), rng.permutation(300), rng.integers(-1, 2, 300)
    columns = {"u": user, "w": user % 2, "day": day, "y": y, "x": day}
    outcome = {"column": "y", "aggregate": how}
    taken = intake(columns, unit="u", time="day", outcome=outcome, features=["x"])
    rows = [sorted(np.flatnonzero(user == int(u)), key=day.take) for u in taken.units.to_pylist()]
    assert taken.experiment.metrics[0].values == pytest.approx([TWINS[how](y[r]) for r in rows])
    assert taken.experiment.features.values[0].tolist() == [day[r[0]] for r in rows]


def test_blank_rows_within_a_unit_also_need_a_choice():
    columns = {"u": [1, 1, 2, 2], "w": [0, 0, 1, 1], "y": [4, None, 2, 2]}
    mean = {"column": "y", "aggregate": "mean"}
    assert refusal(intake, columns, unit="u", outcome=mean).code == "blank_outcome"
    for blank, expected in (("zero", [2, 2]), ("drop", [4, 2])):
        taken = intake(columns, unit="u", outcome=mean | {"blank": blank})
        assert taken.experiment.metrics[0].values.tolist() == expected


def test_units_without_ids_are_numbered_by_their_rows():
    columns = {"w": [0, 1, 0, 1, 1], "y": [1, None, 3, 4, 5], "k": [1, 1, 1, 0, 2]}
    taken = intake(columns, outcome={"column": "y", "blank": "drop"}, weight="k")
    assert taken.units.to_pylist() == ["1", "3", "5"]
    assert dropped(taken) == {("main", "blank outcome"): 1, ("main", "zero weight"): 1}


def test_metrics_keep_their_roles_kinds_and_directions():
    columns = experiment(40, bought=[True, False] * 20, orders=range(40), sessions=[2] * 40)
    metrics = intake(
        columns,
        secondary=["bought", {"column": "orders", "denominator": "sessions"}],
        guardrails=[{"column": "orders", "lower_is_better": True}],
    ).experiment.metrics
    assert [(m.name, m.kind, m.role, m.lower_is_better) for m in metrics] == [
        ("y", "continuous", "primary", False),
        ("bought", "binary", "secondary", False),
        ("orders/sessions", "ratio", "secondary", False),
        ("orders", "count", "guardrail", True),
    ]


def test_chances_come_from_the_plan_the_strata_or_the_log():
    columns = {"w": [0, 1, 1, 1, 0, 1, 1], "y": range(7), "s": list("aaaabbc"), "p": [0.25] * 7}
    assert intake(columns).experiment.probability[0] == pytest.approx([2 / 7, 5 / 7])
    assert intake(columns, allocation={"1": 60, "0": 40}).experiment.probability[0, 1] == 0.6
    assert intake(columns, propensity="p").experiment.probability[0].tolist() == [0.75, 0.25]
    assert intake(columns, assignment="observational").experiment.probability is None
    by_stratum = intake(columns, strata="s")
    assert by_stratum.experiment.probability[:, 1].tolist() == [0.75] * 4 + [0.5] * 2
    assert by_stratum.experiment.stratum.tolist() == [0] * 4 + [1] * 2
    assert sum(dropped(by_stratum).values()) == 1


def test_an_id_in_two_clusters_joins_them():
    columns = {"u": [1, 1, 2, 3], "c": list("abbc"), "w": [0, 0, 1, 1], "y": range(4)}
    assert intake(columns, unit="u", cluster="c").experiment.cluster.tolist() == [0, 0, 0, 1]
