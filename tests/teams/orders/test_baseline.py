from datetime import date, timedelta

import pytest

from agency_teams.orders.baseline import assess
from tests.teams.orders import rates

MONDAY = date(2024, 6, 3)
OPEN_HOURS = dict.fromkeys(range(9, 19), 10)


def past(changes=None, *, level=100, until=1, weeks=12, hours=None):
    """A steady shop that is shut on Saturdays and quiet on Sundays. Days count from MONDAY."""
    week = [level] * 5 + [0, level // 2]
    orders = {n: week[n % 7] for n in range(-7 * weeks, until + 1)} | (changes or {})
    by_hour = {day(n): OPEN_HOURS for n in orders} | {MONDAY: hours or OPEN_HOURS}
    return rates.history({day(n): count for n, count in orders.items()}, by_hour)


def day(offset):
    return MONDAY + timedelta(offset)


@pytest.mark.parametrize(
    ("history", "offset", "route", "reason"),
    [
        (past({0: 60}), 0, "drop", "below_range"),
        (past({0: 90}), 0, "no_drop", "within_range"),
        (past({0: 160}), 0, "no_drop", "above_range"),
        (past(), -1, "no_drop", "within_range"),
        (past(), -2, "no_drop", "closed_weekday"),
        (past(until=-3), -2, "no_drop", "closed_weekday"),
        (past(until=-5), -2, "inconclusive", "stale"),
        (past(until=-1), 0, "inconclusive", "stale"),
        (past({0: 0}), 0, "inconclusive", "empty"),
        (past({0: 1}, level=6), 0, "inconclusive", "too_few"),
        (past({0: 60}, weeks=2), 0, "inconclusive", "short_history"),
        (past({0: 40}, hours=dict.fromkeys(range(9, 13), 10)), 0, "inconclusive", "cut_short"),
        (past({0: 40}, hours=dict.fromkeys(range(15, 19), 10)), 0, "drop", "below_range"),
        (past({0: 60, -7: 0, -14: 0}), 0, "drop", "below_range"),
        (past({0: 100, -7: 900}), 0, "no_drop", "within_range"),
        (past({0: 93_000}, level=100_000), 0, "no_drop", "within_range"),
    ],
)
def test_a_day_is_routed_with_its_reason(history, offset, route, reason):
    found = assess(history, day(offset))
    assert (found.route, found.reason) == (route, reason)


def test_a_day_that_is_not_over_is_not_judged():
    assert assess(past({0: 30}), MONDAY, finished=False).reason == "unfinished"


def test_a_run_of_bad_days_does_not_hide_the_next():
    bad = dict.fromkeys([-13, -12, -11, -10, *range(-7, -2), 0], 50)
    assert assess(past(bad), MONDAY).route == "drop"


def test_a_weekday_that_a_tiny_shop_missed_by_chance_is_not_closed():
    history = rates.history({day(n): 1 for n in range(-80, 5, 5) if n % 7})
    assert assess(history, day(-7)).reason == "too_few"


def test_alarms_are_rare_on_steady_shops_and_common_on_planted_drops():
    assert rates.synthetic(100, 0.05, 0, cut=0, shops=10) < 0.05
    assert rates.synthetic(100, 0.05, 0, cut=0.5, shops=3) > 0.9


def test_few_days_of_a_real_year_are_called_a_drop(real_data):
    history, days = rates.retail(real_data / "orders/c2_retail_orders/retail_orders.sqlite")
    assert len(days) > 280
    assert sum(assess(history, each).route == "drop" for each in days) < 0.03 * len(days)
