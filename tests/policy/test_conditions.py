import math

import numpy as np
import pytest

from liftgrove.conditions import Condition, check_conditions, describe, match_all, merge
from liftgrove.errors import InputError
from liftgrove.experiment import UNSEEN_LEVEL, Feature, Features
from liftgrove.trees.ordered import order_features, readable_cuts, roundest

COLUMNS = (
    Feature("age", "number"),
    Feature("paid", "boolean"),
    Feature("country", "category", ("DE", "FR", "US")),
)
UNITS = Features(
    COLUMNS,
    np.array(
        [[1, 2, 3, 4, math.nan], [0, 1, 0, 1, math.nan], [0, 1, 2, UNSEEN_LEVEL, math.nan]], float
    ),
)


@pytest.mark.parametrize(
    ("condition", "matched", "words"),
    [
        (Condition("age", above=1, at_most=3), "01100", "age is above 1 and at most 3"),
        (Condition("age", at_least=2.5, missing=True), "00111", "age is at least 2.5 (or missing)"),
        (Condition("age", below=2), "10000", "age is below 2"),
        (Condition("age"), "11110", "age is not missing"),
        (Condition("age", one_of=(), missing=True), "00001", "age is missing"),
        (Condition("paid", one_of=(False,)), "10100", "paid is false"),
        (Condition("country", one_of=("DE", "US")), "10100", 'country is one of "DE", "US"'),
        (Condition("country", none_of=("DE",)), "01110", 'country is not "DE"'),
    ],
)
def test_matching_and_words(condition, matched, words):
    assert condition.matches(UNITS).tolist() == [flag == "1" for flag in matched]
    assert condition.words() == words
    times_covered = condition.matches(UNITS) + sum(
        part.matches(UNITS).astype(int) for part in condition.rejected_values()
    )
    assert times_covered[:4].tolist() == [1, 1, 1, 1]


def test_merging_a_path_keeps_its_units():
    rng = np.random.default_rng(0)
    tests = [("age", {b: at}) for b in ("above", "at_least", "below", "at_most") for at in (2, 3)]
    tests += [("age", {}), ("age", {"one_of": ()}), ("paid", {"one_of": (True,)})]
    tests += [("country", {k: s}) for k in ("one_of", "none_of") for s in (("DE",), ("DE", "US"))]
    for _ in range(500):
        chosen = [tests[i] for i in rng.integers(len(tests), size=3)]
        path = [Condition(name, **test, missing=rng.random() < 0.7) for name, test in chosen]
        merged = merge(path)
        assert len(merged) == len({name for name, _ in chosen})
        assert np.array_equal(match_all(merged, UNITS), match_all(path, UNITS))


def test_words_skip_missing_values_only_where_there_were_none():
    path = [
        Condition("age", above=1, missing=True),
        Condition("paid", one_of=(True,), missing=True),
    ]
    assert describe(path, {"age"}) == "age is above 1 and paid is true (or missing)"
    assert describe([]) == "everyone"


@pytest.mark.parametrize(
    ("conditions", "message"),
    [
        ([Condition("Age", above=1)], "Did you mean `age`"),
        ([Condition("age", one_of=("1",))], "is a number"),
        ([Condition("paid", above=0)], "is a boolean"),
        ([Condition("country", at_most=1)], "is a category"),
        ([Condition("country", one_of=("us",))], "Did you mean `US`"),
        ([Condition("age", above=3), Condition("age", at_most=3)], "No value of `age`"),
    ],
)
def test_a_callers_mistakes_are_named(conditions, message):
    with pytest.raises(InputError, match=message):
        check_conditions(conditions, COLUMNS)


def test_the_roundest_number_of_a_range():
    low, high = np.array([[3, 4], [187.3, 214], [0.0412, 0.0466], [-0.3, 0.2], [1.1, 1.2]]).T
    assert roundest(low, high).tolist() == [3, 200, 0.045, 0, 1.1]


@pytest.mark.parametrize("scale", [1e-9, 1, 1e12])
def test_cuts_are_short_and_near_the_quantiles(scale):
    values = np.random.default_rng(1).lognormal(size=50_000) * scale
    cuts = readable_cuts(values, 32)
    assert all(float(f"{cut:.3g}") == cut for cut in cuts)
    assert np.abs((values[:, None] <= cuts).mean(axis=0) - np.arange(1, 32) / 32).max() < 0.02


def test_every_split_of_bins_is_its_pair_of_conditions():
    rng = np.random.default_rng(2)
    columns = (*COLUMNS[:2], Feature("shop", "category", tuple(map(str, range(300)))))
    values = np.array([rng.normal(size=2000), *(rng.integers(k, size=2000) for k in (2, 290))])
    values[rng.random(values.shape) < 0.1] = np.nan
    values[2, :5] = UNSEEN_LEVEL
    features = Features(columns, values)
    ordered = order_features(features, rng.normal(size=2000), np.ones(2000))
    for column, bins in zip(ordered.columns, ordered.bins, strict=True):
        for last_left in range(column.last_bin + 1):
            for missing_left in (False, True):
                left, right = (
                    side.matches(features) for side in column.split(last_left, missing_left)
                )
                assert np.array_equal(left, np.where(bins == 0, missing_left, bins <= last_left))
                assert np.array_equal(right, ~left)
