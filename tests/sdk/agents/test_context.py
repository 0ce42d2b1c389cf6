import math
import tempfile
from pathlib import Path

import pytest

from agency import Context, File, agent
from tests.plans import plan


async def test_a_delivered_path_may_be_reused_and_removed(host):
    @agent(retries=0)
    def draw(ctx: Context) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for name in "ab":
                (page := Path(folder, "page")).write_text(name)
                ctx.deliver(f"{name}.txt", page)

    run = await (await host(draw)).run(plan=plan(draw), out="out")
    assert [Path(file).read_text() for file in run.files] == ["a", "b"]


@pytest.mark.parametrize("size", [1, 9_000_000])
async def test_a_file_that_changed_after_it_was_named_is_never_stored(host, size):
    @agent(retries=0)
    def draw(ctx: Context) -> File:
        (page := ctx.scratch / "page").write_text("a" * size)
        file = File.from_path(page)
        page.write_text("b" * size)
        return file

    run = await (await host(draw)).run(plan=plan(draw))
    assert run.state == "failed"
    assert "page changed after" in run.error


async def test_any_value_can_be_logged(host):
    @agent(retries=0)
    def note(ctx: Context) -> None:
        ctx.log(ValueError("odd"), thing=object(), ratio=math.nan, raw=b"\xff")

    assert (await (await host(note)).run(plan=plan(note))).state == "done"


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda ctx: ctx.ask_sync("go", "Go on?", "yes"), "a list of texts"),
        (lambda ctx: ctx.ask_sync("year", "Which year?", [2020, 2021]), "a list of texts"),
        (lambda ctx: ctx.deliver("a.json", {"a": 1}), "Deliver text, bytes"),
    ],
)
async def test_a_misused_context_says_what_to_give_and_is_not_retried(host, act, message):
    @agent
    def work(ctx: Context) -> None:
        act(ctx)

    run = await (await host(work)).run(plan=plan(work))
    assert (run.state, run.tasks[0].attempts) == ("failed", 1)
    assert message in run.error
