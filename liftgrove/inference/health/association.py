"""Score tests of whether a column predicts the arm, with variances from the design itself.

A column is binned. Each bin's indicator and, for numbers, the bins' ranks are averaged over a
draw and set against that draw's arm less its chance of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import chdtrc

from liftgrove.arrays import Floats, Ints, Singles
from liftgrove.inference.health.draws import Draws
from liftgrove.trees.bins import MISSING_BIN, bin_numbers, cut_points

NUMBER_BINS = 8
CUT_SAMPLE = 20_000
JOINT_DRAWS = 100_000
JOINT_COLUMNS = 200
NEARLY_NORMAL = 5.0  # a sum of terms within 1 is close to normal once it has this variance


@dataclass(frozen=True)
class Association:
    """`trend` is the column's rank among the draws that the joint test uses, if it has one."""

    p_value: float
    trend: Singles | None = None


class ArmTests:
    def __init__(self, draws: Draws, probability: Floats) -> None:
        """`probability` is (units, arms)."""
        arms = probability.shape[1]
        tested = np.arange(arms) if arms > 2 else np.array([1])
        chance = probability[draws.first][:, tested]
        self._draws = draws
        self._residual = (draws.arm[:, None] == tested) - chance
        self._variance = chance * (1 - chance)
        self._moments = np.hstack([self._residual, self._variance])
        self._residual_sum, self._variance_sum = np.split(self._moments.sum(axis=0), 2)
        self._jump = np.maximum(chance, 1 - chance).max(axis=0)
        self._joint = slice(None, None, -(-draws.count // JOINT_DRAWS))

    def of_numbers(self, values: Floats) -> Association:
        cuts = cut_points(values[:: max(1, len(values) // CUT_SAMPLE)], NUMBER_BINS)
        bins = bin_numbers(np.array(values), cuts)
        counts = np.bincount(bins)
        counts[MISSING_BIN] = 0
        rank = (np.cumsum(counts) - counts / 2) / max(counts.sum(), 1)
        rank[MISSING_BIN] = 0.5
        shares = self._bin_shares(bins, len(counts))
        trend = shares @ rank
        sums = (trend @ self._moments)[None], (np.square(trend) @ self._variance)[None]
        by_trend, variance = self._squared_z(*sums)
        by_bin = _smallest_p(self._by_bin(shares)[0])
        steady = variance.size > 0 and variance.min() >= NEARLY_NORMAL / 4
        p_value = min(1, 2 * min(_smallest_p(by_trend), by_bin))
        return Association(p_value, trend[self._joint].astype(np.float32) if steady else None)

    def of_levels(self, codes: Floats) -> Association:
        """`codes` are a category's values, as in `Features`."""
        bins = np.nan_to_num(codes + 2).astype(np.int64)
        squared_z, variance = self._by_bin(self._bin_shares(bins, bins.max() + 1))
        p_value = _smallest_p(squared_z)
        large = variance.min(axis=1) >= NEARLY_NORMAL
        if self._draws.of_unit is None and large.any():  # many levels, each a little off
            spread = chdtrc(large.sum(), squared_z[large].sum(axis=0).max()) * squared_z.shape[1]
            p_value = min(1, 2 * min(p_value, float(spread)))
        return Association(p_value)

    def jointly(self, associations: Sequence[Association]) -> float:
        """The p-value of all the trends together, which finds many small imbalances."""
        trends = [each.trend for each in associations if each.trend is not None][:JOINT_COLUMNS]
        if len(trends) < 2:
            return 1.0
        scores, p_values = np.array(trends, np.float64), []
        residuals, variances = self._residual[self._joint].T, self._variance[self._joint].T
        for residual, variance in zip(residuals, variances, strict=True):
            scores -= (scores @ variance / variance.sum())[:, None]
            sizes, directions = np.linalg.eigh((scores * variance) @ scores.T)
            # Directions that few draws carry are far from normal, so they are left out.
            steady = sizes >= NEARLY_NORMAL / 8
            statistic = (np.square(scores @ residual @ directions[:, steady]) / sizes[steady]).sum()
            p_values.append(chdtrc(steady.sum(), statistic) if steady.any() else 1.0)
        return min(1.0, float(min(p_values)) * len(p_values))

    def _bin_shares(self, bins: Ints | np.ndarray, size: int) -> csr_array:
        """(draws, bins): the share of a draw's units in each bin."""
        draw, shape = self._draws.of_unit, (self._draws.count, size)
        if draw is None:
            starts = np.arange(len(bins) + 1, dtype=np.int32)
            return csr_array((np.ones(len(bins)), bins.astype(np.int32), starts), shape)
        return csr_array((1 / np.bincount(draw)[draw], (draw, bins)), shape)

    def _by_bin(self, shares: csr_array) -> tuple[Floats, Floats]:
        sums = shares.T @ self._moments
        if self._draws.of_unit is None:  # an indicator is its own square
            return self._squared_z(sums, np.hsplit(sums, 2)[1])
        return self._squared_z(sums, shares.power(2).T @ self._variance)

    def _squared_z(self, sums: Floats, squares: Floats) -> tuple[Floats, Floats]:
        """Statistics and variances, each (scores, arms), for the scores in [0, 1] that vary.

        Bennett's bound discounts a statistic that rests on few draws, whose tail is not normal.
        """
        with_residual, with_variance = np.hsplit(sums, 2)
        mean = with_variance / self._variance_sum
        variance = squares - mean * with_variance
        varies = (variance > 1e-9 * self._variance_sum).all(axis=1)
        mean, variance = mean[varies], variance[varies]
        jump = np.maximum(mean, 1 - mean) * self._jump
        excess = jump * np.abs(with_residual[varies] - mean * self._residual_sum) / variance
        return 2 * variance / jump**2 * ((1 + excess) * np.log1p(excess) - excess), variance


def _smallest_p(squared_z: Floats) -> float:
    """Corrected for the number of statistics."""
    if not squared_z.size:
        return 1.0
    return min(1.0, float(chdtrc(1, max(squared_z.max(), 0))) * squared_z.size)
