"""One worker process as its executor sees it, and the attempts that were sent to it."""

import asyncio
import logging
import multiprocessing
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from multiprocessing.process import BaseProcess
from typing import Any, Protocol

from agency import _system
from agency._rpc.connection import Connection
from agency.v1 import values_pb2
from agency.v1.executor_pb2 import Attempt, Pause, Result
from agency.v1.spec_pb2 import AgentSpec
from agency.v1.values_pb2 import Error
from agency_services.executor import worker
from agency_services.executor.execution import Hosted, Listener
from agency_services.executor.host import OnExit, handed_back
from agency_services.executor.worker_messages import (
    READ_BYTES,
    Frames,
    FromWorker,
    ToWorker,
    WorkerSetup,
    frame,
)

log = logging.getLogger("agency.executor")

_ANSWER_SECONDS = 2  # that a worker may take to say that it has stopped an attempt
_BLOCKED_SECONDS = 5  # after which one that has not is killed
_EFFECT_SECONDS = 30  # in which an effect that was given up may still end, and be journaled
_EXIT_SECONDS = 2


class Owner(Protocol):
    def registry(self) -> Connection: ...

    def adopt(self, specs: list[AgentSpec]) -> bool:
        """Whether these differ from the registered ones, which they then replace."""

    def ended(self, process: "WorkerProcess", attempt_ids: list[str]) -> None: ...


class WorkerExecution:
    """An `Execution` that runs in a worker process."""

    def __init__(
        self, attempt: Attempt, hosted: Hosted, on_exit: OnExit, process: "WorkerProcess"
    ) -> None:
        self.attempt, self.hosted, self.epoch = attempt, hosted, attempt.epoch
        self.listeners: list[Listener] = []
        self.result: Result | None = None
        self.started = self.rejoined = False
        self.waits_for = "its process to start"
        self._on_exit, self._process = on_exit, process

    def mesh(self) -> Connection:
        address = self.hosted.mesh or self.attempt.mesh_address
        return self.hosted.connections[address].with_token(self.attempt.token)

    def stop(self, error: Error) -> None:
        if self.result is None:
            self._process.stop(self, error)

    def tell(self, waits_for: str) -> None:
        self.waits_for = waits_for
        for listener in self.listeners:
            listener.paused(Pause(attempt_id=self.attempt.id, waits_for=waits_for))

    def end(self, result: Result) -> None:
        """A second result is the agent's own, after it was given up."""
        if self.result is not None:
            self._on_exit(self, result)
            return
        self.result = result
        for listener in self.listeners:
            listener.ended(result)
        self.listeners.clear()
        self._on_exit(self, None)


class WorkerProcess:
    """A `retired` one gets no new attempt, and is ended once it has none."""

    def __init__(self, setup: WorkerSetup, owner: Owner) -> None:
        self.attempts: dict[str, WorkerExecution] = {}
        self.retired = False
        self._setup, self._owner = setup, owner
        self._loop = asyncio.get_running_loop()
        self._writer: asyncio.StreamWriter | None = None
        self._unsent: list[bytes] = []
        self._ready = False
        self._registry_at = "", ""
        self._given_up: dict[str, WorkerExecution] = {}
        self._stuck: list[str] = []
        self._spare_until = 0.0
        self._killing: asyncio.TimerHandle | None = None
        self._leaving = asyncio.Event()
        self.life = asyncio.create_task(self._live())

    def submit(self, execution: WorkerExecution) -> None:
        self.attempts[execution.attempt.id] = execution
        if self._ready:
            self._hand_over(execution)

    def _hand_over(self, execution: WorkerExecution) -> None:
        self.refresh_registry()
        execution.started = True
        execution.tell("")
        self._send(ToWorker.SUBMIT, execution.attempt.SerializeToString())

    def refresh_registry(self) -> None:
        """Its address and the executor's token may both change."""
        registry = self._owner.registry()
        if self._ready and (now := (registry.address, registry.token)) != self._registry_at:
            self._registry_at = now
            self._send(ToWorker.REGISTRY, *now)

    def stop(self, execution: WorkerExecution, error: Error) -> None:
        if execution.started:
            self._send(ToWorker.STOP, execution.attempt.id, error.SerializeToString())
            self._loop.call_later(_ANSWER_SECONDS, self._give_up, execution, error)
        else:
            error.nothing_happened = True
            self._end(Result(attempt_id=execution.attempt.id, error=error))

    def _give_up(self, execution: WorkerExecution, error: Error) -> None:
        if execution.result is not None:
            return
        error.nothing_happened = False
        self._given_up[execution.attempt.id] = execution
        self._will_not_stop(execution.attempt.id, execution.hosted.spec)
        self._end(Result(attempt_id=execution.attempt.id, error=error))
        if not self._killing:  # nothing else in a blocked loop can go on either
            self._send(ToWorker.PING)
            patience = max(_BLOCKED_SECONDS, self._spare_until - self._loop.time())
            self._killing = self._loop.call_later(patience, self._leaving.set)

    def _will_not_stop(self, attempt_id: str, *specs: AgentSpec) -> None:
        log.warning("Attempt %s will not stop, so its process is replaced", attempt_id)
        self._stuck.append(attempt_id)
        if any(map(may_have_effects, specs)):
            self._spare_until = self._loop.time() + _EFFECT_SECONDS
        self.retire()

    def drain(self, seconds: float) -> None:
        if self._ready:
            self._send(ToWorker.DRAIN, seconds)

    def retire(self) -> None:
        self.retired = True
        if not self.attempts:
            self._loop.call_at(self._spare_until, self._leaving.set)

    def close(self) -> None:
        self.retired = True
        self._leaving.set()

    def _send(self, kind: ToWorker, *parts: Any) -> None:
        """The messages of one turn of the loop share a write, and wake the worker once."""
        if not self._unsent:
            self._loop.call_soon(self._write)
        self._unsent.append(frame(kind, *parts))

    def _write(self) -> None:
        frames, self._unsent = self._unsent, []
        if self._writer and not self._writer.is_closing():
            self._writer.write(b"".join(frames))

    def _end(self, result: Result) -> None:
        key = result.attempt_id
        if (execution := self.attempts.pop(key, None)) or (
            (execution := self._given_up.pop(key, None)) and not result.HasField("error")
        ):
            execution.end(result)
        if self.retired:
            self.retire()

    def _end_all(self, error_for: Callable[[WorkerExecution], Error]) -> None:
        for key, execution in list(self.attempts.items()):
            self._end(Result(attempt_id=key, error=error_for(execution)))

    async def _live(self) -> None:
        ours, theirs = socket.socketpair()
        child = _processes().Process(target=worker.main, args=(theirs, self._setup))
        try:
            with theirs:
                await asyncio.to_thread(child.start)
            reader, self._writer = await asyncio.open_connection(sock=ours)
            await self._attend(reader, child)
        except (OSError, EOFError) as error:
            log.error("A process for %s cannot be started: %s", self._setup.agents[0], error)
        finally:
            self.retired = True
            self._writer.transport.abort() if self._writer else ours.close()
            how = await asyncio.to_thread(_reap, child)
            self._owner.ended(self, [*self.attempts, *self._stuck])
            self._end_all(lambda execution: _crashed(execution, how))

    async def _attend(self, reader: asyncio.StreamReader, child: BaseProcess) -> None:
        """A process that an agent has forked may keep the socket open after the worker's end."""
        reading = asyncio.create_task(self._read(reader))
        leaving = asyncio.create_task(self._leaving.wait())
        try:
            while not (reading.done() or leaving.done()):
                alive = child.is_alive()
                await asyncio.wait([reading, leaving], timeout=1, return_when="FIRST_COMPLETED")
                if not alive:
                    break
                self.refresh_registry()
        finally:
            reading.cancel()
            leaving.cancel()

    async def _read(self, reader: asyncio.StreamReader) -> None:
        frames = Frames()
        with suppress(ConnectionError):
            while data := await reader.read(READ_BYTES):
                for kind, parts in frames.add(data):
                    self._take(FromWorker(kind), *parts)

    def _take(self, kind: FromWorker, content: Any = None) -> None:
        match kind:
            case FromWorker.RESULT:
                self._end(Result.FromString(content))
            case FromWorker.PAUSE:
                pause = Pause.FromString(content)
                if execution := self.attempts.get(pause.attempt_id):
                    execution.tell(pause.waits_for)
            case FromWorker.READY:
                self._begin([AgentSpec.FromString(spec) for spec in content])
            case FromWorker.NOT_LOADED:
                self._refuse(content)
            case FromWorker.STUCK:
                self._will_not_stop(content, *self._specs)
            case FromWorker.STALLED:
                self.retire()
            case FromWorker.PONG if self._killing:
                self._killing.cancel()
                self._killing = None

    def _begin(self, specs: list[AgentSpec]) -> None:
        """A file may have been edited since the executor read it."""
        self._specs = specs
        if gone := sorted(set(self._setup.agents) - {spec.name for spec in specs}):
            self._refuse(f"{gone[0]} is no longer defined. Restore it, or restart the executor.")
            return
        if self._owner.adopt(specs):
            self._end_all(lambda _: handed_back("Its agent has changed.", retry_after_ms=500))
        self._ready = True
        for execution in self.attempts.values():
            self._hand_over(execution)

    def _refuse(self, why: str) -> None:
        self.retire()
        code = values_pb2.ERROR_CODE_AGENT
        self._end_all(lambda _: Error(code=code, message=why, nothing_happened=True))


def may_have_effects(spec: AgentSpec) -> bool:
    return spec.effects or any(tool.effects for tool in spec.tools)


@cache
def _processes() -> Any:
    """A fork server has the SDK loaded, which makes a new worker a matter of milliseconds."""
    if not _system.has_unix_sockets():
        return multiprocessing.get_context("spawn")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([worker.__name__])
    return context


def _reap(child: BaseProcess) -> str:
    if child.pid is None:
        return "could not be started"
    child.join(_EXIT_SECONDS)
    if child.exitcode is None:
        child.kill()
        child.join()
    status = child.exitcode or 0
    child.close()
    if status < 0:
        return f"ended on signal {-status} ({signal.strsignal(-status)})"
    return f"exited with status {status}"


def _crashed(execution: WorkerExecution, how: str) -> Error:
    return Error(
        code=values_pb2.ERROR_CODE_LOST,
        message=f"The process of {execution.hosted.spec.name} {how}.",
        retryable=True,
        nothing_happened=not execution.started,
        crashed=True,
    )
