"""Trees as flat arrays, and sending rows down them.

A node is one 64-bit word: its left child (the right one follows it), feature, highest bin that
goes left, and whether missing values go right. A leaf is its own child and sends nothing right.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from liftgrove.arrays import Bins, Ints
from liftgrove.trees.binned import Binned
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


def moved(nodes: Nodes, offset: Any) -> Nodes:
    """The nodes as they read once `offset` others stand before them."""
    return nodes + (offset << 32)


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
def _route(nodes: Nodes, bins: Bins, rows: Positions, leaves: Positions, moving: Positions) -> None:
    """Move each row from its node in `leaves` down to a leaf. `moving` is scratch, `CHUNK` long.

    Rows advance together, three levels a pass, so that no branch depends on the data.
    """
    for start in range(0, len(rows), CHUNK):
        count = min(CHUNK, len(rows) - start)
        for index in range(count):
            moving[index] = start + index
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
def route_tree(binned: Binned, nodes: Nodes, level_bins: Bins, rows: Positions) -> Positions:
    """The leaf of each of `rows`. Overwrites the category columns of `binned.coarse`."""
    _place_levels(binned.coarse, binned.fine, 0, binned.categories, binned.bin_start, level_bins)
    leaves = np.zeros(len(rows), np.uint32)
    _route(nodes, binned.coarse, rows, leaves, np.empty(CHUNK, np.uint32))
    return leaves


@kernel
def with_own_levels(binned: Binned) -> Binned:
    """Bins that `route_tree` may overwrite while other threads read the originals."""
    coarse = binned.coarse.copy() if len(binned.categories) else binned.coarse
    return Binned(binned.fine, coarse, binned.bin_start, binned.categories)


@kernel
def route_trees(
    roots: Ints,
    nodes: Nodes,
    level_bins: Bins,
    binned: Binned,
    first: int,
    stop: int,
    rows: Positions,
) -> Positions:
    """(trees, rows): the leaves of `rows`, which count from `first` and end before `stop`.

    All the trees advance together, which keeps a single row as busy as a full chunk.
    """
    trees, count = len(roots), stop - first
    bins, stride = binned.coarse[first:stop], 0
    if len(binned.categories):
        # Each tree orders the levels its own way, and so needs its own copy of the rows.
        source, bins, stride = (
            bins.ravel(),
            np.empty((trees * count, bins.shape[1]), np.uint8),
            count,
        )
        for tree in range(trees):
            own = bins[tree * count : (tree + 1) * count]
            target = own.ravel()
            for cell in range(len(source)):
                target[cell] = source[cell]
            _place_levels(
                own, binned.fine, first, binned.categories, binned.bin_start, level_bins[tree]
            )
    walkers, leaves = (
        np.empty((trees, len(rows)), np.uint32),
        np.empty((trees, len(rows)), np.uint32),
    )
    for tree in range(trees):
        for index in range(len(rows)):
            walkers[tree, index], leaves[tree, index] = tree * stride + rows[index], roots[tree]
    _route(nodes, bins, walkers.ravel(), leaves.ravel(), np.empty(CHUNK, np.uint32))
    return leaves


@inlined
def _place_levels(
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
