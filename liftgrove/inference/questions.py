"""What a caller may ask of a fitted version, and the checks that need no data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from liftgrove.conditions import Condition, check_conditions, find_column
from liftgrove.errors import InputError
from liftgrove.experiment import Feature


@dataclass(frozen=True, slots=True)
class Segment:
    """The units that meet all of `conditions`."""

    conditions: tuple[Condition, ...]
    name: str | None = None


@dataclass(frozen=True, slots=True)
class SegmentQuestion:
    """A `metric` of None means the primary one, here and below."""

    segments: tuple[Segment, ...]
    metric: str | None = None


@dataclass(frozen=True, slots=True)
class DifferenceQuestion:
    """Each segment is set against `versus`, or else against all other units."""

    segments: tuple[Segment, ...]
    population_share: float
    versus: Segment | None = None
    metric: str | None = None


@dataclass(frozen=True, slots=True)
class RankingQuestion:
    feature: str
    first: Literal["high", "low"] = "high"
    metric: str | None = None


@dataclass(frozen=True, slots=True)
class ProjectionQuestion:
    """`missing` says whether units with a missing value are dropped, or flagged by a term."""

    features: tuple[str, ...]
    missing: Literal["drop", "flag"] = "drop"
    target: Literal["everyone", "overlap"] = "everyone"
    metric: str | None = None


def metric_position(name: str | None, metrics: Sequence[str]) -> int:
    if name is not None and name not in metrics:
        detail = f"`{name}` is not a metric of this version. It has {', '.join(metrics)}."
        raise InputError("unknown_metric", detail, "metric")
    return 0 if name is None else metrics.index(name)


def feature_positions(names: Sequence[str], columns: Sequence[Feature], field: str) -> list[int]:
    return [columns.index(find_column(name, columns, field)) for name in dict.fromkeys(names)]


def ranked_position(name: str, columns: Sequence[Feature]) -> int:
    column = find_column(name, columns, "feature")
    if column.kind == "category":
        detail = f"`{name}` is a category, whose levels have no order. Ask for segments instead."
        raise InputError("unordered_feature", detail, "feature")
    return columns.index(column)


def checked_segment(segment: Segment, columns: Sequence[Feature], field: str) -> Segment:
    return Segment(check_conditions(segment.conditions, columns, field), segment.name)
