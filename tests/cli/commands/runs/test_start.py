import json
import re
import subprocess
from pathlib import Path

import pytest
import yaml

COUNT = "id: count, capability: count_words"
NOTE = "id: note, capability: write_note, inputs: {words: count.words}"


@pytest.fixture(autouse=True)
def text(isolated):
    Path("text.txt").write_text("one two three")


def test_a_run_prints_the_run_object_and_saves_its_files(agency, planned):
    done = agency("run", *planned(COUNT, NOTE), "-i", "text.txt", "--out", "report/", "--json")
    assert (done.status, done.json["state"], done.json["error"]) == (0, "done", None)
    assert re.fullmatch("[0-9a-f]{32}", done.json["trace_id"])
    assert done.output("count") == {"words": 3}
    assert done.json["files"] == ["report/note.txt"]
    assert Path("report/note.txt").read_text() == "Words: 3"
    assert "note: done" in done.err


def test_a_person_gets_the_final_summary_and_a_new_folder_for_each_run(agency, planned):
    shown = [agency("run", *planned(COUNT, NOTE), "-i", "text.txt").out for _ in range(2)]
    assert shown[0].startswith("note: Words: there are 3.\n")
    assert "internal" not in shown[0]
    assert "count:" not in shown[0]
    saved = sorted(Path("agency-runs").glob("*/note.txt"))
    assert [sum(str(file) in out for out in shown) for file in saved] == [1, 1]


def test_the_output_before_a_skipped_branch_is_the_result(agency, planned):
    done = agency("run", *planned(COUNT, f"{NOTE}, when: {{count.words: 9}}"), "-i", "text.txt")
    assert 'count: {"words": 3}' in done.out
    assert "Skipped note: count.words is 3, not 9." in done.out


def test_a_goal_is_planned_over_the_agents_in_a_file(agency, planned):
    planned()
    done = agency("run", "count the words", "--agents", "mine.py", "-i", "text.txt", "--json")
    assert [task["output"] for task in done.json["tasks"]] == [{"words": 3}]


def test_users_text_stays_text(agency, planned):
    title = "title=[bold]\x1b[2J:smile:"
    done = agency("run", *planned(COUNT, NOTE), "-i", "text.txt", "-p", title)
    assert "[bold]\\u001b[2J:smile:: there are 3." in done.out


def test_a_failed_run_gives_the_error_and_the_next_step(agency, planned):
    failed = agency("run", *planned("id: print, capability: fussy"), "--out", "report")
    assert failed.status == 1
    assert "The printer is empty. Fill it." in failed.out
    assert "agency retry " in failed.out
    assert not Path("report").exists()


def test_an_unusable_file_gets_one_message_and_no_advice_to_retry(agency, planned):
    failed = agency("run", *planned("id: size, capability: measure"), "-i", "text.txt")
    assert failed.status == 1
    assert (failed.out + failed.err).count("text.txt is not a table. Give a CSV file.") == 1
    assert "retry" not in failed.out


def test_a_failed_run_says_whose_files_the_folder_still_holds(agency, planned):
    first = agency("run", *planned(COUNT, NOTE), "-i", "text.txt", "--out", "report", "--json")
    failed = agency("run", *planned("id: print, capability: fussy"), "--out", "report")
    assert f"still holds the files of the earlier run {first.json['run_id']}" in failed.err


def test_files_that_cannot_be_saved_fail_the_command_but_are_not_lost(agency, planned):
    Path("note.txt").write_text("my own")
    stuck = agency("run", *planned(COUNT, NOTE), "-i", "text.txt", "--out", ".", "--json")
    assert (stuck.status, stuck.json["files"]) == (1, [])
    assert f"agency show {stuck.json['run_id']} --out DIR" in stuck.json["error"]
    assert Path("note.txt").read_text() == "my own"
    assert agency("show", stuck.json["run_id"], "--out", "copy").status == 0
    assert Path("copy/note.txt").read_text() == "Words: 3"


@pytest.mark.parametrize(
    ("tasks", "options", "message"),
    [
        ([f"{COUNT}, after: note", NOTE], [], "cycle"),
        (["id: a, capability: count_word"], [], 'Did you mean "count_words"?'),
        ([COUNT, "id: b, capability: write_note, inputs: {words: count}"], [], "does not fit"),
        ([COUNT, NOTE], ["-p", "titel=x"], 'Did you mean "title"?'),
        ([COUNT], ["--out", "text.txt"], "Choose another --out"),
    ],
)
def test_a_bad_plan_is_refused_before_anything_runs(
    agency, planned, calls, tasks, options, message
):
    refused = agency("run", *planned(*tasks), "-i", "text.txt", *options, "--json")
    assert (refused.status, refused.json["state"]) == (2, "refused")
    assert message in refused.json["error"]
    assert (calls(), agency("runs", "--json").json) == ([], [])


def test_a_repeated_request_id_returns_the_existing_run(agency, planned, calls):
    options = "run", *planned(COUNT, NOTE), "-i", "text.txt", "--request-id", "monday", "--json"
    first, second = agency(*options), agency(*options, "--out", "elsewhere")
    assert (second.status, second.json["run_id"]) == (0, first.json["run_id"])
    assert second.json["files"] == ["elsewhere/note.txt"]
    assert calls() == ["count", "note"]
    assert agency(*options, "-p", "title=Other").status == 2


def test_a_printed_plan_can_be_run(agency, planned):
    planned()
    options = "--agents", "mine.py", "-i", "text.txt"
    printed = agency("plan", "count the words", *options).out
    assert yaml.safe_load(printed) == agency("plan", "count the words", *options, "--json").json
    Path("printed.yaml").write_text(printed)
    assert '{"words": 3}' in agency("run", "--plan", "printed.yaml", *options).out


def test_one_agent_can_be_called_alone(agency, planned):
    planned()
    done = agency("agents", "call", "double", "--agents", "mine.py", "-p", "number=21", "--json")
    assert (done.status, done.output("double")) == (0, 42)


def test_a_wide_for_each_prints_a_few_lines(agency, planned):
    plan = planned(
        "id: list, capability: numbers, params: {count: 500}",
        "id: each, capability: double, for_each: {number: list}",
    )
    done = agency("run", *plan)
    assert "each: done (500 of 500 items)" in done.err
    assert len((done.out + done.err).splitlines()) < 60


def test_whatever_agents_print_standard_output_is_one_json_value(spawn, planned):
    plan = planned("id: a, capability: noisy", COUNT)
    with Path("mine.py").open("a") as team:
        team.write("\nprint('from the import')\nimport atexit\natexit.register(print, 'at exit')\n")
    process = spawn("run", *plan, "-i", "-", "--json", stdin=subprocess.PIPE)
    out, err = process.communicate("piped words")
    assert [task["output"] for task in json.loads(out)["tasks"]] == ["quiet", {"words": 2}]
    for printed in ("print", "the descriptor", "a child", "the import"):
        assert f"from {printed}" in err
