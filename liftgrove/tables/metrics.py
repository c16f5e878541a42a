"""One value per unit for each metric, from the unit's own rows or from its events."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from liftgrove.arrays import Floats, Ints
from liftgrove.errors import InputError
from liftgrove.experiment import Metric
from liftgrove.spec import Aggregate, EventsSpec, MetricSpec, Role, Spec
from liftgrove.tables.cells import Cells, mask
from liftgrove.tables.check import METRIC_FIELDS, blank_outcomes, holds_numbers
from liftgrove.tables.exposures import Exposures, Ledger, require_filled
from liftgrove.tables.labels import listed, quoted
from liftgrove.tables.table import Table
from liftgrove.tables.times import DAY

REWRITTEN_IDS = 0.01  # the share of events whose id may match a unit's only loosely


@dataclass(frozen=True)
class OwnedRows:
    """Rows, in order of time where that is known, and the unit that each belongs to."""

    rows: Table
    owner: Ints
    units: int


def join_events(
    spec: Spec, events: EventsSpec, table: Table, exposures: Exposures, ledger: Ledger
) -> OwnedRows:
    passing = table.passes(events.where, "events.where")
    rows = ledger.keep(events.dataset, table, passing, "filtered out")
    exposed = exposures.first.ids(spec.unit or "")
    ids = rows.ids(events.unit or spec.unit or "")
    owner = _match_ids(ids, exposed)
    rows, owner = ledger.keep(events.dataset, rows, owner >= 0, "never exposed"), owner[owner >= 0]
    if events.time is None or exposures.time is None:
        return OwnedRows(rows, owner, len(exposures.arm))

    time = rows.times(events.time, "events.time")
    require_filled(rows, np.isnan(time), events.time, "events.time")
    start = exposures.time[owner]
    if not (time % DAY).any():  # daily rows: the day of exposure counts
        start = start - start % DAY
    early = time < start
    late = time >= start + DAY * (events.window_days or np.inf)
    if early.all():
        detail = "Every event is before its unit's exposure. Check `time` and `events.time`."
        raise InputError("no_events", detail, "events.time")
    ledger.note(events.dataset, "before exposure", early.sum())
    ledger.note(events.dataset, "after the window", late.sum())
    counted = np.flatnonzero(~early & ~late)
    counted = counted[np.argsort(time[counted], kind="stable")]
    return OwnedRows(rows.take(counted), owner[counted], len(exposures.arm))


def _match_ids(ids: Cells, exposed: Cells) -> Ints:
    """Each event's unit, or -1. Refuses ids that one of the files has rewritten."""
    owner = pc.index_in(ids, exposed).fill_null(-1).to_numpy().astype(np.int64)
    strangers = ids.filter(owner < 0).drop_null()
    if (owner < 0).all():
        examples = exposed[:2].to_pylist(), strangers[:2].to_pylist()
    else:
        alike = pc.index_in(_loosely(strangers), _loosely(exposed))
        if len(alike) - alike.null_count <= REWRITTEN_IDS * len(ids):
            return owner
        examples = (
            exposed.take(alike.drop_null()[:2]).to_pylist(),
            strangers.filter(alike.is_valid())[:2].to_pylist(),
        )
    detail = (
        f"The ids do not match: the exposures have {listed(examples[0])}, and the events have "
        f"{listed(examples[1]) or 'none'}. Write them alike, with the same case and leading zeros."
    )
    raise InputError("no_matching_units", detail, "events.unit")


def _loosely(ids: Cells) -> Cells:
    return pc.ascii_lower(pc.ascii_ltrim(ids, "0"))


def read_metric(role: Role, spec: MetricSpec, source: OwnedRows) -> Metric:
    """NaN marks the units to drop."""
    field = METRIC_FIELDS[role]
    passing = source.rows.passes(spec.where, field)
    source = replace(source, rows=source.rows.take(passing), owner=source.owner[passing])
    columns = [_per_unit(spec, name, source, field) for name in spec.columns]
    blank = np.isnan(columns).any(axis=0)
    if blank.any() and spec.blank is None:
        raise blank_outcomes(spec, int(blank.sum()), field)
    if spec.blank == "zero":
        columns = [np.nan_to_num(values) for values in columns]
    values = np.where(blank & (spec.blank == "drop"), np.nan, columns[0])
    denominator = columns[1] if len(columns) > 1 else None
    return Metric(spec.label, values, "continuous", role, spec.lower_is_better, denominator)


def finish_metric(metric: Metric, spec: MetricSpec, arm: Ints) -> Metric:
    """Cap the values of the units that are kept, and say what kind they are."""
    if metric.denominator is not None:
        if metric.denominator.min() < 0 or not np.bincount(arm, metric.denominator).all():
            detail = (
                f"The denominator of {quoted(metric.name)} must never be negative, and must add "
                "up to more than zero in every arm."
            )
            raise InputError("bad_denominator", detail, METRIC_FIELDS[metric.role])
        return replace(metric, kind="ratio")
    values = metric.values
    if spec.cap is not None and (values > 0).any():
        # Among all values, the quantile of a sparse metric would be zero and erase it.
        cap = float(np.quantile(values[values > 0], spec.cap, method="lower"))
        metric = replace(metric, values=np.minimum(values, cap), cap=cap, uncapped=values)
    if values.min() < 0 or (values != np.rint(values)).any():
        return metric
    return replace(metric, kind="binary" if values.max() <= 1 else "count")


def _per_unit(spec: MetricSpec, name: str, source: OwnedRows, field: str) -> Floats:
    column = source.rows.summary.find(name, field)
    labels = not holds_numbers(column) and not column.problem
    if spec.aggregate == "count" or (spec.aggregate == "any" and (labels or column.codes)):
        values = np.where(mask(source.rows.ids(name).is_valid()), 1.0, np.nan)
    else:
        values = source.rows.numbers(name, field)
    filled = ~np.isnan(values)
    if spec.aggregate not in (None, "count", "any") and not filled.all():
        if spec.blank is None:
            raise blank_outcomes(spec, int((~filled).sum()), field, "row")
        if spec.blank == "zero":
            values, filled = np.nan_to_num(values), np.ones(len(values), bool)
    values, owner = values[filled], source.owner[filled]
    counts = np.bincount(owner, minlength=source.units)
    if spec.aggregate is None and counts.max() > 1:
        detail = (
            f"Some units have several rows of {quoted(name)}. Say how to combine them by giving "
            f'the metric as {{"column": "{name}", "aggregate": "sum"}}, or with mean, min, max, '
            "first, last, count or any."
        )
        raise InputError("no_aggregate", detail, field)
    return _aggregate(spec.aggregate or "sum", values, owner, counts)


def _aggregate(how: Aggregate, values: Floats, owner: Ints, counts: Ints) -> Floats:
    if how == "count":
        return counts.astype(np.float64)
    if how == "any":
        return (np.bincount(owner, values != 0, len(counts)) > 0).astype(np.float64)
    if how in ("sum", "mean"):
        totals = np.where(counts > 0, np.bincount(owner, values, len(counts)), np.nan)
        return totals if how == "sum" else totals / np.maximum(counts, 1)
    pick = np.fmin if how in ("min", "first") else np.fmax
    by_position = how in ("first", "last")
    picked = np.full(len(counts), np.nan)
    pick.at(picked, owner, np.arange(len(values), dtype=np.float64) if by_position else values)
    if by_position:
        picked[counts > 0] = values[picked[counts > 0].astype(np.int64)]
    return picked
