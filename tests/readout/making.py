"""Small experiments with known answers, and their readouts."""

import io
import json

import msgspec
import numpy as np
import pyarrow as pa
from pyarrow import csv

from liftgrove.analysis.intake import take_in
from liftgrove.analysis.version import analyse
from liftgrove.readout.assemble import read_out
from liftgrove.spec import Spec
from liftgrove.store.versions import fingerprint
from liftgrove.tables.ingest import ingest

SPEC = {"treatment": "arm", "outcome": "y", "features": ["x", "city"]}


def units(effect=0.0, rows=2000, seed=0, arms=("control", "new")):
    """`effect` is that of every treated arm: a number, or a function of the columns."""
    rng = np.random.default_rng(seed)
    columns = {
        "x": rng.uniform(-1, 1, rows).round(3),
        "city": rng.choice(["Oslo", "Lima", "Pune"], rows),
        "arm": rng.choice(arms, rows),
        "other": rng.normal(size=rows),
    }
    size = effect(columns) if callable(effect) else effect
    treated = columns["arm"] != arms[0]
    return columns | {"y": 5 + columns["x"] + treated * size + rng.normal(size=rows)}


def helps_some(columns):
    return np.where(columns["x"] > 0, 1.5, -1.0)


def as_csv(columns):
    file = io.BytesIO()
    csv.write_csv(pa.table(columns), file)
    return file.getvalue()


def analysis_of(columns, **changes):
    spec = msgspec.convert({"dataset": "d"} | SPEC | changes, Spec)
    return analyse(spec, take_in(spec, {"d": ingest(as_csv(columns))}), lambda stage: None)


def readout_of(columns, **changes):
    return read_out(analysis_of(columns, **changes), fingerprint)


def post_readout(client, content, model="", headers=None, **changes):
    form = {"spec": json.dumps(SPEC | changes), "model": model}
    return client.post("/v1/readouts", data=form, files={"data": content}, headers=headers)
