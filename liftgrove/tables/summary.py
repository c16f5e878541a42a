"""What is known about a table without reading its rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from typing import Literal

from liftgrove.errors import InputError
from liftgrove.tables.labels import listed, name_key, names_a_time, quoted
from liftgrove.tables.limits import MAX_COLUMNS

Kind = Literal["number", "boolean", "time", "text", "empty"]
Format = Literal["csv", "xlsx", "parquet", "arrow", "json"]
DecimalMark = Literal[".", ","]
DateOrder = Literal["day_first", "month_first"]

LISTED_LEVELS = 50

_column_key = lru_cache(MAX_COLUMNS)(name_key)


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """Whatever is None is worked out from the file. `header_row` counts from 1."""

    delimiter: str | None = None
    decimal: DecimalMark | None = None
    encoding: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    dates: DateOrder | None = None


@dataclass(frozen=True, slots=True)
class Source:
    """How the file was read. `skipped_rows` counts blank rows and a totals row."""

    format: Format
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    dates: DateOrder | None = None
    skipped_rows: int = 0


@dataclass(frozen=True, slots=True)
class Column:
    """`levels` lists the values when there are few.

    `whole` and `decimal` describe numbers; `decimal` is None where the file leaves it open.
    `codes` marks numbers that are only labels, such as ids and versions. `problem` says why a
    column that looks numeric cannot be read as such.
    """

    name: str
    kind: Kind
    missing: int
    levels: tuple[str, ...] | None = None
    whole: bool = False
    codes: bool = False
    decimal: DecimalMark | None = "."
    problem: str | None = None

    @property
    def dated(self) -> bool:
        return self.kind == "time" or (self.kind == "number" and names_a_time(self.name))


@dataclass(frozen=True, slots=True)
class Summary:
    rows: int
    columns: tuple[Column, ...]
    source: Source

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def has(self, name: str) -> bool:
        return bool(matching_names(name, self.names))

    def find(self, name: str, field: str | None = None) -> Column:
        return self.columns[find_name(name, self.names, field)]


@dataclass(frozen=True, slots=True)
class Dataset(Summary):
    """A stored table. `size` is that of the upload, in bytes."""

    id: str
    size: int
    created: str


def matching_names(name: str, names: Sequence[str]) -> list[int]:
    """The position of the exact name, or else of those that differ only in case or spacing."""
    if name in names:
        return [names.index(name)]
    key = name_key(name)
    return [position for position, other in enumerate(names) if _column_key(other) == key]


def find_name(name: str, names: Sequence[str], field: str | None = None) -> int:
    matches = matching_names(name, names)
    if len(matches) == 1:
        return matches[0]
    close = [names[match] for match in matches] or get_close_matches(name, names)
    hint = f"Did you mean {listed(close)}?" if close else f"The columns are {listed(names, 20)}."
    raise InputError("unknown_column", f"There is no column {quoted(name)}. {hint}", field)
