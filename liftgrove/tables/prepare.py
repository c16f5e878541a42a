"""From a spec and its tables to an experiment with one entry per unit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from liftgrove.arrays import Bools, Floats, Ints
from liftgrove.errors import InputError
from liftgrove.experiment import Experiment, Metric, take_groups
from liftgrove.inference.health.design import Repeats
from liftgrove.inference.health.draws import Draws, find_draws
from liftgrove.spec import Spec
from liftgrove.tables.assignment import read_assignment
from liftgrove.tables.cells import distinct
from liftgrove.tables.check import check_spec, from_events
from liftgrove.tables.exposures import Dropped, Exposures, Ledger, read_exposures, require_filled
from liftgrove.tables.features import read_features
from liftgrove.tables.labels import listed, quoted
from liftgrove.tables.metrics import OwnedRows, finish_metric, join_events, read_metric
from liftgrove.tables.table import Table


@dataclass(frozen=True)
class Prepared:
    """`first` holds each unit's first row. The counts, one per arm, are for the health checks.

    `assigned` counts draws before the strata and periods that lack an arm were dropped, and
    `uncompared` is the share of units lost with those. `exposed` counts units before `blank`
    of them were dropped for a blank outcome.
    """

    experiment: Experiment
    first: Table
    ids: pa.Array
    draws: Draws
    dropped: tuple[Dropped, ...]
    repeats: Repeats
    assigned: Ints
    uncompared: float
    exposed: Ints
    blank: Ints


def prepare(spec: Spec, tables: Mapping[str, Table]) -> Prepared:
    check_spec(spec, {dataset: table.summary for dataset, table in tables.items()})
    ledger = Ledger()
    exposures = read_exposures(spec, tables[spec.dataset], ledger)
    metrics = _read_metrics(spec, tables, exposures, ledger)
    weight = _read_weights(spec, exposures.first)
    cluster = _read_clusters(spec, exposures)
    arms, arm = exposures.arms, exposures.arm
    keep = np.ones(len(arm), bool)

    def drop(units: Bools, reason: str) -> None:
        ledger.note(spec.dataset, reason, np.count_nonzero((units & keep)[exposures.owner]))
        keep[units] = False
        _require_every_arm(arms, arm[keep], reason)

    def draws() -> Draws:
        groups = [take_groups(group, keep) for group in (cluster, exposures.person)]
        return find_draws(arm[keep], [group for group in groups if group is not None])

    blank = np.logical_or.reduce([np.isnan(metric.values) for metric in metrics])
    drop(blank, "blank outcome")
    drop(weight == 0, "zero weight")
    assigned = draws()
    time = None if exposures.time is None else exposures.time[keep]
    assignment = read_assignment(spec, exposures.first.take(keep), arms, assigned, time)
    probability, compared = assignment.probability, np.ones(np.count_nonzero(keep), bool)
    if probability is not None and not probability.all():
        compared = probability.min(axis=1) > 0
        probability = probability[compared]
        uncompared = np.zeros(len(keep), bool)
        uncompared[keep] = ~compared
        drop(uncompared, "no chance of some arm in its stratum or period")

    first = exposures.first.take(keep)
    experiment = Experiment(
        features=read_features(first, spec.features, categorical=spec.categorical),
        arms=arms,
        arm=arm[keep],
        metrics=tuple(
            finish_metric(metric.take(keep), given, arm[keep])
            for metric, (_, given) in zip(metrics, spec.metrics, strict=True)
        ),
        weight=weight[keep],
        probability=probability,
        cluster=take_groups(cluster, keep),
        stratum=take_groups(assignment.stratum, compared),
    )
    return Prepared(
        experiment=experiment,
        first=first,
        ids=_unit_ids(spec, first),
        draws=assigned if compared.all() else draws(),
        dropped=tuple(ledger.dropped),
        repeats=exposures.repeats,
        assigned=np.bincount(assigned.arm),
        uncompared=float(1 - compared.mean()),
        exposed=np.bincount(arm),
        blank=np.bincount(arm[blank], minlength=len(arms)),
    )


def clustered_by(prepared: Prepared, group: Ints) -> Prepared:
    """The same experiment, once it has turned out that these groups were assigned whole."""
    experiment = prepared.experiment
    cluster = group if experiment.cluster is None else _join_groups(experiment.cluster, group)
    draws = find_draws(experiment.arm, [group])
    experiment = replace(experiment, cluster=cluster)
    return replace(prepared, experiment=experiment, draws=draws, assigned=np.bincount(draws.arm))


def _read_metrics(
    spec: Spec, tables: Mapping[str, Table], exposures: Exposures, ledger: Ledger
) -> list[Metric]:
    _require_every_arm(exposures.arms, exposures.arm, "unit in several arms")
    own = OwnedRows(exposures.rows, exposures.owner, len(exposures.arm))
    if spec.events is None:
        return [read_metric(role, metric, own) for role, metric in spec.metrics]
    events = join_events(spec, spec.events, tables[spec.events.dataset], exposures, ledger)
    joined = [from_events(m, own.rows.summary, events.rows.summary) for _, m in spec.metrics]
    if all(joined):
        ledger.note(spec.dataset, "later exposure", len(own.rows) - own.units)
    return [
        read_metric(role, metric, events if is_joined else own)
        for (role, metric), is_joined in zip(spec.metrics, joined, strict=True)
    ]


def _read_weights(spec: Spec, units: Table) -> Floats:
    if spec.weight is None:
        return np.ones(len(units))
    weight = units.numbers(spec.weight, "weight")
    require_filled(units, np.isnan(weight), spec.weight, "weight")
    if weight.min() < 0:
        row = units.row_number(weight.argmin())
        detail = f"Column {quoted(spec.weight)} is negative in row {row:,}. Weights cannot be."
        raise InputError("bad_weight", detail, "weight")
    return weight


def _read_clusters(spec: Spec, exposures: Exposures) -> Ints | None:
    """The declared clusters, joined wherever one id has rows in several."""
    if spec.cluster is None:
        return exposures.person
    cluster, _ = distinct(exposures.first.ids(spec.cluster))
    require_filled(exposures.first, cluster < 0, spec.cluster, "cluster")
    return cluster if exposures.person is None else _join_groups(cluster, exposures.person)


def _join_groups(first: Ints, second: Ints) -> Ints:
    """The smallest groups that keep together whatever either grouping does."""
    second = second + first.max() + 1
    links = coo_array((np.ones(len(first)), (first, second)), shape=(second.max() + 1,) * 2)
    return connected_components(links, directed=False)[1][first].astype(np.int64)


def _require_every_arm(arms: tuple[str, ...], arm: Ints, reason: str) -> None:
    counts = np.bincount(arm, minlength=len(arms))
    if empty := [label for label, count in zip(arms, counts, strict=True) if not count]:
        raise InputError(
            "empty_arm",
            f"No unit is left in {listed(empty)} once rows are dropped for this reason: {reason}. "
            "Check the columns that the spec names.",
        )


def _unit_ids(spec: Spec, first: Table) -> pa.Array:
    if spec.unit is None:
        return pa.array(first.positions + 1).cast(pa.string())
    return first.ids(spec.unit).combine_chunks()
