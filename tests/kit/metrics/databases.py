"""Puts rows into files or a database, and gives the `Dataset` of a description written in full."""

import asyncio
import sqlite3
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal

import duckdb
import pytest
import yaml

from agency import Database, File
from agency_kit.dataset import Dataset, Description, Source, SourceColumn
from agency_kit.tables import Accounting, CleanOptions, clean_table, read_paths
from agency_kit.tools.sql.dialects import identifier, literal
from tests.kit.tools import servers

BACKENDS = ["duckdb", "sqlite", "postgresql", "mysql"]
_TYPES = {
    str: ("text", "VARCHAR(80)"),
    int: ("integer", "BIGINT"),
    Decimal: ("decimal", "DECIMAL(12, 2)"),
    bool: ("boolean", "BOOLEAN"),
    date: ("date", "DATE"),
    datetime: ("timestamp", "TIMESTAMP"),
}


@pytest.fixture(scope="session")
def mysql_url(tmp_path_factory):
    import pymysql

    with servers.mariadb(tmp_path_factory.mktemp("mariadb")) as port:
        with pymysql.connect(host="127.0.0.1", port=port, user="root") as db:
            db.cursor().execute("CREATE DATABASE metrics CHARACTER SET utf8mb4")
        yield f"mysql://root@127.0.0.1:{port}/metrics"


@pytest.fixture
def load(request, tmp_path):
    """`load(backend, description, {table: rows})`. A row is a dict; `columns` overrides fields."""

    def load(backend, description, tables, **columns):
        if isinstance(description, str):
            description = yaml.safe_load(description)
        description, prefix = Description.model_validate(description), f"t{uuid.uuid4().hex[:8]}"
        dialect = "duckdb" if backend == "files" else backend
        names = {name: identifier(dialect, f"{prefix} {name}") for name in tables}
        script = [s for name, rows in tables.items() for s in _sql(dialect, names[name], rows)]
        database, sources = _run(request, dialect, tmp_path / f"{prefix}.db", script), {}
        for name, rows in tables.items():
            described = [
                SourceColumn(name=c, **{"type": _TYPES[kind][0]} | columns.get(c, {}))
                for c, kind in _kinds(rows).items()
            ]
            place = {"database": database, "relation": names[name], "dialect": dialect}
            if backend == "files":
                place = {"file": _file(database, names[name], tmp_path / prefix / name)}
            sources[name] = Source(
                **place, columns=described, accounting=Accounting(used=len(rows))
            )
        used = {n: sources[t.source[0] if t.source else n] for n, t in description.tables.items()}
        return Dataset(description=description, sources=used)

    return load


def _kinds(rows):
    return {c: next(type(row[c]) for row in rows if row[c] is not None) for c in rows[0]}


def _sql(dialect, name, rows):
    types = (f"{identifier(dialect, c)} {_TYPES[kind][1]}" for c, kind in _kinds(rows).items())
    create = f"CREATE TABLE {name} ({', '.join(types)})"
    values = ", ".join(literal(dialect, list(row.values())) for row in rows)
    create = create.replace("TIMESTAMP", "DATETIME") if dialect == "mysql" else create
    return [create, f"INSERT INTO {name} VALUES {values}"]


def _run(request, dialect, path, script):
    if dialect in ("sqlite", "duckdb"):
        with closing((sqlite3 if dialect == "sqlite" else duckdb).connect(path)) as db:
            for statement in script:
                db.execute(statement)
            db.commit()
        return File.from_path(path)
    if dialect == "mysql":
        import pymysql

        url = request.getfixturevalue("mysql_url")
        address = {"host": "127.0.0.1", "port": int(url.split(":")[2].split("/")[0])}
        with pymysql.connect(**address, user="root", database="metrics", autocommit=True) as db:
            for statement in script:
                db.cursor().execute(statement)
        return Database(database=url)
    import asyncpg

    async def fill():
        db = await asyncpg.connect(url)
        await db.execute(";".join(script))
        await db.close()

    url = request.getfixturevalue("postgres").url
    with ThreadPoolExecutor() as thread:
        thread.submit(asyncio.run, fill()).result()
    return Database(database=url)


def _file(database, relation, folder):
    folder.mkdir(parents=True)
    path = folder / f"{folder.name}.parquet"
    with duckdb.connect(database.path) as db:
        db.execute(f"COPY {relation} TO '{path}'")
    return clean_table(read_paths([path], folder), folder, CleanOptions(duplicates="keep"))
