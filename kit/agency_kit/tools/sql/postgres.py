"""PostgreSQL: a cursor in a read-only transaction, which is then rolled back."""

import asyncio
import math
import ssl
import threading
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar
from urllib.parse import unquote

from agency.extras import needs
from agency.postgres import connect_arguments
from agency_kit.tools.pool import Pool
from agency_kit.tools.sql import driver
from agency_kit.tools.sql.driver import BATCH_ROWS, CONNECT_SECONDS, Cursor, Limit
from agency_kit.tools.sql.locations import Location
from agency_kit.tools.sql.statements import pieces

with needs("databases"):
    import asyncpg

R = TypeVar("R")

# A read-only transaction still lets a privileged account read files, call other servers and end
# sessions. The catalog marks every such function volatile.
_REACHING_FUNCTIONS = """
    SELECT min(proname::text) FROM pg_catalog.pg_proc p
    JOIN pg_catalog.pg_language l ON l.oid = p.prolang
    WHERE proname::text = ANY($1::text[]) AND provolatile = 'v'
        AND (NOT lanpltrusted OR pronamespace = 'pg_catalog'::regnamespace)
        AND prorettype <> 'tsm_handler'::regtype
        AND proname !~ '^(random.*|clock_timestamp|gen_random_uuid|pg_sleep|pg_.*_size)$'"""
_LOST = (OSError, asyncpg.InterfaceError, asyncpg.PostgresConnectionError)
_BUSY = (asyncpg.OperatorInterventionError, asyncpg.TooManyConnectionsError)

# asyncpg is async only, and its connections belong to one loop.
_loop = asyncio.new_event_loop()
threading.Thread(target=_loop.run_forever, name="agency-postgres", daemon=True).start()


def _wait(call: Coroutine[Any, Any, R], seconds: float) -> R:
    return asyncio.run_coroutine_threadsafe(asyncio.wait_for(call, seconds), _loop).result()


async def _within(limit: Limit, call: Coroutine[Any, Any, R]) -> R:
    task = asyncio.ensure_future(call)
    while not (await asyncio.wait([task], timeout=0.05))[0]:
        if limit.reached():
            task.cancel()  # asyncpg then asks the server to stop
            raise TimeoutError
    return task.result()


class _Session:
    def __init__(self, location: Location) -> None:
        own: dict[str, Any] = {}
        if location.foreign:
            own = {
                "host": location.url.hostname,
                "port": location.port,
                "user": unquote(location.url.username or "postgres"),
                "password": location.password,
            }
        try:
            own |= connect_arguments(location.url.geturl(), CONNECT_SECONDS)
            self.db = _wait(asyncpg.connect(statement_cache_size=0, **own), own["timeout"])
        except ssl.SSLCertVerificationError as error:
            raise driver.shut_out(location, error) from None
        except (OSError, asyncpg.PostgresConnectionError, *_BUSY) as error:
            raise driver.unreachable(location, error) from None
        except (asyncpg.PostgresError, asyncpg.InterfaceError, ValueError) as error:
            raise driver.shut_out(location, error) from None

    def alive(self) -> bool:
        return not self.db.is_closed()

    def close(self) -> None:
        _loop.call_soon_threadsafe(self.db.terminate)


_pool: Pool[_Session] = Pool()


def _called(location: Location, query: str) -> list[str]:
    """The names that may be functions: `f(x)`, and `x.f`, which means the same."""
    found = list(pieces("postgresql", query))
    texts = ["", "", *(piece.text for piece in found), ""]
    names = []
    for i, (kind, text, _) in enumerate(found, 2):
        if (texts[i - 2] + texts[i - 1] + text).lower().count('u&"') and kind != "text":
            raise driver.rejected(location, "it spells a name with Unicode escapes")
        if kind in ("word", "name") and (texts[i + 1] == "(" or texts[i - 1] == "."):
            names.append(text.lower() if kind == "word" else text[1:-1])
    return names


@contextmanager
def run(location: Location, query: str, limit: Limit) -> Iterator[Cursor]:
    names = _called(location, query)
    with _pool.lend(location, lambda: _Session(location)) as session:
        db, seconds = session.db, limit.seconds

        def wait(call: Coroutine[Any, Any, R]) -> R:
            return _wait(_within(limit, call), seconds + CONNECT_SECONDS)

        try:
            wait(
                db.execute(f"""
                    BEGIN READ ONLY; SET LOCAL statement_timeout = {math.ceil(seconds * 1000)};
                    SET LOCAL standard_conforming_strings = on; SET LOCAL cursor_tuple_fraction = 1;
                    {"SET LOCAL TimeZone = 'UTC'" if location.utc else ""}
                """)
            )
            if function := wait(db.fetchval(_REACHING_FUNCTIONS, names)):
                raise driver.rejected(location, f"{function}() can do more than read tables")
            # Only a query can follow FOR, which rules out COPY, DO and SET.
            wait(db.fetch(f"DECLARE agency NO SCROLL CURSOR FOR {query}"))
            fetch = wait(db.prepare(f"FETCH {BATCH_ROWS} FROM agency"))
            yield Cursor(
                [a.name for a in fetch.get_attributes()], lambda: _rows(wait(fetch.fetch()))
            )
            _wait(db.execute("ROLLBACK"), CONNECT_SECONDS)
        except (TimeoutError, asyncpg.QueryCanceledError):
            # It waits until the server has stopped, which closing the connection would not do.
            with suppress(TimeoutError, asyncpg.PostgresError, *_LOST):
                _wait(db.execute("ROLLBACK"), CONNECT_SECONDS)
            raise driver.too_slow(location, limit) from None
        except (*_LOST, *_BUSY, asyncpg.TransactionRollbackError) as error:
            raise driver.unreachable(location, error) from None
        except asyncpg.PostgresError as error:
            raise driver.rejected(location, error) from None


def _rows(records: list[asyncpg.Record]) -> list[tuple[Any, ...]]:
    return [tuple(record) for record in records]
