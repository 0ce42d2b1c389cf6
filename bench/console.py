"""How soon the console shows a list of 100,000 runs, and a run of 10,000 tasks.

Each time is from a browser's first request, with an empty cache, until the rows are on the page.
The stored runs are copies of one real run's row.
"""

import argparse
import asyncio
import json
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from shutil import which
from typing import Any

from playwright.sync_api import Browser, sync_playwright

import agency
from agency._client.home import Home

_TRIES = 5
_COPIES = """
    WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < ?)
    INSERT INTO runs (run_id, submitter, fingerprint, trace_id, goal, state, error, format, cursor,
                      created_at, updated_at, epoch)
    SELECT lower(hex(randomblob(8))), submitter, fingerprint, trace_id, goal || ' ' || n, state,
           error, format, cursor, created_at, updated_at, epoch
    FROM copies, (SELECT * FROM runs WHERE run_id = ?)"""


@agency.agent
async def numbers(count: int) -> list[int]:
    """List the numbers below a count."""
    return list(range(count))


@agency.agent(max_concurrency=256)
async def double(number: int) -> int:
    """Double a number."""
    return 2 * number


async def record(home: Path, runs: int, tasks: int) -> dict[str, str]:
    """The addresses of the pages to time."""
    wide = [{"id": f"t{n}", "capability": "double", "params": {"number": n}} for n in range(tasks)]
    fanned = [
        {"id": "numbers", "capability": "numbers", "params": {"count": tasks}},
        {"id": "double", "capability": "double", "for_each": {"number": "numbers"}},
    ]
    async with agency.connect(home=home, agents=[numbers, double], installed=False) as mesh:
        made = [await mesh.run("Double", plan={"tasks": each}) for each in (wide[:1], wide, fanned)]
    assert all(run.state == "done" for run in made), made
    with closing(sqlite3.connect(home / "journal.sqlite")) as journal, journal:
        journal.execute(_COPIES, (runs, made[0].run_id))
    return {
        f"The list, with {runs:,} runs": "runs",
        "A search that reads them all": f"runs?search={made[0].run_id}",
        f"A run of {tasks:,} planned tasks": f"runs/{made[1].run_id}",
        f"A run with a for_each of {tasks:,}": f"runs/{made[2].run_id}",
    }


@contextmanager
def serving(home: Path) -> Iterator[str]:
    command = [sys.executable, "-m", "agency_cli", "up", "--console", "127.0.0.1:0", "--json"]
    variables = {"AGENCY_HOME": str(home)}
    with subprocess.Popen(command, env=variables, cwd=home, stdout=subprocess.PIPE) as mesh:
        try:
            assert mesh.stdout
            yield json.loads(mesh.stdout.readline())["console"].partition("/#")[0]
        finally:
            mesh.terminate()


def seconds_to_open(browser: Browser, session: Any, address: str) -> float:
    with browser.new_page(storage_state=session) as page:
        began = time.perf_counter()
        page.goto(address, wait_until="commit")
        page.wait_for_function("() => document.querySelector('tbody tr')", timeout=120_000)
        return time.perf_counter() - began


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--runs", type=int, default=100_000)
    cli.add_argument("--tasks", type=int, default=10_000)
    options = cli.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        pages = asyncio.run(record(home := Path(folder), options.runs, options.tasks))
        with serving(home) as url, sync_playwright() as driver:
            browser = driver.chromium.launch(
                executable_path=which("chromium"), args=["--disable-background-networking"]
            )
            with browser.new_page() as page:
                page.goto(url)
                page.get_by_label("Token").fill(Home(home).token())
                page.keyboard.press("Enter")
                page.locator("header nav").wait_for()
                session = page.context.storage_state()
            print("| Page | First time | Median of the next five |\n|---|---|---|")
            for name, path in pages.items():
                address = f"{url}/#/{path}"
                first, *later = (
                    seconds_to_open(browser, session, address) for _ in range(_TRIES + 1)
                )
                print(f"| {name} | {first:.2f} s | {statistics.median(later):.2f} s |", flush=True)


if __name__ == "__main__":
    main()
