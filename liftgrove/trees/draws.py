"""Random numbers inside kernels: a function of a key and a counter, with no state to share."""

from typing import Any

import numpy as np

from liftgrove.trees.kernel import inlined

DRAW_RANGE = 2**31


@inlined
def draw(key: Any, counter: Any) -> Any:
    """A whole number below `DRAW_RANGE`: the top bits of the SplitMix64 generator's output."""
    mixed = np.uint64(key) + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64(mixed >> np.uint64(33))
