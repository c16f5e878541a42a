"""How often the readout acts on nothing, and whether it finds a rule that is there.

python -m benchmarks.decisions [--runs 500] [CASE ...]
python -m benchmarks.decisions --runs 5 conversion_1m
"""

import argparse
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from benchmarks import designs
from benchmarks.harness import print_table, replicate
from liftgrove.analysis.findings import find
from liftgrove.effects.fit import fit_experiment
from liftgrove.effects.options import FitOptions
from liftgrove.experiment import Experiment, Metric
from liftgrove.folds import stream
from liftgrove.readout.evidence import Standard, weigh

ROWS = 2000
ACTIONS = ("ship", "target", "keep_control", "inconclusive")


def shuffled(design: str, rng: Generator) -> Experiment:
    """A design's outcomes, with arms that have nothing to do with them."""
    experiment = designs.as_experiment(designs.DESIGNS[design](rng, ROWS))
    return replace(experiment, arm=rng.permutation(experiment.arm))


def constant(effects: tuple[float, ...], rng: Generator) -> Experiment:
    experiment, arms = shuffled("ab_flat", rng), len(effects) + 1
    arm = rng.integers(arms, size=ROWS)
    outcome = experiment.metrics[0].values + np.array([0, *effects])[arm]
    return replace(
        experiment,
        arms=tuple(map(str, range(arms))),
        arm=arm,
        metrics=(Metric("y", outcome),),
        probability=np.full((ROWS, arms), 1 / arms),
    )


def clustered(rng: Generator) -> Experiment:
    experiment, cluster = shuffled("ab_flat", rng), np.arange(ROWS) % 50
    outcome = experiment.metrics[0].values + rng.normal(size=50)[cluster]
    return replace(experiment, arm=cluster % 2, cluster=cluster, metrics=(Metric("y", outcome),))


def ratio(rng: Generator) -> Experiment:
    experiment = shuffled("ab_flat", rng)
    views = 1.0 + rng.negative_binomial(1, 0.1, ROWS)
    clicks = rng.binomial(views.astype(int), rng.beta(1, 9, ROWS)).astype(float)
    metric = Metric("y", clicks, "ratio", lower_is_better=True, denominator=views)
    return replace(experiment, metrics=(metric,))


def confounded(rng: Generator) -> Experiment:
    return designs.as_experiment(designs.wager_athey_confounded(rng, ROWS))


CASES: dict[str, Callable[[Generator], Experiment]] = {
    "aa_continuous": partial(shuffled, "ab_flat"),
    "aa_conversion": partial(shuffled, "ab_conversion"),
    "aa_revenue_holdout": partial(shuffled, "ab_revenue_holdout"),
    "aa_four_arms": partial(constant, (0, 0, 0)),
    "aa_clustered": clustered,
    "aa_ratio": ratio,
    "aa_confounded": confounded,
    "constant_small": partial(constant, (0.1,)),
    "constant_large": partial(constant, (0.5,)),
    "constant_two_arms": partial(constant, (0.3, 0.3)),
}
LARGE = {"conversion_1m": lambda rng: designs.as_experiment(designs.ab_conversion(rng, 1_000_000))}


def decision(case: str, seed: int) -> str:
    fit = fit_experiment((CASES | LARGE)[case](stream(seed, case)), FitOptions(seed=seed))
    return weigh(fit, find(fit), Standard("everyone", {})).decision.action


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES | LARGE))
    parser.add_argument("--runs", type=int, default=500)
    options, rows = parser.parse_args(), []
    for case in options.cases:
        each = map if case in LARGE else replicate
        counts = Counter(each(partial(decision, case), range(options.runs)))
        rows.append([case, *(f"{counts[action] / options.runs:.1%}" for action in ACTIONS)])
    print_table(["Case", *ACTIONS], rows)


if __name__ == "__main__":
    main()
