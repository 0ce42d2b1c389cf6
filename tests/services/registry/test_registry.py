"""The contract of the registry. Each store runs all of it."""

import asyncio
import random
import time
import uuid

import pytest

from agency.errors import Refused
from agency.v1 import registry_pb2 as api
from agency.v1.spec_pb2 import AgentSpec, Replica
from agency_registry.etcd import EtcdStore
from agency_registry.quotas import Ledger, Quotas
from agency_registry.store import MemoryStore
from agency_services.executor.registration import Registration


@pytest.fixture(params=["memory", "etcd"])
async def store(request):
    if request.param == "memory":
        return MemoryStore()
    return EtcdStore([request.getfixturevalue("etcd").address], prefix=uuid.uuid4().hex)


@pytest.fixture
async def registry(store, serve):
    return await serve(lambda process, _: process.add_registry(store))


def replica(id, **spec):
    agent = AgentSpec(name="count", capability="count", role="counter", **spec)
    return Replica(id=id, address="127.0.0.1:1", token="secret", agents=[agent])


async def test_a_replica_is_listed_for_as_long_as_it_holds_its_stream(registry):
    watch = registry.registry.WatchReplicas(
        api.WatchReplicasRequest(), metadata=registry.metadata()
    )
    assert await watch.read() == api.WatchReplicasResponse(snapshot=True)
    one, two = (Registration(replica(name), lambda: registry) for name in ("one", "two"))
    await asyncio.gather(one.listed, two.listed)
    listed = await registry.call(registry.registry.ListReplicas, api.ListReplicasRequest())
    assert {(each.id, each.token) for each in listed.replicas} == {("one", ""), ("two", "")}

    one.drain()
    while not any(each.draining for each in (await watch.read()).changed):
        pass
    one.close()
    assert (await watch.read()).removed == ["one"]
    two.close()


async def test_a_schema_that_refers_outside_itself_is_refused(registry, tmp_path):
    (outside := tmp_path / "schema.json").write_text("{}")
    schema = f'{{"$ref": "{outside.as_uri()}"}}'.encode()
    with pytest.raises(Refused, match=r'"count" cannot be registered.*self-contained'):
        await Registration(replica("one", output_schema=schema), lambda: registry).listed


async def acquire(registry, request_id, **limits):
    request = api.AcquireRequest(request_id=request_id, name="lock/x", **limits)
    return (await registry.call(registry.registry.Acquire, request)).fence


async def test_a_lock_passes_on_with_a_higher_fence_and_a_repeat_is_the_same_grant(registry):
    first = await acquire(registry, "a", concurrency=1)
    assert await acquire(registry, "a", concurrency=1) == first
    waiting = asyncio.create_task(acquire(registry, "b", concurrency=1))
    assert not (await asyncio.wait([waiting], timeout=0.2))[0]
    await registry.call(
        registry.registry.Release, api.ReleaseRequest(request_id="a", name="lock/x")
    )
    assert await waiting > first


async def test_a_lost_holders_slot_returns_at_its_deadline(registry):
    first = await acquire(registry, "a", concurrency=1, hold_ms=100)
    assert await acquire(registry, "b", concurrency=1) > first


async def test_a_repeated_request_does_not_queue_behind_those_who_wait_for_its_slot(registry):
    first = await acquire(registry, "a", concurrency=1, hold_ms=3_600_000)
    waiting = asyncio.create_task(acquire(registry, "b", concurrency=1))
    assert not (await asyncio.wait([waiting], timeout=0.2))[0]
    assert await acquire(registry, "a", concurrency=1) == first
    waiting.cancel()


async def test_an_idle_quota_is_forgotten_and_its_fence_still_grows(registry, store):
    quotas, hour = Quotas(store), 3_600_000
    await quotas.acquire(api.AcquireRequest(request_id="a", name="held", hold_ms=2 * hour))
    first = await acquire(registry, "a", concurrency=1)
    await quotas.release("lock/x", "a")
    await quotas.release("never held", "a")
    for ahead, kept in [(0, {"held", "lock/x"}), (hour, {"held"})]:
        await quotas.forget_idle(int(time.time() * 1000) + ahead)
        assert {name async for name, _ in store.quotas()} == kept
    assert await acquire(registry, "b", concurrency=1) > first


async def test_a_replica_of_a_thousand_agents_is_listed_whole(registry):
    large, noise = replica("large"), random.Random(1)
    for number in range(1000):
        text = noise.randbytes(2500).hex()
        large.agents.add(name=f"a{number}", capability="count", role="counter", description=text)
    registration = Registration(large, lambda: registry)
    await registration.listed
    listed = await registry.call(registry.registry.ListReplicas, api.ListReplicasRequest())
    assert listed.replicas[0].agents == large.agents
    registration.close()


def test_a_rate_counts_the_grants_of_any_window():
    ledger = Ledger()

    def grant(name, now):
        return ledger.grant(api.AcquireRequest(request_id=name, rate=2, window_ms=1000), now)

    tries = [("a", 0), ("b", 900), ("c", 950), ("c", 1000), ("d", 1100)]
    assert [grant(*each) for each in tries] == [None, None, 1000, None, 1900]
