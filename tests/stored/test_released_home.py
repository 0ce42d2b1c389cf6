"""A home that version 0.1 made opens whole, continues and passes its audits. Never regenerate it.

The archive holds that home, the report that each team delivered, a saved sales plan with its
data, the analyst's token, and the effects that `effects_team.py` had had by then.
"""

import csv
import re
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.stored import effects_team

FINISHED = {
    "sales": "1201b0ece38ef3de",
    "orders": "140bdff1e20f8f3f",
    "feedback": "55363b9685b6bf86",
    "research": "716914f02834626c",
}
ASKING, BETWEEN_EFFECTS, INTERRUPTED = "5ae88d15b11d5379", "ed645cf2503852f9", "8e2a9668920e4e30"
MADE_AT = b"1798909994893181309"  # the change time of its journal.created
TEAM = "--agents", effects_team.__file__


@pytest.fixture(autouse=True)
def released(isolated, tmp_path):
    with tarfile.open(Path(__file__).with_name("home-0.1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")


@pytest.fixture
def in_place(released):
    """A copy counts as a restored backup. This makes it the home itself, upgraded where it lies."""
    now = str(Path("home/journal.created").stat().st_ctime_ns).encode()
    with closing(sqlite3.connect("home/journal.sqlite")) as journal, journal:
        for row, batch in journal.execute("SELECT rowid, batch FROM events").fetchall():
            moved = batch.replace(MADE_AT, now)
            journal.execute("UPDATE events SET batch = ? WHERE rowid = ?", (moved, row))


def files(folder):
    found = (path for path in Path(folder).rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in found}


def monthly(folder):
    with Path(folder, "monthly.csv").open(encoding="utf-8-sig") as file:
        return {row["month"]: float(row["total"]) for row in csv.DictReader(file)}


def effects():
    return Path("effects.txt").read_text().splitlines()


def test_every_run_is_listed_in_its_state(agency):
    states = {run["run_id"]: run["state"] for run in agency("runs", "--json").json}
    unfinished = {ASKING: "blocked", BETWEEN_EFFECTS: "blocked", INTERRUPTED: "interrupted"}
    assert states == dict.fromkeys(FINISHED.values(), "done") | unfinished


@pytest.mark.parametrize("team", FINISHED)
def test_a_finished_run_gives_its_report_again_which_passes_its_audit(agency, team):
    assert agency("show", FINISHED[team], "--out", "again").status == 0
    assert files("again") == files(f"reports/{team}")
    assert agency("logs", FINISHED[team]).status == 0
    assert agency("audit", f"reports/{team}").out.startswith("Audit passed")

    report = Path("again/report.md")
    head, summary = report.read_text().split("\n## ", 1)
    changed = re.sub(r"\d", lambda digit: str((int(digit[0]) + 1) % 10), summary, count=1)
    report.write_text(f"{head}\n## {changed}")
    assert agency("audit", "again").status == 1


def test_a_report_passes_its_audit_against_its_file_alone(agency, monkeypatch):
    monkeypatch.setenv("AGENCY_HOME", str(Path("elsewhere").absolute()))
    assert agency("audit", "reports/sales", "-i", "sales.csv").out.startswith("Audit passed")


def test_a_runs_figures_can_be_compared(agency):
    compared = agency("compare", FINISHED["sales"], FINISHED["sales"], "--json").json
    assert compared["same_figures"] > 50


def test_a_sales_run_that_asked_a_question_goes_on(agency):
    done = agency("answer", ASKING, "day-first", "--out", "out")
    assert done.status == 0, done.err
    assert monthly("out")["2024-11"] == 2796
    assert agency("audit", "out").out.startswith("Audit passed")


def test_a_saved_sales_plan_gives_the_same_figures(agency):
    done = agency("run", "--plan", "sales-plan.yaml", "-i", "sales.csv", "--out", "out")
    assert done.status == 0, done.err
    assert monthly("out") == monthly("reports/sales")
    assert agency("audit", "out").out.startswith("Audit passed")


def test_a_run_blocked_between_two_effects_has_only_the_second(agency, in_place):
    done = agency("approve", BETWEEN_EFFECTS, *TEAM, "--json")
    assert done.output("book") == ["reserved 4A", "charged 40"]
    assert effects() == ["reserved 4A", "reserved 7C", "charged 40"]


def test_a_run_killed_between_two_effects_has_only_the_second(agency, in_place):
    done = agency("resume", INTERRUPTED, *TEAM, "--json")
    assert done.output("book") == ["reserved 7C", "confirmed 7C"]
    assert effects() == ["reserved 4A", "reserved 7C", "confirmed 7C"]


def test_in_a_copy_a_person_is_asked_whether_the_run_went_on_elsewhere(agency):
    [request] = agency("resume", INTERRUPTED, *TEAM, "--json").json["waiting"]
    assert request["kind"] == "effect"
    assert effects() == ["reserved 4A", "reserved 7C"]


def test_the_token_still_holds_its_role(agency, monkeypatch):
    monkeypatch.setenv("AGENCY_TOKEN", Path("token.txt").read_text().strip())
    assert agency("runs", "--json").json == []
    assert agency("approve", BETWEEN_EFFECTS).status == 2
    assert effects() == ["reserved 4A", "reserved 7C"]


def test_the_knowledge_base_is_searched(agency):
    assert "within 30 days" in agency("knowledge", "search", "refund").out
