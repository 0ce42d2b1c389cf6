"""What the registry keeps, and its form in memory."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import NamedTuple, Protocol


class Changes(NamedTuple):
    """Entries by key; None marks a removed one. A snapshot replaces everything known before."""

    entries: dict[str, bytes | None]
    snapshot: bool = False


class RegistryStore(Protocol):
    """Calls raise `Unavailable` while the store is down."""

    async def put(self, key: str, value: bytes) -> None:
        """List an entry until it is deleted or this process dies."""

    async def delete(self, key: str) -> None: ...

    def watch(self) -> AsyncIterator[Changes]:
        """A snapshot, then every change, for ever. After a gap it starts with a snapshot again."""

    async def update_quota(self, name: str, change: Callable[[bytes], bytes]) -> None:
        """Atomically replace a quota's record, which is empty at first. `change` may run twice."""

    async def quota_changed(self, name: str, seen: bytes, timeout: float) -> None:
        """Return when the record may differ from `seen`, or after `timeout` seconds."""

    async def close(self) -> None: ...


class MemoryStore:
    def __init__(self) -> None:
        self._entries: dict[str, bytes | None] = {}
        self._watchers: set[asyncio.Queue[Changes]] = set()
        self._quotas: dict[str, bytes] = {}
        self._quota_changes: dict[str, asyncio.Event] = {}

    async def put(self, key: str, value: bytes) -> None:
        self._entries[key] = value
        self._tell({key: value})

    async def delete(self, key: str) -> None:
        if self._entries.pop(key, None) is not None:
            self._tell({key: None})

    def _tell(self, entries: dict[str, bytes | None]) -> None:
        for watcher in self._watchers:
            watcher.put_nowait(Changes(entries))

    async def watch(self) -> AsyncIterator[Changes]:
        queue: asyncio.Queue[Changes] = asyncio.Queue()
        self._watchers.add(queue)
        try:
            yield Changes(dict(self._entries), snapshot=True)
            while True:
                yield await queue.get()
        finally:
            self._watchers.discard(queue)

    async def update_quota(self, name: str, change: Callable[[bytes], bytes]) -> None:
        self._quotas[name] = change(self._quotas.get(name, b""))
        if changed := self._quota_changes.pop(name, None):
            changed.set()

    async def quota_changed(self, name: str, seen: bytes, timeout: float) -> None:
        if self._quotas.get(name, b"") == seen:
            changed = self._quota_changes.setdefault(name, asyncio.Event())
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), timeout)

    async def close(self) -> None:
        pass
