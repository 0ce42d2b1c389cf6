"""Each example, run from a copy of its folder with the commands in examples/README.md."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

import pytest

from agency.testing import FakeModel, ToolCall, run_team
from tests.kit.tools.fixtures import mailbox  # noqa: F401

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def agency(*arguments):
    command = [sys.executable, "-m", "agency_cli", *arguments, "--json"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return json.loads(done.stdout)


@pytest.fixture
def stand_ins(monkeypatch):
    shutil.copytree(EXAMPLES / "new_users", ".", dirs_exist_ok=True)
    with subprocess.Popen([sys.executable, "stand_ins.py", "0"], stdout=-1, text=True) as api:
        monkeypatch.setenv("SEGMENTS_URL", api.stdout.readline().strip())
        yield
        api.kill()


def test_new_users_go_from_sql_to_mail_and_archive_unattended(stand_ins, mailbox):  # noqa: F811
    today = date.today()
    goal = "Report yesterday's new users by segment, send it to the growth team and archive it"
    options = ["-i", "@users", "--agents", "team.py", "-p", f"as_of={today}", "--out", "out"]
    for _ in range(2):
        run = agency("run", goal, *options, "--request-id", f"new-users-{today}")
        assert run["state"] == "done", run
    with closing(sqlite3.connect("users.db")) as db:
        count = "SELECT count(*), sum(id % 4 IN (1, 2)) FROM users WHERE date(signed_up) = ?"
        users, families = db.execute(count, [str(today - timedelta(days=1))]).fetchone()
    (message,) = mailbox.messages
    text = message.get_body(("plain",)).get_content()
    assert message["To"] == "growth@example.com"
    assert f"came to {users} " in text
    assert f"Families: {families}" in text
    (archived,) = Path("reports").glob("*/report.html")
    assert archived.read_bytes() == Path("out/report.html").read_bytes()


@pytest.mark.parametrize(
    ("amount", "decisions", "state"),
    [
        ("820", {"manager": "approve", "finance": "approve"}, "done"),
        ("820", {"manager": "approve", "finance": "reject"}, "failed"),
        ("45.50", {"manager": "approve"}, "done"),
    ],
)
def test_an_expense_is_paid_only_after_every_approval(amount, decisions, state):
    shutil.copytree(EXAMPLES / "expenses", ".", dirs_exist_ok=True)
    claim = ["-p", "employee=E-1042", "-p", f"amount={amount}", "-p", "purpose=Train tickets"]
    run = agency("run", "--plan", "plan.yaml", "--agents", "team.py", *claim)
    for approver, decision in decisions.items():
        (request,) = run["waiting"]
        assert request["task_id"] == approver
        assert request["content"]["claim"]["amount"] == amount
        assert not Path("payments").exists()
        run = agency(decision, run["run_id"])
    assert run["state"] == state
    assert len(list(Path().glob("payments/*"))) == (state == "done")


def test_a_team_in_one_file_is_planned_from_a_goal():
    team, notes = EXAMPLES / "meeting_team.py", EXAMPLES / "meeting.txt"
    goal = "List the action items of this meeting by owner"
    run = agency("run", goal, "-i", notes, "--agents", team, "--out", "out")
    assert "check_action_list" in [task["capability"] for task in run["tasks"]]
    assert Path("out/todo.txt").read_text().splitlines() == [
        "design: Finish the icons",
        "support: Write the help page",
        "support: Answer the open tickets",
    ]


async def test_a_yaml_agent_answers_from_a_database():
    with closing(sqlite3.connect("shop.db")) as db:
        db.executescript("CREATE TABLE orders AS SELECT 1200 AS amount UNION SELECT 34")
    query = "SELECT sum(amount) FROM orders"
    calls = [ToolCall("list_tables", {}), ToolCall("run_query", {"query": query})]
    model = FakeModel([*calls, {"answer": "See the query.", "query": query}])
    run = await run_team(
        [EXAMPLES / "analyst.yaml"],
        "Answer a question from the database",
        inputs="sqlite:///shop.db",
        params={"question": "What do the orders add up to?"},
        model=model,
    )
    assert run.tasks[0].output["query"] == query
    assert "1234" in model.prompts[2]


async def test_a_lead_sends_researchers_until_it_is_satisfied():
    rounds = [["Which product?", "What is wrong with it?"], ["Who made the seals?"], []]

    def reply(prompt):
        if "You lead researchers" in prompt:
            return {"open_questions": rounds.pop(0), "answer": "Norrflex's seals."}
        if "returns.txt" not in prompt:
            return ToolCall("search_notes", {"words": "kettle seals"})
        return {"answer": "The K2's lid leaks.", "sources": ["support.txt"]}

    run = await run_team(
        [EXAMPLES / "research_lead/team.py"],
        "Look into this question with a team of researchers",
        params={"question": "Why did returns rise?"},
        model=FakeModel(reply),
    )
    assert (run.tasks[0].output, rounds) == ("Norrflex's seals.", [])
    assert [(task.parent_id, task.state) for task in run.tasks[1:]] == [
        ("lead_research", "done")
    ] * 3


@pytest.mark.parametrize(
    ("days", "command", "state", "kept"),
    [
        ("3", ["answer", "paid", "--key", "payment"], "done", 2),
        ("3", ["cancel"], "cancelled", 0),
        ("0.000005", ["resume"], "failed", 0),
    ],
)
def test_a_booking_is_kept_only_if_it_is_paid_in_time(days, command, state, kept):
    options = ["-p", "traveller=Ann", "-p", f"days={days}", "--agents", EXAMPLES / "booking.py"]
    run = agency("run", "Book a trip", *options)
    while run["state"] == "blocked":
        assert len(list(Path("bookings").iterdir())) == 2
        run = agency(command[0], run["run_id"], *command[1:])
    assert (run["state"], len(list(Path("bookings").iterdir()))) == (state, kept)
    assert [effect["outcome"] for effect in run["effects"]] == ["done" if kept else "undone"] * 2
