"""The inference that is part of every fit."""

from dataclasses import dataclass
from functools import partial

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
from liftgrove.inference.terms import Term, terms_of
from liftgrove.threads import meanwhile, one_blas_thread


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
    primary, terms = experiment.metrics[0].name, terms_of(experiment.features)
    with meanwhile(partial(_who_responds, fit, terms)) as responders:
        metrics = [metric_effects(experiment, nuisance, m) for m in range(len(experiment.metrics))]
        robustness, design_based = [], []
        for arm, label in enumerate(experiment.arms[1:], start=1):
            pair = pair_of(experiment, nuisance, arm)
            robustness.append(arm_robustness(experiment, pair, label, terms, robustness_target))
            if population_share is not None:
                found = arm_design_based(experiment, pair, label, terms, population_share)
                design_based.append(found)
        subgroups, variation = responders()
    return Findings(
        tuple(metrics),
        Robustness(primary, robustness_target, tuple(robustness)),
        subgroups,
        variation,
        None
        if population_share is None
        else DesignBased(primary, population_share, tuple(design_based)),
    )


def _who_responds(fit: Fit, terms: list[Term]) -> tuple[Subgroups, Heterogeneity]:
    experiment, nuisance = fit.experiment, fit.nuisance
    subgroups, scores = honest_subgroups(fit), metric_scores(experiment, nuisance)
    by_arm = [
        arm_heterogeneity(
            fit, scores, pair_of(experiment, nuisance, arm), arm, terms, arm_p_value(leaves)
        )
        for arm, leaves in enumerate(subgroups.effects, start=1)
    ]
    return subgroups, heterogeneity(fit, by_arm)
