"""Features binned once, in the two layouts that the effect models read.

Fine bins, one column after another, serve the smooth model. Coarse bins, one row after another,
serve trees. A category's coarse bin is left for each tree to fill in, as each orders the levels.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from liftgrove.arrays import Bins, Bools, Floats, Ints
from liftgrove.experiment import Features
from liftgrove.threads import over_blocks, parallel_map
from liftgrove.trees.bins import MISSING_BIN, bin_numbers, cuts_of_sorted, sorted_sample
from liftgrove.trees.kernel import kernel

COARSE_BINS = 64
CANDIDATE_BINS = 1024
ROWS_FOR_FINER_TAILS = 10_000
MOST_FINE_BINS = 250
MOST_LEVELS = 2000
POOLED_LEVEL = 1  # the fine bin of levels that are unseen, or past the commonest MOST_LEVELS


class Binned(NamedTuple):
    fine: NDArray[np.uint16]  # (columns, rows)
    coarse: Bins  # (rows, columns)
    bin_start: Ints  # where each column's fine bins begin in a flat table
    categories: Ints  # the columns that are categories


Tables = tuple[Bools, Ints, Floats, Ints, Bins]


class _Column(NamedTuple):
    is_category: bool
    lookup: Floats  # a number's cuts, or each level's fine bin
    centre: Floats  # each fine bin's typical value, standardised
    coarse_bin: Bins


@dataclass(frozen=True)
class Binning:
    """Every column's tables, laid end to end."""

    is_category: Bools
    lookup_start: Ints
    lookup: Floats
    bin_start: Ints
    centre: Floats
    coarse_bin: Bins

    @classmethod
    def of(cls, features: Features) -> Self:
        def fit(index: int) -> _Column:
            column, values = features.columns[index], features.values[index]
            if column.kind == "category":
                return _category_column(values, len(column.levels))
            return _number_column(values)

        return cls._join(parallel_map(fit, range(len(features.columns))))

    @classmethod
    def of_number(cls, values: Floats) -> Self:
        return cls._join([_number_column(values)])

    @classmethod
    def _join(cls, columns: list[_Column]) -> Self:
        return cls(
            is_category=np.array([column.is_category for column in columns], bool),
            lookup_start=np.cumsum([0, *(len(column.lookup) for column in columns)]),
            lookup=np.concatenate([np.empty(0), *(column.lookup for column in columns)]),
            bin_start=np.cumsum([0, *(len(column.centre) for column in columns)]),
            centre=np.concatenate([np.empty(0), *(column.centre for column in columns)]),
            coarse_bin=np.concatenate([np.empty(0, np.uint8), *(c.coarse_bin for c in columns)]),
        )

    def followed_by(self, other: Self) -> Self:
        return type(self)(
            np.append(self.is_category, other.is_category),
            np.append(self.lookup_start, self.lookup_start[-1] + other.lookup_start[1:]),
            np.append(self.lookup, other.lookup),
            np.append(self.bin_start, self.bin_start[-1] + other.bin_start[1:]),
            np.append(self.centre, other.centre),
            np.append(self.coarse_bin, other.coarse_bin),
        )

    def apply(self, values: Floats) -> Binned:
        """Bin `Features.values`. Columns past those are left for `fill`."""
        binned = self._blank(values.shape[1])
        self.fill(binned, 0, values)
        return binned

    def widen(self, narrow: Binned) -> Binned:
        """Bins of the first columns, with room for `fill` to add the rest."""
        wide, columns = self._blank(len(narrow.coarse)), len(narrow.fine)
        wide.fine[:columns], wide.coarse[:, :columns] = narrow.fine, narrow.coarse
        return wide

    def fill(self, binned: Binned, first_column: int, values: Floats) -> None:
        def fill_rows(rows: slice) -> None:
            bin_rows(values, first_column, rows.start, rows.stop, self.arrays, *binned[:2])

        over_blocks(fill_rows, values.shape[1], 8192)

    @property
    def arrays(self) -> Tables:
        return self.is_category, self.lookup_start, self.lookup, self.bin_start, self.coarse_bin

    @property
    def categories(self) -> Ints:
        return np.flatnonzero(self.is_category)

    def _blank(self, rows: int) -> Binned:
        columns = len(self.is_category)
        fine, coarse = np.empty((columns, rows), np.uint16), np.empty((rows, columns), np.uint8)
        return Binned(fine, coarse, self.bin_start, self.categories)


def take_rows(binned: Binned, rows: slice) -> Binned:
    return binned._replace(fine=binned.fine[:, rows].copy(), coarse=binned.coarse[rows])


def _category_column(values: Floats, levels: int) -> _Column:
    counts = np.bincount(values[values >= 0].astype(np.int64), minlength=levels)
    kept = np.sort(np.argsort(-counts, kind="stable")[:MOST_LEVELS])
    fine_bin = np.full(levels, float(POOLED_LEVEL))
    fine_bin[kept] = POOLED_LEVEL + 1 + np.arange(len(kept))
    bins = POOLED_LEVEL + 1 + len(kept)
    return _Column(True, fine_bin, np.zeros(bins), np.zeros(bins, np.uint8))


def _number_column(values: Floats) -> _Column:
    sample = sorted_sample(values)
    if len(sample) == 0:
        return _Column(False, np.empty(0), np.zeros(2), np.arange(2, dtype=np.uint8))
    coarse_cuts, distinct = cuts_of_sorted(sample, COARSE_BINS - 1)
    if distinct > CANDIDATE_BINS and len(values) >= ROWS_FOR_FINER_TAILS:
        coarse_cuts = _with_finer_tails(sample)
    cuts = coarse_cuts
    if distinct >= COARSE_BINS:
        # Quantiles leave sparse stretches in a few wide bins, so an even grid is laid over them.
        low, high = sample[[len(sample) // 2000, -1 - len(sample) // 2000]]
        extra = min(MOST_FINE_BINS - COARSE_BINS, len(values) // 80)
        cuts = np.union1d(coarse_cuts, np.linspace(low, high, extra + 2)[1:-1])
    coarse_bin = np.append(bin_numbers(cuts, coarse_cuts), np.uint8(len(coarse_cuts) + 1))
    centre = np.append(0, _bin_centres(sample, cuts))
    return _Column(False, cuts, centre, np.append(np.uint8(MISSING_BIN), coarse_bin))


def _with_finer_tails(ordered: Floats) -> Floats:
    """Coarse cuts at quantiles that crowd towards both ends, where the values lie far apart."""
    candidates = cuts_of_sorted(ordered, CANDIDATE_BINS)[0]
    even = np.arange(1, COARSE_BINS - 1) / (COARSE_BINS - 1)
    quantiles = even / 4 + 3 / 4 * np.sin(np.pi / 2 * even) ** 2
    return np.unique(candidates[(quantiles * len(candidates)).astype(np.int64)])


def _bin_centres(ordered: Floats, cuts: Floats) -> Floats:
    """Each bin's median, or its lower edge if empty, on a scale where the cuts span 1."""
    if len(cuts) < 2:
        return np.arange(len(cuts) + 1.0)
    ends = np.append(np.searchsorted(ordered, cuts, side="right"), len(ordered))
    starts = np.append(0, ends[:-1])
    medians = ordered[np.minimum((starts + ends) // 2, len(ordered) - 1)]
    centres = np.where(ends > starts, medians, np.append(cuts[0], cuts))
    return np.clip((centres - cuts[0]) / (cuts[-1] - cuts[0]), -0.5, 1.5)


@kernel
def bin_rows(
    values: Floats,
    first_column: int,
    first: int,
    stop: int,
    tables: Tables,
    fine: NDArray[np.uint16],
    coarse: Bins,
) -> None:
    is_category, lookup_start, lookup, bin_start, coarse_bin = tables
    for column, line in enumerate(values, first_column):
        table = lookup[lookup_start[column] : lookup_start[column + 1]]
        if is_category[column]:
            for row in range(first, stop):
                level = line[row]
                unlisted = MISSING_BIN if np.isnan(level) else POOLED_LEVEL
                fine[column, row] = table[int(level)] if level >= 0 else unlisted
                coarse[row, column] = MISSING_BIN
        else:
            bins = bin_numbers(line[first:stop], table)
            for row in range(first, stop):
                fine[column, row] = bins[row - first]
                coarse[row, column] = coarse_bin[bin_start[column] + bins[row - first]]
