"""A finished experiment as plain arrays, one entry per unit."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from liftgrove.arrays import Floats, Ints, Rows

UNSEEN_LEVEL = -1.0


@dataclass(frozen=True)
class Feature:
    name: str
    kind: Literal["number", "boolean", "category"]
    levels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Features:
    """`values` is (features, units) and C-contiguous, with NaN for a missing value.

    A boolean is 0 or 1. A category is the position of its level, or `UNSEEN_LEVEL`.
    """

    columns: tuple[Feature, ...]
    values: Floats

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def take(self, rows: Rows) -> Self:
        positions = np.flatnonzero(rows) if rows.dtype == bool else rows
        return replace(self, values=self.values.take(positions, axis=1))


@dataclass(frozen=True)
class Metric:
    """An outcome in its own units and sign. For a ratio of sums, `values` is the numerator."""

    name: str
    values: Floats
    kind: Literal["binary", "count", "continuous", "ratio"] = "continuous"
    role: Literal["primary", "secondary", "guardrail"] = "primary"
    lower_is_better: bool = False
    denominator: Floats | None = None
    cap: float | None = None
    uncapped: Floats | None = None

    def take(self, rows: Rows) -> Self:
        return replace(
            self,
            values=self.values[rows],
            denominator=None if self.denominator is None else self.denominator[rows],
            uncapped=None if self.uncapped is None else self.uncapped[rows],
        )


@dataclass(frozen=True)
class Experiment:
    """`arms[0]` is the control and `metrics[0]` the primary metric.

    `arm` holds positions in `arms`. `weight` is positive, and all ones when none was given.
    `cluster` numbers the clusters from 0 with no gaps. `probability` is (units, arms): the known
    chance of each arm, or None for observational data. `stratum` numbers the blocks within which
    arms were drawn.
    """

    features: Features
    arms: tuple[str, ...]
    arm: Ints
    metrics: tuple[Metric, ...]
    weight: Floats
    probability: Floats | None
    cluster: Ints | None = None
    stratum: Ints | None = None

    @property
    def rows(self) -> int:
        return len(self.arm)

    def take(self, rows: Rows) -> Self:
        return replace(
            self,
            features=self.features.take(rows),
            arm=self.arm[rows],
            metrics=tuple(metric.take(rows) for metric in self.metrics),
            weight=self.weight[rows],
            probability=None if self.probability is None else self.probability[rows],
            cluster=take_groups(self.cluster, rows),
            stratum=take_groups(self.stratum, rows),
        )


def take_groups(group: Ints | None, rows: Rows) -> Ints | None:
    """The group numbers of some rows, renumbered to leave no gaps."""
    if group is None:
        return None
    kept = group[rows]
    return (np.cumsum(np.bincount(kept) > 0) - 1)[kept]
