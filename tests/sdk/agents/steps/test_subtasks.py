import asyncio

import pytest
from pydantic import BaseModel

from agency import Context, File, InputError, ModelAgent, TaskError, Verdict, agent, tool
from agency._agents.steps import waits
from agency.testing import FakeModel, ToolCall, run_agent
from tests.plans import answered, plan, states, task, until


class Square(BaseModel):
    value: int


@agent
async def square(number: int) -> Square:
    if number < 0:
        raise InputError("It is negative.")
    return Square(value=number**2)


async def test_gathered_subtasks_give_typed_outputs_and_are_listed_under_their_caller(host):
    @agent
    async def lead(ctx: Context) -> int:
        squares = await asyncio.gather(*(ctx.call(square, number=n) for n in (2, 2, 3)))
        assert ctx.attempt > 1
        return sum(each.value for each in squares) + (await ctx.call("square", number=1))["value"]

    run = await (await host(lead, square)).run(plan=plan(lead))
    listed = [(t["task_id"], t.get("parent_id"), t["attempts"]) for t in run.to_dict()["tasks"]]
    assert listed == [("lead", None, 2), *((f"lead.{n}", "lead", 1) for n in (1, 2, 3, 4))]
    assert run.task("lead").output == 18


@pytest.mark.parametrize("restarts", [False, True])
async def test_subtasks_ten_deep_finish_on_one_slot(host, monkeypatch, restarts):
    if restarts:
        monkeypatch.setattr(waits, "_BRIEF_SECONDS", -1)

    @agent(max_concurrency=1)
    def descend(depth: int, ctx: Context) -> int:
        return 1 + ctx.call_sync("descend", depth=depth - 1) if depth else 0

    run = await (await host(descend)).run(plan=plan(task(descend, params={"depth": 10})))
    assert (run.tasks[0].output, run.tasks[-1].task_id) == (10, "descend" + ".1" * 10)
    assert (run.tasks[0].attempts > 1) == restarts


async def test_agents_that_call_each_other_without_end_are_stopped():
    @agent
    async def again(ctx: Context) -> None:
        await ctx.call("again")

    with pytest.raises(TaskError, match="past the limit of 20 levels"):
        await run_agent(again)


async def test_a_call_that_differs_in_every_attempt_is_stopped(monkeypatch):
    monkeypatch.setattr(waits, "_BRIEF_SECONDS", -1)

    @agent
    async def slow(ticket: int, ctx: Context) -> None:
        await ctx.sleep(0.05)

    @agent
    async def fickle(ctx: Context) -> None:
        await ctx.call(slow, ticket=ctx.attempt)

    with pytest.raises(TaskError, match="another input each time"):
        await run_agent(fickle)


async def test_a_failed_subtask_is_its_callers_to_handle_and_is_not_retried_by_it(host):
    @agent
    async def lead(ctx: Context) -> None:
        with pytest.raises(TaskError, match="square failed: It is negative"):
            await ctx.call(square, number=-1)
        await ctx.call(square, number=-2)

    run = await (await host(lead, square)).run(plan=plan(lead))
    assert (run.to_dict()["error_code"], [t.attempts for t in run.tasks]) == ("input", [1, 1, 1])


async def test_a_retry_runs_only_the_subtask_that_failed(host):
    calls = []

    @agent(retries=0)
    async def part(name: str) -> str:
        calls.append(name)
        assert calls != ["a", "b"]
        return name

    @agent
    async def lead(ctx: Context) -> str:
        return await ctx.call(part, name="a") + await ctx.call(part, name="b")

    mesh = await host(lead, part)
    await mesh.retry((run := await mesh.run(plan=plan(lead))).run_id)
    assert ((await mesh.wait(run.run_id)).tasks[0].output, calls) == ("ab", ["a", "b", "b"])


async def test_a_subtask_has_its_approval_and_review_across_processes(process):
    @agent
    def check(output: int) -> Verdict:
        return Verdict(approved=output > 1)

    @agent(approval=True, review=check)
    def count(name: int, ctx: Context) -> int:
        return ctx.attempt

    @agent
    async def lead(ctx: Context) -> list[int]:
        return [await ctx.call(count, name=name) for name in range(5)]

    async with process(lead, count, check) as mesh:
        run = await mesh.run(plan=plan(lead))
    for number in range(1, 6):
        assert run.waiting[0].task_id == f"lead.{number}"
        async with process(lead, count, check) as mesh:
            run = await answered(mesh, run, "approve")
    assert (run.task("lead").output, run.task("lead.5:review").state) == ([2] * 5, "done")


@pytest.mark.parametrize(("nothing_happened", "state"), [(True, "done"), (False, "blocked")])
async def test_a_caller_with_effects_starts_again_unasked_only_if_it_had_not_acted(
    process, nothing_happened, state
):
    @agent(approval=True)
    async def check() -> None:
        pass

    @agent(effects=True)
    async def deploy(ctx: Context) -> None:
        await ctx.call(check, nothing_happened=nothing_happened)

    async with process(deploy, check) as mesh:
        run = await mesh.run(plan=plan(deploy))
    async with process(deploy, check) as mesh:
        assert (await answered(mesh, run, "approve")).state == state


async def test_files_and_large_values_go_both_ways():
    @agent
    def copy(file: File, text: str) -> tuple[File, str]:
        return File.from_bytes("copy.txt", file.read_text() * 2), text.upper()

    @agent
    async def lead(ctx: Context) -> list[str]:
        files, text = [File.from_bytes("a.txt", "a")], "x" * 100_000
        for _ in range(2):
            file, text = await ctx.call(copy, file=files[-1], text=text)
            files.append(file)
        return [files[-1].read_text(), text[-1]]

    assert await run_agent(lead) == ["aaaa", "X"]


async def test_cancelling_a_run_stops_its_subtasks(host):
    started, stopped = asyncio.Event(), asyncio.Event()

    @agent
    async def endless() -> None:
        try:
            started.set()
            await asyncio.Event().wait()
        finally:
            stopped.set()

    @agent
    async def lead(ctx: Context) -> None:
        await ctx.call(endless)

    mesh = await host(lead, endless)
    run = await mesh.start(plan=plan(lead))
    await started.wait()
    await until(mesh, run, "task_suspended")
    assert states(await mesh.cancel(run.run_id)) == {"lead": "cancelled", "lead.1": "cancelled"}
    await stopped.wait()


async def test_subtasks_spend_their_callers_budget(host):
    writer = ModelAgent("write", prompt="Write.", cache=False)

    @agent
    async def lead(ctx: Context) -> None:
        while True:
            await ctx.call(writer, text="More.")

    mesh, model = await host(lead, writer), FakeModel(lambda prompt: "Text. " * 500)
    run = await mesh.run(plan=plan(lead), model=model, max_tokens=12_000)
    assert (run.to_dict()["guard"], len(run.tasks) > 2) == ("budget", True)
    assert 0 < run.usage["tokens"] <= 12_000


async def test_a_subtask_that_wants_its_callers_lock_fails_at_once():
    @agent
    async def inner(ctx: Context, depth: int) -> None:
        if depth:
            await ctx.call("inner", depth=0)
        async with ctx.lock("ledger"):
            pass

    @agent
    async def outer(ctx: Context) -> None:
        async with ctx.lock("ledger"):
            await ctx.call(inner, depth=1)

    with pytest.raises(TaskError, match='wants the lock "ledger", which the task that called it'):
        await run_agent(outer)


async def test_a_model_calls_an_agent_as_a_tool(host):
    lead = ModelAgent("lead", prompt="Square it.", tools=[square])
    calls = [ToolCall("square", {"number": number}) for number in (-1, 12)]
    model = FakeModel([*calls, "It is 144."])
    run = await (await host(lead)).run(plan=plan(lead), params={"text": "12"}, model=model)
    assert states(run) == {"lead": "done", "lead.1": "failed", "lead.2": "done"}
    assert "It is negative" in model.prompts[1]
    assert '{"value":144}' in model.prompts[2]


@pytest.mark.parametrize("define", [tool, agent])
async def test_a_rejected_call_goes_back_to_the_model(host, define):
    refunds = []

    @define(effects=True)
    def refund(amount: int) -> None:
        refunds.append(amount)

    support = ModelAgent("support", prompt="Help.", tools=[refund])
    model = FakeModel([ToolCall("refund", {"amount": 90}), "Sorry, I cannot refund that."])
    mesh = await host(support)
    run = await mesh.run(plan=plan(support), params={"text": "Refund me."}, model=model)
    assert run.waiting[0].content == {"amount": 90}
    await mesh.reject(run.run_id, comment="Too much.")
    run = await mesh.wait(run.run_id)
    assert (run.task("support").output, refunds) == ("Sorry, I cannot refund that.", [])
    assert "rejected it: Too much." in model.prompts[1]
