"""DuckDB files. An open one locks out its writers, so they are not pooled."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import duckdb

from agency_kit.tables import literal
from agency_kit.tools.sql.driver import BATCH_ROWS, Cursor, Limit, rejected, shut_out, too_slow
from agency_kit.tools.sql.locations import Location

_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "allow_persistent_secrets": False,
    "python_enable_replacements": False,
    "memory_limit": "600MB",
}


@contextmanager
def run(location: Location, query: str, limit: Limit) -> Iterator[Cursor]:
    with (
        tempfile.TemporaryDirectory(prefix="agency-spill-") as spill,
        duckdb.connect(config={**_CONFIG, "temp_directory": spill}) as db,
    ):
        try:
            db.execute(f"""
                ATTACH {literal(location.path)} AS source (TYPE duckdb, READ_ONLY); USE source;
                SET TimeZone = 'UTC'; SET enable_progress_bar = false;
                SET enable_external_access = false; SET lock_configuration = true""")
        except duckdb.Error as error:
            raise shut_out(location, error) from None
        try:
            if [s.type for s in db.extract_statements(query)] != [duckdb.StatementType.SELECT]:
                raise rejected(location, "it is not a SELECT")
            with limit.enforced(db.interrupt):
                yield _cursor(db, query)
        except duckdb.Error as error:
            if limit.reached() or isinstance(error, duckdb.InterruptException):
                raise too_slow(location, limit) from None
            raise rejected(location, error) from None


def _cursor(db: duckdb.DuckDBPyConnection, query: str) -> Cursor:
    names = [column[0] for column in db.execute(query).description]
    return Cursor(names, lambda: db.fetchmany(BATCH_ROWS))
