"""The chaos run's agents. They record each start and effect in a file outside the mesh."""

import asyncio
import os
import random
import time
from contextlib import suppress
from pathlib import Path

from agency import Context, Rule, TaskError, agent, tool


def _record(event: str, ctx: Context) -> None:
    with Path(os.environ["CHAOS_LEDGER"]).open("a") as ledger:
        ledger.write(f"{event} {ctx.run_id} {ctx.task_id} {ctx.idempotency_key} {time.time()}\n")


async def _work(ctx: Context) -> None:
    _record("start", ctx)
    await asyncio.sleep(0.05)


@agent(examples=["make a padded number"])
async def pad(number: int, ctx: Context, size: int = 0) -> str:
    """Make a padded number."""
    await _work(ctx)
    return str(number).ljust(size)


@agent(effects=True)
async def charge(text: str, ctx: Context) -> int:
    await _work(ctx)
    _record("effect", ctx)
    await asyncio.sleep(0.05)
    return int(text)


@tool(effects=True, quota=4)
async def transfer(amount: int, ctx: Context) -> int:
    _record("effect", ctx)
    return amount


@agent(tools=[transfer])
async def pay(text: str, ctx: Context) -> int:
    await _work(ctx)
    amount: int = await transfer(int(text))
    await asyncio.sleep(0.05)
    return amount


@agent(effects=True, idempotent=True)
async def upsert(text: str, ctx: Context) -> int:
    await _work(ctx)
    return int(text)


async def release(held: int, ctx: Context) -> None:
    _record("undo", ctx)


@tool(effects=True, undo=release)
async def hold(seat: int, ctx: Context) -> int:
    _record("effect", ctx)
    return seat


@agent(tools=[hold], retries=20)
async def overbook(ctx: Context) -> None:
    """Its seat is random, so a step that was not replayed shows as a second effect."""
    await _work(ctx)
    await hold(await ctx.step("seat", random.getrandbits, 32))
    await ctx.sleep(0.2)
    raise TaskError("The flight is full.", retryable=False)


@agent
async def travel(text: str, ctx: Context) -> int:
    await _work(ctx)
    with suppress(TaskError):
        await ctx.call(overbook)
    # The longer sleep outlasts the time for which a run keeps its owner.
    paid, _ = await asyncio.gather(ctx.call(pay, text=text), ctx.sleep(int(text) % 3 * 6))
    return int(paid)


@agent(rules=[Rule("Write a number.", file="number.txt", matches=r"^\d+$")])
async def publish(number: int, ctx: Context) -> int:
    await _work(ctx)
    ctx.deliver("number.txt", str(number))
    return number
