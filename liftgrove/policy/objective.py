"""The discovery half as sums to be maximised and limited.

A doubly robust score is unbiased but mostly noise, and a search over millions of trees fits that
noise. So it searches scores drawn towards the discovery half's own out-of-sample predictions.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from liftgrove.arrays import Bools, Floats, Ints
from liftgrove.effects.results import MetricFit, Nuisance
from liftgrove.inference.estimate import from_influence
from liftgrove.inference.scores import Half, Scores
from liftgrove.policy.stakes import Guard, Stakes

# The share of a score's distance from its prediction that a search believes: the most where
# the predictions tell nothing, falling once they fit the scores by this many standard errors.
LEAST_SCORE_WEIGHT, MOST_SCORE_WEIGHT = 0.15, 0.5
CONVINCING_ERRORS = 3.0
# A guardrail met with no room to spare could never be confirmed. The search leaves this many
# standard errors, but no more than this share of the drop that is allowed.
MARGIN_ERRORS = 3.5
MARGIN_SHARE = 0.75
# Where the drop allowed is this many standard errors, no search can hide harm in the noise.
SAFE_ERRORS = 20.0
GUARDRAIL_SCORE_WEIGHT = 0.25
LEAST_SHARE = 0.1


class Effects(NamedTuple):
    """Each arm against the control, as (treated arms, units), and each unit's relative size."""

    observed: Floats
    predicted: Floats
    size: Floats | float

    @classmethod
    def of(cls, scores: Scores, fitted: MetricFit) -> Self:
        """A ratio is linearised at one point for all arms, as a rule mixes them in one ratio."""
        values, predicted, size = scores.values, fitted.values.effect, 1.0
        if scores.denominator is not None and fitted.denominator is not None:
            unit_size = scores.denominator.mean(axis=1)
            mean_size = np.average(unit_size, weights=scores.weight)
            ratio = np.average(values.mean(axis=1), weights=scores.weight) / mean_size
            values = (values - ratio * scores.denominator) / mean_size
            predicted = (predicted - ratio * fitted.denominator.effect) / mean_size
            size = unit_size / mean_size
        return cls(np.ascontiguousarray(values.T[1:] - values.T[0]), predicted.T, size)

    def score_weight(self, weight: Floats, cluster: Ints | None) -> float:
        observed, predicted = _centred(self.observed, weight), _centred(self.predicted, weight)
        terms = np.einsum("ki,ki,i->i", observed, predicted, weight)
        error = from_influence(0, terms - weight * terms.sum(), cluster).se
        evidence = max(terms.sum(), 0) / error / CONVINCING_ERRORS if error else 0
        return float(np.clip(1 / (1 + evidence**2), LEAST_SCORE_WEIGHT, MOST_SCORE_WEIGHT))

    def blended(self, score_weight: float, weight: Floats) -> Floats:
        """Between the predictions and the scores, with the scores' own mean."""
        return self.observed - (1 - score_weight) * _centred(self.observed - self.predicted, weight)


def _centred(table: Floats, weight: Floats) -> Floats:
    return table - np.einsum("ki,i->k", table, weight)[:, None]


@dataclass(frozen=True)
class Objective:
    """Amounts times weights that total 1.

    `observed` is each treated arm's net gain by the scores, and `expected` by the blend; both are
    (treated arms, units). `usage` has one such table per limit, any budget first, and a rule's
    sums of them may not pass `allowance`.
    """

    observed: Floats
    expected: Floats
    usage: Floats
    allowance: Floats
    weight: Floats

    @classmethod
    def of(cls, half: Half, nuisance: Nuisance, stakes: Stakes) -> Self:
        weight = stakes.weight / stakes.weight.sum()
        effects = Effects.of(half.scores[0], nuisance.metrics[0])
        score_weight = effects.score_weight(weight, half.experiment.cluster)
        usage = [] if stakes.budget is None else [stakes.usage]
        pays = stakes.worth * effects.predicted > stakes.cost
        for guard in stakes.guards:
            scores, fitted = half.scores[guard.metric], nuisance.metrics[guard.metric]
            usage += _harms(scores, Effects.of(scores, fitted), guard, pays, stakes)
        allowance = np.zeros(len(usage))
        allowance[:1] = stakes.budget or 0
        return cls(
            (stakes.worth * effects.observed - stakes.cost) * weight,
            (stakes.worth * effects.blended(score_weight, weight) - stakes.cost) * weight,
            np.reshape(usage, (len(usage), *effects.observed.shape)) * weight,
            allowance,
            weight,
        )

    def arm_gains(self) -> Floats:
        """What each arm, the control first, earns if everyone gets it."""
        return np.concatenate([[0.0], self.observed.sum(axis=1)])

    def allowed_arms(self) -> list[int]:
        """The arms that everyone could get within the limits."""
        excess = self.usage.sum(axis=2) - self.allowance[:, None] * (1 + 1e-9)
        return [0, *(np.flatnonzero((excess <= 0).all(axis=0)) + 1).tolist()]


def _harms(
    scores: Scores, effects: Effects, guard: Guard, pays: Bools, stakes: Stakes
) -> list[Floats]:
    """How far past the drop that the search permits each arm takes each unit.

    The scores catch harm that the predictions miss. The blend catches a segment that looks safe
    only by luck. `pays` marks where an arm is predicted to gain, to foresee the share treated.
    """
    max_drop, weight = guard.guardrail.max_drop, stakes.weight / stakes.weight.sum()
    is_safe = -guard.sign * effects.predicted <= max_drop * effects.size
    share_treated = max(weight[(pays & is_safe).any(axis=0)].sum(), LEAST_SHARE)
    if stakes.budget:
        share_treated = min(share_treated, stakes.budget / stakes.usage.mean())
    errors = [scores.contrast(arm + 1).se or 0.0 for arm in range(len(effects.observed))]
    error = max(errors) / share_treated**0.5
    permitted = max_drop - min(MARGIN_ERRORS * error, MARGIN_SHARE * max_drop)
    views = [effects.observed]
    if max_drop < SAFE_ERRORS * error:
        views.append(
            effects.blended(max(GUARDRAIL_SCORE_WEIGHT, max_drop / (SAFE_ERRORS * error)), weight)
        )
    return [-guard.sign * view - permitted * effects.size for view in views]
