import json

import pytest

from agency._client.runs import Run
from agency.v1 import run_pb2
from agency_cli.saved_launch import Launch


def run_with(data, submitter="admin"):
    return Run(run_pb2.Run(submitter=submitter, origin=run_pb2.Origin(client_data=data)))


def test_a_launch_comes_back_as_it_was_kept(tmp_path):
    kept = Launch(agents=["/a/mine.py"], out="report", settings="/a/agency.yaml")
    found = Launch.of(run_with(kept.client_data()))
    assert (found.agents, found.out, found.settings) == (["/a/mine.py"], "report", "/a/agency.yaml")
    assert found.folder == str(tmp_path)


def test_another_submitter_s_run_names_nothing_to_load():
    assert Launch.of(run_with(Launch(agents=["/a.py"]).client_data(), "guest")) is None


def test_a_server_s_run_names_nothing_to_load_and_learns_no_paths(monkeypatch):
    run = run_with(Launch(agents=["/a.py"]).client_data())
    monkeypatch.setenv("AGENCY_SERVER", "127.0.0.1:1")
    assert Launch.of(run) is None
    assert list(json.loads(Launch(out="report").client_data())) == ["portable"]


def test_a_run_from_another_home_names_nothing_to_load(monkeypatch, tmp_path):
    run = run_with(Launch(agents=["/a.py"]).client_data())
    monkeypatch.setenv("AGENCY_HOME", str(tmp_path / "other"))
    assert Launch.of(run) is None


@pytest.mark.parametrize("data", [b"", b"\xff", b"[]", b"3", b'{"agents": ["/a.py"]}'])
def test_another_client_s_data_is_ignored(data):
    assert Launch.of(run_with(data)) is None


def test_credentials_in_inputs_are_not_kept():
    inputs = [("db", "postgresql://ann:hunter2@db/shop"), ("", "https://x.org/a.csv?key=hunter2")]
    kept = json.loads(Launch(inputs=inputs).client_data())["inputs"]
    assert kept == [["db", "postgresql://…db/shop"], ["", "https://x.org/a.csv…"]]


def test_very_many_inputs_do_not_crowd_out_the_rest():
    data = Launch(out="report", inputs=[("", f"day-{n}.csv") for n in range(5000)]).client_data()
    assert len(data) < 1000
    assert Launch.of(run_with(data)).out == "report"
