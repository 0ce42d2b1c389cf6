"""Connections to the journal's database. Every outage becomes `Unavailable`."""

import asyncio
import re
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, nullcontext
from typing import TYPE_CHECKING, TypeAlias
from urllib.parse import urlsplit

import asyncpg
from asyncpg.connect_utils import SessionAttribute

from agency.errors import Refused, Unavailable
from agency.postgres import connect_arguments

if TYPE_CHECKING:
    Session: TypeAlias = asyncpg.Connection[asyncpg.Record]
else:
    Session = asyncpg.Connection

SILENCE_SECONDS = 3
_CALL_SECONDS = 120
_SESSIONS = 8
# Set after connecting, since a pooler refuses them as startup parameters. A plan is kept for as
# long as its session, and one made for a new, empty table would scan it.
_SETTINGS = """SET default_transaction_isolation = 'read committed';
    SET idle_in_transaction_session_timeout = '30s'; SET enable_seqscan = off; SET jit = off"""
# A pooler gives one SQLSTATE for outages and for mistakes.
_POOLER_REFUSES = re.compile(
    r"(?i)no such (database|user)|authentication failed|unsupported startup|ssl required"
    r"|not allowed|does not exist|login rejected"
)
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
            pooler_refuses = state == "08P01" and _POOLER_REFUSES.search(error.args[0])
            if pooler_refuses or state.startswith(("28", "3D", "42501", "42704")):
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
            if isinstance(error, ssl.SSLCertVerificationError) or "rejected SSL" in str(error):
                raise Misconfigured(
                    f"{self.name} cannot be reached over verified TLS: {error}. Check its host "
                    "name and sslmode, and give a private authority as sslrootcert=FILE."
                ) from None
            if isinstance(error, ValueError):  # a value of the wrong type, which no retry mends
                raise
            raise self._outage(str(error) or "no answer") from None

    def _outage(self, cause: str) -> Unavailable:
        return Unavailable(f"Cannot use {self.name}: {cause}. Check that it is up.")

    async def connect(self) -> Session:
        try:
            arguments = connect_arguments(self._url, SILENCE_SECONDS)
            session: Session = await asyncpg.connect(
                server_settings={"application_name": "agency"},
                target_session_attrs=SessionAttribute.primary,
                **arguments,
            )
        except FileNotFoundError as error:
            raise Refused(
                f"A certificate that the database's URL names cannot be read: {error.strerror}. "
                "Check sslrootcert, sslcert and sslkey."
            ) from None
        except OSError:
            raise
        except ValueError:
            raise _malformed() from None
        try:
            await session.execute(_SETTINGS, timeout=SILENCE_SECONDS)
        except BaseException:
            session.terminate()
            raise
        return session

    @asynccontextmanager
    async def checked(self) -> AsyncIterator[Session]:
        """A first session. What could never work is refused now, and not waited for."""
        try:
            with self.typed_errors(), ExitStack() as closing:
                sessions = []
                for _ in range(2):
                    sessions.append(await self.connect())
                    closing.callback(sessions[-1].terminate)
                backends = {await each.fetchval("SELECT pg_backend_pid()") for each in sessions}
                if len(backends) < len(sessions):
                    raise _shared_sessions(self.name)
                if sessions[0].get_settings().server_encoding != "UTF8":
                    raise Refused(
                        f"The database on {self.name} is not in UTF-8. "
                        "Create it with ENCODING 'UTF8'."
                    )
                yield sessions[0]
        except asyncpg.DuplicatePreparedStatementError:
            raise _shared_sessions(self.name) from None
        except Misconfigured as error:
            raise Refused(str(error)) from None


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


def _shared_sessions(name: str) -> Refused:
    return Refused(
        f"{name} is a pooler in transaction mode, and the journal needs sessions of its own. "
        "Use session mode, or the database's direct address."
    )


def _malformed() -> Refused:
    return Refused(
        f"The database's URL cannot be read. {_FORM}, with any @ / ? # in the password "
        "percent-encoded."
    )
