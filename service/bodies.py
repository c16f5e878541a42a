"""Reading request bodies whole, and within limits."""

import gzip
import io
import zlib
from collections.abc import Iterator
from typing import Any

import msgspec
from flask import request
from flask_smorest import Blueprint
from webargs.core import missing
from werkzeug.exceptions import BadRequest

from liftgrove.errors import LimitError
from liftgrove.store.job_record import Failure
from service.errors import Refusal

CHUNK_BYTES = 1 << 20
LARGEST_JSON_REQUEST = 1 << 20


def body_chunks(limit: int) -> Iterator[bytes]:
    """The body, piece by piece. It is an error if it is too long, or shorter than declared."""
    declared, received = request.content_length, 0
    if (declared or 0) > limit:
        raise _too_large(limit)
    try:
        while chunk := request.stream.read(CHUNK_BYTES):
            received += len(chunk)
            if received > limit:
                raise _too_large(limit)
            yield chunk
    except OSError as error:
        raise _cut_off() from error
    if declared is not None and received != declared:
        raise _cut_off()


def read_body(limit: int) -> bytes:
    """The whole body, with its `Content-Encoding` undone."""
    content = b"".join(body_chunks(limit))
    if request.content_encoding == "gzip":
        try:
            with gzip.open(io.BytesIO(content)) as stream:
                content = stream.read(limit + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise BadRequest("The body is not whole and valid gzip.") from error
        if len(content) > limit:
            raise _too_large(limit)
    return content


def decode_json(content: bytes | str) -> Any:
    try:
        return msgspec.json.decode(content)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise BadRequest(f"The body is not valid JSON. {error}.") from error
    except RecursionError as error:
        raise BadRequest("The JSON is nested too deeply.") from error


def _too_large(limit: int) -> LimitError:
    return LimitError("too_large", f"The body is over this endpoint's limit of {limit:,} bytes.")


def _cut_off() -> Refusal:
    return Refusal(Failure("cut_off", "The body ended early. Send it again.", 400))


@Blueprint.ARGUMENTS_PARSER.location_loader("json")
def _load_json(*_: Any) -> Any:
    """Whatever its media type, so that a forgotten header cannot empty a request."""
    content = read_body(LARGEST_JSON_REQUEST)
    return decode_json(content) if content else missing
