"""A standing orchestrator starts the runs of the schedules that are due."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from agency._client.runs import timestamp
from agency.errors import AgencyError, Refused, Unavailable
from agency.settings import ADMIN
from agency.v1.access_pb2 import ROLE_ADMIN, ROLE_SUBMIT
from agency.v1.run_pb2 import RUN_STATE_BLOCKED, RUN_STATE_RUNNING
from agency.v1.token_pb2 import Principal
from agency_services.orchestrator.api.admission import run_id_for
from agency_services.orchestrator.api.orchestrator_service import Orchestrator
from agency_services.orchestrator.driver.alerts import Alerts
from agency_services.orchestrator.driver.background import Background
from agency_services.orchestrator.driver.dependencies import Dependencies
from agency_services.orchestrator.driver.owned_runs import now_ms
from agency_services.orchestrator.journal.protocol import Journal
from agency_services.orchestrator.schedules.cron import latest_tick, next_tick
from agency_services.orchestrator.schedules.run_requests import run_request
from agency_services.orchestrator.schedules.table import CLAIM_MS, ScheduleRow, ScheduleTable
from agency_services.shared.authentication import Caller

log = logging.getLogger("agency.orchestrator")

_POLL_SECONDS = 0.5
_AT_ONCE = 16
_UNFINISHED: dict[int, str] = {
    RUN_STATE_RUNNING: "is still going",
    RUN_STATE_BLOCKED: "is still waiting",
}


class Ticker:
    """A claim keeps two orchestrators from planning one tick.

    The run's id comes from the tick, so it never runs twice even if a claim is lost.
    """

    def __init__(
        self,
        journal: Journal,
        dependencies: Dependencies,
        orchestrator: Orchestrator,
        principals_named: Callable[[str], Awaitable[Sequence[Principal]]],
    ) -> None:
        self._journal, self._table = journal, ScheduleTable(journal)
        self._workspace, self._orchestrator = dependencies.workspace, orchestrator
        self._principals_named, self._background = principals_named, Background()
        webhook = dependencies.settings.webhook
        self._alerts = Alerts(str(webhook) if webhook else None, self._background)
        self._busy: set[tuple[str, str]] = set()

    async def start(self) -> None:
        self._background.spawn(self._poll_for_ever())

    async def close(self) -> None:
        await self._background.close()

    async def _poll_for_ever(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            with suppress(Unavailable):
                for row in await self._table.due(now_ms()):
                    if row.key not in self._busy and len(self._busy) < _AT_ONCE:
                        self._busy.add(row.key)
                        self._background.spawn(self._claim(row))

    async def _claim(self, due: ScheduleRow) -> None:
        try:
            if row := await self._table.claim(due, now_ms()):
                renewing = asyncio.create_task(self._renew(row))
                try:
                    await self._tick(row)
                finally:
                    renewing.cancel()
        except AgencyError as error:  # the tick is taken up again once its claim has lapsed
            log.warning("Schedule %s is late: %s", due.definition.name, error)
        finally:
            self._busy.discard(due.key)

    async def _renew(self, row: ScheduleRow) -> None:
        while True:
            await asyncio.sleep(CLAIM_MS / 3000)
            with suppress(Unavailable):
                await self._table.update(row, claimed_until=now_ms() + CLAIM_MS)

    async def _tick(self, row: ScheduleRow) -> None:
        assert row.next_at is not None
        name, cron = row.definition.name, row.definition.cron
        timezone = row.definition.start.options.timezone
        tick, problem = latest_tick(cron, timezone, row.next_at, now_ms()), ""
        try:
            await self._start_run(row, f"schedule/{name}/{row.created_at}/{tick}")
        except Refused as error:
            problem = str(error)
        following = next_tick(cron, timezone, tick)
        await self._table.update(
            row, next_at=following, problem=problem, claim=None, claimed_until=0
        )
        if problem:
            message = f"Schedule {name} skipped its tick of {timestamp(tick)}. {problem}"
            log.warning("%s", message)
            self._alerts.post(
                {
                    "id": f"{row.submitter}-{name}-{tick}-skipped",
                    "event": "skipped",
                    "schedule": name,
                    "run_id": row.last_run or None,
                    "trace_id": None,
                    "submitter": row.submitter,
                    "goal": row.definition.start.goal,
                    "message": message,
                }
            )

    async def _start_run(self, row: ScheduleRow, request_id: str) -> None:
        run_id = run_id_for(row.submitter, request_id)
        if await self._journal.find(run_id):
            return
        for last in await self._journal.find(row.last_run) if row.last_run else ():
            if last.state in _UNFINISHED:
                raise Refused(f"Its run {last.run_id} {_UNFINISHED[last.state]}.")
        caller = await self._creator(row.submitter)
        request = await run_request(row.definition, caller, self._workspace)
        request.request_id = request_id
        # Noted first, so that the next tick knows of the run even if this process dies with it.
        await self._table.update(row, last_run=run_id)
        try:
            await self._orchestrator.StartRun(request, caller)
        except Refused:
            if not await self._journal.find(run_id):
                await self._table.update(row, last_run=row.last_run)
                raise

    async def _creator(self, name: str) -> Caller:
        principals = await self._principals_named(name)
        roles = {ROLE_ADMIN} if name == ADMIN else {r for each in principals for r in each.roles}
        if not roles & {ROLE_SUBMIT, ROLE_ADMIN}:
            raise Refused(f"{name} no longer has a token that may start runs. Issue one to them.")
        return Caller(name, roles)
