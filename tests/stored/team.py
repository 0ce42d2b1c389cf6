"""The agents of the stored runs. Run it as a script to store a run in the current format."""

import asyncio
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import agency
from agency import Context, Verdict, agent, tool
from agency_services.orchestrator.journal.protocol import FORMAT

PLAN = {
    "tasks": [
        {"id": "split", "capability": "split", "params": {"text": "one two three"}},
        {"id": "measure", "capability": "measure", "for_each": {"word": "split"}},
        {"id": "write", "capability": "write", "inputs": {"lengths": "measure"}, "review": "check"},
        {"id": "finish", "capability": "finish", "inputs": {"text": "write"}},
    ]
}


@tool(effects=True)
def count_call() -> int:
    return 1


@agent(tools=[count_call])
def split(text: str, ctx: Context) -> list[str]:
    count_call()
    assert ctx.attempt > 1
    return text.split()


@agent
def measure(word: str) -> int:
    return len(word)


@agent
def write(lengths: list[int], ctx: Context) -> str:
    ctx.deliver("lengths.txt", str(lengths))
    return str(sum(lengths)) * (40_000 if ctx.feedback else 1)


@agent
def check(output: str) -> Verdict:
    return Verdict(approved=len(output) > 2, feedback="Longer.")


@agent
def finish(text: str, ctx: Context) -> str:
    return f"{ctx.ask_sync('unit', 'Which unit?')}: {len(text)}"


async def store(folder):
    with tempfile.TemporaryDirectory() as home:
        async with agency.connect(
            home=home, agents=[sys.modules[__name__]], installed=False
        ) as mesh:
            run = await mesh.run(plan=PLAN, out=Path(home, "out"), timezone="UTC")
        assert run.state == "blocked"
        shutil.copytree(Path(home, "workspace/objects"), folder / "workspace/objects")
        with closing(sqlite3.connect(Path(home, "journal.sqlite"))) as journal:
            (version,) = journal.execute("PRAGMA user_version").fetchone()
            dump = [*journal.iterdump(), f"PRAGMA user_version = {version};\n"]
        (folder / "journal.sql").write_text("\n".join(dump))


if __name__ == "__main__":
    asyncio.run(store(Path(__file__).with_name(f"format-{FORMAT}")))
