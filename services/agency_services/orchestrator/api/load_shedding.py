"""Admission control: an overloaded orchestrator turns new runs away and keeps the ones it has."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from agency._contracts import limits
from agency.errors import Overloaded
from agency.settings import Admission
from agency_services.orchestrator.driver.owned_runs import OwnedRuns

_MEASURE_SECONDS = 0.1
_SMALL_SHARES = 100
_MOST_BYTES = 512 * limits.MB  # of events, which the runs' states hold in memory


@dataclass(slots=True)
class _Load:
    runs: int = 0
    tasks: int = 0
    bytes: int = 0

    def add(self, runs: int, tasks: int, size: int) -> None:
        self.runs, self.tasks, self.bytes = self.runs + runs, self.tasks + tasks, self.bytes + size


class LoadShedder:
    """Past a limit, a submitter who holds under a hundredth of it is still let in."""

    def __init__(self, runs: OwnedRuns, most: Admission) -> None:
        self._runs, self._most = runs, most
        self._entering = Counter[str]()
        self._total, self._own = _Load(), defaultdict[str, _Load](_Load)
        self._measured_at = 0.0
        self._allowance: dict[str, tuple[float, float]] = {}  # by submitter: starts left, and when

    @contextmanager
    def entering(self, submitter: str, tasks: int, size: int) -> Iterator[None]:
        """Held while a run is checked and planned."""
        most, now = self._most, time.monotonic()
        if now - self._measured_at > _MEASURE_SECONDS:
            self._measure()
            self._measured_at = now
        left, then = self._allowance.get(submitter, (most.starts_per_second, now))
        left = min(most.starts_per_second, left + (now - then) * most.starts_per_second)
        if left < 1:
            raise _full(f"{most.starts_per_second:,} new runs a second from one submitter")
        total, own = self._total, self._own[submitter]
        if _is_past(len(self._runs.live) + self._entering.total(), own.runs, most.runs):
            raise _full(f"{most.runs:,} running runs")
        if _is_past(total.tasks, own.tasks, most.tasks):
            raise _full(f"{most.tasks:,} tasks in running runs")
        if _is_past(total.bytes, own.bytes, _MOST_BYTES):
            raise _full("512 MB of running runs' state")
        self._allowance[submitter] = left - 1, now
        total.add(1, tasks, size)
        own.add(1, tasks, size)
        self._entering[submitter] += 1
        try:
            yield
        finally:
            self._entering[submitter] -= 1

    def _measure(self) -> None:
        self._total = _Load()
        self._own.clear()
        for submitter, count in self._entering.items():
            self._own[submitter].runs = count
        for run in self._runs.live.values():
            for load in self._total, self._own[run.submitter]:
                load.add(1, len(run.state.tasks), run.journaled_bytes)


def _is_past(total: int, own: int, limit: int) -> bool:
    return total >= limit and (own >= limit / _SMALL_SHARES or total >= 2 * limit)


def _full(limit: str) -> Overloaded:
    return Overloaded(f"The mesh is at its limit of {limit}. Try again in 1 s.")
