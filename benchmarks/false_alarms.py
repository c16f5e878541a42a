"""How often the health checks fail clean experiments, and how often they catch broken ones.

python -m benchmarks.false_alarms [--runs 1000] [CASE ...]
"""

import argparse
import io
from collections import Counter
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.ipc
from numpy.random import Generator

from benchmarks.harness import print_table, replicate
from liftgrove.analysis.intake import take_in
from liftgrove.spec import Spec
from liftgrove.tables.ingest import ingest

ROWS = 3000
EVEN = {"0": 0.5, "1": 0.5}

Columns = dict[str, np.ndarray]
Case = tuple[Columns, dict[str, Any]]


def customers(rng: Generator, rows: int = ROWS) -> Columns:
    """Skewed, rare, missing, correlated and many-levelled features, with ids and dates."""
    spend = rng.lognormal(3, 1.5, rows)
    return {
        "user_id": np.arange(rows),
        "exposed_at": np.datetime64("2024-03-01", "s") + rng.integers(0, 28 * 86400, rows),
        "x_spend": spend,
        "x_visits": rng.poisson(np.log1p(spend)),
        "x_age": np.where(rng.random(rows) < 0.2, np.nan, rng.integers(18, 80, rows)),
        "x_score": rng.standard_normal(rows),
        "x_paid": rng.random(rows) < 0.3,
        "x_staff": rng.random(rows) < 0.005,
        "x_platform": rng.choice(["android", "ios", "web"], rows),
        "x_city": np.char.add("city ", (rng.zipf(1.3, rows) % 300).astype(str)),
        "w": (rng.random(rows) < 0.5).astype(int),
        "y": rng.standard_normal(rows) + np.log(spend) / 2,
    }


def normal(rng: Generator) -> Case:
    return customers(rng), {"allocation": EVEN, "unit": "user_id"}


def small(rng: Generator) -> Case:
    return customers(rng, 200), {"allocation": EVEN}


def conversions(rng: Generator) -> Case:
    return customers(rng) | {"y": rng.random(ROWS) < 0.03}, {"allocation": EVEN}


def skewed_revenue(rng: Generator) -> Case:
    revenue = (rng.random(ROWS) < 0.1) * rng.lognormal(3, 1.5, ROWS)
    return customers(rng) | {"y": revenue}, {"allocation": EVEN}


def holdout_99_1(rng: Generator) -> Case:
    treated = (rng.random(ROWS) < 0.99).astype(int)
    return customers(rng) | {"w": treated}, {"allocation": {"0": 1, "1": 99}}


def five_arms(rng: Generator) -> Case:
    plan = {"control": "0", "allocation": dict.fromkeys("01234", 0.2)}
    return customers(rng) | {"w": rng.integers(0, 5, ROWS)}, plan


def wide(rng: Generator) -> Case:
    common = rng.standard_normal(1000)
    more = {f"x{j}": np.exp(common + rng.standard_normal(1000)) for j in range(50)}
    return customers(rng, 1000) | more, {"allocation": EVEN}


def _clustered(rng: Generator, clusters: int) -> Case:
    columns, size = customers(rng), rng.lognormal(0, 1, clusters)
    school = rng.choice(clusters, ROWS, p=size / size.sum())
    columns["school"], columns["w"] = school, (rng.random(clusters) < 0.5).astype(int)[school]
    columns["x_region"] = rng.choice(list("abcdefgh"), clusters)[school]
    columns["exposed_at"] += rng.integers(0, 60 * 86400, clusters)[school]
    for name in ("x_score", "y"):
        columns[name] += rng.standard_normal(clusters)[school]
    return columns, {"cluster": "school", "allocation": EVEN}


def clusters_40(rng: Generator) -> Case:
    return _clustered(rng, 40)


def clusters_300(rng: Generator) -> Case:
    return _clustered(rng, 300)


def strata(rng: Generator) -> Case:
    columns = customers(rng)
    columns["w"] = (rng.random(ROWS) < np.where(columns["x_platform"] == "ios", 0.2, 0.6)) + 0
    return columns, {"strata": "x_platform"}


def pairs(rng: Generator) -> Case:
    first = rng.integers(0, 2, ROWS // 2)
    drawn = {"pair": np.arange(ROWS) // 2, "w": np.column_stack([first, 1 - first]).ravel()}
    return customers(rng) | drawn, {"strata": "pair", "allocation": EVEN}


def logged_chances(rng: Generator) -> Case:
    columns = customers(rng)
    chance = 0.1 + 0.8 / (1 + np.exp(-2 * columns["x_score"]))
    return columns | {"p": chance, "w": (rng.random(ROWS) < chance) + 0}, {"propensity": "p"}


def ramp(rng: Generator) -> Case:
    columns = customers(rng)
    late = columns["exposed_at"] > np.datetime64("2024-03-11T09:30")
    columns["w"] = (rng.random(ROWS) < np.where(late, 0.5, 0.1)) + 0
    columns["x_score"] += late
    return columns, {"time": "exposed_at"}


def undeclared_ramp(rng: Generator) -> Case:
    return ramp(rng)[0], {}


def undeclared_clusters(rng: Generator) -> Case:
    return clusters_40(rng)[0], {"features": []}


def lost_a_fifth_of_one_arm(rng: Generator) -> Case:
    columns = customers(rng)
    kept = (columns["w"] == 0) | (rng.random(ROWS) < 0.8)
    return {name: values[kept] for name, values in columns.items()}, {"allocation": EVEN}


def feature_moved_a_quarter_sd(rng: Generator) -> Case:
    columns = customers(rng)
    return columns | {"x_score": columns["x_score"] + columns["w"] / 4}, {}


def one_huge_order(rng: Generator) -> Case:
    revenue = (rng.random(ROWS) < 0.05) * rng.lognormal(3.2, 0.8, ROWS)
    return customers(rng) | {"y": np.append(5000, revenue[1:])}, {}


CLEAN = (
    normal, small, conversions, skewed_revenue, holdout_99_1, five_arms, wide,
    clusters_40, clusters_300, strata, pairs, logged_chances, ramp,
)  # fmt: skip
BROKEN = (
    undeclared_ramp, undeclared_clusters, lost_a_fifth_of_one_arm, feature_moved_a_quarter_sd,
    one_huge_order,
)  # fmt: skip


def failed_checks(job: tuple[Callable[[Generator], Case], int]) -> tuple[str, ...]:
    case, seed = job
    columns, given = case(np.random.default_rng([seed, *case.__name__.encode()]))
    table, file = pa.table(columns), io.BytesIO()
    with pyarrow.ipc.new_file(file, table.schema) as writer:
        writer.write_table(table)
    features = [name for name in columns if name.startswith("x")]
    roles = {"dataset": "d", "treatment": "w", "outcome": "y", "features": features}
    spec = msgspec.convert(roles | given, Spec)
    return take_in(spec, {"d": ingest(file.getvalue())}).health.failed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("cases", nargs="*")
    arguments = parser.parse_args()
    rows = []
    for case in (*CLEAN, *BROKEN):
        if case.__name__ in (arguments.cases or [case.__name__]):
            runs = arguments.runs if case in CLEAN else max(arguments.runs // 5, 1)
            failures = replicate(failed_checks, [(case, seed) for seed in range(runs)])
            counts = Counter(name for failed in failures for name in failed)
            by_check = ", ".join(f"{name} {count}" for name, count in counts.most_common())
            share = f"{sum(map(bool, failures)) / runs:.1%}"
            rows.append((case.__name__, case in CLEAN, runs, share, by_check))
    print_table(("case", "clean", "runs", "failed", "by check"), rows)


if __name__ == "__main__":
    main()
