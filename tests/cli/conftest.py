import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest
import yaml

from agency_cli.main import main
from tests.models.server import ScriptedServer, rated


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def output(self, task_id):
        return next(task["output"] for task in self.json["tasks"] if task["task_id"] == task_id)


@pytest.fixture
def agency(capfd):
    """Runs a command in this process, and undoes what a process need not undo."""

    def run(*arguments):
        descriptor, stream, folder = os.dup(1), sys.stdout, Path.cwd()
        try:
            with mock.patch.dict(os.environ):
                status = main([str(argument) for argument in arguments])
        finally:
            os.dup2(descriptor, 1)
            os.close(descriptor)
            os.chdir(folder)
            sys.stdout = stream
        result = Result(status, *capfd.readouterr())
        assert "Traceback" not in result.err
        assert "hit a fault" not in result.err
        return result

    return run


@pytest.fixture
def spawn():
    """Starts a command as a process of its own."""
    started = []

    def start(*arguments, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [sys.executable, "-m", "agency_cli", *arguments]
        started.append(subprocess.Popen(command, text=True, **(pipes | options)))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def planned(tmp_path):
    """Writes tasks to a plan file, and gives the options that run it with the test team."""
    shutil.copy(Path(__file__).with_name("team.py"), tmp_path / "mine.py")

    def write(*tasks):
        entries = [yaml.safe_load(f"{{{task}}}") for task in tasks]
        (tmp_path / "plan.yaml").write_text(yaml.safe_dump({"tasks": entries}))
        return "--plan", "plan.yaml", "--agents", "mine.py"

    return write


@pytest.fixture
def calls(tmp_path):
    """The ids of the tasks whose agents have been called so far."""
    file = tmp_path / "calls.txt"
    return lambda: file.read_text().split() if file.exists() else []


@pytest.fixture
def server():
    """A model server on loopback."""
    with ScriptedServer() as scripted:
        yield scripted


@pytest.fixture
def chain(server):
    """Writes three prompted agents, of which `polish` takes the output of `draft`.

    The model answers with the first word of each prompt. It gives the options that run them.
    """
    server.follow(lambda request: rated(request.prompt.split()[0], "text"))

    def write(draft="Draft a reply."):
        prompts = {"draft": draft, "polish": "Polish it.", "tag": "Tag it."}
        agents = [{"name": name, "prompt": prompt} for name, prompt in prompts.items()]
        agents[0]["reason"] = f"try {draft.split()[0]}"
        Path("chain.yaml").write_text(yaml.safe_dump(agents))
        tasks = [{"id": name, "capability": name} for name in prompts]
        tasks[1]["inputs"] = {"text": "draft"}
        Path("plan.yaml").write_text(yaml.safe_dump({"tasks": tasks}))
        return "--plan", "plan.yaml", "--agents", "chain.yaml", "-p", "text=hello"

    return write
