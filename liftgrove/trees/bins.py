"""Numbers to small bin indices."""

import numpy as np

from liftgrove.arrays import Bins, Floats
from liftgrove.trees.kernel import kernel

MISSING_BIN = 0
QUANTILE_SAMPLE = 200_000
SEARCH_BLOCK = 512


def cut_points(values: Floats, bins: int) -> Floats:
    """At most `bins` - 1 thresholds, each midway between two observed values.

    Few distinct values get a bin each. Otherwise bins hold about equal numbers of rows, and a
    value that many rows share uses up one bin only.
    """
    sample = values[:: max(1, len(values) // QUANTILE_SAMPLE)]
    distinct, counts = np.unique(sample[~np.isnan(sample)], return_counts=True)
    last = np.arange(max(len(distinct) - 1, 0))
    if len(distinct) > bins:
        capped = counts
        for _ in range(4):
            capped = np.minimum(counts, max(capped.sum() // bins, 1))
        below = np.cumsum(capped)
        last = np.unique(np.searchsorted(below, below[-1] * np.arange(1, bins) / bins))
        last = last[last < len(distinct) - 1]
    return distinct[last] / 2 + distinct[last + 1] / 2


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
