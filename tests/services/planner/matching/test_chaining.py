from typing import Annotated

import pytest
from pydantic import BaseModel

from agency import Kind, agent, payloads
from agency._client.plan_files import load_plan, plan_to_mapping, plan_to_yaml
from agency._contracts import limits
from agency.errors import Refused
from agency.v1.plan_pb2 import Parameter
from agency_services.shared.plan_checker import check_plan
from tests.services.planner import teams
from tests.services.planner.conftest import capabilities, database, file, planner_of


class Lines(BaseModel):
    lines: list[str]


class Passage(BaseModel):
    lines: list[str]


def tasks_of(plan):
    return {task["id"]: task for task in plan_to_mapping(plan)["tasks"]}


def link(name, takes, gives, **options):
    def function(value): ...

    function.__annotations__ = {"value": takes, "return": gives}
    return agent(name=name, **options)(function)


def kind(name, shape=int):
    return Annotated[shape, Kind(name)]


def test_a_chain_is_wired_by_kinds_from_the_given_input(plan):
    tasks = tasks_of(plan("why did revenue fall?"))
    assert [task["inputs"] for task in tasks.values()] == [
        {"files": "input.files"},
        {"raw": "collect_sales"},
        {"table": "clean_sales"},
        {"analysis": "analyze_sales"},
    ]
    assert tasks["report_sales"]["review"] == "audit_report"


def test_readers_of_a_key_share_its_one_writer(plan):
    tasks = tasks_of(plan("analyse the feedback", file(), file("modules")))
    assert tasks["extract_feedback"]["inputs"] == {
        "comments": "input.comments",
        "modules": "input.modules",
    }
    for reader in ("attribute_feedback", "score_sentiment"):
        assert tasks[reader]["inputs"] == {"items": "extract_feedback"}


def test_when_and_approval_are_copied_from_specs(plan):
    tasks = tasks_of(plan("Did orders drop? If so, send me the report", database()))
    assert tasks["report_orders"]["when"] == {"check_orders.route": "drop"}
    assert tasks["send_mail"]["approval"] is True


def test_each_outcome_of_a_route_gets_its_branch():
    notice = link(
        "write_notice", teams.OrderCheck, teams.Report, when={"value.route": "inconclusive"}
    )
    plan = planner_of(teams, notice)("Did orders drop? Send me the result", database())
    sent = [
        t["inputs"]["report"] for t in tasks_of(plan).values() if t["capability"] == "send_mail"
    ]
    assert sent == ["report_orders", "write_notice"]


@pytest.mark.parametrize("given", [Lines, Passage], ids=["same model", "same shape"])
def test_agents_without_kinds_are_chained_by_their_types(given):
    plan = planner_of(link("split_text", str, given), link("sort_verses", Lines, list[str]))
    assert tasks_of(plan("sort the verses"))["sort_verses"]["inputs"] == {"value": "split_text"}


def test_the_same_model_wins_over_the_same_shape_and_equals_are_a_tie():
    last, other = link("sort_verses", Lines, int), link("other", str, Passage)
    plan = planner_of(link("split_text", str, Lines), other, last)
    assert capabilities(plan("sort the verses")) == ["split_text", "sort_verses"]
    with pytest.raises(Refused, match="equally: another, other"):
        planner_of(link("another", str, Passage), other, last)("sort the verses")


def test_a_list_of_a_kind_is_taken_item_by_item():
    page, score = kind("page", str), kind("score")
    plan = planner_of(
        link("split", str, list[page]),
        link("rate", page, score),
        link("grade_essay", list[score], int),
    )
    tasks = tasks_of(plan("grade the essay"))
    assert tasks["rate"]["for_each"] == {"value": "split"}
    assert tasks["grade_essay"]["inputs"] == {"value": "rate"}


def test_a_later_clause_takes_the_text_that_an_earlier_one_made():
    plan = planner_of(link("shorten", str, str), teams.count_words)
    chained = tasks_of(plan("shorten the text, then count the words"))
    assert chained["count_words"]["inputs"] == {"text": "shorten"}


def test_two_teams_each_get_their_own_input_and_their_own_mail(plan):
    goal = "Analyse sales, summarise the customer feedback, and send both to Ana"
    tasks = tasks_of(plan(goal, file("sales"), file("feedback")))
    assert tasks["collect_sales"]["inputs"] == {"files": "input.sales"}
    assert tasks["extract_feedback"]["inputs"] == {"comments": "input.feedback"}
    assert [tasks[name]["inputs"]["report"] for name in ("send_mail", "send_mail_2")] == [
        "report_sales",
        "report_feedback",
    ]


@pytest.mark.parametrize(
    ("agents", "message"),
    [
        ([], "which no live agent gives"),
        ([link("charge", str, kind("a"), effects=True)], "charge gives, and that has outside"),
        ([link("loop", kind("b"), kind("a"))], "only made from its own output"),
    ],
)
def test_an_input_that_cannot_be_supplied_is_refused(agents, message):
    with pytest.raises(Refused, match=message):
        planner_of(link("polish_gem", kind("a"), kind("b")), *agents)("polish the gem")


def test_a_goal_has_at_most_the_limit_of_steps():
    def chain(length):
        steps = [
            link(f"s{n}", kind(f"k{n}") if n else str, kind(f"k{n + 1}")) for n in range(length - 1)
        ]
        return planner_of(*steps, link("polish_gem", kind(f"k{length - 1}"), int))

    assert len(chain(limits.STEPS)("polish the gem").tasks) == limits.STEPS
    with pytest.raises(Refused, match="limit of 40 tasks"):
        chain(limits.STEPS + 1)("polish the gem")


@pytest.mark.parametrize(
    ("words", "to"),
    [
        ("send it to the management team", ["management team"]),
        (
            "email it to ana@example.com, bo@example.com and Cy.",
            ["ana@example.com", "bo@example.com", "Cy"],
        ),
        ("email me the report", ["me"]),
        ("send the report to me for review", ["me"]),
        ("send it to Ana and archive it", ["Ana"]),
        ("send it to Ana, keep it short", ["Ana"]),
        ("send it to Ana, with charts", ["Ana"]),
        ('send it to "Research and Development"', ["Research and Development"]),
        ("把报告发给张三和李四", ["张三", "李四"]),
        ("发给管理层看看", ["管理层"]),
        ("发给李向前", ["李向前"]),
    ],
)
def test_an_example_captures_a_parameter_from_the_goal(plan, words, to):
    assert tasks_of(plan(f"Analyse sales; {words}"))["send_mail"]["params"] == {"to": to}


@pytest.mark.parametrize("goal", ["Analyse sales", "summarise the complaints"])
def test_a_parameter_adds_the_agent_that_takes_it_and_the_result(plan, goal):
    tasks = list(tasks_of(plan(goal, to="Bo", archive="vault")).values())
    assert [(task["capability"], task["params"]) for task in tasks[-2:]] == [
        ("send_mail", {"to": ["Bo"]}),
        ("archive_report", {"archive": "vault"}),
    ]


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ("Analyse sales but don't email it", "needs send_mail"),
        ("count the words", 'No task in the plan takes the parameter "to"'),
    ],
)
def test_a_parameter_adds_no_agent_that_is_forbidden_or_has_nothing_to_work_on(plan, goal, message):
    with pytest.raises(Refused, match=message):
        plan(goal, to="Bo")


def test_a_given_parameter_wins_over_a_captured_one(plan):
    tasks = tasks_of(plan("Analyse sales and send it to Ana", to="Bo"))
    assert tasks["send_mail"]["params"] == {"to": ["Bo"]}


def test_only_a_value_that_fits_is_captured(plan):
    assert "params" not in tasks_of(plan("a sales report for Iowa"))["report_sales"]
    tasks = tasks_of(plan("write a sales report for Q3 for Operations"))
    assert tasks["report_sales"]["params"] == {"audience": "operations"}


def test_a_value_that_the_goal_leaves_out_is_asked_for(plan):
    with pytest.raises(Refused, match=r"-p to="):
        plan("Analyse sales and email it")


@pytest.mark.parametrize(
    ("goal", "inputs", "params"),
    [
        ("分析上季度销售并发给我", [file(), file()], {"period": "2022", "sheet": "10"}),
        ("Did orders drop yesterday? Archive the report", [database("shop")], {}),
        ("count the words", [file("essay")], {}),
    ],
)
def test_a_plan_passes_the_checker_again_also_as_yaml(plan, tmp_path, goal, inputs, params):
    planned = plan(goal, *inputs, **params)
    (tmp_path / "plan.yaml").write_text(plan_to_yaml(planned), "utf-8")
    parameters = [Parameter(name=name, text=text) for name, text in params.items()]
    for again in (planned, load_plan(tmp_path / "plan.yaml")):
        checked = check_plan(again, plan.index.catalog, inputs, parameters).plan
        assert payloads.dumps(plan_to_mapping(checked)) == payloads.dumps(plan_to_mapping(planned))
