"""Reads all that a home stores, and says what is damaged and what can be saved."""

import sqlite3
from contextlib import closing
from pathlib import Path

from agency.errors import Refused
from agency_services.orchestrator.journal.checksums import Damaged, unsealed
from agency_services.orchestrator.journal.replay import stored_events
from agency_services.workspace.folder import holds_its_hash

_MOST_NAMED = 5
_DELIVERED = "Reports that were delivered are unharmed, and `agency audit -i FILE` checks them."


def examine(home: Path) -> str:
    objects = [path for path in home.glob("workspace/objects/*/*") if not path.suffix]
    broken = [f"sha256:{path.name}" for path in objects if not holds_its_hash(path)]
    runs, problems = _journal(home)
    if broken:
        problems.append(
            f"{len(broken):,} of {len(objects):,} stored objects are damaged: {_some(broken)}. "
            "A run that stores one again mends it: use `agency rerun RUN --no-cache`."
        )
    if problems:
        raise Refused(" ".join(problems))
    return f"{runs:,} runs and {len(objects):,} objects are whole"


def _journal(home: Path) -> tuple[int, list[str]]:
    if not (file := home / "journal.sqlite").exists():
        return 0, []
    if not file.stat().st_size and (home / "journal.created").exists():
        return 0, [f"{file} has been emptied. Only a backup brings its runs back. {_DELIVERED}"]
    try:
        with closing(sqlite3.connect(file, isolation_level=None)) as db:
            db.execute("BEGIN")  # one view of a journal that may be in use
            runs = db.execute("SELECT number, run_id, cursor FROM runs").fetchall()
            broken = [run[1] for run in runs if not _is_whole(db, *run)]
            problems = _records(db) + _pages(db, file)
    except sqlite3.Error as error:
        return 0, [f"{file} cannot be read: {error}. Restore it from a backup. {_DELIVERED}"]
    if broken:
        problems.append(
            f"{len(broken):,} of {len(runs):,} runs are damaged: {_some(broken)}. The others are "
            f"whole. Restore the journal from a backup, or start those anew. {_DELIVERED}"
        )
    return len(runs), problems


def _is_whole(db: sqlite3.Connection, number: int, run_id: str, cursor: int) -> bool:
    try:
        batches = db.execute("SELECT cursor, batch FROM events WHERE run = ? ORDER BY 1", (number,))
        return sum(1 for _ in stored_events(run_id, batches)) == cursor
    except (Damaged, sqlite3.DatabaseError):
        return False


def _records(db: sqlite3.Connection) -> list[str]:
    spaces = set()
    for space, value in db.execute("SELECT space, value FROM records"):
        try:
            unsealed(value, space)
        except Damaged:
            spaces.add(space)
    return [
        f"Some stored {space} are damaged, and are not used. Cached outputs and plans are made "
        "again; restore anything else from a backup."
        for space in sorted(spaces)
    ]


def _pages(db: sqlite3.Connection, file: Path) -> list[str]:
    (found,) = db.execute("PRAGMA integrity_check(1)").fetchone()
    advice = f"Restore it from a backup, or save what is left with: sqlite3 {file} .recover"
    return [] if found == "ok" else [f"SQLite finds damage in the journal ({found}). {advice}"]


def _some(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + " and more" * (len(names) > _MOST_NAMED)
