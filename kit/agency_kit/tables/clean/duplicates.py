"""Rows that equal an earlier row, and whether they are the same record."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from agency import Table
from agency_kit.tables.clean.rules import duplicates_sql, typed_sql
from agency_kit.tables.headings import names_line, names_record
from agency_kit.tables.models import Duplicates, KeepOrDrop, Profile, Rules
from agency_kit.tables.read.layout import ROW_NUMBER
from agency_kit.tables.sql import identifier, one_row, parquet_sql, write_parquet

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Session

# Sorting hashes takes a tenth of the time and memory of COUNT(DISTINCT). Each takes 8 bytes.
_HASHES_AT_ONCE = 120_000_000
_ROWS_AT_ONCE = 4_000_000


def find_duplicates(
    db: Session,
    rules: Rules,
    table: Table,
    columns: list[Profile],
    choice: KeepOrDrop | None,
    to: Path,
) -> Duplicates:
    """If there are any, they are written at `to`."""
    if names := _never_repeated(db, rules, table):
        return Duplicates(chosen=choice is not None, unique=None if names[1:] else names[0])
    keys = _keys(columns)
    blanks = (" OR ".join(f"{identifier(c.name)} IS NULL" for c in key) for key in keys)
    select = ", ".join(["count(*)", *(f"count_if({blank})" for blank in blanks)])
    write_parquet(db, duplicates_sql(rules, table), to, len(columns))
    count, *unmarked = one_row(db, f"SELECT {select} FROM {parquet_sql(to)}")
    record = None
    for key, without in zip(keys, unmarked, strict=True):
        names = [column.name for column in key]
        marked = " AND ".join(f"{identifier(name)} IS NOT NULL" for name in names)
        # An invoice number that also spans different lines does not show that equal lines are one.
        if count and not without and _repeats(db, rules, table, names, marked) == count:
            record = " + ".join(names)
            break
    dropped = bool(count) and (choice == "drop" if choice else record is not None)
    return Duplicates(rows=count, dropped=dropped, identifier=record, chosen=choice is not None)


def all_differ(db: Session, rules: Rules, collected: Table) -> bool:
    """A quick proof that there are no duplicates: the clean rows' hashes never repeat."""
    return bool(_never_repeated(db, rules, collected))


def _never_repeated(db: Session, rules: Rules, collected: Table) -> list[str]:
    """One column or all of them, or none if some rows may be equal."""
    tries = [[rule.name for rule in rules.columns]]
    # Where one column never repeats, no row does.
    varied = max(collected.columns, key=lambda column: column.distinct or 0)
    if varied.distinct == collected.rows and varied.name in tries[0]:
        tries.insert(0, [varied.name])
    return next((names for names in tries if not _repeats(db, rules, collected, names)), [])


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


def _repeats(db: Session, rules: Rules, table: Table, names: list[str], where: str = "true") -> int:
    """How many rows repeat an earlier row's hash of these columns."""
    import numpy

    digest = f"hash({', '.join(map(identifier, names))})"
    shares, repeats = -(-table.rows // _HASHES_AT_ONCE), 0
    for share in range(shares):
        # Pages that are never written take no memory.
        hashes, filled = numpy.empty(table.rows, numpy.uint64), 0
        for start in range(0, table.rows, _ROWS_AT_ONCE):
            stretch = f"{ROW_NUMBER} >= {start} AND {ROW_NUMBER} < {start + _ROWS_AT_ONCE}"
            rows = typed_sql(rules, table, f"(FROM {parquet_sql(table.path)} WHERE {stretch})")
            query = f"SELECT {digest} AS digest FROM ({rows}) WHERE {where}"
            if shares > 1:
                query = f"FROM ({query}) WHERE digest % {shares} = {share}"
            found = db.execute(query).fetchnumpy()["digest"]
            hashes[filled : filled + len(found)] = found
            filled += len(found)
        (hashes := hashes[:filled]).sort()
        repeats += int(numpy.count_nonzero(hashes[1:] == hashes[:-1]))
    return repeats
