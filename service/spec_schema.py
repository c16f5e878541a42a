"""The request that asks for a model version. It loads to a `Spec`."""

from collections.abc import Mapping
from typing import Any, get_args

import msgspec
from marshmallow import Schema, ValidationError, fields, post_load, pre_load, validate

from liftgrove.effects.options import Estimator
from liftgrove.spec import Aggregate, CheckName, MetricSpec, Spec
from liftgrove.tables.labels import number_label
from liftgrove.tables.limits import MAX_ARMS, MAX_COLUMNS, MAX_METRICS
from service.responses import schema_of

MOST_TREES = 20_000
LABEL_TYPES = ["string", "number", "boolean"]


def about(description: str, **schema: Any) -> dict[str, Any]:
    return {"description": description, **schema}


def column(description: str = "A column", *, required: bool = False) -> fields.String:
    named = validate.Length(min=1)
    return fields.String(required=required, validate=named, metadata=about(description))


def choice(options: Any, description: str) -> fields.String:
    return fields.String(validate=validate.OneOf(options), metadata=about(description))


def count(description: str, least: int, most: int) -> fields.Integer:
    bounds = validate.Range(least, most)
    return fields.Integer(strict=True, validate=bounds, metadata=about(description))


class Number(fields.Float):
    """Above zero, and never given as text."""

    def __init__(self, description: str, most: float, least: float = 0) -> None:
        bounds = validate.Range(least, most, min_inclusive=least > 0)
        super().__init__(validate=bounds, metadata=about(description))

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> float:
        if isinstance(value, str):
            raise self.make_error("invalid")
        return super()._deserialize(value, *args, **kwargs)


class Flag(fields.Boolean):
    """JSON's true or false, and never a number or text."""

    def __init__(self, description: str, **options: Any) -> None:
        super().__init__(metadata=about(description), **options)

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> bool:
        if not isinstance(value, bool):
            raise self.make_error("invalid")
        return value


class Label(fields.Field):
    """A value of a column, as text, whether it was sent as text, a number or a boolean."""

    def _deserialize(self, value: Any, *_: Any, **__: Any) -> Any:
        if isinstance(value, bool):
            return "true" if value else "false"
        if not isinstance(value, str | int | float):
            raise ValidationError("Must be text, a number or a boolean.")
        return number_label(value) if isinstance(value, float) else str(value)


class Labels(Label):
    def _deserialize(self, value: Any, *_: Any, **__: Any) -> Any:
        if value == []:
            raise ValidationError("Must have at least one value.")
        return [
            Label._deserialize(self, v) for v in (value if isinstance(value, list) else [value])
        ]


def row_filter(description: str) -> fields.Dict:
    label = {"type": LABEL_TYPES}
    values = Labels(metadata={"anyOf": [label, {"type": "array", "items": label, "minItems": 1}]})
    return fields.Dict(column(), values, metadata=about(description))


class Part(Schema):
    def on_bind_field(self, field_name: str, field_obj: fields.Field) -> None:
        field_obj.allow_none = not field_obj.required

    @pre_load
    def null_is_absent(self, given: Any, **_: Any) -> Any:
        """So that the spec which a version shows can be sent again."""
        if not isinstance(given, Mapping):
            return given
        return {k: v for k, v in given.items() if v is not None or k not in self.fields}


class MetricSchema(Part):
    column = column("The outcome, or a ratio's numerator", required=True)
    name = fields.String(validate=validate.Length(min=1), metadata=about("A name for results"))
    denominator = fields.String(metadata=about("A column that makes this a ratio of sums"))
    lower_is_better = Flag("Whether a fall is the good direction")
    blank = choice(("zero", "drop"), "What a unit without a value means")
    cap = Number("Cap values at this quantile of those above zero", 1, least=0.5)
    max_drop = fields.Float(
        validate=validate.Range(min=0), metadata=about("The most that a guardrail may worsen")
    )
    aggregate = choice(get_args(Aggregate), "How a unit's rows become one value")
    where = row_filter("The rows that count for this metric")


class Metric(fields.Field):
    """A column's name is short for a metric that has only `column`."""

    def __init__(self, *, required: bool = False) -> None:
        forms = [{"type": "string"}, schema_of(MetricSpec)]
        super().__init__(required=required, metadata={"anyOf": forms})

    def _deserialize(self, value: Any, *_: Any, **__: Any) -> Any:
        return value if isinstance(value, str) else MetricSchema().load(value)


class Propensity(fields.Field):
    def _deserialize(self, value: Any, *_: Any, **__: Any) -> Any:
        names = value.values() if isinstance(value, dict) else [value]
        if not all(isinstance(name, str) for name in names):
            raise ValidationError("Must be a column's name, or an object with one for each arm.")
        return value


class EventsSchema(Part):
    dataset = fields.String(required=True, metadata=about("The id of the dataset of events"))
    unit = column("Its column of ids, if not named as in the exposures")
    time = column("When each event happened. Events before exposure do not count")
    where = row_filter("The events that count")
    window_days = Number("How long after exposure events count", 36_500)
    ignore_time = Flag("Count every event, whenever it happened")


class ForestSchema(Part):
    trees = count("The number of trees", 2, MOST_TREES)
    min_leaf = count("The fewest rows of each arm in a leaf", 1, 10**7)
    mtry = count("The number of features tried at a split", 1, MAX_COLUMNS)
    sample_fraction = Number("The share of the units that each tree sees", 0.5)


def metrics(description: str) -> fields.List:
    limit = validate.Length(max=MAX_METRICS)
    return fields.List(Metric(), validate=limit, metadata=about(description))


class SpecSchema(Part):
    dataset = fields.String(required=True, metadata=about("The id of an uploaded dataset"))
    treatment = column("Each unit's arm", required=True)
    control = Label(metadata=about("The arm to compare the others with", type=LABEL_TYPES))
    outcome = Metric(required=True)
    features = fields.List(
        column(),
        required=True,
        validate=validate.Length(max=MAX_COLUMNS),
        error_messages={
            "required": "List the columns measured before exposure, or give [] for the average "
            "effect alone."
        },
        metadata=about("Columns measured before exposure"),
    )
    secondary = metrics("Further metrics to report")
    guardrails = metrics("Metrics that must not get worse")
    categorical = fields.List(column(), metadata=about("Features whose numbers are only labels"))
    unit = column("Each unit's id")
    cluster = column("The groups that were assigned together, or whose outcomes are related")
    weight = column("Sampling weights")
    strata = column("The blocks within which arms were drawn")
    time = column("The time of exposure")
    where = row_filter("The rows to analyse: for each column, the values to keep")
    events = fields.Nested(EventsSchema)
    allocation = fields.Dict(
        fields.String(),
        Number("A share, or any number in proportion to it", 1e12, least=1e-9),
        validate=validate.Length(2, MAX_ARMS),
        metadata=about("The planned share of each arm"),
    )
    propensity = Propensity(
        metadata=about(
            "The column with each row's chance of the treated arm, or a column for each arm",
            type=["string", "object"],
            additionalProperties={"type": "string"},
        )
    )
    assignment = choice(("randomized", "observational"), "How units came to be in their arms")
    waive = fields.List(
        choice(get_args(CheckName), "A health check"),
        metadata=about("Failed health checks to go on despite"),
    )
    population_share = Number("The share of the population that the data cover", 1)
    robustness_target = choice(("everyone", "treated"), "Whose effect the robustness is of")
    estimator = choice(get_args(Estimator), "How each unit's effect is estimated")
    forest = fields.Nested(ForestSchema)
    seed = count("Fixes every random choice", 0, 2**32 - 1)

    @post_load
    def build(self, given: dict[str, Any], **_: Any) -> Spec:
        return msgspec.convert(given, Spec)
