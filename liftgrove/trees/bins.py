"""Numbers to small bin indices."""

import numpy as np

from liftgrove.arrays import Bins, Floats
from liftgrove.trees.kernel import kernel

MISSING_BIN = 0
QUANTILE_SAMPLE = 200_000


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
    for row in range(len(values)):
        value = values[row]
        # Bisection with no branch on the data, which a processor could not predict.
        below, width = 0, len(cuts)
        while width > 1:
            half = width >> 1
            below += half * (cuts[below + half - 1] < value)
            width -= half
        if width:
            below += cuts[below] < value
        bins[row] = MISSING_BIN if np.isnan(value) else below + 1
    return bins
