import pytest

from agency._client.plan_files import load_plan, plan_to_mapping, plan_to_yaml
from agency._contracts import limits
from agency.errors import Refused

EVERYTHING = {
    "goal": "数一数: the words",
    "language": "zh",
    "period": "2022",
    "tasks": [
        {"id": "load", "capability": "read", "params": {"path": "no", "n": 1, "x": None}},
        {"id": "count", "capability": "count", "for_each": {"text": "load.lines"}, "retries": 0},
        {
            "id": "tell",
            "capability": "send",
            "inputs": {"one": "count", "many": ["count"]},
            "when": {"load.route": "long"},
            "after": ["load"],
            "review": "check",
            "approval": True,
            "on_failure": "skip",
            "timeout": 1.5,
        },
    ],
}


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "plan.yaml").write_text(text, encoding)
        return load_plan(tmp_path / "plan.yaml")

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_printed_plan_loads_as_the_same_plan(load, encoding):
    assert plan_to_mapping(load(plan_to_yaml(load_plan(EVERYTHING)), encoding)) == EVERYTHING


def test_a_plan_is_read_as_people_type_it(load):
    plan = load(
        "period: 2022-10-05\n"
        "tasks:\n"
        "  - {id: 1, capability: a, params: {day: 2022-10-05}, timeout: 0.0001}\n"
        "  - id: 2\n    capability: b\n    params:\n    after: 1\n    on_failure: Skip\n"
    )
    first, second = plan_to_mapping(plan)["tasks"]
    assert plan.goal.period == "2022-10-05"
    assert (first["params"], first["timeout"]) == ({"day": "2022-10-05"}, 0.001)
    assert second == {"id": "2", "capability": "b", "after": ["1"], "on_failure": "skip"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no tasks"),
        ("- id: a", "has no tasks"),
        ("tasks: [", "not valid YAML"),
        ("tasks: [{id: a}]", "capability: Field required"),
        ("tasks: [{id: a, capability: b, input: {}}]", 'Did you mean "inputs"'),
        ("gaol: x\ntasks: []", 'Did you mean "goal"'),
        ("tasks: [{id: a, capability: b, on_failure: retry}]", "'abort', 'skip'"),
        ("tasks: [{id: a, capability: b, timeout: -1}]", "timeout"),
        ("tasks: [{id: a, capability: b, params: {x: !!binary /w==}}]", "no JSON form"),
        ("tasks: !!python/name:os.getcwd", "not valid YAML"),
    ],
)
def test_a_bad_plan_file_names_the_cause(load, text, message):
    with pytest.raises(Refused, match=message):
        load(text)


def test_a_missing_or_oversized_file_is_refused(load, tmp_path):
    with pytest.raises(Refused, match="Cannot read the plan"):
        load_plan(tmp_path / "none.yaml")
    with pytest.raises(Refused, match="limit of 8 MB"):
        load("#" * (limits.PLAN_BYTES + 1))
