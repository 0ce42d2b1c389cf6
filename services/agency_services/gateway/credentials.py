"""Whose token a request carries.

A browser holds its token in two halves: a cookie that scripts cannot read, and a key that the
console sends as a header. Neither is of use alone. That matters because a browser sends its
cookies to every port of a host, and to requests that other sites cause.
"""

import secrets
from contextlib import suppress

from starlette.requests import HTTPConnection

from agency._client.mesh import Mesh
from agency._client.run_starter import RunStarter
from agency._rpc.connection import Connection
from agency.errors import Unauthenticated
from agency.v1 import run_pb2
from agency.v1.orchestrator_pb2 import StartRunRequest

KEY_HEADER = "x-agency-session"


class _SingleStarter(RunStarter):
    async def start(self, request: StartRunRequest) -> run_pb2.Run:
        mesh = self._connection
        return (await mesh.call(mesh.orchestrator.StartRun, request)).run


class _PassingMesh(Mesh):
    """A client for one HTTP request. It holds no stream, which would outlive the request."""

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self._starter = _SingleStarter(connection)


def mesh_for(request: HTTPConnection) -> Mesh:
    """A client with the caller's own token. The mesh checks it on each call."""
    return _PassingMesh(request.state.connection.with_token(token_of(request)))


def token_of(request: HTTPConnection) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        cookie = request.cookies.get(cookie_name(request), "")
        token = join(cookie, request.headers.get(KEY_HEADER, ""))
    return checked(token)


def checked(token: str) -> str:
    """It is about to become a header."""
    if not ((token := token.strip()) and token.isascii() and token.isprintable()):
        raise Unauthenticated("There is no token. Sign in, or send `Authorization: Bearer TOKEN`.")
    return token


def cookie_name(request: HTTPConnection) -> str:
    """Two gateways on one machine must not sign each other's users out."""
    return f"agency-session-{request.url.port or 0}"


def split(token: str) -> tuple[str, str]:
    """A cookie and a key."""
    key = secrets.token_bytes(len(token))
    return _xor(token.encode(), key).hex(), key.hex()


def join(cookie: str, key: str) -> str:
    with suppress(ValueError):
        return _xor(bytes.fromhex(cookie), bytes.fromhex(key)).decode()
    return ""


def _xor(left: bytes, right: bytes) -> bytes:
    return bytes(a ^ b for a, b in zip(left, right, strict=True))
