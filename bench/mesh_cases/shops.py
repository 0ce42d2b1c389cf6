"""A seeded shop of four related tables, saved in each kind of database."""

import random
import sqlite3
import sys
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from urllib.parse import urlsplit

import asyncpg
import duckdb
import pymysql

from sales_files import FINISHES, GOODS, REGIONS, save, text_file

sys.path.append(str(Path(__file__).resolve().parents[2]))

from cluster.processes import HOST
from cluster.stores import Postgres
from tests.kit.tools.servers import mariadb

_COLUMNS = {
    "customers": "customer_id INTEGER PRIMARY KEY, name TEXT, region TEXT",
    "products": "product_id INTEGER PRIMARY KEY, name TEXT, category TEXT",
    "orders": "order_id INTEGER PRIMARY KEY, customer_id INTEGER, order_date DATE",
    "order_lines": "order_id INTEGER, product_id INTEGER, quantity INTEGER, amount DECIMAL(9, 2)",
}
_CREATE = [f"DROP TABLE IF EXISTS {name}" for name in _COLUMNS]
_CREATE += [f"CREATE TABLE {name} ({columns})" for name, columns in _COLUMNS.items()]


@dataclass(frozen=True)
class Shop:
    tables: dict[str, list[tuple[object, ...]]]

    @classmethod
    def of(cls, lines: int, seed: int) -> "Shop":
        draw, orders, first = random.Random(seed), lines // 3, date(2022, 1, 1)
        customers = [(n, f"Customer {n}", draw.choice(REGIONS)) for n in range(1, orders // 5)]
        products = [(f"{finish} {good}", good) for finish in FINISHES for good in GOODS]
        tables = {
            "customers": customers,
            "products": [(n, *product) for n, product in enumerate(products, 1)],
            "orders": [
                (n + 1, draw.choice(customers)[0], first + timedelta(n * 1096 // orders))
                for n in range(orders)
            ],
            "order_lines": [
                (1 + n * orders // lines, draw.randint(1, len(products)), quantity, amount)
                for n in range(lines)
                for quantity in [draw.randint(1, 12)]
                for amount in [Decimal(quantity * draw.randrange(199, 40_000)).scaleb(-2)]
            ],
        }
        return cls(tables)

    def revenue_by_region(self) -> dict[str, Decimal]:
        regions = {key: region for key, _, region in self.tables["customers"]}
        buyers = {key: customer for key, customer, _ in self.tables["orders"]}
        totals = Counter()
        for order, _, _, amount in self.tables["order_lines"]:
            totals[regions[buyers[order]]] += amount
        return dict(totals)

    def _inserts(self, mark: str) -> list[tuple[str, list[tuple[object, ...]]]]:
        return [
            (f"INSERT INTO {name} VALUES ({', '.join([mark] * len(rows[0]))})", rows)
            for name, rows in self.tables.items()
        ]

    def as_sqlite(self, folder: Path) -> Path:
        with closing(sqlite3.connect(path := folder / "shop.db")) as db, db:
            db.executescript(";".join(_CREATE))
            for insert, rows in self._inserts("?"):
                db.executemany(insert, (tuple(map(str, row)) for row in rows))
        return path

    def as_duckdb(self, folder: Path) -> Path:
        with duckdb.connect(path := folder / "shop.duckdb") as db:
            db.execute(";".join(_CREATE))
            for name, rows in self.tables.items():
                save(text_file(file := folder / f"{name}.csv"), rows)
                db.execute(f"COPY {name} FROM '{file}' (HEADER false)")
        return path

    async def into(self, url: str) -> None:
        if url.startswith("mysql"):
            with _mariadb(urlsplit(url).port, "shop") as db, db.cursor() as cursor:
                for statement in _CREATE:
                    cursor.execute(statement)
                for insert, rows in self._inserts("%s"):
                    cursor.executemany(insert, rows)
                cursor.execute(f"ANALYZE TABLE {', '.join(self.tables)}")
            return
        db = await asyncpg.connect(url)
        await db.execute(";".join(_CREATE))
        for name, rows in self.tables.items():
            await db.copy_records_to_table(name, records=rows)
        await db.execute("ANALYZE")
        await db.close()


def _mariadb(port: int, database: str | None = None) -> pymysql.Connection:
    return pymysql.connect(host=HOST, port=port, user="root", database=database, autocommit=True)


@asynccontextmanager
async def servers(folder: Path) -> AsyncIterator[dict[str, str]]:
    """The URL of an empty database on each kind of server."""
    folder.chmod(0o755)  # PostgreSQL may run as another user
    (own := folder / "mariadb").mkdir()
    with Postgres(folder) as postgres, mariadb(own) as port:
        with _mariadb(port) as db:
            db.query("CREATE DATABASE shop")
        yield {"PostgreSQL": postgres.url, "MariaDB": f"mysql://root@{HOST}:{port}/shop"}
