"""Refusing a spec from the datasets' summaries alone, before any work is queued.

What depends on the rows that a filter keeps is left for `prepare`, which raises the same errors.
"""

from collections.abc import Iterator, Mapping

from liftgrove.errors import InputError
from liftgrove.spec import EventsSpec, MetricSpec, Role, RowFilter, Spec
from liftgrove.tables.arms import order_arms, per_arm, propensity_columns, too_many_arms
from liftgrove.tables.features import is_category
from liftgrove.tables.labels import TRUTH, counted, fold, listed, names_an_experiment, quoted
from liftgrove.tables.numbers import NO_NUMBER
from liftgrove.tables.summary import Column, Summary
from liftgrove.tables.table import check_values

METRIC_FIELDS: dict[Role, str] = {
    "primary": "outcome",
    "secondary": "secondary",
    "guardrail": "guardrails",
}


def check_spec(spec: Spec, summaries: Mapping[str, Summary]) -> None:
    summary = summaries[spec.dataset]
    roles = [(field, summary.find(name, field)) for field, name in named_columns(spec)]
    _check_filter(spec.where, summary, "where")
    _check_design(spec, roles)
    _check_arms(spec, summary)
    events = None if spec.events is None else summaries[spec.events.dataset]
    if spec.events is not None and events is not None:
        _check_events(spec, spec.events, summary, events)
    labels = [metric.label for _, metric in spec.metrics]
    if len(set(labels)) < len(labels):
        detail = f"Two of the metrics {listed(labels)} have one name. Give each its own `name`."
        raise InputError("repeated_metric", detail, "secondary")
    for role, metric in spec.metrics:
        source = events if events is not None and from_events(metric, summary, events) else summary
        columns = _check_metric(spec, metric, source, METRIC_FIELDS[role])
        if source is summary and metric.aggregate != "count":
            roles += [(METRIC_FIELDS[role], column) for column in columns]
    _check_features(spec, roles)
    if not spec.where:
        _check_one_experiment(summary, [column for _, column in roles])


def named_columns(spec: Spec) -> Iterator[tuple[str, str]]:
    """The field and the name of each column of the main dataset that is not a metric."""
    for field in ("treatment", "unit", "cluster", "weight", "strata", "time"):
        if (name := getattr(spec, field)) is not None:
            yield field, name
    if isinstance(spec.propensity, str):
        yield "propensity", spec.propensity
    elif spec.propensity:
        yield from (("propensity", name) for name in spec.propensity.values())
    yield from (("features", name) for name in spec.features)


def from_events(metric: MetricSpec, exposures: Summary, events: Summary) -> bool:
    """A metric is read from the events, unless only the exposures have its column."""
    return events.has(metric.column) or not exposures.has(metric.column)


def blank_outcomes(metric: MetricSpec, count: int, field: str, noun: str = "unit") -> InputError:
    return InputError(
        "blank_outcome",
        f"{quoted(metric.label)} is blank for {counted(count, noun)}. Say what a blank means by "
        f'giving the metric as {{"column": "{metric.column}", "blank": "zero"}}, as is usual for '
        'revenue after a join, or with "blank": "drop" to leave those out.',
        field,
    )


def blank_cells(field: str, name: str, count: int, first_row: int | None = None) -> InputError:
    place = "" if first_row is None else f", the first being row {first_row:,}"
    return InputError(
        "blank_cells",
        f"Column {quoted(name)} is blank in {counted(count, 'row')}{place}. Fill them in, remove "
        "them (a row of units or totals is a common cause), or pick the others with `where`.",
        field,
    )


def several_experiments(name: str, levels: tuple[str, ...]) -> InputError:
    return InputError(
        "several_experiments",
        f"Column {quoted(name)} shows more than one experiment: {listed(levels)}. Pick one with "
        f'"where": {{"{name}": "{levels[0]}"}}, or set `strata` to it to pool them.',
        "where",
    )


def _check_filter(where: RowFilter, summary: Summary, field: str) -> None:
    for name, wanted in where.items():
        if (levels := summary.find(name, field).levels) is not None:
            check_values(name, wanted, levels, field)


def _check_design(spec: Spec, roles: list[tuple[str, Column]]) -> None:
    if spec.assignment == "observational":
        for field in ("allocation", "propensity", "strata"):
            if getattr(spec, field) is not None:
                detail = (
                    f"`{field}` describes a randomised test. For observational data, leave it out "
                    "and list whatever decided the arms in `features`."
                )
                raise InputError("not_randomized", detail, field)
    if spec.allocation is not None and spec.propensity is not None:
        raise InputError("two_plans", "Give `allocation` or `propensity`, not both.", "allocation")
    for field, column in roles if not spec.where else ():
        if field in ("weight", "propensity"):
            _require_numbers(column, field)
        if field == "time" and column.kind not in ("time", "number"):
            detail = (
                f"Column {quoted(column.name)} holds neither dates nor numbers. Write times like "
                "2024-01-31T09:30:00Z, or give named phases as `strata`."
            )
            raise InputError("not_a_time", detail, field)
        if column.missing and field in ("treatment", "cluster", "weight", "time", "propensity"):
            raise blank_cells(field, column.name, column.missing)


def _check_arms(spec: Spec, summary: Summary) -> None:
    levels = summary.find(spec.treatment).levels
    if spec.where:
        if levels is not None and (spec.control is not None or len(levels) < 2):
            order_arms(spec, _with_control(spec, levels))
        return
    if levels is None:
        raise too_many_arms(spec)
    arms = order_arms(spec, levels)
    propensity_columns(spec, arms)
    if spec.allocation is not None:
        per_arm(spec.allocation, arms, "allocation")


def _with_control(spec: Spec, levels: tuple[str, ...]) -> list[str]:
    """A few of the levels, among them the control if any is."""
    return sorted(levels, key=lambda level: fold(level) != fold(spec.control or ""))[:10]


def _check_events(spec: Spec, events: EventsSpec, exposures: Summary, summary: Summary) -> None:
    if spec.unit is None:
        raise InputError("no_unit", "Joining `events` needs `unit`, the column of ids.", "unit")
    summary.find(events.unit or spec.unit, "events.unit")
    _check_filter(events.where, summary, "events.where")
    if events.time is not None:
        summary.find(events.time, "events.time")
        if spec.time is None:
            raise InputError("no_time", "`events.time` needs `time`, the time of exposure.", "time")
    elif events.window_days is not None:
        raise InputError("no_time", "`window_days` needs `events.time`.", "events.time")
    dates = [column.name for column in summary.columns if column.dated]
    exposures_dated = spec.time is not None or any(column.dated for column in exposures.columns)
    if dates and exposures_dated and events.time is None and not events.ignore_time:
        detail = (
            f"The events have dates in {listed(dates)}, and those before a unit's exposure must "
            "not count. Set `time` and `events.time`, or set `events.ignore_time` to count every "
            "event."
        )
        raise InputError("no_time", detail, "events.time")


def _check_metric(spec: Spec, metric: MetricSpec, source: Summary, field: str) -> list[Column]:
    columns = [source.find(name, field) for name in metric.columns]
    _check_filter(metric.where, source, field)
    if metric.aggregate is not None and spec.unit is None:
        raise InputError("no_unit", "`aggregate` needs `unit`, the column of ids.", "unit")
    if metric.max_drop is not None and field != "guardrails":
        raise InputError("not_a_guardrail", "Only a guardrail can have `max_drop`.", field)
    if metric.cap is not None and metric.denominator is not None:
        detail = "A ratio cannot be capped, because capping one side of it would bias it."
        raise InputError("capped_ratio", detail, field)
    filtered = spec.where or metric.where or (spec.events is not None and spec.events.where)
    if filtered or metric.aggregate in ("count", "any"):
        return columns
    for column in columns:
        _require_numbers(column, field)
        one_row_each = metric.aggregate is None and spec.events is None
        if column.missing and metric.blank is None and one_row_each:
            raise blank_outcomes(metric, column.missing, field)
    return columns


def holds_numbers(column: Column) -> bool:
    """Whether the column has nothing but numbers, or words such as yes and no."""
    if column.kind in ("number", "boolean", "empty"):
        return True
    words = [level for level in column.levels or () if level not in NO_NUMBER]
    return bool(words) and all(fold(word) in (*TRUTH, "0", "1") for word in words)


def _require_numbers(column: Column, field: str) -> None:
    if not holds_numbers(column):
        examples = f" ({listed(column.levels, 3)})" if column.levels else ""
        cause = column.problem or f"Column {quoted(column.name)} holds text{examples}."
        raise InputError("not_a_number", f"{cause} `{field}` needs numbers or true/false.", field)


def _check_features(spec: Spec, roles: list[tuple[str, Column]]) -> None:
    if unlisted := [name for name in spec.categorical if name not in spec.features]:
        detail = f"`categorical` names {listed(unlisted)}, which `features` does not."
        raise InputError("not_a_feature", detail, "categorical")
    (_, treatment), *others = roles
    for field, column in others:
        if column is treatment:
            detail = f"Column {quoted(column.name)} is the treatment, so it cannot be in `{field}`."
            raise InputError("column_used_twice", detail, field)
    taken = {column.name: field for field, column in others if field in METRIC_FIELDS.values()}
    features = [column for field, column in roles if field == "features"]
    for name, column in zip(spec.features, features, strict=True):
        if column.name in taken:
            detail = (
                f"Column {quoted(name)} is already in `{taken[column.name]}`. Features must be "
                "other columns, measured before exposure."
            )
            raise InputError("column_used_twice", detail, "features")
        taken[column.name] = "features"
        if not spec.where:
            is_category(column, name in spec.categorical, "features")


def _check_one_experiment(summary: Summary, used: list[Column]) -> None:
    for column in summary.columns:
        several = column.levels is not None and len(column.levels) > 1
        if several and names_an_experiment(column.name) and column not in used:
            raise several_experiments(column.name, column.levels or ())
