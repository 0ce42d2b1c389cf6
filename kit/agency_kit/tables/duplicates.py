"""Rows that equal an earlier row, and whether they are the same record."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agency import Table
from agency_kit.tables.headings import names_line, names_record
from agency_kit.tables.models import Duplicates, KeepOrDrop, Profile, Rules
from agency_kit.tables.rules import duplicates_sql, typed_sql
from agency_kit.tables.sql import identifier, one_row

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Session

# Sorting hashes takes a tenth of the time and memory of COUNT(DISTINCT).
_HASHES_AT_ONCE = 25_000_000


def find_duplicates(
    db: Session, rules: Rules, table: Table, columns: list[Profile], choice: KeepOrDrop | None
) -> Duplicates:
    rows = f"({typed_sql(rules, table)})"
    varied = max(columns, key=lambda column: column.distinct or 0)
    # Where one column never repeats, no row does.
    tries = [[varied], columns] if varied.distinct == table.rows else [columns]
    if not all(_repeats(db, rows, table.rows, some) for some in tries):
        return Duplicates(chosen=choice is not None)
    keys = _keys(columns)
    blanks = (" OR ".join(f"{identifier(c.name)} IS NULL" for c in key) for key in keys)
    select = ", ".join(["count(*)", *(f"count_if({blank})" for blank in blanks)])
    count, *unmarked = one_row(db, f"SELECT {select} FROM ({duplicates_sql(rules, table)})")
    record = None
    for key, without in zip(keys, unmarked, strict=True):
        marked = " AND ".join(f"{identifier(column.name)} IS NOT NULL" for column in key)
        # An invoice number that also spans different lines does not show that equal lines are one.
        with_key = f"(FROM {rows} WHERE {marked})"
        if count and not without and _repeats(db, with_key, table.rows, key) == count:
            record = " + ".join(column.name for column in key)
            break
    dropped = bool(count) and (choice == "drop" if choice else record is not None)
    return Duplicates(rows=count, dropped=dropped, identifier=record, chosen=choice is not None)


def _keys(columns: list[Profile]) -> list[list[Profile]]:
    """What may identify a record: one column, or an order's number with its line's."""
    records = [
        column
        for column in columns
        if names_record(column.name) and (column.identifier or _holds_codes(column))
    ]
    lines = [column for column in columns if names_line(column.name) and column.type == "integer"]
    pairs = [[record, line] for record in records for line in lines if line is not record]
    return [[record] for record in records] + pairs


def _holds_codes(column: Profile) -> bool:
    return column.type == "text" and all(any(map(str.isdigit, e)) for e in column.examples)


def _repeats(db: Session, rows: str, count: int, columns: list[Profile]) -> int:
    """How many rows repeat an earlier row's hash of these columns."""
    digest = f"hash({', '.join(identifier(column.name) for column in columns)})"
    shares, repeats = -(-count // _HASHES_AT_ONCE), 0
    for share in range(shares):
        query = f"SELECT {digest} AS digest FROM {rows}"
        if shares > 1:
            query = f"FROM ({query}) WHERE digest % {shares} = {share}"
        hashes = db.execute(query).fetchnumpy()["digest"]
        hashes.sort()
        repeats += int((hashes[1:] == hashes[:-1]).sum())
    return repeats
