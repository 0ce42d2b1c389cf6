"""A run stored in each journal format opens whole and goes on. Never regenerate a released one."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from agency_services.orchestrator.journal.protocol import FORMAT
from tests.stored import team


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
async def test_a_stored_run_opens_whole_and_goes_on(version, host, tmp_path):
    shutil.copytree(Path(__file__).with_name(f"format-{version}"), home := tmp_path / "home")
    with closing(sqlite3.connect(home / "journal.sqlite")) as journal:
        journal.executescript((home / "journal.sql").read_text())
    mesh = await host(team)
    [listed] = await mesh.runs()
    run = await mesh.get(listed.run_id)
    assert (run.state, run.waiting[0].question) == ("blocked", "Which unit?")
    assert [task.attempts for task in run.tasks] == [2, 1, 2, 2, 1]
    assert run.to_dict()["effects"] == [
        {"task_id": "split", "tool": "count_call", "outcome": "done"}
    ]
    assert "Longer." in "".join([event.message async for event in mesh.events(run.run_id)])

    await mesh.answer(run.run_id, "characters")
    run = await mesh.wait(run.run_id, out="out")
    assert run.task("finish").output == "characters: 80000"
    assert (tmp_path / "out/lengths.txt").read_text() == "[3, 3, 5]"
