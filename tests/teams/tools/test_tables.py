from decimal import Decimal

import duckdb

from agency import Table, agent
from agency.testing import run_team


@agent(examples=["add up the sales amounts"])
def add_amounts(table: Table) -> Decimal:
    """Add up a table's amounts."""
    return duckdb.read_parquet(str(table.path)).sum("amount").fetchall()[0][0]


async def test_an_agent_that_takes_a_table_gets_the_users_file_typed(tmp_path):
    (path := tmp_path / "in.csv").write_text("Export\n\nitem;amount\ntea;1.234,50\ntea;0,25\n")
    run = await run_team([add_amounts], "add up the sales amounts", inputs=path, installed=True)
    assert run.state == "done", run.error or run.waiting[0].question
    assert [task.capability for task in run.tasks] == ["as_parquet", "add_amounts"]
    assert Decimal(run.tasks[-1].output) == Decimal("1234.75")
