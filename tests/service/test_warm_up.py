"""No job or request may wait for Numba once the service is ready."""

import gc
import subprocess
import sys
from dataclasses import replace

import msgspec
import numpy as np
import pyarrow as pa
from numba.core.dispatcher import Dispatcher

from benchmarks.serving import as_file
from liftgrove.analysis.intake import take_in
from liftgrove.analysis.version import analyse
from liftgrove.effects.results import Fit
from liftgrove.policy.answer import answer
from liftgrove.policy.query import PolicyQuery
from liftgrove.spec import Spec
from liftgrove.store.packing import pack, unpack
from liftgrove.tables.ingest import ingest
from worker.handlers import load_kernels

DESIGNS = [
    {},
    {"features": []},
    {"features": ["x"], "estimator": "forest"},
    {"features": ["city"], "estimator": "tree_average", "treatment": "three"},
    {"treatment": "three", "outcome": "bought", "weight": "size"},
    {"treatment": "by_school", "cluster": "school", "population_share": 0.5},
    {"assignment": "observational", "outcome": {"column": "y", "denominator": "size"}},
]


def varied_table(rows=3000):
    rng = np.random.default_rng(0)
    x, arm, school = rng.normal(size=rows), rng.integers(0, 2, rows), rng.integers(0, 60, rows)
    y = 5 + x + arm * (x > 0) * 2 + rng.normal(size=rows)
    columns = {
        "x": x,
        "gappy": pa.array(rng.normal(size=rows), mask=rng.random(rows) < 0.2),
        "flag": rng.random(rows) < 0.5,
        "city": [f"c{number}" for number in rng.integers(0, 300, rows)],
        "arm": arm,
        "three": arm * rng.integers(1, 3, rows),
        "school": school,
        "by_school": school % 2,
        "size": rng.uniform(1, 2, rows),
        "y": y,
        "bought": y > 6,
    }
    return ingest(as_file(pa.table(columns)))


def signatures():
    kernels = [item for item in gc.get_objects() if isinstance(item, Dispatcher)]
    return {(kernel.py_func.__qualname__, s) for kernel in kernels for s in kernel.signatures}


def missed_by_the_warm_up():
    load_kernels()
    warm, tables = signatures(), {"d": varied_table()}
    common = {
        "dataset": "d",
        "control": "0",
        "treatment": "arm",
        "outcome": "y",
        "forest": {"trees": 16},
    }
    for design in DESIGNS:
        spec = msgspec.convert(common | {"features": ["x", "gappy", "flag", "city"]} | design, Spec)
        fit = analyse(spec, take_in(spec, tables), lambda stage: None).fit
        fit = unpack(memoryview(bytearray(b"".join(pack(fit)))), Fit)
        for units in (0, 1, 100):
            fit.model.predict(fit.experiment.features.values[:, :units].copy())
        for query in (PolicyQuery(), PolicyQuery(kind="ranking")):
            answer(fit, replace(query, cost=0.1))
    return signatures() - warm


def test_the_warm_up_reaches_every_kernel_with_every_signature():
    """In a new process, where no other test has loaded a kernel."""
    ran = subprocess.run([sys.executable, "-m", __name__], capture_output=True, text=True)
    assert (ran.returncode, ran.stdout.strip()) == (0, "set()"), ran.stderr


if __name__ == "__main__":
    print(missed_by_the_warm_up())
