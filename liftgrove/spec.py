"""What a caller asks for: which columns play which part, and how to fit."""

from dataclasses import dataclass, field
from typing import Literal

from liftgrove.effects.options import Estimator, FitOptions, ForestOptions

Aggregate = Literal["sum", "mean", "min", "max", "first", "last", "count", "any"]
Role = Literal["primary", "secondary", "guardrail"]
CheckName = Literal[
    "sample_ratio",
    "repeated_units",
    "several_arms",
    "attrition",
    "allocation_over_time",
    "balance",
    "overlap",
    "id_features",
    "sample_size",
    "outliers",
]
RowFilter = dict[str, tuple[str, ...]]  # keeps rows where every column has one of its values


@dataclass(frozen=True, slots=True)
class MetricSpec:
    """An outcome. With `denominator` it is a ratio of sums.

    `aggregate` turns a unit's rows, or those that pass `where`, into one value. `blank` says what
    a unit without a value means. `cap` is a quantile of the values that are above zero.
    `max_drop` is the most that a guardrail may worsen, in its own units.
    """

    column: str
    name: str | None = None
    denominator: str | None = None
    lower_is_better: bool = False
    blank: Literal["zero", "drop"] | None = None
    cap: float | None = None
    max_drop: float | None = None
    aggregate: Aggregate | None = None
    where: RowFilter = field(default_factory=dict)

    @property
    def label(self) -> str:
        return self.name or "/".join(self.columns)

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,) if self.denominator is None else (self.column, self.denominator)


@dataclass(frozen=True, slots=True)
class EventsSpec:
    """A second dataset that holds the metrics. `unit` defaults to the spec's own `unit`.

    With `time`, only events from a unit's first exposure on count, for `window_days` if given.
    `ignore_time` says that every event counts, although both datasets have dates.
    """

    dataset: str
    unit: str | None = None
    time: str | None = None
    where: RowFilter = field(default_factory=dict)
    window_days: float | None = None
    ignore_time: bool = False


@dataclass(frozen=True, slots=True)
class Spec:
    """A metric is a column's name or a `MetricSpec`.

    `propensity` names the column with the chance of the treated arm, or a column for each arm.
    `categorical` lists the features whose numbers are only labels. `population_share` is the
    share of the population that the data cover, for design-based errors.
    """

    dataset: str
    treatment: str
    outcome: str | MetricSpec
    features: tuple[str, ...]
    control: str | None = None
    secondary: tuple[str | MetricSpec, ...] = ()
    guardrails: tuple[str | MetricSpec, ...] = ()
    categorical: tuple[str, ...] = ()
    unit: str | None = None
    cluster: str | None = None
    weight: str | None = None
    strata: str | None = None
    time: str | None = None
    where: RowFilter = field(default_factory=dict)
    events: EventsSpec | None = None
    allocation: dict[str, float] | None = None
    propensity: str | dict[str, str] | None = None
    assignment: Literal["randomized", "observational"] = "randomized"
    waive: tuple[CheckName, ...] = ()
    population_share: float | None = None
    robustness_target: Literal["everyone", "treated"] = "everyone"
    estimator: Estimator = "auto"
    forest: ForestOptions = field(default_factory=ForestOptions)
    seed: int = 0

    @property
    def fit_options(self) -> FitOptions:
        return FitOptions(self.estimator, self.forest, self.seed)

    @property
    def datasets(self) -> tuple[str, ...]:
        """The ids of the datasets that a fit reads."""
        return (self.dataset,) if self.events is None else (self.dataset, self.events.dataset)

    @property
    def metrics(self) -> list[tuple[Role, MetricSpec]]:
        """Every metric in full form, in the order of `Experiment.metrics`."""
        given: list[tuple[Role, str | MetricSpec]] = [("primary", self.outcome)]
        given += [("secondary", metric) for metric in self.secondary]
        given += [("guardrail", metric) for metric in self.guardrails]
        return [(role, MetricSpec(m) if isinstance(m, str) else m) for role, m in given]
