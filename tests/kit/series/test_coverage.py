import random
from datetime import date, timedelta

import pytest

from agency_kit.series import Coverage
from agency_kit.spans import Span, periods_in
from tests.teams.sales.team import days


def partial_months(dated, as_of=date(2030, 1, 1)):
    coverage = Coverage(dict.fromkeys(dated, 1), as_of)
    months = periods_in(Span(dated[0], dated[-1]), "month")
    return [f"{month.start:%Y-%m}" for month in months if not coverage.complete(month)]


def weekdays(first, last):
    return [day for day in days(first, last) if day.weekday() < 5]


@pytest.mark.parametrize(
    ("dated", "partial"),
    [
        (days("2024-01-01", "2024-05-30"), ["2024-05"]),
        (days("2024-01-10", "2024-05-31"), ["2024-01"]),
        (weekdays("2024-01-02", "2024-03-29"), []),  # New Year's Day, and a closing weekend
        (weekdays("2024-01-01", "2024-05-29"), ["2024-05"]),
        (days("2024-01-01", "2024-02-08") + days("2024-02-25", "2024-04-30"), ["2024-02"]),
        (days("2023-10-01", "2023-12-23") + days("2024-01-03", "2024-02-29"), []),
        (days("2023-01-03", "2023-12-30"), []),  # New Year's Eve
        (days("2024-01-05", "2024-05-17")[::7], ["2024-05"]),
        ([date(2024, month, 1) for month in (1, 2, 4, 5)], ["2024-03"]),
    ],
)
def test_a_month_is_partial_when_days_that_usually_have_rows_are_missing(dated, partial):
    assert partial_months(dated) == partial


def test_the_month_that_is_still_running_is_partial_even_in_monthly_rows():
    dated = [date(2024, month, 1) for month in (1, 2, 3)]
    assert partial_months(dated, as_of=date(2024, 3, 12)) == ["2024-03"]


def test_a_shop_that_sells_in_bursts_has_no_gaps():
    chance, dated = random.Random(1), [date(2023, 1, 1)]
    while dated[-1] < date(2024, 12, 31):
        dated.append(dated[-1] + timedelta(chance.choice([1] * 12 + [25, 40])))
    assert partial_months(dated)[:-1] == []
