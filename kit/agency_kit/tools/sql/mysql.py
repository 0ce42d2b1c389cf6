"""MySQL and MariaDB: a session that is read-only as a whole."""

import math
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any
from urllib.parse import unquote

from agency.errors import AgencyError
from agency.extras import needs
from agency_kit.tools.pool import Pool
from agency_kit.tools.sql import driver
from agency_kit.tools.sql.driver import BATCH_ROWS, CONNECT_SECONDS, Cursor, Limit
from agency_kit.tools.sql.locations import Location
from agency_kit.tools.sql.statements import pieces

with needs("databases"):
    import pymysql
    from pymysql.cursors import SSCursor

_TIMED_OUT = (1969, 3024)
_LOST = (0, 1040, 1053, 1927, 2003, 2006, 2013)
# These would change where a string ends, and with that what a parameter can be.
_QUOTING_MODES = {"NO_BACKSLASH_ESCAPES", "ANSI_QUOTES", "ANSI", "ORACLE", "MSSQL", "POSTGRESQL"}
_QUOTING_MODES |= {"DB2", "MAXDB"}


def _encryption(location: Location) -> dict[str, Any]:
    """`sslmode` and `sslrootcert` mean what they do for PostgreSQL."""
    options = location.options
    if unknown := set(options) - {"sslmode", "sslrootcert", "password", "charset", "unix_socket"}:
        raise driver.shut_out(location, f"the option {min(unknown)} is unknown; TLS is sslmode=")
    match options.get("sslmode", "prefer"):
        case "prefer":
            return {}
        case "disable":
            return {"ssl_disabled": True}
        case "require":
            return {"ssl": {"verify_mode": False}}
        case "verify-full":
            return {"ssl": ssl.create_default_context(cafile=options.get("sslrootcert"))}
    raise driver.shut_out(location, "sslmode is not disable, prefer, require or verify-full")


class _Session:
    def __init__(self, location: Location, seconds: float) -> None:
        url = location.url
        try:
            self.db = pymysql.connect(
                host=url.hostname,
                port=location.port,
                unix_socket=location.options.get("unix_socket"),
                user=unquote(url.username or "root"),
                password=location.password.encode(),
                database=unquote(url.path[1:]) or None,
                charset="utf8mb4",
                autocommit=True,
                connect_timeout=CONNECT_SECONDS,
                read_timeout=math.ceil(seconds) + CONNECT_SECONDS,
                **_encryption(location),
            )
            cursor = self.db.cursor()
            # MariaDB lets DROP TABLE end a transaction that alone is read-only.
            cursor.execute("SET SESSION TRANSACTION READ ONLY")
            cursor.execute("SELECT @@sql_mode, version() LIKE '%MariaDB%'")
            ((modes, maria),) = cursor.fetchall()
            kept = ",".join(set(modes.split(",")) - _QUOTING_MODES)
            limit = "max_statement_time" if maria else "max_execution_time"
            amount = seconds if maria else math.ceil(seconds * 1000)
            cursor.execute(f"SET sql_mode = %s, {limit} = %s", (kept, amount))
            if location.utc:
                cursor.execute("SET time_zone = '+00:00'")
            if location.utc and maria:
                # It loses all rows when it moves a test that calls INTERVAL() into a grouped query.
                cursor.execute("SET optimizer_switch = 'condition_pushdown_for_derived=off'")
        except pymysql.Error as error:
            failure = driver.unreachable if error.args[0] in _LOST else driver.shut_out
            raise failure(location, error.args[-1]) from None

    def alive(self) -> bool:
        with suppress(pymysql.Error):
            self.db.ping(reconnect=False)
            return True
        return False

    def close(self) -> None:
        with suppress(pymysql.Error):
            self.db.close()


class _Stream(SSCursor):
    def __del__(self) -> None:
        """The base class would read the rest of the rows, from a connection that is closed."""


_pool: Pool[_Session] = Pool()


@contextmanager
def run(location: Location, query: str, limit: Limit) -> Iterator[Cursor]:
    for kind, text, _ in pieces("mysql", query):
        # A read-only session still allows these: one reads the server's files, one outlives it.
        if kind in ("word", "name") and text.strip("`").lower() in ("load_file", "get_lock"):
            raise driver.rejected(location, f"{text}() can do more than read tables")
    seconds = limit.seconds

    def kill() -> None:
        """The server keeps the time limit itself."""
        if limit.cancelled:
            with suppress(AgencyError, pymysql.Error), closing(_Session(location, 1)) as other:
                thread = session.db.thread_id()  # type: ignore[no-untyped-call]
                other.db.cursor().execute("KILL QUERY %s", (thread,))

    with (
        _pool.lend((location, seconds), lambda: _Session(location, seconds)) as session,
        limit.enforced(kill),
    ):
        cursor = session.db.cursor(_Stream)
        try:
            # What parses as a subquery is no SET, KILL or INTO OUTFILE, all of which a read-only
            # session allows.
            cursor.execute("PREPARE agency FROM %s", (f"SELECT EXISTS ({query}\n)",))
            cursor.execute(query)
            yield Cursor([c[0] for c in cursor.description], lambda: cursor.fetchmany(BATCH_ROWS))
        except pymysql.Error as error:
            if error.args[0] in _TIMED_OUT or limit.cancelled:
                raise driver.too_slow(location, limit) from None
            failure = driver.unreachable if error.args[0] in _LOST else driver.rejected
            raise failure(location, error.args[-1]) from None
        finally:
            if result := cursor._result:  # type: ignore[attr-defined]
                result.unbuffered_active = False
