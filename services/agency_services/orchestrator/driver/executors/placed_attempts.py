"""Which attempt holds which replica's capacity."""

from collections.abc import Iterator

from agency._client.runs import word
from agency.v1.values_pb2 import Error, ErrorCode
from agency_services.orchestrator.core import signals
from agency_services.orchestrator.core.state import TaskState
from agency_services.orchestrator.driver.executors.attempts import PlacedAttempt, attempt_id
from agency_services.orchestrator.driver.executors.fleet import AgentReplica
from agency_services.orchestrator.driver.executors.links import Link
from agency_services.orchestrator.driver.executors.placement import runs_alone
from agency_services.orchestrator.driver.owned_runs import LiveRun, OwnedRuns
from agency_services.shared.slots import SlotReleaser


class PlacedAttempts:
    def __init__(self, runs: OwnedRuns, slots: SlotReleaser) -> None:
        self._runs, self._slots = runs, slots
        self._by_id: dict[str, PlacedAttempt] = {}
        self._by_run: dict[LiveRun, dict[str, PlacedAttempt]] = {}

    def __iter__(self) -> Iterator[PlacedAttempt]:
        return iter(self._by_id.values())

    def on_link(self, link: Link, attempt_id: str) -> PlacedAttempt | None:
        return self._by_id[attempt_id] if attempt_id in link.attempts else None

    def of_run(self, run: LiveRun) -> list[PlacedAttempt]:
        return list(self._by_run.get(run, {}).values())

    def of_task(self, run: LiveRun, task: TaskState) -> PlacedAttempt | None:
        return self._by_run.get(run, {}).get(task.id)

    def add(self, run: LiveRun, task: TaskState, replica: AgentReplica) -> PlacedAttempt:
        key, link = attempt_id(run.state, task, task.attempts), replica.link
        placed = PlacedAttempt(key, run, task, task.attempts, replica, runs_alone(task))
        self._by_run.setdefault(run, {})[task.id] = self._by_id[key] = link.attempts[key] = placed
        replica.used += 1
        link.placed += 1
        link.exclusive |= placed.alone
        return placed

    def remove(self, placed: PlacedAttempt, error: str) -> None:
        link = placed.replica.link
        del link.attempts[placed.id], self._by_id[placed.id]
        if (of_run := self._by_run[placed.run]).get(placed.task.id) is placed:
            del of_run[placed.task.id]
        placed.replica.used -= 1
        link.placed -= 1
        link.exclusive &= not placed.alone
        if error == "lost":
            self._slots.release([placed.id])
        if placed.span:
            placed.span.end(error)
        self._runs.wake()

    def end(self, placed: PlacedAttempt, error: Error) -> None:
        """End an attempt without its executor's word."""
        self.remove(placed, word(ErrorCode, error.code))
        self._runs.feed(placed.run, signals.Finished(placed.task.id, placed.number, error))

    def lose(self, run: LiveRun, task: TaskState, number: int, error: Error) -> None:
        """For an attempt that an earlier owner placed on an executor which is gone."""
        self._slots.release([attempt_id(run.state, task, number)])
        self._runs.feed(run, signals.Finished(task.id, number, error))

    def forget(self, run: LiveRun) -> None:
        for placed in self.of_run(run):
            self.remove(placed, "")
        self._by_run.pop(run, None)
