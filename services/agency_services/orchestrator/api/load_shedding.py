"""Admission control: an overloaded orchestrator turns new runs away and keeps the ones it has."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from agency._contracts import limits
from agency.errors import Overloaded
from agency.settings import Admission
from agency_services.orchestrator.driver.owned_runs import OwnedRuns

_MEASURE_SECONDS = 0.1
_MOST_BYTES = 512 * limits.MB  # of events, which the runs' states hold in memory


class LoadShedder:
    def __init__(self, runs: OwnedRuns, most: Admission) -> None:
        self._runs, self._most = runs, most
        self._entering = self._tasks = self._bytes = 0
        self._measured_at = 0.0
        self._allowance: dict[str, tuple[float, float]] = {}  # by submitter: starts left, and when

    @contextmanager
    def entering(self, submitter: str, tasks: int, size: int) -> Iterator[None]:
        """Held while a run is checked and planned."""
        most, live, now = self._most, self._runs.live.values(), time.monotonic()
        if now - self._measured_at > _MEASURE_SECONDS:
            self._tasks = sum(len(run.state.tasks) for run in live)
            self._bytes = sum(run.journaled_bytes for run in live)
            self._measured_at = now
        left, then = self._allowance.get(submitter, (most.starts_per_second, now))
        left = min(most.starts_per_second, left + (now - then) * most.starts_per_second)
        if left < 1:
            raise _full(f"{most.starts_per_second:,} new runs a second from one submitter")
        if len(live) + self._entering >= most.runs:
            raise _full(f"{most.runs:,} running runs")
        if self._tasks >= most.tasks:
            raise _full(f"{most.tasks:,} tasks in running runs")
        if self._bytes >= _MOST_BYTES:
            raise _full("512 MB of running runs' state")
        self._allowance[submitter] = left - 1, now
        self._tasks, self._bytes = self._tasks + tasks, self._bytes + size
        self._entering += 1
        try:
            yield
        finally:
            self._entering -= 1


def _full(limit: str) -> Overloaded:
    return Overloaded(f"The mesh is at its limit of {limit}. Try again in 1 s.")
