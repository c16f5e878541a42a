"""The training units' effects, in blocks that can be read one at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from liftgrove.arrays import Bins, Floats, Ints
from liftgrove.effects.results import Fit
from liftgrove.threads import row_blocks

BLOCK_UNITS = 1 << 17


@dataclass(frozen=True)
class CateBlock:
    """The ids are laid out as in Arrow: UTF-8 text, and the offset at which each begins."""

    id_offsets: Ints
    id_text: Bins
    cate: Floats
    se: Floats

    @property
    def ids(self) -> pa.Array:
        buffers = pa.py_buffer(self.id_offsets), pa.py_buffer(self.id_text)
        return pa.LargeStringArray.from_buffers(len(self.cate), *buffers)


def cate_blocks(ids: pa.Array, fit: Fit) -> Iterator[CateBlock]:
    for rows in row_blocks(len(ids), BLOCK_UNITS):
        block = pa.concat_arrays([ids[rows]]).cast(pa.large_string())
        _, offset_buffer, text_buffer = block.buffers()
        offsets = np.frombuffer(offset_buffer, np.int64, len(block) + 1)
        text = np.frombuffer(text_buffer, np.uint8, offsets[-1])
        yield CateBlock(offsets, text, fit.cate[rows], fit.cate_se[rows])
