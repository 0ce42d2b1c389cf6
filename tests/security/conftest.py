import asyncio
from contextlib import AsyncExitStack

import pytest

from agency._client.mesh import Mesh
from agency._rpc.connection import Connection
from tests.security.meshes import Secured, issue


@pytest.fixture(scope="package")
def shared_mesh(tmp_path_factory):
    with Secured(tmp_path_factory.mktemp("secured")) as mesh:
        yield mesh.start()


@pytest.fixture
def secured(shared_mesh, monkeypatch):
    """The test's own calls carry a certificate of the mesh, so that only their token counts."""
    for name, value in shared_mesh.member.items():
        monkeypatch.setenv(name, value)
    return shared_mesh


@pytest.fixture
async def admin(secured):
    async with secured.connect() as mesh:
        yield mesh


@pytest.fixture
def person(admin):
    """`await person("submit", "ana")` gives a client with a new token."""

    async def make(roles, name="", **lists):
        return Mesh(admin.connection.with_token(await issue(admin, roles, name, **lists)))

    return make


@pytest.fixture
async def dial():
    async with AsyncExitStack() as stack:

        def open_connection(address, token=""):
            stack.push_async_callback((connection := Connection(address, token)).close)
            return connection

        yield open_connection


@pytest.fixture
def eventually():
    """Awaits a check again and again until it holds, for changes that send no event."""

    async def wait(check):
        async with asyncio.timeout(30):
            while not await check():
                await asyncio.sleep(0.1)

    return wait
