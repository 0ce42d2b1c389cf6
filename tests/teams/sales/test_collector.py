import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from agency import TaskError
from agency.testing import run_agent
from agency_teams.sales.collector import collect_sales


@pytest.fixture
def exports(tmp_path):
    (tmp_path / "a.csv").write_text("Date,Sales\n2024-01-05,1\n2024-01-06,2\n")
    (tmp_path / "b.csv").write_text("Date;Sales\n2024-01-06;2\n2024-01-07;3\n")
    return [tmp_path / "a.csv", tmp_path / "b.csv"]


async def test_files_become_one_table_with_statistics(exports):
    raw = await run_agent(collect_sales, files=exports, overlap="keep")
    assert [source.name for source in raw.sources] == ["a.csv", "b.csv"]
    assert [(c.name, c.distinct) for c in raw.table.columns] == [("Date", 3), ("Sales", 3)]
    assert raw.table.rows == 4


async def test_overlapping_exports_wait_for_an_answer(exports):
    with pytest.raises(TaskError, match=r"b\.csv overlaps a\.csv"):
        await run_agent(collect_sales, files=exports)
    raw = await run_agent(collect_sales, files=exports, answers={"overlap": "drop"})
    assert (raw.table.rows, raw.options.overlap) == (3, "drop")


async def test_a_file_with_no_header_fails_with_its_cause(tmp_path):
    (tmp_path / "a.csv").write_text("2024-01-05,1\n2024-01-06,2\n")
    with pytest.raises(TaskError, match=r"a\.csv has no header"):
        await run_agent(collect_sales, files=[tmp_path / "a.csv"])


@pytest.fixture
def shop(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as db:
        db.executescript("""
            CREATE TABLE staff (name TEXT, birth_date TEXT); INSERT INTO staff VALUES ('A', '1990');
            CREATE TABLE invoices (invoice_date TEXT, total REAL);
            INSERT INTO invoices VALUES ('2024-01-05', 1.5), ('2024-01-06', 2)""")
    return tmp_path / "shop.db"


async def test_a_database_gives_its_one_table_with_dates_and_amounts(shop, host):
    Path("agency.yaml").write_text(f"connections: {{shop: 'sqlite:///{shop}'}}")
    mesh, plan = await host(collect_sales), {"tasks": [{"id": "t", "capability": "collect_sales"}]}
    for source in (str(shop), f"sqlite:///{shop}", "@shop"):
        raw = (await mesh.run(plan=plan, inputs=source)).task("t").output
        assert raw["sources"][0]["name"].endswith(" (invoices)")
        assert [(c["name"], c["max"]) for c in raw["table"]["columns"]][1] == ("total", "2.0")


async def test_a_table_of_a_database_can_be_named(shop):
    with closing(sqlite3.connect(shop)) as db:
        db.executescript("CREATE TABLE web AS SELECT * FROM invoices LIMIT 1")
    assert (await run_agent(collect_sales, files=[shop], table="WEB")).table.rows == 1
