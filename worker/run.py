"""One attempt at a job, inside the process that was forked for it."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from redis import RedisError

from liftgrove.logs import log_context, log_fault
from liftgrove.store.blobs import stated_disk_errors
from liftgrove.store.failures import failure_of
from liftgrove.store.job_record import Failure, Job
from liftgrove.store.jobs import Superseded
from worker.handlers import HANDLERS, Run, TryAgain

log = logging.getLogger(__name__)

OUTAGE_ATTEMPTS = 5
SECONDS_TO_OUTWAIT_REDIS = 60

started: dict[str, Run] = {}  # the worker puts a job here before it forks


def run_job(job_id: str) -> None:
    """What RQ calls."""
    run = started[job_id]
    jobs = run.store.jobs
    log_context.set(job_fields(run.job))
    log.info("job started")
    with suppress(Superseded):
        try:
            outcome = _outcome(run)
        except TryAgain as request:
            seconds = request.seconds
            _persistently(lambda: jobs.postpone(run.job, seconds))
            log.info("job postponed", extra={"seconds": seconds})
        else:
            log_outcome(_persistently(lambda: jobs.finish(run.job, outcome)))


def job_fields(job: Job) -> dict[str, Any]:
    ids = {"job_id": job.id, "request_id": job.request_id}
    return ids | {"kind": job.task.kind, "attempt": job.attempt}


def log_outcome(job: Job) -> None:
    """A failure's code but not its detail, which may quote the data."""
    is_fault = job.error and job.error.status >= 500
    fields = job_fields(job) | {
        "result": job.result,
        "code": job.error and job.error.code,
        "seconds": job.ended and job.started and round(job.ended - job.started, 3),
    }
    log.log(logging.ERROR if is_fault else logging.INFO, "job %s", job.status, extra=fields)


def _outcome(run: Run) -> str | Failure | None:
    try:
        with stated_disk_errors():
            return HANDLERS[run.job.task.kind](run)
    except (Superseded, TryAgain):
        raise
    except Exception as error:
        failure = failure_of(error)
        if failure.status >= 500:
            log_fault(log, error, "job")
        if failure.status == 503 and (run.job.attempt < OUTAGE_ATTEMPTS or run.job.committed):
            raise TryAgain(min(2**run.job.attempt, 60)) from error
        return failure


def _persistently(change: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + SECONDS_TO_OUTWAIT_REDIS
    while time.monotonic() < deadline:
        with suppress(RedisError):
            return change()
        time.sleep(0.25)
    return change()
