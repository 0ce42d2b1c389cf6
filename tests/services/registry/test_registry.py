"""The contract of the registry. Each store runs all of it."""

import asyncio

import pytest

from agency.errors import Refused
from agency.v1 import registry_pb2 as api
from agency.v1.spec_pb2 import AgentSpec, Replica
from agency_registry.quotas import Ledger
from agency_registry.store import MemoryStore
from agency_services.executor.registration import Registration


@pytest.fixture(params=["memory"])
async def registry(request, serve):
    return await serve(lambda process, _: process.add_registry(MemoryStore()))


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


def test_a_rate_counts_the_grants_of_any_window():
    ledger = Ledger()

    def grant(name, now):
        return ledger.grant(api.AcquireRequest(request_id=name, rate=2, window_ms=1000), now)

    tries = [("a", 0), ("b", 900), ("c", 950), ("c", 1000), ("d", 1100)]
    assert [grant(*each) for each in tries] == [None, None, 1000, None, 1900]
