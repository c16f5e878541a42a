"""Two deployments with folders of their own, which share only Redis and an S3-compatible store."""

import os
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import httpx
import pytest
from obstore.store import S3Store

from benchmarks.service import temporary_service
from liftgrove.example import example_csv
from liftgrove.settings import Settings
from liftgrove.store.job_record import new_id
from liftgrove.store.s3 import PART_BYTES
from liftgrove.store.state import Store
from tests.service.helpers import eventually, predict, problem, submit

pytestmark = pytest.mark.skipif(not shutil.which("weed"), reason="needs SeaweedFS on PATH")

STORE_URL = "s3://liftgrove/shared"


def free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


@contextmanager
def seaweed(folder):
    servers = [f"{s}.port{p}" for s in ("master", "volume", "filer", "s3") for p in ("", ".grpc")]
    ports = dict(zip(servers, free_ports(len(servers)), strict=True))
    options = {
        "dir": folder,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 64,
        "master.peers": "none",
        "volume.max": 20,
        "s3.port.iceberg": 0,
        **ports,
    }
    command = ["weed", "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
    with (folder / "log").open("wb") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)

    def make_bucket():
        with suppress(httpx.TransportError):
            url = f"http://127.0.0.1:{ports['filer.port']}/buckets/liftgrove/"
            endpoint_is_up = httpx.get(endpoint, trust_env=False)
            return endpoint_is_up and httpx.post(url, trust_env=False).is_success

    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    try:
        eventually(make_bucket)
        yield endpoint
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("AWS_ACCESS_KEY_ID", "dummy")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "dummy-secret")
        patch.setenv(
            "AWS_ENDPOINT_URL", stack.enter_context(seaweed(tmp_path_factory.mktemp("s3")))
        )
        first, one = stack.enter_context(temporary_service(store_url=STORE_URL))
        shared = {"store_url": STORE_URL, "redis_url": first.redis_url}
        second, other = stack.enter_context(temporary_service(**shared))
        yield one, other
        assert not (first.data_dir / "store").exists()
        assert not (second.data_dir / "store").exists()


def test_what_one_machine_is_asked_the_other_serves(machines, model):
    one, other = machines
    dataset = one.upload(example_csv(2000))
    accepted = [submit(client, model, dataset, seed=n) for n, client in enumerate(machines * 2)]
    versions = sorted(map(other.result, accepted))
    assert versions == [f"/v1/models/{model}/versions/{number}" for number in (1, 2, 3, 4)]
    assert one.read(f"{versions[0]}/cates") == other.read(f"{versions[0]}/cates")
    assert one.read(other.run(f"{versions[0]}/policies", {"depth": 1}))["rules"]
    live = f"/v1/models/{model}/versions/live"
    for number in (1, 2):
        one.put(f"/v1/models/{model}/aliases/live", json={"version": number}).raise_for_status()
        assert predict(other, live) == predict(one, versions[number - 1])
    other.delete(f"/v1/datasets/{dataset}").raise_for_status()
    problem(one.get(f"{live}/cates"), 410)
    one.delete(f"/v1/models/{model}").raise_for_status()
    problem(other.get(live), 404)
    bucket = S3Store.from_url(STORE_URL, client_options={"allow_http": True})
    keys = [blob["path"] for batch in bucket.list() for blob in batch]
    assert keys
    assert not [key for key in keys if "/parts/" in key or dataset in key]


def test_the_bucket_gives_each_racer_its_own_number(machines, tmp_path, model):
    store = Store(Settings(store_url=STORE_URL, redis_url=f"unix://{tmp_path}/absent"))

    def publish(job):
        return store.models.publish(model, [], job=job, after=0, datasets=(), failed_checks=())

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(publish, [new_id() for _ in range(8)])) == list(range(1, 9))


def test_a_blob_of_several_parts_comes_back_whole(machines):
    blobs, content = Store(Settings(store_url=STORE_URL)).blobs, os.urandom(PART_BYTES + 12345)
    blobs.put("large/blob", [content[:100], memoryview(content)[100:]])
    assert bytes(blobs.get("large/blob")) == content
    with blobs.file("large/blob") as path:
        assert path.read_bytes() == content
    blobs.delete("large")
    assert not blobs.exists("large/blob")
