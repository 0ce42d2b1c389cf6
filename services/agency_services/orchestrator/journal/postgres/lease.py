"""A process owns its runs for as long as it has a row in `owners`."""

import asyncio
import logging
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress

from agency.errors import Unavailable
from agency_services.orchestrator.journal.postgres.database import (
    SILENCE_SECONDS,
    JournalDatabase,
    Session,
)

log = logging.getLogger("agency.orchestrator")

_LEASE_SECONDS = 1.2
_RENEW_SECONDS = 0.2
_STUCK_SECONDS = 30

# A slow disk must not cost the lease.
_RENEW = """INSERT INTO owners SELECT $1, $2, pg_backend_pid(), now()
    FROM set_config('synchronous_commit', 'off', true)
    ON CONFLICT (id) DO UPDATE SET backend = excluded.backend, renewed_at = excluded.renewed_at"""
# Measured from this process's own renewal, so that a stall of the database ends nobody's lease.
_EVICT = f"""DELETE FROM owners WHERE id IN (
    SELECT id FROM owners WHERE id <> $1 AND (
        renewed_at < (SELECT renewed_at FROM owners WHERE id = $1) - interval '{_LEASE_SECONDS} s'
        OR NOT EXISTS (SELECT FROM pg_stat_get_activity(backend)))
    FOR UPDATE SKIP LOCKED)"""
# A process that froze inside a transaction loses its locks with its lease.
_UNLOCK = """SELECT pg_terminate_backend(pid) FROM pg_stat_get_activity(NULL)
    WHERE xact_start < now() - interval '1 s' AND application_name LIKE 'agency owner %'
        AND datid = (SELECT datid FROM pg_stat_get_activity(pg_backend_pid()))
        AND usesysid = (SELECT usesysid FROM pg_stat_get_activity(pg_backend_pid()))
        AND application_name NOT IN (SELECT 'agency owner ' || id FROM owners)"""


class Lease:
    """Renewed from a thread and a connection of its own, so a busy event loop does not lose it.

    The same thread evicts the owners that have stopped renewing or whose connection has closed.
    `on_outage` is called on the event loop whenever the database fails to answer.
    """

    def __init__(
        self, database: JournalDatabase, address: str, on_outage: Callable[[], None]
    ) -> None:
        self._database, self._address, self._on_outage = database, address, on_outage
        self._loop = asyncio.get_running_loop()
        self._loop_seen = time.monotonic()
        self._evicts_from = 0.0
        self._ending = threading.Event()
        self._held, self._ended = asyncio.Event(), asyncio.Event()
        self.replace()

    def replace(self) -> None:
        """Go on as another owner, who has no runs yet."""
        self.id = uuid.uuid4().hex[:12]

    @property
    def session_name(self) -> str:
        return f"agency owner {self.id}"

    async def take(self) -> None:
        threading.Thread(target=self._run, name="agency-lease", daemon=True).start()
        try:
            await self._held.wait()
        except BaseException:
            self._ending.set()
            raise

    async def give_up(self) -> None:
        self._ending.set()
        with suppress(TimeoutError):  # the lease then lapses by itself
            await asyncio.wait_for(self._ended.wait(), _LEASE_SECONDS)

    def _run(self) -> None:
        try:
            asyncio.run(self._hold_for_ever())
        finally:
            self._tell(self._ended.set)

    def _tell(self, callback: Callable[[], None]) -> None:
        try:
            self._loop.call_soon_threadsafe(callback)
        except RuntimeError:  # the loop has closed
            self._ending.set()

    def _note_loop_alive(self) -> None:
        self._loop_seen = time.monotonic()
        self._held.set()

    async def _hold_for_ever(self) -> None:
        while not self._ending.is_set():
            try:
                with self._database.typed_errors():
                    session = await self._database.connect()
                    try:
                        await self._hold(session)
                    finally:
                        session.terminate()
            except Exception as error:
                if not isinstance(error, Unavailable):
                    log.exception("The lease on this orchestrator's runs cannot be renewed")
                self._tell(self._on_outage)
                self._ending.wait(_RENEW_SECONDS)
                self._evicts_from = float("inf")

    async def _hold(self, session: Session) -> None:
        async def run(sql: str, *values: str) -> None:
            await session.execute(sql, *values, timeout=SILENCE_SECONDS)

        renewed = time.monotonic()
        while not self._ending.is_set():
            # A process whose event loop is stuck for good must let its runs go.
            if time.monotonic() - self._loop_seen < _STUCK_SECONDS:
                await run(_RENEW, self.id, self._address)
                before, renewed = renewed, time.monotonic()
                # What held this process up may have held the others up too: they get their turn.
                if renewed - before > _LEASE_SECONDS * 0.6 or self._evicts_from == float("inf"):
                    self._evicts_from = renewed + _LEASE_SECONDS
                if renewed >= self._evicts_from:
                    await run(_EVICT, self.id)
                    await run(_UNLOCK)
            self._tell(self._note_loop_alive)
            self._ending.wait(_RENEW_SECONDS)  # nothing else runs on this thread's loop
        await run("DELETE FROM owners WHERE id = $1", self.id)
