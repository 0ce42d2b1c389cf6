"""Agents for the tests of access."""

import asyncio
import os
from pathlib import Path

from agency import Context, File, agent
from agency.errors import AgencyError, TaskError


@agent
def double(n: int) -> int:
    return n * 2


@agent(approval=True)
def publish(text: str, ctx: Context) -> str:
    ctx.deliver("note.txt", text)
    return text


@agent
def write_note(text: str) -> File:
    return File.from_bytes("note.txt", text)


@agent
def write_index(text: str) -> dict[str, File | str]:
    """An output that is too large to travel inline, with a file inside it."""
    return {"note": File.from_bytes("note.txt", text), "padding": "x" * 100_000}


@agent
def read_index(index: dict[str, File | str]) -> str:
    return index["note"].path.read_text()


@agent
def measure(text: str) -> int:
    return len(text)


@agent
async def try_reading(given: File, other_digest: str, ctx: Context) -> dict[str, str]:
    own = File.from_bytes("own.txt", f"made by {ctx.task_id}")
    await ctx.workspace.store(own)
    objects = {"given": given.object, "own": own.object, "other": f"sha256:{other_digest}"}
    found = {"token": ctx.message.token}
    for name, object in objects.items():
        try:
            found[name] = (await ctx.workspace.read(object)).decode()
        except AgencyError as error:
            found[name] = type(error).__name__
    return found


@agent
async def hold(until: str) -> str:
    while not Path(until).exists():
        await asyncio.sleep(0.05)
    return "released"


@agent
def blurt(variables: list[str], ctx: Context) -> str:
    """Puts secrets where a careless agent would."""
    secrets = [os.environ[name] for name in variables] + [ctx.message.token]
    ctx.log(f"using {secrets}", secrets=secrets)
    if ctx.attempt == 1:
        raise ValueError(f"cannot log in with {secrets}")
    raise TaskError(f"still cannot log in with {secrets}", retryable=False)
