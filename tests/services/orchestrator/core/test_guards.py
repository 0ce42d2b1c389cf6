"""Retries, timeouts, rejections and the guards that end them, on a real mesh."""

import asyncio
import threading

import pytest
from pydantic import BaseModel

from agency import Context, File, Rule, TaskError, Verdict, agent
from agency.errors import Conflict, Outdated, Refused
from tests.plans import plan, states, task, until


async def test_a_retry_gets_the_error_as_feedback_and_the_same_idempotency_key(host):
    keys = []

    @agent
    def flaky(ctx: Context) -> list[str]:
        keys.append(ctx.idempotency_key)
        if ctx.attempt < 3:
            raise ValueError(f"miss {ctx.attempt}")
        return ctx.feedback

    run = await (await host(flaky)).run(plan=plan(flaky))
    assert run.task("flaky").output == ["ValueError: miss 1", "ValueError: miss 2"]
    assert (run.task("flaky").attempts, len(set(keys))) == (3, 1)


@pytest.mark.parametrize(
    ("error", "attempts"),
    [(OSError("down"), 3), (SystemExit("down"), 3), (TaskError("down", retryable=False), 1)],
)
async def test_retries_end_at_their_limit_or_at_an_error_that_cannot_pass(host, error, attempts):
    @agent(retries=2)
    def broken() -> None:
        raise error

    run = await (await host(broken)).run(plan=plan(broken))
    assert (run.state, run.task("broken").attempts) == ("failed", attempts)
    assert "down" in run.error


@pytest.mark.parametrize("number", [float("nan"), float("inf")])
async def test_a_non_finite_number_is_an_error_not_null(host, number):
    class Mean(BaseModel):
        values: list[float | None]

    @agent(retries=0)
    def mean() -> Mean:
        return Mean(values=[1, number])

    assert "NaN or infinity" in (await (await host(mean)).run(plan=plan(mean))).error


async def test_a_password_in_an_error_stays_out_of_the_journal(host, tmp_path):
    @agent(retries=0)
    def leaky() -> None:
        raise OSError("cannot reach postgresql://app:" + "hunter" + "2@db/x")

    run = await (await host(leaky)).run(plan=plan(leaky))
    assert "app:***@db" in run.error
    assert not any(b"hunter2" in f.read_bytes() for f in (tmp_path / "home").glob("journal*"))


async def test_a_timeout_stops_an_async_agent_and_retries_it(host):
    @agent(timeout=0.2)
    async def sleepy(ctx: Context) -> str:
        if ctx.attempt == 1:
            await asyncio.Event().wait()
        return ctx.feedback[0]

    run = await (await host(sleepy)).run(plan=plan(task(sleepy, timeout=1)))
    assert "timed out after 1 s" in run.task("sleepy").output


async def test_a_timed_out_thread_keeps_its_slot_and_the_wait_costs_the_next_no_time(host):
    release, running = threading.Event(), []

    @agent(timeout=0.3, max_concurrency=1)
    def stuck(ctx: Context) -> list[int]:
        running.append(ctx.attempt)
        if ctx.attempt == 1:
            release.wait()
            running.remove(1)
        return running

    @agent(timeout=3, retries=0)
    async def outlast() -> None:
        await asyncio.Event().wait()

    mesh = await host(stuck, outlast)
    run = await mesh.start(plan=plan(stuck, task(outlast, on_failure="skip")))
    await until(mesh, run, "task_skipped")
    release.set()
    run = await mesh.wait(run.run_id)
    assert (run.task("stuck").attempts, run.task("stuck").output) == (2, [2])


async def test_a_broken_rule_goes_back_as_feedback(host):
    class Note(BaseModel):
        text: str

    @agent(rules=[Rule("Keep it short.", field="text", max_length=5)])
    def note(ctx: Context) -> Note:
        return Note(text=ctx.feedback[0][:4] if ctx.feedback else "far too long")

    run = await (await host(note)).run(plan=plan(note))
    assert run.task("note").output == {"text": "Keep"}


async def test_the_third_alike_rejected_output_stops_the_task(host):
    @agent(rules=[Rule("No apologies.", forbids="(?i)sorry")], retries=9)
    def stubborn(ctx: Context) -> str:
        return ["Sorry, no.", "Sorry, never.", "sorry,  NO.", "SORRY, no."][ctx.attempt - 1]

    run = await (await host(stubborn)).run(plan=plan(stubborn))
    assert (run.task("stubborn").attempts, run.to_dict()["guard"]) == (4, "repeated_output")


async def test_a_promised_file_that_never_comes_fails_the_task(host):
    @agent(deliverables=["report.md"], retries=0)
    def forgetful() -> None:
        pass

    run = await (await host(forgetful)).run(plan=plan(forgetful))
    assert "report.md was not delivered" in run.error


@agent
def check(output: str, files: list[File], least: int) -> Verdict:
    assert files[0].read_text() == output
    return Verdict(approved=len(output) >= least, feedback=f"Longer than {output}.")


@agent(review=check)
def draft(least: int, ctx: Context) -> str:
    ctx.confidence = 0.1
    ctx.deliver("draft.txt", text := "x" * (len(ctx.feedback) + 1))
    return text


async def test_a_reviewer_sees_the_output_its_files_and_sources_and_sends_it_back(host, tmp_path):
    run = await (await host(draft, check)).run(plan=plan(draft), params={"least": 3}, out="out")
    assert states(run) == {"draft": "done", "draft:review": "done"}
    assert (run.task("draft").attempts, (tmp_path / "out/draft.txt").read_text()) == (3, "xxx")
    assert {c["name"]: c["outcome"] for c in run.to_dict()["checks"]}["review"] == "passed"


async def test_an_output_that_never_passes_review_is_not_delivered(host, tmp_path):
    run = await (await host(draft, check)).run(plan=plan(draft), params={"least": 4}, out="out")
    assert (run.state, run.to_dict()["guard"], run.files) == ("failed", "review_rounds", [])
    assert "Longer than xxx." in run.error
    assert not (tmp_path / "out").exists()


@agent
def unsure(ctx: Context) -> list[str]:
    ctx.confidence = 0.9 if ctx.feedback else 0.4
    return ctx.feedback


@pytest.mark.parametrize(
    ("answer", "state", "output"),
    [
        ("accept", "done", []),
        ("retry", "done", ["admin asked for a better output: Look again"]),
        ("fail", "failed", None),
    ],
)
async def test_low_confidence_without_a_reviewer_goes_to_a_person(host, answer, state, output):
    mesh = await host(unsure)
    run = await mesh.run(plan=plan(unsure))
    assert (run.state, run.waiting[0].kind, run.waiting[0].content) == ("blocked", "confidence", [])
    await mesh.answer(run.run_id, answer, comment="Look again")
    run = await mesh.wait(run.run_id)
    assert (run.state, run.task("unsure").output) == (state, output)


@pytest.mark.parametrize(
    ("answer", "state"), [("retry", "done"), ("skip", "skipped"), ("fail", "failed")]
)
async def test_on_failure_ask_lets_a_person_choose(host, answer, state):
    @agent(retries=0)
    def once(ctx: Context) -> None:
        assert ctx.attempt > 1

    mesh = await host(once)
    run = await mesh.run(plan=plan(task(once, on_failure="ask")))
    assert run.waiting[0].options == ["retry", "skip", "fail"]
    await mesh.answer(run.run_id, answer)
    assert states(await mesh.wait(run.run_id)) == {"once": state}


@agent(retries=0)
async def paint(ctx: Context) -> str:
    return await ctx.ask("colour", "Which colour?", ["red", "blue"])


async def test_a_question_blocks_at_no_cost_in_retries_and_takes_only_its_options(host):
    mesh = await host(paint)
    run = await mesh.run(plan=plan(paint))
    with pytest.raises(Refused, match="red, blue"):
        await mesh.answer(run.run_id, "green")
    await mesh.answer(run.run_id, "Blue")
    assert (await mesh.wait(run.run_id)).task("paint").output == "blue"
    await mesh.answer(run.run_id, "blue", "q1")
    with pytest.raises(Conflict, match="already settled"):
        await mesh.answer(run.run_id, "red", "q1")
    unasked = await mesh.run(plan=plan(paint), params={run.waiting[0].parameter: "red"})
    assert unasked.task("paint").output == "red"


async def test_cancel_stops_running_agents_and_retry_keeps_what_finished(host):
    started, stopped, calls = asyncio.Event(), asyncio.Event(), []

    @agent
    async def quick() -> None:
        calls.append("quick")

    @agent
    async def endless(ctx: Context) -> None:
        if ctx.attempt == 1:
            started.set()
            try:
                await asyncio.Event().wait()
            finally:
                stopped.set()

    mesh = await host(quick, endless)
    run = await mesh.start(plan=plan(quick, task(endless, after=["quick"])))
    await started.wait()
    assert states(await mesh.cancel(run.run_id)) == {"quick": "done", "endless": "cancelled"}
    await stopped.wait()
    await mesh.retry(run.run_id)
    assert ((await mesh.wait(run.run_id)).state, calls) == ("done", ["quick"])
    with pytest.raises(Outdated, match="already done"):
        await mesh.cancel(run.run_id)
