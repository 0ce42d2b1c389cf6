"""Runs SQL where a dataset's cells are: on DuckDB for files, and else in the database itself."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from agency import Context, InputError, current_context
from agency_kit.dataset.models import Dataset
from agency_kit.dataset.remembering import Remembered
from agency_kit.tables import CleanTable, ColumnType, identifier, rows_sql, session
from agency_kit.tools import sql
from agency_kit.tools.sql.driver import Limit

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MOST_GROUPS = 2_000_000
_SECONDS = 600
# About 30 MB. The text of a query weighs as much as 50 cells.
_RESULTS = Remembered[list[tuple[Any, ...]]](300_000, lambda rows: 50 + sum(map(len, rows)))


class Connection:
    """`relations` holds each table's source, to follow FROM."""

    def __init__(
        self,
        relations: Mapping[str, str],
        db: DuckDBPyConnection | sql.Source,
        content: Hashable | None = None,
    ) -> None:
        self.relations, self._db, self._content = relations, db, content

    def over(self, relations: Mapping[str, str], content: Hashable | None = None) -> Connection:
        """The same connection, with other rows for the tables. With their `content_key`, it
        remembers what each query gave."""
        return Connection(relations, self._db, content)

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return list(_RESULTS.get(self._content, query, lambda: self._fetch(query)))

    def _fetch(self, query: str) -> list[tuple[Any, ...]]:
        if isinstance(self._db, sql.Source):
            return self._db.query(query, seconds=_SECONDS, max_rows=MOST_GROUPS).rows
        with _refusals():
            rows = self._db.execute(query).fetchmany(MOST_GROUPS + 1)
        if len(rows) > MOST_GROUPS:
            raise InputError(f"The answer has over {MOST_GROUPS:,} groups. Split by less.")
        return rows

    def coded(self, query: str, labels: int) -> tuple[list[list[Any]], list[Any]] | None:
        """The values of each of the first `labels` columns, and all columns as NumPy arrays.
        There a label is its place among those values, and any other column a float."""
        if isinstance(self._db, sql.Source):
            return _coded(rows, labels) if (rows := self._fetch(query)) else None
        with _refusals():
            self._db.execute(f'CREATE OR REPLACE TEMP TABLE "coded rows" AS {query}')
            names = [identifier(name) for name in self._db.table('"coded rows"').columns]
            members, joins = [], ""
            for i, name in enumerate(names[:labels]):
                self._db.execute(f"""
                    CREATE OR REPLACE TEMP TABLE "codes {i}" AS
                    SELECT v, row_number() OVER () - 1 AS code
                    FROM (SELECT DISTINCT {name} AS v FROM "coded rows")""")
                members.append(
                    [v for (v,) in self._fetch(f'SELECT v FROM "codes {i}" ORDER BY code')]
                )
                joins += f' JOIN "codes {i}" c{i} ON c{i}.v IS NOT DISTINCT FROM r.{name}'
            picked = [f"c{i}.code::INT AS c{i}" for i in range(labels)]
            picked += [f"coalesce(r.{name}, 0)::DOUBLE" for name in names[labels:]]
            found = self._db.execute(f'SELECT {", ".join(picked)} FROM "coded rows" r{joins}')
            return members, list(found.fetchnumpy().values())


def _coded(rows: list[tuple[Any, ...]], labels: int) -> tuple[list[list[Any]], list[Any]]:
    import numpy as np

    columns = list(zip(*rows, strict=True))
    codes = [{value: i for i, value in enumerate(dict.fromkeys(c))} for c in columns[:labels]]
    places = [np.array([code[v] for v in c]) for code, c in zip(codes, columns, strict=False)]
    figures = [np.array([value or 0 for value in c], float) for c in columns[labels:]]
    return [list(code) for code in codes], places + figures


@contextmanager
def _refusals() -> Iterator[None]:
    import duckdb

    try:
        yield
    except (duckdb.ProgrammingError, duckdb.DataError) as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise InputError(f"An expression does not fit the data: {cause}. Correct it.") from None


def relations_of(dataset: Dataset) -> dict[str, str]:
    """A file's rows are a view with its table's name."""
    return {
        name: identifier(name) if source.file else source.relation
        for name, source in dataset.sources.items()
    }


@contextmanager
def connect(
    dataset: Dataset,
    ctx: Context | None = None,
    rows: Callable[[DuckDBPyConnection, CleanTable], str] = lambda _, file: rows_sql(file),
) -> Iterator[Connection]:
    """`rows` gives the query for a file's rows."""
    sources, ctx = dataset.sources, ctx or current_context()
    if database := next((s.database for s in sources.values() if s.database), None):
        yield Connection(relations_of(dataset), sql.open_source(database, ctx, utc=True))
        return
    with session() as db, Limit(math.inf, ctx).enforced(db.interrupt):
        made: list[tuple[CleanTable, str]] = []
        for table, source in sources.items():
            assert source.file, "a source is a file or in a database"
            if not (query := next((q for file, q in made if file == source.file), "")):
                made.append((source.file, query := rows(db, source.file)))
            with _refusals():
                db.execute(f"CREATE VIEW {identifier(table)} AS {query}")
        yield Connection(relations_of(dataset), db)


def as_number(value: Any) -> Decimal | None:
    """A float loses the digits that only its rounding errors fill."""
    if isinstance(value, float):
        return Decimal(f"{round(value, 9) + 0.0:.14g}") if math.isfinite(value) else None
    return None if value is None or not (number := Decimal(value)).is_finite() else number


def as_type(value: Any, type: ColumnType | None) -> Any:
    """A driver's value as the same Python value whichever database gave it."""
    if value is None:
        return None
    if type in ("integer", "decimal"):
        return as_number(value)
    if type in ("date", "timestamp"):
        try:
            time = value if isinstance(value, date) else datetime.fromisoformat(value)
        except ValueError:  # MySQL's 0000-00-00
            return None
        if isinstance(time, datetime):
            return time.date() if type == "date" else time
        return time if type == "date" else datetime(time.year, time.month, time.day)
    return bool(value) if type == "boolean" else str(value)


def as_text(value: Any) -> str | None:
    """A typed value as a `Condition` holds it."""
    if isinstance(value, Decimal):
        text = f"{value:f}"
        return text.rstrip("0").rstrip(".") if "." in text else text
    return None if value is None else str(value).lower() if isinstance(value, bool) else str(value)
