"""Wakes the tasks of owned runs at the times that the scheduler asks for."""

import asyncio

from agency_services.orchestrator.core import signals
from agency_services.orchestrator.core.state import TaskState
from agency_services.orchestrator.driver.owned_runs import LiveRun, OwnedRuns, now_ms


class Timers:
    def __init__(self, runs: OwnedRuns) -> None:
        self._runs, self._loop = runs, asyncio.get_running_loop()
        self._timers: dict[LiveRun, dict[str, asyncio.TimerHandle]] = {}

    def wake_at(self, run: LiveRun, task: TaskState, at_ms: int) -> None:
        timers, delay = self._timers.setdefault(run, {}), (at_ms + 1 - now_ms()) / 1000
        if task.id in timers:
            timers[task.id].cancel()
        timers[task.id] = self._loop.call_later(delay, self._runs.feed, run, signals.Woken(task.id))

    def forget(self, run: LiveRun) -> None:
        for timer in self._timers.pop(run, {}).values():
            timer.cancel()
