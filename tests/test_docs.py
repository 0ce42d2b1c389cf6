"""The README's and the docs' examples, run page by page in an empty folder.

A block with `title="NAME"` is saved under that name. `sh` and `python` blocks run in order and must
succeed. Commands that need a server, a key or an id go in `console` blocks, which do not run.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
RUNNERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def blocks(page):
    return [block for block in BLOCK.findall(page.read_text()) if block[1] or block[0] in RUNNERS]


@pytest.fixture(scope="session")
def demo_sales(tmp_path_factory):
    path = tmp_path_factory.mktemp("demo") / "sales.csv"
    subprocess.run([sys.executable, "-m", "agency_teams.sales.demo", path], check=True)
    return path.read_bytes()


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_a_pages_examples_run(page, tmp_path, demo_sales, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    (tmp_path / "sales.csv").write_bytes(demo_sales)
    (tmp_path / "notes.txt").write_text("Order more paper.\nCall the bank about the loan.\n")
    for language, title, code in blocks(page):
        if title:
            (tmp_path / title).write_text(code)
            continue
        done = subprocess.run([*RUNNERS[language], code], capture_output=True, text=True)
        assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", BLOCK.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []
