"""An open database. Each call on it is one call of the tool `sql`, under that tool's quota."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar, cast

from agency import Context, Database, File, Quota, Table, current_context, tool
from agency.errors import InputError
from agency_kit.tools.spool import write_table
from agency_kit.tools.sql import catalog, dialects
from agency_kit.tools.sql.dialects import Dialect, Parameters, Value
from agency_kit.tools.sql.driver import Cursor, Driver, Limit, too_slow
from agency_kit.tools.sql.locations import Location, locate
from agency_kit.tools.sql.models import Relation, Result

R = TypeVar("R")

QUOTA = Quota(concurrency=8)
SECONDS = 60
QUERY_ROWS = 100_000
TABLE_ROWS = 50_000_000
_QUERY_BYTES = 256 << 20
_DRIVERS = {"sqlite": "sqlite", "duckdb": "duck", "postgresql": "postgres", "mysql": "mysql"}


@tool(name="sql", quota=QUOTA)
def _under_quota(work: Any) -> Any:
    """Read from a database."""
    return work()


TOOLS = (_under_quota,)
"""What an agent that opens a source lists in `tools=`."""


class Source:
    """Its methods wait, so an async agent calls them with `asyncio.to_thread`.

    A query is one SELECT, with `:name` for each parameter. Past `seconds` or `max_rows` it fails;
    a result is never cut short.
    """

    def __init__(self, location: Location, ctx: Context | None, metered: bool) -> None:
        self._location, self._ctx, self._metered = location, ctx, metered
        self.dialect: Dialect = location.dialect
        self.label = location.label
        """The file's name, `@NAME`, or the URL without its credentials."""

    def identifier(self, name: str) -> str:
        """A column's name, quoted. A table's is in `Relation.sql`."""
        return dialects.identifier(self.dialect, name)

    def literal(self, value: Value | Sequence[Value]) -> str:
        return dialects.literal(self.dialect, value)

    def text(self, query: str, parameters: Parameters | None = None) -> str:
        """The query as it runs, for a report."""
        from agency_kit.tools.sql.statements import fill

        return fill(self.dialect, query, parameters or {})

    def tables(self) -> list[Relation]:
        """The tables and views that the account may read, by name."""

        def ask(query: str) -> list[tuple[Any, ...]]:
            return self._fetch(query, SECONDS, TABLE_ROWS).rows

        return self._call(lambda: catalog.discover(self.dialect, ask))

    def query(
        self,
        query: str,
        parameters: Parameters | None = None,
        *,
        seconds: float = SECONDS,
        max_rows: int = QUERY_ROWS,
    ) -> Result:
        """Rows in memory, with the driver's Python types."""
        text = self.text(query, parameters)
        return self._call(lambda: self._fetch(text, seconds, max_rows))

    def table(
        self,
        query: str,
        parameters: Parameters | None = None,
        *,
        name: str = "rows.parquet",
        folder: Path | None = None,
        seconds: float = SECONDS,
        max_rows: int = TABLE_ROWS,
    ) -> Table:
        """Rows streamed into Parquet in `folder`, by default the attempt's scratch folder.

        The table's `summary` is the query as it ran.
        """
        text = self.text(query, parameters)
        if folder is None and self._ctx is None:
            raise InputError("Outside an agent, a table needs a place. Give folder=.")
        to = (folder or cast(Context, self._ctx).scratch) / f"{uuid.uuid4().hex}.parquet"

        def stream() -> Table:
            with self._run(text, seconds, max_rows) as cursor:
                return write_table(cursor.columns, cursor.batches(), to, name=name, summary=text)

        return self._call(stream)

    def _fetch(self, text: str, seconds: float, max_rows: int) -> Result:
        rows: list[tuple[Any, ...]] = []
        size = 0
        with self._run(text, seconds, max_rows) as cursor:
            for batch in cursor.batches():
                rows += map(tuple, batch)
                size += sum(len(v) for row in batch for v in row if isinstance(v, str | bytes))
                if size > _QUERY_BYTES:
                    raise InputError("The query gives over 256 MB. Read it into a table instead.")
        return Result.model_construct(query=text, columns=cursor.columns, rows=rows)

    @contextmanager
    def _run(self, text: str, seconds: float, max_rows: int) -> Iterator[Cursor]:
        if not 0 < seconds <= 86_400:
            raise InputError(f"{seconds} is no time limit. Give seconds above 0, up to a day.")
        if self._ctx:
            self._ctx.log(text, event="sql", database=self.label)
        driver = cast(Driver, import_module(f"{__package__}.{_DRIVERS[self.dialect]}"))
        limit = Limit(seconds, self._ctx)
        with driver.run(self._location, text, limit) as cursor:
            count = 0

            def fetch() -> Sequence[Sequence[Any]]:
                nonlocal count
                batch = cursor.fetch()
                if (count := count + len(batch)) > max_rows:
                    raise InputError(
                        f"The query gives more than its limit of {max_rows:,} rows. "
                        "Aggregate or filter in the query, or raise the limit."
                    )
                if limit.reached():
                    raise too_slow(self._location, limit)
                return batch

            yield Cursor(cursor.columns, fetch)

    def _call(self, work: Callable[[], R]) -> R:
        return cast(R, _under_quota(work)) if self._metered else work()


def open_source(
    source: File | Database, ctx: Context | None = None, *, metered: bool = True, utc: bool = False
) -> Source:
    """Check that this run may read a database. It connects at the first query.

    A tool with a quota of its own turns `metered` off. With `utc`, times that have a zone come
    in UTC and not in the server's zone.
    """
    ctx = ctx or current_context()
    return Source(replace(locate(source, ctx), utc=utc), ctx, metered)
