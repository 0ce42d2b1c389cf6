"""Two orchestrators on one journal, in this process, under a clock that the tests set."""

import asyncio
import secrets
from contextlib import AsyncExitStack
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from agency import Context, File, Mesh, agent
from agency._rpc.connection import Connection
from agency.errors import Conflict, NotAllowed, NotFound, Refused
from agency.settings import load_settings
from agency.v1 import access_pb2, token_pb2
from agency_registry.store import MemoryStore
from agency_services.orchestrator.driver.alerts import Alerts
from agency_services.orchestrator.driver.dependencies import Dependencies
from agency_services.orchestrator.journal.database_passwords import DatabasePasswords
from agency_services.orchestrator.journal.postgres.journal import PostgresJournal
from agency_services.orchestrator.journal.sqlite import SqliteJournal
from agency_services.orchestrator.schedules import service, table, ticker
from agency_services.process import Process
from agency_services.workspace.folder import FolderStore

HOUR = 3_600_000
EIGHT = round(datetime.fromisoformat("2026-01-05T08:00+08").timestamp() * 1000)


@agent
async def report(ctx: Context, source: File | None = None, ask: bool = False) -> str:
    """Read a file."""
    if ask:
        await ctx.ask("go", "Go on?")
    return source.read_text() if source else ctx.submitter


DAILY = {"plan": {"tasks": [{"id": "report", "capability": "report"}]}, "timezone": "Asia/Shanghai"}


@pytest.fixture(params=["sqlite", "postgres"])
def url(request):
    return request.getfixturevalue("database_url") if request.param == "postgres" else None


@pytest.fixture
async def world(url, tmp_path, monkeypatch):
    world = SimpleNamespace(now=EIGHT - HOUR, alerts=[], clients=[])
    for module in service, ticker:
        monkeypatch.setattr(module, "now_ms", lambda: world.now)
    monkeypatch.setattr(ticker, "_POLL_SECONDS", 0.01)
    monkeypatch.setattr(Alerts, "post", lambda _, body, run=None: world.alerts.append(body))
    token, settings = secrets.token_hex(16), load_settings()
    async with AsyncExitStack() as stack:
        shared = f"unix:{tmp_path}/0"
        for number in range(2):
            process, socket = Process(token, embedded=True), f"unix:{tmp_path}/{number}"
            stack.push_async_callback(process.stop)
            process.server.listen(socket)
            rest = process.connections[shared]
            if not number:
                process.add_registry(MemoryStore())
                process.add_workspace(FolderStore(tmp_path / "workspace"))
                process.add_verifier(shared)
                process.add_executor([report], settings, shared, lambda rest=rest: rest)
            passwords = DatabasePasswords(None, token)
            needs = Dependencies(
                socket, process.credentials, *[rest] * 4, settings, passwords, True
            )
            journal = (
                await PostgresJournal.open(url, socket) if url else SqliteJournal(tmp_path, socket)
            )
            process.add_orchestrator(journal, needs, relays=number > 0)
            await process.start()
            world.clients.append(Mesh(connection := Connection(socket, token)))
            stack.push_async_callback(connection.close)
        world.table = table.ScheduleTable(journal)
        yield world


async def tick(world, hours):
    """Move the clock to so many hours after the first tick, and wait for what is due."""
    world.now = EIGHT + hours * HOUR
    mesh = world.clients[0]
    while any(
        not each.paused and each.message.next_at_ms <= world.now
        for each in await mesh.schedules.list()
    ):
        await asyncio.sleep(0.01)
    return [await mesh.get(run.run_id, wait=True) for run in reversed(await mesh.runs())]


async def submitter(world, name):
    admin = world.clients[0].connection
    principal = token_pb2.Principal(name=name, roles=[access_pb2.ROLE_SUBMIT])
    made = await admin.call(
        admin.tokens.CreateToken, token_pb2.CreateTokenRequest(principal=principal)
    )
    return Mesh(admin.with_token(made.token))


async def test_each_tick_starts_one_run_on_the_file_as_it_is_then(world):
    Path("day.txt").write_text("Sunday")
    added = await world.clients[1].schedules.add(
        "daily", "0 8 * * *", inputs={"source": "day.txt"}, **DAILY
    )
    assert (added.next_at, added.dormant) == ("2026-01-05T00:00:00.000+00:00", False)
    for hours, day in [(0, "Monday"), (24, "Tuesday"), (24 * 5 + 3, "Saturday")]:
        Path("day.txt").write_text(day)
        runs = await tick(world, hours)
    assert [run.tasks[0].output for run in runs] == ["Monday", "Tuesday", "Saturday"]
    assert world.alerts == []

    Path("day.txt").unlink()
    assert len(await tick(world, 24 * 6)) == 3
    [schedule] = await world.clients[0].schedules.list()
    assert "finds no file" in schedule.problem
    assert schedule.last_run.run_id == runs[-1].run_id


async def test_a_tick_whose_orchestrator_died_is_taken_up_and_not_run_twice(world):
    await world.clients[0].schedules.add("daily", "0 8 * * *", **DAILY)
    row = await world.table.get("admin", "daily")
    assert await world.table.claim(row, EIGHT)
    assert await world.table.claim(row, EIGHT) is None
    assert len(await tick(world, 1)) == 1
    await world.table.set_next(row, EIGHT)  # as if it had died before it could note the tick
    assert (len(await tick(world, 2)), world.alerts) == (1, [])


async def test_an_unfinished_run_is_not_overlapped_and_a_pause_is_not_made_up_for(world):
    mesh = world.clients[0]
    await mesh.schedules.add("daily", "0 8 * * *", params={"ask": True}, **DAILY)
    await tick(world, 0)
    [run] = await tick(world, 24)
    while not world.alerts:
        await asyncio.sleep(0.01)
    [alert] = world.alerts
    assert (alert["event"], alert["schedule"], alert["run_id"]) == ("skipped", "daily", run.run_id)
    await mesh.cancel(run.run_id)
    await mesh.schedules.pause("daily")
    await tick(world, 49)
    await mesh.schedules.resume("daily")
    assert len(await tick(world, 50)) == 1
    assert len(await tick(world, 72)) == 2
    assert (await mesh.schedules.remove("daily")).problem is None
    assert len(await tick(world, 96)) == 2


async def test_it_runs_with_its_creators_current_rights(world):
    ana, bo, admin = await submitter(world, "ana"), await submitter(world, "bo"), world.clients[0]
    for _ in range(2):
        await ana.schedules.add("daily", "0 8 * * *", **DAILY)
    with pytest.raises(Conflict):
        await ana.schedules.add("daily", "0 9 * * *", **DAILY)
    Path("day.txt").write_text("Sunday")
    with pytest.raises(Refused, match="only for the admin"):
        await ana.schedules.add("file", "0 8 * * *", inputs={"source": "day.txt"}, **DAILY)
    assert await bo.schedules.list() == []
    with pytest.raises(NotFound):
        await bo.schedules.remove("daily")
    with pytest.raises(NotAllowed):
        await bo.schedules.pause("daily", submitter="ana")
    [run] = await tick(world, 0)
    assert run.tasks[0].output == "ana"
    with pytest.raises(NotFound):
        await bo.run(after=run, **DAILY)

    revoke = token_pb2.RevokeTokenRequest(id="ana")
    await admin.connection.call(admin.connection.tokens.RevokeToken, revoke)
    assert len(await tick(world, 24)) == 1
    assert "no longer has a token" in (await admin.schedules.list())[0].problem
