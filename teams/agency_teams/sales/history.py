"""The measure over time, as facts: series, comparisons and the range of ordinary moves."""

from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Literal

from agency_kit.facts import PER_YEAR, Grain, Ledger, Series, Span, period_of, periods_in
from agency_kit.series import Coverage, judge
from agency_teams.sales.findings import Comparison, Entry, Id, Standing

Against = Literal["previous", "year"]

VOLUME = "volume"

_FEWEST_MOVES = 6


class History:
    """The series of one grain."""

    def __init__(self, ledger: Ledger, coverage: Coverage, grain: Grain) -> None:
        self.ledger, self.coverage, self.grain = ledger, coverage, grain
        self.periods = list(dict.fromkeys(period_of(day, grain) for day in ledger.days))
        self.complete = dict.fromkeys(filter(coverage.complete, self.periods))
        self.verdicts: dict[Span, int] = {}
        if self.complete:
            self._judge()

    def _judge(self) -> None:
        cadence, span = (
            self.coverage.cadence,
            Span(min(self.complete).start, max(self.complete).end),
        )
        series = Series(
            grain=self.grain,
            span=span,
            incomplete=tuple(p for p in periods_in(span, self.grain) if p not in self.complete),
            per="day" if cadence == "day" else "dated day",
            # Few periods give a poor estimate of the noise, so they need more evidence.
            threshold=round(3.5 + 16 / len(self.complete), 2),
        )
        self.ledger.sheet.dataset.series[self.grain] = series
        days = self.coverage.dated_days if cadence != "day" else lambda period: period.days
        totals = {p: float(self.ledger.total(p)) / days(p) for p in self.complete}
        self.verdicts = judge(totals, series)

    @property
    def seasonal(self) -> bool:
        return len(self.complete) >= 2 * PER_YEAR[self.grain]

    def base(self, period: Span, against: Against) -> Span | None:
        """The period to compare with, if both are complete."""
        base = period.previous() if against == "previous" else period.year_before()
        return base if period in self.complete and base in self.complete else None

    def changes(self, against: Against) -> dict[Span, Decimal]:
        pairs = ((period, self.base(period, against)) for period in self.complete)
        found = {period: self.ledger.percent(period, base) for period, base in pairs if base}
        return {period: change for period, change in found.items() if change is not None}

    def outlier(self, period: Span) -> Id:
        if period not in self.verdicts:
            return ""
        return self.ledger.record("outlier", self.verdicts[period], span=period, series=self.grain)

    def entry(self, period: Span) -> Entry:
        previous, year = self.base(period, "previous"), self.base(period, "year")
        return Entry(
            total=self.ledger.sum(period),
            partial=period not in self.complete,
            previous=self.ledger.change(period, previous) if previous else "",
            year=self.ledger.change(period, year) if year else "",
            outlier=self.outlier(period),
        )

    def move_size(self, level: str) -> Decimal | None:
        """The size of period-on-period change that this share of them stays within."""
        sizes = sorted(map(abs, self.changes("previous").values()))
        if len(sizes) < _FEWEST_MOVES:
            return None
        index, rest = divmod(Decimal(level) * (len(sizes) - 1), 1)
        return sizes[int(index)] * (1 - rest) + sizes[int(index) + 1] * rest

    def quantile(self, level: str) -> Id:
        if (size := self.move_size(level)) is None:
            return ""
        return self.ledger.record("quantile", size, series=self.grain, level=Decimal(level))


def standing(ledger: Ledger, coverage: Coverage, span: Span, named: Span | None = None) -> Standing:
    """A period against the one before and the year before, or against a `named` one."""
    whole = coverage.complete(span)
    shifts: dict[Literal["previous", "year", "named"], Callable[[Span], Span | None]] = {
        "previous": partial(_moved, span, span.previous()),
        "year": partial(_moved, span, span.year_before()),
    }
    if named:
        shifts = {"named": partial(_moved, span, named)}
    elif span.days > 366:
        del shifts["year"]
    elif span.previous() == span.year_before():
        del shifts["previous"]
    comparisons = []
    for against, shift in shifts.items():
        pair = coverage.like_for_like(span, shift)
        # A few days of a complete week say nothing about it.
        if pair and not (whole and span.grain == "week" and pair[0] != span):
            now, base = pair
            measured = VOLUME in ledger.sheet.dataset.measures
            measured = measured and ledger.percent(now, base, measure=VOLUME) is not None
            weeks = {coverage.dated_days(side) for side in pair}
            comparisons.append(
                Comparison(
                    against=against,
                    total=ledger.sum(now),
                    base=ledger.sum(base),
                    difference=ledger.difference(now, base),
                    change=ledger.change(now, base),
                    shortened=now != span,
                    uneven=coverage.cadence == "week" and len(weeks) > 1,
                    volume=ledger.change(now, base, measure=VOLUME) if measured else "",
                )
            )
    shown = span if whole else _recorded_part(span, coverage)
    return Standing(total=ledger.sum(shown), partial=not whole, comparisons=comparisons)


def _recorded_part(span: Span, coverage: Coverage) -> Span:
    """Whole months where the data's first and last are complete, else to the day."""
    first, last = (period_of(day, "month") for day in coverage.extent)
    start = first.start if coverage.complete(first) else coverage.extent.start
    end = last.end if coverage.complete(last) else coverage.extent.end
    return span.overlap(Span(start, end)) or span


def _moved(span: Span, base: Span | None, part: Span) -> Span | None:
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
