"""The id that ties a request to its log lines and its jobs."""

import random
import re
from wsgiref.types import WSGIEnvironment

from flask import request

ACCEPTED = re.compile(r"[A-Za-z0-9._-]{1,64}")


def request_id(environ: WSGIEnvironment | None = None) -> str:
    """The caller's own id, if it is harmless in a log and a header, or else a new one."""
    environ = environ or request.environ
    if "liftgrove.request_id" not in environ:
        given = environ.get("HTTP_X_REQUEST_ID")
        is_usable = given and ACCEPTED.fullmatch(given)
        environ["liftgrove.request_id"] = given if is_usable else random.randbytes(8).hex()
    return environ["liftgrove.request_id"]


def common_headers(environ: WSGIEnvironment) -> list[tuple[str, str]]:
    return [("X-Request-Id", request_id(environ)), ("X-Content-Type-Options", "nosniff")]
