import json
import re
import shlex
import signal
from pathlib import Path

import pytest

SEND = "id: mail, capability: send, params: {message: Hello Ann}"
PICK = "id: pick, capability: pick"
STEPS = (
    "id: first, capability: step, params: {number: 2}",
    "id: list, capability: numbers, inputs: {count: first}",
    "id: each, capability: step, for_each: {number: list}",
    "id: total, capability: add_up, inputs: {parts: each}",
)


def printed_commands(text):
    lines = re.findall(r"^ +agency (.*)", text, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def test_an_approval_shows_its_content_and_the_commands_that_settle_it(agency, planned, calls):
    blocked = agency("run", *planned(SEND))
    assert (blocked.status, calls()) == (3, [])
    assert '{"message": "Hello Ann"}' in blocked.out
    approve, reject = printed_commands(blocked.out)
    done = agency(*approve)
    assert (done.status, calls()) == (0, ["mail"])
    assert "Effects:\n  mail: done" in done.out
    assert agency(*reject).status == 2


def test_a_rejected_effect_never_happens(agency, planned, calls):
    run_id = agency("run", *planned(SEND), "--json").json["run_id"]
    rejected = agency("reject", run_id[:-2], "--json")
    assert (rejected.status, rejected.json["state"], calls()) == (1, "failed", [])


def test_a_question_shows_the_answers_and_the_parameter_for_next_time(agency, planned):
    blocked = agency("run", *planned(PICK))
    assert blocked.status == 3
    assert agency(*printed_commands(blocked.out)[1]).out.startswith("pick: dark blue\n")
    next_time = shlex.split(re.findall("next time: (.*)", blocked.out)[1])
    assert agency("run", *planned(PICK), *next_time).out.startswith("pick: dark blue\n")


def test_the_request_must_be_named_only_while_several_wait(agency, planned):
    blocked = agency("run", *planned(SEND, PICK), "--json").json
    run_id, ids = blocked["run_id"], {r["task_id"]: r["request_id"] for r in blocked["waiting"]}
    assert agency("approve", run_id).status == 2
    assert agency("approve", run_id, ids["mail"]).status == 3
    assert "Add the answer" in agency("answer", run_id, ids["pick"]).err
    assert agency("answer", run_id, "green").status == 2
    assert agency("answer", run_id, "red", "--json").output("pick") == "red"


def test_an_unknown_effect_is_listed(agency, planned):
    run_id = agency("run", *planned("id: pay, capability: pay"), "--json").json["run_id"]
    failed = agency("answer", run_id, "fail")
    assert failed.status == 1
    assert "pay: unknown" in failed.out


def test_a_run_goes_on_from_any_folder_with_its_agents_folder_and_settings(
    agency, planned, calls, tmp_path, monkeypatch
):
    Path("own.yaml").write_text("agents: {send: {retries: 0}}")
    monkeypatch.setenv("AGENCY_CONFIG", "own.yaml")
    note = "id: note, capability: write_note, params: {words: 2}, after: mail"
    run_id = agency("run", *planned(SEND, note), "--out", "report", "--json").json["run_id"]
    monkeypatch.delenv("AGENCY_CONFIG")
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    (tmp_path / "own.yaml").write_text("nonsense: 1")
    assert "own.yaml is not valid" in agency("approve", run_id).err
    (tmp_path / "own.yaml").write_text("")
    assert agency("approve", run_id, "--json").json["files"] == [str(tmp_path / "report/note.txt")]
    assert (calls(), list(Path().iterdir())) == (["mail", "note"], [])


def test_changed_agent_code_is_reported(agency, planned):
    run_id = agency("run", *planned(SEND), "--json").json["run_id"]
    assert "has changed" not in agency("resume", run_id).err
    Path("mine.py").write_text(Path("mine.py").read_text().replace('"sent"', '"posted"'))
    done = agency("approve", run_id)
    assert "The code of send has changed" in done.err
    assert "mail: posted" in done.out


def test_a_moved_agent_file_can_be_named_again(agency, planned):
    run_id = agency("run", *planned(SEND), "--json").json["run_id"]
    Path("mine.py").rename("moved.py")
    refused = agency("approve", run_id)
    assert refused.status == 2
    assert "--agents FILE" in refused.err
    assert agency("approve", run_id, "--agents", "moved.py").status == 0


def test_a_changed_input_file_is_refused(agency, planned, calls):
    Path("data.csv").write_text("a,b")
    plan = planned(SEND, "id: size, capability: measure, after: mail")
    run_id = agency("run", *plan, "-i", "data.csv", "--json").json["run_id"]
    Path("data.csv").write_text("a,b,c")
    refused = agency("approve", run_id)
    assert (refused.status, calls()) == (2, [])
    assert "data.csv" in refused.err


def test_retry_keeps_finished_tasks_unless_told_otherwise(agency, planned, calls):
    plan = planned(STEPS[0], "id: print, capability: fussy, after: first")
    run_id = agency("run", *plan, "--json").json["run_id"]
    Path("fixed").touch()
    assert agency("retry", run_id).status == 0
    assert calls() == ["first", "print", "print"]
    assert agency("retry", run_id, "--from", "first").status == 0
    assert calls()[3:] == ["first", "print"]


def test_cancel_stops_a_run_and_can_be_repeated(agency, planned):
    run_id = agency("run", *planned(SEND), "--json").json["run_id"]
    for _ in range(2):
        cancelled = agency("cancel", run_id, "--json")
        assert (cancelled.status, cancelled.json["state"]) == (0, "cancelled")
    assert agency("resume", run_id).status == 1


def test_after_each_kill_resume_repeats_no_finished_task(agency, spawn, planned, calls):
    for task in ("first", "each[1]", "total"):
        Path(f"kill-{task}").touch()
    arguments, finished = ["run", *planned(*STEPS), "--out", "report"], set()
    for _ in range(3):
        before = len(calls())
        assert spawn(*arguments).wait() == -signal.SIGKILL
        assert not finished & set(calls()[before:])
        [run] = agency("runs", "--json").json
        assert run["state"] == "interrupted"
        log = agency("logs", run["run_id"], "--json").json
        finished = {entry["task_id"] for entry in log if entry["task_state"] == "done"}
        arguments = ["resume", run["run_id"]]
    assert finished == {"first", "list", "each", "each[0]", "each[1]", "each[2]"}
    before = len(calls())
    assert agency(*arguments).status == 0
    assert calls()[before:] == ["total"]
    assert Path("report/total.txt").read_text() == "6"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_command_leaves_a_run_that_its_request_id_takes_up(
    agency, spawn, planned, calls, stop
):
    Path("hang-total").touch()
    arguments = "run", *planned(*STEPS), "--request-id", "monday", "--json"
    process = spawn(*arguments)
    assert "hanging\n" in process.stderr
    process.send_signal(stop)
    out, err = process.communicate()
    run = json.loads(out)
    assert (process.returncode, run["state"]) == (130, "interrupted")
    assert f"agency resume {run['run_id']}" in err
    assert "Traceback" not in err
    assert agency("show", run["run_id"], "--json").json["state"] == "interrupted"
    assert agency(*arguments).output("total") == 6
    assert calls().count("first") == 1


def test_a_request_can_be_settled_while_another_process_runs_the_run(agency, spawn, planned, calls):
    Path("hang-first").touch()
    owner = spawn("run", *planned(STEPS[0], SEND), "--json")
    first_line = owner.stderr.readline()
    assert first_line.startswith("Run ")
    run_id = first_line.split()[1]
    assert any(line.startswith("mail: blocked (May") for line in owner.stderr)
    approver = spawn("approve", run_id, "--json")
    assert "mail: done\n" in owner.stderr
    assert agency("cancel", run_id).status == 0
    for process in (owner, approver):
        assert json.loads(process.communicate()[0])["state"] == "cancelled"
        assert process.returncode == 1
    assert calls().count("mail") == 1
