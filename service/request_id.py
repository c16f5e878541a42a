"""The id that ties a request to its log lines and its jobs."""

import os
import re

from flask import request

HEADER = "X-Request-Id"
ACCEPTED = re.compile(r"[A-Za-z0-9._-]{1,64}")


def request_id() -> str:
    """The caller's own id, if it is harmless in a log and a header, or else a new one."""
    environ = request.environ
    if "liftgrove.request_id" not in environ:
        given = environ.get("HTTP_X_REQUEST_ID", "")
        environ["liftgrove.request_id"] = (
            given if ACCEPTED.fullmatch(given) else os.urandom(8).hex()
        )
    return environ["liftgrove.request_id"]
