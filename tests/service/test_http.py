import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.service.helpers import QUICK_SPEC, problem

ROOT = Path(__file__).parents[2]


def test_the_committed_contract_is_current():
    command = [sys.executable, "-m", "service.openapi"]
    generated = subprocess.run(command, capture_output=True, check=True, cwd=ROOT).stdout
    assert (ROOT / "openapi.yaml").read_bytes() == generated, "Run `make openapi`."


@pytest.mark.parametrize("path", ["/healthz", "/readyz", "/metrics", "/docs", "/openapi.json"])
def test_the_fixed_pages_answer(client, path):
    assert client.get(path).status_code == 200


def test_every_error_is_a_problem_with_a_request_id(client, model):
    problem(client.get("/v1/nothing"), 404)
    problem(client.get(f"/v1/jobs/{'0' * 32}"), 404)
    problem(client.get("/v1/models/..%2f..%2fx/versions/1"), 404)
    problem(client.post(f"/v1/models/{model}/versions", content="{"), 400)
    problem(client.post(f"/v1/models/{model}/versions", content=b" " * 2**21), 413)
    refused = client.patch("/v1/models", headers={"X-Request-Id": "mine-1"})
    problem(refused, 405)
    assert "GET" in refused.headers["Allow"]
    assert refused.headers["X-Request-Id"] == "mine-1"
    errors = problem(client.post(f"/v1/models/{model}/versions", json={}), 422)["errors"]
    assert {"dataset", "features"} <= {error["field"] for error in errors}


def test_a_cut_off_body_is_not_taken_for_a_whole_one(client, example):
    table = b"platform,visits,tenure_days\nios,4,30\n"
    head = f"POST {example}/predictions HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n"
    with socket.create_connection((client.base_url.host, client.base_url.port)) as connection:
        connection.sendall(head.encode() + table)
        connection.shutdown(socket.SHUT_WR)
        answer = connection.makefile("rb").read()
    assert json.loads(answer.partition(b"\r\n\r\n")[2])["code"] == "cut_off"


def test_without_keys_other_sites_cannot_use_a_visitors_browser(client):
    problem(client.get("/v1/models", headers={"Host": "rebound.example"}), 403)
    problem(client.post("/v1/datasets", headers={"Origin": "https://other.example"}), 403)
    assert client.get("/v1/models", headers={"Origin": str(client.base_url)}).is_success


def test_a_job_tells_where_it_is_and_what_it_made(client, example, model):
    spec = {**QUICK_SPEC, "dataset": client.read(example)["dataset"]}
    accepted = client.post(f"/v1/models/{model}/versions", json=spec)
    assert (accepted.status_code, accepted.json()["status"]) == (202, "queued")
    job = client.read(accepted.headers["Location"], wait=60)
    assert (job["status"], job["error"]) == ("succeeded", None)
    assert job["progress"] == {"stage": "done", "fraction": 1}
    assert job["result"] == f"/v1/models/{model}/versions/1"
    assert job["created"] <= job["started"] <= job["ended"]
    problem(client.delete(accepted.headers["Location"]), 409)


def test_an_idempotency_key_makes_a_retry_the_same_job(client, example, model):
    spec = {**QUICK_SPEC, "dataset": client.read(example)["dataset"]}
    path, key = f"/v1/models/{model}/versions", {"Idempotency-Key": model}
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: client.post(path, json=spec, headers=key), range(6)))
    assert len({answer.json()["id"] for answer in answers}) == 1
    assert client.result(answers[0]) == client.result(client.post(path, json=spec, headers=key))
    assert client.read(f"/v1/models/{model}")["versions"] == [1]
    changed = client.post(path, json=spec | {"seed": 1}, headers=key)
    assert problem(changed, 422)["code"] == "idempotency_key_reused"


def test_a_repeated_query_is_answered_from_the_store(client, example):
    first = client.run(f"{example}/policies", {"depth": 1, "cost": 0.25})
    again = client.post(f"{example}/policies", json={"cost": 0.25, "depth": 1}).json()
    assert (again["status"], again["attempts"], again["result"]) == ("succeeded", 0, first)
