"""Doubly robust scores, and the one way that any group's effect or any rule's gain is measured."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from liftgrove.arrays import Floats, Ints, Rows
from liftgrove.effects.results import Fit, Nuisance, OutcomeFit
from liftgrove.experiment import Experiment, take_groups
from liftgrove.inference.estimate import Estimate, from_influence

Actions = Ints | int  # an arm for each unit, or one for all


@dataclass(frozen=True)
class Scores:
    """One metric's scores. Column k of `values` has mean E[Y(k) | X], and so has `denominator`."""

    values: Floats
    arm: Ints
    weight: Floats
    cluster: Ints | None
    denominator: Floats | None = None

    def take(self, rows: Rows) -> Self:
        return replace(
            self,
            values=self.values[rows],
            arm=self.arm[rows],
            weight=self.weight[rows],
            cluster=take_groups(self.cluster, rows),
            denominator=None if self.denominator is None else self.denominator[rows],
        )

    def additive(self) -> Floats:
        """Scores that can be summed over any rows, for searches. A ratio is linearised."""
        if self.denominator is None:
            return self.values
        size = np.average(self.denominator, axis=0, weights=self.weight)
        ratio = np.average(self.values, axis=0, weights=self.weight) / size
        return ratio + (self.values - ratio * self.denominator) / size

    def mean(self, actions: Actions) -> tuple[float, Floats]:
        """The metric if units got `actions`, and each unit's share of its error."""
        values = _under(self.values, actions)
        size = 1.0 if self.denominator is None else _under(self.denominator, actions)
        total_size = np.sum(self.weight * size)
        if total_size <= 0:
            return math.nan, np.zeros(len(values))
        mean = np.sum(self.weight * values) / total_size
        return float(mean), self.weight * (values - mean * size) / total_size

    def contrast(self, actions: Actions, reference: Actions = 0) -> Estimate:
        """The metric under `actions` less the metric under `reference`."""
        differs = np.broadcast_to(actions != reference, self.arm.shape)
        observed = min(self._clusters(differs & (self.arm == a)) for a in (actions, reference))
        if len(self.arm) == 0 or (differs.any() and observed < 2):
            return Estimate.unavailable("Fewer than two units or clusters got each arm compared.")
        mean, influence = self.mean(actions)
        reference_mean, reference_influence = self.mean(reference)
        if math.isnan(mean - reference_mean):
            return Estimate.unavailable("The ratio has no positive denominator among these units.")
        return from_influence(mean - reference_mean, influence - reference_influence, self.cluster)

    def _clusters(self, rows: Rows) -> int:
        present = rows if self.cluster is None else np.bincount(self.cluster[rows])
        return int(np.count_nonzero(present))


def _under(scores: Floats, actions: Actions) -> Floats:
    if np.ndim(actions) == 0:
        return scores[:, actions]
    return scores[np.arange(len(scores)), actions]


def arm_means(fitted: OutcomeFit, propensity: Floats) -> Floats:
    """E[Y | X, arm] for every arm, as (units, arms)."""
    control = fitted.baseline - np.einsum("ik,ik->i", propensity[:, 1:], fitted.effect)
    return np.column_stack([control, control[:, None] + fitted.effect])


def arm_scores(outcome: Floats, arm: Ints, fitted: OutcomeFit, propensity: Floats) -> Floats:
    """Each arm's predicted mean, corrected by the residual of the arm that the unit got."""
    scores = arm_means(fitted, propensity)
    own = np.arange(len(arm)), arm
    scores[own] += (outcome - scores[own]) / propensity[own]
    return scores


def metric_scores(experiment: Experiment, nuisance: Nuisance, metric: int = 0) -> Scores:
    observed, fitted, arm = experiment.metrics[metric], nuisance.metrics[metric], experiment.arm
    denominator = None
    if observed.denominator is not None and fitted.denominator is not None:
        denominator = arm_scores(observed.denominator, arm, fitted.denominator, nuisance.propensity)
    values = arm_scores(observed.values, arm, fitted.values, nuisance.propensity)
    return Scores(values, arm, experiment.weight, experiment.cluster, denominator)


@dataclass(frozen=True)
class Half:
    """One half of a fit's units, with scores per metric and the discovery model's effects."""

    experiment: Experiment
    scores: tuple[Scores, ...]
    cate: Floats


def discovery_half(fit: Fit) -> Half:
    """Where subgroups, rankings and rules are found. No confirmation outcome reaches it."""
    experiment = fit.experiment.take(fit.discovery.rows)
    metrics = range(len(experiment.metrics))
    scores = tuple(metric_scores(experiment, fit.discovery.nuisance, m) for m in metrics)
    return Half(experiment, scores, fit.discovery.cate[fit.discovery.rows])


def confirmation_half(fit: Fit) -> Half:
    """Where whatever was found is measured."""
    rows = ~fit.discovery.rows
    metrics = range(len(fit.experiment.metrics))
    scores = tuple(metric_scores(fit.experiment, fit.nuisance, m).take(rows) for m in metrics)
    return Half(fit.experiment.take(rows), scores, fit.discovery.cate[rows])
