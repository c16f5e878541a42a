"""Experiments for judging inference: effects with drivers, with none, and with faint ones."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from benchmarks.designs import Sample, as_experiment, gaussian, relu, sigmoid
from liftgrove.arrays import Floats
from liftgrove.experiment import Experiment

ROWS = 2000
FEATURES = 10
ATHEY_IMBENS_DRIVERS = {1: {"x1"}, 2: {"x1", "x2"}, 3: {"x1", "x2", "x3", "x4"}}


def athey_imbens(design: int, rng: Generator, rows: int = ROWS) -> Sample:
    """The three designs of Athey and Imbens (2016), with their noise variance of 0.01."""
    x = rng.standard_normal((rows, {1: 2, 2: 10, 3: 20}[design]))
    if design == 1:
        return gaussian(rng, x, x[:, 0] / 2 + x[:, 1], x[:, 0] / 2, 0.5, sd=0.1)
    drivers = len(ATHEY_IMBENS_DRIVERS[design])
    base = x[:, :drivers].sum(1) / 2 + x[:, drivers : drivers + 4].sum(1)
    return gaussian(rng, x, base, relu(x[:, :drivers]).sum(1), 0.5, sd=0.1)


def _normal(rng: Generator, x: Floats) -> Experiment:
    return as_experiment(gaussian(rng, x, x[:, 0] / 2 + x[:, 1], np.full(len(x), 0.3), 0.5))


def _rare_binary(rng: Generator, x: Floats) -> Experiment:
    """About 2.5% of controls convert, and the treatment adds one point."""
    w, effect = 1.0 * (rng.random(len(x)) < 0.5), np.full(len(x), 0.01)
    y = rng.random(len(x)) < 0.5 * sigmoid(-3.2 + 0.8 * x[:, 0]) + w * effect
    return as_experiment(Sample(x, w, 1.0 * y, effect, 0.5))


def _heavy_tailed(rng: Generator, x: Floats, treated_share: float = 0.5) -> Experiment:
    """Mostly zero and otherwise log-normal, with a spread that grows with a feature."""
    w, effect = 1.0 * (rng.random(len(x)) < treated_share), np.full(len(x), 0.2)
    spend = (rng.random(len(x)) < 0.3) * rng.lognormal(0.5 * x[:, 0], 1.2)
    return as_experiment(Sample(x, w, spend + w * effect, effect, treated_share))


def _clustered(rng: Generator, x: Floats) -> Experiment:
    """100 unequal clusters get their arm whole, and share a shock and three of the features."""
    sizes = rng.lognormal(0, 0.5, 100)
    cluster = np.unique(rng.choice(100, len(x), p=sizes / sizes.sum()), return_inverse=True)[1]
    x[:, :3] = rng.standard_normal((100, 3))[cluster]
    w, effect = 1.0 * (rng.random(100) < 0.5)[cluster], np.full(len(x), 0.3)
    noise = 0.6 * rng.standard_normal(100)[cluster] + rng.standard_normal(len(x))
    sample = Sample(x, w, x[:, 0] / 2 + x[:, 3] + w * effect + noise, effect, 0.5)
    return replace(as_experiment(sample), cluster=cluster)


def _three_arms(rng: Generator, x: Floats) -> Experiment:
    arm = rng.integers(3, size=len(x))
    y = x[:, 0] / 2 + x[:, 1] + 0.3 * arm + rng.standard_normal(len(x))
    experiment = as_experiment(Sample(x, 1.0 * arm, y, np.zeros(len(x)), None))
    return replace(experiment, arms=("0", "1", "2"), probability=np.full((len(x), 3), 1 / 3))


CONSTANT_EFFECT: dict[str, Callable[[Generator, Floats], Experiment]] = {
    "normal": _normal,
    "rare_binary": _rare_binary,
    "heavy_tailed": _heavy_tailed,
    "clustered": _clustered,
    "heavy_tailed_holdout": lambda rng, x: _heavy_tailed(rng, x, treated_share=0.9),
    "three_arms": _three_arms,
}

FAINT_EFFECT: dict[str, Callable[[Floats], Floats]] = {
    "one_slope": lambda x: 0.17 * x[:, 0],
    "four_hinges": lambda x: 0.18 * relu(x[:, :4]).sum(1),
    "one_segment": lambda x: 0.6 * (x[:, 0] > 0.5) * (x[:, 2] > 0),
    "u_shape": lambda x: 0.35 * np.abs(x[:, 2]),
}


def constant_effect(name: str, rng: Generator) -> Experiment:
    return CONSTANT_EFFECT[name](rng, rng.standard_normal((ROWS, FEATURES)))


def faint_effect(name: str, rng: Generator) -> Sample:
    x = rng.standard_normal((ROWS, FEATURES))
    return gaussian(rng, x, x[:, 0] / 2 + x[:, 1], FAINT_EFFECT[name](x), 0.5)


def finite_population(rng: Generator, units: int, slope: float, spread: float) -> Floats:
    """Abadie et al. (2020): each unit's attribute, baseline and effect, drawn once."""
    attribute, baseline = rng.standard_normal((2, units))
    return np.array([attribute, baseline, rng.normal(slope * attribute, spread)])
