"""A smooth surface over the few features that matter most, for effects that no sum of shapes fits.

It is a Gaussian process in a basis of products of cosines, with a Matérn-like spectrum whose size
and length scale are averaged over (Solin and Särkkä, 2020). Each fold takes its features from its
own smooth model.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from liftgrove.arrays import Floats, Ints, Singles
from liftgrove.effects.problem import Loss, Units
from liftgrove.effects.smooth import Smooth
from liftgrove.threads import parallel_map, row_blocks
from liftgrove.trees.binned import Binned
from liftgrove.trees.kernel import kernel

LEAST_STRENGTH = 6.0
MOST_AXES = 6
FUNCTIONS = 120
FREQUENCIES = 12
FREQUENCIES_BY_AXES = {2: 12, 3: 8, 4: 6, 5: 4, 6: 4}
CHUNK = 256


@dataclass(frozen=True)
class Surface:
    """Per fold. Unused axes and functions have frequency 0 and coefficient 0."""

    column: Ints  # (folds, axes)
    frequency: Ints  # (folds, functions, axes)
    coefficient: Singles  # (folds, functions)

    @classmethod
    def flat(cls, folds: int) -> Self:
        return cls(
            np.zeros((folds, MOST_AXES), np.int64),
            np.zeros((folds, FUNCTIONS, MOST_AXES), np.int64),
            np.zeros((folds, FUNCTIONS), np.float32),
        )

    @property
    def arrays(self) -> tuple[Ints, Ints, Singles]:
        return self.column, self.frequency, self.coefficient

    def by_fold(self, binned: Binned) -> Singles:
        return evaluate_surface(self.arrays, binned.fine, binned.bin_start)


def fit_surface(units: Units, loss: Loss, smooth: Smooth) -> Surface | None:
    """None if in most folds fewer than two numeric features stand out."""
    axes = []
    for fold in range(units.folds):
        column, strength = smooth.main_effects(fold)
        useful = (strength > LEAST_STRENGTH) & ~units.binning.is_category[column]
        axes.append((column[useful][:MOST_AXES], strength[useful][:MOST_AXES]))
    if np.median([len(column) for column, _ in axes]) < 2:
        return None
    surface = Surface.flat(units.folds)

    def fit_fold(fold: int) -> None:
        column, strength = axes[fold]
        if len(column) == 0:
            return
        distinct = np.diff(units.binning.bin_start)[column] - 1
        frequency, roughness = _lowest_frequencies(distinct, strength)
        surface.column[fold, : len(column)] = column
        surface.frequency[fold, : len(frequency), : len(column)] = frequency
        used = surface.frequency[fold, : len(frequency)]
        sums = _normal_equations(
            units.binned, surface.column[fold], used, units.outside(fold, loss)
        )
        surface.coefficient[fold, : len(used)] = _posterior_mean(*sums, roughness, len(column))

    parallel_map(fit_fold, range(units.folds))
    return surface


def _lowest_frequencies(distinct: Ints, strength: Floats) -> tuple[Ints, Floats]:
    """The smoothest functions and their squared frequencies. Stronger axes get finer detail."""
    most = np.minimum(distinct, FREQUENCIES_BY_AXES.get(len(distinct), FREQUENCIES))
    frequency = np.indices(tuple(np.maximum(most, 2))).reshape(len(most), -1).T[1:]
    roughness = np.square(frequency * (strength.max() / strength) ** 0.15).sum(axis=1)
    lowest = np.argsort(roughness, kind="stable")[:FUNCTIONS]
    return frequency[lowest], roughness[lowest]


def _normal_equations(
    binned: Binned, column: Ints, frequency: Ints, loss: Loss
) -> tuple[Floats, Floats]:
    """The centred Gram matrix and moments, in units of the noise left by a least-squares fit."""
    rows = np.flatnonzero(loss.h)
    root = np.sqrt(loss.h[rows])
    target = loss.g[rows] / root - loss.constant() * root
    sums = np.zeros((len(frequency) + 2, len(frequency) + 2))
    for block in row_blocks(len(rows), 8 * CHUNK):
        lines = np.empty((len(sums), block.stop - block.start), np.float32)
        _basis(binned.fine, binned.bin_start, column, frequency, rows[block], lines[:-2])
        lines[-2], lines[-1] = 1, target[block] / root[block]
        lines *= root[block].astype(np.float32)
        sums += lines @ lines.T
    sums -= np.outer(sums[-2], sums[-2]) / max(sums[-2, -2], 1e-300)
    gram, moment = sums[:-2, :-2], sums[:-2, -1]
    ridge = (1e-4 * np.trace(gram) / len(gram) + 1e-300) * np.eye(len(gram))
    unexplained = sums[-1, -1] - moment @ np.linalg.solve(gram + ridge, moment)
    noise = max(unexplained, 1e-6 * sums[-1, -1], 1e-12) / max(len(rows) - len(gram), 1)
    return gram / noise, moment / noise


def _posterior_mean(gram: Floats, moment: Floats, roughness: Floats, axes: int) -> Floats:
    evidence, means = [], []
    for wavenumber in (1.0, 3.0):
        prior_sd = (1 + roughness / wavenumber**2) ** -(1.25 + axes / 4)
        sizes, rotation = np.linalg.eigh(gram * prior_sd * prior_sd[:, None])
        sizes, score = np.maximum(sizes, 0), rotation.T @ (prior_sd * moment)
        variance = 4.0 ** np.arange(-1, 10)[:, None] / max(sizes.max(), 1e-12)
        shrunk = variance * score / (1 + variance * sizes)
        evidence.append((shrunk * score - np.log1p(variance * sizes)).sum(axis=1) / 2)
        means.append(shrunk @ rotation.T * prior_sd)
    return softmax(np.concatenate(evidence)) @ np.concatenate(means)


@kernel
def _basis(
    fine: Any, bin_start: Ints, column: Ints, frequency: Ints, rows: Ints, lines: Singles
) -> None:
    """Each function's values on `rows`. A missing value is placed in the middle of its axis."""
    waves = np.empty((len(column), FREQUENCIES, len(rows)), np.float32)
    for axis in range(len(column)):
        highest = 0
        for function in range(len(frequency)):
            highest = max(highest, frequency[function, axis])
        if highest == 0:
            continue
        bins = bin_start[column[axis] + 1] - bin_start[column[axis]] - 1
        for index, row in enumerate(rows):
            own = fine[column[axis], row]
            # cos(πu) by its series about u = 1/2, which unlike a library call is vectorised.
            angle = np.float32(np.pi * (0.5 - (own - 0.5) / bins) * (own > 0))
            square = angle * angle
            waves[axis, 0, index] = np.sqrt(2)
            waves[axis, 1, index] = (
                np.sqrt(2) * angle * (1 - square / 6 * (1 - square / 20 * (1 - square / 42)))
            )
        for order in range(2, highest + 1):
            for index in range(len(rows)):
                twice_cosine = waves[axis, 0, index] * waves[axis, 1, index]
                waves[axis, order, index] = (
                    twice_cosine * waves[axis, order - 1, index] - waves[axis, order - 2, index]
                )
    for function in range(len(frequency)):
        for index in range(len(rows)):
            lines[function, index] = 1
        for axis in range(len(column)):
            order = frequency[function, axis]
            if order:
                for index in range(len(rows)):
                    lines[function, index] *= waves[axis, order, index]


@kernel
def evaluate_surface(surface: tuple[Ints, Ints, Singles], fine: Any, bin_start: Ints) -> Singles:
    column, frequency, coefficient = surface
    count = fine.shape[1]
    by_fold = np.zeros((len(column), count), np.float32)
    for start in range(0, count, CHUNK):
        rows = np.arange(start, min(start + CHUNK, count))
        lines = np.empty((FUNCTIONS, len(rows)), np.float32)
        for fold in range(len(column)):
            _basis(fine, bin_start, column[fold], frequency[fold], rows, lines)
            total = by_fold[fold, start:]
            for function in range(FUNCTIONS):
                for index in range(len(rows)):
                    total[index] += coefficient[fold, function] * lines[function, index]
    return by_fold
