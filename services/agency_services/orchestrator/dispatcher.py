"""The thin driver: it carries out the scheduler's commands and feeds back what comes of them."""

import asyncio
import math
import os
from contextlib import ExitStack

from agency import limits, tracing
from agency.errors import AgencyError
from agency.failures import describe_failure
from agency.runs import word
from agency.v1 import executor_pb2, values_pb2
from agency.v1.executor_pb2 import Attempt, Pause, Result
from agency.v1.values_pb2 import Error, ErrorCode
from agency.workspace import Workspace
from agency_services.orchestrator import housekeeping, intake, signals, values
from agency_services.orchestrator.adoption import adopt_for_ever
from agency_services.orchestrator.alerts import Alerts
from agency_services.orchestrator.attempts import (
    Flight,
    attach_large_input,
    attempt_id,
    build_attempt,
)
from agency_services.orchestrator.background import Background
from agency_services.orchestrator.errands import Errands
from agency_services.orchestrator.fleet import Fleet, Seat
from agency_services.orchestrator.journal import Journal
from agency_services.orchestrator.links import Link, lost
from agency_services.orchestrator.placement import Placement, runs_alone
from agency_services.orchestrator.runs import LiveRun, Runs, now_ms
from agency_services.orchestrator.state import Phase, Task
from agency_services.orchestrator.wiring import Wiring

_TICK_SECONDS = 0.25
_TIDY_TICKS = 40
_SILENCE_SECONDS = 2  # how long past its timeout an executor may take to say so itself


class Dispatcher:
    def __init__(self, journal: Journal, wiring: Wiring) -> None:
        self.wiring, self._loop = wiring, asyncio.get_running_loop()
        patience = math.inf if wiring.standing else 2
        self.runs = Runs(journal, self, patience, wiring.settings.admission.tasks)
        self.fleet = Fleet(wiring.registry, self)
        self.placement = Placement(self.fleet)
        self.placing = True
        self._flights: dict[LiveRun, dict[str, Flight]] = {}
        self._taken: list[tuple[Link, str, LiveRun]] = []  # results to acknowledge once durable
        self._committing: list[tuple[Link, str, LiveRun]] = []
        self._background = Background()
        self._closing = ExitStack()
        self._spawn = self._background.spawn
        self.errands = Errands(self.runs, wiring, self.placement, self._background)
        webhook = wiring.settings.webhook
        self._alerts = Alerts(str(webhook) if webhook else None, self._background)
        self._timers: dict[LiveRun, dict[str, asyncio.TimerHandle]] = {}

    async def start(self) -> None:
        self._spawn(self.fleet.follow())
        self._spawn(self._tick_for_ever())
        address, otlp = os.environ.get("AGENCY_METRICS"), os.environ.get("OTEL_METRICS_EXPORTER")
        if self.wiring.standing and (address or otlp == "otlp"):
            from agency_services.orchestrator.metrics import Metrics

            metrics = Metrics(address, otlp == "otlp")
            self.runs.observer = metrics.record
            self._closing.callback(metrics.close)
            self._spawn(metrics.sample_for_ever(self.fleet, self.placement, self.runs.journal))
        if self.wiring.standing:
            self._spawn(self._adopt())
            self._spawn(housekeeping.collect_for_ever(self.runs.journal, self.wiring))

    async def _adopt(self) -> None:
        await self.fleet.loaded.wait()
        await adopt_for_ever(self.runs, lambda: self.placing)

    def stop_placing(self) -> None:
        """Results are still taken, but no attempt or run starts."""
        self.placing = False
        for link in self.fleet.links:
            link.hurry()

    def flights(self, run: LiveRun) -> list[Flight]:
        return list(self._flights.get(run, {}).values())

    def enqueue(self, run: LiveRun, task: Task) -> None:
        self.errands.enqueue(run, task)

    def before_commit(self) -> None:
        for run, task, seat in self.placement.matches() if self.placing else ():
            self.runs.feed(run, signals.Placed(task.id, seat.placement))
            if task.phase is Phase.RUNNING:
                self._take_seat(run, task, seat)
        self._committing += self._taken
        self._taken = []

    def after_commit(self) -> None:
        for link, attempt, run in self._committing:
            if not run.fenced:
                link.acknowledge(attempt)
        self._committing.clear()

    def dropped(self, run: LiveRun) -> None:
        """An attempt that is still running reports its effect through `TaskService`."""
        for flight in self.flights(run):
            self._leave_seat(flight, "")
        self._flights.pop(run, None)
        for timer in self._timers.pop(run, {}).values():
            timer.cancel()

    def carry_out(self, run: LiveRun, command: signals.Command) -> None:
        match command:
            case signals.Dispatch(task, number, rejoin):
                self._dispatch(run, task, number, rejoin)
            case signals.Stop(task, number):
                self._stop(run, task, number)
            case signals.WakeAt(task, at_ms):
                self._wake_at(run, task, at_ms)
            case signals.AwaitAgent(task):
                self.placement.await_agent(run, task)
                self._loop.call_soon(self.link_changed)
            case _:
                self.errands.carry_out(run, command)

    def came_to_rest(self, run: LiveRun) -> None:
        self.errands.came_to_rest(run)
        self._alerts.came_to_rest(run)

    def _wake_at(self, run: LiveRun, task: Task, at_ms: int) -> None:
        timers, delay = self._timers.setdefault(run, {}), (at_ms + 1 - now_ms()) / 1000
        if task.id in timers:
            timers[task.id].cancel()
        timers[task.id] = self._loop.call_later(delay, self.runs.feed, run, signals.Woken(task.id))

    def _take_seat(self, run: LiveRun, task: Task, seat: Seat) -> Flight:
        key = attempt_id(run.state, task, task.attempts)
        flight = Flight(key, run, task, task.attempts, seat, runs_alone(task))
        self._flights.setdefault(run, {})[task.id] = seat.link.flights[key] = flight
        seat.used += 1
        seat.link.placed += 1
        seat.link.exclusive |= flight.alone
        return flight

    def _leave_seat(self, flight: Flight, error: str) -> None:
        link = flight.seat.link
        del link.flights[flight.id]
        if (flights := self._flights[flight.run]).get(flight.task.id) is flight:
            del flights[flight.task.id]
        flight.seat.used -= 1
        link.placed -= 1
        link.exclusive &= not flight.alone
        if flight.span:
            flight.span.end(error)
        self.runs.wake()

    def _dispatch(self, run: LiveRun, task: Task, number: int, rejoin: bool) -> None:
        flight = self._flights.get(run, {}).get(task.id)
        if task.phase is not Phase.RUNNING or task.attempts != number:
            if flight and flight.number == number and flight.attempt is None:
                self._end(flight, _unsent())  # the run ended while this commit was under way
            return
        if flight is None:
            assert task.placement
            if not rejoin:
                return  # its executor died meanwhile, and that result is on its way
            if (seat := self.fleet.seat(task.placement)) is None:
                gone = lost("", f"The executor at {task.placement.address} is gone.")
                self.runs.feed(run, signals.Finished(task.id, number, gone.error))
                return
            flight = self._take_seat(run, task, seat)
        if tracing.exporting():
            attributes: tracing.Attributes = {
                "agency.run_id": run.id,
                "agency.task_id": task.id,
                "agency.attempt": number,
            }
            parent = run.state.started.traceparent
            flight.span = tracing.Span(
                "orchestrator", f"task {task.node.spec.capability}", parent, attributes
            )
        attempt = build_attempt(flight, self.wiring.address, self.wiring.credentials)
        if rejoin:
            attempt.delivery = executor_pb2.DELIVERY_REJOIN
        arguments = values.arguments(run.state, task)
        if (data := values.inline(arguments)) is not None and len(data) <= limits.BATCH_BYTES:
            attempt.input = data
            self._send(flight, attempt)
        else:
            self._spawn(self._send_large(flight, attempt, arguments), run)

    def _send(self, flight: Flight, attempt: Attempt) -> None:
        flight.attempt = attempt
        flight.deadline = self._loop.time() + flight.task.node.timeout_ms / 1000 + _SILENCE_SECONDS
        flight.seat.link.send(attempt)

    async def _send_large(
        self, flight: Flight, attempt: Attempt, arguments: dict[str, values.Part]
    ) -> None:
        link, failure = flight.seat.link, None
        try:
            async with self.errands.large:
                # Under the attempt's token, so that it may read what is stored for it.
                workspace = Workspace(self.wiring.workspace.with_token(attempt.token))
                await attach_large_input(attempt, arguments, workspace, link.reads_stored_inputs)
        except AgencyError as error:
            failure = describe_failure(error)
            failure.nothing_happened = not attempt.delivery
        if flight.id not in link.flights:
            return
        if failure:
            self._end(flight, failure)
        else:
            self._send(flight, attempt)

    def _stop(self, run: LiveRun, task: Task, number: int) -> None:
        if task.placement and (seat := self.fleet.seat(task.placement)):
            seat.link.cancel(attempt_id(run.state, task, number))

    def _end(self, flight: Flight, error: Error) -> None:
        """End an attempt without its executor's word."""
        self._leave_seat(flight, word(ErrorCode, error.code))
        self.runs.feed(flight.run, signals.Finished(flight.task.id, flight.number, error))

    def result(self, link: Link, result: Result) -> None:
        if (flight := link.flights.get(result.attempt_id)) is None:
            return
        code = result.error.code if result.HasField("error") else None
        self._leave_seat(flight, "" if code is None else word(ErrorCode, code))
        if code is None:
            self._alerts.took(flight.seat.placement.agent_name, result.meta.duration_ms / 1000)
        elif code == values_pb2.ERROR_CODE_LOST:
            link.cancel(flight.id)  # should it only be frozen, it must not start this later
        # A stale owner is refused by the journal, so the outcome does not matter.
        if signal := intake.take_small(flight.task, flight.number, result):
            self._take(flight, signal)
        else:
            self._spawn(self._take_large(flight, result), flight.run)

    def _take(self, flight: Flight, signal: signals.Finished) -> None:
        self.runs.feed(flight.run, signal)
        if not flight.run.dropped:
            self._taken.append((flight.seat.link, flight.id, flight.run))

    async def _take_large(self, flight: Flight, result: Result) -> None:
        self._take(
            flight, await self.errands.intake(flight.run, flight.task, flight.number, result)
        )

    def paused(self, link: Link, pause: Pause) -> None:
        if flight := link.flights.get(pause.attempt_id):
            now = self._loop.time()
            flight.deadline += now - (flight.paused_at or now)
            flight.paused_at, flight.waits_for = now if pause.waits_for else None, pause.waits_for

    def link_changed(self) -> None:
        for run, task in self.placement.served_again():
            self.runs.feed(run, signals.AgentFound(task.id))
        self.runs.wake()

    async def _tick_for_ever(self) -> None:
        ticks, standing = 0, self.wiring.standing
        while True:
            before = self._loop.time()
            await asyncio.sleep(_TICK_SECONDS)
            # After a stall of this process, unread results may be waiting: read them first.
            if self._loop.time() - before < 2 * _TICK_SECONDS:
                self._enforce_timeouts()
            # The grace rides out a replica that is only registering again.
            for run, task in self.placement.unserved(grace=2 if standing else 0.2):
                patience = limits.AGENT_PATIENCE_MS if standing else 0
                self.runs.feed(run, signals.AgentMissing(task.id, patience))
            if (ticks := ticks + 1) % _TIDY_TICKS == 0:
                self.runs.tidy()
                self.fleet.tidy()
                self.placement.tidy()

    def _enforce_timeouts(self) -> None:
        now = self._loop.time()
        for link in self.fleet.links:
            for flight in [f for f in link.flights.values() if f.attempt and not f.paused_at]:
                timeout = flight.task.node.timeout_ms / 1000
                if flight.deadline > now:
                    self._alerts.check(flight, now - flight.deadline + timeout + _SILENCE_SECONDS)
                    continue
                link.cancel(flight.id)
                message = (
                    f"{flight.seat.spec.name} gave no result within its timeout of {timeout:g} s."
                )
                code = values_pb2.ERROR_CODE_TIMEOUT
                self._end(flight, Error(code=code, message=message, retryable=True))

    async def close(self) -> None:
        await self.runs.flush(patience=2)
        await self._background.close()
        await self.runs.close()
        await self.fleet.close()
        self._closing.close()


def _unsent() -> Error:
    return Error(code=values_pb2.ERROR_CODE_CANCELLED, message="Cancelled.", nothing_happened=True)
