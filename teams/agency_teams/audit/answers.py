"""The auditor's own working of a whole answer: which groups it has, their order and figures."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from functools import cmp_to_key
from typing import Any

from agency_kit.dataset.sql.arithmetic import WIDE, Number, for_order
from agency_kit.dataset.sql.connection import as_text
from agency_kit.facts.definitions import AnswerRow, StoredAnswer
from agency_kit.metrics.query import Condition, Figure, Query, Split
from agency_kit.spans import REAL_DAYS, Span, earlier, periods_in
from agency_teams.audit.recount import Groups, Recount
from agency_teams.audit.scan import Labels, Scope

_UNDATED = Condition(values=(None,))
_SIGNS = {"<": (-1,), "<=": (-1, 0), "=": (0,), "<>": (-1, 1), ">=": (0, 1), ">": (1,)}

Group = tuple[Span | None, Labels]
"""A whole period of the grain, if there is one, and the other labels."""


def percent(part: Number, whole: Number) -> Number:
    if part is None or whole is None or whole <= 0:
        return None
    return WIDE.divide(part.scaleb(2, WIDE), whole)


def answer_again(claimed: StoredAnswer, recount: Recount) -> StoredAnswer:
    query = claimed.query
    return claimed.model_copy(
        update=_Working(query, recount.about(query.time, query.all_rows)).done()
    )


class _Working:
    def __init__(self, query: Query, recount: Recount) -> None:
        self._query, self._recount = query, recount
        named = [*query.metrics, *(f.metric for f in (*query.having, *query.order))]
        named += [*(t.other for t in query.having), query.compare.metric if query.compare else ""]
        self._metrics = [name for name in dict.fromkeys(named) if name]
        self._others = [split for split in query.splits if not split.grain]
        dated = query.grain or query.compare
        self._extents = {m: recount.about(query.time, ()).extent(m) for m in self._metrics if dated}
        self._spans = self._periods()
        spans = list(self._spans.values())
        wanted = [
            *spans,
            *map(self._base, spans),
            *map(self._so_far, spans if query.running else ()),
        ]
        filters = (*query.filters, *query.share_of)
        self._own = self._read(filters, self._others, [s for s in wanted if s or None in spans])
        self._undated = None
        if query.grain and not query.period:
            self._undated = self._read((*filters, _UNDATED), self._others, [None])
        if query.share:
            wider = tuple(test for test in query.filters if test not in query.share_of)
            outer = [split for split in self._others if split.name in query.within]
            by_period = query.grain in query.within
            self._whole = self._read(wider, outer, spans if by_period else [query.period])
            self._undated_whole = self._whole
            if by_period and self._undated:
                self._undated_whole = self._read((*wider, _UNDATED), outer, [None])

    def _read(
        self, tests: tuple[Condition, ...], splits: Sequence[Split], spans: Sequence[Span | None]
    ) -> Groups:
        subjects = tuple((split.column, split.part) for split in splits)
        scope = Scope(tests, subjects, self._query.time, self._query.all_rows)
        return Groups(self._recount, self._metrics, scope, spans)

    def _periods(self) -> dict[Span | None, Span | None]:
        """Each period that may have rows, and its part within the query's."""
        query, recount = self._query, self._recount
        if not query.grain:
            return {None: query.period}
        periods: dict[Span | None, Span | None] = {}
        for extent in filter(None, map(recount.extent, self._metrics)):
            if within := extent.overlap(query.period or extent):
                for period in periods_in(within, query.grain, recount.resolved.year_starts):
                    periods[period] = period.overlap(query.period or period)
        return periods

    def _base(self, span: Span | None) -> Span | None:
        compare = self._query.compare
        if not (compare and span and compare.to):
            return compare.period if compare else None
        return earlier(span, compare.to, self._query.grain, self._recount.resolved.year_starts)

    def _so_far(self, span: Span | None) -> Span | None:
        return span and Span((self._query.period or REAL_DAYS).start, span.end)

    def _groups(self) -> list[Group]:
        own, undated = self._own, self._undated
        if self._query.is_rate:
            own, undated = self._whole, undated and self._undated_whole
        found: list[Group] = [(None, labels) for labels in undated.labels(None)] if undated else []
        for period, span in self._spans.items():
            present = own.labels(span) if self._query.splits else {()}
            if (present or not period) and (base := self._base(span)):
                present |= self._own.labels(base)
            found += [(period, labels) for labels in present]
        return found

    def _figure(self, group: Group, metric: str, show: str) -> Number:
        query, (period, labels) = self._query, group
        own = self._undated if self._undated and not period else self._own
        span = self._spans.get(period)
        value = own.value(metric, span, labels)
        if show == "value":
            return value
        if show == "running":
            return own.value(metric, self._so_far(span), labels) if span else None
        if show == "share":
            outer = (m for m, s in zip(labels, self._others, strict=True) if s.name in query.within)
            whole = self._whole if period or not query.grain else self._undated_whole
            whole_span = span if query.grain in query.within else query.period
            return percent(value, whole.value(metric, whole_span, tuple(outer)))
        if query.compare and query.compare.metric:
            base = own.value(query.compare.metric, span, labels)
        else:
            extent, before = self._extents[metric], self._base(span)
            if not (extent and before and extent.overlap(before)):
                return None
            base = own.value(metric, before, labels)
            value = value if span and extent.overlap(span) else None
        if show == "base" or base is None:
            return base
        move = None if value is None else WIDE.subtract(value, base)
        return move if show == "difference" else percent(move, base)

    def _of(self, group: Group, figure: Figure) -> Number:
        return self._figure(group, figure.metric or self._metrics[0], figure.show)

    def _passes(self, group: Group) -> bool:
        for test in self._query.having:
            value = self._of(group, test)
            bound = self._figure(group, test.other, test.show) if test.other else test.value
            if value is None or bound is None:
                return False
            if _compared(for_order(value), for_order(bound)) not in _SIGNS[test.operator]:
                return False
        return True

    def _labels(self, group: Group) -> dict[str, Any]:
        others = iter(group[1])
        return {s.name: group[0] if s.grain else next(others) for s in self._query.splits}

    def done(self) -> dict[str, Any]:
        query, keyed = self._query, []
        outer = [split.name for split in query.splits if split.name in query.ranked_within]
        for group in filter(self._passes, self._groups()):
            labels = self._labels(group)
            keys = [
                labels[o.split] if o.split else for_order(self._of(group, o))
                for o in query.ordering
            ]
            keyed.append(([*(labels[name] for name in outer), *keys, *labels.values()], group))
        signs = [1] * len(outer) + [-1 if order.descending else 1 for order in query.ordering]
        signs += [1] * len(query.splits)

        def ahead(first: tuple[list[Any], Group], second: tuple[list[Any], Group]) -> int:
            for a, b, sign in zip(first[0], second[0], signs, strict=True):
                if a != b:
                    return 1 if a is None else -1 if b is None else sign * _compared(a, b)
            return 0

        kept: dict[Labels, list[Group]] = defaultdict(list)
        for keys, group in sorted(keyed, key=cmp_to_key(ahead)):
            if len(members := kept[tuple(keys[: len(outer)])]) != query.limit:
                members.append(group)
        if query.across:
            rows = [
                _row(labels, [self._across(members, metric) for metric in query.metrics])
                for labels, members in (kept.items() if kept or outer else [((), [])])
            ]
        else:
            figures = query.figures
            rows = [
                _row(tuple(self._labels(group).values()), [self._of(group, f) for f in figures])
                for members in kept.values()
                for group in members
            ]
        return {"rows": tuple(rows), "groups": len(keyed)}

    def _across(self, groups: list[Group], metric: str) -> Number:
        values = sorted(v for g in groups if (v := self._figure(g, metric, "value")) is not None)
        if self._query.across == "count" or not values:
            return Decimal(len(groups)) if self._query.across == "count" else None
        total, middle = sum(values, Decimal(0)), len(values) // 2
        return {
            "sum": total,
            "average": total / len(values),
            "median": (values[middle] + values[~middle]) / 2,
            "min": values[0],
            "max": values[-1],
        }[str(self._query.across)]


def _compared(a: Any, b: Any) -> int:
    return int(a > b) - int(a < b)


def _row(labels: Labels, figures: list[Number]) -> AnswerRow:
    texts = tuple(label if isinstance(label, Span) else as_text(label) for label in labels)
    return AnswerRow(labels=texts, figures=tuple(None if f is None else f"{f:f}" for f in figures))
