"""The registry that the executor under test is listed in."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from agency._client.home import Home
from agency._client.mesh import connect
from agency._rpc import keyring
from agency._rpc.connection import Connection
from agency.errors import NotAllowed, Refused
from agency.v1.registry_pb2 import WatchReplicasRequest
from agency.v1.spec_pb2 import Replica
from agency_cli.saved_launch import uses_server
from agency_registry.store import MemoryStore
from agency_services.process import Process


class Listing:
    connection: Connection

    async def replicas_at(self, address: str, seconds: float) -> list[Replica]:
        """With their tokens. Empty if none registers that address within `seconds`."""
        registry = self.connection
        stream = registry.registry.WatchReplicas(
            WatchReplicasRequest(), metadata=registry.metadata()
        )
        try:
            with suppress(TimeoutError), registry.typed_errors():
                async with asyncio.timeout(seconds):
                    async for news in stream:
                        if found := [r for r in news.changed if _same(r.address, address)]:
                            return found
        except NotAllowed:
            raise NotAllowed(
                "Only an admin may read a replica's token. Use an admin's token, or --listen."
            ) from None
        finally:
            stream.cancel()
        return []


class OwnListing(Listing):
    """A real registry that serves only this test, and so may be restarted."""

    def __init__(self, address: str) -> None:
        self.address = address

    async def start(self) -> None:
        configured = keyring.configured()
        self._process = process = Process(configured or Home().keys(), public=True)
        self.address = process.server.listen(self.address, has_tokens=configured is not None)
        process.add_registry(MemoryStore())
        await process.start()
        self.connection = process.connections[self.address]

    async def stop(self) -> None:
        await self._process.stop()


@asynccontextmanager
async def open_listing(listen: str | None) -> AsyncIterator[Listing]:
    if listen:
        await (own := OwnListing(listen)).start()
        try:
            yield own
        finally:
            await own.stop()
    elif uses_server() or Home().served_at():
        async with connect() as mesh:
            listing = Listing()
            listing.connection = mesh.connection
            yield listing
    else:
        raise Refused(
            "The executor needs a registry, and no mesh is running. Add --listen 127.0.0.1:7400 "
            "and start the executor with that as AGENCY_SERVER, or join it to `agency up`."
        )


def _same(one: str, other: str) -> bool:
    first, second = (each.lower().replace("localhost:", "127.0.0.1:") for each in (one, other))
    return first == second
