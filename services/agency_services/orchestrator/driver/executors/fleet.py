"""The executors as the registry last showed them. While it is down, that picture stays in use."""

import asyncio
import time
from collections import Counter
from dataclasses import dataclass

from agency._contracts import specs
from agency._rpc.connection import Connection
from agency.errors import AgencyError
from agency.v1.registry_pb2 import WatchReplicasRequest, WatchReplicasResponse
from agency.v1.spec_pb2 import AgentSpec, Replica
from agency_services.orchestrator.driver.executors.links import Link, LinkListener, open_link
from agency_services.orchestrator.v1.events_pb2 import AttemptStarted
from agency_services.shared.plan_checker import Catalog, catalog_of

_RETRY_SECONDS = 0.2
# A replica that leaves the registry may only be changing its stream, with attempts still running.
_DEPARTED_SECONDS = 60
_REJOIN_SECONDS = 3  # that executors may need to find a registry that has come back


@dataclass(slots=True, eq=False)
class AgentReplica:
    """One agent on one replica. `used` counts this orchestrator's attempts there."""

    spec: AgentSpec
    link: Link
    placement: AttemptStarted
    capacity: int
    used: int = 0


class Fleet:
    def __init__(self, registry: Connection, listener: LinkListener) -> None:
        self._registry, self._listener = registry, listener
        self.revision = 0
        self.loaded = asyncio.Event()
        self._replicas: dict[str, Replica] = {}
        self._departed: dict[str, float] = {}
        self._agents: dict[tuple[str, str], AgentReplica] = {}
        self._links: dict[tuple[str, str], Link] = {}
        self._catalog: Catalog | None = None
        self._by_capability: dict[str, list[AgentReplica]] = {}
        self._whole_from = 0.0
        self._closing: set[asyncio.Task[None]] = set()

    @property
    def links(self) -> list[Link]:
        return list(self._links.values())

    @property
    def catalog(self) -> Catalog:
        if self._catalog is None:
            present = (r for key, r in self._replicas.items() if key not in self._departed)
            self._catalog = catalog_of(spec for registered in present for spec in registered.agents)
        return self._catalog

    @property
    def seconds_until_whole(self) -> float:
        """Just after an outage, the registry may lack executors that are alive."""
        return max(0, self._whole_from - time.monotonic())

    def replicas_by_role(self) -> Counter[str]:
        taking = (r for key, r in self._replicas.items() if key not in self._departed)
        return Counter(registered.role for registered in taking if not registered.draining)

    def replicas_for(self, pinned: AgentSpec) -> list[AgentReplica]:
        """Where a task that was planned against this spec may go."""
        offered = self._by_capability.get(pinned.capability, ())
        return [replica for replica in offered if specs.can_replace(replica.spec, pinned)]

    def replica(self, placement: AttemptStarted) -> AgentReplica | None:
        return self._agents.get((placement.replica_id, placement.agent_name))

    async def follow(self) -> None:
        registry = self._registry
        while True:
            stream = registry.registry.WatchReplicas(
                WatchReplicasRequest(), metadata=registry.metadata()
            )
            try:
                with registry.typed_errors():
                    async for news in stream:
                        self._apply(news)
            except AgencyError:
                pass
            finally:
                stream.cancel()
            self._whole_from = time.monotonic() + _REJOIN_SECONDS
            await asyncio.sleep(_RETRY_SECONDS)

    def _apply(self, news: WatchReplicasResponse) -> None:
        now = time.monotonic()
        for replica_id in self._replicas if news.snapshot else news.removed:
            self._departed.setdefault(replica_id, now)
        for registered in news.changed:
            self._departed.pop(registered.id, None)
            self._replicas[registered.id] = registered
        self._rebuild(now)
        self.loaded.set()

    def tidy(self) -> None:
        now = time.monotonic()
        if any(now - since > _DEPARTED_SECONDS for since in self._departed.values()):
            self._rebuild(now)

    def _rebuild(self, now: float) -> None:
        for replica_id, since in list(self._departed.items()):
            registered = self._replicas.get(replica_id)
            link = registered and self._links.get((registered.address, registered.token))
            if now - since > _DEPARTED_SECONDS and not (link and link.attempts):
                del self._departed[replica_id]
                self._replicas.pop(replica_id, None)
        links, replicas = self._links, self._agents
        self._links, self._agents, self._by_capability, self._catalog = {}, {}, {}, None
        for registered in self._replicas.values():
            where = registered.address, registered.token
            if where not in self._links:
                known = where in links
                self._links[where] = (
                    links.pop(where) if known else open_link(registered, self._listener)
                )
            for spec in registered.agents:
                replica = self._agents[registered.id, spec.name] = self._replica(
                    registered, spec, replicas
                )
                if not registered.draining and registered.id not in self._departed:
                    self._by_capability.setdefault(spec.capability, []).append(replica)
        for link in links.values():
            self._closing.add(closing := asyncio.create_task(link.close()))
            closing.add_done_callback(self._closing.discard)
        self.revision += 1
        self._listener.link_changed()

    def _replica(
        self, registered: Replica, spec: AgentSpec, old: dict[tuple[str, str], AgentReplica]
    ) -> AgentReplica:
        link = self._links[registered.address, registered.token]
        if (
            (replica := old.get((registered.id, spec.name)))
            and replica.link is link
            and replica.spec == spec
        ):
            return replica
        placement = AttemptStarted(
            replica_id=registered.id,
            agent_name=spec.name,
            agent_version=spec.version,
            address=registered.address,
        )
        return AgentReplica(spec, link, placement, specs.concurrency(spec))

    async def close(self) -> None:
        await asyncio.gather(*(link.close() for link in self._links.values()), *self._closing)
