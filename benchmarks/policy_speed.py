"""Policy queries through HTTP, each beside the time that its version took to fit.

python -m benchmarks.policy_speed [ROWS] [FEATURES]
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import print_table, timed
from liftgrove.cli.client import Client
from liftgrove.cli.local_service import local_service

QUERIES = {
    "depth 2": {"depth": 2, "cost": 0.5},
    "depth 3": {"depth": 3, "cost": 0.5},
    "depth left out": {"cost": 0.5},
    "depth 2, 20% budget": {"depth": 2, "cost": 0.5, "budget": 0.2},
    "ranking, 20% budget": {"kind": "ranking", "cost": 0.5, "budget": 0.2},
}


def experiment_file(rows, features):
    rng = np.random.default_rng(0)
    x, treated = rng.standard_normal((features, rows)), rng.integers(2, size=rows)
    effect = np.maximum(x[0], 0) + 0.5 * (x[1] > 0.3) * (x[2] > 0)
    outcome = x[3] + x[4] / 2 + treated * effect + rng.standard_normal(rows)
    columns = {f"x{j + 1}": column for j, column in enumerate(x)}
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns | {"w": treated, "y": outcome}), sink, use_dictionary=False)
    return sink.getvalue().to_pybytes(), list(columns)


def main(rows=1_000_000, features=20):
    data, names = experiment_file(rows, features)
    with (
        tempfile.TemporaryDirectory() as folder,
        local_service(Path(folder)) as service,
        Client(service.url) as client,
    ):
        spec = {"dataset": client.upload(data), "treatment": "w", "outcome": "y", "features": names}
        fit_seconds, version = timed(partial(client.run, "/v1/models/speed/versions", spec))
        table = [["fit", fit_seconds, "100%"]]
        for name, query in QUERIES.items():
            seconds, _ = timed(partial(client.run, f"{version}/policies", query))
            table.append([name, seconds, f"{seconds / fit_seconds:.1%}"])
    print_table([f"{rows:,} x {features}", "Seconds", "Of the fit"], table)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
