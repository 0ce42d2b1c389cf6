import pytest

from agency import InputError
from tests.teams.sales.team import Asked, days, run, write

DAYS = days("2024-01-01", "2024-02-29")


@pytest.mark.parametrize(
    ("column", "cell", "parameters", "shown"),
    [
        ("Sales (EUR)", "100", {}, "€2,900"),
        ("Sales", "£100.00", {}, "£2,900"),
        ("Sales", "100", {"unit": "CHF"}, "CHF 2,900"),
        ("Sales", "100", {}, "2,900"),
        ("Sales (kg)", "100", {}, "2,900 kg"),
        ("Revenue ($000)", "100", {}, "2,900 $000"),
        ("销售额（万元）", "100", {}, "2,900万元"),
    ],
)
def test_a_unit_is_shown_only_when_the_file_or_the_user_gives_it(column, cell, parameters, shown):
    result = run(write(["Date", column], [(day, cell) for day in DAYS]), **parameters)
    assert f"came to {shown} in February 2024" in result.text


def test_currencies_are_never_added_together():
    rows = [(day, code, amount) for day in DAYS for code, amount in (("EUR", 10), ("JPY", 900))]
    path = write(["Date", "Currency", "Amount"], rows)
    with pytest.raises(Asked) as asked:
        run(path)
    assert (asked.value.key, asked.value.options) == ("currency", ["EUR", "JPY"])
    for parameters in ({"currency": "eur"}, {"where": "Currency = 'EUR'"}):
        text = run(path, **parameters).text
        assert "€290 in February 2024" in text
        assert "Only rows with Currency = EUR" in text


def test_currency_signs_mixed_in_one_column_are_refused():
    rows = [(day, f"{'$€'[day.day % 2]}5.00") for day in DAYS]
    with pytest.raises(InputError, match="cannot be added up"):
        run(write(["Date", "Amount"], rows))


@pytest.mark.parametrize(
    ("column", "shown"),
    [
        ("amount_cents", "1,999 cents USD"),
        ("amountCents", "1,999 Cents USD"),
        ("Revenue (thousands)", "1,999 thousands USD"),
    ],
)
def test_a_column_of_currencies_keeps_the_scale_in_the_measures_name(column, shown):
    rows = [(f"2024-{month:02}", 1999, "usd") for month in (1, 2, 3)]
    assert f"came to {shown} in" in run(write(["Month", column, "currency"], rows)).text


def test_whole_numbers_from_a_payment_service_are_not_called_dollars():
    rows = [(f"2024-{month:02}", 1999, "usd") for month in (1, 2, 3)]
    assert "came to 1,999 in" in run(write(["Month", "amount", "currency"], rows)).text
