"""Whatever the spec says of an awkward table, the outcome is an experiment or a clear refusal."""

import json

import msgspec
import numpy as np
import pytest

from liftgrove.analysis.intake import take_in
from liftgrove.errors import InputError
from liftgrove.tables.ingest import ingest
from tests.tables.making import as_csv, as_parquet, spec_of

AGGREGATES = ["sum", "mean", "max", "last", "count", "any"]


def awkward_table(rng):
    rows = int(rng.choice([4, 30, 300]))
    holes = rng.random(rows) < 0.2
    columns = {
        "w": np.arange(rows) % 2,
        "three": np.arange(rows) % 3,
        "y": rng.standard_cauchy(rows),
        "holed": np.where(holes, np.nan, rng.integers(0, 4, rows)),
        "empty": np.full(rows, np.nan),
        "zero": np.zeros(rows),
        "huge": rng.integers(1, 9, rows) * 1e30,
        "chance": rng.choice([0, 0.3, 0.6, 1], rows),
        "flag": rng.random(rows) < 0.1,
        "word": rng.choice(["a", "NA", "", "1,234"], rows),
        "serial": np.arange(rows),
        "person": rng.integers(0, rows, rows),
        "block": np.arange(rows) // 4,
        "date": (np.datetime64("2024-03-01") + rng.integers(0, 9, rows)).astype(str),
    }
    return ingest((as_csv if rng.random() < 0.5 else as_parquet)(columns))


def random_spec(rng, names):
    def some(chance, **choices):
        picked = {field: options[rng.integers(len(options))] for field, options in choices.items()}
        return {field: value for field, value in picked.items() if rng.random() < chance}

    filters = [{"word": "a"}, {"flag": False}, {"holed": [1, 2]}]
    given = some(0.15, cluster=names, strata=names, time=names, weight=names, where=filters)
    given |= some(0.1, propensity=["chance", "zero"], allocation=[{"0": 1, "1": 2, "2": 1}])
    given |= some(0.4, unit=names, treatment=["three"])
    metric = some(0.2, denominator=names, cap=[0.5, 1], where=filters)
    metric |= some(0.8, blank=["zero", "drop"]) | {"column": str(rng.choice(names[2:]))}
    if "unit" in given:
        metric |= some(0.6, aggregate=AGGREGATES)
        if rng.random() < 0.3:
            given["events"] = {"dataset": "events", **some(0.7, time=names, ignore_time=[True])}
    features = rng.choice(names[2:], rng.integers(4), replace=False).tolist()
    return spec_of(**given, control=0, outcome=metric, features=features)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(6))
def test_random_specs(seed):
    rng = np.random.default_rng(seed)
    tables = {"main": awkward_table(rng), "events": awkward_table(rng)}
    accepted = 0
    for _ in range(80):
        spec = random_spec(rng, tables["main"].summary.names)
        try:
            taken = take_in(spec, tables)
        except InputError:
            continue
        made, accepted = taken.experiment, accepted + 1
        assert made.rows == len(taken.units) == made.features.values.shape[1] == len(made.weight)
        assert np.isfinite(made.metrics[0].values).all()
        assert made.probability.min() > 0
        assert made.probability.sum(axis=1) == pytest.approx(1)
        assert json.dumps(msgspec.to_builtins(taken.health), allow_nan=False)
        if spec.metrics[0][1].aggregate is None and spec.events is None:
            assert made.rows + sum(each.rows for each in taken.rows.dropped) == taken.rows.read
    assert accepted
