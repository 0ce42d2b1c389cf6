"""Agents that the console's tests steer through files in the mesh's working folder."""

import asyncio
import json
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from agency import Context, File, ModelAgent, TaskError, agent, tool


@agent
def echo(text: str, number: int = 0) -> dict:
    """Give back what it gets."""
    return {"text": text, "number": number}


@agent
async def gated(gate: str) -> str:
    """Wait until a file exists."""
    while not Path(gate).exists():
        await asyncio.sleep(0.02)
    return "through"


@agent(retries=0)
def fragile(mended: str) -> str:
    """Fail until a file exists."""
    if not Path(mended).exists():
        raise TaskError("The printer is out of paper.")
    return "printed"


@agent(retries=1)
def phone_supplier(line: str) -> str:
    """Find the line busy until a file exists."""
    if not Path(line).exists():
        raise TaskError("The line is busy.", retryable=True)
    return "ordered"


@agent
async def hang(what: str) -> str:
    """Never finish."""
    await asyncio.Event().wait()
    return what


@agent(approval=True)
def announce(message: str, amount: int = 0) -> str:
    """Announce a message."""
    return message.upper()


@agent(approval=True, retries=0)
def post_notice() -> str:
    """Pin up a notice."""
    raise TaskError("The board is full.")


@agent
async def choose(ctx: Context) -> str:
    """Ask for a colour."""
    return await ctx.ask("colour", "Which colour should the cover have?", ["red", "green"])


@agent
def book(ctx: Context, title: str | None = None, checked: File | None = None) -> list[dict]:
    """Book invoices, and offer the doubtful ones for review."""
    earlier = [json.loads(line) for line in checked.read_text().splitlines()] if checked else []
    rows = [{"id": str(len(earlier)), "text": "Taxi", "choice": "office"}]
    queue = {"title": title, "rows": rows, "choices": ["office", "travel"], "input": "checked"}
    queue |= {"column": "account", "inputs": {"checked": earlier}}
    ctx.deliver("review.json", File.from_bytes("review.json", json.dumps(queue)))
    return earlier


@agent
def guess(ctx: Context) -> str:
    """Give a doubtful answer."""
    ctx.confidence = 0.4
    return "Probably Tuesday"


@agent
def count_to(most: int, width: int = 1) -> list[str]:
    """List the numbers below a limit."""
    return [str(number).zfill(width) for number in range(most)]


@agent
def measure(file: File, unit: Literal["lines", "words"] = "lines") -> int:
    """Count the lines or words of a file."""
    text = file.read_text()
    return len(text.splitlines() if unit == "lines" else text.split())


@agent
def write_page(page: str, ctx: Context) -> str:
    """Deliver a web page."""
    ctx.deliver("page.html", page)
    return "written"


@agent
async def narrate(ctx: Context, gate: str) -> str:
    """Stream a story, have it echoed once a file exists, and sleep on it."""
    ctx.stream("Once upon a time")
    while not Path(gate).exists():
        await asyncio.sleep(0.02)
    await ctx.call(echo, text="the end")
    await ctx.sleep(3600)
    return "told"


def release(room: str) -> None:
    Path(room).unlink()


@tool(effects=True, undo=release)
async def reserve(room: str) -> str:
    Path(room).touch()
    return room


@agent(tools=[reserve], retries=0)
async def arrange_retreat(ctx: Context, room: str) -> str:
    """Arrange a retreat that nobody attends."""
    await ctx.step("headcount", int, "12")
    await reserve(room)
    await ctx.call(echo, text="invitation")
    await ctx.sleep(0.01)
    raise TaskError("Nobody came.")


@tool(effects=True, approval=True)
async def order_flowers(kind: str) -> str:
    return kind


@agent(tools=[order_flowers])
async def decorate() -> str:
    """Decorate the hall."""
    return await order_flowers("tulips")


@agent(effects=True, retries=0)
def wire_money(amount: int) -> str:
    """Wire money over a line that drops."""
    raise ConnectionResetError("The line dropped.")


@agent
def print_labels(
    copies: Annotated[int, Field(ge=1, le=1000)] = 1, tags: list[str] | None = None
) -> list:
    """Print labels."""
    return [copies, tags]


@agent(capability="greet")
def greet_in_french() -> str:
    """Greet a visitor."""
    return "Bonjour"


@agent(capability="greet")
def greet_in_swedish() -> str:
    """Greet a visitor."""
    return "Hej"


headline = ModelAgent("headline", prompt="Write a headline for the text.")


@agent(examples=["weigh the parcel"])
def weigh_parcel(grams: int) -> int:
    """Weigh a parcel."""
    return grams
