"""How fast the service answers: one unit beside an empty Flask POST, a batch, and a small fit.

python -m benchmarks.serving [--rows 100000]
"""

import argparse
import http.client
import io
import multiprocessing
import socket
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from flask import Flask

from benchmarks.harness import print_table, timed
from benchmarks.service import temporary_service
from liftgrove.cli.client import Client, checked
from liftgrove.settings import Settings
from service.__main__ import Server
from service.effect_tables import PARQUET
from service.responses import JSON

FEATURES = [f"x{number}" for number in range(20)]
SPEC = {"treatment": "arm", "outcome": "y", "features": FEATURES}
BATCH = 100_000
ROUNDS, CALLS_A_ROUND = 30, 100


def experiment(rows: int, seed: int) -> pa.Table:
    rng = np.random.default_rng(seed)
    x, arm = rng.normal(size=(len(FEATURES), rows)).round(4), rng.integers(0, 2, rows)
    y = x[2] + arm * (np.tanh(x[0]) + (x[1] > 0) * (x[3] > 0)) + rng.normal(size=rows)
    return pa.table({"arm": arm, "y": y, **dict(zip(FEATURES, x, strict=True))})


def as_file(table: pa.Table, write=pyarrow.csv.write_csv) -> bytes:
    sink = io.BytesIO()
    write(table, sink)
    return sink.getvalue()


@contextmanager
def empty_flask() -> Iterator[int]:
    """The port of a view that does nothing, under the service's own gunicorn settings."""
    app = Flask("empty")
    app.post("/")(lambda: "")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = Server(app, f"fd://{listener.fileno()}", Settings())
        process = multiprocessing.get_context("fork").Process(target=server.run)
        process.start()
        try:
            yield listener.getsockname()[1]
        finally:
            process.terminate()
            process.join()


def latencies(targets: dict[str, tuple[int, str, list[bytes]]]) -> dict[str, list[float]]:
    """Targets take turns, each on one kept-alive connection, so that noise meets them alike."""
    connections = {
        name: http.client.HTTPConnection("127.0.0.1", t[0]) for name, t in targets.items()
    }
    seconds: dict[str, list[float]] = {name: [] for name in targets}
    for turn in range(ROUNDS):
        for name, (_, path, bodies) in targets.items():
            for body in bodies[turn * CALLS_A_ROUND :][:CALLS_A_ROUND]:
                start = time.perf_counter()
                connections[name].request("POST", path, body, {"Content-Type": JSON})
                response = connections[name].getresponse()
                response.read()
                seconds[name].append(time.perf_counter() - start)
                assert response.status == 200
    for connection in connections.values():
        connection.close()
    return seconds


def one_unit(client: Client, version: str, empty_port: int) -> None:
    units = experiment(ROUNDS * CALLS_A_ROUND, 1).select(FEATURES).to_pylist()
    policy = client.run(f"{version}/policies", {"depth": 2}).rpartition("/")[2]
    checked(client.put("/v1/models/served/aliases/live", json={"version": 1}))
    port, path = client.base_url.port, "/v1/models/served/versions/live/predictions"
    plain = [msgspec.json.encode({"units": [unit]}) for unit in units]
    ruled = [msgspec.json.encode({"units": [unit], "policy": policy}) for unit in units]
    targets = {
        "Empty Flask POST": (empty_port, "/", [b""] * len(units)),
        "One unit": (port, path, plain),
        "One unit, with a policy": (port, path, ruled),
    }
    seconds = latencies(targets)
    empty = statistics.median(seconds["Empty Flask POST"])
    rows = [
        (name, *(1000 * np.quantile(times, [0.5, 0.99])).tolist(), statistics.median(times) / empty)
        for name, times in seconds.items()
    ]
    print_table(["Request", "Median ms", "p99 ms", "Median against empty"], rows)


def batch(client: Client, version: str) -> None:
    units = experiment(BATCH, 2).select(FEATURES)
    cases = {
        "JSON to JSON": (msgspec.json.encode({"units": units.to_pylist()}), JSON, JSON),
        "CSV to JSON": (as_file(units), "text/csv", JSON),
        "CSV to CSV": (as_file(units), "text/csv", "text/csv"),
        "Parquet to Parquet": (as_file(units, pyarrow.parquet.write_table), PARQUET, PARQUET),
    }
    rows = []
    for name, (body, given, wanted) in cases.items():
        headers = {"Content-Type": given, "Accept": wanted}
        post = partial(client.post, f"{version}/predictions", content=body, headers=headers)
        rows.append((name, statistics.median(timed(lambda: checked(post()))[0] for _ in range(3))))  # noqa: B023
    print_table([f"{BATCH:,} units with intervals", "Seconds"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000, help="rows of the served model's fit")
    rows = parser.parse_args().rows
    with empty_flask() as empty_port, temporary_service() as (_, client):
        small, _ = timed(partial(client.fit, "small", as_file(experiment(1000, 3)), **SPEC))
        large, version = timed(partial(client.fit, "served", as_file(experiment(rows, 0)), **SPEC))
        times = [("1,000 x 20, the first after start", small), (f"{rows:,} x 20", large)]
        print_table(["Upload to finished version", "Seconds"], times)
        one_unit(client, version, empty_port)
        batch(client, version)


if __name__ == "__main__":
    main()
