"""Cross-fitted models of the outcome's level, of its noise, and of who is treated."""

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize
from scipy.special import expit, logit

from liftgrove.arrays import Floats, Ints
from liftgrove.effects.boosting import Schedule, fit_boosted
from liftgrove.effects.problem import Loss, Units
from liftgrove.effects.smooth import Smooth, fit_smooth

LEVEL_SCHEDULE = Schedule(depth=4, rate=0.15, most_trees=400, min_leaf=10, ridge_rows=5)
PROPENSITY_SCHEDULE = Schedule(depth=3, rate=0.1, most_trees=200, min_leaf=20, ridge_rows=30)
LEAST_PROPENSITY = 0.01
LEAST_STRATUM = 50
NOISE_GROUPS = 10
ROWS_PER_NOISE_GROUP = 300


def regression(target: Floats, weight: Floats) -> Loss:
    return Loss(weight * target, weight)


def smooth_prediction(units: Units, loss: Loss) -> Floats:
    return units.out_of_fold(fit_smooth(units, loss))


def boosted_prediction(
    units: Units, loss: Loss, start: Smooth, schedule: Schedule, rng: Generator
) -> Floats:
    """Trees take up whatever the smooth model has left."""
    by_fold = units.by_fold(start)
    fit_boosted(units, loss, by_fold, schedule, rng)
    return units.own(by_fold)


def stratum_offsets(units: Units, stratum: Ints | None, loss: Loss) -> Floats | float:
    """Each stratum's mean residual outside the row's fold, such as the drift during a ramp.

    Small strata get none: there, the other rows' arms give away a row's own.
    """
    if stratum is None:
        return 0.0
    cell, cells = stratum * units.folds + units.fold, (stratum.max() + 1) * units.folds
    g, h = (
        np.bincount(stratum, sums)[stratum] - np.bincount(cell, sums, cells)[cell] for sums in loss
    )
    return np.where(np.bincount(stratum)[stratum] >= LEAST_STRATUM, g / (h + 5 * loss.h.mean()), 0)


def precision(level: Floats, residual: Floats, size: Floats | None) -> Floats:
    """Relative inverse variances, as a function of the level.

    In conversions, counts and revenue the variance is close to a power of the level's `size`. That
    law is what reaches the few very large units, which no group of their own could measure.
    """
    groups = min(NOISE_GROUPS, len(level) // ROWS_PER_NOISE_GROUP)
    squares = np.square(residual)
    position = level if size is None else np.log(size)
    if groups < 2 or not squares.any():
        return np.ones(len(level))
    group = np.searchsorted(np.quantile(position, np.arange(1, groups) / groups), position)
    counts = np.bincount(group)
    present = counts >= ROWS_PER_NOISE_GROUP / 2
    typical = np.bincount(group, position)[present] / counts[present]
    variance = np.bincount(group, squares)[present] / counts[present] / squares.mean()
    log_variance = np.log(variance + 0.02)
    power = 0.0
    if size is not None and len(typical) > 1:
        spread = typical - typical.mean()
        power = np.clip(spread @ log_variance / (spread @ spread + 1e-3), 0, 2)
    rest = np.interp(position, typical, log_variance - power * typical)
    inverse = np.exp(-rest - power * np.maximum(position, typical[0]))
    return inverse / inverse.mean()


def fit_propensity(units: Units, arm: Ints, arms: int, weight: Floats, rng: Generator) -> Floats:
    """(units, arms). Kept away from 0, where a single unit's score would swamp an average."""
    if arms == 2:
        chance = _chance(units, arm == 1, weight, rng)
        chances = np.column_stack([1 - chance, chance])
    else:
        chances = np.column_stack([_chance(units, arm == k, weight, rng) for k in range(arms)])
    floor = np.minimum(LEAST_PROPENSITY, np.bincount(arm, minlength=arms) / len(arm) / 10) + 1e-9
    chances = np.maximum(chances / chances.sum(axis=1, keepdims=True), floor)
    return chances / chances.sum(axis=1, keepdims=True)


def _chance(units: Units, event: np.ndarray, weight: Floats, rng: Generator) -> Floats:
    """Logistic models by Newton steps, each a least-squares problem, from a linear start."""
    observed = event.astype(np.float64)
    share = float(np.clip(np.average(observed, weights=weight), 1e-6, 1 - 1e-6))
    least_curvature = 0.05 * share * (1 - share)

    def newton_step(log_odds: Floats) -> Loss:
        chance = expit(log_odds)
        curvature = np.maximum(chance * (1 - chance), least_curvature)
        return Loss(weight * (curvature * log_odds + observed - chance), weight * curvature)

    def calibrated(score: Floats) -> Floats:
        return _logistic_rescale(score, observed, weight, logit(share))

    linear = smooth_prediction(units, regression(observed, weight))
    log_odds = calibrated((linear - share) / (share * (1 - share)))
    log_odds = calibrated(smooth_prediction(units, newton_step(log_odds)))
    loss = newton_step(log_odds)
    log_odds = boosted_prediction(units, loss, fit_smooth(units, loss), PROPENSITY_SCHEDULE, rng)
    return expit(calibrated(log_odds))


def _logistic_rescale(score: Floats, observed: Floats, weight: Floats, base: float) -> Floats:
    """The likeliest log-odds that are linear in `score`, with a slope between 0 and 2."""
    centred, share = score - np.average(score, weights=weight), weight / weight.sum()

    def deviance(line: Floats) -> tuple[float, Floats]:
        log_odds = line[0] + line[1] * centred
        error = share * (expit(log_odds) - observed)
        loss = share @ (np.logaddexp(0, log_odds) - observed * log_odds)
        return loss, np.array([error.sum(), error @ centred])

    bounds = [(None, None), (0, 2)]
    line = minimize(deviance, [base, 0.0], jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-9).x
    return line[0] + line[1] * centred
