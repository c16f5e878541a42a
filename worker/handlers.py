"""How a kind of job is declared, and what its handler is given."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar, get_type_hints

import msgspec
from redis import RedisError

from liftgrove.analysis.warm_up import warm_fit
from liftgrove.discovery import modules_of
from liftgrove.store.errors import NotFoundError
from liftgrove.store.job_record import Job, Progress
from liftgrove.store.state import Store
from liftgrove.store.versions import StoredVersion

Function = TypeVar("Function", bound=Callable[..., Any])


class TryAgain(Exception):
    """Raised by a handler to be run again later, without holding a worker meanwhile."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


@dataclass
class Run:
    """One attempt at a job."""

    store: Store
    job: Job
    stages: list[tuple[str, float]] = field(default_factory=list)  # and when each began

    @property
    def payload(self) -> dict[str, Any]:
        return self.job.task.payload

    def progress(self, stage: str, fraction: float | None = None) -> None:
        """Without a fraction, each stage is taken to cover a fifth of what is left."""
        if fraction is None:
            fraction = 1 - 0.8 * (1 - self.job.progress.fraction)
        if not self.stages or self.stages[-1][0] != stage:
            self.stages.append((stage, time.time()))
        progress = Progress(stage, round(fraction, 3))
        notes = self.job.notes | {"stages": self.stages}
        with suppress(RedisError):
            self.job = self.store.jobs.update(self.job, progress=progress, notes=notes)

    def commit(self, **notes: Any) -> None:
        """Call before storing anything. The job can no longer be cancelled."""
        self.job = self.store.jobs.update(self.job, committed=True, notes=self.job.notes | notes)


HANDLERS: dict[str, Callable[[Run], str | None]] = {}
WARM_UPS: list[Callable[..., Any]] = []


def job(kind: str) -> Callable[[Function], Function]:
    """Register `handler(run)`, which returns the path of what it made. It may be run twice."""

    def register(handler: Function) -> Function:
        HANDLERS[kind] = handler
        return handler

    return register


def query(kind: str) -> Callable[[Function], Function]:
    """Register `answer(version, request, run)`, whose result is stored under the version.

    `request` arrives as the type that it is annotated with. The result is a dataclass, and its id
    is `run.payload["id"]`.
    """

    def register(answer: Function) -> Function:
        request_type = get_type_hints(answer)["request"]

        @job(kind)
        def handler(run: Run) -> str:
            version, result_id = _version(run), run.payload["id"]
            if not version.has_result(kind, result_id):
                request = msgspec.convert(run.payload["request"], request_type, str_keys=True)
                result = answer(version, request, run)
                run.commit()
                version.put_result(kind, result_id, result)
                try:
                    _version(run)
                except NotFoundError:
                    version.erase()
                    raise
            return version.result_path(kind, result_id)

        return answer

    return register


def warm_up(function: Function) -> Function:
    """Register `function(fit)`, which a worker calls on a tiny fit to load kernels."""
    WARM_UPS.append(function)
    return function


def load_kernels() -> None:
    """Register every kind of job, and compile or load each kernel that one can reach."""
    modules_of("worker.jobs")
    fit = warm_fit()
    for function in WARM_UPS:
        function(fit)


def _version(run: Run) -> StoredVersion:
    return run.store.models.version(run.payload["model"], run.payload["version"])
