"""`ScheduleService`."""

import re
from dataclasses import replace

from agency import payloads
from agency.errors import Conflict, NotFound, Refused, suggest
from agency.v1 import schedule_pb2 as api
from agency.v1.orchestrator_pb2 import PlanRunRequest
from agency_services.orchestrator.api import run_views
from agency_services.orchestrator.api.orchestrator_service import Orchestrator
from agency_services.orchestrator.driver.dependencies import Dependencies
from agency_services.orchestrator.driver.owned_runs import now_ms
from agency_services.orchestrator.journal.protocol import Journal
from agency_services.orchestrator.schedules.cron import next_tick
from agency_services.orchestrator.schedules.run_requests import run_request
from agency_services.orchestrator.schedules.table import ScheduleRow, ScheduleTable
from agency_services.shared.authentication import Caller

_NAME = re.compile(r"\w[\w.-]{0,63}")
_MOST_SCHEDULES = 1000
_MOST_BYTES = 32_000
_MOST_CRON_CHARS = 500


class ScheduleServicer:
    def __init__(
        self, journal: Journal, dependencies: Dependencies, orchestrator: Orchestrator
    ) -> None:
        self._journal, self._table = journal, ScheduleTable(journal)
        self._dependencies, self._orchestrator = dependencies, orchestrator

    async def AddSchedule(
        self, request: api.AddScheduleRequest, caller: Caller
    ) -> api.AddScheduleResponse:
        definition = request.definition
        _check_form(definition)
        if len(await self._table.of(caller.name)) >= _MOST_SCHEDULES:
            raise Refused(f"You are at the limit of {_MOST_SCHEDULES:,} schedules. Remove some.")
        await self._try_out(definition, replace(caller, hosts_mesh=False))
        await self._table.add(ScheduleRow(caller.name, definition, now_ms(), _next(definition)))
        row = await self._row(definition.name, caller.name)
        if row.definition != definition:
            raise Conflict(
                f'You have another schedule called "{definition.name}". Choose another name, or '
                f"remove it with `agency schedule remove {definition.name}`."
            )
        dormant = not self._dependencies.standing
        return api.AddScheduleResponse(schedule=await self._view(row), dormant=dormant)

    async def _try_out(self, definition: api.ScheduleDefinition, caller: Caller) -> None:
        """Also takes out of the definition what must not be kept: passwords and files' hashes."""
        for given in definition.start.inputs:
            if given.database:
                given.database = self._dependencies.secrets.conceal(given.database, caller.name)
        start = await run_request(definition, caller, self._dependencies.workspace)
        for file, read in zip(reversed(definition.files), reversed(start.inputs), strict=False):
            if file.object != read.file.object:
                raise Refused(f"The mesh sees another file at {file.path}. Add it on its machine.")
            file.ClearField("object")
        await self._orchestrator.PlanRun(PlanRunRequest(start=start), caller)

    async def ListSchedules(
        self, request: api.ListSchedulesRequest, caller: Caller
    ) -> api.ListSchedulesResponse:
        rows = await self._table.of(None if caller.approves else caller.name)
        return api.ListSchedulesResponse(
            schedules=[await self._view(row) for row in rows],
            dormant=not self._dependencies.standing,
        )

    async def PauseSchedule(
        self, request: api.PauseScheduleRequest, caller: Caller
    ) -> api.PauseScheduleResponse:
        row = await self._row(request.name, caller.acting_for(request.submitter))
        if request.resume == (row.next_at is None):
            row = replace(row, next_at=_next(row.definition) if request.resume else None)
            await self._table.set_next(row, row.next_at)
        return api.PauseScheduleResponse(schedule=await self._view(row))

    async def RemoveSchedule(
        self, request: api.RemoveScheduleRequest, caller: Caller
    ) -> api.RemoveScheduleResponse:
        row = await self._row(request.name, caller.acting_for(request.submitter))
        await self._table.remove(row)
        return api.RemoveScheduleResponse(schedule=await self._view(row))

    async def _row(self, name: str, submitter: str) -> ScheduleRow:
        if _NAME.fullmatch(name) and (row := await self._table.get(submitter, name)):
            return row
        names = [row.definition.name for row in await self._table.of(submitter)]
        hint = suggest(name, names) if names else "See `agency schedule list`."
        raise NotFound(f'{submitter} has no schedule "{payloads.excerpt(name, 64)}". {hint}')

    async def _view(self, row: ScheduleRow) -> api.Schedule:
        runs = await self._journal.find(row.last_run) if row.last_run else []
        return api.Schedule(
            definition=row.definition,
            submitter=row.submitter,
            created_at_ms=row.created_at,
            next_at_ms=row.next_at,
            last_run=run_views.listed(runs[0]) if runs else None,
            problem=row.problem,
        )


def _next(definition: api.ScheduleDefinition) -> int:
    return next_tick(definition.cron, definition.start.options.timezone, now_ms())


def _check_form(definition: api.ScheduleDefinition) -> None:
    start = definition.start
    if not _NAME.fullmatch(definition.name):
        raise Refused('A schedule\'s name is up to 64 letters, digits, "_", "." and "-". Give one.')
    if definition.ByteSize() > _MOST_BYTES or len(definition.cron) > _MOST_CRON_CHARS:
        raise Refused("The schedule is past the limit of 32 KB. Keep bulk data in a database.")
    next_tick(definition.cron, "UTC", now_ms())
    if start.request_id or start.after or start.rerun_of or start.wait:
        raise Refused(
            "Each tick starts a run of its own. Drop request_id, after, rerun_of and wait."
        )
    if payloads.named_objects(start.SerializeToString()):
        raise Refused(
            "A stored file would be the same in every run. Give a path or a database instead."
        )
