from pathlib import Path

import pytest

from tests.models.server import ToolCall, rated

DRAFT = "eval", "draft", "cases.yaml", "--agents", "chain.yaml"
PAYING = """
from pathlib import Path
from agency import ModelAgent, tool

@tool(effects=True, approval=%s)
def pay() -> str:
    "Pay."
    Path("paid").touch()
    return "paid"

clerk = ModelAgent("clerk", prompt="Pay the bill.", tools=[pay])
"""


@pytest.fixture(autouse=True)
def cases():
    Path("cases.yaml").write_text("- {input: a, expected: write}\n- {input: b, contains: r}")


def test_two_prompt_versions_are_compared_without_the_cache(agency, server, chain):
    server.configure()
    chain()
    assert agency(*DRAFT).status == 1
    chain("Write a reply.")
    before, both = server.tokens, ("--prompt", "previous", "--prompt", "current")
    done = agency(*DRAFT, *both, "--json")
    old, new = done.json["scores"]
    assert (done.status, old["pass_rate"], new["pass_rate"]) == (0, 0.5, 1)
    assert old["outcomes"][0]["problem"] == 'the output is "Draft", not "write"'
    assert (len(server.requests), old["tokens"] + new["tokens"]) == (6, server.tokens - before)
    assert "fixes 1 and breaks 0" in agency(*DRAFT, *both).out


def test_two_models_are_compared(agency, server, chain):
    chain()
    server.follow(lambda request: rated(request.body["model"], "text"))
    models = "--model", "openai:write", "--model", "openai:no", "--model-url", server.url
    done = agency(*DRAFT, *models, "--json")
    scores = [(score["model"], score["passed"]) for score in done.json["scores"]]
    assert (done.status, scores) == (1, [("openai:write", 2), ("openai:no", 0)])


def test_models_are_not_compared_where_the_agent_s_own_would_answer(agency, server, chain):
    chain()
    server.configure(settings={"agents": {"draft": {"model": "openai:own"}}})
    refused = agency(*DRAFT, "--model", "openai:other")
    assert (refused.status, "its own model" in refused.err, server.requests) == (2, True, [])


@pytest.mark.parametrize(("approval", "status"), [(True, 1), (False, 2)])
def test_a_tool_s_effect_never_happens(agency, server, approval, status):
    server.configure()
    server.follow(lambda request: ToolCall("pay", {}))
    Path("paying.py").write_text(PAYING % approval)
    assert agency("eval", "clerk", "cases.yaml", "--agents", "paying.py").status == status
    assert not Path("paid").exists()
    assert agency("runs", "--state", "blocked", "--json").json == []


def test_an_agent_with_effects_is_refused(agency, planned):
    refused = agency("eval", "pay", "cases.yaml", "--agents", "mine.py")
    assert (refused.status, "has effects" in refused.err) == (2, True)


def test_a_case_s_file_is_beside_the_cases(agency, planned):
    Path("sub").mkdir()
    Path("sub/a.csv").write_text("a,b")
    Path("sub/cases.csv").write_text("file,expected\na.csv,3\na.csv,4\n")
    done = agency("eval", "measure", "sub/cases.csv", "--agents", "mine.py", "--json")
    problems = [outcome["problem"] for outcome in done.json["scores"][0]["outcomes"]]
    assert problems == ["", "the output is 3, not 4"]
