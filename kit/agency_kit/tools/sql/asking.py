"""Tools for a model. They read the one database among the agent's inputs, and no other."""

from pydantic import TypeAdapter, ValidationError

from agency import Context, Database, File, payloads, tool
from agency.errors import InputError
from agency_kit.tools.sql.locations import is_database_file
from agency_kit.tools.sql.models import Relation, Result
from agency_kit.tools.sql.source import QUOTA, Source, open_source

_ROWS = 200
_CHARACTERS = 50_000


def _own_source(ctx: Context) -> Source:
    reader, found = TypeAdapter[File | Database](File | Database), []
    for value in payloads.loads(ctx.message.input or b"{}").values():
        try:
            given = reader.validate_python(value)
        except ValidationError:
            continue
        if isinstance(given, File):
            ctx.wait(ctx.workspace.fetch(given))
        if isinstance(given, Database) or is_database_file(given):
            found.append(given)
    if len(found) != 1:
        raise InputError(f"{ctx.spec.name} has {len(found)} database inputs. Give it exactly one.")
    return open_source(found[0], ctx, metered=False)


@tool(quota=QUOTA)
def list_tables(ctx: Context) -> dict[str, str | list[Relation]]:
    """Get the database's SQL dialect, and its tables with their columns and keys."""
    source = _own_source(ctx)
    return {"dialect": source.dialect, "tables": source.tables()}


@tool(quota=QUOTA)
def run_query(query: str, ctx: Context) -> Result:
    """Run one read-only SELECT that gives at most 200 rows. Aggregate in the query."""
    result = _own_source(ctx).query(query, max_rows=_ROWS)
    if len(repr(result.rows)) > _CHARACTERS:
        raise InputError(f"The rows are past {_CHARACTERS:,} characters. Select less.")
    return result
