"""The figures of one judged day, each as a fact."""

import math
from datetime import date
from decimal import Decimal

from agency_kit.causes import Periods, against_expected
from agency_kit.dataset import title
from agency_kit.facts import Recorder
from agency_kit.metrics import Condition, Engine
from agency_kit.phrases import Phrases
from agency_kit.series import Id, Measured, Move, Where
from agency_kit.spans import Span
from agency_teams.orders.baseline import HISTORY, assess, same_weekdays
from agency_teams.orders.counts import Counts


def hours(*numbers: int) -> Where:
    return (Condition(part="hour", values=tuple(map(str, numbers))),)


class Figures:
    """What the collector read needs no query, so the engine need not be open for the verdict."""

    def __init__(self, counts: Counts, engine: Engine) -> None:
        self.counts, self.day, self.history = counts, counts.day, counts.history
        self.assessment = assess(self.history, counts.day, finished=counts.finished)
        self.peers = self.assessment.peers
        engine.define(counts.query.define_metrics, counts.query.define_dimensions)
        self.facts = Recorder(engine)
        self.sheet, metric = self.facts.sheet, counts.query.metrics[0]
        self.sheet.question = counts.question
        self.sheet.titles[metric] = title(engine.dataset, metric, counts.language)
        self.measured = Measured(self.facts, metric, counts.query)
        self.orders = self.measured.of(counts.counting)
        for day in Span(self.day - HISTORY, self.day).each_day():
            self.orders.remember(Span(day, day), (), Decimal(counts.orders.get(day, 0)))
        for day, total in counts.totals.items():
            self.measured.remember(Span(day, day), (), total)
        for day, by_hour in counts.hours.items():
            for hour in range(24):
                self.orders.remember(Span(day, day), hours(hour), Decimal(by_hour.get(hour, 0)))
        say = Phrases(__file__, counts.language)
        self.say = say.given(weekday=say.entry("weekdays")[self.day.weekday()], total=self.total())

    @property
    def weeks(self) -> Periods:
        """The day and the same weekdays before it that traded."""
        days = [day for day in same_weekdays(self.day) if self.history.orders.get(day)] + [self.day]
        weekday = (Condition(part="weekday", values=(str(self.day.isoweekday()),)),)
        counted = self.measured is self.orders
        return Periods("day", [Span(d, d) for d in days], [len(days) - 1], [], weekday, counted)

    def total(self, day: date | None = None) -> Id:
        span = Span(day or self.day, day or self.day)
        self.measured.remember(span, (), self.history.totals.get(span.start, Decimal(0)))
        return self.measured.value(span)

    def usual(self, level: Decimal = Decimal(1), measured: Measured | None = None) -> Id:
        """The peers' median. The ends of a range of orders are whole numbers within it."""
        measured = measured or self.measured
        totals = sorted(measured.total(Span(peer, peer)) or Decimal(0) for peer in self.peers)
        value = (totals[len(totals) // 2] + totals[(len(totals) - 1) // 2]) / 2 * level
        if whole := measured is self.orders and level != 1:
            value = Decimal(math.ceil(value) if level < 1 else math.floor(value))
        about, days = measured.about(Span(self.day, self.day)), list(map(str, self.peers))
        return measured.derived(
            "usual", value, "amount", about, days=days, level=str(level), whole=whole
        )

    def move(self, where: Where = (), measured: Measured | None = None) -> Move:
        """Against what is usual."""
        measured = measured or self.measured
        return against_expected(measured, self.usual(measured=measured), self.weeks, where)
