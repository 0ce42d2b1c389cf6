import pytest

from agency import InputError
from agency_kit.facts import parse_conditions
from tests.teams.sales.team import days, run, write


@pytest.mark.parametrize(
    ("where", "total"),
    [
        ("city = oslo", 1),
        ("City != 'Oslo'", 14),
        ("""City in ('Oslo', "Trinidad and Tobago") and Sales >= 2""", 2),
        ("City = 'O''Fallon'", 4),
        ("City not like 'o%'", 10),
        ("City is null", 8),
        ("City is not null and Date <= 2024-02-29", 7),
    ],
)
def test_a_filter_keeps_the_same_rows_for_the_author_and_the_auditor(where, total):
    cities = [("Oslo", 1), ("Trinidad and Tobago", 2), ("O'Fallon", 4), (None, 8)]
    rows = [(day, *city) for day in days("2024-01-01", "2024-03-31") for city in cities]
    table = run(write(["Date", "City", "Sales"], rows), where=where).table()
    assert table["2024-01"]["total"] == f"{31 * total}.00"


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("City", "cannot be read"),
        ("City =", "cannot be read"),
        ("City = a or City = b", "joined by and"),
        ("City = 'a'; DROP TABLE sales", "joined by and"),
        ("Town = a", 'no column "Town"'),
        ("Sales > many", "holds numbers"),
        ("City = " + "a" * 3000, "limit"),
    ],
)
def test_a_filter_that_cannot_be_read_is_refused(where, message):
    with pytest.raises(InputError, match=message):
        parse_conditions(where, {"City": "text", "Sales": "decimal"})
