"""An executor's agents and attempts. An attempt outlives the call that brought it."""

import asyncio
import logging
import threading
import time
import uuid
from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Protocol

from agency._agents.attempt import hosting
from agency._agents.definition import Agent
from agency._contracts import specs
from agency._rpc import tracing
from agency._rpc.batching import Outbox
from agency._rpc.connection import Connection, Connections
from agency.errors import AgencyError
from agency.settings import Settings
from agency.v1 import values_pb2
from agency.v1.executor_pb2 import Attempt, Pause, Result
from agency.v1.task_pb2 import ReportResultRequest
from agency.v1.values_pb2 import Error
from agency_services.executor.execution import SUSPENDED, Execution, Hosted, Listener

log = logging.getLogger("agency.executor")

_KEEP_SECONDS = 600
_REMEMBER_SECONDS = 24 * 3600
_MOST_REMEMBERED = 200_000
_ACKNOWLEDGE_SECONDS = 3
_MOST_DOCUMENTS = 8


class Running(Protocol):
    """An attempt that this executor has taken, in its own process or in a worker."""

    attempt: Attempt
    hosted: Hosted
    epoch: int
    listeners: list[Listener]
    result: Result | None
    started: bool
    rejoined: bool
    waits_for: str

    def mesh(self) -> Connection: ...
    def stop(self, error: Error) -> None: ...


OnExit = Callable[[Running, Result | None], None]


class Workers(Protocol):
    def hosts(self, agents: dict[str, Hosted]) -> None: ...
    def start(self, attempt: Attempt, hosted: Hosted, on_exit: OnExit) -> Running: ...
    def drain(self, seconds: float) -> None: ...
    async def close(self) -> None: ...


class Host:
    def __init__(
        self,
        agents: Sequence[Agent[..., Any]],
        settings: Settings,
        registry: Callable[[], Connection],
        mesh: str = "",
        workers: Workers | None = None,
    ) -> None:
        """Without `workers`, the agents run in this process."""
        self._workers = workers
        self.draining = False
        self._connections = Connections()
        self._documents: dict[str, Any] = {}
        process = uuid.uuid4().hex[:12]
        self.agents: dict[str, Hosted] = {}
        for agent in agents:
            spec = agent.configured(settings)
            slots = asyncio.Semaphore(specs.concurrency(spec))
            replica_id = f"{spec.role}-{process}"
            self.agents[spec.name] = Hosted(
                agent,
                spec,
                settings,
                replica_id,
                slots,
                self._connections,
                registry,
                mesh,
                self._documents,
            )
        if workers:
            workers.hosts(self.agents)
        self._kept: dict[str, Running] = {}
        self._running: set[Running] = set()
        # Ids that must never run again, though their results are no longer needed.
        self._remembered: OrderedDict[str, float] = OrderedDict()
        self._reports: set[asyncio.Task[None]] = set()
        self._senders: set[Outbox[Result]] = set()  # streams that may still bring attempts
        self._changed = asyncio.Event()
        self._tidying = asyncio.create_task(self._tidy())
        hosting[self] = threading.current_thread()

    def expect(self, stream: Outbox[Result]) -> None:
        self._senders.add(stream)

    def expect_no_more(self, stream: Outbox[Result]) -> None:
        self._senders.discard(stream)
        self._changed.set()

    def submit(self, attempt: Attempt, listener: Listener) -> None:
        """Run an attempt, or join it. The listener gets its result once."""
        execution = self._kept.get(attempt.id)
        if error := self._refusal(attempt, execution):
            listener.ended(Result(attempt_id=attempt.id, error=error))
            return
        if execution is None:
            start = self._workers.start if self._workers else Execution
            execution = start(attempt, self.agents[attempt.agent_name], self._exited)
            self._kept[attempt.id] = execution
            self._running.add(execution)
        execution.epoch = attempt.epoch
        execution.rejoined |= bool(attempt.delivery)
        if execution.result is not None:
            listener.ended(execution.result)
            return
        if listener not in execution.listeners:
            execution.listeners.append(listener)
        if execution.waits_for:
            listener.paused(Pause(attempt_id=attempt.id, waits_for=execution.waits_for))

    def _refusal(self, attempt: Attempt, known: Running | None) -> Error | None:
        if known and attempt.epoch >= known.epoch:
            return None
        if known:
            return Error(code=values_pb2.ERROR_CODE_STALE, message="The run has a newer owner.")
        hosted = self.agents.get(attempt.agent_name)
        forgotten = attempt.delivery and attempt.started_at_ms / 1000 < self._remembers_since()
        if (
            hosted is None
            or attempt.replica_id not in ("", hosted.replica_id)
            or attempt.id in self._remembered
            or forgotten
        ):
            message = "The executor no longer knows the attempt."
            return Error(code=values_pb2.ERROR_CODE_LOST, message=message, retryable=True)
        if self.draining:
            self._remember(attempt.id)
            return handed_back()
        return None

    def _remembers_since(self) -> float:
        if len(self._remembered) >= _MOST_REMEMBERED:
            return next(iter(self._remembered.values()))
        return time.time() - _REMEMBER_SECONDS

    def _remember(self, attempt_id: str) -> None:
        self._remembered[attempt_id] = time.time()
        if len(self._remembered) > _MOST_REMEMBERED:
            self._remembered.popitem(last=False)

    def cancel(self, attempt_id: str) -> None:
        self.stop(attempt_id, Error(code=values_pb2.ERROR_CODE_CANCELLED, message="Cancelled."))

    def stop(self, attempt_id: str, error: Error) -> None:
        if execution := self._kept.get(attempt_id):
            execution.stop(error)
        else:
            self._remember(attempt_id)  # the cancellation may have overtaken it

    def is_running(self, attempt_id: str) -> bool:
        """Whether its code still runs, which may be so after its result."""
        return any(execution.attempt.id == attempt_id for execution in self._running)

    def acknowledge(self, attempt_id: str) -> None:
        """The result is journaled. A replaced owner could still send the attempt, though."""
        execution = self._kept.get(attempt_id)
        if execution and execution.result is not None:
            del self._kept[attempt_id]
            if execution.hosted.spec.effects or execution.rejoined:
                self._remember(attempt_id)
            self._changed.set()

    def _exited(self, execution: Running, late: Result | None) -> None:
        self._running.discard(execution)
        self._changed.set()
        if len(self._documents) > _MOST_DOCUMENTS:
            self._documents.clear()
        result = late or execution.result
        if execution.waits_for == SUSPENDED and result is not None and result.HasField("error"):
            # Nobody waits for that result. Whoever joins the attempt later hears that it is lost.
            self._remember(execution.attempt.id)
            self.acknowledge(execution.attempt.id)
        elif execution.hosted.spec.effects and result is not None:
            report = asyncio.create_task(self._report(execution, result, late is not None))
            self._reports.add(report)
            report.add_done_callback(self._reports.discard)

    async def _report(self, execution: Running, result: Result, late: bool) -> None:
        """An effect's outcome must reach the journal even if whoever asked for it has gone."""
        if not late:
            await asyncio.sleep(_ACKNOWLEDGE_SECONDS)
        if late or execution.attempt.id in self._kept:
            mesh, request = execution.mesh(), ReportResultRequest(result=result)
            with tracing.under(execution.attempt.traceparent):
                try:
                    await mesh.call(mesh.tasks.ReportResult, request, patience=_REMEMBER_SECONDS)
                except AgencyError as error:
                    log.warning("The result of %s was not taken: %s", result.attempt_id, error)
                else:
                    self.acknowledge(result.attempt_id)

    async def _tidy(self) -> None:
        """Drops the results that nobody acknowledged within one to two rounds."""
        while True:
            ended = [key for key, execution in self._kept.items() if execution.result is not None]
            await asyncio.sleep(_KEEP_SECONDS)
            for attempt_id in ended:
                if self._kept.pop(attempt_id, None):
                    self._remember(attempt_id)
            while self._remembered and (
                next(iter(self._remembered.values())) < time.time() - _REMEMBER_SECONDS
            ):
                self._remembered.popitem(last=False)
            self._documents.clear()

    def stop_taking(self) -> None:
        """Hand back what has not started, and whatever still comes."""
        self.draining = True
        for execution in list(self._running):
            if not execution.started:
                execution.stop(handed_back())

    async def drain(self, seconds: float) -> None:
        """Give what has started time to finish, then hand that back too."""
        self.stop_taking()
        for execution in list(self._running):
            if execution.waits_for == SUSPENDED:
                execution.stop(handed_back())
        if self._workers:
            self._workers.drain(seconds)
        for stream in self._senders:
            stream.ready.set()
        await self._until(lambda: not self._running, seconds)
        for execution in list(self._running):
            execution.stop(handed_back())
        await self._until(lambda: not (self._kept or self._senders), 1 + seconds / 5)

    async def _until(self, condition: Callable[[], bool], seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not condition():
                    self._changed.clear()
                    await self._changed.wait()

    async def close(self) -> None:
        hosting.pop(self, None)
        if self._workers:
            await self._workers.close()
        here = [each.task for each in self._running if isinstance(each, Execution)]
        tasks = [self._tidying, *self._reports, *here]
        for _ in range(2):  # the second cancellation abandons agents' threads
            for task in tasks:
                task.cancel()
            await asyncio.sleep(0)
        for report in self._reports:
            report.cancel()
        await self._connections.close()


def handed_back(why: str = "The executor is stopping.", retry_after_ms: int = 0) -> Error:
    """It costs the task no retry."""
    return Error(
        code=values_pb2.ERROR_CODE_UNAVAILABLE,
        message=why,
        retry_after_ms=retry_after_ms,
        retryable=True,
        nothing_happened=True,
    )
