from pathlib import Path

import pytest

from agency.errors import Refused
from tests.services.planner.conftest import capabilities, database, file

NEEDS = {
    "sales": {"collect_sales", "clean_sales", "analyze_sales", "report_sales"},
    "feedback": {"extract_feedback", "attribute_feedback", "score_sentiment", "report_feedback"},
    "orders": {"check_orders", "report_orders"},
    "research": {"propose_claims", "challenge_claims", "report_research"},
    "mail": {"send_mail"},
    "archive": {"archive_report"},
    "words": {"count_words"},
}
LINES = Path(__file__).with_name("goals.txt").read_text("utf-8").splitlines()
GOALS = [line.split(" | ") for line in LINES if not line.startswith("#")]


def given(goal):
    return database() if "orders" in goal or "order volume" in goal or "订单" in goal else file()


@pytest.mark.parametrize(("needs", "goal"), [each for each in GOALS if each[0] != "gap"])
def test_a_goal_gets_exactly_the_agents_that_it_needs(plan, needs, goal):
    expected = set().union(*(NEEDS[name] for name in needs.split()))
    assert sorted(capabilities(plan(goal, given(goal)))) == sorted(expected)


@pytest.mark.parametrize("goal", [goal for needs, goal in GOALS if needs == "gap"])
def test_a_goal_with_a_part_that_no_agent_does_is_refused(plan, goal):
    with pytest.raises(Refused, match="No agent can do"):
        plan(goal, given(goal))
