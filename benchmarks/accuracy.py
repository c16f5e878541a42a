"""The default estimator's error and coverage beside grf's stored figures, and two Python peers.

python -m benchmarks.accuracy [--peers]      (needs LIFTGROVE_REFERENCE_DATA)

Every effect is out of sample: a unit's own outcome is never in the model that scores it.
"""

import argparse
import json
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchmarks.designs import DESIGNS, as_experiment
from benchmarks.harness import print_table, public_data, replicate
from liftgrove.analysis.intake import take_in
from liftgrove.arrays import Floats
from liftgrove.effects.fit import fit_units
from liftgrove.effects.options import FitOptions
from liftgrove.experiment import Experiment
from liftgrove.folds import assign_folds, stream
from liftgrove.inference.estimate import critical_value
from liftgrove.inference.scores import metric_scores
from liftgrove.spec import Spec
from liftgrove.tables.features import read_features
from liftgrove.tables.ingest import ingest

FLOOR = 0.25


class Case(NamedTuple):
    group: str
    name: str
    grf_rmse: float
    source: dict


def cases() -> list[Case]:
    designs = json.loads((public_data() / "grf_designs.json").read_text())
    files = json.loads((public_data() / "grf_reference.json").read_text())["sets"]
    return [
        *(Case("Simulated", s["design"], s["rmse"], s) for s in designs["samples"]),
        *(Case("100,000 rows", s["design"], s["rmse"], s) for s in designs["large_samples"]),
        *(
            Case("ACIC and IHDP", name, entry["truth"]["oob_cate_rmse"], entry["settings"])
            for name, entry in files.items()
            if "truth" in entry
        ),
    ]


def public_experiment(file: str, **fields: object) -> tuple[Experiment, object]:
    table = ingest((public_data() / file).read_bytes())
    return take_in(Spec(dataset="file", **fields), {"file": table}).experiment, table


def load(case: Case) -> tuple[Experiment, Floats]:
    """The experiment and its true effects."""
    source = case.source
    if "design" in source:
        sample = DESIGNS[case.name](np.random.default_rng(source["seed"]), source["rows"])
        return as_experiment(sample), sample.effect
    experiment, table = public_experiment(
        source["file"],
        treatment=source["treatment"],
        outcome=source["outcome"],
        features=tuple(source["covariates"]),
        assignment="observational",
    )
    control, treated = read_features(
        table, ["mu0", "mu1"], np.arange(experiment.rows), field=""
    ).values
    return experiment, treated - control


def rmse(estimate: Floats, truth: Floats) -> float:
    return float(np.sqrt(np.mean((estimate - truth) ** 2)))


def ours(case: Case) -> dict[str, float]:
    experiment, truth = load(case)
    fit = fit_units(experiment, FitOptions())
    margin = critical_value(fit.model.degrees_of_freedom) * fit.cate_se[:, 0]
    average = metric_scores(experiment, fit.nuisance).contrast(1)
    return {
        "ratio": rmse(fit.cate[:, 0], truth) / case.grf_rmse,
        "coverage": float(np.mean(np.abs(fit.cate[:, 0] - truth) <= margin)),
        "width": fit.cate_se.mean() / case.source.get("mean_se", np.nan),
        "average": float(average.ci_low <= truth.mean() <= average.ci_high),
    }


def with_peers(case: Case) -> dict[str, float]:
    from benchmarks.peers import PEERS  # they take seconds to import

    experiment, truth = load(case)
    peers = {name: rmse(fit(experiment), truth) / case.grf_rmse for name, fit in PEERS.items()}
    return ours(case) | peers


def summary(name: str, results: list[dict[str, float]], peers: list[str]) -> tuple:
    def column(key: str) -> Floats:
        return np.array([result[key] for result in results])

    ratios = [np.exp(np.log(np.maximum(column(key), FLOOR)).mean()) for key in ("ratio", *peers)]
    averages = f"{column('average').sum():.0f} of {len(results)}"
    return name, *ratios, column("coverage").mean(), column("width").mean(), averages


def hillstrom_slope() -> tuple[float, float]:
    """Any e-mail against none: held-out scores regressed on held-out effects, pooled over folds."""
    features = "recency history_segment history mens womens zip_code newbie channel"
    three_arms, _ = public_experiment(
        "hillstrom.csv.gz",
        treatment="segment",
        control="No E-Mail",
        outcome="visit",
        features=tuple(features.split()),
    )
    treated, y = three_arms.arm > 0, three_arms.metrics[0].values
    probability = np.tile([1 / 3, 2 / 3], (len(y), 1))
    experiment = replace(
        three_arms, arms=("none", "any"), arm=treated.astype(np.int64), probability=probability
    )
    fold, cate = assign_folds(experiment.arm, None, 5, stream(0, "calibration")), np.empty(len(y))
    for held_out in (fold == k for k in range(5)):
        model = fit_units(experiment.take(~held_out), FitOptions()).model
        cate[held_out] = model.predict(experiment.features.take(held_out).values)[0][:, 0]
    score = np.where(treated, 1.5 * (y - y[treated].mean()), -3 * (y - y[~treated].mean()))
    (slope, _), covariance = np.polyfit(cate, score, 1, cov=True)
    return slope, np.sqrt(covariance[0, 0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", action="store_true", help="add EconML and a LightGBM X-learner")
    every_case, run = cases(), with_peers if parser.parse_args().peers else ours
    results = replicate(run, every_case)
    peers = list(results[0])[4:]
    by_name, by_group = defaultdict(list), defaultdict(list)
    for case, result in zip(every_case, results, strict=True):
        by_name[case.name + (", 100,000 rows" if case.group == "100,000 rows" else "")].append(
            result
        )
        by_group[f"**{case.group}**"].append(result)
    header = "Data", "RMSE / grf's", *peers, "Coverage", "Width / grf's", "Average covered"
    print_table(header, (summary(*entry, peers) for entry in (by_name | by_group).items()))
    print("\nHillstrom calibration slope: {:.2f} (se {:.2f})".format(*hillstrom_slope()))


if __name__ == "__main__":
    main()
