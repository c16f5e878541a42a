"""Work is spread over threads by `parallel_map`. BLAS's own would change the order of sums."""

import scipy.linalg  # noqa: F401  (loads the BLAS that Numba calls, so that it is found below)
from threadpoolctl import ThreadpoolController

one_blas_thread = ThreadpoolController().wrap(limits=1)  # a decorator
