"""Agents that crash, hang and hold locks. A `gate` is a file that a test waits for or makes."""

import asyncio
import ctypes
import os
import time
from pathlib import Path

from agency import Context, agent


async def reach(gate):
    Path(f"{gate}.reached").write_text(str(os.getpid()))
    while not Path(gate).exists():
        await asyncio.sleep(0.01)


@agent
async def pid() -> int:
    return os.getpid()


@agent
async def die(how: str) -> str:
    if how == "exit":
        os._exit(0)
    if how == "interrupt":
        raise KeyboardInterrupt
    return ctypes.string_at(0).decode()


@agent(effects=True)
async def pay(gate: str) -> str:
    await reach(gate)
    return "paid"


@agent
async def shared(gate: str, crash: bool = False) -> int:
    if crash:
        os._exit(3)
    await reach(gate)
    return os.getpid()


@agent(retries=0)
async def block(gate: str, seconds: float) -> int:
    Path(f"{gate}.reached").write_text(str(os.getpid()))
    time.sleep(seconds)
    return os.getpid()


@agent(retries=0, max_concurrency=1)
def hang(gate: str, seconds: float) -> int:
    Path(f"{gate}.reached").write_text(str(os.getpid()))
    time.sleep(seconds)
    return os.getpid()


@agent(timeout=3600, retries=0)
async def hold(gate: str, ctx: Context) -> int:
    async with ctx.lock(gate):
        if ctx.attempt == 1:
            await reach(gate)
    return ctx.attempt


@agent(timeout=3600)
async def take(gate: str, ctx: Context) -> str:
    async with ctx.lock(gate):
        return "taken"
