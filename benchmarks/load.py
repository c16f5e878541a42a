"""A mixed load with fits always running: no 5xx, flat memory, and prediction latency against idle.

python -m benchmarks.load [--seconds 300]
"""

import argparse
import http.client
import itertools
import sys
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from multiprocessing import Pool

import httpx
import msgspec
import numpy as np

from benchmarks.harness import print_table
from benchmarks.service import processes, temporary_service
from benchmarks.serving import FEATURES, SPEC, as_file, experiment
from liftgrove.cli.client import Client, ServiceError, checked
from liftgrove.cli.local_service import LocalService
from service.responses import JSON

LIVE = "/v1/models/served/versions/live"
PREDICTIONS_A_SECOND = 100
FIT_ROWS, BATCH_UNITS = 20_000, 2000
ROLES = "api-worker", "worker", "redis"  # not jobs' processes, which end
CACHE_BYTES = 16 << 20  # small, so that caches fill early and do not pass for a leak
PERIODS = 5
FLAT = 1.05  # the most that the last period's memory may be of the second's


def predict_steadily(port: int, seconds: float) -> tuple[list[float], Counter]:
    """Latency counts from when a request was due, so a stall also shows in those behind it."""
    units = experiment(1000, 1).select(FEATURES).to_pylist()
    bodies = itertools.cycle([msgspec.json.encode({"units": [unit]}) for unit in units])
    latencies, statuses, start = [], Counter[int](), time.perf_counter()
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        for number in range(int(seconds * PREDICTIONS_A_SECOND)):
            due = start + number / PREDICTIONS_A_SECOND
            if (early := due - time.perf_counter()) > 0:
                time.sleep(early)
                due = time.perf_counter()  # oversleeping is the caller's own delay
            connection.request("POST", f"{LIVE}/predictions", next(bodies), {"Content-Type": JSON})
            response = connection.getresponse()
            response.read()
            latencies.append(time.perf_counter() - due)
            statuses[response.status] += 1
    return latencies, statuses


class Mix:
    """The callers besides the one that is timed. Each repeats one thing, with a pause."""

    def __init__(self, client: Client) -> None:
        self.statuses, self.rounds, self.failures = Counter[int](), Counter[str](), Counter[str]()
        self.stop = threading.Event()
        self._client = client
        self._lock = threading.Lock()
        self._table = as_file(experiment(FIT_ROWS, 2))
        self._batch = as_file(experiment(BATCH_UNITS, 3).select(FEATURES))
        self.pauses = {self.fit: 0, self.query: 2, self.batch: 1, self.read: 0.5, self.scrape: 5}
        client.event_hooks["response"].append(self._note)

    def fit(self, turn: int) -> None:
        """Upload, fit, move an alias, predict, and delete what is two fits old."""
        client, model = self._client, "/v1/models/churned"
        version = client.read(client.fit("churned", self._table, **SPEC, seed=turn))
        checked(client.put(f"{model}/aliases/live", json={"version": version["version"]}))
        checked(client.post(f"{model}/versions/live/predictions", content=self._batch))
        checked(client.delete(f"/v1/datasets/{version['dataset']}"))
        if version["version"] > 2:
            checked(client.delete(f"{model}/versions/{version['version'] - 2}"))

    def query(self, turn: int) -> None:
        policy = self._client.run(f"{LIVE}/policies", {"depth": 2, "cost": turn / 1000})
        checked(self._client.get(f"{policy}/export", params={"format": "sql"}))

    def batch(self, turn: int) -> None:
        checked(self._client.post(f"{LIVE}/predictions", content=self._batch))

    def read(self, turn: int) -> None:
        parts = ["", "/cates", "/subgroups", "/heterogeneity", "/robustness", "/readout"]
        accept = "text/html" if turn % 12 == 11 else JSON
        checked(self._client.get(LIVE + parts[turn % len(parts)], headers={"Accept": accept}))

    def scrape(self, turn: int) -> None:
        checked(self._client.get("/metrics"))

    def repeat(self, step: Callable[[int], None]) -> None:
        for turn in itertools.count():
            try:
                step(turn)
                self.rounds[step.__name__] += 1
            except (ServiceError, httpx.HTTPError) as error:
                self.failures[f"{step.__name__}: {error!r}"] += 1
            if self.stop.wait(self.pauses[step]):
                return

    def _note(self, response: httpx.Response) -> None:
        with self._lock:
            self.statuses[response.status_code] += 1


def watch_memory(service: LocalService, stop: threading.Event) -> dict[str, list[float]]:
    """Resident megabytes of each role's processes, once a second."""
    megabytes = defaultdict(list)
    watched = {role: processes(service, role) for role in ROLES}
    while not stop.wait(1):
        for role, members in watched.items():
            megabytes[role].append(sum(member.memory_info().rss for member in members) / 2**20)
    return megabytes


def report_latency(idle: list[float], loaded: list[float]) -> None:
    rows = [
        (name, len(times), *(1000 * np.quantile(times, [0.5, 0.99, 1])).tolist())
        for name, times in (("Idle", idle), ("Under load", loaded))
    ]
    print_table(["One-unit predictions", "Requests", "p50 ms", "p99 ms", "Worst ms"], rows)


def report_memory(megabytes: dict[str, list[float]]) -> bool:
    """Whether it is flat. The first period is for caches and allocators to fill."""
    medians = {
        role: [float(np.median(period)) for period in np.array_split(series, PERIODS)]
        for role, series in megabytes.items()
    }
    medians["all"] = np.sum(list(medians.values()), axis=0).tolist()
    periods = [f"Period {number + 1}" for number in range(PERIODS)]
    rows = [(role, *map(round, each), each[-1] / each[1]) for role, each in medians.items()]
    print_table(["Median resident MB", *periods, "Last against second"], rows)
    return medians["all"][-1] <= FLAT * medians["all"][1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=300)
    seconds = parser.parse_args().seconds
    caches = {"cache_bytes": CACHE_BYTES, "process_cache_bytes": CACHE_BYTES}
    # The timed caller has a process of its own, so that it never waits for the others' Python.
    with Pool(1) as apart, temporary_service(**caches) as (service, client):
        client.fit("served", as_file(experiment(FIT_ROWS, 0)), **SPEC)
        checked(client.put("/v1/models/served/aliases/live", json={"version": 1}))
        predict = partial(apart.apply, predict_steadily)
        idle, _ = predict((client.base_url.port, min(seconds / 3, 20)))
        mix = Mix(client)
        with ThreadPoolExecutor(len(mix.pauses) + 1) as pool:
            memory = pool.submit(watch_memory, service, mix.stop)
            callers = pool.map(mix.repeat, mix.pauses)
            try:
                loaded, statuses = predict((client.base_url.port, seconds))
            finally:
                mix.stop.set()
            list(callers)
    report_latency(idle, loaded)
    is_flat = report_memory(memory.result())
    statuses += mix.statuses
    print(f"\nRounds: {dict(mix.rounds)}\nStatuses: {dict(statuses)}", *mix.failures, sep="\n")
    sys.exit(bool(mix.failures) or max(statuses) >= 400 or not is_flat)


if __name__ == "__main__":
    main()
