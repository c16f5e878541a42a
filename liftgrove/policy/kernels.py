"""Histogram kernels for the tree search.

A reward is a 64-bit integer: its high bits hold what a treated arm gains over the control, and
its low bits, under `count_mask`, count units. One addition thus keeps both sums, subtraction is
exact, and ties do not depend on the order of summing. `rewards` is (treated arms, units).
"""

import numpy as np

from liftgrove.arrays import Bins, Ints
from liftgrove.trees.kernel import inlined, kernel

# No tree earns less than the control's zero, so any sum that includes this stays negative.
TOO_SMALL = -(2**61)
ROW_BLOCK = 16_384


@kernel
def split_sums(bins: Bins, rewards: Ints, start: Ints, step_bin: Ints, step_sign: Ints) -> Ints:
    """The sum of each row of `rewards` on the left of every split."""
    sums = np.empty((len(rewards), len(step_bin)), np.int64)
    histogram = np.empty(256, np.int64)
    for channel in range(len(rewards)):
        reward = rewards[channel]
        for axis in range(len(bins)):
            column = bins[axis]
            histogram[:] = 0
            for row in range(len(reward)):
                histogram[column[row]] += reward[row]
            running = 0
            for split in range(start[axis], start[axis + 1]):
                running += step_sign[split] * histogram[step_bin[split]]
                sums[channel, split] = running
    return sums


@kernel
def count_pairs(bins: Bins, rewards: Ints, first_axis: int, end_axis: int, table: Ints) -> None:
    """Adds to `table`, which is (pairs, arms, bins, bins).

    The pairs are each axis in the range with itself and with every later axis.
    """
    for begin in range(0, bins.shape[1], ROW_BLOCK):
        end = begin + ROW_BLOCK
        pair = 0
        for first in range(first_axis, end_axis):
            first_bins = bins[first, begin:end]
            for second in range(first, len(bins)):
                second_bins = bins[second, begin:end]
                for arm in range(len(rewards)):
                    cells, reward = table[pair, arm], rewards[arm, begin:end]
                    for row in range(len(reward)):
                        cells[first_bins[row], second_bins[row]] += reward[row]
                pair += 1


@inlined
def _leaf(first_arm: int, other_arms: int, count_mask: int, min_rows: int) -> int:
    count = first_arm & count_mask
    return max(count, first_arm, other_arms) if count >= min_rows else TOO_SMALL


@kernel
def best_sides(
    table: Ints,
    first_axis: int,
    end_axis: int,
    start: Ints,
    step_bin: Ints,
    step_sign: Ints,
    count_mask: int,
    min_rows: int,
) -> Ints:
    """(2, splits): the most that each side of each split earns with at most one more split.

    Two splits cut the units into four corners, which serve both orders of nesting them. Only the
    pairs in `table` are tried.
    """
    arms, width, axes = table.shape[1], table.shape[2], len(start) - 1
    splits = len(step_bin)
    best = np.full((2, splits), TOO_SMALL, np.int64)
    by_bin = np.empty((arms, width, splits), np.int64)
    second_left = np.empty((arms, splits), np.int64)
    both_left = np.empty((arms, splits), np.int64)
    others = np.zeros((4, splits), np.int64)
    first_left, total = np.empty(arms, np.int64), np.empty(arms, np.int64)
    pair = 0
    for first in range(first_axis, end_axis):
        own, pairs = start[first], table[pair : pair + axes - first]
        pair += len(pairs)
        _walk_second(pairs, start[first:], step_bin, step_sign, by_bin, second_left, total)
        both_left[:] = 0
        first_left[:] = 0
        for split in range(own, start[first + 1]):
            moved, sign = step_bin[split], step_sign[split]
            for arm in range(arms):
                first_left[arm] += sign * pairs[0, arm, moved, moved]
                _add(both_left[arm, own:], by_bin[arm, moved, own:], sign)
            left, right = first_left[0], total[0] - first_left[0]
            if min(left & count_mask, right & count_mask) < min_rows:
                continue
            other_left = other_right = 0
            for arm in range(1, arms):
                arm_left, arm_right = first_left[arm], total[arm] - first_left[arm]
                other_left, other_right = max(other_left, arm_left), max(other_right, arm_right)
                corner, side = both_left[arm, own:], second_left[arm, own:]
                _raise_corners(corner, side, arm_left, arm_right, others, arm > 1)
            split_left, split_right = _nest(
                both_left[0, own:], second_left[0, own:], left, right,
                others, best[0, own:], best[1, own:], count_mask, min_rows,
            )  # fmt: skip
            whole_left = _leaf(left, other_left, count_mask, min_rows)
            whole_right = _leaf(right, other_right, count_mask, min_rows)
            best[0, split] = max(best[0, split], split_left, whole_left)
            best[1, split] = max(best[1, split], split_right, whole_right)
    return best


@kernel
def _walk_second(
    pairs: Ints,
    start: Ints,
    step_bin: Ints,
    step_sign: Ints,
    by_bin: Ints,
    second_left: Ints,
    total: Ints,
) -> None:
    """Sums left of each later split, within each bin of the first axis and over all of them."""
    own = start[0]
    second_left[:] = 0
    total[:] = 0
    for arm in range(len(total)):
        for first_bin in range(by_bin.shape[1]):
            sums, in_bin = by_bin[arm, first_bin], pairs[0, arm, first_bin, first_bin]
            if in_bin == 0:
                sums[own:] = 0
                continue
            for second in range(len(pairs)):
                running = 0
                for split in range(np.uint64(start[second]), np.uint64(start[second + 1])):
                    moved = np.uint64(step_bin[split])
                    running += step_sign[split] * pairs[second, arm, first_bin, moved]
                    sums[split] = running
            total[arm] += in_bin
            _add(second_left[arm, own:], sums[own:], 1)


@inlined
def _add(sums: Ints, terms: Ints, sign: int) -> None:
    for index in range(len(sums)):
        sums[index] += terms[index] if sign > 0 else -terms[index]


@kernel
def _raise_corners(
    both_left: Ints, second_left: Ints, left: int, right: int, corners: Ints, keep: bool
) -> None:
    """The most that this arm, or with `keep` an earlier one, earns in each of the four corners."""
    for split in range(len(both_left)):
        left_left, right_left = both_left[split], second_left[split] - both_left[split]
        corners[0, split] = max(corners[0, split] * keep, left_left)
        corners[1, split] = max(corners[1, split] * keep, left - left_left)
        corners[2, split] = max(corners[2, split] * keep, right_left)
        corners[3, split] = max(corners[3, split] * keep, right - right_left)


@kernel
def _nest(
    both_left: Ints,
    second_left: Ints,
    left: int,
    right: int,
    others: Ints,
    best_left: Ints,
    best_right: Ints,
    count_mask: int,
    min_rows: int,
) -> tuple[int, int]:
    """Tries one split under each of the others, and returns its sides' best with them under it."""
    split_left = split_right = TOO_SMALL
    for split in range(len(both_left)):
        in_both, in_second = both_left[split], second_left[split] - both_left[split]
        left_left = _leaf(in_both, others[0, split], count_mask, min_rows)
        left_right = _leaf(left - in_both, others[1, split], count_mask, min_rows)
        right_left = _leaf(in_second, others[2, split], count_mask, min_rows)
        right_right = _leaf(right - in_second, others[3, split], count_mask, min_rows)
        split_left = max(split_left, left_left + left_right)
        split_right = max(split_right, right_left + right_right)
        best_left[split] = max(best_left[split], left_left + right_left)
        best_right[split] = max(best_right[split], left_right + right_right)
    return split_left, split_right
