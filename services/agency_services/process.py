"""One process's gRPC server, and the services that can be put on it."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from typing import Any

from agency._agents.definition import Agent
from agency._agents.loading import AgentFiles
from agency._rpc import tracing
from agency._rpc.connection import Connection, Connections
from agency._rpc.keyring import Keys
from agency.settings import Settings, load_settings
from agency.v1 import (
    executor_pb2,
    knowledge_pb2,
    orchestrator_pb2,
    planner_pb2,
    registry_pb2,
    schedule_pb2,
    task_pb2,
    token_pb2,
    verifier_pb2,
    workspace_pb2,
)
from agency_registry.service import Registry
from agency_registry.store import RegistryStore
from agency_services.executor.host import Host
from agency_services.executor.registration import Registration, replicas_of
from agency_services.executor.service import Executor
from agency_services.orchestrator.api.orchestrator_service import Orchestrator
from agency_services.orchestrator.api.task_service import TaskServicer
from agency_services.orchestrator.api.token_service import TokenServicer
from agency_services.orchestrator.driver.dependencies import Dependencies
from agency_services.orchestrator.driver.dispatcher import Dispatcher
from agency_services.orchestrator.journal.protocol import Journal
from agency_services.orchestrator.knowledge.service import KnowledgeServicer
from agency_services.orchestrator.schedules.service import ScheduleServicer
from agency_services.orchestrator.schedules.ticker import Ticker
from agency_services.planner.service import Planner
from agency_services.relay import Relay
from agency_services.shared.authentication import Credentials
from agency_services.shared.grpc_server import GrpcServer
from agency_services.shared.lookup_cache import LookupCache
from agency_services.verifier.service import Verifier
from agency_services.workspace.object_access import Reach
from agency_services.workspace.service import WorkspaceService
from agency_services.workspace.store import ObjectStore

_REGISTRY = registry_pb2.DESCRIPTOR.services_by_name["RegistryService"]
_WORKSPACE = workspace_pb2.DESCRIPTOR.services_by_name["WorkspaceService"]
_PLANNER = planner_pb2.DESCRIPTOR.services_by_name["PlannerService"]
_VERIFIER = verifier_pb2.DESCRIPTOR.services_by_name["VerifierService"]
_EXECUTOR = executor_pb2.DESCRIPTOR.services_by_name["ExecutorService"]
_ORCHESTRATOR = orchestrator_pb2.DESCRIPTOR.services_by_name["OrchestratorService"]
_TASKS = task_pb2.DESCRIPTOR.services_by_name["TaskService"]
_TOKENS = token_pb2.DESCRIPTOR.services_by_name["TokenService"]
_SCHEDULES = schedule_pb2.DESCRIPTOR.services_by_name["ScheduleService"]
_CHECK_SECONDS = 3
_KNOWLEDGE = knowledge_pb2.DESCRIPTOR.services_by_name["KnowledgeService"]


class Process:
    """Add services, `start`, and in the end `stop`. Services reach each other only by address."""

    def __init__(self, keys: Keys | str, *, embedded: bool = False, public: bool = False) -> None:
        self.credentials = Credentials(keys)
        self.server = GrpcServer(self.credentials, embedded=embedded, public=public)
        self.connections = Connections(lambda: self.credentials.secret)
        self._on_start: list[Callable[[], Awaitable[None]]] = []
        self._dispatcher: Dispatcher | None = None
        self._ticker: Ticker | None = None
        self._host: Host | None = None
        self._registrations: list[Registration] = []
        self._closing = AsyncExitStack()

    def check_tokens_with(self, orchestrator: Callable[[], Connection]) -> None:
        """Lets this process's services accept issued tokens."""

        async def ask(digest: str) -> token_pb2.Principal | None:
            mesh, request = orchestrator(), token_pb2.CheckTokenRequest(sha256=digest)
            answer = await mesh.call(mesh.tokens.CheckToken, request, timeout=_CHECK_SECONDS)
            return answer.principal if answer.HasField("principal") else None

        self.credentials.issued = LookupCache(ask)

    def add_registry(self, store: RegistryStore) -> None:
        self.server.add("registry", _REGISTRY, registry := Registry(store))
        self._closing.push_async_callback(registry.close)

    def add_workspace(
        self, store: ObjectStore, orchestrator: Callable[[], Connection] | None = None
    ) -> None:
        """With an `orchestrator` to ask, each attempt reads only its own task's objects."""
        reach = Reach(store, orchestrator) if orchestrator else None
        self.server.add("workspace", _WORKSPACE, WorkspaceService(store, reach))

    def add_planner(self, registry: str) -> None:
        self.server.add("planner", _PLANNER, Planner(self.connections[registry], load_settings()))

    def add_verifier(self, workspace: str, registry: str = "") -> None:
        """The registry holds the quota of the judge's model."""
        quotas = self.connections[registry] if registry else None
        verifier = Verifier(self.connections[workspace], load_settings(), quotas)
        self.server.add("verifier", _VERIFIER, verifier)

    def add_orchestrator(
        self, journal: Journal, dependencies: Dependencies, *, relays: bool = False
    ) -> None:
        """With `relays`, it also passes on calls for the registry and the workspace."""
        self._dispatcher = dispatcher = Dispatcher(journal, dependencies)
        orchestrator = Orchestrator(dispatcher, self.connections)
        self.server.add("orchestrator", _ORCHESTRATOR, orchestrator)
        schedules = ScheduleServicer(journal, dependencies, orchestrator)
        self.server.add("orchestrator", _SCHEDULES, schedules)
        self.server.add("orchestrator", _TASKS, tasks := TaskServicer(dispatcher, self.connections))
        self.server.add("orchestrator", _KNOWLEDGE, KnowledgeServicer(journal, tasks.Heartbeat))
        self.server.add("orchestrator", _TOKENS, tokens := TokenServicer(journal, self.credentials))
        self.credentials.issued = tokens.issued
        self._on_start.append(dispatcher.start)
        if dependencies.standing:
            self._ticker = Ticker(journal, dependencies, orchestrator, tokens.principals_named)
            self._on_start.append(self._ticker.start)
        if relays:
            registry, workspace = dependencies.registry, dependencies.workspace
            self.server.add(
                "orchestrator", _REGISTRY, Relay(_REGISTRY, registry, registry.registry)
            )
            self.server.add(
                "orchestrator", _WORKSPACE, Relay(_WORKSPACE, workspace, workspace.workspace)
            )

    def add_executor(
        self,
        agents: Sequence[Agent[..., Any]],
        settings: Settings,
        address: str,
        registry: Callable[[], Connection],
        mesh: str = "",
        files: AgentFiles | None = None,
    ) -> None:
        """Each role becomes a replica. `mesh` overrides the address that attempts call back.

        With the `files` that they come from, the agents run in child processes.
        """

        def register_again() -> None:
            for registration in self._registrations:
                registration.offer(host.agents.values())

        workers = None
        if files:
            from agency_services.executor.supervisor import Supervisor

            workers = Supervisor(files, settings, registry, mesh, register_again)
        self._host = host = Host(agents, settings, registry, mesh, workers)
        token = secrets.token_urlsafe(24)  # its own, so the mesh's secret is never sent to it
        self.server.add("executor", _EXECUTOR, Executor(host), Credentials(token))

        async def register() -> None:
            replicas = replicas_of(host.agents.values(), address, token)
            self._registrations = [Registration(replica, registry) for replica in replicas]
            await asyncio.gather(*(each.listed for each in self._registrations))

        self._on_start.insert(0, register)

    async def start(self) -> None:
        """Returns once it answers and its agents are registered."""
        await self.server.start()
        for step in self._on_start:
            await step()

    async def stop(self, drain_seconds: float = 0) -> None:
        """Running attempts get `drain_seconds` to finish, and are then handed back at no cost."""
        await self.server.report_draining()
        if self._dispatcher:
            self._dispatcher.stop_placing()
        if self._ticker:
            await self._ticker.close()
        for registration in self._registrations:
            registration.drain()
        if self._host:
            await self._host.drain(drain_seconds)
        for registration in self._registrations:
            registration.close()
        if self._dispatcher:
            await self._dispatcher.close()
        if self._host:
            await self._host.close()
        # Other services' short calls may finish; held streams are cut at once.
        await self.server.stop(0 if self._host or self._dispatcher else min(drain_seconds, 0.5))
        await self._closing.aclose()
        await self.connections.close()
        tracing.flush()
