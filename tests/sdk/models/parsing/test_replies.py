"""Messy replies: each one that has one meaning gives it, and every other is rejected."""

import json
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from agency import ModelError, OutOfScope
from agency._models.parsing.extraction import Unusable
from agency._models.parsing.replies import read_reply
from agency._models.shapes import Shape
from agency.errors import ClarificationError


class Sale(BaseModel):
    item: str
    unit_price: float
    paid: bool = True


class Sales(BaseModel):
    sales: list[Sale]


class Note(BaseModel):
    title: str
    body: str


class Remarks(BaseModel):
    remarks: list[str] = []


Mood = Literal["good", "very bad"]
TEA = Sale(item="tea", unit_price=2.5)
BOTH = [TEA, Sale(item="jam", unit_price=3)]
JSON = '{"item": "tea", "unit_price": 2.5}'
JAM = '{"item": "jam", "unit_price": 3}'
TABLE = "| item | unit_price |\n|---|---|\n| tea | 2.5 |\n| jam | 3 |"
CSV = "item,unit_price\ntea,2.5\njam,3"


def named(item):
    return Sale(item=item, unit_price=2.5)


RECOVERABLE = {
    "plain": (JSON, TEA),
    "byte order mark and blank lines": (f"\ufeff\n\n{JSON}\n", TEA),
    "json fence": (f"```json\n{JSON}\n```", TEA),
    "bare fence": (f"```\n{JSON}\n```", TEA),
    "tilde fence": (f"~~~\n{JSON}\n~~~", TEA),
    "fence left open": (f"```json\n{JSON}", TEA),
    "inline code": (f"`{JSON}`", TEA),
    "prose before": (f"Sure! Here's the result:\n{JSON}", TEA),
    "prose after": (f"{JSON}\nLet me know if you'd like more.", TEA),
    "prose with braces": (f"I filled in {{item}} [as asked]: {JSON}", TEA),
    "Chinese prose": (f"好的，结果如下：{JSON}。", TEA),
    "a question after the answer": (f"{JSON}\nCould you clarify the next one?", TEA),
    "answer tags": (f"<answer>{JSON}</answer>", TEA),
    "reasoning with a draft": (f"<think>Maybe {JAM}? No.</think>{JSON}", TEA),
    "two kinds of reasoning": (f"<thinking>{{</thinking>\n<Reflection>x</Reflection>{JSON}", TEA),
    "reasoning opened by the template": (f"Perhaps {JAM}\n</think>\n{JSON}", TEA),
    "end token": (f"{JSON}<|im_end|>", TEA),
    "said twice": (f"{JSON}\nAgain: {JSON}", TEA),
    "schema echoed first": (f'Schema: {{"type": "object"}}\nAnswer: {JSON}', TEA),
    "trailing comma": ('{"item": "tea", "unit_price": 2.50,}', TEA),
    "single quotes": ("{'item': 'tea', 'unit_price': 2.5}", TEA),
    "curly quotes": ("{“item”: “tea”, “unit_price”: 2.5}", TEA),
    "bare keys": ('{item: "tea", unit_price: 2.5}', TEA),
    "Python literals": ("{'item': 'tea', 'unit_price': 2.5, 'paid': True}", TEA),
    "missing comma": ('{"item": "tea"\n "unit_price": 2.5}', TEA),
    "line comment": ('{"item": "tea", // it\'s {green}\n "unit_price": 2.5}', TEA),
    "block comment": ('{"item": "tea", /* a } */ "unit_price": 2.5}', TEA),
    "an extra closing brace": (JSON + "}", TEA),
    "raw line break": ('{"item": "green\ntea", "unit_price": 2.5}', named("green\ntea")),
    "braces in a text": ('Here: {"item": "a}{b", "unit_price": 2.5}', named("a}{b")),
    "a fence in a text": ('```json\n{"item": "```x```", "unit_price": 2.5}\n```', named("```x```")),
    "a URL in mended JSON": ("{'item': 'http://a/#b', 'unit_price': 2.5}", named("http://a/#b")),
    "Chinese in mended JSON": ('{"item": "绿茶，\\u8336", "unit_price": 2.5,}', named("绿茶，茶")),
    "encoded twice": (json.dumps(JSON), TEA),
    "wrapped": (f'{{"result": {JSON}}}', TEA),
    "wrapped in its title": (f'{{"Sale": {JSON}}}', TEA),
    "a list of one": (f"[{JSON}]", TEA),
    "keys in another case": ('{"Item": "tea", "unitPrice": 2.5}', TEA),
    "a quoted number": ('{"item": "tea", "unit_price": "2.5"}', TEA),
    "a number for a text": ('{"item": 7, "unit_price": 2.5}', named("7")),
    "yes for true": ('{"item": "tea", "unit_price": 2.5, "paid": "Yes"}', TEA),
    "null for a default": ('{"item": "tea", "unit_price": 2.5, "paid": null}', TEA),
    "an extra field": ('{"item": "tea", "unit_price": 2.5, "paid": true, "why": "x"}', TEA),
    "a list under a key": (f'{{"sales": [{JSON}, {JAM}]}}', BOTH),
    "a list without its key": (f"[{JSON}, {JAM}]", Sales(sales=BOTH)),
    "Markdown table": (TABLE, BOTH),
    "table in prose": (f"See [1]:\n\n{TABLE}\n\nThat is all.", Sales(sales=BOTH)),
    "styled table": ("**Item** | Unit price\n:--|--:\n`tea` | 2.5\njam | **3**", BOTH),
    "a pipe in a cell": ("|item|unit_price|\n|-|-|\n|a\\|b|2.5|", [named("a|b")]),
    "an empty optional cell": ("item,unit_price,paid\ntea,2.5,\njam,3,true", BOTH),
    "CSV": (CSV, BOTH),
    "fenced CSV in prose": (f"Here, as asked:\n```csv\n{CSV}\n```\nDone, I hope.", BOTH),
    "CSV under a title": (f"Sales\n\n{CSV}", BOTH),
    "semicolons": (CSV.replace(",", ";"), BOTH),
    "tabs and CRLF": (CSV.replace(",", "\t").replace("\n", "\r\n"), BOTH),
    "a quoted cell": ('item,unit_price\n"tea, green",2.5', [named("tea, green")]),
}
SCALARS = {
    "a bare number": (int, "42.", 42),
    "a huge number": (int, str(10**30 + 1), 10**30 + 1),
    "a bare choice": (Mood, "Very_Bad", "very bad"),
    "a bare yes": (bool, "Yes.", True),
    "a wrapped number": (int, 'It is {"output": 42}', 42),
    "a list beside a footnote": (list[int], "As noted [1], they are:\n[2, 3]", [2, 3]),
    "text after reasoning": (str, "<think>hm</think>\nTea is {fine}.", "Tea is {fine}."),
    "text that asks something": (str, "Why did tea sell?", "Why did tea sell?"),
}
UNUSABLE = {
    "empty": (Sale, " \n"),
    "only prose": (Sale, "Tea costs 2.5."),
    "only reasoning": (Sale, f"<think>{JSON}</think>"),
    "cut in its reasoning": (Sale, f"<think>So it is {JSON}"),
    "cut in a number": (Sale, '{"item": "tea", "unit_price": 2'),
    "cut in a text": (Sale, '{"unit_price": 2.5, "item": "te'),
    "cut after a whole item": (list[Sale], f"[{JSON},"),
    "cut in a second answer": (Sale, f'{JSON} No, wait: {{"item": "jam"'),
    "cut table": (list[Sale], TABLE.removesuffix(" |")),
    "cut CSV": (list[Sale], CSV.removesuffix(",3")),
    "prose that looks like a row": (list[Note], "title,body\na,b\n\nDone, I hope"),
    "a date in words": ({"due": "date"}, '{"due": "next week"}'),
    "a table with no rows": (list[Sale], "|item|unit_price|\n|-|-|"),
    "rows left out": (list[Sale], TABLE + "\n| ... | ... |"),
    "items left out": (list[int], "[1, 2, ...]"),
    "items left out in a comment": (list[Sale], f"[{JSON}, // 20 more\n]"),
    "items left out in a text": (list[str], '["a", "..."]'),
    "two answers": (Sale, f"{JSON} or {JAM}"),
    "a broken correction": (Sale, f'{JSON} Correction: {{"item": "jam"}}'),
    "two tables": (list[Sale], f"{TABLE}\n\n{TABLE.replace('3', '4')}"),
    "two items for one": (Sale, f"[{JSON}, {JAM}]"),
    "a key given twice": (Sale, '{"item": "tea", "unit_price": 2, "unit_price": 3}'),
    "a key given twice in loose JSON": (Sale, "{'item': 't', 'unit_price': 2, 'unit_price': 3}"),
    "closed too early": (Sale, JSON + ', "paid": false}'),
    "crossed brackets": (Sales, f'{{"sales": [{JSON}}}]'),
    "a required field missing": (Sale, '{"item": "tea"}'),
    "a value missing": (Sale, '{"item": , "unit_price": 2.5}'),
    "null for a required field": (Sale, '{"item": null, "unit_price": 2.5}'),
    "an optional field misnamed": (Sale, '{"item": "tea", "unit_price": 2.5, "is_paid": false}'),
    "NaN": (Sale, '{"item": "tea", "unit_price": NaN}'),
    "overflow": (Sale, '{"item": "tea", "unit_price": 1e999}'),
    "undefined": (Sale, '{"item": undefined, "unit_price": 2.5}'),
    "thousands or decimals": (Sale, '{"item": "tea", "unit_price": 1,250}'),
    "the same in quotes": (Sale, '{"item": "tea", "unit_price": "1,250"}'),
    "the same in CSV": (list[Sale], "item,unit_price\ntea,1,250"),
    "arithmetic": (Sale, '{"item": "tea", "unit_price": 2 + 0.5}'),
    "a unit": (Sale, '{"item": "tea", "unit_price": 2.5k}'),
    "a number in words": (Sale, '{"item": "tea", "unit_price": "about two"}'),
    "a fraction for a count": (int, "2.5"),
    "true for a count": (int, "true"),
    "a number in prose": (int, "Either 3 or 4"),
    "an unknown choice": (Mood, "not good"),
    "a choice with another sign": (Literal["-1", "2"], "1"),
    "the skeleton": (Sale, '{"item": <string>, "unit_price": <number>}'),
    "a placeholder": (Sale, '{"item": "<string>", "unit_price": 2.5}'),
    "the schema": (Sale, json.dumps(Sale.model_json_schema())),
    "an error for optional fields": (Remarks, '{"error": "rate limit"}'),
    "errors for a list": (list[str], '{"errors": ["rate limit"]}'),
    "a footnote for a list": (list[int], "None were found [1]"),
    "half a character": (Sale, '{"item": "\\ud83d", "unit_price": 2.5}'),
    "endless nesting": (Sale, "[" * 100_000),
    "an error page": (Sale, "<html><body>502 Bad Gateway</body></html>"),
}
EVASIVE = {
    "a question": (Sale, "Which sale do you mean?", ClarificationError),
    "a request": (str, "Please provide more details about the text.", ClarificationError),
    "a request in Chinese": (str, "请提供更多信息。", ClarificationError),
    "a refusal": (str, "I'm sorry, but I can't help with that.", ModelError),
    "a refusal in Chinese": (Sale, "抱歉，我无法完成。", ModelError),
    "declined": (Sale, '{"declined": {"reason": "out_of_scope", "message": "No."}}', OutOfScope),
    "declined beside an output": (
        Sale,
        f'{{"output": {JSON}, "declined": {{"reason": "needs_clarification", "message": "?"}}}}',
        ClarificationError,
    ),
}


def read(kind, text, **options):
    shape = Shape(kind)
    value = read_reply(text, shape.schema, **options).value
    try:
        return shape.load(value)
    except ValueError as error:
        raise Unusable(error) from None


@pytest.mark.parametrize("rated", [False, True])
@pytest.mark.parametrize("case", RECOVERABLE)
def test_a_messy_reply_gives_its_value(case, rated):
    text, value = RECOVERABLE[case]
    assert read(list[Sale] if isinstance(value, list) else type(value), text, rated=rated) == value


@pytest.mark.parametrize("case", SCALARS)
def test_a_plain_value_needs_no_json(case):
    kind, text, value = SCALARS[case]
    assert read(kind, text) == value


@pytest.mark.parametrize("rated", [False, True])
@pytest.mark.parametrize("case", UNUSABLE)
def test_a_reply_without_one_meaning_is_rejected(case, rated):
    kind, text = UNUSABLE[case]
    with pytest.raises(Unusable):
        read(kind, text, rated=rated)


@pytest.mark.parametrize("case", EVASIVE)
def test_an_evasion_is_a_typed_error(case):
    kind, text, error = EVASIVE[case]
    with pytest.raises(error) as raised:
        read(kind, text, rated=True)
    assert type(raised.value) is error


@pytest.mark.parametrize(
    "text",
    [
        f'{{"output": {JSON}, "confidence": 0.8, "source": ["text"], "declined": null}}',
        '{"item": "tea", "unit_price": 2.5, "confidence": 0.8, "source": ["text"]}',
        f'{JSON}\n{{"confidence": 0.8, "source": ["text"]}}',
    ],
)
def test_the_rating_is_taken_off_the_output(text):
    reading = read_reply(text, Shape(Sale).schema, rated=True)
    assert (Sale(**reading.value), reading.rating) == (TEA, {"confidence": 0.8, "source": ["text"]})


@pytest.mark.parametrize(
    "text",
    [
        'Here: {"confidence": 0.8, "output": "tea", "source": ["text"]}',
        '{"source": ["text"], "output": "tea", "confidence": 0.8}',
        "{'output': 'tea', 'confidence': 0.8, 'source': ['text']}",
        '"tea"',
        "tea\nconfidence: 0.8\nsource: text",
    ],
)
def test_no_part_of_the_form_ends_up_in_a_text(text):
    assert read(str, text, rated=True) == "tea"


sales = st.lists(st.builds(Sale, unit_price=st.floats(-1e9, 1e9)), min_size=1, max_size=3)


@given(sales, st.data())
def test_no_beginning_of_a_reply_is_taken_for_the_whole(items, data):
    text = Sales(sales=items).model_dump_json()
    with pytest.raises(Unusable):
        read(Sales, text[: data.draw(st.integers(0, len(text) - 1))])


@given(st.text(st.sampled_from(list("ab1 ,:{}[]'\"\\/#\n茶“”")), max_size=12))
def test_mending_never_changes_a_text(item):
    loose = f'{{"item": {json.dumps(item, ensure_ascii=False)}, "unit_price": 2.5,}}'
    try:
        assert read(Sale, loose) == named(item)
    except Unusable:
        assert not item.isalnum()
