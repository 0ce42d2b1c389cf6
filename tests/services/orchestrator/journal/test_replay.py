"""Kept states: they spare replays, and never stand in for another history."""

import asyncio
from datetime import timedelta

import pytest

from agency import Context, agent
from agency.errors import NotFound
from agency_services.orchestrator.journal import replay
from agency_services.orchestrator.journal.replay import Replays
from agency_services.orchestrator.journal.sqlite import SqliteJournal
from tests.plans import plan, task

ITEMS = 60


@agent
async def numbers() -> list[int]:
    return list(range(ITEMS))


@agent
async def name(number: int, ctx: Context) -> str:
    return await ctx.ask("name", f"Who is {number}?")


PLAN = plan(numbers, task(name, for_each={"number": "numbers"}))


@pytest.fixture
def replayed(monkeypatch):
    calls, whole = [], replay.replay
    monkeypatch.setattr(replay, "replay", lambda events: calls.append(None) or whole(events))
    return calls


@pytest.mark.parametrize("orchestrators", [1, 2])
async def test_answering_each_item_replays_a_run_once_at_most(host, replayed, orchestrators):
    meshes = [await host(numbers, name) for _ in range(orchestrators)]
    run = await meshes[0].run(plan=PLAN)
    for turn, request in enumerate(run.waiting):
        mesh = meshes[turn % orchestrators]
        assert (await mesh.answer(run.run_id, request.task_id, request.request_id)).tasks == []
        run = await mesh.wait(run.run_id)
        assert len(run.waiting) == ITEMS - turn - 1
    assert run.task("name").output == [f"name[{n}]" for n in range(ITEMS)]
    assert len(replayed) == orchestrators - 1


async def test_a_kept_state_is_not_taken_for_a_later_run_of_the_same_id(host):
    first, second = await host(numbers, name), await host(numbers, name)
    run = await first.run(plan=PLAN, request_id="daily")
    await second.cancel(run.run_id)
    await asyncio.sleep(0.002)  # an age is in whole milliseconds
    await second.collect_garbage(timedelta(0))
    other = plan(numbers, task(name, "other", for_each={"number": "numbers"}))
    again = await second.run(plan=other, request_id="daily")
    assert (again.run_id, again.message.cursor) == (run.run_id, run.message.cursor)
    assert (await first.get(run.run_id)).waiting[0].task_id.startswith("other")


async def test_a_run_that_retention_has_just_removed_is_not_found(tmp_path):
    journal = SqliteJournal(tmp_path, "here")
    with pytest.raises(NotFound, match="has just been removed"):
        await Replays(journal).take("gone")
    await journal.close()
