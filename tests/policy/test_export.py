import json
import math
from dataclasses import fields, replace

import msgspec
import numpy as np
import pytest

from liftgrove.conditions import Condition, check_conditions, merge
from liftgrove.errors import InputError
from liftgrove.experiment import Feature, Features
from liftgrove.policy.decide import decide
from liftgrove.policy.export import export
from liftgrove.policy.query import PolicyQuery, Rule
from liftgrove.policy.results import MeasuredRule, Policy
from liftgrove.tables.units import UnitReader
from tests.policy.evaluators import EVALUATORS, growthbook

ARMS = ("No E-Mail", 'it\'s "on"', "1")
LEVELS = (
    "US",
    "NA",
    "a.b",
    "O'Neil",
    'say "hi"',
    "x'); DROP TABLE t;--",
    "a\\b",
    "é😀",
    "7",
    "$or",
)
COLUMNS = (
    Feature("tenure", "number"),
    Feature("past.spend", "number"),
    Feature('it\'s "paid"', "boolean"),
    Feature("/home country", "category", LEVELS),
)
ATTRIBUTES = {"past.spend": "past_spend"}
CUTS = (-1e20, -2.5, 0.0, 1e-7, 0.1, 0.1 + 0.2, 5.0, 1234567.8901234567)
NUMBERS = [math.nextafter(cut, to) for cut in CUTS if cut for to in (-math.inf, cut, math.inf)]
POOLS = {
    "number": [*NUMBERS, 0.0, 5, -3, None, None, math.nan],
    "boolean": [True, False, None],
    "category": [*LEVELS, "never seen", "U", "", None],
}


def policy_of(rules, columns=COLUMNS):
    used = {condition.feature for rule in rules for condition in rule.conditions}
    known = {
        "arms": ARMS,
        "summary": "The summary.",
        "rules": [MeasuredRule(r.conditions, r.action, "", 0, 0, "", None) for r in rules],
        "feature_kinds": {column.name: column.kind for column in columns if column.name in used},
    }
    return Policy(**dict.fromkeys(field.name for field in fields(Policy)) | known)


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def random_split(rng):
    column = pick(rng, COLUMNS)
    if rng.random() < 0.15:
        left, right = {"one_of": ()}, {}
    elif column.kind == "number":
        cut, (low, high) = pick(rng, CUTS), pick(rng, [("at_most", "above"), ("below", "at_least")])
        left, right = {low: cut}, {high: cut}
    elif column.kind == "boolean":
        left, right = {"one_of": (False,)}, {"one_of": (True,)}
    else:
        levels = tuple(rng.choice(LEVELS, rng.integers(1, 6), replace=False).tolist())
        left, right = {"one_of": levels}, {"none_of": levels}
    missing = left == {"one_of": ()} or rng.random() < 0.5
    return (
        Condition(column.name, **left, missing=missing),
        Condition(column.name, **right, missing=not missing),
    )


def possible(conditions):
    try:
        check_conditions(conditions, COLUMNS)
    except InputError:
        return False
    return True


def random_tree(rng, depth, path=()):
    sides = [(*path, side) for side in random_split(rng)]
    if depth == 0 or rng.random() < 0.1 or not all(map(possible, sides)):
        return [Rule(merge(path), pick(rng, ARMS))]
    return [rule for side in sides for rule in random_tree(rng, depth - 1, side)]


def random_list(rng):
    """Rules that overlap, as a caller's may, some of them with a test that everyone passes."""
    tests = [
        [pick(rng, random_split(rng)) for _ in range(rng.integers(1, 4))]
        for _ in range(rng.integers(1, 5))
    ]
    if rng.random() < 0.2:
        pick(rng, tests)[0] = Condition(pick(rng, COLUMNS).name, missing=True)
    rules = [Rule(merge(test), pick(rng, ARMS)) for test in tests if possible(test)]
    return [*rules, Rule((), pick(rng, ARMS))]


def random_units(rng, count):
    units = [{c.name: pick(rng, POOLS[c.kind]) for c in COLUMNS} for _ in range(count)]
    return [{k: v for k, v in u.items() if v is not None or rng.random() < 0.5} for u in units]


def served(policy, units, columns=COLUMNS):
    complete = [dict.fromkeys(column.name for column in columns) | unit for unit in units]
    actions, _ = decide(policy, Features(columns, UnitReader(columns).from_records(complete)))
    return [policy.arms[action] for action in actions]


@pytest.mark.parametrize(("format", "run"), EVALUATORS)
def test_every_export_picks_the_arm_that_the_service_does(format, run):
    attributes = ATTRIBUTES | ({'it\'s "paid"': "it's paid"} if format == "unleash" else {})
    for seed in range(120):
        rng = np.random.default_rng(seed)
        policy = policy_of(random_tree(rng, seed % 5) if seed % 2 else random_list(rng))
        units = random_units(rng, 60)
        renamed = [{attributes.get(k, k): v for k, v in unit.items()} for unit in units]
        text = export(policy, format, attributes).text
        assert run(text, renamed, ARMS[0]) == served(policy, units), (seed, text)


@pytest.mark.parametrize(("format", "run"), EVALUATORS)
@pytest.mark.parametrize("arm", ARMS[:2])
def test_nobody_and_everybody(format, run, arm):
    text = export(policy_of([Rule((), arm)]), format).text
    assert run(text, [{"tenure": 1}, {"tenure": None}], ARMS[0]) == [arm, arm]


@pytest.mark.parametrize(("format", "run"), EVALUATORS)
@pytest.mark.parametrize("missing", [False, True])
def test_a_level_may_arrive_as_a_number(format, run, missing):
    columns = (Feature("plan", "category", ("1", "2", "3")),)
    first = Rule((Condition("plan", one_of=("1",), missing=missing),), ARMS[1])
    second = Rule((Condition("plan", none_of=("2",)),), ARMS[2])
    policy = policy_of([first, second, Rule((), ARMS[0])], columns)
    units = [{"plan": plan} for plan in (1, 2, 3, 4, None)]
    assert run(export(policy, format).text, units, ARMS[0]) == served(policy, units, columns)


def test_the_json_export_is_a_query_for_the_same_rule():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        policy, units = policy_of(random_tree(rng, 3)), random_units(rng, 60)
        query = msgspec.json.decode(export(policy, "json").text, type=PolicyQuery)
        again = policy_of([*query.rules, Rule((), query.otherwise)])
        assert served(again, units) == served(policy, units)


def test_launchdarkly_needs_no_more_rules_than_a_tree_has_leaves():
    for seed in range(40):
        rules = random_tree(np.random.default_rng(seed), 3)
        assert len(json.loads(export(policy_of(rules), "launchdarkly").text)["rules"]) <= len(rules)


DOTTED = policy_of([Rule((Condition("past.spend", above=5),), ARMS[1]), Rule((), ARMS[0])])


@pytest.mark.parametrize("format", ["growthbook", "flagd"])
def test_a_name_that_would_be_read_as_a_path_needs_an_attribute(format):
    with pytest.raises(InputError, match=r'"past\.spend":"past_spend"'):
        export(DOTTED, format)


def test_an_attribute_may_be_a_path_on_purpose():
    text = export(DOTTED, "growthbook", {"past.spend": "past.spend"}).text
    assert growthbook(text, [{"past": {"spend": 6}}, {}], None) == [ARMS[1], ARMS[0]]


@pytest.mark.parametrize(("format", "run"), EVALUATORS[2:])
def test_elsewhere_a_dot_is_part_of_the_name(format, run):
    units = [{"past.spend": 6}, {"past.spend": 5}]
    assert run(export(DOTTED, format).text, units, ARMS[0]) == [ARMS[1], ARMS[0]]


def test_what_unleash_cannot_say_is_refused():
    for condition in (
        Condition('it\'s "paid"', one_of=(True,)),
        Condition("/home country", one_of=("a\\",)),
    ):
        with pytest.raises(InputError, match=r"(?i)unleash"):
            export(policy_of([Rule((condition,), ARMS[1]), Rule((), ARMS[0])]), "unleash")


def test_two_columns_may_not_share_an_attribute():
    both = Rule((Condition("tenure", above=1), Condition("past.spend", above=5)), ARMS[1])
    with pytest.raises(InputError, match="one attribute"):
        export(policy_of([both, Rule((), ARMS[0])]), "sql", {"past.spend": "tenure"})


def test_words_say_where_missing_values_go():
    rule = replace(DOTTED.rules[0], conditions=(Condition("past.spend", above=5, missing=True),))
    text = export(replace(DOTTED, rules=[rule, DOTTED.rules[1]]), "text").text
    assert '1. If past.spend is above 5 (or missing), give it\'s "on".\n2. Otherwise, give' in text
