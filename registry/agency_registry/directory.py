"""The live replicas as this process last saw them in the store."""

import asyncio
from collections.abc import AsyncGenerator

from agency.v1.registry_pb2 import WatchReplicasResponse
from agency.v1.spec_pb2 import Replica
from agency_registry.store import Changes, RegistryStore


class Directory:
    """A replica that has just moved between registry processes has two entries; the newer wins."""

    def __init__(self, store: RegistryStore) -> None:
        self._store = store
        self._entries: dict[str, Replica] = {}
        self._watchers: set[asyncio.Queue[WatchReplicasResponse]] = set()
        self._changed = asyncio.Event()
        self.loaded = asyncio.Event()
        self.replicas: dict[str, Replica] = {}

    async def follow(self) -> None:
        async for changes in self._store.watch():
            self._apply(changes)

    def _apply(self, changes: Changes) -> None:
        if changes.snapshot:
            self._entries.clear()
        for key, value in changes.entries.items():
            self._entries.pop(key, None)
            if value is not None:
                self._entries[key] = Replica.FromString(value)
        before, self.replicas = self.replicas, {r.id: r for r in self._entries.values()}
        news = WatchReplicasResponse(
            changed=[r for key, r in self.replicas.items() if before.get(key) is not r],
            removed=before.keys() - self.replicas.keys(),
        )
        for watcher in self._watchers:
            watcher.put_nowait(news)
        self.loaded.set()
        self._changed.set()
        self._changed = asyncio.Event()

    async def listed(self, key: str, replica: Replica) -> None:
        while self._entries.get(key) != replica:
            await self._changed.wait()

    async def watch(self) -> AsyncGenerator[WatchReplicasResponse, None]:
        await self.loaded.wait()
        queue: asyncio.Queue[WatchReplicasResponse] = asyncio.Queue()
        self._watchers.add(queue)
        try:
            yield WatchReplicasResponse(snapshot=True, changed=self.replicas.values())
            while True:
                yield await queue.get()
        finally:
            self._watchers.discard(queue)
