"""The kernels that turn a stored model into predictions.

A prediction for one unit costs less than the calls between its steps would, so the steps are joined
here. Each part comes as the tuple of its arrays, and an absent part as empty ones.
"""

from typing import Any

import numpy as np

from liftgrove.arrays import Floats, Ints, Singles
from liftgrove.effects.backfit import add_terms
from liftgrove.effects.surface import evaluate_surface
from liftgrove.trees.binned import bin_rows
from liftgrove.trees.boost import add_trees
from liftgrove.trees.honest import average_bags
from liftgrove.trees.kernel import kernel

Arrays = tuple[Any, ...]


@kernel
def bin_with_level(values: Floats, binning: Arrays, smooth: Arrays) -> tuple[Any, Any, Floats]:
    """Fine and coarse bins, and the expected level, which is the last column if there is one."""
    columns, rows = len(binning[0]), values.shape[1]
    fine, coarse = np.empty((columns, rows), np.uint16), np.empty((rows, columns), np.uint8)
    bin_rows(values, 0, 0, rows, binning, fine, coarse)
    level = np.zeros((columns - len(values), rows))
    if len(level):
        by_fold = add_terms(smooth, fine)
        for line in by_fold:
            for row in range(rows):
                level[0, row] += line[row] / len(by_fold)
        bin_rows(level, len(values), 0, rows, binning, fine, coarse)
    return fine, coarse, level


@kernel
def relative_size(level: Floats, zero: float) -> Floats:
    """A standardised level as a multiple of the average, for an outcome with a floor at `zero`."""
    return np.maximum(1 - level / zero, 0.05)


@kernel
def arm_moments(binned: Arrays, level: Floats, zero: float, arm: Arrays) -> Floats:
    """One arm's effects and their variances, stacked."""
    trees, bag_keys, smooth, relative, surface, boosted, segments, line, offsets, weighting = arm
    rows, nothing = level.shape[1], np.empty(0, np.int64)
    forest, forest_variance = np.zeros(rows), np.zeros(rows)
    if len(bag_keys):
        average_bags(trees, binned, 0, rows, bag_keys, nothing, forest, forest_variance)
    components, folds = offsets.shape
    parts = np.empty((components, folds, rows), np.float32)
    for slot, part in enumerate(line):
        if part < 0:
            continue
        if slot < 2:
            by_fold = add_terms(relative if slot else smooth, binned[0])
        elif slot == 2:
            by_fold = evaluate_surface(surface, binned[0], binned[2])
        else:
            by_fold = add_trees(boosted if slot == 3 else segments, binned, folds)
        size = relative_size(level[0], zero) if slot == 1 else np.ones(rows)
        for fold in range(folds):
            for row in range(rows):
                parts[part, fold, row] = by_fold[fold, row] * size[row] + offsets[part, fold]
    return blend(forest, forest_variance, parts, nothing, weighting)


@kernel
def blend(
    forest: Floats,
    forest_variance: Floats,
    parts: Singles,
    own_fold: Ints,
    weighting: Arrays,
) -> Floats:
    """Effects and variances, stacked. With `own_fold`, a row uses the fold that left it out."""
    weights, covariance, average, forest_mean, common_variance = weighting
    components, folds, rows = parts.shape
    moments = np.empty((2, rows))
    estimates = np.empty(1 + components)
    for row in range(rows):
        estimates[0] = forest[row] - forest_mean
        for part in range(components):
            total = 0.0
            for fold in range(folds):
                total += parts[part, fold, row]
            estimates[1 + part] = (
                parts[part, own_fold[row], row] if len(own_fold) else total / folds
            )

        # Each fold's model left out one group of rows, so their spread is a grouped jackknife.
        total = squares = 0.0
        for fold in range(folds):
            refitted = 0.0
            for part in range(components):
                refitted += weights[1 + part] * parts[part, fold, row]
            total += refitted
            squares += refitted**2
        jackknife = max(squares - total**2 / folds, 0) * (folds - 1) / folds

        effect, variance = average, common_variance + jackknife
        variance += weights[0] ** 2 * forest_variance[row]
        for one in range(1 + components):
            effect += weights[one] * estimates[one]
            for other in range(1 + components):
                variance += estimates[one] * covariance[one, other] * estimates[other]
        moments[0, row], moments[1, row] = effect, variance
    return moments


@kernel
def in_outcome_units(moments: Floats, scale: float, bound: float) -> tuple[Floats, Floats]:
    """Effects and standard errors, from (treated arms, effect and variance, units)."""
    arms, _, rows = moments.shape
    effect, se = np.empty((rows, arms)), np.empty((rows, arms))
    for arm in range(arms):
        for row in range(rows):
            effect[row, arm] = min(max(moments[arm, 0, row] * scale, -bound), bound)
            se[row, arm] = np.sqrt(moments[arm, 1, row]) * scale
    return effect, se
