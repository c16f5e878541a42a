"""How a request spells a policy query, and an export."""

import json
from typing import Any, get_args

from marshmallow import Schema, ValidationError, fields, post_load, validate

from liftgrove.policy.export import DEFAULT_FLAG, Format
from liftgrove.policy.query import Budget, Cost, Guardrail, Kind, PolicyQuery, Rule
from service.condition_schema import ConditionSchema
from service.spec_schema import Flag

# Far beyond real use, and small enough that no product or square of amounts overflows.
LARGEST_AMOUNT = 1e50
MOST_ITEMS = 100

_AMOUNT = validate.Range(0, LARGEST_AMOUNT)
_POSITIVE = validate.Range(0, LARGEST_AMOUNT, min_inclusive=False)
_FEW = validate.Length(max=MOST_ITEMS)
_ONE_COST = [{"type": "number"}, {"type": "string"}]


def _about(description: str, **schema: Any) -> dict[str, Any]:
    return {"description": description, **schema}


class CostField(fields.Field[Cost | dict[str, Cost]]):
    def _deserialize(self, value: Any, *_: Any, **__: Any) -> Cost | dict[str, Cost]:
        if isinstance(value, dict):
            return {arm: self._one(cost) for arm, cost in value.items()}
        return self._one(value)

    def _one(self, cost: Any) -> Cost:
        amount = fields.Float(validate=validate.Range(-LARGEST_AMOUNT, LARGEST_AMOUNT))
        return cost if isinstance(cost, str) else amount.deserialize(cost)


class BudgetSchema(Schema):
    share = fields.Float(
        allow_none=True,
        validate=validate.Range(
            0, 1, error="A share lies between 0 and 1. For money, give `spend` per unit."
        ),
        metadata=_about("The largest share of units that may be treated."),
    )
    spend = fields.Float(
        allow_none=True,
        validate=_AMOUNT,
        metadata=_about(
            "The most that may be spent per unit, averaged over treated and untreated."
        ),
    )

    @post_load
    def build(self, data: dict[str, Any], **_: Any) -> Budget:
        return Budget(**data)


class BudgetField(fields.Field[Budget]):
    def _deserialize(self, value: Any, *_: Any, **__: Any) -> Budget:
        return BudgetSchema().load({"share": value} if isinstance(value, int | float) else value)


class GuardrailSchema(Schema):
    metric = fields.String(required=True, metadata=_about("A further metric named in the spec."))
    max_drop = fields.Float(
        required=True,
        validate=_AMOUNT,
        metadata=_about("How much it may worsen among the treated, in its own units."),
    )

    @post_load
    def build(self, data: dict[str, Any], **_: Any) -> Guardrail:
        return Guardrail(**data)


class RuleSchema(Schema):
    conditions = fields.List(fields.Nested(ConditionSchema), required=True, validate=_FEW)
    action = fields.String(required=True, metadata=_about("An arm's label."))

    @post_load
    def build(self, data: dict[str, Any], **_: Any) -> Rule:
        return Rule(tuple(data["conditions"]), data["action"])


class PolicyQuerySchema(Schema):
    kind = fields.String(
        validate=validate.OneOf(get_args(Kind)),
        metadata=_about("By default `rule` if `rules` is given, and otherwise `tree`."),
    )
    depth = fields.Integer(
        strict=True,
        allow_none=True,
        validate=validate.Range(min=0),
        metadata=_about("The most splits on a path. Left out, it is chosen by cross-validation."),
    )
    cost = CostField(
        metadata=_about(
            "What treating a unit costs beyond the control: a number, a column, or one per arm.",
            anyOf=[*_ONE_COST, {"type": "object", "additionalProperties": {"anyOf": _ONE_COST}}],
        )
    )
    value = fields.Float(
        validate=_POSITIVE, metadata=_about("The worth of one unit of outcome. By default 1.")
    )
    budget = BudgetField(
        allow_none=True,
        metadata=_about(
            "The largest share of units to treat, or `{share}`, or `{spend}` per unit.",
            type=["number", "object"],
        ),
    )
    lower_is_better = Flag("By default as the spec says of the outcome.", allow_none=True)
    features = fields.List(
        fields.String(), allow_none=True, metadata=_about("The features that a tree may use.")
    )
    min_segment = fields.Float(
        allow_none=True,
        validate=_POSITIVE,
        metadata=_about("A leaf's least size: below 1 a share of units, or else a number of them."),
    )
    guardrails = fields.List(fields.Nested(GuardrailSchema), validate=_FEW)
    rules = fields.List(
        fields.Nested(RuleSchema),
        allow_none=True,
        metadata=_about("Your own rules, only to be measured. The first that matches decides."),
    )
    otherwise = fields.String(
        allow_none=True, metadata=_about("The arm where no rule matches. By default the control.")
    )

    @post_load
    def build(self, data: dict[str, Any], **_: Any) -> PolicyQuery:
        if data.get("features") is not None:
            data["features"] = sorted(set(data["features"]))
        data.setdefault("kind", "tree" if data.get("rules") is None else "rule")
        data |= {name: tuple(value) for name, value in data.items() if isinstance(value, list)}
        return PolicyQuery(**data)


class AttributesField(fields.Field[dict[str, str]]):
    def _deserialize(self, value: Any, *_: Any, **__: Any) -> dict[str, str]:
        try:
            parsed = json.loads(value)
        except (ValueError, RecursionError):
            raise ValidationError('Give a JSON object, such as {"column": "attribute"}.') from None
        name = fields.String(validate=validate.Regexp(r"\A[^\x00-\x1f\ud800-\udfff]+\Z"))
        return fields.Dict(keys=name, values=name).deserialize(parsed)


class ExportSchema(Schema):
    format = fields.String(load_default="json", validate=validate.OneOf(get_args(Format)))
    attributes = AttributesField(
        metadata=_about("A JSON object from columns to the target's attributes.", type="string")
    )
    flag = fields.String(
        load_default=DEFAULT_FLAG,
        validate=validate.Regexp(r"\A[A-Za-z0-9][\w.-]{0,99}\Z"),
        metadata=_about("The flag's key."),
    )
