"""Running totals about jobs, kept in Redis because a job's process does not outlive it.

They are added in the transaction that ends a job, so each job counts once however often it ran.
"""

import json
from bisect import bisect_left
from collections import defaultdict
from itertools import pairwise
from typing import Any, cast

from redis import Redis
from redis.client import Pipeline

from liftgrove.store.job_record import Job

KEY = "liftgrove:tallies"
SECONDS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 3000, 10_000, float("inf"))
TOTAL = "total"

Labels = tuple[str, ...]
Tallies = defaultdict[str, dict[Labels, float]]


def tally_job(job: Job, pipe: Pipeline) -> None:
    """Reads the notes `stages` (names and start times), `decision` and `failed_checks`."""

    def add(*field: str, amount: float = 1) -> None:
        pipe.hincrbyfloat(KEY, json.dumps(field), amount)

    def observe(*field: str, seconds: float) -> None:
        add(*field, str(SECONDS[bisect_left(SECONDS, seconds)]))
        add(*field, TOTAL, amount=max(seconds, 0))  # two machines' clocks may disagree

    add("jobs", job.task.kind, job.status)
    if job.losses:
        add("losses", amount=job.losses)
    if job.error and job.error.status >= 500:
        add("faults")
    if job.status != "succeeded":
        return
    stages: list[Any] = [*job.notes.get("stages", ()), ("done", job.ended)]
    for (stage, start), (_, end) in pairwise(stages):
        observe("stages", job.task.kind, stage, seconds=end - start)
    if decision := job.notes.get("decision"):
        add("decisions", decision)
    for check in job.notes.get("failed_checks", ()):
        add("failed_checks", check)


def read_tallies(redis: Redis) -> Tallies:
    """Totals by name, then by labels. A duration's last label is a bucket's bound, or `TOTAL`."""
    tallies: Tallies = defaultdict(dict)
    for field, total in cast(dict[bytes, bytes], redis.hgetall(KEY)).items():
        name, *labels = json.loads(field)
        tallies[name][tuple(labels)] = float(total)
    return tallies
