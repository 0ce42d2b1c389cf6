"""Work that goes on beside the commit loop."""

import asyncio
import logging
from collections.abc import Coroutine
from typing import Any

from agency._rpc import tracing
from agency_services.orchestrator.driver.owned_runs import LiveRun

log = logging.getLogger("agency.orchestrator")

_LINGER_SECONDS = 5


class Background:
    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()
        self._lingering: set[asyncio.Task[None]] = set()

    def spawn(
        self, work: Coroutine[Any, Any, None], run: LiveRun | None = None, *, linger: bool = False
    ) -> None:
        """It is part of the run's trace. With `linger`, closing gives it a moment to finish."""
        with tracing.under(run.state.started.traceparent if run else ""):
            task = asyncio.create_task(work)
        (self._lingering if linger else self._tasks).add(task)
        task.add_done_callback(self._reap)

    def _reap(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        self._lingering.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("The orchestrator failed at a step", exc_info=error)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        if self._lingering:
            await asyncio.wait(self._lingering, timeout=_LINGER_SECONDS)
        for task in self._lingering:
            task.cancel()
