"""A policy's rules, reshaped for systems that each lack some way of saying them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from liftgrove.conditions import Condition, Level, merge
from liftgrove.errors import LimitError
from liftgrove.policy.query import Rule
from liftgrove.policy.results import FeatureKind

Conditions = tuple[Condition, ...]

MAX_CASES = 500
LARGEST = 1e308


@dataclass(frozen=True)
class Case:
    """One leaf of a decision tree that gives the same arms as the rules.

    `region` is exactly its units. `tests` match no missing value, and suffice to pick the leaf
    once all earlier cases have been ruled out.
    """

    region: Conditions
    tests: Conditions
    action: str


@dataclass(frozen=True)
class Plan:
    """First-match `rules`, of which the last takes all who are left, under the target's names."""

    flag: str
    arms: tuple[str, ...]
    rules: tuple[Rule, ...]
    kinds: Mapping[str, FeatureKind]
    attributes: Mapping[str, str]

    def shortest(self) -> tuple[list[Rule], str]:
        """The rules that cannot be left to the default arm, each with a condition, and that arm."""
        rules = list(self.rules)
        while len(rules) > 1 and not all(rule.conditions for rule in rules[:-1]):
            rules.pop()
        default = self.arms[0] if rules[-1].conditions else rules.pop().action
        kept: list[Rule] = []
        for rule in reversed(rules):
            shields = any(overlap(rule.conditions, later.conditions) for later in kept)
            if rule.action != default or shields:
                kept.insert(0, rule)
        return kept, default

    def cases(self) -> list[Case]:
        cases = []
        for case in _cases(self.rules, (), ()):
            cases.append(case)
            check_size(len(cases))
        return cases

    def present(self, condition: Condition) -> Condition:
        """The values that a condition accepts, as bounds or as a set, with nothing that is missing.

        The service reads empty text and NaN as missing, which the other systems do not.
        """
        kind, present = self.kinds[condition.feature], replace(condition, missing=False)
        if kind == "category" and condition.one_of is None:
            return replace(present, none_of=(*(condition.none_of or ()), ""))
        if kind == "boolean" and condition.one_of is None:
            return replace(present, one_of=(False, True))
        return replace(present, at_least=-LARGEST) if condition.accepts_any_value else present

    def rejected(self, condition: Condition) -> list[Condition]:
        return [self.present(part) for part in condition.rejected_values()]


def check_size(cases: int) -> None:
    if cases > MAX_CASES:
        detail = f"This format would need over {MAX_CASES} rules. Use fewer or simpler rules."
        raise LimitError("export_too_large", detail, "format")


def with_numbers(levels: Sequence[Level]) -> list[Level | int]:
    """A level such as `7` may reach a flag system as text or as a number."""
    digits = [level for level in levels if isinstance(level, str) and _is_plain_integer(level)]
    return [*levels, *map(int, digits)]


def _is_plain_integer(text: str) -> bool:
    digits = text.removeprefix("-")
    return digits.isdecimal() and len(digits) < 16 and str(int(text)) == text


def overlap(first: Conditions, second: Conditions) -> bool:
    return not any(c.accepts_no_value and not c.missing for c in merge((*first, *second)))


def _questions(condition: Condition) -> Iterator[tuple[Condition, Condition]]:
    """The single tests that settle a condition: each as its side without missing, then the rest."""
    for rejected in condition.rejected_values():
        others = rejected.rejected_values() or [Condition(condition.feature, one_of=())]
        if condition.missing:
            yield rejected, replace(others[0], missing=True)
        else:
            yield others[0], replace(rejected, missing=True)
    if not condition.missing and not condition.rejected_values():
        yield Condition(condition.feature), Condition(condition.feature, one_of=(), missing=True)


def _cases(rules: Sequence[Rule], region: Conditions, tests: Conditions) -> Iterator[Case]:
    """Asks the question that cuts through the fewest rules, which rebuilds a tree as it was."""
    rules = [rule for rule in rules if overlap(rule.conditions, region)]
    open_questions = [
        (yes, no)
        for condition in rules[0].conditions
        for yes, no in _questions(condition)
        if overlap((yes,), region) and overlap((no,), region)
    ]
    if not open_questions or len({rule.action for rule in rules}) == 1:
        yield Case(region, tests, rules[0].action)
        return

    def rules_cut(question: tuple[Condition, Condition]) -> int:
        return sum(all(overlap(r.conditions, (*region, side)) for side in question) for r in rules)

    yes, no = min(open_questions, key=rules_cut)
    yield from _cases(rules, merge((*region, yes)), merge((*tests, yes)))
    yield from _cases(rules, merge((*region, no)), tests)
