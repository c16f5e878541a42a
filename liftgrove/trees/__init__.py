"""Numba kernels over plain arrays: bin, grow, route."""
