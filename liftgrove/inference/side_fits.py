"""Least-squares fits on both sides of every cut, from running sums and with no refit.

The running Gram matrix is kept in factored form by square-root-free Givens rotations (Gentleman
1973), so that the last coefficient and the residual sum of squares can be read after any row.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from liftgrove.arrays import Bins, Floats, Ints
from liftgrove.trees.kernel import kernel

RIDGE = 1e-12  # lets a column that is constant on one side drop out of that side's fit
BIN_RIDGE = 1e-11  # outweighs the rounding in a bin's Gram matrix, so that it can be factored
IDENTIFIED = 1e-8  # the least variance, beyond the controls, that the treatment must keep
GATHERED_ROWS = 256
BLAS_TILE = 8  # a product is faster with its columns padded to a multiple of this


@dataclass(frozen=True)
class SideFits:
    """For the cut after each group but the last: the effects on each side, NaN if unidentified."""

    left: Floats
    right: Floats
    residual_squares: Floats

    @classmethod
    def of_rows(cls, rows: Floats, order: Ints, sizes: Ints) -> Self:
        """`rows` is (units, columns): an intercept, controls, the treatment and the outcome.

        Taken in `order`, they fall into groups of `sizes`.
        """
        left, left_squares = _running_fits(rows, order, np.cumsum(sizes[:-1]))
        right, right_squares = _running_fits(rows, order[::-1].copy(), np.cumsum(sizes[:0:-1]))
        return cls(left, right[::-1], left_squares + right_squares[::-1])

    @classmethod
    def of_grams(cls, grams: Floats) -> Self:
        """A group's Cholesky factor is a few rows with the same Gram matrix as all of its own."""
        groups, width, _ = grams.shape
        padded = grams * (1 + BIN_RIDGE * np.eye(width)) + RIDGE * np.eye(width)
        factors = np.linalg.cholesky(padded, upper=True).reshape(-1, width)
        rows = np.ascontiguousarray(factors)
        return cls.of_rows(rows, np.arange(len(rows)), np.full(groups, width))


@kernel
def _running_fits(rows: Floats, order: Ints, ends: Ints) -> tuple[Floats, Floats]:
    width = np.uint64(rows.shape[1])
    one = np.uint64(1)
    treatment, outcome = width - one - one, width - one
    diagonal, upper = np.full(width, RIDGE), np.zeros((width, width))
    incoming = np.empty(width)
    effects, squares = np.empty(len(ends)), np.empty(len(ends))
    start = 0
    for cut, end in enumerate(ends):
        for row in order[start:end]:
            for column in range(width):
                incoming[column] = rows[row, column]
            weight = 1.0
            for pivot in range(width):
                value = incoming[pivot]
                if value == 0:
                    continue
                grown = diagonal[pivot] + weight * value * value
                inverse = 1 / grown
                keep, take = diagonal[pivot] * inverse, weight * value * inverse
                diagonal[pivot] = grown
                weight *= keep
                for column in range(np.uint64(pivot) + one, width):
                    old, new = upper[pivot, column], incoming[column]
                    incoming[column] = new - value * old
                    upper[pivot, column] = keep * old + take * new
        identified = diagonal[treatment] > IDENTIFIED * diagonal[0]
        effects[cut] = upper[treatment, outcome] if identified else np.nan
        squares[cut] = diagonal[outcome]
        start = end
    return effects, squares


@kernel
def add_bin_grams(grams: Floats, rows: Floats, bins: Bins) -> None:
    """Add each of `rows`' outer products to its bin's matrix, a batch at a time through BLAS."""
    width = -(-rows.shape[1] // BLAS_TILE) * BLAS_TILE
    waiting = np.empty((len(grams), GATHERED_ROWS), np.int64)
    filled = np.zeros(len(grams), np.int64)
    batch, product = np.zeros((GATHERED_ROWS, width)), np.empty((width, width))
    for row in range(len(rows)):
        own = bins[row]
        waiting[own, filled[own]] = row
        filled[own] += 1
        if filled[own] == GATHERED_ROWS:
            _add_batch(grams[own], rows, waiting[own], batch, product)
            filled[own] = 0
    for last in range(len(grams)):
        if filled[last]:
            _add_batch(grams[last], rows, waiting[last, : filled[last]], batch, product)


@kernel
def _add_batch(gram: Floats, rows: Floats, chosen: Ints, batch: Floats, product: Floats) -> None:
    for index, row in enumerate(chosen):
        for column in range(rows.shape[1]):
            batch[index, column] = rows[row, column]
    gathered = batch[: len(chosen)]
    np.dot(gathered.T, gathered, product)
    for i in range(len(gram)):
        for j in range(len(gram)):
            gram[i, j] += product[i, j]
