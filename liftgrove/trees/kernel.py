"""The one way that this package compiles a function."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile once to disk, release the GIL, and divide by zero as NumPy does."""
    return cast(Function, njit(nogil=True, cache=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """A step of a kernel's inner loop, compiled into its caller."""
    return cast(Function, njit(inline="always", error_model="numpy")(function))
