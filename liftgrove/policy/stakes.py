"""What a query makes of an experiment's units: what each arm earns, costs and risks on each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from liftgrove.arrays import Floats, Ints
from liftgrove.errors import InputError
from liftgrove.experiment import Experiment, Features
from liftgrove.inference.scores import Actions
from liftgrove.policy.query import Cost, Guardrail, PolicyQuery
from liftgrove.policy.results import Resource

Columns = Mapping[str, Floats]  # numbers per unit, by name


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
        _check_costs(query, experiment.arms, cost)
        lower = query.lower_is_better
        if lower is None:
            lower = experiment.metrics[0].lower_is_better
        resource: Resource = "spend" if cost.min() >= 0 and cost.any(axis=1).all() else "share"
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


def _check_costs(query: PolicyQuery, arms: Sequence[str], table: Floats) -> None:
    for cost, amounts in zip(query.arm_costs(arms), table, strict=True):
        if blank := np.count_nonzero(~np.isfinite(amounts)):
            detail = f"The cost `{cost}` is blank for {blank:,} units. Give each unit a cost."
            raise InputError("bad_cost", detail, "cost")
    if query.budget and query.budget.spend is not None and (table.min() < 0 or not table.any()):
        detail = "A budget on spend needs some cost above 0 and none below. Or give a `share`."
        raise InputError("bad_cost", detail, "budget")
