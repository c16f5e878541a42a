"""Coverage, false alarms, power and speed of what every fit finds.

python -m benchmarks.inference PART [--runs N] [--only CASE ...]

`power` needs Rscript with grf on PATH for its last column.
"""

import argparse
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np

from benchmarks import inference_designs as designs
from benchmarks.designs import DESIGNS, as_experiment, numeric_features, write_csv
from benchmarks.harness import monte_carlo_error, print_table, replicate, timed
from liftgrove.analysis.findings import find
from liftgrove.conditions import match_all
from liftgrove.effects.fit import fit_experiment
from liftgrove.effects.options import FitOptions
from liftgrove.folds import stream
from liftgrove.inference.comparison import TreeQuestion, compare_trees, run_contest
from liftgrove.inference.design_based import design_based_errors
from liftgrove.inference.linear import Controls
from liftgrove.inference.pair import pair_of
from liftgrove.inference.robustness import arm_robustness
from liftgrove.inference.subgroups import honest_subgroups
from liftgrove.inference.terms import terms_of

Table = tuple[list[str], list[list[object]]]
Choose = Callable[[Iterable], list]
TRUTH_ROWS = 50_000


def subgroup_run(design: int, seed: int) -> list[float]:
    sample = designs.athey_imbens(design, stream(seed, f"design {design}"))
    (found,) = honest_subgroups(
        fit_experiment(as_experiment(sample), FitOptions(seed=seed))
    ).effects
    population = designs.athey_imbens(design, stream(seed, "truth"), TRUTH_ROWS)
    features = numeric_features(population.x)
    honest = adaptive = 0
    for leaf in found.leaves:
        truth = population.effect[match_all(leaf.conditions, features)].mean()
        honest += _covers(leaf.effect.interval(0.9), truth)
        adaptive += _covers(leaf.discovery_effect.interval(0.9), truth)
    first = found.leaves[0].conditions[:1]
    on_driver = any(part.feature in designs.ATHEY_IMBENS_DRIVERS[design] for part in first)
    return [len(found.leaves), honest, adaptive, on_driver]


def _covers(interval: tuple[float, float], truth: float) -> bool:
    return interval[0] <= truth <= interval[1]


def coverage(runs: int, choose: Choose) -> Table:
    rows = []
    for design in choose(designs.ATHEY_IMBENS_DRIVERS):
        found = np.array(replicate(partial(subgroup_run, design), range(runs)))
        leaves, honest, adaptive, on_driver = found.mean(axis=0)
        error = np.std(found[:, 1] - found[:, 0] * honest / leaves) / leaves / np.sqrt(runs)
        rows.append([design, leaves, honest / leaves, error, adaptive / leaves, on_driver])
    header = ["leaves", "90% coverage", "its error", "on discovery half", "first split on a driver"]
    return ["design", *header], rows


def level_run(name: str, seed: int) -> list[bool]:
    experiment = designs.constant_effect(name, stream(seed, name))
    found = find(fit_experiment(experiment, FitOptions(seed=seed)))
    splits = any(len(arm.leaves) > 1 for arm in found.subgroups.effects)
    arms = found.heterogeneity.effects
    names_a_feature = any(feature.varies for arm in arms for feature in arm.features)
    return [found.heterogeneity.detected, found.subgroups.any_differs, names_a_feature, splits]


def level(runs: int, choose: Choose) -> Table:
    rows = [
        [name, *np.mean(replicate(partial(level_run, name), range(runs)), axis=0)]
        for name in choose(designs.CONSTANT_EFFECT)
    ]
    print(f"Monte Carlo error at 5%: {monte_carlo_error(0.05, runs):.3f}")
    return ["outcome", "heterogeneity", "a subgroup differs", "a feature varies", "any split"], rows


def power_run(name: str, seed: int) -> bool:
    experiment = as_experiment(designs.faint_effect(name, stream(seed, name)))
    return find(fit_experiment(experiment, FitOptions(seed=seed))).heterogeneity.detected


def grf_rate_statistics(name: str, runs: int) -> np.ndarray:
    """AUTOC over its standard error, on the same samples."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{seed}.csv" for seed in range(runs)]
        for seed, path in enumerate(paths):
            write_csv(designs.faint_effect(name, stream(seed, name)), path)
        command = ["Rscript", Path(__file__).with_name("grf_rate.R"), *paths]
        return np.array(subprocess.check_output(command).split(), float)


def power(runs: int, choose: Choose) -> Table:
    rows = []
    for name in choose(designs.FAINT_EFFECT):
        rows.append([name, np.mean(replicate(partial(power_run, name), range(runs)))])
        if shutil.which("Rscript"):
            statistics = grf_rate_statistics(name, runs)
            rows[-1] += [np.mean(statistics > 1.645), np.mean(np.abs(statistics) > 1.96)]
    return ["effect", "heterogeneity test", "grf RATE, one-sided", "two-sided"], rows


def design_based_runs(share: float, slope: float, spread: float, runs: int) -> list[list[object]]:
    """About 1,000 units are sampled from one population, and given a new cause, in every run."""
    rng = stream(0, "population")
    attribute, baseline, effect = designs.finite_population(rng, round(1000 / share), slope, spread)
    features = numeric_features(attribute[:, None])
    terms = terms_of(features)
    results: dict[str, list] = {}
    for _ in range(runs):
        cause = rng.standard_normal(len(effect))
        outcome = effect * cause + baseline
        rows = np.flatnonzero(rng.random(len(effect)) < share)
        found = design_based_errors(
            "",
            Controls(features, terms, rows),
            cause=cause[rows],
            outcome=outcome[rows],
            weight=np.ones(len(rows)),
            population_share=share,
        )
        everyone = np.column_stack([cause, np.ones(len(cause)), attribute])
        truths = {
            "conventional": effect[rows].mean(),
            "in_sample": effect[rows].mean(),
            "in_population": effect.mean(),
            "descriptive": np.linalg.lstsq(everyone, outcome)[0][0],
        }
        for name, truth in truths.items():
            own = getattr(found, name)
            error = round(own.estimate - truth, 12)
            covered = abs(error) <= own.ci_high - own.estimate
            results.setdefault(name, []).append([error, own.se, covered])
    return [
        [share, slope, spread, name, np.std(own, axis=0)[0], *np.mean(own, axis=0)[1:]]
        for name, own in results.items()
    ]


def design_based(runs: int, choose: Choose) -> Table:
    cases = (1, 2, 1), (1, 0, 0), (0.5, 2, 1)
    rows = [row for case in cases for row in design_based_runs(*case, runs)]
    return ["share", "slope", "spread", "error", "true SD", "mean se", "95% coverage"], rows


def tree_run(design: int, seed: int) -> dict[str, list[float]]:
    """Each method's loss less that of one effect for all, by the three criteria."""
    sample = designs.athey_imbens(design, stream(seed, f"design {design}"))
    fit = fit_experiment(as_experiment(sample), FitOptions(seed=seed))
    contest = run_contest(fit, 1, TreeQuestion())
    truth = sample.effect[contest.held_out.rows]
    losses = {
        score.method: np.array(
            [
                np.mean((contest.predictions[score.method] - truth) ** 2),
                score.transformed_outcome,
                score.matching,
            ]
        )
        for score in compare_trees(fit, TreeQuestion()).effects[0].methods
    }
    return {method: [loss[0], *(losses["constant"] - loss)] for method, loss in losses.items()}


def trees(runs: int, choose: Choose) -> Table:
    rows = []
    for design in choose(designs.ATHEY_IMBENS_DRIVERS):
        found = replicate(partial(tree_run, design), range(runs))
        means = {method: np.mean([run[method] for run in found], axis=0) for method in found[0]}
        rows += [[design, method, *means[method]] for method in sorted(means)]
    header = ["oracle loss", "gain: oracle", "gain: transformed outcome", "gain: matching"]
    return ["design", "method", *header], rows


def speed_run(rows: int, features: int) -> list[object]:
    rng = stream(0, "speed")
    sample = DESIGNS["athey_imbens_hinges"](rng, rows)
    x = np.column_stack([sample.x, rng.standard_normal((rows, features - sample.x.shape[1]))])
    experiment = as_experiment(sample._replace(x=x))
    began: dict[str, float] = {}
    fit_seconds, fit = timed(
        lambda: fit_experiment(
            experiment, progress=lambda stage: began.update({stage: perf_counter()})
        )
    )

    def robustness() -> object:
        pair, terms = pair_of(experiment, fit.nuisance, 1), terms_of(experiment.features)
        return arm_robustness(experiment, pair, "1", terms, "everyone")

    parts = robustness, partial(honest_subgroups, fit), partial(find, fit)
    forest = began["discovery"] - began["forest"]
    return [f"{rows:,} x {features}", fit_seconds, forest, *(timed(part)[0] for part in parts)]


def speed(runs: int, choose: Choose) -> Table:
    speed_run(12_000, 20)  # loads the kernels
    sizes = {"2000": 20, "100000": 20, "1000000": 20, "20000": 200}
    rows = [speed_run(int(size), sizes[size]) for size in choose(sizes)]
    return ["seconds", "whole fit", "its forest", "robustness", "subgroups", "all findings"], rows


PARTS = {
    part.__name__: (part, runs)
    for part, runs in (
        (coverage, 500), (level, 500), (power, 100), (design_based, 2000), (trees, 20), (speed, 1)
    )
}  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--runs", type=int)
    parser.add_argument("--only", nargs="+", metavar="CASE")
    asked = parser.parse_args()
    part, runs = PARTS[asked.part]

    def choose(cases: Iterable) -> list:
        return [case for case in cases if not asked.only or str(case) in asked.only]

    print_table(*part(asked.runs or runs, choose))


if __name__ == "__main__":
    main()
