from pathlib import Path

import pytest

from agency_cli.arguments import parse_input, parse_parameter, path_after


@pytest.mark.parametrize(
    ("typed", "parsed"),
    [
        ("sales.csv", ("", "sales.csv")),
        ("sales=q3.csv", ("sales", "q3.csv")),
        ("销售=q3.csv", ("销售", "q3.csv")),
        ("https://example.org/get?format=csv", ("", "https://example.org/get?format=csv")),
        ("sales=https://example.org/?a=b", ("sales", "https://example.org/?a=b")),
        ("data/year=2022/part.csv", ("", "data/year=2022/part.csv")),
        ("db=@shop", ("db", "@shop")),
        ("text=-", ("text", "/dev/stdin")),
    ],
)
def test_an_input_is_named_only_by_a_plain_word_before_the_equals_sign(typed, parsed):
    assert parse_input(typed) == parsed


def test_an_existing_file_keeps_the_equals_sign_in_its_name():
    Path("year=2022.csv").touch()
    assert parse_input("year=2022.csv") == ("", "year=2022.csv")
    assert parse_input("sales=year=2022.csv") == ("sales", "year=2022.csv")


def test_a_parameter_splits_at_its_first_equals_sign():
    assert parse_parameter("where=region=North") == ("where", "region=North")
    assert parse_parameter("title=") == ("title", "")


def test_a_tilde_that_the_shell_left_alone_is_the_home_folder():
    assert path_after("--out", "~/report") == Path.home() / "report"
