"""Ends the calls that are still open when their token stops being good."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from agency._rpc import tracing
from agency.errors import AgencyError, Unauthenticated, Unavailable
from agency_services.shared.authentication import Credentials

_LOOK_SECONDS = 1.0


class OpenCalls:
    def __init__(self) -> None:
        self._held: dict[tuple[Credentials, str], set[asyncio.Timeout]] = {}
        self._watching: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def held(self, credentials: Credentials, token: str) -> AsyncIterator[None]:
        self._watching = self._watching or asyncio.create_task(self._watch())
        calls = self._held.setdefault((credentials, token), set())
        try:
            async with asyncio.timeout(None) as call:
                calls.add(call)
                yield
        except TimeoutError:
            if call.expired():
                # A caller whose token was rotated goes on; any other is refused when it tries to.
                raise Unavailable("The call's token was withdrawn. Call again.") from None
            raise
        finally:
            calls.discard(call)
            if not calls:
                del self._held[credentials, token]

    async def _watch(self) -> None:
        tracing.current.set("")
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            await asyncio.gather(*(self._look(*key) for key in self._held))

    async def _look(self, credentials: Credentials, token: str) -> None:
        with suppress(AgencyError):  # an outage ends nothing
            try:
                await credentials.identify(token)
            except Unauthenticated:
                for call in self._held.get((credentials, token), ()):
                    if not call.expired():
                        call.reschedule(0)

    def close(self) -> None:
        if self._watching:
            self._watching.cancel()
