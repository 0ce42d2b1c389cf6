"""Connections to the journal's database. Every outage becomes `Unavailable`."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from typing import TYPE_CHECKING, TypeAlias
from urllib.parse import urlsplit

import asyncpg
from asyncpg.connect_utils import SessionAttribute

from agency.errors import Refused, Unavailable

if TYPE_CHECKING:
    Session: TypeAlias = asyncpg.Connection[asyncpg.Record]
else:
    Session = asyncpg.Connection

SILENCE_SECONDS = 3
_CALL_SECONDS = 120
_SESSIONS = 8
_SETTINGS = {
    "application_name": "agency",
    "default_transaction_isolation": "read committed",
    "idle_in_transaction_session_timeout": "30s",
    # A plan is kept for as long as its session, and one made for a new, empty table would scan it.
    "enable_seqscan": "off",
    "jit": "off",
}
# SQLSTATE classes: connection, read-only standby, login, no database, deadlock, disk or memory,
# lock, shutdown, and input or output.
_PASSING = ("08", "25", "28", "3D", "40", "53", "55", "57", "58")
_FORM = "Set AGENCY_DATABASE_URL to postgresql://LOGIN@HOST:PORT/DATABASE (LOGIN is USER:PASSWORD)"


class Misconfigured(Unavailable):
    """It stops an orchestrator from starting. Later it is an outage, and runs wait for the fix."""


class JournalDatabase:
    """Messages name the server only: any other part of a mistyped URL may be the password."""

    def __init__(self, url: str) -> None:
        self._url = url
        try:
            parts = urlsplit(url)
            usable = parts.scheme in ("postgres", "postgresql")
        except ValueError:
            usable = False
        if not usable or "@" in parts.path + parts.fragment or parts.netloc.count("@") > 1:
            raise _malformed()
        self.name = (
            f"PostgreSQL at {parts.netloc.rpartition('@')[2]}" if "@" in url else "PostgreSQL"
        )

    @contextmanager
    def typed_errors(self) -> Iterator[None]:
        try:
            yield
        except asyncpg.PostgresError as error:
            state = error.sqlstate or ""
            if state.startswith(("28", "3D", "42501")):
                raise Misconfigured(
                    f"{self.name} refuses the orchestrator: {error.args[0]}. "
                    f"{_FORM}, for a user who may create tables there."
                ) from None
            if state.startswith(_PASSING):
                raise self._outage(error.args[0]) from None
            if state in ("22021", "54000"):
                raise Refused(
                    "The journal cannot keep a name that is this long or holds a NUL character. "
                    "Choose another."
                ) from None
            raise
        except (
            OSError,
            asyncpg.InterfaceError,
            asyncpg.InternalClientError,
            asyncpg.TargetServerAttributeNotMatched,
        ) as error:
            if isinstance(error, ValueError):  # a value of the wrong type, which no retry mends
                raise
            raise self._outage(str(error) or "no answer") from None

    def _outage(self, cause: str) -> Unavailable:
        return Unavailable(f"Cannot use {self.name}: {cause}. Check that it is up.")

    async def connect(self) -> Session:
        try:
            return await asyncpg.connect(
                self._url,
                timeout=SILENCE_SECONDS,
                server_settings=_SETTINGS,
                target_session_attrs=SessionAttribute.primary,
            )
        except OSError:
            raise
        except ValueError:
            raise _malformed() from None


class Pool:
    """asyncpg's own pool waits on a frozen server to take a connection back; this one drops it."""

    def __init__(
        self, database: JournalDatabase, prepare: Callable[[Session], Awaitable[None]]
    ) -> None:
        self._database, self._prepare = database, prepare
        self._idle: list[Session] = []
        self._open: set[Session] = set()
        self._room = asyncio.Semaphore(_SESSIONS)
        self._drops = 0

    @asynccontextmanager
    async def session(self, *, urgent: bool = False) -> AsyncIterator[Session]:
        """An `urgent` call does not wait in line."""
        drops = self._drops
        async with nullcontext() if urgent else self._room:
            session, reusable = None, False
            try:
                with self._database.typed_errors():
                    if drops != self._drops:  # the line must not time out one by one
                        raise TimeoutError
                    async with asyncio.timeout(_CALL_SECONDS):
                        if (session := self._take_idle()) is None:
                            self._open.add(session := await self._database.connect())
                            await self._prepare(session)
                        yield session
                reusable = True
            finally:
                if session and reusable:
                    self._idle.append(session)
                elif session:
                    self._open.discard(session)
                    session.terminate()

    def _take_idle(self) -> Session | None:
        while self._idle:
            if not (session := self._idle.pop()).is_closed():
                return session
            self._open.discard(session)
        return None

    def drop(self) -> None:
        """End every connection, and with it every call that waits on one."""
        self._drops += 1
        self._idle.clear()
        while self._open:
            self._open.pop().terminate()


def _malformed() -> Refused:
    return Refused(
        f"The database's URL cannot be read. {_FORM}, with any @ / ? # in the password "
        "percent-encoded."
    )
