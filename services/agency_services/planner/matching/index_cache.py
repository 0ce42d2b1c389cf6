"""The index of the live agents, kept from one goal to the next."""

import asyncio
import threading
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

import grpc

from agency._rpc.connection import Connection
from agency.errors import AgencyError
from agency.v1.registry_pb2 import ListReplicasRequest, WatchReplicasRequest
from agency.v1.spec_pb2 import Replica

if TYPE_CHECKING:
    from agency_services.planner.matching.agent_index import AgentIndex

_MANY_AGENTS = 100  # fewer are indexed in the time that a goal may take
_PAUSE = 1  # seconds; a mesh that serves one quick command is gone by then


class IndexCache:
    """With many agents, it indexes them as they register, so that no goal waits for that."""

    def __init__(self, registry: Connection) -> None:
        self._registry, self._lock = registry, threading.Lock()
        self._indexed: tuple[tuple[bytes, ...], AgentIndex] | None = None
        self._following: asyncio.Task[None] | None = None
        self._follow_later()

    async def index(self) -> "AgentIndex":
        registry, request = self._registry, ListReplicasRequest()
        live = await registry.call(registry.registry.ListReplicas, request, patience=5)
        return await asyncio.to_thread(self._index, live.replicas)

    def _follow_later(self) -> None:
        def start() -> None:
            self._following = asyncio.create_task(self._follow())

        asyncio.get_running_loop().call_later(_PAUSE, start)

    async def _follow(self) -> None:
        """Ends for good when the connection is closed."""
        registry, replicas = self._registry, dict[str, Replica]()
        with suppress(grpc.aio.UsageError):
            watch, request = registry.registry.WatchReplicas, WatchReplicasRequest()
            stream = watch(request, metadata=registry.metadata())
            with suppress(AgencyError), registry.typed_errors():
                async for news in stream:
                    for gone in list(replicas) if news.snapshot else news.removed:
                        replicas.pop(gone, None)
                    replicas |= {replica.id: replica for replica in news.changed}
                    if sum(len(replica.agents) for replica in replicas.values()) >= _MANY_AGENTS:
                        await asyncio.to_thread(self._index, list(replicas.values()))
            stream.cancel()
            self._follow_later()

    def _index(self, replicas: Iterable[Replica]) -> "AgentIndex":
        # Imported here, since a mesh that only runs plan files never plans.
        from agency_services.planner.language.goals import read_goal
        from agency_services.planner.matching.agent_index import AgentIndex

        # The last spec of a capability is preferred, so draining replicas go first.
        ordered = sorted(replicas, key=lambda replica: (not replica.draining, replica.id))
        specs = [spec for replica in ordered for spec in replica.agents]
        key = tuple(dict.fromkeys(spec.SerializeToString(deterministic=True) for spec in specs))
        with self._lock:
            if self._indexed is None or self._indexed[0] != key:
                self._indexed = key, AgentIndex(specs)
                read_goal("")  # compiles the patterns for periods
            return self._indexed[1]
