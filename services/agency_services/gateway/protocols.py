"""Where A2A and MCP are mounted. Their SDKs are large, so each is loaded by its first request."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from importlib import import_module

from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import BaseRoute, Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from agency import extras
from agency._client.mesh import Mesh
from agency._contracts import limits
from agency._rpc import tracing
from agency.errors import Refused
from agency_services.gateway.credentials import mesh_for
from agency_services.gateway.delegation import identity

REQUEST_BYTES = 32 * limits.MB
_TOO_LARGE = JSONResponse(
    {"error": "The request is past the limit of 32 MB. Give a large file to `agency run`."}, 413
)
_TRACEPARENT = re.compile(r"00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")


class _Endpoint:
    """`name` is a function in `module`, from the request and its caller's client to a response."""

    def __init__(self, module: str, name: str, *, public: bool = False) -> None:
        self._module, self._name, self._public = f"{__package__}.{module}", name, public
        self._serve: Callable[[Request, Mesh | None], Awaitable[ASGIApp]] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, mesh = Request(scope, receive), None
        if "authorization" in request.headers or not self._public:
            mesh = mesh_for(request)
            await identity(mesh)  # a stranger's body is never read
        body = await _body(request)
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def again() -> Message:
            return unread.pop() if unread else await receive()

        parent = _TRACEPARENT.fullmatch(request.headers.get("traceparent", ""))
        with tracing.under(parent[0] if parent else ""):
            response = (
                _TOO_LARGE if body is None else await self._respond(Request(scope, again), mesh)
            )
            await response(scope, again, send)

    async def _respond(self, request: Request, mesh: Mesh | None) -> ASGIApp:
        if self._serve is None:
            try:
                with extras.needs("gateway"):
                    # In a thread, as `agency up` runs its mesh on this loop.
                    module = await asyncio.to_thread(import_module, self._module)
            except Refused as missing:
                return JSONResponse({"error": str(missing)}, 501)
            self._serve = getattr(module, self._name)
        return await self._serve(request, mesh)


async def _body(request: Request) -> bytes | None:
    """None if it is past the limit."""
    if int(request.headers.get("content-length", 0)) > REQUEST_BYTES:
        return None
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > REQUEST_BYTES:
            return None
    return bytes(body)


def protocol_routes() -> list[BaseRoute]:
    card = _Endpoint("a2a.card", "serve", public=True)
    calls = _Endpoint("a2a.handler", "serve")
    return [
        Route("/.well-known/agent-card.json", card, methods=["GET"]),
        Route("/a2a", calls, methods=["POST"]),
        Route("/a2a/", calls, methods=["POST"]),  # clients add the slash, and follow no redirect
        Route("/a2a/runs/{run}/{part}", _Endpoint("a2a.tasks", "download"), methods=["GET"]),
        Route("/mcp", _Endpoint("mcp.server", "serve"), methods=["POST"]),
    ]
