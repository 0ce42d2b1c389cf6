"""The agents that the command's tests host. Each call is a line in calls.txt."""

import asyncio
import os
import signal
import subprocess
import sys
from pathlib import Path

from pydantic import BaseModel

from agency import Context, File, InputError, TaskError, agent


class Count(BaseModel):
    words: int


class Note(BaseModel):
    summary: str
    internal: int = 7


def called(ctx):
    with Path("calls.txt").open("a") as calls:
        calls.write(f"{ctx.task_id}\n")


@agent(examples=["count the words"])
def count_words(text: str, ctx: Context) -> Count:
    """Count the words in a text."""
    called(ctx)
    ctx.log("counted", characters=len(text))
    return Count(words=len(text.split()))


@agent
def measure(file: File) -> int:
    if b"," not in file.read_bytes():
        raise InputError(f"{file.name} is not a table. Give a CSV file.")
    return file.size


@agent
def write_note(words: int, ctx: Context, title: str = "Words") -> Note:
    called(ctx)
    ctx.deliver("note.txt", f"{title}: {words}")
    return Note(summary=f"{title}: there are {words}.")


@agent(effects=True, approval=True)
def send(message: str, ctx: Context) -> str:
    called(ctx)
    return "sent"


@agent(effects=True)
def pay(ctx: Context) -> str:
    raise ConnectionError("the line dropped")


@agent
async def pick(ctx: Context) -> str:
    return await ctx.ask("colour", "Which colour?", ["red", "dark blue"])


@agent
def fussy(ctx: Context) -> str:
    called(ctx)
    if not Path("fixed").exists():
        raise TaskError("The printer is empty. Fill it.", retryable=False)
    return "printed"


@agent
def noisy() -> str:
    print("from print")
    os.write(1, b"from the descriptor\n")
    subprocess.run([sys.executable, "-c", "print('from a child')"], check=True)
    return "quiet"


@agent
async def numbers(count: int) -> list[int]:
    return list(range(count))


@agent(max_concurrency=64)
async def double(number: int) -> int:
    return number * 2


@agent
async def step(number: int, ctx: Context) -> int:
    """Kills its process if a file `kill-TASK` is there, and waits for ever on `hang-TASK`."""
    called(ctx)
    if (mark := Path(f"kill-{ctx.task_id}")).exists():
        mark.unlink()
        os.kill(os.getpid(), signal.SIGKILL)
    if (mark := Path(f"hang-{ctx.task_id}")).exists():
        mark.unlink()
        print("hanging", flush=True)
        await asyncio.Event().wait()
    return number + 1


@agent
async def add_up(parts: list[int], ctx: Context) -> int:
    ctx.deliver("total.txt", str(sum(parts)))
    return await step(sum(parts) - 1, ctx)
