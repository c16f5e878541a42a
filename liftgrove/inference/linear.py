"""The regression of an outcome on a cause and on every feature, built a block of rows at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from liftgrove.arrays import Bools, Floats, Ints
from liftgrove.experiment import Experiment, Features
from liftgrove.inference.pair import Pair
from liftgrove.inference.regression import BLOCK_ROWS, COLLINEAR, solve_normal
from liftgrove.inference.results import Target
from liftgrove.inference.terms import Term
from liftgrove.threads import row_blocks

CAUSE, OUTCOME = -2, -1  # the last two columns of every block and Gram matrix


@dataclass(frozen=True)
class Controls:
    """An intercept and standardised terms, for some `rows` of `features`."""

    features: Features
    terms: Sequence[Term]
    rows: Ints

    @property
    def width(self) -> int:
        return len(self.terms) + 1

    def blocks(self, *extra: Floats | Bools) -> Iterator[tuple[slice, Floats]]:
        """Each block of rows as (columns, units), with `extra` columns after the controls."""
        for block in row_blocks(len(self.rows), BLOCK_ROWS):
            rows = self.rows[block]
            run = slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] == len(rows) - 1 else rows
            columns = np.ones((self.width + len(extra), len(rows)))
            for index, term in enumerate(self.terms, start=1):
                columns[index] = term.standardised(self.features.values[term.position][run])
            for index, column in enumerate(extra, start=self.width):
                columns[index] = column[block]
            yield block, columns

    def gram(self, weight: Floats, *extra: Floats | Bools) -> Floats:
        total = np.zeros((self.width + len(extra),) * 2)
        for block, columns in self.blocks(*extra):
            columns *= np.sqrt(weight[block])
            total += columns @ columns.T
        return total


@dataclass(frozen=True)
class LinearFit:
    """`effect` is the cause's coefficient, and its error the sum of `influence`.

    `outcome_slopes` are the controls' coefficients beside it. `cause_slopes` predict the cause.
    """

    effect: float
    influence: Floats
    outcome_slopes: Floats
    cause_slopes: Floats
    gram: Floats


def fit_linear(
    controls: Controls, cause: Floats, outcome: Floats, weight: Floats
) -> LinearFit | None:
    """None if the controls determine the cause. Centre `outcome` first, to keep its precision."""
    gram = controls.gram(weight, cause, outcome)
    slopes = solve_normal(gram[:CAUSE, :CAUSE], gram[:CAUSE, CAUSE:])
    cause_spread, covariation = gram[CAUSE, CAUSE:] - gram[CAUSE, :CAUSE] @ slopes
    if cause_spread <= COLLINEAR * gram[CAUSE, CAUSE]:
        return None
    effect = covariation / cause_spread
    influence = np.empty(len(outcome))
    for block, columns in controls.blocks(cause, outcome):
        cause_left, outcome_left = columns[CAUSE:] - slopes.T @ columns[:CAUSE]
        influence[block] = cause_left * (outcome_left - effect * cause_left)
    influence *= weight / cause_spread
    outcome_slopes = slopes[:, OUTCOME] - effect * slopes[:, CAUSE]
    return LinearFit(float(effect), influence, outcome_slopes, slopes[:, CAUSE], gram)


def regression_weights(experiment: Experiment, pair: Pair, target: Target) -> Floats:
    """Sample weights of mean 1, over the chance of the unit's arm where that is known to vary."""
    weight = pair.weight
    if experiment.probability is not None and np.ptp(experiment.probability, axis=0).any():
        odds = np.where(pair.treated, 1, pair.propensity / (1 - pair.propensity))
        weight = pair.inverse_weight if target == "everyone" else weight * odds
    return weight / weight.mean()
