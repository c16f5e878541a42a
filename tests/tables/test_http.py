"""Datasets through the real service."""

import gzip
import socket
import time

import httpx
import pytest

from liftgrove.cli.client import ServiceError
from liftgrove.tables.limits import MAX_BYTES
from tests.tables.making import as_csv, as_parquet, experiment

CSV = as_csv(experiment(300))


def stored(service):
    return set((service.data_dir).glob("**/datasets/*"))


def send_and_hang_up(service, headers, body):
    """What the service answers when the caller stops sending."""
    url = httpx.URL(service.url)
    with socket.create_connection((url.host, url.port), timeout=10) as link:
        link.sendall(
            f"POST /v1/datasets HTTP/1.1\r\nHost: {url.host}\r\n{headers}\r\n\r\n".encode()
        )
        link.sendall(body)
        link.shutdown(socket.SHUT_WR)
        return link.makefile("rb").readline()


@pytest.mark.parametrize(
    "request_parts",
    [
        {"content": CSV},
        {"content": CSV, "headers": {"Content-Type": "application/x-www-form-urlencoded"}},
        {"content": iter([CSV[:1000], CSV[1000:]])},
        {"content": gzip.compress(CSV), "headers": {"Content-Encoding": "gzip"}},
        {"files": {"file": ("export.csv.gz", gzip.compress(CSV))}},
        {"files": {"data": ("export", as_parquet(experiment(300)))}},
    ],
    ids=["body", "curl's default type", "chunked", "gzip", "form", "parquet in a form"],
)
def test_upload_read_list_and_delete(client, request_parts):
    created = client.post("/v1/datasets", **request_parts)
    dataset, path = created.json(), created.headers["Location"]
    assert (created.status_code, dataset["rows"]) == (201, 300)
    assert [(c["name"], c["kind"]) for c in dataset["columns"]] == [(n, "number") for n in "wyx"]
    assert client.read(path) == dataset
    assert dataset["id"] in [each["id"] for each in client.read("/v1/datasets")["datasets"]]
    assert client.delete(path).status_code == 204
    assert (client.get(path).status_code, client.delete(path).status_code) == (404, 404)


def test_options_settle_an_ambiguous_file(client):
    content = b'w,y\n0,"1,234"\n1,"2,500"\n'
    assert (
        "?decimal=" in client.post("/v1/datasets", content=content).json()["columns"][1]["problem"]
    )
    settled = client.post("/v1/datasets", content=content, params={"decimal": "comma"})
    assert settled.json()["columns"][1]["levels"] == ["1.234", "2.5"]
    assert client.post("/v1/datasets", content=content, params={"encoding": "x"}).status_code == 422


def test_a_retry_with_its_key_gives_the_same_dataset(client, model):
    key = {"Idempotency-Key": model}
    first, again = (client.post("/v1/datasets", content=CSV, headers=key) for _ in range(2))
    assert first.json() == again.json()
    assert client.post("/v1/datasets", content=CSV + b"1,2,3\n", headers=key).status_code == 422


def test_a_refused_upload_leaves_nothing(client, service):
    before = stored(service)
    ragged = client.post("/v1/datasets", content=CSV + b"1,2\n")
    assert (ragged.status_code, ragged.json()["code"]) == (422, "malformed_row")
    assert "Line 302" in ragged.json()["detail"]
    assert client.post("/v1/datasets", content=b"").json()["code"] == "no_rows"
    assert client.post("/v1/datasets", files={"a": CSV, "b": CSV}).status_code == 400
    assert stored(service) == before


FORM = b'--x\r\nContent-Disposition: form-data; name="data"; filename="a"\r\n\r\n' + CSV


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        (f"Content-Length: {len(CSV) + 500}", CSV),
        ("Transfer-Encoding: chunked", b"%x\r\n%s\r\n" % (len(CSV), CSV)),
        (f"Content-Type: multipart/form-data; boundary=x\r\nContent-Length: {10**6}", FORM),
        (
            "Content-Type: multipart/form-data; boundary=x\r\nTransfer-Encoding: chunked",
            b"%x\r\n%s\r\n" % (len(FORM), FORM),
        ),
    ],
    ids=["body", "chunked", "form", "chunked form"],
)
def test_an_upload_cut_off_between_rows_is_an_error(service, headers, body):
    before = stored(service)
    assert b" 400 " in send_and_hang_up(service, headers, body)
    assert stored(service) == before


@pytest.mark.parametrize("media_type", ["text/csv", "multipart/form-data; boundary=x"])
def test_an_oversize_upload_is_refused_before_it_is_sent(service, media_type):
    start = time.monotonic()
    headers = f"Content-Type: {media_type}\r\nContent-Length: {MAX_BYTES + 1}"
    assert b" 413 " in send_and_hang_up(service, headers, b"")
    assert time.monotonic() - start < 5


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"features": ["z"]}, "features"),
        ({"treatment": "same"}, "treatment"),
        ({"outcome": "word"}, "outcome"),
    ],
)
def test_a_bad_spec_is_refused_before_it_is_queued(client, model, change, field):
    dataset = client.upload(as_csv(experiment(30, same=[1] * 30, word=list("abc") * 10)))
    spec = {"dataset": dataset, "treatment": "w", "outcome": "y", "features": []} | change
    refused = client.post(f"/v1/models/{model}/versions", json=spec)
    assert (refused.status_code, refused.json()["errors"][0]["field"]) == (422, field)


def test_a_fault_that_only_the_rows_show_fails_the_job_with_its_cause(client, model):
    with pytest.raises(ServiceError, match="`x` is negative in row"):
        client.fit(model, CSV, treatment="w", outcome="y", features=[], weight="x")
