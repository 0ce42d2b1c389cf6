"""A query's result from its totals: comparisons, shares, running totals, filters and order."""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal, localcontext
from itertools import accumulate
from statistics import mean, median
from typing import Any

from agency import InputError
from agency_kit.dataset.sql.arithmetic import WIDE, Number, for_order
from agency_kit.dataset.sql.connection import Connection, as_text
from agency_kit.dataset.sql.resolved import Resolved, tables_of
from agency_kit.metrics.query import Figure, Order, Query
from agency_kit.metrics.result import Result, Row
from agency_kit.metrics.statements import Selection
from agency_kit.metrics.totals import Labels, Totals
from agency_kit.spans import REAL_DAYS, Span, earlier, period_of

_TESTS = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ACROSS: dict[str, Callable[[list[Decimal]], Number]] = {
    "sum": lambda values: sum(values, Decimal(0)),
    "average": mean,
    "median": median,
    "min": min,
    "max": max,
}
_MOST_RUNNING_QUERIES = 400


class Answering:
    """`extent` gives the days on which a metric has rows."""

    def __init__(
        self, resolved: Resolved, db: Connection, query: Query, extent: Callable[[str], Span | None]
    ) -> None:
        self._resolved, self._db, self._query, self._extent = resolved, db, query, extent
        others = [f.metric for f in (*query.having, *query.order)] + [t.other for t in query.having]
        others.append(query.compare.metric if query.compare else "")
        self._metrics = list(dict.fromkeys(filter(None, [*query.metrics, *others])))
        filters = tuple(dict.fromkeys([*query.filters, *query.share_of]))
        self._selection = Selection(query.splits, filters, query.period, query.time, query.all_rows)
        self._at = next((i for i, split in enumerate(query.splits) if split.grain), None)
        self._within = [i for i, split in enumerate(query.splits) if split.name in query.within]
        self._ranked_within = self._within if query.ranked_within else []
        self._columns = [(figure.metric, figure.show) for figure in query.figures]
        self._sql: list[str] = []
        self._cells: dict[Labels, dict[tuple[str, str], Number]] = {}

    def _totals(self, **changes: Any) -> Totals:
        totals = Totals(
            self._resolved, self._db, self._metrics, replace(self._selection, **changes)
        )
        self._sql += totals.sql
        return totals

    def _put(self, labels: Labels, show: str, figures: Iterable[Number]) -> None:
        named = zip(self._metrics, figures, strict=True)
        self._cells.setdefault(labels, {}).update(((name, show), value) for name, value in named)

    def result(self) -> Result:
        query, totals = self._query, self._totals()
        whole = self._whole() if query.share else totals
        groups = list((whole if query.is_rate else totals).groups) if query.splits else [()]
        with localcontext(WIDE):
            groups = self._compare(groups, totals)
            if query.share:
                self._share(groups, whole)
            if query.running:
                self._run(groups)
            groups = self._ordered([labels for labels in groups if self._passes(labels)])
            kept = self._cut(groups)
            rows = self._across(kept) if query.across else [self._row(labels) for labels in kept]
        overlapping = tuple(name for name in totals.overlapping if name in query.metrics)
        return Result(query, rows, list(dict.fromkeys(self._sql)), len(groups), overlapping)

    def _span(self, labels: Labels) -> Span | None:
        if self._at is None:
            return self._query.period
        period: Span | None = labels[self._at]
        return period.overlap(self._query.period or period) if period else None

    def _moved(self, labels: Labels, period: Span | None) -> Labels:
        return (
            labels if self._at is None else (*labels[: self._at], period, *labels[self._at + 1 :])
        )

    def _compare(self, groups: list[Labels], totals: Totals) -> list[Labels]:
        """Sets each group's values. A member that has rows only in the base gets a group too."""
        compare, bases = self._query.compare, {}
        if compare and not compare.metric:
            bases = self._bases(groups)
            groups = list(dict.fromkeys([*groups, *self._in_bases(bases)]))
        for labels in groups:
            values = totals.figures(labels)
            self._put(labels, "value", values)
            if not compare:
                continue
            before: list[Number] = [None] * len(values)
            if compare.metric:
                before = [values[self._metrics.index(compare.metric)]] * len(values)
            elif found := bases.get(None if self._at is None else labels[self._at]):
                span, base = found
                figures = zip(
                    self._metrics,
                    base.figures(self._moved(labels, self._period(span))),
                    strict=True,
                )
                before = [
                    figure if self._has_rows(name, span) else None for name, figure in figures
                ]
                values = [
                    value if self._has_rows(name, self._span(labels)) else None
                    for name, value in zip(self._metrics, values, strict=True)
                ]
            moves = [
                None if a is None or b is None else a - b
                for a, b in zip(values, before, strict=True)
            ]
            self._put(labels, "base", before)
            self._put(labels, "difference", moves)
            self._put(labels, "change", map(_percent, moves, before))
        return groups

    def _in_bases(self, bases: dict[Span | None, tuple[Span, Totals]]) -> Iterator[Labels]:
        """The bases' groups, under the periods that are compared with them."""
        compared: dict[Totals, dict[Span, list[Span | None]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for own, (span, totals) in bases.items():
            compared[totals][self._period(span)].append(own)
        for totals, owners in compared.items():
            for labels in totals.groups:
                for own in [None] if self._at is None else owners.get(labels[self._at], ()):
                    yield self._moved(labels, own)

    def _period(self, span: Span) -> Span:
        grain = self._query.grain
        return period_of(span.start, grain, self._resolved.year_starts) if grain else span

    def _has_rows(self, metric: str, span: Span | None) -> bool:
        """A period before or after all the data is missing, not zero."""
        extent = self._extent(metric)
        return bool(span and extent and extent.overlap(span))

    def _bases(self, groups: list[Labels]) -> dict[Span | None, tuple[Span, Totals]]:
        """By each row's period, its base and the totals that hold it."""
        query, spans = self._query, {}
        assert query.compare
        for labels in groups if self._at is not None else [()]:
            own = None if self._at is None else labels[self._at]
            if own not in spans and (span := self._span(labels)):
                to = query.compare.to
                spans[own] = (
                    earlier(span, to, query.grain, self._resolved.year_starts)
                    if to
                    else query.compare.period
                )
        bases = {own: span for own, span in spans.items() if span}
        # One query serves all whole periods, and only a part of one needs its own.
        whole = {span for span in bases.values() if span == self._period(span)}
        shared = self._totals(period=Span(min(whole).start, max(whole).end)) if whole else None
        return {
            own: (span, shared if shared and span in whole else self._totals(period=span))
            for own, span in bases.items()
        }

    def _whole(self) -> Totals:
        query = self._query
        return self._totals(
            splits=tuple(query.splits[i] for i in self._within),
            filters=tuple(test for test in query.filters if test not in query.share_of),
        )

    def _share(self, groups: list[Labels], whole: Totals) -> None:
        for labels in groups:
            values = (self._cells[labels][name, "value"] for name in self._metrics)
            totals = whole.figures(tuple(labels[i] for i in self._within))
            self._put(labels, "share", map(_percent, values, totals))

    def _run(self, groups: list[Labels]) -> None:
        at, query = self._at, self._query
        assert at is not None
        dated = sorted((labels for labels in groups if labels[at]), key=lambda labels: labels[at])
        series = defaultdict(list)
        for labels in dated:
            series[labels[:at] + labels[at + 1 :]].append(labels)
        for labels in groups:
            self._put(labels, "running", [None] * len(self._metrics))
        if all(map(self._resolved.additive, self._metrics)) and not self._dated_by_uses():
            for members in series.values():
                for name in self._metrics:
                    values = (
                        self._cells[labels][name, "value"] or Decimal(0) for labels in members
                    )
                    for labels, total in zip(members, accumulate(values), strict=True):
                        self._cells[labels][name, "running"] = total
            return
        ends = sorted({span.end for labels in dated if (span := self._span(labels))})
        if len(ends) > _MOST_RUNNING_QUERIES:
            raise InputError(
                "A running total of a metric that does not add up is limited to "
                f"{_MOST_RUNNING_QUERIES} periods. Use a longer grain or a shorter period."
            )
        splits = query.splits[:at] + query.splits[at + 1 :]
        so_far = {
            end: self._totals(splits=splits, period=Span((query.period or REAL_DAYS).start, end))
            for end in ends
        }
        for others, members in series.items():
            for labels in members:
                if span := self._span(labels):
                    self._put(labels, "running", so_far[span.end].figures(others))

    def _dated_by_uses(self) -> bool:
        """Whether a row may fall in several periods, as a customer does by its orders."""
        resolved = self._resolved
        return any(
            not set(tables_of([resolved.needed_time(a, self._query.time)]))
            <= resolved.parents(a.table).keys()
            for name in self._metrics
            for a in resolved.metric(name).aggregates
        )

    def _figure(self, labels: Labels, figure: Figure) -> Number:
        return self._cells[labels][figure.metric or self._metrics[0], figure.show]

    def _passes(self, labels: Labels) -> bool:
        for test in self._query.having:
            bound = self._cells[labels][test.other, test.show] if test.other else test.value
            value, bound = for_order(self._figure(labels, test)), for_order(bound)
            if value is None or bound is None or not _TESTS[test.operator](value, bound):
                return False
        return True

    def _ordered(self, groups: list[Labels]) -> list[Labels]:
        """Sorted by each key in turn, from the least important."""
        query, names = self._query, [split.name for split in self._query.splits]
        rising = [Order(split=name, descending=False) for name in names]
        for order in reversed(
            [*(rising[i] for i in self._ranked_within), *query.ordering, *rising]
        ):
            if order.split:
                place = names.index(order.split)
                keys = {labels: labels[place] for labels in groups}
            else:
                keys = {labels: for_order(self._figure(labels, order)) for labels in groups}
            known = [labels for labels in groups if keys[labels] is not None]
            known.sort(key=keys.__getitem__, reverse=order.descending)
            groups = known + [labels for labels in groups if keys[labels] is None]
        return groups

    def _by_outer_group(self, groups: list[Labels]) -> dict[Labels, list[Labels]]:
        outer = defaultdict(list)
        for labels in groups:
            outer[tuple(labels[i] for i in self._ranked_within)].append(labels)
        return outer

    def _cut(self, groups: list[Labels]) -> list[Labels]:
        outer = self._by_outer_group(groups).values()
        return [labels for members in outer for labels in members[: self._query.limit]]

    def _across(self, groups: list[Labels]) -> list[Row]:
        query, rows = self._query, []
        assert query.across
        for outer, members in (
            self._by_outer_group(groups) or ({} if query.within else {(): []})
        ).items():
            figures: list[Number] = []
            for name in query.metrics:
                values = [v for m in members if (v := self._cells[m][name, "value"]) is not None]
                if query.across == "count":
                    figures.append(Decimal(len(members)))
                else:
                    figures.append(_ACROSS[query.across](values) if values else None)
            rows.append(Row(_texts(outer), tuple(figures)))
        return rows

    def _row(self, labels: Labels) -> Row:
        cells = self._cells[labels]
        return Row(_texts(labels), tuple(cells[key] for key in self._columns))


def _texts(labels: Sequence[Any]) -> tuple[str | Span | None, ...]:
    return tuple(label if isinstance(label, Span) else as_text(label) for label in labels)


def _percent(part: Number, whole: Number) -> Number:
    return None if part is None or whole is None or whole <= 0 else 100 * part / whole
