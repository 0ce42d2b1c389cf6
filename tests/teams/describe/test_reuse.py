"""A description is made once for the same data, and never outlives it."""

import sqlite3
from contextlib import closing
from pathlib import Path

from agency_teams.describe import describe_dataset
from tests.plans import plan, task

SALES = "Date,Country,Revenue,Profit\n01/02/2024,France,100,7\n03/04/2024,Spain,40,9\n"


async def describing(mesh, goal="", **submission):
    """Whether the description was reused, and what it is."""
    run = await mesh.run(goal, plan=plan(task(describe_dataset)), **submission)
    assert run.state == "done", run.error or run.waiting
    described = run.task("describe_dataset")
    return described.meta.get("cached", False), described.output


async def test_only_the_same_file_with_the_same_parameters_and_answers_is_not_read_again(host):
    mesh, sales, given = await host(describe_dataset), Path("sales.csv"), Path("dataset.yaml")
    sales.write_text(SALES)
    asking = await mesh.run("Look", plan=plan(task(describe_dataset)), inputs=[sales])
    await mesh.answer(asking.run_id, "day-first")
    first = (await mesh.wait(asking.run_id)).task("describe_dataset").output
    assert await describing(mesh, "A follow-up", after="last") == (True, first)
    answered = {"inputs": [sales], "params": {"answer.date_order": "day-first"}}
    assert await describing(mesh, "Another question", **answered) == (True, first)

    _, other = await describing(mesh, after="last", params={"answer.date_order": "month-first"})
    assert other["options"]["date_order"] == "month-first"
    _, other = await describing(mesh, after="last", params={"measure": "Profit"})
    assert next(iter(other["description"]["metrics"])) == "profit"
    for month in 4, 7:
        given.write_text(f"calendar: {{year_starts: {month}}}")
        _, other = await describing(mesh, after="last", inputs={"dataset": given})
        assert other["description"]["calendar"]["year_starts"] == month
    sales.write_text(SALES + "05/06/2024,Italy,1,1\n")
    _, other = await describing(mesh, **answered)
    assert other["sources"]["sales"]["accounting"]["used"] == 3


async def test_a_database_is_described_anew(host):
    mesh, counts = await host(describe_dataset), []
    with closing(sqlite3.connect("shop.db", isolation_level=None)) as db:
        db.execute("CREATE TABLE sales (day DATE, revenue REAL)")
        for day in "2024-01-01", "2024-01-02":
            db.execute("INSERT INTO sales VALUES (?, 5)", [day])
            _, described = await describing(mesh, inputs=[f"sqlite:///{Path('shop.db').resolve()}"])
            counts.append(described["sources"]["sales"]["accounting"]["used"])
    assert counts == [1, 2]
