import asyncio
import json
import subprocess
import sys

import pytest

from agency import agent
from agency.errors import Conflict, NotAllowed, Refused, Unauthenticated, Unavailable
from agency.v1.registry_pb2 import ListReplicasRequest, RegisterRequest
from agency.v1.spec_pb2 import Replica
from agency.v1.token_pb2 import RevokeTokenRequest
from tests.plans import plan, task
from tests.security import team
from tests.security.meshes import issue


def replica(id, name, capability=None):
    """It is draining and names the test's own executor, so it gets no work."""

    def function(n: int) -> int:
        return n

    spec = agent(function).spec
    spec.name, spec.capability = name, capability or name
    return Replica(id=id, agents=[spec], token=id, draining=True)


@pytest.fixture
async def register(secured, dial):
    """Gives a task that holds the registration, and ends with the reason why that ended."""
    held = []

    async def start(token, replica):
        replica.address = replica.address or secured.processes["executor"].address
        registry = dial(secured.processes["registry"].address, token)
        stream = registry.registry.Register(metadata=registry.metadata())

        async def read():
            with registry.typed_errors():
                await stream.read()

        with registry.typed_errors():
            await stream.write(RegisterRequest(replica=replica))
        await read()
        held.append(asyncio.create_task(read()))
        return held[-1]

    yield start
    for holding in held:
        holding.cancel()


async def revoke(admin, which):
    await admin.connection.call(admin.connection.tokens.RevokeToken, RevokeTokenRequest(id=which))


def test_the_commands_issue_list_and_revoke(secured, monkeypatch):
    def agency(token, *words):
        monkeypatch.setenv("AGENCY_TOKEN", token)
        command = [sys.executable, "-m", "agency_cli", "token", *words]
        return subprocess.run(command, capture_output=True, text=True)

    monkeypatch.setenv("AGENCY_SERVER", secured.address)
    made = agency(secured.secret, "create", "--role", "submit,Approve", "--name", "dee")
    token = made.stdout.strip()
    assert agency(token, "whoami").stdout == "dee (submit, approve)\n"
    listed = agency(secured.secret, "list", "--json").stdout
    (record,) = [each for each in json.loads(listed) if each["name"] == "dee"]
    assert record["created_by"] == "admin"
    assert token not in listed
    journal = [path for path in (secured.folder / "orchestrator-home").rglob("*") if path.is_file()]
    stored = b"".join(path.read_bytes() for path in journal)
    assert record["id"].encode() in stored
    assert token.encode() not in stored
    assert agency(secured.secret, "revoke", record["id"]).returncode == 0
    assert "revoked" in agency(token, "whoami").stderr


@pytest.mark.parametrize(
    ("roles", "name", "lists", "message"),
    [
        ("submit", "admin", {}, "admin's runs"),
        ("submit", "two\nlines", {}, "A name has"),
        ("submit", "", {"agents": ["ana"]}, "--name"),
        ("agent", "", {}, "--names"),
        ("attempt", "", {}, "no role"),
    ],
)
async def test_a_token_that_makes_no_sense_is_refused(admin, roles, name, lists, message):
    with pytest.raises(Refused, match=message):
        await issue(admin, roles, name, **lists)


async def test_revoking_ends_held_calls_on_every_service(admin, person, register, tmp_path):
    eve = await person("submit", "eve")
    run = await eve.start(plan=plan(task(team.hold, params={"until": str(tmp_path / "go")})))
    events = eve.events(run.run_id)
    await anext(events)
    waiting = asyncio.create_task(eve.get(run.run_id, wait=True))
    token = await issue(admin, "agent", "eve", agents=["eves"])
    registered = await register(token, replica("eves-1", "eves"))
    await revoke(admin, "eve")
    with pytest.raises(Unavailable, match="withdrawn"):
        await registered
    with pytest.raises(Unauthenticated):
        await waiting
    with pytest.raises(Unauthenticated):
        _ = [event async for event in events]
    (tmp_path / "go").touch()
    assert (await admin.get(run.run_id, wait=True)).state == "done"


async def test_a_known_token_works_while_the_orchestrator_is_away(secured, admin, register, dial):
    token = await issue(admin, "agent", agents=["steady"])
    registered = await register(token, replica("steady-1", "steady"))
    registry = dial(secured.processes["registry"].address, token)
    secured.processes["orchestrator"].freeze()
    try:
        for _ in range(16):  # for longer than an answer is fresh
            assert (
                await registry.call(registry.registry.ListReplicas, ListReplicasRequest())
            ).replicas
            assert not (await asyncio.wait([registered], timeout=0.2))[0]
    finally:
        secured.processes["orchestrator"].thaw()


@pytest.mark.parametrize("name", ["double", "write_more", "doub*", "write_n*", "*"])
async def test_a_name_that_one_principal_holds_is_not_issued_to_another(admin, name):
    with pytest.raises(Conflict, match="is issued to"):
        await issue(admin, "agent", "latecomer", agents=[name])


async def test_a_principal_may_hold_two_tokens_for_its_names(admin):
    tokens = [await issue(admin, "agent", "billing", agents=["billing.*"]) for _ in range(2)]
    assert len(set(tokens)) == 2
    with pytest.raises(Conflict, match="billing"):
        await issue(admin, "agent", agents=["billing.send"])


async def test_an_agent_token_registers_only_what_it_was_issued_for(admin, register):
    token = await issue(admin, "agent", agents=["mine.*"])
    taken = next(each for each in await admin.replicas() if each.principal == "workers")
    on_socket = replica("mine-1", "mine.a")
    on_socket.address = "unix:mine.sock"
    for wanted, message in [
        (replica("mine-1", "double"), "agent name"),
        (replica("mine-1", "mine.a", "double"), "capability"),
        (replica(taken.id, "mine.a"), "Another replica"),
        (on_socket, "socket"),
    ]:
        with pytest.raises(NotAllowed, match=message):
            await register(token, wanted)
    await register(token, replica("mine-1", "mine.a"))
    assert "mine-1" in {each.id for each in await admin.replicas()}


async def test_a_capability_goes_to_the_token_that_names_it(admin, register):
    early = await issue(admin, "agent", agents=["early"])
    named = await issue(admin, "agent", agents=["named"], capabilities=["translate"])
    squatting = await register(early, replica("early-1", "early", "translate"))
    with pytest.raises(NotAllowed, match="capability"):
        await register(named, replica("named-1", "named", "anything_else"))
    await register(named, replica("named-1", "named", "translate"))
    with pytest.raises(NotAllowed, match="which named offers"):
        await squatting
