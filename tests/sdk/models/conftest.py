import pytest

from agency._models.calling.choice import KEY_VARIABLES
from tests.models.server import ScriptedServer


@pytest.fixture(autouse=True)
def no_keys(monkeypatch):
    """Without a key, no provider's own address can be called."""
    for names in KEY_VARIABLES.values():
        for name in names:
            monkeypatch.delenv(name, raising=False)


@pytest.fixture
def server():
    with ScriptedServer() as scripted:
        scripted.configure()
        yield scripted
