"""Runs that each format left blocked in mid-task go on, and repeat no effect."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from agency_services.orchestrator.journal.protocol import FORMAT
from agency_services.orchestrator.journal.sqlite import SqliteJournal
from agency_services.orchestrator.v1.events_pb2 import EventBatch
from tests.plans import answered
from tests.stored import waiting_team


@pytest.fixture(params=range(1, FORMAT + 1))
def version(request):
    return request.param


@pytest.fixture
async def stored(version, host, tmp_path, monkeypatch):
    """The mesh, and its runs by their first task. The journal counts as the original."""
    (home := tmp_path / "home").mkdir()
    with closing(sqlite3.connect(home / "journal.sqlite")) as journal:
        journal.executescript((Path(__file__).parent / f"format-{version}/waiting.sql").read_text())
        (first,) = journal.execute("SELECT batch FROM events ORDER BY run, cursor").fetchone()

    async def incarnation(self):
        return EventBatch.FromString(first).events[0].run_started.incarnation

    monkeypatch.setattr(SqliteJournal, "incarnation", incarnation)
    waiting_team.effects.clear()
    mesh = await host(waiting_team)
    runs = [await mesh.get(listed.run_id) for listed in await mesh.runs()]
    return mesh, {run.tasks[0].task_id: run for run in runs}


async def test_a_conversation_goes_on_from_the_call_that_was_approved(stored):
    (mesh, runs), model = stored, waiting_team.use_model(["You are refunded."])
    run = await answered(mesh, runs["support"], "approve")
    assert (run.tasks[0].output, len(model.prompts)) == ("You are refunded.", 1)
    assert waiting_team.effects == ["refund 90"]


async def test_an_agent_that_acted_and_then_asked_does_not_act_again_unasked(stored):
    mesh, runs = stored
    run = await answered(mesh, runs["deploy"], "yes")
    assert (run.waiting[0].kind, waiting_team.effects) == ("effect", [])


async def test_a_key_whose_author_set_no_ttl_is_read_however_late(stored, monkeypatch):
    monkeypatch.setattr("time.time_ns", lambda: 4_000_000_000 * 10**9)
    mesh, runs = stored
    assert (await answered(mesh, runs["quote"], "approve")).task("buy").output == 40


@pytest.mark.parametrize("version", range(2, FORMAT + 1))
async def test_steps_are_replayed_and_undone(stored):
    mesh, runs = stored
    await mesh.answer(run_id := runs["trip"].run_id, "yes")
    while (run := await mesh.get(run_id)).tasks[0].attempts < 2 or not run.tasks[0].wake_at:
        pass
    assert (run.tasks[0].wake_at[:10], run.task("trip.1").attempts) == ("2100-01-01", 1)
    await mesh.cancel(run_id)
    assert (await mesh.wait(run_id)).state == "cancelled"
    assert waiting_team.effects == ["cancel SEAT 1 AT 40 seat 1 at 40"]
