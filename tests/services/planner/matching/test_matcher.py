from typing import Any

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from agency import Verdict, agent
from agency._contracts import limits
from agency.errors import Refused
from tests.services.planner import teams
from tests.services.planner.conftest import capabilities, file, planner_of
from tests.services.planner.test_goals import GOALS, NEEDS

SALES = [teams.collect_sales, teams.clean_sales, teams.analyze_sales, teams.report_sales]


@agent
def count_lines(text: str) -> int:
    """Count the lines of a text."""


@agent
def detectLanguage(text: str) -> str:
    """Name the tongue that a passage is written in."""


@agent(examples=["translate it into {language}", "翻译成{language}"])
def translate(report: teams.Report, language: str = "English") -> teams.Report:
    """Translate a report."""


@agent(examples=["book a meeting room"], effects=True)
def book_room() -> str:
    """Book a room."""


@pytest.mark.parametrize(
    ("goal", "part"),
    [
        ("Analyse sales and book me a flight", "book me a flight"),
        ("分析销售数据并帮我订一张机票", "订一张机票"),
        ("Write a sales report, then translate it into French.", "translate it into French"),
    ],
)
def test_a_gap_is_quoted_with_what_can_be_done_instead(plan, goal, part):
    with pytest.raises(Refused) as refusal:
        plan(goal)
    assert f'No agent can do "{part}", so' in str(refusal.value)
    assert "report_sales" in str(refusal.value)


def test_every_gap_of_a_goal_is_named(plan):
    with pytest.raises(Refused, match=r'"print it" or "walk the dog"'):
        plan("Analyse sales, print it, and walk the dog")


def test_registering_an_agent_closes_its_gap():
    plan = planner_of(teams, translate)
    tasks = plan("Write a sales report, translate it into French and send it to Ana").tasks
    assert [task.capability for task in tasks[-3:]] == ["report_sales", "translate", "send_mail"]
    assert tasks[-2].params["language"] == b'"French"'
    assert list(tasks[-1].inputs["report"].sources) == ["translate"]


def test_the_same_verb_with_another_object_is_still_a_gap():
    plan = planner_of(book_room, *SALES, teams.audit_report)
    assert "book_room" in capabilities(plan("Analyse sales and book a room"))
    with pytest.raises(Refused, match="book a flight"):
        plan("Analyse sales and book a flight")


def test_a_question_never_starts_an_agent_with_effects():
    with pytest.raises(Refused, match="No agent can do"):
        planner_of(book_room)("Which meeting room is the largest?")


@pytest.mark.parametrize(
    ("goal", "expected"),
    [
        ("Please count the lines in my poem about Paris", ["count_lines"]),
        ("detect the language", ["detectLanguage"]),
        ("count the words and the lines", ["count_words", "count_lines"]),
        ('count the words in "book a flight, then print it"', ["count_words"]),
        ("count the words and tell me the result", ["count_words"]),
    ],
)
def test_a_name_and_a_docstring_make_an_agent_plannable(goal, expected):
    assert capabilities(planner_of(teams, count_lines, detectLanguage)(goal)) == expected


@pytest.mark.parametrize(
    "goal",
    [
        "what is the longest word?",
        "count the words and sort the verses",
        "count the words and write a report",
        "count the words and the vowels",
    ],
)
def test_a_narrow_agent_is_not_stretched(plan, goal):
    with pytest.raises(Refused, match="No agent can do"):
        plan(goal)


def test_a_goal_may_end_with_cleaned_data(plan):
    assert capabilities(plan("clean the sales data")) == ["collect_sales", "clean_sales"]


def test_a_goal_without_a_subject_goes_to_the_only_team():
    plan = planner_of(*SALES, teams.audit_report)
    for goal in ["write a report", "what stands out in this file?", "why did whiskey drop in Q3?"]:
        assert set(capabilities(plan(goal))) == NEEDS["sales"]
    with pytest.raises(Refused, match="No agent can do"):
        plan("Analyse this customer feedback and tell me what to fix first")


@pytest.mark.parametrize("goal", ["who won the 2018 World Cup?", "去年的诺贝尔文学奖得主是谁？"])
def test_a_date_does_not_make_a_goal_the_only_team_s(goal):
    with pytest.raises(Refused, match="No agent can do"):
        planner_of(*SALES, teams.audit_report)(goal)


@pytest.mark.parametrize(
    "question", ["which airline is best", "why is the sky blue", "哪家航空公司最好"]
)
def test_a_question_on_a_new_subject_is_a_gap(plan, question):
    with pytest.raises(Refused, match=f'No agent can do "{question}"'):
        plan(f"Analyse sales, and {question}?")


def test_a_goal_without_a_subject_goes_where_the_input_points(plan):
    planned = plan("write a report", file(file_name="app_feedback.csv"))
    assert set(capabilities(planned)) == NEEDS["feedback"]


@pytest.mark.parametrize("goal", ["write a report", "analyse the Q3 numbers and summarise them"])
def test_a_tie_is_refused_with_the_candidates(plan, goal):
    with pytest.raises(Refused, match=r"equally: .*report_sales.*Say in the goal"):
        plan(goal)


def test_two_agents_for_one_deed_are_a_tie():
    twin = agent(name="count_words_again", examples=["count the words"])(count_lines.function)
    with pytest.raises(Refused, match=r"equally: count_words .*count_words_again"):
        planner_of(teams.count_words, twin)("count the words")


def test_a_reviewer_is_never_a_task(plan):
    tasks = plan("Write a sales report and audit it").tasks
    assert (tasks[-1].capability, tasks[-1].review) == ("report_sales", "audit_report")
    with pytest.raises(Refused):
        plan("audit the report")


def test_a_reviewer_that_the_goal_asks_for_reviews_the_result():
    @agent
    def proofread(output: Any) -> Verdict:
        """Proofread a result."""

    (task,) = planner_of(teams.count_words, proofread)("count the words and proofread it").tasks
    assert task.review == "proofread"


@pytest.mark.parametrize(
    "goal",
    [
        "Analyse sales but do not email or archive it",
        "Analyse sales, no email",
        "分析销售，不要发给任何人，也不用归档",
    ],
)
def test_a_negated_deed_is_not_planned(plan, goal):
    assert set(capabilities(plan(goal))) == NEEDS["sales"]


def test_a_step_that_is_both_forbidden_and_needed_refuses_the_goal(plan):
    with pytest.raises(Refused, match="needs clean_sales"):
        plan("Analyse sales but don't clean the data")


def test_an_effect_under_a_condition_that_nothing_decides_is_refused(plan):
    with pytest.raises(Refused, match='No agent can decide "if revenue fell"'):
        plan("Analyse sales and, if revenue fell, send it to Ana")


@pytest.mark.parametrize(
    ("goal", "language", "period"),
    [
        ("why did revenue fall in Q3?", "en", "Q3"),
        ("整理一份上季度的销售分析", "zh", "last quarter"),
        ("Why did sales of 茅台酒 fall?", "en", ""),
        ("分析 Des Moines Costco Wholesale 的销售", "zh", ""),
        ("Write the 2022 sales report in Chinese", "zh", "2022"),
        ("Analyse sales and send it to Ana by 5 March", "en", ""),
        ("Email me a summary of last month's sales", "en", "last month"),
        ("把上个月的销售报告发给王总", "zh", "last month"),
    ],
)
def test_the_plan_carries_the_goal(plan, goal, language, period):
    found = plan(goal).goal
    assert (found.text, found.language, found.period) == (goal, language, period)


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        (" ?! ", "The goal is empty"),
        ("x" * (limits.GOAL_CHARS + 1), "limit of 20,000 characters"),
        ("analyse sales. " * 300, "limit of 200 clauses"),
    ],
    ids=["empty", "long", "many"],
)
def test_a_goal_past_the_limits_is_refused(plan, goal, message):
    with pytest.raises(Refused, match=message):
        plan(goal)


def test_a_mesh_without_agents_refuses_every_goal():
    with pytest.raises(Refused, match="--agents FILE"):
        planner_of()("count the words")


PIECES = sorted({piece for _, goal in GOALS for piece in goal.replace("，", " ， ").split()})


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=10).map(" ".join))
@example("不")
@example("Do not send it")
def test_any_text_is_planned_or_refused(plan, goal):
    try:
        assert plan(goal).tasks
    except Refused as refusal:
        assert str(refusal).endswith((".", "?", "…"))


@pytest.mark.parametrize(
    "extra", [" and book me a flight", ", then mow the lawn", "，并帮我订一张机票"]
)
def test_no_goal_hides_a_request_that_is_added_to_it(plan, extra):
    for _, goal in GOALS:
        with pytest.raises(Refused, match="No agent can do"):
            plan(goal.rstrip(".?。？") + extra)
