import asyncio

from agency._rpc import channels
from agency.v1.registry_pb2 import WatchReplicasRequest
from tests.plans import plan, task
from tests.security import team


async def test_an_aged_channel_is_replaced_without_failing_a_call(admin, eventually, monkeypatch):
    """A new channel looks its name up again, which is how a client finds new replicas."""
    mesh = admin.connection
    watch = mesh.registry.WatchReplicas(WatchReplicasRequest(), metadata=mesh.metadata())
    await watch.read()
    monkeypatch.setattr(channels, "AGE_SECONDS", 0)
    used = set()

    async def moved_twice():
        work = plan(task(team.write_index, params={"text": "steady"}))
        runs = await asyncio.gather(*(admin.run(plan=work) for _ in range(3)))
        assert [run.state for run in runs] == ["done"] * 3
        used.add(mesh.channel._channel)
        return len(used) > 2

    await eventually(moved_twice)
    assert not watch.done()
    watch.cancel()
