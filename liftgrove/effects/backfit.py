"""Kernels that fit and evaluate a sum of terms, each a table over one feature's bins.

A term may be multiplied by a parent, which is how two features interact. Fitting is coordinate
ascent on a mean-field posterior: each term in turn is replaced by its posterior mean given the
others, and the mixture prior over shapes is learned from all the terms that share a parent.
"""

from typing import Any, NamedTuple

import numpy as np

from liftgrove.arrays import Bools, Floats, Ints, Singles
from liftgrove.effects.shapes import FAMILIES, curve_spectrum, posterior_table
from liftgrove.trees.kernel import kernel

# A stored term's parent is one of these, or the position of another term of its fold.
NO_PARENT, ALL_MAINS, ONLY_A_PARENT = -1, -2, -3

MOST_SWEEPS = 12
NEGLIGIBLE = 0.02  # a change in squared error, in units of one parameter's sampling variance
ANCHOR_ROWS = 5  # pseudo-rows at 0, spread over a term's bins so that a rare bin cannot run away
SIDE_ROWS = 25  # a step or hinge needs this many on each side


class Columns(NamedTuple):
    """The features. `centre`, `waves` and `echo` have one entry per bin."""

    fine: Any
    bin_start: Ints
    is_category: Bools
    inflation: Floats  # how much clusters add to each column's noise
    centre: Floats
    waves: Floats
    echo: Floats  # the main effects found so far, as shapes that a product may reuse


class Terms(NamedTuple):
    column: Ints
    parent: Ints  # a line of `multipliers`
    table_start: Ints
    multipliers: Singles  # (parents, rows)
    prior: Floats  # (parents, families): pseudo-counts


@kernel
def backfit(
    columns: Columns, terms: Terms, residual: Floats, h: Floats, rows: int
) -> tuple[Floats, Floats]:
    """Fit the terms to `residual`, which is updated. Returns their tables and their strengths.

    A term's strength is its sum of squares in units of the noise, and is 0 if its table is.
    """
    count = len(terms.column)
    tables, strength = np.zeros(terms.table_start[-1]), np.zeros(count)
    fixed = [_fixed_sums(columns, terms, term, residual, h, rows) for term in range(count)]
    least_side = min(0.1, max(SIDE_ROWS / rows, 0.002))
    counts, families = terms.prior.copy(), np.zeros((count, FAMILIES))
    visit_all = True
    for sweep in range(MOST_SWEEPS):
        noise = _noise(residual, h, terms.multipliers)
        moved = 0.0
        for term in range(count):
            column, parent = terms.column[term], terms.parent[term]
            if noise[parent] <= 0 or not (visit_all or strength[term] > 0):
                continue
            table = tables[terms.table_start[term] : terms.table_start[term + 1]]
            bins, scale = columns.fine[column], terms.multipliers[parent]
            observed, weight = fixed[term][0], fixed[term][1]
            g = np.empty(len(table))
            for index in range(len(table)):
                g[index] = observed[index] * table[index]
            for row in range(len(h)):
                g[bins[row]] += residual[row] * scale[row]

            variance = noise[parent] * columns.inflation[column]
            update, variance = _robust_table(
                columns,
                column,
                g,
                fixed[term],
                variance,
                least_side,
                counts[parent],
                families[term],
            )
            size = _sum_of_squares(update, weight) / variance
            kept = size > NEGLIGIBLE
            for index in range(len(table)):
                update[index] = kept * update[index] - table[index]
            change = _sum_of_squares(update, weight) / variance
            if change > NEGLIGIBLE or kept != (strength[term] > 0):
                for index in range(len(table)):
                    table[index] += update[index]
                for row in range(len(h)):
                    residual[row] -= h[row] * scale[row] * update[bins[row]]
                strength[term] = kept * size
                moved += change
        settled = moved < 0.5
        if settled and visit_all:
            break
        visit_all = settled or sweep == 0 or sweep == MOST_SWEEPS - 3
    return tables, strength


FixedSums = tuple[Floats, Floats, Floats, Floats, Floats]


@kernel
def _fixed_sums(
    columns: Columns, terms: Terms, term: int, residual: Floats, h: Floats, rows: int
) -> FixedSums:
    """Per bin: its weight, that with the anchor, and its squared gradients. Then its curves."""
    column = terms.column[term]
    bins, scale = columns.fine[column], terms.multipliers[terms.parent[term]]
    first, stop = columns.bin_start[column], columns.bin_start[column + 1]
    observed, weight, squares = (
        np.zeros(stop - first),
        np.zeros(stop - first),
        np.zeros(stop - first),
    )
    for row in range(len(h)):
        observed[bins[row]] += h[row] * scale[row] ** 2
        squares[bins[row]] += (residual[row] * scale[row]) ** 2
    anchor = ANCHOR_ROWS / rows * observed.sum() / len(observed)
    for index in range(len(observed)):
        on_a_scale = index > 0 and not columns.is_category[column]
        weight[index] = observed[index] + anchor * (on_a_scale or observed[index] > 0)
    if columns.is_category[column] or anchor <= 0:
        return observed, weight, squares, np.empty((0, 0)), np.empty(0)
    waves, sizes = curve_spectrum(weight[1:], columns.waves[first + 1 : stop])
    return observed, weight, squares, waves, sizes


@kernel
def _robust_table(
    columns: Columns,
    column: int,
    g: Floats,
    fixed: FixedSums,
    variance: float,
    least_side: float,
    counts: Floats,
    family: Floats,
) -> tuple[Floats, float]:
    """A term's table and the noise variance assumed. Its share of `counts` is replaced.

    A shape that leans on bins noisier than the rest is weighed again at their noise, so that a few
    huge outcomes cannot pass for a pattern.
    """
    _, weight, squares, waves, sizes = fixed
    first, stop = columns.bin_start[column], columns.bin_start[column + 1]
    shape = columns.is_category[column], columns.centre[first:stop], columns.echo[first:stop]
    for index in range(FAMILIES):
        counts[index] = max(counts[index] - family[index], 1e-9)
    for attempt in range(2):
        for index in range(FAMILIES):
            family[index] = np.log(counts[index])
        table = posterior_table(g, weight, variance, *shape, waves, sizes, least_side, family)
        size = _sum_of_squares(table, weight)
        if attempt or size < NEGLIGIBLE * variance:
            break
        unevenness = (
            _sum_of_squares(table, squares) / size * weight.sum() / (squares.sum() + 1e-300)
        )
        if unevenness < 1.1:
            break
        variance *= unevenness
    for index in range(FAMILIES):
        counts[index] += family[index]
    return table, variance


@kernel
def _sum_of_squares(values: Floats, weights: Floats) -> float:
    total = 0.0
    for index in range(len(values)):
        total += weights[index] * values[index] ** 2
    return total


@kernel
def _noise(residual: Floats, h: Floats, multipliers: Singles) -> Floats:
    """Per parent, the variance of a sum of gradients per unit of weight: a sandwich estimate."""
    noise = np.zeros(len(multipliers))
    for parent, scale in enumerate(multipliers):
        squares = weight = 0.0
        for row in range(len(h)):
            squares += (residual[row] * scale[row]) ** 2
            weight += h[row] * scale[row] ** 2
        noise[parent] = squares / weight + 1e-12 if weight > 0 else 0
    return noise


@kernel
def add_terms(smooth: tuple[Any, ...], fine: Any) -> Singles:
    """(folds, rows): the sum of each fold's terms, whose first `main_terms` are main effects."""
    intercept, term_start, main_terms, column, parent, table_start, tables = smooth
    by_fold = np.empty((len(intercept), fine.shape[1]), np.float32)
    mains = np.empty(by_fold.shape[1], np.float32)
    rows = by_fold.shape[1]
    for fold in range(len(by_fold)):
        first = term_start[fold]
        for row in range(rows):
            by_fold[fold, row], mains[row] = intercept[fold], 0
        for term in range(first, term_start[fold + 1]):
            start, own = np.uintp(table_start[term]), np.uintp(column[term])
            if term < first + main_terms[fold]:
                for row in range(rows):
                    mains[row] += tables[start + fine[own, row]]
            elif parent[term] == NO_PARENT:
                for row in range(rows):
                    by_fold[fold, row] += tables[start + fine[own, row]]
            elif parent[term] == ALL_MAINS:
                for row in range(rows):
                    by_fold[fold, row] += tables[start + fine[own, row]] * mains[row]
            elif parent[term] != ONLY_A_PARENT:
                other = first + parent[term]
                other_start, others = np.uintp(table_start[other]), np.uintp(column[other])
                for row in range(rows):
                    factor = tables[other_start + fine[others, row]]
                    by_fold[fold, row] += tables[start + fine[own, row]] * factor
        for row in range(rows):
            by_fold[fold, row] += mains[row]
    return by_fold
