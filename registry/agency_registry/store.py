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
    """While the store is down, entries wait to be written and quota calls raise `Unavailable`."""

    async def put(self, key: str, value: bytes) -> None:
        """List an entry until it is deleted or this process dies."""

    async def delete(self, key: str) -> None: ...

    def watch(self) -> AsyncIterator[Changes]:
        """A snapshot, then every change, for ever. After a gap it starts with a snapshot again."""

    async def update_quota(self, name: str, change: Callable[[bytes], bytes]) -> None:
        """Atomically replace a quota's record, which is empty at first. `change` may run twice."""

    async def quota_changed(self, name: str, seen: bytes, timeout: float) -> None:
        """Return when the record may differ from `seen`, or after `timeout` seconds."""

    def quotas(self) -> AsyncIterator[tuple[str, bytes]]:
        """Each name whose record is not empty, with that record."""

    async def close(self) -> None: ...


class MemoryStore:
    def __init__(self) -> None:
        self.entries: dict[str, bytes | None] = {}
        self._watchers: set[asyncio.Queue[Changes]] = set()
        self._quotas: dict[str, bytes] = {}
        self._quota_changes: dict[str, asyncio.Event] = {}

    async def put(self, key: str, value: bytes) -> None:
        self.change({key: value})

    async def delete(self, key: str) -> None:
        if key in self.entries:
            self.change({key: None})

    def change(self, entries: dict[str, bytes | None]) -> None:
        for key, value in entries.items():
            self.entries.pop(key, None)
            if value is not None:
                self.entries[key] = value
        for watcher in self._watchers if entries else ():
            watcher.put_nowait(Changes(entries))

    async def watch(self) -> AsyncIterator[Changes]:
        queue: asyncio.Queue[Changes] = asyncio.Queue()
        self._watchers.add(queue)
        try:
            yield Changes(dict(self.entries), snapshot=True)
            while True:
                yield await queue.get()
        finally:
            self._watchers.discard(queue)

    async def update_quota(self, name: str, change: Callable[[bytes], bytes]) -> None:
        before = self._quotas.get(name, b"")
        if (after := change(before)) == before:
            return
        self._quotas[name] = after
        if not after:
            del self._quotas[name]
        self._announce(name)

    def _announce(self, name: str) -> None:
        if changed := self._quota_changes.pop(name, None):
            changed.set()

    async def quota_changed(self, name: str, seen: bytes, timeout: float) -> None:
        if self._quotas.get(name, b"") == seen:
            await self._until_announced(name, timeout)

    async def _until_announced(self, name: str, timeout: float) -> None:
        changed = self._quota_changes.setdefault(name, asyncio.Event())
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await changed.wait()

    async def quotas(self) -> AsyncIterator[tuple[str, bytes]]:
        for each in list(self._quotas.items()):
            yield each

    async def close(self) -> None:
        pass
