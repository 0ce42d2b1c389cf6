import asyncio
import socket
import sqlite3
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from agency import Database, File
from cluster.fixtures import running
from cluster.stores import Postgres
from tests.kit.tools import servers
from tests.kit.tools.fixtures import configure, mailbox, site, stranger  # noqa: F401

SHOP = [
    "CREATE TABLE customers (id INTEGER PRIMARY KEY, name VARCHAR(200) NOT NULL)",
    """CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER, day DATE,
        amount DECIMAL(10, 2), FOREIGN KEY (customer) REFERENCES customers (id))""",
    "CREATE VIEW large AS SELECT id FROM orders WHERE amount > 15",
    "INSERT INTO customers VALUES (1, 'O''Neil'), (2, '管理层')",
    """INSERT INTO orders VALUES
        (1, 1, '2024-03-04', 10.50), (2, 2, '2024-03-05', 20.25), (3, 2, '2024-03-05', NULL)""",
]


@pytest.fixture(scope="session")
def sqlite_shop(tmp_path_factory):
    path = tmp_path_factory.mktemp("sqlite") / "shop?#.db"
    with closing(sqlite3.connect(path)) as db:
        db.executescript(";".join(SHOP))
    return File.from_path(path)


@pytest.fixture(scope="session")
def duckdb_shop(tmp_path_factory):
    import duckdb

    path = tmp_path_factory.mktemp("duckdb") / "shop.duckdb"
    with duckdb.connect(path) as db:
        db.execute(";".join(SHOP))
    return File.from_path(path)


@pytest.fixture(scope="session")
def postgresql_shop():
    """Its account is a superuser, so no grant hides a missing guard."""
    import asyncpg

    async def fill(url):
        db = await asyncpg.connect(url)
        await db.execute(";".join([*SHOP, "ANALYZE"]))
        await db.close()

    with running("postgres", Postgres) as server:
        with ThreadPoolExecutor() as thread:  # the test that first asks for it may be async
            thread.submit(asyncio.run, fill(server.url)).result()
        yield Database(database=server.url)


@pytest.fixture(scope="session")
def mysql_shop(tmp_path_factory):
    """Its account has every privilege, and the password `s3cr/et`."""
    import pymysql

    with servers.mariadb(tmp_path_factory.mktemp("mariadb")) as port:
        with pymysql.connect(host="127.0.0.1", port=port, user="root", autocommit=True) as db:
            setup = ["CREATE DATABASE shop CHARACTER SET utf8mb4", "USE shop", *SHOP]
            grant = "GRANT ALL ON *.* TO clerk@'127.0.0.1' IDENTIFIED BY 's3cr/et'"
            for statement in [*setup, grant, "ANALYZE TABLE orders"]:
                db.cursor().execute(statement)
        yield Database(database=f"mysql://clerk:s3cr%2Fet@127.0.0.1:{port}/shop")


@pytest.fixture(params=["sqlite", "duckdb", "postgresql", "mysql"])
def shop(request):
    return request.getfixturevalue(f"{request.param}_shop")


@pytest.fixture
def closed_port():
    """A port that the test holds and does not listen on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture
def open_folder():
    """Holds note.txt. A server under another account can read and write there too."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        (folder / "note.txt").write_text("private")
        yield folder
