"""Trees as flat arrays, and sending rows down them.

A node is one 64-bit word: its left child (the right one follows it), feature, highest bin that
goes left, and whether missing values go right. A leaf is its own child and sends nothing right.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from liftgrove.arrays import Bins, Ints
from liftgrove.trees.histogram import Positions
from liftgrove.trees.kernel import inlined, kernel

Nodes = Ints

LEAF_BIN = 255
CHUNK = 512  # rows routed together: enough to hide memory latency, few enough for the cache


@inlined
def split_node(child: int, feature: Any, last_left_bin: int, missing_right: int) -> int:
    return child << 32 | feature << 16 | missing_right << 8 | (last_left_bin - missing_right)


@inlined
def leaf_node(index: int) -> int:
    return index << 32 | LEAF_BIN


@inlined
def is_leaf(node: Any) -> Any:
    return node & 255 == LEAF_BIN


@inlined
def left_child(node: Any) -> Any:
    return node >> 32


@inlined
def split_feature(node: Any) -> Any:
    return node >> 16 & 0xFFFF


@inlined
def goes_right(node: Any, bins: Bins, row: Any) -> Any:
    # Taking 1 away wraps the missing bin, 0, round to 255, past every threshold.
    shifted = np.int64(bins[row, np.uintp(split_feature(node))]) - (node >> 8) & 255
    return shifted > node & 255


@inlined
def _step(nodes: Nodes, at: Any, bins: Bins, row: Any) -> Any:
    node = nodes[at]
    return np.uint32(left_child(node) + goes_right(node, bins, row))


@kernel
def route(nodes: Nodes, bins: Bins, rows: Positions, leaves: Positions, moving: Positions) -> None:
    """Write each row's leaf to `leaves`. `moving` is scratch space for `CHUNK` entries.

    Rows advance together, three levels a pass, so that no branch depends on the data.
    """
    for start in range(0, len(rows), CHUNK):
        count = min(CHUNK, len(rows) - start)
        for index in range(count):
            moving[index] = start + index
            leaves[np.uintp(start + index)] = 0
        while count:
            still_moving = 0
            for index in range(count):
                position = moving[index]
                row = rows[position]
                at = _step(nodes, leaves[position], bins, row)
                at = _step(nodes, _step(nodes, at, bins, row), bins, row)
                leaves[position] = at
                moving[np.uintp(still_moving)] = position
                still_moving += not is_leaf(nodes[at])
            count = still_moving


@kernel
def place_levels(
    bins: Bins,
    fine: NDArray[np.uint16],
    first_row: int,
    categories: Ints,
    bin_start: Ints,
    level_bins: Bins,
) -> None:
    """Fill in the category columns of `bins`, which starts at `first_row`, for one tree."""
    offset = 0
    for column in categories:
        for row in range(len(bins)):
            level = fine[column, np.uintp(first_row + row)]
            bins[row, column] = level_bins[np.uintp(offset + level)]
        offset += bin_start[column + 1] - bin_start[column]
