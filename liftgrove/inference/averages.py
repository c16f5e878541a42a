"""Average effects: raw and adjusted, absolute and relative, on everyone and on each population."""

import math
from dataclasses import replace

import numpy as np

from liftgrove.arrays import Bools, Floats
from liftgrove.effects.results import Nuisance, OutcomeFit
from liftgrove.experiment import Experiment
from liftgrove.folds import cluster_sums
from liftgrove.inference.estimate import Estimate, from_influence
from liftgrove.inference.pair import pair_of
from liftgrove.inference.regression import Errors, regress
from liftgrove.inference.results import ArmEffect, MetricEffects
from liftgrove.inference.scores import Scores, arm_means, arm_scores, metric_scores


def metric_effects(experiment: Experiment, nuisance: Nuisance, metric: int) -> MetricEffects:
    observed, scores = experiment.metrics[metric], metric_scores(experiment, nuisance, metric)
    raw, uncapped = raw_scores(experiment, metric), _uncapped(experiment, nuisance, metric, scores)

    def effect(arm: int) -> ArmEffect:
        ate = scores.contrast(arm)
        populations = [ate] * 3  # whatever rules out the average rules out these too
        if ate.estimate is not None:
            populations = [
                effect_on_arm(experiment, nuisance, metric, arm, population=arm),
                effect_on_arm(experiment, nuisance, metric, arm, population=0),
                overlap_effect(experiment, nuisance, metric, arm),
            ]
        return ArmEffect(
            arm=experiment.arms[arm],
            units=int(np.count_nonzero(experiment.arm == arm)),
            ate=ate,
            raw=raw.contrast(arm),
            relative_lift=relative_lift(scores, arm, ate),
            control_mean=arm_mean(scores, 0),
            arm_mean=arm_mean(scores, arm),
            on_treated=populations[0],
            on_controls=populations[1],
            on_overlap=populations[2],
            uncapped=None if uncapped is None else uncapped.contrast(arm),
        )

    effects = tuple(effect(arm) for arm in range(1, len(experiment.arms)))
    return MetricEffects(
        observed.name, observed.kind, observed.role, observed.lower_is_better, observed.cap, effects
    )


def raw_scores(experiment: Experiment, metric: int, propensity: Floats | None = None) -> Scores:
    """Scores whose means are each arm's plain mean, or its mean weighted by 1 / `propensity`."""
    observed = experiment.metrics[metric]
    member = (experiment.arm[:, None] == np.arange(len(experiment.arms))).astype(np.float64)
    if propensity is not None:
        np.divide(member, propensity, out=member, where=member > 0)
    size = member if observed.denominator is None else member * observed.denominator[:, None]
    values = member * observed.values[:, None]
    return Scores(values, experiment.arm, experiment.weight, experiment.cluster, size)


def arm_mean(scores: Scores, arm: int) -> float | None:
    with np.errstate(divide="ignore", invalid="ignore"):
        mean, _ = scores.mean(arm)
    return mean if math.isfinite(mean) and (scores.arm == arm).any() else None


def relative_lift(scores: Scores, arm: int, effect: Estimate) -> Estimate:
    """`effect` over the size of the control's mean, with the delta method's error."""
    if effect.estimate is None:
        return effect
    (mean, influence), (base, base_influence) = scores.mean(arm), scores.mean(0)
    low, high = from_influence(base, base_influence, scores.cluster).interval(0.95)
    if low <= 0 <= high:
        return Estimate.unavailable("The control's mean is too close to zero to divide by.")
    lift_influence = (influence - mean / base * base_influence) / abs(base)
    return from_influence((mean - base) / abs(base), lift_influence, scores.cluster)


def effect_on_arm(
    experiment: Experiment, nuisance: Nuisance, metric: int, arm: int, population: int
) -> Estimate:
    """The effect of `arm` on the units that got the arm `population`."""
    observed, fitted = experiment.metrics[metric], nuisance.metrics[metric]
    members = experiment.arm == population
    share = experiment.weight * members / (experiment.weight @ members)
    stand_in = [_stand_in(experiment, nuisance, side, members, population) for side in (0, arm)]

    def parts(outcome: Floats, fit: OutcomeFit) -> tuple[Floats, Floats]:
        """Each unit's fitted means and weighted residuals under the two arms, as (2, units)."""
        means = arm_means(fit, nuisance.propensity).T[[0, arm]]
        return means, np.stack(stand_in) * (outcome - means)

    means, residuals = parts(observed.values, fitted.values)
    if observed.denominator is not None and fitted.denominator is not None:
        sizes, size_residuals = parts(observed.denominator, fitted.denominator)
        values, size = (share * means + residuals).T, (share * sizes + size_residuals).T
        side = np.where(experiment.arm == 0, 0, np.where(experiment.arm == arm, 1, -1))
        return Scores(values, side, np.ones(len(side)), experiment.cluster, size).contrast(1)

    fitted_effect, correction = means[1] - means[0], residuals[1] - residuals[0]
    plug_in = share @ fitted_effect
    noise = from_influence(plug_in + correction.sum(), correction, experiment.cluster)
    if noise.estimate is None or noise.se is None or noise.degrees_of_freedom is None:
        return noise
    spread = np.linalg.norm(cluster_sums(share * (fitted_effect - plug_in), experiment.cluster))
    return Estimate.of(noise.estimate, math.hypot(noise.se, spread), noise.degrees_of_freedom)


def _stand_in(
    experiment: Experiment, nuisance: Nuisance, arm: int, members: Bools, population: int
) -> Floats:
    """Weights of sum 1 under which the units of `arm` resemble `members`."""
    weight = experiment.weight * (members if arm == population else experiment.arm == arm)
    if arm != population:
        chances = nuisance.propensity
        np.divide(weight * chances[:, population], chances[:, arm], out=weight, where=weight > 0)
    return weight / weight.sum()


def overlap_effect(experiment: Experiment, nuisance: Nuisance, metric: int, arm: int) -> Estimate:
    """The effect with each unit weighted by how uncertain its arm was."""
    if experiment.metrics[metric].denominator is not None:
        weight = experiment.weight * overlap_tilt(nuisance, arm)
        return replace(metric_scores(experiment, nuisance, metric), weight=weight).contrast(arm)
    pair = pair_of(experiment, nuisance, arm, metric)
    columns = [np.ones(len(pair.rows)), pair.centred_treatment]
    errors: Errors = "HC3" if pair.cluster is None else "HC1"
    return regress(columns, pair.centred_outcome, pair.weight, pair.cluster, errors).slope(1)


def overlap_tilt(nuisance: Nuisance, arm: int) -> Floats:
    """e·(1 - e), generalised to one pair among several arms."""
    control, treated = nuisance.propensity[:, 0], nuisance.propensity[:, arm]
    return control * treated / (control + treated)


def _uncapped(
    experiment: Experiment, nuisance: Nuisance, metric: int, capped: Scores
) -> Scores | None:
    values, fitted = experiment.metrics[metric].uncapped, nuisance.metrics[metric].uncapped
    if values is None or fitted is None:
        return None
    return replace(capped, values=arm_scores(values, experiment.arm, fitted, nuisance.propensity))
