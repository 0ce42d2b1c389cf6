import json
import unicodedata

from hypothesis import example, given
from hypothesis import strategies as st

from agency_cli.display import output


@given(st.text())
@example("\x1b]0;title\x07 \x9b2J \u202etxt.exe \r over")
def test_no_control_character_reaches_the_terminal(text):
    shown = output.printable(text)
    assert {c for c in shown if unicodedata.category(c) == "Cc"} <= {"\n", "\t"}
    assert "\u202e" not in shown


@given(st.text())
@example("\x7f\x9b\u202e\r\n")
def test_escaping_keeps_the_meaning_of_json(text):
    assert json.loads(output.printable(json.dumps(text, ensure_ascii=False))) == text


def test_columns_line_up_with_wide_characters():
    assert output.columns([("销售", "a"), ("abc", "b")]) == ["销售  a", "abc   b"]
