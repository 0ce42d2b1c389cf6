import asyncio
import functools
from concurrent.futures import ThreadPoolExecutor

import pytest

from agency import Context, Refused, agent, tool
from tests.plans import plan


@pytest.fixture
def paid():
    return []


@pytest.fixture
def pay(paid):
    @tool(effects=True)
    def pay(amount: int) -> int:
        paid.append(amount)
        return amount

    return pay


async def test_an_effect_is_refused_on_a_thread_that_belongs_to_no_task(host, pay, paid):
    @agent(tools=[pay])
    def pay_all() -> list[int]:
        with ThreadPoolExecutor() as pool:
            return list(pool.map(pay, [1, 2]))

    run = await (await host(pay_all)).run(plan=plan(pay_all))
    assert (run.state, paid) == ("failed", [])
    assert "ctx.bind(pay)" in run.error
    assert pay(3) == 3


async def test_effects_on_bound_threads_happen_once_over_retries(host, pay, paid):
    @agent(tools=[pay])
    def pay_all(ctx: Context) -> list[int]:
        with ThreadPoolExecutor() as pool:
            amounts = list(pool.map(ctx.bind(pay), [1, 2]))
        assert ctx.attempt > 1
        return amounts

    run = await (await host(pay_all)).run(plan=plan(pay_all))
    assert (run.tasks[0].output, run.tasks[0].attempts, sorted(paid)) == ([1, 2], 2, [1, 2])


async def test_a_sync_agent_may_call_tools_from_its_own_event_loop(host, pay, paid):
    @agent(tools=[pay], retries=0)
    def pay_one() -> int:
        return asyncio.run(pay.call(7))

    run = await (await host(pay_one)).run(plan=plan(pay_one))
    assert (run.tasks[0].output, paid) == (7, [7])


@pytest.mark.parametrize(("idempotent", "state"), [(False, "blocked"), (True, "done")])
async def test_an_effect_that_the_agent_cut_short_is_not_repeated_as_a_new_one(
    host, idempotent, state
):
    keys, began = [], asyncio.Event()

    @tool(effects=True, idempotent=idempotent)
    async def send(ctx: Context) -> None:
        keys.append(ctx.idempotency_key)
        began.set()
        if len(keys) == 1:
            await asyncio.Event().wait()

    @agent(tools=[send])
    async def impatient() -> None:
        first = asyncio.create_task(send())
        await began.wait()
        first.cancel()
        await asyncio.wait([first])
        await send()

    run = await (await host(impatient)).run(plan=plan(impatient))
    assert (run.state, keys) == (state, keys[:1] * (1 + idempotent))


async def test_a_call_is_the_same_whatever_the_order_of_its_sets_and_dicts(host, paid):
    @tool(effects=True)
    def pay(accounts: set[int], amounts: dict[str, int]) -> None:
        paid.append(accounts)

    @agent(tools=[pay])
    def pay_all(ctx: Context) -> None:
        accounts = [0, 8] if ctx.attempt == 1 else [8, 0]  # they collide, so a set keeps this order
        pay(set(accounts), {str(account): 1 for account in accounts})
        assert ctx.attempt > 1

    run = await (await host(pay_all)).run(plan=plan(pay_all))
    assert (run.state, run.tasks[0].attempts, paid) == ("done", 2, [{0, 8}])


async def test_async_agents_and_tools_work_under_a_plain_decorator(host):
    def traced(function):
        return functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))

    @tool(effects=True)
    @traced
    async def double(number: int) -> int:
        return 2 * number

    @agent(tools=[double], retries=0)
    @traced
    async def four() -> int:
        return await double.call(2)

    assert (await (await host(four)).run(plan=plan(four))).tasks[0].output == 4


@pytest.mark.parametrize(
    ("define", "message"),
    [
        (lambda: tool(efects=True)(print), 'Did you mean "effects"'),
        (lambda: tool(quota="2/s")(print), "a number or a Quota"),
        (lambda: agent(tools=[print])(print), "Put @tool above it"),
        (lambda: agent(tools=tool(print))(print), "tools is a list"),
        (lambda: agent(timeout="5s")(print), "a number of seconds"),
        (lambda: agent("counter"), "Give options by name"),
    ],
)
def test_a_mistaken_option_is_refused_where_it_is_written(define, message):
    with pytest.raises(Refused, match=message):
        define()
