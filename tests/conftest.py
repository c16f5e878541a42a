"""One real service (Redis, RQ workers, gunicorn) for all the tests that do not disturb it."""

import uuid

import pytest

from liftgrove.cli.client import Client
from liftgrove.cli.local_service import local_service
from liftgrove.example import EXAMPLE_SPEC, example_csv


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    with local_service(tmp_path_factory.mktemp("service")) as running:
        yield running


@pytest.fixture(scope="session")
def client(service):
    with Client(service.url) as client:
        yield client


@pytest.fixture
def model():
    """A model name that no other test uses."""
    return f"model-{uuid.uuid4().hex[:8]}"


@pytest.fixture(scope="session")
def example(client):
    """The path of a version of the example experiment, to read and query but not to delete."""
    return client.fit("example", example_csv(3000), **EXAMPLE_SPEC)
