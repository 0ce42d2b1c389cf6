"""Wakes the tasks of owned runs at the times that the scheduler asks for."""

import asyncio
import heapq
from collections.abc import Callable

from agency_services.orchestrator.core import signals
from agency_services.orchestrator.core.state import TaskState
from agency_services.orchestrator.driver.owned_runs import LiveRun, OwnedRuns, now_ms
from agency_services.orchestrator.driver.takeover import adopt

_POLL_SECONDS = 0.1


class Timers:
    def __init__(self, runs: OwnedRuns) -> None:
        self._runs, self._loop = runs, asyncio.get_running_loop()
        self._timers: dict[LiveRun, dict[str, asyncio.TimerHandle]] = {}
        self._released: list[tuple[int, str]] = []  # a heap of wake times and runs
        self._has_released = asyncio.Event()

    def wake_at(self, run: LiveRun, task: TaskState, at_ms: int) -> None:
        self._set(run, task.id, at_ms, signals.Woken(task.id))

    def set_timer(self, run: LiveRun, at_ms: int) -> None:
        self._set(run, "", at_ms, signals.TimerDue())

    def _set(self, run: LiveRun, name: str, at_ms: int, signal: signals.Signal) -> None:
        timers, delay = self._timers.setdefault(run, {}), (at_ms + 1 - now_ms()) / 1000
        if name in timers:
            timers[name].cancel()
        timers[name] = self._loop.call_later(delay, self._runs.feed, run, signal)

    def take_back_when_due(self, run: LiveRun) -> None:
        """A mesh that adopts no orphans still wakes the runs that it let go itself."""
        if at_ms := run.state.wake_at:
            heapq.heappush(self._released, (at_ms, run.id))
            self._has_released.set()

    async def take_back_for_ever(self, is_open: Callable[[], bool]) -> None:
        """It goes by the wall clock, which also counts the time that a laptop was closed."""
        while await self._has_released.wait() and is_open():
            await asyncio.sleep(_POLL_SECONDS)
            due = []
            while self._released and self._released[0][0] <= now_ms():
                due.append(heapq.heappop(self._released)[1])
            if not self._released:
                self._has_released.clear()
            await adopt(self._runs, due, is_open)

    def forget(self, run: LiveRun) -> None:
        for timer in self._timers.pop(run, {}).values():
            timer.cancel()
