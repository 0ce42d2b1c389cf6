"""How long a large database takes to describe: 200 tables and 50 million rows.

python bench/datasets.py FOLDER [sqlite|duckdb] [ROWS]
"""

import sqlite3
import sys
import time
from pathlib import Path

import duckdb

from agency_kit.dataset import dataset_yaml, describe_paths

TABLES = 200


def statements(rows: int) -> list[str]:
    """A shop with three fifths of the rows, and the rest in other tables. `n` counts from 1."""
    made = {
        "orders (id INTEGER PRIMARY KEY, created_at TEXT, customer_id INTEGER, status TEXT)": (
            rows // 5,
            "i, '2024-0' || (1 + i % 9) || '-1' || (i % 10), 1 + i % 1000, "
            "CASE WHEN i % 50 = 0 THEN 'cancelled' ELSE 'paid' END",
        ),
        "order_lines (order_id INTEGER, product_id INTEGER, quantity INTEGER, price REAL)": (
            2 * rows // 5,
            f"1 + i % {rows // 5}, 1 + i % 500, 1 + i % 7, 1.5 + i % 500",
        ),
        "customers (id INTEGER PRIMARY KEY, name TEXT)": (1000, "i, 'Customer ' || i"),
        "products (id INTEGER PRIMARY KEY, name TEXT)": (500, "i, 'Product ' || i"),
    }
    others = TABLES - len(made)
    for number in range(others):
        made[f"other_{number} (id INTEGER, size INTEGER)"] = (2 * rows // 5 // others, "i, i % 99")
    return [
        f"CREATE TABLE {table}; INSERT INTO {table.split()[0]} SELECT {cells} FROM n({count})"
        for table, (count, cells) in made.items()
    ]


def make(path: Path, rows: int) -> None:
    if path.suffix == ".duckdb":
        with duckdb.connect(path) as duck:
            duck.execute("CREATE MACRO n(last) AS TABLE FROM range(1, last + 1) AS numbers(i)")
            for statement in statements(rows):
                duck.execute(statement.replace(" PRIMARY KEY", ""))
        return
    numbers = (
        "(WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c) SELECT i FROM c LIMIT "
    )
    db = sqlite3.connect(path)
    for statement in statements(rows):
        db.executescript(statement.replace("FROM n(", f"FROM {numbers}"))
    db.close()


def main() -> None:
    folder, kind, rows = Path(sys.argv[1]), [*sys.argv, "sqlite"][2], [*sys.argv[3:], "50000000"][0]
    if not (path := folder / f"shop-{rows}.{kind}").exists():
        make(path, int(rows))
    started = time.process_time()
    dataset = describe_paths([path], folder / "work")
    seconds = time.process_time() - started
    print(dataset_yaml(dataset))
    copied = len(list((folder / "work").rglob("*.parquet")))
    print(f"{seconds:.1f} CPU seconds, {copied} tables copied")


if __name__ == "__main__":
    main()
