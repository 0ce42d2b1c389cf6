"""Cleaning rules as SQL. Each query is a SELECT of the clean columns, to put in brackets."""

from agency import InputError, Table
from agency_kit.tables import dates, numbers
from agency_kit.tables.cells import looked_up, plain, trimmed
from agency_kit.tables.headings import name_key
from agency_kit.tables.layout import ROW_NUMBER
from agency_kit.tables.models import CleanTable, ColumnRule, Rules
from agency_kit.tables.sql import identifier, parquet_sql

NUMERIC = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT", "DOUBLE", "FLOAT", "DECIMAL")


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
    stored = {name_key(column.name): column for column in collected.columns}
    stored |= {column.name: column for column in collected.columns}
    select = []
    for rule in rules.columns:
        if (column := stored.get(rule.name) or stored.get(name_key(rule.name))) is None:
            raise InputError(f'The data has no column "{rule.name}". Give the file that has it.')
        value = value_sql(rule, f"collected.{identifier(column.name)}", column.type)
        select.append(f"{value} AS {identifier(rule.name)}")
    return f"SELECT {', '.join(select)} FROM {source or parquet_sql(collected.path)} AS collected"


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
            return f"timezone('UTC', {cell})::{kind}"
        if is_temporal(stored):
            return f"{cell}::{kind}"
        readings = [dates.QUICK_FORMS[f].format(text) for f in rule.forms if f in dates.QUICK_FORMS]
        if rule.forms == ["iso"] and rule.type == "date":
            return f"try_cast({text} AS DATE)"
        if len(readings) < len(rule.forms) or not readings:
            readings += [dates.timestamp(plain(text), rule.forms, rule.date_order, rule.spellings)]
        return f"{_first_of(readings)}::{kind}"
    if is_numeric(stored):
        # A 32-bit float widens to 2.5499999523; its shortest text is the 2.55 that was meant.
        return f"try_cast({text if stored == 'FLOAT' else cell} AS {kind})"
    readings = [numbers.QUICK_FORMS[f].format(text) for f in rule.forms if f in numbers.QUICK_FORMS]
    if len(readings) < len(rule.forms) or not readings:
        readings += [numbers.number_text(plain(text), rule.decimal_mark or "point")]
    return _first_of([f"try_cast({reading} AS {kind})" for reading in readings])


def _first_of(readings: list[str]) -> str:
    """Not COALESCE, which lets DuckDB work out parts of the slow reading for every row."""
    quick, *slow = readings
    return f"(CASE WHEN {quick} IS NULL THEN {slow[0]} ELSE {quick} END)" if slow else f"({quick})"
