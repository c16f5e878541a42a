"""Metrics of what all replicas share in Redis. Each reports the same, so aggregate with `max`."""

import time
from collections.abc import Iterable, Iterator
from itertools import accumulate, product
from typing import Any, cast, get_args

from prometheus_client.core import HistogramMetricFamily, Metric
from prometheus_client.utils import floatToGoString
from redis import RedisError

from liftgrove.readout.results import Action
from liftgrove.spec import CheckName
from liftgrove.store.job_record import QUEUES, Job
from liftgrove.store.presence import workers_alive
from liftgrove.store.state import Store
from liftgrove.store.tallies import SECONDS, TOTAL, Labels, Tallies, read_tallies
from service.monitoring.families import counters, gauge, gauges

ENDINGS = "succeeded", "failed", "cancelled"


def shared_metrics(store: Store) -> list[Metric]:
    try:
        metrics = [*_queues(store), *_memory(store), *_jobs(read_tallies(store.redis))]
    except RedisError:
        metrics = []
    return [gauge("redis_up", "Whether Redis answers", bool(metrics)), *metrics]


def _queues(store: Store) -> Iterator[Metric]:
    depth: dict[Labels, float] = {}
    age: dict[Labels, float] = {}
    running: dict[Labels, float] = {}
    for queue in QUEUES:
        jobs, now = store.jobs.unfinished(queue), time.time()
        waits = [now - _due(job) for job in jobs if job.status == "queued" and _due(job) <= now]
        depth[queue,], age[queue,] = len(waits), max(waits, default=0)
        running[queue,] = sum(job.status == "running" for job in jobs)
    alive: dict[Labels, float] = {(queue,): n for queue, n in workers_alive(store.redis).items()}
    yield gauges("queue_depth", "Jobs waiting for a worker", ["queue"], depth)
    yield gauges("queue_age_seconds", "How long the oldest has waited", ["queue"], age)
    yield gauge("queue_limit", "The depth at which 429 begins", store.settings.max_queued_jobs)
    yield gauges("jobs_running", "Jobs being run", ["queue"], running)
    yield gauges("workers_alive", "Workers that serve the queue", ["queue"], alive)


def _due(job: Job) -> float:
    return max(job.created, job.not_before)


def _memory(store: Store) -> Iterator[Metric]:
    memory = cast(dict[str, Any], store.redis.info("memory"))
    yield gauge("redis_used_bytes", "Redis's memory in use", memory["used_memory"])
    yield gauge("redis_limit_bytes", "Redis's maxmemory, or 0", memory.get("maxmemory", 0))
    yield gauge("redis_cache_bytes", "Models cached in Redis", store.cache.shared_bytes())


def _jobs(tallies: Tallies) -> Iterator[Metric]:
    def totals(name: str, *known: Iterable[str]) -> dict[Labels, float]:
        """With zeros, as Prometheus sees no increase in a series that starts at 1."""
        return dict.fromkeys(product(*known), 0.0) | tallies[name]

    kinds = sorted({kind for kind, _ in tallies["jobs"]})
    yield counters("jobs", "Jobs ended", ["kind", "status"], totals("jobs", kinds, ENDINGS))
    yield counters("job_faults", "Jobs failed through no fault of the caller", [], totals("faults"))
    yield counters("job_losses", "Attempts whose process died", [], totals("losses"))
    decisions = totals("decisions", get_args(Action))
    yield counters("decisions", "Versions, by decision", ["decision"], decisions)
    checks = totals("failed_checks", get_args(CheckName))
    yield counters("failed_health_checks", "Checks failed and not waived", ["check"], checks)
    yield _stage_times(tallies["stages"])


def _stage_times(totals: dict[Labels, float]) -> Metric:
    family = HistogramMetricFamily(
        "liftgrove_job_stage_seconds", "Stages of jobs that succeeded", labels=["kind", "stage"]
    )
    for stage in sorted({labels[:-1] for labels in totals}):
        counts = accumulate(totals.get((*stage, str(bound)), 0) for bound in SECONDS)
        buckets = list(zip(map(floatToGoString, SECONDS), counts, strict=True))
        family.add_metric(stage, buckets, totals[*stage, TOTAL])
    return family
