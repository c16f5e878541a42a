import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from redis import Redis

from benchmarks.service import processes
from liftgrove.cli.client import checked
from liftgrove.example import example_csv
from tests.operations.helpers import PREDICTIONS, families, log_lines, total
from tests.service.helpers import NEW_UNIT, eventually, fit_quickly, predict, submit


@pytest.fixture
def live(watched, model):
    _, client = watched
    fit_quickly(client, model, rows=2000)
    checked(client.put(f"/v1/models/{model}/aliases/live", json={"version": 1}))
    return f"/v1/models/{model}/versions/live"


def test_requests_and_units_add_up_over_processes_and_outlive_them(watched, live):
    service, client = watched

    def counts():
        return [
            total(client, "http_requests_total", route=PREDICTIONS, status="200"),
            total(client, "http_requests_total", route=PREDICTIONS, status="422"),
            total(client, "http_request_seconds_count", route=PREDICTIONS),
            total(client, "units_scored_total"),
        ]

    expected = [before + more for before, more in zip(counts(), (121, 1, 122, 5120), strict=True)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: predict(client, live), range(120)))
    predict(client, live, [NEW_UNIT] * 5000)
    client.post(f"{live}/predictions", json={"units": [{}]})
    eventually(lambda: counts() == expected, 10)
    eventually(lambda: total(client, "process_cache_bytes") > 0, 10)
    assert total(client, "cache_loads_total", source="process") >= 100

    killed = processes(service, "api-worker")
    for process in killed:
        process.kill()
    eventually(lambda: len(set(processes(service, "api-worker")) - set(killed)) == 3)
    assert counts() == expected
    assert total(client, "process_cache_bytes") == 0


def test_callers_cannot_make_up_labels(watched):
    _, client = watched
    client.get("/v1/models/made-up-name/versions/7")
    client.get("/made-up-path")
    client.request("MADEUP", "/healthz")
    eventually(lambda: total(client, "http_requests_total", method="other"), 10)
    eventually(lambda: total(client, "http_requests_total", method="GET", route="unmatched"), 10)
    assert "made" not in client.get("/metrics").text.lower()


def test_a_job_counts_once_though_its_process_was_killed(watched, model):
    service, client = watched

    def counts():
        return [
            total(client, "jobs_total", kind="fit", status="succeeded"),
            total(client, "job_stage_seconds_count", kind="fit", stage="forest"),
            total(client, "decisions_total"),
            total(client, "job_losses_total"),
        ]

    before, seconds = counts(), total(client, "job_stage_seconds_sum", kind="fit")
    job = checked(submit(client, model, client.upload(example_csv(20_000)))).json()
    started = eventually(lambda: log_lines(service, job_id=job["id"], message="job started"))
    next(p for p in processes(service, "horse") if p.pid == started[0]["pid"]).kill()
    assert client.wait(job)["attempts"] == 2
    assert counts() == [count + 1 for count in before]
    assert log_lines(service, job_id=job["id"], message="job queued")
    (ended,) = eventually(lambda: log_lines(service, job_id=job["id"], message="job succeeded"))
    in_stages = total(client, "job_stage_seconds_sum", kind="fit") - seconds
    assert 0.5 * ended["seconds"] < in_stages <= ended["seconds"]


def test_a_failed_health_check_counts_and_is_no_fault(watched, model):
    _, client = watched
    checks = total(client, "failed_health_checks_total", check="sample_ratio")
    invalid = total(client, "decisions_total", decision="invalid")
    fit_quickly(client, model, allocation={"control": 0.9, "coupon": 0.1})
    assert total(client, "failed_health_checks_total", check="sample_ratio") == checks + 1
    assert total(client, "decisions_total", decision="invalid") == invalid + 1
    assert total(client, "job_faults_total") == 0


def test_the_queue_is_seen_while_the_workers_stand_still(watched, model):
    service, client = watched
    dataset, workers = client.upload(example_csv(400)), processes(service, "worker")
    assert total(client, "workers_alive", queue="quick") == 2
    for worker in workers:
        worker.suspend()
    try:
        jobs = [checked(submit(client, model, dataset)).json() for _ in range(2)]
        assert total(client, "queue_depth", queue="long") == 2
        eventually(lambda: total(client, "queue_age_seconds", queue="long") > 0.3, 10)
    finally:
        for worker in workers:
            worker.resume()
    assert [client.wait(job)["status"] for job in jobs] == ["succeeded"] * 2
    assert total(client, "queue_depth") == total(client, "queue_age_seconds") == 0


def test_an_alias_shows_its_effects_and_drift_until_it_is_removed(watched, live, model):
    service, client = watched

    def figure(name, **labels):
        return total(client, f"alias_{name}", model=model, alias="live", **labels)

    def score(table, expected_units):
        checked(client.post(f"{live}/predictions", content=table))
        eventually(lambda: figure("recent_units") == expected_units, 10)

    ate = client.read(live)["effects"][0]["ate"]["estimate"]
    eventually(lambda: figure("ate", arm="coupon") == pytest.approx(ate), 10)
    sd = client.read(f"{live}/robustness")["effects"][0]["sd"]
    eventually(lambda: figure("robustness_sd", arm="coupon") == pytest.approx(sd), 10)

    score(example_csv(3000, seed=1), 3000)
    assert figure("feature_drift") + figure("cate_drift") < 0.1
    header, *rows = example_csv(9000, seed=2).splitlines()
    newcomers = [row for row in rows if int(row.split(b",")[2]) < 60][:1000]
    for batch in range(1, 4):
        score(b"\n".join([header, *newcomers]), 3000 + 1000 * batch)
    assert figure("feature_drift", feature="tenure_days") > 0.25
    assert figure("cate_drift", arm="coupon") > 0.25
    assert figure("feature_drift", feature="visits") < 0.1

    redis = Redis.from_url(service.redis_url)
    assert all(0 < redis.ttl(key) <= 3600 for key in redis.keys("liftgrove:recent:*"))
    checked(client.delete(f"/v1/models/{model}/aliases/live"))
    eventually(lambda: model not in client.get("/metrics").text, 10)


def test_a_scrape_says_that_redis_is_down(watched):
    service, client = watched
    (redis,) = processes(service, "redis")
    service.process.send_signal(signal.SIGSTOP)  # or it would start Redis again at once
    try:
        redis.kill()
        eventually(lambda: total(client, "redis_up") == 0, 10)
        assert total(client, "store_up") == 1
        assert "liftgrove_queue_depth" not in {family.name for family in families(client)}
    finally:
        service.process.send_signal(signal.SIGCONT)
    eventually(lambda: client.get("/readyz").is_success)
    assert total(client, "redis_up") == 1
