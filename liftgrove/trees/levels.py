"""An order for each category's levels, found anew by every tree from the rows that grow it."""

import numpy as np

from liftgrove.arrays import Bins, Floats
from liftgrove.trees.binned import COARSE_BINS, Binned
from liftgrove.trees.histogram import R_LOSS, SUMS, Cells, Positions
from liftgrove.trees.kernel import kernel

FEW_LEVELS = 16


@kernel
def level_count(binned: Binned) -> int:
    total = 0
    for column in binned.categories:
        total += binned.bin_start[column + 1] - binned.bin_start[column]
    return total


@kernel
def order_levels(
    binned: Binned, rows: Positions, side: Bins, sums: Cells, criterion: int, bins: Bins
) -> Bins:
    """Return every level's bin, and fill in the category columns of `bins`, one line per row.

    An order fitted to the very rows that then judge it makes noise with many levels look like the
    best split. So each `side` of the rows is binned by the order that the other side gives.
    """
    level_bins = np.empty(level_count(binned), np.uint8)
    offset = 0
    for column in binned.categories:
        levels = binned.bin_start[column + 1] - binned.bin_start[column]
        totals = np.zeros((3, levels, SUMS))  # one side, the other, both
        for index, row in enumerate(rows):
            for part in range(SUMS):
                totals[side[row], binned.fine[column, row], part] += sums[SUMS * index + part]
                totals[2, binned.fine[column, row], part] += sums[SUMS * index + part]
        overall = _ranked_bins(totals[2], criterion)
        for_side = overall, overall
        if levels > FEW_LEVELS:
            for_side = _ranked_bins(totals[1], criterion), _ranked_bins(totals[0], criterion)
        for index, row in enumerate(rows):
            bins[index, column] = for_side[side[row]][binned.fine[column, row]]
        for level in range(levels):
            level_bins[offset + level] = overall[level]
        offset += levels
    return level_bins


@kernel
def _ranked_bins(totals: Floats, criterion: int) -> Bins:
    """Levels ranked by their effect, shrunk so that rare and unseen ones land in the middle."""
    levels = len(totals)
    typical = np.zeros(SUMS)
    for level in range(levels):
        for part in range(SUMS):
            typical[part] += totals[level, part] / levels
    effect = np.empty(levels)
    for level in range(levels):
        first, second = totals[level, 0] + typical[0], totals[level, 1] + typical[1]
        treated, control = totals[level, 2] + typical[2], totals[level, 3] + typical[3]
        if criterion == R_LOSS:
            effect[level] = first / (second + 1)
        else:
            effect[level] = first / (treated + 1) - second / (control + 1)
    bins = np.empty(levels, np.uint8)
    for rank, level in enumerate(np.argsort(effect)):
        bins[level] = 1 + rank * (COARSE_BINS - 1) // levels
    return bins
