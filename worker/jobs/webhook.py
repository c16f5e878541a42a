"""Telling a caller that a job has ended."""

from http import HTTPStatus

import httpx
import msgspec

from liftgrove.errors import InputError
from liftgrove.settings import is_loopback
from liftgrove.store.clock import timestamp
from liftgrove.store.job_record import Job
from liftgrove.webhooks import checked_destination, signed_headers
from worker.handlers import Run, TryAgain, job

TIMEOUT_SECONDS = 5
RETRY_SECONDS = (1, 5, 30, 300, 1800, 2 * 3600, 8 * 3600, 14 * 3600)


@job("webhook")
def deliver(run: Run) -> None:
    settings = run.store.settings
    url = checked_destination(run.payload["url"], settings)  # the list may have changed since
    body = _message(run.store.jobs.get(run.payload["job"]))
    status = _post(url, body, signed_headers(f"msg_{run.job.id}", body, settings))
    if status and httpx.codes.is_success(status):
        return
    if status != HTTPStatus.GONE and run.job.attempt <= len(RETRY_SECONDS):
        raise TryAgain(RETRY_SECONDS[run.job.attempt - 1])
    raise InputError("webhook_undelivered", f"{url.host} answered {status or 'nothing'}.")


def _message(ended: Job) -> bytes:
    """Thin: results stay behind the API's keys, and an error's words may quote the data."""
    error = {"code": ended.error.code, "status": ended.error.status} if ended.error else None
    data = {
        "id": ended.id,
        "kind": ended.task.kind,
        "status": ended.status,
        "result": ended.result,
        "error": error,
    }
    event = {"type": f"job.{ended.status}", "timestamp": timestamp(ended.ended), "data": data}
    return msgspec.json.encode(event)


def _post(url: httpx.URL, body: bytes, headers: dict[str, str]) -> int | None:
    """The answer's status. Its body is never read."""
    try:
        with httpx.stream(
            "POST",
            url,
            content=body,
            headers=headers,
            timeout=TIMEOUT_SECONDS,
            follow_redirects=False,
            trust_env=not is_loopback(url.host),
        ) as response:
            return response.status_code
    except httpx.TransportError:
        return None
