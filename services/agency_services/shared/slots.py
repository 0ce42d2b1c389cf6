"""Gives back the locks and quota slots of attempts that have died."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress

from agency._rpc.connection import Connection
from agency.errors import AgencyError
from agency.v1.registry_pb2 import ReleaseRequest

_PATIENCE = 60  # after which each slot still returns at its deadline
_MOST_AT_ONCE = 10_000


class SlotReleaser:
    """Many attempts die together, so they share a call."""

    def __init__(self, registry: Callable[[], Connection]) -> None:
        self._registry = registry
        self._waiting: list[str] = []
        self._sending: asyncio.Task[None] | None = None

    def release(self, attempt_ids: Iterable[str]) -> None:
        self._waiting += attempt_ids
        if self._waiting and (self._sending is None or self._sending.done()):
            self._sending = asyncio.create_task(self._send())

    async def _send(self) -> None:
        while self._waiting:
            request = ReleaseRequest(attempt_ids=self._waiting[:_MOST_AT_ONCE])
            del self._waiting[:_MOST_AT_ONCE]
            registry = self._registry()
            with suppress(AgencyError):
                await registry.call(registry.registry.Release, request, patience=_PATIENCE)

    def close(self) -> None:
        if self._sending:
            self._sending.cancel()
