import pytest
import tevclient

from grainless.app.sources.tev.server import TevServer


@pytest.fixture
def server():
    with TevServer("127.0.0.1", 0) as server:
        yield server


@pytest.fixture
def client(server):
    ipc = tevclient.Ipc(*server.address)
    with ipc:
        yield ipc


@pytest.fixture
def logged(caplog):
    """Returns the lines that have been logged since it was last called."""
    taken = 0

    def take():
        nonlocal taken
        records = caplog.records[taken:]
        taken += len(records)
        return [record.getMessage() for record in records]

    return take
