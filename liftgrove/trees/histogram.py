"""The best split of a node, from cumulative histograms of four integer sums per row.

The sums are (g, h, treated, control) for the R-loss, and (treated outcome, control outcome,
treated weight, control weight) for the variance of effects. Integers make a sibling's histogram
an exact difference. Cells are laid out as [block of 4 features][bin][feature][sum], so that every
loop here runs over adjacent memory and compiles to vector instructions.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload
from numpy.typing import NDArray

from liftgrove.arrays import Bins
from liftgrove.trees.binned import COARSE_BINS
from liftgrove.trees.kernel import inlined, kernel

Cells = NDArray[np.int32]
Positions = NDArray[np.uint32]

R_LOSS, EFFECT_VARIANCE = 0, 1
SUMS = 4
BLOCK_FEATURES = 4
BIN_WIDTH = SUMS * BLOCK_FEATURES
BLOCK_WIDTH = BIN_WIDTH * COARSE_BINS


def _add_sums(target: Cells, target_at: Any, source: Cells, source_at: Any, count: int) -> None:
    """Compiled as one vector addition, which Numba does not find by itself."""
    target[target_at : target_at + count] += source[source_at : source_at + count]


@intrinsic(prefer_literal=True)
def _add_vector(
    _: Any, target: Any, target_at: Any, source: Any, source_at: Any, count: Any
) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = ir.VectorType(ir.IntType(32), count.literal_value).as_pointer()

        def address(index: int) -> Any:
            array = context.make_array(signature.args[index])(context, builder, arguments[index])
            return builder.bitcast(builder.gep(array.data, [arguments[index + 1]]), pointer)

        total = builder.add(builder.load(address(0), align=4), builder.load(address(2), align=4))
        builder.store(total, address(0), align=4)

    return types.void(target, types.int64, source, types.int64, count), generate


@overload(_add_sums, prefer_literal=True, inline="always")
def _compiled_add_sums(target: Any, target_at: Any, source: Any, source_at: Any, count: Any) -> Any:
    def add(target: Any, target_at: Any, source: Any, source_at: Any, count: Any) -> None:
        _add_vector(target, target_at, source, source_at, count)  # type: ignore[call-arg]

    return add


@kernel
def build(cells: Cells, bins: Bins, sums: Cells, rows: Positions, features: Positions) -> None:
    """Each cell gets the sums of the rows at or below its bin, missing values included."""
    blocks = len(features) // BLOCK_FEATURES
    for index in range(len(cells)):
        cells[index] = 0
    for position in range(len(rows)):
        row = rows[position]
        for block in range(blocks):
            for lane in range(BLOCK_FEATURES):
                bin_index = np.int64(bins[row, features[np.uintp(block * BLOCK_FEATURES + lane)]])
                cell = block * BLOCK_WIDTH + bin_index * BIN_WIDTH + lane * SUMS
                _add_sums(cells, cell, sums, np.int64(row) * SUMS, SUMS)
    for block in range(blocks):
        for below in range(COARSE_BINS - 1):
            start = block * BLOCK_WIDTH + below * BIN_WIDTH
            _add_sums(cells, start + BIN_WIDTH, cells, start, BIN_WIDTH)


@kernel
def subtract(cells: Cells, part: Cells) -> None:
    for index in range(len(cells)):
        cells[index] -= part[index]


@kernel
def without_missing(cells: Cells, result: Cells) -> bool:
    """The histogram with missing values sent right, written only if the node has any."""
    found = 0
    for block in range(len(cells) // BLOCK_WIDTH):
        for index in range(BIN_WIDTH):
            found |= cells[np.uintp(block * BLOCK_WIDTH + index)]
    if found:
        for block in range(len(cells) // BLOCK_WIDTH):
            for bin_index in range(COARSE_BINS):
                for index in range(BIN_WIDTH):
                    missing = block * BLOCK_WIDTH + index
                    cell = np.uintp(missing + bin_index * BIN_WIDTH)
                    result[cell] = cells[cell] - cells[np.uintp(missing)]
    return found != 0


@inlined
def node_totals(cells: Cells) -> tuple[Any, Any, Any, Any]:
    last = BLOCK_WIDTH - BIN_WIDTH
    return cells[last], cells[last + 1], cells[last + 2], cells[last + 3]


@kernel
def best_cut(
    cells: Cells,
    totals: tuple[Any, Any, Any, Any],
    criterion: int,
    min_per_arm: int,
    min_share: float,
    gains: Cells,
) -> tuple[int, int]:
    """The largest gain and the first cut that has it. A gain of 0 means that no cut is allowed.

    Gains are the bits of positive floats, which order as the floats do and have a vector maximum.
    """
    cuts = len(cells) // SUMS
    first, second, treated, control = totals
    least = np.int32(min_per_arm)
    most_treated, most_control = np.int32(treated - least), np.int32(control - least)
    zero = np.float32(0)
    if criterion == R_LOSS:
        h_total = np.float32(second)
        slope, h_least = np.float32(first) / h_total, np.float32(max(min_share * second, 1))
        for cut in range(cuts):
            g, h = np.float32(cells[SUMS * cut]), np.float32(cells[SUMS * cut + 1])
            ones, zeros = cells[SUMS * cut + 2], cells[SUMS * cut + 3]
            allowed = (ones >= least) & (ones <= most_treated) & (h >= h_least)
            allowed &= (zeros >= least) & (zeros <= most_control) & (h_total - h >= h_least)
            # G_L²/H_L + G_R²/H_R - G²/H, up to the factor H.
            excess = g - slope * h
            gain = excess * excess / (h * (h_total - h))
            gains[cut] = np.float32(gain if allowed else zero).view(np.int32)
    else:
        for cut in range(cuts):
            y_ones, y_zeros = cells[SUMS * cut], cells[SUMS * cut + 1]
            ones, zeros = cells[SUMS * cut + 2], cells[SUMS * cut + 3]
            allowed = (ones >= least) & (ones <= most_treated)
            allowed &= (zeros >= least) & (zeros <= most_control)
            left = y_ones / ones - y_zeros / zeros
            right = (first - y_ones) / (treated - ones) - (second - y_zeros) / (control - zeros)
            share = (ones + zeros) / (treated + control)
            allowed &= (share >= min_share) & (1 - share >= min_share)
            spread = np.float32(share * (1 - share) * (left - right) ** 2)
            gains[cut] = np.float32(spread if allowed else zero).view(np.int32)
    best, where = np.int32(0), np.int32(cuts)
    for cut in range(cuts):
        best = max(best, gains[cut])
    for cut in range(cuts):
        where = min(where, np.int32(cut) if gains[cut] == best else np.int32(cuts))
    return int(best), int(where)


@inlined
def locate(cut: int) -> tuple[int, int]:
    """A cut's position among the features tried, and its bin."""
    block, within = divmod(cut, BLOCK_FEATURES * COARSE_BINS)
    return block * BLOCK_FEATURES + within % BLOCK_FEATURES, within // BLOCK_FEATURES
