"""A model's plan for effects: restrictions are kept, doubts are approved, and no part is lost."""

import json

import pytest

from agency._agents.loading import installed_agents
from agency.errors import Refused
from tests.services.planner import helpdesk
from tests.services.planner.conftest import proposal, task

FETCH = task("get", "fetch_tickets")
SUMMARY = task("sum", "summarise_tickets", inputs={"tickets": "get"})
POST = task("post", "post_message", inputs={"text": "sum"}, params={"channel": "#ops"})


def each(id, capability, **when):
    conditions = {f"get.{name}": condition for name, condition in when.items()}
    return task(id, capability, for_each={"ticket": "get"}, when=conditions)


@pytest.fixture
async def mesh(server, host):
    helpdesk.done.clear()
    return await host(helpdesk)


async def test_the_model_is_asked_and_may_not_drop_a_restriction(server, mesh):
    parts = [["get"], ["bug"]]
    server.follow(
        [
            proposal(parts, FETCH, each("bug", "file_bug")),
            proposal(parts, FETCH, each("bug", "file_bug", urgent=True)),
        ]
    )
    run = await mesh.run("Fetch the open tickets, and file a bug only for urgent tickets")
    assert "would run regardless of" in server.requests[1].last
    assert (run.state, helpdesk.done) == ("done", [("bug", 1)])


@pytest.mark.parametrize(
    "goal",
    ["refund the billing tickets and file the rest as bugs", "给账单类工单退款，其余的提交为缺陷"],
)
async def test_a_model_parts_the_items_between_two_effects(server, mesh, goal):
    tasks = (
        each("pay", "refund_ticket", kind="billing"),
        each("bug", "file_bug", kind={"not": "billing"}),
    )
    server.follow([proposal([["pay"], ["bug"]], FETCH, *tasks)])
    run = await mesh.run(goal)
    expected = [("bug", 1), ("bug", 2), ("refund", 0), ("refund", 3)]
    assert (run.state, sorted(helpdesk.done), len(server.requests)) == ("done", expected, 1)


@pytest.mark.parametrize(
    ("goal", "when", "ids"),
    [
        ("file a bug for the tickets that cannot wait", {"urgent": True}, [1]),
        ("file a bug for the urgent tickets", {"urgent": False}, [0, 2, 3]),
        ("只给重要的工单提交缺陷", {"urgent": True}, [1]),
    ],
)
async def test_a_condition_of_the_model_s_own_has_its_items_approved(server, mesh, goal, when, ids):
    server.follow([proposal([["bug"]], FETCH, each("bug", "file_bug", **when))])
    (request,) = (await mesh.run(goal)).waiting
    assert ([ticket["id"] for ticket in request.content["ticket"]], helpdesk.done) == (ids, [])


async def test_a_restriction_that_the_model_never_honours_refuses_the_goal(server, mesh):
    server.follow(lambda _: proposal([["bug"]], FETCH, each("bug", "file_bug")))
    with pytest.raises(Refused, match='No agent can decide "file a bug for important tickets"'):
        await mesh.run("file a bug for important tickets")


TELLING = [
    "Summarise the tickets and give #ops the gist",
    "Summarise the tickets, and make sure #ops hears",
    "Summarise the tickets and fill #ops in",
    "总结工单，把要点告诉#ops",
]


@pytest.mark.parametrize("goal", TELLING)
async def test_a_doubtful_effect_is_kept_for_approval(server, mesh, goal):
    server.follow([proposal([["sum"], ["post"]], FETCH, SUMMARY, POST)])
    (request,) = (await mesh.run(goal)).waiting
    assert (request.kind, request.content["channel"]) == ("approval", "#ops")


@pytest.mark.parametrize("second", [["sum"], "context"])
@pytest.mark.parametrize(
    "goal",
    [
        *TELLING,
        "Summarise the tickets and give Ana the gist",
        "Summarise the tickets and tell the team",
    ],
)
async def test_a_plan_that_tells_nobody_is_not_accepted(server, mesh, goal, second):
    server.follow(lambda _: proposal([["sum"], second], FETCH, SUMMARY))
    with pytest.raises(Refused, match="The model gave no plan either"):
        await mesh.run(goal)


async def test_a_complaint_is_not_mended_by_dropping_the_effect(server, mesh):
    invented = POST | {"params": {"channel": "#random"}}
    silent = proposal([["sum"], ["sum"]], FETCH, SUMMARY)
    server.follow([proposal([["sum"], ["post"]], FETCH, SUMMARY, invented), silent, silent])
    with pytest.raises(Refused, match="has lost its effect"):
        await mesh.run("Sum up our woes and give the gist out")


async def test_the_prompt_shows_defaults_and_fields_and_no_unrelated_agent(server, host):
    server.follow([proposal([["sum"], ["post"]], FETCH, SUMMARY, POST)])
    await (await host(helpdesk, *installed_agents())).plan(TELLING[0])
    listed = json.loads(server.requests[0].body["messages"][1]["content"])["agents"]
    shown = {each["capability"]: each for each in listed}
    assert shown["summarise_tickets"]["optional"] == {"sentences": "integer (default 3)"}
    assert shown["fetch_tickets"]["output_fields"]["kind"] == '"billing" or "shipping" or "bug"'
    assert "post_message" in shown
    assert len([name for name in shown if not hasattr(helpdesk, name)]) <= 2
