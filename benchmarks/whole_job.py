"""Upload to finished version with all defaults, beside grf, and what the job costs.

python -m benchmarks.whole_job speed|cores|memory [--design NAME] [--rows N ...]

grf is run with few trees and scaled to its defaults: 500 trees for the outcome's level, then 2,000
causal trees with out-of-bag variances. It is given the assignment probability and reads no file.
"""

import argparse
import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

import msgspec
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.csv

from benchmarks.designs import DESIGNS, Sample, as_experiment
from benchmarks.grf import run_grf
from benchmarks.harness import print_table, timed
from benchmarks.service import processes, temporary_service
from liftgrove.analysis.findings import find
from liftgrove.cli.client import Client, checked
from liftgrove.cli.local_service import LocalService
from liftgrove.effects.fit import fit_experiment
from liftgrove.threads import thread_limit

GRF_TREES, GRF_LEVEL_TREES = 2000, 500


def feature_table(sample: Sample) -> pa.Table:
    return pa.table({f"x{j + 1}": column.astype(np.float32) for j, column in enumerate(sample.x.T)})


def as_csv(sample: Sample) -> io.BytesIO:
    """A stream, because httpx takes quadratic time to send a large body that is given whole."""
    sink = io.BytesIO()
    table = feature_table(sample).append_column("w", [sample.w]).append_column("y", [sample.y])
    pyarrow.csv.write_csv(table, sink)
    sink.seek(0)
    return sink


def timed_job(client: Client, sample: Sample) -> tuple[float, str]:
    features = [f"x{j + 1}" for j in range(sample.x.shape[1])]
    assignment = "randomized" if sample.probability else "observational"
    spec = {"treatment": "w", "outcome": "y", "features": features, "assignment": assignment}
    return timed(partial(client.fit, "timed", as_csv(sample), **spec))


def speed(samples: list[Sample]) -> None:
    rows, served = [], []
    for sample in samples:
        count = len(sample.y)
        serve, trees = count <= 100_000, max(4, 2 * (2_000_000 // count))
        with temporary_service() as (service, client):
            seconds, version = timed_job(client, sample)
            if serve:
                body = msgspec.json.encode({"units": feature_table(sample).to_pylist()})
                post = partial(
                    client.post, content=body, headers={"Content-Type": "application/json"}
                )
                predicting, response = timed(partial(post, f"{version}/predictions"))
                checked(response)
                size = model_bytes(service)
        residual = sample._replace(y=sample.y - sample.y.mean())
        causal = run_grf("serve" if serve else "forest", residual, trees)[0]
        level = run_grf("level", sample, trees // 2)[0]
        grf = causal["seconds"] * GRF_TREES / trees + level["seconds"] * GRF_LEVEL_TREES / (
            trees // 2
        )
        rows.append((f"{count:,}", seconds, round(grf), trees, grf / seconds))
        if serve:
            # The training table is in grf's object once, however many trees there are.
            table = sample.x.nbytes
            grf_size = table + (causal["bytes"] - table) * GRF_TREES / trees
            grf_predicting = causal["predict"] * GRF_TREES / trees
            served.append(("Model, MB", size / 1e6, round(grf_size / 1e6), round(grf_size / size)))
            served.append(
                (
                    f"{count:,} predictions, s",
                    predicting,
                    grf_predicting,
                    grf_predicting / predicting,
                )
            )
    print_table(["Rows", "Ours s", "grf s, scaled", "grf's trees run", "grf / ours"], rows)
    print_table(["Serving", "Ours", "grf, scaled", "grf / ours"], served)


def model_bytes(service: LocalService) -> int:
    (stored,) = (path for path in service.data_dir.rglob("model*") if path.is_file())
    return stored.stat().st_size


def cores(samples: list[Sample]) -> None:
    """The fit with its findings. Medians of runs that take turns, as a machine's speed drifts."""

    def seconds(sample: Sample, threads: int) -> float:
        experiment = as_experiment(sample)
        with thread_limit(threads):
            return timed(lambda: find(fit_experiment(experiment)))[0]

    seconds(DESIGNS["nie_wager_b"](np.random.default_rng(0), 3000), 2)
    rows = []
    for sample in samples:
        one, two = np.median([[seconds(sample, 1), seconds(sample, 2)] for _ in range(3)], axis=0)
        rows.append((f"{len(sample.y):,}", one, two, one / two))
    print_table(["Rows", "One core s", "Two cores s", "Ratio"], rows)


@contextmanager
def watching_memory(service: LocalService) -> Iterator[list[int]]:
    """The resident size of the jobs' processes, 20 times a second."""
    sizes, done = [], threading.Event()

    def watch() -> None:
        horses: list[psutil.Process] = []
        while not done.wait(0.05):
            horses = [horse for horse in horses if horse.is_running()] or processes(
                service, "horse"
            )
            with suppress(psutil.Error):
                sizes.extend(horse.memory_info().rss for horse in horses)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield sizes
    finally:
        done.set()
        watcher.join()


def memory(samples: list[Sample]) -> None:
    rows = []
    for sample in samples:
        with temporary_service() as (service, client), watching_memory(service) as sizes:
            rows.append((f"{len(sample.y):,}", timed_job(client, sample)[0], max(sizes) / 1e9))
    print_table(["Rows", "Seconds", "Peak worker GB"], rows)


def main() -> None:
    tasks = {task.__name__: task for task in (speed, cores, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("--design", choices=DESIGNS, default="athey_imbens_hinges")
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    chosen = parser.parse_args()
    tasks[chosen.task]([DESIGNS[chosen.design](np.random.default_rng(1), n) for n in chosen.rows])


if __name__ == "__main__":
    main()
