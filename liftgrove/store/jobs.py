"""Job records in Redis, and every change of their state.

The record is the truth, and RQ only delivers ids to workers. A delivery may be lost or repeated:
`start` lets one through, and `recover` delivers again whatever was lost. Each change is one
transaction on the record, so a job ends once.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

import msgspec
from redis import Redis
from redis.client import Pipeline
from rq import Queue

from liftgrove.store.errors import BusyError, ConflictError, NotFoundError
from liftgrove.store.job_record import (
    QUEUES,
    Failure,
    Job,
    Progress,
    QueueName,
    Status,
    new_id,
)
from liftgrove.store.packing import plain_number

KEPT_SECONDS = 7 * 24 * 3600
MOST_LOSSES = 3
MOST_LOSSES_ONCE_COMMITTED = 10
ENTRY_POINT = "worker.run.run_job"
WORKER_LOST = Failure(
    "worker_lost",
    "The job's worker died each time that it ran. The usual cause is too little memory: give "
    "workers more, or use fewer rows or features.",
)

Change = Callable[[Job, Pipeline], Any]


class Superseded(Exception):
    """This attempt no longer owns its job, which was cancelled or given to another worker."""


class Jobs:
    def __init__(self, redis: Redis, most_queued: int, lease_seconds: int) -> None:
        self.on_end: Callable[[Job, Pipeline], None] = lambda job, pipe: None
        self.queues = {name: Queue(name, connection=redis, serializer="json") for name in QUEUES}
        self._redis = redis
        self._most_queued = most_queued
        self._lease_seconds = lease_seconds

    def get(self, job_id: str) -> Job:
        return _decode(job_id, self._redis.get(_key(job_id)))

    def unfinished(self, queue: QueueName) -> list[Job]:
        """The queued and running jobs, oldest first."""
        ids = cast(list[bytes], self._redis.zrange(_unfinished_key(queue), 0, -1))
        records = cast(list[bytes], self._redis.mget([_key(id.decode()) for id in ids]))
        return [msgspec.json.decode(record, type=Job) for record in records if record]

    def submit(self, job: Job) -> Job:
        """Accept a job, or return the one that already has its id.

        A job that comes with its `result` is only recorded, as having succeeded.
        """

        def create(pipe: Pipeline) -> Job:
            if existing := pipe.get(_key(job.id)):
                return _decode(job.id, existing)
            created = replace(job)
            if created.result is None:
                self.require_room(job.task.queue)
            pipe.multi()
            if created.result is None:
                self._enqueue(created, pipe)
            else:
                self._end(created, pipe, "succeeded")
            _save(created, pipe)
            return created

        return self._transact(job.id, create)

    def require_room(self, queue: QueueName) -> None:
        if self.queues[queue].count >= self._most_queued:
            detail = f"{self._most_queued} jobs are already waiting. Retry when some have run."
            raise BusyError("queue_full", detail)

    def cancel(self, job_id: str) -> Job:
        def cancel(job: Job, pipe: Pipeline) -> None:
            if job.status == "cancelled":
                return
            if job.over or job.committed:
                raise ConflictError("too_late", "The job has ended, or is storing its result.")
            self.queues[job.task.queue].remove(job.delivery, pipeline=pipe)
            self._end(job, pipe, "cancelled")

        return self._change(job_id, cancel)

    def start(self, job_id: str) -> Job:
        """Take a queued job. The returned record is the proof of ownership for later changes."""

        def start(job: Job, pipe: Pipeline) -> None:
            if job.status != "queued" or job.not_before > time.time():
                raise Superseded
            job.status, job.progress = "running", Progress("starting", 0.0)
            job.attempt += 1
            job.started = time.time()
            pipe.set(_lease_key(job), 1, ex=self._lease_seconds)

        return self._change(job_id, start)

    def renew(self, owned: Job) -> bool:
        """Extend an attempt's lease. False if the attempt should be stopped."""
        self._redis.set(_lease_key(owned), 1, ex=self._lease_seconds)
        try:
            job = self.get(owned.id)
        except NotFoundError:
            return False
        return job.attempt == owned.attempt and job.status != "cancelled"

    def update(self, owned: Job, **fields: Any) -> Job:
        return self._change_owned(owned, lambda job, _: vars(job).update(fields))

    def finish(self, owned: Job, outcome: str | Failure | None) -> Job:
        """End a job with the path of what it made, if anything, or with its failure."""

        def finish(job: Job, pipe: Pipeline) -> None:
            if isinstance(outcome, Failure):
                job.error = outcome
            else:
                job.result = outcome
            self._end(job, pipe, "failed" if job.error else "succeeded")

        return self._change_owned(owned, finish)

    def postpone(self, owned: Job, seconds: float) -> Job:
        """Put a running job back in its queue, through no fault of its own."""

        def postpone(job: Job, pipe: Pipeline) -> None:
            job.not_before = time.time() + seconds
            self._enqueue(job, pipe)

        return self._change_owned(owned, postpone)

    def lose(self, owned: Job) -> Job:
        """The attempt's process died: try again, unless that keeps happening."""

        def lose(job: Job, pipe: Pipeline) -> None:
            job.losses += 1
            if job.losses < (MOST_LOSSES_ONCE_COMMITTED if job.committed else MOST_LOSSES):
                self._enqueue(job, pipe)
            else:
                job.error = WORKER_LOST
                self._end(job, pipe, "failed")

        return self._change_owned(owned, lose)

    def recover(self) -> None:
        """Deliver again the jobs whose lease ran out, or whose delivery went missing."""
        for name, queue in self.queues.items():
            jobs = self.unfinished(name)
            waiting = set(queue.get_job_ids())
            for job in jobs:
                try:
                    if job.status == "running" and not self._redis.exists(_lease_key(job)):
                        self.lose(job)
                    elif job.status == "queued" and job.delivery not in waiting:
                        self._redeliver(job)
                except (Superseded, NotFoundError):
                    continue

    def _redeliver(self, seen: Job) -> None:
        def redeliver(job: Job, pipe: Pipeline) -> None:
            if job != seen:
                raise Superseded
            self._enqueue(job, pipe)

        if seen.not_before <= time.time():
            self._change(seen.id, redeliver)

    def _change(self, job_id: str, change: Change) -> Job:
        def apply(pipe: Pipeline) -> Job:
            job = _decode(job_id, pipe.get(_key(job_id)))
            pipe.multi()
            change(job, pipe)
            _save(job, pipe)
            return job

        return self._transact(job_id, apply)

    def _transact(self, job_id: str, steps: Callable[[Pipeline], Any]) -> Job:
        """Run the steps again until nobody else has touched the record meanwhile."""
        return cast(Job, self._redis.transaction(steps, _key(job_id), value_from_callable=True))

    def _change_owned(self, owned: Job, change: Change) -> Job:
        def checked(job: Job, pipe: Pipeline) -> None:
            if (job.status, job.attempt) != ("running", owned.attempt):
                raise Superseded
            change(job, pipe)

        try:
            return self._change(owned.id, checked)
        except NotFoundError:
            raise Superseded from None

    def _enqueue(self, job: Job, pipe: Pipeline) -> None:
        repeated = bool(job.delivery)
        job.status, job.progress, job.delivery = "queued", Progress("queued", 0.0), new_id()
        pipe.zadd(_unfinished_key(job.task.queue), {job.id: job.created})
        if job.not_before <= time.time():
            self.queues[job.task.queue].enqueue_call(
                ENTRY_POINT,
                args=(job.id,),
                job_id=job.delivery,
                timeout=-1,
                result_ttl=0,
                failure_ttl=60,
                ttl=KEPT_SECONDS,
                at_front=repeated,
                pipeline=pipe,
            )

    def _end(self, job: Job, pipe: Pipeline, status: Status) -> None:
        job.status, job.ended = status, time.time()
        if status == "succeeded":
            job.progress = Progress("done", 1.0)
        pipe.zrem(_unfinished_key(job.task.queue), job.id)
        if job.follow_up:
            task = replace(job.follow_up, payload={**job.follow_up.payload, "job": job.id})
            follow_up = Job(new_id(), task, request_id=job.request_id)
            self._enqueue(follow_up, pipe)
            _save(follow_up, pipe)
        self.on_end(job, pipe)


def _key(job_id: str) -> str:
    return f"liftgrove:job:{job_id}"


def _lease_key(job: Job) -> str:
    return f"liftgrove:lease:{job.id}:{job.attempt}"


def _unfinished_key(queue: QueueName) -> str:
    return f"liftgrove:unfinished:{queue}"


def _save(job: Job, pipe: Pipeline) -> None:
    record = msgspec.json.encode(job, enc_hook=plain_number)
    pipe.set(_key(job.id), record, ex=KEPT_SECONDS if job.over else None)


def _decode(job_id: str, record: Any) -> Job:
    if record is None:
        raise NotFoundError(f"There is no job {job_id!r}. Jobs are kept for 7 days after they end.")
    return msgspec.json.decode(record, type=Job)
