"""Schema discovery, by ordinary read-only queries on each database's catalog."""

from collections.abc import Callable
from typing import Any

from agency.errors import InputError
from agency_kit.tools.sql.dialects import Dialect, identifier, literal
from agency_kit.tools.sql.models import Field, ForeignKey, Relation

Ask = Callable[[str], list[tuple[Any, ...]]]

# Columns: schema (empty for the default one), table, is a view, rows, column, type, nullable.
# Keys, in column order: schema, table, key, column, and for a foreign key the schema, table and
# column that it refers to.
_POSTGRES_SCHEMA = "CASE WHEN pg_table_is_visible({0}.oid) THEN '' ELSE {1}.nspname END"
_QUERIES = {
    "postgresql": (
        f"""SELECT {_POSTGRES_SCHEMA.format("c", "n")}, relname, relkind IN ('v', 'm'),
            CASE WHEN reltuples >= 0 THEN reltuples::bigint END,
            attname, format_type(atttypid, atttypmod), NOT attnotnull
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
        WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition
            AND nspname !~ '^pg_' AND nspname <> 'information_schema'
            AND has_schema_privilege(n.oid, 'USAGE')
            AND has_column_privilege(c.oid, attnum, 'SELECT')
        ORDER BY 1, 2, attnum""",
        f"""SELECT {_POSTGRES_SCHEMA.format("c", "n")}, c.relname, conname, a.attname,
            {_POSTGRES_SCHEMA.format("f", "m")}, f.relname, b.attname
        FROM pg_constraint CROSS JOIN unnest(conkey, confkey) WITH ORDINALITY k(own, other, place)
        JOIN pg_class c ON c.oid = conrelid JOIN pg_namespace n ON n.oid = c.relnamespace
        JOIN pg_attribute a ON a.attrelid = conrelid AND a.attnum = own
        LEFT JOIN pg_class f ON f.oid = confrelid LEFT JOIN pg_namespace m ON m.oid = f.relnamespace
        LEFT JOIN pg_attribute b ON b.attrelid = confrelid AND b.attnum = other
        WHERE contype IN ('p', 'f') AND conparentid = 0 ORDER BY conname, place""",
    ),
    "mysql": (
        """SELECT '', t.table_name, table_type = 'VIEW', table_rows,
            column_name, column_type, is_nullable = 'YES'
        FROM information_schema.tables t JOIN information_schema.columns c
            ON CAST(c.table_name AS BINARY) = CAST(t.table_name AS BINARY)
        WHERE t.table_schema = database() AND c.table_schema = database()
        ORDER BY 2, ordinal_position""",
        """SELECT '', table_name, constraint_name, column_name,
            NULLIF(referenced_table_schema, database()), referenced_table_name,
            referenced_column_name
        FROM information_schema.key_column_usage WHERE table_schema = database()
            AND (constraint_name = 'PRIMARY' OR referenced_table_name IS NOT NULL)
        ORDER BY constraint_name, ordinal_position""",
    ),
    "duckdb": (
        """SELECT nullif(c.schema_name, 'main'), c.table_name, t.table_oid IS NULL, estimated_size,
            column_name, data_type, is_nullable
        FROM duckdb_columns() c LEFT JOIN duckdb_tables() t USING (database_name, table_oid)
        WHERE database_name = current_database() AND NOT c.internal
        ORDER BY 1 NULLS FIRST, 2, column_index""",
        """SELECT nullif(schema_name, 'main'), table_name, constraint_index,
            unnest(constraint_column_names), nullif(schema_name, 'main'), referenced_table,
            unnest(referenced_column_names)
        FROM duckdb_constraints() WHERE database_name = current_database()
            AND constraint_type IN ('PRIMARY KEY', 'FOREIGN KEY')""",
    ),
}
_SQLITE_KEYS = """
    SELECT '', m.name, 'primary', c.name, '', NULL, NULL, pk AS place
    FROM sqlite_master m, pragma_table_info(m.name) c WHERE m.rootpage AND m.type = 'table' AND pk
    UNION ALL
    SELECT '', m.name, id, k."from", '', coalesce(t.name, k."table"), coalesce(k."to",
        (SELECT name FROM pragma_table_info(k."table") WHERE pk = seq + 1), ''), seq
    FROM sqlite_master m, pragma_foreign_key_list(m.name) k
    LEFT JOIN sqlite_master t ON t.type = 'table' AND t.name = k."table" COLLATE NOCASE
    WHERE m.rootpage AND m.type = 'table' ORDER BY place"""


def discover(dialect: Dialect, ask: Ask) -> list[Relation]:
    if dialect == "sqlite":
        columns, keys = _sqlite_columns(ask), ask(_SQLITE_KEYS)
    else:
        columns, keys = map(ask, _QUERIES[dialect])
    relations: dict[str, Relation] = {}
    for schema, table, view, rows, column, kind, nullable in columns:
        if (name := _name(schema, table)) not in relations:
            relations[name] = Relation(
                name=name,
                sql=".".join(identifier(dialect, part) for part in (schema, table) if part),
                kind="view" if view else "table",
                columns=[],
                rows=rows,
            )
        relations[name].columns.append(Field(name=column, type=kind, nullable=nullable))
    foreign: dict[tuple[str, Any], ForeignKey] = {}
    for schema, table, key, column, other_schema, other, referred, *_ in keys:
        if (relation := relations.get(_name(schema, table))) is None:
            continue
        if other is None:
            relation.primary_key.append(column)
            continue
        if (found := foreign.get((relation.name, key))) is None:
            found = ForeignKey(columns=[], table=_name(other_schema, other), references=[])
            relation.foreign_keys.append(foreign.setdefault((relation.name, key), found))
        found.columns.append(column)
        found.references.append(referred)
    return list(relations.values())


def _name(schema: str | None, table: str) -> str:
    return f"{schema}.{table}" if schema else table


def _sqlite_columns(ask: Ask) -> list[tuple[Any, ...]]:
    columns = []
    for name, view in ask(r"""
        SELECT name, type = 'view' FROM sqlite_master
        WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name"""):
        rows = "NULL" if view else f"(SELECT count(*) FROM {identifier('sqlite', name)})"
        try:
            columns += ask(f"""
                SELECT '', {literal("sqlite", name)}, {view}, {rows}, name, type,
                    NOT ("notnull" OR pk)
                FROM pragma_table_xinfo({literal("sqlite", name)}) WHERE hidden <> 1""")
        except InputError as error:
            # A view of a dropped table, or a table that needs an extension, cannot be queried.
            if "no such" not in str(error):
                raise
    return columns
