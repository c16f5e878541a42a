"""Counting, timing and logging requests. A replica's processes add up in Prometheus's files."""

import collections
import logging
import re
from collections.abc import Iterable
from functools import cache, partial
from http import HTTPMethod
from time import perf_counter
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from prometheus_client import Counter, Gauge, Histogram

from liftgrove.logs import log_context
from liftgrove.store.cache import Cache
from service.monitoring.backlog import Backlog
from service.request_id import request_id

log = logging.getLogger("service.requests")

ROUTE = "liftgrove.route"  # where in the environ whoever answers leaves the rule that matched
PROBES = frozenset(("/healthz", "/readyz", "/metrics"))
SLOW_SECONDS = 1.0
SECONDS = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 300)

REQUESTS = Counter(
    "liftgrove_http_requests", "Requests answered", ["route", "method", "status"], registry=None
)
DURATION = Histogram(
    "liftgrove_http_request_seconds",
    "Time until the response begins",
    ["route", "method"],
    buckets=SECONDS,
    registry=None,
)
CACHE_LOADS = Counter(
    "liftgrove_cache_loads", "Models and results, by where found", ["source"], registry=None
)
CACHE_BYTES = Gauge(
    "liftgrove_process_cache_bytes",
    "Models and results held by this replica's processes",
    multiprocess_mode="livesum",
    registry=None,
)

Answered = tuple[str | None, str, str, float]  # rule, method, status and seconds
answered: Backlog[Answered] = Backlog(most=100_000, seconds=0.1)
cache_loads: Backlog[str] = Backlog(most=100_000, seconds=0.25)


class Observed:
    """The outermost middleware. A prediction pays for two readings of the clock and an append."""

    def __init__(self, app: WSGIApplication) -> None:
        self._app = app

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        start, status, response_headers = perf_counter(), "500", []
        log_context.set({"request_id": request_id(environ)})

        def note_status(line: str, headers: list[tuple[str, str]], *error: Any) -> Any:
            nonlocal status, response_headers
            status, response_headers = line[:3], headers
            return start_response(line, headers, *error)

        try:
            return self._app(environ, note_status)
        finally:
            seconds, rule = perf_counter() - start, environ.get(ROUTE)
            answered.add((rule, environ["REQUEST_METHOD"], status, seconds))
            if log.isEnabledFor(level := _level(rule, status, seconds)):
                log.log(level, "request", extra=_fields(environ, status, response_headers, seconds))


def start_counting(models: Cache) -> None:
    for source in ("process", "redis", "store"):
        CACHE_LOADS.labels(source)
    models.on_load = cache_loads.add
    answered.start(_count_requests)
    cache_loads.start(partial(_count_loads, models))


def _level(rule: str | None, status: str, seconds: float) -> int:
    """Probes and predictions that go well would drown everything else."""
    if rule in PROBES:
        return logging.DEBUG
    if status == "200" and seconds < SLOW_SECONDS and rule and rule.endswith("/predictions"):
        return logging.DEBUG
    return logging.ERROR if status >= "500" else logging.INFO


def _fields(
    environ: WSGIEnvironment, status: str, headers: list[tuple[str, str]], seconds: float
) -> dict[str, Any]:
    """No query string, which may be a signed link, and no path but those that the API defines."""
    rule = environ.get(ROUTE)
    path = environ["PATH_INFO"] if rule and "<path:" not in rule else None
    job = re.search(r"/v1/jobs/(\w+)", dict(headers).get("Location") or path or "")
    return {
        "method": _method(environ["REQUEST_METHOD"]),
        "route": _route(rule),
        "path": path,
        "status": int(status),
        "seconds": round(seconds, 4),
        "job_id": job and job[1],
    }


def _count_requests(requests: list[Answered]) -> None:
    alike = collections.defaultdict(list)
    for rule, method, status, seconds in requests:
        alike[rule, method, status].append(seconds)
    for (rule, method, status), durations in alike.items():
        labels = _route(rule), _method(method)
        REQUESTS.labels(*labels, status).inc(len(durations))
        observe = DURATION.labels(*labels).observe
        for seconds in durations:
            observe(seconds)


def _count_loads(models: Cache, sources: list[str]) -> None:
    for source, loads in collections.Counter(sources).items():
        CACHE_LOADS.labels(source).inc(loads)
    CACHE_BYTES.set(models.process_bytes())


@cache
def _route(rule: str | None) -> str:
    """As OpenAPI writes it."""
    return re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", rule) if rule else "unmatched"


def _method(method: str) -> str:
    return method if method in HTTPMethod.__members__ else "other"
