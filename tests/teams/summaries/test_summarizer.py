from pathlib import Path

import pytest

from agency import TaskError
from agency.testing import run_agent, run_team
from agency_teams.summaries import summarize_text


async def test_a_goal_gets_the_opening_and_the_sentence_in_focus():
    filler = " ".join(f"Depot {n} shipped its crates on time." for n in range(200))
    Path("year.txt").write_text(f"A calm year. {filler} Refunds rose to 4.5 percent. Bye.")
    run = await run_team(
        [summarize_text],
        "summarize this text",
        inputs=Path("year.txt"),
        params={"characters": 100, "focus": "refunds"},
    )
    summary = run.tasks[0].output["summary"]
    assert summary.startswith("A calm year.")
    assert "[…] Refunds rose to 4.5 percent." in summary
    assert len(summary) <= 100


async def test_an_empty_text_is_refused():
    with pytest.raises(TaskError, match="empty"):
        await run_agent(summarize_text, text=" ")
