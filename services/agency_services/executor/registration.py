"""Keeps an executor's replicas, one per role, in the registry."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress

import grpc

from agency._rpc.connection import Connection
from agency.errors import AgencyError, Refused
from agency.v1.registry_pb2 import RegisterRequest
from agency.v1.spec_pb2 import Replica
from agency_services.executor.execution import Hosted

log = logging.getLogger("agency.executor")

_RETRY_SECONDS = 0.2


class Registration:
    """Registers again whenever its stream breaks."""

    def __init__(self, replica: Replica, registry: Callable[[], Connection]) -> None:
        self._replica, self._registry = replica, registry
        self._changed = asyncio.Event()
        self.listed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._holding = asyncio.create_task(self._hold())

    def drain(self) -> None:
        self._replica.draining = True
        self._changed.set()

    def offer(self, agents: Iterable[Hosted]) -> None:
        del self._replica.agents[:]
        self._replica.agents.extend(a.spec for a in agents if a.replica_id == self._replica.id)
        self._changed.set()

    def close(self) -> None:
        self._holding.cancel()

    async def _hold(self) -> None:
        complained = False
        while True:
            registry = self._registry()
            stream = registry.registry.Register(metadata=registry.metadata())
            sending = asyncio.create_task(self._send(stream.write))
            try:
                with registry.typed_errors():
                    async for _ in stream:
                        complained = False
                        if not self.listed.done():
                            self.listed.set_result(None)
            except AgencyError as error:
                if isinstance(error, Refused) and not self.listed.done():
                    self.listed.set_exception(error)
                    return
                if not complained:
                    log.warning(
                        "%s is not registered, and keeps trying: %s", self._replica.id, error
                    )
                complained = True
            finally:
                sending.cancel()
                stream.cancel()
            await asyncio.sleep(_RETRY_SECONDS)

    async def _send(self, write: Callable[[RegisterRequest], Awaitable[None]]) -> None:
        with suppress(grpc.RpcError, asyncio.InvalidStateError):  # the reader sees why
            while True:
                self._changed.clear()
                await write(RegisterRequest(replica=self._replica))
                await self._changed.wait()


def replicas_of(agents: Iterable[Hosted], address: str, token: str) -> list[Replica]:
    replicas: dict[str, Replica] = {}
    for hosted in agents:
        if hosted.replica_id not in replicas:
            replicas[hosted.replica_id] = Replica(
                id=hosted.replica_id,
                address=address,
                role=hosted.spec.role,
                token=token,
                streams=True,
                keeps_attempts=True,
                reads_stored_inputs=True,
            )
        replicas[hosted.replica_id].agents.append(hosted.spec)
    return list(replicas.values())
