"""An estimate with its uncertainty."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtr, stdtrit

from liftgrove.arrays import Floats, Ints
from liftgrove.folds import cluster_sums

CONFIDENCE = 0.95


def critical_value(degrees_of_freedom: float, level: float = CONFIDENCE) -> float:
    """The half-width of a two-sided interval, in standard errors."""
    return float(stdtrit(degrees_of_freedom, (1 + level) / 2))


@dataclass(frozen=True)
class Estimate:
    """A 95% interval and a two-sided p-value against zero, or nulls and the reason for them."""

    estimate: float | None
    se: float | None
    ci_low: float | None
    ci_high: float | None
    p_value: float | None
    degrees_of_freedom: float | None = None
    reason: str | None = None

    @classmethod
    def of(cls, estimate: float, se: float, degrees_of_freedom: float) -> Self:
        estimate, se = float(estimate), float(se)
        if degrees_of_freedom < 1 or not math.isfinite(estimate + se):
            return cls.unavailable("There are too few independent units to estimate this.")
        margin = critical_value(degrees_of_freedom) * se
        p_value = 2 * stdtr(degrees_of_freedom, -abs(estimate) / se) if se else estimate == 0
        low, high = estimate - margin, estimate + margin
        return cls(estimate, se, low, high, float(p_value), float(degrees_of_freedom))

    @classmethod
    def unavailable(cls, reason: str) -> Self:
        return cls(None, None, None, None, None, reason=reason)

    def interval(self, level: float) -> tuple[float, float]:
        """The two-sided interval at another level; the whole line if there is no estimate."""
        if self.estimate is None or self.se is None or self.degrees_of_freedom is None:
            return -math.inf, math.inf
        margin = critical_value(self.degrees_of_freedom, level) * self.se
        return self.estimate - margin, self.estimate + margin


def from_influence(estimate: float, influence: Floats, cluster: Ints | None) -> Estimate:
    """The estimate whose error is the sum of `influence`, on J - 1 degrees of freedom."""
    sums = cluster_sums(influence, cluster)
    clusters = len(sums)
    variance = clusters / max(clusters - 1, 1) * np.square(sums).sum()
    return Estimate.of(estimate, math.sqrt(variance), clusters - 1)
