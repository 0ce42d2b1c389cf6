from contextlib import AsyncExitStack

import pytest

from agency._client.home import Home
from agency_services.process import Process


@pytest.fixture
async def serve():
    """`await serve(add)` starts a process's services on loopback and gives a connection to it.

    `add(process, address)` puts the services on it.
    """
    async with AsyncExitStack() as stack:

        async def start(add):
            process = Process(Home().token())
            stack.push_async_callback(process.stop)
            address = process.server.listen("127.0.0.1:0")
            add(process, address)
            await process.start()
            return process.connections[address]

        yield start
