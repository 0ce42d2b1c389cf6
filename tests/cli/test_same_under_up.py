"""A command means the same with and without `agency up`, or is refused."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import pytest
import yaml

COUNT = "SELECT count(*) AS n FROM orders"
TEAM = f'''
from agency import Database, File, agent
from agency_kit.tools import sql


@agent(tools=sql.TOOLS)
def count(source: File | Database) -> int:
    return sql.open_source(source).query("{COUNT}").rows[0][0]
'''
PLAN = "--plan", "plan.yaml", "--json"


def shop(path, orders):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("CREATE TABLE orders (id)")
        db.executemany("INSERT INTO orders VALUES (?)", [(n,) for n in range(orders)])


@pytest.fixture
def up(spawn, tmp_path):
    """It runs in another folder, which has a shop.db of its own with one order."""
    (there := tmp_path / "there").mkdir()
    shop(there / "shop.db", 1)
    (there / "agency.yaml").write_text("connections: {shop: 'sqlite:///shop.db'}")
    (there / "counting.py").write_text(TEAM)
    Path("plan.yaml").write_text("tasks: [{id: count, capability: count}]")
    process = spawn("up", "--agents", "counting.py", "--json", cwd=there)
    return json.loads(process.stdout.readline())


def test_an_input_is_the_commands_own_and_includes_its_write_ahead_log(agency, up):
    shop("shop.db", 2)
    assert agency("run", *PLAN, "-i", "sqlite:///shop.db").output("count") == 2
    assert agency("run", *PLAN, "-i", "@shop").output("count") == 1  # it has no settings of its own

    with closing(sqlite3.connect("shop.db", isolation_level=None)) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        writer.execute("INSERT INTO orders VALUES (3)")
        assert agency("run", *PLAN, "-i", "shop.db").output("count") == 3

    with duckdb.connect("shop.duckdb") as writer:
        writer.execute("CREATE TABLE orders AS FROM range(3); CHECKPOINT")
        writer.execute("INSERT INTO orders VALUES (4)")
        assert Path("shop.duckdb.wal").stat().st_size
        assert agency("run", *PLAN, "-i", "shop.duckdb").output("count") == 4


def test_settings_that_differ_are_refused_by_name(agency, up, monkeypatch):
    same = {"connections": {"shop": "sqlite:///shop.db"}}
    Path("agency.yaml").write_text(yaml.safe_dump(same))
    refused = agency("run", *PLAN, "-i", "@shop")
    assert refused.status == 2
    assert "differ from this command's in `connections`." in refused.err

    monkeypatch.setenv("AGENCY_CONFIG", str(Path("private.yaml").absolute()))
    Path("private.yaml").write_text(yaml.safe_dump(same | {"models": {"cell_values": False}}))
    Path("plan.yaml").rename("there/plan.yaml")
    monkeypatch.chdir("there")
    assert "differ from this command's in `models`." in agency("run", *PLAN, "-i", "@shop").err
    assert agency("runs", "--json").json == []

    monkeypatch.delenv("AGENCY_CONFIG")
    assert agency("run", *PLAN, "-i", "@shop").output("count") == 1
