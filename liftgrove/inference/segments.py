"""Segments that the caller defines: their effects, and plain differences between them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from liftgrove.arrays import Bools, Ints
from liftgrove.conditions import Condition, describe, match_all
from liftgrove.effects.results import Fit, MetricFit, Nuisance, OutcomeFit
from liftgrove.errors import InputError
from liftgrove.experiment import Experiment, Features
from liftgrove.inference.averages import arm_mean, metric_effects, raw_scores
from liftgrove.inference.design_based import UNEQUAL_WEIGHTS
from liftgrove.inference.estimate import Estimate
from liftgrove.inference.groups import bonferroni, effect_gap, significant
from liftgrove.inference.questions import (
    DifferenceQuestion,
    Segment,
    SegmentQuestion,
    metric_position,
)
from liftgrove.inference.results import ArmEffect
from liftgrove.inference.scores import metric_scores


@dataclass(frozen=True, kw_only=True)
class SegmentArm(ArmEffect):
    """`adjusted_p_value` is that of `versus_rest`, corrected for all segments and arms asked."""

    versus_rest: Estimate
    adjusted_p_value: float | None
    differs: bool


@dataclass(frozen=True)
class SegmentEffects:
    name: str
    rule: str
    conditions: tuple[Condition, ...]
    units: int
    share: float
    effects: tuple[SegmentArm, ...]


@dataclass(frozen=True)
class Segments:
    """Measured on all units, which is valid only for segments chosen without seeing effects."""

    metric: str
    segments: tuple[SegmentEffects, ...]


@dataclass(frozen=True)
class Difference:
    """A gap in the mean outcome, with arms as they were assigned. It is not a causal effect.

    `descriptive` is the gap in the population. `conventional` assumes an endless population, and
    bounds the error of the gap averaged over other assignments.
    """

    name: str
    versus: str
    units: int
    versus_units: int
    mean: float | None
    versus_mean: float | None
    descriptive: Estimate
    conventional: Estimate


@dataclass(frozen=True)
class Differences:
    metric: str
    population_share: float
    differences: tuple[Difference, ...]


def segment_effects(fit: Fit, question: SegmentQuestion) -> Segments:
    experiment = fit.experiment
    metric = metric_position(question.metric, [metric.name for metric in experiment.metrics])
    scores = metric_scores(experiment, fit.nuisance, metric)
    tests = len(question.segments) * (len(experiment.arms) - 1)

    def measure(segment: Segment) -> SegmentEffects:
        members = match_all(segment.conditions, experiment.features)
        rows = np.flatnonzero(members)
        effects = []
        for arm, effect in enumerate(metric_effects(*_part(fit, metric, rows), 0).effects, start=1):
            gap = effect_gap(scores, arm, members, ~members)
            p_value = bonferroni(gap.p_value, tests)
            differs = significant(p_value)
            effects.append(
                SegmentArm(
                    **vars(effect), versus_rest=gap, adjusted_p_value=p_value, differs=differs
                )
            )
        share = float(experiment.weight[rows].sum() / experiment.weight.sum())
        rule = describe(segment.conditions)
        return SegmentEffects(
            _name(segment), rule, segment.conditions, len(rows), share, tuple(effects)
        )

    return Segments(experiment.metrics[metric].name, tuple(map(measure, question.segments)))


def _part(fit: Fit, metric: int, rows: Ints) -> tuple[Experiment, Nuisance]:
    """Some units' one metric, with its fitted values and no features."""
    no_features = Features((), np.empty((0, fit.experiment.rows)))
    whole = replace(fit.experiment, features=no_features, metrics=(fit.experiment.metrics[metric],))
    fitted = {
        name: OutcomeFit(column.baseline[rows], column.effect[rows])
        for name, column in vars(fit.nuisance.metrics[metric]).items()
        if column is not None
    }
    return whole.take(rows), Nuisance(fit.nuisance.propensity[rows], (MetricFit(**fitted),))


def descriptive_differences(experiment: Experiment, question: DifferenceQuestion) -> Differences:
    """With clusters, the population share is the share of whole clusters."""
    metric = metric_position(question.metric, [metric.name for metric in experiment.metrics])
    versus, features = question.versus, experiment.features

    def measure(segment: Segment) -> Difference:
        members = match_all(segment.conditions, features)
        others = ~members if versus is None else match_all(versus.conditions, features)
        if (members & others).any():
            detail = f"Some units are both in `{_name(segment)}` and in `versus`. Keep them apart."
            raise InputError("overlapping_segments", detail, "versus")
        scores = raw_scores(_as_arms(experiment, others, members), metric)
        scores = scores.take(np.flatnonzero(members | others))
        conventional = scores.contrast(1)
        if conventional.estimate is None:
            conventional = Estimate.unavailable("A group has too few units or clusters.")
        return Difference(
            name=_name(segment),
            versus="all other units" if versus is None else _name(versus),
            units=int(members.sum()),
            versus_units=int(others.sum()),
            mean=arm_mean(scores, 1),
            versus_mean=arm_mean(scores, 0),
            descriptive=_in_population(conventional, question.population_share, experiment),
            conventional=conventional,
        )

    differences = tuple(map(measure, question.segments))
    return Differences(experiment.metrics[metric].name, question.population_share, differences)


def _as_arms(experiment: Experiment, first: Bools, second: Bools) -> Experiment:
    group = np.where(first, 0, np.where(second, 1, -1))
    return replace(experiment, arms=("first", "second"), arm=group)


def _in_population(gap: Estimate, population_share: float, experiment: Experiment) -> Estimate:
    if gap.estimate is None or gap.se is None or gap.degrees_of_freedom is None:
        return gap
    if np.ptp(experiment.weight):
        return Estimate.unavailable(UNEQUAL_WEIGHTS)
    se = gap.se * math.sqrt(1 - population_share)
    return Estimate.of(gap.estimate, se, gap.degrees_of_freedom)


def _name(segment: Segment) -> str:
    return segment.name or describe(segment.conditions)
