import asyncio
from contextlib import AsyncExitStack
from pathlib import Path

import pytest

import agency
from agency import Context, Refused, agent
from agency.errors import Overloaded
from tests.plans import plan, task
from tests.security.meshes import issue


@pytest.fixture
async def users(host):
    """`await users(agent)` gives the admin's client and two submitters'."""
    async with AsyncExitStack() as stack:

        async def start(*agents):
            admin, clients = await host(*agents), []
            for name in ("flooder", "quiet"):
                token = await issue(admin, "submit", name)
                connecting = agency.connect(admin.connection.address, token=token)
                clients.append(await stack.enter_async_context(connecting))
            return admin, *clients

        yield start


def gated():
    gate, served = asyncio.Event(), []

    @agent(max_concurrency=1, timeout=60)
    async def work(ctx: Context) -> int:
        await gate.wait()
        served.append(ctx.submitter)
        return 1

    return work, gate, served


async def test_a_quiet_submitter_waits_for_one_turn_of_a_flood(users):
    work, gate, served = gated()
    _, flooder, quiet = await users(work)
    await asyncio.gather(*(flooder.start(plan=plan(work)) for _ in range(50)))
    run = await quiet.start(plan=plan(work))
    gate.set()
    await quiet.wait(run.run_id)
    assert served.index("quiet") <= 2


async def test_at_the_limit_only_whoever_filled_it_is_turned_away(users, monkeypatch):
    Path("agency.yaml").write_text("admission: {runs: 5}")
    monkeypatch.setattr("agency._client.mesh._FIRST_CONTACT", 0)
    monkeypatch.setattr("agency._client.mesh._OUTAGE", 0)
    work, _, _ = gated()
    _, flooder, quiet = await users(work)
    for _ in range(5):
        await flooder.start(plan=plan(work))
    with pytest.raises(Overloaded, match="limit of 5 running runs"):
        await flooder.start(plan=plan(work))
    assert (await quiet.start(plan=plan(work))).state == "running"


async def test_only_an_admin_may_raise_a_tasks_timeout(users):
    work, gate, _ = gated()
    admin, user, _ = await users(work)
    gate.set()
    with pytest.raises(Refused, match="a timeout above its agent's 60 s"):
        await user.run(plan=plan(task(work, timeout=86400)))
    assert (await user.run(plan=plan(task(work, timeout=30)))).state == "done"
    assert (await admin.run(plan=plan(task(work, timeout=86400)))).state == "done"
