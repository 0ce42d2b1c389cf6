import re
from pathlib import Path

import pytest

import agency_services.planner
from agency import agent
from agency.loading import installed_agents
from agency.testing import run_team
from tests.services.planner.conftest import capabilities, planner_of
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
def test_the_installed_team_answers_its_goals_with_a_reviewed_report(installed, goal):
    plan = installed(goal)
    assert "analyze_sales" in capabilities(plan)
    assert (plan.tasks[-1].capability, bool(plan.tasks[-1].review)) == ("write_sales_report", True)


def test_a_goal_for_only_a_step_of_a_team_stops_there(installed):
    assert capabilities(installed("compute the figures as JSON only"))[-1] == "analyze_sales"


def test_the_planner_holds_no_word_of_any_team():
    domain = re.compile(r"\b(sales|revenue|feedback|orders|customer)|销售|订单|反馈|客户", re.I)
    sources = [p for p in Path(agency_services.planner.__file__).parent.iterdir() if p.is_file()]
    assert [path.name for path in sources if domain.search(path.read_text("utf-8"))] == []
