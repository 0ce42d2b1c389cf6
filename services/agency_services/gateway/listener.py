"""The gateway on a port, in the running event loop."""

import asyncio
import errno
import os
import socket
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from agency._rpc import tls
from agency.errors import Refused

USUAL_PORT = 7480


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
async def listening(app: ASGIApp, address: str | None) -> AsyncIterator[str]:
    """Serves `app` for the length of the block, and gives its URL.

    With no address it takes the usual port on loopback if it can, as a browser's sign-in is tied
    to the port.
    """
    config = uvicorn.Config(
        app,
        lifespan="on",
        ws="none",
        log_config=None,
        log_level="error",
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=1,
    )
    config.load()
    config.ssl = _tls_context()
    host, _, port = (address or f"127.0.0.1:{USUAL_PORT}").rpartition(":")
    with _bind(host, port, secure=bool(config.ssl), or_any=not address) as bound:
        # Accepted sockets inherit it. Without it, each small response waits 40 ms.
        bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = _Server(config)
        serving = asyncio.create_task(server.serve([bound]))
        answering = asyncio.create_task(server.answering.wait())
        try:
            await asyncio.wait([serving, answering], return_when=asyncio.FIRST_COMPLETED)
            yield f"{'https' if config.ssl else 'http'}://{host}:{bound.getsockname()[1]}"
        finally:
            answering.cancel()
            server.should_exit = True
            await serving


def _tls_context() -> ssl.SSLContext | None:
    """None without a certificate. Each handshake takes up a renewed one."""
    current = tls.certificates()
    if (served := current()).chain is None:
        return None

    def load() -> ssl.SSLContext:
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        chain, key = (os.environ[f"AGENCY_TLS_{part}"] for part in ("CERT", "KEY"))
        context.load_cert_chain(Path(chain).expanduser(), Path(key).expanduser())
        return context

    first = latest = load()

    def choose(connection: ssl.SSLObject | ssl.SSLSocket, *_: object) -> None:
        nonlocal served, latest
        if (now := current()) is not served:
            latest, served = load(), now
        connection.context = latest

    first.sni_callback = choose
    return first


def _bind(host: str, port: str, secure: bool, or_any: bool) -> socket.socket:
    if not (host and port.isdecimal() and int(port) < 65536):
        raise Refused(f"The gateway needs a host and a port, such as 127.0.0.1:{USUAL_PORT}.")
    if not (tls.is_loopback(host) or secure or tls.service_mesh()):
        raise Refused(
            f"{host} is not a loopback address, and listening beyond loopback needs TLS. "
            "Set AGENCY_TLS_CERT and AGENCY_TLS_KEY, or AGENCY_SERVICE_MESH=1 if a service mesh "
            "encrypts the traffic."
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host.strip("[]"), int(port)), family=family)
    except OSError as error:
        if or_any and error.errno == errno.EADDRINUSE:
            return socket.create_server((host, 0))
        cause = os.strerror(error.errno or 0).lower()
        raise Refused(f"Cannot listen on {host}:{port}: {cause}. Choose another.") from None
