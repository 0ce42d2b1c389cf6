"""Retention: removes old runs and cache entries, and then the objects that nothing names."""

import asyncio
import logging
from collections.abc import AsyncIterator

from agency import payloads
from agency._contracts import limits
from agency.errors import AgencyError
from agency.v1 import run_pb2
from agency.v1.orchestrator_pb2 import CollectGarbageRequest, CollectGarbageResponse
from agency.v1.workspace_pb2 import SweepObjectsRequest
from agency_services.orchestrator.driver.dependencies import Dependencies
from agency_services.orchestrator.driver.output_cache import OUTPUTS, PLANS
from agency_services.orchestrator.driver.owned_runs import now_ms
from agency_services.orchestrator.journal.protocol import Journal

log = logging.getLogger("agency.orchestrator")

_BATCH = 500
_GRACE_MS = 3_600_000
_INTERVAL_SECONDS = 3600
_ENDED = (run_pb2.RUN_STATE_DONE, run_pb2.RUN_STATE_FAILED, run_pb2.RUN_STATE_CANCELLED)
_OLD = f"state IN {_ENDED} AND owner IS NULL AND updated_at < ?"
_DOOMED = "(SELECT number FROM runs WHERE number = ? AND format < 0)"


async def collect_for_ever(journal: Journal, dependencies: Dependencies) -> None:
    while True:
        await asyncio.sleep(_INTERVAL_SECONDS)
        try:
            await collect(journal, dependencies, CollectGarbageRequest())
        except AgencyError as error:
            log.warning("Old runs were not removed this time: %s", error)


async def collect(
    journal: Journal, dependencies: Dependencies, request: CollectGarbageRequest
) -> CollectGarbageResponse:
    retention = round((dependencies.settings.retention_days or limits.RETENTION_DAYS) * 86_400_000)
    cutoff = now_ms() - (request.older_than_ms if request.HasField("older_than_ms") else retention)
    removed = CollectGarbageResponse(runs=await _remove_runs(journal, cutoff))
    old = "FROM records WHERE space IN (?, ?) AND written_at < ?"
    [(removed.cache_entries,)] = await journal.query(
        f"SELECT count(*) {old}", OUTPUTS, PLANS, cutoff
    )
    await journal.execute((f"DELETE {old}", [(OUTPUTS, PLANS, cutoff)]))
    grace_ms = request.grace_ms if request.HasField("grace_ms") else _GRACE_MS
    workspace = dependencies.workspace
    with workspace.typed_errors():
        keep = [batch async for batch in _named_objects(journal)]
        keep.append(SweepObjectsRequest(grace_ms=grace_ms, last=True))
        swept = await workspace.workspace.SweepObjects(iter(keep), metadata=workspace.metadata())
    removed.objects, removed.bytes = swept.objects, swept.bytes
    return removed


async def _remove_runs(journal: Journal, cutoff: int) -> int:
    removed = after = 0
    sql = f"SELECT number FROM runs WHERE number > ? AND {_OLD} ORDER BY number LIMIT {_BATCH}"
    while rows := await journal.query(sql, after, cutoff):
        numbers = [(row[0],) for row in rows]
        # Marking comes first and takes the row's lock, so a run that is being retried is spared.
        await journal.execute(
            (
                f"UPDATE runs SET format = -1 WHERE number = ? AND {_OLD}",
                [(*n, cutoff) for n in numbers],
            ),
            (f"DELETE FROM events WHERE run IN {_DOOMED}", numbers),
            (f"DELETE FROM objects WHERE run IN {_DOOMED}", numbers),
            (f"DELETE FROM runs WHERE number IN {_DOOMED}", numbers),
        )
        removed, after = removed + len(rows), rows[-1][0]
        await asyncio.sleep(0)
    return removed


async def _named_objects(journal: Journal) -> AsyncIterator[SweepObjectsRequest]:
    """The cache comes first, since a run that takes an entry names its objects afterwards."""
    for (submitter,) in await journal.query(
        "SELECT DISTINCT submitter FROM records WHERE space = ?", OUTPUTS
    ):
        sql = f"""SELECT key, value FROM records WHERE space = ? AND submitter = ? AND key > ?
            ORDER BY key LIMIT {_BATCH}"""
        after = ""
        while rows := await journal.query(sql, OUTPUTS, submitter, after):
            named = {object for _, value in rows for object in payloads.named_objects(value)}
            yield SweepObjectsRequest(submitter=submitter, keep=named)
            after = rows[-1][0]
    by_submitter: dict[str, list[str]] = {}
    for submitter, object in await journal.query(
        """SELECT DISTINCT submitter, object FROM objects JOIN runs ON runs.number = objects.run
        WHERE expires_at IS NULL OR expires_at > ?""",
        now_ms(),
    ):
        by_submitter.setdefault(submitter, []).append(object)
    for submitter, objects in by_submitter.items():
        for start in range(0, len(objects), 10_000):
            yield SweepObjectsRequest(submitter=submitter, keep=objects[start : start + 10_000])
