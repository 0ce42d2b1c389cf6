from pathlib import Path
from typing import Literal

import pytest

from agency import ModelAgent, Refused
from agency_cli.commands.prompts.eval_cases import read_cases
from agency_cli.commands.prompts.eval_scoring import Case, mismatches

TRIAGE = ModelAgent(
    "triage",
    prompt="Triage.",
    input={"ticket": str},
    output={"kind": Literal["bug", "billing"], "urgent": bool},
).spec
ANSWERS = [{"kind": "bug", "urgent": True}, {"kind": "billing", "urgent": False}]
FILES = {
    "nested.yaml": """
- input: {ticket: no}
  expected: {kind: bug, urgent: yes}
- input: 007
  expect: {Kind: Billing, urgent: false}
""",
    "wrapped.YML": """
cases:
  - {ticket: no, kind: bug, urgent: true, note: short}
  -
  - {ticket: "007", expected.kind: billing, expected_urgent: no}
""",
    "lines.jsonl": '{"ticket": "no", "kind": "bug", "urgent": true}\n\n'
    '{"input": "007", "output": {"kind": "billing", "urgent": false}}\n',
    "clean.csv": "ticket,kind,urgent\nno,bug,true\n007,billing,false\n",
    "saved.csv": "\ufeffTriage cases\r\n\r\nTicket;Expected kind;Urgent\r\nno;BUG;Yes\r\n;;\r\n"
    "007;Billing;no\r\n",
}


def read(name, text):
    Path(name).write_text(text)
    return read_cases(Path(name), TRIAGE)


@pytest.mark.parametrize("name", FILES)
def test_every_way_to_write_the_cases_means_the_same(name):
    cases = read(name, FILES[name])
    assert [case.params for case in cases] == [{"ticket": "no"}, {"ticket": "007"}]
    passes = [[not mismatches(case, answer) for answer in ANSWERS] for case in cases]
    assert passes == [[True, False], [False, True]]
    assert mismatches(cases[0], {"kind": "bug", "urgent": False})


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "holds 0 cases"),
        ("- {ticket: a, knd: bug}", 'Did you mean "kind"'),
        ("- {ticket: a}\n- {ticket: b, kind: bugg}", "Case 2 .* kind does not fit"),
        ("- {ticket: a, expected: {colour: red}}", 'no field "colour"'),
        ("- {kind: bug}", 'lacks the input "ticket"'),
        ("- {ticket: a, input: b}", "twice"),
        ("ticket: a\nkind: bug", "not a list"),
        ("- [", "not valid YAML"),
    ],
)
def test_a_case_that_cannot_be_meant_is_refused(text, said):
    with pytest.raises(Refused, match=said):
        read("cases.yaml", text)


@pytest.mark.parametrize(
    ("output", "expected", "passes"),
    [
        (" Two  words", "two words", True),
        (1, True, False),
        (0.1 + 0.2, 0.3, True),
        ([1, 2], [1], False),
        ([{"a": 1, "b": 2}], [{"a": 1}], True),
        (None, "", False),
    ],
)
def test_only_case_spacing_and_unnamed_fields_are_ignored(output, expected, passes):
    assert (not mismatches(Case("1", expected={"": expected}), output)) == passes


def test_a_field_s_name_is_not_part_of_what_the_output_contains():
    assert mismatches(Case("1", contains=["urgent", "BUG"]), ANSWERS[0]) == [
        'the output lacks "urgent"'
    ]
