"""Ranking units by predicted effect net of cost, over any number of arms.

Each unit climbs the upper concave hull of its arms' (resource used, net gain) points. All units'
steps are taken in order of gain per resource, so one price cuts the ranking at any budget
(Sverdrup, Wu, Athey and Wager's multi-arm Qini).
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from liftgrove.arrays import Floats, Ints
from liftgrove.experiment import Features
from liftgrove.inference.scores import Half
from liftgrove.policy.objective import Objective
from liftgrove.policy.query import Cost
from liftgrove.policy.results import Ranking
from liftgrove.policy.stakes import Stakes, resource_usage, under

TIE_BREAK = 1e-6
PROHIBITIVE = 1e300
GUARDRAIL_STEPS = 50


@dataclass(frozen=True)
class Ladder:
    """Each unit starts on its best free arm. The rest are (steps, units), in climbing order.

    A step that a unit does not have has a `priority` of minus infinity.
    """

    start: Ints
    arm: Ints
    priority: Floats
    extra_usage: Floats

    @classmethod
    def of(cls, gain: Floats, usage: Floats) -> Self:
        """`gain` and `usage` are (treated arms, units)."""
        free_gain = np.where(usage == 0, gain, 0)
        start = current = np.where(free_gain.max(axis=0) > 0, free_gain.argmax(axis=0) + 1, 0)
        arms, priorities, extra_usages = [], [], []
        for _ in gain:
            extra = usage - under(usage, current)
            slope = np.full(gain.shape, -np.inf)
            np.divide(gain - under(gain, current), extra, out=slope, where=extra > 0)
            priority = slope.max(axis=0)
            current = np.where(priority > -np.inf, slope.argmax(axis=0) + 1, current)
            arms.append(current)
            priorities.append(priority)
            extra_usages.append(under(extra, current))
        falling = np.minimum.accumulate(priorities)
        return cls(start, np.array(arms), falling, np.array(extra_usages))

    def actions(self, price: float) -> Ints:
        actions = self.start
        for arm, priority in zip(self.arm, self.priority, strict=True):
            actions = np.where(priority > price, arm, actions)
        return actions

    def prices(self, weight: Floats, shares: Floats, of_everything: bool = False) -> Floats:
        """The lowest prices that keep the mean usage within each of `shares`.

        With `of_everything`, they are shares of what taking every step would use.
        """
        exists = self.priority > -np.inf
        order = np.argsort(-self.priority[exists])
        priority = self.priority[exists][order]
        used = np.cumsum((self.extra_usage * weight)[exists][order])
        limits = shares * (used.max(initial=0) if of_everything else weight.sum())
        padded = np.append(priority, -np.inf)
        first_refused = padded[np.searchsorted(used, limits * (1 + 1e-13), side="right")]
        taken = np.searchsorted(-priority, -first_refused)
        # Midway between two priorities, rounding in a prediction changes nobody's arm.
        midway = first_refused / 2 + padded[taken - 1] / 2
        return np.where(taken > 0, midway, PROHIBITIVE)


def ladder_of(ranking: Ranking, cate: Floats, cost: Floats, features: Features) -> Ladder:
    """`cate` is (units, treated arms) and `cost` (treated arms, units)."""
    ladder = Ladder.of(ranking.worth * cate.T - cost, resource_usage(cost, ranking.resource))
    return replace(ladder, priority=ladder.priority - ranking.tie_break * _lottery(features))


def _lottery(features: Features) -> Floats:
    """A number in [0, 1) that only a unit's features decide, to part units that tie."""
    mixed = np.zeros(features.values.shape[1], np.uint64)
    for values in features.values:
        mixed ^= np.where(np.isnan(values), np.inf, values + 0.0).view(np.uint64)
        mixed ^= mixed >> np.uint64(32)
        mixed *= np.uint64(0x9E3779B97F4A7C15)
    return (mixed >> np.uint64(11)) / 2**53


def unpriced_ranking(half: Half, stakes: Stakes, costs: tuple[Cost, ...]) -> Ranking:
    """The ranking that treats wherever the predicted net gain is positive."""
    typical_costs = np.average(stakes.cost, axis=1, weights=stakes.weight)
    size = np.abs(stakes.worth * half.cate).mean() + np.abs(typical_costs).mean()
    tie_break = float(TIE_BREAK * (size or 1) / (stakes.usage.mean() or 1))
    return Ranking(
        stakes.worth, costs, tuple(typical_costs.tolist()), stakes.resource, 0, tie_break
    )


def budget_price(ladder: Ladder, stakes: Stakes) -> float:
    if stakes.budget is None:
        return 0.0
    return max(float(ladder.prices(stakes.weight, np.array([stakes.budget]))[0]), 0.0)


def guardrail_price(ladder: Ladder, objective: Objective, lowest: float) -> float:
    """The lowest price, from `lowest` up, at which the discovery half keeps the guardrails."""
    harms = objective.usage[objective.allowance == 0]
    shares = np.linspace(1, 0, GUARDRAIL_STEPS, endpoint=False)
    higher = ladder.prices(objective.weight, shares, of_everything=True)
    for price in (lowest, *higher[higher > lowest].tolist()):
        actions = ladder.actions(price)
        if all(under(harm, actions).sum() <= 0 for harm in harms):
            return price
    return PROHIBITIVE
