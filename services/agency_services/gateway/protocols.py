"""Where A2A and MCP are mounted. Their SDKs are large, so each is loaded by its first request."""

import asyncio
import re
import sys
from importlib import import_module

from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from agency import extras, limits, tracing
from agency.errors import Refused
from agency_services.gateway.credentials import mesh_for
from agency_services.gateway.delegation import PassingMesh, identity

REQUEST_BYTES = 32 * limits.MB
_TRACEPARENT = re.compile(r"00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")


class _Endpoint:
    """`name` is a function in `module`, from the request and its caller's client to a response."""

    def __init__(self, module: str, name: str, *, public: bool = False) -> None:
        self._module, self._name, self._public = f"{__package__}.{module}", name, public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        parent = _TRACEPARENT.fullmatch((request := Request(scope)).headers.get("traceparent", ""))
        mesh = None
        if "authorization" in request.headers or not self._public:
            mesh = PassingMesh(mesh_for(request).connection)
            await identity(mesh)  # a stranger's body is never read
        if int(request.headers.get("content-length", 0)) > REQUEST_BYTES:
            advice = "The request is past the limit of 32 MB. Give a large file to `agency run`."
            await JSONResponse({"error": advice}, 413)(scope, receive, send)
            return
        try:
            with extras.needs("gateway"):
                # In a thread, as `agency up` runs its mesh on this loop.
                await asyncio.to_thread(import_module, self._module)
        except Refused as missing:
            await JSONResponse({"error": str(missing)}, 501)(scope, receive, send)
            return

        async def respond(scope: Scope, receive: Receive, send: Send) -> None:
            endpoint = getattr(sys.modules[self._module], self._name)
            response: Response | ASGIApp = await endpoint(Request(scope, receive), mesh)
            await response(scope, receive, send)

        with tracing.under(parent[0] if parent else ""):
            await RequestBodyLimitMiddleware(respond, REQUEST_BYTES)(scope, receive, send)


def protocol_routes() -> list[BaseRoute]:
    card = _Endpoint("a2a.card", "serve", public=True)
    return [
        Route("/.well-known/agent-card.json", card, methods=["GET"]),
        Route("/a2a", _Endpoint("a2a.handler", "serve"), methods=["POST"]),
        Route("/a2a/runs/{run}/{part}", _Endpoint("a2a.tasks", "download"), methods=["GET"]),
        Route("/mcp", _Endpoint("mcp.server", "serve"), methods=["POST"]),
    ]
