"""What the table shows and the spec does not say: dates, groups of rows, ids among the features."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from liftgrove.arrays import Floats, Ints
from liftgrove.errors import InputError
from liftgrove.experiment import UNSEEN_LEVEL, Feature
from liftgrove.inference.health.design import FEWEST_GROUPS, share_one_arm
from liftgrove.inference.health.draws import LEAST_EXPECTED_MIXING, mixing
from liftgrove.spec import Spec
from liftgrove.tables.cells import spread_sample
from liftgrove.tables.labels import names_a_time, quoted
from liftgrove.tables.numbers import parse_number
from liftgrove.tables.prepare import Prepared
from liftgrove.tables.summary import Column
from liftgrove.tables.table import Table
from liftgrove.tables.times import epoch_scale

GLANCE = 5_000
NEARLY_UNIQUE = 0.9
FEWEST_IDS = 50


def dates(spec: Spec, units: Table) -> Iterator[tuple[str, Floats]]:
    """Every column that reads as times. Either order of day and month would show a ramp."""
    for column in _not_outcomes(spec, units):
        if column.kind == "text" and column.levels and names_a_time(column.name):
            yield column.name, units.labels(column.name).codes.astype(np.float64)
        if not column.dated and not _holds_epochs(units, column):
            continue
        for order in (units.summary.source.dates, "day_first"):
            summary = replace(units.summary, source=replace(units.summary.source, dates=order))
            with suppress(InputError):
                yield column.name, replace(units, summary=summary).times(column.name)
                break


def grouping(spec: Spec, prepared: Prepared) -> tuple[str, Ints] | None:
    """If groups of draws each share one arm: what they have in common, and each unit's group."""
    experiment, draws, ids = prepared.experiment, prepared.draws, prepared.repeats.column
    units = prepared.first if draws.of_unit is None else prepared.first.take(draws.first)
    chance = None if experiment.probability is None else experiment.probability[draws.first]
    glance = units.take(np.arange(min(GLANCE, len(units))))
    known = None if ids is None else units.summary.find(ids)
    for column in _not_outcomes(spec, units):
        if _has_few_levels(column) or column is known:
            continue
        if column.kind in ("text", "time") or column.whole:
            mixed, by_chance = mixing(glance.groups(column.name), draws.arm[: len(glance)])
            if by_chance >= LEAST_EXPECTED_MIXING and mixed > by_chance / 2:
                continue
            if share_one_arm(group := units.groups(column.name), draws.arm, chance):
                return quoted(column.name), draws.spread(group)

    twins = np.unique(_fingerprints(experiment.features.values)[draws.first], return_inverse=True)[
        1
    ]
    if not share_one_arm(twins, draws.arm, chance):
        return None
    for name in experiment.features.names:
        if _has_few_levels(units.summary.find(name)):
            mixed, by_chance = mixing(units.groups(name), draws.arm, chance)
            if mixed < by_chance / 2:  # it gives the arm away, which the balance check reports
                return None
    return "value of every feature", draws.spread(twins)


def unfit_features(spec: Spec, prepared: Prepared) -> dict[str, str]:
    summary, features = prepared.first.summary, prepared.experiment.features
    unit = None if spec.unit is None else summary.find(spec.unit)
    found = {}
    for feature, values in zip(features.columns, features.values, strict=True):
        column = summary.find(feature.name)
        if column.kind == "time" or (column.dated and _holds_serial_days(column, values)):
            found[feature.name] = "a date"
        elif _holds_epochs(prepared.first, column) and not column.codes:
            found[feature.name] = "a timestamp"
        elif column is unit or _is_id(feature, column, values):
            found[feature.name] = "an id"
    return found


def _not_outcomes(spec: Spec, units: Table) -> list[Column]:
    summary = units.summary
    names = [name for _, metric in spec.metrics for name in metric.columns if summary.has(name)]
    outcomes = {summary.find(name).name for name in names if spec.events is None}
    return [column for column in summary.columns if column.name not in outcomes]


def _has_few_levels(column: Column) -> bool:
    return column.levels is not None and len(column.levels) < FEWEST_GROUPS


def _fingerprints(values: Floats) -> Floats:
    """One number per unit, equal where all of the features are."""
    fingerprint = np.zeros(values.shape[1])
    for position, column in enumerate(values):
        fingerprint += np.where(np.isnan(column), np.pi, column) * np.sqrt(position + np.e)
    return fingerprint


def _holds_epochs(units: Table, column: Column) -> bool:
    if column.kind != "number" or column.codes:
        return False
    sample = spread_sample(units.stored[column.name], 20)
    values = np.array(
        [parse_number(str(cell), column.decimal or ".") for cell in sample], np.float64
    )
    return epoch_scale(values) is not None


def _holds_serial_days(column: Column, values: Floats) -> bool:
    return column.kind == "number" and bool(np.fmin.reduce(values) > 20_000)


def _is_id(feature: Feature, column: Column, values: Floats) -> bool:
    if column.levels is not None or not (feature.kind == "category" or column.whole):
        return False
    filled = values[~np.isnan(values)]
    if len(filled) < FEWEST_IDS:
        return False
    if feature.kind == "category":
        rare = np.count_nonzero(filled == UNSEEN_LEVEL)
        return bool(len(feature.levels) + rare > NEARLY_UNIQUE * len(filled))
    serial = len(filled) - 1 <= np.ptp(filled) < 2 * len(filled)
    return bool(serial and len(np.unique(filled)) == len(filled))
