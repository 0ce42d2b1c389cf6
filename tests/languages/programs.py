"""The examples and `agency`, as the processes that a user would start."""

import json
import os
import subprocess
import sys
from pathlib import Path

from cluster.processes import Process, free_port

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
TEAM = str(Path(__file__).with_name("team.py"))
AGENCY = [sys.executable, "-m", "agency_cli"]
AGENTS = {
    "go": [EXAMPLES / "go/bin/agent", "--probe"],
    "typescript": ["node", EXAMPLES / "typescript/dist/src/agent.js", "--probe"],
    "python": [*AGENCY, "serve", "executor", "--agents", TEAM],
}
CLIENTS = {
    "go": [EXAMPLES / "go/bin/client"],
    "typescript": ["node", EXAMPLES / "typescript/dist/src/client.js"],
}


def environment(**given):
    own = {k: v for k, v in os.environ.items() if not k.startswith(("AGENCY_", "OTEL_"))}
    return own | {name: str(value) for name, value in given.items()}


class Announcing(Process):
    """Ready once it says so, which an executor does when it is registered."""

    def ready(self):
        return "is listening at" in self.output()


def server(name, command, folder, env, kind=Announcing):
    port = free_port()
    return kind(name, [*command, "--listen", f"127.0.0.1:{port}"], port, folder, env=env)


def call(command, env):
    return subprocess.run(command, env=env, capture_output=True, text=True)


def result_of(command, env):
    done = call(command, env)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)
