"""Every endpoint's time over HTTP, and the command's, on differently shaped experiments.

python -m benchmarks.shapes [small tall wide clustered many_arms many_levels observational]
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from benchmarks.harness import print_table, timed
from benchmarks.service import temporary_service
from benchmarks.serving import as_file
from liftgrove.cli.client import Client, checked


class Shape(NamedTuple):
    rows: int
    features: int
    arms: int = 2
    cluster_size: int = 1
    levels: int = 4
    assignment: str = "randomized"


SHAPES = {
    "small": Shape(1000, 10),
    "tall": Shape(300_000, 6),
    "wide": Shape(10_000, 300),
    "clustered": Shape(50_000, 10, cluster_size=50),
    "many_arms": Shape(50_000, 10, arms=8),
    "many_levels": Shape(50_000, 10, levels=2000),
    "observational": Shape(50_000, 10, assignment="observational"),
}
SEGMENT = {"conditions": [{"feature": "x0", "above": 0}]}
QUERIES = {
    "Policy, depth 2": ("policies", {"depth": 2}),
    "Policy under a budget": ("policies", {"budget": 0.2}),
    "Ranking policy": ("policies", {"kind": "ranking", "budget": 0.2}),
    "Segments": ("segments", {"segments": [SEGMENT]}),
    "Differences": ("differences", {"segments": [SEGMENT], "population_share": 0.5}),
    "Ranking by a feature": ("rankings", {"feature": "x0"}),
    "Projection": ("projections", {"features": ["x0", "city"]}),
    "Subgroups": ("subgroups", {"max_leaves": 4}),
    "Five trees": ("trees", {}),
}


def experiment(shape: Shape) -> tuple[pa.Table, dict]:
    rng = np.random.default_rng(shape.rows)
    x = rng.normal(size=(shape.features - 1, shape.rows)).round(3)
    city = rng.integers(0, shape.levels, shape.rows)
    cluster = np.arange(shape.rows) // shape.cluster_size
    arm = rng.integers(0, shape.arms, shape.rows)[cluster]
    y = x[1] + (arm > 0) * (x[0] + 0.5 * (city % 2)) + rng.normal(size=shape.rows)
    features = {f"x{j}": column for j, column in enumerate(x)} | {
        "city": np.char.add("c", city.astype(str))
    }
    spec = {"treatment": "arm", "control": "0", "outcome": "y", "features": list(features)}
    spec |= {"assignment": shape.assignment} | (
        {"cluster": "group"} if shape.cluster_size > 1 else {}
    )
    return pa.table({"arm": arm, "y": y, "group": cluster, **features}), spec


def measure(client: Client, name: str) -> dict[str, float]:
    table, spec = experiment(SHAPES[name])
    content, seconds = as_file(table), {}
    seconds["Upload"], dataset = timed(partial(client.upload, content))
    seconds["Fit"], version = timed(
        partial(client.run, f"/v1/models/{name}/versions", {"dataset": dataset, **spec})
    )
    reads = "", "/robustness", "/subgroups", "/heterogeneity", "/readout", "/cates"
    seconds["Slowest JSON read"] = max(
        timed(partial(client.read, version + path))[0] for path in reads
    )
    units = {"units": table.slice(0, 1000).to_pylist()}
    calls = {
        "All effects as CSV": partial(
            client.get, f"{version}/cates", headers={"Accept": "text/csv"}
        ),
        "Readout page, first": partial(client.get, f"{version}/readout?format=html"),
        "1,000 predictions": partial(client.post, f"{version}/predictions", json=units),
    }
    for label, call in calls.items():
        seconds[label], response = timed(call)
        checked(response)
    for label, (path, request) in QUERIES.items():
        seconds[label] = timed(partial(client.run, f"{version}/{path}", request))[0]
    return seconds


def command_seconds() -> float:
    """`liftgrove readout` on the small shape, starting its own service."""
    table, spec = experiment(SHAPES["small"])
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "test.csv").write_bytes(as_file(table))
        command = [sys.executable, "-m", "liftgrove", "readout", "test.csv", "--treatment", "arm"]
        command += ["--outcome", "y", "--features", ",".join(spec["features"])]
        return timed(partial(subprocess.run, command, cwd=folder, capture_output=True, check=True))[
            0
        ]


def main() -> None:
    names = sys.argv[1:] or list(SHAPES)
    with temporary_service() as (_, client):
        results = [measure(client, name) for name in names]
    rows = [(label, *(f"{result[label]:.2f}" for result in results)) for label in results[0]]
    print_table(["Seconds", *names], rows)
    print(f"\nliftgrove readout, with its own service: {command_seconds():.1f} s")


if __name__ == "__main__":
    main()
