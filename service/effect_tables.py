"""Units' effects as a table with a row for each unit and treated arm, in CSV or Parquet."""

import io
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
from flask import Response, request

from liftgrove.arrays import Floats
from liftgrove.effects.model import EffectModel
from liftgrove.inference.estimate import critical_value
from service.responses import JSON

CSV = "text/csv"
PARQUET = "application/vnd.apache.parquet"
TABLE_TYPES = CSV, PARQUET
PARQUET_ALIASES = "application/x-parquet", "application/parquet"
FORMULA = r"^\s*[=+@\-\t\r＝＋－＠]"  # noqa: RUF001
NUMBER = r"^-?\d+(\.\d+)?$"

_margin = lru_cache(1024)(critical_value)


def wanted_type() -> str:
    """The media type that the caller prefers."""
    if request.environ.get("HTTP_ACCEPT", JSON) in (JSON, "*/*"):
        return JSON
    best = request.accept_mimetypes.best_match([JSON, *TABLE_TYPES, *PARQUET_ALIASES], JSON)
    return PARQUET if best in PARQUET_ALIASES else best


def effect_columns(model: EffectModel, cate: Floats, se: Floats) -> dict[str, Floats]:
    cate, se = cate.ravel(), se.ravel()
    margin = _margin(model.degrees_of_freedom) * se
    low, high = np.maximum(cate - margin, -model.bound), np.minimum(cate + margin, model.bound)
    return {"cate": cate, "se": se, "ci_low": low, "ci_high": high}


def effect_table(
    model: EffectModel, units: pa.Array, cate: Floats, se: Floats, **per_unit: pa.Array
) -> pa.Table:
    unit, arm = (positions.ravel() for positions in np.indices(cate.shape))
    numbers = effect_columns(model, cate, se)
    return pa.table(
        {"unit": units.take(unit), "arm": pa.array(model.arms[1:]).take(arm)}
        | {name: pa.array(values, from_pandas=True) for name, values in numbers.items()}
        | {name: values.take(unit) for name, values in per_unit.items()}
    )


def table_response(tables: Iterator[pa.Table], media_type: str, name: str) -> Response:
    """Streamed a table at a time. The first is made now, so that an error is still an error."""
    tables = chain([next(tables)], tables)
    body, suffix = (_csv(tables), "csv") if media_type == CSV else (_parquet(tables), "parquet")
    headers = {"Content-Disposition": f'attachment; filename="{name}.{suffix}"', "Vary": "Accept"}
    return Response(body, mimetype=media_type, headers=headers)


def _csv(tables: Iterator[pa.Table]) -> Iterator[bytes]:
    for position, table in enumerate(tables):
        if position == 0:
            yield f"{','.join(table.column_names)}\n".encode()
        sink, inert = io.BytesIO(), pa.table(list(map(_inert, table.columns)), table.column_names)
        pyarrow.csv.write_csv(inert, sink, pyarrow.csv.WriteOptions(include_header=False))
        yield sink.getvalue()


def _inert(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """With an apostrophe before any text that a spreadsheet would run as a formula."""
    if column.type not in (pa.string(), pa.large_string()):
        return column
    risky = pc.and_not(
        pc.match_substring_regex(column, FORMULA), pc.match_substring_regex(column, NUMBER)
    )
    return pc.if_else(risky, pc.utf8_replace_slice(column, 0, 0, "'"), column)


def _parquet(tables: Iterator[pa.Table]) -> Iterator[bytes]:
    first, sink = next(tables), io.BytesIO()
    with pyarrow.parquet.ParquetWriter(sink, first.schema, use_dictionary=["arm"]) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
            yield sink.getvalue()
            # The writer counts its own offsets, so the sink can be emptied under it.
            sink.seek(0)
            sink.truncate()
    yield sink.getvalue()
