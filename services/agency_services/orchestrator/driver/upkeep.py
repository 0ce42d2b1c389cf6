"""What an orchestrator does by the clock: timeouts, missing agents and tidying."""

import asyncio

from agency._contracts import limits
from agency_services.orchestrator.core import signals
from agency_services.orchestrator.driver.executors.fleet import Fleet
from agency_services.orchestrator.driver.executors.placement import Placement
from agency_services.orchestrator.driver.executors.results import ResultCollector
from agency_services.orchestrator.driver.owned_runs import OwnedRuns

_TICK_SECONDS = 0.25
_TIDY_TICKS = 40


async def tick_for_ever(
    runs: OwnedRuns, fleet: Fleet, placement: Placement, results: ResultCollector, standing: bool
) -> None:
    loop, ticks = asyncio.get_running_loop(), 0
    while True:
        before = loop.time()
        await asyncio.sleep(_TICK_SECONDS)
        # After a stall of this process, unread results may be waiting: read them first.
        if loop.time() - before < 2 * _TICK_SECONDS:
            results.enforce_timeouts()
        # The grace rides out a replica that is only registering again.
        for run, task in placement.unserved(grace=2 if standing else 0.2):
            patience = limits.AGENT_PATIENCE_MS if standing else 0
            runs.feed(run, signals.AgentMissing(task.id, patience))
        if (ticks := ticks + 1) % _TIDY_TICKS == 0:
            runs.tidy()
            fleet.tidy()
            placement.tidy()
