"""Agents whose runs are stored in mid-task. As a script, it stores them for its Agency's format.

Format 1 was stored by version 0.1, which has no `trip`.
"""

import asyncio
import sqlite3
import sys
import tempfile
from contextlib import closing
from datetime import datetime
from pathlib import Path

import agency
from agency import Context, ModelAgent, agent, tool
from agency.testing import FakeModel, ToolCall

MODEL = "fake:stored"
effects = []


def use_model(replies):
    FakeModel._made[MODEL] = FakeModel(replies)
    return FakeModel._made[MODEL]


@tool(effects=True, approval=False)
def note(text: str) -> str:
    effects.append(f"note {text}")
    return "noted"


@tool(effects=True)
def refund(amount: int) -> str:
    effects.append(f"refund {amount}")
    return "refunded"


support = ModelAgent("support", prompt="Help the customer.", tools=[note, refund])


@agent(effects=True)
async def deploy(ctx: Context) -> str:
    effects.append("deploy")
    return await ctx.ask("announce", "Announce it?")


@agent(writes="price")
def quote() -> int:
    return 40


@agent(reads=["price"], approval=True)
def buy(price: int) -> int:
    return price


PLANS = {"support": ["support"], "deploy": ["deploy"], "key": ["quote", "buy"]}

if hasattr(Context, "step"):

    @tool(effects=True, undo=lambda reference, what: effects.append(f"cancel {reference} {what}"))
    async def book(what: str) -> str:
        effects.append(f"book {what}")
        return what.upper()

    @agent(tools=[book])
    async def trip(ctx: Context) -> None:
        await book(f"seat {await ctx.step('seat', lambda: ctx.attempt)} at {await ctx.call(quote)}")
        await ctx.sleep(0.01)
        await asyncio.gather(ctx.sleep(datetime(2100, 1, 1)), ctx.ask("paid", "Paid?"))

    PLANS["trip"] = ["trip"]


async def store(folder):
    use_model([ToolCall("note", {"text": "angry"}), ToolCall("refund", {"amount": 90})])
    with tempfile.TemporaryDirectory() as home:
        agents = [sys.modules[__name__]]
        async with agency.connect(home=home, agents=agents, installed=False) as mesh:
            for name, capabilities in PLANS.items():
                run = await mesh.run(
                    plan={"tasks": [{"id": each, "capability": each} for each in capabilities]},
                    params={"text": "Refund me."} if name == "support" else {},
                    model=MODEL,
                    timezone="UTC",
                )
                assert run.state == "blocked"
        with closing(sqlite3.connect(Path(home, "journal.sqlite"))) as journal:
            (version,) = journal.execute("PRAGMA user_version").fetchone()
            (format,) = journal.execute("SELECT max(format) FROM runs").fetchone()
            dump = [*journal.iterdump(), f"PRAGMA user_version = {version};\n"]
    (folder / f"format-{format}" / "waiting.sql").write_text("\n".join(dump))


if __name__ == "__main__":
    asyncio.run(store(Path(__file__).parent))
