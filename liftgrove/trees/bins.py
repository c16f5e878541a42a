"""Numbers to small bin indices."""

import numpy as np

from liftgrove.arrays import Bins, Floats
from liftgrove.trees.kernel import kernel

MISSING_BIN = 0
QUANTILE_SAMPLE = 200_000
SEARCH_BLOCK = 512


def sorted_sample(values: Floats) -> Floats:
    """Enough of the finite values to place quantiles."""
    sample = values[:: max(1, len(values) // QUANTILE_SAMPLE)]
    return np.sort(sample[np.isfinite(sample)]).astype(np.float64, copy=False)


def cut_points(values: Floats, bins: int) -> Floats:
    """At most `bins` - 1 thresholds, each midway between two observed values."""
    return cuts_of_sorted(sorted_sample(values), bins)[0]


@kernel
def cuts_of_sorted(ordered: Floats, bins: int) -> tuple[Floats, int]:
    """The thresholds, and the number of distinct values.

    Few distinct values get a bin each. Otherwise bins hold about equal numbers of rows, and a
    value that many rows share uses up one bin only.
    """
    ends, distinct = np.zeros(len(ordered) + 1, np.int64), 0
    for row in range(1, len(ordered) + 1):
        distinct += row == 1 or ordered[row - 1] != ordered[row - 2]
        ends[distinct] = row
    total = most = len(ordered)
    for _ in range(4):
        most, total = max(total // bins, 1), 0
        for value in range(distinct):
            total += min(ends[value + 1] - ends[value], most)
    cuts, count, below, quantile = np.empty(bins), 0, 0, 1
    for value in range(1, distinct):
        below += min(ends[value] - ends[value - 1], most)
        if distinct <= bins or below * bins >= total * quantile:
            cuts[count] = ordered[ends[value] - 1] / 2 + ordered[ends[value]] / 2
            count, quantile = count + 1, below * bins // total + 1
    return cuts[:count].copy(), distinct


@kernel
def bin_numbers(values: Floats, cuts: Floats) -> Bins:
    """1 + the number of cuts below each value, or `MISSING_BIN`. At most 254 cuts."""
    bins = np.empty(len(values), np.uint8)
    below = np.empty(min(len(values), SEARCH_BLOCK), np.uintp)
    for start in range(0, len(values), SEARCH_BLOCK):
        block, result = values[start : start + SEARCH_BLOCK], bins[start:]
        below[:] = 0
        # The rows of a block bisect in step, so no branch depends on the data.
        width = len(cuts)
        while width:
            half = np.uintp(max(width >> 1, 1))
            for row in range(len(block)):
                below[row] += half * np.uintp(cuts[below[row] + half - np.uintp(1)] < block[row])
            width -= max(width >> 1, 1)
        for row in range(len(block)):
            result[row] = MISSING_BIN if np.isnan(block[row]) else np.int64(below[row]) + 1
    return bins
