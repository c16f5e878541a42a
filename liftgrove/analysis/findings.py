"""The inference that is part of every fit."""

from dataclasses import dataclass

from liftgrove.effects.results import Fit
from liftgrove.inference.averages import metric_effects
from liftgrove.inference.design_based import arm_design_based
from liftgrove.inference.heterogeneity import arm_heterogeneity, heterogeneity
from liftgrove.inference.pair import pair_of
from liftgrove.inference.results import (
    ArmEffect,
    DesignBased,
    Heterogeneity,
    MetricEffects,
    Robustness,
    Subgroups,
    Target,
)
from liftgrove.inference.robustness import arm_robustness
from liftgrove.inference.scores import metric_scores
from liftgrove.inference.subgroups import arm_p_value, honest_subgroups
from liftgrove.inference.terms import terms_of
from liftgrove.threads import one_blas_thread


@dataclass(frozen=True)
class Findings:
    """`metrics` follows `Experiment.metrics`. The other parts are about the primary metric."""

    metrics: tuple[MetricEffects, ...]
    robustness: Robustness
    subgroups: Subgroups
    heterogeneity: Heterogeneity
    design_based: DesignBased | None

    @property
    def effects(self) -> tuple[ArmEffect, ...]:
        """The primary metric's average effects, one for each treated arm."""
        return self.metrics[0].effects


@one_blas_thread()
def find(
    fit: Fit, *, population_share: float | None = None, robustness_target: Target = "everyone"
) -> Findings:
    experiment, nuisance = fit.experiment, fit.nuisance
    primary = experiment.metrics[0].name
    metrics = tuple(metric_effects(experiment, nuisance, m) for m in range(len(experiment.metrics)))
    subgroups = honest_subgroups(fit)
    scores, terms = metric_scores(experiment, nuisance), terms_of(experiment.features)

    robustness, variation, design_based = [], [], []
    for arm, label in enumerate(experiment.arms[1:], start=1):
        pair = pair_of(experiment, nuisance, arm)
        robustness.append(arm_robustness(experiment, pair, label, terms, robustness_target))
        subgroup_p_value = arm_p_value(subgroups.effects[arm - 1])
        variation.append(arm_heterogeneity(fit, scores, pair, arm, terms, subgroup_p_value))
        if population_share is not None:
            design_based.append(arm_design_based(experiment, pair, label, terms, population_share))
    return Findings(
        metrics,
        Robustness(primary, robustness_target, tuple(robustness)),
        subgroups,
        heterogeneity(fit, variation),
        None
        if population_share is None
        else DesignBased(primary, population_share, tuple(design_based)),
    )
