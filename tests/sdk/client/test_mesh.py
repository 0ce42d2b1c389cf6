import asyncio
import socket
from pathlib import Path

import pytest

from agency import Context, agent, connect
from agency._client import mesh as client
from agency.errors import Conflict, NotFound, Refused, Unavailable


@agent(writes="numbers")
async def numbers(count: int) -> list[int]:
    return list(range(count))


@agent(max_concurrency=64)
async def pad(number: int, width: int = 1) -> str:
    return str(number).zfill(width)


@agent
async def greet(ctx: Context, name: str = "") -> str:
    name = name or await ctx.ask("name", "Who?")
    ctx.deliver("greeting.txt", f"Hello {name}")
    return name


def plan(capability, **task):
    return {"tasks": [{"id": "only", "capability": capability, **task}]}


def fan_out(count, width):
    return {
        "tasks": [
            {"id": "list", "capability": "numbers", "params": {"count": count}},
            {"id": "each", "capability": "pad", "for_each": {"number": "list"}}
            | {"params": {"width": width}},
        ]
    }


@pytest.fixture
async def mesh():
    async with connect(agents=[numbers, pad, greet], installed=False) as mesh:
        yield mesh


async def test_a_run_saves_its_files_in_a_folder_of_its_own(mesh):
    run = await mesh.run(plan=plan("greet"), params={"name": "Ann"})
    assert (run.state, run.task("only").output) == ("done", "Ann")
    assert run.files == [f"agency-runs/{run.run_id}/greeting.txt"]
    assert Path(run.files[0]).read_text() == "Hello Ann"


async def test_a_run_without_files_makes_no_folder_but_clears_an_earlier_run_s(mesh):
    await mesh.run(plan=plan("numbers"), params={"count": 1}, out="out")
    assert not Path("out").exists()
    await mesh.run(plan=plan("greet"), params={"name": "Ann"}, out="out")
    await mesh.run(plan=plan("numbers"), params={"count": 1}, out="out")
    assert not Path("out/greeting.txt").exists()


async def test_a_blocked_run_goes_on_once_answered(mesh):
    run = await mesh.run(plan=plan("greet"))
    assert (run.state, [request.question for request in run.waiting]) == ("blocked", ["Who?"])
    await mesh.answer(run.run_id, "Bo")
    assert (await mesh.wait(run.run_id, out="out")).files == ["out/greeting.txt"]


async def test_a_request_id_gives_one_run_even_to_concurrent_calls(mesh):
    def start(count):
        return mesh.run(plan=plan("numbers"), params={"count": count}, request_id="monday")

    runs = await asyncio.gather(*(start(1) for _ in range(5)))
    assert [(run.run_id, run.state) for run in runs] == [(runs[0].run_id, "done")] * 5
    with pytest.raises(Conflict):
        await start(2)


async def test_large_outputs_come_back_whole(mesh):
    run = await mesh.run(plan=plan("numbers"), params={"count": 30_000})
    assert "summary" in run.task("only").output
    assert await mesh.output(run, "only") == list(range(30_000))
    assert await mesh.read_key(run, "numbers") == list(range(30_000))


async def test_items_past_one_page_come_back_in_order(mesh):
    run = await mesh.run(plan=fan_out(120, 40_000))
    assert [int(text[-5:]) for text in await mesh.output(run, "each")] == list(range(120))
    items = await mesh.items(run.run_id, "each")
    assert [item.task_id for item in items] == [f"each[{index}]" for index in range(120)]


async def test_events_can_be_read_from_any_cursor(mesh):
    run = await mesh.start(plan=fan_out(3, 1))
    events = [event async for event in mesh.events(run.run_id)]
    done = {event.task_id for event in events if event.task_state == "done"}
    assert done == {"list", "each", "each[0]", "each[1]", "each[2]"}
    cursor = events[3].cursor
    later = [event async for event in mesh.events(run.run_id, cursor=cursor, follow=False)]
    assert later == [event for event in events if event.cursor > cursor]


async def test_runs_are_listed_newest_first(mesh):
    ids = [
        (await mesh.run(plan=plan(c), params=p)).run_id
        for c, p in [("greet", {}), ("numbers", {"count": 1})]
    ]
    assert [run.run_id for run in await mesh.runs()] == ids[::-1]
    assert [run.run_id for run in await mesh.runs(limit=1)] == ids[1:]
    assert [run.run_id for run in await mesh.runs(state="blocked")] == ids[:1]


async def test_mistakes_are_named(mesh):
    with pytest.raises(Refused, match='Did you mean "blocked"'):
        await mesh.runs(state="block")
    with pytest.raises(NotFound):
        await mesh.get("0123456789")
    with pytest.raises(TypeError, match="parameters"):
        await mesh.run("goal", parameters={})


async def test_a_silent_server_is_reported(monkeypatch):
    monkeypatch.setattr(client, "_FIRST_CONTACT", 0)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        async with connect(address := f"127.0.0.1:{unused.getsockname()[1]}") as mesh:
            with pytest.raises(Unavailable, match=f"Nothing answers at {address}"):
                await mesh.runs()


@pytest.mark.parametrize(
    ("address", "token", "message"),
    [
        ("http://127.0.0.1:1", "", "HOST:PORT"),
        ("127.0.0.1:1", "sécret", "AGENCY_TOKEN"),
    ],
)
async def test_a_mistyped_address_or_token_is_refused(address, token, message):
    with pytest.raises(Refused, match=message):
        async with connect(address, token=token):
            pass
