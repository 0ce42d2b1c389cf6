"""Runs of days, and the calendar's weeks, months, quarters and years."""

from calendar import monthrange
from datetime import date, timedelta
from functools import lru_cache
from typing import Literal, NamedTuple

Grain = Literal["week", "month", "quarter", "year"]
Cadence = Literal["day", "week", "month", "quarter", "year"]

DAY = timedelta(days=1)
PER_YEAR: dict[Grain, int] = {"week": 52, "month": 12, "quarter": 4, "year": 1}


class Span(NamedTuple):
    """Both days are included."""

    start: date
    end: date

    @property
    def days(self) -> int:
        return (self.end - self.start).days + 1

    @property
    def months(self) -> int:
        """How many calendar months it is made of; 0 unless they are all whole."""
        if self.start.day != 1 or (self.end + DAY).day != 1:
            return 0
        return _month_index(self.end) - _month_index(self.start) + 1

    @property
    def grain(self) -> Grain | None:
        """The kind of calendar period that it is exactly, if any."""
        return next((grain for grain in PER_YEAR if period_of(self.start, grain) == self), None)

    def each_day(self) -> list[date]:
        return [self.start + DAY * offset for offset in range(self.days)]

    def holds(self, other: "Span") -> bool:
        return self.start <= other.start and other.end <= self.end

    def overlap(self, other: "Span") -> "Span | None":
        start, end = max(self.start, other.start), min(self.end, other.end)
        return Span(start, end) if start <= end else None

    def previous(self) -> "Span":
        """The span of the same length that ends the day before."""
        if self.months:
            return self.months_earlier(self.months)
        return Span(self.start - DAY * self.days, self.start - DAY)

    def year_before(self) -> "Span | None":
        """An ISO week keeps its number, so week 53 seldom has one."""
        if self.grain != "week":
            return self.months_earlier(12)
        year, week, _ = self.start.isocalendar()
        try:
            return period_of(date.fromisocalendar(year - 1, week, 1), "week")
        except ValueError:
            return None

    def months_earlier(self, months: int) -> "Span":
        end = _add_months(self.end, -months)
        if (self.end + DAY).day == 1:
            end = period_of(end, "month").end
        return Span(_add_months(self.start, -months), end)


REAL_DAYS = Span(date(1901, 1, 1), date(2199, 12, 31))
"""A day outside these, such as 1900-01-01 or 9999-12-31, is a placeholder: its row is undated."""


def earlier(
    span: Span, to: Literal["previous", "year_before"], grain: Cadence | None, year_starts: int = 1
) -> Span | None:
    """What a span is compared with. A part of a period has the same part of the earlier one."""
    if grain is None:
        if span.days == 1 and to == "year_before":
            grain = "day"
        else:
            return span.previous() if to == "previous" else span.year_before()
    whole = period_of(span.start, grain, year_starts)
    if grain not in ("day", "week"):
        return span.months_earlier(whole.months if to == "previous" else 12)
    if not (base := whole.previous() if to == "previous" else whole.year_before()):
        return None
    gap = whole.start - base.start
    return Span(span.start - gap, span.end - gap)


@lru_cache(maxsize=8192)
def period_of(day: date, grain: Cadence, year_starts: int = 1) -> Span:
    """The period that holds a day. Weeks are ISO weeks; years start in the month `year_starts`."""
    if grain == "day":
        return Span(day, day)
    if grain == "week":
        monday = day - DAY * day.weekday()
        return Span(monday, monday + DAY * 6)
    months = 12 // PER_YEAR[grain]
    start = _add_months(day.replace(day=1), -((day.month - year_starts) % months))
    return Span(start, _add_months(start, months) - DAY)


def periods_in(span: Span, grain: Cadence, year_starts: int = 1) -> list[Span]:
    """Every calendar period that the span touches, in order."""
    periods = [period_of(span.start, grain, year_starts)]
    while periods[-1].end < span.end:
        periods.append(period_of(periods[-1].end + DAY, grain, year_starts))
    return periods


def _month_index(day: date) -> int:
    return day.year * 12 + day.month - 1


def _add_months(day: date, months: int) -> date:
    year, month = divmod(_month_index(day) + months, 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))
