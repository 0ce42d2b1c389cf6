"""Turns away requests that another site makes a browser send."""

from collections.abc import Iterable
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from agency._rpc.tls import is_loopback

PROBE = "/healthz"


class Guard:
    """Checking `Host` defeats DNS rebinding, and checking `Origin` defeats cross-site requests."""

    def __init__(self, app: ASGIApp, hosts: Iterable[str]) -> None:
        self._app, self._hosts = app, {_name(host) for host in hosts} - {""}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A probe names the pod's own address, and learns nothing.
        checked = scope["type"] != "lifespan" and scope["path"] != PROBE
        if checked and (refusal := self._refusal(Headers(scope=scope))):
            await JSONResponse({"error": refusal}, 403)(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _refusal(self, headers: Headers) -> str:
        host, origin = headers.get("host", ""), headers.get("origin")
        if not is_loopback(_name(host)) and _name(host) not in self._hosts:
            return "The gateway does not answer to this host name. Add it to AGENCY_GATEWAY_HOSTS."
        if origin is not None and origin.lower().partition("://")[2] != host.lower():
            return "The request comes from another site. Use the gateway's own pages."
        return ""


def _name(host: str) -> str:
    """Without its port, and without the scheme if it was written as an address."""
    try:
        return urlsplit(host.strip() if "://" in host else f"//{host.strip()}").hostname or ""
    except ValueError:
        return ""
