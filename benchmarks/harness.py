"""What benchmarks share: replications over cores, timing, the public data and printed tables."""

import math
import os
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from liftgrove.threads import thread_count, thread_limit


def public_data() -> Path | None:
    """The folder of public experiments and grf's figures on them, if there is one."""
    folder = os.environ.get("LIFTGROVE_REFERENCE_DATA")
    return Path(folder) if folder else None


def _on_one_thread(run: Callable[[Any], Any], case: Any) -> Any:
    with thread_limit(1), threadpool_limits(1):
        return run(case)


def replicate(run: Callable[[Any], Any], cases: Iterable[Any]) -> list[Any]:
    """`run` of each case, one process per core."""
    with ProcessPoolExecutor(thread_count()) as pool:
        return list(pool.map(partial(_on_one_thread, run), cases))


def timed(run: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = run()
    return time.perf_counter() - start, result


def monte_carlo_error(rate: float, runs: int) -> float:
    return math.sqrt(rate * (1 - rate) / runs)


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A Markdown table, with floats to three significant digits."""
    print()
    for row in (header, ["---"] * len(header), *rows):
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print("|", " | ".join(cells), "|", flush=True)
