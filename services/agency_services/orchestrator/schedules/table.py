"""Schedules' rows in the journal's database."""

import uuid
from dataclasses import dataclass

from agency.v1.schedule_pb2 import ScheduleDefinition
from agency_services.orchestrator.journal.protocol import Journal

CLAIM_MS = 10_000
_KEY = "submitter = ? AND name = ?"


@dataclass(frozen=True)
class ScheduleRow:
    """`claim` names the one orchestrator that is carrying out its tick."""

    submitter: str
    definition: ScheduleDefinition
    created_at: int
    next_at: int | None
    last_run: str = ""
    problem: str = ""
    claim: str | None = None

    @property
    def key(self) -> tuple[str, str]:
        return self.submitter, self.definition.name


class ScheduleTable:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    async def add(self, row: ScheduleRow) -> None:
        """It does nothing if the name is taken."""
        values = *row.key, row.definition.SerializeToString(), row.created_at, row.next_at
        sql = "INSERT INTO schedules VALUES (?, ?, ?, ?, ?, '', '', NULL, 0) ON CONFLICT DO NOTHING"
        await self._journal.execute((sql, [values]))

    async def get(self, submitter: str, name: str) -> ScheduleRow | None:
        return next(iter(await self._select(_KEY, submitter, name)), None)

    async def of(self, submitter: str | None) -> list[ScheduleRow]:
        """With None, everyone's."""
        if submitter is None:
            return await self._select("true")
        return await self._select("submitter = ?", submitter)

    async def due(self, now: int) -> list[ScheduleRow]:
        return await self._select("next_at <= ? AND claimed_until <= ?", now, now)

    async def set_next(self, row: ScheduleRow, next_at: int | None) -> None:
        """This also ends any claim, so a tick that is under way does not undo a pause."""
        sql = f"UPDATE schedules SET next_at = ?, claim = NULL WHERE {_KEY}"
        await self._journal.execute((sql, [(next_at, *row.key)]))

    async def remove(self, row: ScheduleRow) -> None:
        await self._journal.execute((f"DELETE FROM schedules WHERE {_KEY}", [row.key]))

    async def claim(self, row: ScheduleRow, now: int) -> ScheduleRow | None:
        """The row as it is once claimed, or None if another orchestrator came first."""
        sql = f"""UPDATE schedules SET claim = ?, claimed_until = ?
            WHERE {_KEY} AND next_at <= ? AND claimed_until <= ?"""
        claim = uuid.uuid4().hex
        await self._journal.execute((sql, [(claim, now + CLAIM_MS, *row.key, now, now)]))
        found = await self.get(*row.key)
        return found if found and found.claim == claim else None

    async def update(self, claimed: ScheduleRow, **columns: object) -> None:
        """It does nothing once the claim is lost."""
        changes = ", ".join(f"{column} = ?" for column in columns)
        sql = f"UPDATE schedules SET {changes} WHERE {_KEY} AND claim = ?"
        await self._journal.execute((sql, [(*columns.values(), *claimed.key, claimed.claim)]))

    async def _select(self, where: str, *values: object) -> list[ScheduleRow]:
        sql = f"""SELECT submitter, definition, created_at, next_at, last_run, problem, claim
            FROM schedules WHERE {where} ORDER BY submitter, name"""
        return [
            ScheduleRow(submitter, ScheduleDefinition.FromString(definition), *rest)
            for submitter, definition, *rest in await self._journal.query(sql, *values)
        ]
