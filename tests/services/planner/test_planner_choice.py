"""Planning with a model, through a real mesh and a scripted model server."""

import json
from pathlib import Path
from typing import Literal

import pytest
from pydantic import BaseModel

from agency import InputError, agent
from agency.errors import Refused
from agency.v1.executor_pb2 import Attempt
from agency.v1.planner_pb2 import CreatePlanRequest
from agency.v1.values_pb2 import Usage
from agency_services.planner.model.shortlist import MOST_AGENTS
from tests.models.server import Status
from tests.plans import states
from tests.services.planner.conftest import capabilities, proposal, task
from tests.services.planner.matching.test_chaining import kind, link


class Total(BaseModel):
    words: int
    route: Literal["short", "long"]


@agent
def split_lines(text: str) -> list[str]:
    """Split a text into lines."""
    return text.splitlines()


@agent
def count_words(text: str) -> int:
    """Count the words in a text."""
    if text == "bad":
        raise InputError("That line is unreadable.")
    return len(text.split())


@agent
def add_up(counts: list[int | None], long_from: int = 100) -> Total:
    """Add up counts."""
    words = sum(filter(None, counts))
    return Total(words=words, route="long" if words >= long_from else "short")


@agent
def remark(words: int) -> str:
    """Remark on a length."""
    return f"{words} words"


AGENTS = [split_lines, count_words, add_up, remark]
TEXT = {"text": Path("essay.txt")}
VAGUE = "how wordy is my essay?"
UNSURE = "count the words in my essay"
COUNT = proposal([["n"]], task("n", "count_words", inputs={"text": "input.text"}))


@pytest.fixture(autouse=True)
def essay(isolated):
    TEXT["text"].write_text("a b\nbad\nc")


def asked(request):
    return json.loads(request.body["messages"][1]["content"])


async def planned(mesh, goal, **fields):
    inputs = [{"name": "text", "json": b'"a b"'}]
    request = CreatePlanRequest(goal=goal, inputs=inputs, attempt=Attempt(), **fields)
    return await mesh.connection.call(mesh.connection.planner.CreatePlan, request)


async def test_a_model_s_for_each_when_and_on_failure_run(server, host):
    tasks = [
        task("lines", "split_lines", inputs={"text": "input.text"}),
        task("each", "count_words", for_each={"text": "lines"}, on_failure="skip"),
        task("total", "add_up", inputs={"counts": "each"}, params={"long_from": 3}),
        task("long", "remark", inputs={"words": "total.words"}, when={"total.route": "long"}),
        task("short", "remark", inputs={"words": "total.words"}, when={"total.route": "short"}),
    ]
    server.follow([proposal([["total"], ["long", "short"]], *tasks)])
    mesh = await host(*AGENTS)
    run = await mesh.run("Tot up my verses; is that wordy at three?", inputs=TEXT)
    assert (run.state, run.task("long").output, states(run)["short"]) == (
        "done",
        "3 words",
        "skipped",
    )


async def test_a_plan_that_worked_is_reused_without_a_call(server, host):
    server.follow([COUNT])
    mesh = await host(*AGENTS)
    runs = [await mesh.run(VAGUE, inputs=TEXT) for _ in range(2)]
    assert ([run.task("n").output for run in runs], len(server.requests)) == ([4, 4], 1)


async def test_a_certain_match_costs_no_call(server, host):
    made = await planned(await host(*AGENTS), "please count the words")
    assert (capabilities(made.plan), made.meta.model, server.requests) == (["count_words"], "", [])


async def test_the_checker_s_complaints_are_mended_and_every_call_is_counted(server, host):
    server.follow([proposal([["n"]], task("n", "count_word")), COUNT])
    made = await planned(await host(*AGENTS), "how wordy is my essay of last month?")
    assert 'Did you mean "count_words"' in server.requests[1].last
    assert (made.meta.model, made.plan.goal.period) == ("openai:scripted", "last month")
    assert made.meta.prompt_tokens == sum(request.tokens for request in server.requests)
    assert [entry.event for entry in made.logs] == ["model_reply", "reply_rejected", "model_reply"]


async def test_a_model_that_keeps_dropping_a_part_is_stopped_and_the_part_named(server, host):
    server.follow(lambda _: proposal([["n"], ["n"]], *COUNT["tasks"]))
    with pytest.raises(Refused, match='No agent can do "book me a flight"'):
        await planned(await host(*AGENTS), "count the words and book me a flight")
    assert len(server.requests) == 3


async def test_a_gap_that_the_model_finds_stands(server, host):
    server.follow([proposal(["missing"])])
    with pytest.raises(Refused, match=f'No agent can do "{UNSURE}"'):
        await planned(await host(*AGENTS), UNSURE)


@pytest.mark.parametrize("reply", [Status(500), "Sure! Happy to plan."], ids=["down", "babbling"])
async def test_a_failing_model_leaves_the_outcome_without_one(server, host, reply):
    server.follow(lambda _: reply)
    mesh = await host(*AGENTS)
    made = await planned(mesh, UNSURE)
    assert (capabilities(made.plan), made.meta.model) == (["count_words"], "")
    assert "made without the model" in made.meta.notes[-1]
    with pytest.raises(Refused, match=r"No agent can do .* The model gave no plan either"):
        await planned(mesh, VAGUE)


async def test_planning_keeps_to_the_budget(server, host):
    with pytest.raises(Refused, match="budget of 50 tokens"):
        await planned(await host(*AGENTS), VAGUE, budget=Usage(tokens=50))
    assert server.requests == []


async def test_a_dry_run_asks_no_model(server, host):
    mesh = await host(*AGENTS)
    assert (await mesh.run(UNSURE, inputs=TEXT, dry_run=True)).state == "done"
    with pytest.raises(Refused, match="A dry run asks no model"):
        await mesh.run(VAGUE, inputs=TEXT, dry_run=True)
    assert server.requests == []


async def test_the_model_sees_neither_content_nor_parameter_values(server, host):
    server.follow([proposal(["missing"])])
    Path("essay.txt").write_text("zebra")
    mesh = await host(*AGENTS)
    with pytest.raises(Refused):
        await mesh.plan(VAGUE, inputs=[Path("essay.txt")], params={"long_from": "98765"})
    (request,) = server.requests
    assert asked(request)["given"] == [{"source": "input.given", "is": "the file essay.txt"}]
    assert "zebra" not in request.prompt and "98765" not in request.prompt


async def test_of_a_thousand_agents_the_prompt_holds_the_relevant_ones(server, host):
    others = [link(f"weigh_thing{n}", str, kind(f"k{n}")) for n in range(997)]
    chain = [link("dig", str, kind("ore")), link("cut", kind("ore"), kind("stone"))]
    mesh = await host(*others, *chain, link("polish_gem", kind("stone"), int))
    tasks = [
        task("a", "dig", inputs={"value": "input.text"}),
        task("b", "cut", inputs={"value": "a"}),
        task("c", "polish_gem", inputs={"value": "b"}),
    ]
    searching = {"parts": [{"part": 1, "status": "missing", "needs": "polish a gem"}]}
    server.follow([searching, proposal([["c"]], *tasks)])
    made = await planned(mesh, "what would my jewel weigh when shiny?")
    first, second = ({a["capability"] for a in asked(r)["agents"]} for r in server.requests)
    assert capabilities(made.plan) == ["dig", "cut", "polish_gem"]
    assert second - first == {"dig", "cut", "polish_gem"} and len(second) <= MOST_AGENTS
