"""The guards on the protos, each in a copy of the repository."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cluster.programs import require
from tests.languages.programs import EXAMPLES, call

REFERENCE = [sys.executable, "scripts/api_reference.py"]


@pytest.fixture(autouse=True)
def copy(isolated):
    for folder in "protos", "scripts":
        shutil.copytree(EXAMPLES.parent / folder, folder)
    shutil.copy(EXAMPLES.parent / "buf.yaml", ".")
    Path("docs").mkdir()


def edit(old, new):
    proto = Path("protos/agency/v1/executor.proto")
    proto.write_text(proto.read_text().replace(old, new))


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


@pytest.mark.parametrize("base", ["refs/tags/v1.0.0", "refs/remotes/origin/main"])
def test_a_breaking_change_fails_once_there_is_something_to_compare_with(base, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(require("buf")).parent), prepend=os.pathsep)
    git("init")
    git("add", ".")
    git("commit", "-m", "First")
    assert "SKIPPED" in call(["scripts/breaking.sh"], None).stdout
    git("update-ref", base, "HEAD")
    assert call(["scripts/breaking.sh"], None).returncode == 0
    edit("int32 number = 4;", "string number = 4;")
    git("commit", "-am", "Second")
    done = call(["scripts/breaking.sh"], None)
    assert done.returncode and '"number"' in done.stdout


def test_the_reference_follows_the_comments_and_its_check_notices_a_change():
    subprocess.run(REFERENCE, check=True)
    assert call([*REFERENCE, "--check"], None).returncode == 0
    edit("Counts from 1.", "Counts from one.")
    assert "make stubs" in call([*REFERENCE, "--check"], None).stderr
    subprocess.run(REFERENCE, check=True)
    page = Path("docs/api.md").read_text()
    assert "| `number` | int32 | Counts from one. |" in page
    assert "| `stored_inputs` | map of string to [Value](#value) |" in page
    assert "| stream of [RegisterResponse](#registerresponse) | agent |" in page
