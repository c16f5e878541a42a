"""The posterior shape of one feature's contribution, given its per-bin sums.

The prior is a mixture: no contribution, a line, one step, one hinge, or a smooth curve. For a
category it is none, one level that differs, or a random effect per level. Each family has a closed
form, so the result averages over families, cut points and sizes, and does not pick among them.

Every function takes `g`, per-bin gradients that sum to 0, and `h`, per-bin weights, both scaled so
that the noise in `g` has variance `h`. It writes a posterior mean and returns a log Bayes factor.
"""

import math

import numpy as np

from liftgrove.arrays import Floats
from liftgrove.trees.kernel import kernel

NONE, LINE, STEP, HINGE, CURVE = range(5)
FAMILIES = 5
WAVES = 12
LEAST_SIDE = 0.01  # a step or hinge needs this share of the weight on each side
IMPOSSIBLE = -1e30


@kernel
def weigh_atoms(score: Floats, size: Floats, coefficient: Floats) -> float:
    """Exactly one of several regressors matters. Those of size 0 cannot.

    The coefficient has the quasi-Cauchy prior of Johnstone and Silverman (2004), under which a
    z-score has Bayes factor (exp(z²/2) - 1)/z².
    """
    top, possible = 0.0, 0
    for atom in range(len(score)):
        if size[atom] > 0:
            top = max(top, score[atom] ** 2 / size[atom] / 2)
            possible += 1
    total, floor = 0.0, math.exp(-top)
    for atom in range(len(score)):
        coefficient[atom] = 0
        if size[atom] > 0:
            square = score[atom] ** 2 / size[atom]
            if square < 1e-4:
                total += floor / 2
                continue
            peak = math.exp(square / 2 - top)
            factor = (peak - floor) / square
            total += factor
            coefficient[atom] = (peak - 2 * factor) / score[atom]
    if total == 0:
        return IMPOSSIBLE
    for atom in range(len(score)):
        coefficient[atom] /= total
    return top + math.log(total / possible)


@kernel
def weigh_spectrum(score: Floats, size: Floats, coefficient: Floats) -> float:
    """All of several orthogonal regressors matter, with one normal prior of unknown scale."""
    norm = 0.0
    for index in range(len(size)):
        norm += size[index] ** 2
        coefficient[index] = 0
    if norm <= 0:
        return IMPOSSIBLE
    scales = 10
    evidence = np.empty(scales)
    for step in range(scales):
        variance = 3 * 4.0**step / math.sqrt(norm)
        evidence[step] = math.log(0.35 * 0.65**step)
        determinant = 1.0
        for index in range(len(size)):
            spread = 1 + variance * size[index]
            evidence[step] += variance * score[index] ** 2 / spread / 2
            determinant *= spread
            if determinant > 1e200 or index == len(size) - 1:
                evidence[step] -= math.log(determinant) / 2
                determinant = 1.0
    total = to_posterior(evidence)
    for step in range(scales):
        variance = 3 * 4.0**step / math.sqrt(norm)
        for index in range(len(size)):
            coefficient[index] += (
                evidence[step] * variance * score[index] / (1 + variance * size[index])
            )
    return total


@kernel
def to_posterior(log_weights: Floats) -> float:
    """Turn log weights into probabilities in place, and return the log of their sum."""
    top, total = IMPOSSIBLE, 0.0
    for weight in log_weights:
        top = max(top, weight)
    for index in range(len(log_weights)):
        log_weights[index] = math.exp(log_weights[index] - top)
        total += log_weights[index]
    for index in range(len(log_weights)):
        log_weights[index] /= total
    return top + math.log(total)


@kernel
def category_shapes(g: Floats, h: Floats, shapes: Floats, evidence: Floats) -> None:
    total = 0.0
    for weight in h:
        total += weight
    size = np.zeros(len(g))
    for level in range(len(g)):
        if LEAST_SIDE * total <= h[level] <= (1 - LEAST_SIDE) * total:
            size[level] = h[level] * (1 - h[level] / total)
    evidence[STEP] = weigh_atoms(g, size, shapes[STEP])
    for family in (LINE, HINGE, CURVE):
        evidence[family] = weigh_spectrum(g, h, shapes[family])


@kernel
def broken_line_shapes(g: Floats, h: Floats, x: Floats, shapes: Floats, evidence: Floats) -> None:
    """The line, step and hinge families, from running sums over bins with centres `x`."""
    bins = len(g)
    total = mean = spread = trend = 0.0
    for index in range(bins):
        total += h[index]
        mean += h[index] * x[index]
    mean /= total
    for index in range(bins):
        spread += h[index] * (x[index] - mean) ** 2
        trend += g[index] * x[index]

    # Lines: a step up at each bin; hinges that rise after it; hinges that fall until it; a line.
    score, size = np.zeros(3 * bins + 1), np.zeros(3 * bins + 1)
    above_g = above_h = rise_g = rise_h = rise_hh = 0.0
    for index in range(bins - 1, 0, -1):
        gap = x[index] - x[index - 1]
        above_g += g[index]
        above_h += h[index]
        rise_hh += gap * (2 * rise_h + gap * above_h)
        rise_h += gap * above_h
        rise_g += gap * above_g
        if LEAST_SIDE * total <= above_h <= (1 - LEAST_SIDE) * total and h[index] > 0:
            score[index], size[index] = above_g, above_h * (1 - above_h / total)
            rising = rise_hh - rise_h**2 / total
            falling = rising - 2 * (rise_hh + rise_h * (x[index - 1] - mean)) + spread
            score[bins + index], size[bins + index] = rise_g, rising
            score[2 * bins + index] = rise_g - trend
            size[2 * bins + index] = falling if falling > 1e-9 * spread else 0
    score[-1], size[-1] = trend, spread if spread > 1e-12 * total else 0

    beta = np.empty(3 * bins + 1)
    evidence[STEP] = weigh_atoms(score[:bins], size[:bins], beta[:bins])
    evidence[HINGE] = weigh_atoms(score[bins:-1], size[bins:-1], beta[bins:-1])
    evidence[LINE] = weigh_atoms(score[-1:], size[-1:], beta[-1:])
    slope = 0.0
    for index in range(bins):
        slope -= beta[2 * bins + index]
    shapes[LINE, 0] = shapes[STEP, 0] = shapes[HINGE, 0] = 0
    for index in range(1, bins):
        gap = x[index] - x[index - 1]
        slope += beta[bins + index] + beta[2 * bins + index]
        shapes[LINE, index] = shapes[LINE, index - 1] + gap * beta[-1]
        shapes[STEP, index] = shapes[STEP, index - 1] + beta[index]
        shapes[HINGE, index] = shapes[HINGE, index - 1] + gap * slope


def curve_basis(centre: Floats) -> Floats:
    """(bins, WAVES + 1): a line, and cosines whose prior size falls with their frequency."""
    frequency = np.arange(1, WAVES + 1)
    angle = np.pi * (np.arange(len(centre)) + 0.5) / len(centre)
    return np.column_stack([2 * centre, np.cos(np.outer(angle, frequency)) * frequency**-1.5])


@kernel
def curve_spectrum(h: Floats, basis: Floats) -> tuple[Floats, Floats]:
    """The basis rotated so that its columns are centred and orthogonal under `h`, and their sizes."""
    mean = np.dot(h, basis)
    centred, weighted, total = np.empty_like(basis), np.empty_like(basis), h.sum()
    for index in range(len(h)):
        for wave in range(WAVES + 1):
            centred[index, wave] = basis[index, wave] - mean[wave] / total
            weighted[index, wave] = centred[index, wave] * h[index]
    sizes, rotation = np.linalg.eigh(np.dot(weighted.T, centred))
    for wave in range(WAVES + 1):
        sizes[wave] = sizes[wave] if sizes[wave] > 1e-12 * total else 0
    return np.dot(centred, rotation), sizes
