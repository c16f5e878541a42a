"""Parquet and Arrow. Floats stay floats, and every other type becomes its text."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.ipc
import pyarrow.parquet

from liftgrove.tables.cells import Cells, Grid
from liftgrove.tables.limits import MAX_NESTING, check_bytes, check_shape, too_deep
from liftgrove.tables.records import record_columns
from liftgrove.tables.summary import Format, Source

ARROW_FILE = b"ARROW1"
ARROW_STREAM = b"\xff\xff\xff\xff"


def read_parquet(data: bytes, max_bytes: int) -> Grid:
    file = pyarrow.parquet.ParquetFile(pa.py_buffer(data))
    about = file.metadata
    check_shape(about.num_rows, about.num_columns)
    groups = map(about.row_group, range(about.num_row_groups))
    check_bytes(sum(group.total_byte_size for group in groups), max_bytes)
    return _grid(file.iter_batches(), file.schema_arrow, "parquet", max_bytes)


def read_arrow(data: bytes, max_bytes: int) -> Grid:
    if data.startswith(ARROW_STREAM):
        stream = pyarrow.ipc.open_stream(data)
        return _grid(stream, stream.schema, "arrow", max_bytes)
    file = pyarrow.ipc.open_file(data)
    batches = map(file.get_batch, range(file.num_record_batches))
    return _grid(batches, file.schema, "arrow", max_bytes)


def _grid(batches: Iterable[pa.RecordBatch], schema: pa.Schema, kind: Format, limit: int) -> Grid:
    kept, rows, size = [], 0, 0
    for batch in batches:
        rows, size = rows + batch.num_rows, size + batch.nbytes
        check_shape(rows, len(schema))
        check_bytes(size, limit)
        batch.validate(full=True)
        kept.append(batch)
    table = pa.Table.from_batches(kept, schema)
    named = zip(table.column_names, table.columns, strict=True)
    flat = [column for name, cells in named for column in _flatten(name, cells, 1)]
    return Grid([name for name, _ in flat], [cells for _, cells in flat], Source(kind))


def _flatten(name: str, cells: Cells, depth: int) -> Iterator[tuple[str, Cells]]:
    if depth > MAX_NESTING:
        raise too_deep()
    if pa.types.is_struct(cells.type):
        for field, child in zip(cells.type, cells.flatten(), strict=True):
            yield from _flatten(f"{name}.{field.name}", child, depth + 1)
    elif cells.type == pa.float64():
        yield name, cells
    else:
        try:
            yield name, cells.cast(pa.string())
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # maps, lists and raw bytes
            values = (v for chunk in cells.chunks for v in chunk.to_pylist(maps_as_pydicts="lossy"))
            yield from record_columns({name: value} for value in values).items()
