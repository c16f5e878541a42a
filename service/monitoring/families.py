"""Prometheus metric families from mappings of label values to numbers."""

from collections.abc import Mapping, Sequence

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from liftgrove.store.tallies import Labels


def gauge(name: str, meaning: str, value: float) -> Metric:
    return gauges(name, meaning, (), {(): value})


def gauges(
    name: str, meaning: str, labels: Sequence[str], values: Mapping[Labels, float | None]
) -> Metric:
    return _filled(GaugeMetricFamily(f"liftgrove_{name}", meaning, labels=labels), values)


def counters(
    name: str, meaning: str, labels: Sequence[str], values: Mapping[Labels, float]
) -> Metric:
    return _filled(CounterMetricFamily(f"liftgrove_{name}", meaning, labels=labels), values)


def _filled(
    family: CounterMetricFamily | GaugeMetricFamily, values: Mapping[Labels, float | None]
) -> Metric:
    for labels, value in values.items():
        if value is not None:
            family.add_metric(labels, value)
    return family
