"""`Journal` on PostgreSQL. An append or a claim is one statement, which commits by itself."""

import itertools
import json
import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, Self

from agency_services.orchestrator.journal.postgres import migration
from agency_services.orchestrator.journal.postgres.database import (
    JournalDatabase,
    Pool,
    Session,
)
from agency_services.orchestrator.journal.postgres.lease import Lease
from agency_services.orchestrator.journal.protocol import (
    FORMAT,
    Append,
    Header,
    RunRow,
    Statement,
    page_clauses,
)

_BATCH = """batch AS (
    SELECT * FROM unnest(
        $2::text[], $3::bigint[], $4::bigint[], $5::bytea[], $6::bigint[], $7::boolean[],
        $8::integer[], $9::bytea[], $10::text[], $11::bigint[],
        $12::text[], $13::bytea[], $14::text[], $15::text[], $16::text[], $17::text[]
    ) AS b(run_id, epoch, cursor, events, at_ms, expires, state, error, owner, wake_at,
        submitter, fingerprint, trace_id, goal, sources, agents))"""
_STARTED = f"""started AS (
    INSERT INTO runs AS r (run_id, submitter, fingerprint, trace_id, goal, state, error, format,
        cursor, created_at, updated_at, owner, epoch, wake_at, sources, agents)
    SELECT run_id, submitter, fingerprint, trace_id, goal, state, error, {FORMAT},
        cursor, at_ms, at_ms, owner, epoch, wake_at, sources, agents
    FROM batch WHERE submitter IS NOT NULL
    ON CONFLICT (run_id) DO UPDATE SET cursor = r.cursor
    WHERE (r.owner, r.epoch, r.cursor, r.created_at, r.trace_id)
        = (excluded.owner, excluded.epoch, excluded.cursor, excluded.created_at, excluded.trace_id)
    RETURNING number, run_id)"""
# Updating a run's row is the fence: it waits for a claim under way, and then sees the new epoch.
# The test of the cursor stops a statement that timed out from landing after its successors.
_CONTINUED = f"""continued AS (
    UPDATE runs r SET cursor = b.cursor, updated_at = b.at_ms, format = {FORMAT},
        state = coalesce(b.state, r.state), error = coalesce(b.error, r.error),
        owner = CASE WHEN b.state IS NULL THEN r.owner ELSE b.owner END,
        wake_at = CASE WHEN b.state IS NULL THEN r.wake_at ELSE b.wake_at END
    FROM batch b
    WHERE r.run_id = ANY($2) AND r.run_id = b.run_id AND b.submitter IS NULL
        AND r.epoch = b.epoch AND coalesce(r.owner, $1) = $1 AND r.cursor <= b.cursor
    RETURNING r.number, r.run_id)"""
_LOGGED = """logged AS (
    INSERT INTO events (run, cursor, batch)
    SELECT number, cursor, events FROM taken WHERE events <> '' ON CONFLICT DO NOTHING)"""
_OBJECTS = """named AS (
    INSERT INTO objects (run, object, expires_at)
    SELECT number, object, expires_at
    FROM unnest($18::text[], $19::text[], $20::bigint[]) n(run_id, object, expires_at)
    JOIN taken USING (run_id) ON CONFLICT DO NOTHING
), expired AS (
    UPDATE objects o SET expires_at = ($21::jsonb -> t.run_id ->> o.object)::bigint
    FROM taken t WHERE o.run = ANY(ARRAY(SELECT number FROM taken WHERE expires))
        AND o.run = t.number)"""
_FREE = f"""run_id = $2 AND format <= {FORMAT}
    AND (owner = $1 OR NOT EXISTS (SELECT FROM owners WHERE id = owner))"""
# It hops through the index from one owner to the next, so live owners' runs cost nothing.
_ORPHANS = f"""WITH RECURSIVE holders(id) AS (
    SELECT min(owner) FROM runs
    UNION ALL SELECT (SELECT min(owner) FROM runs WHERE owner > id) FROM holders WHERE id NOTNULL
) SELECT run_id FROM runs WHERE format <= {FORMAT} AND owner = ANY(ARRAY(
    SELECT id FROM holders WHERE id <> $1 EXCEPT SELECT id FROM owners))
UNION ALL SELECT run_id FROM runs WHERE format <= {FORMAT} AND owner IS NULL
    AND wake_at <= (extract(epoch FROM now()) * 1000)::bigint"""
_ROW = """SELECT number, run_id, submitter, fingerprint, trace_id, goal, sources, agents, state,
    error, format, cursor, created_at, updated_at, owner,
    (SELECT address FROM owners WHERE id = owner) FROM runs"""
_PREPARE = """SELECT set_config('application_name', $1, false),
    CASE WHEN current_setting('synchronous_commit') = 'off'
        THEN set_config('synchronous_commit', 'on', false) END"""
_PLACEHOLDER = re.compile(r"'[^']*'|\?(\d*)")


class PostgresJournal:
    def __init__(self, database: JournalDatabase, address: str) -> None:
        self._address = address
        self._pool = Pool(database, self._prepare)
        self._lease = Lease(database, address, self._pool.drop)
        self._incarnation = ""

    @classmethod
    async def open(cls, url: str, address: str) -> Self:
        """`address` is where this process answers for the runs that it owns."""
        database = JournalDatabase(url)
        async with database.checked() as session:
            await migration.migrate(session, database.name)
            await migration.incarnation(session)
        journal = cls(database, address)
        await journal._lease.take()
        return journal

    async def _prepare(self, session: Session) -> None:
        found = await migration.incarnation(session)
        before, self._incarnation = self._incarnation, found
        if before not in ("", self._incarnation):
            # The runs in memory may be ahead of this copy. As another's, they are loaded again.
            self._lease.replace()
        await session.execute(_PREPARE, self._lease.session_name)
        await session.set_type_codec(  # as SQLite gives sums
            "numeric", schema="pg_catalog", encoder=str, decoder=_number, format="text"
        )

    async def incarnation(self) -> str:
        """A restore ends every session, and each new one checks, so this rarely asks the server."""
        async with self._pool.session():
            return self._incarnation

    async def append(self, batch: Sequence[Append]) -> set[str]:
        if not batch:
            return set()
        objects = _objects(batch)
        sql = _append_sql(any(append.header for append in batch), bool(objects))
        async with self._pool.session(urgent=True) as session:
            me = self._lease.id
            columns = zip(*(_columns(append, me) for append in batch), strict=True)
            # `unnest` pads a missing array with nulls, so those need not be encoded one by one.
            arrays = [None if each.count(None) == len(batch) else each for each in columns]
            taken = await session.fetch(sql, me, *arrays, *objects)
        return {append.run_id for append in batch} - {row[0] for row in taken}

    async def claim(self, run_id: str) -> int | None:
        """It names the epoch that it replaces, so a claim that timed out cannot land later."""
        find = f"SELECT epoch FROM runs WHERE {_FREE}"
        take = f"UPDATE runs SET owner = $1, epoch = $3 + 1::bigint WHERE {_FREE} AND epoch = $3"
        async with self._pool.session() as session:
            while (epoch := await session.fetchval(find, self._lease.id, run_id)) is not None:
                if await session.execute(take, self._lease.id, run_id, epoch) == "UPDATE 1":
                    return int(epoch) + 1
        return None

    async def read(self, run_id: str, cursor: int = 0) -> list[tuple[int, bytes]]:
        sql = """SELECT cursor, batch FROM events
            WHERE run = (SELECT number FROM runs WHERE run_id = ?) AND cursor > ? ORDER BY cursor"""
        return await self.query(sql, run_id, cursor)

    async def _rows(self, clauses: str, *values: object) -> list[RunRow]:
        rows = []
        for *row, owner, address in await self.query(f"{_ROW} {clauses}", *values):
            address = self._address if owner == self._lease.id else address
            rows.append(RunRow._make([*row, address, bool(owner and not address)]))
        return rows

    async def find(self, prefix: str, submitter: str | None = None) -> list[RunRow]:
        return await self._rows(
            """WHERE run_id >= ?1 AND run_id < ?1 || '~' AND submitter = coalesce(?2, submitter)
            ORDER BY run_id LIMIT 2""",
            _text(prefix),
            submitter,
        )

    async def page(
        self, submitter: str | None, state: int, search: str, before: int, limit: int
    ) -> list[RunRow]:
        pattern = "".join(map(_in_any_case, _text(search)))
        clauses, values = page_clauses("({}) ~ ?", submitter, state, pattern, before, limit)
        return await self._rows(clauses, *values)

    async def orphans(self) -> list[str]:
        async with self._pool.session() as session:
            return [row[0] for row in await session.fetch(_ORPHANS, self._lease.id)]

    async def query(self, sql: str, *values: object) -> list[Any]:
        async with self._pool.session() as session:
            return [tuple(row) for row in await session.fetch(_numbered(sql), *values)]

    async def execute(self, *statements: Statement) -> None:
        async with self._pool.session() as session:
            # No rollback is awaited: on any error the pool ends the connection.
            if several := len(statements) > 1:
                await session.execute("BEGIN")
            for sql, rows in statements:
                await session.executemany(_numbered(sql), rows)
            if several:
                await session.execute("COMMIT")

    async def close(self) -> None:
        self._pool.drop()
        await self._lease.give_up()


@cache
def _append_sql(starts: bool, objects: bool) -> str:
    """Without the parts that a batch does not need, since each takes time even for no rows."""
    runs = "(TABLE started UNION ALL TABLE continued) t" if starts else "continued"
    taken = f"taken AS (SELECT * FROM {runs} JOIN batch USING (run_id))"
    parts = [_BATCH, _STARTED * starts, _CONTINUED, taken, _LOGGED, _OBJECTS * objects]
    return f"WITH {', '.join(filter(None, parts))} SELECT run_id FROM taken"


def _objects(batch: Sequence[Append]) -> list[object]:
    """The values for `_OBJECTS`, or none if the batch has nothing for it."""
    named = [(a.run_id, name, (a.expiries or {}).get(name)) for a in batch for name in a.objects]
    if not named and all(a.expiries is None for a in batch):
        return []
    columns = list(zip(*named, strict=True)) or [(), (), ()]
    return [*columns, json.dumps({a.run_id: a.expiries for a in batch if a.expiries})]


def _columns(a: Append, me: str) -> tuple[object, ...]:
    status, header = (None,) * 4, (None,) * len(Header._fields)
    return (
        *(a.run_id, a.epoch, a.cursor, a.events, a.at_ms, a.expiries is not None),
        *((s.state, s.error, me if s.owned else None, s.wake_at) if (s := a.status) else status),
        *((_text(v) if isinstance(v, str) else v for v in a.header) if a.header else header),
    )


def _text(text: str) -> str:
    """PostgreSQL's text cannot hold NUL, and one goal must not fail a whole commit."""
    return text.replace("\0", "\N{REPLACEMENT CHARACTER}")


def _in_any_case(letter: str) -> str:
    """As a pattern. The database's own `lower` knows only ASCII in the C locale."""
    cases = sorted(case for case in {letter, letter.lower(), letter.upper()} if len(case) == 1)
    return f"[{''.join(cases)}]" if len(cases) > 1 else re.escape(letter)


def _number(text: str) -> float:
    return float(text) if "." in text else int(text)


@lru_cache(maxsize=256)
def _numbered(sql: str) -> str:
    numbers = itertools.count(1)
    return _PLACEHOLDER.sub(lambda m: m[0] if m[1] is None else f"${m[1] or next(numbers)}", sql)
