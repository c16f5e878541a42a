"""Deciding what each column holds. A sample suggests a type; only the whole column confirms it."""

import re
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from liftgrove.arrays import Floats
from liftgrove.tables.cells import Cells, Grid, blank_out, characters, is_text, mask, spread_sample
from liftgrove.tables.files import each_column
from liftgrove.tables.labels import fold, names_a_code, number_label, quoted
from liftgrove.tables.numbers import NO_NUMBER, NotANumberError, parse_number, read_numbers
from liftgrove.tables.summary import LISTED_LEVELS, Column, DecimalMark, Source
from liftgrove.tables.times import NO_TIME, looks_like_time

MARKS: tuple[DecimalMark, ...] = (".", ",")

# A leading zero, or more digits than a float keeps.
_NOT_A_QUANTITY = r"^(0\d+|-?\d{16,})$"
_WITH_UNIT = re.compile(r"[-+]?[\d.,]+ \S+|[A-Z]{3} [-+]?[\d.,]+")


def profile(grid: Grid, decimal: DecimalMark | None) -> tuple[Column, ...]:
    """Numbers such as 1,234 take their decimal mark from the caller or from the other columns."""
    readings = each_column(
        lambda pair: _readings(*pair), zip(grid.names, grid.columns, strict=True)
    )
    columns = list(zip(readings, grid.columns, strict=True))
    if all(len(options) == 1 for options in readings):
        return tuple(options[0] for options in readings)
    shown = {
        column.decimal
        for (column, *others), cells in columns
        if column.kind == "number" and not (others or column.codes) and _has_marks(cells)
    }
    mark = decimal or (shown.pop() if len(shown) == 1 else None)
    return tuple(_settle(*column, mark, decimal, grid.source) for column in columns)


def _has_marks(cells: Cells) -> bool:
    text = characters(cells) if is_text(cells) else b""
    return b"." in text or b"," in text


def _settle(
    readings: list[Column],
    cells: Cells,
    mark: DecimalMark | None,
    stated: DecimalMark | None,
    source: Source,
) -> Column:
    point, comma = readings[0], readings[-1]
    if len(readings) == 1 or mark == ".":
        return point
    has_commas = b"," in characters(cells)
    # JSON and workbooks write their own numbers with a point, whatever their text does.
    if mark == "," and (stated or has_commas or source.format == "csv"):
        return comma
    if mark is None and source.delimiter != ";" and not has_commas:
        return point
    example = cells.filter(pc.match_substring_regex(cells, "[.,]"))[0].as_py()
    problem = (
        f"Column {quoted(point.name)} has numbers such as {quoted(example)}, where the mark may "
        "set off decimals or thousands. Upload the file with ?decimal=point or ?decimal=comma."
    )
    return Column(point.name, "text", point.missing, decimal=None, problem=problem)


def _readings(name: str, cells: Cells) -> list[Column]:
    """What the column can be: one thing, or numbers under either decimal mark."""
    if cells.null_count == len(cells):
        return [Column(name, "empty", len(cells), ())]
    sample = [str(cell) for cell in spread_sample(cells)]
    spellings = _few_spellings(cells, sample)
    text = Column(name, "text", cells.null_count, _levels(spellings))
    filled = [cell for cell in sample if cell not in NO_TIME]

    numbers: list[Column] = []
    faults: list[tuple[int, Column]] = []
    for mark in MARKS if _has_marks(cells) else MARKS[:1]:
        readable = sum(parse_number(cell, mark) is not None for cell in filled)
        if 2 * readable < len(filled) or (numbers and readable < len(filled)):
            continue
        try:
            numbers.append(_as_numbers(text, cells, spellings, mark))
        except NotANumberError as fault:
            problem = fault.describe(name, fault.position + 1)
            faults.append((readable, replace(text, decimal=mark, problem=problem)))
    if numbers:
        return numbers if numbers[0].kind == "number" else numbers[:1]
    if faults:
        return [max(faults, key=lambda fault: fault[0])[1]]
    return [_as_words(text, cells, filled)]


def _as_numbers(
    text: Column, cells: Cells, spellings: list[str] | None, mark: DecimalMark
) -> Column:
    values = read_numbers(cells, mark)
    blank = np.isnan(values)
    if blank.all():
        return text
    whole = bool((blank | (values == np.rint(values))).all())
    if whole and is_text(cells) and _has_identifiers(cells, values):
        return text
    codes = names_a_code(text.name) or _told_apart_by_zeros(spellings or [])
    levels = None
    if spellings is not None and codes:
        levels = _levels([spelling for spelling in spellings if spelling not in NO_NUMBER])
    elif spellings is not None:
        levels = tuple(map(number_label, np.unique(values[~blank]).tolist()))
    return Column(text.name, "number", int(blank.sum()), levels, whole, codes, mark)


def _has_identifiers(cells: Cells, values: Floats) -> bool:
    suspects = (mask(pc.starts_with(cells, "0")) & (values != 0)) | (np.abs(values) >= 2**53)
    return bool(pc.any(pc.match_substring_regex(cells.filter(suspects), _NOT_A_QUANTITY)).as_py())


def _told_apart_by_zeros(spellings: list[str]) -> bool:
    """Whether, as with versions, 1.10 occurs beside 1.1."""
    return any(re.fullmatch(r"\d+\.[1-9]", each) and f"{each}0" in spellings for each in spellings)


def _as_words(text: Column, cells: Cells, filled: list[str]) -> Column:
    if text.levels is not None:
        words = {fold(level) for level in text.levels if level not in NO_NUMBER}
        if words <= {"true", "false"}:
            missing = blank_out(cells, NO_NUMBER).null_count
            return Column(text.name, "boolean", missing, tuple(sorted(words)))
    if 2 * sum(map(looks_like_time, filled)) > len(filled):
        return replace(text, kind="time", missing=blank_out(cells, NO_TIME).null_count)
    with_units = [cell for cell in filled if _WITH_UNIT.fullmatch(cell)]
    if 2 * len(with_units) > len(filled):
        problem = (
            f"Column {quoted(text.name)} has units in its cells, as in {quoted(with_units[0])}."
        )
        return replace(text, problem=problem)
    return text


def _few_spellings(cells: Cells, sample: list[str]) -> list[str] | None:
    if len(set(sample)) > LISTED_LEVELS:
        return None
    values = cells.unique().drop_null()
    return [str(value) for value in values.to_pylist()] if len(values) <= LISTED_LEVELS else None


def _levels(spellings: list[str] | None) -> tuple[str, ...] | None:
    if spellings is None or any(len(spelling) > 200 for spelling in spellings):
        return None
    return tuple(sorted({fold(spelling): spelling for spelling in reversed(spellings)}.values()))
