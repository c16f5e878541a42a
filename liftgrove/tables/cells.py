"""A column of cells as read from a file: text or 64-bit floats, with null for a blank."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from liftgrove.arrays import Bools, Ints
from liftgrove.tables.summary import Source

Cells: TypeAlias = pa.ChunkedArray

# Blank in any column. NA and None are not here: they are a country and a common control arm.
BLANKS = ("", "null", "NULL", "\\N", "NaN", "nan", "#N/A")
NUMERIC_CHARACTERS = b"0123456789.,-+eE"


@dataclass(frozen=True)
class Grid:
    """A file's columns before any is typed."""

    names: list[str]
    columns: list[Cells]
    source: Source


def is_text(cells: Cells) -> bool:
    return bool(cells.type == pa.string())


def characters(cells: Cells) -> bytes:
    """All the text of a column, for searches that are far quicker than a pass over its cells."""
    return b"".join(chunk.buffers()[2] or b"" for chunk in cells.chunks)


def blank_out(cells: Cells, spellings: tuple[str, ...]) -> Cells:
    blank = pc.is_in(cells, pa.array(spellings))
    return pc.if_else(blank, None, cells) if pc.any(blank).as_py() else cells


def trimmed(cells: Cells) -> Cells:
    """The cells without padding, and with null for every kind of blank."""
    if not is_text(cells):
        return pc.if_else(pc.is_nan(cells), None, cells)
    only_digits = not characters(cells).translate(None, NUMERIC_CHARACTERS)
    if only_digits and pc.min(pc.binary_length(cells)).as_py():
        return cells
    return blank_out(pc.utf8_trim_whitespace(cells), BLANKS)


def mask(condition: Cells) -> Bools:
    return np.asarray(condition.fill_null(False).to_numpy(), dtype=bool)


def distinct(cells: Cells) -> tuple[Ints, pa.Array]:
    """Each cell's position among the distinct values, or -1 for a blank, and those values."""
    encoded = cells.dictionary_encode().combine_chunks()
    return encoded.indices.fill_null(-1).to_numpy().astype(np.int64), encoded.dictionary


def spread_sample(cells: Cells, size: int = 64) -> list:
    """Some filled cells from all over the column."""
    filled = cells.drop_null() if cells.null_count else cells
    step = max(1, len(filled) // size)
    return [filled[row].as_py() for row in range(0, len(filled), step)]
