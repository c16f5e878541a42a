"""The three estimators of one arm's effect against the control."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from liftgrove.arrays import Bools, Floats, Singles
from liftgrove.effects.boosting import Schedule, fit_boosted
from liftgrove.effects.forest import Settings, causal_forest, tree_average
from liftgrove.effects.model import ArmModel, Blend, Component
from liftgrove.effects.options import FitOptions, ForestOptions
from liftgrove.effects.problem import Loss, Units
from liftgrove.effects.smooth import fit_smooth
from liftgrove.effects.stack import fit_stack
from liftgrove.effects.surface import fit_surface
from liftgrove.folds import cluster_sums

SCHEDULES = {
    "boosted": Schedule(depth=3, rate=0.1, most_trees=200, min_leaf=20, ridge_rows=30),
    "segments": Schedule(
        depth=5,
        rate=1 / 16,
        most_trees=48,
        min_leaf=30,
        ridge_rows=10,
        batch=16,
        patience=1,
        min_share=0.05,
        split_cost=6.0,
    ),
}
DISTINCT_CUTS = 16  # per feature, counting both directions; closer cuts are much the same test
NEGLIGIBLE_WEIGHT = 0.02  # a smaller share is not worth its time in every prediction


@dataclass(frozen=True)
class Comparison:
    """One arm against the control. `weight` is 0 for the units of other arms."""

    residual: Floats  # the outcome less its expected value in these two arms
    treated: Bools
    propensity: Floats  # of this arm, given one of the two
    weight: Floats

    @property
    def loss(self) -> Loss:
        centred = self.treated - self.propensity
        return Loss(self.weight * self.residual * centred, self.weight * centred**2)


class ArmFit(NamedTuple):
    model: ArmModel
    moments: Floats  # out-of-sample effects and their variances, stacked
    settings: Settings | None


def fit_constant(units: Units, comparison: Comparison) -> ArmFit:
    loss = comparison.loss
    average = loss.constant()
    variance = _variance_of_average(units, loss, average)
    blend = Blend(average, 0.0, np.zeros(1), np.zeros((1, 1)), variance)
    no_forest = np.zeros(len(loss.g)), np.zeros(len(loss.g))
    return ArmFit(ArmModel(None, (), blend), blend.out_of_sample(no_forest, [], units.fold), None)


def fit_plain(units: Units, comparison: Comparison, options: FitOptions, rng: Generator) -> ArmFit:
    """The honest forest alone, or the mean of its trees' own effects."""
    rows, columns = int(np.count_nonzero(comparison.weight)), units.binned.coarse.shape[1]
    trees = int(np.clip(5e7 / rows, 200, 2000))
    settings = Settings.of(options.forest, trees, max(5, rows // 2000), rows, columns)
    treated = comparison.treated
    if options.estimator == "forest":
        forest = causal_forest(units, comparison.loss, treated, settings, rng)
    else:
        chance = np.where(treated, comparison.propensity, 1 - comparison.propensity)
        weight = comparison.weight / chance
        forest = tree_average(units, comparison.residual, weight, treated, settings, rng)
    blend = Blend(0.0, 0.0, np.ones(1), np.zeros((1, 1)), 0.0)
    moments = blend.out_of_sample(forest.predict(units.binned, units.group), [], units.fold)
    return ArmFit(ArmModel(forest, (), blend), moments, settings)


def fit_auto(
    units: Units,
    comparison: Comparison,
    precision: Floats,
    size: Floats | None,
    asked: ForestOptions,
    rng: Generator,
) -> ArmFit:
    """The forest, blended with smooth and boosted estimates by their held-out loss."""
    loss = comparison.loss
    precise = loss.times(precision)
    components, parts = zip(*_components(units, precise, size, rng), strict=True)
    estimates = np.array([np.empty(len(precision)), *map(units.own, parts)])
    settings = _forest_settings(units, precise, comparison.treated, estimates[1], asked)
    forest = causal_forest(units, precise, comparison.treated, settings, rng)
    out_of_bag = forest.predict(units.binned, units.group)
    forest_mean = float(out_of_bag[0].mean())
    estimates[0] = out_of_bag[0] - forest_mean

    names = ["forest", *(component.name for component in components)]
    stack = fit_stack(names, estimates, precise, units.cluster)
    used = stack.weights >= NEGLIGIBLE_WEIGHT * stack.weights.sum()
    used[0] = True
    weights, covariance = stack.weights[used], stack.covariance[np.ix_(used, used)]
    variation = (stack.weights * used) @ estimates
    average = Loss(loss.g - loss.h * variation, loss.h).constant()
    variance = _variance_of_average(units, loss, average + variation)
    variance *= 1 + _undetected_variation(units.binned.coarse.shape[1])
    blend = Blend(average, forest_mean, weights, covariance, variance)
    moments = blend.out_of_sample(out_of_bag, list(compress(parts, used[1:])), units.fold)
    return ArmFit(ArmModel(forest, tuple(compress(components, used[1:])), blend), moments, settings)


def _undetected_variation(columns: int) -> float:
    """The mean square of what the fit may have missed, in variances of the average effect.

    A pattern of that size has a z² of 1. Among M patterns, here segments on two features, one is
    lost in the noise until its z² passes 2·ln(M). Taken as uniform up to there, it averages ln(M).
    """
    return math.log((DISTINCT_CUTS * columns) ** 2)


def _forest_settings(
    units: Units, loss: Loss, treated: Bools, pilot: Floats, asked: ForestOptions
) -> Settings:
    """Leaves grow with the smaller arm, and shrink as pilot effects stand out from the noise."""
    rows, columns = int(np.count_nonzero(loss.h)), units.binned.coarse.shape[1]
    smaller_arm = min(np.count_nonzero(loss.h[arm]) for arm in (treated, ~treated))
    noise_to_signal = loss.noise(loss.constant() + pilot) / max(pilot.var(), 1e-12)
    coarseness = np.clip((noise_to_signal / 20) ** 0.25, 0.6, 2.5)
    min_leaf = max(3, round(math.sqrt(smaller_arm) / 8 * coarseness))
    return Settings.of(asked, int(np.clip(2e7 / rows, 100, 400)), min_leaf, rows, columns)


def _components(
    units: Units, loss: Loss, size: Floats | None, rng: Generator
) -> Iterator[tuple[Component, Singles]]:
    """Each cross-fitted estimate, with what every fold predicts for every row."""
    smooth = fit_smooth(units, loss)
    yield Component.centred("smooth", smooth, units.by_fold(smooth))
    if size is not None and size.std() > 0.15:
        relative = fit_smooth(units, Loss(loss.g * size, loss.h * size**2))
        yield Component.centred(
            "relative", relative, units.by_fold(relative) * size.astype(np.float32)
        )
    if surface := fit_surface(units, loss, smooth):
        yield Component.centred("surface", surface, units.by_fold(surface))
    for name, schedule in SCHEDULES.items():
        start = np.float32(loss.constant())
        by_fold = np.full((units.folds, len(loss.g)), start)
        if boosted := fit_boosted(units, loss, by_fold, schedule, rng):
            by_fold -= start
            yield Component.centred(name, boosted, by_fold)


def _variance_of_average(units: Units, loss: Loss, effect: Floats | float) -> float:
    errors = cluster_sums(loss.g - loss.h * effect, units.cluster)
    if not loss.h.any():
        return 1.0
    return float(
        np.square(errors).sum() * len(errors) / max(len(errors) - 1, 1) / loss.h.sum() ** 2
    )
