"""How each database spells names and values."""

import math
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Literal

from agency.errors import InputError

Dialect = Literal["sqlite", "duckdb", "postgresql", "mysql"]
Value = str | bool | int | float | Decimal | datetime | date | None
Parameters = Mapping[str, Value | Sequence[Value]]

SQLGLOT = {"sqlite": "sqlite", "duckdb": "duckdb", "postgresql": "postgres", "mysql": "mysql"}
"""sqlglot's name for each dialect."""


def identifier(dialect: Dialect, name: str) -> str:
    # SQLite takes a misspelt name in double quotes for a string.
    quote = "`" if dialect in ("mysql", "sqlite") else '"'
    return quote + name.replace(quote, quote * 2) + quote


def literal(dialect: Dialect, value: Value | Sequence[Value]) -> str:
    """A value as SQL. A list is written to follow IN."""
    match value:
        case None:
            return "NULL"
        case list() | tuple() if value:
            return f"({', '.join(literal(dialect, member) for member in value)})"
        case bool():
            return str(value).upper()
        case int() | float() | Decimal() if isinstance(value, int) or math.isfinite(value):
            number = f"{value:f}" if isinstance(value, Decimal) else repr(value)
            return f"({number})" if number.startswith("-") else number
        case datetime():
            zoned = "TIMESTAMPTZ" if value.tzinfo and dialect != "mysql" else "TIMESTAMP"
            return f"{'' if dialect == 'sqlite' else zoned} '{value.isoformat(' ')}'".lstrip()
        case date():
            return f"{'' if dialect == 'sqlite' else 'DATE'} '{value.isoformat()}'".lstrip()
        case str() if "\0" not in value:
            text = value.replace("\\", "\\\\") if dialect == "mysql" else value
            return "'" + text.replace("'", "''") + "'"
    raise InputError(
        f"{value!r:.60} cannot be a value in SQL. "
        "Use text, a finite number, a date, or a list of at least one of these."
    )
