"""The agents of the chaos run's second part, most of which misbehave."""

import asyncio
import ctypes
import os
import time
from pathlib import Path

from agency import Context, agent

TASK_SECONDS = 0.2


@agent(effects=True)
async def work() -> int:
    await asyncio.sleep(TASK_SECONDS)
    return 1


@agent
async def crash() -> str:
    return ctypes.string_at(0).decode()


@agent(timeout=1, retries=0)
def hang() -> None:
    time.sleep(3600)


@agent(timeout=1, retries=0)
async def block() -> None:
    time.sleep(3600)


@agent(timeout=7200)
async def hold(note: str, ctx: Context) -> None:
    """It notes its process, and keeps the lock until that is killed."""
    async with ctx.lock(note):
        if ctx.attempt == 1:
            Path(note).write_text(str(os.getpid()))
            await asyncio.Event().wait()


@agent(timeout=7200)
async def take(note: str, ctx: Context) -> None:
    async with ctx.lock(note):
        pass
