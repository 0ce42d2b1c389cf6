"""Small values that outlive runs, kept in the journal's database."""

from agency_services.orchestrator.driver.owned_runs import now_ms
from agency_services.orchestrator.journal.checksums import Damaged, sealed, unsealed
from agency_services.orchestrator.journal.protocol import Journal

EVERYONE = ""


class Records:
    """One named space of them. Each belongs to a submitter, or to `EVERYONE`."""

    def __init__(self, journal: Journal, space: str) -> None:
        self._journal, self._space = journal, space

    async def get(self, submitter: str, key: str) -> bytes | None:
        sql = "SELECT value FROM records WHERE space = ? AND submitter = ? AND key = ?"
        rows = await self._journal.query(sql, self._space, submitter, key)
        return self._value(rows[0][0]) if rows else None

    async def cached(self, submitter: str, key: str) -> bytes | None:
        """For a value that can be made again, so that a damaged one is only a miss."""
        try:
            return await self.get(submitter, key)
        except Damaged:
            return None

    async def all(self, submitter: str) -> dict[str, bytes]:
        """Oldest first."""
        sql = "SELECT key, value FROM records WHERE space = ? AND submitter = ? ORDER BY written_at"
        rows = await self._journal.query(sql, self._space, submitter)
        return {key: self._value(stored) for key, stored in rows}

    def _value(self, stored: bytes) -> bytes:
        return unsealed(stored, f"One of the {self._space}")

    async def put(self, submitter: str, key: str, value: bytes, *, replace: bool = True) -> None:
        change = "UPDATE SET value = excluded.value, written_at = excluded.written_at"
        sql = f"""INSERT INTO records VALUES (?, ?, ?, ?, ?)
            ON CONFLICT (space, submitter, key) DO {change if replace else "NOTHING"}"""
        await self._journal.execute((sql, [(self._space, submitter, key, sealed(value), now_ms())]))

    async def delete(self, submitter: str, key: str) -> None:
        sql = "DELETE FROM records WHERE space = ? AND submitter = ? AND key = ?"
        await self._journal.execute((sql, [(self._space, submitter, key)]))
