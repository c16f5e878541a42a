"""A readout: the decision, and everything that it rests on."""

from dataclasses import dataclass
from typing import Literal

from liftgrove.analysis.intake import RowCounts
from liftgrove.inference.estimate import Estimate
from liftgrove.inference.health import Health
from liftgrove.inference.results import Heterogeneity, Robustness, Subgroups, Target
from liftgrove.policy.results import GainCurve, Policy
from liftgrove.spec import Role, Spec

Action = Literal["ship", "target", "keep_control", "inconclusive", "invalid"]
Verdict = Literal["better", "worse", "unclear"]
Safety = Literal["intact", "harmed", "unconfirmed"]


@dataclass(frozen=True, slots=True)
class ArmResult:
    """One arm's effect on one metric, with a plain 95% interval.

    `verdict` and, for a guardrail, `safety` are corrected for the other comparisons. They rest on
    `guarded`, which is `effect` with an error that a small arm's luck cannot shrink.
    """

    arm: str
    effect: Estimate
    raw: Estimate
    relative_lift: Estimate
    uncapped: Estimate | None
    guarded: Estimate
    adjusted_p_value: float | None
    verdict: Verdict
    safety: Safety | None


@dataclass(frozen=True, slots=True)
class MetricResult:
    metric: str
    kind: Literal["binary", "count", "continuous", "ratio"]
    role: Role
    lower_is_better: bool
    max_drop: float | None
    cap: float | None
    control_mean: float | None
    effects: tuple[ArmResult, ...]

    @property
    def sign(self) -> int:
        """Times an effect, this makes higher better."""
        return -1 if self.lower_is_better else 1

    def of(self, arm: str) -> ArmResult:
        return next(result for result in self.effects if result.arm == arm)


@dataclass(frozen=True, slots=True)
class RuleGuardrail:
    """A guardrail's `change` among the units that the rule treats."""

    metric: str
    change: Estimate
    safety: Safety


@dataclass(frozen=True, slots=True)
class Targeting:
    """The best rule that the search found. Only the decision `target` says that it is better.

    `curve` is null unless the effect was shown to vary.
    """

    policy: Policy
    guardrails: tuple[RuleGuardrail, ...]
    curve: GainCurve | None


@dataclass(frozen=True, slots=True)
class Power:
    """What an inconclusive test could find with 80% power, and what finding less would take.

    For a guardrail, the effects are distances from its `max_drop`.
    """

    arm: str
    metric: str
    smallest_detectable_effect: float
    effect_sought: float
    more_units: int


@dataclass(frozen=True, slots=True)
class Readout:
    """`headline` and `reason` give the decision in two sentences.

    `arm` is set for `ship`, `policy` for `target`, `power` for `inconclusive` and `failed_checks`
    for `invalid`. `population` says whose effects `metrics` holds. `flags` names the features
    that hold only 0 and 1. `release` is Liftgrove's own.
    """

    decision: Action
    headline: str
    reason: str
    caveats: tuple[str, ...]
    arm: str | None
    policy: Policy | None
    power: Power | None
    failed_checks: tuple[str, ...]
    observational: bool
    population: Target
    control: str
    units_by_arm: dict[str, int]
    row_counts: RowCounts
    flags: tuple[str, ...]
    health: Health
    metrics: tuple[MetricResult, ...]
    heterogeneity: Heterogeneity | None
    subgroups: Subgroups | None
    targeting: Targeting | None
    robustness: Robustness | None
    spec: Spec
    seed: int
    release: str
    model: str = ""
    version: int = 0
    created: str = ""


@dataclass(frozen=True, slots=True)
class Page:
    html: str
