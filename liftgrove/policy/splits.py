"""Every two-way split that a tree may use, laid out as one walk per feature.

Each step of a walk moves one bin to the left side, or back, and gives the next split. Sums over
all splits are therefore running sums, for thresholds, missing values and sets of levels alike.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from liftgrove.arrays import Bins, Bools, Floats, Ints
from liftgrove.conditions import Condition
from liftgrove.experiment import Features
from liftgrove.policy.kernels import split_sums
from liftgrove.threads import parallel_map
from liftgrove.trees.bins import MISSING_BIN
from liftgrove.trees.ordered import PARALLEL_ROWS, OrderedFeature, order_levels

FEW_LEVELS = 5


@dataclass(frozen=True)
class Axis:
    """A feature's bins and walk. A category of many levels has an axis per order of its levels."""

    ordered: OrderedFeature
    bins: Bins
    step_bin: Ints
    step_sign: Ints
    any_subset: bool = False

    @classmethod
    def in_order(cls, ordered: OrderedFeature, values: Floats) -> Self:
        """Up through the thresholds; then, with missing values on the left, down again."""
        bins = ordered.encode(values)
        step_bin = np.arange(1, ordered.last_bin)
        step_sign = np.ones(len(step_bin), np.int64)
        if bins.min() == MISSING_BIN:
            step_bin = np.concatenate([step_bin, [MISSING_BIN], step_bin[::-1]])
            step_sign = np.concatenate([step_sign, [1], -step_sign])
        return cls(ordered, bins, step_bin, step_sign)

    @classmethod
    def of_subsets(cls, ordered: OrderedFeature, values: Floats) -> Self:
        """Every way to part the occupied bins in two, by a Gray code."""
        bins = ordered.encode(values)
        movable = np.flatnonzero(np.bincount(bins))[:-1]
        count = np.arange(2 ** len(movable))
        change = np.diff(count ^ (count >> 1))
        step_bin = movable[np.log2(np.abs(change)).astype(np.int64)]
        return cls(ordered, bins, step_bin, np.sign(change), any_subset=True)

    def left_bins(self, step: int) -> Bools:
        moves = slice(step + 1)
        width = self.ordered.last_bin + 1
        return np.bincount(self.step_bin[moves], self.step_sign[moves], width) > 0

    def conditions(self, step: int, bins: Bins) -> tuple[Condition, Condition]:
        """A split of the units in `bins`. What they give no evidence on goes to the larger side."""
        left = self.left_bins(step)
        count = np.bincount(bins, minlength=len(left))
        left_is_larger = count[left].sum() >= count[~left].sum()
        missing_left = left[MISSING_BIN] if count[MISSING_BIN] else left_is_larger
        if not self.any_subset:
            return self.ordered.split(int(left[1:].sum()), missing_left)
        level_left = np.where(count > 0, left, left_is_larger)[self.ordered.level_bins]
        two_bins = OrderedFeature.of_levels(self.ordered.column, np.where(level_left, 1, 2))
        return two_bins.split(int(level_left.any()), missing_left)


@dataclass(frozen=True)
class Splits:
    """`bins` is (axes, units). Axis j owns the splits from `start[j]` up to `start[j + 1]`."""

    axes: tuple[Axis, ...]
    bins: Bins
    start: Ints
    step_bin: Ints
    step_sign: Ints
    width: int

    @classmethod
    def of(cls, axes: Sequence[Axis], units: int) -> Self:
        axes = tuple(axis for axis in axes if len(axis.step_bin))
        none = np.empty(0, np.int64)
        return cls(
            axes,
            np.array([axis.bins for axis in axes], np.uint8).reshape(len(axes), units),
            np.cumsum([0, *(len(axis.step_bin) for axis in axes)]),
            np.concatenate([none, *(axis.step_bin for axis in axes)]),
            np.concatenate([none, *(axis.step_sign for axis in axes)]),
            max((axis.ordered.last_bin for axis in axes), default=0) + 1,
        )

    def __len__(self) -> int:
        return len(self.step_bin)

    def locate(self, split: int) -> tuple[int, int]:
        """The split's axis, and its step along that axis's walk."""
        axis = int(self.start.searchsorted(split, side="right")) - 1
        return axis, split - int(self.start[axis])

    def part(self, split: int, rows: Ints) -> tuple[Ints, Ints]:
        axis, step = self.locate(split)
        goes_left = self.axes[axis].left_bins(step).take(self.bins[axis].take(rows))
        return rows.compress(goes_left), rows.compress(~goes_left)

    def conditions(self, split: int, rows: Ints) -> tuple[Condition, Condition]:
        axis, step = self.locate(split)
        return self.axes[axis].conditions(step, self.bins[axis].take(rows))

    def strongest(self, count: int, amounts: Floats, rows: Ints) -> Self:
        """The `count` axes where one split of `rows` explains most of any line of `amounts`."""
        lines = amounts.take(rows, axis=1)
        lines = lines[np.ptp(lines, axis=1) > 0]
        lines -= lines.mean(axis=1, keepdims=True)
        lines /= np.maximum(lines.std(axis=1, keepdims=True), 1e-300)
        integers = np.vstack([np.rint(lines * 2**20), np.ones(len(rows))]).astype(np.int64)
        walks = self.start, self.step_bin, self.step_sign
        sums = split_sums(self.bins.take(rows, axis=1), integers, *walks).astype(np.float64)
        pairs_parted = np.maximum(sums[-1] * (len(rows) - sums[-1]), 1)
        explained = np.square(sums[:-1]).max(axis=0, initial=0) / pairs_parted
        best = np.argsort(-np.maximum.reduceat(explained, self.start[:-1]), kind="stable")[:count]
        return self.of([self.axes[axis] for axis in sorted(best)], self.bins.shape[1])


@dataclass(frozen=True)
class SplitSource:
    """Bins what does not depend on outcomes once, and orders many levels afresh for any rows."""

    features: Features
    fixed: tuple[Axis, ...]
    many_levels: tuple[int, ...]
    bins: int

    @classmethod
    def of(cls, features: Features, allowed: Sequence[str], bins: int) -> Self:
        def axis(position: int) -> Axis:
            column, values = features.columns[position], features.values[position]
            if column.kind != "category":
                return Axis.in_order(OrderedFeature.of_numbers(column, values, bins), values)
            own_bins = np.arange(len(column.levels) + 1) + 1
            return Axis.of_subsets(OrderedFeature.of_levels(column, own_bins), values)

        positions = [j for j, name in enumerate(features.names) if name in allowed]
        many = tuple(j for j in positions if len(features.columns[j].levels) > FEW_LEVELS)
        each = parallel_map if features.values.shape[1] >= PARALLEL_ROWS else map
        fixed = each(axis, [j for j in positions if j not in many])
        return cls(features, tuple(fixed), many, bins)

    def splits(self, scores: Sequence[Floats], weight: Floats, rows: Ints) -> Splits:
        """Splits of all units, with levels ordered by each of `scores` on `rows` alone."""
        axes = list(self.fixed)
        for position in self.many_levels:
            column, values = self.features.columns[position], self.features.values[position]
            for score in scores:
                ordered = order_levels(column, values[rows], score[rows], weight[rows], self.bins)
                axes.append(Axis.in_order(ordered, values))
        return Splits.of(axes, len(weight))
