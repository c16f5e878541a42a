"""Rank-weighted average treatment effects (RATE), with analytic errors.

Each error is the infinitesimal jackknife: a unit's influence is the derivative of the estimate
with respect to its weight, which includes its pull on everyone else's rank.
"""

from dataclasses import dataclass

import numpy as np

from liftgrove.arrays import Floats, Ints
from liftgrove.inference.estimate import Estimate, from_influence
from liftgrove.inference.results import Rate, TocPoint

TOC_POINTS = 20


@dataclass(frozen=True)
class _Ranking:
    """Units by falling priority. `score` is centred, `tie` numbers the runs of equal priority."""

    score: Floats
    weight: Floats
    tie: Ints
    cluster: Ints | None

    def tie_means(self, values: Floats) -> Floats:
        if self.tie[-1] == len(self.tie) - 1:
            return values
        totals = np.bincount(self.tie, self.weight * values)
        return (totals / np.bincount(self.tie, self.weight))[self.tie]

    def estimate(self, value: float, derivative: Floats) -> Estimate:
        influence = self.weight * (derivative - self.weight @ derivative)
        return from_influence(value, influence, self.cluster)


def rate(effect_scores: Floats, priority: Floats, weight: Floats, cluster: Ints | None) -> Rate:
    """`priority` must not depend on the outcomes behind `effect_scores`. Higher comes first."""
    units = len(priority)
    if units < 2 or priority.min() == priority.max():
        return unavailable_rate(units, "Every unit has the same priority, so none comes first.")
    order = np.argsort(-priority, kind="stable")
    ranked, share = priority[order], weight[order] / weight.sum()
    ranking = _Ranking(
        score=effect_scores[order] - share @ effect_scores[order],
        weight=share,
        tie=np.cumsum(np.append(False, ranked[1:] != ranked[:-1])),
        cluster=None if cluster is None else cluster[order],
    )
    return Rate(units, *_areas(ranking), _curve(ranking))


def unavailable_rate(units: int, reason: str) -> Rate:
    return Rate(units, Estimate.unavailable(reason), Estimate.unavailable(reason), ())


def _areas(ranking: _Ranking) -> tuple[Estimate, Estimate]:
    weight = ranking.weight
    tied_score, reached = ranking.tie_means(ranking.score), np.cumsum(weight)
    toc = np.cumsum(weight * tied_score) / reached

    def from_here_on(terms: Floats) -> Floats:
        return np.cumsum(terms[::-1])[::-1]

    def estimate(value: float, score_factor: Floats, rank_shift: Floats) -> Estimate:
        within_tie = (ranking.score - tied_score) * ranking.tie_means(score_factor)
        of_tie = ranking.tie_means(tied_score * score_factor + rank_shift)
        return ranking.estimate(value, within_tie + of_tie)

    autoc_factor = from_here_on(weight / reached) - 1
    autoc = estimate(float(weight @ toc), autoc_factor, toc - from_here_on(weight * toc / reached))
    qini_factor = from_here_on(weight) - weight @ reached
    return autoc, estimate(float(weight @ (reached * toc)), qini_factor, reached * toc)


def _curve(ranking: _Ranking) -> tuple[TocPoint, ...]:
    """Each point's error takes its group as given. A tie across the boundary counts in part."""
    weight, score = ranking.weight, ranking.score
    size = np.bincount(ranking.tie, weight)
    before = np.cumsum(size) - size
    points = []
    for share in np.arange(1, TOC_POINTS) / TOC_POINTS:
        inside = np.clip((share - before) / size, 0, 1)
        if len(inside) < len(weight):
            inside = inside[ranking.tie]
        gain = (weight * inside) @ score / share
        derivative = inside * (score - gain) / share - score
        points.append(TocPoint(float(share), ranking.estimate(gain, derivative)))
    return (*points, TocPoint(1.0, ranking.estimate(0.0, np.zeros(len(weight)))))
