"""From a file's bytes, in any format, to named columns of trimmed cells."""

import gzip
import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

import charset_normalizer
import fastexcel
import pyarrow as pa

from liftgrove.errors import InputError
from liftgrove.tables.cells import Cells, Grid, trimmed
from liftgrove.tables.columnar import ARROW_FILE, ARROW_STREAM, read_arrow, read_parquet
from liftgrove.tables.delimited import read_delimited
from liftgrove.tables.header import no_rows
from liftgrove.tables.labels import listed
from liftgrove.tables.limits import check_bytes, check_shape
from liftgrove.tables.records import expand_json_cells, read_records
from liftgrove.tables.sheets import read_workbook
from liftgrove.tables.summary import ReadOptions

Item = TypeVar("Item")
Result = TypeVar("Result")

GZIP, ZIP, PARQUET, OLD_EXCEL = b"\x1f\x8b", b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"
PACKED = (GZIP, ZIP, PARQUET, ARROW_FILE, ARROW_STREAM)  # small files that can hold a lot
ENCODINGS = ["utf_8", "utf_16", "cp1252"]

# JSON, perhaps after a comment or a code fence, which the parser then names as the fault.
_JSON = re.compile(rb'\s*((//|```).*\s*)?(\{\s*["}]|\[\s*[\[{\]])')
_DAMAGE = (
    pa.ArrowException, fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error,
    EOFError, OSError, ValueError, RuntimeError,
)  # fmt: skip


def each_column(function: Callable[[Item], Result], columns: Iterable[Item]) -> list[Result]:
    """A map over Arrow's share of the cores. Its kernels release the GIL."""
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(function, columns))


def read_file(data: bytes, options: ReadOptions, max_bytes: int) -> Grid:
    """The format is told from the content, never from a name or a content type."""
    check_bytes(len(data), max_bytes)
    try:
        if data.startswith(GZIP):
            data = _decompress(data, max_bytes)
        if data.startswith(ZIP):
            data = _unzip(data, max_bytes)
        return _tidy(_read_format(data, options, max_bytes))
    except MemoryError:
        raise
    except _DAMAGE as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(
            "unreadable_file",
            f"The file is damaged, cut off, or not CSV, xlsx, Parquet, Arrow or JSON ({cause}). "
            "Export it again.",
        ) from error


def _decompress(data: bytes, max_bytes: int) -> bytes:
    expanded = io.BytesIO()
    with gzip.open(io.BytesIO(data)) as stream:
        while piece := stream.read(2**22):
            check_bytes(expanded.tell() + len(piece), max_bytes)
            expanded.write(piece)
    return expanded.getvalue()


def _unzip(data: bytes, max_bytes: int) -> bytes:
    """The one file in an archive, or the archive itself if it is a workbook."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_bytes(sum(member.file_size for member in archive.infolist()), max_bytes)
        files = [name for name in archive.namelist() if not re.search("^__MACOSX/|/$", name)]
        return archive.read(files[0]) if len(files) == 1 else data


def _read_format(data: bytes, options: ReadOptions, max_bytes: int) -> Grid:
    if data.startswith(PARQUET):
        return read_parquet(data, max_bytes)
    if data.startswith((ARROW_FILE, ARROW_STREAM)):
        return read_arrow(data, max_bytes)
    if data.startswith(ZIP):
        return read_workbook(data, options, max_bytes)
    if data.startswith(OLD_EXCEL):
        detail = "This is an old or password-protected workbook. Save it as plain xlsx or CSV."
        raise InputError("unreadable_file", detail)
    data, encoding = _as_utf8(data, options.encoding)
    if not data or data.isspace():
        raise no_rows()
    grid = read_records(data.decode()) if _JSON.match(data) else read_delimited(data, options)
    return replace(grid, source=replace(grid.source, encoding=encoding))


def _as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    allowed = [encoding] if encoding else ENCODINGS
    # With next to nothing to judge by style, the first encoding that fits wins, and valid UTF-8
    # is never taken for something else.
    text = charset_normalizer.from_bytes(
        data, steps=1, chunk_size=4, cp_isolation=allowed, preemptive_behaviour=False
    ).best()
    if text is None:
        raise InputError(
            "unreadable_file",
            f"The file is not Parquet, Arrow, xlsx or text in {' or '.join(allowed)}. "
            "Save it as UTF-8, or name its encoding with ?encoding=.",
        )
    utf8 = str(text).encode()
    return data if utf8 == data else utf8, text.encoding  # no second copy of a large file


def _tidy(grid: Grid) -> Grid:
    """Trim names and cells, name or drop nameless columns, and open JSON cells."""
    if not grid.columns or not len(grid.columns[0]):
        raise no_rows()
    columns: list[tuple[str, Cells]] = []
    for place, cells in enumerate(each_column(trimmed, grid.columns)):
        name = " ".join(grid.names[place].split())
        if name or cells.null_count < len(cells):
            name = name or f"column_{place + 1}"
            keys = expand_json_cells(name, cells)
            columns += [(key, trimmed(inner)) for key, inner in keys.items()] or [(name, cells)]
    if not columns:
        raise no_rows()
    check_shape(len(grid.columns[0]), len(columns))
    names = [name for name, _ in columns]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            "duplicate_column",
            f"More than one column is called {listed(repeated)}. Give each column its own name, "
            "in a row above the data.",
        )
    return Grid(names, [cells for _, cells in columns], grid.source)
