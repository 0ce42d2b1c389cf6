"""`RegistryService`."""

import asyncio
import uuid
from collections.abc import AsyncIterator
from contextlib import aclosing

from agency._contracts.specs import check_spec
from agency.errors import Refused
from agency.v1 import registry_pb2 as api
from agency.v1.spec_pb2 import Replica
from agency_registry import claims
from agency_registry.directory import Directory
from agency_registry.quotas import Quotas
from agency_registry.store import RegistryStore
from agency_services.shared.authentication import Caller


class Registry:
    def __init__(self, store: RegistryStore) -> None:
        self._store, self._directory, self._quotas = store, Directory(store), Quotas(store)
        chores = self._directory.follow, self._quotas.release_for_ever, self._quotas.tidy_for_ever
        self._chores = [asyncio.create_task(chore()) for chore in chores]

    async def close(self) -> None:
        for chore in self._chores:
            chore.cancel()
        await self._store.close()

    async def Register(
        self, requests: AsyncIterator[api.RegisterRequest], caller: Caller
    ) -> AsyncIterator[api.RegisterResponse]:
        key, replica = uuid.uuid4().hex, Replica()
        try:
            while request := await self._next(requests, replica):
                replica = request.replica
                if not replica.id or not replica.address:
                    raise Refused("A replica needs an id and an address. Set both.")
                for spec in replica.agents:
                    check_spec(spec)
                claims.stamp(replica, caller)
                if replica.principal:
                    await self._directory.loaded.wait()
                    claims.check_beside(replica, self._directory.replicas.values(), listed=False)
                await self._store.put(key, replica.SerializeToString())
                await self._directory.listed(key, replica)
                yield api.RegisterResponse()
        finally:
            await asyncio.shield(self._store.delete(key))

    async def _next(
        self, requests: AsyncIterator[api.RegisterRequest], listed: Replica
    ) -> api.RegisterRequest | None:
        """Meanwhile, a replica gives way to one that was issued a capability that it offers."""
        if not listed.unclaimed:
            return await anext(requests, None)

        async def give_way() -> None:
            async with aclosing(self._directory.watch()) as changes:
                async for news in changes:
                    claims.check_beside(listed, news.changed, listed=True)

        reading = asyncio.ensure_future(anext(requests, None))
        watching = asyncio.create_task(give_way())
        try:
            await asyncio.wait([reading, watching], return_when=asyncio.FIRST_COMPLETED)
            if watching.done():
                watching.result()
            return reading.result()
        finally:
            reading.cancel()
            watching.cancel()

    async def ListReplicas(
        self, request: api.ListReplicasRequest, caller: Caller
    ) -> api.ListReplicasResponse:
        await self._directory.loaded.wait()
        response = api.ListReplicasResponse(replicas=self._directory.replicas.values())
        for replica in response.replicas:
            replica.ClearField("token")
        return response

    def WatchReplicas(
        self, request: api.WatchReplicasRequest, caller: Caller
    ) -> AsyncIterator[api.WatchReplicasResponse]:
        return self._directory.watch()

    async def Acquire(self, request: api.AcquireRequest, caller: Caller) -> api.AcquireResponse:
        return api.AcquireResponse(fence=await self._quotas.acquire(request))

    async def Release(self, request: api.ReleaseRequest, caller: Caller) -> api.ReleaseResponse:
        # A caller that gives up on a frozen store must not take the release with it.
        if request.attempt_ids:
            await asyncio.shield(self._quotas.release_attempts(set(request.attempt_ids)))
        else:
            await asyncio.shield(self._quotas.release(request.name, request.request_id))
        return api.ReleaseResponse()
