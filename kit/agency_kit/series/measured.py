"""One metric within a report's scope. It keeps what it has read, so most facts cost no query."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Sequence
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict

from agency_kit.metrics.query import Condition, Query, Split
from agency_kit.spans import Cadence, Span, periods_in

if TYPE_CHECKING:
    from agency_kit.facts import Recorder
    from agency_kit.facts.definitions import Style

Id = str
"""Names a fact in the sheet; "" is none."""
Where = tuple[Condition, ...]
Base = Span | str
"""An earlier period, or another metric such as a budget."""


class Finding(BaseModel):
    """A part of an analysis's result, whose figures are facts."""

    model_config = ConfigDict(defer_build=True)


class Move(Finding):
    """A figure against its base."""

    total: Id
    base: Id
    difference: Id
    change: Id


def member(column: str, *values: Any, rest: bool = False) -> Condition:
    return Condition(column=column, operator="not in" if rest else "in", values=values)


class Measured:
    """A method that gives an `Id` records a fact. `where` narrows the scope further."""

    def __init__(self, facts: Recorder, metric: str, asked: Query | None = None) -> None:
        """`asked` gives the scope: its filters, its time and the rows that it lets in."""
        self.facts, self.engine = facts, facts.engine
        self.metric, self._asked = metric, asked or Query(metrics=(metric,))
        self.scope = tuple(c for c in self._asked.filters if c not in self._asked.share_of)
        self.time = self._asked.time
        self._rows = {"time": self.time, "all_rows": self._asked.all_rows}
        self.additive = self.engine.additive(metric)
        parts = self.engine.resolved.metric(metric).aggregates
        self.summed = self.additive or [each.function for each in parts] == ["distinct"]
        """Without rows it is zero, and it grows with the length of a period."""
        self.year_starts = self.engine.dataset.description.calendar.year_starts
        self._family = {metric: self}
        self._totals: dict[tuple[Span | None, Where], Decimal | None] = {}
        self._groups: dict[tuple[Span | None, Split, Where], dict[Any, Decimal | None]] = {}
        self._arrays: dict[str, tuple[list[Any], list[Any]]] = {}

    def of(self, metric: str) -> Measured:
        """Another metric in the same scope."""
        if metric not in self._family:
            self._family[metric] = Measured(self.facts, metric, self._asked)
            self._family[metric]._family = self._family
        return self._family[metric]

    def sides(self, span: Span | None, base: Base) -> list[tuple[Measured, Span | None]]:
        return [(self, span), (self.of(base), span) if isinstance(base, str) else (self, base)]

    def query(self, span: Span | None, *splits: Split, where: Where = (), **more: Any) -> Query:
        fields = {"metrics": (self.metric,), "filters": self.scope + where, **self._rows}
        return Query.model_validate({"splits": splits, "period": span, **fields, **more})

    def _grouped(self, span: Span | None, split: Split, where: Where) -> dict[Any, Decimal | None]:
        if (span, split, where) not in self._groups:
            rows = self.engine.run(self.query(span, split, where=where)).rows
            self._groups[span, split, where] = {row.labels[0]: row.figures[0] for row in rows}
        return self._groups[span, split, where]

    def arrays(self, query: Query) -> tuple[list[Any], list[Any]]:
        if (key := repr(query)) not in self._arrays:
            self._arrays[key] = self.engine.arrays(query)
        return self._arrays[key]

    def by(
        self, column: str, span: Span | None, where: Where = ()
    ) -> dict[str | None, Decimal | None]:
        return self._grouped(span, Split(column=column), where)

    def read_ahead(
        self, grain: Cadence, split: Split, periods: Collection[Span], within: Where = ()
    ) -> None:
        """One query in place of a `by` for each period. `within` may narrow it to them."""
        groups = {period: dict[Any, Decimal | None]() for period in periods}
        whole = Span(min(periods).start, max(periods).end)
        for (period, name), (value,) in self.engine.run(
            self.query(whole, Split(grain=grain), split, where=within)
        ).rows:
            if isinstance(period, Span) and period in groups:
                groups[period][name] = value
        self._groups |= {(period, split, ()): own for period, own in groups.items()}

    def by_period(
        self, grain: Cadence, span: Span | None = None, where: Where = ()
    ) -> dict[Span, Decimal | None]:
        """Only the periods that have rows. `span` must not divide one."""
        found = self._grouped(span, Split(grain=grain), where)
        if self.summed and span:
            self._totals |= {
                (period, where): Decimal(0) for period in periods_in(span, grain, self.year_starts)
            }
        self._totals |= {(period, where): value for period, value in found.items() if period}
        return {period: value for period, value in found.items() if period}

    @cached_property
    def _days(self) -> tuple[list[date], list[Decimal]] | None:
        """The totals of the finest periods, by their first days, which add up to any span's."""
        resolved = self.engine.resolved
        time = resolved.needed_time(resolved.metric(self.metric).aggregates[0], self.time)
        if (grain := resolved.grain(time)) == "week":
            return None
        days = sorted(self.by_period(grain or "day").items())
        return [day.start for day, _ in days], [value or Decimal(0) for _, value in days]

    def daily(self, span: Span) -> list[Decimal] | None:
        """The totals of its days that have rows, if they add up to the span's."""
        if not (self.additive and self._days):
            return None
        days, values = self._days
        return values[bisect_left(days, span.start) : bisect_right(days, span.end)]

    def remember(self, span: Span, where: Where, total: Decimal) -> None:
        """A total that was read before."""
        self._totals[span, where] = total

    def total(self, span: Span | None, where: Where = ()) -> Decimal | None:
        if (span, where) not in self._totals:
            self._totals[span, where] = self._read(span, where)
        return self._totals[span, where]

    def _read(self, span: Span | None, where: Where) -> Decimal | None:
        if span and not where and (days := self.daily(span)) is not None:
            return sum(days, Decimal(0))
        if (
            where
            and (test := where[-1]).operator == "in"
            and test.compare == "exact"
            and (test.column or test.part)
        ):
            split = Split(column=test.column, part=test.part)
            known = self._groups.get((span, split, where[:-1]))
            if known is not None and len(test.values) == 1:
                return known.get(test.values[0], Decimal(0) if self.summed else None)
        return self.engine.run(self.query(span, where=where)).rows[0].figures[0]

    def about(
        self, span: Span | None, base: Base | None = None, where: Where = ()
    ) -> dict[str, Any]:
        """The fields that say what a fact is about."""
        fields = {"measure": self.metric, "span": span, "among": self.scope, **self._rows}
        compared = {"against" if isinstance(base, str) else "base": base} if base else {}
        return fields | compared | {"where": where}

    def value(self, span: Span | None, where: Where = ()) -> Id:
        return self.facts.record("value", self.total(span, where), **self.about(span, None, where))

    @cached_property
    def _extent(self) -> Span | None:
        return self.engine.extent(self.metric, self.time)

    def moved(self, span: Span | None, base: Base, where: Where = ()) -> Decimal | None:
        """None if a period lies outside the data, as it is then missing and not zero."""
        if (
            span
            and isinstance(base, Span)
            and not all(self._extent and self._extent.overlap(s) for s in (span, base))
        ):
            return None
        now, before = (side.total(days, where) for side, days in self.sides(span, base))
        return None if now is None or before is None else now - before

    def percent(self, span: Span | None, base: Base, where: Where = ()) -> Decimal | None:
        """None unless the base is positive."""
        side, days = self.sides(span, base)[1]
        before, moved = side.total(days, where), self.moved(span, base, where)
        return 100 * moved / before if moved is not None and before and before > 0 else None

    def change(self, span: Span | None, base: Base, where: Where = ()) -> Id:
        value = self.percent(span, base, where)
        return self.facts.record("change", value, **self.about(span, base, where))

    def move(self, span: Span | None, base: Base, where: Where = ()) -> Move:
        now, before = (side.value(days, where) for side, days in self.sides(span, base))
        moved, about = self.moved(span, base, where), self.about(span, base, where)
        difference = self.facts.record("difference", moved, **about)
        return Move(
            total=now, base=before, difference=difference, change=self.change(span, base, where)
        )

    def moves(
        self, column: str, span: Span | None, base: Base, where: Where = ()
    ) -> dict[str | None, Decimal]:
        """Each member's difference, the largest in size first. A ratio needs both sides."""
        now, before = (side.by(column, days, where) for side, days in self.sides(span, base))
        both = [*now | before]
        if self.engine.ratio(self.metric):
            both = [name for name in both if None not in (now.get(name), before.get(name))]
        moves = {name: Decimal((now.get(name) or 0) - (before.get(name) or 0)) for name in both}
        return dict(sorted(moves.items(), key=lambda move: (-abs(move[1]), move[0] or "")))

    def formula(self, text: str, style: Style, like: Id, **changes: Any) -> Id:
        """Arithmetic on other facts. It is worded as about the same things as the fact `like`."""
        fact = self.facts.sheet.facts[like]
        fields = ("measure", "span", "base", "against", "where", "among", *self._rows)
        about = {field: getattr(fact, field) for field in fields}
        return self.facts.formula(text, style=style, **about | changes)

    def derived(
        self,
        method: str,
        value: float | Decimal | None,
        style: str,
        about: dict[str, Any],
        **arguments: Any,
    ) -> Id:
        """A figure that the auditor computes by its own method of that name."""
        number = None if value is None else Decimal(str(value))
        return self.facts.record(
            "derived", number, method=method, arguments=arguments, style=style, **about
        )

    def titled(self, dimension: str, like: Id) -> Id:
        """A fact whose `by` part is the dimension's title."""
        return self.formula(like, "amount", like, where=(member(dimension, rest=True),))

    def number(self, fact: Id) -> Decimal:
        return self.facts.sheet.facts[fact].number or Decimal(0)


def total_of(facts: Sequence[Id]) -> str:
    return f"({' + '.join(facts) or 0})"
