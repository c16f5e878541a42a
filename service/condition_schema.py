"""How a request spells a condition on a feature."""

from typing import Any

from marshmallow import Schema, ValidationError, fields, post_load, validate

from liftgrove.conditions import Condition, Level
from service.spec_schema import Flag

MAX_LEVELS = 10_000


class LevelField(fields.Field[Level]):
    """A category's level or a boolean. A whole number stands for the level spelt like it."""

    def _deserialize(self, value: Any, *_: Any, **__: Any) -> Level:
        if isinstance(value, str | bool):
            return value
        if isinstance(value, int):
            return str(value)
        raise ValidationError("Give a level as text, or true or false.")


def _bound(description: str) -> fields.Float:
    return fields.Float(allow_none=True, metadata={"description": description})


def _levels(level: fields.Field[Any], description: str) -> fields.List[Any]:
    length = validate.Length(max=MAX_LEVELS)
    return fields.List(
        level, allow_none=True, validate=length, metadata={"description": description}
    )


class ConditionSchema(Schema):
    feature = fields.String(required=True)
    above = _bound("A number must be greater than this.")
    at_least = _bound("A number must be this or greater.")
    below = _bound("A number must be less than this.")
    at_most = _bound("A number must be this or less.")
    one_of = _levels(
        LevelField(metadata={"type": ["string", "boolean", "integer"]}),
        "The levels or booleans that match. An empty list with `missing` means `is missing`.",
    )
    none_of = _levels(fields.String(), "Every other level matches, even one never seen before.")
    missing = Flag("Whether a missing value matches.", load_default=False)

    @post_load
    def build(self, data: dict[str, Any], **_: Any) -> Condition:
        for name in ("one_of", "none_of"):
            if data.get(name) is not None:
                data[name] = tuple(data[name])
        return Condition(**data)
