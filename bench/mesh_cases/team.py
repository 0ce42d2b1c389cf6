"""The agents. Each gives a result that shows whether its input arrived whole."""

import asyncio
import hashlib
import random
from typing import Annotated

from agency import Context, File, Kind, ModelAgent, agent


def text_of(size: int, seed: int) -> str:
    """Hex digits, in lines."""
    return random.Random(seed).randbytes(size // 2).hex("\n", 32)[:size]


@agent(examples=["shout the text"])
async def shout(text: str) -> str:
    """Put a text in capitals."""
    return text.upper()


@agent
def shout_sync(text: str) -> str:
    return text.upper()


@agent(approval=True)
async def announce(text: str) -> str:
    return text.upper()


@agent
async def ask_name(text: str, ctx: Context) -> str:
    return f"{text} {await ctx.ask('name', f'Who is {text}?')}"


@agent
async def delegate(count: int, ctx: Context) -> str:
    texts = await asyncio.gather(*(ctx.call(shout, text=f"{ctx.run_id} {n}") for n in range(count)))
    return str(len(set(texts)))


@agent
async def count_up(count: int, ctx: Context) -> str:
    number = 0
    for _ in range(count):
        number = await ctx.step("add", _add_one, number)
    return str(number)


async def _add_one(number: int) -> int:
    return number + 1


@agent
async def recite(count: int, ctx: Context) -> str:
    for number in range(count):
        ctx.stream(f"{number} ")
        await asyncio.sleep(0)
    return str(count)


@agent
async def words(count: int) -> list[str]:
    return [f"word {n}" for n in range(count)]


@agent
async def totals(count: int) -> list[Annotated[int, Kind("bill.total")]]:
    return [2 * n for n in range(count)]


@agent
async def records(count: int, seed: int) -> list[dict[str, int | str]]:
    """A hundred bytes each."""
    return [{"hops": 0, "text": f"{seed} {n}".ljust(79)} for n in range(count)]


@agent
async def relay(rows: list[dict[str, int | str]]) -> list[dict[str, int | str]]:
    return [row | {"hops": int(row["hops"]) + 1} for row in rows]


@agent
def digest(file: File) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


@agent
def write_file(size: int, seed: int, ctx: Context) -> str:
    return ctx.deliver("file.txt", text_of(size, seed)).name


label = ModelAgent(
    "label", prompt="Give the number in the text.", output={"number": int}, model="scripted:numbers"
)
