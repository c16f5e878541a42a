"""Small JSON predictions, answered before Flask, whose set-up costs as much as scoring a unit.

The lane takes only plain requests that succeed. Any other goes on to the predictions view.
"""

import io
import re
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from liftgrove.store.registry import NAME_PATTERN, REFERENCE_PATTERN, Registry
from service.access import Access
from service.monitoring.traffic import ROUTE
from service.predictions import ROUTE as PREDICTIONS
from service.request_id import common_headers
from service.responses import JSON
from service.scoring import decode_request, scorer_for

PATH = re.compile(f"/v1/models/({NAME_PATTERN})/versions/({REFERENCE_PATTERN})/predictions")
MOST_BYTES = 1 << 16


class FastLane:
    def __init__(self, app: WSGIApplication, models: Registry, access: Access) -> None:
        self._app = app
        self._models = models
        self._access = access

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = PATH.fullmatch(environ["PATH_INFO"])
        if not (path and _is_plain(environ) and self._access.scope(environ)):
            return self._app(environ, start_response)
        body, length = b"", int(environ["CONTENT_LENGTH"])
        try:
            body = environ["wsgi.input"].read(length)
            if len(body) != length:
                raise EOFError
            asked = decode_request(body)
            scorer = scorer_for(self._models.version(*path.groups()), asked.policy)
            answer = scorer.as_json(scorer.score_records(asked.units))
        except Exception:
            # The view meets the same error, and words it.
            environ["wsgi.input"] = io.BytesIO(body)
            return self._app(environ, start_response)
        environ[ROUTE] = PREDICTIONS
        headers = [("Content-Type", JSON), ("Content-Length", str(len(answer)))]
        start_response("200 OK", headers + common_headers(environ))
        return [answer]


def _is_plain(environ: WSGIEnvironment) -> bool:
    length = environ.get("CONTENT_LENGTH", "")
    return (
        environ["REQUEST_METHOD"] == "POST"
        and environ.get("CONTENT_TYPE", "").partition(";")[0] == JSON
        and environ.get("HTTP_ACCEPT", JSON) in (JSON, "*/*")
        and not environ.get("QUERY_STRING")
        and length.isdecimal()
        and int(length) <= MOST_BYTES
    )
