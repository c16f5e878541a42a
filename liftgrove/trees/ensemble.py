"""Many trees stored end to end."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from liftgrove.arrays import Bins, Ints, Singles
from liftgrove.trees.route import Nodes, moved

Tree = tuple[Nodes, Singles, Bins]  # nodes, what each holds, and the bin of each level
TreeArrays = tuple[Ints, Nodes, Singles, Bins]


@dataclass(frozen=True)
class Ensemble:
    roots: Ints
    nodes: Nodes
    values: Singles  # one line per node
    level_bins: Bins  # one line per tree

    @classmethod
    def of(cls, trees: Sequence[Tree]) -> Self:
        nodes, values, level_bins = zip(*trees, strict=True)
        starts = np.cumsum([0, *map(len, nodes)])
        joined = moved(np.concatenate(nodes), np.repeat(starts[:-1], np.diff(starts)))
        return cls(starts[:-1], joined, np.concatenate(values), np.stack(level_bins))

    @property
    def arrays(self) -> TreeArrays:
        return self.roots, self.nodes, self.values, self.level_bins

    def __len__(self) -> int:
        return len(self.level_bins)


_NONE = np.empty(0, np.int64)
NO_TREES = Ensemble(_NONE, _NONE, np.empty((0, 1), np.float32), np.empty((0, 0), np.uint8))
