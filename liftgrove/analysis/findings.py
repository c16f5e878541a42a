"""The inference that is part of every fit."""

from dataclasses import dataclass

from liftgrove.effects.results import Fit
from liftgrove.inference.results import (
    ArmEffect,
    DesignBased,
    Heterogeneity,
    MetricEffects,
    Robustness,
    Subgroups,
    Target,
)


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


def find(
    fit: Fit, *, population_share: float | None = None, robustness_target: Target = "everyone"
) -> Findings:
    raise NotImplementedError
