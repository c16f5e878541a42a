"""Prometheus metrics."""

from collections.abc import Iterator
from contextlib import suppress

from flask import Response
from flask_smorest import Blueprint
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from redis import RedisError

from liftgrove.store.presence import workers_alive
from service.context import store
from service.responses import returns

blueprint = Blueprint("metrics", __name__, description="Monitoring")


class QueueCollector(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        depth = GaugeMetricFamily("liftgrove_queue_depth", "Jobs waiting", labels=["queue"])
        alive = GaugeMetricFamily("liftgrove_workers_alive", "Workers alive", labels=["queue"])
        with suppress(RedisError):
            for queue, workers in workers_alive(store().redis).items():
                depth.add_metric([queue], store().jobs.queues[queue].count)
                alive.add_metric([queue], workers)
        yield from (depth, alive)


@blueprint.get("/metrics")
@returns(None, also=["text/plain"])
def metrics() -> Response:
    """Metrics for Prometheus"""
    registry = CollectorRegistry()
    registry.register(QueueCollector())
    return Response(generate_latest(registry), content_type=CONTENT_TYPE_PLAIN_0_0_4)
