"""Weighted least squares with sandwich errors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from liftgrove.arrays import Floats, Ints
from liftgrove.folds import cluster_sums
from liftgrove.inference.estimate import Estimate
from liftgrove.threads import row_blocks
from liftgrove.trees.kernel import inlined, kernel

Errors = Literal["HC1", "HC3"]

COLLINEAR = 1e-9  # the share of a column's sum of squares below which it adds nothing
BLOCK_ROWS = 8_192


@dataclass(frozen=True)
class Regression:
    """`pooled` is the covariance if all units were equally noisy. Dropped columns hold NaN."""

    coefficients: Floats
    covariance: Floats
    pooled: Floats
    degrees_of_freedom: int

    def slope(self, column: int, *, guarded: bool = False) -> Estimate:
        """With `guarded`, the error is no smaller than the pooled one."""
        if np.isnan(self.coefficients[column]):
            return Estimate.unavailable("This term does not vary apart from the others.")
        variance = self.covariance[column, column]
        if guarded:
            variance = max(variance, self.pooled[column, column])
        se = math.sqrt(max(variance, 0))
        return Estimate.of(self.coefficients[column], se, self.degrees_of_freedom)


def independent_columns(gram: Floats) -> Ints:
    """From left to right, the columns that are not combinations of earlier ones."""
    factor = np.zeros_like(gram)
    kept: list[int] = []
    for column in range(len(gram)):
        earlier = factor[: len(kept)]
        left_over = gram[column] - earlier[:, column] @ earlier
        if left_over[column] > COLLINEAR * gram[column, column]:
            factor[len(kept)] = left_over / math.sqrt(left_over[column])
            kept.append(column)
    return np.array(kept, np.int64)


def solve_normal(gram: Floats, moments: Floats) -> Floats:
    """Least-squares coefficients from X'X and X'Y, with zeros for collinear columns."""
    kept = independent_columns(gram)
    coefficients = np.zeros_like(moments)
    coefficients[kept] = np.linalg.solve(gram[np.ix_(kept, kept)], moments[kept])
    return coefficients


def regress(
    columns: Sequence[Floats] | Floats,
    outcome: Floats,
    weight: Floats,
    cluster: Ints | None,
    errors: Errors = "HC3",
) -> Regression:
    """The errors are those of the R package sandwich, on J - 1 degrees of freedom for J clusters.

    `columns` is (terms, units), and has an intercept only if the caller includes one.
    """
    design, weight = np.asarray(columns, np.float64), weight / weight.mean()
    terms = len(design)
    gram = _cross_product(design, weight)
    kept = independent_columns(gram)
    if len(kept) < terms:
        design, gram = design[kept], gram[np.ix_(kept, kept)]
    bread = np.linalg.inv(gram).astype(np.float64)
    coefficients = bread @ (design @ (weight * outcome))
    residual = outcome - coefficients @ design

    units = len(outcome)
    clusters = units if cluster is None else int(cluster.max()) + 1
    spare = max(units - len(kept), 1)
    if errors == "HC1":
        sums = cluster_sums((design * (weight * residual)).T, cluster)
        meat = sums.T @ sums * clusters / max(clusters - 1, 1) * (units - 1) / spare
    elif cluster is None:
        meat = _hc3_meat(design, weight, residual, bread)
    else:
        order, ends = np.argsort(cluster, kind="stable"), np.cumsum(np.bincount(cluster))
        meat = _cluster_hc3_meat(np.ascontiguousarray(design), weight, residual, gram, order, ends)
    pooled_meat = _cross_product(design, weight**2) * (weight @ residual**2) / spare

    full = np.full(terms, np.nan)
    full[kept] = coefficients
    covariances = np.full((2, terms, terms), np.nan)
    covariances[:, kept[:, None], kept] = bread @ np.stack([meat, pooled_meat]) @ bread
    return Regression(full, covariances[0], covariances[1], min(units - len(kept), clusters - 1))


def _cross_product(design: Floats, weight: Floats) -> Floats:
    total = np.zeros((len(design), len(design)))
    for block in row_blocks(len(weight), BLOCK_ROWS):
        total += (design[:, block] * weight[block]) @ design[:, block].T
    return total


def _hc3_meat(design: Floats, weight: Floats, residual: Floats, bread: Floats) -> Floats:
    leverage = np.empty(len(weight))
    for block in row_blocks(len(weight), BLOCK_ROWS):
        leverage[block] = np.einsum("ki,ki->i", bread @ design[:, block], design[:, block])
    inflated = weight * residual / np.maximum(1 - weight * leverage, COLLINEAR)
    return _cross_product(design, inflated**2)


@kernel
def _cluster_hc3_meat(
    design: Floats, weight: Floats, residual: Floats, gram: Floats, order: Ints, ends: Ints
) -> Floats:
    """By Woodbury's identity a cluster's score is X'Ωu + X'X (G - X'ΩX)⁻¹ X'Ω²u.

    That solves one system of terms x terms for each cluster, however many units it has.
    """
    terms = len(design)
    meat, others = np.zeros((terms, terms)), np.empty((terms, terms))
    score, shift, unit = np.empty(terms), np.empty(terms), np.empty(terms)
    start = 0
    for end in ends:
        for i in range(terms):
            score[i] = shift[i] = 0.0
            for j in range(terms):
                others[i, j] = gram[i, j]
        for row in order[start:end]:
            for i in range(terms):
                unit[i] = design[i, row]
            for i in range(terms):
                weighted = weight[row] * unit[i]
                shift[i] += weighted * weight[row] * residual[row]
                for j in range(terms):
                    others[i, j] -= weighted * unit[j]
        _solve_in_place(others, shift, gram)
        for row in order[start:end]:
            corrected = weight[row] * residual[row]
            for i in range(terms):
                corrected += design[i, row] * shift[i]
            for i in range(terms):
                score[i] += design[i, row] * corrected
        for i in range(terms):
            for j in range(terms):
                meat[i, j] += score[i] * score[j]
        start = end
    return meat


@inlined
def _solve_in_place(matrix: Floats, vector: Floats, scale: Floats) -> None:
    """Gauss-Jordan elimination. A direction that the other clusters leave empty gets zero."""
    size = len(vector)
    for pivot in range(size):
        usable = matrix[pivot, pivot] > COLLINEAR * scale[pivot, pivot]
        inverse = 1 / matrix[pivot, pivot] if usable else 0.0
        vector[pivot] *= inverse
        for j in range(pivot + 1, size):
            matrix[pivot, j] *= inverse
        for i in range(size):
            if i != pivot:
                vector[i] -= matrix[i, pivot] * vector[pivot]
                for j in range(pivot + 1, size):
                    matrix[i, j] -= matrix[i, pivot] * matrix[pivot, j]
