"""What a second attempt does again, and what it does not."""

import asyncio
import itertools
import uuid
from datetime import date

import pytest
from pydantic import BaseModel

from agency import Context, File, ModelAgent, TaskError, agent, tool
from agency._contracts import limits
from agency.errors import Unavailable
from agency.testing import FakeModel, ToolCall, run_agent
from tests.plans import answered, plan


@pytest.fixture
def sent():
    return []


@pytest.fixture
def drafts():
    numbers = itertools.count(1)
    return FakeModel(lambda prompt: f"Draft {next(numbers)}")


def sender(sent, **options):
    @tool(effects=True, **options)
    async def send(text: str) -> None:
        sent.append(text)

    return send


async def test_a_retried_agent_does_not_draft_and_send_anew(host, sent, drafts):
    send = sender(sent)

    @agent(tools=[send], uses_model=True, retries=2)
    async def mail(ctx: Context) -> None:
        await send(await ctx.model.ask("Draft."))
        raise OSError("after sending")

    run = await (await host(mail)).run(plan=plan(mail), model=drafts)
    assert (run.state, run.task("mail").attempts, sent) == ("failed", 3, ["Draft 1"])


async def test_an_approval_is_for_the_draft_that_is_then_sent(host, sent, drafts):
    send = sender(sent, approval=True)

    @agent(tools=[send], uses_model=True)
    async def mail(ctx: Context) -> None:
        await send(await ctx.model.ask("Draft."))

    mesh = await host(mail)
    run = await mesh.run(plan=plan(mail), model=drafts)
    assert run.waiting[0].content == {"text": "Draft 1"}
    spent = run.usage["tokens"]
    run = await answered(mesh, run, "approve")
    assert (run.state, sent, run.usage["tokens"]) == ("done", ["Draft 1"], spent)
    assert (
        run.task("mail").meta["prompt_tokens"] + run.task("mail").meta["completion_tokens"]
        == spent
        > 0
    )


async def test_an_approver_hears_that_the_arguments_changed_since_the_last_approval(host, sent):
    send = sender(sent, approval=True)

    @agent(tools=[send])
    async def mail(ctx: Context) -> None:
        await send(f"Attempt {ctx.attempt}")

    mesh = await host(mail)
    run = await answered(mesh, await mesh.run(plan=plan(mail)), "approve")
    assert ("approved before" in run.waiting[0].question, sent) == (True, [])


async def test_after_an_error_only_what_followed_the_last_effect_runs_afresh(host, sent, drafts):
    send, looks = sender(sent), itertools.count(1)

    @tool
    def look() -> int:
        return next(looks)

    @agent(tools=[send, look], uses_model=True)
    async def work(ctx: Context) -> list:
        before = [await ctx.model.ask("Draft."), look()]
        await send("it")
        after = [await ctx.model.ask("Draft."), look(), await ctx.step("try", lambda: ctx.attempt)]
        assert ctx.attempt > 1
        return before + after

    run = await (await host(work)).run(plan=plan(work), model=drafts)
    assert run.task("work").output == ["Draft 1", 1, "Draft 3", 3, 1]


@pytest.mark.parametrize("with_tool", [True, False])
async def test_bookings_that_the_agent_cancelled_are_not_taken_as_standing(host, sent, with_tool):
    send, declined = sender(sent), [True]

    def charge() -> None:
        if declined and declined.pop():
            raise TaskError("Declined.", retryable=False, nothing_happened=True)
        sent.append("paid")

    pay = tool(effects=with_tool)(charge)

    @agent(tools=[send, pay])
    async def trip() -> None:
        await send("flight"), await send("hotel")
        try:
            await pay.call()
        except TaskError:
            await send("cancel flight"), await send("cancel hotel")
            raise

    mesh = await host(trip)
    run = await mesh.run(plan=plan(trip))
    await mesh.retry(run.run_id)
    run = await mesh.wait(run.run_id)
    assert (run.waiting[0].kind, "paid" in sent) == ("unmatched", not with_tool)
    assert ("call charge" if with_tool else "finish") in run.waiting[0].question
    assert ((await answered(mesh, run, "go on")).state, len(sent)) == ("done", 6 - with_tool)


async def test_concurrent_steps_replay_in_any_order(host, sent):
    send = sender(sent)

    @agent(tools=[send])
    async def fan(ctx: Context) -> None:
        await asyncio.gather(*map(send, "bc" if ctx.attempt == 1 else "acb"))
        assert ctx.attempt > 1

    run = await (await host(fan)).run(plan=plan(fan))
    assert (run.state, sorted(sent)) == ("done", [*"abc"])


async def test_an_effect_inside_a_finished_step_is_matched_with_it(host, sent):
    send = sender(sent)

    @agent(tools=[send])
    async def nested(ctx: Context) -> None:
        await ctx.step("greet", lambda: send("hello"))
        assert ctx.attempt > 1
        await send("hello")

    run = await (await host(nested)).run(plan=plan(nested))
    assert (run.state, sent) == ("done", ["hello", "hello"])


async def test_a_failure_that_the_agent_went_around_is_replayed_as_its_own_class(host, sent):
    class Declined(TaskError):
        pass

    @tool(effects=True)
    async def pay(card: str) -> str:
        sent.append(card)
        if card == "first":
            raise Declined("No funds.", nothing_happened=True)
        return card

    @agent(tools=[pay])
    async def buy(ctx: Context) -> str:
        try:
            card = await pay("first")
        except Declined:
            card = await pay("second")
        return card + await ctx.ask("more", "More?")

    mesh = await host(buy)
    run = await answered(mesh, await mesh.run(plan=plan(buy)), "!")
    assert (run.task("buy").output, sent) == ("second!", ["first", "second"])


async def test_killed_at_each_of_its_steps_an_agent_repeats_one_call_and_counts_all(host):
    """Eleven model calls and ten reads. The attempt is lost in each, before its result is known."""
    done, victim = [], 0

    def take(step):
        done.append(step)
        if len(done) == victim:
            raise Unavailable("Its executor is stopping.")

    def reply(prompt):
        take(f"model {(page := prompt.count('Page '))}")
        return ToolCall("read_page", {"page": page}) if page < 10 else "The end."

    @tool
    async def read_page(page: int) -> str:
        try:
            take(f"read {page}")
        except Unavailable as error:  # a tool's error would go to the model
            raise BaseExceptionGroup("killed", [error, asyncio.CancelledError()]) from None
        return f"Page {page}."

    reader = ModelAgent("reader", prompt="Read.", tools=[read_page])
    mesh, runs = await host(reader), []
    for victim in range(22):  # noqa: B007
        done.clear()
        run = await mesh.run(plan=plan(reader), params={"text": "Go."}, model=FakeModel(reply))
        runs.append((run.task("reader").output, run.task("reader").attempts, len(done)))
        assert len(set(done)) == 21
        calls = [e.data async for e in mesh.events(run.run_id) if e.event == "model_reply"]
        used = sum(call["context_length"] + call["completion_tokens"] for call in calls)
        assert (len(calls), run.usage["tokens"]) == (11, used)
    assert runs == [("The end.", 1, 21)] + [("The end.", 2, 22)] * 21


class Point(BaseModel):
    day: date


def annotated() -> list[Point]:
    return [Point(day=date(2024, 2, 29))]


@pytest.mark.parametrize(
    "function",
    [annotated, uuid.uuid4, date.today, lambda: [Point(day=date.max)], lambda: "x" * 200_000],
)
async def test_a_step_gives_the_same_value_of_the_same_type_in_every_attempt(host, function):
    seen = []

    @agent
    def work(ctx: Context) -> None:
        seen.append(ctx.step_sync("make", function))
        assert ctx.attempt > 1

    await (await host(work)).run(plan=plan(work))
    assert seen[0] == seen[1]
    assert type(seen[1]) is type(function())
    assert not isinstance(seen[1], list) or isinstance(seen[1][0], Point)


async def test_a_steps_file_outlives_its_attempt(host):
    @agent
    async def work(ctx: Context) -> str:
        file = await ctx.step("draw", File.from_bytes, "a.txt", "Made.")
        assert ctx.attempt > 1
        return file.path.read_text()

    assert (await (await host(work)).run(plan=plan(work))).task("work").output == "Made."


async def test_a_read_that_its_result_cannot_stand_in_for_runs_again(host, monkeypatch, tmp_path):
    monkeypatch.setenv("SHOP_TOKEN", "s3cr3t-of-the-shop")

    @tool
    def fetch(what, ctx: Context):
        (page := ctx.scratch / "page").write_text("text")
        return {
            "pairs": lambda: [(1, 2)],
            "rows": lambda: iter([1]),
            "page": lambda: page,
            "token": lambda: "s3cr3t-of-the-shop",
            "file": lambda: ctx.deliver("a.txt", "a").name,
        }[what]()

    @agent(tools=[fetch])
    def work(ctx: Context) -> None:
        assert (fetch("pairs"), list(fetch("rows"))) == ([(1, 2)], [1])
        assert fetch("page").read_text() == "text"
        fetch("token"), fetch("file")
        ctx.ask_sync("go", "Go on?")

    mesh = await host(work)
    run = await answered(mesh, await mesh.run(plan=plan(work)), "yes")
    assert (run.state, run.task("work").attempts, len(run.files)) == ("done", 2, 1)
    assert not any(b"s3cr3t" in f.read_bytes() for f in (tmp_path / "home").glob("journal*"))


async def test_what_was_read_under_a_lost_lock_is_read_again(host):
    looks = itertools.count(1)

    @tool
    async def look() -> int:
        return next(looks)

    @agent(tools=[look])
    async def work(ctx: Context) -> list[int]:
        before = await look()
        async with ctx.lock("ledger"):
            locked = await look()
            await ctx.step("note", int)
            if ctx.attempt == 1:
                raise Unavailable("Its executor is stopping.")
        return [before, locked]

    assert (await (await host(work)).run(plan=plan(work))).task("work").output == [1, 3]


async def test_steps_past_the_limit_are_refused_clearly(monkeypatch):
    monkeypatch.setattr(limits, "TASK_STEPS", 5)

    @agent
    async def endless(ctx: Context) -> None:
        while True:
            await ctx.step("again", int)

    with pytest.raises(TaskError, match=r"past the limit of 5 steps\. Do more in each step"):
        await run_agent(endless)


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda ctx: ctx.step_sync("open", object), "cannot be kept as JSON"),
        (lambda ctx: ctx.step_sync("add", 1 + 1), "a name and a function"),
        (lambda ctx: ctx.sleep_sync("3 days"), "seconds, a timedelta or a datetime"),
        (lambda ctx: ctx.sleep_sync(float("inf")), "limit of 100 years"),
        (lambda ctx: ctx.call_sync(print), "an agent or a capability"),
        (lambda ctx: ctx.call_sync("wrok"), 'Did you mean "work"'),
        (lambda ctx: ctx.call_sync("work", size=1), 'has no input "size"'),
        (lambda ctx: ctx.call_sync("work", number="one"), "does not fit work"),
    ],
)
async def test_a_misused_step_says_what_to_give_and_is_not_retried(host, act, message):
    @agent
    def work(ctx: Context, number: int = 0) -> None:
        act(ctx)

    run = await (await host(work)).run(plan=plan(work))
    assert (run.state, run.tasks[0].attempts) == ("failed", 1)
    assert message in run.error
