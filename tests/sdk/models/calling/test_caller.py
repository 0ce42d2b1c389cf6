import asyncio
import json
import threading

import pytest
from pydantic import BaseModel

from agency import Context, ModelAgent, TaskError, agent, tool
from agency._models.calling import caller
from agency._models.calling.messages import CallFailed
from agency.errors import GuardError
from agency.settings import load_settings
from agency.testing import FakeModel, run_agent, run_team
from agency.v1.executor_pb2 import Attempt
from agency.v1.values_pb2 import Usage
from agency_services.shared.service_model import model_for
from tests.models.server import Cut, Hang, Refusal, ScriptedServer, Status, rated

FIRST_WAIT = caller._FIRST_WAIT
MODELS = ["openai:scripted", "anthropic:scripted", "google:scripted"]
PLAN = {"tasks": [{"id": "count", "capability": "count", "params": {"text": "a b c"}}]}
formats = pytest.mark.parametrize("model", MODELS)


class Count(BaseModel):
    words: int


@agent(uses_model=True)
async def count(text: str, ctx: Context) -> Count:
    if ctx.model is None:
        return Count(words=-1)
    return await ctx.model.ask("Count the words.", {"text": text}, output=Count)


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("agency._models.calling.caller._FIRST_WAIT", 0.001)


async def counted():
    return (await run_team([count], plan=PLAN)).task("count").message


async def test_without_a_model_there_is_none():
    assert await run_agent(count, text="a") == Count(words=-1)


async def test_a_sync_agent_asks_a_fake_model_and_its_complaints_go_back():
    @agent(uses_model=True)
    def odd(ctx: Context) -> int:
        return ctx.model.ask_sync("Pick.", output=int, validate=lambda n: [] if n % 2 else ["even"])

    model = FakeModel([2, 3])
    assert await run_agent(odd, model=model) == 3
    assert "cannot be used: even" in model.prompts[1]


async def test_an_agent_must_say_that_it_uses_a_model():
    @agent
    def quiet(ctx: Context) -> bool:
        return ctx.model is None

    with pytest.raises(TaskError, match="uses_model=True"):
        await run_agent(quiet)


@formats
async def test_tokens_and_cost_are_recorded(server, model):
    server.configure(model, prices={model: {"input": 1000, "output": 2000}})
    server.follow([{"words": 3}])
    task = await counted()
    (request,) = server.requests
    assert json.loads(task.output.json) == {"words": 3}
    assert (task.meta.model, task.meta.prompt_tokens) == (model, request.tokens)
    assert task.meta.cost == pytest.approx(request.tokens / 1000 + 4 * 2 / 1000)
    assert task.meta.model_ms > 0
    assert request.last == '{"text":"a b c"}'


@formats
async def test_a_busy_server_is_tried_again_no_sooner_than_it_asks(server, model):
    server.configure(model, timeout=30, settings={"agents": {"count": {"timeout": 30}}})
    server.follow([Status(429, retry_after=1), Status(500), {"words": 3}])
    task = await counted()
    assert (json.loads(task.output.json), task.attempts) == ({"words": 3}, 1)
    assert server.requests[1].at - server.requests[0].at >= 1


async def test_a_wait_is_outside_the_timeout(server):
    server.follow([{"words": 1}, Status(429, retry_after=2), {"words": 3}])
    await counted()  # loads the libraries
    server.configure(timeout=30, settings={"agents": {"count": {"timeout": 1.9}}})
    task = await counted()
    assert (json.loads(task.output.json), task.attempts) == ({"words": 3}, 1)


@formats
async def test_retries_happen_in_one_layer(server, model):
    server.configure(model, retries=2)
    server.follow(lambda request: Status(500, "out of memory"))
    task = await counted()
    assert (len(server.requests), task.attempts) == (3, 1)
    assert "500: out of memory" in task.error.message


@formats
async def test_a_hang_is_given_up_and_tried_once_more(server, model):
    server.configure(model, timeout=0.7)
    server.follow(lambda request: Hang)
    task = await counted()
    assert (len(server.requests), task.attempts) == (2, 1)
    assert "no reply within 0.7 s" in task.error.message


@formats
async def test_a_cut_reply_is_neither_used_nor_repeated(server, model):
    server.configure(model, settings={"agents": {"count": {"max_tokens": 77}}})
    server.follow([Cut('{"words": 3}')])
    task = await counted()
    assert len(server.requests) == 1
    assert "77" in json.dumps(server.requests[0].body)
    assert "cut off at 77 tokens. Raise `agents.count.max_tokens`" in task.error.message


@formats
async def test_a_refusal_is_an_error(server, model):
    server.configure(model)
    server.follow([Refusal()])
    assert "refused" in (await counted()).error.message
    assert len(server.requests) == 1


async def test_the_fallback_stands_in(server):
    with ScriptedServer([{"words": 3}]) as spare:
        servers = {"spare": {"url": spare.url, "format": "anthropic"}}
        server.configure(retries=1, fallback="spare:other", servers=servers)
        server.follow(lambda request: Status(503))
        task = await counted()
    assert (len(server.requests), task.meta.model) == (2, "spare:other")
    assert "spare:other stood in for openai:scripted." in task.meta.notes


async def test_a_long_retry_after_is_not_waited_for(server):
    server.follow([Status(429, retry_after=7200)])
    assert "wait of 120 minutes" in (await counted()).error.message


@formats
async def test_a_providers_key_never_goes_to_a_url(server, model, monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GOOGLE_API_KEY"):
        monkeypatch.setenv(name, "providers-secret")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Gateway-Key: providers-secret")
    server.configure(model)
    server.follow([{"words": 3}])
    await counted()
    assert "providers-secret" not in str(server.requests[0])


@formats
async def test_a_key_goes_to_its_own_url_only_and_into_no_error(server, model):
    server.configure(model, servers={"mine": {"url": server.url, "api_key": "tied-secret"}})
    with ScriptedServer() as other:
        moved = Status(307, headers={"Location": other.url})
        server.follow([Status(401, "tied-secret is wrong"), moved])
        assert "*** is wrong" in (await counted()).error.message
        await counted()
    assert "tied-secret" in str(server.requests[0].headers)
    assert other.requests == []


async def test_a_missing_key_is_named():
    run = await run_team([count], plan=PLAN, model="anthropic:some-model")
    assert "Set ANTHROPIC_API_KEY" in run.task("count").error


async def test_structured_output_is_asked_for_unless_refused_or_free_form(server):
    @agent(uses_model=True)
    async def tally(ctx: Context) -> dict[str, int]:
        return await ctx.model.ask("Tally.", output=dict[str, int])

    server.follow([Status(400, "response_format is not supported"), {"words": 3}, {"a": 1}])
    assert await run_agent(count, text="a") == Count(words=3)
    assert await run_agent(tally) == {"a": 1}
    assert ["response_format" in request.body for request in server.requests] == [
        True,
        False,
        False,
    ]


async def test_reasoning_tags_inside_a_value_stay(server):
    @agent(uses_model=True)
    async def quote(ctx: Context) -> list[str]:
        return await ctx.model.ask("Quote.", output=list[str])

    server.follow([["a <think>b</think> c"]])
    assert await run_agent(quote) == ["a <think>b</think> c"]


@pytest.mark.parametrize(("quotas", "most"), [({}, 4), ({"openai:scripted": 2}, 2)])
async def test_calls_keep_to_the_quota(server, quotas, most):
    together = threading.Barrier(most)

    def reply(request):
        together.wait(30)
        return {"words": 1}

    server.configure(settings={"quotas": quotas})
    server.follow(reply)
    tasks = [PLAN["tasks"][0] | {"id": f"t{n}"} for n in range(8)]
    assert (await run_team([count], plan={"tasks": tasks})).state == "done"
    assert server.most_at_once == most


async def test_settings_give_a_tool_its_quota(server):
    inside, most = [], []

    @tool(quota=8)
    async def fetch() -> None:
        inside.append(1)
        await asyncio.sleep(0.02)  # work that would overlap
        most.append(len(inside))
        inside.pop()

    @agent(tools=[fetch])
    def fetch_all(ctx: Context) -> None:
        async def together():
            await asyncio.gather(*(fetch() for _ in range(4)))

        ctx.wait(together())

    server.configure(settings={"quotas": {"fetch": 1}})
    await run_agent(fetch_all)
    assert most == [1] * 4


@pytest.mark.parametrize(
    ("model", "field"),
    [
        ("openai:gpt-4o", "response_format"),
        ("anthropic:claude-sonnet-5-5", "output_config"),
        ("google:gemini-3.5-flash-lite", "responseJsonSchema"),
    ],
)
async def test_a_known_model_gets_structured_output_and_its_list_price(server, model, field):
    server.configure(model, servers={"proxy": {"url": server.url, "api_key": "key"}})
    server.follow([rated({"words": 3}, "text")])
    run = await run_team([ModelAgent("count", prompt="Count.", output=Count)], plan=PLAN)
    assert run.task("count").output == {"words": 3}
    assert field in json.dumps(server.requests[0].body)
    assert run.task("count").message.meta.cost > 0


async def test_a_service_gets_a_model_and_keeps_its_own_budget(server):
    server.configure(max_tokens=100)
    server.follow(lambda request: {"words": 3})
    model = model_for("planner", Attempt(), load_settings(), None, budget=Usage(tokens=1500))
    asks = [model.ask("Count.", output=Count) for _ in range(20)]
    answers = await asyncio.gather(*asks, return_exceptions=True)
    assert Count(words=3) in answers
    assert {error.guard for error in answers if isinstance(error, GuardError)} == {"budget"}
    assert model.meta.prompt_tokens + model.meta.completion_tokens == server.tokens <= 1500
    assert json.loads(model.logs[0].data)["reply"] == '{"words": 3}'


async def test_the_judge_has_only_a_model_named_for_it(server):
    assert model_for("judge", Attempt(), load_settings(), None) is None
    server.configure(judge="openai:strict")
    server.follow(["fine"])
    assert await model_for("judge", Attempt(), load_settings(), None).ask("Judge.") == "fine"
    assert server.requests[0].body["model"] == "strict"


def hosted(server, **models):
    """A server with a key charges for its calls."""
    server.configure(servers={"paid": {"url": server.url, "api_key": "key"}}, **models)
    server.follow(lambda request: {"words": 3})


async def test_a_cost_budget_refuses_a_hosted_model_until_it_has_a_price(server):
    hosted(server)
    run = await run_team([count], plan=PLAN, max_cost=5)
    assert (run.state, server.requests) == ("failed", [])
    assert run.task("count").message.error.guard == "budget"
    assert '`models: {prices: {"openai:scripted": {input:' in run.error

    hosted(server, prices={"openai:scripted": {"input": 1, "output": 2}})
    task = (await run_team([count], plan=PLAN, max_cost=5)).task("count")
    assert task.output == {"words": 3}
    assert task.message.meta.cost > 0


@pytest.mark.parametrize("budget", [{}, {"max_tokens": 50_000}])
async def test_a_model_without_a_price_runs_when_cost_is_not_limited(server, budget):
    hosted(server)
    task = (await run_team([count], plan=PLAN, **budget)).task("count")
    assert task.output == {"words": 3}
    assert "has no known price" in " ".join(task.message.meta.notes)


async def test_a_server_without_a_key_is_free_under_a_cost_budget(server):
    server.follow([{"words": 3}])
    assert (await run_team([count], plan=PLAN, max_cost=0.01)).state == "done"


async def test_a_services_own_cost_budget_refuses_a_model_without_a_price(server):
    hosted(server)
    model = model_for("planner", Attempt(), load_settings(), None, budget=Usage(cost=5))
    with pytest.raises(GuardError, match="no known price"):
        await model.ask("Count.", output=Count)
    assert not server.requests


async def test_a_question_may_set_its_own_timeout(server):
    server.follow(lambda request: Hang())
    model = model_for("planner", Attempt(timeout_ms=3_600_000), load_settings(), None)
    with pytest.raises(TaskError, match=r"0\.2"):
        await model.ask("Count.", output=Count, timeout=0.2)


def test_a_rate_limit_without_a_time_is_waited_out_for_a_minute(monkeypatch):
    monkeypatch.setattr(caller, "_FIRST_WAIT", FIRST_WAIT)
    waits = [caller._wait_after(CallFailed("busy", ""), failures) for failures in range(4)]
    assert 60 <= sum(waits) <= 75


async def test_a_reply_that_stays_cut_off_goes_to_the_fallback(server):
    def reply(request):
        if request.body["model"] == "spare":
            return {"words": 3}
        return Status(400, "too many") if request.body["max_tokens"] > 20_000 else Cut("{")

    server.configure(fallback="openai:spare")
    server.follow(reply)
    assert (await counted()).meta.model == "openai:spare"
    assert [request.body["max_tokens"] for request in server.requests] == [4096, 16384, 64000, 4096]


async def test_the_room_for_thinking_gives_way_to_a_small_budget(server):
    server.configure(thinking=True)
    server.follow([{"words": 3}])
    assert (await run_team([count], plan=PLAN, max_tokens=10_000)).state == "done"
    assert server.requests[0].body["max_tokens"] == 8192


@pytest.mark.parametrize(
    ("model", "path"),
    [
        ("openai:gpt-4o", "chat/completions"),
        ("openai:gpt-6.1-sol", "responses"),
        ("groq:any", "chat/completions"),
    ],
)
async def test_a_url_keeps_chat_completions_unless_its_model_needs_responses(server, model, path):
    server.configure(model)
    server.follow([{"words": 3}])
    assert json.loads((await counted()).output.json) == {"words": 3}
    assert server.requests[0].path == f"/v1/{path}"
