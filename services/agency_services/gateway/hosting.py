"""The gateway as `agency up` and `agency serve gateway` run it."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from agency_services.gateway.app import create_app
from agency_services.gateway.console.sessions import Tickets
from agency_services.gateway.listener import listening


@dataclass(frozen=True)
class Gateway:
    url: str
    tickets: Tickets

    def link(self, token: str) -> str:
        """Signs a browser in once, and does not hold the token."""
        return self.tickets.link(self.url, token)


@asynccontextmanager
async def hosted(server: str, listen: str | None) -> AsyncIterator[Gateway]:
    tickets, hosts = Tickets(), os.environ.get("AGENCY_GATEWAY_HOSTS", "").split(",")
    async with listening(create_app(server, hosts, tickets), listen) as url:
        yield Gateway(url, tickets)
