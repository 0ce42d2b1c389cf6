"""The journal in SQLite. Processes on one machine share it, and a file lock marks each as alive."""

import asyncio
import shutil
import sqlite3
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock

from agency._agents.threads import in_thread
from agency._client.home import is_locked
from agency._contracts import limits
from agency.errors import Refused, Unavailable
from agency_services.orchestrator.journal.checksums import Damaged
from agency_services.orchestrator.journal.protocol import (
    FORMAT,
    Append,
    DiskFull,
    RunRow,
    Statement,
    page_clauses,
)
from agency_services.orchestrator.journal.restores import RestoreMarks
from agency_services.orchestrator.journal.schema import migrations

R = TypeVar("R")

_MIGRATIONS = migrations("sqlite")
_ROW = """SELECT number, run_id, submitter, fingerprint, trace_id, goal, sources, agents, state,
    error, format, cursor, created_at, updated_at, owner FROM runs"""
_CHANGE_STATUS = f"""UPDATE runs SET cursor = ?, updated_at = ?, state = ?, error = ?, owner = ?,
    wake_at = ?, format = {FORMAT} WHERE number = ?"""
_START = f"""INSERT INTO runs (cursor, updated_at, state, error, owner, wake_at, run_id, epoch,
    created_at, submitter, fingerprint, trace_id, goal, sources, agents, format)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, {FORMAT})"""
_IS_REPEATED_START = """SELECT 1 FROM runs WHERE number = ? AND owner = ? AND epoch = ?
    AND cursor = ? AND created_at = ? AND trace_id = ?"""
_ROW_BYTES = 1000  # what a row costs to write, about
_BUSY_SECONDS = 30
_MOST_PATH = 500
_FULL = "The disk is full. Free some space, and try again."
_RESTORE = (
    "Restore it from a backup, and delete any journal.sqlite-wal beside it. "
    "To start with no runs, delete it. `agency doctor` says what can be saved."
)
# Syncing a log that still grows also syncs its size, so a short one that is soon reused is quicker.
_LOG_PAGES = 256
# A hop to a thread costs more than a quick commit, so only a slow disk gets one.
_QUICK_COMMIT_SECONDS = 0.004
_QUICK_COMMIT_BYTES = 4_000_000


class SqliteJournal:
    def __init__(self, folder: Path, address: str) -> None:
        """`address` is where this process answers for the runs that it owns."""
        self._path, self._owners = folder / "journal.sqlite", folder / "owners"
        self._owners.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(folder / "journal.lock"):
            self._marks = RestoreMarks(folder)
            try:
                self._open()
            except BaseException:
                self._marks.close()
                raise
        self._writer.execute("PRAGMA busy_timeout = 0")
        self._writer.execute(f"PRAGMA wal_autocheckpoint = {_LOG_PAGES}")
        self._writing = asyncio.Lock()
        self._commit_seconds = 0.0
        self._me = uuid.uuid4().hex[:12]
        self._alive = FileLock(self._owners / f"{self._me}.lock", thread_local=False)
        self._alive.acquire()
        (self._owners / f"{self._me}.address").write_text(address)
        for other in self._owners.glob("*.address"):
            if other.stem != self._me:
                self._address_of(other.stem)

    def _open(self) -> None:
        if not self._path.exists():
            self._path.touch(mode=0o600)
        elif self._marks.had_journal and not self._path.stat().st_size:
            raise Refused(f"The journal {self._path} has been emptied. {_RESTORE}")
        try:
            self._writer, self._reader = self._connect(), self._connect()
            self._migrate()
            self._marks.compare_with(self._reader)
        except sqlite3.Error as error:
            raise Refused(
                f"Cannot open the journal {self._path}: {error}. {self._advice(error)}"
            ) from None

    def _advice(self, error: sqlite3.Error) -> str:
        code = error.sqlite_errorcode & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return _RESTORE
        if code == sqlite3.SQLITE_CANTOPEN and len(bytes(self._path)) > _MOST_PATH:
            return "Its path is too long for SQLite. Set AGENCY_HOME to a shorter one."
        if code == sqlite3.SQLITE_FULL or shutil.disk_usage(self._path.parent).free < limits.MB:
            return _FULL
        return "Check its permissions and the disk, or set AGENCY_HOME to another folder."

    def _connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = FULL")
        db.execute("PRAGMA fullfsync = ON")  # on macOS, a plain sync stops at the drive's cache
        db.create_function("lower", 1, str.lower, deterministic=True)  # its own knows only ASCII
        return db

    def _migrate(self) -> None:
        (version,) = self._writer.execute("PRAGMA user_version").fetchone()
        if version > len(_MIGRATIONS):
            raise Refused(f"{self._path} was written by a newer Agency. Upgrade to open it.")
        for number, statements in enumerate(_MIGRATIONS[version:], version + 1):
            with self._writer:
                for statement in [
                    "BEGIN IMMEDIATE",
                    *statements,
                    f"PRAGMA user_version = {number}",
                ]:
                    self._writer.execute(statement)

    def _address_of(self, owner: str) -> str | None:
        """None if the owner has died, in which case its files are cleared away."""
        lock, address = self._owners / f"{owner}.lock", self._owners / f"{owner}.address"
        with suppress(FileNotFoundError):
            where = address.read_text()
            if owner == self._me or is_locked(lock):
                return where
            address.unlink()
            lock.unlink()
        return None

    async def _transact(self, work: Callable[[], R], size: int = 0) -> R:
        def commit() -> R:
            began = time.perf_counter()
            with self._writer:
                self._writer.execute("BEGIN IMMEDIATE")
                result = work()
            self._commit_seconds += (time.perf_counter() - began - self._commit_seconds) / 8
            return result

        deadline = time.monotonic() + _BUSY_SECONDS
        async with self._writing:
            while True:
                try:
                    if self._commit_seconds < _QUICK_COMMIT_SECONDS and size < _QUICK_COMMIT_BYTES:
                        return commit()
                    return await in_thread(commit)
                except sqlite3.OperationalError as error:
                    busy = error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
                    if not busy or time.monotonic() > deadline:
                        advice = "" if busy else f" {self._advice(error)}"
                        outage = DiskFull if _FULL in advice else Unavailable
                        raise outage(f"Cannot write to {self._path}: {error}.{advice}") from None
                await asyncio.sleep(0.001)

    async def append(self, batch: Sequence[Append]) -> set[str]:
        size = sum(len(append.events) for append in batch)
        refused, newest = await self._transact(lambda: self._append(batch), size)
        if newest:
            self._marks.committed(*newest)
        return refused

    def _append(self, batch: Sequence[Append]) -> tuple[set[str], tuple[int, int] | None]:
        db, refused, events = self._writer, set(), []
        for append in batch:
            if (number := self._update_run(append)) is None:
                refused.add(append.run_id)
                continue
            if append.events:
                events.append((number, append.cursor, append.events))
            if append.objects:
                named = [(number, object) for object in append.objects]
                db.executemany("INSERT OR IGNORE INTO objects VALUES (?, ?, NULL)", named)
            if append.expiries is not None:
                db.execute("UPDATE objects SET expires_at = NULL WHERE run = ?", (number,))
                db.executemany(
                    "UPDATE objects SET expires_at = ? WHERE run = ? AND object = ?",
                    [(at, number, object) for object, at in append.expiries.items()],
                )
        db.executemany("INSERT OR IGNORE INTO events VALUES (?, ?, ?)", events)
        return refused, events[-1][:2] if events else None

    def _update_run(self, append: Append) -> int | None:
        """The run's number, or None if it is refused. RETURNING would cost a temporary table."""
        a, db = append, self._writer
        found = db.execute("SELECT number, epoch FROM runs WHERE run_id = ?", (a.run_id,))
        number, epoch = found.fetchone() or (None, None)
        if a.header is None and epoch != a.epoch:
            return None
        if a.status is None:
            sql = "UPDATE runs SET cursor = ?, updated_at = ? WHERE number = ?"
            db.execute(sql, (a.cursor, a.at_ms, number))
            return number
        state, error, owned, wake_at = a.status
        owner = self._me if owned else None
        changing = a.cursor, a.at_ms, state, error, owner, wake_at
        if a.header is None:
            db.execute(_CHANGE_STATUS, (*changing, number))
            return number
        if number is None:
            return db.execute(_START, (*changing, a.run_id, a.epoch, a.at_ms, *a.header)).lastrowid
        same = number, owner, a.epoch, a.cursor, a.at_ms, a.header.trace_id
        return number if db.execute(_IS_REPEATED_START, same).fetchall() else None

    async def claim(self, run_id: str) -> int | None:
        def take() -> int | None:
            sql = "SELECT owner, epoch FROM runs WHERE run_id = ? AND format <= ?"
            for owner, epoch in self._writer.execute(sql, (run_id, FORMAT)).fetchall():
                if owner in (None, self._me) or not self._address_of(owner):
                    sql = "UPDATE runs SET owner = ?, epoch = epoch + 1 WHERE run_id = ?"
                    self._writer.execute(sql, (self._me, run_id))
                    return int(epoch) + 1
            return None

        return await self._transact(take)

    def _query(self, sql: str, values: Sequence[object]) -> list[Any]:
        try:
            return self._reader.execute(sql, values).fetchall()
        except sqlite3.OperationalError as error:
            raise Unavailable(f"Cannot read {self._path}: {error}.") from None
        except sqlite3.DatabaseError:
            raise Damaged("What this asks for") from None

    async def read(self, run_id: str, cursor: int = 0) -> list[tuple[int, bytes]]:
        return self._query(
            """SELECT cursor, batch FROM events
            WHERE run = (SELECT number FROM runs WHERE run_id = ?) AND cursor > ?
            ORDER BY cursor""",
            (run_id, cursor),
        )

    def _rows(self, clauses: str, values: Sequence[object]) -> list[RunRow]:
        rows = self._query(f"{_ROW} {clauses}", values)
        alive = {owner: self._address_of(owner) for owner in {row[-1] for row in rows} if owner}
        return [
            RunRow._make([*row, alive.get(owner), bool(owner and not alive[owner])])
            for *row, owner in rows
        ]

    async def find(self, prefix: str, submitter: str | None = None) -> list[RunRow]:
        return self._rows(
            "WHERE run_id >= ?1 AND run_id < ?1 || '~' AND (?2 IS NULL OR +submitter = ?2) LIMIT 2",
            (prefix, submitter),
        )

    async def page(
        self, submitter: str | None, state: int, search: str, before: int, limit: int
    ) -> list[RunRow]:
        holds = "instr(lower({}), lower(?)) > 0"
        return self._rows(*page_clauses(holds, submitter, state, search, before, limit))

    async def orphans(self) -> list[str]:
        owners = self._query("SELECT DISTINCT owner FROM runs WHERE owner IS NOT NULL", ())
        sql = "SELECT run_id FROM runs WHERE owner = ? AND format <= ?"
        dead = [owner for (owner,) in owners if not self._address_of(owner)]
        rows = [row for owner in dead for row in self._query(sql, (owner, FORMAT))]
        sql = "SELECT run_id FROM runs WHERE wake_at <= ? AND +owner IS NULL AND format <= ?"
        return [run_id for (run_id,) in rows + self._query(sql, (time.time() * 1000, FORMAT))]

    async def incarnation(self) -> str:
        return self._marks.incarnation()

    async def query(self, sql: str, *values: object) -> Sequence[Sequence[Any]]:
        return self._query(sql, values)

    async def execute(self, *statements: Statement) -> None:
        size = sum(len(rows) for _, rows in statements) * _ROW_BYTES
        await self._transact(lambda: [self._writer.executemany(*each) for each in statements], size)

    async def close(self) -> None:
        async with self._writing:
            self._reader.close()
            self._writer.close()
            self._marks.close()
        (self._owners / f"{self._me}.address").unlink(missing_ok=True)
        self._alive.release()
        Path(self._alive.lock_file).unlink(missing_ok=True)
