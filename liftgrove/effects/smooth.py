"""The smooth model: a sparse Bayesian sum of one-feature shapes and their products, cross-fitted.

Main effects are fitted first. The strongest of them, their features as straight lines, and their
sum then become parents that the leading features may multiply. A product with the sum bends the
whole fit, as a link function would.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from liftgrove.arrays import Floats, Ints, Singles
from liftgrove.effects.backfit import (
    ALL_MAINS,
    NO_PARENT,
    ONLY_A_PARENT,
    Columns,
    Terms,
    add_terms,
    backfit,
)
from liftgrove.effects.problem import Loss, Units
from liftgrove.effects.shapes import curve_basis
from liftgrove.folds import cluster_sums
from liftgrove.threads import parallel_map
from liftgrove.trees.binned import Binned

MOST_PARENTS = 5
MOST_PARTNERS = 10
STRONG = 4.0
# Pseudo-counts for none, line, step, hinge, curve and echo.
MAIN_PRIOR = np.array([6.0, 1.0, 0.35, 0.35, 0.35, 1e-6])
PRODUCT_PRIOR = np.array([6.0, 0.2, 0.07, 0.07, 0.07, 0.3])


class _Term(NamedTuple):
    column: int
    parent: int
    table: Floats
    strength: float


@dataclass(frozen=True)
class Smooth:
    """Every fold's terms, fold after fold, with its main effects first and strongest first."""

    intercept: Singles
    term_start: Ints
    main_terms: Ints
    column: Ints
    parent: Ints
    strength: Floats
    table_start: Ints
    tables: Singles

    @property
    def arrays(self) -> tuple[np.ndarray, ...]:
        terms = self.term_start, self.main_terms, self.column, self.parent
        return self.intercept, *terms, self.table_start, self.tables

    def by_fold(self, binned: Binned) -> Singles:
        return add_terms(self.arrays, binned.fine)

    def main_effects(self, fold: int) -> tuple[Ints, Floats]:
        """One fold's columns and their strengths."""
        span = slice(self.term_start[fold], self.term_start[fold] + self.main_terms[fold])
        return self.column[span], self.strength[span]


_INTS, _SINGLES = np.empty(0, np.int64), np.empty(0, np.float32)
NO_TERMS = Smooth(_SINGLES, _INTS, _INTS, _INTS, _INTS, np.empty(0), _INTS, _SINGLES)


def fit_smooth(units: Units, loss: Loss) -> Smooth:
    binning = units.binning
    waves = [curve_basis(binning.centre[a + 1 : b]) for a, b in pairwise(binning.bin_start)]
    columns = Columns(
        fine=units.binned.fine,
        bin_start=binning.bin_start,
        is_category=binning.is_category,
        inflation=_cluster_inflation(units, loss),
        centre=binning.centre,
        waves=np.concatenate([part for wave in waves for part in (wave[:1] * 0, wave)]),
        echo=np.zeros(len(binning.centre)),
    )
    fits = parallel_map(
        lambda fold: _fit_fold(columns, units.outside(fold, loss)), range(units.folds)
    )
    terms = [term for _, mains, rest in fits for term in (*mains, *rest)]
    return Smooth(
        intercept=np.array([intercept for intercept, _, _ in fits], np.float32),
        term_start=np.cumsum([0, *(len(mains) + len(rest) for _, mains, rest in fits)]),
        main_terms=np.array([len(mains) for _, mains, _ in fits], np.int64),
        column=np.array([term.column for term in terms], np.int64),
        parent=np.array([term.parent for term in terms], np.int64),
        strength=np.array([term.strength for term in terms], np.float64),
        table_start=np.cumsum([0, *(len(term.table) for term in terms)]),
        tables=np.concatenate([np.empty(0), *(term.table for term in terms)], dtype=np.float32),
    )


def _fit_fold(columns: Columns, loss: Loss) -> tuple[float, list[_Term], list[_Term]]:
    """The intercept, the main effects, and the terms that follow them."""
    intercept = loss.constant()
    left = Loss(loss.g - intercept * loss.h, loss.h)  # the gradient shrinks as terms are fitted
    ones = np.ones((1, len(loss.h)), np.float32)
    every = _fit_terms(columns, left, {NO_PARENT: range(len(columns.fine))}, ones, MAIN_PRIOR)
    ranked = sorted(every, key=lambda term: -term.strength)
    mains = [term for term in ranked if term.strength > 0]
    strong = [term for term in ranked if term.strength > STRONG]
    if not strong:
        return intercept, mains, []

    leaders = strong[:MOST_PARENTS]
    lines = [line for term in leaders if (line := _line_unlike(columns, term, loss.h))]
    partners = [term.column for term in ranked[:MOST_PARTNERS]]
    # With no parent, a second term refines a strong shape. Two shapes meet one way round only.
    tried: dict[int, Sequence[int]] = {NO_PARENT: [term.column for term in strong]}
    if len(strong) > 2:
        tried[ALL_MAINS] = partners
    for rank in range(len(leaders)):
        tried[rank] = partners[rank + 1 :]
    for position, line in enumerate(lines, len(mains)):
        tried[position] = [column for column in partners[:MOST_PARENTS] if column != line.column]

    multipliers = np.zeros((len(tried), len(loss.h)), np.float32)
    for values, parent in zip(multipliers, tried, strict=True):
        values += parent == NO_PARENT
        for term in {NO_PARENT: [], ALL_MAINS: mains}.get(parent, (mains + lines)[parent:][:1]):
            values += term.table.astype(np.float32).take(columns.fine[term.column])
    columns = columns._replace(echo=np.concatenate([term.table for term in every]))
    products = _fit_terms(columns, left, tried, multipliers, PRODUCT_PRIOR)
    return intercept + left.constant(), mains, lines + [t for t in products if t.strength > 0]


def _fit_terms(
    columns: Columns,
    left: Loss,
    tried: Mapping[int, Sequence[int]],
    multipliers: Singles,
    prior: Floats,
) -> list[_Term]:
    """A term for each parent and column tried with it. `multipliers` has the parents' values."""
    parents = list(tried)
    column = np.array([column for parent in parents for column in tried[parent]], np.int64)
    line = np.repeat(np.arange(len(parents)), [len(tried[parent]) for parent in parents])
    starts = np.append(0, np.cumsum(np.diff(columns.bin_start)[column]))
    terms = Terms(column, line, starts, multipliers, np.tile(prior, (len(parents), 1)))
    tables, strength = backfit(columns, terms, *left, max(int(np.count_nonzero(left.h)), 1))
    return [
        _Term(int(column[term]), parents[line[term]], tables[start:stop], float(strength[term]))
        for term, (start, stop) in enumerate(pairwise(starts.tolist()))
    ]


def _line_unlike(columns: Columns, main: _Term, h: Floats) -> _Term | None:
    """A main effect's feature as a centred straight line, unless its shape is nearly that."""
    if columns.is_category[main.column]:
        return None
    weight = np.bincount(columns.fine[main.column], h, len(main.table))[1:]
    line = columns.centre[columns.bin_start[main.column] + 1 :][: len(weight)]
    line, shape = line - weight @ line / max(weight.sum(), 1e-300), main.table[1:]
    if (weight * line @ shape) ** 2 >= 0.98 * (weight @ line**2) * (weight @ shape**2):
        return None
    return _Term(main.column, ONLY_A_PARENT, np.append(0, line), 0.0)


def _cluster_inflation(units: Units, loss: Loss) -> Floats:
    """How many times noisier each column's terms are than independent rows would make them."""
    fine = units.binned.fine
    inflation = np.ones(len(fine))
    if units.cluster is None:
        return inflation
    residual = loss.g - loss.constant() * loss.h
    for column, bins in enumerate(fine):
        terms = residual * (bins - bins.mean())
        if terms.any():
            clustered = np.square(cluster_sums(terms, units.cluster)).sum()
            inflation[column] = max(clustered / np.square(terms).sum(), 1)
    return inflation
