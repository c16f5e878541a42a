"""A flag whose value is the arm's label, as each flag system's own SDK loads it."""

from itertools import product
from typing import Any

from liftgrove.conditions import Condition
from liftgrove.errors import InputError
from liftgrove.policy.export.plan import Plan, check_size, with_numbers
from liftgrove.policy.query import Rule

Json = dict[str, Any]


def growthbook(plan: Plan) -> Json:
    operators = {">": "$gt", ">=": "$gte", "<": "$lt", "<=": "$lte"}

    def accepts(present: Condition) -> Json:
        test: Json
        if plan.kinds[present.feature] == "number":
            test = {"$type": "number"} | {operators[sign]: at for sign, at in present.bounds}
        elif present.none_of:
            test = {"$exists": True, "$not": {"$in": with_numbers(present.none_of)}}
        else:
            test = {"$in": with_numbers(present.one_of or ())}
        return {plan.attributes[present.feature]: test}

    def test(condition: Condition) -> Json:
        if not condition.missing:
            return accepts(plan.present(condition))
        return {"$nor": [accepts(part) for part in plan.rejected(condition)]}

    rules, default = plan.shortest()
    forced = [
        {"condition": {"$and": [test(c) for c in rule.conditions]}, "force": rule.action}
        for rule in rules
    ]
    return {"features": {plan.flag: {"defaultValue": default, "rules": forced}}}


def flagd(plan: Plan) -> Json:
    def accepts(present: Condition) -> Json:
        value = {"var": plan.attributes[present.feature]}
        if present.one_of:
            return {"in": [value, with_numbers(present.one_of)]}
        tests: list[Json] = [{sign: [value, at]} for sign, at in present.bounds]
        if present.none_of:
            tests.append({"!": [{"in": [value, with_numbers(present.none_of)]}]})
        # JsonLogic would compare a missing value as 0.
        return {"and": [{"!==": [value, None]}, *tests]}

    def test(condition: Condition) -> Json:
        if not condition.missing:
            return accepts(plan.present(condition))
        return {"!": [{"or": [accepts(part) for part in plan.rejected(condition)]}]}

    rules, default = plan.shortest()
    flag: Json = {
        "state": "ENABLED",
        "variants": {arm: arm for arm in plan.arms},
        "defaultVariant": default,
    }
    if rules:
        branches = [({"and": [test(c) for c in rule.conditions]}, rule.action) for rule in rules]
        flag["targeting"] = {"if": [*(part for pair in branches for part in pair), default]}
    return {"flags": {plan.flag: flag}}


def launchdarkly(plan: Plan) -> Json:
    """No clause ever matches a missing attribute, so such units are left to fall through."""
    operators = {
        ">": "greaterThan", ">=": "greaterThanOrEqual", "<": "lessThan", "<=": "lessThanOrEqual"
    }  # fmt: skip

    def clauses(present: Condition) -> list[Json]:
        attribute = plan.attributes[present.feature]
        if attribute == present.feature and attribute.startswith("/"):
            attribute = "/" + attribute.replace("~", "~0").replace("/", "~1")
        tests = [{"op": operators[sign], "values": [at]} for sign, at in present.bounds]
        if levels := present.one_of or present.none_of:
            tests.append({"op": "in", "values": with_numbers(levels)})
        common = {"contextKind": "user", "attribute": attribute, "negate": bool(present.none_of)}
        return [common | test for test in tests]

    rules, default = plan.shortest()
    if any(condition.missing for rule in rules for condition in rule.conditions):
        *cases, last = plan.cases()
        rules, default = [Rule(case.tests, case.action) for case in cases], last.action
        while rules and rules[-1].action == default:
            rules.pop()
    return {
        "key": plan.flag,
        "version": 1,
        "on": True,
        "salt": plan.flag,
        "variations": list(plan.arms),
        "offVariation": 0,
        "rules": [
            {
                "id": f"rule-{number}",
                "variation": plan.arms.index(rule.action),
                "clauses": [part for c in rule.conditions for part in clauses(plan.present(c))],
            }
            for number, rule in enumerate(rules, start=1)
        ],
        "fallthrough": {"variation": plan.arms.index(default)},
    }


def unleash(plan: Plan) -> Json:
    """Enabled for the treated, with their arm as the variant. No strategy can say "not these"."""
    control = plan.arms[0]
    rules, default = plan.shortest()
    rules.append(Rule((), default))
    if any(rule.action == control for rule in rules[:-1]):
        rules = [Rule(case.region, case.action) for case in plan.cases()]
    strategies: list[Json] = []
    for rule in rules:
        if rule.action == control:
            continue
        for choice in product(*(_unleash_choices(plan, c) for c in rule.conditions)):
            strategies.append(
                {
                    "name": "flexibleRollout",
                    "parameters": {"rollout": "100", "stickiness": "default", "groupId": plan.flag},
                    "constraints": [constraint for part in choice for constraint in part],
                    "variants": [{"name": rule.action, "weight": 1000, "stickiness": "default"}],
                }
            )
            check_size(len(strategies))
    # An enabled flag with no strategy would be on for everyone.
    feature = {"name": plan.flag, "enabled": bool(strategies), "strategies": strategies}
    return {"version": 2, "features": [feature]}


def _unleash_choices(plan: Plan, condition: Condition) -> list[list[Json]]:
    """Lists of constraints, any one of which must hold in full. Inverted ones match missing."""
    operators = {">": "NUM_GT", ">=": "NUM_GTE", "<": "NUM_LT", "<=": "NUM_LTE"}
    name = {"contextName": plan.attributes[condition.feature]}
    exists = name | {"operator": "STR_STARTS_WITH", "values": [""]}

    def accepts(present: Condition) -> list[Json]:
        if present.bounds:
            return [
                name | {"operator": operators[s], "value": repr(at)} for s, at in present.bounds
            ]
        values = [
            text for level in present.one_of or present.none_of or () for text in _texts(level)
        ]
        if present.one_of:
            return [name | {"operator": "IN", "values": values}]
        return [exists, name | {"operator": "NOT_IN", "values": values}]

    if not condition.missing:
        return [accepts(plan.present(condition))]
    if plan.kinds[condition.feature] == "category" and condition.one_of is not None:
        listed = Condition(condition.feature, one_of=(*condition.one_of, ""))
        return [accepts(listed), [exists | {"inverted": True}]]
    rejected = [accepts(part)[0] for part in plan.rejected(condition)]
    return [[constraint | {"inverted": True} for constraint in rejected]]


def _texts(level: str | bool) -> list[str]:
    """Unleash compares text, and its SDKs spell a boolean in either case."""
    if isinstance(level, bool):
        return [str(level).lower(), str(level)]
    if level.endswith("\\"):
        detail = f"Unleash cannot match `{level}`, a value that ends in a backslash."
        raise InputError("cannot_export", detail, "format")
    return [level]
