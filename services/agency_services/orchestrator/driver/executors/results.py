"""Takes executors' results, acknowledges them once durable, and ends attempts that give none."""

import asyncio

from agency._client.runs import word
from agency.v1 import values_pb2
from agency.v1.executor_pb2 import Pause, Result
from agency.v1.values_pb2 import Error, ErrorCode
from agency_services.orchestrator.core import signals
from agency_services.orchestrator.driver import result_validation
from agency_services.orchestrator.driver.alerts import Alerts
from agency_services.orchestrator.driver.background import Background
from agency_services.orchestrator.driver.executors.attempts import (
    SILENCE_SECONDS,
    PlacedAttempt,
)
from agency_services.orchestrator.driver.executors.links import Link
from agency_services.orchestrator.driver.executors.placed_attempts import PlacedAttempts
from agency_services.orchestrator.driver.owned_runs import LiveRun, OwnedRuns
from agency_services.orchestrator.driver.service_calls import ServiceCalls


class ResultCollector:
    def __init__(
        self,
        runs: OwnedRuns,
        placed: PlacedAttempts,
        calls: ServiceCalls,
        alerts: Alerts,
        background: Background,
    ) -> None:
        self._runs, self._placed, self._calls = runs, placed, calls
        self._alerts, self._spawn = alerts, background.spawn
        self._loop = asyncio.get_running_loop()
        self._taken: list[tuple[Link, str, LiveRun]] = []
        self._committing: list[tuple[Link, str, LiveRun]] = []

    def result(self, link: Link, result: Result) -> None:
        if (placed := self._placed.on_link(link, result.attempt_id)) is None:
            return
        code = result.error.code if result.HasField("error") else None
        self._placed.remove(placed, "" if code is None else word(ErrorCode, code))
        if code is None:
            self._alerts.took(placed.replica.placement.agent_name, result.meta.duration_ms / 1000)
        elif code == values_pb2.ERROR_CODE_LOST:
            link.cancel(placed.id)  # should it only be frozen, it must not start this later
        # A stale owner is refused by the journal, so the outcome does not matter.
        if signal := result_validation.take_small(placed.task, placed.number, result):
            self._take(placed, signal)
        else:
            self._spawn(self._take_large(placed, result), placed.run)

    def _take(self, placed: PlacedAttempt, signal: signals.Finished) -> None:
        self._runs.feed(placed.run, signal)
        if not placed.run.dropped:
            self._taken.append((placed.replica.link, placed.id, placed.run))

    async def _take_large(self, placed: PlacedAttempt, result: Result) -> None:
        self._take(
            placed, await self._calls.validate(placed.run, placed.task, placed.number, result)
        )

    def paused(self, link: Link, pause: Pause) -> None:
        if placed := self._placed.on_link(link, pause.attempt_id):
            now = self._loop.time()
            placed.deadline += now - (placed.paused_at or now)
            placed.paused_at, placed.waits_for = now if pause.waits_for else None, pause.waits_for

    def before_commit(self) -> None:
        self._committing += self._taken
        self._taken = []

    def after_commit(self) -> None:
        for link, attempt, run in self._committing:
            if not run.fenced:
                link.acknowledge(attempt)
        self._committing.clear()

    def enforce_timeouts(self) -> None:
        now = self._loop.time()
        for placed in [each for each in self._placed if each.attempt and not each.paused_at]:
            timeout = placed.task.node.timeout_ms / 1000
            if placed.deadline > now:
                self._alerts.check(placed, now - placed.deadline + timeout + SILENCE_SECONDS)
                continue
            placed.replica.link.cancel(placed.id)
            name = placed.replica.spec.name
            message = f"{name} gave no result within its timeout of {timeout:g} s."
            code = values_pb2.ERROR_CODE_TIMEOUT
            self._placed.end(placed, Error(code=code, message=message, retryable=True))
