"""A parent that loads the kernels once, then forks workers and replaces those that die."""

import logging
import multiprocessing
import shutil
import signal
import socket
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.process import BaseProcess
from pathlib import Path

import psutil
from redis import RedisError

from liftgrove.logs import configure_logging
from liftgrove.processes import die_with_parent, stop_requested
from liftgrove.settings import Settings
from liftgrove.store.job_record import QUEUES
from liftgrove.store.state import Store
from worker.handlers import load_kernels
from worker.watchful import WatchfulWorker

log = logging.getLogger(__name__)


def run_workers(settings: Settings, workers: int) -> None:
    """`workers` take any job. One more takes only quick ones, which so never wait for a fit."""
    configure_logging(settings.log_level)
    load_kernels()
    scratch = Path(settings.data_dir).absolute() / "scratch" / socket.gethostname()
    slots: list[Sequence[str]] = [["quick"], *[QUEUES] * workers]
    running: dict[int, BaseProcess] = {}
    stop = stop_requested()
    while not stop.is_set():
        for slot, queues in enumerate(slots):
            if slot not in running or not running[slot].is_alive():
                running[slot] = multiprocessing.get_context("fork").Process(
                    target=_work, args=(settings, queues, scratch)
                )
                running[slot].start()
        with suppress(OSError):
            scratch.mkdir(parents=True, exist_ok=True)
            (scratch / "alive").touch()  # for a liveness probe
        stop.wait(0.5)
    for process in running.values():
        process.terminate()
    deadline = time.monotonic() + settings.drain_seconds + 5
    for process in running.values():
        process.join(max(deadline - time.monotonic(), 0))
        process.kill()


def _work(settings: Settings, queues: Sequence[str], scratch: Path) -> None:
    die_with_parent(signal.SIGKILL)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    _sweep(scratch)
    own_scratch = scratch / str(multiprocessing.current_process().pid)
    try:
        WatchfulWorker(Store(settings), queues, own_scratch).work(logging_level="WARNING")
    except RedisError:
        log.warning("Redis is unavailable")
        time.sleep(1)
        sys.exit(1)


def _sweep(scratch: Path) -> None:
    """Remove the temporary files of workers that were killed."""
    for folder in scratch.glob("[0-9]*"):
        if not psutil.pid_exists(int(folder.name)):
            shutil.rmtree(folder, ignore_errors=True)
