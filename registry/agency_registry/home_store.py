"""The registry of an embedded mesh. Its quotas hold among all the processes on one home."""

import json
import sqlite3
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from cachetools import TTLCache
from filelock import FileLock

from agency._client.home import is_locked
from agency.errors import Unavailable
from agency_registry.quotas import Ledger
from agency_registry.store import MemoryStore

_LOOK_SECONDS = 0.05  # another process's change gives no signal
_ALIVE_SECONDS = 0.5


class HomeStore(MemoryStore):
    """Beside each ledger it keeps the process behind each holder, whose slots end with it."""

    def __init__(self, home: Path) -> None:
        super().__init__()
        self._folder, self._me = home / "quotas", uuid.uuid4().hex
        self._alive = FileLock(self._folder / f"{self._me}.lock", thread_local=False)
        self._seen_alive = TTLCache[str, bool](1000, _ALIVE_SECONDS)

    @cached_property
    def _db(self) -> sqlite3.Connection:
        """Nothing here outlives its holders, so commits are not synced."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._alive.acquire()
        with FileLock(self._folder / "opening"):
            db = sqlite3.connect(self._folder / "quotas.sqlite", isolation_level=None)
            db.execute("PRAGMA journal_mode = WAL")
            db.execute("PRAGMA synchronous = NORMAL")
            db.execute("CREATE TABLE IF NOT EXISTS quotas (name PRIMARY KEY, ledger, processes)")
        return db

    async def update_quota(self, name: str, change: Callable[[bytes], bytes]) -> None:
        try:
            with self._db as db:
                db.execute("BEGIN IMMEDIATE")
                before, processes = self._read(name)
                if (after := change(before)) == before:
                    return
                holders = Ledger.parse(after).holders
                behind = json.dumps({key: processes.get(key, self._me) for key in holders})
                if after:
                    db.execute("REPLACE INTO quotas VALUES (?, ?, ?)", (name, after, behind))
                else:
                    db.execute("DELETE FROM quotas WHERE name = ?", (name,))
        except (sqlite3.Error, OSError) as error:
            raise Unavailable(f"Cannot keep quotas in {self._folder}: {error}.") from None
        self._announce(name)

    def _read(self, name: str) -> tuple[bytes, dict[str, str]]:
        sql = "SELECT ledger, processes FROM quotas WHERE name = ?"
        record, behind = self._db.execute(sql, (name,)).fetchone() or (b"", "{}")
        processes = json.loads(behind)
        if gone := [key for key, process in processes.items() if not self._is_alive(process)]:
            ledger = Ledger.parse(record)
            ledger.holders = {key: held for key, held in ledger.holders.items() if key not in gone}
            record = ledger.dump()
        return record, {key: process for key, process in processes.items() if key not in gone}

    def _is_alive(self, process: str) -> bool:
        if process == self._me or process in self._seen_alive:
            return True
        lock = self._folder / f"{process}.lock"
        if lock.exists() and is_locked(lock):
            self._seen_alive[process] = True
            return True
        with suppress(OSError):
            lock.unlink()
        return False

    async def quota_changed(self, name: str, seen: bytes, timeout: float) -> None:
        await self._until_announced(name, min(timeout, _LOOK_SECONDS))

    async def quotas(self) -> AsyncIterator[tuple[str, bytes]]:
        if self._alive.is_locked:
            for name, record in self._db.execute("SELECT name, ledger FROM quotas").fetchall():
                yield name, record

    async def close(self) -> None:
        if self._alive.is_locked:
            self._db.close()
            self._alive.release()
            Path(self._alive.lock_file).unlink(missing_ok=True)
