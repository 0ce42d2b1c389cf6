"""`after=`: what a run inherits from the one that it follows, and what its agents see of it."""

from pathlib import Path

import pytest

from agency import Context, File, Refused, agent
from agency.errors import NotFound


@agent
async def read(source: File, ctx: Context, sheet: str = "first", period: str = "") -> dict:
    """Read a file."""
    column = await ctx.ask("column", "Which column?", ["net", "gross"])
    ctx.deliver("query.yaml", f"asked: {ctx.goal.text}")
    return {"text": source.read_text(), "sheet": sheet, "column": column, "period": period}


@agent
async def reread(files: list[File], ctx: Context, sheet: str = "first") -> list:
    """Read files under another name."""
    return [[file.name for file in files], sheet]


@agent(effects=True, idempotent=True)
async def send(found: dict, ctx: Context, to: str = "nobody") -> list:
    """Send what was read."""
    return [to, await ctx.ask("column", "Send which column?", ["net", "gross"])]


@agent
async def recall(ctx: Context) -> list:
    """Tell the earlier turns."""
    files = [file for turn in ctx.history for file in turn.files.values()]
    await ctx.workspace.fetch(*files)
    turns = [[turn.goal, turn.state, turn.capabilities, turn.result] for turn in ctx.history]
    return [turns, [file.read_text() for file in files]]


@agent
async def forward(source: File, ctx: Context, to: str = "nobody") -> list:
    """Read a file, and have it sent."""
    await ctx.ask("sure", "Send it?")
    return await ctx.call(send, found={}, to=to)


def plan(*capabilities):
    tasks = [{"id": name, "capability": name} for name in capabilities]
    if "send" in capabilities:
        tasks[-1]["inputs"] = {"found": "read"}
    return {"tasks": tasks}


@pytest.fixture
async def mesh(host):
    Path("a.csv").write_text("A")
    Path("b.csv").write_text("B")
    return await host(read, reread, send, recall, forward)


async def first_run(mesh, *capabilities, **params):
    run = await mesh.run("one", plan=plan(*capabilities), inputs="a.csv", params=params)
    while run.state == "blocked":
        await mesh.answer(run.run_id, "net")
        run = await mesh.wait(run.run_id)
    assert run.state == "done"
    return run


async def test_it_inherits_what_reads_the_data_and_nothing_about_effects(mesh):
    first = await first_run(mesh, "read", "send", sheet="Q3", to="boss")
    run = await mesh.run("two", plan=plan("read", "send"), after=first)
    assert run.task("read").output == {"text": "A", "sheet": "Q3", "column": "net", "period": ""}
    assert [request.question for request in run.waiting] == ["Send which column?"]
    await mesh.answer(run.run_id, "gross")
    run = await mesh.wait(run.run_id)
    assert run.task("send").output == ["nobody", "gross"]
    assert run.to_dict()["after"] == first.run_id


async def test_a_reader_that_had_something_sent_passes_on_neither_answer_nor_parameter(mesh):
    await first_run(mesh, "forward", to="boss")
    run = await mesh.run(plan=plan("forward"), after="last")
    assert [request.question for request in run.waiting] == ["Send it?"]
    assert not (await mesh.get(run.run_id)).message.origin.parameters


async def test_its_own_words_win_and_are_passed_on(mesh):
    await first_run(mesh, "read", sheet="Q3", period="2016")
    own = {"inputs": "b.csv", "params": {"sheet": "Q4", "answer.column": "gross"}}
    wanted = {"text": "B", "sheet": "Q4", "column": "gross", "period": ""}
    run = await mesh.run("And in 2017?", plan=plan("read"), after="last", **own)
    assert run.task("read").output == wanted
    assert (await mesh.run("three", plan=plan("read"), after="last")).task("read").output == wanted


async def test_data_passes_through_a_turn_without_use_for_it_to_another_team(mesh):
    await first_run(mesh, "read", sheet="Q3")
    assert (await mesh.run("two", plan=plan("recall"), after="last")).state == "done"
    run = await mesh.run("three", plan=plan("reread"), after="last")
    assert run.task("reread").output == [["a.csv"], "Q3"]


async def test_agents_see_the_earlier_turns_and_read_their_files(mesh):
    first = await first_run(mesh, "read")
    await mesh.run("two", plan=plan("read"), after="last")
    run = await mesh.run("three", plan=plan("recall"), after="last")
    turns = [[goal, "done", ["read"], first.task("read").output] for goal in ("one", "two")]
    assert run.task("recall").output == [turns, ["asked: one", "asked: two"]]
    again = await mesh.run("three", plan=plan("recall"), rerun_of=run.run_id)
    assert again.task("recall").output == run.task("recall").output
    assert (await mesh.run(plan=plan("recall"))).task("recall").output == [[], []]


async def test_without_cell_values_the_turns_hold_no_output(host):
    Path("agency.yaml").write_text("models: {cell_values: false}")
    Path("a.csv").write_text("A")
    mesh = await host(read, recall)
    await first_run(mesh, "read")
    run = await mesh.run("two", plan=plan("recall"), after="last")
    assert run.task("recall").output[0] == [["one", "done", ["read"], None]]


async def test_a_repeated_request_gets_its_run_though_last_has_moved(mesh):
    await first_run(mesh, "read")
    asked = {"plan": plan("recall"), "after": "last", "request_id": "once"}
    assert (await mesh.run(**asked)).run_id == (await mesh.run(**asked)).run_id


async def test_what_cannot_be_followed_is_refused(mesh):
    with pytest.raises(NotFound, match="no run to follow"):
        await mesh.run(plan=plan("recall"), after="last")
    with pytest.raises(NotFound, match="There is no run"):
        await mesh.run(plan=plan("recall"), after="abcdef")
    await mesh.run(plan=plan("recall"), dry_run=True)
    with pytest.raises(Refused, match="was a dry run"):
        await mesh.run(plan=plan("recall"), after="last")
