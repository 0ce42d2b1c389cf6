"""Against the installed teams, beside users' own agents."""

import json
from pathlib import Path
from typing import Annotated

import pytest

from agency import File, Kind, agent
from agency._agents.loading import installed_agents
from agency.errors import Refused
from agency.settings import load_settings
from agency.v1.plan_pb2 import Parameter
from agency_services.planner.language.goals import read_request
from agency_services.planner.matching.agent_index import AgentIndex
from agency_services.planner.matching.matcher import Matcher
from agency_services.planner.matching.subjects import GoalSubject
from agency_services.planner.matching.word_planner import plan_goal
from tests.services.planner.conftest import capabilities, file, planner_of

Lines = Annotated[list[str], Kind("notes.lines")]
MAIL = {
    "from": "agency@example.com",
    "me": "me@example.com",
    "groups": {"management": ["board@example.com"], "管理层": ["board@example.com"]},
}


@agent
def read_lines(notes: File) -> Lines:
    """Split a text file into lines."""


@agent(examples=["write a digest of my notes"], deliverables=["digest.txt"])
def write_digest(lines: Lines) -> str:
    """Write a digest of some notes."""


@agent(examples=["list the action items", "Who has to do what after this meeting?"])
def find_promises(notes: str) -> list[str]:
    """Find what was promised."""


@pytest.fixture
def index(monkeypatch):
    Path("agency.yaml").write_text(json.dumps({"mail": MAIL}))
    monkeypatch.setenv("AGENCY_CONFIG", str(Path("agency.yaml").resolve()))
    monkeypatch.setenv("AGENCY_SMTP_URL", "smtp://127.0.0.1:1")
    agents, settings = (
        [*installed_agents(), read_lines, write_digest, find_promises],
        load_settings(),
    )
    return AgentIndex(each.configured(settings) for each in agents)


def recipients(plan):
    return [json.loads(task.params["to"]) for task in plan.tasks if "to" in task.params]


@pytest.mark.parametrize("name", ["notes.txt", "notes.md"])
@pytest.mark.parametrize(
    ("goal", "expected"),
    [
        ("write a digest of my notes", ["read_lines", "write_digest"]),
        ("Please write a short digest of these notes.", ["read_lines", "write_digest"]),
        ("list the action items", ["find_promises"]),
        ("List all action items, please", ["find_promises"]),
        ("Who has to do what after this meeting?", ["find_promises"]),
    ],
)
def test_a_user_s_example_plans_that_agent(index, goal, expected, name):
    assert capabilities(plan_goal(goal, index, [file(file_name=name)])) == expected


def test_every_installed_example_asks_for_its_agent(index):
    missed = []
    for each in index.workers:
        # An effect's example needs a result to act on.
        acts = each.has_effects or any(taker.spec.effects for taker in index.takers(each))
        lead = "Analyse sales; " * (acts and each not in index.team_members)
        for example in each.spec.examples:
            goal = lead + example.replace("{to}", "me").replace("{archive}", "vault")
            try:
                targets = Matcher(
                    GoalSubject(index, read_request(goal, index.knowing), [])
                ).targets()
            except Refused:
                targets = []
            if not any(each in index.upstream(target.agent) for target in targets):
                missed.append((each, example))
    assert not missed


@pytest.mark.parametrize(
    ("goal", "name", "last"),
    [
        ("这些评论里大家最不满意的是什么？", "data.csv", "write_feedback_report"),
        ("Which customers bought the most?", "data.csv", "answer_question"),
        ("Write a report with charts", "data.csv", "write_sales_report"),
        ("Write a report with charts", "feedback.csv", "write_feedback_report"),
        ("Summarise these orders by month with charts", "data.csv", "write_sales_report"),
    ],
)
def test_the_goal_and_its_input_choose_the_team(index, goal, name, last):
    assert capabilities(plan_goal(goal, index, [file(file_name=name)]))[-1] == last


def test_an_example_hides_no_request_that_is_added_to_it(index):
    with pytest.raises(Refused, match='No agent can do "print them"'):
        plan_goal("list the action items and print them", index, [file(file_name="notes.txt")])


@pytest.mark.parametrize(
    ("goal", "to"),
    [
        ("Analyse sales, send it to me and cc management", ["me", "management"]),
        ("Analyse sales and send it to me (cc management)", ["me", "management"]),
        ("Analyse sales and send it to me. Copy in management.", ["me", "management"]),
        ("Analyse sales, send it to me and mail it to a@example.com", ["me", "a@example.com"]),
        ("分析销售，发给我，抄送管理层", ["我", "管理层"]),
        ("把销售报告发给管理层", ["管理层"]),
        ("给管理层发一份销售报告", ["管理层"]),
    ],
)
def test_one_mail_goes_to_everyone_named(index, goal, to):
    plan = plan_goal(goal, index, [file()])
    assert capabilities(plan)[-3:] == ["write_sales_report", "compose_mail", "send_mail"]
    assert recipients(plan) == [to]


def test_two_reports_for_two_recipients_are_not_mixed_up(index):
    goal = "Analyse sales and send it to me, then summarise the reviews and send it to management"
    with pytest.raises(Refused, match="which go together"):
        plan_goal(goal, index, [file("sales"), file("feedback")])


@pytest.mark.parametrize(
    "part",
    ["draft an email to management", "write a draft email to me", "起草一封邮件给管理层"],
)
def test_a_draft_is_never_sent(index, part):
    with pytest.raises(Refused, match=f'No agent can do "{part}"'):
        plan_goal(f"Analyse sales and {part}", index, [file()])


@pytest.mark.parametrize("part", ["send it to Bob", "send it to me and cc Bob"])
def test_an_unknown_recipient_is_quoted_with_the_parameter_s_description(index, part):
    with pytest.raises(Refused, match=r'"Bob"\. Give mail addresses'):
        plan_goal(f"Analyse sales and {part}", index, [file()])


@pytest.mark.parametrize("value", [{"text": "Bob"}, {"json": b'["Bob"]'}])
def test_a_parameter_that_does_not_fit_is_refused_with_its_description(index, value):
    with pytest.raises(Refused, match=r"Bob.*Give mail addresses"):
        plan_goal("Analyse sales", index, [file()], [Parameter(name="to", **value)])


SALES, ORDERS = "write_sales_report", "write_orders_report"
DROP = "See whether orders dropped yesterday; if so write up the causes and remedies"


@pytest.mark.parametrize(
    ("goal", "names", "ends"),
    [
        ("Write a sales report", "sales.csv", [SALES]),
        ("Write a sales report and archive it", "sales.csv", [SALES, "archive_report"]),
        ("Why did revenue fall in Q3?", "sales.csv", [SALES]),
        ("Why did revenue rise in Q3?", "sales.csv", [SALES]),
        ("Why did profit fall in Q3?", "sales.csv", [SALES]),
        ("Find unusual swings in sales and write a report with charts", "sales.csv", [SALES]),
        (
            "Find unusual month-on-month and year-on-year swings in sales and write a report with "
            "charts",
            "sales.csv",
            [SALES],
        ),
        (
            "We raised prices in April. Did revenue fall? Why? Is it mostly one branch?",
            "a.csv",
            [SALES],
        ),
        ("compute the figures as JSON only", "sales.csv", ["analyze_sales"]),
        ("clean the data", "sales.csv", ["clean_sales"]),
        ("Analyse this customer feedback", "comments.txt", ["write_feedback_report"]),
        (
            "Analyse this customer feedback and tell me what to fix first",
            "comments.csv",
            ["write_feedback_report"],
        ),
        (DROP, "shop.db", [ORDERS]),
        (f"{DROP} and send them to me", "shop.db", [ORDERS, "send_mail"]),
        (
            "Cross-check these sources: what was the revenue in 2023?",
            "annual.md news.txt",
            ["write_research_report"],
        ),
    ],
)
def test_the_goals_of_the_first_release_s_docs_keep_their_agents(index, goal, names, ends):
    planned = set(capabilities(plan_goal(goal, index, [file(file_name=n) for n in names.split()])))
    results = {team.last.capability for team in index.teams} | {"archive_report", "send_mail"}
    assert planned & (results | {*ends}) == {*ends}


def test_an_exact_example_wins_though_its_verb_is_an_everyday_one():
    total = Annotated[int, Kind("bill.total")]

    @agent(examples=["add up the bill"])
    def add_up(notes: File) -> total:
        """Add up the amounts of a bill."""

    @agent(examples=["split the bill"])
    def split_bill(amount: total) -> list[int]:
        """Split a bill evenly between people."""

    @agent
    def remind(shares: list[int]) -> str:
        """Write a reminder for each share of a bill."""

    plan = planner_of(add_up, split_bill, remind, *installed_agents())
    for goal in (
        "split the bill",
        "Add up the bill and split the bill",
        "Add up the bill and split it",
    ):
        assert capabilities(plan(goal)) == ["add_up", "split_bill"]
