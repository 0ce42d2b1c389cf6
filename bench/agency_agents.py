"""The benchmark's step as Agency agents, async and sync."""

import asyncio
import os
from typing import Any

from pydantic import BaseModel

import shapes
from agency import Context, agent, tool


class Output(BaseModel):
    step: str
    depth: int
    inputs: int
    text: str


class Scattered(BaseModel):
    output: Output
    indexes: list[int]


def _plain(upstream: list[Output]) -> list[Any]:
    return [vars(output) for output in upstream]


# The peers run every ready step at once, so these do too.
if os.environ.get("PEERS_API") == "sync":

    @agent(max_concurrency=64)
    def step(name: str, upstream: list[Output], sleep_ms: int = 0) -> Output:
        return Output(**shapes.step(name, _plain(upstream), sleep_ms))

    @agent(max_concurrency=64)
    def part(index: int, upstream: Output) -> Output:
        return Output(**shapes.step("part", _plain([upstream])))

else:

    @agent(max_concurrency=shapes.FANOUT_WIDTH)
    async def step(name: str, upstream: list[Output], sleep_ms: int = 0) -> Output:
        return Output(**await shapes.astep(name, _plain(upstream), sleep_ms))

    @agent(max_concurrency=shapes.FANOUT_WIDTH)
    async def part(index: int, upstream: Output) -> Output:
        return Output(**await shapes.astep("part", _plain([upstream])))


async def _step(name: str, upstream: list[Output], sleep_ms: int) -> Output:
    return Output(**await shapes.astep(name, _plain(upstream), sleep_ms))


@agent(max_concurrency=shapes.MANY_IN_FLIGHT)
async def line(steps: int, sleep_ms: int, ctx: Context) -> Output:
    upstream: list[Output] = []
    for number in range(steps):
        upstream = [await ctx.step("step", _step, f"s{number}", upstream, sleep_ms)]
    return upstream[0]


@agent
async def scatter(width: int) -> Scattered:
    return Scattered(output=Output(**await shapes.astep("root", [])), indexes=list(range(width)))


@agent
async def wait(ms: int) -> None:
    """At the default concurrency, so that only more replicas can raise the throughput."""
    await asyncio.sleep(ms / 1000)


@tool(quota=64)
async def limited() -> None:
    """Each call takes a grant from the registry, and gives it back."""


@agent(tools=[limited])
async def call_limited() -> None:
    await limited()
