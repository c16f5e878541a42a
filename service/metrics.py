"""Prometheus metrics."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from flask import Response
from flask_smorest import Blueprint
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import Metric
from prometheus_client.multiprocess import MultiProcessCollector

from liftgrove.store.state import Store
from service.context import store
from service.monitoring.aliased import Aliased
from service.monitoring.families import gauge
from service.monitoring.shared import shared_metrics
from service.responses import returns

blueprint = Blueprint("metrics", __name__, description="Monitoring")


class Everything:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._aliased = Aliased(store)

    def collect(self) -> Iterator[Metric]:
        yield from MultiProcessCollector(None).collect()
        yield from shared_metrics(self._store)
        yield from self._aliased.metrics()
        with suppress(OSError):
            disk = shutil.disk_usage(self._store.settings.data_dir)
            yield gauge("disk_free_bytes", "Free space for the data folder", disk.free)
            yield gauge("disk_size_bytes", "The size of its disk", disk.total)


_collector = cache(Everything)


@blueprint.get("/metrics")
@returns(None, also=["text/plain"])
def metrics() -> Response:
    """Metrics for Prometheus"""
    return Response(generate_latest(_collector(store())), content_type=CONTENT_TYPE_PLAIN_0_0_4)
