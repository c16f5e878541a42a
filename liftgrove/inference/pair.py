"""One treated arm beside the control: a two-arm experiment, whatever the number of arms."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from liftgrove.arrays import Bools, Floats, Ints, Rows
from liftgrove.effects.results import Nuisance, OutcomeFit
from liftgrove.experiment import Experiment, take_groups
from liftgrove.inference.scores import arm_means


@dataclass(frozen=True)
class Pair:
    """The units that got either arm. `rows` are their positions in the experiment.

    `expected` is the fitted mean outcome under the arm that the unit got, and `effect` the fitted
    effect. `chance` is the probability of that arm among all arms, and `propensity` that of the
    treated arm given that it was one of the two.
    """

    rows: Ints
    treated: Bools
    outcome: Floats
    expected: Floats
    effect: Floats
    chance: Floats
    propensity: Floats
    weight: Floats
    cluster: Ints | None

    @property
    def centred_treatment(self) -> Floats:
        return self.treated - self.propensity

    @property
    def centred_outcome(self) -> Floats:
        """The outcome less its fitted mean over both arms."""
        return self.outcome - self.expected + self.centred_treatment * self.effect

    @property
    def inverse_weight(self) -> Floats:
        """Weights under which each arm stands for everyone."""
        return self.weight / self.chance

    def take(self, rows: Rows) -> Self:
        arrays = {name: array[rows] for name, array in vars(self).items() if name != "cluster"}
        return replace(self, cluster=take_groups(self.cluster, rows), **arrays)


def pair_of(experiment: Experiment, nuisance: Nuisance, arm: int, metric: int = 0) -> Pair:
    """A ratio is linearised about each arm's own ratio, so that means of `outcome` estimate it."""
    rows = np.flatnonzero((experiment.arm == 0) | (experiment.arm == arm))
    chosen = slice(None) if len(rows) == experiment.rows else rows
    observed, fitted = experiment.metrics[metric], nuisance.metrics[metric]
    treated, weight = experiment.arm[chosen] == arm, experiment.weight[chosen]
    chances = nuisance.propensity[chosen]
    chance = np.where(treated, chances[:, arm], chances[:, 0])

    def both_means(column: OutcomeFit) -> tuple[Floats, Floats]:
        means = arm_means(OutcomeFit(column.baseline[chosen], column.effect[chosen]), chances)
        return means[:, 0], means[:, arm]

    outcome, means = observed.values[chosen], both_means(fitted.values)
    if observed.denominator is not None and fitted.denominator is not None:
        sizes = observed.denominator[chosen], both_means(fitted.denominator)
        outcome, means = _linearised((outcome, means), sizes, treated, weight / chance)
    return Pair(
        rows=rows,
        treated=treated,
        outcome=outcome,
        expected=np.where(treated, means[1], means[0]),
        effect=means[1] - means[0],
        chance=chance,
        propensity=chances[:, arm] / (chances[:, 0] + chances[:, arm]),
        weight=weight,
        cluster=take_groups(experiment.cluster, rows),
    )


Column = tuple[Floats, tuple[Floats, Floats]]  # observed values, and fitted means under each arm


def _linearised(numerator: Column, denominator: Column, treated: Bools, weight: Floats) -> Column:
    (values, fitted_values), (sizes, fitted_sizes) = numerator, denominator
    outcome, means = np.zeros(len(values)), []
    for side, members in enumerate((~treated, treated)):
        total_size = weight[members] @ sizes[members]
        ratio = weight[members] @ values[members] / total_size if total_size else 0.0
        per_size = weight[members].sum() / total_size if total_size else 0.0
        outcome[members] = ratio + (values[members] - ratio * sizes[members]) * per_size
        means.append(ratio + (fitted_values[side] - ratio * fitted_sizes[side]) * per_size)
    return outcome, (means[0], means[1])
