from pathlib import Path

import pytest

TEAM = '''
from agency import agent

@agent
def shout(text: str) -> str:
    """Shout."""
    return text.upper()
'''
ADD = ("schedule", "add", "--plan", "plan.yaml", "--agents", "team.py")


@pytest.fixture(autouse=True)
def files(isolated):
    Path("team.py").write_text(TEAM)
    Path("plan.yaml").write_text("tasks: [{id: shout, capability: shout}]")
    Path("notes.txt").write_text("hello")


def test_a_schedule_is_kept_with_no_mesh_up_and_says_that_it_cannot_run(agency):
    added = agency(*ADD, "weekly", "0 8 * * MON", "-i", "notes.txt", "--timezone", "Asia/Tokyo")
    assert added.out.startswith("Added weekly. Its next tick is Mon ")
    assert added.out.endswith(" 08:00 Asia/Tokyo.\n")
    assert "No mesh is running" in added.err
    assert "agency up --agents team.py" in added.err
    assert agency("schedule", "pause", "weekly").out == "Paused weekly.\n"
    assert "paused" in agency("schedule", "list").out
    assert agency("schedule", "resume", "weekly", "--json").json["paused"] is False
    assert 'Did you mean "weekly"' in agency("schedule", "remove", "weekley").err
    assert agency("schedule", "remove", "weekly").status == 0
    assert agency("schedule", "list", "--json").json == []


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["a", "every day", "-i", "notes.txt"], "no cron expression"),
        (["a b", "0 8 * * *", "-i", "notes.txt"], "name is up to 64"),
        (["a", "0 8 * * *", "-i", "notes.txt", "--timezone", "Mars"], "no time zone"),
        (["a", "0 8 * * *", "-i", "-"], "read anew"),
        (["a", "0 8 * * *", "-i", "http://127.0.0.1:1/a.csv"], "fetches no URL"),
        (["a", "0 8 * * *"], "needs the input text"),
    ],
)
def test_what_could_not_run_is_refused(agency, words, cause):
    refused = agency(*ADD, *words)
    assert (refused.status, cause in refused.err) == (2, True), refused.err
