"""Simulated experiments whose true effects are known, for judging accuracy and coverage.

Designs named after a paper take its functional forms; covariate counts and noise are ours.
`true_effect` is for scoring only and never an input to a fit.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from liftgrove.arrays import Floats
from liftgrove.experiment import Experiment, Feature, Features, Metric


class Sample(NamedTuple):
    x: Floats
    w: Floats
    y: Floats
    effect: Floats
    probability: float | None  # the assignment probability where randomised, else None


def sigmoid(z: Floats) -> Floats:
    return 1 / (1 + np.exp(-z))


def relu(z: Floats) -> Floats:
    return np.maximum(z, 0)


def gaussian(
    rng: Generator, x: Floats, base: Floats, effect: Floats, e: Floats | float, sd: float = 1
) -> Sample:
    w = (rng.random(len(x)) < e).astype(float)
    y = base + (w - 0.5) * effect + sd * rng.standard_normal(len(x))
    return Sample(x, w, y, effect, e if isinstance(e, float) else None)


def two_steps(x: Floats) -> Floats:
    return (1 + sigmoid(20 * (x[:, 0] - 1 / 3))) * (1 + sigmoid(20 * (x[:, 1] - 1 / 3)))


def skewed_propensity(x: Floats) -> Floats:
    return (1 + 20 * x[:, 0] * (1 - x[:, 0]) ** 3) / 4


def wager_athey_confounded(rng: Generator, n: int) -> Sample:
    x = rng.random((n, 10))
    return gaussian(rng, x, 2 * x[:, 0] - 1, np.zeros(n), skewed_propensity(x))


def wager_athey_steps(rng: Generator, n: int) -> Sample:
    x = rng.random((n, 10))
    return gaussian(rng, x, np.zeros(n), two_steps(x), 0.5)


def wager_athey_both(rng: Generator, n: int) -> Sample:
    x = rng.random((n, 10))
    return gaussian(rng, x, 2 * x[:, 0] - 1, two_steps(x), skewed_propensity(x))


def athey_imbens_linear(rng: Generator, n: int) -> Sample:
    x = rng.standard_normal((n, 10))
    return gaussian(rng, x, x[:, 0] / 2 + x[:, 1], x[:, 0] / 2, 0.5)


def athey_imbens_hinges(rng: Generator, n: int) -> Sample:
    x = rng.standard_normal((n, 20))
    base = x[:, :4].sum(1) / 2 + x[:, 4:8].sum(1)
    return gaussian(rng, x, base, relu(x[:, :4]).sum(1), 0.5)


def nie_wager_a(rng: Generator, n: int) -> Sample:
    x = rng.random((n, 10))
    wave = np.sin(np.pi * x[:, 0] * x[:, 1])
    base = wave + 2 * (x[:, 2] - 0.5) ** 2 + x[:, 3] + x[:, 4] / 2
    return gaussian(rng, x, base, (x[:, 0] + x[:, 1]) / 2, wave.clip(0.1, 0.9))


def nie_wager_b(rng: Generator, n: int) -> Sample:
    x = rng.standard_normal((n, 10))
    base = relu(np.maximum(x[:, 0] + x[:, 1], x[:, 2])) + relu(x[:, 3] + x[:, 4])
    return gaussian(rng, x, base, x[:, 0] + np.logaddexp(0, x[:, 1]), 0.5)


def nie_wager_c(rng: Generator, n: int) -> Sample:
    x = rng.standard_normal((n, 10))
    base = 2 * np.logaddexp(0, x[:, :3].sum(1))
    return gaussian(rng, x, base, np.ones(n), sigmoid(-x[:, 1] - x[:, 2]))


def nie_wager_d(rng: Generator, n: int) -> Sample:
    x = rng.standard_normal((n, 10))
    first, second = relu(x[:, :3].sum(1)), relu(x[:, 3] + x[:, 4])
    e = 1 / (1 + np.exp(-x[:, 0]) + np.exp(-x[:, 1]))
    return gaussian(rng, x, (first + second) / 2, first - second, e)


def customers(rng: Generator, n: int) -> Floats:
    """Past spend, visits, tenure, 5 flags, 12 columns of noise."""
    spend = rng.lognormal(3, 1, n)
    visits = rng.poisson(1 + np.log1p(spend))
    flags = rng.random((n, 5)) < [0.5, 0.3, 0.2, 0.1, 0.6]
    return np.column_stack([spend, visits, rng.exponential(300, n), flags, rng.random((n, 12))])


def ab_conversion(rng: Generator, n: int) -> Sample:
    """About 7% convert; new mobile customers gain, the most frequent visitors lose."""
    x = customers(rng, n)
    base = sigmoid(-4.2 + 0.35 * np.log(x[:, 0]) + 0.1 * x[:, 1])
    effect = 0.01 + 0.06 * x[:, 3] * (x[:, 2] < 200) - 0.03 * (x[:, 1] > 7)
    w = (rng.random(n) < 0.5).astype(float)
    return Sample(x, w, (rng.random(n) < base + w * effect).astype(float), effect, 0.5)


def ab_revenue_holdout(rng: Generator, n: int) -> Sample:
    """Mostly-zero, heavy-tailed revenue with a 10% holdout."""
    x = customers(rng, n)
    mean = 0.1 * x[:, 0] ** 0.7
    lift = 0.05 + 0.6 * x[:, 4]
    w = (rng.random(n) < 0.9).astype(float)
    y = mean * (1 + w * lift) * (rng.random(n) < 0.2) / 0.2 * rng.lognormal(-0.32, 0.8, n)
    return Sample(x, w, y, mean * lift, 0.9)


def ab_flat(rng: Generator, n: int) -> Sample:
    """The usual case: one small effect for everyone."""
    x = customers(rng, n)
    return gaussian(rng, x, np.log(x[:, 0]) + 0.2 * x[:, 1], np.full(n, 0.05), 0.5)


DESIGNS: dict[str, Callable[[Generator, int], Sample]] = {
    design.__name__: design
    for design in (
        wager_athey_confounded, wager_athey_steps, wager_athey_both,
        athey_imbens_linear, athey_imbens_hinges,
        nie_wager_a, nie_wager_b, nie_wager_c, nie_wager_d,
        ab_conversion, ab_revenue_holdout, ab_flat,
    )
}  # fmt: skip


def write_csv(sample: Sample, path: str) -> None:
    names = [f"x{j + 1}" for j in range(sample.x.shape[1])] + ["w", "y", "true_effect"]
    table = np.column_stack([sample.x, sample.w, sample.y, sample.effect])
    np.savetxt(path, table, fmt="%.7g", delimiter=",", header=",".join(names), comments="")


def numeric_features(x: Floats) -> Features:
    """Columns x1..xp from a (units, features) matrix."""
    columns = tuple(Feature(f"x{j + 1}", "number") for j in range(x.shape[1]))
    return Features(columns, np.ascontiguousarray(x.T, dtype=np.float64))


def as_experiment(sample: Sample) -> Experiment:
    rows, p = len(sample.y), sample.probability
    binary = bool(np.isin(sample.y, (0, 1)).all())
    return Experiment(
        features=numeric_features(sample.x),
        arms=("0", "1"),
        arm=sample.w.astype(np.int64),
        metrics=(Metric("y", sample.y, "binary" if binary else "continuous"),),
        weight=np.ones(rows),
        probability=None if p is None else np.tile([1 - p, p], (rows, 1)),
    )
