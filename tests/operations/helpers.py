import json
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from liftgrove.cli.client import checked

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
READ_KEY, WRITE_KEY = "key-for-reading", "key-for-writing"
PREDICTIONS = "/v1/models/{name}/versions/{version}/predictions"


def families(client):
    return list(text_string_to_metric_families(checked(client.get("/metrics")).text))


def total(client, name, **labels):
    """The sum over the series that have these labels."""
    return sum(
        sample.value
        for family in families(client)
        for sample in family.samples
        if sample.name == f"liftgrove_{name}" and labels.items() <= sample.labels.items()
    )


def log_lines(service, **fields):
    lines = [json.loads(line) for line in service.log.read_text().splitlines() if line[:1] == "{"]
    return [line for line in lines if fields.items() <= line.items()]
