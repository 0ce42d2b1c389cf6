"""Signing in and out of the console."""

import hashlib
import os
import time
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from agency._client.mesh import Mesh
from agency.errors import NotAllowed, Unauthenticated
from agency.v1.access_pb2 import Role
from agency_services.gateway import credentials, delegation
from agency_services.gateway.console.forms import Form, read, reply

TICKET_SECONDS = 15 * 60
_SESSION_SECONDS = 30 * 24 * 3600


class _SignIn(Form):
    token: str = ""
    ticket: str = ""


class Tickets:
    """Links that sign in once. A link holds one half of the token, and this the other."""

    def __init__(self) -> None:
        self._halves: dict[bytes, tuple[str, float]] = {}

    def link(self, url: str, token: str) -> str:
        half, ticket = credentials.split(token)
        self._halves[_digest(ticket)] = half, time.time() + TICKET_SECONDS
        return f"{url}/#ticket={ticket}"

    def _redeem(self, ticket: str) -> str:
        half, until = self._halves.pop(_digest(ticket), ("", 0))
        if time.time() > until:
            raise Unauthenticated("That link has been used, or is too old. Sign in with a token.")
        return credentials.join(half, ticket)

    async def sign_in(self, request: Request) -> Response:
        form = await read(request, _SignIn, most=4096)
        token = credentials.checked(self._redeem(form.ticket) if form.ticket else form.token)
        try:
            user = await identity(Mesh(request.state.connection.with_token(token)))
        except Unauthenticated:
            raise Unauthenticated("That token is wrong, expired or revoked.") from None
        if not (user["submits"] or user["approves"]):
            raise NotAllowed("That token is an executor's. Use one that may submit or approve.")
        cookie, key = credentials.split(token)
        response = reply(user | {"key": key})
        response.set_cookie(
            credentials.cookie_name(request),
            cookie,
            max_age=_SESSION_SECONDS,
            path="/api",
            httponly=True,
            samesite="strict",
            secure=request.headers.get("origin", str(request.url)).startswith("https:"),
        )
        return response


def _digest(ticket: str) -> bytes:
    return hashlib.sha256(ticket.encode()).digest()


async def identity(mesh: Mesh) -> dict[str, Any]:
    caller = await delegation.identity(mesh)
    roles = [Role.Name(role).removeprefix("ROLE_").lower() for role in caller.roles]
    return {
        "name": caller.name,
        "roles": roles,
        "submits": "admin" in roles or "submit" in roles,
        "approves": "admin" in roles or "approve" in roles,
        "trace_url": os.environ.get("AGENCY_TRACE_URL", ""),
    }


async def submitter(request: Request) -> Mesh:
    """The caller's client, once it is known that they may start runs."""
    mesh = credentials.mesh_for(request)
    if not (await identity(mesh))["submits"]:
        raise NotAllowed("Starting a run needs a token with the submit role. Ask an admin.")
    return mesh


async def show(request: Request) -> Response:
    """Null for a visitor who has yet to sign in, which is no error."""
    try:
        return reply(await identity(credentials.mesh_for(request)))
    except Unauthenticated:
        return reply(None)


async def sign_out(request: Request) -> Response:
    response = reply(None)
    response.delete_cookie(credentials.cookie_name(request), path="/api")
    return response
