"""The executors as the registry last showed them. While it is down, that picture stays in use."""

import asyncio
import time
from collections import Counter
from dataclasses import dataclass

from agency import specs
from agency.checker import Catalog, catalog_of
from agency.errors import AgencyError
from agency.rpc import Connection
from agency.v1.registry_pb2 import WatchReplicasRequest, WatchReplicasResponse
from agency.v1.spec_pb2 import AgentSpec, Replica
from agency_services.orchestrator.links import Link, LinkListener, open_link
from agency_services.orchestrator.v1.events_pb2 import AttemptStarted

_RETRY_SECONDS = 0.2
# A replica that leaves the registry may only be changing its stream, with attempts still running.
_DEPARTED_SECONDS = 60
_REJOIN_SECONDS = 3  # that executors may need to find a registry that has come back


@dataclass(slots=True, eq=False)
class Seat:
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
        self._seats: dict[tuple[str, str], Seat] = {}
        self._links: dict[tuple[str, str], Link] = {}
        self._catalog: Catalog | None = None
        self._by_capability: dict[str, list[Seat]] = {}
        self._whole_from = 0.0
        self._closing: set[asyncio.Task[None]] = set()

    @property
    def links(self) -> list[Link]:
        return list(self._links.values())

    @property
    def catalog(self) -> Catalog:
        if self._catalog is None:
            present = (r for key, r in self._replicas.items() if key not in self._departed)
            self._catalog = catalog_of(spec for replica in present for spec in replica.agents)
        return self._catalog

    @property
    def seconds_until_whole(self) -> float:
        """Just after an outage, the registry may lack executors that are alive."""
        return max(0, self._whole_from - time.monotonic())

    def replicas_by_role(self) -> Counter[str]:
        taking = (r for key, r in self._replicas.items() if key not in self._departed)
        return Counter(replica.role for replica in taking if not replica.draining)

    def seats_for(self, pinned: AgentSpec) -> list[Seat]:
        """Where a task that was planned against this spec may go."""
        offered = self._by_capability.get(pinned.capability, ())
        return [seat for seat in offered if specs.can_replace(seat.spec, pinned)]

    def seat(self, placement: AttemptStarted) -> Seat | None:
        return self._seats.get((placement.replica_id, placement.agent_name))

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
        for replica in news.changed:
            self._departed.pop(replica.id, None)
            self._replicas[replica.id] = replica
        self._rebuild(now)
        self.loaded.set()

    def tidy(self) -> None:
        now = time.monotonic()
        if any(now - since > _DEPARTED_SECONDS for since in self._departed.values()):
            self._rebuild(now)

    def _rebuild(self, now: float) -> None:
        for replica_id, since in list(self._departed.items()):
            replica = self._replicas.get(replica_id)
            link = replica and self._links.get((replica.address, replica.token))
            if now - since > _DEPARTED_SECONDS and not (link and link.flights):
                del self._departed[replica_id]
                self._replicas.pop(replica_id, None)
        links, seats = self._links, self._seats
        self._links, self._seats, self._by_capability, self._catalog = {}, {}, {}, None
        for replica in self._replicas.values():
            where = replica.address, replica.token
            if where not in self._links:
                known = where in links
                self._links[where] = (
                    links.pop(where) if known else open_link(replica, self._listener)
                )
            for spec in replica.agents:
                seat = self._seats[replica.id, spec.name] = self._seat(replica, spec, seats)
                if not replica.draining and replica.id not in self._departed:
                    self._by_capability.setdefault(spec.capability, []).append(seat)
        for link in links.values():
            self._closing.add(closing := asyncio.create_task(link.close()))
            closing.add_done_callback(self._closing.discard)
        self.revision += 1
        self._listener.link_changed()

    def _seat(self, replica: Replica, spec: AgentSpec, old: dict[tuple[str, str], Seat]) -> Seat:
        link = self._links[replica.address, replica.token]
        if (seat := old.get((replica.id, spec.name))) and seat.link is link and seat.spec == spec:
            return seat
        placement = AttemptStarted(
            replica_id=replica.id,
            agent_name=spec.name,
            agent_version=spec.version,
            address=replica.address,
        )
        return Seat(spec, link, placement, specs.concurrency(spec))

    async def close(self) -> None:
        await asyncio.gather(*(link.close() for link in self._links.values()), *self._closing)
