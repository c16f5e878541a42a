import pytest

from benchmarks.service import temporary_service
from tests.operations.helpers import READ_KEY, WRITE_KEY


@pytest.fixture(scope="package")
def watched():
    """A service with keys and three API processes, whose figures no other test moves."""
    settings = {"api_processes": 3, "read_keys": READ_KEY, "write_keys": WRITE_KEY}
    with temporary_service(**settings) as (service, client):
        client.headers.update({"Authorization": f"Bearer {WRITE_KEY}", "Connection": "close"})
        yield service, client
