"""Sends attempts to executors with their inputs, and stops them."""

import asyncio

from agency._agents.failures import describe_failure
from agency._client.workspace import Workspace
from agency._contracts import limits
from agency._rpc import tracing
from agency.errors import AgencyError
from agency.v1 import executor_pb2, values_pb2
from agency.v1.executor_pb2 import Attempt
from agency.v1.values_pb2 import Error
from agency_services.orchestrator.core import values
from agency_services.orchestrator.core.state import Phase, TaskState
from agency_services.orchestrator.driver.background import Background
from agency_services.orchestrator.driver.dependencies import Dependencies
from agency_services.orchestrator.driver.executors.attempts import (
    SILENCE_SECONDS,
    PlacedAttempt,
    attach_large_input,
    attempt_id,
    build_attempt,
)
from agency_services.orchestrator.driver.executors.fleet import Fleet
from agency_services.orchestrator.driver.executors.links import lost
from agency_services.orchestrator.driver.executors.placed_attempts import PlacedAttempts
from agency_services.orchestrator.driver.owned_runs import LiveRun


class AttemptSender:
    def __init__(
        self,
        fleet: Fleet,
        placed: PlacedAttempts,
        dependencies: Dependencies,
        background: Background,
        large: asyncio.Semaphore,
    ) -> None:
        self._fleet, self._placed = fleet, placed
        self._dependencies, self._spawn, self._large = dependencies, background.spawn, large
        self._loop = asyncio.get_running_loop()

    def dispatch(self, run: LiveRun, task: TaskState, number: int, rejoin: bool) -> None:
        placed = self._placed.of_task(run, task)
        if task.phase is not Phase.RUNNING or task.attempts != number:
            if placed and placed.number == number and placed.attempt is None:
                self._placed.end(placed, _unsent())  # the run ended while this commit was under way
            return
        if placed is None or placed.number != number:
            assert task.placement
            if not rejoin:
                return  # its executor died meanwhile, and that result is on its way
            if (replica := self._fleet.replica(task.placement)) is None:
                gone = lost("", f"The executor at {task.placement.address} is gone.")
                self._placed.lose(run, task, number, gone.error)
                return
            placed = self._placed.add(run, task, replica)
        if tracing.exporting():
            attributes: tracing.Attributes = {
                "agency.run_id": run.id,
                "agency.task_id": task.id,
                "agency.attempt": number,
            }
            parent = run.state.started.traceparent
            placed.span = tracing.Span(
                "orchestrator", f"task {task.node.spec.capability}", parent, attributes, "CLIENT"
            )
        attempt = build_attempt(placed, self._dependencies.address, self._dependencies.credentials)
        if rejoin:
            attempt.delivery = executor_pb2.DELIVERY_REJOIN
        arguments = values.arguments(run.state, task)
        if (data := values.inline(arguments)) is not None and len(data) <= limits.BATCH_BYTES:
            attempt.input = data
            self._send(placed, attempt)
        else:
            self._spawn(self._send_large(placed, attempt, arguments), run)

    def _send(self, placed: PlacedAttempt, attempt: Attempt) -> None:
        placed.attempt = attempt
        placed.deadline = self._loop.time() + placed.task.node.timeout_ms / 1000 + SILENCE_SECONDS
        placed.replica.link.send(attempt)

    async def _send_large(
        self, placed: PlacedAttempt, attempt: Attempt, arguments: dict[str, values.Part]
    ) -> None:
        link, failure = placed.replica.link, None
        try:
            async with self._large:
                # Under the attempt's token, so that it may read what is stored for it.
                workspace = Workspace(self._dependencies.workspace.with_token(attempt.token))
                await attach_large_input(attempt, arguments, workspace, link.reads_stored_inputs)
        except AgencyError as error:
            failure = describe_failure(error)
            failure.nothing_happened = not attempt.delivery
        if placed.id not in link.attempts:
            return
        if failure:
            self._placed.end(placed, failure)
        else:
            self._send(placed, attempt)

    def free_slot(self, run: LiveRun, task: TaskState, number: int) -> None:
        if (placed := self._placed.of_task(run, task)) and placed.number == number:
            self._placed.remove(placed, "")

    def stop(self, run: LiveRun, task: TaskState, number: int) -> None:
        if task.placement and (replica := self._fleet.replica(task.placement)):
            replica.link.cancel(attempt_id(run.state, task, number))


def _unsent() -> Error:
    return Error(code=values_pb2.ERROR_CODE_CANCELLED, message="Cancelled.", nothing_happened=True)
