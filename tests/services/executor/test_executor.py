"""The executor's contract, over plain unary calls."""

import asyncio

import pytest

from agency import agent
from agency.errors import Unauthenticated
from agency.settings import AgentSettings, Settings
from agency.v1 import executor_pb2 as api
from agency.v1 import values_pb2
from agency.v1.registry_pb2 import WatchReplicasRequest
from agency_registry.store import MemoryStore


class Gate:
    def __init__(self):
        self.entered, self.open, self.calls = asyncio.Event(), asyncio.Event(), 0


@pytest.fixture
def gate():
    return Gate()


@pytest.fixture
async def executor(serve, gate):
    @agent
    async def wait(n: int) -> int:
        gate.calls += 1
        gate.entered.set()
        await gate.open.wait()
        return n

    def add(process, address):
        process.add_registry(MemoryStore())
        process.add_executor([wait], Settings(), address, lambda: process.connections[address])

    mesh = await serve(add)
    listing = mesh.registry.WatchReplicas(WatchReplicasRequest(), metadata=mesh.metadata())
    (replica,) = (await listing.read()).changed
    listing.cancel()
    return mesh.with_token(replica.token)


def execute(executor, **keys):
    attempt = api.Attempt(
        **{"id": "a", "agent_name": "wait", "input": b'{"n": 7}', "epoch": 2} | keys
    )
    return asyncio.create_task(_result(executor, attempt))


async def _result(executor, attempt):
    response = await executor.call(executor.executor.Execute, api.ExecuteRequest(attempt=attempt))
    return response.result


async def test_an_attempt_outlives_its_call_and_a_repeat_joins_it_or_gets_its_result(
    executor, gate
):
    first = execute(executor)
    await gate.entered.wait()
    first.cancel()
    second = execute(executor, epoch=3)
    gate.open.set()
    assert ((await second).output, (await execute(executor, epoch=3)).output) == (b"7", b"7")
    assert (await execute(executor, epoch=2)).error.code == values_pb2.ERROR_CODE_STALE
    assert gate.calls == 1


async def test_cancel_stops_an_attempt_even_before_it_arrives(executor, gate):
    running = execute(executor)
    await gate.entered.wait()
    for attempt_id in "ab":
        await executor.call(executor.executor.Cancel, api.CancelRequest(attempt_id=attempt_id))
    assert (await running).error.code == values_pb2.ERROR_CODE_CANCELLED
    assert ((await execute(executor, id="b")).HasField("error"), gate.calls) == (True, 1)


async def test_an_attempt_for_another_replica_is_lost_not_run(executor, gate):
    result = await execute(executor, replica_id="an-earlier-process")
    assert (result.error.code, gate.calls) == (values_pb2.ERROR_CODE_LOST, 0)


async def test_an_input_that_does_not_fit_is_not_worth_a_retry(executor):
    error = (await execute(executor, input=b'{"n": "seven"}')).error
    assert (error.code, error.retryable) == (values_pb2.ERROR_CODE_INPUT, False)


async def test_a_call_needs_the_token(executor):
    with pytest.raises(Unauthenticated):
        await execute(executor.with_token("wrong"))


def test_an_agents_settings_win_over_its_roles_and_its_own():
    @agent(role="reader", timeout=1, retries=1)
    def read() -> None:
        pass

    settings = Settings(
        roles={"reader": AgentSettings(timeout=2, retries=2)},
        agents={"read": AgentSettings(retries=0)},
    )
    spec = read.configured(settings)
    assert (spec.timeout_ms, spec.retries) == (2000, 0)
