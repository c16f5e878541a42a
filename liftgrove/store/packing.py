"""Dataclasses with arrays in them, as bytes.

A blob is a header, a JSON manifest, and the raw arrays. The manifest holds the value, with a number
in place of each array, and each array's type, place and checksum. Unpacking copies no array.
"""

import json
import struct
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec
import numpy as np
from xxhash import xxh3_64_intdigest as checksum

from liftgrove.store.errors import StoreError, corrupt_blob

FORMAT_VERSION = 1
MAGIC = b"LIFTGROV"
HEADER = struct.Struct("<8sQQQ")  # magic, format version, the manifest's length and its checksum
ALIGNMENT = 64

Value = TypeVar("Value")


def plain_number(value: Any) -> Any:
    """A NumPy scalar as Python's own, for msgspec."""
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"{type(value).__name__} cannot be encoded")


def pack(value: Any) -> Iterator[bytes | memoryview]:
    arrays: list[np.ndarray] = []
    positions: dict[int, int] = {}

    def set_aside(item: Any) -> Any:
        if not isinstance(item, np.ndarray) or item.dtype.hasobject:
            return plain_number(item)
        if id(item) not in positions:
            positions[id(item)] = len(arrays)
            arrays.append(item)
        return positions[id(item)]

    tree = msgspec.to_builtins(value, enc_hook=set_aside, str_keys=True)
    places, offset = [], 0
    for array in arrays:
        layout = {"dtype": array.dtype.str, "shape": array.shape, "order": _order(array)}
        places.append({**layout, "offset": offset, "checksum": checksum(_raw(array))})
        offset += _padded(array.nbytes)
    # The standard encoder, because it keeps NaN and infinity.
    manifest = json.dumps({"value": tree, "arrays": places}, separators=(",", ":")).encode()
    manifest = manifest.ljust(_padded(HEADER.size + len(manifest)) - HEADER.size)
    yield HEADER.pack(MAGIC, FORMAT_VERSION, len(manifest), checksum(manifest))
    yield manifest
    for array in arrays:
        yield _raw(array)
        yield bytes(_padded(array.nbytes) - array.nbytes)


def unpack(blob: memoryview, kind: type[Value]) -> Value:
    """The value, whose arrays are views of `blob`."""
    manifest, body = _split(blob)
    arrays = [_view(body, **place) for place in manifest["arrays"]]
    try:
        return msgspec.convert(
            manifest["value"], kind, dec_hook=lambda _, position: arrays[position], str_keys=True
        )
    except msgspec.ValidationError as error:
        raise _unreadable_format() from error


def _split(blob: memoryview) -> tuple[dict[str, Any], memoryview]:
    if len(blob) < HEADER.size:
        raise corrupt_blob()
    magic, format_version, length, expected = HEADER.unpack_from(blob)
    manifest = blob[HEADER.size : HEADER.size + length]
    if magic != MAGIC or checksum(manifest) != expected:
        raise corrupt_blob()
    if format_version > FORMAT_VERSION:
        raise _unreadable_format()
    return json.loads(bytes(manifest)), blob[HEADER.size + length :]


def _view(body: memoryview, **place: Any) -> np.ndarray:
    dtype = np.dtype(place["dtype"])
    raw = body[place["offset"] :][: int(np.prod(place["shape"])) * dtype.itemsize]
    if checksum(raw) != place["checksum"]:
        raise corrupt_blob()
    return np.frombuffer(raw, dtype).reshape(place["shape"], order=place["order"])


def _order(array: np.ndarray) -> str:
    return "F" if array.flags.fnc else "C"


def _raw(array: np.ndarray) -> memoryview:
    return array.ravel("A").view(np.uint8).data


def _padded(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT


def _unreadable_format() -> StoreError:
    detail = "This was stored by another release of Liftgrove, in a form that this one cannot read."
    return StoreError("unknown_format", detail)
