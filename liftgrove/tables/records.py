"""JSON, JSON Lines and JSON in a cell. Nested objects become columns such as `user.country`."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from liftgrove.errors import InputError
from liftgrove.tables.cells import Cells, Grid, distinct, is_text
from liftgrove.tables.labels import name_key, quoted
from liftgrove.tables.limits import MAX_NESTING, check_shape, too_deep
from liftgrove.tables.summary import Source

BATCH = 20_000

# Numbers stay as written, so that long ids keep every digit.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
_SPACE = re.compile(r"\s*")
_SEPARATOR = re.compile(r"\s*,?\s*")


def read_records(text: str) -> Grid:
    try:
        values = _values(text)
        first = list(islice(values, 2))
        alone = len(first) == 1 and text.lstrip().startswith("{")
        columns = record_columns(_unwrap(first[0]) if alone else chain(first, values))
    except json.JSONDecodeError as error:
        found = text[error.pos : error.pos + 20].partition("\n")[0]
        raise InputError(
            "malformed_json",
            f"The JSON is malformed or cut off at line {error.lineno:,}, column {error.colno:,}: "
            f"{error.msg} ({quoted(found) if found else 'nothing'} is there).",
        ) from error
    except RecursionError as error:
        raise too_deep() from error
    return Grid(list(columns), list(columns.values()), Source("json"))


def record_columns(records: Iterable[Any]) -> dict[str, Cells]:
    """One column of text for each key that any record has."""
    chunks: dict[str, list[pa.Array]] = {}
    remaining, rows = iter(records), 0
    while batch := list(islice(remaining, BATCH)):
        if not all(isinstance(record, dict) for record in batch):
            raise InputError(
                "not_a_table", 'Each row must be a JSON object, such as {"variant": "b", "y": 1}.'
            )
        found = dict(_flatten(batch, "", 1))
        check_shape(rows + len(batch), len(chunks.keys() | found.keys()))
        for name in found:
            chunks.setdefault(name, [pa.nulls(rows, pa.string())])
        for name, column in chunks.items():
            column.append(found[name] if name in found else pa.nulls(len(batch), pa.string()))
        rows += len(batch)
    return _merge_spellings({name: pa.chunked_array(column) for name, column in chunks.items()})


def _merge_spellings(columns: dict[str, Cells]) -> dict[str, Cells]:
    """Keys such as `country` and `Country` are one column, unless some record has both."""
    merged: dict[str, Cells] = {}
    spelling: dict[str, str] = {}
    for name, cells in columns.items():
        first = spelling.setdefault(name_key(name), name)
        if first == name or pc.any(pc.and_(cells.is_valid(), merged[first].is_valid())).as_py():
            merged[name] = cells
        else:
            merged[first] = pc.coalesce(merged[first], cells)
    return merged


def expand_json_cells(name: str, cells: Cells) -> dict[str, Cells]:
    """A column for each key if every cell is a JSON object; otherwise nothing."""
    first = cells[pc.index(cells.is_valid(), True).as_py()].as_py()
    if not is_text(cells) or not (first or "").startswith("{"):
        return {}
    codes, spellings = distinct(cells)
    try:
        keys = record_columns(map(_DECODER.decode, spellings.to_pylist()))
        check_shape(len(cells), len(keys))
    except (json.JSONDecodeError, RecursionError, InputError):
        return {}
    positions = pa.array(codes, mask=codes < 0)
    return {f"{name}.{key}": column.take(positions) for key, column in keys.items()}


def _values(text: str) -> Iterator[Any]:
    """The items of one array, or values that follow one another, without holding them all."""
    position = _skip(_SPACE, text, 0)
    in_array = text.startswith("[", position)
    position = _skip(_SPACE, text, position + in_array)
    while not (text.startswith("]", position) if in_array else position == len(text)):
        value, end = _DECODER.raw_decode(text, position)
        yield value
        position = _skip(_SEPARATOR, text, end)
    if in_array and (rest := _skip(_SPACE, text, position + 1)) < len(text):
        raise json.JSONDecodeError("more follows the end of the array", text, rest)


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _unwrap(document: dict[str, Any]) -> Iterable[Any]:
    """The rows of a lone object: an envelope around them, a column per key, or one row."""
    names, rows, values = document.get("columns"), document.get("data"), list(document.values())
    if _list_of(str, names) and _list_of(list, rows):
        return (_record(document["columns"], row) for row in document["data"])
    enclosed = [value for value in values if _list_of(dict, value)]
    if len(enclosed) == 1:
        return enclosed[0]
    if _list_of(list, values) and len(set(map(len, values))) == 1:
        return (_record(list(document), row) for row in zip(*values, strict=True))
    if _list_of(dict, values) and all(value.keys() == values[0].keys() for value in values):
        return (_record(list(document), [value[row] for value in values]) for row in values[0])
    return [document]


def _list_of(kind: type, value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, kind) for v in value)


def _record(names: list[str], row: Any) -> dict[str, Any]:
    if len(row) != len(names):
        raise InputError("malformed_row", f"A row has {len(row)} values for {len(names)} columns.")
    return dict(zip(names, row, strict=True))


def _flatten(records: list[dict], prefix: str, depth: int) -> Iterator[tuple[str, pa.Array]]:
    if depth > MAX_NESTING:
        raise too_deep()
    keys = dict.fromkeys(chain.from_iterable(records))
    check_shape(len(records), len(keys))
    for key in keys:
        values = [record.get(key) for record in records]
        kinds = set(map(type, values)) - {type(None)}
        if dict in kinds:
            inner = [value if isinstance(value, dict) else {} for value in values]
            yield from _flatten(inner, f"{prefix}{key}.", depth + 1)
        if kinds - {str}:
            values = [_as_text(value) for value in values]
        if kinds != {dict}:
            yield f"{prefix}{key}".encode(errors="replace").decode(), pa.array(values, pa.string())


def _as_text(value: Any) -> str | None:
    if value is None or isinstance(value, dict):
        return None
    if isinstance(value, bool | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return value.hex() if isinstance(value, bytes) else str(value)
