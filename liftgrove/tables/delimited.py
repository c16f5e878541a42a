"""CSV and its relatives. Every cell is read as text, and a malformed row is an error."""

import csv
import io
import re
from collections import Counter
from itertools import islice

import pyarrow as pa
import pyarrow.csv

from liftgrove.errors import InputError
from liftgrove.tables.cells import Grid
from liftgrove.tables.header import SAMPLE_ROWS, find_header, no_rows
from liftgrove.tables.limits import check_shape
from liftgrove.tables.summary import ReadOptions, Source

DELIMITERS = "\t;,|"
LONGEST_ROW = 2**22

csv.field_size_limit(LONGEST_ROW)


def read_delimited(data: bytes, options: ReadOptions) -> Grid:
    """`data` is UTF-8."""
    lines = data[:LONGEST_ROW].splitlines(keepends=True)[: SAMPLE_ROWS + (options.header_row or 0)]
    head = [line.decode(errors="ignore") for line in lines]
    delimiter = options.delimiter or max(DELIMITERS, key=lambda each: _regularity(head, each))
    reader = csv.reader(head, delimiter=delimiter, skipinitialspace=True)
    rows, ends = zip(*((row, reader.line_num) for row in reader), strict=True)
    header = find_header(rows, options.header_row)
    names, header_end = rows[header], ends[header]
    start = sum(map(len, lines[:header_end]))
    if start == len(data) or not names:
        raise no_rows()

    body = [row for row in rows[header + 1 :] if row]
    if body and all(len(row) == len(names) + 1 and not row[-1] for row in body):
        names.append("")  # the rows end with a delimiter and the header does not
    line_count = _count_lines(data, start)
    check_shape(line_count, len(names))
    if head[header_end - 1].count(f"{delimiter} ") >= max(len(names) - 1, 1):
        spaced_quote = re.escape(delimiter).encode() + b' "(?!")'
        data = data[:start] + re.sub(spaced_quote, f'{delimiter}"'.encode(), data[start:])

    try:
        table = _parse(data, start, delimiter, len(names))
    except pa.ArrowInvalid as error:
        _refuse_malformed(data, header_end, delimiter, len(names))
        raise InputError("unreadable_file", f"The file cannot be read as CSV: {error}") from error
    if table.num_rows < line_count and b'"' in data:
        # Arrow lets an unclosed quote swallow the rows after it.
        _refuse_malformed(data, header_end, delimiter, len(names))
    return Grid(names, table.columns, Source("csv", delimiter=delimiter, header_row=header + 1))


def _regularity(head: list[str], delimiter: str) -> int:
    """How many rows the delimiter splits alike. A split in two may be a decimal comma's work."""
    widths = Counter(len(row) for row in csv.reader(head, delimiter=delimiter) if len(row) > 1)
    return max((rows * min(width, 3) for width, rows in widths.items()), default=0)


def _count_lines(data: bytes, start: int) -> int:
    """Not counting blank lines at the end."""
    tail = data[-100:]
    end = len(data) - len(tail) + len(tail.rstrip())
    return 1 + (data.count(b"\n", start, end) or data.count(b"\r", start, end))


def _parse(data: bytes, start: int, delimiter: str, width: int) -> pa.Table:
    names = [str(place) for place in range(width)]
    return pyarrow.csv.read_csv(
        pa.py_buffer(data)[start:],
        pyarrow.csv.ReadOptions(column_names=names, block_size=LONGEST_ROW),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=b'"' in data,
            ignore_empty_lines=width > 1,
            invalid_row_handler=lambda row: "error" if row.text.strip(f"{delimiter} ") else "skip",
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )


def _refuse_malformed(data: bytes, skipped: int, delimiter: str, width: int) -> None:
    """Read the rows again, slowly and strictly, to name the first line that is wrong."""
    lines = islice(io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""), skipped, None)
    reader = csv.reader(lines, delimiter=delimiter, strict=True)
    line = skipped + 1
    try:
        for row in reader:
            if len(row) != width and "".join(row).strip():
                raise InputError(
                    "malformed_row",
                    f"Line {line:,} has {len(row)} fields, but the header on line {skipped} has "
                    f"{width}. Check that the file is complete, has nothing below the table, and "
                    f"puts quotes around values that contain {delimiter!r}.",
                )
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        too_long = f", or is over {LONGEST_ROW:,} bytes long" if "limit" in str(error) else ""
        raise InputError(
            "malformed_row",
            f"Line {line:,} opens a quote that is not closed properly{too_long}. Close every "
            'quote, and write one inside a value as "".',
        ) from error
