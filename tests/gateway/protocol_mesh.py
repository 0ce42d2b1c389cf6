"""A real `agency up` for the protocols' tests, with a token for each role."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

TEAM = str(Path(__file__).with_name("protocol_team.py"))
AGENCY = [sys.executable, "-m", "agency_cli"]


class Served:
    def __init__(self, home):
        clean = {k: v for k, v in os.environ.items() if not k.startswith(("AGENCY_", "OTEL_"))}
        self.home, self.env = home, clean | {"AGENCY_HOME": str(home)}

    def command(self, *words):
        done = subprocess.run(
            [*AGENCY, *words, "--json"], env=self.env, cwd=self.home, capture_output=True
        )
        return json.loads(done.stdout)

    @contextmanager
    def process(self, *words):
        with subprocess.Popen(
            [*AGENCY, *words, "--json"], env=self.env, cwd=self.home, stdout=subprocess.PIPE
        ) as process:
            try:
                yield json.loads(process.stdout.readline())
            finally:
                process.terminate()

    @contextmanager
    def up(self):
        with self.process("up", "--agents", TEAM, "--console", "127.0.0.1:0") as said:
            self.url = said["console"].partition("/#")[0]
            roles = {"submitter": "submit", "stranger": "submit", "approver": "submit,approve"}
            self.tokens = {
                name: self.command("token", "create", "--role", role, "--name", name)["token"]
                for name, role in roles.items()
            }
            self.tokens["admin"] = (self.home / "token").read_text().strip()
            yield self

    def headers(self, who):
        return {"authorization": f"Bearer {self.tokens[who]}"}
