import asyncio
import itertools

import pytest

from agency import Key, agent
from tests.plans import answered, plan, task


def team(key):
    quotes = itertools.count(1)

    @agent(writes=key)
    async def quote() -> int:
        return next(quotes)

    @agent
    async def dawdle() -> None:
        await asyncio.sleep(0.02)

    @agent(reads=["price"])
    async def buy(price: int) -> int:
        return price

    tasks = plan(quote, task(dawdle, after=["quote"]), task(buy, after=["dawdle"]))
    return (quote, dawdle, buy), tasks


@pytest.mark.parametrize(
    ("answer", "state", "price"),
    [("use", "done", 1), ("run again", "done", 2), ("fail", "failed", None)],
)
async def test_a_reader_that_comes_after_the_ttl_asks_a_person(host, answer, state, price):
    agents, tasks = team(Key("price", ttl=0.01))
    mesh = await host(*agents)
    run = await mesh.run(plan=tasks)
    assert (run.waiting[0].kind, run.task("buy").attempts) == ("stale", 0)
    run = await answered(mesh, run, answer)
    if run.waiting:  # on a slow machine the new value is as old by now
        run = await answered(mesh, run, "use")
    assert (run.state, run.task("buy").output, run.task("quote").output) == (state, price, 1)


@pytest.mark.parametrize("key", [Key("price"), Key("price", ttl=3600)])
async def test_a_key_that_is_fresh_or_has_no_ttl_is_just_read(host, key):
    agents, tasks = team(key)
    assert (await (await host(*agents)).run(plan=tasks)).task("buy").output == 1
