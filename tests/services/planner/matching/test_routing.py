"""Teams that declare `Questions`: which one gets a goal, and what it is handed."""

from typing import Annotated, Literal

import pytest

from agency import Database, File, Kind, Questions, agent
from agency._client.plan_files import plan_to_mapping
from agency.errors import Refused
from agency.v1.plan_pb2 import Input, Parameter
from agency.v1.planner_pb2 import CreatePlanRequest
from agency_services.planner.follow_ups import FollowUp
from agency_services.planner.matching.word_planner import plan_goal
from tests.services.planner import teams
from tests.services.planner.conftest import capabilities, database, file, planner_of

Described = Annotated[File, Kind("described")]
Formats = list[Literal["xlsx", "pdf"]]


@agent(examples=["describe the data"], deliverables=["dataset.yaml"])
def describe(data: list[File | Database], dataset: File | None = None) -> Described: ...


def team(name, **questions):
    def answer(described: Described, question: str = "", formats: Formats = ()) -> teams.Report: ...

    return agent(name=name, questions=Questions(**questions), deliverables=["report.html"])(answer)


@agent(questions=Questions(["document", "table"], ["=cross-check"], fallback=True))
def read(sources: list[File], question: str = "") -> teams.Report: ...


@agent(examples=["add up the takings"])
def add_up_takings(till: File) -> int: ...


@agent(examples=["help me with my account"], uses_model=True)
def chat(message: str) -> str: ...


@pytest.fixture(scope="module")
def plan():
    return planner_of(
        describe,
        team("answer", fallback=True, cues=["count|average"]),
        team("explain", cues=["report|why", "=why|为什么"]),
        team("watch", cues=["visit|访问 fall {day}"]),
        team("listen", cues=["complaint|差评", "complaint|差评 =why"]),
        *(read, add_up_takings, chat, teams.send_mail, teams.archive_report, teams.count_words),
    )


def params(plan, capability):
    tasks = plan_to_mapping(plan)["tasks"]
    return next(task.get("params", {}) for task in tasks if task["capability"] == capability)


@pytest.mark.parametrize(
    ("goal", "names", "last"),
    [
        ("Which sub-categories lose money?", "a.xls", "answer"),
        ("who won the 2018 World Cup?", "a.csv", "answer"),
        ("Show actual against forecast by phone model", "a.csv", "answer"),
        ("pay by department", "a.csv", "answer"),
        ("Email opens by week", "a.csv", "answer"),
        ("I need freight per shipper", "a.db", "answer"),
        ("有多少个客人买了5种以上的商品？", "a.csv", "answer"),
        ("How many complaints are there for each branch?", "a.csv", "answer"),
        ("Write a report on profit, not revenue", "a.csv b.csv", "explain"),
        ("三月为什么这么差", "a.csv", "explain"),
        ("Why did visits fall in Q3?", "a.db", "explain"),
        ("Did visits drop yesterday?", "a.db", "watch"),
        ("Why so many complaints?", "a.csv", "listen"),
        ("Write a report", "complaints.csv", "listen"),
        ("Why did they ship so few phones?", "a.pdf", "read"),
        ("How many phones did they ship?", "notes.txt", "read"),
        ("Write a report on the market", "a.md b.csv", "read"),
        ("Write a report on the market", "a.txt", "read"),
        ("Write a report", "a.txt b.txt", "read"),
        ("Write a report on our competitors", "a.md b.txt", "read"),
        ("Write a report", "a.txt", "explain"),
        ("Write a report", "complaints.txt", "listen"),
        ("Why so many complaints?", "a.txt b.txt", "listen"),
        ("Cross-check these", "a.csv b.csv", "read"),
        ("add up the takings", "a.csv", "add_up_takings"),
        ("describe the data", "a.csv", "describe"),
    ],
)
def test_the_specs_say_which_team_gets_a_question_whole(plan, goal, names, last):
    planned = plan(goal, *(file(file_name=name) for name in names.split()))
    assert (capabilities(planned)[-1], params(planned, last)) == (last, {})


def test_a_side_input_says_nothing_of_the_team(plan):
    assert capabilities(plan("Top genres", database(), file("dataset", "d.md")))[-1] == "answer"


@pytest.mark.parametrize(
    ("goal", "question", "formats"),
    [
        ("Top 5 towns, not Leeds, and send it to Ana", "Top 5 towns, not Leeds", None),
        ("Top 5 towns. Archive it. Only 2021, please.", "Top 5 towns. Only 2021, please.", None),
        ("Top 5 towns? Don't mail it. Without Leeds.", "Top 5 towns? Without Leeds.", None),
        ("Email me the top 5 towns in May", "the top 5 towns in May", None),
        ("各门店的客单价，不要北京，然后发给张三", "各门店的客单价，不要北京", None),
        ("Top 5 towns as a PDF", "Top 5 towns", ["pdf"]),
        ("Top 5 towns in Excel, for 2021", "Top 5 towns , for 2021", ["xlsx"]),
        ("Top 5 towns, and export it to Excel and PDF", "Top 5 towns", ["xlsx", "pdf"]),
        ("Top 5 towns, and save it as a PDF file", "Top 5 towns", ["pdf"]),
        ("Top 5 towns. Give me a PDF too.", "Top 5 towns.", ["pdf"]),
        ("各门店的客单价，导出Excel", "各门店的客单价", ["xlsx"]),
        ("各门店的客单价，做成PDF", "各门店的客单价", ["pdf"]),
    ],
)
def test_a_team_is_handed_every_word_that_is_not_another_job(plan, goal, question, formats):
    handed = params(plan(goal), "answer")
    assert (handed["question"], handed.get("formats")) == (question, formats)


def test_a_format_that_is_the_input_s_is_no_wish(plan):
    assert params(plan("Top 5 towns in this Excel file"), "answer") == {}


@pytest.mark.parametrize(
    ("goal", "part"),
    [
        ("Top 5 towns, and book me a flight", "book me a flight"),
        ("Top 5 towns, as a slide deck", "as a slide deck"),
        ("What will the top towns be next year?", "What will the top towns be next year"),
        ("Delete the duplicate rows", "Delete the duplicate rows"),
        ("各门店的客单价，再预测明年的", "预测明年的"),
    ],
)
def test_what_is_known_to_be_another_job_is_a_gap(plan, goal, part):
    with pytest.raises(Refused, match=f'No agent can do "{part}"'):
        plan(goal)


def follow(plan, earlier, goal, inputs=(), **inherited):
    parameters = [Parameter(name=name, text=text) for name, text in inherited.items()]
    request = CreatePlanRequest(
        goal=goal,
        follows=earlier,
        inputs=inputs,
        inherited_inputs=[given.name for given in inputs],
        parameters=parameters,
        inherited=inherited,
    )
    return plan_goal(goal, plan.index, inputs, parameters, FollowUp(request, plan.index))


@pytest.mark.parametrize(
    ("first", "goal", "last"),
    [
        ("Write a report and archive it", "And only in the West?", "explain"),
        ("Write a report", "那利润呢？", "explain"),
        ("Top 5 towns", "by quarter instead", "answer"),
        ("Top 5 towns", "not Leeds", "answer"),
        ("Top 5 towns", "Why?", "explain"),
        ("Write a report", "How many were there in May?", "answer"),
    ],
)
def test_a_follow_up_stays_with_its_team_unless_its_words_say_otherwise(plan, first, goal, last):
    planned = follow(plan, plan(first), goal, [file("data")])
    assert (capabilities(planned), params(planned, last)) == (["describe", last], {})


@pytest.mark.parametrize(
    ("goal", "more"), [("send it to Ana", {}), ("as a PDF", {"formats": ["pdf"]})]
)
def test_a_follow_up_that_only_acts_on_the_answer_asks_the_earlier_question(plan, goal, more):
    planned = follow(plan, plan("Top 5 towns, and archive it"), goal, [file("data")])
    assert params(planned, "answer") == {"question": "Top 5 towns"} | more
    assert "archive_report" not in capabilities(planned)


@pytest.mark.parametrize("goal", ["yes please", "no thanks", "why? Refund my fee then", "好的"])
def test_a_conversation_goes_on_with_its_agent(plan, goal):
    first = plan_goal(
        "help me with my account", plan.index, [], [Parameter(name="message", text="a")]
    )
    assert params(follow(plan, first, goal, message="a"), "chat") == {"message": goal}


def test_an_agent_that_would_only_repeat_itself_gets_no_follow_up(plan):
    first = plan("add up the takings")
    assert capabilities(follow(plan, first, "and by town?", [file("till")]))[-1] == "answer"


def test_an_inherited_input_that_the_new_plan_does_not_use_is_left_out(plan):
    inputs = [file("data"), Input(name="text", json=b'"a b"')]
    assert capabilities(follow(plan, plan("Top towns"), "count the words", inputs)) == [
        "count_words"
    ]
