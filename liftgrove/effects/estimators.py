"""The three estimators of one arm's effect against the control."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from liftgrove.arrays import Bools, Floats, Singles
from liftgrove.effects.boosting import Schedule, fit_boosted
from liftgrove.effects.forest import Forest, Settings, causal_forest, tree_average
from liftgrove.effects.model import ArmModel, Blend, Component
from liftgrove.effects.options import FitOptions, ForestOptions
from liftgrove.effects.problem import Loss, Units
from liftgrove.effects.smooth import fit_smooth
from liftgrove.effects.stack import fit_stack

EFFECT_SCHEDULE = Schedule(depth=3, rate=0.08, most_rounds=300, min_leaf=20, ridge_rows=30)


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
    variance = _variance_of_average(units, loss, np.full(len(loss.g), average))
    blend = Blend(average, 0.0, np.zeros(1), np.zeros((1, 1)), variance)
    model = ArmModel(None, (), blend)
    return ArmFit(model, model.predict(units.binned, None), None)


def fit_plain(units: Units, comparison: Comparison, options: FitOptions, rng: Generator) -> ArmFit:
    """The honest forest alone, or the mean of its trees' own effects."""
    rows, columns = np.count_nonzero(comparison.weight), units.binned.coarse.shape[1]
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
    moments = blend.apply(forest.predict(units.binned, units.group), [], units.fold)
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
    forest, settings = _forest(units, precise, comparison.treated, asked, rng)
    out_of_bag = forest.predict(units.binned, units.group)
    components, parts = zip(*_components(units, precise, size, rng), strict=True)

    estimates = np.array([out_of_bag[0], *map(units.own, parts)])
    forest_mean = float(np.average(estimates[0], weights=loss.h))
    estimates[0] -= forest_mean
    stack = fit_stack(estimates, precise, units.cluster)
    variation = stack.weights @ estimates
    average = Loss(loss.g - loss.h * variation, loss.h).constant()
    variance = _variance_of_average(units, loss, average + variation)
    variance += 0.8 * math.sqrt(variance * out_of_bag[1].mean())
    blend = Blend(average, forest_mean, stack.weights, stack.covariance, variance)
    moments = blend.apply(out_of_bag, list(parts), units.fold)
    return ArmFit(ArmModel(forest, components, blend), moments, settings)


def _forest(
    units: Units, loss: Loss, treated: Bools, asked: ForestOptions, rng: Generator
) -> tuple[Forest, Settings]:
    rows, columns = np.count_nonzero(loss.h), units.binned.coarse.shape[1]
    smaller_arm = min(np.count_nonzero(loss.h[arm]) for arm in (treated, ~treated))
    min_leaf = max(3, round(math.sqrt(smaller_arm) / 8))
    settings = Settings.of(asked, int(np.clip(2e7 / rows, 100, 300)), min_leaf, rows, columns)
    return causal_forest(units, loss, treated, settings, rng), settings


def _components(
    units: Units, loss: Loss, size: Floats | None, rng: Generator
) -> list[tuple[Component, Singles]]:
    no_offset = np.zeros(units.folds, np.float32)
    candidates = [Component("smooth", no_offset, fit_smooth(units, loss))]
    if size is not None:
        relative = fit_smooth(units, Loss(loss.g * size, loss.h * size**2))
        candidates.append(Component("relative", no_offset, relative, relative=True))
    fitted = [(candidate, candidate.by_fold(units.binned, size)) for candidate in candidates]
    by_fold = np.full((units.folds, len(loss.g)), loss.constant(), np.float32)
    if trees := fit_boosted(units, loss, by_fold, EFFECT_SCHEDULE, rng):
        by_fold -= np.float32(loss.constant())
        fitted.append((Component("boosted", no_offset, trees=trees), by_fold))
    centred = []
    for component, by_fold in fitted:
        offset = -by_fold.mean(axis=1, dtype=np.float64).astype(np.float32)
        by_fold += offset[:, None]
        centred.append((replace(component, offset=offset), by_fold))
    return centred


def _variance_of_average(units: Units, loss: Loss, effect: Floats) -> float:
    errors = np.bincount(units.group, loss.g - loss.h * effect)
    if not loss.h.any():
        return 1.0
    return float(
        np.square(errors).sum() * len(errors) / max(len(errors) - 1, 1) / loss.h.sum() ** 2
    )
