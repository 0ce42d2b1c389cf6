"""The gateway on a port, in the running event loop."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from starlette.types import ASGIApp

from agency.errors import Refused
from agency.tls import is_loopback


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.answering = asyncio.Event()

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # they belong to the process that hosts it

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self.answering.set()


@asynccontextmanager
async def listening(app: ASGIApp, address: str) -> AsyncIterator[str]:
    """Serves `app` for the length of the block, and gives its URL."""
    certificate, key = (os.environ.get(f"AGENCY_TLS_{part}") or None for part in ("CERT", "KEY"))
    config = uvicorn.Config(
        app,
        ssl_certfile=certificate,
        ssl_keyfile=key,
        lifespan="on",
        ws="none",
        log_config=None,
        log_level="critical",
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=1,
    )
    try:
        config.load()
    except OSError as error:
        raise Refused(
            f"Cannot use the TLS certificate: {error.strerror}. "
            "Check AGENCY_TLS_CERT and AGENCY_TLS_KEY."
        ) from None
    host, _, port = address.rpartition(":")
    with _bind(host, port, secure=bool(certificate)) as bound:
        server = _Server(config)
        serving = asyncio.create_task(server.serve([bound]))
        answering = asyncio.create_task(server.answering.wait())
        try:
            await asyncio.wait([serving, answering], return_when=asyncio.FIRST_COMPLETED)
            yield f"{'https' if certificate else 'http'}://{host}:{bound.getsockname()[1]}"
        finally:
            answering.cancel()
            server.should_exit = True
            await serving


def _bind(host: str, port: str, secure: bool) -> socket.socket:
    example = "Use an address such as 127.0.0.1:7480."
    if not (host and port.isdecimal() and int(port) < 65536):
        raise Refused(f'"{host}:{port}" is not a host and a port. {example}')
    if not (is_loopback(host) or secure or os.environ.get("AGENCY_SERVICE_MESH") == "1"):
        raise Refused(
            f"{host} is not a loopback address, and listening beyond loopback needs TLS. "
            "Set AGENCY_TLS_CERT and AGENCY_TLS_KEY, or AGENCY_SERVICE_MESH=1 if a service mesh "
            "encrypts the traffic."
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host.strip("[]"), int(port)), family=family)
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise Refused(f"Cannot listen on {host}:{port}: {cause}. Choose another.") from None
