"""Where a model's SQL runs: on a read-only copy of the described tables, in a process of its own.

DuckDB can neither count nor interrupt what a single function call takes, such as `repeat`. So the
limits on time and memory are those of the process.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from agency import Context, InputError
from agency_kit.dataset.models import Dataset
from agency_kit.tables import identifier, literal, rows_sql, session
from agency_kit.tools import sql as databases

MOST_ROWS = 1000
MOST_COPIED_ROWS = 5_000_000
"""Of each table of a database."""
_SECONDS = 60
_MOST_BYTES = 2 * 2**30
_MOST_COLUMNS = 20
_LONGEST_CELL = 200
_CHILD = f"import sys, {__name__} as s; s.serve(sys.argv[1])"
_TYPES = {"integer": "BIGINT", "decimal": "DOUBLE", "text": "VARCHAR"}


class Rows(NamedTuple):
    columns: list[str]
    rows: list[list[str | None]]
    numeric: list[bool]
    more: bool


class Sandbox:
    """Tables have their described names, and only the rows that the description keeps."""

    def __init__(
        self,
        dataset: Dataset,
        folder: Path,
        ctx: Context | None = None,
        all_rows: Iterable[str] = (),
    ) -> None:
        from agency_kit.dataset.sql.resolved import Resolved

        self._dataset, self._ctx, self._all_rows = dataset, ctx, tuple(all_rows)
        self._resolved = Resolved(dataset)
        self._folder = Path(tempfile.mkdtemp(dir=folder))
        self._path = self._folder / "described.duckdb"
        self._copied: set[str] = set()

    def run(self, sql: str) -> Rows:
        """One DuckDB SELECT. The tables that it names are copied first."""
        waiting = self._dataset.sources.keys() - self._copied
        self._copy([table for table in waiting if table.casefold() in sql.casefold()])
        command = [sys.executable, "-P", "-c", _CHILD, str(self._path)]
        try:
            done = subprocess.run(
                command, input=sql.encode(), capture_output=True, timeout=_SECONDS, check=False
            )
        except subprocess.TimeoutExpired:
            raise InputError(f"The query was stopped at {_SECONDS} s. Make it simpler.") from None
        if done.returncode:
            raise InputError("The query crashed or ran out of memory. Make it simpler.")
        result: dict[str, Any] = json.loads(done.stdout)
        if "error" in result:
            raise InputError(result["error"])
        return Rows(**result)

    def _copy(self, tables: list[str]) -> None:
        if self._path.exists() and not tables:
            return
        with session() as db:
            db.execute(f"ATTACH {literal(self._path)} AS sandbox")
            for table in {each for named in tables for each in self._filtering(named)}:
                db.execute(f"CREATE TEMP VIEW {identifier(table)} AS {self._source(table)}")
            for table in tables:
                db.execute(f"CREATE TABLE sandbox.main.{identifier(table)} AS {self._kept(table)}")
            db.execute("DETACH sandbox")
        self._copied.update(tables)

    def _filtering(self, table: str) -> dict[str, str]:
        """The table, and those that it joins if any of them leaves rows out."""
        parents = self._resolved.parents(table)
        filtered = any(self._resolved.where(each, self._all_rows) for each in parents)
        return parents if filtered else {table: table}

    def _source(self, table: str) -> str:
        source, described = self._dataset.sources[table], self._resolved.tables[table]
        rows = rows_sql(source.file) if source.file else self._fetched(table)
        if not described.grouped:
            return rows
        keys = ", ".join(map(identifier, described.key))
        keyed = " AND ".join(f"{identifier(column)} IS NOT NULL" for column in described.key)
        others = f"max(COLUMNS(* EXCLUDE ({keys})))"
        return f"SELECT {keys}, {others} FROM ({rows}) WHERE {keyed} GROUP BY {keys}"

    def _fetched(self, table: str) -> str:
        source, writer = self._dataset.sources[table], self._resolved.writer
        assert source.database
        cells = (f"{writer.column(table, c.name)} AS {writer.name(c.name)}" for c in source.columns)
        query = f"SELECT {', '.join(cells)} FROM {source.relation} AS {writer.name(table)}"
        database = databases.open_source(source.database, self._ctx, utc=True)
        copy = database.table(query, folder=self._folder, max_rows=MOST_COPIED_ROWS)
        types = {identifier(c.name): _TYPES.get(c.type, c.type) for c in source.columns}
        typed = (f"TRY_CAST({name} AS {kind}) AS {name}" for name, kind in types.items())
        return f"SELECT {', '.join(typed)} FROM read_parquet({literal(copy.path)})"

    def _kept(self, table: str) -> str:
        tables, own, joins, tests = self._resolved.tables, identifier(table), "", ["true"]
        for parent, child in self._filtering(table).items():
            name, unmatched = identifier(parent), "false"
            if parent != table:
                pairs = zip(tables[child].joins[parent], tables[parent].key, strict=True)
                equal = (
                    f"{identifier(child)}.{identifier(a)}::TEXT = {name}.{identifier(b)}::TEXT"
                    for a, b in pairs
                )
                joins += f" LEFT JOIN {name} ON {' AND '.join(equal)}"
                unmatched = f"{name}.{identifier(tables[parent].key[0])} IS NULL"
            if where := self._resolved.where(parent, self._all_rows):
                tests.append(f"({unmatched} OR {where.sql('duckdb')})")
        return f"SELECT {own}.* FROM {own}{joins} WHERE {' AND '.join(tests)}"


def serve(path: str) -> None:
    """The other process: a query on standard input, and its result on standard output."""
    from agency_kit.tools.sql import duck
    from agency_kit.tools.sql.driver import Limit
    from agency_kit.tools.sql.locations import Location

    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, _MOST_BYTES))
    location, query = Location("duckdb", "The data", Path(path)), sys.stdin.buffer.read().decode()
    result: dict[str, Any]
    try:
        with duck.run(location, query, Limit(_SECONDS)) as cursor:
            rows: list[Any] = []
            while len(rows) <= MOST_ROWS and (batch := cursor.fetch()):
                rows += batch
            columns = range(min(len(cursor.columns), _MOST_COLUMNS))
            result = {
                "columns": [_cell(cursor.columns[n]) for n in columns],
                "rows": [[_cell(row[n]) for n in columns] for row in rows[:MOST_ROWS]],
                "numeric": [
                    any(type(r[n]) in (int, float, Decimal) for r in rows) for n in columns
                ],
                "more": len(rows) > MOST_ROWS,
            }
    except InputError as error:
        result = {"error": str(error)}
    json.dump(result, sys.stdout)


def _cell(value: object) -> str | None:
    if isinstance(value, float):
        number = Decimal(f"{value:.12g}")
        return f"{number:f}" if number.is_finite() else None
    return None if value is None else str(value)[:_LONGEST_CELL]
