"""From the rows of an export to its units, each with one arm."""

from dataclasses import dataclass, field

import numpy as np

from liftgrove.arrays import Bools, Floats, Ints
from liftgrove.errors import InputError
from liftgrove.inference.health.design import Repeats
from liftgrove.inference.health.draws import first_members
from liftgrove.spec import Spec
from liftgrove.tables.arms import order_arms
from liftgrove.tables.cells import mask
from liftgrove.tables.check import blank_cells, named_columns, several_experiments
from liftgrove.tables.labels import names_a_unit, names_an_experiment, quoted
from liftgrove.tables.table import Table

FEWEST_IDS = 20  # a column called `id` that has fewer values is not a column of units


@dataclass(frozen=True, slots=True)
class Dropped:
    """`dataset` is the id of the dataset whose rows these were."""

    dataset: str
    reason: str
    rows: int


@dataclass
class Ledger:
    """Every row that is left out, by reason."""

    dropped: list[Dropped] = field(default_factory=list)

    def note(self, dataset: str, reason: str, rows: int | np.integer) -> None:
        if rows:
            self.dropped.append(Dropped(dataset, reason, int(rows)))

    def keep(self, dataset: str, table: Table, rows: Bools, reason: str) -> Table:
        self.note(dataset, reason, np.count_nonzero(~rows))
        return table.take(rows)


@dataclass(frozen=True)
class Exposures:
    """`rows` is in order of time where that is known, and `owner` gives each row's unit.

    The other arrays have one entry per unit. When a unit's rows are not merged, each row stands
    as a unit, and `person` ties together those that share an id.
    """

    rows: Table
    owner: Ints
    first: Table
    arms: tuple[str, ...]
    arm: Ints
    time: Floats | None
    person: Ints | None
    repeats: Repeats


def read_exposures(spec: Spec, table: Table, ledger: Ledger) -> Exposures:
    rows = _select(spec, table, ledger)
    time = None
    if spec.time is not None:
        time = rows.times(spec.time, "time")
        require_filled(rows, np.isnan(time), spec.time, "time")
    arms, arm = _read_arms(spec, rows)
    id_column, person = _find_people(spec, rows)
    everyone = np.arange(len(rows))
    if person is None:
        repeats = Repeats(id_column, units=len(rows))
        return Exposures(rows, everyone, rows, arms, arm, time, None, repeats)

    order = everyone if time is None else np.argsort(time, kind="stable")
    first = order[first_members(person[order])]
    switched = np.bincount(person, arm != arm[first][person]) > 0
    merged = spec.events is not None or any(metric.aggregate for _, metric in spec.metrics)
    repeats = Repeats(
        id_column,
        units=len(first),
        repeated=int(np.count_nonzero(np.bincount(person) > 1)),
        switched=int(np.count_nonzero(switched)),
        handling="merged" if merged else "clustered" if spec.cluster else "undeclared",
        timed=time is not None,
    )
    if not merged:
        return Exposures(rows, everyone, rows, arms, arm, time, person, repeats)

    # Without times there is no telling which arm came first, and files are often sorted by arm.
    kept = ~switched if time is None else np.ones(len(first), bool)
    ledger.note(spec.dataset, "unit in several arms", np.count_nonzero(~kept[person]))
    order, first = order[kept[person[order]]], first[kept]
    owner = (np.cumsum(kept, dtype=np.int64) - 1)[person[order]]
    first_time = None if time is None else time[first]
    return Exposures(
        rows.take(order), owner, rows.take(first), arms, arm[first], first_time, None, repeats
    )


def require_filled(rows: Table, blank: Bools, name: str, field: str) -> None:
    if blank.any():
        raise blank_cells(field, name, int(blank.sum()), rows.row_number(blank.argmax()))


def _select(spec: Spec, table: Table, ledger: Ledger) -> Table:
    rows = ledger.keep(spec.dataset, table, table.passes(spec.where, "where"), "filtered out")
    if spec.unit is not None:
        has_id = mask(rows.ids(spec.unit).is_valid())
        rows = ledger.keep(spec.dataset, rows, has_id, "no unit id")
    if not len(rows):
        raise InputError("no_rows", "No row passes `where` and has a unit id.", "where")
    named = [*spec.where, *(name for _, name in named_columns(spec))]
    declared = {table.summary.find(name).name for name in named}
    for name in filter(names_an_experiment, table.summary.names):
        if name not in declared and len(levels := rows.labels(name).levels) > 1:
            raise several_experiments(name, levels)
    return rows


def _read_arms(spec: Spec, rows: Table) -> tuple[tuple[str, ...], Ints]:
    labels = rows.labels(spec.treatment)
    require_filled(rows, labels.codes < 0, spec.treatment, "treatment")
    counts = np.bincount(labels.codes)
    if counts.min() == 1 and counts.max() > 1:
        row = rows.row_number(np.argmax(labels.codes == counts.argmin()))
        detail = (
            f"Only row {row:,} is in the arm {quoted(labels.levels[counts.argmin()])}. Correct it "
            "if it is a typo or a row of totals, or pick the other arms with `where`."
        )
        raise InputError("stray_arm", detail, "treatment")
    arms = order_arms(spec, labels.levels)
    return arms, np.array([arms.index(level) for level in labels.levels])[labels.codes]


def _find_people(spec: Spec, rows: Table) -> tuple[str | None, Ints | None]:
    """The column of ids, declared or evident, and each row's id as a number if any repeats."""
    name = spec.unit
    if name is None and spec.cluster is None:
        names = sorted(filter(names_a_unit, rows.summary.names), key=len)
        name = names[-1] if names else None  # `user_id` rather than `id`, which may number rows
    if name is None:
        return None, None
    person = rows.groups(name)
    if spec.unit is None and person.max() < FEWEST_IDS:
        return None, None
    return name, person if person.max() + 1 < len(rows) else None
