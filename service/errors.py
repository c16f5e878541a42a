"""Every error as an RFC 9457 problem."""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from typing import Any, Self

from flask import Response, request
from werkzeug.exceptions import HTTPException

from liftgrove.logs import log_fault
from liftgrove.store.failures import failure_of
from liftgrove.store.job_record import Failure
from service.request_id import request_id
from service.responses import encode

log = logging.getLogger(__name__)

PROBLEM_JSON = "application/problem+json"
RETRY_AFTER_SECONDS = "5"
MOST_FIELD_ERRORS = 20
DISCARD_SECONDS = 10


@dataclass(frozen=True)
class FieldError:
    field: str
    detail: str


@dataclass(frozen=True)
class Problem:
    """`code` is stable and for programs. `detail` names the cause and the fix."""

    type: str
    title: str
    status: int
    code: str
    detail: str
    errors: tuple[FieldError, ...]

    @classmethod
    def of(cls, failure: Failure, errors: tuple[FieldError, ...] = ()) -> Self:
        if failure.field:
            errors = (FieldError(failure.field, failure.detail),)
        kind, title = f"urn:liftgrove:{failure.code}", HTTPStatus(failure.status).phrase
        return cls(kind, title, failure.status, failure.code, failure.detail, errors)


class Refusal(Exception):
    """Answer the request with this failure."""

    def __init__(self, failure: Failure) -> None:
        self.failure = failure


def problem_response(error: Exception) -> Response:
    headers = {}
    if isinstance(error, HTTPException):
        problem = _http_problem(error)
        headers = {name: value for name, value in error.get_headers() if name != "Content-Type"}
    elif isinstance(error, Refusal):
        problem = Problem.of(error.failure)
    else:
        problem = Problem.of(failure_of(error))
        if problem.status >= 500 and problem.code != "redis_unavailable":
            log_fault(log, error, f"request {request_id()} to {request.endpoint}")
    if problem.status in (429, 503):
        headers["Retry-After"] = RETRY_AFTER_SECONDS
    if problem.status == 401:
        is_browser = "text/html" in request.headers.get("Accept", "")
        headers["WWW-Authenticate"] = 'Basic realm="Liftgrove"' if is_browser else "Bearer"
    response = Response(encode(problem), problem.status, headers, content_type=PROBLEM_JSON)
    response.call_on_close(partial(_discard_body, request.environ))
    return response


def _discard_body(environ: dict[str, Any]) -> None:
    """Many clients read no answer until they have sent everything, so let them finish."""
    if connection := environ.get("gunicorn.socket"):
        deadline = time.monotonic() + DISCARD_SECONDS
        with suppress(OSError):
            connection.settimeout(1)
            while time.monotonic() < deadline and environ["wsgi.input"].read(1 << 16):
                pass


def _http_problem(error: HTTPException) -> Problem:
    status = HTTPStatus(error.code or 500)
    by_location = getattr(error, "data", {}).get("messages", {})
    errors = tuple(e for messages in by_location.values() for e in field_errors(messages))
    if not errors:
        return Problem.of(Failure(status.name.lower(), error.description or "", status.value))
    errors = errors[:MOST_FIELD_ERRORS]
    detail = " ".join(f"{e.field}: {e.detail}" if e.field else e.detail for e in errors)
    return Problem.of(Failure("invalid_request", detail, status.value), errors)


def field_errors(messages: Any, path: str = "") -> Iterator[FieldError]:
    """marshmallow's nested messages, flat, with dotted paths."""
    if isinstance(messages, dict):
        for key, inner in messages.items():
            yield from field_errors(inner, path if key == "_schema" else f"{path}.{key}")
    elif isinstance(messages, list):
        for inner in messages:
            yield from field_errors(inner, path)
    else:
        yield FieldError(path.removeprefix("."), str(messages))
