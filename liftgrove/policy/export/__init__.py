"""A policy in the language of another system, giving every unit the arm that the service does."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import msgspec

from liftgrove.errors import InputError
from liftgrove.policy.export import flags
from liftgrove.policy.export.plan import Plan
from liftgrove.policy.export.sql import sql
from liftgrove.policy.export.words import words
from liftgrove.policy.query import Rule
from liftgrove.policy.results import Policy
from liftgrove.policy.rules import rules_of

Format = Literal["text", "json", "sql", "growthbook", "flagd", "launchdarkly", "unleash"]

DEFAULT_FLAG = "liftgrove-policy"

_FLAG_WRITERS = {
    "growthbook": flags.growthbook,
    "flagd": flags.flagd,
    "launchdarkly": flags.launchdarkly,
    "unleash": flags.unleash,
}
# Column names that a system would read as a path, an operator or a field of its own.
_MISREAD = {
    "growthbook": r"\.|^\$",
    "flagd": r"\.|^\$flagd$|^targetingKey$",
    "launchdarkly": r"^(kind|key|name|anonymous|_meta)$",
    "unleash": r"^(userId|sessionId|remoteAddress|environment|appName|currentTime)$",
}
# Names that it cannot take even when asked to.
_UNWRITABLE = {"unleash": r'"|\\$', "sql": r"\x00"}


@dataclass(frozen=True)
class Export:
    text: str
    media_type: str


def export(
    policy: Policy,
    format: Format,
    attributes: Mapping[str, str] | None = None,
    flag: str = DEFAULT_FLAG,
) -> Export:
    """`attributes` maps columns to the target's names for them, which are used as they stand."""
    if format == "text":
        return Export(words(policy), "text/plain")
    if policy.ranking is not None:
        if format == "json":
            return _json({"kind": "ranking", "arms": policy.arms, "ranking": policy.ranking})
        detail = (
            "A ranking needs the model, so no other system can run it. "
            "Get its actions from the predictions endpoint, or ask for a tree."
        )
        raise InputError("cannot_export", detail, "format")
    names = _attribute_names(policy, format, attributes or {})
    rules = tuple(map(_without_empty_tests, rules_of(policy)))
    plan = Plan(flag, policy.arms, rules, policy.feature_kinds, names)
    if format == "json":
        return _json(_own_format(plan))
    if format == "sql":
        return Export(sql(plan), "text/plain")
    return _json(_FLAG_WRITERS[format](plan))


def _own_format(plan: Plan) -> dict[str, Any]:
    """What a query of kind `rule` takes, so a rule can be measured on another experiment."""
    rules, default = plan.shortest()
    written = msgspec.to_builtins(rules)
    for rule in written:
        rule["conditions"] = [
            {key: value for key, value in condition.items() if value is not None}
            | {"feature": plan.attributes[condition["feature"]]}
            for condition in rule["conditions"]
        ]
    return {"kind": "rule", "rules": written, "otherwise": default}


def _json(document: Any) -> Export:
    text = msgspec.json.format(msgspec.json.encode(document)).decode()
    return Export(text + "\n", "application/json")


def _without_empty_tests(rule: Rule) -> Rule:
    tests = [c for c in rule.conditions if c.rejected_values() or not c.missing]
    return replace(rule, conditions=tuple(tests))


def _attribute_names(policy: Policy, format: Format, given: Mapping[str, str]) -> dict[str, str]:
    names = {column: given.get(column, column) for column in policy.feature_kinds}
    if len(set(names.values())) < len(names):
        raise InputError("bad_attributes", "Two columns map to one attribute.", "attributes")
    misread, unwritable = _MISREAD.get(format), _UNWRITABLE.get(format)
    refused = {
        column: "unit_" + column if column.isalnum() else re.sub(r"\W+", "_", column)
        for column, name in names.items()
        if (misread and column not in given and re.search(misread, name))
        or (unwritable and re.search(unwritable, name))
    }
    if refused:
        detail = (
            f"The {format} format would misread the name of `{'`, `'.join(refused)}`. Say which "
            f"attribute holds each, such as attributes={msgspec.json.encode(refused).decode()}."
        )
        raise InputError("needs_attributes", detail, "attributes")
    return names
