"""The SQL tool as agents."""

from agency import Context, Database, File, Table, agent
from agency_kit.tables import parquet_sql, session
from agency_kit.tables.clean.rules import is_numeric
from agency_kit.tables.writing import text_table
from agency_kit.tools import sql
from agency_teams.tools.saving import CsvName, deliver_csv

_Value = str | bool | int | float | None
_MOST_IN_CSV = 1_000_000
_SHOWN = 20


class Rows(Table):
    """`details` is its first rows as text, for the terminal."""

    details: str = ""


@agent(role="sql", examples=["show the database schema", "查看数据库结构"], tools=sql.TOOLS)
def describe_database(database: File | Database, ctx: Context) -> list[sql.Relation]:
    """List a database's schema."""
    return sql.open_source(database, ctx).tables()


@agent(role="sql", examples=["run this SQL query", "执行SQL"], tools=sql.TOOLS)
def run_sql(
    database: File | Database,
    query: str,
    ctx: Context,
    parameters: dict[str, _Value | list[_Value]] | None = None,
    save_as: CsvName | None = None,
) -> Rows:
    """Run read-only SQL."""
    # Just short of the task's timeout, which would retry it.
    seconds = 0.9 * ctx.message.timeout_ms / 1000
    table = sql.open_source(database, ctx).table(query, parameters, seconds=seconds)
    if save_as or table.rows <= _MOST_IN_CSV:
        deliver_csv(table, save_as or "rows.csv", ctx)
    else:
        ctx.deliver(table.name, table)
    fields = {"summary": table.summary, "rows": table.rows, "columns": table.columns}
    return table.described_as(Rows, name=table.name, details=_first_rows(table), **fields)


def _first_rows(table: Table) -> str:
    with session() as db:
        query = f"SELECT COLUMNS(*)::VARCHAR FROM {parquet_sql(table.path)} LIMIT {_SHOWN}"
        rows = [[cell or "" for cell in row] for row in db.execute(query).fetchall()]
    numeric = [i for i, column in enumerate(table.columns) if is_numeric(column.type)]
    lines = text_table([column.name for column in table.columns], rows, numeric)
    count = f"{table.rows:,} row{'s' * (table.rows != 1)}"
    return "\n".join(
        [*lines, count + f", of which these are the first {_SHOWN}" * (table.rows > _SHOWN)]
    )
