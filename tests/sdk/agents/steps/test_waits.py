"""Sleeps and questions, within one process and across two."""

import asyncio
import random
import time
from datetime import UTC, datetime, timedelta

import pytest

from agency import Context, agent, tool
from agency._agents.steps import waits
from agency.diagnosis import diagnose
from agency.errors import Conflict, Outdated, Refused
from agency_services.orchestrator.core import state
from tests.plans import answered, plan, task, until


@pytest.fixture
def long_waits(monkeypatch):
    """Every wait counts as long, so that its attempt ends and its run is let go."""
    monkeypatch.setattr(waits, "_BRIEF_SECONDS", -1)
    monkeypatch.setattr(state, "_OWNED_WAIT_MS", -1)


async def test_a_short_sleep_needs_no_restart_and_is_outside_the_timeout(host):
    @agent(timeout=1, retries=0)
    def nap(ctx: Context) -> float:
        began = time.time()
        ctx.sleep_sync(timedelta(seconds=1.2))
        return time.time() - began

    run = await (await host(nap)).run(plan=plan(nap))
    assert run.task("nap").attempts == 1
    assert run.task("nap").output >= 1.19


@pytest.mark.parametrize(
    "length",
    [
        lambda: 0.3,
        lambda: datetime.now(UTC) + timedelta(seconds=0.3),
        lambda: random.uniform(0.3, 0.4),
    ],
)
async def test_a_run_waits_out_its_sleeps_however_their_length_is_found(host, long_waits, length):
    @agent
    async def nap(ctx: Context) -> float:
        began = await ctx.step("clock", time.time)
        for _ in range(2):
            await ctx.sleep(length())
        return time.time() - began

    run = await (await host(nap)).run(plan=plan(nap))
    assert run.task("nap").output >= 0.59


async def test_a_sleeping_run_has_no_owner_and_says_when_it_wakes(process):
    @agent
    async def remind(ctx: Context) -> None:
        await ctx.sleep(datetime(2099, 5, 1, 9))

    async with process(remind) as mesh:
        run = await mesh.start(plan=plan(remind), timezone="Asia/Tokyo")
        await until(mesh, run, "task_suspended")
    async with process() as mesh:
        run = await mesh.get(run.run_id)
        assert (run.state, run.tasks[0].wake_at) == ("running", "2099-05-01T00:00:00.000+00:00")
        assert "sleeps until 2099-05-01" in diagnose(run)[0].cause
        assert (await mesh.cancel(run.run_id)).state == "cancelled"


async def test_a_dry_run_does_not_sleep(host):
    @agent
    async def remind(ctx: Context) -> str:
        await ctx.sleep(timedelta(days=3))
        return await ctx.ask("paid", "Paid?", timeout=timedelta(days=3), default="no")

    run = await (await host(remind)).run(plan=plan(remind), dry_run=True)
    assert run.tasks[0].output == "no"


async def test_a_step_under_way_ends_before_its_attempt_is_suspended(host):
    paid = []

    @tool(effects=True)
    async def pay() -> None:
        await asyncio.sleep(0.2)
        paid.append(5)

    @agent(tools=[pay])
    async def both(ctx: Context) -> list:
        return await asyncio.gather(ctx.ask("why", "Why?"), pay(), return_exceptions=True)

    mesh = await host(both)
    run = await mesh.run(plan=plan(both))
    assert (run.to_dict()["effects"][0]["outcome"], paid) == ("done", [5])
    assert ((await answered(mesh, run, "Rent.")).tasks[0].output, paid) == (["Rent.", None], [5])


async def test_a_question_that_times_out_gives_its_default_and_may_be_asked_again(host):
    @agent
    async def chase(ctx: Context) -> list[str]:
        first = await ctx.ask("paid", "Paid?", timeout=0.2, default="late")
        return [first, await ctx.ask("paid", "Paid now?"), await ctx.ask("paid", "Sure?")]

    mesh = await host(chase)
    run = await mesh.start(plan=plan(chase))
    while [request.question for request in run.waiting] != ["Paid now?"]:
        run = await mesh.wait(run.run_id)
    assert (await answered(mesh, run, "yes")).tasks[0].output == ["late", "yes", "yes"]


@pytest.mark.parametrize("on_loop", [False, True])
async def test_an_answer_may_come_before_its_question(host, on_loop):
    hooked = asyncio.Event()

    @agent
    async def ship(ctx: Context) -> str:
        await hooked.wait()
        asked = "payment", "Paid?", ["paid", "declined"]
        return ctx.ask_sync(*asked) if on_loop else await ctx.ask(*asked)

    mesh = await host(ship)
    run = await mesh.start(plan=plan(ship))
    await mesh.answer(run.run_id, "Paid", key="payment")
    hooked.set()
    assert (await mesh.wait(run.run_id)).tasks[0].output == "paid"
    await mesh.answer(run.run_id, "Paid", key="payment")
    with pytest.raises(Conflict, match="already answered"):
        await mesh.answer(run.run_id, "declined", key="payment")
    with pytest.raises(Outdated, match="has ended"):
        await mesh.answer(run.run_id, "now", key="shipping")


async def test_an_answer_by_key_reaches_a_question_that_is_not_yet_shown(host):
    @agent
    async def both(ctx: Context) -> list[str]:
        return await asyncio.gather(ctx.ask("a", "A?"), ctx.ask("b", "B?", ["1", "2"]))

    mesh = await host(both)
    run = await mesh.run(plan=plan(both))
    with pytest.raises(Refused, match="Choose from: 1, 2"):
        await mesh.answer(run.run_id, "3", key="b")
    await mesh.answer(run.run_id, "2", key="b")
    again = await mesh.wait(run.run_id)
    assert again.waiting[0].request_id == run.waiting[0].request_id
    assert (await answered(mesh, again, "x")).tasks[0].output == ["x", "2"]


def acts_then_asks(acts):
    @agent(effects=True, max_concurrency=1)
    def act(ctx: Context) -> str:
        acts.append(ctx.task_id)
        return ctx.ask_sync("next", "What next?")

    return act


async def test_an_agent_that_has_acted_waits_in_its_process_without_a_slot(host):
    mesh = await host(act := acts_then_asks(acts := []))
    run = await mesh.run(plan=plan(task(act, "a"), task(act, "b")))
    assert (run.state, len(run.waiting)) == ("blocked", 2)
    await mesh.answer(run.run_id, "rest", key="next")
    run = await mesh.wait(run.run_id)
    assert ([each.output for each in run.tasks], sorted(acts)) == (["rest"] * 2, ["a", "b"])


async def test_an_agent_that_has_acted_starts_again_only_at_a_persons_word(process):
    act = acts_then_asks(acts := [])
    async with process(act) as mesh:
        run = await mesh.run(plan=plan(act))
    async with process(act) as mesh:
        run = await answered(mesh, run, "rest")
        assert (run.waiting[0].kind, len(acts)) == ("effect", 1)
        assert ((await answered(mesh, run, "run again")).tasks[0].output, len(acts)) == ("rest", 2)


async def test_an_attempt_that_holds_a_lock_is_not_suspended(host):
    @agent
    async def edit(ctx: Context) -> str:
        async with ctx.lock("ledger"):
            return await ctx.ask("what", "What?")

    mesh = await host(edit)
    run = await answered(mesh, await mesh.run(plan=plan(edit)), "This.")
    assert (run.tasks[0].output, run.tasks[0].attempts) == ("This.", 1)
