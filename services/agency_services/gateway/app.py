"""The gateway's web application. It holds no credential: each call carries its user's."""

from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Route

from agency._rpc.connection import Connection
from agency.errors import AgencyError
from agency_services.gateway.console.routes import console_routes
from agency_services.gateway.console.sessions import Tickets
from agency_services.gateway.console.wording import refusal
from agency_services.gateway.guard import PROBE, Guard
from agency_services.gateway.protocols import protocol_routes

_STATUSES = {
    "INVALID_ARGUMENT": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "ALREADY_EXISTS": 409,
    "FAILED_PRECONDITION": 409,
    "RESOURCE_EXHAUSTED": 429,
    "UNAVAILABLE": 503,
}


def create_app(server: str, hosts: Iterable[str] = (), tickets: Tickets | None = None) -> Starlette:
    """`server` is the mesh's public address, and `hosts` the names to answer to beyond loopback."""

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[dict[str, Any]]:
        async with AsyncExitStack() as stack:
            connection = Connection(server)
            stack.push_async_callback(connection.close)
            yield {"connection": connection}

    routes: list[BaseRoute] = [Route(PROBE, _probe), *console_routes(tickets or Tickets())]
    return Starlette(
        routes=[*protocol_routes(), *routes],
        middleware=[Middleware(Guard, hosts)],
        exception_handlers={AgencyError: _failure, ClientDisconnect: _gone},
        lifespan=lifespan,
    )


async def _probe(request: Request) -> Response:
    return PlainTextResponse("ok\n")


async def _gone(request: Request, error: Exception) -> Response:
    """An upload that was broken off is no fault to log."""
    return Response(status_code=400)


async def _failure(request: Request, error: Exception) -> Response:
    assert isinstance(error, AgencyError)
    status = _STATUSES.get(error.status, 500)
    challenge = {"www-authenticate": "Bearer"} if status == 401 else None
    return JSONResponse(refusal(str(error)), status, challenge)
