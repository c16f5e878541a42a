"""From an uploaded file to a typed table."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from liftgrove.errors import InputError
from liftgrove.tables.cells import Grid, is_text, mask
from liftgrove.tables.files import read_file
from liftgrove.tables.header import no_rows
from liftgrove.tables.labels import fold, quoted
from liftgrove.tables.limits import MAX_BYTES
from liftgrove.tables.profile import profile
from liftgrove.tables.summary import ReadOptions, Summary
from liftgrove.tables.table import Table

TOTALS = ("total", "totals", "grand total", "sum")


def ingest(data: bytes, options: ReadOptions | None = None, max_bytes: int = MAX_BYTES) -> Table:
    options = options or ReadOptions()
    grid = read_file(data, options, max_bytes)
    if len(grid.columns) < 2:
        raise InputError(
            "one_column",
            f"The file has one column, {quoted(grid.names[0])}, and an experiment needs an arm "
            "and an outcome. If its fields are separated in an unusual way, give ?delimiter=.",
        )
    return typed(_data_rows(grid), options)


def typed(grid: Grid, options: ReadOptions) -> Table:
    source = replace(grid.source, dates=options.dates)
    summary = Summary(len(grid.columns[0]), profile(grid, options.decimal), source)
    return Table(summary, pa.table(grid.columns, grid.names))


def _data_rows(grid: Grid) -> Grid:
    """The grid without its blank rows or a totals row."""
    keep = np.ones(len(grid.columns[0]), bool)
    if all(cells.null_count for cells in grid.columns):
        keep = np.logical_or.reduce([mask(cells.is_valid()) for cells in grid.columns])
    last = len(keep) - 1 - int(keep[::-1].argmax())
    keep[last] &= not _is_totals_row(grid, last)
    if not keep.any():
        raise no_rows()
    if keep.all():
        return grid
    source = replace(grid.source, skipped_rows=int((~keep).sum()))
    return Grid(grid.names, [cells.filter(keep) for cells in grid.columns], source)


def _is_totals_row(grid: Grid, row: int) -> bool:
    """Whether the row starts with a word like Total that its column has nowhere else."""
    cells = next((cells for cells in grid.columns if cells[row].is_valid), None)
    if cells is None or not is_text(cells) or fold(cells[row].as_py()).rstrip(":") not in TOTALS:
        return False
    return bool(pc.sum(pc.equal(cells, cells[row])).as_py() == 1)
