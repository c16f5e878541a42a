"""Columns as the features that a model is fitted on."""

from collections.abc import Collection, Sequence

import numpy as np

from liftgrove.arrays import Floats, Ints
from liftgrove.errors import InputError
from liftgrove.experiment import UNSEEN_LEVEL, Feature, Features
from liftgrove.tables.files import each_column
from liftgrove.tables.limits import MAX_LEVELS
from liftgrove.tables.summary import Column
from liftgrove.tables.table import Labels, Table

FEW_LEVELS = 20  # up to this many, a mix of numbers and words such as 1, 2, 3+ is a category


def read_features(
    table: Table,
    names: Sequence[str],
    rows: Ints | None = None,
    *,
    field: str = "features",
    categorical: Collection[str] = (),
) -> Features:
    """Each feature takes the name that it is asked for by, however the file spells it."""
    view = table if rows is None else table.take(rows)
    values = np.empty((len(names), len(view)))

    def read(position: int) -> Feature:
        name = names[position]
        column = table.summary.find(name, field)
        if is_category(column, name in categorical, field):
            levels, values[position] = _commonest_levels(view.labels(name))
            return Feature(name, "category", levels)
        values[position] = view.numbers(name, field)
        return Feature(name, "boolean" if column.kind == "boolean" else "number")

    return Features(tuple(each_column(read, range(len(names)))), values)


def is_category(column: Column, declared: bool, field: str) -> bool:
    """Refuses a column of numbers that has something else among them."""
    if declared or column.codes:
        return True
    if column.problem and (column.levels is None or len(column.levels) > FEW_LEVELS):
        fix = "Correct the file or, if its values are labels, list the column in `categorical`."
        raise InputError("not_a_number", f"{column.problem} {fix}", field)
    return column.kind in ("text", "time")


def _commonest_levels(labels: Labels) -> tuple[tuple[str, ...], Floats]:
    counts = np.bincount(labels.codes + 1, minlength=len(labels.levels) + 1)[1:]
    kept = np.sort(np.argsort(-counts, kind="stable")[:MAX_LEVELS])
    value = np.append(np.full(len(counts), UNSEEN_LEVEL), np.nan)
    value[kept] = np.arange(len(kept))
    return tuple(labels.levels[level] for level in kept), value[labels.codes]
