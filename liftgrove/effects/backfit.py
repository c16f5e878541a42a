"""Kernels that fit and evaluate a sum of terms, each a table over one feature's bins.

A term may be multiplied by a parent, which is how two features interact. Fitting is coordinate
ascent on a mean-field posterior: each term in turn is replaced by its posterior mean given the
others, and the mixture prior over shapes is learned from all the terms that share a parent.
"""

import math
from typing import Any

import numpy as np

from liftgrove.arrays import Bools, Floats, Ints, Singles
from liftgrove.effects import shapes
from liftgrove.effects.shapes import CURVE, FAMILIES, NONE
from liftgrove.trees.kernel import kernel

MOST_SWEEPS = 12
NEGLIGIBLE = 0.02  # a change in squared error, in units of one parameter's sampling variance


@kernel
def backfit(
    fine: Any,
    bin_start: Ints,
    is_category: Bools,
    centre: Floats,
    basis: Floats,
    inflation: Floats,
    column: Ints,
    parent: Ints,
    multipliers: Singles,
    prior: Floats,
    residual: Floats,
    h: Floats,
    table_start: Ints,
) -> tuple[Floats, Floats]:
    """Fit the terms to `residual`, which is updated. Returns their tables and their strengths.

    `prior` holds pseudo-counts of each family, per parent. A term's strength is its sum of
    squares in units of the noise, and is 0 if its table is.
    """
    terms = len(column)
    tables, weights = np.zeros(table_start[-1]), np.zeros(table_start[-1])
    spectra = []
    for term in range(terms):
        bin_h = weights[table_start[term] : table_start[term + 1]]
        bins, scale = fine[column[term]], multipliers[parent[term]]
        for row in range(len(h)):
            bin_h[bins[row]] += h[row] * scale[row] * scale[row]
        first, stop = bin_start[column[term]] + 1, bin_start[column[term] + 1]
        if is_category[column[term]] or bin_h[1:].sum() <= 0:
            spectra.append((np.empty((0, 0)), np.empty(0)))
        else:
            spectra.append(shapes.curve_spectrum(bin_h[1:], basis[first:stop]))

    counts = prior.copy()
    posterior, strength = np.zeros((terms, FAMILIES)), np.zeros(terms)
    visit_all = True
    for sweep in range(MOST_SWEEPS):
        noise = _noise(residual, h, multipliers)
        moved = 0.0
        for term in range(terms):
            if noise[parent[term]] <= 0 or not (visit_all or strength[term] > 0):
                continue
            table = tables[table_start[term] : table_start[term + 1]]
            bin_h = weights[table_start[term] : table_start[term + 1]]
            bins, scale = fine[column[term]], multipliers[parent[term]]
            g, precision = np.zeros(len(table)), np.empty(len(table))
            for row in range(len(h)):
                g[bins[row]] += residual[row] * scale[row]
            variance = noise[parent[term]] * inflation[column[term]]
            for index in range(len(table)):
                g[index] = (g[index] + bin_h[index] * table[index]) / variance
                precision[index] = bin_h[index] / variance

            family = posterior[term]
            for index in range(FAMILIES):
                counts[parent[term], index] -= family[index]
                family[index] = math.log(counts[parent[term], index])
            x = centre[bin_start[column[term]] : bin_start[column[term] + 1]]
            waves, sizes = spectra[term]
            update = _posterior_table(
                g, precision, is_category[column[term]], x, waves, sizes / variance, family
            )
            for index in range(FAMILIES):
                counts[parent[term], index] += family[index]

            size = _sum_of_squares(update, precision)
            kept = size > NEGLIGIBLE
            for index in range(len(table)):
                update[index] = kept * update[index] - table[index]
            change = _sum_of_squares(update, precision)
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
def _centre(g: Floats, h: Floats) -> float:
    """Remove the constant from gradients, and return their total weight."""
    g_total, h_total = g.sum(), h.sum()
    if h_total > 0:
        for index in range(len(g)):
            g[index] -= h[index] * g_total / h_total
    return h_total


@kernel
def _posterior_table(
    g: Floats, h: Floats, is_category: bool, x: Floats, waves: Floats, sizes: Floats, family: Floats
) -> Floats:
    """A term's table, with weighted mean 0. `family` goes from log prior to posterior."""
    total = _centre(g, h)
    first = 0 if is_category else 1  # a number's missing values have no place in its order
    missing = np.zeros(1)
    if not is_category and 0 < h[0] < total:
        odds = shapes.weigh_atoms(g[:1], np.full(1, h[0] * (1 - h[0] / total)), missing) - 2
        missing[0] /= 1 + math.exp(-odds)
    g, h = g[first:], h[first:]
    present = _centre(g, h)
    options, evidence = np.zeros((FAMILIES, len(g))), np.zeros(FAMILIES)
    if is_category:
        shapes.category_shapes(g, h, options, evidence)
    elif present > 0:
        shapes.broken_line_shapes(g, h, x[1:], options, evidence)
        coefficients = np.empty(len(sizes))
        evidence[CURVE] = shapes.weigh_spectrum(np.dot(g, waves), sizes, coefficients)
        np.dot(waves, coefficients, options[CURVE])
    for index in range(NONE + 1, FAMILIES):
        family[index] += evidence[index]
    shapes.to_posterior(family)

    mixed = np.dot(family, options)
    level = np.dot(mixed, h) / present if present > 0 else 0.0
    missing_share = 1 - present / total if total > 0 else 0.0
    table = np.full(first + len(g), missing[0] * (1 - missing_share))
    for index in range(len(g)):
        table[first + index] = mixed[index] - level - missing[0] * missing_share
    return table


@kernel
def add_terms(
    fine: Any,
    term_start: Ints,
    main_terms: Ints,
    column: Ints,
    parent: Ints,
    table_start: Ints,
    tables: Singles,
    by_fold: Singles,
) -> None:
    """Add each fold's terms to its line of `by_fold`.

    A parent is -1 for none, -2 for the sum of the fold's first `main_terms` terms, or one of them.
    """
    mains = np.empty(by_fold.shape[1], np.float32)
    for fold, total in enumerate(by_fold):
        first = term_start[fold]
        for row in range(len(total)):
            mains[row] = 0
        for term in range(first, term_start[fold + 1]):
            table, bins = tables[table_start[term] :], fine[column[term]]
            if parent[term] == -1:
                target = mains if term < first + main_terms[fold] else total
                for row in range(len(total)):
                    target[row] += table[bins[row]]
            elif parent[term] == -2:
                for row in range(len(total)):
                    total[row] += table[bins[row]] * mains[row]
            else:
                other = first + parent[term]
                other_table, other_bins = tables[table_start[other] :], fine[column[other]]
                for row in range(len(total)):
                    total[row] += table[bins[row]] * other_table[other_bins[row]]
        for row in range(len(total)):
            total[row] += mains[row]
