"""The analysis over time: where the period stands, what swung, and what is unusual."""

from decimal import Decimal
from typing import Literal

from agency import InputError
from agency_kit.causes import causes_against_expected, history_of
from agency_kit.facts.wording import period_code
from agency_kit.metrics import Split
from agency_kit.series import Against, Coverage, Measured, Timeline, member
from agency_kit.spans import DAY, Grain, Span, period_of, periods_in
from agency_teams.sales.explanation import Explainer, odd_base, spans_of
from agency_teams.sales.findings import Comparison, Entry, Findings, Standing, Swing, Unusual
from agency_teams.sales.request import Request

_GRAINS: tuple[Grain, ...] = ("week", "month", "quarter", "year")
_MOST_EXPLAINED = 4
_MOST_GAPS = 3
_DOUBTFUL_FALL = -10  # per cent


def standing(
    measured: Measured, coverage: Coverage, span: Span, named: Span | None = None
) -> Standing:
    """A period against the one before and the year before, or against a `named` one."""
    whole = coverage.complete(span)
    bases: dict[Literal["previous", "year", "named"], Span | None] = {"named": named}
    if not named:
        bases = {"previous": span.previous(), "year": span.year_before()}
        if span.days > 366 or span.previous() == span.year_before():
            del bases["year" if span.days > 366 else "previous"]
    comparisons = []
    for against, base in bases.items():
        pair = coverage.comparable(span, base)
        # A few days of a complete week say nothing about it.
        if pair and not (whole and span.grain == "week" and pair[0] != span):
            uneven = coverage.cadence == "week" and len(set(map(coverage.dated_days, pair))) > 1
            marks = {"against": against, "shortened": pair[0] != span, "uneven": uneven}
            if measured.moved(*pair) is not None:
                comparisons.append(Comparison.model_validate(dict(measured.move(*pair)) | marks))
    total = measured.value(coverage.recorded_part(span))
    return Standing(total=total, partial=not whole, comparisons=comparisons)


def against_metric(measured: Measured, span: Span | None, other: str) -> Standing:
    comparison = Comparison(against="metric", **dict(measured.move(span, other)))
    return Standing(total=comparison.total, comparisons=[comparison])


def undated_findings(explainer: Explainer, request: Request) -> Findings:
    """All rows together, against another metric."""
    headline = against_metric(explainer.measured, None, request.against)
    return Findings(
        language=request.language,
        headline=headline,
        asked=headline.total,
        explained=[explainer.explain(headline.comparisons[0])],
        also_asked=[Standing(total=explainer.measured.of(m).value(None)) for m in request.others],
    )


class Study:
    def __init__(self, explainer: Explainer, coverage: Coverage, request: Request) -> None:
        self.explainer, self.measured = explainer, explainer.measured
        self.coverage, self.request, self.focus = coverage, request, request.period
        self.year_starts = self.measured.year_starts
        finest = 0 if coverage.cadence == "day" else _GRAINS.index(coverage.cadence)
        self.allowed = _GRAINS[finest:]
        self.timeline = Timeline(self.measured, coverage, self._grain(), self.focus)

    def _periods(self, grain: Grain) -> list[Span]:
        return periods_in(self.coverage.extent, grain, self.year_starts)

    def _grain(self) -> Grain:
        request, cadence = self.request, self.coverage.cadence
        if request.grain and request.grain not in self.allowed:
            raise InputError(
                f"The data has one date for each {cadence}, so it cannot be shown by "
                f"{request.grain}. Use -p grain={cadence}, or leave the option out."
            )
        wanted: list[Grain] = [request.grain] if request.grain else [*request.grains]
        if self.focus:
            check_divisible(self.coverage, self.focus)
        if self.focus and not request.grain:
            if self.focus.days < 28:
                wanted.insert(0, "week")
            # A single quarter has no quarterly swings within it.
            wanted = [grain for grain in wanted if grain == "week" or self.focus.grain != grain]
        months = sum(map(self.coverage.complete, self._periods("month")))
        if cadence == "week" or (months < 2 and not self.focus):
            wanted.append("week")
        return next(g for g in (*wanted, "month", *self.allowed) if g in self.allowed)

    def _latest(self, grain: Grain) -> Span | None:
        return max(filter(self.coverage.ended, self._periods(grain)), default=None)

    def findings(self) -> Findings:
        timeline, measured, request = self.timeline, self.measured, self.request
        latest = self._latest(timeline.grain) or self._periods(timeline.grain)[-1]
        asked = self.focus or (self.coverage.extent if request.against else latest)
        others = [
            g for g in self.allowed if g in ("month", *request.grains) and g != timeline.grain
        ]
        timelines = [timeline, *(Timeline(measured, self.coverage, g, self.focus) for g in others)]
        if request.against and not self.focus:
            asked = self._planned_part(timeline)
        found = Findings(
            language=request.language,
            grain=timeline.grain,
            cadence=self.coverage.cadence,
            series={each.grain: _entries(each) for each in timelines},
            headline=self._headline(asked, latest),
            asked=measured.value(asked),
            period_basis=request.period_basis,
            judged=bool(timeline.verdicts),
            seasonal=timeline.seasonal,
            typical_move=timeline.typical_move(),
            gaps=[measured.value(gap) for gap in self._gaps()],
            strays=[measured.value(Span(day, day)) for day in self.coverage.strays],
        )
        if not self.focus and not request.against:
            self._add_latest(found, latest)
        about = spans_of(measured, (found.to_date or found.headline).total)[0]
        assert about
        found.also_asked = [
            standing(measured.of(metric), self.coverage, asked, request.base)
            for metric in request.others
        ]
        for place, comparison in enumerate(self._to_explain(found)):
            found.explained.append(self.explainer.explain(comparison, timeline, fully=not place))
        if request.ranking or not found.explained:
            found.mix = self.explainer.mix(about)
        found.loss = self.explainer.largest_loss(about)
        self._add_unusual(found)
        kinds: list[Against] = ["previous"] if timeline.grain == "year" else ["previous", "year"]
        found.swings = {kind: swings for kind in kinds if (swings := self._swings(kind))}
        return found

    def _planned_part(self, timeline: Timeline) -> Span:
        """From the first to the last finished period in which both metrics have a figure."""
        planned = self.measured.of(self.request.against).by_period(timeline.grain)
        both = [p for p, actual in sorted(timeline.with_rows.items()) if actual and planned.get(p)]
        both = list(filter(self.coverage.ended, both)) or both
        return Span(both[0].start, both[-1].end) if both else self.coverage.extent

    def _headline(self, span: Span, latest: Span) -> Standing:
        request = self.request
        for named in filter(None, (self.focus, request.base)):
            if not self.coverage.dated_days(named):
                first, last = self.coverage.extent
                raise InputError(
                    f"The data covers {first} to {last}, but has no rows for {period_code(named)}. "
                    f"Choose another period, such as -p period={period_code(latest)}."
                )
        if request.against:
            found = against_metric(
                self.measured, self.coverage.recorded_part(span), request.against
            )
            found.partial = not self.coverage.complete(span)
        else:
            found = standing(self.measured, self.coverage, span, request.base)
        found.judged = self.timeline.judged(span)
        return found

    def _add_latest(self, found: Findings, latest: Span) -> None:
        coverage, measured = self.coverage, self.measured
        if latest.end < coverage.days[-1]:
            following = period_of(latest.end + DAY, self.timeline.grain, self.year_starts)
            found.unfinished = standing(measured, coverage, following)
        end = (latest if latest.months else self._latest("month") or latest).end
        year = Span(period_of(end, "year", self.year_starts).start, end)
        if year.months > latest.months and year.months > 1 and coverage.dated_days(year):
            found.to_date = standing(measured, coverage, year)
            found.to_date.comparisons = [*filter(None, [found.to_date.against("year")])]

    def check_last_year(self, column: str) -> None:
        """Bare years do not show whether the last is finished, so a fall in it may be none."""
        last = self.timeline.periods[-1]
        if self.timeline.changes("previous").get(last, 0) < _DOUBTFUL_FALL:
            raise InputError(
                f"{period_code(last)} is well below the year before, and the data has no months to "
                f'show whether it is finished. If it is, say so with -p date="{column}"; if not, '
                f'leave it out with -p where="{column} < {period_code(last)}".'
            )

    def _gaps(self) -> list[Span]:
        """The longest stretches without rows."""
        gaps = list(self.coverage.gaps)
        if (cadence := self.coverage.cadence) != "day":
            for slot in periods_in(self.coverage.extent, cadence):
                if not self.coverage.dated_days(slot):
                    joined = gaps and period_of(gaps[-1].end, cadence) == slot.previous()
                    gaps.append(Span(gaps.pop().start, slot.end) if joined else slot)
        return sorted(sorted(gaps, key=lambda gap: -gap.days)[:_MOST_GAPS])

    def _in_focus(self, period: Span | None) -> bool:
        return self.focus is None or (period is not None and self.focus.holds(period))

    def _to_explain(self, found: Findings) -> list[Comparison]:
        """Those that moved as the goal says come first. A year so far comes before its last
        month, and the month before comes before the same month a year earlier."""
        candidates = list(found.headline.comparisons)
        if self.request.year_first or (
            self.focus and self.focus.months > 1 and self.focus.grain != "quarter"
        ):
            candidates.reverse()
        if found.to_date and found.grain != "week":
            candidates = [c for c in found.to_date.comparisons if not c.shortened] + candidates
        if direction := self.request.direction:
            candidates.sort(key=lambda c: self.measured.number(c.difference) * direction <= 0)
        return candidates[: 2 if self.focus or self.request.detailed else 1]

    def _add_unusual(self, found: Findings) -> None:
        timeline, searched = self.timeline, self.explainer.searched
        periods = [p for p, verdict in timeline.verdicts.items() if verdict and self._in_focus(p)]
        for period in periods:
            judged = timeline.judged(period)
            assert judged
            found.unusual.append(unusual := Unusual(period=judged))
            if period in periods[-_MOST_EXPLAINED:] and self.measured.additive and searched:
                history = history_of(self.coverage, period, None, self.year_starts)
                if history and len(history.now) == 1:
                    unusual.causes = causes_against_expected(
                        self.measured, judged.expected, searched, history
                    )
        found.segments = timeline.segments(searched, self._in_focus)

    def _swings(self, against: Against) -> list[Swing]:
        """The largest changes, the largest each way, and those of the latest unusual periods."""
        timeline, measured = self.timeline, self.measured
        changes = {p: c for p, c in timeline.changes(against).items() if c and self._in_focus(p)}
        ranked = sorted(changes, key=lambda period: -abs(changes[period]))
        chosen = set(ranked[: 6 if self.request.detailed else 3])
        for sign in (-1, 1):
            chosen.update([period for period in ranked if changes[period] * sign > 0][:1])
        pairs = [(p, base) for p in ranked if p in chosen and (base := timeline.base(p, against))]
        if not pairs or (self.focus and len(changes) < 2):
            return []
        driving = [
            column
            for column in self.explainer.shown[: 3 if self.request.detailed else 2]
            if measured.additive and self.explainer.few(column)
        ]
        for column in driving:
            measured.read_ahead(
                timeline.grain, Split(column=column), [span for pair in pairs for span in pair]
            )
        return [self._swing(period, base, changes[period], driving) for period, base in pairs]

    def _swing(self, period: Span, base: Span, change: Decimal, driving: list[str]) -> Swing:
        measured, judged = self.measured, self.timeline.judged(period)
        swing = Swing(
            move=measured.move(period, base),
            verdict=judged.verdict if judged else "",
            odd_base=odd_base(self.timeline, period, base),
        )
        for column in driving:
            moves = measured.moves(column, period, base)
            for name in [name for name in moves if moves[name] * change > 0][:1]:
                swing.drivers.append(
                    measured.move(period, base, (member(column, name),)).difference
                )
        return swing


def check_divisible(coverage: Coverage, span: Span) -> None:
    if (cadence := coverage.cadence) in ("month", "quarter", "year"):
        slots = periods_in(span, cadence)
        if span.start != slots[0].start or (len(slots) == 1 and span != slots[0]):
            raise InputError(
                f"The data has one date for each {cadence}, so it cannot show "
                f"{period_code(span)}. Use -p period={period_code(slots[0])}."
            )


def _entries(timeline: Timeline) -> list[Entry]:
    measured, entries = timeline.measured, []
    for period in timeline.periods:
        previous, year = timeline.base(period, "previous"), timeline.base(period, "year")
        entry = Entry(
            total=measured.value(period),
            partial=period not in timeline.complete,
            empty=period not in timeline.with_rows,
            previous=measured.change(period, previous) if previous else "",
            year=measured.change(period, year) if year else "",
            judged=timeline.judged(period),
        )
        entries.append(entry)
    return entries
