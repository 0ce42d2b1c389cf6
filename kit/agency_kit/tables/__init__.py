"""Tables as people save them: read, typed and accounted for. docs/tables.md has the rules.

    raw = read_paths(["sales.xlsx"], folder)
    clean = clean_table(raw, folder)
    with session() as db:
        db.execute(f"SELECT sum({identifier('Amount')}) FROM ({rows_sql(clean)})")

Importing this package loads no data library.
"""

from agency_kit.tables.clean.cleaning import clean_table
from agency_kit.tables.clean.duplicates import all_differ
from agency_kit.tables.clean.rules import clean_sql, duplicates_sql, rows_sql, typed_once
from agency_kit.tables.models import (
    Accounting,
    Ask,
    CleanOptions,
    CleanTable,
    ColumnRule,
    ColumnType,
    DateOrder,
    DecimalMark,
    Doubt,
    Duplicates,
    KeepOrDrop,
    Profile,
    RawTable,
    ReadOptions,
    Rules,
    Source,
    refuse,
)
from agency_kit.tables.months import month_number
from agency_kit.tables.read.files import read_files, read_paths
from agency_kit.tables.sql import identifier, literal, one_row, parquet_sql, session
from agency_kit.tables.writing import csv_text, unguarded

__all__ = [
    "Accounting",
    "Ask",
    "CleanOptions",
    "CleanTable",
    "ColumnRule",
    "ColumnType",
    "DateOrder",
    "DecimalMark",
    "Doubt",
    "Duplicates",
    "KeepOrDrop",
    "Profile",
    "RawTable",
    "ReadOptions",
    "Rules",
    "Source",
    "all_differ",
    "clean_sql",
    "clean_table",
    "csv_text",
    "duplicates_sql",
    "identifier",
    "literal",
    "month_number",
    "one_row",
    "parquet_sql",
    "read_files",
    "read_paths",
    "refuse",
    "rows_sql",
    "session",
    "typed_once",
    "unguarded",
]
