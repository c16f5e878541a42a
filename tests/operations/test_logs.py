import json
import logging
import socket
import sys

from liftgrove.cli.client import checked
from liftgrove.example import example_csv
from liftgrove.logs import JsonFormatter
from tests.operations.helpers import log_lines
from tests.service.helpers import QUICK_SPEC, eventually, predict


def test_one_id_leads_from_a_request_to_its_job_and_its_result(watched, model):
    service, client = watched
    spec = {**QUICK_SPEC, "dataset": client.upload(example_csv(400))}
    path, traced = f"/v1/models/{model}/versions", {"X-Request-Id": model}
    job = client.wait(checked(client.post(path, json=spec, headers=traced)).json())
    eventually(lambda: len(log_lines(service, request_id=model)) == 3, 10)
    lines = {line["message"]: line for line in log_lines(service, request_id=model)}
    assert {line["job_id"] for line in lines.values()} == {job["id"]}
    assert (lines["request"]["path"], lines["request"]["status"]) == (path, 202)
    assert lines["job succeeded"]["result"] == job["result"]

    predict(client, job["result"])
    client.post(f"{job['result']}/predictions", json={"units": [{}]})
    logged = log_lines(service, path=f"{job['result']}/predictions")
    assert [line["status"] for line in logged if line["seconds"] < 1] == [422]


def test_what_a_caller_sent_stays_out_of_the_log(watched):
    service, client = watched
    client.get("/v1/models", params={"signature": "private"})
    client.get("/private")
    client.get("/docs/private")
    client.post("/v1/datasets", content=b"a,b\nprivate\n1,2,private\n")
    with socket.create_connection((client.base_url.host, client.base_url.port)) as connection:
        connection.sendall(b"private,0.5\r\n\r\n")
        assert b" 400 " in connection.recv(100)
    eventually(lambda: log_lines(service, logger="gunicorn.error", message="Invalid request"), 10)
    assert "private" not in service.log.read_text()


def test_an_error_is_one_line_with_its_place_but_not_its_text():
    cell = "private"
    try:
        float(cell)
    except ValueError:
        record = logging.makeLogRecord({"msg": "two\nlines", "exc_info": sys.exc_info()})
    line = JsonFormatter().format(record)
    assert "\n" not in line
    assert cell not in line
    assert json.loads(line)["error"] == "ValueError"
    assert "float(cell)" in json.loads(line)["traceback"]
