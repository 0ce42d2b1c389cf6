"""The agents that the protocols' tests host."""

import asyncio
import os
from pathlib import Path

from agency import Context, File, agent
from agency.errors import InputError


@agent(examples=["post the notice"], approval=True, effects=True)
def post_notice(text: str, board: str, ctx: Context) -> str:
    """Post a notice on the board."""
    print("a print that is no JSON")
    os.write(1, b"nor is this\n")
    with Path(board).open("a") as posted:
        posted.write(text)
    ctx.deliver("receipt.txt", f"Posted: {text}")
    return "posted"


@agent
async def interview(ctx: Context) -> list[str]:
    """Ask two things."""
    return [await ctx.ask("when", "Which period?"), await ctx.ask("who", "For whom?")]


@agent(effects=True)
def wobble() -> str:
    """Leave its effect in doubt."""
    raise RuntimeError("the line went dead")


@agent
async def linger(gate: str, ctx: Context) -> str:
    """Report progress until a file exists."""
    while not Path(gate).exists():
        ctx.progress("still at it", 0.5)
        await asyncio.sleep(0.02)
    return "through"


@agent
def double(number: int) -> dict[str, int]:
    """Double a number."""
    if number < 0:
        raise InputError("It is negative. Try -p number=1.")
    return {"twice": 2 * number}


@agent
def bulk(size: int, ctx: Context) -> str:
    """Make a long text."""
    ctx.deliver("bulk.txt", "é" * size)
    return "é" * size


@agent
def weigh(source: File) -> str:
    """Give a file's bytes."""
    return source.read_bytes().hex()


@agent
async def chatter(ctx: Context) -> list[str]:
    """Stream a greeting, at the second try."""
    ctx.stream("Hello, ")
    if ctx.attempt == 1:
        raise RuntimeError("lost the thread")
    ctx.stream(await ctx.ask("name", "Who is there?") + "!" * 60_000)
    return [turn.run_id for turn in ctx.history]
