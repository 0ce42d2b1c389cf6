"""Each provider by its name, against a server that refuses what that provider would."""

import json
import threading
from pathlib import Path

import pytest

from agency import File, ModelAgent, tool
from agency.testing import run_team
from tests.models import provider_rules
from tests.models.files import PNG, pdf
from tests.models.provider_rules import KEY
from tests.models.server import Cut, ScriptedServer, Status, ToolCall, rated
from tests.sdk.agents.test_text_stream import heard

MODELS = {
    "openai": "gpt-6.1-sol",
    "anthropic": "claude-sonnet-5-6",
    "google": "gemini-3.8-flash",
    "azure": "gpt-6.1-sol",
    "bedrock": "eu.anthropic.claude-sonnet-4-6",
    "deepseek": "deepseek-v4-pro",
    "qwen": "qwen3-32b",
    "ollama": "qwen3:8b",
}
PLAN = {"tasks": [{"id": "ask", "capability": "ask"}]}


@tool(name="查询库存")
def stock(item: str) -> int:
    """How many are in stock."""
    return 4711


@pytest.fixture(params=MODELS)
def provider(request, monkeypatch):
    """Only the address is changed, and by the provider's own variable where it has one."""
    name = request.param
    monkeypatch.setattr("agency._models.calling.caller._FIRST_WAIT", 0.001)
    with ScriptedServer(rules=getattr(provider_rules, name)) as server:
        url, root = server.url, server.url.removesuffix("/v1")
        variables = {
            "openai": {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": url},
            "anthropic": {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": root},
            "google": {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": root},
            "azure": {"AZURE_OPENAI_API_KEY": KEY, "AZURE_OPENAI_ENDPOINT": root},
            "bedrock": {
                "AWS_ACCESS_KEY_ID": "AKIATEST",
                "AWS_SECRET_ACCESS_KEY": KEY,
                "AWS_REGION": "eu-west-1",
                "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": root,
            },
            "ollama": {"OLLAMA_BASE_URL": url},
        }.get(name, {})
        for variable, value in variables.items():
            monkeypatch.setenv(variable, value)

        def configure(entry=None, **models):
            entry = (entry or {}) | ({} if variables else {"url": url, "api_key": KEY})
            models |= {"default": f"{name}:{MODELS[name]}", "servers": {name: entry}}
            Path("agency.yaml").write_text(json.dumps({"models": models}))

        server.name, server.configure = name, configure
        configure()
        yield server


async def test_a_structured_reply_after_a_tool_call_and_a_rate_limit(provider):
    def call(request):
        name = next(n for n in provider_rules._found(request.body, "name") if "tool_" in str(n))
        return ToolCall(name, {"item": "tea"})

    provider.follow(
        [Status(429), call, rated({"count": 4711}, "text"), rated({"count": 1}, "text")]
    )
    for tools, count in ([stock], 4711), ([], 1):
        ask = ModelAgent("ask", prompt="Count.", output={"count": int}, tools=tools)
        task = (await run_team([ask], plan=PLAN, params={"text": "tea"})).task("ask")
        assert (task.output, task.attempts, provider.refused) == ({"count": count}, 1, []), (
            task.error
        )
    assert "4711" in json.dumps(provider.requests[2].body)
    assert len(provider.requests) == 4
    assert len({request.port for request in provider.requests[1:]}) == 1
    assert task.meta.get("cost", 0) > 0 or provider.name in ("ollama", "qwen")
    assert provider.requests[0].body.get("store") in (None, False)


async def test_a_stream_arrives_while_the_model_writes(provider, host):
    seen, reply = threading.Event(), "We have 4711 boxes of 茶.\nAnything else?"
    provider.after_piece = lambda piece: b"boxes" not in piece or seen.wait(20)
    provider.follow([ToolCall("look", {"item": "tea"}), reply])
    look = tool(name="look")(stock.function)
    mesh = await host(ModelAgent("ask", prompt="Help.", stream=True, tools=[look]))
    run = await mesh.start(plan=PLAN, params={"text": "Any tea?"})
    pieces = []
    async for event in mesh.events(run.run_id):
        if event.event == "text":
            pieces.append(event.message)
            seen.set()
    task = (await mesh.get(run.run_id)).task("ask")
    assert (task.output, await heard(mesh, run), provider.refused) == (reply, reply, []), task.error
    assert "Anything" not in pieces[0]
    assert task.meta["prompt_tokens"] + task.meta["completion_tokens"] == provider.tokens


async def test_no_client_retries_by_itself_and_an_error_holds_no_key(provider):
    provider.configure(retries=1)
    provider.follow(lambda request: Status(500, f"down for {KEY}"))
    run = await run_team([ModelAgent("ask", prompt="Say.")], plan=PLAN, params={"text": "a"})
    assert (len(provider.requests), "answered 500" in run.error) == (2, True)
    assert KEY not in run.error or provider.name in ("ollama", "bedrock")  # neither sends it


async def test_a_reply_that_is_cut_off_gets_more_room_with_the_settings_applied(provider):
    provider.configure({"headers": {"x-team": "blue"}, "body": {"extra": 7}}, thinking="low")
    provider.follow([Cut('{"output": "Hel'), rated("Hello", "text")])
    run = await run_team([ModelAgent("ask", prompt="Say.")], plan=PLAN, params={"text": "a"})
    assert (run.task("ask").output, provider.refused) == ("Hello", []), run.error
    first, second = (json.dumps(request.body) for request in provider.requests)
    assert ("16384" in first, "64000" in second, '"extra": 7' in first) == (True, True, True)
    assert provider.requests[0].headers["x-team"] == "blue"
    assert '"low"' in first.lower() or "enable_thinking" in first or provider.name == "ollama"


async def test_images_go_as_content_and_a_pdf_as_content_or_as_its_text(provider):
    Path("scan.png").write_bytes(PNG)
    Path("bill.pdf").write_bytes(pdf("Total due: 4711 EUR for the tea"))
    provider.follow([rated("4711", "files")])
    ask = ModelAgent("ask", prompt="Read.", input={"files": list[File]})
    run = await run_team([ask], plan=PLAN, inputs=["scan.png", "bill.pdf"])
    assert run.state == "done", run.error
    sent = json.dumps(provider.requests[-1].body)
    as_text = provider.name in ("deepseek", "qwen", "ollama")
    assert ("iVBORw0KGgo" in sent, "JVBERi0" in sent) == (True, not as_text)
    assert ("Total due: 4711" in sent) == as_text
