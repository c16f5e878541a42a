"""A stored table, and its columns read in the way that each role needs.

Cells are kept as they were written, so one column can serve as a number, a label or an id.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.ipc

from liftgrove.arrays import Bools, Floats, Ints
from liftgrove.errors import InputError
from liftgrove.spec import RowFilter
from liftgrove.tables.cells import Cells, blank_out, distinct, is_text
from liftgrove.tables.labels import WHOLE_WITH_POINT, fold, listed, number_label, quoted
from liftgrove.tables.numbers import NO_NUMBER, NotANumberError, read_numbers
from liftgrove.tables.summary import Column, Summary
from liftgrove.tables.times import numbers_as_times, read_times

FORMAT_VERSION = b"1"


@dataclass(frozen=True)
class Labels:
    """`codes` holds positions in `levels`, which are sorted, and -1 for a blank."""

    codes: Ints
    levels: tuple[str, ...]


class _Pieces:
    """A file to write to, whose content is taken away as it comes."""

    closed = False

    def __init__(self) -> None:
        self._pieces: list[bytes] = []
        self.write = self._pieces.append

    def drain(self) -> Iterator[bytes]:
        yield from self._pieces
        self._pieces.clear()


@dataclass(frozen=True)
class Table:
    """`rows` holds the positions of the rows in view, or None for all of them."""

    summary: Summary
    stored: pa.Table
    rows: Ints | None = None

    def chunks(self) -> Iterator[bytes]:
        """An Arrow file that carries its own summary, piece by piece."""
        about = {b"format": FORMAT_VERSION, b"summary": msgspec.json.encode(self.summary)}
        table, sink = self.stored.replace_schema_metadata(about), _Pieces()
        with pyarrow.ipc.new_file(sink, table.schema) as writer:
            for batch in table.to_batches():
                writer.write_batch(batch)
                yield from sink.drain()
        yield from sink.drain()

    @classmethod
    def from_bytes(cls, blob: bytes | memoryview) -> Self:
        """The cells are not copied."""
        stored = pyarrow.ipc.open_file(pa.py_buffer(blob)).read_all()
        return cls(msgspec.json.decode(stored.schema.metadata[b"summary"], type=Summary), stored)

    def __len__(self) -> int:
        return self.summary.rows if self.rows is None else len(self.rows)

    @property
    def positions(self) -> Ints:
        return np.arange(self.summary.rows) if self.rows is None else self.rows

    def take(self, rows: Ints | Bools) -> Self:
        """A view of some of the rows now in view."""
        if rows.dtype == bool and rows.all():
            return self
        return replace(self, rows=self.positions[rows])

    def row_number(self, position: int | np.integer) -> int:
        """For messages: rows count from 1, below the header."""
        return int(self.positions[position]) + 1

    def cells(self, column: Column) -> Cells:
        cells = self.stored.column(column.name)
        return cells if self.rows is None else cells.take(self.rows)

    def numbers(self, name: str, field: str | None = None) -> Floats:
        """NaN for a blank. True and yes are 1."""
        column = self.summary.find(name, field)
        if column.decimal is None or (column.problem and self.rows is None):
            raise InputError("not_a_number", column.problem or "", field)
        try:
            values = read_numbers(self.cells(column), column.decimal, truths=True)
        except NotANumberError as fault:
            detail = fault.describe(column.name, self.row_number(fault.position))
            raise InputError("not_a_number", detail, field) from fault
        return values

    def labels(self, name: str, field: str | None = None) -> Labels:
        """Spellings of one label are merged under the commonest of them."""
        codes, values = distinct(self._label_cells(self.summary.find(name, field)))
        spellings = [v if isinstance(v, str) else number_label(v) for v in values.to_pylist()]
        keys = [fold(spelling) for spelling in spellings]
        counts = np.bincount(codes + 1, minlength=len(keys) + 1)[1:]
        commonest = {keys[each]: spellings[each] for each in np.argsort(counts, kind="stable")}
        position = {key: place for place, key in enumerate(sorted(commonest))}
        merged = np.array([*(position[key] for key in keys), -1])
        return Labels(merged[codes], tuple(commonest[key] for key in position))

    def ids(self, name: str, field: str | None = None) -> Cells:
        """Text, in which case matters."""
        column = self.summary.find(name, field)
        cells = self.cells(column)
        if not is_text(cells):
            exact = column.whole and (pc.max(pc.abs(cells)).as_py() or 0) < 2**63
            return (cells.cast(pa.int64()) if exact else cells).cast(pa.string())
        if column.kind == "number" and column.missing > self.stored[column.name].null_count:
            cells = blank_out(cells, NO_NUMBER)
        if column.whole and pc.any(pc.ends_with(cells, ".0")).as_py():
            cells = pc.replace_substring_regex(cells, WHOLE_WITH_POINT, r"\1")
        return cells

    def groups(self, name: str) -> Ints:
        """Ids as numbers from 0, in order of appearance. Each blank is a group of its own."""
        group, ids = distinct(self.ids(name))
        blank = group < 0
        group[blank] = len(ids) + np.arange(np.count_nonzero(blank))
        return group

    def times(self, name: str, field: str | None = None) -> Floats:
        """Seconds since 1970, with NaN for a blank."""
        column = self.summary.find(name, field)
        if column.kind != "time":
            with suppress(NotANumberError):
                return numbers_as_times(read_numbers(self.cells(column), column.decimal or "."))
        cells = self.cells(column).cast(pa.string())
        return read_times(cells, self.summary.source.dates, column.name)

    def passes(self, where: RowFilter, field: str) -> Bools:
        keep = np.ones(len(self), bool)
        for name, wanted in where.items():
            labels = self.labels(name, field)
            check_values(name, wanted, labels.levels, field)
            keys = set(map(fold, wanted))
            keep &= np.array([*(fold(level) in keys for level in labels.levels), False])[
                labels.codes
            ]
        return keep

    def _label_cells(self, column: Column) -> Cells:
        cells = self.cells(column)
        if column.kind == "boolean":
            return pc.ascii_lower(blank_out(cells, NO_NUMBER))
        if column.kind != "number" or not is_text(cells):
            return cells
        if column.codes and not column.whole:
            return blank_out(cells, NO_NUMBER)
        values = self.numbers(column.name)
        return pa.chunked_array([pa.array(values + 0.0, mask=np.isnan(values))])


def check_values(name: str, wanted: tuple[str, ...], levels: tuple[str, ...], field: str) -> None:
    """Refuse a filter's value that no row has, which is most likely misspelt."""
    present = set(map(fold, levels))
    if absent := [value for value in wanted if fold(value) not in present]:
        raise InputError(
            "unknown_value",
            f"No row has {listed(absent)} in column {quoted(name)}, which holds {listed(levels)}.",
            field,
        )
