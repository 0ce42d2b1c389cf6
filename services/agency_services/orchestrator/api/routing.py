"""Any replica answers for any run: what it cannot do itself, it passes to the run's owner."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from functools import wraps
from typing import Any, Protocol, TypeVar

from agency._rpc.connection import Connections
from agency.errors import Refused
from agency_services.orchestrator.driver.owned_runs import LiveRun, OwnedElsewhere, OwnedRuns
from agency_services.shared.authentication import Caller

_consulted: ContextVar[tuple[OwnedRuns, LiveRun] | None] = ContextVar("agency_consulted")


class _Routes(Protocol):
    peers: Connections


Servicer = TypeVar("Servicer", bound=_Routes)
Request = TypeVar("Request")
Response = TypeVar("Response")
Handler = Callable[[Servicer, Request, Caller], Awaitable[Response]]


async def consult(runs: OwnedRuns, run_id: str) -> LiveRun:
    """`OwnedRuns.own` for a routed call, whose refusal stands only if the run is still ours."""
    run = await runs.own(run_id)
    _consulted.set((runs, run))
    return run


async def _confirm_refusal() -> None:
    """An owner that was replaced while frozen would refuse by what the run used to be."""
    if consulted := _consulted.get():
        runs, run = consulted
        await (runs.durable(run) if run.dropped else runs.confirm(run))


def routed(
    stub: str,
) -> Callable[[Handler[Servicer, Request, Response]], Handler[Servicer, Request, Response]]:
    """Repeats the call, with the caller's own token, on the `stub` of whoever owns the run."""

    def decorate(handle: Handler[Servicer, Request, Response]) -> Any:
        @wraps(handle)
        async def route(self: Servicer, request: Request, caller: Caller) -> Any:
            _consulted.set(None)
            try:
                return await handle(self, request, caller)
            except Refused:
                await _confirm_refusal()
                raise
            except OwnedElsewhere as elsewhere:
                owner = self.peers[elsewhere.address].with_token(caller.token)
                return await owner.call(getattr(getattr(owner, stub), handle.__name__), request)

        return route

    return decorate
