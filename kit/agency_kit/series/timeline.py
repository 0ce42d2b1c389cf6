"""A metric by period, as facts: what was expected, and which periods and segments stand out."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from statistics import median
from typing import Any, Literal

from agency_kit.metrics.query import Split
from agency_kit.series.coverage import Coverage
from agency_kit.series.measured import Finding, Id, Measured, Where, member
from agency_kit.spans import PER_YEAR, Grain, Span, periods_in

Against = Literal["previous", "year"]

_MOST_JUDGED, _MOST_FOR_SEGMENTS = 180, 60
_FEWEST_MOVES = 6
_FLOOR = 0.08
_SEGMENT_THRESHOLD = 4.5
_LEAST_SHARE = 0.04  # of the period's total, that a segment must gain or lose
_LEAST_FACTOR = 2
_MOST_SEGMENTS = 40
_MOST_MEMBERS = 5000


class Judged(Finding):
    """One period against what the others suggest. `verdict` is -1, 0 or 1."""

    total: Id
    verdict: Id
    expected: Id
    low: Id
    high: Id
    gap: Id = ""
    shift: Id = ""
    """In percent, if a lasting change of level starts here."""
    lasting: bool = False


class Timeline:
    """The complete periods up to a year after `until` are judged."""

    def __init__(
        self, measured: Measured, coverage: Coverage, grain: Grain, until: Span | None = None
    ) -> None:
        self.measured, self.coverage, self.grain, self._until = measured, coverage, grain, until
        self.with_rows = measured.by_period(grain)
        first = min(self.with_rows, default=coverage.extent).start
        covered = periods_in(
            Span(max(first, coverage.extent.start), coverage.extent.end),
            grain,
            measured.year_starts,
        )
        # Where the table has rows and the scope has none, a sum is zero.
        quiet = [p for p in covered if measured.summed and coverage.complete(p)]
        self.periods = sorted({*self.with_rows, *quiet})
        self.complete = dict.fromkeys(
            p for p in self.periods if coverage.complete(p) and measured.total(p) is not None
        )

    def _window(self, most: int) -> list[Span]:
        periods, until = list(self.complete), self._until
        reach = sum(p.start <= until.end for p in periods) + most // 5 if until else len(periods)
        return periods[: max(reach, most)][-most:]

    @cached_property
    def series(self) -> _Series | None:
        """None if there are too few periods to judge."""
        return _Series.of(self, self._window(_MOST_JUDGED))

    @property
    def verdicts(self) -> dict[Span, int]:
        return self.series.verdicts if self.series else {}

    @property
    def seasonal(self) -> bool:
        return len(self.complete) >= 2 * PER_YEAR[self.grain]

    def base(self, period: Span, against: Against) -> Span | None:
        """The period to compare with, if both are complete."""
        base = period.previous() if against == "previous" else period.year_before()
        return base if period in self.complete and base in self.complete else None

    def changes(self, against: Against) -> dict[Span, Decimal]:
        pairs = ((period, self.base(period, against)) for period in self.complete)
        found = {period: self.measured.percent(period, base) for period, base in pairs if base}
        return {period: change for period, change in found.items() if change is not None}

    def typical_move(self) -> Id:
        """The median size of a change from one period to the next, if there are enough."""
        if len(changes := self.changes("previous")) < _FEWEST_MOVES:
            return ""
        pairs = [[str(day) for day in (*period, *period.previous())] for period in changes]
        size, about = median(map(abs, changes.values())), self.measured.about(None)
        return self.measured.derived("typical_move", size, "percent", about, pairs=pairs)

    def judged(self, period: Span) -> Judged | None:
        return self.series.judged(period) if self.series and period in self.verdicts else None

    def segments(self, dimensions: Sequence[str], wanted: Callable[[Span], bool]) -> list[Judged]:
        """Members whose share halved or doubled in a wanted period, by time and then by size."""
        periods = self._window(_MOST_FOR_SEGMENTS)
        totals = [float(self.measured.total(period) or 0) for period in periods]
        if not self.series or not self.measured.additive or min(totals) <= 0:
            return []
        suspects = [
            each for column in dimensions for each in self._suspects(column, periods, totals)
        ]
        found = []
        for _, where, shares in sorted(suspects, key=lambda each: -each[0])[:_MOST_SEGMENTS]:
            trial = _Series(self, periods, where, "share", [math.sqrt(share) for share in shares])
            if places := [
                place
                for place, period in enumerate(periods)
                if trial.verdicts[period]
                and wanted(period)
                and _matters(shares[place], trial.fit.expected[place], place in trial.fit.shifts)
            ]:
                # The search ran on floats. Facts need the exact totals.
                self.measured.by_period(self.grain, Span(periods[0].start, periods[-1].end), where)
                found += [(periods[place], trial.judged(periods[place])) for place in places]
        found.sort(key=lambda each: (each[0], -abs(self.measured.number(each[1].gap))))
        return [judged for _, judged in found]

    def _suspects(
        self, column: str, periods: list[Span], totals: list[float]
    ) -> Iterator[tuple[float, Where, list[float]]]:
        """Members that are large and unsteady enough to be worth a fit, with their shares."""
        import numpy as np

        from agency_kit.series.labels import coded

        query = self.measured.query(None, Split(grain=self.grain), Split(column=column))
        (spans, names), (amounts,) = self.measured.arrays(query)
        (rows, members), (columns, labels) = coded(names), coded(spans)
        if len(members) > _MOST_MEMBERS:
            return
        table = np.zeros((len(members), len(labels) + 1))
        table[rows, columns] = np.nan_to_num(amounts)
        shares = table[:, [labels.index(p) if p in labels else -1 for p in periods]] / totals
        for row in np.flatnonzero(np.ptp(shares, axis=1) >= _LEAST_SHARE):
            own = np.maximum(shares[row], 0).tolist()
            # One that is mostly absent, such as a seasonal article, has no usual share to leave.
            if (
                max(own) > _LEAST_FACTOR * min(own)
                and sorted(own)[-len(own) // 3] >= _LEAST_SHARE / 2
            ):
                yield max(own) - min(own), (member(column, members[row]),), own


def _matters(share: float, root: float, lasting: bool) -> bool:
    low, high = sorted((share, max(root, 0) ** 2))
    # A small segment that jumps has usually had one large order.
    small = root**2 < _LEAST_SHARE / 2 and not lasting
    return high - low >= _LEAST_SHARE and high >= _LEAST_FACTOR * low and not small


class _Series:
    """A fit on one scale: `log` or `plain` for the whole, and `share` for a segment."""

    def __init__(
        self, timeline: Timeline, periods: list[Span], where: Where, scale: str, values: list[float]
    ) -> None:
        from agency_kit.series import expectation

        self.measured, self.periods, self.where, self.scale = (
            timeline.measured,
            periods,
            where,
            scale,
        )
        self.divisors = _divisors(timeline, periods)
        cycle, start = PER_YEAR[timeline.grain], periods[0].start
        length = 7 if timeline.grain == "week" else 365.25 / cycle
        numbers = [round((period.start - start).days / length) for period in periods]
        threshold = _SEGMENT_THRESHOLD if where else expectation.THRESHOLD
        floor = _FLOOR * (1 if scale == "log" else sum(map(abs, values)) / len(values) or 1)
        self.fit = fit = expectation.fit(values, numbers, cycle, floor, threshold)
        gaps = values - fit.expected
        self.verdicts = {
            period: int(math.copysign(abs(gap) > reach, gap))
            for period, gap, reach in zip(periods, gaps, fit.reach, strict=True)
        }
        self.parameters: dict[str, Any] = {
            "periods": [[str(day) for day in period] for period in periods],
            "numbers": numbers,
            "divisors": self.divisors,
            "scale": scale,
            "cycle": cycle,
            "drift": fit.drift,
            "season": fit.season,
            **expectation.SEASON_SHAPE,
            "threshold": fit.threshold,
            "floor": floor,
            "outliers": list(fit.outliers),
            "shifts": list(fit.shifts),
        }
        self._name = ""

    @classmethod
    def of(cls, timeline: Timeline, periods: list[Span]) -> _Series | None:
        from agency_kit.series.expectation import FEWEST_PERIODS

        if len(periods) < FEWEST_PERIODS:
            return None
        totals = (float(timeline.measured.total(period) or 0) for period in periods)
        values = [t / days for t, days in zip(totals, _divisors(timeline, periods), strict=True)]
        if min(values) > 0:
            return cls(timeline, periods, (), "log", list(map(math.log, values)))
        return cls(timeline, periods, (), "plain", values)

    def _amount(self, place: int, value: float) -> float:
        if self.scale == "share":
            return max(value, 0) ** 2 * float(self.measured.total(self.periods[place]) or 0)
        return (math.exp(min(value, 60)) if self.scale == "log" else value) * self.divisors[place]

    def judged(self, period: Span) -> Judged:
        measured, fit, place = self.measured, self.fit, self.periods.index(period)
        if not self._name:
            stored = measured.facts.sheet.parameters
            stored[name := f"series{len(stored) + 1}"] = self.parameters
            self._name = name
        about = measured.about(period, None, self.where)

        def fact(figure: str, value: float, style: str = "amount") -> Id:
            return measured.derived(
                "expected", value, style, about, series=self._name, figure=figure
            )

        middle, reach = float(fit.expected[place]), float(fit.reach[place])
        found = Judged(
            total=measured.value(period, self.where),
            verdict=fact("verdict", self.verdicts[period], "verdict"),
            expected=fact("expected", self._amount(place, middle)),
            low=fact("low", self._amount(place, middle - reach)),
            high=fact("high", self._amount(place, middle + reach)),
            lasting=place in fit.shifts,
        )
        gap = f"{found.total} - {found.expected}"
        found.gap = measured.formula(gap, "signed amount", found.total)
        if found.lasting and self.scale == "log":
            step = fit.steps[fit.shifts.index(place)]
            found.shift = fact("shift", 100 * math.expm1(step), "signed percent")
        return found


def _divisors(timeline: Timeline, periods: list[Span]) -> list[int]:
    """A sum is judged by the day or by the weekly row, so that long months do not stand out."""
    cadence = timeline.coverage.cadence
    if not timeline.measured.summed or cadence not in ("day", "week"):
        return [1] * len(periods)
    return [p.days if cadence == "day" else timeline.coverage.dated_days(p) for p in periods]
