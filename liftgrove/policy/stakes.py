"""What a query makes of an experiment's units: what each arm earns, costs and risks on each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from liftgrove.arrays import Floats, Ints, Rows
from liftgrove.errors import InputError
from liftgrove.experiment import Experiment, Features
from liftgrove.inference.scores import Actions, Half, Scores
from liftgrove.policy.query import Cost, Guardrail, PolicyQuery
from liftgrove.policy.results import Resource

Columns = Mapping[str, Floats]  # numbers per unit, by name

# How much of a score's distance from the predicted effect a search believes.
SCORE_WEIGHT = 0.25
# A guardrail met with no room to spare could never be confirmed. The search leaves this many
# standard errors, but no more than this share of the drop that is allowed.
MARGIN_ERRORS = 3.0
MARGIN_SHARE = 0.75


@dataclass(frozen=True)
class Guard:
    """A guardrail's position among the metrics, and the sign that makes higher better."""

    guardrail: Guardrail
    metric: int
    sign: float


@dataclass(frozen=True)
class Stakes:
    """`worth` is the signed value of one unit of outcome, and `cost` is (treated arms, units).

    `resource` is what the budget limits, and what random targeting is matched on.
    """

    worth: float
    cost: Floats
    weight: Floats
    resource: Resource
    budget: float | None
    guards: tuple[Guard, ...]

    @classmethod
    def of(cls, experiment: Experiment, query: PolicyQuery, columns: Columns) -> Self:
        cost = unit_costs(query.arm_costs(experiment.arms), experiment.features, columns)
        _check_cost_columns(query.arm_costs(experiment.arms), cost)
        lower = query.lower_is_better
        if lower is None:
            lower = experiment.metrics[0].lower_is_better
        resource: Resource = "spend" if cost.any(axis=1).all() else "share"
        budget = None
        if query.budget is not None:
            resource = "share" if query.budget.spend is None else "spend"
            budget = getattr(query.budget, resource)
        positions = {metric.name: m for m, metric in enumerate(experiment.metrics)}
        guards = []
        for guardrail in query.guardrails:
            metric = positions[guardrail.metric]
            sign = -1.0 if experiment.metrics[metric].lower_is_better else 1.0
            guards.append(Guard(guardrail, metric, sign))
        worth = -query.value if lower else query.value
        return cls(worth, cost, experiment.weight, resource, budget, tuple(guards))

    def take(self, rows: Ints) -> Self:
        return replace(self, cost=self.cost.take(rows, axis=1), weight=self.weight.take(rows))

    @property
    def usage(self) -> Floats:
        return resource_usage(self.cost, self.resource)

    def average(self, amounts: Floats, actions: Actions) -> float:
        """The mean over units of (treated arms, units) `amounts` at the arms that they get."""
        return float(np.average(under(amounts, actions), weights=self.weight))

    def overspend(self, actions: Actions) -> float:
        """How far past the budget `actions` go: 0 if they are within it."""
        if self.budget is None:
            return 0.0
        excess = self.average(self.usage, actions) - self.budget
        return excess if excess > 1e-12 * self.budget else 0.0


def under(amounts: Floats, actions: Actions) -> Floats:
    """Each unit's entry of (treated arms, units) `amounts`, or 0 if it gets the control."""
    chosen = np.zeros(amounts.shape[1])
    for arm, amount in enumerate(amounts, start=1):
        chosen += amount * (actions == arm)
    return chosen


def resource_usage(cost: Floats, resource: Resource) -> Floats:
    return cost if resource == "spend" else np.broadcast_to(1.0, cost.shape)


def unit_costs(costs: Sequence[Cost], features: Features, columns: Columns) -> Floats:
    """(treated arms, units). A named column is a numeric feature or is one of `columns`."""
    named = zip(features.columns, features.values, strict=True)
    available = {**columns, **{c.name: values for c, values in named if c.kind != "category"}}
    table = np.empty((len(costs), features.values.shape[1]))
    for arm, cost in enumerate(costs):
        if isinstance(cost, str) and cost not in available:
            raise InputError("unknown_column", f"No numeric column `{cost}` holds costs.", "cost")
        table[arm] = available[cost] if isinstance(cost, str) else cost
    return table


def _check_cost_columns(costs: Sequence[Cost], table: Floats) -> None:
    for cost, amounts in zip(costs, table, strict=True):
        if bad := np.count_nonzero(~(np.isfinite(amounts) & (amounts >= 0))):
            detail = f"The cost `{cost}` is blank or negative for {bad:,} units. Give each a cost."
            raise InputError("bad_cost", detail, "cost")


@dataclass(frozen=True)
class Objective:
    """The discovery half as sums to be maximised and limited, with weights that total 1.

    `observed` is the net gain of each treated arm by the doubly robust scores, and `expected` is
    the same drawn towards the predicted effects; both are (treated arms, units). `usage` has one
    such table per limit, the budget first, and its sums may not pass `allowance`.
    """

    observed: Floats
    expected: Floats
    usage: Floats
    allowance: Floats
    weight: Floats

    @classmethod
    def of(cls, half: Half, stakes: Stakes) -> Self:
        weight = stakes.weight / stakes.weight.sum()
        effects, _ = _linear_effects(half.scores[0])
        residual = effects - half.cate.T
        belief = SCORE_WEIGHT if half.scores[0].denominator is None else 1.0
        expected = effects - (1 - belief) * (residual - (residual @ weight)[:, None])
        usage = [_harm(half.scores[guard.metric], guard, stakes) for guard in stakes.guards]
        allowance = [0.0] * len(usage)
        if stakes.budget is not None:
            usage, allowance = [stakes.usage, *usage], [stakes.budget, *allowance]
        return cls(
            (stakes.worth * effects - stakes.cost) * weight,
            (stakes.worth * expected - stakes.cost) * weight,
            np.reshape(usage, (len(usage), *effects.shape)) * weight,
            np.array(allowance),
            weight,
        )

    def arm_gains(self, rows: Rows | slice = slice(None)) -> Floats:
        """What each arm, the control first, earns if all of `rows` get it."""
        return np.concatenate([[0.0], self.observed[:, rows].sum(axis=1)])

    def allowed_arms(self) -> list[int]:
        """The arms that everyone could get within the limits."""
        excess = self.usage.sum(axis=2) - self.allowance[:, None] * (1 + 1e-9)
        return [0, *(np.flatnonzero((excess <= 0).all(axis=0)) + 1).tolist()]


def _linear_effects(scores: Scores) -> tuple[Floats, Floats | float]:
    """Effects whose mean over a rule's units is that rule's, and each unit's relative size.

    A ratio is linearised around one point for all arms, since a rule mixes them in one ratio.
    """
    values, size = scores.values, 1.0
    if scores.denominator is not None:
        unit_size = scores.denominator.mean(axis=1)
        mean_size = np.average(unit_size, weights=scores.weight)
        ratio = np.average(values.mean(axis=1), weights=scores.weight) / mean_size
        values, size = (values - ratio * scores.denominator) / mean_size, unit_size / mean_size
    return np.ascontiguousarray(values.T[1:] - values.T[0]), size


def _harm(scores: Scores, guard: Guard, stakes: Stakes) -> Floats:
    """How far past the drop that the search permits each arm takes each unit."""
    effects, size = _linear_effects(scores)
    share = 0.5
    if stakes.budget:
        share = min(share, stakes.budget / stakes.usage.mean())
    error = max(scores.contrast(arm + 1).se or 0.0 for arm in range(len(effects))) / share**0.5
    max_drop = guard.guardrail.max_drop
    permitted = max_drop - min(MARGIN_ERRORS * error, MARGIN_SHARE * max_drop)
    return -guard.sign * effects - permitted * size
