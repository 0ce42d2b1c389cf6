"""A database file together with the commits that are still in its write-ahead log."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from agency.errors import Refused

_TRIES = 5
_SQLITE, _DUCKDB = b"SQLite format 3\0", b"DUCK"


def snapshot(path: Path, folder: Path) -> Path:
    """A consistent copy in `folder`, or `path` itself if that file is the whole of its content."""
    if _holds_data(Path(f"{path}-wal")) or _holds_data(Path(f"{path}-journal")):
        if _start(path) == _SQLITE:
            return _of_sqlite(path, folder / "snapshot")
    elif _holds_data(Path(f"{path}.wal")) and _start(path)[8:12] == _DUCKDB:
        return _of_duckdb(path, folder / "snapshot")
    return path


def _holds_data(path: Path) -> bool:
    try:
        return path.stat().st_size > 0
    except OSError:
        return False


def _start(path: Path) -> bytes:
    with path.open("rb") as content:
        return content.read(len(_SQLITE))


def _of_sqlite(path: Path, copy: Path) -> Path:
    try:
        with (
            closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as source,
            closing(sqlite3.connect(copy)) as target,
        ):
            source.execute("BEGIN")  # a locked database fails here, where a backup waits for ever
            source.execute("SELECT count(*) FROM sqlite_master").fetchall()
            source.backup(target)
            target.execute("PRAGMA journal_mode = DELETE")
    except sqlite3.Error as error:
        raise _busy(path, str(error)) from None
    return copy


def _of_duckdb(path: Path, copy: Path) -> Path:
    """Its writer's lock keeps readers out, so both files are copied while neither changes."""
    import duckdb

    log = Path(f"{path}.wal")
    for _ in range(_TRIES):
        before = _stamps(path, log)
        shutil.copyfile(path, copy)
        try:
            shutil.copyfile(log, f"{copy}.wal")
        except FileNotFoundError:
            return path
        if _stamps(path, log) == before:
            try:
                duckdb.connect(copy, config={"enable_external_access": False}).close()
            except duckdb.Error as error:
                raise _busy(path, str(error).partition("\n")[0]) from None
            return copy
    raise _busy(path, "it keeps changing")


def _stamps(*paths: Path) -> list[tuple[int, int]]:
    return [(p.stat().st_size, p.stat().st_mtime_ns) for p in paths if p.exists()]


def _busy(path: Path, cause: str) -> Refused:
    return Refused(
        f"Cannot take a whole copy of {path.name}: {cause}. "
        "Close the program that writes to it, and try again."
    )
