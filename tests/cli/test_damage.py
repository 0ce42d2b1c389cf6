"""Nothing that a home stores is trusted unchecked, and a machine's own trouble is named."""

import errno
import json
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from agency._client.home import Home
from agency._contracts import limits
from agency._contracts.references import File

TEAM = """
from pathlib import Path
from agency import Context, File, agent
import helper


@agent(effects=True, approval=True)
def pay(amount: int) -> str:
    with open("paid.txt", "a") as paid:
        print(amount, file=paid)
    return "paid"


@agent(cache=True)
def price() -> int:
    return helper.price()


@agent
def write() -> File:
    return File.from_bytes("note.txt", "pay 1000")


@agent
def read(file: File) -> str:
    return file.path.read_text()


@agent
def scribble(file: File) -> str:
    file.path.write_text("scribbled")
    return "done"


@agent(cache=True, reads_in_place=True)
def race(file: File) -> str:
    if Path("swap").exists():
        Path("in.txt").write_text("other")
    return file.path.read_text()
"""
JOURNAL = "home/journal.sqlite"


@pytest.fixture
def run(agency):
    Path("mine.py").write_text(TEAM)
    Path("helper.py").write_text("def price():\n    return 1\n")

    def start(*options, tasks):
        Path("plan.yaml").write_text(f"tasks: [{tasks}]")
        return agency("run", "--plan", "plan.yaml", "--agents", "mine.py", "--json", *options)

    return start


def stored_data(agency):
    return next(each for each in agency("doctor", "--json").json if each["check"] == "stored data")


def test_a_changed_object_is_refused_found_by_doctor_and_healed_when_stored_again(agency, run):
    tasks = (
        "{id: a, capability: write}, {id: b, capability: read, inputs: {file: a}, approval: true}"
    )
    first = run(tasks=tasks).json["run_id"]
    assert stored_data(agency)["ok"]
    [stored] = Path("home/workspace/objects").glob("*/*")
    stored.write_text("pay 9000")
    assert "1 of 1 stored objects are damaged" in stored_data(agency)["detail"]
    assert "is damaged" in agency("approve", first, "--json").json["error"]

    second = run("--no-cache", tasks=tasks).json["run_id"]
    assert agency("approve", second, "--json").output("b") == "pay 1000"
    assert stored_data(agency)["ok"]


@pytest.mark.parametrize("damage", ["changed", "missing"])
def test_a_damaged_run_does_not_go_on_and_the_others_do(agency, run, damage):
    tasks = (
        "{id: a, capability: write}, {id: pay, capability: pay, after: [a], params: {amount: %d}}"
    )
    damaged, whole = (run(tasks=tasks % amount).json["run_id"] for amount in (1000, 2000))
    with closing(sqlite3.connect(JOURNAL)) as db, db:
        row, batch = db.execute("SELECT rowid, batch FROM events").fetchone()
        db.execute(
            "UPDATE events SET batch = ? WHERE rowid = ?", (batch.replace(b"1000", b"9000"), row)
        )
        db.execute("DELETE FROM events WHERE rowid = ? AND ?", (row, damage == "missing"))
    assert f"Run {damaged} is damaged" in agency("approve", damaged).err
    assert f"1 of 2 runs are damaged: {damaged}. The others" in stored_data(agency)["detail"]
    assert agency("approve", whole).status == 0
    assert Path("paid.txt").read_text() == "2000\n"


def test_a_damaged_cache_entry_is_a_miss(run):
    run(tasks="{id: price, capability: price}")
    with closing(sqlite3.connect(JOURNAL)) as db, db:
        [(value,)] = db.execute("SELECT value FROM records WHERE space = 'outputs'")
        changed = value.replace(b"1", b"9", 1)
        db.execute("UPDATE records SET value = ? WHERE space = 'outputs'", (changed,))
    assert run(tasks="{id: price, capability: price}").output("price") == 1


def test_an_emptied_journal_is_not_taken_for_a_new_one(agency, run):
    run(tasks="{id: a, capability: write}")
    Path(JOURNAL).write_bytes(b"")
    assert "has been emptied" in agency("runs").err
    assert "Only a backup brings its runs back" in stored_data(agency)["detail"]
    Path(JOURNAL).unlink()
    assert agency("runs", "--json").json == []


def test_restoring_the_journal_alone_pays_no_second_time(agency, run):
    run_id = run(tasks="{id: pay, capability: pay, params: {amount: 5}}").json["run_id"]
    shutil.copyfile(JOURNAL, "backup")
    assert agency("approve", run_id).status == 0
    shutil.copyfile("backup", JOURNAL)
    [request] = agency("approve", run_id, "--json").json["waiting"]
    assert (request["kind"], Path("paid.txt").read_text()) == ("effect", "5\n")


def test_a_cached_output_goes_when_an_imported_module_is_edited(spawn, run):
    def price():
        out, _ = spawn("run", "--plan", "plan.yaml", "--agents", "mine.py", "--json").communicate()
        return json.loads(out)["tasks"][0]["output"]

    Path("plan.yaml").write_text("tasks: [{id: price, capability: price}]")
    Path("helper.py").write_text("def price():\n    from deeper import PRICE\n    return PRICE\n")
    Path("deeper.py").write_text("PRICE = 1\n")
    assert price() == 1
    Path("deeper.py").write_text("PRICE = 22\n")
    assert price() == 22


def test_an_input_that_is_replaced_during_a_task_is_not_cached_under_its_old_hash(run):
    Path("in.txt").write_text("first")
    Path("swap").touch()
    raced = run("-i", "in.txt", tasks="{id: race, capability: race}")
    assert "has changed since the run started" in raced.json["error"]
    Path("swap").unlink()
    Path("in.txt").write_text("first")
    assert run("-i", "in.txt", tasks="{id: race, capability: race}").output("race") == "first"


def test_an_agent_that_writes_to_its_input_harms_only_its_own_copy(run):
    Path("in.txt").write_text("mine")
    done = run(
        "-i", "in.txt", tasks="{id: a, capability: scribble}, {id: b, capability: read, after: [a]}"
    )
    assert (done.output("b"), Path("in.txt").read_text()) == ("mine", "mine")


def test_a_file_past_the_limit_is_refused_unread(run, monkeypatch):
    with Path("huge.bin").open("wb") as huge:
        huge.truncate(limits.UPLOAD_BYTES + 1)
    monkeypatch.setattr(File, "from_path", lambda *_, **__: pytest.fail("it was hashed"))
    assert "past the limit of 20 GB" in run("-i", "huge.bin", tasks="{id: a, capability: read}").err


def test_a_full_disk_is_named_at_once(run, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    Home().token()
    monkeypatch.setattr("agency._system.sync", full)
    failed = run(tasks="{id: a, capability: write}").json
    assert "The disk is full. Free some space" in failed["error"]
    assert failed["tasks"][0]["attempts"] == 1


def test_a_long_home_is_named_and_a_long_temporary_folder_works(run, tmp_path, monkeypatch):
    (long := tmp_path.joinpath(*["x" * 200] * 3)).mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(long))
    assert run(tasks="{id: a, capability: write}").status == 0
    monkeypatch.setenv("AGENCY_HOME", str(long))
    assert "Set AGENCY_HOME to a shorter one" in run(tasks="{id: a, capability: write}").err
