"""Growing one tree's splits. Causal forests and boosted models both use it."""

from typing import Any, NamedTuple

import numpy as np

from liftgrove.arrays import Bins, Floats
from liftgrove.trees import histogram
from liftgrove.trees.binned import Binned
from liftgrove.trees.draws import draw
from liftgrove.trees.histogram import BLOCK_FEATURES, BLOCK_WIDTH, R_LOSS, SUMS, Cells, Positions
from liftgrove.trees.kernel import inlined, kernel
from liftgrove.trees.levels import order_levels
from liftgrove.trees.route import Nodes, goes_right, leaf_node, split_node

LARGEST_SUM = 2.0**30
STACK = 34  # the smaller child is always grown first, so the stack is at most log2(rows) deep


class Limits(NamedTuple):
    criterion: int
    min_leaf: int  # rows per arm in each child
    min_share: float  # each child's least share of its parent
    max_depth: int
    mtry: int


@kernel
def grow_tree(
    binned: Binned, rows: Positions, side: Bins, moments: Floats, limits: Limits, key: int
) -> tuple[Nodes, Bins]:
    """A tree's nodes and level bins. `moments` holds the four sums of each of `rows`."""
    sums, unit = _as_integers(moments, limits.criterion)
    bins = np.empty((len(rows), binned.coarse.shape[1]), np.uint8)
    for index in range(len(rows)):
        source, target = binned.coarse[rows[index]], bins[index]
        for column in range(len(source)):
            target[column] = source[column]
    level_bins = order_levels(binned, rows, side, sums, limits.criterion, bins)
    return _grow(bins, sums, limits, limits.min_leaf * unit, key), level_bins


@kernel
def _as_integers(moments: Floats, criterion: int) -> tuple[Cells, int]:
    """Sums scaled to fill 32 bits, and the integer that stands for one row of an arm."""
    first = second = count = 1e-200
    for index in range(len(moments)):
        first += abs(moments[index, 0])
        second += abs(moments[index, 1])
        count += moments[index, 2] + moments[index, 3]
    # The sign makes the same ties and the same order of levels, whichever arm is the control.
    if criterion == R_LOSS:
        sign = -1 if len(moments) and moments[0, 0] < 0 else 1
        first_scale, second_scale = sign * LARGEST_SUM / first, LARGEST_SUM / second
    else:
        sign = -1 if len(moments) and moments[0, 2] == 0 else 1
        first_scale = second_scale = sign * LARGEST_SUM / (first + second)
    unit = int(LARGEST_SUM / max(count, 1))
    sums = np.empty(SUMS * len(moments), np.int32)
    for index in range(len(moments)):
        sums[SUMS * index] = np.rint(moments[index, 0] * first_scale)
        sums[SUMS * index + 1] = np.rint(moments[index, 1] * second_scale)
        sums[SUMS * index + 2] = np.rint(moments[index, 2] * unit)
        sums[SUMS * index + 3] = np.rint(moments[index, 3] * unit)
    return sums, unit


@kernel
def _grow(bins: Bins, sums: Cells, limits: Limits, min_per_arm: int, key: int) -> Nodes:
    row_count, columns = bins.shape
    tried = min(limits.mtry, columns)
    # When every node tries every feature, a child's histogram is its parent's less its sibling's.
    inherits = tried == columns
    pool = np.arange(columns).astype(np.uint32)
    blocks = (tried + BLOCK_FEATURES - 1) // BLOCK_FEATURES
    features = np.empty(blocks * BLOCK_FEATURES, np.uint32)
    _draw_features(pool, tried, key, 0, features)
    cells = _aligned(min(STACK, limits.max_depth + 2) if inherits else 2, blocks * BLOCK_WIDTH)
    gains = np.empty(blocks * BLOCK_WIDTH // SUMS, np.int32)
    order, spill = np.empty(row_count, np.uint32), np.empty(row_count, np.uint32)
    for index in range(row_count):
        order[index] = index
    nodes = np.empty(2 * row_count + 1, np.int64)
    nodes[0], node_count = leaf_node(0), 1

    pending = [(0, 0, row_count, 0)]  # node, its span of `order`, depth
    if inherits:
        histogram.build(cells[0], bins, sums, order, features)
    while pending and tried:
        node, start, stop, depth = pending.pop()
        slot = len(pending) if inherits else 0
        if not inherits:
            _draw_features(pool, tried, key, node, features)
            histogram.build(cells[0], bins, sums, order[start:stop], features)
        split, left_grows, right_grows = _best_split(
            cells[slot], cells[-1], gains, features, limits, min_per_arm, node_count
        )
        if split == 0:
            continue
        nodes[node] = split
        left, right = node_count, node_count + 1
        nodes[left], nodes[right] = leaf_node(left), leaf_node(right)
        node_count += 2
        if depth + 1 == limits.max_depth or not (left_grows or right_grows):
            continue
        middle = start + _partition(split, bins, order[start:stop], spill)
        small, small_grows = (left, start, middle, depth + 1), left_grows
        large, large_grows = (right, middle, stop, depth + 1), right_grows
        if middle - start > stop - middle:
            small, small_grows, large, large_grows = large, large_grows, small, small_grows
        if inherits:
            small_cells = cells[slot + large_grows]
            histogram.build(small_cells, bins, sums, order[small[1] : small[2]], features)
            if large_grows:
                histogram.subtract(cells[slot], small_cells)
        if large_grows:
            pending.append(large)
        if small_grows:
            pending.append(small)
    return nodes[:node_count].copy()


@inlined
def _best_split(
    cells: Cells,
    spare: Cells,
    gains: Cells,
    features: Positions,
    limits: Limits,
    least: int,
    child: int,
) -> tuple[int, Any, Any]:
    """The node to store, or 0 for no split, and whether each child is large enough to split."""
    totals = histogram.node_totals(cells)
    gain, cut = histogram.best_cut(cells, totals, limits.criterion, least, limits.min_share, gains)
    if histogram.without_missing(cells, spare):
        other = histogram.best_cut(spare, totals, limits.criterion, least, limits.min_share, gains)
        missing_right = other[0] > gain
        if missing_right:
            gain, cut = other
    else:
        missing_right = False
    if gain == 0:
        return 0, False, False
    position, last_left_bin = histogram.locate(cut)
    chosen = spare if missing_right else cells
    treated, control = chosen[SUMS * cut + 2], chosen[SUMS * cut + 3]
    missing = SUMS * cut - last_left_bin * histogram.BIN_WIDTH
    if cells[missing + 2] + cells[missing + 3] == 0:
        # With no missing value to learn from, one met later joins the larger child.
        missing_right = 2 * (np.int64(treated) + control) < np.int64(totals[2]) + totals[3]
    return (
        split_node(child, np.int64(features[position]), last_left_bin, int(missing_right)),
        min(treated, control) >= 2 * least,
        min(totals[2] - treated, totals[3] - control) >= 2 * least,
    )


@kernel
def _partition(node: int, bins: Bins, rows: Positions, spill: Positions) -> int:
    """Move the rows that go left to the front, keeping each side in order, and count them."""
    left = right = 0
    for index in range(len(rows)):
        row = rows[index]
        rows[np.uintp(left)] = spill[np.uintp(right)] = row
        to_right = goes_right(node, bins, row)
        right += to_right
        left += 1 - to_right
    for index in range(right):
        rows[np.uintp(left + index)] = spill[index]
    return left


@kernel
def _draw_features(pool: Positions, count: int, key: int, node: int, features: Positions) -> None:
    """A fresh sample of `count` features, padded to whole blocks with repeats of the first."""
    for index in range(count):
        other = index + (draw(key, node * count + index) * (len(pool) - index) >> 31)
        pool[index], pool[other] = pool[other], pool[index]
    for index in range(len(features)):
        features[index] = pool[index if index < count else 0]


@kernel
def _aligned(lines: int, width: int) -> Cells:
    """An array that starts on a cache line, so that no vector straddles two."""
    raw = np.empty(lines * width + 16, np.int32)
    skip = -np.int64(raw.ctypes.data) // 4 % 16
    return raw[skip : skip + lines * width].reshape(lines, width)
