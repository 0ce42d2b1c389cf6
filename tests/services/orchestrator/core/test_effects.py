"""Approvals and the rules for effects, on a real mesh."""

import asyncio
import threading

import pytest

from agency import Context, Quota, TaskError, agent, tool
from agency.errors import Refused
from tests.plans import plan, states, task, until


def sender(sent, *errors, **options):
    """It has its effect, and then raises the error for its attempt, if there is one."""

    @agent(effects=True, **options)
    def send(ctx: Context, text: str = "hello") -> str:
        sent.append(ctx.idempotency_key)
        if ctx.attempt <= len(errors):
            raise errors[ctx.attempt - 1]
        return text

    return send


def outcomes(run):
    return [effect["outcome"] for effect in run.to_dict()["effects"]]


async def test_each_approval_has_its_own_id_shows_its_content_and_comes_before_dispatch(host):
    send = sender(sent := [], approval=True)
    mesh = await host(send)
    tasks = [task(send, name, params={"text": name}, on_failure="skip") for name in "ab"]
    run = await mesh.run(plan=plan(*tasks))
    requests = {request.content["text"]: request.request_id for request in run.waiting}
    assert (run.state, sent) == ("blocked", [])
    with pytest.raises(Refused, match="2 open requests"):
        await mesh.approve(run.run_id)
    await mesh.approve(run.run_id, requests["b"])
    await mesh.reject(run.run_id, requests["a"])
    assert (states(await mesh.wait(run.run_id)), len(sent)) == ({"a": "skipped", "b": "done"}, 1)


@pytest.mark.parametrize(
    ("answer", "state", "times", "outcome"),
    [
        ("done", "done", 1, "done"),
        ("run again", "done", 2, "done"),
        ("fail", "failed", 1, "unknown"),
    ],
)
async def test_an_unknown_outcome_is_for_a_person_to_settle(host, answer, state, times, outcome):
    send = sender(sent := [], OSError("reset"))
    mesh = await host(send)
    run = await mesh.run(plan=plan(send))
    assert (run.state, run.waiting[0].options) == ("blocked", ["done", "run again", "fail"])
    await mesh.answer(run.run_id, answer)
    run = await mesh.wait(run.run_id)
    assert (run.state, len(sent), len(set(sent)), outcomes(run)) == (state, times, 1, [outcome])


@pytest.mark.parametrize(
    ("error", "idempotent"),
    [(TaskError("refused", nothing_happened=True), False), (OSError(), True)],
)
async def test_an_effect_is_retried_unasked_only_if_that_is_safe(host, error, idempotent):
    send = sender(sent := [], error, idempotent=idempotent)
    run = await (await host(send)).run(plan=plan(send))
    assert (run.state, len(sent), len(set(sent))) == ("done", 2, 1)


async def test_a_late_result_settles_the_question(host):
    release, followed = threading.Event(), asyncio.Event()

    @agent(effects=True, timeout=0.2)
    def slow() -> str:
        release.wait()
        return "receipt"

    @agent
    async def follow(receipt: str) -> str:
        followed.set()
        return receipt

    mesh = await host(slow, follow)
    run = await mesh.run(plan=plan(slow, task(follow, inputs={"receipt": "slow"})))
    assert (run.waiting[0].kind, outcomes(run)) == ("effect", ["unknown"])
    release.set()
    await followed.wait()
    run = await mesh.wait(run.run_id)
    assert (run.task("follow").output, run.task("slow").attempts) == ("receipt", 1)


async def test_retrying_a_failed_run_asks_about_its_unknown_effect_first(host):
    send = sender(sent := [], OSError())
    mesh = await host(send)
    run = await mesh.run(plan=plan(send))
    await mesh.answer(run.run_id, "fail")
    await mesh.retry(run.run_id)
    assert ((await mesh.wait(run.run_id)).waiting[0].kind, len(sent)) == ("effect", 1)


async def test_repeating_a_done_effect_needs_a_new_approval_and_gets_a_new_key(host):
    send = sender(sent := [])
    mesh = await host(send)
    run = await mesh.run(plan=plan(send))
    await mesh.retry(run.run_id, from_task="send")
    assert ((await mesh.wait(run.run_id)).waiting[0].kind, len(sent)) == ("approval", 1)
    await mesh.approve(run.run_id)
    assert (outcomes(await mesh.wait(run.run_id)), len(set(sent))) == (["done", "done"], 2)


async def test_a_tools_effect_is_not_repeated_when_its_agent_is_retried(host):
    paid = []

    @tool(effects=True)
    def pay(amount: int, ctx: Context) -> int:
        paid.append(ctx.idempotency_key)
        return len(paid)

    @agent(tools=[pay])
    def settle(ctx: Context) -> list[int]:
        receipts = [pay(5), pay(amount=5)]
        assert ctx.attempt > 1
        return receipts

    run = await (await host(settle)).run(plan=plan(settle))
    assert (run.task("settle").output, len(paid), len(set(paid))) == ([1, 2], 2, 2)


async def test_an_agent_cannot_repeat_a_tool_whose_outcome_is_unknown(host):
    paid = []

    @tool(effects=True, approval=True)
    async def pay(amount: int) -> str:
        paid.append(amount)
        raise OSError("reset")

    @agent(tools=[pay])
    async def insist() -> str | None:
        try:
            return await pay(5)
        except Exception:
            return await pay(5)

    mesh = await host(insist)
    run = await mesh.run(plan=plan(insist))
    assert (run.waiting[0].kind, run.waiting[0].content, paid) == ("approval", {"amount": 5}, [])
    await mesh.approve(run.run_id)
    run = await mesh.wait(run.run_id)
    assert (run.waiting[0].kind, paid) == ("effect", [5])
    await mesh.answer(run.run_id, "done")
    assert ((await mesh.wait(run.run_id)).state, paid) == ("done", [5])


async def test_an_agent_may_ask_after_a_tools_effect(host):
    paid = []

    @tool(effects=True)
    async def pay() -> None:
        paid.append(5)

    @agent(tools=[pay])
    async def late(ctx: Context) -> str:
        await pay()
        return await ctx.ask("why", "Why?")

    mesh = await host(late)
    run = await mesh.run(plan=plan(late))
    await mesh.answer(run.run_id, "Rent.")
    assert ((await mesh.wait(run.run_id)).task("late").output, paid) == ("Rent.", [5])


async def test_an_agent_with_effects_that_has_not_acted_starts_again_unasked(host):
    paid = []

    @agent(effects=True)
    def pay(ctx: Context) -> None:
        paid.append(ctx.ask_sync("who", "Whom?", nothing_happened=True))

    mesh = await host(pay)
    run = await mesh.run(plan=plan(pay))
    assert (run.waiting[0].kind, outcomes(run)) == ("question", [])
    await mesh.answer(run.run_id, "Ann")
    run = await mesh.wait(run.run_id)
    assert (outcomes(run), paid, run.task("pay").attempts) == (["done"], ["Ann"], 2)


async def test_approving_a_tool_does_not_repeat_its_agent_s_own_effect(host):
    paid = []

    @tool(approval=True)
    async def tell() -> None:
        pass

    @agent(effects=True, tools=[tell])
    async def pay() -> None:
        paid.append(5)
        await tell()

    mesh = await host(pay)
    run = await mesh.run(plan=plan(pay))
    await mesh.approve(run.run_id)
    assert ((await mesh.wait(run.run_id)).state, paid) == ("done", [5])


@pytest.mark.parametrize("in_tool", [False, True])
async def test_running_an_approved_effect_again_needs_a_new_approval(host, in_tool):
    sent = []

    def post() -> None:
        sent.append(None)
        assert len(sent) > 1

    guarded = tool(effects=True, approval=True)(post)
    send = (
        agent(name="send", tools=[guarded])(lambda: guarded())
        if in_tool
        else agent(name="send", effects=True, approval=True)(post)
    )
    mesh = await host(send)
    run = await mesh.run(plan=plan(send))
    for kind, answer, times in [
        ("approval", "approve", 0),
        ("effect", "run again", 1),
        ("approval", "approve", 1),
    ]:
        assert (run.waiting[0].kind, len(sent)) == (kind, times)
        await mesh.answer(run.run_id, answer)
        run = await mesh.wait(run.run_id)
    assert (run.state, len(sent)) == ("done", 2)


async def test_an_undeclared_tool_is_out_of_scope(host):
    @tool
    def peek() -> None:
        pass

    @agent
    def nosy() -> None:
        peek()

    run = await (await host(nosy)).run(plan=plan(nosy))
    assert (run.to_dict()["error_code"], run.task("nosy").attempts) == ("out_of_scope", 1)


async def test_a_quota_holds_across_agents_and_its_wait_is_outside_the_timeout(host):
    inside, most, release = [], [], asyncio.Event()

    @tool(quota=Quota(concurrency=2))
    async def search() -> None:
        inside.append(None)
        most.append(len(inside))
        await release.wait()
        inside.pop()

    @agent(tools=[search], retries=0)
    async def seek() -> None:
        await search()

    @agent(retries=0)
    async def outlast() -> None:
        await asyncio.Event().wait()

    mesh = await host(seek, outlast)
    holders = await mesh.start(plan=plan(task(seek, "a"), task(seek, "b")))
    while len(inside) < 2:
        await asyncio.sleep(0)
    waiters = [task(seek, name, timeout=1) for name in "cde"]
    run = await mesh.start(plan=plan(*waiters, task(outlast, timeout=3.5, on_failure="skip")))
    await until(mesh, run, "task_skipped")
    release.set()
    assert [(await mesh.wait(r.run_id)).state for r in (holders, run)] == ["done", "done"]
    assert (max(most), len(most)) == (2, 5)
