"""Spreading work over cores.

Kernels release the GIL and run in a pool that lives for one call, which is safe across a fork.
Results come back in order, so no answer depends on the number of threads.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from typing import TypeVar

from numba import config
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

CORES: int = getattr(config, "NUMBA_NUM_THREADS", 1)
_threads: ContextVar[int] = ContextVar("threads", default=CORES)


def thread_count() -> int:
    return _threads.get()


@contextmanager
def thread_limit(threads: int) -> Iterator[None]:
    token = _threads.set(threads)
    try:
        yield
    finally:
        _threads.reset(token)


@cache
def _thread_pools() -> ThreadpoolController:
    import_module("scipy.linalg")  # Numba calls SciPy's BLAS, which must be loaded to be found
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS threads would compete with ours, and would change the order of sums."""
    with _thread_pools().limit(limits=1):
        yield


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`function` of each item. Calls nested inside share out whatever threads are left over."""
    work = list(items)
    threads = min(thread_count(), len(work))
    if threads <= 1:
        return [function(item) for item in work]
    spare = thread_count() // threads
    with ThreadPoolExecutor(threads, initializer=_threads.set, initargs=(spare,)) as pool:
        return list(pool.map(function, work))


@contextmanager
def meanwhile(function: Callable[[], Result]) -> Iterator[Callable[[], Result]]:
    """Runs `function` beside the block, which gets a call that waits for its result.

    Both use every thread, so that either fills the cores during the other's serial steps.
    """
    if thread_count() == 1:
        yield function
        return
    with ThreadPoolExecutor(1, initializer=_threads.set, initargs=(thread_count(),)) as pool:
        yield pool.submit(function).result


def row_blocks(rows: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]


def over_blocks(function: Callable[[slice], Result], rows: int, size: int) -> list[Result]:
    """`function` of each block of rows. Few rows go straight to it, as one prediction must."""
    if rows <= size:
        return [function(slice(0, rows))]
    return parallel_map(function, row_blocks(rows, size))
