"""Concurrency and rate quotas that hold across the mesh. A lock is a quota with one slot."""

import asyncio
import json
import time
from dataclasses import asdict, dataclass, field
from weakref import WeakValueDictionary

from agency import limits
from agency.errors import Refused
from agency.v1.registry_pb2 import AcquireRequest
from agency_registry.store import RegistryStore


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

    def grant(self, request: AcquireRequest, now: int) -> int | None:
        """Adds a holder if there is room. Otherwise gives the time when there may be."""
        self.holders = {key: held for key, held in self.holders.items() if held[1] > now}
        self.window_ends = [end for end in self.window_ends if end > now]
        if request.request_id in self.holders:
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

    async def acquire(self, request: AcquireRequest) -> int:
        """Waits its turn, and gives the fencing number."""
        if not request.name or not request.request_id:
            raise Refused("Acquiring a slot needs a name and a request id. Give both.")
        ledger, seen, retry_at = Ledger(), b"", None

        def try_grant(record: bytes) -> bytes:
            nonlocal ledger, seen, retry_at
            ledger, seen = Ledger.parse(record), record
            retry_at = ledger.grant(request, time.time_ns() // 1_000_000)
            return record if retry_at else ledger.dump()

        async with self._lines.setdefault(request.name, asyncio.Lock()):
            while True:
                await self._store.update_quota(request.name, try_grant)
                if not retry_at:
                    return ledger.holders[request.request_id][0]
                await self._store.quota_changed(request.name, seen, retry_at / 1000 - time.time())

    async def release(self, name: str, request_id: str) -> None:
        def without_holder(record: bytes) -> bytes:
            ledger = Ledger.parse(record)
            return ledger.dump() if ledger.holders.pop(request_id, None) else record

        await self._store.update_quota(name, without_holder)
