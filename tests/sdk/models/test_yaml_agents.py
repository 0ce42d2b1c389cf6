from pathlib import Path

import pytest

from agency import Refused
from agency._agents.loading import load_agents
from agency._contracts.schemas import parse_schema
from agency.testing import FakeModel, ToolCall, run_agent


def load(text):
    Path("team.yaml").write_text(text)
    return load_agents(["team.yaml"])


@pytest.mark.parametrize(
    "text",
    [
        "{name: a, prompt: Do.}",
        "[{name: a, prompt: Do.}]",
        "agents: [{name: a, prompt: Do.}]",
        "agents: {a: {prompt: Do.}}",
        "a: {prompt: Do.}",
    ],
)
def test_a_file_may_list_its_agents_in_any_usual_way(text):
    (agent,) = load(text)
    assert (agent.name, agent.spec.prompt.text, agent.spec.uses_model) == ("a", "Do.", True)


async def test_short_notation_and_a_tool_from_a_file():
    Path("mytools.py").write_text("def double(n: int) -> int:\n    return n * 2\n")
    (agent,) = load("""
- name: triage
  prompt: Sort the ticket.
  input: {ticket: str, limit: int = 3, notes: "File?"}
  output:
    type: [bug, wish]
    tags: list[str]
    owner: str?
    steps: [{title: str, done: bool = false}]
  tools: [mytools.py:double]
""")
    answer = {"type": "Bug", "tags": [], "steps": [{"title": "fix"}]}
    model = FakeModel([ToolCall("double", {"n": "21"}), answer])
    assert await run_agent(agent, model=model, ticket="broken") == {
        "type": "bug",
        "tags": [],
        "owner": None,
        "steps": [{"title": "fix", "done": False}],
    }
    assert '{"ticket":"broken","limit":3,"notes":null}' in model.prompts[0]
    assert model.prompts[1].endswith("42")


async def test_json_schemas_are_taken_as_they_are():
    (agent,) = load("""
name: score
prompt: Score it.
input: {type: object, properties: {text: {type: string}}, required: [text]}
output: {type: integer, maximum: 5}
""")
    assert await run_agent(agent, model=FakeModel([9, 4]), text="fine") == 4


def test_a_field_may_be_called_type():
    (agent,) = load("{name: a, prompt: Do., output: {type: string, description: string}}")
    assert list(parse_schema(agent.spec.output_schema).fields) == ["type", "description"]


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("promt: Do.", 'Did you mean "prompt"'),
        ("output: str", "prompt: Field required"),
        ("prompt: Do., output: {n: itn}", 'Did you mean "int"'),
        ("prompt: Do., output: {n: }", '"n" needs a type'),
        ("prompt: Do., output: {n: [yes, no]}", "Quote them"),
        ("prompt: Do., output: {n: int = x}", "default"),
        ("prompt: Do., output: {type: object, required: 3}", "schema is not valid"),
        ("prompt: Do., input: File", "named fields"),
        ("prompt: Do., timeout: soon", "timeout"),
        ("prompt: Do., tools: [absent.py:f]", "no file"),
        ("prompt: Do., tools: ['json:lods']", 'Did you mean "loads"'),
        ("prompt: Do., tools: [search]", "FILE.py:NAME"),
        ("prompt: Do., tools: [{mcp: files}]", "a command or a url"),
    ],
)
def test_a_mistake_is_named_with_its_agent_and_file(rest, message):
    with pytest.raises(Refused, match=f"Agent a in team.yaml.*{message}"):
        load(f"{{name: a, {rest}}}")
