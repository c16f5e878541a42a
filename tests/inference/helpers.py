"""Small experiments, and fits of them whose nuisances are given rather than learned."""

import numpy as np
import pytest
from pyarrow import csv

from benchmarks.designs import Sample, as_experiment
from benchmarks.harness import public_data
from liftgrove.effects.results import MetricFit, Nuisance, OutcomeFit
from liftgrove.experiment import Experiment, Feature, Features, Metric


def two_arms(x, w, y, probability=0.5):
    return as_experiment(Sample(x, w, y, np.zeros(len(y)), probability))


def blank_nuisance(experiment):
    """Predicts zero for everything, with the known probabilities or else even ones."""
    rows, arms = experiment.rows, len(experiment.arms)
    zero = OutcomeFit(np.zeros(rows), np.zeros((rows, arms - 1)))
    known = experiment.probability
    propensity = np.full((rows, arms), 1 / arms) if known is None else known
    return Nuisance(propensity, (MetricFit(zero, zero, zero),) * len(experiment.metrics))


def customers(rows=4000, seed=0, arms=2):
    """The last arm adds 2 where `age` is above 40, and 2 more in the north. Others add nothing."""
    rng = np.random.default_rng(seed)
    age, region = rng.integers(20, 61, rows).astype(float), rng.integers(4, size=rows)
    income = np.where(rng.random(rows) < 0.2, np.nan, rng.normal(50, 10, rows))
    member, arm = rng.random(rows) < 0.3, rng.integers(arms, size=rows)
    effect = 2.0 * (age > 40) + 2.0 * (region == 0)
    outcome = 5 + age / 20 + member + (arm == arms - 1) * effect + rng.standard_normal(rows)
    columns = (
        Feature("age", "number"),
        Feature("region", "category", ("north", "east", "south", "west")),
        Feature("income", "number"),
        Feature("member", "boolean"),
    )
    experiment = Experiment(
        Features(columns, np.array([age, region, income, member], float)),
        arms=("control", "a", "b")[:arms],
        arm=arm,
        metrics=(Metric("spend", outcome),),
        weight=np.ones(rows),
        probability=np.full((rows, arms), 1 / arms),
    )
    return experiment, effect


def public_file(name):
    folder = public_data()
    if folder is None:
        pytest.skip("LIFTGROVE_REFERENCE_DATA is not set")
    return folder / f"{name}.csv.gz"


def public_columns(name):
    table = csv.read_csv(public_file(name))
    return {name: table[name].to_numpy() for name in table.column_names}
