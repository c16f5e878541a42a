"""Tests on named features: what subgroups, segments and targeting rules are made of."""

import difflib
import json
import operator
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from liftgrove.arrays import Bools, Floats
from liftgrove.errors import InputError
from liftgrove.experiment import Feature, Features

Level = str | bool
Comparison = Literal[">", ">=", "<", "<="]

_COMPARE = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_PHRASE = {">": "above", ">=": "at least", "<": "below", "<=": "at most"}


@dataclass(frozen=True, slots=True)
class Condition:
    """A test on one feature: bounds for a number, or a set for a category or a boolean.

    A missing value matches exactly when `missing` is true. A level that the experiment never saw
    matches `none_of` and does not match `one_of`. With no bound and no set, every value that is
    present matches; with an empty `one_of`, none does, whatever the feature's kind.
    """

    feature: str
    above: float | None = None
    at_least: float | None = None
    below: float | None = None
    at_most: float | None = None
    one_of: tuple[Level, ...] | None = None
    none_of: tuple[str, ...] | None = None
    missing: bool = False

    @property
    def bounds(self) -> list[tuple[Comparison, float]]:
        """The comparisons that a number must all pass."""
        limits: dict[Comparison, float | None]
        limits = {">": self.above, ">=": self.at_least, "<": self.below, "<=": self.at_most}
        return [(sign, limit) for sign, limit in limits.items() if limit is not None]

    @property
    def accepts_no_value(self) -> bool:
        return self.one_of == ()

    @property
    def accepts_any_value(self) -> bool:
        return not self.bounds and self.one_of is None and not self.none_of

    def matches(self, features: Features) -> Bools:
        position = features.names.index(self.feature)
        return self.test(features.columns[position], features.values[position])

    def test(self, column: Feature, values: Floats) -> Bools:
        """Which of one feature's `values`, coded as in `Features`, match."""
        accepted = np.ones(len(values), np.bool_)
        for sign, limit in self.bounds:
            accepted &= _COMPARE[sign](values, limit)
        if self.one_of is not None:
            accepted &= _is_among(column, values, self.one_of)
        if self.none_of:
            accepted &= ~_is_among(column, values, self.none_of)
        absent = np.isnan(values)
        return accepted | absent if self.missing else accepted & ~absent

    def intersect(self, other: Self) -> "Condition":
        """The one condition that holds where both do. They must be on the same feature."""
        missing = self.missing and other.missing
        excluded = tuple(dict.fromkeys((self.none_of or ()) + (other.none_of or ())))
        sets = [side.one_of for side in (self, other) if side.one_of is not None]
        if sets:
            kept = set(sets[-1]).difference(excluded)
            one_of = tuple(level for level in dict.fromkeys(sets[0]) if level in kept)
            return Condition(self.feature, one_of=one_of, missing=missing)
        if excluded:
            return Condition(self.feature, none_of=excluded, missing=missing)
        return _between(self.feature, self.bounds + other.bounds, missing)

    def rejected_values(self) -> "list[Condition]":
        """Disjoint conditions that together match the present values that this one does not."""
        if self.accepts_no_value:
            return [Condition(self.feature)]
        if self.one_of is not None:
            texts = tuple(level for level in self.one_of if isinstance(level, str))
            if texts:
                return [Condition(self.feature, none_of=texts)]
            others = [flag for flag in (False, True) if flag not in self.one_of]
            return [Condition(self.feature, one_of=(flag,)) for flag in others]
        if self.none_of:
            return [Condition(self.feature, one_of=self.none_of)]
        opposite: dict[Comparison, Comparison] = {">": "<=", ">=": "<", "<": ">=", "<=": ">"}
        return [_between(self.feature, [(opposite[sign], at)], False) for sign, at in self.bounds]

    def words(self, *, mention_missing: bool = True) -> str:
        """Such as `tenure is above 5 and at most 30 (or missing)`."""
        if self.accepts_no_value:
            return f"{self.feature} is {'missing' if self.missing else 'no value at all'}"
        if self.accepts_any_value:
            return f"{self.feature} is {'anything' if self.missing else 'not missing'}"
        if self.bounds:
            test = " and ".join(f"{_PHRASE[sign]} {number_text(at)}" for sign, at in self.bounds)
        elif self.one_of:
            test = _listed(self.one_of, one="", several="one of ")
        else:
            test = _listed(self.none_of or (), one="not ", several="none of ")
        ending = " (or missing)" if self.missing and mention_missing else ""
        return f"{self.feature} is {test}{ending}"


def number_text(number: float) -> str:
    """The shortest text that reads back as exactly this number."""
    return repr(float(number) + 0.0).removesuffix(".0")


def _listed(levels: Sequence[Level], one: str, several: str) -> str:
    quoted = ", ".join(json.dumps(level, ensure_ascii=False) for level in levels)
    return (one if len(levels) == 1 else several) + quoted


def _is_among(column: Feature, values: Floats, levels: Iterable[Level]) -> Bools:
    if not (wanted := set(levels)):
        return np.zeros(len(values), np.bool_)
    known: Sequence[Level] = (False, True) if column.kind == "boolean" else column.levels
    # Missing and unseen values both become -1, which indexes the last entry.
    is_wanted = np.array([*map(wanted.__contains__, known), False])
    return is_wanted[np.fmax(values, -1).astype(np.int64)]


def _between(feature: str, bounds: list[tuple[Comparison, float]], missing: bool) -> Condition:
    """The tightest of some bounds, of which a strict one beats an inclusive one at a tie."""
    lower = [(at, sign == ">") for sign, at in bounds if sign in (">", ">=")]
    upper = [(at, sign == "<=") for sign, at in bounds if sign in ("<", "<=")]
    low, low_is_strict = max(lower, default=(None, False))
    high, high_is_inclusive = min(upper, default=(None, False))
    if low is not None and high is not None and (low, low_is_strict) >= (high, high_is_inclusive):
        return Condition(feature, one_of=(), missing=missing)
    return Condition(
        feature,
        above=low if low_is_strict else None,
        at_least=None if low_is_strict else low,
        below=None if high_is_inclusive else high,
        at_most=high if high_is_inclusive else None,
        missing=missing,
    )


def merge(path: Iterable[Condition]) -> tuple[Condition, ...]:
    """The same units as all of `path`, with one condition per feature, in order of first use."""
    merged: dict[str, Condition] = {}
    for condition in path:
        merged[condition.feature] = merged.get(condition.feature, condition).intersect(condition)
    return tuple(merged.values())


def match_all(conditions: Iterable[Condition], features: Features) -> Bools:
    """The units that meet every condition: all of them, if there is none."""
    matched = np.ones(features.values.shape[1], np.bool_)
    for condition in conditions:
        matched &= condition.matches(features)
    return matched


def never_missing(features: Features) -> frozenset[str]:
    named = zip(features.names, features.values, strict=True)
    return frozenset(name for name, values in named if not np.isnan(values).any())


def describe(conditions: Sequence[Condition], complete: Collection[str] = ()) -> str:
    """Plain words. They leave out where missing values go for the features in `complete`."""
    parts = [part.words(mention_missing=part.feature not in complete) for part in conditions]
    return " and ".join(parts) or "everyone"


def find_column(name: str, columns: Sequence[Feature], field: str) -> Feature:
    for column in columns:
        if column.name == name:
            return column
    advice = _advice(name, [column.name for column in columns], "features")
    raise InputError("unknown_feature", f"`{name}` is not a feature of this model. {advice}", field)


def check_conditions(
    conditions: Iterable[Condition], columns: Sequence[Feature], field: str = "conditions"
) -> tuple[Condition, ...]:
    """A caller's conditions, merged, or an `InputError` if they do not suit the columns."""
    checked = []
    for condition in conditions:
        column = find_column(condition.feature, columns, field)
        if problem := _mismatch(condition, column):
            raise InputError("bad_condition", f"`{column.name}` {problem}", field)
        checked.append(replace(condition, none_of=condition.none_of or None))
    merged = merge(checked)
    for condition in merged:
        if condition.accepts_no_value and not condition.missing:
            detail = f"No value of `{condition.feature}` can meet all the conditions on it."
            raise InputError("bad_condition", detail, field)
    return merged


def _mismatch(condition: Condition, column: Feature) -> str | None:
    levels = (condition.one_of or ()) + (condition.none_of or ())
    if column.kind == "number":
        return "is a number: use above, at_least, below or at_most." if levels else None
    if column.kind == "boolean":
        if condition.bounds or not all(isinstance(level, bool) for level in levels):
            return "is a boolean: use one_of with true or false."
        return None
    if condition.bounds or not all(isinstance(level, str) for level in levels):
        return "is a category: use one_of or none_of with its levels as text."
    unknown = sorted(map(str, set(levels).difference(column.levels)))
    if unknown:
        return f"has no level `{unknown[0]}`. {_advice(unknown[0], column.levels, 'levels')}"
    return None


def _advice(given: str, known: Sequence[str], noun: str) -> str:
    by_folded = {name.casefold(): name for name in known}
    if close := difflib.get_close_matches(given.casefold(), by_folded, n=1):
        return f"Did you mean `{by_folded[close[0]]}`?"
    if not known:
        return f"It has no {noun}."
    return f"Its {noun} {'include' if len(known) > 10 else 'are'} {', '.join(known[:10])}."
