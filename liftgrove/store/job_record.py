"""What is known about a job."""

import time
import uuid
from dataclasses import dataclass, field
from typing import Any, Literal

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
QueueName = Literal["quick", "long"]
QUEUES: tuple[QueueName, ...] = ("quick", "long")


def new_id() -> str:
    return uuid.uuid4().hex


@dataclass(frozen=True)
class Failure:
    """Why a job failed. `status` is the HTTP status that the same failure of a request has."""

    code: str
    detail: str
    status: int = 500
    field: str | None = None


@dataclass(frozen=True)
class Progress:
    """The step under way, and a rough share of the work that is done."""

    stage: str
    fraction: float


@dataclass(frozen=True)
class Task:
    """Work for the handler that is registered as `kind`."""

    kind: str
    payload: dict[str, Any]
    queue: QueueName = "quick"


@dataclass
class Job:
    """`follow_up` is submitted when the job ends in any way, with its id as `payload["job"]`.

    `attempt` counts starts and `losses` those whose worker died. Once `committed`, the job has
    begun to store its result and cannot be cancelled. `notes` outlive an attempt.
    """

    id: str
    task: Task
    follow_up: Task | None = None
    request_id: str | None = None
    status: Status = "queued"
    progress: Progress = Progress("queued", 0.0)
    result: str | None = None
    error: Failure | None = None
    attempt: int = 0
    losses: int = 0
    committed: bool = False
    notes: dict[str, Any] = field(default_factory=dict)
    delivery: str = ""
    created: float = field(default_factory=time.time)
    not_before: float = 0.0
    started: float | None = None
    ended: float | None = None

    @property
    def over(self) -> bool:
        return self.status not in ("queued", "running")
