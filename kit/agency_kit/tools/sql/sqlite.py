"""SQLite files. Opening one costs less than keeping it, so they are not pooled."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from agency_kit.tools.sql.driver import BATCH_ROWS, Cursor, Limit, rejected, too_slow, unreachable
from agency_kit.tools.sql.locations import Location

_VALUE_BYTES = 64 << 20
_PRAGMAS = {"table_info", "table_xinfo", "foreign_key_list", "index_list", "index_info"}
_PRAGMAS |= {"data_version"}  # full-text tables read it


def _convert_tz(text: object, zone: str, to: str) -> str | None:
    """As MySQL's, but a time that names its own zone keeps it."""
    try:
        at = datetime.fromisoformat(str(text))
        moved = (at if at.tzinfo else at.replace(tzinfo=ZoneInfo(zone))).astimezone(ZoneInfo(to))
    except (ValueError, OverflowError):
        return None
    return moved.replace(tzinfo=None).isoformat(" ", "seconds")


# SQLite knows no time zones, and the case of no letters but ASCII's.
_FUNCTIONS: dict[str, tuple[int, Callable[..., str | None]]] = {
    "convert_tz": (3, _convert_tz),
    "unicode_lower": (1, lambda text: None if text is None else str(text).lower()),
    "unicode_upper": (1, lambda text: None if text is None else str(text).upper()),
}


def _authorize(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    """Writes fail on the read-only file. These are the ways to reach beyond it."""
    denied = (
        action in (sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_TRANSACTION, sqlite3.SQLITE_SAVEPOINT)
        or (action == sqlite3.SQLITE_PRAGMA and str(first).lower() not in _PRAGMAS)
        or (action == sqlite3.SQLITE_FUNCTION and second in ("load_extension", "fts3_tokenizer"))
    )
    return sqlite3.SQLITE_DENY if denied else sqlite3.SQLITE_OK


def _uri(path: Path) -> str:
    """A reader of an idle write-ahead database would leave -wal and -shm files beside it."""
    with path.open("rb") as content:
        write_ahead = content.read(19)[18:] == b"\x02"
    idle = write_ahead and not Path(f"{path.resolve()}-wal").exists()
    return f"{path.as_uri()}?mode=ro{'&immutable=1' if idle else ''}"


@contextmanager
def run(location: Location, query: str, limit: Limit) -> Iterator[Cursor]:
    assert location.path
    uri, before = _uri(location.path), location.path.stat()
    try:
        with closing(
            sqlite3.connect(uri, min(limit.seconds, 5), isolation_level=None, uri=True)
        ) as db:
            db.executescript("PRAGMA query_only = ON; PRAGMA trusted_schema = OFF")
            db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _VALUE_BYTES)
            for name, (count, function) in _FUNCTIONS.items():
                db.create_function(name, count, function, deterministic=True)
            db.set_authorizer(_authorize)
            db.set_progress_handler(limit.reached, 10_000)
            cursor = db.execute(query)
            if cursor.description is None:
                raise rejected(location, "it returns no rows")
            yield Cursor([c[0] for c in cursor.description], lambda: cursor.fetchmany(BATCH_ROWS))
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", None)
        if code == sqlite3.SQLITE_INTERRUPT:
            raise too_slow(location, limit) from None
        raise (unreachable if code == sqlite3.SQLITE_BUSY else rejected)(location, error) from None
    if uri.endswith("immutable=1") and location.path.stat().st_mtime_ns != before.st_mtime_ns:
        raise unreachable(location, "it was written to during the query")
