"""The posterior shape of one feature's contribution, given its per-bin sums.

The prior is a mixture: no contribution, a line, one step, one hinge, a smooth curve, or an echo of
a shape found before. A category has one level that differs, or a random effect per level, in their
place. Each family has a closed form, so the result averages over families, cut points and sizes.

A family takes `g`, per-bin gradients that sum to 0, and `h`, per-bin weights, both scaled so that
the noise in `g` has variance `h`. It writes a posterior mean and returns a log Bayes factor.
"""

import math

import numpy as np

from liftgrove.arrays import Floats
from liftgrove.trees.kernel import kernel

NONE, LINE, STEP, HINGE, CURVE, ECHO = range(6)
FAMILIES = 6
WAVES = 12
MISSING_LOG_ODDS = -2.0  # the prior that missing values differ from the rest
IMPOSSIBLE = -1e30


@kernel
def posterior_table(
    gradient: Floats,
    weight: Floats,
    variance: float,
    is_category: bool,
    centre: Floats,
    echo: Floats,
    waves: Floats,
    wave_sizes: Floats,
    least_side: float,
    family: Floats,
) -> Floats:
    """A table with weighted mean 0. `family` comes as a log prior and leaves as a posterior."""
    g, h = gradient / variance, weight / variance
    total = _remove_constant(g, h)
    first = 0 if is_category else 1  # a number's missing values have no place in its order
    missing = np.zeros(1)
    if not is_category and 0 < h[0] < total:
        odds = weigh_atoms(g[:1], np.full(1, h[0] * (1 - h[0] / total)), missing)
        missing[0] /= 1 + math.exp(-odds - MISSING_LOG_ODDS)
    g, h = g[first:], h[first:]
    present = _remove_constant(g, h)
    if present <= 0:
        to_posterior(family)
        return np.zeros(len(gradient))

    shapes, evidence = np.zeros((FAMILIES, len(g))), np.zeros(FAMILIES)
    evidence[ECHO] = given_shape(g, h, echo[first:], shapes[ECHO])
    if is_category:
        category_shapes(g, h, least_side, shapes, evidence)
    else:
        broken_line_shapes(g, h, centre[1:], least_side, shapes, evidence)
        coefficients = np.empty(len(wave_sizes))
        evidence[CURVE] = weigh_spectrum(np.dot(g, waves), wave_sizes / variance, coefficients)
        np.dot(waves, coefficients, shapes[CURVE])
    for index in range(FAMILIES):
        family[index] += evidence[index]
    to_posterior(family)

    mixed = np.dot(family, shapes)
    level = np.dot(mixed, h) / present + missing[0] * (1 - present / total)
    table = np.full(len(gradient), missing[0] * present / total)
    for index in range(len(g)):
        table[first + index] = mixed[index] - level
    return table


@kernel
def _remove_constant(g: Floats, h: Floats) -> float:
    """Make the gradients sum to 0, and return their total weight."""
    g_total, h_total = g.sum(), h.sum()
    if h_total > 0:
        for index in range(len(g)):
            g[index] -= h[index] * g_total / h_total
    return h_total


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
def category_shapes(g: Floats, h: Floats, least: float, shapes: Floats, evidence: Floats) -> None:
    total = 0.0
    for weight in h:
        total += weight
    size = np.zeros(len(g))
    for level in range(len(g)):
        if least * total <= h[level] <= (1 - least) * total:
            size[level] = h[level] * (1 - h[level] / total)
    evidence[STEP] = weigh_atoms(g, size, shapes[STEP])
    for family in (LINE, HINGE, CURVE):
        evidence[family] = weigh_spectrum(g, h, shapes[family])


@kernel
def broken_line_shapes(
    g: Floats, h: Floats, x: Floats, least: float, shapes: Floats, evidence: Floats
) -> None:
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

    # For each bin: a step up to it, a hinge that rises from before it, and one that falls to there.
    score, size = np.zeros(3 * bins), np.zeros(3 * bins)
    above_g = above_h = rise_g = rise_h = rise_hh = 0.0
    for index in range(bins - 1, 0, -1):
        gap = x[index] - x[index - 1]
        above_g += g[index]
        above_h += h[index]
        rise_hh += gap * (2 * rise_h + gap * above_h)
        rise_h += gap * above_h
        rise_g += gap * above_g
        if least * total <= above_h <= (1 - least) * total and h[index] > 0:
            score[index], size[index] = above_g, above_h * (1 - above_h / total)
            rising = rise_hh - rise_h**2 / total
            falling = rising - 2 * (rise_hh + rise_h * (x[index - 1] - mean)) + spread
            score[bins + index], size[bins + index] = rise_g, rising
            score[2 * bins + index] = rise_g - trend
            size[2 * bins + index] = falling if falling > 1e-9 * spread else 0

    beta = np.empty(3 * bins)
    evidence[STEP] = weigh_atoms(score[:bins], size[:bins], beta[:bins])
    evidence[HINGE] = weigh_atoms(score[bins:], size[bins:], beta[bins:])
    evidence[LINE] = given_shape(g, h, x, shapes[LINE])
    slope = 0.0
    for index in range(bins):
        slope -= beta[2 * bins + index]
    shapes[STEP, 0] = shapes[HINGE, 0] = 0
    for index in range(1, bins):
        gap = x[index] - x[index - 1]
        slope += beta[bins + index] + beta[2 * bins + index]
        shapes[STEP, index] = shapes[STEP, index - 1] + beta[index]
        shapes[HINGE, index] = shapes[HINGE, index - 1] + gap * slope


@kernel
def given_shape(g: Floats, h: Floats, shape: Floats, result: Floats) -> float:
    """Some multiple of one shape."""
    mean = np.dot(h, shape) / h.sum()
    score, size, multiple = np.zeros(1), np.zeros(1), np.zeros(1)
    for index in range(len(g)):
        score[0] += g[index] * shape[index]
        size[0] += h[index] * (shape[index] - mean) ** 2
    size[0] *= size[0] > 1e-12 * h.sum()
    evidence = weigh_atoms(score, size, multiple)
    for index in range(len(g)):
        result[index] = multiple[0] * shape[index]
    return evidence


def curve_basis(centre: Floats) -> Floats:
    """(bins, WAVES + 1): a line, and cosines whose prior size falls with their frequency."""
    frequency = np.arange(1, WAVES + 1)
    angle = np.pi * (np.arange(len(centre)) + 0.5) / len(centre)
    return np.column_stack([2 * centre, np.cos(np.outer(angle, frequency)) * frequency**-1.5])


@kernel
def curve_spectrum(h: Floats, basis: Floats) -> tuple[Floats, Floats]:
    """The basis, centred and rotated to be orthogonal under `h`, and its columns' sizes."""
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
