"""Tells a restored SQLite journal from the one that was last written to."""

import secrets
import sqlite3
import struct
from pathlib import Path

_LAST = struct.Struct("<qq")


class RestoreMarks:
    """Two files beside the journal. `journal.created` dates it, and `journal.last` has the run and
    the cursor of its newest commit, which any older copy of the journal lacks.
    """

    def __init__(self, folder: Path) -> None:
        self._created = folder / "journal.created"
        (last := folder / "journal.last").touch(mode=0o600)
        self._last = last.open("r+b", buffering=0)

    @property
    def had_journal(self) -> bool:
        return self._created.exists()

    def compare_with(self, db: sqlite3.Connection) -> None:
        if not self.had_journal or self._is_behind(db):
            self._created.write_bytes(secrets.token_hex(4).encode())
            self.committed(0, 0)

    def _is_behind(self, db: sqlite3.Connection) -> bool:
        number, cursor = _LAST.unpack(self._last.read(_LAST.size).ljust(_LAST.size, b"\0"))
        for (stored,) in db.execute("SELECT cursor FROM runs WHERE number = ?", (number,)):
            return bool(stored < cursor)
        # Retention may have removed that run, but numbers are never used twice.
        sql = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'runs'"
        return bool(db.execute(sql).fetchone()[0] < number)

    def committed(self, number: int, cursor: int) -> None:
        """It needs no sync: a mark that lags never takes the original for a copy."""
        self._last.seek(0)
        self._last.write(_LAST.pack(number, cursor))

    def incarnation(self) -> str:
        """No tool can keep a file's change time when it copies or restores the file."""
        return f"{self._created.stat().st_ctime_ns}{self._created.read_bytes().decode()}"

    def close(self) -> None:
        self._last.close()
