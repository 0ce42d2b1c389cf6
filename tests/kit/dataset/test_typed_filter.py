import pytest

from agency_kit.dataset.sql.typed_filter import read_filter


@pytest.mark.parametrize(
    ("text", "tests"),
    [
        ("Ship Mode = first class", [("Ship Mode", "in", ["first class"])]),
        ("Date>=2024-01-01 AND n<-5", [("Date", ">=", ["2024-01-01"]), ("n", "<", ["-5"])]),
        (
            "City = O'Fallon and Show != 'it''s'",
            [("City", "in", ["O'Fallon"]), ("Show", "not in", ["it's"])],
        ),
        ("Genre = rock-and-roll -- live", [("Genre", "in", ["rock-and-roll -- live"])]),
        ("Check in not in(a b,'c, d')", [("Check in", "not in", ["a b", "c, d"])]),
        ('"a = b" <> "x and y"', [("a = b", "not in", ["x and y"])]),
        ("地区=华东", [("地区", "in", ["华东"])]),
        ("State = OR", [("State", "in", ["OR"])]),
        ("Price ($) is not null", [("Price ($)", "is not null", [])]),
        ("Name not like %a#1%", [("Name", "not like", ["%a#1%"])]),
    ],
)
def test_names_and_values_need_no_quotes(text, tests):
    assert read_filter(text) == tests
