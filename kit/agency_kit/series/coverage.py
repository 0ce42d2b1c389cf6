"""Which periods the data really covers, so that a lack of rows is never read as a drop."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from functools import partial
from itertools import groupby, pairwise
from statistics import median

from agency_kit.spans import DAY, Cadence, Span, period_of, periods_in

Shift = Callable[[Span], Span | None]

_PLAUSIBLE = 0.1  # the least chance at which days without rows pass for quiet days
_IMPLAUSIBLE = 1e-4  # and the chance below which a run of them is a gap
_SHORTEST_GAP = 5
_SHORTEST_HOLE = 10  # a shorter gap may be a holiday, whose zeros are real
_MOST_UNSEEN = 10
_LONGEST_LULL = 60
_USUAL_LULLS = 5  # a lull is the shop's own rhythm if this many others are half as long
_NEGLIGIBLE = 0.01  # of a period's days
_HOLIDAYS = ((12, 31), (1, 1), (1, 2))
_MOST_STRAYS = 5
_STRAY_DISTANCE = 300  # days; a slip in the year moves a date by about a year or more


class Coverage:
    """`rows` counts the rows of each day that has any. `cadence` is found unless it is given.

    Give it the rows before any filter: a region's quiet weeks are no gap in the data.
    """

    def __init__(
        self, rows: Mapping[date, int], as_of: date, cadence: Cadence | None = None
    ) -> None:
        self.strays = _strays(rows, as_of)
        """The last few days, if they lie so far after the rest that they must be mistyped."""
        self.days = days = sorted(rows.keys() - self.strays)
        self.as_of = as_of
        self.cadence: Cadence = cadence or _cadence(days)
        self.extent = Span(days[0], days[-1])
        if self.cadence != "day":
            first, last = (period_of(day, self.cadence) for day in self.extent)
            self.extent = Span(first.start, last.end)
        self._cut_short = self.cadence != "day" and _is_thin([rows[day] for day in days[-7:]])
        lulls = [Span(a + DAY, b - DAY) for a, b in pairwise(days) if b - a > DAY]
        self._lulls = sorted(lull.days for lull in lulls)
        quiet = Counter(
            day.weekday() for lull in lulls if lull.days <= _LONGEST_LULL for day in lull.each_day()
        )
        busy = Counter(day.weekday() for day in days)
        # A weekday that has not been seen yet is taken to be a trading day.
        self._quiet = [quiet[n] / (quiet[n] + busy[n] or 1) for n in range(7)]
        self.gaps = [lull for lull in lulls if self.cadence == "day" and self._is_gap(lull)]
        """Runs of days without rows that neither chance nor the shop's own rhythm explains."""
        self._holes = [gap for gap in self.gaps if _is_hole(gap)]

    def could_be_quiet(self, lull: Span) -> bool:
        if len(self._lulls) - bisect_left(self._lulls, lull.days / 2) > _USUAL_LULLS:
            return True
        return lull.days <= _LONGEST_LULL and self._chance(lull.each_day()) >= _IMPLAUSIBLE

    def _is_gap(self, lull: Span) -> bool:
        return lull.days >= _SHORTEST_GAP and not self.could_be_quiet(lull)

    def _chance(self, days: Iterable[date]) -> float:
        """That none of these days has a row, had they been recorded."""
        return math.prod(
            self._quiet[d.weekday()] for d in days if (d.month, d.day) not in _HOLIDAYS
        )

    def dated_days(self, span: Span) -> int:
        return bisect_right(self.days, span.end) - bisect_left(self.days, span.start)

    def complete(self, span: Span) -> bool:
        if self._cut_short and span.end >= self.days[-1]:
            return False
        quiet = self.cadence == "day" and self.extent.holds(span)
        if not self.dated_days(span) and (not quiet or any(map(span.overlap, self.gaps))):
            return False
        if self.cadence == "week":
            weekday = self.days[0].weekday()
            return self.dated_days(span) == sum(d.weekday() == weekday for d in span.each_day())
        if self.days[-1] <= self.as_of < span.end and span.start <= self.as_of:
            return False
        if self.cadence != "day":
            slots = periods_in(span, self.cadence)
            return all(span.holds(slot) and self.dated_days(slot) for slot in slots)
        outside = [Span(date.min, self.extent.start - DAY), Span(self.extent.end + DAY, date.max)]
        for stretch in filter(None, map(span.overlap, [*outside, *self._holes])):
            if stretch.days <= _NEGLIGIBLE * span.days:
                continue
            too_long = stretch.days > min(_MOST_UNSEEN, span.days / 2)
            if too_long or self._chance(stretch.each_day()) < _PLAUSIBLE:
                return False
        return True

    def ended(self, span: Span) -> bool:
        """Whether the data reaches its end, though it may lack days before that."""
        return span.end < self.days[-1] or self.complete(span)

    def recorded_part(self, span: Span) -> Span:
        """Whole months where the data's first and last are complete, else to the day."""
        if self.complete(span):
            return span
        first, last = (period_of(day, "month") for day in self.extent)
        start = first.start if self.complete(first) else self.extent.start
        end = last.end if self.complete(last) else self.extent.end
        return span.overlap(Span(start, end)) or span

    def comparable(self, span: Span, base: Span | None) -> tuple[Span, Span] | None:
        """The longest part of a span that is complete, as is its counterpart in the base."""
        return self._like_for_like(span, partial(_counterpart, span, base))

    def _like_for_like(self, span: Span, shift: Shift) -> tuple[Span, Span] | None:
        def fits(part: Span) -> bool:
            base = shift(part)
            if base is None or not (self.complete(part) and self.complete(base)):
                return False
            return part == span or bool(part.months) or part.days == base.days

        if not fits(part := span):
            inside = span.overlap(self.extent)
            pieces = [
                month if span.holds(month) and self.complete(month) else month.overlap(inside)
                for month in (periods_in(inside, "month") if inside else ())
                if inside
            ]
            runs = [list(run) for good, run in groupby(filter(None, pieces), fits) if good]
            if not runs:
                return None
            longest = max(reversed(runs), key=len)
            part = Span(longest[0].start, longest[-1].end)
        base = shift(part)
        return (part, base) if base and self.complete(base) else None


def _counterpart(span: Span, base: Span | None, part: Span) -> Span | None:
    """The part of `base` that lies where `part` lies in `span`."""
    if base is None or part == span:
        return base
    if span.start.day == base.start.day and span.grain != "week":
        months = (span.start.year - base.start.year) * 12 + span.start.month - base.start.month
        moved = part.months_earlier(months)
    else:
        distance = span.start - base.start
        moved = Span(part.start - distance, part.end - distance)
    return moved if base.holds(moved) else None


def _strays(rows: Mapping[date, int], as_of: date) -> list[date]:
    days = sorted(rows)
    for count in range(min(_MOST_STRAYS, len(days) // 8), 0, -1):
        body, tail = days[:-count], days[-count:]
        distance, usual = (tail[0] - body[-1]).days, (body[-1] - body[0]).days / (len(body) - 1)
        far = distance > max(_LONGEST_LULL if tail[0] > as_of else _STRAY_DISTANCE, 6 * usual)
        if far and sum(rows[day] for day in tail) <= max(count, sum(rows.values()) / 100):
            return tail
    return []


def _is_thin(counts: list[int]) -> bool:
    """Whether the last period has far fewer rows than the steady number that others have."""
    *others, last = counts
    if len(others) < 3:
        return False
    return last < min(others) - max(3 * (max(others) - min(others)), min(others) / 5)


def _is_hole(gap: Span) -> bool:
    """Many businesses close between Christmas and the New Year, so those days do not count."""
    days = gap.each_day()[:_LONGEST_LULL]
    return sum((1, 3) < (day.month, day.day) < (12, 24) for day in days) >= _SHORTEST_HOLE


def _cadence(days: Sequence[date]) -> Cadence:
    months = [day.year * 12 + day.month for day in days]
    numbers = {day.day for day in days}
    regular = max(numbers) <= 4 or min(numbers) >= 26 or len(numbers) == 1
    if len(set(months)) == len(days) and regular and (len(days) > 1 or numbers == {1}):
        step = math.gcd(*(b - a for a, b in pairwise(months))) if len(days) > 2 else 1
        return "year" if step % 12 == 0 else "quarter" if step % 3 == 0 else "month"
    if len(days) >= 4 and len({day.weekday() for day in days}) == 1:
        return "week" if median((b - a).days for a, b in pairwise(days)) == 7 else "day"
    return "day"
