"""The npm package, packed and then used outside the checkout."""

import json
import secrets
import shutil
import subprocess
from pathlib import Path

import pytest

from cluster.processes import Process, free_port
from cluster.programs import ROOT
from tests.languages.programs import AGENCY, EXAMPLES, environment, result_of, server

pytestmark = [pytest.mark.xdist_group("languages"), pytest.mark.timeout(600)]


@pytest.fixture(scope="module")
def project(built, tmp_path_factory):
    def npm(*arguments):
        subprocess.run(["npm", "--silent", *arguments], cwd=folder, check=True)

    folder = tmp_path_factory.mktemp("project")
    (folder / "package.json").write_text(json.dumps({"type": "module"}))
    npm("pack", "--ignore-scripts", str(ROOT / "typescript"))
    npm("install", "--prefer-offline", "--no-audit", "./agency-mesh-0.1.0.tgz")
    return folder


def test_an_agent_of_fifteen_lines_conforms(project):
    source = Path(shutil.copy(EXAMPLES / "typescript/src/agent.ts", project))
    assert len(source.read_text().splitlines()) <= 15
    compiler = ROOT / "typescript/node_modules/.bin/tsc"
    options = ["--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2022"]
    subprocess.run([compiler, *options, source], cwd=project, check=True)
    registry = f"127.0.0.1:{free_port()}"
    env = environment(AGENCY_HOME=project, AGENCY_SERVER=registry, AGENCY_TOKEN=secrets.token_hex())
    with server("agent", ["node", "agent.js", "--probe"], project, env, Process) as agent:
        command = [*AGENCY, "conformance", agent.address, "--listen", registry, "--json"]
        unmet = {each["check"] for each in result_of(command, env) if each["state"] != "passed"}
    assert unmet == {"kept_attempts", "stream"}  # which it does not claim


def test_an_agent_has_files_steps_sub_tasks_and_questions(project, monkeypatch):
    monkeypatch.chdir(project)
    shutil.copy(Path(__file__).with_name("durable.mjs"), project)
    Path("numbers.txt").write_text(f"{2**53 + 1}\n2\n2\n")
    env = environment(AGENCY_HOME=project / "home", AGENCY_TOKEN=secrets.token_hex())
    with server("mesh", [*AGENCY, "up", "--console", "127.0.0.1:0"], project, env) as up:
        env["AGENCY_SERVER"] = up.address
        with server("durable", ["node", "durable.mjs"], project, env):
            seen = result_of(["node", "durable.mjs"], env | {"AS_CLIENT": "1"})
    total = f"{2 * (2**53 + 5)} yen"
    assert seen == {"asked": "Which unit?", "output": total, "delivered": total}
    assert Path("steps.txt").read_text() == "read\n"
