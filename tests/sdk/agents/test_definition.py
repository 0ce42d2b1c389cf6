import json

import pytest

from agency import Context, Refused, agent
from agency._agents.loading import load_agents
from agency._contracts.specs import can_replace
from agency.settings import load_settings


def test_the_function_gives_the_spec_and_stays_callable():
    @agent
    def add(a: int, ctx: Context, schema: int = 2) -> int:
        """Add two numbers."""
        return a + schema

    takes = json.loads(add.spec.input_schema)
    assert (add.spec.capability, add.spec.description) == ("add", "Add two numbers.")
    assert (list(takes["properties"]), takes["required"], add(1, None)) == (
        ["a", "schema"],
        ["a"],
        3,
    )


class Opaque:
    pass


def takes_opaque(value: Opaque): ...
def takes_any(*values): ...
def takes_unknown(value: "Missing"): ...  # noqa: F821
def plain(value: int): ...


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (takes_opaque, {}, "no JSON form"),
        (takes_any, {}, "plain name"),
        (takes_unknown, {}, "Missing"),
        (plain, {"retry": 1}, 'Did you mean "retries"'),
        (plain, {"examples": "count"}, "is a list"),
        (plain, {"reads": ["values"]}, 'Did you mean "value"'),
        (plain, {"cache": True, "effects": True}, "cannot be cached"),
    ],
)
def test_a_bad_agent_is_refused_with_the_cause(function, options, message):
    with pytest.raises(Refused, match=message):
        _ = agent(**options)(function).spec


def test_another_version_takes_a_task_only_if_it_fits_and_needs_no_new_safeguard():
    def planned(a: int) -> float: ...
    def wider(a: float, b: str = "") -> int: ...
    def needier(a: int, b: str) -> float: ...

    def fits(function, **options):
        return can_replace(agent(name="x", **options)(function).spec, agent(name="x")(planned).spec)

    assert fits(wider)
    assert not any([fits(needier), fits(wider, effects=True), fits(wider, approval=True)])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1", "defines no agent"),
        ("\n1 / 0", "at line 2. ZeroDivisionError"),
        ("def", "SyntaxError"),
    ],
)
def test_a_file_that_gives_no_agents_is_refused(tmp_path, source, message):
    (path := tmp_path / "mine.py").write_text(source)
    with pytest.raises(Refused, match=message):
        load_agents([path])


def test_settings_expand_variables_and_refuse_unknown_keys(tmp_path, monkeypatch):
    (path := tmp_path / "agency.yaml").write_text(
        "agents:\n  count:\n    timeout: ${SECONDS_ALLOWED}\n"
    )
    with pytest.raises(Refused, match="SECONDS_ALLOWED"):
        load_settings().for_agent("count", "default")
    monkeypatch.setenv("SECONDS_ALLOWED", "7")
    assert load_settings().for_agent("count", "default").timeout == 7
    path.write_text("agents: {count: {timeot: 1}}")
    with pytest.raises(Refused, match="timeot"):
        load_settings()
