import json
import signal
from pathlib import Path

from agency._client.home import Home


def ready(process):
    return json.loads(process.stdout.readline())["address"]


def test_an_executor_joins_a_running_mesh_and_is_plannable_at_once(
    agency, spawn, planned, monkeypatch
):
    plan = planned("id: note, capability: write_note, params: {words: 2}, approval: true")[:2]
    address = ready(mesh := spawn("up", "--json"))
    assert agency("plan", *plan).status == 2
    ready(executor := spawn("serve", "executor", "--agents", "mine.py", "--json"))
    assert '{"words": 2}' in agency("run", "count the words", "-p", "text=one two").out

    detached = agency("run", *plan, "--detach", "--out", "report", "--json")
    assert detached.status == 0
    assert agency("resume", detached.json["run_id"]).status == 3

    with monkeypatch.context() as remote:
        remote.setenv("AGENCY_SERVER", address)
        remote.setenv("AGENCY_TOKEN", "wrong")
        assert "AGENCY_TOKEN" in agency("runs").err
        remote.setenv("AGENCY_TOKEN", Home().token())
        assert "agency serve executor" in agency("run", *plan, "--agents", "mine.py").err
        done = agency("approve", detached.json["run_id"], "--json")
    assert done.json["files"] == [f"agency-runs/{detached.json['run_id']}/note.txt"]
    assert not Path("report").exists()

    for process in (executor, mesh):
        process.send_signal(signal.SIGTERM)
        out, err = process.communicate()
        assert (process.returncode, out) == (0, "")
        assert "Traceback" not in err


def test_ctrl_c_leaves_a_run_going_on_a_running_mesh(agency, spawn, planned):
    plan = planned("id: slow, capability: step, params: {number: 1}")[:2]
    Path("hang-slow").touch()
    ready(mesh := spawn("up", "--agents", "mine.py", "--json"))
    client = spawn("run", *plan, "--json")
    assert client.stderr.readline().startswith("Run ")
    assert "hanging\n" in mesh.stderr
    client.send_signal(signal.SIGINT)
    run = json.loads(client.communicate()[0])
    assert (client.returncode, run["state"]) == (130, "running")
    assert agency("show", run["run_id"], "--json").json["state"] == "running"
    assert agency("cancel", run["run_id"], "--json").json["state"] == "cancelled"
