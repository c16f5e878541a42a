"""Fitting an experiment: once on all its units, and again on the discovery half alone."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from liftgrove.arrays import Floats
from liftgrove.effects.estimators import ArmFit
from liftgrove.effects.model import EffectModel
from liftgrove.effects.nuisance import fit_propensity
from liftgrove.effects.options import FitOptions, ForestOptions
from liftgrove.effects.outcome import (
    Assignment,
    Standardised,
    fit_effects,
    fit_for_scores,
    fit_levels,
)
from liftgrove.effects.problem import Units
from liftgrove.effects.results import Chosen, Discovery, Fit, MetricFit, Nuisance, OutcomeFit
from liftgrove.experiment import Experiment, Metric
from liftgrove.folds import assign_folds, stream
from liftgrove.threads import meanwhile, one_blas_thread
from liftgrove.trees.binned import Binning

Progress = Callable[[str], None]

DISCOVERY_FOLDS = 4


class Pass(NamedTuple):
    """The models of one set of units, and their out-of-sample effects."""

    nuisance: Nuisance
    model: EffectModel
    cate: Floats
    cate_se: Floats
    arm_fits: list[ArmFit]


def fit_experiment(
    experiment: Experiment, options: FitOptions = FitOptions(), progress: Progress | None = None
) -> Fit:
    """`progress` is told "nuisance", "forest", then "discovery" while that half is awaited."""
    report = progress or (lambda stage: None)
    with one_blas_thread(), meanwhile(partial(_discover, experiment, options)) as discovered:
        everyone = fit_units(experiment, options, report)
        report("discovery")
        discovery = discovered()
    return Fit(
        experiment=experiment,
        seed=options.seed,
        nuisance=everyone.nuisance,
        model=everyone.model,
        cate=everyone.cate,
        cate_se=everyone.cate_se,
        importance=_importance(everyone.model),
        chosen=tuple(
            _chosen(arm, fitted, options)
            for arm, fitted in zip(experiment.arms[1:], everyone.arm_fits, strict=True)
        ),
        discovery=discovery,
    )


def _discover(experiment: Experiment, options: FitOptions) -> Discovery:
    half = assign_folds(experiment.arm, experiment.cluster, 2, stream(options.seed, "halves")) == 0
    found = fit_units(experiment.take(half), options, folds=DISCOVERY_FOLDS)
    cate = np.empty((experiment.rows, *found.cate.shape[1:]))
    cate[half] = found.cate
    cate[~half] = found.model.predict(experiment.features.take(~half).values)[0]
    return Discovery(half, found.nuisance, found.model, cate)


def fit_units(
    experiment: Experiment,
    options: FitOptions,
    report: Progress = lambda stage: None,
    folds: int | None = None,
) -> Pass:
    """One pass, with no discovery half."""
    with one_blas_thread():
        report("nuisance")
        assignment = _assignment(experiment, options.seed, folds or _fold_count(experiment.rows))
        primary, *others = experiment.metrics
        scored = partial(_fit_for_scores, assignment, options.seed)
        numerator = None if primary.denominator is None else scored(primary.values)
        denominator, uncapped = scored(primary.denominator), scored(primary.uncapped)
        other_fits = [
            MetricFit(
                fit_for_scores(assignment, m.values, options.seed),
                scored(m.denominator),
                scored(m.uncapped),
            )
            for m in others
        ]
        served, values = assignment, primary.values
        if numerator is not None and denominator is not None:
            served, values = _linearised(assignment, primary, numerator, denominator)
        outcome = Standardised.of(values)
        levels = fit_levels(served, outcome, options.seed)
        report("forest")
        binning, level, arm_fits = fit_effects(served, outcome, levels, options)

    model = EffectModel(
        columns=experiment.features.columns,
        arms=experiment.arms,
        degrees_of_freedom=max(int(assignment.units.group.max()), 1),
        binning=binning,
        level=level,
        arm_models=tuple(fitted.model for fitted in arm_fits),
        scale=outcome.scale,
        bound=1.0 if primary.kind == "binary" else float(np.finfo(np.float64).max),
    )
    cate, cate_se = model.in_outcome_units(np.array([fitted.moments for fitted in arm_fits]))
    own = numerator or outcome.restore(assignment, levels.level, cate / (outcome.scale or 1))
    metrics = MetricFit(own, denominator, uncapped), *other_fits
    return Pass(Nuisance(assignment.propensity, metrics), model, cate, cate_se, arm_fits)


def estimate_propensity(experiment: Experiment, seed: int) -> Floats:
    """(units, arms): each arm's cross-fitted chance given the features, whatever is known."""
    with one_blas_thread():
        unknown = replace(experiment, probability=None)
        return _assignment(unknown, seed, _fold_count(experiment.rows)).propensity


def _fold_count(rows: int) -> int:
    """More folds waste fewer rows, which matters most where they are few and fits are cheap."""
    return 10 if rows <= 30_000 else 6


def _assignment(experiment: Experiment, seed: int, folds: int) -> Assignment:
    arm, cluster, arms = experiment.arm, experiment.cluster, len(experiment.arms)
    binning = Binning.of(experiment.features)
    fold = assign_folds(arm, cluster, folds, stream(seed, "folds"))
    side = assign_folds(arm, cluster, 2, stream(seed, "sides")).astype(np.uint8)
    units = Units(binning, binning.apply(experiment.features.values), cluster, fold, folds, side)
    weight = experiment.weight / experiment.weight.mean()
    if experiment.probability is not None:
        return Assignment(units, arm, experiment.probability, weight, experiment.stratum)
    shares = np.maximum(np.bincount(arm, weight, arms) / len(arm), 1e-9)
    assignment = Assignment(units, arm, np.tile(shares, (len(arm), 1)), weight, experiment.stratum)
    if not assignment.can_learn:
        return assignment
    learned = fit_propensity(units, arm, arms, weight, stream(seed, "propensity"))
    return replace(assignment, propensity=learned)


def _fit_for_scores(assignment: Assignment, seed: int, values: Floats | None) -> OutcomeFit | None:
    return None if values is None else fit_for_scores(assignment, values, seed)


def _linearised(
    assignment: Assignment, metric: Metric, numerator: OutcomeFit, denominator: OutcomeFit
) -> tuple[Assignment, Floats]:
    """A ratio of sums as an outcome whose mean, given X and the arm, is their own ratio."""
    assert metric.denominator is not None
    arm, weight = assignment.arm, assignment.weight
    typical = np.average(metric.denominator, weights=weight)
    if typical <= 0:
        return assignment, np.zeros(len(arm))
    size = np.maximum(denominator.baseline, typical / 10)
    overall = np.average(metric.values, weights=weight) / typical
    ratio = overall + (numerator.baseline - overall * denominator.baseline) / size
    by_arm = np.bincount(arm, weight * metric.denominator) / (
        np.bincount(arm, weight * size) + 1e-300
    )
    linear = ratio + (metric.values - ratio * metric.denominator) / (
        size * np.maximum(by_arm, 0.1)[arm]
    )
    return replace(assignment, weight=weight * size / np.mean(weight * size)), linear


def _importance(model: EffectModel) -> Floats:
    columns = len(model.columns)
    total = np.zeros(columns)
    for arm in model.arm_models:
        if arm.forest is not None:
            total += arm.forest.importance(columns + 1)[:columns]
    return total / total.sum() if total.any() else total


def _chosen(arm: str, fitted: ArmFit, options: FitOptions) -> Chosen:
    names = ["forest", *(component.name for component in fitted.model.components)]
    forest = ForestOptions(**asdict(fitted.settings)) if fitted.settings else ForestOptions()
    weights = dict(zip(names, fitted.model.blend.weights.tolist(), strict=True))
    return Chosen(arm, options.estimator, forest, weights)
