import time

import psutil

from liftgrove.cli.client import checked
from liftgrove.example import EXAMPLE_SPEC, example_csv

NEW_UNIT = {"tenure_days": 30, "visits": 4, "platform": "ios"}
QUICK_SPEC = {**EXAMPLE_SPEC, "forest": {"trees": 16}}


def fit_quickly(client, model, rows=400, **spec):
    return client.fit(model, example_csv(rows), **QUICK_SPEC | spec)


def predict(client, version, units=(NEW_UNIT,), **request):
    return checked(client.post(f"{version}/predictions", json={"units": units, **request})).json()


def problem(response, status):
    assert response.status_code == status, response.text
    assert response.headers["Content-Type"] == "application/problem+json"
    body = response.json()
    assert body["status"] == status
    return body


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition never held."
        time.sleep(0.02)
    return value


def submit(client, model, dataset, **spec):
    spec = {**EXAMPLE_SPEC, "dataset": dataset, "forest": {"trees": 100}, **spec}
    return client.post(f"/v1/models/{model}/versions", json=spec)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
