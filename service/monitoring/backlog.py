"""Keeping bookkeeping off the path of a request."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

from liftgrove.logs import log_fault

log = logging.getLogger(__name__)

Item = TypeVar("Item")


class Backlog(Generic[Item]):
    """Requests only `add` to it, and a thread consumes it in batches. If full, it forgets."""

    def __init__(self, most: int, seconds: float) -> None:
        self._items: deque[Item] = deque(maxlen=most)
        self._seconds = seconds
        self._consume: Callable[[list[Item]], None] = lambda items: None
        self._lock = threading.Lock()
        self.add = self._items.append

    def start(self, consume: Callable[[list[Item]], None]) -> None:
        """Call after any fork."""
        self._consume = consume
        threading.Thread(target=self._run, daemon=True).start()

    def drain(self) -> None:
        with self._lock:
            if items := [self._items.popleft() for _ in range(len(self._items))]:
                self._consume(items)

    def _run(self) -> None:
        while True:
            time.sleep(self._seconds)
            try:
                self.drain()
            except Exception as error:
                log_fault(log, error, "monitoring")
