"""Errors for data that are a known share of a finite population (Abadie et al. 2020)."""

import math
from collections.abc import Sequence

import numpy as np

from liftgrove.arrays import Floats
from liftgrove.experiment import Experiment
from liftgrove.inference.estimate import Estimate
from liftgrove.inference.linear import OUTCOME, Controls, fit_linear, regression_weights
from liftgrove.inference.pair import Pair
from liftgrove.inference.regression import solve_normal
from liftgrove.inference.results import ArmDesignBased
from liftgrove.inference.terms import Term

UNITS_PER_TERM = 20  # the errors have no correction for fitted terms, so those must be few
UNEQUAL_WEIGHTS = "One population share cannot describe unequal sample weights."


def arm_design_based(
    experiment: Experiment, pair: Pair, label: str, terms: Sequence[Term], population_share: float
) -> ArmDesignBased:
    if pair.cluster is not None:
        return _unavailable(
            label, "Design-based errors need arms drawn unit by unit, not clusters."
        )
    if np.ptp(pair.weight):
        return _unavailable(label, UNEQUAL_WEIGHTS)
    return design_based_errors(
        label,
        Controls(experiment.features, terms, pair.rows),
        cause=pair.treated.astype(np.float64),
        outcome=pair.outcome,
        weight=regression_weights(experiment, pair, "everyone"),
        population_share=population_share,
        sample_share=len(pair.rows) / experiment.rows,
    )


def design_based_errors(
    label: str,
    attributes: Controls,
    *,
    cause: Floats,
    outcome: Floats,
    weight: Floats,
    population_share: float,
    sample_share: float = 1.0,
) -> ArmDesignBased:
    """`sample_share` is the part of the data in this regression: other arms were not drawn."""
    units = len(outcome)
    if units < UNITS_PER_TERM * attributes.width:
        return _unavailable(label, f"This needs {UNITS_PER_TERM} units for each term of the model.")
    fit = fit_linear(attributes, cause, outcome - outcome.mean(), weight)
    if fit is None:
        return _unavailable(label, "The features determine the treatment.")
    gram = attributes.gram(np.ones(units), fit.influence)
    moments = gram[:OUTCOME, OUTCOME]
    conventional = gram[OUTCOME, OUTCOME]
    explained = moments @ solve_normal(gram[:OUTCOME, :OUTCOME], moments)

    def estimate(variance: float) -> Estimate:
        return Estimate.of(fit.effect, math.sqrt(max(variance, 0)), units - attributes.width - 1)

    return ArmDesignBased(
        arm=label,
        in_sample=estimate(conventional - sample_share * explained),
        in_population=estimate(conventional - sample_share * population_share * explained),
        descriptive=estimate((1 - population_share) * conventional),
        conventional=estimate(conventional),
    )


def _unavailable(label: str, reason: str) -> ArmDesignBased:
    return ArmDesignBased(label, *[Estimate.unavailable(reason)] * 4)
