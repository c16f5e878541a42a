"""The smooth model: a sparse Bayesian sum of one-feature shapes and their products, cross-fitted.

Main effects are fitted first. The strongest of them, and their sum, then become parents that the
leading features may multiply. A product with the sum bends the whole fit, as a link function would.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from liftgrove.arrays import Floats, Ints, Singles
from liftgrove.effects.backfit import add_terms, backfit
from liftgrove.effects.problem import Loss, Units
from liftgrove.effects.shapes import curve_basis
from liftgrove.threads import parallel_map
from liftgrove.trees.binned import Binned

NO_PARENT, ALL_MAINS = -1, -2
MOST_PARENTS = 5
MOST_PARTNERS = 10
PARENT_STRENGTH = 4.0
# Pseudo-counts for none, line, step, hinge and curve.
MAIN_PRIOR = np.array([3.0, 0.3, 0.15, 0.15, 0.15])
PRODUCT_PRIOR = np.array([6.0, 0.25, 0.1, 0.1, 0.1])


class _Term(NamedTuple):
    column: int
    parent: int
    table: Floats


@dataclass(frozen=True)
class Smooth:
    """Every fold's terms, fold after fold."""

    intercept: Singles
    term_start: Ints
    main_terms: Ints
    column: Ints
    parent: Ints
    table_start: Ints
    tables: Singles

    def by_fold(self, binned: Binned) -> Singles:
        """(folds, rows): what each fold's model predicts."""
        total = self.intercept[:, None].repeat(binned.fine.shape[1], axis=1)
        terms = self.term_start, self.main_terms, self.column, self.parent
        add_terms(binned.fine, *terms, self.table_start, self.tables, total)
        return total


def fit_smooth(units: Units, loss: Loss) -> Smooth:
    binning = units.binning
    spans = zip(binning.bin_start[:-1], binning.bin_start[1:], strict=True)
    basis = np.concatenate([curve_basis(binning.centre[start:stop]) for start, stop in spans])
    inflation = _cluster_inflation(units, loss)
    fits = parallel_map(
        lambda fold: _fit_fold(units, loss.times(units.fold != fold), basis, inflation),
        range(units.folds),
    )
    terms = [term for _, mains, rest in fits for term in (*mains, *rest)]
    return Smooth(
        intercept=np.array([intercept for intercept, _, _ in fits], np.float32),
        term_start=np.cumsum([0, *(len(mains) + len(rest) for _, mains, rest in fits)]),
        main_terms=np.array([len(mains) for _, mains, _ in fits], np.int64),
        column=np.array([term.column for term in terms], np.int64),
        parent=np.array([term.parent for term in terms], np.int64),
        table_start=np.cumsum([0, *(len(term.table) for term in terms)]),
        tables=np.concatenate([np.empty(0), *(term.table for term in terms)], dtype=np.float32),
    )


def _fit_fold(
    units: Units, loss: Loss, basis: Floats, inflation: Floats
) -> tuple[float, list[_Term], list[_Term]]:
    """The intercept, the main effects strongest first, and the terms fitted after them."""
    binning, fine = units.binning, units.binned.fine
    intercept = loss.constant()
    residual = loss.g - intercept * loss.h

    def fit(
        column: Ints, slot: Ints, multipliers: Singles, prior: Floats
    ) -> tuple[list[Floats], Floats]:
        starts = np.append(0, np.cumsum(np.diff(binning.bin_start)[column]))
        bins = fine, binning.bin_start, binning.is_category, binning.centre, basis, inflation
        terms = column, slot, multipliers, np.tile(prior, (len(multipliers), 1))
        tables, strength = backfit(*bins, *terms, residual, loss.h, starts)
        return [tables[start:stop] for start, stop in pairwise(starts.tolist())], strength

    ones = np.ones((1, len(residual)), np.float32)
    tables, strength = fit(np.arange(len(fine)), np.zeros(len(fine), np.int64), ones, MAIN_PRIOR)
    ranked = np.argsort(-strength, kind="stable")
    mains = [_Term(int(j), NO_PARENT, tables[j]) for j in ranked if strength[j] > 0]
    strong = np.count_nonzero(strength > PARENT_STRENGTH)
    if not strong:
        return intercept, mains, []

    parents = [NO_PARENT, *([ALL_MAINS] if strong > 2 else []), *range(min(strong, MOST_PARENTS))]
    multipliers = np.zeros((len(parents), len(residual)), np.float32)
    multipliers[0] = 1
    for rank, main in enumerate(mains):
        values = main.table[fine[main.column]]
        for parent in {rank, ALL_MAINS} & set(parents):
            multipliers[parents.index(parent)] += values
    # With no parent, a second term refines a strong shape. Each pair is tried one way round.
    partners = ranked[:MOST_PARTNERS]
    candidates = [(0, j) for j in ranked[:strong]] + [
        (slot, j)
        for slot, parent in enumerate(parents)
        if slot
        for j in partners[max(parent + 1, 0) :]
    ]
    slot, column = (np.array(values, np.int64) for values in zip(*candidates, strict=True))
    tables, strength = fit(column, slot, multipliers, PRODUCT_PRIOR)
    rest = [_Term(column[t], parents[slot[t]], tables[t]) for t in np.flatnonzero(strength)]
    return intercept + Loss(residual, loss.h).constant(), mains, rest


def _cluster_inflation(units: Units, loss: Loss) -> Floats:
    """How many times noisier each column's terms are than independent rows would make them."""
    fine = units.binned.fine
    if units.cluster is None:
        return np.ones(len(fine))
    residual = loss.g - loss.constant() * loss.h
    inflation = np.ones(len(fine))
    for column, bins in enumerate(fine):
        terms = residual * (bins - bins.mean())
        if terms.any():
            clustered = np.square(np.bincount(units.cluster, terms)).sum()
            inflation[column] = max(clustered / np.square(terms).sum(), 1)
    return inflation
