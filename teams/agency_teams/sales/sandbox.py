"""Where a model's SQL runs: on a read-only copy of the rows, in a process of its own.

DuckDB can neither count nor interrupt what a single function call takes, such as `repeat`. So the
limits on time and memory are those of the process.
"""

from __future__ import annotations

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agency import Context, InputError, tool
from agency_kit.tables import literal

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_FILE = "sales.duckdb"
_SECONDS = 30
_MOST_BYTES = 2 * 2**30
_MOST_ROWS = 30
_MOST_COLUMNS = 20
_LONGEST_CELL = 80
_CHILD = f"import sys, {__name__} as s; s.serve(sys.argv[1])"


def stock(db: DuckDBPyConnection, rows: str, folder: Path) -> None:
    """Make the query `rows` the table `sales`, for the attempt whose scratch folder this is."""
    db.execute(f"ATTACH {literal(folder / _FILE)} AS copy")
    db.execute(f"CREATE TABLE copy.sales AS {rows}")
    db.execute("DETACH copy")


@tool
def query_sales(sql: str, ctx: Context) -> dict[str, Any]:
    """Run one DuckDB SELECT on the table `sales`. At most 30 rows come back, so aggregate."""
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-c", _CHILD, ctx.scratch / _FILE],
            input=sql.encode(),
            capture_output=True,
            timeout=_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"The query was stopped at {_SECONDS} s. Make it simpler.") from None
    if done.returncode:
        raise InputError("The query crashed or ran out of memory. Make it simpler.")
    result: dict[str, Any] = json.loads(done.stdout)
    if "error" in result:
        raise InputError(result["error"])
    return result


def serve(path: str) -> None:
    """The other process: a query on standard input, and its result on standard output."""
    import resource

    from agency_kit.tools.sql import duck
    from agency_kit.tools.sql.locations import Location

    with suppress(ValueError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, _MOST_BYTES))
    location, query = Location("duckdb", "The table", Path(path)), sys.stdin.buffer.read().decode()
    try:
        with duck.run(location, query, _SECONDS) as cursor:
            rows = cursor.fetch()
            result: dict[str, Any] = {
                "columns": list(map(_cell, cursor.columns[:_MOST_COLUMNS])),
                "rows": [list(map(_cell, row[:_MOST_COLUMNS])) for row in rows[:_MOST_ROWS]],
                "more_rows": len(rows) > _MOST_ROWS,
            }
    except InputError as error:
        result = {"error": str(error)}
    json.dump(result, sys.stdout)


def _cell(value: object) -> str | None:
    return None if value is None else str(value)[:_LONGEST_CELL]
