"""Finds the programs that are not Python packages, such as etcd."""

import os
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def find(name: str) -> str | None:
    """On PATH, else among what `make` installed, else where Debian keeps its servers."""
    folders = [*os.get_exec_path(), str(ROOT / ".tools" / "bin"), "/usr/sbin"]
    return shutil.which(name, path=os.pathsep.join(folders))


def advice(name: str) -> str:
    return f"{name} is not installed. Put it on PATH, or install micromamba and run `make servers`."


def require(name: str) -> str:
    """For tests: the program's path. Without it the test is skipped, and in CI it fails."""
    import pytest

    if (path := find(name)) is None:
        if os.environ.get("AGENCY_TEST_REQUIRE_SERVERS"):
            pytest.fail(advice(name), pytrace=False)
        pytest.skip(f"{name} is not installed; put it on PATH to run this test")
    return path
