"""Agents for the failover tests. They leave their marks, and wait for gates, in a folder."""

import asyncio
import os
import signal
import time
from multiprocessing import current_process, parent_process
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from agency import Context, agent


def mark(folder: str, name: str) -> None:
    """Notes the executor, whose child process this is unless the mesh is embedded."""
    with Path(folder, name).open("a") as marks:
        marks.write(f"{(parent_process() or current_process()).pid}\n")


@agent(effects=True)
def long_effect(folder: str) -> str:
    mark(folder, "started")
    while not Path(folder, "gate").exists():
        time.sleep(0.02)
    return "sent"


@agent
async def blocks_its_loop(folder: str, seconds: float) -> None:
    mark(folder, "started")
    time.sleep(seconds)


@agent(effects=True, retries=0)
async def quick_effect(folder: str, ctx: Context) -> None:
    mark(folder, f"effect-{ctx.run_id}-{ctx.task_id}")
    await asyncio.sleep(0.02)


@agent(retries=0, deliverables=["note.txt"])
async def note(ctx: Context) -> None:
    ctx.deliver("note.txt", ctx.run_id)


def _freeze_once(folder: str) -> str:
    if not Path(folder, "frozen").exists():
        mark(folder, "frozen")
        for pid in parent_process().pid, os.getpid():
            os.kill(pid, signal.SIGSTOP)
    return folder


@agent
async def freeze_on_input(folder: Annotated[str, AfterValidator(_freeze_once)]) -> str:
    """Its first executor freezes after taking the attempt, before the agent is called."""
    mark(folder, "started")
    return "done"
