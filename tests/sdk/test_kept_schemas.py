"""Installed agents' schemas are made once for each state of their code."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

TEAM = """
from pathlib import Path
from typing import Literal
from agency import agent

SCHEMA_PACKAGES = ["shop"]
Size = Literal[Path(__file__).with_name("size.txt").read_text()]

@agent
def pack(size: Size) -> None: ...
"""
SHOW = """
import json, pathlib, shop
{meanwhile}
size = json.loads(shop.pack.spec.input_schema)["properties"]["size"]["const"]
print(size, "made" if "_input" in vars(shop.pack.signature) else "kept")
"""


def start(meanwhile=""):
    env = os.environ | {"XDG_CACHE_HOME": str(Path("cache").absolute())}
    command = [sys.executable, "-c", SHOW.format(meanwhile=meanwhile)]
    return subprocess.check_output(command, env=env, text=True).strip()


@pytest.mark.skipif(sys.platform != "linux", reason="the cache folder is moved as on Linux")
def test_kept_schemas_outlive_neither_an_edit_nor_damage():
    Path("shop").mkdir()
    Path("shop/__init__.py").write_text(TEAM)
    Path("shop/size.txt").write_text("small")
    assert [start(), start()] == ["small made", "small kept"]
    assert start("pathlib.Path('shop/size.txt').write_text('large')") == "small made"
    assert start() == "large made"
    [file] = Path("cache/agency/schemas").iterdir()
    file.write_bytes(file.read_bytes().replace(b"large", b"lange"))
    assert start() == "large made"
