"""Any replica answers for any run: what it cannot do itself, it passes to the run's owner."""

from collections.abc import Awaitable, Callable
from functools import wraps
from typing import Any, Protocol, TypeVar

from agency.access import Caller
from agency.rpc import Connections
from agency_services.orchestrator.runs import OwnedElsewhere


class _Routes(Protocol):
    peers: Connections


Servicer = TypeVar("Servicer", bound=_Routes)
Request = TypeVar("Request")
Response = TypeVar("Response")
Handler = Callable[[Servicer, Request, Caller], Awaitable[Response]]


def routed(
    stub: str,
) -> Callable[[Handler[Servicer, Request, Response]], Handler[Servicer, Request, Response]]:
    """Repeats the call, with the caller's own token, on the `stub` of whoever owns the run."""

    def decorate(handle: Handler[Servicer, Request, Response]) -> Any:
        @wraps(handle)
        async def route(self: Servicer, request: Request, caller: Caller) -> Any:
            try:
                return await handle(self, request, caller)
            except OwnedElsewhere as elsewhere:
                owner = self.peers[elsewhere.address].with_token(caller.token)
                return await owner.call(getattr(getattr(owner, stub), handle.__name__), request)

        return route

    return decorate
