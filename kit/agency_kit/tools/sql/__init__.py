"""Read-only SQL on SQLite, DuckDB, PostgreSQL and MySQL. docs/tools.md has the rules.

    @agent(tools=sql.TOOLS)
    def count_orders(shop: File | Database, day: date, ctx: Context) -> int:
        db = sql.open_source(shop, ctx)
        table = db.tables()[0]
        result = db.query(f"SELECT count(*) FROM {table.sql} WHERE day = :day", {"day": day})
        return result.rows[0][0]

Importing this package loads no driver.
"""

from agency_kit.tools.sql.asking import list_tables, run_query
from agency_kit.tools.sql.dialects import Dialect, Parameters, Value
from agency_kit.tools.sql.locations import is_database_file
from agency_kit.tools.sql.models import Field, ForeignKey, Relation, Result
from agency_kit.tools.sql.source import TOOLS, Source, open_source

__all__ = [
    "TOOLS",
    "Dialect",
    "Field",
    "ForeignKey",
    "Parameters",
    "Relation",
    "Result",
    "Source",
    "Value",
    "is_database_file",
    "list_tables",
    "open_source",
    "run_query",
]
