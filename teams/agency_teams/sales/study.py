"""The analysis itself: where the period stands, what swung, and where each change sits."""

from datetime import date
from decimal import Decimal

from agency import InputError
from agency.periods import Period
from agency_kit.facts import Condition, Grain, Ledger, Span, period_of, periods_in
from agency_kit.facts.wording import period_code
from agency_kit.series import Coverage
from agency_teams.sales.brief import Brief
from agency_teams.sales.findings import (
    Breakdown,
    Comparison,
    Findings,
    Move,
    Share,
    Standing,
    Swing,
)
from agency_teams.sales.history import Against, History, standing

_GRAINS: tuple[Grain, ...] = ("week", "month", "quarter", "year")
_MOST_UNUSUAL = 8
_MOST_GAPS = 3


class Study:
    def __init__(
        self,
        ledger: Ledger,
        coverage: Coverage,
        brief: Brief,
        dimensions: list[str],
        period: Period | None,
    ) -> None:
        self.ledger, self.coverage, self.brief = ledger, coverage, brief
        self.dimensions, self.period = dimensions, period
        self.facts = ledger.sheet.facts
        self.detailed = brief.audience == "operations"
        self.driving = dimensions[: 3 if self.detailed else 2]
        self.focus = Span(period.start, period.end) if period else None
        self.allowed = _GRAINS[
            0 if coverage.cadence == "day" else _GRAINS.index(coverage.cadence) :
        ]
        self.histories = {grain: History(ledger, coverage, grain) for grain in self.allowed}
        self.history = self.histories[self._grain()]

    def _grain(self) -> Grain:
        brief, cadence = self.brief, self.coverage.cadence
        if brief.grain and brief.grain not in self.allowed:
            raise InputError(
                f"The data has one date for each {cadence}, so it cannot be shown by "
                f"{brief.grain}. Use -p grain={cadence}, or leave the option out."
            )
        if self.focus:
            self.check_divisible(self.focus)
        wanted: list[Grain] = [brief.grain] if brief.grain else [*brief.grains]
        if self.focus and not brief.grain:
            if self.focus.days < 28:
                wanted.insert(0, "week")
            # A single quarter has no quarterly swings within it.
            wanted = [grain for grain in wanted if grain == "week" or self.focus.grain != grain]
        months = self.histories.get("month")
        if cadence == "week" or (months and len(months.complete) < 2 and not self.focus):
            wanted.append("week")
        return next(g for g in (*wanted, "month", *self.allowed) if g in self.allowed)

    def check_divisible(self, span: Span) -> None:
        if (cadence := self.coverage.cadence) in ("month", "quarter", "year"):
            slots = periods_in(span, cadence)
            if span.start != slots[0].start or (len(slots) == 1 and span != slots[0]):
                raise InputError(
                    f"The data has one date for each {cadence}, so it cannot show "
                    f"{period_code(span)}. Use -p period={period_code(slots[0])}."
                )

    def findings(self) -> Findings:
        history, ledger = self.history, self.ledger
        latest = max(history.complete or history.periods)
        exported = {"month", history.grain, *self.brief.grains}
        asked = self.focus or latest
        found = Findings(
            asked=ledger.record("count", ledger.rows_in(asked), span=asked),
            grain=history.grain,
            series={
                grain: [each.entry(period) for period in each.periods]
                for grain, each in self.histories.items()
                if grain in exported
            },
            headline=self._headline(latest),
            period_basis=self.period.basis if self.period else "none",
            judged=bool(history.verdicts),
            seasonal=history.seasonal,
            typical_move=history.quantile("0.5"),
            wide_move=history.quantile("0.9"),
            inventory=ledger.inventory(),
            gaps=[ledger.record("count", 0, span=gap) for gap in self._gaps()],
            strays=[ledger.sum(Span(day, day)) for day in self.coverage.strays],
        )
        if not self.focus:
            self._add_latest(found, latest)
        unusual = [p for p, verdict in history.verdicts.items() if verdict and self._in_focus(p)]
        found.unusual = [history.entry(period) for period in unusual]
        found.explained = self._to_explain(found)
        swings = {against: self._largest(against, unusual) for against in self._kinds_of_swing()}
        pairs = [pair for listed in swings.values() for pair in listed]
        whole = self.facts[found.headline.total].span
        assert whole
        main = {whole, *(span for each in found.explained for span in self._spans(each))}
        every = main.union(*pairs)
        ledger.split({by: every if by in self.driving else main for by in self.dimensions})
        for comparison in found.explained:
            split = (self._breakdown(by, *self._spans(comparison)) for by in self.dimensions)
            comparison.breakdowns = [breakdown for breakdown in split if breakdown.movers]
        if self.brief.ranking or not found.explained:
            found.mix = [mix for by in self.dimensions if (mix := self._mix(by, whole))]
        found.swings = {
            a: [self._swing(*p) for p in listed] for a, listed in swings.items() if listed
        }
        return found

    def _kinds_of_swing(self) -> tuple[Against, ...]:
        return ("previous",) if self.history.grain == "year" else ("previous", "year")

    def _standing(self, span: Span, named: Span | None = None) -> Standing:
        found = standing(self.ledger, self.coverage, span, named)
        if span.grain and span.grain in self.histories:
            history = self.histories[span.grain]
            found.outlier = history.outlier(span)
            for comparison in found.comparisons:
                if history.verdicts.get(base := self._spans(comparison)[1]):
                    comparison.base_outlier = history.outlier(base)
        return found

    def _headline(self, latest: Span) -> Standing:
        if not (self.period and self.focus):
            return self._standing(latest)
        against = self.period.against
        named = Span(against.start, against.end) if against else None
        for span in filter(None, (self.focus, named)):
            if not self.coverage.dated_days(span):
                first, last = self.coverage.extent
                raise InputError(
                    f"The data covers {first} to {last}, but has no rows for {period_code(span)}. "
                    f"Choose another period, such as -p period={period_code(latest)}."
                )
        return self._standing(self.focus, named)

    def _add_latest(self, found: Findings, latest: Span) -> None:
        following = [period for period in self.history.periods if period.previous() == latest]
        if following:
            found.unfinished = self._standing(following[0])
        ends = {grain: max(h.complete) for grain, h in self.histories.items() if h.complete}
        found.glance = [self._standing(span) for grain, span in ends.items() if grain != "year"]
        end = (latest if latest.months else ends.get("month", latest)).end
        year = Span(date(end.year, 1, 1), end)
        if year.months > 1 and year != latest and self.coverage.dated_days(year):
            found.to_date = self._standing(year)
            found.to_date.comparisons = [
                c for c in found.to_date.comparisons if c.against == "year"
            ]
            if year not in ends.values() or year.grain == "year":
                found.glance.append(found.to_date)

    def _gaps(self) -> list[Span]:
        """The longest stretches without rows."""
        gaps = list(self.coverage.gaps)
        if (cadence := self.coverage.cadence) != "day":
            for slot in periods_in(self.coverage.extent, cadence):
                if not self.coverage.dated_days(slot):
                    joined = gaps and period_of(gaps[-1].end, cadence) == slot.previous()
                    gaps.append(Span(gaps.pop().start, slot.end) if joined else slot)
        # Rows without an amount leave a day unmeasured, but not empty.
        gaps = [gap for gap in gaps if not self.ledger.rows_in(gap)]
        return sorted(sorted(gaps, key=lambda gap: -gap.days)[:_MOST_GAPS])

    def _in_focus(self, period: Span) -> bool:
        return self.focus is None or self.focus.holds(period)

    def _spans(self, comparison: Comparison) -> tuple[Span, Span]:
        fact = self.facts[comparison.difference]
        assert fact.span and fact.base
        return fact.span, fact.base

    def _to_explain(self, found: Findings) -> list[Comparison]:
        """Those that moved as the goal says come first, then the year before the last period."""
        candidates = [*reversed(found.headline.comparisons)]
        if found.to_date and found.grain != "week":
            candidates = found.to_date.comparisons + candidates
        elif not self.focus:
            candidates.reverse()
        if direction := self.brief.direction:
            candidates.sort(key=lambda c: self.facts[c.difference].sign != direction)
        return [c.model_copy() for c in candidates[: 2 if self.focus or self.detailed else 1]]

    def _largest(self, against: Against, unusual: list[Span]) -> list[tuple[Span, Span]]:
        """The largest changes, the largest each way, and those of the unusual periods."""
        changes = {
            p: c for p, c in self.history.changes(against).items() if c and self._in_focus(p)
        }
        ranked = sorted(changes, key=lambda period: -abs(changes[period]))
        chosen = set(ranked[: 6 if self.detailed else 3])
        for sign in (-1, 1):
            chosen.update([period for period in ranked if changes[period] * sign > 0][:1])
        if against == "previous":
            chosen.update([period for period in ranked if period in unusual][:_MOST_UNUSUAL])
        bases = ((p, self.history.base(p, against)) for p in ranked if p in chosen)
        return [(period, base) for period, base in bases if base]

    def _move(self, span: Span, base: Span, where: Condition | None = None) -> Move:
        ledger = self.ledger
        move = Move(
            total=ledger.sum(span, where),
            base=ledger.sum(base, where),
            difference=ledger.difference(span, base, where),
            change=ledger.change(span, base, where),
        )
        now, before = self.facts[move.total].sign, self.facts[move.base].sign
        if where and now > 0 == before:
            move.new = not ledger.seen_before(where, span)
        return move

    def _breakdown(self, by: str, span: Span, base: Span) -> Breakdown:
        moves, most = self.ledger.moves(by, span, base), 10 if self.detailed else 6
        falls = [member for member, move in moves.items() if move < 0]
        rises = [member for member, move in moves.items() if move > 0]
        chosen = {*list(moves)[: most + (len(moves) == most + 1)], *falls[:1], *rises[:1]}
        shown = tuple(member for member in moves if member in chosen)
        if not falls and not rises:
            return Breakdown(movers=[])
        rest = Condition(column=by, operator="not in", values=shown)
        return Breakdown(
            movers=[self._move(span, base, _member(by, member)) for member in shown],
            others=self._move(span, base, rest) if len(shown) < len(moves) else None,
            top_fall=self.ledger.rank(span, base, _member(by, falls[0])) if falls else "",
            top_rise=self.ledger.rank(span, base, _member(by, rises[0])) if rises else "",
        )

    def _mix(self, by: str, span: Span) -> list[Share]:
        totals = self.ledger.members(by, span)
        largest = sorted(totals, key=lambda member: (-totals[member], member or ""))
        members = (_member(by, member) for member in largest[: 10 if self.detailed else 6])
        return [
            Share(total=self.ledger.sum(span, m), share=self.ledger.share(span, m)) for m in members
        ]

    def _swing(self, period: Span, base: Span) -> Swing:
        move, history = self._move(period, base), self.history
        sign = self.facts[move.difference].sign
        swing = Swing(move=move, outlier=history.outlier(period))
        for by in self.driving:
            moves = self.ledger.moves(by, period, base)
            for member in [member for member in moves if moves[member] * sign > 0][:1]:
                swing.drivers.append(self.ledger.difference(period, base, _member(by, member)))
        earlier = history.base(base, "previous")
        own = (earlier and self.ledger.percent(base, earlier)) or Decimal(0)
        sharp = history.verdicts.get(base) == -sign or abs(own) > (
            history.move_size("0.9") or abs(own)
        )
        if earlier and sharp and own * sign < 0:
            swing.base_swing = self.ledger.change(base, earlier)
        return swing


def _member(column: str, member: str | None) -> Condition:
    return Condition(column=column, values=(member,))
