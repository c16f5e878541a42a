"""The answer to a policy query. Gains are per unit of the whole population, net of cost."""

from dataclasses import dataclass
from typing import Literal

from liftgrove.conditions import Condition
from liftgrove.inference.estimate import Estimate
from liftgrove.policy.query import Cost, Kind, PolicyQuery

Resource = Literal["share", "spend"]
FeatureKind = Literal["number", "boolean", "category"]


@dataclass(frozen=True, slots=True)
class MeasuredRule:
    """A rule, the `share` of units that it decides, and the effect of the arm `effect_of` on them.

    That arm is the action, or for the control the treated arm that came closest. `measured_units`
    counts the confirmation units behind the effect. A ranking's rules have null `conditions`.
    """

    conditions: tuple[Condition, ...] | None
    action: str
    description: str
    share: float
    measured_units: int
    effect_of: str
    effect: Estimate


@dataclass(frozen=True, slots=True)
class Ranking:
    """Treats where `worth` times the predicted effect, less cost, beats `price` per resource used.

    A unit with no value in a cost column gets the `typical_costs`. `tie_break` is the most by
    which a hash of the unit's features lowers its priority.
    """

    worth: float
    costs: tuple[Cost, ...]
    typical_costs: tuple[float, ...]
    resource: Resource
    price: float
    tie_break: float


@dataclass(frozen=True, slots=True)
class GuardrailCheck:
    """`change` is among the treated. `bound` is its one-sided 95% limit on the harmful side."""

    metric: str
    max_drop: float
    change: Estimate
    bound: float | None
    intact: bool


@dataclass(frozen=True, slots=True)
class CurvePoint:
    share_treated: float
    spend: float
    gain: Estimate
    gain_over_random: Estimate


@dataclass(frozen=True, slots=True)
class GainCurve:
    """The Qini curve of the ranking, from nobody to everybody, with pointwise 95% bands."""

    resource: Resource
    points: tuple[CurvePoint, ...]


@dataclass(frozen=True, slots=True)
class DepthTrial:
    """A depth's cross-validated gain over the control, within the discovery half."""

    depth: int
    gain: float


@dataclass(frozen=True, slots=True)
class Search:
    """`depth` is the most allowed, given or chosen. `reason` says why a search was not exact."""

    depth: int
    exact: bool
    reason: str | None = None
    trials: tuple[DepthTrial, ...] = ()


@dataclass(frozen=True, slots=True)
class Policy:
    """A unit gets the action of the first of `rules` that it meets. `arms[0]` is the control.

    `outcome_change` is in the outcome's own units and sign. `best_arm` was chosen on the discovery
    half, and `best_arm_is_allowed` says whether giving it to everyone meets the budget and the
    guardrails. Random targeting gives out the arms in `random_share_by_arm`, and shuffling those in
    `share_by_arm`. `feature_kinds` covers the features that the rules test. The service fills in
    `id`, and `policies_measured`: how many policies have used this confirmation half so far.
    """

    id: str
    kind: Kind
    summary: str
    arms: tuple[str, ...]
    rules: tuple[MeasuredRule, ...]
    feature_kinds: dict[str, FeatureKind]
    share_treated: float
    share_by_arm: dict[str, float]
    spend: float
    within_budget: bool
    outcome_change: Estimate
    gain_over_control: Estimate
    best_arm: str
    best_arm_is_allowed: bool
    gain_over_best_arm: Estimate
    random_share_by_arm: dict[str, float]
    gain_over_random: Estimate
    gain_over_shuffled: Estimate
    targeting_is_better: bool
    guardrails: tuple[GuardrailCheck, ...]
    query: PolicyQuery
    search: Search | None = None
    ranking: Ranking | None = None
    curve: GainCurve | None = None
    policies_measured: int = 1
