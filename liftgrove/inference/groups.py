"""Whether two groups of units differ in their effect.

With rare events or heavy tails, a group or a small arm that happens to hold no large outcome has
both a wrong mean and a tiny sandwich error. So a claim rests on a guarded error, the largest of
three: the sandwich error, the error with noise pooled over arms, and that pooled over groups too.
"""

import math
from collections.abc import Iterable

import numpy as np

from liftgrove.arrays import Bools, Floats, Ints
from liftgrove.folds import cluster_sums
from liftgrove.inference.estimate import Estimate
from liftgrove.inference.results import SIGNIFICANCE
from liftgrove.inference.scores import Scores

ROUNDING = 1e-9  # relative differences below this are taken for rounding error


def varies(values: Floats) -> bool:
    if len(values) == 0:
        return False
    low, high = values.min(), values.max()
    return bool(high - low > ROUNDING * max(abs(low), abs(high)))


def bonferroni(p_value: float | None, tests: float) -> float | None:
    return None if p_value is None else min(1.0, p_value * tests)


def smallest(p_values: Iterable[float | None]) -> float | None:
    return min((p_value for p_value in p_values if p_value is not None), default=None)


def significant(p_value: float | None) -> bool:
    return p_value is not None and p_value < SIGNIFICANCE


def effect_scores(scores: Scores, arm: int) -> Floats:
    """One number per unit, whose mean over any units estimates their effect."""
    additive = scores.additive()
    return additive[:, arm] - additive[:, 0]


def arm_pooling(assigned: Ints, arm: int) -> Floats:
    """Factors on units' squared influences, under which each arm's noise speaks for both."""
    counts = np.bincount(assigned, minlength=arm + 1).clip(1)
    factors = np.ones(len(counts))
    factors[[0, arm]] = counts[0] / counts[arm], counts[arm] / counts[0]
    return factors[assigned]


def effect_gap(scores: Scores, arm: int, first: Bools, second: Bools) -> Estimate:
    """The effect of `arm` in one group less that in another, which shares no unit with it."""
    gap, size = 0.0, 0.0
    influence = np.zeros(len(scores.arm))
    noise, squared_weight, inverse_size = 0.0, 0.0, 0.0
    fewest = math.inf
    for sign, members in ((1, first), (-1, second)):
        rows = np.flatnonzero(members)
        group = scores.take(rows)
        effect = group.contrast(arm)
        if effect.estimate is None:
            return effect
        (mean, own), (control_mean, control_own) = group.mean(arm), group.mean(0)
        own -= control_own
        clusters = max(_effective_clusters(group.weight, group.cluster), 2.0)
        gap += sign * effect.estimate
        own_noise, shared_noise = float(own @ own), float(own**2 @ arm_pooling(group.arm, arm))
        inflation = shared_noise / own_noise if shared_noise > own_noise else 1.0
        influence[rows] = sign * own * math.sqrt(inflation * clusters / (clusters - 1))
        total, squares = group.weight.sum(), float(group.weight @ group.weight)
        noise += own_noise * total**2
        squared_weight += squares
        inverse_size += squares / total**2
        fewest = min(fewest, clusters)
        size = max(size, abs(mean), abs(control_mean))
    sandwich = np.linalg.norm(cluster_sums(influence, scores.cluster))
    pooled = math.sqrt(noise / squared_weight * inverse_size)
    return Estimate.of(gap, max(float(sandwich), pooled, ROUNDING * size), fewest - 1)


def _effective_clusters(weight: Floats, cluster: Ints | None) -> float:
    """Kish's count: how many equal clusters would hold as much information."""
    sizes = cluster_sums(weight, cluster)
    return float(sizes.sum() ** 2 / (sizes @ sizes))
