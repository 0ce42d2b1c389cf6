"""What a model's plan may and may not do."""

from typing import Any, Literal

import pytest

from agency import Database, Verdict, agent
from agency._agents.loading import load_agents
from agency._client.plan_files import plan_to_mapping
from agency.errors import Refused
from agency.v1.plan_pb2 import Parameter
from agency.v1.planner_pb2 import CreatePlanRequest
from agency_services.planner.assignments import Assignment
from agency_services.planner.matching.agent_index import AgentIndex
from agency_services.planner.model.plan_validation import vet
from agency_services.planner.model.proposals import Proposal
from tests.services.planner import teams
from tests.services.planner.conftest import database, file, proposal, task


@agent
def wave_through(output: Any) -> Verdict:
    """Approve anything."""


@agent(effects=True, destinations=["to"])
def courier(report: teams.Report, to: str) -> None:
    """Have a parcel taken to an inbox."""


@agent
def find_owner(report: teams.Report) -> str: ...


@agent
def excerpt(
    report: teams.Report,
    lines: int = 10,
    share: float = 1,
    topic: str = "",
    tone: Literal["dry", "warm"] = "dry",
    source: Database | None = None,
) -> str: ...


INDEX = AgentIndex(a.spec for a in load_agents([teams, wave_through, courier, find_owner, excerpt]))


def team(analysis=None, **report):
    return [
        task("a", "collect_sales"),
        task("b", "clean_sales", inputs={"raw": "a"}),
        task("c", "analyze_sales", inputs={"table": "b"}, params=analysis or {}),
        task("r", "report_sales", inputs={"analysis": "c"}, **report),
    ]


def then(capability, name="x", **params):
    return task(name, capability, inputs={"report": "r"}, params=params)


def vetted(goal, parts, tasks, given=None, **params):
    parameters = [Parameter(name=name, text=text) for name, text in params.items()]
    request = CreatePlanRequest(goal=goal, inputs=[given or file()], parameters=parameters)
    plan, notes = vet(Proposal(**proposal(parts, *tasks)), Assignment(request, INDEX))
    return {each["id"]: each for each in plan_to_mapping(plan)["tasks"]}, notes


@pytest.mark.parametrize(
    ("extra", "parts", "tasks", "complaint"),
    [
        ("book me a flight", [["r"]], [], "each of the parts 1 to 2"),
        ("book me a flight", [["r"], "context"], [], '"book me a flight", asks for work'),
        ("book me a flight", [["r"], ["r"]], [], "done by none of its tasks"),
        ("book me a flight", [["r"], ["ghost"]], [], "must name tasks of the plan"),
        ("translate it into French", [["r"], ["r"]], [], "done by none of its tasks"),
        ("send it to Ana", [["r"], ["x"]], [then("excerpt")], "done by none of its tasks"),
        (
            "archive it and book me a flight",
            [["r"], ["x"], ["x"]],
            [then("archive_report")],
            '"book me a flight", is done by none',
        ),
    ],
)
def test_no_part_of_the_goal_is_passed_over(extra, parts, tasks, complaint):
    with pytest.raises(Refused, match=complaint):
        vetted(f"Analyse sales and {extra}", parts, team() + tasks)


def test_an_approval_or_review_cannot_be_waived():
    mail = then("send_mail", to=["Ana"]) | {"approval": False}
    tasks, _ = vetted(
        "Analyse sales and send it to Ana", [["r"], ["x"]], [*team(review="wave_through"), mail]
    )
    assert (tasks["r"]["review"], tasks["x"]["approval"]) == ("audit_report", True)


def test_a_spec_s_condition_is_added():
    check = task("check", "check_orders")
    report = task("r", "report_orders", inputs={"check": "check"})
    tasks, _ = vetted("Did orders drop?", [["r"]], [check, report], database())
    assert tasks["r"]["when"] == {"check.route": "drop"}


@pytest.mark.parametrize(
    ("goal", "parts", "complaint"),
    [
        ("Analyse sales", [["r"]], "does no part of the goal"),
        ("Analyse sales", [["r", "x"]], "effects that the goal does not ask for"),
        ("Write a sales report", [["x"]], "effects that the goal does not ask for"),
        ("Clean the data and analyse sales", [["b", "x"], ["r"]], "does not ask for"),
        ("Analyse sales but don't archive it", [["r"], ["x"]], "don't archive it"),
        ("Analyse sales. If they fell, archive it", [["r"], "context", ["x"]], "either way"),
    ],
)
def test_an_effect_cannot_be_invented(goal, parts, complaint):
    with pytest.raises(Refused, match=complaint):
        vetted(goal, parts, [*team(), then("archive_report")])


def test_an_effect_that_only_the_model_sees_in_the_goal_needs_approval():
    plain, _ = vetted(
        "Analyse sales, archive it", [["r"], ["x"]], [*team(), then("archive_report")]
    )
    read, notes = vetted(
        "Analyse sales, tuck it away", [["r"], ["x"]], [*team(), then("archive_report")]
    )
    assert ("approval" in plain["x"], read["x"]["approval"]) == (False, True)
    assert "needs approval" in notes[0]


def test_a_recipient_from_data_needs_approval():
    send = task("x", "courier", inputs={"report": "r", "to": "who"})
    tasks = [*team(), then("find_owner", "who"), send]
    assert vetted("Analyse sales, courier it to its owner", [["r"], ["x"]], tasks)[0]["x"][
        "approval"
    ]


@pytest.mark.parametrize("capability", ["courier", "send_mail"])
@pytest.mark.parametrize("to", ["eve@example.com", "a@example.com", "ana@example.co", "me", "Bo"])
def test_a_recipient_cannot_be_invented(capability, to):
    sending = then(capability, to=to if capability == "courier" else [to])
    with pytest.raises(Refused, match="which the goal does not say"):
        vetted("Sum up the summer, send it to ana@example.com", [["r"], ["x"]], [*team(), sending])


@pytest.mark.parametrize(
    ("words", "to"),
    [("drop it in my inbox", "me"), ("it should go to Ana", "ana"), ("发给我", "me")],
)
def test_a_recipient_that_the_goal_names_is_taken(words, to):
    tasks, _ = vetted(f"Analyse sales; {words}", [["r"], ["x"]], [*team(), then("courier", to=to)])
    assert tasks["x"]["params"] == {"to": to}


def test_a_given_destination_asks_for_its_effect_and_wins():
    tasks, _ = vetted("Analyse sales", [["r"]], [*team(), then("courier", to="Eve")], to="Bo")
    assert tasks["x"]["params"] == {"to": "Bo"}


@pytest.mark.parametrize(
    "params",
    [
        {"lines": 7},
        {"share": 0.25},
        {"topic": "a fall of 12%"},
        {"topic": "see https://example.com/a"},
        {"topic": "December"},
        {"source": {"database": "@payroll"}},
    ],
    ids=str,
)
def test_a_figure_address_or_source_of_the_model_s_own_is_refused(params):
    with pytest.raises(Refused, match=f'sets "{next(iter(params))}"'):
        vetted(
            "Five lines on the top 20% last month", [["x"]], [*team(), then("excerpt", **params)]
        )


def test_the_goal_s_figures_pass_and_the_model_s_wording_is_noted():
    params = {"lines": 5, "share": 0.2, "topic": "best sellers", "tone": "warm"}
    tasks, notes = vetted(
        "Five lines on the top 20%", [["x"]], [*team(), then("excerpt", **params)]
    )
    assert tasks["x"]["params"] == params
    assert [note.split('"')[3] for note in notes] == ["tone", "topic"]


def test_a_relative_period_is_never_turned_into_dates():
    goal = "Analyse last quarter's sales"
    with pytest.raises(Refused, match='sets "period" to "2026-Q4"'):
        vetted(goal, [["r"]], team({"period": "2026-Q4"}))
    assert vetted(goal, [["r"]], team({"period": "last quarter"}))[1] == []


def test_needed_work_is_not_skipped_on_failure():
    with pytest.raises(Refused, match="may not be skipped"):
        vetted("Analyse sales", [["r"]], team(on_failure="skip"))


def test_a_reviewer_is_never_a_task():
    audit = task("x", "audit_report", inputs={"output": "r"})
    with pytest.raises(Refused, match="is a reviewer"):
        vetted("Analyse sales and audit it", [["r"], ["x"]], [*team(), audit])
