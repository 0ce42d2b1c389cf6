"""One attempt on this executor: its slot, its clock and its result."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from agency._agents.attempt import current
from agency._agents.context import Context
from agency._agents.definition import Agent
from agency._contracts import limits
from agency._rpc import tracing
from agency._rpc.connection import Connection, Connections
from agency.errors import AgencyError
from agency.settings import Settings
from agency.v1 import values_pb2
from agency.v1.executor_pb2 import Attempt, Pause, Result
from agency.v1.spec_pb2 import AgentSpec
from agency.v1.task_pb2 import HeartbeatRequest
from agency.v1.values_pb2 import Error
from agency_services.executor.invocation import invoke

SUSPENDED = "one of its steps"  # what an attempt that only waits is said to wait for

_FRESH_SECONDS = 2
_MOST_WAITING = 256  # of one agent's attempts that could end instead; a sync one keeps its thread


class Listener(Protocol):
    """A call or stream that waits for attempts."""

    def ended(self, result: Result) -> None: ...
    def paused(self, pause: Pause) -> None: ...


@dataclass
class Hosted:
    """An agent on this executor, and what its attempts share."""

    agent: Agent[..., Any]
    spec: AgentSpec
    settings: Settings
    replica_id: str
    slots: asyncio.Semaphore
    connections: Connections
    registry: Callable[[], Connection]
    mesh: str
    documents: dict[str, Any]
    waiting: int = 0


class Execution:
    """It ends once, by `stop` or with the agent's result. The agent's code may outlast that."""

    def __init__(
        self,
        attempt: Attempt,
        hosted: Hosted,
        on_exit: Callable[["Execution", Result | None], None],
    ) -> None:
        self.attempt, self.hosted, self.epoch = attempt, hosted, attempt.epoch
        self.loop = asyncio.get_running_loop()
        self.settings = hosted.settings
        self.listeners: list[Listener] = []
        self.result: Result | None = None
        self.started = self.rejoined = False
        self._has_slot = self._suspended = self._clock_stopped = False
        self.waits_for = ""
        self._on_exit = on_exit
        self._ctx = Context(attempt, hosted.spec, self)
        self._timeout = (attempt.timeout_ms or limits.TIMEOUT_MS) / 1000
        self._elapsed = self._since = self._queued = 0.0
        self._pauses = 0
        self._timer: asyncio.TimerHandle | None = None
        self.task = self.loop.create_task(self._run())

    def mesh(self) -> Connection:
        address = self.hosted.mesh or self.attempt.mesh_address
        return self.hosted.connections[address].with_token(self.attempt.token)

    def registry(self) -> Connection:
        return self.hosted.registry()

    def pause(self, waits_for: str) -> None:
        self._pauses += 1
        if self._pauses == 1:
            self._stop_clock()
            self._tell(waits_for)

    def resume(self) -> None:
        self._pauses -= 1
        if not self._pauses:
            self._start_clock()
            self._tell("")

    def has_room_to_wait(self) -> bool:
        return self.hosted.waiting < _MOST_WAITING

    def free_slot(self, stop_clock: bool) -> None:
        self._release()
        self._set_suspended(True)
        self._clock_stopped = stop_clock
        if stop_clock:
            self.pause(SUSPENDED)
        if self.waits_for != SUSPENDED:
            self._tell(SUSPENDED)

    async def take_slot(self) -> None:
        await self.hosted.slots.acquire()
        self._has_slot = True
        if self._suspended:
            self._set_suspended(False)
            if self._clock_stopped:
                self.resume()
            if self.waits_for == SUSPENDED:
                self._tell("")

    def _set_suspended(self, suspended: bool) -> None:
        self.hosted.waiting += suspended - self._suspended
        self._suspended = suspended

    def _release(self) -> None:
        if self._has_slot:
            self._has_slot = False
            self.hosted.slots.release()

    def stop(self, error: Error) -> None:
        if self.result is None:
            error.nothing_happened, self._ctx.stopped = not self.started, True
            self._end(Result(error=error))
            self.loop.call_soon(self.task.cancel)  # by then the task has begun, and cleans up
            self.loop.call_soon(self._ctx.end_steps)  # a thread that waits is not cancelled

    async def _run(self) -> None:
        late = None
        try:
            slots, arrived = self.hosted.slots, self.loop.time()
            if queued := slots.locked():
                self._tell(f"a free slot of {self.hosted.spec.name}")
            await self.take_slot()
            age = time.time() - self.attempt.started_at_ms / 1000
            if not await self._still_wanted(age):
                return
            if queued or self.waits_for:
                self._queued = self.loop.time() - arrived
                self._tell("")
            result = await self._call()
            if self.result is None:
                self._end(result)
            else:
                late = self._completed(result)
        except asyncio.CancelledError:
            if self.result is None:  # raised by the agent's own code
                message = "The agent was cancelled from within. Catch its CancelledError."
                self._end(Result(error=Error(message=message, retryable=True)))
        finally:
            self._ctx.close()
            self._release()
            self._on_exit(self, late)
            self._set_suspended(False)
            if self.result is not None:
                del self._ctx, self.task  # both refer back to this, and cycles keep the GC busy

    async def _still_wanted(self, age: float) -> bool:
        """This process, or the attempt's sender, may have been frozen and given up for dead."""
        stale = age > _FRESH_SECONDS and self.result is None and self.attempt.mesh_address
        if stale and not (mesh := self.mesh()).hosted:
            self._tell("the orchestrator")
            try:
                request = HeartbeatRequest(attempt_id=self.attempt.id)
                await mesh.call(mesh.tasks.Heartbeat, request, patience=None)
            except AgencyError as error:
                lost = Error(code=values_pb2.ERROR_CODE_LOST, message=str(error), retryable=True)
                self.stop(lost)
        return self.result is None

    async def _reconfirm(self) -> None:
        """A freeze may also fall in the time that the inputs took to fetch."""
        if (age := self.loop.time() - self._since) <= _FRESH_SECONDS:
            return
        self._stop_clock()
        self.started = False
        if not await self._still_wanted(age):
            raise asyncio.CancelledError
        self.started = True
        self._start_clock()
        if self.waits_for:
            self._tell("")

    async def _call(self) -> Result:
        attempt, hosted = self.attempt, self.hosted
        attributes = {"agency.run_id": attempt.run_id, "agency.task_id": attempt.task_id}
        current.set(self._ctx)
        self.started = True
        self._start_clock()
        name = f"execute {attempt.agent_name}"
        with tracing.Span("executor", name, attempt.traceparent, attributes):
            result = await invoke(hosted.agent, self._ctx, hosted.documents, self._reconfirm)
        self._stop_clock()
        if self._elapsed > self._timeout and not hosted.spec.effects and self.result is None:
            return Result(error=self._overdue())  # it blocked the loop, so the timer never fired
        return result

    def _start_clock(self) -> None:
        if self.result is None and self.started:
            self._since = self.loop.time()
            deadline = self._since + self._timeout - self._elapsed
            self._timer = self.loop.call_at(deadline, self._time_out)

    def _stop_clock(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
            self._elapsed += self.loop.time() - self._since

    def _time_out(self) -> None:
        self.stop(self._overdue())

    def _overdue(self) -> Error:
        name = self.hosted.spec.name
        message = (
            f"{name} timed out after {self._timeout:g} s. Raise its timeout if it needs longer."
        )
        return Error(code=values_pb2.ERROR_CODE_TIMEOUT, message=message, retryable=True)

    def _tell(self, waits_for: str) -> None:
        self.waits_for = waits_for
        for listener in self.listeners:
            listener.paused(Pause(attempt_id=self.attempt.id, waits_for=waits_for))

    def _completed(self, result: Result) -> Result:
        result.attempt_id = self.attempt.id
        meta = result.meta
        meta.MergeFrom(self._ctx.meta)
        meta.duration_ms, meta.queue_ms = self._elapsed * 1000, self._queued * 1000
        if self._ctx.logs:
            sent = self._ctx.steps.sent_logs if self._ctx.has_steps else 0
            result.logs.extend(self._ctx.logs[sent:])
        return result

    def _end(self, result: Result) -> None:
        self._stop_clock()
        self.result = self._completed(result)
        for listener in self.listeners:
            listener.ended(result)
        self.listeners.clear()
