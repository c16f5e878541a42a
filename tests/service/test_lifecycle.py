"""Starting, limits, stopping and starting again."""

import os
import shutil
import signal
import subprocess
import sys

import psutil

from benchmarks.service import temporary_service
from liftgrove.cli.client import Client
from liftgrove.cli.local_service import local_service
from liftgrove.example import example_csv
from tests.service.helpers import eventually, fit_quickly, is_gone, predict, submit


def refusal(*arguments, **environment):
    command = [sys.executable, "-m", "liftgrove", *arguments]
    clean = {k: v for k, v in os.environ.items() if not k.startswith(("LIFTGROVE", "REDIS"))}
    ended = subprocess.run(command, env=clean | environment, capture_output=True, timeout=60)
    assert ended.returncode == 1
    return ended.stderr.decode()


def test_a_start_that_cannot_work_says_why(service, client, tmp_path):
    serve = "serve", "--data-dir", str(tmp_path), "--port"
    assert "LIFTGROVE_WRITE_KEYS" in refusal(*serve, "0", "--host", "0.0.0.0")
    assert "--port" in refusal(*serve, str(client.base_url.port))
    assert "apt install" in refusal(*serve, "0", PATH="")
    assert "LIFTGROVE_CACHE_BYTES" in refusal(*serve, "0", LIFTGROVE_CACHE_BYTES="lots")
    assert "Another" in refusal("serve", "--port", "0", "--data-dir", str(service.data_dir))
    assert "REDIS_URL" in refusal("worker")


def test_ctrl_c_drains_stops_everything_and_loses_nothing(tmp_path):
    patient = {"LIFTGROVE_DRAIN_SECONDS": "60"}
    with local_service(tmp_path, environment=patient) as service, Client(service.url) as client:
        version = fit_quickly(client, "kept")
        expected, dataset = predict(client, version), client.upload(example_csv(20_000))
        running = submit(client, "drained", dataset, forest={"trees": 400}).json()
        queued = [submit(client, "resumed", dataset).json() for _ in range(3)]
        eventually(lambda: client.read(f"/v1/jobs/{running['id']}")["started"])
        everything = psutil.Process(service.process.pid).children(recursive=True)
        service.process.send_signal(signal.SIGINT)
        assert service.process.wait(50) == 0
        assert all(map(is_gone, everything))
    with local_service(tmp_path, workers=3) as service, Client(service.url) as client:
        job = client.read(f"/v1/jobs/{running['id']}")
        assert (job["status"], job["attempts"]) == ("succeeded", 1)
        assert len({client.wait(job)["result"] for job in queued}) == 3
        assert client.read("/v1/models/resumed")["versions"] == [1, 2, 3]
    shutil.rmtree(tmp_path / "redis")
    with local_service(tmp_path) as service, Client(service.url) as client:
        assert predict(client, version) == expected


def test_a_fit_past_the_memory_limit_fails_once_and_the_service_goes_on():
    with temporary_service(job_memory_bytes=1) as (_, client):
        dataset = client.upload(example_csv(5000))
        job = client.wait(submit(client, "large", dataset, forest={"trees": 10_000}).json())
        assert (job["error"]["code"], job["attempts"]) == ("out_of_memory", 1)
        assert client.upload(example_csv(10))
