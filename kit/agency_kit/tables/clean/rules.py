"""Cleaning rules as SQL. Each query is a SELECT of the clean columns, to put in brackets."""

from __future__ import annotations

from collections.abc import Container, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from agency import Column, InputError, Table
from agency_kit.tables import dates, numbers
from agency_kit.tables.cells import looked_up, plain, trimmed
from agency_kit.tables.headings import name_key
from agency_kit.tables.models import CleanTable, ColumnRule, Rules
from agency_kit.tables.read.layout import ROW_NUMBER
from agency_kit.tables.sql import identifier, literal, one_row, parquet_sql, write_parquet

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Session

NUMERIC = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT", "DOUBLE", "FLOAT", "DECIMAL")
_QUICK_FORMS = dates.QUICK_FORMS.keys() | numbers.QUICK_FORMS.keys()
# With fewer slow cells, reading them in each query costs less than a copy of the table.
_SLOW_SHARE = 0.05


def rows_sql(clean: CleanTable) -> str:
    """The rows in use."""
    if clean.stored:
        return f"SELECT * FROM {parquet_sql(clean.stored.path)}"
    return clean_sql(clean.rules, clean.raw.table)


def clean_sql(rules: Rules, collected: Table) -> str:
    """The rows in use, derived afresh from the collected table (`RawTable.table`).

    They keep their order unless duplicates are dropped.
    """
    rows = typed_sql(rules, collected)
    return f"SELECT DISTINCT * FROM ({rows})" if rules.drop_duplicates else rows


def duplicates_sql(rules: Rules, collected: Table) -> str:
    """Each row that equals an earlier one, whether the rules keep or drop it."""
    cells = ", ".join(identifier(rule.name) for rule in rules.columns)
    # Grouping only the rows whose hash repeats keeps this small. No column has the count's name.
    digest, rows = f"hash({cells})", f"({typed_sql(rules, collected)})"
    return f"""
        SELECT {cells} FROM (
            SELECT {cells}, unnest(range(count(*) - 1)) AS {ROW_NUMBER} FROM {rows}
            WHERE {digest} IN (SELECT {digest} FROM {rows} GROUP BY 1 HAVING count(*) > 1)
            GROUP BY {cells})"""


def typed_sql(rules: Rules, collected: Table, source: str = "") -> str:
    """Every row, typed. `source` stands in for the file, such as a sample of it."""
    select = []
    for rule, column in _matched(rules, collected):
        value = value_sql(rule, f"collected.{identifier(column.name)}", column.type)
        select.append(f"{value} AS {identifier(rule.name)}")
    return f"SELECT {', '.join(select)} FROM {source or parquet_sql(collected.path)} AS collected"


def typed_once(
    db: Session, rules: Rules, collected: Table, to: Path, used: Container[str] | None = None
) -> tuple[Rules, Table]:
    """Rules and a table that give the same rows as these, and are quick to query many times.

    They are the same two, unless a column is slow to read: any, or one that is `used`. The typed
    rows are then written at `to`.
    """
    pairs = [pair for pair in _matched(rules, collected) if used is None or pair[0].name in used]
    if not any(_often_slow(db, rule, column, collected) for rule, column in pairs):
        return rules, collected
    write_parquet(db, typed_sql(rules, collected), to, len(rules.columns))
    applied: dict[str, object] = {"forms": [], "spellings": {}, "timezone": None, "stored_in": None}
    done = [rule.model_copy(update=applied) for rule in rules.columns]
    columns = [
        column.model_copy(update={"name": rule.name, "type": sql_type(rule)})
        for rule, column in _matched(rules, collected)
    ]
    typed = Table.from_path(to, rows=collected.rows, columns=columns)
    return rules.model_copy(update={"columns": done}), typed


def _often_slow(db: Session, rule: ColumnRule, column: Column, collected: Table) -> bool:
    if rule.timezone:
        return True
    if not _is_slow(rule, column.type):
        return False
    cell, cheap = identifier(column.name), [form for form in rule.forms if form in _QUICK_FORMS]
    only_cheap = rule.model_copy(update={"forms": cheap})
    read = value_sql(only_cheap, cell, column.type) if cheap else "NULL"
    (rest,) = one_row(
        db, f"SELECT count({cell}) - count({read}) FROM {parquet_sql(collected.path)}"
    )
    return bool(rest > _SLOW_SHARE * collected.rows)


def _matched(rules: Rules, collected: Table) -> Iterator[tuple[ColumnRule, Column]]:
    stored = {name_key(column.name): column for column in collected.columns}
    stored |= {column.name: column for column in collected.columns}
    for rule in rules.columns:
        if (column := stored.get(rule.name) or stored.get(name_key(rule.name))) is None:
            raise InputError(f'The data has no column "{rule.name}". Give the file that has it.')
        yield rule, column


def is_numeric(stored: str) -> bool:
    return stored.removeprefix("U").startswith(NUMERIC) and not stored.endswith("]")


def is_temporal(stored: str) -> bool:
    return stored.startswith(("DATE", "TIMESTAMP")) and not stored.endswith("]")


def sql_type(rule: ColumnRule) -> str:
    if rule.type == "decimal":
        return f"DECIMAL({rule.digits}, {rule.scale})"
    return {"text": "VARCHAR", "integer": "BIGINT"}.get(rule.type, rule.type.upper())


def value_sql(rule: ColumnRule, cell: str, stored: str) -> str:
    """One cell's clean value. `stored` is the type that the collected table gave it."""
    kind, text = sql_type(rule), cell if stored == "VARCHAR" else f"{cell}::VARCHAR"
    if rule.type == "text":
        text = trimmed(text) if "padded" in rule.forms else text
        return f"coalesce({looked_up(text, rule.spellings)}, {text})" if rule.spellings else text
    if rule.type == "boolean":
        return f"try_cast({cell} AS BOOLEAN)"
    if rule.type in ("date", "timestamp"):
        if stored == "TIMESTAMP WITH TIME ZONE":
            return f"timezone({literal(rule.timezone or 'UTC')}, {cell})::{kind}"
        if is_temporal(stored):
            return dates.converted(f"{cell}::{kind}", rule.stored_in, rule.timezone or "UTC")
        if rule.timezone:
            written = value_sql(rule.model_copy(update={"timezone": None}), cell, stored)
            moved = dates.moved("written", trimmed(text), rule.timezone, rule.stored_in)
            return f"invoke(lambda written: {moved}, {written})"
        readings = [dates.QUICK_FORMS[f].format(text) for f in rule.forms if f in dates.QUICK_FORMS]
        if rule.forms == ["iso"] and rule.type == "date":
            return f"try_cast({text} AS DATE)"
        if _is_slow(rule, stored):
            reading = dates.timestamp("text", rule.forms, rule.date_order, rule.spellings)
            readings += [_of_plain(text, reading)]
        return f"{_first_of(readings)}::{kind}"
    if is_numeric(stored):
        # A 32-bit float widens to 2.5499999523; its shortest text is the 2.55 that was meant.
        return f"try_cast({text if stored == 'FLOAT' else cell} AS {kind})"
    readings = [numbers.QUICK_FORMS[f].format(text) for f in rule.forms if f in numbers.QUICK_FORMS]
    if _is_slow(rule, stored):
        readings += [_of_plain(text, numbers.number_text("text", rule.decimal_mark or "point"))]
    return _first_of([f"try_cast({reading} AS {kind})" for reading in readings])


def _is_slow(rule: ColumnRule, stored: str) -> bool:
    """Whether some of its cells have no cheap reading."""
    if rule.type in ("text", "boolean"):
        return False
    typed = is_temporal if rule.type in ("date", "timestamp") else is_numeric
    return not (typed(stored) or (rule.forms and set(rule.forms) <= _QUICK_FORMS))


def _of_plain(cell: str, reading: str) -> str:
    """`reading` names the cell's plain form `text`, many times. It is worked out once."""
    return f"invoke(lambda text: {reading}, {plain(cell)})"


def _first_of(readings: list[str]) -> str:
    """Not COALESCE, which lets DuckDB work out parts of the slow reading for every row."""
    quick, *slow = readings
    return f"(CASE WHEN {quick} IS NULL THEN {slow[0]} ELSE {quick} END)" if slow else f"({quick})"
