"""Fits under repeated kills of the service's own processes: none may be lost or duplicated.

python -m benchmarks.faults [--jobs 200]
"""

import argparse
import random
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

import httpx
import psutil

from benchmarks.harness import print_table
from benchmarks.service import processes, temporary_service
from liftgrove.cli.client import Client, checked
from liftgrove.cli.local_service import LocalService
from liftgrove.example import EXAMPLE_SPEC, example_csv

VICTIMS = {"horse": 6, "worker": 4, "redis": 3, "api-worker": 3, "api": 1, "pool": 1}
CALLERS = 8
VERSIONS = "/v1/models/battered/versions"


def persistently(request: Callable[[], httpx.Response]) -> Any:
    """As a careful caller would: again after a lost connection or a 503."""
    while True:
        with suppress(httpx.TransportError):
            if (response := request()).status_code != 503:
                return checked(response).json()
        time.sleep(0.2)


def fit(client: Client, dataset: str, seed: int) -> Any:
    spec = {**EXAMPLE_SPEC, "dataset": dataset, "seed": seed, "forest": {"trees": 16}}
    key = {"Idempotency-Key": f"fit-{seed}"}
    job = persistently(partial(client.post, VERSIONS, json=spec, headers=key))
    while job["ended"] is None:
        job = persistently(partial(client.get, f"/v1/jobs/{job['id']}?wait=10"))
    return job


def batter(service: LocalService, pause: float, done: threading.Event, kills: Counter) -> None:
    rng = random.Random(0)
    while not done.wait(rng.uniform(0.5, 1.5) * pause):
        (role,) = rng.choices(list(VICTIMS), list(VICTIMS.values()))
        if alive := processes(service, role):
            with suppress(psutil.NoSuchProcess):
                rng.choice(alive).kill()
                kills[role] += 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=200)
    parser.add_argument("--pause", type=float, default=1.0, help="mean seconds between kills")
    arguments = parser.parse_args()
    done, kills = threading.Event(), Counter[str]()
    with temporary_service(workers=2) as (service, client), ThreadPoolExecutor(CALLERS + 1) as pool:
        dataset, start = client.upload(example_csv(500)), time.monotonic()
        battering = pool.submit(batter, service, arguments.pause, done, kills)
        try:
            jobs = list(pool.map(partial(fit, client, dataset), range(arguments.jobs)))
        finally:
            done.set()
        battering.result()
        paths = [v["path"] for v in persistently(partial(client.get, VERSIONS))["versions"]]
        seeds = {path: persistently(partial(client.get, path))["seed"] for path in paths}
        for path in paths:
            persistently(partial(client.get, f"{path}/cates?limit=1"))
    claimed = {job["result"]: seed for seed, job in enumerate(jobs) if job["result"]}
    failed = sum(job["status"] == "failed" for job in jobs)
    lost = len(jobs) - failed - sum(seeds.get(path) == seed for path, seed in claimed.items())
    duplicated = len(seeds.keys() - claimed.keys())
    print_table(["Killed", "Times"], kills.most_common())
    rerun = sum(job["attempts"] > 1 for job in jobs)
    row = len(jobs), len(seeds), failed, rerun, lost, duplicated, round(time.monotonic() - start)
    header = "Jobs", "Versions", "Stated failures", "Run again", "Lost", "Duplicated", "Seconds"
    print_table(header, [row])
    raise SystemExit(bool(lost or duplicated))


if __name__ == "__main__":
    main()
