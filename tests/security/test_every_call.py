"""Generated from the descriptors, so that a new RPC cannot be left open."""

import asyncio
import importlib
import pkgutil

import grpc
import pytest
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

import agency.v1
from agency._rpc import keyring
from agency.v1 import access_pb2
from agency.v1.registry_pb2 import WatchReplicasRequest
from agency_services.shared.authentication import Credentials
from tests.security.meshes import SERVICES, issue

DECLARED = {
    service.full_name: service
    for module in pkgutil.iter_modules(agency.v1.__path__)
    if module.name.endswith("_pb2")
    for service in importlib.import_module(
        f"agency.v1.{module.name}"
    ).DESCRIPTOR.services_by_name.values()
}
OPEN = {"grpc.health.v1.Health", "grpc.reflection.v1alpha.ServerReflection"}
# Written out, so that opening a call to another role takes a change here too.
GRANTED = {
    "submit": "AddDocument SearchPassages ListDocuments RemoveDocument StartRun StartRuns PlanRun "
    "GetRun GetTask ListRuns WatchRun SettleRequest CancelRun ResumeRun RetryRun ReadKey "
    "ListPrompts ListReplicas PutObject GetObject LocateObject WhoAmI "
    "AddSchedule ListSchedules PauseSchedule RemoveSchedule",
    "approve": "GetRun ListRuns WatchRun SettleRequest ReadKey ListPrompts ListReplicas GetObject "
    "LocateObject WhoAmI GetTask ListSchedules",
    "agent": "Register ListReplicas Acquire Release WhoAmI",
    "attempt": "SearchPassages Heartbeat ReportProgress BeginEffect EndEffect ReportResult "
    "ListSteps RecordSteps RecordStepsStream BeginWait AwaitSteps Suspend "
    "ReserveBudget SettleBudget RevealDatabase PutObject GetObject PutLocalFile LocateObject "
    "StreamText",
}


async def served_by(connection):
    stub = reflection_pb2_grpc.ServerReflectionStub(connection.channel)
    asked = [reflection_pb2.ServerReflectionRequest(list_services="")]
    (answer,) = [each async for each in stub.ServerReflectionInfo(iter(asked))]
    return {service.name for service in answer.list_services_response.service} - OPEN


async def status_of(connection, method, token):
    """Every kind of call looks like a stream on the wire. An empty message is a valid request."""
    start = connection.channel.stream_stream(
        f"/{method.containing_service.full_name}/{method.name}"
    )
    metadata = () if token is None else (("authorization", f"Bearer {token}"),)
    call = start(iter([] if method.client_streaming else [b""]), metadata=metadata, timeout=20)
    try:
        await call.read()
    except grpc.aio.AioRpcError as error:
        return error.code().name, error.details()
    call.cancel()
    return "OK", ""


def test_each_role_is_granted_only_the_listed_calls():
    methods = [method for service in DECLARED.values() for method in service.methods]
    for word, names in GRANTED.items():
        role = access_pb2.Role.Value(f"ROLE_{word.upper()}")
        found = {m.name for m in methods if role in m.GetOptions().Extensions[access_pb2.roles]}
        assert found == set(names.split()), word


async def test_the_processes_serve_every_declared_service_and_no_other(secured, dial):
    served = [await served_by(dial(each.address)) for each in secured.processes.values()]
    assert set().union(*served) == DECLARED.keys()


@pytest.mark.parametrize("service", SERVICES)
async def test_every_call_refuses_no_token_a_wrong_token_and_each_wrong_role(
    service, secured, admin, dial
):
    connection, attempt = dial(secured.processes[service].address), "0123456789abcdef/task/1/0"
    tokens = {
        "submit": await issue(admin, "submit"),
        "approve": await issue(admin, "approve"),
        "agent": await issue(admin, "agent", agents=[f"only_on_{service}"]),
        "attempt": Credentials(secured.secret).attempt_token("ana", attempt),
    }
    wrong = [
        *(None, "", "wrong", secured.secret[:-1], keyring.ISSUED_PREFIX + "0" * 48),
        Credentials("another mesh").attempt_token("ana", attempt),
        Credentials(secured.secret).attempt_token("ana", attempt, timeout_ms=-(10**10)),
    ]
    if service == "executor":  # it accepts its replica's token alone
        wrong, tokens = [*wrong, *tokens.values(), secured.secret, secured.executor_token], {}
    methods = [m for name in await served_by(connection) for m in DECLARED[name].methods]
    assert methods
    for method in methods:
        found = await asyncio.gather(*(status_of(connection, method, token) for token in wrong))
        assert {status for status, _ in found} == {"UNAUTHENTICATED"}, method.name
        for role, token in tokens.items():
            status, details = await status_of(connection, method, token)
            refused = status == "PERMISSION_DENIED" and "role may not call" in details
            assert refused != (method.name in GRANTED[role].split()), (method.name, role, status)
            assert status != "UNAUTHENTICATED", (method.name, role)


async def test_an_executor_accepts_the_token_that_it_registered(secured, admin, dial):
    mesh = admin.connection
    watch = mesh.registry.WatchReplicas(WatchReplicasRequest(), metadata=mesh.metadata())
    replica = next(r for r in (await watch.read()).changed if r.principal == "workers")
    watch.cancel()
    cancel = DECLARED["agency.v1.ExecutorService"].methods_by_name["Cancel"]
    assert await status_of(dial(replica.address), cancel, replica.token) == ("OK", "")
    assert replica.token not in (secured.secret, secured.executor_token)
    assert all(not each.token for each in await admin.replicas())
