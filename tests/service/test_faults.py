"""Each fault, on the real processes of a service that these tests start for themselves."""

import json
import resource
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
import psutil
import pytest
from redis import Redis

from benchmarks.service import processes, temporary_service
from liftgrove.example import example_csv
from service.submission import MOST_WAITERS
from tests.service.helpers import eventually, fit_quickly, is_gone, predict, problem, submit

MOST_QUEUED = 4
CACHE_BYTES = 1_000_000


@pytest.fixture(scope="module")
def running():
    settings = {"job_lease_seconds": 3, "max_queued_jobs": MOST_QUEUED, "api_processes": 1}
    with temporary_service(cache_bytes=CACHE_BYTES, process_cache_bytes=0, **settings) as pair:
        yield pair


@pytest.fixture(scope="module")
def service(running):
    return running[0]


@pytest.fixture
def client(running):
    eventually(lambda: is_ready(running[1]))
    return running[1]


@pytest.fixture(scope="module")
def dataset(running):
    return running[1].upload(example_csv(20_000))


@pytest.fixture(scope="module")
def stored(running):
    return fit_quickly(running[1], "stored")


def is_ready(client):
    with suppress(httpx.TransportError):
        return client.get("/readyz").is_success


def hold_a_fit(service, client, model, dataset):
    """A running job, and its process, which is paused so that the test need not race it."""
    eventually(lambda: not processes(service, "horse"))
    job = submit(client, model, dataset).json()
    eventually(lambda: client.read(f"/v1/jobs/{job['id']}")["progress"]["fraction"] > 0)
    (horse,) = processes(service, "horse")
    horse.suspend()
    return job, horse


@contextmanager
def busy(service, client, dataset):
    job, _ = hold_a_fit(service, client, "busy", dataset)
    try:
        yield job
    finally:
        client.delete(f"/v1/jobs/{job['id']}")


def assert_ends_in_one_version(client, model, job):
    job = client.wait(job)
    assert (job["status"], job["error"]) == ("succeeded", None)
    assert client.read(f"/v1/models/{model}")["versions"] == [1]
    assert predict(client, job["result"])
    return job


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ends a process with its parent")
@pytest.mark.parametrize("generations", [0, 1, 2], ids=["horse", "worker", "pool"])
def test_a_killed_job_is_run_again(service, client, model, dataset, generations):
    job, horse = hold_a_fit(service, client, model, dataset)
    [horse, *horse.parents()][generations].kill()
    eventually(lambda: client.read(f"/v1/jobs/{job['id']}")["attempts"] == 2, seconds=30)
    assert is_gone(horse)
    assert_ends_in_one_version(client, model, job)


def test_a_job_that_always_dies_fails_and_says_why(service, client, model, dataset):
    job = submit(client, model, dataset, forest={"trees": 2000}).json()

    def kill_and_look():
        for horse in processes(service, "horse"):
            with suppress(psutil.NoSuchProcess):
                horse.kill()
        return client.read(f"/v1/jobs/{job['id']}")["ended"]

    eventually(kill_and_look)
    job = client.wait(job)
    assert (job["error"]["code"], job["attempts"]) == ("worker_lost", 3)
    problem(client.get(f"/v1/models/{model}"), 404)


def test_a_job_killed_just_after_publishing_makes_no_second_version(
    service, client, model, dataset
):
    job = client.wait(submit(client, model, dataset).json())
    redis, key = Redis.from_url(service.redis_url), f"liftgrove:job:{job['id']}"
    unfinished = json.loads(redis.get(key)) | {"status": "running", "result": None, "ended": None}
    redis.set(key, json.dumps(unfinished))
    redis.zadd("liftgrove:unfinished:long", {job["id"]: 0})
    job = assert_ends_in_one_version(client, model, client.read(f"/v1/jobs/{job['id']}"))
    assert job["attempts"] == 2


def test_a_delivery_lost_with_its_worker_is_made_again(service, client, model, dataset):
    with busy(service, client, dataset):
        job = submit(client, model, dataset).json()
        assert Redis.from_url(service.redis_url).lpop("rq:queue:long")
    assert assert_ends_in_one_version(client, model, job)["attempts"] == 1


@pytest.mark.parametrize("role", ["redis", "api"])
def test_jobs_outlive_a_restart(service, client, model, dataset, role):
    running, horse = hold_a_fit(service, client, model, dataset)
    queued = submit(client, f"{model}-queued", dataset).json()
    (victim,) = processes(service, role)
    victim.kill()
    horse.resume()
    eventually(lambda: processes(service, role) not in ([], [victim]))
    eventually(lambda: is_ready(client))
    assert_ends_in_one_version(client, model, running)
    assert_ends_in_one_version(client, f"{model}-queued", queued)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP], ids=["dead", "hung"])
def test_with_redis_down_versions_answer_and_submissions_wait(
    service, client, dataset, stored, how
):
    client.put("/v1/models/stored/aliases/live", json={"version": 1})
    expected, (redis,) = predict(client, stored), processes(service, "redis")
    service.process.send_signal(signal.SIGSTOP)  # or it would restart Redis
    try:
        redis.send_signal(how)
        time.sleep(0.1)
        assert predict(client, "/v1/models/stored/versions/live") == expected
        assert client.read(f"{stored}/cates")["cates"]
        assert client.get("/healthz").is_success
        refused = submit(client, "stored", dataset)
        assert problem(refused, 503)["code"] == "redis_unavailable"
        assert refused.headers["Retry-After"]
    finally:
        redis.kill()
        service.process.send_signal(signal.SIGCONT)


def test_bad_data_fails_once_and_says_why(client, model):
    content = example_csv(400) + b"u0,coupon,1,1,ios,1\n" * 2
    content = b"\n".join(line for line in content.splitlines() if b"control" not in line)
    dataset = client.upload(content + b"\nu1,control,1,1,web,1\n")
    job = client.wait(
        submit(client, model, dataset, where={"platform": ["ios"]}, features=[]).json()
    )
    assert (job["status"], job["attempts"], job["error"]["status"]) == ("failed", 1, 422)
    assert "variant" in job["error"]["detail"]


def test_cancelling_stops_a_running_job_and_drops_a_queued_one(service, client, model, dataset):
    running, horse = hold_a_fit(service, client, model, dataset)
    queued = submit(client, model, dataset).json()
    for job in (queued, running):
        assert client.delete(f"/v1/jobs/{job['id']}").json()["status"] == "cancelled"
    eventually(lambda: is_gone(horse), seconds=5)
    assert fit_quickly(client, model).endswith("/versions/1")
    assert [client.wait(job)["status"] for job in (queued, running)] == ["cancelled"] * 2


def test_a_long_fit_and_those_who_wait_for_it_hold_nothing_up(service, client, dataset, stored):
    with ThreadPoolExecutor(MOST_WAITERS + 26) as pool, busy(service, client, dataset) as job:
        path = f"/v1/jobs/{job['id']}"
        waits = [pool.submit(client.read, path, wait=60) for _ in range(MOST_WAITERS + 26)]
        eventually(lambda: sum(wait.done() for wait in waits) == 26)
        assert predict(client, stored)
        assert client.run(f"{stored}/policies", {"depth": 2, "cost": 1})
        assert client.read(path)["status"] == "running"
        assert sum(wait.done() for wait in waits) == 26


def test_a_full_queue_answers_429(service, client, model, dataset):
    with busy(service, client, dataset):
        queued = [submit(client, model, dataset).json() for _ in range(MOST_QUEUED)]
        refused = submit(client, model, dataset)
        for job in queued:
            client.delete(f"/v1/jobs/{job['id']}").raise_for_status()
    assert problem(refused, 429)["code"] == "queue_full"
    assert refused.headers["Retry-After"]


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's files")
def test_a_full_disk_is_a_clear_error_and_damages_nothing(service, client, model, dataset, stored):
    expected, writers = predict(client, stored), processes(service, "worker")
    writers += processes(service, "api-worker")
    for writer in writers:
        writer.rlimit(resource.RLIMIT_FSIZE, (200_000, resource.RLIM_INFINITY))
    try:
        job = client.wait(submit(client, model, dataset).json())
        upload = client.post("/v1/datasets", content=example_csv(20_000))
    finally:
        for writer in writers:
            writer.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert job["error"]["code"] == problem(upload, 507)["code"] == "disk_full"
    assert not list((service.data_dir / "store/models" / model / "parts").iterdir())
    assert predict(client, stored) == expected
    assert_ends_in_one_version(client, model, submit(client, model, dataset).json())


def test_a_corrupt_blob_is_a_clear_error_for_what_needs_it_alone(service, client, model, stored):
    version = fit_quickly(client, model)
    (folder,) = (service.data_dir / "store/models" / model / "parts").iterdir()
    for part in ("discovery-model", "units/fit", "units/cates/0"):
        content = bytearray((folder / part).read_bytes())
        content[100] ^= 1
        (folder / part).write_bytes(content)
    assert problem(client.get(f"{version}/cates"), 500)["code"] == "corrupt_blob"
    job = client.wait(client.post(f"{version}/policies", json={"cost": 1}).json())
    assert (job["error"]["code"], job["attempts"]) == ("corrupt_blob", 1)
    expected, redis = predict(client, version), Redis.from_url(service.redis_url)
    for key in redis.keys("liftgrove:cache:*"):
        redis.setrange(key, 100, "damage")
    assert predict(client, version) == expected
    assert client.delete(version).status_code == 204


def test_the_cache_keeps_to_its_budget(service, client, model):
    redis, sizes = Redis.from_url(service.redis_url), {}
    while sum(sizes.values()) <= CACHE_BYTES:
        predict(client, fit_quickly(client, model, seed=len(sizes), forest={"trees": 200}))
        (newest,) = set(redis.keys(f"liftgrove:cache:models/{model}/*")) - sizes.keys()
        sizes[newest] = redis.strlen(newest)
    assert sum(map(redis.strlen, redis.keys("liftgrove:cache:*"))) <= CACHE_BYTES
    assert predict(client, f"/v1/models/{model}/versions/1")


def test_emptying_redis_loses_nothing_that_was_stored(service, client, model):
    version = fit_quickly(client, model)
    client.put(f"/v1/models/{model}/aliases/live", json={"version": 1})
    policy = client.run(f"{version}/policies", {"depth": 1})
    paths = "/v1/datasets", f"/v1/models/{model}", version, f"{version}/cates", policy
    before = [predict(client, version), *map(client.read, paths)]
    Redis.from_url(service.redis_url).flushall()
    assert [predict(client, version), *map(client.read, paths)] == before
    assert fit_quickly(client, model).endswith("/versions/2")
