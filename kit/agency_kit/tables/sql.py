"""DuckDB sessions, and quoting for the SQL that runs in them."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Session

_CLOSED_OFF: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "python_enable_replacements": False,
    "enable_external_file_cache": False,
}
_spares: dict[int, Future[Session]] = {}  # by process, since a fork cannot use its parent's


@contextmanager
def session(*, timezone: str = "UTC", memory_mb: int = 600) -> Iterator[Session]:
    """An in-memory database that installs nothing and spills to a temporary folder.

    It can read local files, so it is for SQL that code built, not for SQL that a model wrote.
    """
    with tempfile.TemporaryDirectory(prefix="agency-spill-") as spill, _opened() as db:
        db.execute(f"""
            SET memory_limit = '{memory_mb}MB'; SET temp_directory = {literal(spill)};
            SET TimeZone = {literal(timezone)}; SET enable_progress_bar = false;
            SET parquet_metadata_cache = true; SET lock_configuration = true""")
        yield db


def _opened() -> Session:
    """Opening one takes 30 ms and needs no GIL, so the next is opened while this one works."""
    import duckdb

    opener, spare = ThreadPoolExecutor(1), _spares.pop(os.getpid(), None)
    _spares[os.getpid()] = opener.submit(duckdb.connect, config=dict(_CLOSED_OFF))
    opener.shutdown(wait=False)
    return spare.result() if spare else duckdb.connect(config=dict(_CLOSED_OFF))


def identifier(name: str) -> str:
    """A column or table name, quoted."""
    return '"' + name.replace('"', '""') + '"'


def literal(value: str | int | float | Decimal | date | Path | None) -> str:
    """A value as SQL."""
    match value:
        case None:
            return "NULL"
        case int():
            return f"({value})"
        case float():
            return f"'{value}'::DOUBLE"
        case Decimal() if value.is_finite():
            return f"({value:f})"
        case datetime():
            return f"{'TIMESTAMPTZ' if value.tzinfo else 'TIMESTAMP'} '{value.isoformat()}'"
        case date():
            return f"DATE '{value.isoformat()}'"
    text = "'" + str(value).replace("'", "''") + "'"
    return "(" + text.replace("\0", "' || chr(0) || '") + ")" if "\0" in text else text


def file_literal(path: Path) -> str:
    """A path for DuckDB's readers, which would take `sales[1].csv` for a pattern."""
    return literal("".join(f"[{c}]" if c in "*?[" else c for c in str(path)))


def parquet_sql(path: Path) -> str:
    """A Parquet file, to follow FROM."""
    return f"read_parquet({file_literal(path)}, hive_partitioning = false)"


def one_row(db: Session, query: str) -> tuple[Any, ...]:
    """The row of a query that gives exactly one."""
    (row,) = db.execute(query).fetchall()
    return row


def write_parquet(db: Session, query: str, to: Path, columns: int) -> None:
    """A query's rows, in order. Wide tables get short row groups, which bounds the memory."""
    group = max(2048, min(122_880, 2_000_000 // columns))
    # A column of ids or amounts outgrows any dictionary, and a small one is given up sooner.
    options = f"""FORMAT parquet, ROW_GROUP_SIZE {group}, WRITE_BLOOM_FILTER false,
        DICTIONARY_SIZE_LIMIT {min(group // 5, 8192)}"""
    db.execute(f"COPY ({query}) TO {literal(to)} ({options})")


def column_types(db: Session, path: Path) -> dict[str, str]:
    """A Parquet file's columns, in order."""
    described = db.execute(f"DESCRIBE FROM {parquet_sql(path)}").fetchall()
    return {row[0]: row[1] for row in described}


def unpivoted(rows: str, cells: Mapping[int, str]) -> str:
    """A row of `position` and `cell` for each of the cells in each row, to follow FROM."""
    # Unnested in the same SELECT, the list would drag every column along with each cell.
    lists = f"SELECT [{', '.join(cells.values())}] AS cells FROM {rows}"
    return f"(SELECT unnest({list(cells)}) AS position, unnest(cells) AS cell FROM ({lists}))"


def matches(value: str, pattern: str) -> str:
    """SQL for whether the whole of `value` fits a regular expression."""
    return f"regexp_full_match({value}, {literal(pattern)})"
