"""How a request spells a question about a version."""

from collections.abc import Callable
from typing import Any, ClassVar, get_args

from marshmallow import Schema, fields, post_load, validate

from liftgrove.inference.approaches import Approach
from liftgrove.inference.comparison import TreeQuestion
from liftgrove.inference.questions import (
    ProjectionQuestion,
    RankingQuestion,
    Segment,
    SegmentQuestion,
)
from liftgrove.inference.subgroups import SubgroupOptions
from service.condition_schema import ConditionSchema
from service.spec_schema import Flag

MOST_ITEMS = 100
MOST_LEAVES = 64

_SOME = validate.Length(min=1, max=MOST_ITEMS)


def _about(description: str) -> dict[str, Any]:
    return {"metadata": {"description": description}}


def _metric() -> fields.String:
    return fields.String(allow_none=True, **_about("By default the primary metric."))


class _Builder(Schema):
    builds: ClassVar[Callable[..., Any]]

    @post_load
    def build(self, data: dict[str, Any], **_: Any) -> Any:
        lists = {name: tuple(value) for name, value in data.items() if isinstance(value, list)}
        return type(self).builds(**data | lists)


class SegmentSchema(_Builder):
    builds = Segment
    conditions = fields.List(
        fields.Nested(ConditionSchema), required=True, validate=validate.Length(max=MOST_ITEMS)
    )
    name = fields.String(allow_none=True, validate=validate.Length(max=200))


class SegmentQuestionSchema(_Builder):
    builds = SegmentQuestion
    segments = fields.List(fields.Nested(SegmentSchema), required=True, validate=_SOME)
    metric = _metric()


class DifferenceQuestionSchema(Schema):
    segments = fields.List(fields.Nested(SegmentSchema), required=True, validate=_SOME)
    versus = fields.Nested(SegmentSchema, allow_none=True, **_about("By default all other units."))
    population_share = fields.Float(
        validate=validate.Range(0, 1, min_inclusive=False),
        **_about("The share of the population that the data cover. By default the spec's."),
    )
    metric = _metric()


class RankingQuestionSchema(_Builder):
    builds = RankingQuestion
    feature = fields.String(required=True, **_about("A number or a boolean."))
    first = fields.String(
        validate=validate.OneOf(["high", "low"]),
        **_about("Which values rank first. By default high."),
    )
    metric = _metric()


class ProjectionQuestionSchema(_Builder):
    builds = ProjectionQuestion
    features = fields.List(fields.String(), required=True, validate=_SOME)
    missing = fields.String(
        validate=validate.OneOf(["drop", "flag"]),
        **_about("Drop units with a missing value (the default), or give them a term."),
    )
    target = fields.String(validate=validate.OneOf(["everyone", "overlap"]))
    metric = _metric()


class SubgroupOptionsSchema(_Builder):
    builds = SubgroupOptions
    features = fields.List(fields.String(), allow_none=True, **_about("What rules may use."))
    max_leaves = fields.Integer(strict=True, validate=validate.Range(2, MOST_LEAVES))
    min_share = fields.Float(validate=validate.Range(0, 0.5), **_about("A leaf's least size."))
    adjusted = Flag("False uses raw outcomes, not variance-reduced scores.")


class TreeQuestionSchema(_Builder):
    builds = TreeQuestion
    approaches = fields.List(
        fields.String(validate=validate.OneOf(get_args(Approach))),
        validate=validate.Length(min=1, max=len(get_args(Approach))),
        **_about("By default all five."),
    )
    min_leaf = fields.Integer(
        strict=True,
        allow_none=True,
        validate=validate.Range(2, 10**9),
        **_about("The fewest units per arm in a leaf."),
    )
