"""An RQ worker that owns its job's record, watches the job's process, and recovers lost jobs."""

import os
import shutil
import signal
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from redis import RedisError
from rq import Queue, Worker
from rq.job import Job as Delivery

from liftgrove.processes import die_with_parent
from liftgrove.store.errors import BusyError, NotFoundError
from liftgrove.store.failures import OUT_OF_MEMORY
from liftgrove.store.job_record import Failure, Job, Task, new_id
from liftgrove.store.jobs import Superseded
from liftgrove.store.presence import announce
from liftgrove.store.state import Store, connect
from worker.handlers import Run
from worker.run import log_outcome, started

BEAT_SECONDS = 1
RECOVERY_LOCK = "liftgrove:recovering"
SWEEP_LOCK = "liftgrove:swept"
SWEEP_SECONDS = 6 * 3600
TIMED_OUT = Failure(
    "timed_out", "The job ran past the service's time limit. Ask for less work, or raise the limit."
)


class WatchfulWorker(Worker):
    max_connection_wait_time = 1.0

    def __init__(self, store: Store, queues: Sequence[str], scratch: Path) -> None:
        super().__init__(
            queues,
            connection=connect(store.settings.redis_url, timeout=15),
            serializer="json",
            worker_ttl=30,
            job_monitoring_interval=BEAT_SECONDS,
            maintenance_interval=60,
        )
        self._store = store
        self._scratch = scratch
        self._memory_limit = store.settings.job_memory_bytes or 0.9 * psutil.virtual_memory().total
        self._next_beat = 0.0
        self._drain_deadline = float("inf")
        self._owned: Job | None = None
        self._verdict: Failure | None = None

    @property
    def dequeue_timeout(self) -> int:
        return BEAT_SECONDS

    def subscribe(self) -> None:
        """RQ's commands are not used, and their thread could hold a lock across a fork."""

    def heartbeat(self, timeout: int | None = None, pipeline: Any = None) -> None:
        if self.is_horse or time.monotonic() < self._next_beat:
            return
        self._next_beat = time.monotonic() + BEAT_SECONDS / 2
        store = self._store
        with suppress(RedisError, BusyError):
            super().heartbeat(timeout)
            announce(store.redis, self.name, self.queue_names(), store.settings.job_lease_seconds)
            if store.redis.set(RECOVERY_LOCK, 1, nx=True, ex=BEAT_SECONDS):
                store.jobs.recover()
                if store.redis.set(SWEEP_LOCK, 1, nx=True, ex=SWEEP_SECONDS):
                    store.jobs.submit(Job(new_id(), Task("sweep", {}, "long")))

    def execute_job(self, job: Delivery, queue: Queue) -> None:
        try:
            owned = self._owned = self._store.jobs.start(job.args[0])
        except (Superseded, NotFoundError):
            queue.intermediate_queue.remove(job.id)
            job.delete()
            return
        self._verdict = None
        started[owned.id] = Run(self._store, owned)
        try:
            super().execute_job(job, queue)
        finally:
            started.clear()
            shutil.rmtree(self._scratch, ignore_errors=True)
            with suppress(Superseded, RedisError):
                self._settle(owned)

    def main_work_horse(self, job: Delivery, queue: Queue) -> None:
        die_with_parent(signal.SIGKILL)
        with suppress(OSError):
            # If memory runs out, the kernel should pick the job, not Redis or the API.
            Path("/proc/self/oom_score_adj").write_text("1000")
        with suppress(OSError):
            self._scratch.mkdir(parents=True, exist_ok=True)
        tempfile.tempdir = os.fspath(self._scratch)
        super().main_work_horse(job, queue)

    def maintain_heartbeats(self, job: Delivery, execution: Any) -> None:
        """Called every beat while a job runs."""
        assert self._owned
        self.heartbeat()
        wanted = True
        with suppress(RedisError):
            wanted = self._store.jobs.renew(self._owned)
            super().maintain_heartbeats(job, execution)
        self._verdict = self._broken_limit(self._owned)
        if self._verdict or not wanted or time.monotonic() > self._drain_deadline:
            self.kill_horse()

    def handle_warm_shutdown_request(self) -> None:
        self._drain_deadline = time.monotonic() + self._store.settings.drain_seconds

    def set_shutdown_requested_date(self) -> None:
        """RQ would write this to Redis from a signal handler, and Redis may be down."""

    def _broken_limit(self, job: Job) -> Failure | None:
        with suppress(psutil.Error):
            memory = psutil.Process(self.horse_pid).memory_info()
            if memory.rss - getattr(memory, "shared", 0) > self._memory_limit:
                return OUT_OF_MEMORY
        overdue = job.started and time.time() - job.started > self._store.settings.job_seconds
        return TIMED_OUT if overdue else None

    def _settle(self, owned: Job) -> None:
        """Account for a job whose process is gone. Raises `Superseded` if it ended by itself."""
        jobs = self._store.jobs
        if self._verdict and not jobs.update(owned).committed:
            log_outcome(jobs.finish(owned, self._verdict))
        elif time.monotonic() > self._drain_deadline:
            log_outcome(jobs.postpone(owned, 0))
        else:
            log_outcome(jobs.lose(owned))
