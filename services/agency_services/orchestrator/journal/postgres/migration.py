"""Brings the database's tables up to date, and tells a restored copy from the original."""

import hashlib
from contextlib import suppress
from typing import Any

import asyncpg

from agency.errors import Refused
from agency_services.orchestrator.journal.postgres.database import Session
from agency_services.orchestrator.journal.schema import migrations

# Each script is one message and one transaction, so a frozen client never holds this lock.
_LOCK = "SELECT pg_advisory_xact_lock(hashtext('agency journal'));"
_GROUNDWORK = f"""{_LOCK}
    CREATE TABLE IF NOT EXISTS journal_version (version INTEGER NOT NULL);
    INSERT INTO journal_version SELECT 0 WHERE NOT EXISTS (SELECT FROM journal_version);
    CREATE TABLE IF NOT EXISTS owners (
        id TEXT PRIMARY KEY, address TEXT NOT NULL, backend INTEGER NOT NULL,
        renewed_at TIMESTAMPTZ NOT NULL);
    CREATE UNLOGGED TABLE IF NOT EXISTS journal_mark (
        one BOOLEAN PRIMARY KEY DEFAULT true, mark UUID NOT NULL DEFAULT gen_random_uuid());"""
_IDENTITY = """SELECT concat_ws(' ',
    (SELECT oid FROM pg_database WHERE datname = current_database()), 'runs'::regclass::oid)"""
# Managed services withhold some of these. Aurora has no write-ahead log to name a timeline by.
_SYSTEM = "SELECT system_identifier::text FROM pg_control_system()"
_TIMELINE = "SELECT left(pg_walfile_name(pg_current_wal_lsn()), 8)"
_SEES_FILES = "SELECT has_function_privilege('pg_stat_file(text, boolean)', 'EXECUTE')"
_WITHHELD = (
    asyncpg.FeatureNotSupportedError,
    asyncpg.InsufficientPrivilegeError,
    asyncpg.ObjectNotInPrerequisiteStateError,
    asyncpg.UndefinedFunctionError,
)
_BACKUP_LABEL = (
    "SELECT extract(epoch FROM modification) FROM pg_stat_file('backup_label.old', true)"
)


async def migrate(session: Session, name: str) -> None:
    await session.execute(_GROUNDWORK)
    steps = migrations("postgres")
    version = await session.fetchval("SELECT version FROM journal_version")
    if version > len(steps):
        raise Refused(f"The journal on {name} was written by a newer Agency. Upgrade to open it.")
    if not version and await session.fetchval(
        "SELECT to_regclass('runs') IS NOT NULL AND version = 0 FROM journal_version"
    ):
        raise Refused(f"The database on {name} has other tables. Give Agency one of its own.")
    for number, statements in enumerate(steps[version:], version):
        await session.execute(
            f"""{_LOCK} DO $step$ BEGIN
            IF (SELECT version FROM journal_version) = {number} THEN
                {"; ".join(statements)};
                UPDATE journal_version SET version = {number + 1};
            END IF; END $step$"""
        )


async def incarnation(session: Session) -> str:
    """A restored dump has new table ids, and a point-in-time recovery has a new timeline.

    A base backup that is simply started has neither, but leaves its label behind. A user who may
    not see that goes by an unlogged row, which no backup holds and which a crash loses too.
    """
    server = [await _if_allowed(session, sql) for sql in (_SYSTEM, _TIMELINE)]
    identity = " ".join([*filter(None, server), await session.fetchval(_IDENTITY)])
    if all(server) and await _if_allowed(session, _SEES_FILES):
        copy = await session.fetchval(f"SELECT ({_BACKUP_LABEL})::text")
    else:
        await session.execute("INSERT INTO journal_mark DEFAULT VALUES ON CONFLICT DO NOTHING")
        copy = await session.fetchval("SELECT mark FROM journal_mark")
    return hashlib.sha256(f"{identity} {copy}".encode()).hexdigest()[:16]


async def _if_allowed(session: Session, sql: str) -> Any:
    with suppress(*_WITHHELD):
        return await session.fetchval(sql)
    return None
