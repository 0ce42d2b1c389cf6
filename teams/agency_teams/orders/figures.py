"""The figures of one judged day, each as a fact."""

from datetime import date
from decimal import Decimal
from statistics import median
from typing import Any

from agency_kit.facts import MAIN, Condition, Fact, FactSheet, Span
from agency_kit.facts.wording import rounded
from agency_teams.orders.baseline import assess
from agency_teams.orders.counts import Counts, history_of, read_totals

_PLACES = 8


class Figures:
    """Each method that is named for a kind of fact returns the fact's id."""

    def __init__(self, counts: Counts) -> None:
        self.counts, self.day = counts, counts.day
        self.totals = read_totals(counts)
        self.history = history_of(counts, self.totals)
        self.assessment = assess(self.history, counts.day, finished=counts.finished)
        self.peers = self.assessment.peers
        self.sheet = FactSheet(
            collected=counts.collected, rules=counts.rules, dataset=counts.dataset
        )
        self._ids: dict[Fact, str] = {}

    def total(self, day: date, measure: str = MAIN, where: Condition | None = None) -> Decimal:
        members = self.totals[measure].get(day, {})
        whole = sum(members.values(), Decimal(0))
        if where is None:
            return whole
        named = sum((members.get(value, Decimal(0)) for value in where.values), Decimal(0))
        return named if where.operator == "in" else whole - named

    def expected(self, measure: str = MAIN, where: Condition | None = None) -> Decimal:
        """The peers' median, divided as the peers together were, so that the parts add up."""
        wholes = [self.total(peer, measure) for peer in self.peers]
        if where is None:
            return median(wholes)
        part = sum(self.total(peer, measure, where) for peer in self.peers)
        return median(wholes) * part / sum(wholes) if sum(wholes) else Decimal(0)

    def among(self, measure: str, *members: str | None, rest: bool = False) -> Condition:
        column = self.counts.dimensions[measure]
        return Condition(column=column, operator="not in" if rest else "in", values=members)

    def members(self, measure: str) -> list[str | None]:
        days = (self.totals[measure].get(day, {}) for day in (*self.peers, self.day))
        return sorted({member for day in days for member in day}, key=lambda name: name or "")

    def sum(
        self, measure: str = MAIN, where: Condition | None = None, on: date | None = None
    ) -> str:
        day = on or self.day
        value = self.total(day, measure, where)
        return self._add(value, where, kind="sum", measure=measure, span=Span(day, day))

    def usual(
        self, measure: str = MAIN, where: Condition | None = None, level: Decimal | None = None
    ) -> str:
        value = self.expected(measure, where) * (level or 1)
        return self._compared(value, measure, where, kind="usual", level=level)

    def difference(self, measure: str = MAIN, where: Condition | None = None) -> str:
        value = self.total(self.day, measure, where) - self.expected(measure, where)
        return self._compared(value, measure, where, kind="difference")

    def change(self, measure: str = MAIN, where: Condition | None = None) -> str:
        now, usual = self.total(self.day, measure, where), self.expected(measure, where)
        value = (now / usual - 1) * 100 if usual > 0 else None
        return self._compared(value, measure, where, kind="change")

    def last(self) -> str:
        return self.sheet.add(Fact(kind="last", value=str(max(self.history.orders))))

    def quote(self, measure: str, member: str) -> str:
        column = self.counts.dimensions[measure]
        return self.sheet.add(Fact(kind="quote", column=column, text=member, value=member))

    def _compared(
        self, value: Decimal | None, measure: str, where: Condition | None, **definition: Any
    ) -> str:
        span = Span(self.day, self.day)
        return self._add(value, where, measure=measure, span=span, peers=self.peers, **definition)

    def _add(self, value: Decimal | None, where: Condition | None, **definition: Any) -> str:
        text = None if value is None else f"{rounded(value, _PLACES).normalize():f}"
        fact = Fact(value=text, where=(where,) if where else (), **definition)
        if fact not in self._ids:
            self._ids[fact] = self.sheet.add(fact)
        return self._ids[fact]
