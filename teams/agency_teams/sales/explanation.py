"""Why a comparison came out as it did: its causes, its bridges and the members that moved."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from typing import Literal

from agency_kit.causes import Bridge, Bridges, find_causes, history_of
from agency_kit.metrics.names import metric_of_role, order_key, source_column, telling_dimensions
from agency_kit.series import Base, Id, Judged, Measured, Timeline, member, total_of
from agency_kit.spans import Span
from agency_teams.sales.findings import Breakdown, Comparison, Explanation, Share
from agency_teams.sales.request import Request

_SHOWN_ROLES = ("place", "category", "product", "channel", "customer", "person", "payment")
_RELATED = ("revenue", "units", "orders", "customers", "average_order_value", "profit", "margin")
_OUTGOINGS = ("cost", "discount", "tax", "shipping")
_EVEN = Decimal("0.35")  # how far a member's change may be from the whole's, as a part of that
_FEW = 500
_MOST_SEARCHED = 12
_ODD = Decimal("0.25")  # of the expected level


def spans_of(measured: Measured, fact: Id) -> tuple[Span | None, Base]:
    found = measured.facts.sheet.facts[fact]
    return found.span, found.base or found.against


def odd_base(timeline: Timeline, period: Span, base: Span) -> Judged | None:
    """The base, if it is unusual, or far enough from its expected level to make the difference."""
    judged, number = timeline.judged(base), timeline.measured.number
    moved = timeline.measured.moved(period, base)
    if not (judged and moved):
        return None
    gap = number(judged.gap)
    far = abs(gap) >= _ODD * abs(number(judged.expected)) and -gap / moved >= Decimal("0.5")
    return judged if far or (number(judged.verdict) and gap * moved < 0) else None


class Explainer:
    """`searched` are the dimensions that may hold a cause, and `shown` those that get a table."""

    def __init__(self, measured: Measured, request: Request) -> None:
        self.measured, self.request = measured, request
        self.description = description = measured.engine.dataset.description
        fixed = {c.column for c in measured.scope if c.operator == "in" and len(c.values) == 1}
        sizes = telling_dimensions(measured.engine, measured.metric)
        self._sizes = {name: size for name, size in sizes.items() if name not in fixed}
        named = request.by or request.named
        others = [name for name in self._sizes if name not in named]
        self.searched = request.by or [*named, *others][:_MOST_SEARCHED]
        taken = {description.dimensions[n].role for n in named if n in description.dimensions}
        groups = [self._of_role(role) for role in _SHOWN_ROLES if role not in taken]
        groups += [[name] for name in others if not description.dimensions[name].role]
        # Within the scope, the coarsest of a kind may have one member left.
        varied = (next((n for n in group if len(measured.by(n, None)) > 1), "") for group in groups)
        most = 0 if request.by else (4 if request.detailed else 3) - len(named)
        self.shown = [*named, *islice(filter(None, varied), max(most, 0))]

    def _of_role(self, role: str) -> list[str]:
        """The coarsest first."""
        names = (name for name in self._sizes if self.description.dimensions[name].role == role)
        return sorted(names, key=self._sizes.__getitem__)

    def few(self, column: str) -> bool:
        return self._sizes.get(column, _FEW + 1) <= _FEW

    def _finest(self, role: str) -> str:
        return "".join(self._of_role(role)[-1:])

    def _article(self) -> str:
        """What has a price: a product's code tells apart the sizes that share its name."""
        engine, dimensions = self.measured.engine, self.description.dimensions
        columns = {
            n: source_column(engine, n) for n, d in dimensions.items() if d.role == "product"
        }
        sizes = {name: column.distinct for name, column in columns.items() if column}
        return max(sizes, key=sizes.__getitem__, default="") if self._finest("product") else ""

    def _metric(self, role: str) -> str:
        return metric_of_role(self.measured.engine, role)

    def explain(
        self, whole: Comparison, timeline: Timeline | None = None, *, fully: bool = True
    ) -> Explanation:
        measured, (span, base) = self.measured, spans_of(self.measured, whole.difference)
        found = Explanation(whole=whole)
        split = (self._breakdown(column, whole) for column in self.shown[: None if fully else 2])
        found.breakdowns = [breakdown for breakdown in split if breakdown.movers]
        if not fully:
            return found
        history = None
        if timeline and span and isinstance(base, Span):
            history = history_of(timeline.coverage, span, base, measured.year_starts)
        found.searched, found.asked_by = (
            bool(self.searched),
            bool(self.request.by or self.request.named),
        )
        found.good_if_up = self.description.metrics[measured.metric].role not in _OUTGOINGS
        change, number = measured.number(whole.change), measured.number
        large = [move for each in found.breakdowns[:2] for move in each.movers[:3]]
        found.even = bool(change) and all(
            abs(number(m.change) / change - 1) <= _EVEN for m in large
        )
        found.causes = find_causes(measured, span, base, self.searched, history)
        if timeline and span and isinstance(base, Span):
            found.bridges = list(filter(None, self._bridges(found, timeline, span, base)))
            self._add_related(found, span, base)
        self._add_focus(found, span, base)
        return found

    def _bridges(
        self, found: Explanation, timeline: Timeline, span: Span, base: Span
    ) -> Iterator[Bridge | None]:
        measured, bridges = self.measured, Bridges(self.measured, span, base)
        facts = measured.facts.sheet.facts
        if not measured.additive:
            first = [facts[cause.total].where[0].column for cause in found.causes]
            split = filter(None, map(bridges.ratio, first[:1] or self.shown))
            yield max(split, key=lambda b: abs(measured.number(b.steps[-1].amount)), default=None)
            return
        now, before = ([p for p in timeline.complete if side.holds(p)] for side in (span, base))
        pairs = list(zip(now, before, strict=True)) if len(now) == len(before) else []
        whole = sum(period.days for period in now) == span.days
        by_periods = bridges.periods(pairs) if whole and found.whole.against != "previous" else None
        yield by_periods
        named = [facts[step.amount] for step in by_periods.steps[:-1]] if by_periods else []
        pairs = [(f.span, f.base) for f in named if f.span and f.base] or [(span, base)]
        found.odd_bases = list(filter(None, (odd_base(timeline, *pair) for pair in pairs)))
        yield self._price(found, bridges)
        if by := self._finest("customer") or self._finest("product"):
            found.members_are = "customers" if self._finest("customer") else "products"
            yield bridges.members(by)
            own, earlier = measured.by(by, span), measured.by(by, base)
            if lost := {n: v for n, v in earlier.items() if n is not None and n not in own and v}:
                found.largest_lost = measured.value(
                    base, (member(by, max(lost, key=lost.__getitem__)),)
                )
        if key := order_key(measured.engine):
            yield bridges.orders(key)

    def _price(self, found: Explanation, bridges: Bridges) -> Bridge | None:
        role = self.description.metrics[self.measured.metric].role
        drivers: dict[str | None, list[Literal["units", "orders", "revenue"]]] = {
            "revenue": ["units", "orders"],
            "profit": ["revenue"],
        }
        for driver in filter(self._metric, drivers.get(role, [])):
            found.volume_is = driver
            if driver != "units":
                return bridges.price(self._metric(driver))
            return bridges.price(self._metric(driver), self._article(), self._metric("discount"))
        return None

    def _add_related(self, found: Explanation, span: Span, base: Span) -> None:
        if self.description.metrics[self.measured.metric].role not in _RELATED:
            return
        for role in filter(self._metric, _RELATED):
            other = self.measured.of(self._metric(role))
            if other is not self.measured and other.total(span) and other.total(base):
                found.related.append(move := other.move(span, base))
                found.profit += [move] * (role in ("profit", "margin"))

    def _add_focus(self, found: Explanation, span: Span | None, base: Base) -> None:
        measured, facts = self.measured, self.measured.facts.sheet.facts
        sign = facts[found.whole.difference].sign
        movers = [*found.causes, *(move for each in found.breakdowns[:1] for move in each.movers)]
        first = next((m for m in movers if facts[m.difference].sign == sign), None)
        if not first or not measured.additive:
            return
        where = facts[first.total].where
        for column in [name for name in self.shown if name not in {c.column for c in where}]:
            moves = measured.moves(column, span, base, where)
            name = max(moves, key=lambda name: moves[name] * sign, default=None)
            if name is not None and len(moves) > 1:
                found.focus = measured.move(span, base, (*where, member(column, name))).difference
                return

    def _breakdown(self, column: str, whole: Comparison) -> Breakdown:
        measured, most = self.measured, 10 if self.request.detailed else 6
        span, base = spans_of(measured, whole.difference)
        moves = measured.moves(column, span, base)
        falls = [name for name, move in moves.items() if move < 0]
        rises = [name for name, move in moves.items() if move > 0]
        if not falls and not rises:
            return Breakdown(movers=[])
        chosen = {*list(moves)[: most + (len(moves) == most + 1)], *falls[:1], *rises[:1]}
        shown = [name for name in moves if name in chosen]
        found = Breakdown(movers=[measured.move(span, base, (member(column, n),)) for n in shown])
        adds_up = measured.additive and sum(moves.values()) == measured.number(whole.difference)
        if adds_up and len(shown) < len(moves):
            rest = f"{whole.difference} - {total_of([m.difference for m in found.movers])}"
            others = (member(column, *shown, rest=True),)
            found.others = measured.formula(rest, "signed amount", whole.difference, where=others)
        return found

    def mix(self, span: Span) -> list[list[Share]]:
        measured, whole, found = self.measured, self.measured.value(span), []
        for column in self.shown:
            totals = {
                n: value for n, value in measured.by(column, span).items() if value is not None
            }
            largest = sorted(totals, key=lambda name: (-totals[name], name or ""))
            shares = [
                Share(total=measured.value(span, (member(column, name),)))
                for name in largest[: 10 if self.request.detailed else 6]
            ]
            for each in shares if measured.additive and measured.number(whole) > 0 else ():
                each.share = measured.formula(
                    f"{each.total} / {whole} * 100", "percent", each.total
                )
            found += [shares] * bool(shares)
        return found

    def largest_loss(self, span: Span) -> tuple[Id, Id] | None:
        """The profit of the category or product that loses most, and the whole's."""
        if not (metric := self._metric("profit")):
            return None
        profit = self.measured.of(metric)
        losses = [
            (value, column, name)
            for column in self._of_role("category") or self._of_role("product")
            for name, value in profit.by(column, span).items()
            if value and value < 0 and name is not None
        ]
        if not losses:
            return None
        _, column, name = min(losses)
        return profit.value(span, (member(column, name),)), profit.value(span)
