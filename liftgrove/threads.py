"""Spreading work over cores.

Kernels release the GIL and run in a pool that lives for one call, which is safe across a fork.
Results come back in order, so no answer depends on the number of threads.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from numba import config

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


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`function` of each item. Calls nested inside share out whatever threads are left over."""
    work = list(items)
    threads = min(thread_count(), len(work))
    if threads <= 1:
        return [function(item) for item in work]
    spare = thread_count() // threads
    with ThreadPoolExecutor(threads, initializer=_threads.set, initargs=(spare,)) as pool:
        return list(pool.map(function, work))


def row_blocks(rows: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]
