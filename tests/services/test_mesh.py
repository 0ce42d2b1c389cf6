"""The six services, each on its own server, and an executor that speaks only the bare contract."""

import asyncio
from contextlib import AsyncExitStack

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

import agency
from agency import Context, agent
from agency._client.home import Home
from agency._rpc.connection import Connection
from agency.errors import Refused
from agency.v1 import executor_pb2, executor_pb2_grpc
from agency.v1.spec_pb2 import AgentSpec, Replica
from agency_services import mesh as wiring
from agency_services.executor.registration import Registration
from tests.plans import plan, task, until


@agent(examples=["count the words"], deliverables=["count.txt"])
def count_words(text: str, ctx: Context) -> int:
    """Count the words in a text."""
    ctx.deliver("count.txt", str(len(text.split())))
    return len(text.split())


@agent
def long_text() -> str:
    return "x" * 100_000


async def start(stack, service, agents=()):
    ready = asyncio.get_running_loop().create_future()
    options = {"listen": "127.0.0.1:0", "advertise": None, "roles": [], "agents": agents}
    serving = asyncio.create_task(
        wiring.serve(service, home=Home(), ready=ready.set_result, **options)
    )
    stack.push_async_callback(asyncio.wait, [serving])
    stack.callback(serving.cancel)
    await asyncio.wait([ready, serving], return_when=asyncio.FIRST_COMPLETED)
    return (serving if serving.done() else ready).result()


@pytest.fixture
async def stack():
    async with AsyncExitStack() as stack:
        yield stack


@pytest.fixture
async def addresses(stack, monkeypatch):
    found = {}
    for service in ("registry", "workspace", "planner", "verifier", "orchestrator"):
        found[service] = await start(stack, service)
        monkeypatch.setenv(f"AGENCY_{service.upper()}", found[service])
    return found | {"executor": await start(stack, "executor", [count_words, long_text])}


@pytest.fixture
async def mesh(addresses):
    async with agency.connect(addresses["orchestrator"], token=Home().token()) as client:
        yield client


async def test_a_goal_runs_across_separate_services_through_one_address(mesh, tmp_path):
    (tmp_path / "in.txt").write_text("one two three")
    run = await mesh.run("count the words", inputs="in.txt", out="out")
    assert (run.state, (tmp_path / "out/count.txt").read_text()) == ("done", "3")


async def test_every_service_answers_health_checks_and_reflection(addresses):
    for service, address in addresses.items():
        name = f"agency.v1.{service.capitalize()}Service"
        async with grpc.aio.insecure_channel(address) as channel:
            health = await health_pb2_grpc.HealthStub(channel).Check(
                health_pb2.HealthCheckRequest(service=name)
            )
            asked = reflection_pb2.ServerReflectionRequest(file_containing_symbol=name)
            stub = reflection_pb2_grpc.ServerReflectionStub(channel)
            described = await stub.ServerReflectionInfo(iter([asked])).read()
        assert health.status == health_pb2.HealthCheckResponse.SERVING
        assert (
            name.split(".")[-1].encode()
            in described.file_descriptor_response.file_descriptor_proto[0]
        )


async def test_a_service_refuses_to_listen_beyond_loopback():
    options = {"advertise": None, "roles": [], "agents": [], "ready": print}
    with pytest.raises(Refused, match="TLS"):
        await wiring.serve("registry", home=Home(), listen="0.0.0.0:0", **options)


class Foreign(executor_pb2_grpc.ExecutorServiceServicer):
    """Answers each attempt with the next reply; None stays silent."""

    def __init__(self, *replies):
        self.replies, self.attempts, self.cancelled = list(replies), [], []
        self.called = asyncio.Event()

    async def Execute(self, request, context):
        self.attempts.append(request.attempt)
        self.called.set()
        if (reply := self.replies.pop(0)) is None:
            await asyncio.Event().wait()
        return executor_pb2.ExecuteResponse(result=executor_pb2.Result(output=reply))

    async def Cancel(self, request, context):
        self.cancelled.append(request.attempt_id)
        return executor_pb2.CancelResponse()

    async def join(self, stack, address, output_schema=b'{"type":"string"}', **spec):
        self.server = server = grpc.aio.server()
        executor_pb2_grpc.add_ExecutorServiceServicer_to_server(self, server)
        port = server.add_insecure_port("127.0.0.1:0")
        await server.start()
        stack.push_async_callback(server.stop, 0)
        names = {"name": "foreign", "capability": "foreign", "role": "foreign"}
        agents = [AgentSpec(**names, output_schema=output_schema, **spec)]
        registry = Connection(address, Home().token())
        stack.push_async_callback(registry.close)
        replica = Replica(id=f"foreign-{port}", address=f"127.0.0.1:{port}", agents=agents)
        self.registration = Registration(replica, lambda: registry)
        stack.callback(self.registration.close)
        await self.registration.listed
        return self

    async def die(self):
        self.registration.close()
        await self.server.stop(0)


FOREIGN = {"id": "foreign", "capability": "foreign"}


async def test_a_unary_executor_gets_whole_inputs_and_is_held_to_its_schema(mesh, stack, addresses):
    large = b'"' + b"y" * 100_000 + b'"'
    foreign = await Foreign(b"7", b"NaN", large).join(stack, addresses["orchestrator"])
    run = await mesh.run(plan=plan(long_text, FOREIGN | {"inputs": {"text": "long_text"}}))
    assert await mesh.output(run, "foreign") == "y" * 100_000
    assert run.task("foreign").output["size"] == len(large)
    last = foreign.attempts[-1]
    assert last.input == b'{"text":"' + b"x" * 100_000 + b'"}'
    assert '7 is not of type "string"' in last.feedback[0]
    assert "finite" in last.feedback[1]


async def test_the_orchestrator_enforces_the_timeout_of_a_silent_executor(mesh, stack, addresses):
    foreign = await Foreign(None, b'"ok"').join(stack, addresses["registry"], timeout_ms=100)
    run = await mesh.run(plan=plan(FOREIGN))
    assert (run.task("foreign").attempts, foreign.cancelled) == (2, [foreign.attempts[0].id])


async def test_a_dead_executors_task_waits_for_an_agent_that_fits_and_costs_no_retry(
    mesh, stack, addresses
):
    first = await Foreign(None).join(stack, addresses["registry"], retries=0)
    run = await mesh.start(plan=plan(FOREIGN))
    await first.called.wait()
    await first.die()
    unfit = await Foreign(b"1").join(stack, addresses["registry"], b'{"type":"integer"}')
    assert (await until(mesh, run, "request_opened")).data["kind"] == "agent"
    await Foreign(b'"ok"').join(stack, addresses["registry"], version="2")
    assert ((await mesh.wait(run.run_id)).task("foreign").output, unfit.attempts) == ("ok", [])


async def test_a_task_present_at_three_deaths_runs_alone_and_then_fails(mesh, stack, addresses):
    foreign = await Foreign(None).join(stack, addresses["registry"])
    run = await mesh.start(plan=plan(FOREIGN))
    for death in range(1, 5):
        await foreign.called.wait()
        if death == 4:
            other = await mesh.start(plan=plan(FOREIGN, task(long_text)))
            await until(mesh, other, "task_done")
            assert len(foreign.attempts) == 1
        await foreign.die()
        foreign = await Foreign(None).join(stack, addresses["registry"])
    assert (await mesh.wait(run.run_id)).to_dict()["guard"] == "executor_deaths"
