from datetime import datetime

import pytest

from agency.errors import Refused
from agency_services.orchestrator.schedules.cron import latest_tick, next_tick

PARIS = "Europe/Paris"


def at(text):
    return round(datetime.fromisoformat(text).timestamp() * 1000)


@pytest.mark.parametrize(
    ("cron", "now", "tick"),
    [
        ("0 8 * * mon", "2026-01-05T08:00+01", "2026-01-12T08:00+01"),
        ("0 8 * * MON", "2026-03-23T08:00+01", "2026-03-30T08:00+02"),
        ("30 2 * * *", "2026-03-29T00:00+01", "2026-03-29T03:00+02"),
        ("30 2 * * *", "2026-10-25T02:30+02", "2026-10-26T02:30+01"),
        ("30 2 * * *", "2026-10-25T02:10+01", "2026-10-26T02:30+01"),
    ],
)
def test_ticks_follow_the_zones_clock_and_come_once(cron, now, tick):
    assert next_tick(cron, PARIS, at(now)) == at(tick)


@pytest.mark.parametrize(
    ("now", "tick"),
    [
        ("2026-01-05T08:00+01", "2026-01-05T08:00+01"),
        ("2026-02-02T07:59:59+01", "2026-01-26T08:00+01"),
        ("2026-02-02T08:00+01", "2026-02-02T08:00+01"),
    ],
)
def test_of_the_missed_ticks_the_latest_is_taken(now, tick):
    assert latest_tick("0 8 * * MON", PARIS, at("2026-01-05T08:00+01"), at(now)) == at(tick)


@pytest.mark.parametrize("cron", ["", "weekly", "61 * * * *", "0 0 30 2 *", "*/0 * * * *"])
def test_what_is_no_timetable_is_refused(cron):
    with pytest.raises(Refused, match="month and weekday"):
        next_tick(cron, "UTC", 0)
