import asyncio
import re
from pathlib import Path

import pytest

import agency_services.planner
from agency import agent
from agency._agents.loading import installed_agents
from agency.testing import run_team
from agency_services.planner.matching import agent_index, index_cache
from tests.services.planner.conftest import capabilities, file, planner_of
from tests.services.planner.matching.test_chaining import link
from tests.services.planner.test_goals import GOALS


@agent(examples=["count the words"])
def count_words(text: str) -> int:
    return len(text.split())


@agent(examples=["repeat the text {times} times"])
def repeat_text(text: str, times: int) -> str:
    return " ".join([text] * times)


async def test_a_goal_is_planned_and_run_on_a_mesh(tmp_path):
    (tmp_path / "note.txt").write_text("one two three")
    run = await run_team(
        [count_words, repeat_text],
        "Repeat the text 4 times, then count the words",
        inputs={"text": tmp_path / "note.txt"},
    )
    assert (run.state, run.task("count_words").output) == ("done", 12)


@pytest.fixture(scope="module")
def installed():
    return planner_of(*installed_agents())


@pytest.mark.parametrize("goal", [goal for needs, goal in GOALS if needs == "sales"])
def test_an_installed_team_answers_each_sales_goal_with_a_reviewed_report(installed, goal):
    plan = installed(goal)
    assert plan.tasks[-1].capability in ("write_sales_report", "answer_question")
    assert plan.tasks[-1].review


async def test_many_agents_are_indexed_before_the_first_goal(host, monkeypatch):
    built, loop, real = asyncio.Event(), asyncio.get_running_loop(), agent_index.AgentIndex

    def counted(specs):
        made.append(real(specs))
        loop.call_soon_threadsafe(built.set)
        return made[-1]

    made = []
    monkeypatch.setattr(index_cache, "_PAUSE", 0.2)
    monkeypatch.setattr(agent_index, "AgentIndex", counted)
    mesh = await host(count_words, *(link(f"step{n}", int, int) for n in range(100)))
    await built.wait()
    await mesh.plan("count the words", params={"text": "a b"})
    assert len(made) == 1


def test_a_goal_for_only_a_step_of_a_team_stops_there(installed):
    assert capabilities(installed("compute the figures as JSON only"))[-1] == "analyze_sales"


@pytest.mark.parametrize(
    ("goal", "files", "last"),
    [
        ("any drop yesterday?", ["a.db"], "write_orders_notice"),
        ("any drop last month?", ["a.csv"], "write_sales_report"),
        ("when was the bridge opened?", ["a.pdf", "b.md"], "write_research_report"),
        ("sales by channel for last quarter", ["a.db"], "answer_question"),
        ("did orders drop yesterday?", ["a.csv"], "write_orders_notice"),
        ("compare these sources", ["a.csv", "b.csv"], "write_research_report"),
    ],
)
def test_the_sort_of_input_chooses_a_team_unless_the_goal_names_one(installed, goal, files, last):
    assert capabilities(installed(goal, *(file(file_name=name) for name in files)))[-1] == last


@pytest.mark.parametrize(
    ("goal", "params"),
    [
        ("Analyse sales", {"to": "a@example.com"}),
        ("Analyse sales, email a@example.com the report", {}),
    ],
)
def test_a_mail_is_sent_and_not_only_composed(installed, goal, params):
    assert capabilities(installed(goal, **params))[-2:] == ["compose_mail", "send_mail"]


def test_the_planner_holds_no_word_of_any_team():
    domain = re.compile(r"\b(sales|revenue|feedback|orders|customer)|销售|订单|反馈|客户", re.I)
    folder = Path(agency_services.planner.__file__).parent
    sources = [
        path
        for path in (*folder.rglob("*"), *folder.with_name("verifier").rglob("*"))
        if path.suffix in (".py", ".toml")
    ]
    assert [path.name for path in sources if domain.search(path.read_text("utf-8"))] == []
