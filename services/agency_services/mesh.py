"""The ways to wire the services: all in one process, or each in its own."""

import asyncio
import os
import secrets
import signal
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agency import _system
from agency._agents.definition import Agent
from agency._agents.loading import AgentFiles, AgentSource, installed_agents, load_agents
from agency._client import setup
from agency._client.home import Home
from agency._rpc import keyring, tracing
from agency._rpc.connection import Connection
from agency.errors import Refused, suggest
from agency.settings import load_settings
from agency_registry.home_store import HomeStore
from agency_services import stores
from agency_services.orchestrator.driver.dependencies import Dependencies
from agency_services.orchestrator.journal.database_passwords import DatabasePasswords
from agency_services.orchestrator.journal.sqlite import SqliteJournal
from agency_services.process import Process
from agency_services.workspace.folder import FolderStore

if TYPE_CHECKING:
    from agency_services.gateway.hosting import Gateway

SERVICES = ("orchestrator", "planner", "executor", "verifier", "workspace", "registry", "gateway")
DRAIN_SECONDS = 25


@asynccontextmanager
async def embedded(
    home: Home, agents: Sequence[AgentSource], installed: bool, joins: str | None
) -> AsyncIterator[str]:
    """What `agency.connect` hosts: a whole mesh, or only an executor that `joins` one."""
    with _system.private_address() as private:
        process = Process(home.token(), embedded=not joins)
        try:
            socket = process.server.listen_privately(private)
            if joins:
                registry = process.connections[joins]
                process.add_executor(load_agents(agents), load_settings(), socket, lambda: registry)
            else:
                hosting = _hosted(load_agents(agents), installed)
                _add_everything(process, home, hosting, socket, standing=False)
            await process.start()
            yield joins or socket
        finally:
            await process.stop()


async def up(
    home: Home,
    listen: str,
    agents: Sequence[AgentSource],
    ready: "Callable[[str, Gateway], None]",
    console: str | None = None,
) -> None:
    """Keep a whole mesh, and its gateway at `console`, running until SIGINT or SIGTERM."""
    from agency_services.gateway.hosting import hosted

    closing = AsyncExitStack()
    with home.serving() as address_file, _system.private_address() as private:
        process = Process(_keys_of_up(home), embedded=True, public=True)

        async def start() -> None:
            address = process.server.listen(listen)
            socket = process.server.listen_privately(private)
            process.server.listen_for_probes()
            own = load_agents(agents)
            _add_everything(
                process, home, _hosted(own, True), socket, True, address, _files(agents, own)
            )
            await process.start()
            gateway = await closing.enter_async_context(hosted(address, console))
            setup.record(home)
            address_file.write_text(address)
            ready(address, gateway)

        async with closing:
            await _until_signalled(process, start)


async def serve_gateway(home: Home, listen: str, ready: Callable[[str], None]) -> None:
    """It is only a client of the mesh, so it has no gRPC server and no token."""
    from agency_services.gateway.hosting import hosted

    async def start() -> None:
        ready((await closing.enter_async_context(hosted(_address_of("mesh", home), listen))).url)

    async with AsyncExitStack() as closing:
        await _until_signalled(None, start)


async def serve(
    service: str,
    *,
    home: Home,
    listen: str,
    advertise: str | None,
    roles: Sequence[str],
    agents: Sequence[AgentSource],
    ready: Callable[[str], None],
) -> None:
    """Keep one service running until SIGINT or SIGTERM."""
    if service not in SERVICES:
        raise Refused(f'There is no service "{service}". {suggest(service, SERVICES)}')
    if service != "executor" and (roles or agents):
        raise Refused(f"Only an executor hosts agents. Drop --role and --agents for the {service}.")
    configured = keyring.configured()
    keys = configured or home.keys()
    # An executor's own token is only for calling out.
    accepted = secrets.token_urlsafe(24) if service == "executor" else keys
    process = Process(accepted, public=service == "orchestrator")

    async def start() -> None:
        bound = process.server.listen(listen, has_tokens=configured is not None)
        process.server.listen_for_probes()
        address = advertise or bound
        if service == "executor":
            chosen = _chosen(roles, agents)
            _add_executor(
                process, home, keys, address, chosen, _files(agents, chosen if agents else [])
            )
        else:
            await _add_service(process, service, home, address)
        await process.start()
        ready(bound)

    await _until_signalled(process, start)


def _keys_of_up(home: Home) -> keyring.Keys:
    """The home's token file, and besides it the tokens of the environment."""
    own, given = home.keys(), keyring.configured()
    if given is None or given().token.startswith(keyring.ISSUED_PREFIX):
        return own
    return lambda: keyring.Keyring(
        own().token, own().secrets + given().secrets, {**own().fixed, **given().fixed}
    )


def _add_everything(
    process: Process,
    home: Home,
    agents: Sequence[Agent[..., Any]],
    socket: str,
    standing: bool,
    public: str | None = None,
    files: AgentFiles | None = None,
) -> None:
    here = process.connections[socket]
    process.add_registry(HomeStore(home.path))
    process.add_workspace(
        FolderStore(home.path / "workspace"), (lambda: here) if standing else None
    )
    process.add_planner(socket)
    process.add_verifier(socket, socket)
    settings, kept = (
        load_settings(),
        DatabasePasswords(home.path / "secrets", process.credentials.secret),
    )
    process.add_executor(agents, settings, socket, lambda: here, socket, files)
    dependencies = Dependencies(
        public or socket, process.credentials, here, here, here, here, settings, kept, standing
    )
    process.add_orchestrator(SqliteJournal(home.path, socket), dependencies)


async def _add_service(process: Process, service: str, home: Home, address: str) -> None:
    def orchestrator() -> Connection:
        return process.connections[_address_of("orchestrator", home)]

    process.check_tokens_with(orchestrator)
    match service:
        case "registry":
            process.add_registry(await stores.registry_store())
        case "workspace":
            process.add_workspace(await stores.object_store(home), orchestrator)
        case "planner":
            process.add_planner(_address_of("registry", home))
        case "verifier":
            process.add_verifier(_address_of("workspace", home), _address_of("registry", home))
        case _:
            others = ("registry", "workspace", "verifier", "planner")
            registry, workspace, verifier, planner = (
                process.connections[_address_of(name, None)] for name in others
            )
            for connection in registry, workspace, verifier, planner:
                connection.check_private()
            front = os.environ.get("AGENCY_SERVER") or address
            dependencies = Dependencies(
                front,
                process.credentials,
                registry,
                workspace,
                verifier,
                planner,
                load_settings(),
                stores.secrets(home, process.credentials.secret),
                True,
            )
            process.add_orchestrator(await stores.journal(home, address), dependencies, relays=True)


def _add_executor(
    process: Process,
    home: Home,
    keys: keyring.Keys,
    address: str,
    agents: Sequence[Agent[..., Any]],
    files: AgentFiles | None,
) -> None:
    last = _address_of("registry", home)
    follows_up = last == home.served_at()

    def registry() -> Connection:
        nonlocal last
        last = (follows_up and home.served_at()) or last  # `agency up` may return on another port
        return process.connections[last].with_token(lambda: keys().token)

    registry().check_private()
    process.add_executor(agents, load_settings(), address, registry, files=files)


def _address_of(service: str, home: Home | None) -> str:
    """With a `home`, the mesh's one public address will do too."""
    variable = f"AGENCY_{service.upper()}"
    front = home and (os.environ.get("AGENCY_SERVER") or home.served_at())
    if address := os.environ.get(variable) or front:
        return address
    advice = "Start `agency up`, or set AGENCY_SERVER" if home else f"Set {variable}"
    raise Refused(f"There is no {service} to join. {advice} to its address.")


def _files(sources: Sequence[AgentSource], own: Sequence[Agent[..., Any]]) -> AgentFiles | None:
    """None if one of them is an object, which no other process could load."""
    paths = [str(Path(source).resolve()) for source in sources if isinstance(source, str | Path)]
    return AgentFiles(paths, {agent.name for agent in own}) if len(paths) == len(sources) else None


def _hosted(own: Sequence[Agent[..., Any]], installed: bool) -> list[Agent[..., Any]]:
    """A user's agent takes the place of an installed one of the same name."""
    agents = [*(installed_agents() if installed else ()), *own]
    return list({agent.name: agent for agent in agents}.values())


def _chosen(roles: Sequence[str], sources: Sequence[AgentSource]) -> list[Agent[..., Any]]:
    if not roles and not sources:
        raise Refused("An executor needs agents. Give --role ROLE or --agents FILE.")
    offered = load_agents(sources) if sources else installed_agents()
    known = {agent.spec.role for agent in offered}
    for role in sorted(set(roles) - known):
        raise Refused(f'No agent has the role "{role}". {suggest(role, known, most=30)}')
    return [agent for agent in offered if not roles or agent.spec.role in roles]


async def _until_signalled(process: Process | None, start: Callable[[], Any]) -> None:
    tracing.configure()
    stopping = asyncio.Event()
    drain_seconds = 0

    def stop(number: int) -> None:
        nonlocal drain_seconds
        drain_seconds = DRAIN_SECONDS if number == signal.SIGTERM else 0
        stopping.set()

    with ExitStack() as handlers:
        for number in (signal.SIGINT, signal.SIGTERM):
            handlers.enter_context(_system.on_signal(number, partial(stop, number)))
        starting, signalled = asyncio.create_task(start()), asyncio.create_task(stopping.wait())
        try:
            await asyncio.wait([starting, signalled], return_when=asyncio.FIRST_COMPLETED)
            if starting.done():
                starting.result()
            await signalled
        finally:
            starting.cancel()
            signalled.cancel()
            if process:
                await process.stop(drain_seconds)
