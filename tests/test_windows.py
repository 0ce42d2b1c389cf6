"""Agency on a Windows Python under Wine, which `scripts/windows.sh` installs."""

import json
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from cluster.processes import HOST, free_port
from cluster.programs import ROOT, require

pytestmark = [pytest.mark.xdist_group("windows"), pytest.mark.timeout(600)]
WINDOWS = ROOT / ".windows"
TEAM = """
import os
from pathlib import Path
from agency import Context, File, agent


@agent
def first(ctx: Context) -> File:
    with open("calls.txt", "a") as calls:
        print("first", file=calls)
    return File.from_bytes("note.txt", "销售")


@agent
async def second(file: File, ctx: Context) -> str:
    if Path("die").exists():
        Path("die").unlink()
        os._exit(9)
    async with ctx.lock("note"):
        return file.read_text()
"""
PLAN = "tasks: [{id: a, capability: first}, {id: b, capability: second, inputs: {file: a}}]"


@pytest.fixture
def start(tmp_path):
    """Starts `agency` with these arguments. Wine's Python can write only to pipes."""
    require("wine")
    if not (WINDOWS / "installed").exists():
        missing = pytest.fail if os.environ.get("AGENCY_TEST_REQUIRE_SERVERS") else pytest.skip
        missing("No Windows Python is installed. Run scripts/windows.sh.")
    env = os.environ | {"WINEPREFIX": str(WINDOWS / "wine"), "WINEDEBUG": "-all"}
    env |= {"WINEDLLOVERRIDES": "wbemprox=d;ucrtbase=n,b", "AGENCY_HOME": f"Z:{tmp_path}/home"}
    Path("mine.py").write_text(TEAM, encoding="utf-8")
    Path("plan.yaml").write_text(PLAN)

    def agency(*arguments):
        command = ["wine", WINDOWS / "python/python.exe", "-m", "agency_cli", *arguments]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return stack.enter_context(subprocess.Popen(command, env=env, encoding="utf-8", **pipes))

    with ExitStack() as stack:
        yield agency
        subprocess.run(["wineserver", "-k"], env=env)  # all that runs in this prefix


@pytest.fixture
def agency(start):
    def run(*arguments, status=0):
        out, err = (process := start(*arguments)).communicate()
        assert process.returncode == status, err
        return json.loads(out) if "--json" in arguments and out else out

    return run


def test_the_readmes_question_follow_up_and_report_pass_their_audits(agency):
    agency("demo")
    question = "Which three categories grew the fastest in 2024?"
    agency("run", question, "-i", "sales.csv", "--out", "answer")
    agency("run", "And only in the West?", "--after", "last", "--out", "west")
    first, west = (Path(name, "query.yaml").read_text("utf-8") for name in ("answer", "west"))
    assert "West" in west and "West" not in first
    assert agency("audit", "west").startswith("Audit passed")
    assert "销售" in agency("run", "写一份销售报告", "-i", "sales.csv", "--out", "report")
    assert agency("audit", "report").startswith("审核通过")


def test_a_killed_run_resumes_and_a_standing_mesh_outlives_an_agent(agency, start):
    Path("die").touch()
    agency("run", "--plan", "plan.yaml", "--agents", "mine.py", status=9)
    [killed] = agency("runs", "--json")
    resumed = agency("resume", killed["run_id"], "--json")
    assert (killed["state"], resumed["tasks"][1]["output"]) == ("interrupted", "销售")
    assert Path("calls.txt").read_text().split() == ["first"]

    console = f"{HOST}:{free_port()}"
    up = start("up", "--agents", "mine.py", "--console", console, "--json")
    assert json.loads(up.stdout.readline())["service"] == "mesh"
    Path("die").touch()
    task = agency("run", "--plan", "plan.yaml", "--json")["tasks"][1]
    assert (task["output"], task["attempts"]) == ("销售", 2)
    script = httpx.get(f"http://{console}/static/main.js", trust_env=False)
    assert script.headers["content-type"].startswith("text/javascript")
