"""Score tests of whether an effect moves with something that was fixed before the outcomes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from scipy.special import chdtrc, ndtri, stdtr

from liftgrove.arrays import Floats
from liftgrove.experiment import Features
from liftgrove.folds import cluster_sums
from liftgrove.inference.groups import ROUNDING, arm_pooling, effect_scores
from liftgrove.inference.scores import Scores
from liftgrove.inference.terms import Term
from liftgrove.threads import parallel_map
from liftgrove.trees.bins import MISSING_BIN, bin_numbers, cut_points

RANK_BINS = 32
RANK_SAMPLE = 10_000
CORRELATION_SAMPLE = 2_000
PARALLEL_ROWS = 20_000
BEND_SHARE = 0.2  # of a feature's chance of a false alarm: most real effects are monotone


class ScoreTest:
    """The covariance of effect scores with a direction, under the null of one constant effect.

    Its error is guarded as in `groups`.
    """

    def __init__(self, scores: Scores, arm: int) -> None:
        self.weight, self.cluster = scores.weight / scores.weight.sum(), scores.cluster
        effects = effect_scores(scores, arm)
        self.deviation = self.weight * (effects - self.weight @ effects)
        squares, squared_weight = self.deviation**2, self.weight**2
        rounding = ROUNDING * np.abs(scores.additive()[:, [0, arm]]).max()
        noise = max(squares.sum() / squared_weight.sum(), rounding**2)
        self.pooled = np.stack([squares * arm_pooling(scores.arm, arm), noise * squared_weight])
        self.size = cluster_sums(squares, self.cluster)
        self.degrees_of_freedom = max(len(self.size) - 1, 1)

    def statistic(self, direction: Floats) -> tuple[float, Floats]:
        """The t statistic, and each cluster's part in it."""
        centred = direction - self.weight @ direction
        parts = cluster_sums(centred * self.deviation, self.cluster)
        variance = max(parts @ parts, *(self.pooled @ np.square(centred)))
        return (float(parts.sum() / math.sqrt(variance)) if variance else 0.0), parts

    def upper_tail(self, statistic: float) -> float:
        return float(stdtr(self.degrees_of_freedom, -statistic))


@dataclass(frozen=True)
class Trends:
    """`by_feature` maps a feature's position to a p-value that is corrected within it only."""

    by_feature: dict[int, float]
    any_feature: float
    all_features: float


@dataclass(frozen=True)
class _Slope:
    p_value: float
    sample: Floats  # some clusters' parts, from which slopes' correlations are estimated


def feature_trends(test: ScoreTest, features: Features, terms: Sequence[Term]) -> Trends:
    """Each feature's slope and bend in rank, its levels and its missingness, alone and jointly."""
    # Clusters are drawn in proportion to their noise, so that rare large outcomes are not missed.
    reached = np.cumsum(test.size)
    drawn = np.searchsorted(reached, reached[-1] * np.linspace(0, 1, CORRELATION_SAMPLE + 2)[1:-1])
    drawn_size = np.maximum(np.sqrt(test.size[drawn]), np.finfo(float).tiny)

    def one_feature(own_terms: list[Term]) -> tuple[float, list[_Slope]]:
        slopes, bends = [], []
        for term in own_terms:
            for order, direction in enumerate(_directions(term, features.values[term.position])):
                statistic, parts = test.statistic(direction)
                p_value = 2 * test.upper_tail(abs(statistic))
                if order == 0:
                    slopes.append(_Slope(p_value, parts[drawn] / drawn_size))
                else:
                    bends.append(p_value)
        best = min(slope.p_value for slope in slopes) * len(slopes)
        if bends:
            best = min(best / (1 - BEND_SHARE), min(bends) / BEND_SHARE)
        return min(best, 1.0), slopes

    grouped = {key: list(own) for key, own in groupby(terms, lambda term: term.position)}
    each = parallel_map if len(test.weight) >= PARALLEL_ROWS else map
    found = list(each(one_feature, grouped.values()))
    by_feature = {position: p_value for position, (p_value, _) in zip(grouped, found, strict=True)}
    any_feature = min(1.0, min(by_feature.values()) * len(by_feature))
    return Trends(by_feature, any_feature, _joint([slope for _, own in found for slope in own]))


def _directions(term: Term, values: Floats) -> Iterator[Floats]:
    """A flag itself; or a number's rank, and then its distance from the middle rank."""
    if term.kind != "value":
        yield term.column(values)
        return
    cuts = cut_points(values[:: max(1, len(values) // RANK_SAMPLE)], RANK_BINS)
    if len(cuts) < 2:
        yield term.standardised(values)
        return
    bins = bin_numbers(values.copy(), cuts).astype(np.int64)
    share = np.bincount(bins).astype(np.float64)
    share[MISSING_BIN] = 0
    share /= share.sum()
    rank = np.cumsum(share) - share / 2 - 0.5
    for by_bin in (rank, rank**2 - share @ rank**2):
        yield np.append(0.0, by_bin[MISSING_BIN + 1 :])[bins]


def _joint(slopes: Sequence[_Slope]) -> float:
    """The sum of squared z statistics, against a scaled chi-squared with its mean and variance."""
    p_values = np.array([slope.p_value for slope in slopes])
    total = np.square(ndtri(np.maximum(p_values / 2, np.finfo(float).tiny))).sum()
    sample = np.array([slope.sample for slope in slopes])
    sample /= np.maximum(np.linalg.norm(sample, axis=1, keepdims=True), np.finfo(float).tiny)
    inflation = max(np.square(sample @ sample.T).sum() / len(slopes), 1.0)
    return float(chdtrc(len(slopes) / inflation, total / inflation))
