import sqlite3
from contextlib import closing
from pathlib import Path


def test_sql_shows_its_rows_and_delivers_them(agency):
    with closing(sqlite3.connect("shop.db")) as db:
        db.executescript("CREATE TABLE t AS SELECT '茶' || char(27) AS name, -2 AS n")
    done = agency(
        "run", "Run this SQL query", "-i", "shop.db", "-p", "query=SELECT * FROM t", "--out", "out"
    )
    assert [line.split() for line in done.out.splitlines() if "茶" in line] == [["茶", "-2"]]
    assert Path("out/rows.csv").read_text().endswith(",-2\n")
