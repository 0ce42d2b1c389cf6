"""A call within the process behaves as one through the socket does."""

import asyncio
from types import SimpleNamespace

import pytest

from agency._contracts import limits
from agency._rpc import held_stream, in_process, tracing
from agency._rpc.connection import Connection
from agency._rpc.held_stream import HeldStream
from agency.errors import AgencyError, NotFound, Unauthenticated, Unavailable
from agency.v1 import executor_pb2 as api
from agency.v1 import workspace_pb2
from agency_services.shared.authentication import Credentials
from agency_services.shared.grpc_server import GrpcServer

SECRET = "a secret of the mesh"


class Servicer:
    """Each method does what the request's text says."""

    def __init__(self):
        self.entered, self.left = asyncio.Event(), asyncio.Event()
        self.seen = []

    def __getattr__(self, name):
        return None

    async def hang(self):
        self.entered.set()
        try:
            await asyncio.Event().wait()
        finally:
            self.left.set()

    async def Cancel(self, request, caller):
        self.seen.append((request, caller.hosts_mesh, tracing.current.get()))
        match request.attempt_id:
            case "hang":
                await self.hang()
            case "missing":
                raise NotFound("There is no such attempt.")
            case "bug":
                raise KeyError("a private detail")
        return api.CancelResponse()

    async def ExecuteStream(self, requests, caller):
        async for request in requests:
            for text in request.cancel:
                if text == "hang":
                    await self.hang()
                if text == "missing":
                    raise NotFound("There is no such attempt.")
                yield api.ExecuteStreamResponse(results=[api.Result(attempt_id=text)])

    async def PutObject(self, requests, caller):
        self.seen = [request.chunk async for request in requests]
        return workspace_pb2.PutObjectResponse()


@pytest.fixture(params=["in process", "socket"])
async def served(request):
    server, servicer = GrpcServer(Credentials(SECRET), embedded=True), Servicer()
    server.add("executor", api.DESCRIPTOR.services_by_name["ExecutorService"], servicer)
    server.add("workspace", workspace_pb2.DESCRIPTOR.services_by_name["WorkspaceService"], servicer)
    address = server.listen_privately("127.0.0.1:0")
    if request.param == "socket":
        del in_process.servers[address]
    await server.start()
    connection = Connection(address, SECRET)
    assert isinstance(connection.channel, in_process.Channel) == (request.param == "in process")

    def call(text, via=connection, **options):
        return via.call(via.executor.Cancel, api.CancelRequest(attempt_id=text), **options)

    yield SimpleNamespace(server=server, servicer=servicer, connection=connection, call=call)
    await connection.close()
    await server.stop()


async def test_a_handler_gets_its_own_copy_and_none_of_the_callers_variables(served):
    mesh, request = served.connection, api.CancelRequest(attempt_id="plain")
    tracing.current.set(f"00-{'a' * 32}-{'b' * 16}-01")
    without_trace = [each for each in mesh.metadata() if each[0] != "traceparent"]
    await mesh.executor.Cancel(request, metadata=without_trace)
    [(got, hosts_mesh, trace)] = served.servicer.seen
    assert (got, got is request, hosts_mesh, trace) == (request, False, True, "")


@pytest.mark.parametrize(
    ("text", "kind", "message"),
    [
        ("missing", NotFound, "There is no such attempt"),
        ("bug", AgencyError, r"failed with KeyError\. See the service's log\.$"),
        ("large", AgencyError, "larger than max"),
    ],
)
async def test_a_failure_arrives_as_its_kind(served, text, kind, message):
    with pytest.raises(kind, match=message):
        await served.call("x" * limits.MESSAGE_BYTES if text == "large" else text)


async def test_a_wrong_token_is_refused(served):
    with pytest.raises(Unauthenticated):
        await served.call("plain", served.connection.with_token("another"))
    assert served.servicer.seen == []


async def test_a_deadline_ends_the_call(served):
    with pytest.raises(Unavailable):
        await served.call("hang", timeout=0.05)


async def test_a_caller_that_leaves_cancels_the_handler(served):
    calling = asyncio.create_task(served.call("hang"))
    await served.servicer.entered.wait()
    calling.cancel()
    await served.servicer.left.wait()
    with pytest.raises(asyncio.CancelledError):
        await calling


async def test_a_server_that_stops_fails_its_calls_and_later_ones(served):
    calling = asyncio.create_task(served.call("hang"))
    await served.servicer.entered.wait()
    await served.server.stop()
    for call in (calling, served.call("plain")):
        with pytest.raises(Unavailable):
            await call
    await served.servicer.left.wait()


async def test_a_stream_gives_its_messages_in_order_and_then_its_error(served):
    mesh, got = served.connection, []
    stream = mesh.executor.ExecuteStream(metadata=mesh.metadata())
    await stream.write(api.ExecuteStreamRequest(cancel=["a", "b", "c", "missing"]))
    with pytest.raises(NotFound), mesh.typed_errors():
        async for batch in stream:
            got.append(batch.results[0].attempt_id)
    assert got == ["a", "b", "c"]


async def test_a_cancelled_stream_ends_its_handler(served):
    mesh = served.connection
    stream = mesh.executor.ExecuteStream(metadata=mesh.metadata())
    await stream.write(api.ExecuteStreamRequest(cancel=["hang"]))
    await served.servicer.entered.wait()
    stream.cancel()
    await served.servicer.left.wait()
    with pytest.raises(asyncio.InvalidStateError):
        await stream.write(api.ExecuteStreamRequest())


async def test_every_piece_of_an_upload_arrives(served):
    mesh, chunks = served.connection, [bytes([number]) for number in range(50)]
    pieces = (workspace_pb2.PutObjectRequest(chunk=chunk) for chunk in chunks)
    await mesh.workspace.PutObject(pieces, metadata=mesh.metadata())
    assert served.servicer.seen == chunks


@pytest.fixture
async def held(served):
    mesh, opened = served.connection, []

    def open_stream(**options):
        opened.append(mesh.executor.ExecuteStream(**options))
        return opened[-1]

    stream = HeldStream(mesh, open_stream)

    async def call(text):
        return (await stream.call(api.ExecuteStreamRequest(cancel=[text]))).results[0].attempt_id

    yield SimpleNamespace(call=call, opened=opened, release=stream.release)
    stream.release()


async def test_calls_share_a_held_stream_until_it_is_released(held, monkeypatch):
    monkeypatch.setattr(held_stream, "HOLD_SECONDS", 3600)
    assert [await held.call("a"), await held.call("b"), len(held.opened)] == ["a", "b", 1]
    held.release()
    assert [await held.call("c"), len(held.opened)] == ["c", 2]


async def test_a_held_stream_that_ages_in_a_call_answers_it_and_then_ends(held, monkeypatch):
    monkeypatch.setattr(held_stream, "HOLD_SECONDS", 0)
    assert await held.call("a") == "a"
    with pytest.raises(asyncio.InvalidStateError):
        await held.opened[0].write(api.ExecuteStreamRequest())


async def test_a_held_stream_outlasts_a_refusal(held):
    with pytest.raises(NotFound):
        await held.call("missing")
    assert await held.call("a") == "a"


async def test_no_call_waits_behind_a_cancelled_one_on_a_held_stream(served, held):
    calling = asyncio.create_task(held.call("hang"))
    await served.servicer.entered.wait()
    calling.cancel()
    await served.servicer.left.wait()
    assert await held.call("a") == "a"


async def test_a_held_stream_that_the_server_has_ended_is_opened_again(served, held):
    assert await held.call("a") == "a"
    await held.opened[0].done_writing()
    assert [await held.call("b"), len(held.opened)] == ["b", 2]
