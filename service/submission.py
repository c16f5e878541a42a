"""Handing work to the workers, safely under retries, and waiting for it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self, cast

import msgspec
from flask import Response, request

from liftgrove.errors import InputError
from liftgrove.store.clock import timestamp
from liftgrove.store.errors import BusyError
from liftgrove.store.job_record import Failure, Job, Progress, QueueName, Status, Task, new_id
from liftgrove.store.packing import plain_number
from liftgrove.store.versions import StoredVersion, fingerprint
from service.access import caller
from service.context import store
from service.errors import Problem, Refusal
from service.request_id import request_id
from service.responses import json_response
from service.webhooks import requested_webhook

IDEMPOTENCY_SECONDS = 24 * 3600
IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "schema": {"type": "string"},
    "description": "For 24 hours, the same key and request give the same job or dataset.",
}
MOST_WAITERS = 64  # in one process; the rest of its threads stay free for other requests
_waiters = threading.BoundedSemaphore(MOST_WAITERS)


@dataclass(frozen=True)
class JobState:
    """`result` is the path of what the job made, and `error` says why it failed."""

    id: str
    kind: str
    status: Status
    progress: Progress
    result: str | None
    error: Problem | None
    attempts: int
    created: str
    started: str | None
    ended: str | None

    @classmethod
    def of(cls, job: Job) -> Self:
        error = Problem.of(job.error) if job.error else None
        started, ended = (None if at is None else timestamp(at) for at in (job.started, job.ended))
        head = job.id, job.task.kind, job.status, job.progress, job.result, error
        return cls(*head, job.attempt, timestamp(job.created), started, ended)


def idempotent_id(scope: str, content: Any) -> str:
    """A new id or, for a repeated `Idempotency-Key`, the one that was given the first time.

    `content` is whatever must be the same in a retry. `scope` tells one request's ids apart.
    """
    key = request.headers.get("Idempotency-Key")
    if not key:
        return new_id()
    record = f"liftgrove:idempotency:{fingerprint((caller(), scope, key))}"
    expected = fingerprint((request.path, content))
    pipe = store().redis.pipeline()
    pipe.set(record, f"{new_id()} {expected}", nx=True, ex=IDEMPOTENCY_SECONDS)
    pipe.get(record)
    first_id, first = cast(bytes, pipe.execute()[1]).decode().split()
    if first != expected:
        detail = "This Idempotency-Key was used for a different request. Use a new key."
        raise InputError("idempotency_key_reused", detail)
    return first_id


def submit(task: Task, follow_up: Task | None = None, *, result: str | None = None) -> Job:
    """Accept a job. Its payload may hold dataclasses, which reach the handler as plain JSON."""
    payload = msgspec.to_builtins(task.payload, enc_hook=plain_number, str_keys=True)
    job_id = idempotent_id(f"job {task.kind}", (_asked(payload), follow_up))
    task = Task(task.kind, payload, task.queue)
    return store().jobs.submit(Job(job_id, task, follow_up, request_id(), result=result))


def submit_query(
    version: StoredVersion, kind: str, query: Any, queue: QueueName = "quick"
) -> Response:
    """Ask for a result under a version. One that is already stored is not computed again."""
    result_id, result = fingerprint(query), None
    if version.has_result(kind, result_id):
        result = version.result_path(kind, result_id)
    else:
        version.require_units()
    model, number = version.record.model, version.record.version
    payload = {"model": model, "version": number, "id": result_id, "request": query}
    return accepted(submit(Task(kind, payload, queue), requested_webhook(), result=result))


def accepted(job: Job) -> Response:
    return json_response(JobState.of(job), 202, {"Location": f"/v1/jobs/{job.id}"})


@contextmanager
def waiting_place() -> Iterator[bool]:
    """Whether this request may tie up its thread."""
    granted = _waiters.acquire(blocking=False)
    try:
        yield granted
    finally:
        if granted:
            _waiters.release()


def wait_for(job: Job, seconds: float, patient: Callable[[], bool] = lambda: True) -> Job:
    """The job once it is over, or as it stands when time or patience runs out."""
    start = time.monotonic()
    while not job.over and patient() and (waited := time.monotonic() - start) < seconds:
        time.sleep(min(max(waited / 30, 0.003), 0.25, seconds - waited))
        job = store().jobs.get(job.id)
    return job


def run_now(task: Task, seconds: float = 1800) -> Job:
    """Run a job within the request. If it fails, the request fails in the same way."""
    with waiting_place() as granted:
        if not granted:
            raise BusyError("busy", "Too many requests are waiting for workers. Retry shortly.")
        job = wait_for(submit(task), seconds)
    if job.status != "succeeded":
        unfinished = f"No worker finished job {job.id} in time. Check that workers are running."
        raise Refusal(job.error or Failure("no_worker", unfinished, 503))
    return job


def _asked(payload: dict[str, Any]) -> dict[str, Any]:
    """A payload less the version's number: an alias may move between a request and its retry."""
    return {name: value for name, value in payload.items() if name != "version"}
