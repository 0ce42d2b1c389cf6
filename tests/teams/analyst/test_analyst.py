"""The analyst on a mesh. tests/kit/questions has the wordings."""

import csv
import shlex
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import yaml

import agency
from agency.testing import FakeModel, run_team
from agency_cli.commands.runs.demo import write_demo
from agency_kit.metrics import Engine
from agency_teams.analyst import answer_question
from agency_teams.audit import audit_report
from agency_teams.describe import describe_dataset

SALES = """Date,Order ID,Customer,Country,Category,Revenue
2023-03-01,A1,Ann,United Kingdom,Tea,100
2023-11-20,A2,Bo,France,Tea,40
2024-01-02,A3,Ann,United Kingdom,Cups,60
2024-05-02,A4,Cy,Germany,Tea,25.5
2024-12-30,A5,=Di(),France,Cups,60
"""
TEAM = [describe_dataset, answer_question, audit_report]


@pytest.fixture(autouse=True)
def sales():
    Path("sales.csv").write_text(SALES)
    return Path("sales.csv")


def table(folder, name="answer.csv"):
    with Path(folder, name).open(encoding="utf-8-sig", newline="") as file:
        return [[cell.removesuffix(".0") for cell in row] for row in csv.reader(file)][1:]


def answer(run):
    assert run.state == "done", run.error or run.waiting
    return {file.name: file for file in run.message.files}


async def test_a_question_a_follow_up_and_the_saved_query_on_newer_data(sales):
    async with agency.connect() as mesh:
        run = await mesh.run("Top 2 countries by revenue", inputs=[sales], out="first")
        assert table("first") == [["United Kingdom", "160"], ["France", "100"]]
        output = await mesh.output(run, "answer_question")
        assert output["summary"].startswith("United Kingdom has the highest revenue, at 160")
        assert "Read as: Revenue by Country, the top 2." in output["details"]
        assert "SELECT" in Path("first/report.md").read_text()

        run = await mesh.run("And only Tea?", after=run.run_id, out="second")
        assert table("second") == [["United Kingdom", "100"], ["France", "40"]]

        sales.write_text(SALES + "2024-12-31,A6,Ed,Spain,Tea,500\n")
        inputs = [("", sales), ("query", Path("second/query.yaml"))]
        answer(await mesh.run("The same as before", inputs=inputs, out="third"))
        assert table("third") == [["Spain", "500"], ["United Kingdom", "100"]]


async def test_a_name_is_asked_once_and_kept_in_the_description(sales):
    goal = "Revenue by country excluding the UK"
    async with agency.connect() as mesh:
        run = await mesh.run(goal, inputs=[sales], out="first")
        assert (run.state, run.waiting[0].options[0]) == ("blocked", "UK means United Kingdom")
        assert not Path("first/answer.csv").exists()
        await mesh.answer(run.run_id, "UK means United Kingdom")
        await mesh.save(await mesh.wait(run.run_id), "first")
        assert table("first") == [["France", "100"], ["Germany", "25.5"]]
        described = yaml.safe_load(Path("first/dataset.yaml").read_text())
        assert described["dimensions"]["country"]["values"] == {"United Kingdom": ["UK"]}

        inputs = [("", sales), ("dataset", Path("first/dataset.yaml"))]
        answer(await mesh.run("Average revenue in the UK", inputs=inputs, out="second"))
        assert table("second") == [["80"]]


async def test_what_the_data_lacks_is_named_and_gets_no_answer(sales):
    async with agency.connect() as mesh:
        run = await mesh.run("Revenue in the Shoes category", inputs=[sales], out="out")
    assert run.state == "failed" and not Path("out/answer.csv").exists()
    assert '"Shoes"' in run.error and "Cups and Tea" in run.error


async def test_each_question_of_a_goal_gets_a_section_and_a_tie_is_told(sales):
    goal = "各国家的销售额是多少？哪个客户的Cups销售额最高？"
    async with agency.connect() as mesh:
        answer(await mesh.run(goal, inputs=[sales], out="out"))
    assert len(table("out")) == 3 and table("out", "answer-2.csv") == [["'=Di()", "60"]]
    report = Path("out/report.md").read_text(encoding="utf-8")
    assert report.count("理解为") == 2 and "下一名与所列最后一名的数值相同" in report


async def asked(goal, *replies):
    model = FakeModel(list(replies))
    return await run_team(TEAM, goal, inputs=Path("sales.csv"), model=model, out="out"), model


LAPSED = "Which customers have lapsed since 2023?"
AS_SQL = {"verdict": "sql", "reading": "Customers of 2023 but not of 2024", "columns": ["Customer"]}


def written(test):
    sql = f"SELECT Customer FROM sales GROUP BY 1 HAVING {test}"
    return {"sql": sql, "words": [{"text": "lapsed", "part": "filter", "name": test}]}


async def test_sql_that_is_written_twice_is_cross_checked_and_never_called_audited():
    twice = written("year(max(Date)) = 2023"), written("max(Date) < DATE '2024-01-01'")
    run, model = await asked(LAPSED, AS_SQL, *twice)
    answer(run)
    assert table("out") == [["Bo"]]
    report = Path("out/report.md").read_text()
    assert "Cross-checked" in report and "audited" not in report.lower()
    assert "year(max(Date))" in report and "year(max(Date))" not in model.prompts[2]
    assert not any("25.5" in prompt for prompt in model.prompts)


async def test_sql_whose_two_results_differ_gives_no_answer():
    twice = written("year(max(Date)) = 2023"), written("year(min(Date)) = 2023")
    run, _ = await asked(LAPSED, AS_SQL, *twice)
    assert run.state == "failed" and "different results" in run.error


async def test_a_models_query_sets_the_answer_and_is_audited():
    query = {"metrics": ["revenue"], "filters": [{"column": "category", "values": ["Tea"]}]}
    words = [{"text": "茶叶", "part": "filter", "name": "category"}]
    run, _ = await asked(
        "茶叶的销售额是多少？", {"verdict": "query", "query": query, "words": words}
    )
    answer(run)
    assert table("out") == [["165.5"]]
    assert "“茶叶”按“Tea”理解" in Path("out/report.md").read_text(encoding="utf-8")


async def test_a_model_that_drops_a_filter_fails_and_the_run_says_so():
    words = [{"text": "wholesale", "part": "wording"}]
    dropped = {"verdict": "query", "query": {"metrics": ["revenue"]}, "words": words}
    run, _ = await asked("What is our wholesale revenue?", dropped, dropped, dropped)
    assert run.state == "failed" and not Path("out/answer.csv").exists()
    assert "The model could not read the question" in run.error and '"wholesale"' in run.error


def test_the_demo_data_never_replaces_a_users_file(sales, capsys):
    with pytest.raises(agency.InputError, match="exists already"):
        write_demo(sales)
    assert sales.read_text() == SALES
    assert write_demo(Path("my data.csv")) == write_demo(Path("my data.csv")) == 0
    assert shlex.split(capsys.readouterr().out.splitlines()[-1])[-1] == "my data.csv"


async def test_a_follow_up_on_a_file_lists_no_members_again_and_one_on_a_database_sees_new_rows(
    sales, monkeypatch
):
    listed, members = [], Engine.members
    monkeypatch.setattr(Engine, "members", lambda *a, **k: listed.append(a) or members(*a, **k))
    async with agency.connect() as mesh:
        answer(await mesh.run("Revenue by country", inputs=[sales]))
        listed.clear()
        answer(await mesh.run("And only Tea?", after="last"))
        assert listed == []

        with closing(sqlite3.connect("shop.db", isolation_level=None)) as db:
            db.execute("CREATE TABLE sales (day DATE, country TEXT, revenue REAL)")
            db.execute("INSERT INTO sales VALUES ('2024-01-01', 'France', 5)")
            url = f"sqlite:///{Path('shop.db').resolve()}"
            answer(await mesh.run("Revenue by country", inputs=[url]))
            db.execute("UPDATE sales SET country = 'Spain', revenue = 7")
        answer(await mesh.run("And only Spain?", after="last", out="later"))
        assert table("later")[0][-1] == "7"


async def test_a_name_that_one_run_learnt_is_unknown_to_the_next(sales):
    goal = "Revenue by country excluding the UK"
    async with agency.connect() as mesh:
        run = await mesh.run(goal, inputs=[sales])
        await mesh.answer(run.run_id, "UK means United Kingdom")
        answer(await mesh.wait(run.run_id))
        assert (await mesh.run(goal, inputs=[sales])).state == "blocked"
