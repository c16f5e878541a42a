"""What comes before a fit: the experiment, its units, and the verdict of the health checks."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from liftgrove.arrays import Floats, Ints
from liftgrove.effects.fit import estimate_propensity
from liftgrove.experiment import Experiment
from liftgrove.inference.health import Check, Health, design
from liftgrove.inference.health.features import check_balance, check_id_features, check_overlap
from liftgrove.inference.health.outcomes import check_outliers, check_sample_size
from liftgrove.spec import Spec
from liftgrove.tables import undeclared
from liftgrove.tables.assignment import planned_shares
from liftgrove.tables.exposures import Dropped
from liftgrove.tables.labels import names_a_later_event
from liftgrove.tables.prepare import Prepared, clustered_by, prepare
from liftgrove.tables.table import Table


@dataclass(frozen=True, slots=True)
class RowCounts:
    """`read` counts the rows of the main dataset, and `units` those that were analysed."""

    read: int
    units: int
    dropped: tuple[Dropped, ...]


@dataclass(frozen=True)
class Intake:
    """`units` holds each unit's id as text, and `source_rows` the position of its first row."""

    experiment: Experiment
    units: pa.Array
    source_rows: Ints
    rows: RowCounts
    health: Health


def take_in(spec: Spec, tables: Mapping[str, Table]) -> Intake:
    prepared = prepare(spec, tables)
    pa.default_memory_pool().release_unused()  # what follows allocates elsewhere
    grouped_by = None
    if found := undeclared.grouping(spec, prepared):
        grouped_by, prepared = found[0], clustered_by(prepared, found[1])
    experiment = prepared.experiment
    rows = RowCounts(len(tables[spec.dataset]), experiment.rows, prepared.dropped)
    health = Health.of(_run_checks(spec, prepared, grouped_by), spec.waive)
    return Intake(experiment, prepared.ids, prepared.first.positions, rows, health)


def _run_checks(spec: Spec, prepared: Prepared, grouped_by: str | None) -> list[Check]:
    experiment, draws = prepared.experiment, prepared.draws
    arms, known = experiment.arms, experiment.probability
    size = check_sample_size(experiment)
    propensity = known if known is not None else _estimated(experiment, size, spec.seed)
    if spec.propensity is None:
        plan = planned_shares(spec, arms)
        ratio = design.check_sample_ratio(arms, prepared.assigned, plan, draws.noun)
    else:
        ratio = design.check_logged_chances(draws, propensity, arms)
    return [
        ratio,
        design.check_repeated_units(prepared.repeats, grouped_by),
        design.check_several_arms(prepared.repeats),
        design.check_attrition(arms, prepared.exposed, prepared.blank),
        _check_time(spec, prepared, propensity),
        check_balance(experiment.features, draws, known),
        check_overlap(
            arms,
            experiment.arm,
            propensity,
            known=known is not None,
            uncompared=prepared.uncompared,
        ),
        check_id_features(undeclared.unfit_features(spec, prepared)),
        size,
        check_outliers(experiment),
    ]


def _estimated(experiment: Experiment, size: Check, seed: int) -> Floats:
    if size.status == "failed" or not experiment.features.columns:
        return np.tile(np.bincount(experiment.arm) / experiment.rows, (experiment.rows, 1))
    return estimate_propensity(experiment, seed)


def _check_time(spec: Spec, prepared: Prepared, propensity: Floats) -> Check:
    experiment = prepared.experiment
    if spec.time is not None and spec.propensity is None and experiment.stratum is not None:
        return design.report_adjustment(experiment.arms, propensity, experiment.stratum)
    names = prepared.first.summary.names
    doubtful = names if experiment.probability is None else list(filter(names_a_later_event, names))
    dates = undeclared.dates(spec, prepared.first)
    return design.check_allocation_over_time(prepared.draws, propensity, dates, doubtful)
