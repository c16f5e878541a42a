"""What inference reports about every fit.

Effects are in the metric's own units and sign, each treated arm against the control. Shares are
weighted. A part that cannot be computed is null or empty, with a `reason` beside it.
"""

from dataclasses import dataclass
from typing import Literal

from liftgrove.conditions import Condition
from liftgrove.inference.estimate import Estimate

Target = Literal["everyone", "treated"]
SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class ArmEffect:
    """One arm's average effect on one metric.

    `ate` is doubly robust and `raw` the plain difference in means. `relative_lift` is `ate` as a
    fraction of `control_mean`. `uncapped` is `ate` without the metric's cap, if it has one.
    """

    arm: str
    units: int
    ate: Estimate
    raw: Estimate
    relative_lift: Estimate
    control_mean: float | None
    arm_mean: float | None
    on_treated: Estimate
    on_controls: Estimate
    on_overlap: Estimate
    uncapped: Estimate | None = None


@dataclass(frozen=True)
class MetricEffects:
    metric: str
    kind: Literal["binary", "count", "continuous", "ratio"]
    role: Literal["primary", "secondary", "guardrail"]
    lower_is_better: bool
    cap: float | None
    effects: tuple[ArmEffect, ...]


@dataclass(frozen=True)
class Partition:
    """The linear model's effect, refitted on the units that meet `left` and on the rest."""

    feature: str
    rule: str
    left: Condition
    left_share: float
    left_estimate: float
    right_estimate: float
    estimate: float
    shift: float


@dataclass(frozen=True)
class SkippedFeature:
    feature: str
    reason: str


@dataclass(frozen=True)
class ArmRobustness:
    """`estimate` and `se` are the linear model's, and `sd` the spread of `partitions` about it.

    Partitions come by falling size of `shift`. `split_on_treatment` fits each arm apart and is not
    part of `sd`. `exact` says whether every distinct value was tried as a cut.
    """

    arm: str
    estimate: float | None = None
    se: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    sd: float | None = None
    sd_over_se: float | None = None
    partitions: tuple[Partition, ...] = ()
    split_on_treatment: float | None = None
    skipped: tuple[SkippedFeature, ...] = ()
    exact: bool = True
    reason: str | None = None


@dataclass(frozen=True)
class Robustness:
    metric: str
    target: Target
    effects: tuple[ArmRobustness, ...]


@dataclass(frozen=True)
class Subgroup:
    """A leaf. `units`, `share`, `effect` and `versus_rest` come from the confirmation half.

    `adjusted_p_value` is that of `versus_rest`, corrected for every leaf of every arm, and
    `differs` says that it is under 5%. `discovery_effect` is optimistic: its units chose the leaf.
    """

    rule: str
    conditions: tuple[Condition, ...]
    units: int
    share: float
    effect: Estimate
    discovery_effect: Estimate
    versus_rest: Estimate
    adjusted_p_value: float | None
    differs: bool


@dataclass(frozen=True)
class SubgroupNode:
    """A node, for drawing the tree. `parent` is a position in `nodes`, and `leaf` in `leaves`."""

    parent: int | None
    branch: str
    leaf: int | None


@dataclass(frozen=True)
class ArmSubgroups:
    """A tree with no split has one leaf, "everyone", and a `reason`. Parents precede children."""

    arm: str
    leaves: tuple[Subgroup, ...]
    nodes: tuple[SubgroupNode, ...]
    reason: str | None = None


@dataclass(frozen=True)
class Subgroups:
    """`p_value` tests whether any leaf of any arm differs from the rest."""

    metric: str
    any_differs: bool
    p_value: float | None
    effects: tuple[ArmSubgroups, ...]


@dataclass(frozen=True)
class HeterogeneityTest:
    """Whether one arm's effect varies. `parts` holds the p-values that `p_value` combines."""

    p_value: float | None
    parts: dict[str, float]
    reason: str | None = None


@dataclass(frozen=True)
class Calibration:
    """Both slopes are near 1 if predicted effects are right. Their p-values are one-sided."""

    mean: Estimate
    differential: Estimate


@dataclass(frozen=True)
class Coefficient:
    """`adjusted_p_value` is corrected for every term that could have been shown."""

    term: str
    feature: str | None
    slope: Estimate
    adjusted_p_value: float | None


@dataclass(frozen=True)
class Projection:
    """The best linear summary of the effect. The intercept comes first."""

    units: int
    coefficients: tuple[Coefficient, ...]
    reason: str | None = None


@dataclass(frozen=True)
class TocPoint:
    """The effect in the top `share` of the ranking, less the average effect."""

    share: float
    gain: Estimate


@dataclass(frozen=True)
class Rate:
    """How well a ranking sorts units from high effects to low."""

    units: int
    autoc: Estimate
    qini: Estimate
    toc: tuple[TocPoint, ...]


@dataclass(frozen=True)
class GroupEffect:
    """A group's measured `effect`, beside the mean of its `predicted` effects."""

    label: str
    units: int
    share: float
    predicted: float
    effect: Estimate


@dataclass(frozen=True)
class Trait:
    """A term's mean in the top and bottom groups, and their gap in standard deviations."""

    term: str
    feature: str
    top: float
    bottom: float
    difference: Estimate
    standardised_difference: float


@dataclass(frozen=True)
class Quantiles:
    """Confirmation units by rising predicted effect. `profile` has the widest gaps first."""

    groups: tuple[GroupEffect, ...]
    top_less_bottom: Estimate
    profile: tuple[Trait, ...]


@dataclass(frozen=True)
class FeatureEffect:
    """The effect along one feature, on all units, with intervals that are not corrected.

    `adjusted_p_value` tests for any trend along it, corrected for every feature and arm.
    """

    feature: str
    importance: float
    groups: tuple[GroupEffect, ...]
    adjusted_p_value: float | None
    varies: bool


@dataclass(frozen=True)
class CateSpread:
    """The units' estimated effects. `shares` is a histogram between `edges`."""

    mean: float
    sd: float
    percentiles: dict[str, float]
    edges: tuple[float, ...]
    shares: tuple[float, ...]


@dataclass(frozen=True)
class ArmHeterogeneity:
    """`detected` is the verdict of `test` at 5%, corrected for the number of arms."""

    arm: str
    detected: bool
    test: HeterogeneityTest
    calibration: Calibration
    projection: Projection
    rate: Rate
    quantiles: Quantiles
    features: tuple[FeatureEffect, ...]
    spread: CateSpread


@dataclass(frozen=True)
class Importance:
    feature: str
    share: float


@dataclass(frozen=True)
class Heterogeneity:
    """`p_value` tests whether any arm's effect varies. `importance` has the largest first."""

    metric: str
    detected: bool
    p_value: float | None
    importance: tuple[Importance, ...]
    effects: tuple[ArmHeterogeneity, ...]


@dataclass(frozen=True)
class ArmDesignBased:
    """The linear model's effect, with the error that suits each thing it may stand for.

    `in_sample` is the effect on the units in the data and `in_population` that on the population.
    `descriptive` is the gap between arms in the population as assigned. `conventional` assumes an
    endless population.
    """

    arm: str
    in_sample: Estimate
    in_population: Estimate
    descriptive: Estimate
    conventional: Estimate


@dataclass(frozen=True)
class DesignBased:
    metric: str
    population_share: float
    effects: tuple[ArmDesignBased, ...]
