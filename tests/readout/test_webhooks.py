"""On a service with a key and one listed receiver. Every address here is a receiver of our own."""

import base64
import queue
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest
from standardwebhooks import Webhook

from liftgrove.cli.client import Client
from liftgrove.cli.local_service import local_service
from tests.readout.making import as_csv, post_readout, units

SECRETS = [f"whsec_{base64.b64encode(bytes([n]) * 32).decode()}" for n in (1, 2)]
SMALL = as_csv(units(1.0, 400))


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, location = self.server.answers.pop(0) if self.server.answers else (204, "")
        self.server.received.put((body, dict(self.headers)))
        self.send_response(status)
        self.send_header("Location", location)
        self.end_headers()

    do_GET = do_POST


@contextmanager
def receiver():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.answers = queue.Queue(), []
        server.host = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def listed():
    with receiver() as server:
        yield server


@pytest.fixture
def unlisted():
    with receiver() as server:
        yield server
        assert server.received.empty()


@pytest.fixture(scope="module")
def keyed(tmp_path_factory, listed):
    environment = {
        "LIFTGROVE_WEBHOOK_HOSTS": listed.host,
        "LIFTGROVE_WEBHOOK_SECRETS": ",".join(SECRETS),
        "LIFTGROVE_WRITE_KEYS": "key",
    }
    with (
        local_service(tmp_path_factory.mktemp("keyed"), environment=environment) as service,
        Client(service.url, "key") as client,
    ):
        yield client


def to(server):
    return {"Webhook-Url": f"http://{server.host}/hook"}


def test_it_is_signed_and_retried_under_one_id_and_follows_no_redirect(keyed, listed, unlisted):
    listed.answers.append((307, to(unlisted)["Webhook-Url"]))
    accepted = post_readout(keyed, SMALL, headers=to(listed))
    first, second = (listed.received.get(timeout=60) for _ in range(2))
    assert (first[0], first[1]["webhook-id"]) == (second[0], second[1]["webhook-id"])
    for secret in SECRETS:
        event = Webhook(secret).verify(*second)
    assert (event["type"], event["data"]["id"]) == ("job.succeeded", accepted.json()["id"])
    assert keyed.read(event["data"]["result"])["decision"] == "ship"


def test_a_failure_is_announced_without_its_words(keyed, listed):
    post_readout(keyed, SMALL, headers=to(listed), where={"arm": "new"}).raise_for_status()
    event = Webhook(SECRETS[0]).verify(*listed.received.get(timeout=60))
    assert event["type"] == "job.failed"
    assert event["data"]["error"] == {"code": "one_arm", "status": 422}


def test_other_destinations_are_refused(keyed, client, listed, unlisted):
    refusals = [
        (client, to(listed)["Webhook-Url"], "webhook_host_not_allowed"),
        (keyed, to(unlisted)["Webhook-Url"], "webhook_host_not_allowed"),
        (keyed, f"http://{listed.host}@{unlisted.host}/", "bad_webhook"),
        (keyed, f"ftp://{listed.host}/", "bad_webhook"),
        (keyed, "http://127.0.0.1:port/", "bad_webhook"),
    ]
    for caller, url, code in refusals:
        assert post_readout(caller, SMALL, headers={"Webhook-Url": url}).json()["code"] == code


def test_a_signed_link_opens_the_readout_in_any_format_and_nothing_else(keyed):
    path = keyed.result(post_readout(keyed, SMALL))
    link = keyed.post(f"{path}/links", json={"seconds": 60}).json()["path"]
    with httpx.Client(base_url=keyed.base_url, trust_env=False) as stranger:
        assert stranger.get(path).status_code == stranger.get("/").status_code == 401
        assert "<h1>Ship" in stranger.get(link, headers={"Accept": "text/html"}).text
        assert stranger.get(f"{link}&format=markdown").text.startswith("## Ship")
        assert stranger.get(link.replace("/readout?", "/cates?")).status_code == 403
