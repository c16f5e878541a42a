"""The tree that earns the most, given what each arm earns on each unit.

Up to depth 3 every tree over the splits is covered. Depth 2 reads all nestings of two splits from
histograms of pairs of features. Depth 3 walks the root's splits, moving one bin's units between
the two sides' histograms at each step. Deeper trees fix one split at a time, looking three ahead.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from liftgrove.arrays import Bins, Floats, Ints
from liftgrove.policy.kernels import TOO_SMALL, best_sides, count_pairs, split_sums
from liftgrove.policy.splits import Splits
from liftgrove.threads import parallel_map

EXACT_DEPTH = 3
# Work is counted in histogram cells visited, each of which takes about a nanosecond.
WORK_LIMIT = 3e10
PARALLEL_WORK = 5e6
TABLE_CELLS = 250_000
ROOT_TABLE_CELLS = 10_000_000


class Branch(NamedTuple):
    split: int
    left: "Branch | int"
    right: "Branch | int"


Tree = Branch | int  # a leaf is the position of its arm


def branch(split: int, left: Tree, right: Tree) -> Tree:
    return left if left == right else Branch(split, left, right)


def leaves(tree: Tree, splits: Splits, rows: Ints) -> Iterator[tuple[int, Ints]]:
    """Each leaf's arm and rows."""
    if not isinstance(tree, Branch):
        yield tree, rows
        return
    for side, side_rows in zip((tree.left, tree.right), splits.part(tree.split, rows), strict=True):
        yield from leaves(side, splits, side_rows)


def total_under(tree: Tree, splits: Splits, rows: Ints, amounts: Floats) -> Floats:
    """Sums of `amounts`, (..., treated arms, units), over `rows` at the arms that they get."""
    total = np.zeros(amounts.shape[:-2])
    for arm, leaf_rows in leaves(tree, splits, rows):
        if arm:
            total += amounts[..., arm - 1, :].take(leaf_rows, axis=-1).sum(axis=-1)
    return total


def pack(amounts: Floats) -> tuple[Ints, int, float]:
    """(arms, units) as the kernels' integers, their count mask, and what 1 has become."""
    count_bits = amounts.shape[1].bit_length()
    reach = np.abs(amounts).max(axis=0).sum()
    scale = 2.0 ** (59 - count_bits - np.ceil(np.log2(reach))) if reach else 1.0
    packed = (np.rint(amounts * scale).astype(np.int64) << count_bits) + 1
    return packed, 2**count_bits - 1, scale * 2**count_bits


def best_tree(
    splits: Splits,
    rewards: Floats,
    rows: Ints,
    depth: int,
    min_rows: int,
    look_ahead: int = EXACT_DEPTH,
) -> tuple[Tree, bool]:
    """The best tree for `rows`, and whether the search was exact.

    `rewards` is (treated arms, units), each against the control. Where the exact search would
    pass `WORK_LIMIT`, it looks fewer splits ahead.
    """
    packed, count_mask, _ = pack(rewards.take(rows, axis=1))
    node = _Node(splits, splits.bins.take(rows, axis=1), packed, count_mask, min_rows)
    reach = min(depth, look_ahead)
    while reach > 1 and node.work(reach) > WORK_LIMIT:
        reach -= 1
    return node.grow(depth, reach), reach == depth or len(splits) == 0


@dataclass(frozen=True)
class _Node:
    """The units that reach one place in the tree."""

    splits: Splits
    bins: Bins
    rewards: Ints
    count_mask: int
    min_rows: int

    @property
    def units(self) -> int:
        return self.rewards.shape[1]

    def grow(self, depth: int, reach: int) -> Tree:
        earned = [self.units, *self.rewards.sum(axis=1)]
        best, root = max(earned), None
        if len(self.splits) and self.units >= 2 * self.min_rows:
            # A deeper tree must earn strictly more, so no split is there for nothing.
            for ahead in range(1, min(depth, reach) + 1):
                values = self.root_values(ahead, best)
                if values.max() > best:
                    best, root = values.max(), int(values.argmax())
        if root is None:
            return int(np.argmax(earned))
        axis, step = self.splits.locate(root)
        goes_left = self.splits.axes[axis].left_bins(step).take(self.bins[axis])
        sides = (self.take(np.flatnonzero(side), depth > 1) for side in (goes_left, ~goes_left))
        return branch(root, *(side.grow(depth - 1, reach) for side in sides))

    def take(self, rows: Ints, with_bins: bool = True) -> Self:
        bins = self.bins.take(rows, axis=1) if with_bins else self.bins[:0]
        return replace(self, bins=bins, rewards=self.rewards.take(rows, axis=1))

    def work(self, depth: int) -> float:
        axes, arms, splits = len(self.bins), len(self.rewards), len(self.splits)
        pairs = axes * (axes + 1) / 2
        if depth == 2:
            return arms * (self.units * pairs + splits**2)
        if pairs * arms * self.splits.width**2 > ROOT_TABLE_CELLS:
            return np.inf
        passes = sum(len(axis.step_bin) / axis.ordered.last_bin for axis in self.splits.axes)
        return arms * (self.units * pairs * passes + 2 * splits**3)

    def root_values(self, depth: int, to_beat: int) -> Ints:
        """What the best tree under each split earns. May be negative where that is no record."""
        if depth == 1:
            left = split_sums(self.bins, self.rewards, *self._walks)
            right = self.rewards.sum(axis=1, keepdims=True) - left
            return self._as_leaves(left) + self._as_leaves(right)
        each = parallel_map if self.work(depth) > PARALLEL_WORK else map
        if depth == 2:
            sides = each(self._sides_within, self._axis_ranges())
            return np.max(list(sides), axis=0).sum(axis=0)
        whole = self._pair_table(0, len(self.bins))
        values = each(lambda axis: self._walk_root(axis, whole, to_beat), range(len(self.bins)))
        return np.concatenate(list(values))

    @property
    def _walks(self) -> tuple[Ints, Ints, Ints]:
        return self.splits.start, self.splits.step_bin, self.splits.step_sign

    def _as_leaves(self, sums: Ints) -> Ints:
        count = sums[0] & self.count_mask
        return np.where(count >= self.min_rows, np.maximum(sums.max(axis=0), count), TOO_SMALL)

    def _axis_ranges(self) -> list[tuple[int, int]]:
        """Runs of axes whose pairs fit in the processor's cache and share out evenly."""
        axes = len(self.bins)
        pairs = np.arange(axes, 0, -1)
        cells = pairs.sum() * len(self.rewards) * self.splits.width**2
        runs = max(cells // TABLE_CELLS + 1, 8 if self.work(2) > PARALLEL_WORK else 1)
        run = (np.cumsum(pairs) - pairs) * runs // pairs.sum()
        firsts = np.flatnonzero(np.diff(run, prepend=-1)).tolist()
        return list(zip(firsts, [*firsts[1:], axes], strict=True))

    def _pair_table(self, first: int, end: int) -> Ints:
        pairs, width = sum(len(self.bins) - axis for axis in range(first, end)), self.splits.width
        table = np.zeros((pairs, len(self.rewards), width, width), np.int64)
        count_pairs(self.bins, self.rewards, first, end, table)
        return table

    def _sides(self, table: Ints, first: int, end: int) -> Ints:
        return best_sides(table, first, end, *self._walks, self.count_mask, self.min_rows)

    def _sides_within(self, axes: tuple[int, int]) -> Ints:
        return self._sides(self._pair_table(*axes), *axes)

    def _best_of_table(self, table: Ints) -> int:
        """The most that depth 2 or less earns on the units counted in a table of all pairs."""
        unsplit = self._as_leaves(table[0].trace(axis1=1, axis2=2))
        return int(max(unsplit, self._sides(table, 0, len(self.bins)).sum(axis=0).max()))

    def _walk_root(self, position: int, whole: Ints, to_beat: int) -> Ints:
        axis, column = self.splits.axes[position], self.bins[position]
        by_bin = np.argsort(column, kind="stable")
        rows_of_bin = np.split(by_bin, np.bincount(column, minlength=self.splits.width).cumsum())
        # Giving each unit its own best arm bounds what any tree earns.
        ceiling = np.maximum(self.rewards.max(axis=0), 1)
        right_ceiling, left_units = ceiling.sum(), 0
        left, right = np.zeros_like(whole), np.empty_like(whole)
        values = np.full(len(axis.step_bin), TOO_SMALL)
        for step, (moved, sign) in enumerate(zip(axis.step_bin, axis.step_sign, strict=True)):
            rows = rows_of_bin[moved]
            if len(rows) == 0:
                continue
            moving = self.take(rows)
            count_pairs(moving.bins, sign * moving.rewards, 0, len(self.bins), left)
            right_ceiling -= sign * ceiling.take(rows).sum()
            left_units += sign * len(rows)
            if min(left_units, self.units - left_units) < self.min_rows:
                continue
            left_value = self._best_of_table(left)
            if left_value + right_ceiling > to_beat:
                values[step] = left_value + self._best_of_table(np.subtract(whole, left, out=right))
                to_beat = max(to_beat, values[step])
        return values
