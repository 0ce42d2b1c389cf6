import subprocess
import sys
from importlib.metadata import version

import pytest

from agency_cli.commands.runs import listings


@pytest.mark.parametrize(
    ("arguments", "cause", "next_step"),
    [
        (["rn"], "No such command", "Did you mean"),
        (["run", "--colour"], "--colour", "agency run --help"),
        (["run", "--out"], "requires an argument", "--help"),
        (["run", "two", "words"], "extra argument", "Put quotes"),
        (["run"], "Say what to do", "--plan FILE"),
        (["run", "x", "-p", "period"], "not KEY=VALUE", "-p period=2022-Q3"),
        (["run", "x", "-i", "sales="], "names no source", "-i sales.csv"),
        (["run", "x", "--out", ""], "--out is empty", "Give it a path"),
        (["run", "x", "--request-id", ""], "--request-id is empty", "Give it a key"),
        (["run", "x", "--detach"], "needs a running mesh", "agency up"),
        (["run", "x", "--detach", "--agents", "a.py"], "cannot host", "agency serve executor"),
        (["run", "x", "-i", "absent.csv"], "no file absent.csv", "Check the path"),
        (["run", "x", "--agents", "absent.py"], "absent.py", "Check the path"),
        (["run", "--plan", "absent.yaml"], "absent.yaml", "Check the path"),
        (["run", "caf\udce9"], "not valid UTF-8", "Retype"),
        (["runs", "--limit", "0"], "--limit", "agency runs --help"),
        (["runs", "--state", "sleepy"], "sleepy", "'blocked'"),
        (["show", "0123456789"], "0123456789", "agency runs"),
        (["answer", "run", "a", "b", "c"], "one value", "Put quotes"),
        (["serve", "planner", "--role", "x"], "Only an executor", "Drop --role"),
    ],
)
def test_a_bad_option_is_refused_with_the_cause_and_the_next_step(
    agency, arguments, cause, next_step
):
    refused = agency(arguments[0], "--json", *arguments[1:])
    assert (refused.status, refused.json["state"]) == (2, "refused")
    assert {"run_id", "trace_id", "tasks", "waiting", "files"} < refused.json.keys()
    assert cause in refused.json["error"]
    assert next_step in refused.json["error"]
    assert len(refused.err.splitlines()) == 1


def test_a_refusal_for_a_person_leaves_standard_output_empty(agency):
    refused = agency("run", "--colour")
    assert (refused.status, refused.out) == (2, "")


def test_a_password_in_a_bad_argument_is_not_repeated(agency):
    refused = agency("run", "goal", "postgresql://ann:hunter2@db/shop", "--json")
    assert "postgresql://ann" in refused.err
    assert "hunter2" not in refused.out + refused.err


def test_a_fault_of_our_own_still_gives_one_json_value(monkeypatch, capfd):
    from agency_cli.main import main

    monkeypatch.setattr(listings, "runs", lambda *arguments: 1 / 0)
    assert main(["runs", "--json"]) == 1
    out, err = capfd.readouterr()
    assert '"state": "failed"' in out
    assert "ZeroDivisionError" in err
    assert "Traceback" not in err


def test_the_version_is_the_package_s(agency):
    assert agency("--version").out == f"agency {version('agency-mesh')}\n"
    assert agency("--json", "--version").json == {"version": version("agency-mesh")}


def loaded_by(*arguments):
    code = f"import sys, agency_cli.main as m; m.main({arguments})"
    code += "; print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    return {name.split(".")[0] for name in done.stderr.split()}


def test_help_loads_nothing_heavy():
    assert not loaded_by("--help") & {"grpc", "pydantic", "rich", "asyncio", "agency_services"}


def test_listing_runs_loads_no_team():
    loaded = loaded_by("runs")
    assert "agency_services" in loaded
    assert not loaded & {"agency_teams", "agency_kit", "duckdb", "numpy", "httpx"}
