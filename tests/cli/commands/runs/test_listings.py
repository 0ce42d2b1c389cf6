from pathlib import Path

import pytest

TASKS = (
    "id: count, capability: count_words, params: {text: one two}",
    "id: note, capability: write_note, inputs: {words: count.words}",
)


@pytest.fixture
def run(agency, planned):
    return agency("run", "tally\nthe \x1b[31mwords", *planned(*TASKS), "--json").json


def test_runs_are_listed_newest_first_and_can_be_filtered(agency, planned, run):
    failed = agency("run", *planned("id: print, capability: fussy"), "--json").json

    def listed(*options):
        return [found["run_id"] for found in agency("runs", *options, "--json").json]

    assert listed() == [failed["run_id"], run["run_id"]]
    assert listed("--state", "DONE") == listed("--search", "tally") == [run["run_id"]]
    assert "Raise --limit" in agency("runs", "--limit", "1").err
    assert agency("runs").out.splitlines()[2].endswith("tally the \\u001b[31mwords")


def test_show_gives_the_same_run_object_as_run(agency, run):
    assert agency("show", run["run_id"], "--json").json == run


def test_show_saves_the_files_again(agency, run):
    Path(run["files"][0]).unlink()
    assert "--out DIR" in agency("show", run["run_id"]).out
    assert agency("show", run["run_id"], "--out", "again", "--json").json["files"] == [
        "again/note.txt"
    ]
    assert Path("again/note.txt").read_text() == "Words: 2"


def test_show_prints_a_large_output_whole(agency, planned):
    plan = planned("id: list, capability: numbers, params: {count: 30000}")
    done = agency("run", *plan)
    rest = done.out.partition("all of it: agency ")[2].splitlines()[0]
    assert agency(*rest.split(), "--json").json == list(range(30000))


def test_each_log_entry_carries_the_trace_id_on_a_line_of_its_own(agency, run):
    logged = agency("logs", run["run_id"], "--json")
    assert {entry["trace_id"] for entry in logged.json} == {run["trace_id"]}
    assert len(logged.out.splitlines()) == len(logged.json) + 2


def test_logs_can_be_those_of_one_task(agency, run):
    lines = agency("logs", run["run_id"], "count").out.splitlines()
    assert {line.split()[1] for line in lines} == {"count"}
    assert any(line.endswith('counted {"characters": 7}') for line in lines)
    assert 'Did you mean "count"?' in agency("logs", run["run_id"], "cuont").err


def test_agents_lists_what_each_takes(agency, planned):
    planned()
    listed = {a["name"]: a for a in agency("agents", "--agents", "mine.py", "--json").json}
    assert listed["count_words"]["input_schema"]["required"] == ["text"]
    assert "takes: words [title]" in agency("agents", "--agents", "mine.py").out
