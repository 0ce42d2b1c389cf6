"""The plan language, on a real mesh."""

import asyncio
import sqlite3
from contextlib import closing

import pytest
from pydantic import BaseModel

from agency import AgencyError, Context, InputError, Key, Refused, agent
from agency.errors import Conflict, NotFound
from tests.plans import plan, states, task, until


class Numbers(BaseModel):
    values: list[int]
    route: str


@agent
async def numbers(count: int = 3) -> Numbers:
    return Numbers(values=list(range(count)), route="many" if count > 2 else "few")


@agent
async def square(n: int) -> int:
    if n == 13:
        raise InputError("Thirteen is unlucky.")
    return n * n


@agent
def total(parts: list[int | None], extra: int = 0) -> int:
    return sum(filter(None, parts)) + extra


@agent
async def echo(value: object = None) -> object:
    return value


def squares(count, **keys):
    return [
        task(numbers, params={"count": count}),
        task(square, for_each={"n": "numbers.values"}, **keys),
        task(total, inputs={"parts": "square"}),
    ]


@pytest.fixture
async def mesh(host):
    return await host(numbers, square, total, echo)


@pytest.mark.parametrize("count", [0, 1, 12])
async def test_for_each_yields_its_items_outputs_in_order(mesh, count):
    run = await mesh.run(plan=plan(*squares(count)))
    assert run.task("square").output == [n * n for n in range(count)]
    assert run.task("total").output == sum(n * n for n in range(count))


async def test_a_skipped_item_is_null_and_listed(mesh):
    run = await mesh.run(plan=plan(*squares(15, on_failure="skip")))
    shown = run.task("square").to_dict()
    assert (run.state, shown["skipped_items"], shown["output"][12:]) == (
        "done",
        [13],
        [144, None, 196],
    )


async def test_a_failed_item_fails_the_run_and_cancels_the_rest(mesh):
    run = await mesh.run(plan=plan(*squares(15)))
    assert run.error == 'Task "square[13]" failed: Thirteen is unlucky.'
    assert states(run) == {"numbers": "done", "square": "failed", "total": "cancelled"}


async def test_for_each_refuses_lists_of_different_lengths(mesh):
    run = await mesh.run(
        plan=plan(
            task(echo, "a", params={"value": [[1], [2]]}),
            task(echo, "b", params={"value": [1]}),
            task(total, for_each={"parts": "a", "extra": "b"}),
        )
    )
    assert "differ in length" in run.error


async def test_a_skip_spreads_to_tasks_that_need_the_output_but_not_to_others(mesh):
    run = await mesh.run(
        plan=plan(
            numbers,
            task(square, "few", params={"n": 2}, when={"numbers.route": "few"}),
            task(square, "many", params={"n": 3}, when={"numbers.route": "many"}),
            task(square, "needs", inputs={"n": "few"}),
            task(total, "optional", params={"parts": [1]}, inputs={"extra": "few"}),
            task(total, "either", inputs={"parts": ["few", "many"]}),
            task(echo, "later", after=["few"]),
        )
    )
    assert [key for key, state in states(run).items() if state != "done"] == ["few", "needs"]
    assert (run.task("optional").output, run.task("either").output) == (1, 9)
    assert run.task("few").to_dict()["skip_reason"] == 'numbers.route is "many", not "few".'


async def test_a_task_starts_as_soon_as_its_own_inputs_are_ready(host):
    released = asyncio.Event()

    @agent
    async def slow() -> None:
        await released.wait()

    @agent
    async def release() -> None:
        released.set()

    mesh = await host(slow, echo, release)
    run = await mesh.run(plan=plan(slow, echo, task(release, after=["echo"])))
    assert run.state == "done"


async def test_after_orders_tasks_that_share_no_data(host):
    order = []

    @agent
    async def note(name: str) -> None:
        order.append(name)

    tasks = [
        task(note, a, params={"name": a}, after=list(b))
        for a, b in zip("abc", ["b", "c", ""], strict=True)
    ]
    await (await host(note)).run(plan=plan(*tasks))
    assert order == ["c", "b", "a"]


async def test_integers_and_text_arrive_intact(mesh):
    value = {"big": 2**70 + 1, "text": '销售 \u0000 "x"', "float": 1.0}
    run = await mesh.run(
        plan=plan(task(echo, "a", params={"value": value}), task(echo, inputs={"value": "a"}))
    )
    assert repr(run.task("echo").output) == repr(value)


async def test_a_large_output_becomes_a_reference_and_still_feeds_when_and_for_each(host):
    class Pages(BaseModel):
        route: str
        pages: list[str]

    @agent
    async def book() -> Pages:
        return Pages(route="long", pages=["x" * 100_000 + str(n) for n in range(40)])

    @agent
    async def last(page: str) -> str:
        return page[-50_000:] + page[-30_000:]

    @agent
    async def measure(pages: list[str], whole: Pages) -> list[int]:
        return [sum(map(len, pages)), len(whole.pages), int(pages[-1][-2:])]

    mesh = await host(book, last, measure)
    run = await mesh.run(
        plan=plan(
            book,
            task(last, for_each={"page": "book.pages"}, when={"book.route": "long"}),
            task(measure, inputs={"pages": "last", "whole": "book"}),
        )
    )
    assert run.task("measure").output == [40 * 80_000, 40, 39]
    assert run.task("book").output["summary"].startswith("4,000,2")
    assert (await mesh.output(run, "book"))["pages"][39].endswith("x39")


async def test_a_join_past_the_batch_size_spills_and_the_run_object_pages(host):
    @agent(max_concurrency=64)
    async def pad(n: int) -> str:
        return str(n).ljust(60_000)

    @agent
    async def lengths(parts: list[str]) -> list[int]:
        return [len(parts), int(parts[-1])]

    mesh = await host(numbers, pad, lengths)
    run = await mesh.run(
        plan=plan(
            task(numbers, params={"count": 1200}),
            task(pad, for_each={"n": "numbers.values"}),
            task(lengths, inputs={"parts": "pad"}),
        )
    )
    assert run.task("lengths").output == [1200, 1199]
    assert [int(part) for part in await mesh.output(run, "pad")] == list(range(1200))


async def test_a_fan_out_past_the_limit_is_refused_by_name(mesh):
    run = await mesh.run(plan=plan(*squares(100_001)))
    assert "past the limit of 100,000 items" in run.error


async def test_a_wide_run_does_not_starve_a_small_one(host):
    served = []

    @agent(max_concurrency=2)
    async def work(n: int) -> None:
        served.append(n)

    mesh = await host(numbers, work)
    wide = await mesh.start(
        plan=plan(
            task(numbers, params={"count": 10_000}), task(work, for_each={"n": "numbers.values"})
        )
    )
    await until(mesh, wide, "task_expanded")
    small = await mesh.run(plan=plan(task(work, params={"n": -1})))
    await mesh.cancel(wide.run_id)
    assert small.state == "done"
    assert served.index(-1) < 5000


async def test_a_repeated_request_id_returns_the_run_and_other_content_is_refused(host):
    calls = []

    @agent
    async def count(n: int) -> None:
        calls.append(n)

    mesh = await host(count)
    once = plan(task(count, params={"n": 1}))
    runs = await asyncio.gather(*(mesh.run(plan=once, request_id="nightly") for _ in range(3)))
    runs.append(await mesh.run(plan=once, request_id="nightly"))
    assert ({(run.run_id, run.state) for run in runs}, calls) == ({(runs[0].run_id, "done")}, [1])
    with pytest.raises(Conflict, match="taken by run"):
        await mesh.run(plan=plan(task(count, params={"n": 2})), request_id="nightly")


async def test_a_bad_plan_leaves_no_run(mesh):
    with pytest.raises(Refused, match="cycle"):
        await mesh.run(plan=plan(task(echo, after=["echo"])))
    assert await mesh.runs() == []


async def test_watchers_get_every_event_once_from_any_cursor(mesh):
    run = await mesh.start(plan=plan(*squares(3)))
    live = [event async for event in mesh.events(run.run_id)]
    assert [event.cursor for event in live] == list(range(1, len(live) + 1))
    assert (live[0].event, live[-1].data["state"]) == ("run_started", "done")
    for cursor in (1, 4, len(live)):
        assert [event async for event in mesh.events(run.run_id, cursor=cursor)] == live[cursor:]


async def test_watchers_see_progress_and_the_log_keeps_an_agents_lines(host):
    seen = asyncio.Event()

    @agent
    async def busy(ctx: Context) -> None:
        ctx.log("Reading", rows=3)
        while not seen.is_set():
            ctx.progress("Halfway", 0.5)
            await asyncio.sleep(0.01)

    mesh = await host(busy)
    run = await mesh.start(plan=plan(busy))
    progress = await until(mesh, run, "progress")
    seen.set()
    line = await until(mesh, run, "log")
    assert (progress.message, progress.fraction) == ("Halfway", 0.5)
    assert (line.task_id, line.message, line.data) == ("busy", "Reading", {"rows": 3})


async def test_two_tasks_that_deliver_one_name_lose_neither_file(host, tmp_path):
    @agent
    async def write(n: int, ctx: Context) -> None:
        ctx.deliver("out.txt", str(n))

    mesh = await host(numbers, write)
    await mesh.run(plan=plan(numbers, task(write, for_each={"n": "numbers.values"})), out="out")
    assert [(tmp_path / f"out/write-{n}/out.txt").read_text() for n in range(3)] == ["0", "1", "2"]


async def test_a_retry_keeps_the_old_files_until_there_are_new_ones(host, tmp_path):
    @agent
    async def write(ctx: Context) -> None:
        if ctx.attempt == 2:
            await ctx.ask("go", "Go on?")
        ctx.deliver("out.txt", str(ctx.attempt))

    mesh = await host(write)
    run = await mesh.run(plan=plan(write))
    for steer, state, text in [
        (lambda: mesh.retry(run.run_id, from_task="write"), "blocked", "1"),
        (lambda: mesh.cancel(run.run_id), "cancelled", "1"),
        (lambda: mesh.retry(run.run_id), "done", "3"),
    ]:
        await steer()
        assert (await mesh.wait(run.run_id, out=state)).state == state
        assert (tmp_path / state / "out.txt").read_text() == text


@pytest.mark.parametrize(
    ("key", "readable"),
    [(Key("items"), True), (Key("items", consume_once=True), False)],
)
async def test_readers_get_a_key_without_wiring_whatever_its_life(host, key, readable):
    @agent(writes=key)
    async def write() -> list[int]:
        return [1, 2]

    @agent(reads=["items"])
    async def read(items: list[int]) -> int:
        return sum(items)

    mesh = await host(write, read)
    run = await mesh.run(plan=plan(task(read, "first"), write, task(read, "second", approval=True)))
    assert await mesh.read_key(run, "items") == [1, 2]
    await mesh.approve(run.run_id)
    run = await mesh.wait(run.run_id)
    assert (run.task("first").output, run.task("second").output) == (3, 3)
    if readable:
        assert await mesh.read_key(run, "items") == [1, 2]
    else:
        with pytest.raises(NotFound, match="expired or been consumed"):
            await mesh.read_key(run, "items")


async def test_a_single_command_reports_a_journal_that_cannot_be_written(mesh, tmp_path):
    with closing(sqlite3.connect(tmp_path / "home/journal.sqlite")) as journal:
        journal.execute("DROP TABLE events")
    with pytest.raises(AgencyError, match=r"Cannot write to .*journal\.sqlite"):
        await mesh.run(plan=plan(echo))
