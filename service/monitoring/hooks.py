"""Starting and stopping the measurements with each gunicorn worker."""

from collections.abc import Callable
from typing import Any

from prometheus_client.multiprocess import mark_process_dead

from liftgrove.store.state import Store
from service.monitoring import scored, traffic


def gunicorn_hooks(store: Store) -> dict[str, Callable[[Any, Any], None]]:
    def start(server: Any, worker: Any) -> None:
        traffic.start_counting(store.cache)
        scored.start_binning(store.cache)

    def finish(server: Any, worker: Any) -> None:
        for backlog in (traffic.answered, traffic.cache_loads, scored.samples):
            backlog.drain()

    def forget(server: Any, worker: Any) -> None:
        mark_process_dead(worker.pid)

    return {"post_fork": start, "worker_exit": finish, "child_exit": forget}
