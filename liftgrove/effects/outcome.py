"""One outcome column's fit: its level, and each arm's effect on it.

The level is the outcome expected under the experiment's average allocation. Learning it from the
outcome less the effects found so far keeps large effects from drowning it in noise.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from liftgrove.arrays import Floats, Ints
from liftgrove.effects import estimators
from liftgrove.effects.estimators import ArmFit, Comparison
from liftgrove.effects.model import Level
from liftgrove.effects.nuisance import (
    LEVEL_SCHEDULE,
    boosted_prediction,
    precision,
    regression,
    smooth_prediction,
    stratum_offsets,
)
from liftgrove.effects.options import FitOptions
from liftgrove.effects.problem import Units
from liftgrove.effects.results import OutcomeFit
from liftgrove.effects.serving import relative_size
from liftgrove.effects.smooth import Smooth, fit_smooth
from liftgrove.folds import stream
from liftgrove.trees.binned import Binning

LEAST_ROWS_PER_ARM = 10  # below this nothing is learned from the features
UNEVEN_NOISE = 0.3  # the spread of precisions at which the level is worth refitting with them


@dataclass(frozen=True)
class Assignment:
    """Who got which arm, and with what chance."""

    units: Units
    arm: Ints
    propensity: Floats
    weight: Floats
    stratum: Ints | None

    @property
    def treated_arms(self) -> range:
        return range(1, self.propensity.shape[1])

    @property
    def can_learn(self) -> bool:
        counts = np.bincount(self.arm, minlength=self.propensity.shape[1])
        enough = counts.min() >= LEAST_ROWS_PER_ARM and self.units.group.max() >= self.units.folds
        return bool(enough and len(self.units.binned.fine))

    @property
    def allocation(self) -> Floats:
        return np.bincount(self.arm, self.weight, self.propensity.shape[1]) / self.weight.sum()

    def without_effects(self, outcome: Floats, effect: Floats) -> Floats:
        own = np.where(self.arm > 0, effect[np.arange(len(effect)), self.arm - 1], 0)
        return outcome - own + effect @ self.allocation[1:]

    def baseline(self, level: Floats, effect: Floats) -> Floats:
        """E[Y | X]."""
        return level + np.einsum("ik,ik->i", self.propensity[:, 1:] - self.allocation[1:], effect)

    def comparison(self, arm: int, outcome: Floats, level: Floats, effect: Floats) -> Comparison:
        chance = self.propensity[:, arm] / (self.propensity[:, 0] + self.propensity[:, arm])
        expected = level - effect @ self.allocation[1:] + chance * effect[:, arm - 1]
        weight = self.weight * ((self.arm == 0) | (self.arm == arm))
        return Comparison(outcome - expected, self.arm == arm, chance, weight)


class Levels(NamedTuple):
    """Out-of-sample levels of a standardised outcome, and the effects that were taken out."""

    smooth: Smooth | None
    smooth_level: Floats
    level: Floats
    precision: Floats
    effect: Floats


@dataclass(frozen=True)
class Standardised:
    """An outcome with mean 0 and variance 1, so that no threshold depends on its units."""

    values: Floats
    mean: float
    scale: float
    zero: float | None  # where 0 now lies, for an outcome that never goes below it

    @classmethod
    def of(cls, outcome: Floats) -> "Standardised":
        mean, scale = float(outcome.mean()), float(outcome.std())
        values = (outcome - mean) / scale if scale > 0 else np.zeros(len(outcome))
        # Single precision hides the rounding that a change of units would bring.
        values = values.astype(np.float32).astype(np.float64)
        return cls(values, mean, scale, -mean / scale if outcome.min() >= 0 and scale > 0 else None)

    def size(self, level: Floats) -> Floats | None:
        return None if self.zero is None else relative_size(level, self.zero)

    def restore(self, assignment: Assignment, level: Floats, effect: Floats) -> OutcomeFit:
        baseline = self.mean + self.scale * assignment.baseline(level, effect)
        return OutcomeFit(baseline, self.scale * effect)


def fit_levels(assignment: Assignment, standard: Standardised, seed: int) -> Levels:
    outcome = standard.values
    units, weight = assignment.units, assignment.weight
    arms = assignment.propensity.shape[1]
    totals = np.bincount(assignment.arm, weight, arms)
    means = np.bincount(assignment.arm, weight * outcome, arms) / np.maximum(totals, 1e-300)
    effect = np.tile(means[1:] - means[0], (len(outcome), 1))
    target = assignment.without_effects(outcome, effect)
    if not assignment.can_learn:
        level = np.full(len(outcome), np.average(target, weights=weight))
        level += stratum_offsets(units, assignment.stratum, regression(target - level, weight))
        return Levels(None, level, level, np.ones(len(outcome)), effect)

    smooth = fit_smooth(units, regression(target, weight))
    level = units.out_of_fold(smooth)
    precise = precision(level, target - level, standard.size(level))
    comparisons = (
        assignment.comparison(k, outcome, level, effect) for k in assignment.treated_arms
    )
    pilot = np.column_stack([smooth_prediction(units, c.loss.times(precise)) for c in comparisons])
    cleaner = assignment.without_effects(outcome, pilot)
    explains_noise = np.var(cleaner - level) < 0.99 * np.var(target - level)
    if explains_noise:
        effect, target = pilot, cleaner
        precise = precision(level, target - level, standard.size(level))
    loss = regression(target, weight * precise)
    if explains_noise or precise.std() > UNEVEN_NOISE:
        smooth = fit_smooth(units, loss)
        level = units.out_of_fold(smooth)
    boosted = boosted_prediction(units, loss, smooth, LEVEL_SCHEDULE, stream(seed, "level"))
    boosted += stratum_offsets(units, assignment.stratum, regression(target - boosted, weight))
    return Levels(
        smooth,
        level,
        boosted,
        precision(level, target - boosted, standard.size(level)),
        effect,
    )


def fit_for_scores(assignment: Assignment, outcome: Floats, seed: int) -> OutcomeFit:
    """Enough for doubly robust scores, where no unit's effect is served."""
    standard = Standardised.of(outcome)
    levels = fit_levels(assignment, standard, seed)
    return standard.restore(assignment, levels.level, levels.effect)


def fit_effects(
    assignment: Assignment, outcome: Standardised, levels: Levels, options: FitOptions
) -> tuple[Binning, Level | None, list[ArmFit]]:
    units, level, size = assignment.units, None, None
    if options.estimator == "auto" and levels.smooth is not None:
        level = Level(levels.smooth, outcome.zero)
        binning = units.binning.followed_by(Binning.of_number(levels.smooth_level))
        units = replace(units, binning=binning, binned=binning.widen(units.binned))
        binning.fill(units.binned, len(binning.is_category) - 1, levels.smooth_level[None])
        size = outcome.size(levels.smooth_level)

    def fit_arm(arm: int) -> ArmFit:
        comparison = assignment.comparison(arm, outcome.values, levels.level, levels.effect)
        rng = stream(options.seed, "effects")
        if levels.smooth is None:
            return estimators.fit_constant(units, comparison)
        if options.estimator == "auto":
            return estimators.fit_auto(
                units, comparison, levels.precision, size, options.forest, rng
            )
        return estimators.fit_plain(units, comparison, options, rng)

    return units.binning, level, [fit_arm(arm) for arm in assignment.treated_arms]
