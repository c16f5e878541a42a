import pytest

from tests.readout.making import as_csv, helps_some, post_readout, units


@pytest.fixture(scope="session")
def targeted(client):
    """The path of a readout whose decision is `target`."""
    return client.result(post_readout(client, as_csv(units(helps_some)), model="targeted"))
