from collections import defaultdict

import pytest

from benchmarks.service import temporary_service
from liftgrove.cli.client import Client
from liftgrove.example import example_csv
from liftgrove.settings import Settings
from service.access import signed_link
from service.app import create_app
from tests.service.helpers import NEW_UNIT, QUICK_SPEC, fit_quickly, predict, problem

READ_KEY, WRITE_KEY, OTHER_KEY = "reader-3f9c1", "writer-8a2e7", "writer-55d04"


@pytest.fixture(scope="module")
def guarded():
    keys = {"read_keys": READ_KEY, "write_keys": f"{WRITE_KEY}, {OTHER_KEY}"}
    with (
        temporary_service(**keys) as (service, nobody),
        Client(service.url, READ_KEY) as reader,
        Client(service.url, WRITE_KEY) as writer,
    ):
        yield service, nobody, reader, writer, fit_quickly(writer, "guarded")


def test_every_operation_needs_its_scope(guarded):
    _, nobody, reader, _, _ = guarded
    names = {"name": "absent", "version": "1", "alias": "live"}
    for template, operations in nobody.read("/openapi.json")["paths"].items():
        path = template.format_map(defaultdict(lambda: "0" * 32, names))
        for method in operations.keys() - {"parameters"}:
            if path in ("/healthz", "/readyz"):
                assert nobody.get(path).is_success
                continue
            problem(nobody.request(method, path), 401)
            problem(nobody.request(method, path, headers={"Authorization": "Bearer wrong"}), 401)
            reads = method == "get" or path.endswith("/predictions")
            assert (reader.request(method, path).status_code != 403) == reads, (method, path)


def test_a_reader_can_predict_and_a_browser_can_send_a_key(guarded):
    _, nobody, reader, _, version = guarded
    assert predict(reader, version)
    assert nobody.get(version, auth=("anyone", READ_KEY)).is_success
    challenge = nobody.get(version, headers={"Accept": "text/html"}).headers["WWW-Authenticate"]
    assert challenge.startswith("Basic")
    forged = {"auth": ("anyone", WRITE_KEY), "headers": {"Sec-Fetch-Site": "cross-site"}}
    problem(nobody.post("/v1/datasets", content="a,b\n1,2\n", **forged), 403)
    assert nobody.get("/docs").is_success


def test_a_signed_link_opens_one_path_until_it_expires(guarded):
    service, nobody, _, _, version = guarded
    with create_app(Settings(data_dir=str(service.data_dir))).app_context():
        link, expired = signed_link(version, 60), signed_link(version, -1)
    assert nobody.get(link).json()["version"] == 1
    for altered in (
        expired,
        link.replace("?", "/cates?"),
        link.replace("expires=", "expires=9"),
        link[:-1] + "é",
    ):
        problem(nobody.get(altered), 403)
    problem(nobody.delete(link), 401)


def test_idempotency_keys_are_not_shared_between_callers(guarded, model):
    service, _, _, writer, version = guarded
    spec = {**QUICK_SPEC, "dataset": writer.read(version)["dataset"]}
    request = {
        "url": f"/v1/models/{model}/versions",
        "json": spec,
        "headers": {"Idempotency-Key": "1"},
    }
    with Client(service.url, OTHER_KEY) as other:
        assert writer.post(**request).json()["id"] != other.post(**request).json()["id"]


def test_the_log_and_the_metrics_hold_no_keys_and_no_units(guarded, model):
    service, _, reader, writer, version = guarded
    writer.fit(model, example_csv(400).replace(b"\nu", b"\nprivate-"), **QUICK_SPEC)
    reader.post(f"{version}/predictions", json={"units": [NEW_UNIT | {"visits": "private-1"}]})
    reader.get("/v1/models?signature=private-2")
    written = service.log.read_text() + reader.get("/metrics").text
    assert not [secret for secret in ("private-", READ_KEY, WRITE_KEY) if secret in written]
