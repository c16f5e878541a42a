"""How the effect moves with features that the caller names, measured on all units."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from liftgrove.effects.results import Fit
from liftgrove.errors import LimitError
from liftgrove.experiment import Features
from liftgrove.inference.averages import overlap_tilt
from liftgrove.inference.groups import effect_scores
from liftgrove.inference.projection import project
from liftgrove.inference.questions import (
    ProjectionQuestion,
    RankingQuestion,
    feature_positions,
    metric_position,
    ranked_position,
)
from liftgrove.inference.rate import rate, unavailable_rate
from liftgrove.inference.results import Projection, Rate
from liftgrove.inference.scores import metric_scores
from liftgrove.inference.terms import terms_of

MAX_PROJECTION_CELLS = 500_000_000  # units x terms: 4 GB


@dataclass(frozen=True, kw_only=True)
class ArmRate(Rate):
    arm: str


@dataclass(frozen=True)
class FeatureRanking:
    """RATE on the units that have the feature, with its `first` values ranked first."""

    metric: str
    feature: str
    first: Literal["high", "low"]
    effects: tuple[ArmRate, ...]


@dataclass(frozen=True, kw_only=True)
class ArmProjection(Projection):
    arm: str


@dataclass(frozen=True)
class FeatureProjection:
    metric: str
    features: tuple[str, ...]
    target: Literal["everyone", "overlap"]
    effects: tuple[ArmProjection, ...]


def rank_by_feature(fit: Fit, question: RankingQuestion) -> FeatureRanking:
    experiment = fit.experiment
    metric = metric_position(question.metric, [metric.name for metric in experiment.metrics])
    values = experiment.features.values[
        ranked_position(question.feature, experiment.features.columns)
    ]
    rows = np.flatnonzero(~np.isnan(values))
    scores = metric_scores(experiment, fit.nuisance, metric).take(rows)
    priority = values[rows] if question.first == "high" else -values[rows]

    def measure(arm: int) -> ArmRate:
        if reason := scores.contrast(arm).reason:
            found = unavailable_rate(len(rows), reason)
        else:
            found = rate(effect_scores(scores, arm), priority, scores.weight, scores.cluster)
        return ArmRate(**vars(found), arm=experiment.arms[arm])

    effects = tuple(map(measure, range(1, len(experiment.arms))))
    name = experiment.metrics[metric].name
    return FeatureRanking(name, question.feature, question.first, effects)


def project_on_features(fit: Fit, question: ProjectionQuestion) -> FeatureProjection:
    experiment, columns = fit.experiment, fit.experiment.features.columns
    metric = metric_position(question.metric, [metric.name for metric in experiment.metrics])
    positions = feature_positions(question.features, columns, "features")
    features = Features(tuple(columns[i] for i in positions), experiment.features.values[positions])
    rows = np.arange(experiment.rows)
    if question.missing == "drop":
        rows = rows[~np.isnan(features.values).any(axis=0)]
        features = features.take(rows)
    terms = terms_of(features)
    if len(rows) * len(terms) > MAX_PROJECTION_CELLS:
        detail = f"{len(terms)} terms are too many for {len(rows):,} units. Name fewer features."
        raise LimitError("too_many_terms", detail, "features")
    scores = metric_scores(experiment, fit.nuisance, metric).take(rows)
    tests = len(terms) * (len(experiment.arms) - 1)

    def measure(arm: int) -> ArmProjection:
        weight = scores.weight
        if question.target == "overlap":
            weight = weight * overlap_tilt(fit.nuisance, arm)[rows]
        if reason := scores.contrast(arm).reason:
            found = Projection(len(rows), (), reason)
        else:
            own = effect_scores(scores, arm)
            found = project(own, features, terms, weight, scores.cluster, tests=tests)
        return ArmProjection(**vars(found), arm=experiment.arms[arm])

    effects = tuple(map(measure, range(1, len(experiment.arms))))
    name = experiment.metrics[metric].name
    return FeatureProjection(name, tuple(features.names), question.target, effects)
