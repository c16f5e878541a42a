"""Two regressions that summarise effects: their best linear projection, and their calibration."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from liftgrove.arrays import Floats, Ints
from liftgrove.experiment import Features
from liftgrove.inference.estimate import Estimate
from liftgrove.inference.groups import bonferroni, varies
from liftgrove.inference.pair import Pair
from liftgrove.inference.regression import regress
from liftgrove.inference.results import Calibration, Coefficient, Projection
from liftgrove.inference.terms import Term

NO_PREDICTED_VARIATION = "The model of the discovery half predicts one effect for everyone."


def project(
    effect_scores: Floats,
    features: Features,
    terms: Sequence[Term],
    weight: Floats,
    cluster: Ints | None,
    *,
    tests: int,
) -> Projection:
    """Slopes in each term's own units. `tests` counts the terms that these were picked from."""
    units = len(effect_scores)
    if units < 2 * (len(terms) + 1):
        return Projection(units, (), "There are too few units for this many terms.")
    design = np.ones((len(terms) + 1, units))
    to_own_units = np.eye(len(design))
    for index, term in enumerate(terms, start=1):
        design[index] = term.standardised(features.values[term.position])
        to_own_units[[0, index], index] = -term.mean / term.sd, 1 / term.sd
    fit = regress(design, effect_scores, weight, cluster)

    coefficients = to_own_units @ np.nan_to_num(fit.coefficients)
    covariance, pooled = (
        to_own_units @ np.nan_to_num(matrix) @ to_own_units.T
        for matrix in (fit.covariance, fit.pooled)
    )
    coefficients[np.isnan(fit.coefficients)] = np.nan
    fit = replace(fit, coefficients=coefficients, covariance=covariance, pooled=pooled)
    slopes = (
        Coefficient(
            term.label,
            term.feature,
            fit.slope(index),
            bonferroni(fit.slope(index, guarded=True).p_value, tests),
        )
        for index, term in enumerate(terms, start=1)
    )
    return Projection(units, (Coefficient("intercept", None, fit.slope(0), None), *slopes))


def calibrate(pair: Pair, predicted: Floats) -> Calibration:
    """Regress the centred outcome on the mean prediction and on each unit's departure from it."""
    if min(pair.treated.sum(), (~pair.treated).sum()) < 2:
        return Calibration(*[Estimate.unavailable("There are too few units in an arm.")] * 2)
    mean = np.average(predicted, weights=pair.weight)
    departure = predicted - mean if varies(predicted) else np.zeros(len(predicted))
    treatment = pair.centred_treatment
    columns = [treatment * mean, treatment * departure]
    fit = regress(columns, pair.centred_outcome, pair.weight, pair.cluster)
    differential = fit.slope(1) if departure.any() else Estimate.unavailable(NO_PREDICTED_VARIATION)
    return Calibration(one_sided(fit.slope(0)), one_sided(differential))


def one_sided(estimate: Estimate) -> Estimate:
    """With the p-value against "zero or less"."""
    if estimate.p_value is None or estimate.estimate is None:
        return estimate
    half = estimate.p_value / 2
    return replace(estimate, p_value=half if estimate.estimate > 0 else 1 - half)
