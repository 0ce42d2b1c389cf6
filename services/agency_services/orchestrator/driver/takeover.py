"""A standing orchestrator takes over the runs whose owner has died, or whose time has come."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

from agency.errors import AgencyError, Unavailable
from agency_services.orchestrator.driver.owned_runs import OwnedElsewhere, OwnedRuns

log = logging.getLogger("agency.orchestrator")

_POLL_SECONDS = 0.25
_AT_ONCE = 32


async def adopt_for_ever(runs: OwnedRuns, is_open: Callable[[], bool]) -> None:
    await asyncio.sleep(1)  # executors that outlived the last owner need a moment to register
    while is_open():
        with suppress(Unavailable):
            await adopt(runs, list({*await runs.journal.orphans(), *runs.abandoned}), is_open)
        await asyncio.sleep(_POLL_SECONDS)


async def adopt(runs: OwnedRuns, run_ids: list[str], is_open: Callable[[], bool]) -> None:
    for start in range(0, len(run_ids), _AT_ONCE):
        batch = run_ids[start : start + _AT_ONCE] if is_open() else []
        await asyncio.gather(*(_adopt(runs, run_id) for run_id in batch))


async def _adopt(runs: OwnedRuns, run_id: str) -> None:
    try:
        await runs.own(run_id)
    except (OwnedElsewhere, AgencyError):
        pass
    except Exception:
        log.exception("Run %s cannot be replayed", run_id)
        runs.abandoned.discard(run_id)
