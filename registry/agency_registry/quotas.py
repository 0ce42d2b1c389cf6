"""Concurrency and rate quotas that hold across the mesh. A lock is a quota with one slot."""

import asyncio
import json
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from weakref import WeakValueDictionary

from agency._contracts import limits
from agency.errors import Refused, Unavailable
from agency.v1.registry_pb2 import AcquireRequest
from agency_registry.store import RegistryStore

# Longer than any two registries' clocks differ, as a forgotten quota's fence restarts from one.
_IDLE_MS = 300_000
_TIDY_SECONDS = 60
_RETRY_SECONDS = 0.5


def _now_ms() -> int:
    return time.time_ns() // 1_000_000


@dataclass
class Ledger:
    """One quota's record. Times are epoch milliseconds."""

    fence: int = 0
    holders: dict[str, tuple[int, int]] = field(default_factory=dict)  # fence, deadline
    window_ends: list[int] = field(default_factory=list)  # one for each recent grant

    @classmethod
    def parse(cls, record: bytes) -> "Ledger":
        return cls(**json.loads(record or b"{}"))

    def dump(self) -> bytes:
        return json.dumps(asdict(self), separators=(",", ":")).encode()

    def idle(self, now: int) -> bool:
        deadlines = [deadline for _, deadline in self.holders.values()]
        return max([self.fence // 1000 + _IDLE_MS, *deadlines, *self.window_ends]) < now

    def repeat(self, request: AcquireRequest, now: int) -> bool:
        """Whether it is granted already. Its holder never heard, so its time starts again."""
        fence, deadline = self.holders.get(request.request_id, (0, 0))
        if deadline > now:
            self.holders[request.request_id] = fence, now + (request.hold_ms or limits.TIMEOUT_MS)
        return deadline > now

    def grant(self, request: AcquireRequest, now: int) -> int | None:
        """Adds a holder if there is room. Otherwise gives the time when there may be."""
        self.holders = {key: held for key, held in self.holders.items() if held[1] > now}
        self.window_ends = [end for end in self.window_ends if end > now]
        if self.repeat(request, now):
            return None
        if 0 < request.concurrency <= len(self.holders):
            return min(deadline for _, deadline in self.holders.values())
        if 0 < request.rate <= len(self.window_ends):
            return self.window_ends[0]
        # Starting from the clock keeps the numbers growing when a registry in memory restarts.
        self.fence = max(self.fence + 1, now * 1000)
        self.holders[request.request_id] = self.fence, now + (request.hold_ms or limits.TIMEOUT_MS)
        if request.rate:
            self.window_ends.append(now + (request.window_ms or 1000))
        return None


class Quotas:
    def __init__(self, store: RegistryStore) -> None:
        self._store = store
        self._lines: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._unreleased: set[tuple[str, str]] = set()
        self._release_failed = asyncio.Event()

    async def acquire(self, request: AcquireRequest) -> int:
        """Waits its turn, and gives the fencing number."""
        if not request.name or not request.request_id:
            raise Refused("Acquiring a slot needs a name and a request id. Give both.")
        ledger, seen, retry_at, repeated = Ledger(), b"", None, False

        def try_grant(record: bytes) -> bytes:
            nonlocal ledger, seen, retry_at
            ledger, seen = Ledger.parse(record), record
            retry_at = ledger.grant(request, _now_ms())
            return record if retry_at else ledger.dump()

        def try_repeat(record: bytes) -> bytes:
            nonlocal ledger, repeated
            ledger = Ledger.parse(record)
            repeated = ledger.repeat(request, _now_ms())
            return ledger.dump() if repeated else record

        line = self._lines.setdefault(request.name, asyncio.Lock())
        if line.locked():  # those in line may be waiting for this very request's slot
            await self._store.update_quota(request.name, try_repeat)
            if repeated:
                return ledger.holders[request.request_id][0]
        async with line:
            while True:
                await self._store.update_quota(request.name, try_grant)
                if not retry_at:
                    return ledger.holders[request.request_id][0]
                await self._store.quota_changed(request.name, seen, retry_at / 1000 - time.time())

    async def release(self, name: str, request_id: str) -> None:
        """In an outage of the store, the slot returns when the store does."""
        try:
            await self._release(name, request_id)
        except Unavailable:
            self._unreleased.add((name, request_id))
            self._release_failed.set()

    async def _release(self, name: str, request_id: str) -> None:
        def without_holder(record: bytes) -> bytes:
            ledger = Ledger.parse(record)
            return ledger.dump() if ledger.holders.pop(request_id, None) else record

        await self._store.update_quota(name, without_holder)

    async def release_attempts(self, attempt_ids: Collection[str]) -> None:
        async for name, record in self._store.quotas():
            for request_id in Ledger.parse(record).holders:
                if request_id.rpartition("#")[0] in attempt_ids:
                    await self.release(name, request_id)

    async def release_for_ever(self) -> None:
        while await self._release_failed.wait():
            await asyncio.sleep(_RETRY_SECONDS)
            with suppress(Unavailable):
                while self._unreleased:
                    await self._release(*(slot := next(iter(self._unreleased))))
                    self._unreleased.discard(slot)
                self._release_failed.clear()

    async def forget_idle(self, now: int) -> None:
        def unless_idle(record: bytes) -> bytes:
            return b"" if Ledger.parse(record).idle(now) else record

        async for name, record in self._store.quotas():
            if not unless_idle(record):
                await self._store.update_quota(name, unless_idle)

    async def tidy_for_ever(self) -> None:
        while True:
            await asyncio.sleep(_TIDY_SECONDS)
            with suppress(Unavailable):
                await self.forget_idle(_now_ms())
