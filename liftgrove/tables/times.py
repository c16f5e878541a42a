"""Dates and times as seconds since 1970 in UTC. A time without a zone is taken as UTC."""

import contextlib
import re
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from liftgrove.arrays import Floats
from liftgrove.errors import InputError
from liftgrove.tables.cells import Cells, blank_out, distinct
from liftgrove.tables.labels import quoted
from liftgrove.tables.numbers import NO_NUMBER
from liftgrove.tables.summary import DateOrder

DAY = 86_400.0
NO_TIME = (*NO_NUMBER, "NaT")
EPOCH_RANGE = (9e8, 2.5e9)  # 1998 to 2049, in seconds
EXCEL_RANGE = (30_000, 60_000)  # 1982 to 2064, in a spreadsheet's days
EXCEL_1970 = 25_569

_DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d"
    r"|\d\d?[- ][a-z]{3,9}[- ]\d\d(?:\d\d)?|[a-z]{3,9} \d\d?,? \d{4}"
)
_MOMENT = (
    rf"(?i)^(?P<date>{_DATE})(?:(?:t|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)? ?(?:z|utc|gmt)?"
    r"(?:(?P<zone_sign>[+-])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?$"
)
_UNAMBIGUOUS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%d %b %y", "%b %d %Y", "%B %d %Y")
_FORMATS: dict[DateOrder, tuple[str, ...]] = {
    "day_first": (*_UNAMBIGUOUS, "%d %m %Y", "%d %m %y"),
    "month_first": (*_UNAMBIGUOUS, "%m %d %Y", "%m %d %y"),
}


def looks_like_time(text: str) -> bool:
    return bool(re.match(_MOMENT, text))


def read_times(cells: Cells, order: DateOrder | None, column: str) -> Floats:
    """A column of text, with NaN for a blank."""
    cells = blank_out(cells, NO_TIME)
    for iso in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with contextlib.suppress(pa.ArrowInvalid):
            cells[:100].cast(iso)
            return cells.cast(iso).cast(pa.int64()).to_numpy() / 1e6
    codes, spellings = distinct(cells)
    parts = pc.extract_regex(spellings, _MOMENT)
    if parts.null_count:
        raise _unreadable(column, spellings.filter(parts.is_null())[0].as_py())
    date_codes, dates = distinct(pa.chunked_array([parts.field("date")]))
    midnight = _read_dates(dates.to_pylist(), order, column)[date_codes]
    return np.append(midnight + _clock_seconds(parts), np.nan)[codes]


def epoch_scale(values: Floats) -> float | None:
    """Ticks per second, if the numbers are recent times counted from 1970."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    fits = (s for s in (1, 1e3, 1e6, 1e9) if EPOCH_RANGE[0] < low / s <= high / s < EPOCH_RANGE[1])
    return next(fits, None)


def numbers_as_times(values: Floats) -> Floats:
    """Epoch ticks, a spreadsheet's serial days or 20240131; anything else counts days."""
    if scale := epoch_scale(values):
        return values / scale
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if EXCEL_RANGE[0] < low <= high < EXCEL_RANGE[1]:
        return (values - EXCEL_1970) * DAY
    if 1970_00_00 < low <= high < 2100_00_00:
        digits = np.nan_to_num(values).astype(np.int64)
        months = (digits // 10_000 - 1970) * 12 + digits // 100 % 100 - 1
        month_start = months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
        return (month_start + values % 100 - 1) * DAY
    return values * DAY


def _read_dates(dates: list[str], order: DateOrder | None, column: str) -> Floats:
    if order is None and all("." in date for date in dates):
        order = "day_first"  # nobody writes the month first with dots
    orders = [order] if order else list(_FORMATS)
    readings = [[_midnight(date, _FORMATS[each]) for date in dates] for each in orders]
    complete = [reading for reading in readings if None not in reading]
    if not complete:
        best = min(readings, key=lambda reading: reading.count(None))
        raise _unreadable(column, dates[best.index(None)])
    if complete[0] != complete[-1]:
        example = next(date for date, a, b in zip(dates, *complete, strict=True) if a != b)
        raise InputError(
            "ambiguous_dates",
            f"Column {quoted(column)} has dates such as {quoted(example)}, which can be read in "
            "two ways. Upload the file with ?dates=day_first or ?dates=month_first.",
        )
    return np.array(complete[0])


def _midnight(date: str, formats: tuple[str, ...]) -> float | None:
    words = re.sub(r"[-/., ]+", " ", date)
    for date_format in formats:
        with contextlib.suppress(ValueError):
            return datetime.strptime(words, date_format).replace(tzinfo=UTC).timestamp()
    return None


def _clock_seconds(parts: pa.StructArray) -> Floats:
    def number(name: str) -> Floats:
        return pc.utf8_lpad(parts.field(name), 1, "0").cast(pa.float64()).to_numpy()

    def equals(name: str, text: str) -> Floats:
        return pc.equal(pc.ascii_lower(parts.field(name)), text).cast(pa.float64()).to_numpy()

    hour = number("hour")
    hour = np.where(equals("half", ""), hour, hour % 12 + 12 * equals("half", "pm"))
    offset = (1 - 2 * equals("zone_sign", "-")) * (60 * number("zone_hour") + number("zone_minute"))
    return 60 * (60 * hour + number("minute") - offset) + number("second")


def _unreadable(column: str, text: str) -> InputError:
    return InputError(
        "not_a_time",
        f"Column {quoted(column)} has {quoted(text)}, which is not a date or time. "
        "Write times like 2024-01-31 or 2024-01-31T09:30:00Z.",
    )
