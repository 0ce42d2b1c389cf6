"""The SQL tool as agents."""

from agency import Context, Database, File, Table, agent
from agency_kit.tools import sql
from agency_teams.tools.saving import CsvName, deliver_csv

_Value = str | bool | int | float | None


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
) -> Table:
    """Run read-only SQL."""
    # Just short of the task's timeout, which could not stop the query and would retry it.
    seconds = 0.9 * ctx.message.timeout_ms / 1000
    table = sql.open_source(database, ctx).table(query, parameters, seconds=seconds)
    if save_as:
        deliver_csv(table, save_as, ctx)
    return table
