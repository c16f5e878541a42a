"""What a caller may ask of a finished experiment."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from liftgrove.conditions import Condition, check_conditions, find_column
from liftgrove.errors import InputError, LimitError
from liftgrove.experiment import Feature

Kind = Literal["tree", "ranking", "rule"]
Cost = float | str  # an amount, or the column that holds one for each unit

MAX_DEPTH = 6
MAX_RULES = 2**MAX_DEPTH


@dataclass(frozen=True, slots=True)
class Budget:
    """The most that may be treated, as a `share` of units or as average `spend` per unit."""

    share: float | None = None
    spend: float | None = None


@dataclass(frozen=True, slots=True)
class Guardrail:
    """Among the treated, `metric` may worsen by at most `max_drop`, in its own units."""

    metric: str
    max_drop: float = 0.0


@dataclass(frozen=True, slots=True)
class Rule:
    """Units that meet all the conditions get the arm `action`. The first rule to match decides."""

    conditions: tuple[Condition, ...]
    action: str


@dataclass(frozen=True, slots=True)
class PolicyQuery:
    """`cost` is what treating a unit costs beyond the control: one for all arms, or one for each.

    `value` is the worth of one unit of the outcome. `min_segment` is a share of units if below 1,
    or else a number of them. `lower_is_better` defaults to the metric's own direction. Units that
    meet none of `rules` get `otherwise`, which defaults to the control.
    """

    kind: Kind = "tree"
    depth: int | None = None
    cost: Cost | dict[str, Cost] = 0.0
    value: float = 1.0
    budget: Budget | None = None
    lower_is_better: bool | None = None
    features: tuple[str, ...] | None = None
    min_segment: float | None = None
    guardrails: tuple[Guardrail, ...] = ()
    rules: tuple[Rule, ...] | None = None
    otherwise: str | None = None

    def extra_columns(self, features: Sequence[Feature]) -> list[str]:
        """The cost columns that are not among these features."""
        costs = self.cost.values() if isinstance(self.cost, dict) else [self.cost]
        named = {cost for cost in costs if isinstance(cost, str)}
        return sorted(named.difference(feature.name for feature in features))

    def arm_costs(self, arms: Sequence[str]) -> tuple[Cost, ...]:
        """The cost of each treated arm."""
        return tuple(self.cost[a] if isinstance(self.cost, dict) else self.cost for a in arms[1:])


def check_query(
    query: PolicyQuery, columns: Sequence[Feature], arms: Sequence[str], metrics: Sequence[str]
) -> None:
    """Raises `InputError` unless a model with these features, arms and metrics can answer."""
    _check_kind(query)
    _check_costs(query, arms)
    for column in columns:
        if column.kind == "category" and column.name in query.arm_costs(arms):
            raise InputError("bad_cost", f"`{column.name}` is a category, not a cost.", "cost")
    for name in query.features or ():
        find_column(name, columns, "features")
    for rule in query.rules or ():
        check_conditions(rule.conditions, columns, "rules")
        _check_arm(rule.action, arms, "rules")
    if query.otherwise is not None:
        _check_arm(query.otherwise, arms, "otherwise")
    for guardrail in query.guardrails:
        if guardrail.metric not in metrics[1:]:
            others = ", ".join(metrics[1:]) or "none"
            detail = (
                f"`{guardrail.metric}` is not a further metric of this version (it has: {others}). "
                "Name it under `guardrails` in the spec of a new version."
            )
            raise InputError("unknown_metric", detail, "guardrails")


def _check_kind(query: PolicyQuery) -> None:
    only_for = {"depth": "tree", "features": "tree", "min_segment": "tree"}
    for field, kind in (only_for | {"rules": "rule", "otherwise": "rule"}).items():
        if getattr(query, field) is not None and query.kind != kind:
            detail = f"`{field}` applies only to a policy of kind `{kind}`, not `{query.kind}`."
            raise InputError("bad_query", detail, field)
    if query.kind == "rule" and query.rules is None:
        raise InputError("bad_query", "A policy of kind `rule` needs `rules`.", "rules")
    if (query.depth or 0) > MAX_DEPTH:
        raise LimitError("too_deep", f"A tree may be at most {MAX_DEPTH} splits deep.", "depth")
    if len(query.rules or ()) > MAX_RULES:
        raise LimitError("too_many_rules", f"A policy may have at most {MAX_RULES} rules.", "rules")


def _check_costs(query: PolicyQuery, arms: Sequence[str]) -> None:
    if isinstance(query.cost, dict):
        for arm in query.cost:
            _check_arm(arm, arms, "cost")
        if query.cost.get(arms[0], 0) != 0:
            detail = f"The control `{arms[0]}` costs 0: give what each other arm costs beyond it."
            raise InputError("bad_query", detail, "cost")
        if unpriced := [arm for arm in arms[1:] if arm not in query.cost]:
            detail = f"`cost` leaves out the arm `{unpriced[0]}`. Give 0 if it is free."
            raise InputError("bad_query", detail, "cost")
    if query.budget is None:
        return
    if (query.budget.share is None) == (query.budget.spend is None):
        raise InputError("bad_query", "Give a budget either as `share` or as `spend`.", "budget")
    if query.budget.spend is not None and not any(query.arm_costs(arms)):
        detail = "A budget on spend needs a `cost`. To limit the units treated, give a `share`."
        raise InputError("bad_query", detail, "budget")


def _check_arm(label: str, arms: Sequence[str], field: str) -> None:
    if label not in arms:
        detail = f"`{label}` is not an arm of this experiment. Its arms are {', '.join(arms)}."
        raise InputError("unknown_arm", detail, field)
