"""Every kind of feature as ordered bins, whose boundaries are conditions that people can read.

Bin 0 holds missing values. A split sends bins 1 to `last_left` one way and the rest the other,
so a search over bins is exact over the very thresholds and sets that are served.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from liftgrove.arrays import Bins, Floats, Ints
from liftgrove.conditions import Condition
from liftgrove.experiment import Feature, Features
from liftgrove.folds import stream
from liftgrove.threads import parallel_map
from liftgrove.trees.bins import MISSING_BIN, bin_numbers, cut_points

CUT_SAMPLE = 20_000
PARALLEL_ROWS = 20_000


@dataclass(frozen=True)
class OrderedFeature:
    """Numbers and booleans have `cuts`. A category has a bin per level, then one for unseen."""

    column: Feature
    cuts: Floats
    level_bins: Bins

    @classmethod
    def of_numbers(cls, column: Feature, values: Floats, bins: int) -> Self:
        cuts = np.zeros(1) if column.kind == "boolean" else readable_cuts(values, bins)
        return cls(column, cuts, np.empty(0, np.uint8))

    @classmethod
    def of_levels(cls, column: Feature, level_bins: Bins | Ints) -> Self:
        return cls(column, np.empty(0), level_bins.astype(np.uint8))

    @property
    def last_bin(self) -> int:
        return int(self.level_bins.max()) if len(self.level_bins) else len(self.cuts) + 1

    def encode(self, values: Floats) -> Bins:
        """The bins of this feature's row of `Features.values`."""
        if self.column.kind != "category":
            return bin_numbers(np.ascontiguousarray(values), self.cuts)
        # An unseen level is -1, which indexes the last entry.
        bins = self.level_bins[np.nan_to_num(values).astype(np.int64)]
        bins[np.isnan(values)] = MISSING_BIN
        return bins

    def split(self, last_left: int, missing_left: bool) -> tuple[Condition, Condition]:
        """The left and right sides. With `last_left` 0 or `last_bin`, one has no present value."""
        name = self.column.name
        if last_left <= MISSING_BIN:
            left, right = Condition(name, one_of=()), Condition(name)
        elif last_left >= self.last_bin:
            left, right = Condition(name), Condition(name, one_of=())
        elif self.column.kind == "number":
            cut = float(self.cuts[last_left - 1])
            left, right = Condition(name, at_most=cut), Condition(name, above=cut)
        elif self.column.kind == "boolean":
            left, right = Condition(name, one_of=(False,)), Condition(name, one_of=(True,))
        else:
            goes_left = self.level_bins <= last_left
            apart_from_unseen = np.flatnonzero(goes_left != goes_left[-1])
            levels = tuple(self.column.levels[code] for code in apart_from_unseen)
            listed, rest = Condition(name, one_of=levels), Condition(name, none_of=levels)
            left, right = (rest, listed) if goes_left[-1] else (listed, rest)
        return replace(left, missing=bool(missing_left)), replace(right, missing=not missing_left)


@dataclass(frozen=True)
class OrderedFeatures:
    """`bins` is (features, units) and C-contiguous, for the units that set the order."""

    columns: tuple[OrderedFeature, ...]
    bins: Bins

    @property
    def last_bins(self) -> Ints:
        return np.array([column.last_bin for column in self.columns], np.int64)


def order_features(
    features: Features, score: Floats, weight: Floats, bins: int = 32
) -> OrderedFeatures:
    """At most `bins` bins per feature, besides the missing one. `score` orders the categories."""
    encoded = np.empty(features.values.shape, np.uint8)

    def order(position: int) -> OrderedFeature:
        column, values = features.columns[position], features.values[position]
        if column.kind == "category":
            ordered = order_levels(column, values, score, weight, bins)
        else:
            ordered = OrderedFeature.of_numbers(column, values, bins)
        encoded[position] = ordered.encode(values)
        return ordered

    each = parallel_map if len(weight) >= PARALLEL_ROWS else map
    return OrderedFeatures(tuple(each(order, range(len(features.columns)))), encoded)


def order_levels(
    column: Feature, values: Floats, score: Floats, weight: Floats, bins: int
) -> OrderedFeature:
    """Levels by their shrunken mean score. One with no rows, or unseen, counts as average."""
    known = values >= 0
    codes = values[known].astype(np.int64)
    level_score = np.zeros(len(column.levels) + 1)
    if len(codes):
        level_score[:-1] = _shrunken_deviations(
            codes, score[known], weight[known], len(column.levels)
        )
    cuts = cut_points(_sample(level_score[codes]), bins)
    return OrderedFeature.of_levels(column, bin_numbers(level_score, cuts))


def _shrunken_deviations(codes: Ints, score: Floats, weight: Floats, levels: int) -> Floats:
    """Each level's distance from the mean, times the share of its variance that is not noise."""
    weight = weight / weight.mean()
    centred = score - np.average(score, weights=weight)
    size = np.bincount(codes, weight, levels)
    total = np.bincount(codes, weight * centred, levels)
    seen = size > 0
    noise = np.average(centred**2, weights=weight)
    between = (np.sum(total[seen] ** 2 / size[seen]) - (seen.sum() - 1) * noise) / size.sum()
    prior_size = min(noise / between, size.sum()) if between > 0 else size.sum()
    return total / (size + prior_size)


def readable_cuts(values: Floats, bins: int) -> Floats:
    """Quantile cuts, each moved by up to a third of a bin's rows to the roundest number there."""
    sample = _sample(values)
    sample = np.sort(sample[np.isfinite(sample)])
    rank = np.unique(np.searchsorted(sample, cut_points(sample, bins), side="right"))
    rank = rank[rank < len(sample)]
    rows_in_bin = np.diff(rank, prepend=0, append=len(sample))
    slack = np.minimum(rows_in_bin[:-1], rows_in_bin[1:]) // 3
    return np.unique(roundest(sample[rank - 1 - slack], sample[rank + slack]))


def roundest(low: Floats, high: Floats) -> Floats:
    """For each pair, the number with fewest digits from `low` up to but not including `high`."""
    best = low.copy()
    with np.errstate(all="ignore"):
        exponent = np.floor(np.log10(high - low))
        # Dividing by a power of ten is exact where multiplying by its inverse is not.
        up, down = 10 ** np.maximum(exponent, 0), 10 ** np.maximum(-exponent, 0)
        middle = (low / 2 + high / 2) / up * down
        for step in (1, 5, 10):
            for rounded in (np.ceil, np.floor):
                candidate = rounded(middle / step) * step * up / down
                best = np.where((low <= candidate) & (candidate < high), candidate, best)
    return best + 0.0


def _sample(values: Floats) -> Floats:
    if len(values) <= CUT_SAMPLE:
        return values
    return values[stream(0, "cuts").integers(len(values), size=CUT_SAMPLE)]
