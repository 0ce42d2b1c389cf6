"""Whole commands on a home that already holds many runs, with no mesh running."""

import json
import shutil
import sqlite3
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, closing
from functools import partial
from pathlib import Path

from agency_services.orchestrator.journal.checksums import sealed, unsealed
from mesh_cases.case import Case, Clock
from mesh_cases.interfaces import Cli
from mesh_cases.stage import TEAM, announced

_RUN = ("run", "shout the text", "--agents", TEAM, "-p", "text=hello")
_OLD_RUN = f"{2:016x}"
_COPIED = "submitter, fingerprint, trace_id, goal, state, error, format, cursor, epoch"
_RUNS = f"""
    WITH RECURSIVE copies(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM copies WHERE n < ?)
    INSERT INTO runs (run_id, created_at, updated_at, {_COPIED})
    SELECT printf('%016x', n), created_at, updated_at, {_COPIED} FROM copies, runs"""
_EVENTS = """
    INSERT INTO events SELECT number, first.cursor, renamed(batch, run_id)
    FROM runs CROSS JOIN events first WHERE first.run = 1 AND number > 1"""


def _renamed(run_id: bytes, batch: bytes, to: str) -> bytes:
    return sealed(unsealed(batch, "The first run").replace(run_id, to.encode()))


async def _filled(folder: Path, runs: int) -> Cli:
    """The runs are copies of a real one, with its events, each under an id of its own."""
    cli = Cli(folder / f"with-{runs}-runs")
    if not cli.folder.exists():
        cli.folder.mkdir()
        first = (await cli(*_RUN))["run_id"].encode()
        with closing(sqlite3.connect(cli.folder / "home/journal.sqlite")) as journal, journal:
            journal.create_function("renamed", 2, partial(_renamed, first))
            journal.execute(_RUNS, (runs,))
            journal.execute(_EVENTS)
    return cli


async def run(cli: Cli) -> None:
    assert (await cli(*_RUN))["tasks"][0]["output"] == "HELLO"


async def listing(cli: Cli) -> None:
    assert len(await cli("runs")) == 50


async def search(cli: Cli) -> None:
    assert [found["run_id"] for found in await cli("runs", "--search", _OLD_RUN)] == [_OLD_RUN]


async def show(cli: Cli) -> None:
    shown = await cli("show", _OLD_RUN)
    assert (shown["run_id"], shown["tasks"][0]["output"]) == (_OLD_RUN, "HELLO")


async def why(cli: Cli) -> None:
    assert [finding["kind"] for finding in (await cli("why", _OLD_RUN))["findings"]] == ["done"]


async def stats(cli: Cli) -> None:
    assert (await cli("stats"))["agents"]["shout"]["tasks"] == 100


async def keep_all(cli: Cli) -> None:
    assert (await cli("gc"))["runs"] == 0


async def _command(
    folder: Path, command: Callable[[Cli], Awaitable[None]], clock: Clock, runs: int
) -> None:
    cli = await _filled(folder, runs)
    with clock():
        await command(cli)


async def _start_up(folder: Path, clock: Clock, runs: int) -> None:
    cli = await _filled(folder, runs)
    async with AsyncExitStack() as stack:
        with clock():
            up = await cli.start("up", "--console", "127.0.0.1:0")
            said = await stack.enter_async_context(announced(up))
    assert json.loads(said)["service"] == "mesh"


async def _remove_all(folder: Path, clock: Clock, runs: int) -> None:
    cli = await _filled(folder, runs)
    with clock():
        removed = await cli("gc", "--older-than", "0s")
    assert removed["runs"] >= runs
    assert await cli("runs") == []
    shutil.rmtree(cli.folder)


def cases(folder: Path) -> Iterator[Case]:
    commands = {
        "`agency run`": run,
        "`agency runs`": listing,
        "`agency runs --search`": search,
        "`agency show`": show,
        "`agency why`": why,
        "`agency stats`": stats,
        "`agency gc`, with none due": keep_all,
    }
    works = {name: partial(_command, folder, command) for name, command in commands.items()}
    works["`agency up`, until it answers"] = partial(_start_up, folder)
    works["`agency gc`, with all due"] = partial(_remove_all, folder)
    for name, work in works.items():
        yield Case(name, "CLI", 10_000, "stored runs", work)
