import threading
from pathlib import Path

import pytest

from tests.models.server import rated

EACH = """
from agency import ModelAgent, agent

say = ModelAgent("say", prompt="Repeat it.", max_concurrency=20)

@agent
def texts() -> list[str]:
    return [f"text {n}" for n in range(20)]
"""


def test_the_model_and_its_url_come_from_the_options(agency, server, chain):
    done = agency("run", *chain(), "--model", "openai:m1", "--model-url", server.url, "--json")
    assert [request.body["model"] for request in server.requests] == ["m1"] * 3
    assert done.json["usage"] == {"tokens": server.tokens, "cost": 0}
    assert f"{server.tokens:,} tokens" in agency("show", done.json["run_id"]).out


def test_the_option_wins_over_the_environment_and_that_over_the_file(
    agency, server, chain, monkeypatch
):
    server.configure("openai:file")
    call = "agents", "call", "tag", *chain()[2:]
    agency(*call)
    monkeypatch.setenv("AGENCY_MODEL", "openai:environment")
    agency(*call)
    agency(*call, "--model", "openai:option")
    assert [r.body["model"] for r in server.requests] == ["file", "environment", "option"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--model", "opnai:x"], 'Did you mean "openai"'),
        (["--model", ""], "--model is empty"),
        (["--model-url", "http://127.0.0.1:1/v1"], "Add --model"),
        (["--model", "openai:x", "--model-url", "127.0.0.1:1"], "cannot be a model's URL"),
        (["--max-tokens", "0"], "above zero"),
        (["--max-tokens", "9" * 30], "not a usable budget"),
        (["--max-cost", "nan"], "above zero"),
        (["--max-cost", "-1"], "above zero"),
    ],
)
def test_a_bad_model_or_budget_starts_no_run(agency, chain, options, said):
    refused = agency("run", *chain(), *options)
    assert (refused.status, said in refused.err) == (2, True)
    assert agency("runs", "--json").json == []


def test_a_server_is_not_given_a_model_url(agency, server, monkeypatch):
    monkeypatch.setenv("AGENCY_SERVER", "127.0.0.1:1")
    refused = agency("run", "x", "--model", "openai:x", "--model-url", server.url)
    assert (refused.status, "`models.servers`" in refused.err) == (2, True)


def test_a_dry_run_calls_no_model_and_says_what_a_real_one_would_send(agency, server, chain):
    server.configure()
    done = agency("run", *chain(), "--dry-run", "--json")
    assert (done.json["state"], done.json["dry_run"], server.requests) == ("done", True, [])
    assert "a real run would send" in done.err


def test_a_run_says_which_model_gets_what(agency, server, chain):
    own = {"agents": {"tag": {"model": "openai:small"}}}
    server.configure(settings=own, cell_values=False)
    said = agency("run", *chain()).err.partition("draft: ")[0]
    assert f"polish sends openai:scripted at {server.url}: text (from draft)" in said
    assert f"tag sends openai:small at {server.url}: text" in said
    assert "No cell value" in said
    server.configure(judge="openai:strict")
    said = agency("plan", *chain()).err
    assert "the judge sends openai:strict" in said
    assert "Cell values may be sent" in said


def test_a_run_without_model_agents_names_no_model(agency, server, planned):
    server.configure()
    done = agency("run", *planned("id: n, capability: numbers"), "-p", "count=1")
    assert (done.status, "scripted" in done.err) == (0, False)


def test_after_one_prompt_is_edited_only_its_agent_and_dependants_run(agency, server, chain):
    def asked(*options):
        server.requests.clear()
        done = agency("run", *options, "--json")
        cached = [task["task_id"] for task in done.json["tasks"] if task["meta"].get("cached")]
        return sorted(request.prompt.split()[0] for request in server.requests), cached

    server.configure()
    assert asked(*chain()) == (["Draft", "Polish", "Tag"], [])
    assert asked(*chain()) == ([], ["draft", "polish", "tag"])
    edited = chain("Write a reply.")
    assert asked(*edited) == (["Polish", "Write"], ["tag"])
    assert asked(*edited, "--no-cache") == (["Polish", "Tag", "Write"], [])
    assert "From the cache: draft, polish, tag" in agency("run", *edited).out


@pytest.mark.parametrize("budget", [("--max-tokens", 8000), ("--max-cost", 0.008)])
def test_parallel_model_tasks_never_overspend(agency, server, budget):
    together = threading.Barrier(2)

    def reply(request):
        if any(request is first for first in server.requests[:2]):
            together.wait(60)
        return rated("word " * 750, "text")

    server.follow(reply)
    price = {"openai:scripted": {"input": 1, "output": 1}}
    server.configure(max_tokens=1000, prices=price, settings={"quotas": {"openai:scripted": 20}})
    Path("each.py").write_text(EACH)
    Path("plan.yaml").write_text(
        "tasks: [{id: a, capability: texts}, {id: b, capability: say, for_each: {text: a}}]"
    )
    failed = agency("run", "--plan", "plan.yaml", "--agents", "each.py", *budget, "--json").json
    assert (failed["state"], failed["guard"]) == ("failed", "budget")
    assert server.most_at_once > 1
    assert 4000 < server.tokens <= 8000
    [finding] = agency("why", failed["run_id"], "--json").json["findings"]
    assert finding["commands"][0].startswith(f"agency rerun {failed['run_id']} {budget[0]}")
    assert agency("rerun", failed["run_id"], "--no-cache", "--json").json["guard"] == "budget"
    assert agency("rerun", failed["run_id"], budget[0], budget[1] * 10).status == 0
