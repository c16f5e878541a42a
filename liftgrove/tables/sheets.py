"""Excel workbooks."""

import io
import re
import zipfile

import fastexcel
import pyarrow as pa
import pyarrow.compute as pc

from liftgrove.errors import InputError, LimitError
from liftgrove.tables.cells import Cells, Grid
from liftgrove.tables.header import SAMPLE_ROWS, find_header, no_rows
from liftgrove.tables.labels import listed, quoted
from liftgrove.tables.limits import check_shape
from liftgrove.tables.summary import ReadOptions, Source

TEXT_DECIMALS = 9  # fastexcel rounds a number to this many when it gives it as text
BYTES_PER_CELL = 32

_EXTENT = re.compile(rb'dimension ref="[A-Z0-9]+:([A-Z]{1,3})([0-9]{1,9})"')


def read_workbook(data: bytes, options: ReadOptions, max_bytes: int) -> Grid:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                with archive.open(name) as sheet_xml:
                    _check_extent(sheet_xml.read(4096), max_bytes)
    book = fastexcel.read_excel(data)
    sheet = _choose_sheet(book, options.sheet)
    check_shape(sheet.height, sheet.width)
    if not sheet.height:
        raise no_rows()
    text = pa.table(sheet.to_arrow())
    numbers = pa.table(_load(book, sheet.name, "float").to_arrow())
    head = [[cell or "" for cell in row.values()] for row in text[:SAMPLE_ROWS].to_pylist()]
    header = find_header(head, options.header_row)
    columns = [
        _in_full(*pair)[header + 1 :] for pair in zip(text.columns, numbers.columns, strict=True)
    ]
    return Grid(head[header], columns, Source("xlsx", sheet=sheet.name, header_row=header + 1))


def _check_extent(start: bytes, max_bytes: int) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell far away could exhaust memory."""
    if corner := _EXTENT.search(start):
        width = sum(26**place * (letter - 64) for place, letter in enumerate(corner[1][::-1]))
        if width * int(corner[2]) * BYTES_PER_CELL > max_bytes:
            raise LimitError(
                "too_large",
                f"A sheet reaches to cell {corner[1].decode()}{corner[2].decode()}, which is too "
                "many cells. Delete the rows and columns beyond the table, or save it as CSV.",
            )


def _load(book: fastexcel.ExcelReader, name: str, kind: fastexcel.DType) -> fastexcel.ExcelSheet:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind)


def _choose_sheet(book: fastexcel.ExcelReader, name: str | None) -> fastexcel.ExcelSheet:
    """The sheet named, or the one that is far larger than any notes beside it."""
    if name is not None and name not in book.sheet_names:
        detail = f"There is no sheet {quoted(name)}. The sheets are {listed(book.sheet_names)}."
        raise InputError("unknown_sheet", detail, "sheet")
    sheets = [_load(book, each, "string") for each in ([name] if name else book.sheet_names)]
    sheets.sort(key=lambda sheet: -sheet.height * sheet.width)
    if not sheets:
        raise no_rows()
    rivals = [
        sheet.name for sheet in sheets if sheet.width > 1 and 5 * sheet.height > sheets[0].height
    ]
    if len(rivals) > 1:
        detail = f"The sheets {listed(rivals)} all hold tables. Choose one with ?sheet=NAME."
        raise InputError("ambiguous_sheet", detail, "sheet")
    return sheets[0]


def _in_full(text: Cells, numbers: Cells) -> Cells:
    rounded = pc.not_equal(pc.round(numbers, TEXT_DECIMALS), numbers).fill_null(False)
    return pc.if_else(rounded, numbers.cast(pa.string()), text)
