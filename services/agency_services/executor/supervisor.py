"""Runs an executor's agents in child processes, so that a crash or a hang costs only one."""

import asyncio
import logging
import os
from collections.abc import Callable
from dataclasses import replace

from agency._agents.loading import AgentFiles
from agency._rpc.connection import Connection, hosted_here
from agency.settings import Settings
from agency.v1.executor_pb2 import Attempt
from agency.v1.spec_pb2 import AgentSpec
from agency_services.executor.execution import Hosted
from agency_services.executor.host import OnExit
from agency_services.executor.worker_messages import WorkerSetup
from agency_services.executor.worker_process import WorkerExecution, WorkerProcess, may_have_effects
from agency_services.shared.slots import SlotReleaser

_MOST_IDLE = 16


class Supervisor:
    """Each agent from a file has a process, and so has each that may have effects.

    The other agents of an installed package share one, as they load the same large libraries. An
    attempt that was running when its process crashed gets one to itself the next time.
    """

    def __init__(
        self,
        files: AgentFiles,
        settings: Settings,
        registry: Callable[[], Connection],
        mesh: str,
        changed: Callable[[], None],
    ) -> None:
        self.registry, self._files, self._changed = registry, files, changed
        self._slots = SlotReleaser(registry)
        level, handlers = logging.getLogger("agency").level, logging.getLogger().handlers
        shown = (each.formatter for each in handlers if type(each) is logging.StreamHandler)
        hosted = {mesh: hosted_here[mesh]} if mesh else {}
        self._setup = WorkerSetup([], [], settings, mesh, hosted, {}, level, next(shown, None))
        self._agents: dict[str, Hosted] = {}
        self._current: dict[str, WorkerProcess] = {}  # by group, the least recently used first
        self._all: set[WorkerProcess] = set()

    def hosts(self, agents: dict[str, Hosted]) -> None:
        self._agents = agents
        self._groups = {name: self._group(hosted) for name, hosted in agents.items()}

    def _group(self, hosted: Hosted) -> str:
        if hosted.spec.name in self._files.names or may_have_effects(hosted.spec):
            return f"agent {hosted.spec.name}"
        return f"package {getattr(hosted.agent, '__module__', '').partition('.')[0]}"

    def start(self, attempt: Attempt, hosted: Hosted, on_exit: OnExit) -> WorkerExecution:
        name = hosted.spec.name
        process = self._new([name]) if attempt.alone else self._shared(self._groups[name])
        process.submit(execution := WorkerExecution(attempt, hosted, on_exit, process))
        if attempt.alone:
            process.retire()
        return execution

    def _shared(self, group: str) -> WorkerProcess:
        process = self._current.pop(group, None)
        if process is None or process.retired:
            idle = [each for each in self._current.values() if not (each.attempts or each.retired)]
            for unused in idle[:-_MOST_IDLE]:
                unused.retire()
            process = self._new([name for name, its in self._groups.items() if its == group])
        self._current[group] = process
        return process

    def _new(self, names: list[str]) -> WorkerProcess:
        files = list(self._files.paths) if names[0] in self._files.names else []
        setup = replace(self._setup, agents=names, files=files, environment=dict(os.environ))
        self._all.add(process := WorkerProcess(setup, self))
        return process

    def adopt(self, specs: list[AgentSpec]) -> bool:
        edited = [spec for spec in specs if spec.version != self._agents[spec.name].spec.version]
        for spec in edited:
            self._agents[spec.name].spec = spec
        if edited:
            self._changed()
        return bool(edited)

    def ended(self, process: WorkerProcess, attempt_ids: list[str]) -> None:
        self._all.discard(process)
        self._slots.release(attempt_ids)

    def drain(self, seconds: float) -> None:
        for process in self._all:
            process.drain(seconds)

    async def close(self) -> None:
        for process in self._all:
            process.close()
        await asyncio.gather(*(process.life for process in self._all))
        self._slots.close()
