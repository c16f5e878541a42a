"""A real Prometheus, on the shipped configuration, scrapes the service under traffic."""

import json
import math
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress

import httpx
import yaml

from liftgrove.cli.client import checked
from liftgrove.example import example_csv
from tests.operations.helpers import DEPLOY, READ_KEY, ROOT, families
from tests.service.helpers import eventually, fit_quickly, predict

DASHBOARD = json.loads((DEPLOY / "grafana/dashboards/liftgrove.json").read_text())
QUERIES = [target["expr"] for panel in DASHBOARD["panels"] for target in panel.get("targets", ())]
GROUPS = yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())["groups"]
ALERTS = {rule["alert"]: rule["expr"] for group in GROUPS for rule in group["rules"]}
MANUAL = (ROOT / "docs/operations.md").read_text()


@contextmanager
def prometheus(folder, target):
    config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    (scrape,) = config["scrape_configs"]
    scrape["static_configs"] = [{"targets": [target]}]
    scrape["authorization"]["credentials_file"] = "key"
    (folder / "key").write_text(READ_KEY)
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    shutil.copy(DEPLOY / "prometheus/alerts.yml", folder)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--log.level=warn"]
    with (
        subprocess.Popen(
            ["prometheus", *options, f"--web.listen-address={address}"], cwd=folder
        ) as process,
        httpx.Client(base_url=f"http://{address}/api/v1", trust_env=False) as api,
    ):
        try:
            eventually(lambda: has_data(api, "up == 1"))
            yield api
        finally:
            process.kill()


def has_data(api, query):
    query = re.sub(r"\$__(rate_interval|range)", "1m", query)
    with suppress(httpx.HTTPError):
        series = checked(api.get("/query", params={"query": query})).json()["data"]["result"]
        return any(math.isfinite(float(each["value"][1])) for each in series)
    return False


def test_every_dashboard_query_has_data_and_every_alert_its_metrics(watched, model, tmp_path):
    _, client = watched
    version = fit_quickly(client, model)
    checked(client.put(f"/v1/models/{model}/aliases/live", json={"version": 1}))
    used = sorted(set(re.findall(r"liftgrove_\w+", " ".join(ALERTS.values()))))
    with prometheus(tmp_path, client.base_url.netloc.decode()) as api:
        fit_quickly(client, model)
        empty = QUERIES + used

        def all_answer_under_traffic():
            predict(client, version)
            checked(client.post(f"{version}/predictions", content=example_csv(300)))
            client.get("/v1/models/absent")
            empty[:] = [query for query in empty if not has_data(api, query)]
            return not empty

        with suppress(AssertionError):
            eventually(all_answer_under_traffic, 30)
        assert not empty

        def healthy_rules():
            groups = api.get("/rules").json()["data"]["groups"]
            return {r["name"] for group in groups for r in group["rules"] if r["health"] == "ok"}

        eventually(lambda: healthy_rules() == set(ALERTS), 10)
        assert not has_data(api, 'ALERTS{alertstate="firing"}')

    exposed = client.get("/metrics").content
    linted = subprocess.run(["promtool", "check", "metrics"], input=exposed, capture_output=True)
    assert linted.returncode == 0, linted.stderr
    names = [family.name.removeprefix("liftgrove_") for family in families(client)]
    assert [name for name in names if not re.search(f"`{name}(_total)?`", MANUAL)] == []


def test_the_alerts_pass_their_unit_tests():
    command = ["promtool", "test", "rules", "alerts_test.yml"]
    ran = subprocess.run(command, cwd=DEPLOY / "prometheus", capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr


def test_each_alert_is_tested_both_ways_and_has_advice():
    tests = yaml.safe_load((DEPLOY / "prometheus/alerts_test.yml").read_text())["tests"]
    cases = {(c["alertname"], "exp_alerts" in c) for test in tests for c in test["alert_rule_test"]}
    assert cases == {(alert, fires) for alert in ALERTS for fires in (False, True)}
    assert [alert for alert in ALERTS if f"`{alert}`" not in MANUAL] == []


def test_panels_do_not_overlap_and_use_the_provisioned_source():
    sources = DEPLOY / "grafana/provisioning/datasources/prometheus.yml"
    (source,) = yaml.safe_load(sources.read_text())["datasources"]
    panels = DASHBOARD["panels"]
    assert {panel["datasource"]["uid"] for panel in panels if "targets" in panel} == {source["uid"]}
    assert len({panel["id"] for panel in panels}) == len(panels)
    cells = [
        (place["x"] + across, place["y"] + down)
        for place in (panel["gridPos"] for panel in panels)
        for across in range(place["w"])
        for down in range(place["h"])
    ]
    assert len(set(cells)) == len(cells)
    assert max(cells)[0] < 24
