"""Names for the array types that the library passes around."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Bins = NDArray[np.uint8]
Rows = Ints | Bools  # a choice of rows, by position or by mask
