import json
import os
import re
import subprocess
from dataclasses import fields
from pathlib import Path

import pytest
import yaml

from liftgrove.cli.roles import COMMANDS
from liftgrove.settings import Settings, variable_name
from tests.operations.helpers import DEPLOY, ROOT

SECRETS = {"LIFTGROVE_WRITE_KEYS": "write", "METRICS_KEY": "scrape", "GRAFANA_PASSWORD": "admin"}
VARIABLES = {variable_name(setting.name) for setting in fields(Settings)}


def compose_config(secrets):
    command = ["docker-compose", "--env-file", os.devnull, "config", "--format", "json"]
    environment = {"PATH": os.environ["PATH"], **secrets}
    return subprocess.run(command, cwd=DEPLOY, env=environment, capture_output=True, text=True)


def parse_command(arguments):
    name, *options = arguments
    return next(c for c in COMMANDS if c.name == name).make_context(name, options).params


def test_the_compose_file_is_valid_and_fits_the_service():
    ran = compose_config(SECRETS)
    assert (ran.returncode, ran.stderr) == (0, "")
    services = json.loads(ran.stdout)["services"]
    assert set(services) == {"api", "worker", "redis", "prometheus", "grafana"}
    scopes = Settings.from_environment(services["api"]["environment"]).scopes
    assert scopes == {"write": "write", "scrape": "read"}
    assert parse_command(services["worker"]["command"])["workers"] == 1
    port = parse_command(services["api"]["command"])["port"]
    assert f"api:{port}" in (DEPLOY / "prometheus/prometheus.yml").read_text()
    for service in services.values():
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", ()))
        binds = [volume for volume in service["volumes"] if volume["type"] == "bind"]
        assert all(Path(bind["source"]).exists() for bind in binds)


@pytest.mark.parametrize("missing", SECRETS)
def test_compose_has_no_default_secret(missing):
    ran = compose_config(SECRETS | {missing: ""})
    assert ran.returncode
    assert missing in ran.stderr


@pytest.mark.parametrize("role", ["api", "worker", "redis"])
def test_each_kubernetes_workload_has_probes_and_limits(role):
    workload, *_ = yaml.safe_load_all((DEPLOY / f"kubernetes/{role}.yaml").read_text())
    pod = workload["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    assert "livenessProbe" in container
    assert set(container["resources"]["limits"]) == {"cpu", "memory"}
    assert pod["securityContext"]["runAsNonRoot"]
    if role != "redis":
        assert parse_command(container["args"])
        assert pod["terminationGracePeriodSeconds"] > Settings().drain_seconds + 5


def test_deployments_name_only_real_settings_and_the_manual_names_all():
    files = [ROOT / "Dockerfile", *DEPLOY.rglob("*.yaml")]
    named = {name for file in files for name in re.findall(r"LIFTGROVE_\w+", file.read_text())}
    assert named <= VARIABLES
    manual = (ROOT / "docs/operations.md").read_text()
    assert [variable for variable in VARIABLES if f"`{variable}`" not in manual] == []
