import asyncio

from agency import agent
from agency._rpc import channels
from tests.plans import plan, task


async def test_an_aged_stream_is_replaced_and_still_answers_the_runs_that_it_has(host, monkeypatch):
    began, released = asyncio.Event(), asyncio.Event()

    @agent
    async def work(hold: bool) -> None:
        began.set()
        if hold:
            await released.wait()

    mesh = await host(work)
    held = asyncio.create_task(mesh.run(plan=plan(task(work, params={"hold": True}))))
    await began.wait()
    old = mesh._starter._stream
    monkeypatch.setattr(channels, "AGE_SECONDS", -1)
    assert (await mesh.run(plan=plan(task(work, params={"hold": False})))).state == "done"
    assert mesh._starter._stream is not old
    assert not old._holding.done()
    released.set()
    assert (await held).state == "done"
    await asyncio.wait([old._holding])
