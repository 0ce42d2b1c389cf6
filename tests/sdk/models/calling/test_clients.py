"""Which API and address a name leads to. Only the servers that the tests start are called."""

import asyncio

import pytest

from agency import ModelAgent
from agency._models.calling.clients import client_for
from agency.testing import run_team
from tests.models.server import rated
from tests.sdk.models.calling.test_choice import endpoint

PLAN = {"tasks": [{"id": "ask", "capability": "ask", "params": {"text": "a"}}]}
ask = ModelAgent("ask", prompt="Say.")


@pytest.mark.parametrize(
    ("model", "variable", "adapter", "address"),
    [
        ("openai:gpt-4o", "OPENAI_API_KEY", "OpenAIResponsesModel", "api.openai.com"),
        ("openai-chat:gpt-4o", "OPENAI_API_KEY", "OpenAIChatModel", "api.openai.com"),
        ("gemini:gemini-3.8-flash", "GOOGLE_API_KEY", "GoogleModel", "googleapis.com"),
        ("alibaba:qwen-plus", "DASHSCOPE_API_KEY", "OpenAIChatModel", "dashscope-intl.aliyuncs"),
        ("qwen-cn:qwen-plus", "DASHSCOPE_API_KEY", "OpenAIChatModel", "dashscope.aliyuncs"),
        ("together:any", "TOGETHER_API_KEY", "OpenAIChatModel", "api.together"),
    ],
)
async def test_a_name_leads_to_its_providers_api(monkeypatch, model, variable, adapter, address):
    monkeypatch.setenv(variable, "made-up-key")
    client = client_for(endpoint(model), asyncio.get_running_loop())
    assert (type(client.model).__name__, address in client.model.base_url) == (adapter, True)
    assert "made-up-key" in client.secrets


@pytest.mark.parametrize(
    ("model", "path"),
    [("bedrock:any", "/model/any/converse"), ("azure:mine", "/openai/v1/chat/completions")],
)
async def test_a_runs_url_gets_no_cloud_credential(server, monkeypatch, model, path):
    for name in "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN":
        monkeypatch.setenv(name, "providers-secret")
    for name in "AWS_BEARER_TOKEN_BEDROCK", "AZURE_OPENAI_API_KEY":
        monkeypatch.setenv(name, "providers-secret")
    server.follow([rated("Hello", "text")])
    run = await run_team([ask], plan=PLAN, model=model, model_url=server.url.removesuffix("/v1"))
    assert run.state == "done", run.error
    assert server.requests[0].path == path
    assert "providers-secret" not in str(server.requests[0])


@pytest.mark.parametrize(
    ("model", "region", "advice"),
    [
        ("azure:mine", "", "Set AZURE_OPENAI_ENDPOINT"),
        ("bedrock:any", "", "Set AWS_REGION"),
        ("bedrock:any", "eu-west-1", "credentials"),
    ],
)
async def test_what_is_not_set_up_is_named_at_once(server, monkeypatch, model, region, advice):
    monkeypatch.setenv("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", server.url)
    if region:
        monkeypatch.setenv("AWS_REGION", region)
    run = await run_team([ask], plan=PLAN, model=model)
    assert (advice in run.error, "is not set up" in run.error) == (True, True), run.error
    assert (run.task("ask").attempts, server.requests) == (1, [])
