"""Whether an effect varies, and how.

Whatever ranks units by a fitted effect uses the discovery half's model and is measured on the
confirmation half. Whatever depends on features alone uses all units.
"""

from collections.abc import Sequence

import numpy as np

from liftgrove.arrays import Floats
from liftgrove.effects.results import Fit
from liftgrove.inference.groups import bonferroni, effect_scores, significant, smallest, varies
from liftgrove.inference.pair import Pair
from liftgrove.inference.profiles import along_feature, by_quantile
from liftgrove.inference.projection import NO_PREDICTED_VARIATION, calibrate, project
from liftgrove.inference.rate import rate, unavailable_rate
from liftgrove.inference.results import (
    ArmHeterogeneity,
    CateSpread,
    FeatureEffect,
    Heterogeneity,
    HeterogeneityTest,
    Importance,
    Projection,
)
from liftgrove.inference.scores import Scores
from liftgrove.inference.terms import Term
from liftgrove.inference.trends import ScoreTest, Trends, feature_trends

# How the overall test shares out its chance of a false alarm. Each part finds what others miss:
# any shape that the model learned, one strong driver, many weak ones, and one odd segment.
TEST_SHARES = {"predicted_effect": 0.3, "any_feature": 0.3, "all_features": 0.3, "subgroups": 0.1}
SHOWN_FEATURES = 6
PROJECTED_TERMS = 12
HISTOGRAM_BARS = 30
PERCENTILES = (1, 5, 25, 50, 75, 95, 99)


def heterogeneity(fit: Fit, effects: Sequence[ArmHeterogeneity]) -> Heterogeneity:
    p_value = bonferroni(smallest(effect.test.p_value for effect in effects), len(effects))
    shares = map(Importance, fit.experiment.features.names, fit.importance.tolist())
    importance = tuple(sorted(shares, key=lambda item: -item.share))
    metric = fit.experiment.metrics[0].name
    return Heterogeneity(metric, significant(p_value), p_value, importance, tuple(effects))


def arm_heterogeneity(
    fit: Fit,
    scores: Scores,
    pair: Pair,
    arm: int,
    terms: Sequence[Term],
    subgroup_p_value: float | None,
) -> ArmHeterogeneity:
    """`subgroup_p_value` is corrected for this arm's leaves."""
    experiment, arms = fit.experiment, len(fit.experiment.arms) - 1
    features, cate = experiment.features, fit.cate[:, arm - 1]
    confirming = np.flatnonzero(~fit.discovery.rows)
    confirmation, predicted = scores.take(confirming), fit.discovery.cate[confirming, arm - 1]
    all_scores = effect_scores(scores, arm)

    parts: dict[str, float] = {}
    trends = Trends({}, 1.0, 1.0)
    reason = scores.contrast(arm).reason or (None if terms else "No feature varies.")
    if reason is None:
        trends = feature_trends(ScoreTest(scores, arm), features, terms)
        parts = {"any_feature": trends.any_feature, "all_features": trends.all_features}
    unranked = confirmation.contrast(arm).reason if varies(predicted) else NO_PREDICTED_VARIATION
    if unranked := reason or unranked:
        ranking = unavailable_rate(len(confirming), unranked)
    else:
        held_out = ScoreTest(confirmation, arm)
        parts["predicted_effect"] = held_out.upper_tail(held_out.statistic(predicted)[0])
        ranking = rate(all_scores[confirming], predicted, confirmation.weight, confirmation.cluster)
    if reason is None and subgroup_p_value is not None:
        parts["subgroups"] = subgroup_p_value
    p_value = smallest(bonferroni(p, 1 / TEST_SHARES[part]) for part, p in parts.items())

    shown = _shown_features(fit, trends)
    projection = Projection(experiment.rows, (), reason)
    if reason is None:
        projected, tests = _projected_terms(terms, shown), len(terms) * arms
        projection = project(
            all_scores, features, projected, scores.weight, scores.cluster, tests=tests
        )
    confirming_pair = pair.take(np.flatnonzero(~fit.discovery.rows[pair.rows]))
    return ArmHeterogeneity(
        arm=experiment.arms[arm],
        detected=significant(bonferroni(p_value, arms)),
        test=HeterogeneityTest(p_value, parts, reason),
        calibration=calibrate(confirming_pair, fit.discovery.cate[confirming_pair.rows, arm - 1]),
        projection=projection,
        rate=ranking,
        quantiles=by_quantile(confirmation, arm, predicted, features, confirming, terms),
        features=tuple(_feature_effect(fit, scores, arm, trends, position) for position in shown),
        spread=_spread(cate, scores.weight),
    )


def _shown_features(fit: Fit, trends: Trends) -> list[int]:
    """Features with a significant trend, then the others, each by falling importance."""

    def precedence(position: int) -> tuple[bool, float, float]:
        p_value = trends.by_feature[position]
        has_trend = significant(bonferroni(p_value, len(trends.by_feature)))
        return not has_trend, -fit.importance[position], p_value

    return sorted(trends.by_feature, key=precedence)[:SHOWN_FEATURES]


def _projected_terms(terms: Sequence[Term], shown: Sequence[int]) -> list[Term]:
    """Whole features, in order, for as long as they fit. The first always does."""
    projected: list[Term] = []
    for position in shown:
        own = [term for term in terms if term.position == position]
        if not projected or len(projected) + len(own) <= PROJECTED_TERMS:
            projected += own
    return projected


def _feature_effect(
    fit: Fit, scores: Scores, arm: int, trends: Trends, position: int
) -> FeatureEffect:
    features = fit.experiment.features
    column, values = features.columns[position], features.values[position]
    tests = len(trends.by_feature) * (len(fit.experiment.arms) - 1)
    p_value = bonferroni(trends.by_feature[position], tests)
    groups = along_feature(scores, arm, fit.cate[:, arm - 1], column, values)
    importance = float(fit.importance[position])
    return FeatureEffect(column.name, importance, groups, p_value, significant(p_value))


def _spread(cate: Floats, weight: Floats) -> CateSpread:
    """The outer bars of the histogram take in the last half percent on each side."""
    mean = float(np.average(cate, weights=weight))
    if not varies(cate):
        return CateSpread(mean, 0.0, {str(level): mean for level in PERCENTILES}, (), ())
    sd = float(np.sqrt(np.average((cate - mean) ** 2, weights=weight)))
    low, high, *values = np.percentile(
        cate,
        (0.5, 99.5, *PERCENTILES),
        weights=weight if np.ptp(weight) else None,
        method="inverted_cdf",
    ).tolist()
    if not varies(np.array([low, high])):
        low, high = float(cate.min()), float(cate.max())
    shares, edges = np.histogram(cate.clip(low, high), HISTOGRAM_BARS, (low, high), weights=weight)
    percentiles = dict(zip(map(str, PERCENTILES), values, strict=True))
    shares /= weight.sum()
    return CateSpread(mean, sd, percentiles, tuple(edges.tolist()), tuple(shares.tolist()))
