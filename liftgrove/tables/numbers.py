"""Numbers as people and spreadsheets write them."""

import math
import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from liftgrove.arrays import Floats
from liftgrove.tables.cells import (
    BLANKS,
    NUMERIC_CHARACTERS,
    Cells,
    blank_out,
    characters,
    distinct,
    is_text,
)
from liftgrove.tables.labels import TRUTH, quoted
from liftgrove.tables.summary import DecimalMark

# Blank among numbers only.
NO_NUMBER = ("NA", "N/A", "n/a", "na", "<NA>", "None", "none", "-", "--", ".", "?", "\u2014")
LARGEST = 1e100  # squares and their sums must stay finite

_CURRENCY = re.compile(r" ?[$€£¥₹₩₽₺₪] ?")
_NEGATIVE = re.compile(r"\((.*)\)|(.*\d)-")
_GROUPED = r"[1-9]\d{0,2}(?:[%(group)s '\u2019]\d{3})+|[1-9]\d?(?:%(group)s\d\d)+%(group)s\d{3}"
_NUMBER = rf"([+-]?)({_GROUPED}|\d*)(?:%(mark)s(\d*))?(e[+-]?\d+)?( ?%%)?"
_PATTERNS = {
    ".": re.compile(_NUMBER % {"group": ",", "mark": r"\."}, re.IGNORECASE | re.ASCII),
    ",": re.compile(_NUMBER % {"group": r"\.", "mark": ","}, re.IGNORECASE | re.ASCII),
}
_NOT_A_DIGIT = re.compile(r"\D")


class NotANumberError(ValueError):
    def __init__(self, position: int, text: str) -> None:
        super().__init__(position, text)
        self.position = position
        self.text = text

    def describe(self, column: str, row: int) -> str:
        return f"Column {quoted(column)} has {quoted(self.text)} in row {row:,}, not a number."


def parse_number(text: str, decimal: DecimalMark = ".") -> float | None:
    """The value of one cell, NaN if it is blank, or None if it is not a finite number."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    text = _CURRENCY.sub("", text).strip()
    if text in NO_NUMBER or text in BLANKS:
        return math.nan
    if negative := _NEGATIVE.fullmatch(text):
        text = "-" + (negative[1] or negative[2] or "")
    if not (parts := _PATTERNS[decimal].fullmatch(text)):
        return None
    sign, whole, fraction, exponent, percent = parts.groups("")
    if not whole and not fraction:
        return None
    value = float(f"{sign}{_NOT_A_DIGIT.sub('', whole)}.{fraction}{exponent}")
    if abs(value) > LARGEST:
        return None
    return value / 100 if percent else value


def parse_number_or_truth(text: str, decimal: DecimalMark = ".") -> float | None:
    truth = TRUTH.get(text.strip().casefold())
    return parse_number(text, decimal) if truth is None else truth


def read_numbers(cells: Cells, decimal: DecimalMark, *, truths: bool = False) -> Floats:
    """A whole column, with NaN for a blank. With `truths`, true and yes are 1."""
    values = _plain_numbers(cells, decimal) if is_text(cells) else cells.to_numpy()
    if values is None:
        codes, spellings = distinct(cells)
        parse = parse_number_or_truth if truths else parse_number
        parsed = [parse(text, decimal) for text in spellings.to_pylist()]
        values = np.array([*(np.inf if v is None else v for v in parsed), np.nan])[codes]
    unreadable = np.abs(values) > LARGEST
    if unreadable.any():
        position = int(unreadable.argmax())
        raise NotANumberError(position, str(cells[position].as_py()))
    return values


def _plain_numbers(cells: Cells, decimal: DecimalMark) -> Floats | None:
    """The quick way, for columns with no thousands marks, symbols or words."""
    text = characters(cells)
    if (b"," if decimal == "." else b".") in text:
        return None
    if text.translate(None, NUMERIC_CHARACTERS):
        cells = blank_out(cells, NO_NUMBER)
    if decimal == ",":
        cells = pc.replace_substring(cells, ",", ".")
    try:
        cells[:100].cast(pa.float64())  # a cast that fails is slow, so fail early
        return cells.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None
