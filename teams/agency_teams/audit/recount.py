"""Any metric's value for any period and rows, by the auditor's own SQL and in few scans."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from copy import copy
from datetime import datetime
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple, Self

from agency_kit.dataset.sql.arithmetic import Number
from agency_kit.dataset.sql.connection import Connection, as_text, as_type
from agency_kit.dataset.sql.resolved import Aggregate, Resolved
from agency_kit.facts.definitions import FactSheet
from agency_kit.metrics.query import Condition
from agency_kit.spans import REAL_DAYS, Span
from agency_teams.audit.rows import Rows, condition_sql
from agency_teams.audit.scan import Labels, Scan, Scope, Subject

Where = tuple[Condition, ...]

_MOST_LISTED = 2000


class Cell(NamedTuple):
    metric: str
    span: Span | None
    where: Where
    time: str = ""
    all_rows: tuple[str, ...] = ()


class Groups:
    """Metrics by labels in some periods. A group with no rows has the figures of no rows."""

    def __init__(
        self, recount: "Recount", metrics: Sequence[str], scope: Scope, spans: Iterable[Span | None]
    ) -> None:
        resolved, wanted = recount.resolved, set(spans)
        self._metrics = {name: resolved.metric(name) for name in metrics}
        alike: dict[object, list[Aggregate]] = defaultdict(list)
        for a in dict.fromkeys(a for metric in self._metrics.values() for a in metric.aggregates):
            key = a.table, resolved.time(a), a.over_time, a.function == "distinct"
            alike[a if a.function == "median" else key].append(a)
        self._scans: list[Scan] = []
        places: dict[Aggregate, tuple[Scan, int]] = {}
        for aggregates in alike.values():
            self._scans.append(scan := Scan(resolved, recount.db, aggregates, scope))
            scan.read(wanted)
            recount.floats.append(scan.largest_float)
            places |= {aggregate: (scan, place) for place, aggregate in enumerate(aggregates)}
        self._places = {n: [places[a] for a in m.aggregates] for n, m in self._metrics.items()}

    def labels(self, span: Span | None) -> set[Labels]:
        return {labels for scan in self._scans for labels in scan.groups(span)}

    def value(self, metric: str, span: Span | None, labels: Labels) -> Number:
        values = [scan.value(place, span, labels) for scan, place in self._places[metric]]
        return self._metrics[metric].formula(lambda name: values[int(name)])


class Recount:
    """It keeps what it has read. `about` gives one for another time column, sharing that."""

    def __init__(self, resolved: Resolved, db: Connection, sheet: FactSheet) -> None:
        self.resolved, self.db, self.sheet = resolved, db, sheet
        self.floats = [0.0]
        """The largest floating-point total of each scan, which bounds the rounding errors."""
        self.time, self.all_rows = "", tuple[str, ...]()
        self._cells: dict[Cell, Number] = {}
        self._members: dict[tuple[Cell, tuple[str, ...]], dict[Labels, Number]] = {}
        self._extents: dict[str, list[Any]] = {}

    def about(self, time: str, all_rows: tuple[str, ...]) -> Self:
        other = copy(self)
        other.time, other.all_rows = time, all_rows
        return other

    def cell(self, metric: str, span: Span | None, where: Iterable[Condition] = ()) -> Cell:
        return Cell(metric, span, tuple(where), self.time, self.all_rows)

    def value(self, metric: str, span: Span | None, where: Iterable[Condition] = ()) -> Number:
        return self.series(metric, [span], where)[0]

    def series(
        self, metric: str, spans: Iterable[Span | None], where: Iterable[Condition] = ()
    ) -> list[Number]:
        tests = tuple(where)
        cells = [self.cell(metric, span, tests) for span in spans]
        self.prepare(cells)
        return [self._cells[cell] for cell in cells]

    def by(
        self, metric: str, span: Span | None, where: Iterable[Condition], columns: Sequence[str]
    ) -> dict[Labels, Number]:
        """For each group with rows, by its members as text."""
        key = self.cell(metric, span, where), tuple(columns)
        if key not in self._members:
            scope = Scope(key[0].where, tuple((c, None) for c in columns), self.time, self.all_rows)
            found = Groups(self, [metric], scope, [span])
            self._members[key] = {
                tuple(map(as_text, labels)): found.value(metric, span, labels)
                for labels in found.labels(span)
            }
        return self._members[key]

    def prepare(self, cells: Iterable[Cell]) -> None:
        """Reads together the cells that differ only in their periods and their single members."""
        families: dict[tuple[str, Scope], dict[Cell, Labels]] = defaultdict(dict)
        types: dict[tuple[str, Subject], Any] = {}
        for cell in cells:
            if cell in self._cells:
                continue
            tests, members = [], {}
            for test in cell.where:
                subject = test.column, test.part
                if (cell.metric, subject) not in types:
                    types[cell.metric, subject] = self._type(cell.metric, subject)
                member = _member(test, types[cell.metric, subject])
                if member and subject not in members:
                    members[subject] = member[0]
                else:
                    tests.append(test)
            scope = Scope(tuple(tests), tuple(members), cell.time, cell.all_rows)
            families[cell.metric, scope][cell] = tuple(members.values())
        for (metric, scope), family in families.items():
            found = Groups(
                self, [metric], _narrowed(scope, family.values()), (c.span for c in family)
            )
            self._cells.update((c, found.value(metric, c.span, family[c])) for c in family)

    def _type(self, metric: str, subject: Subject) -> str | None:
        if subject[1] or not subject[0]:
            return "integer" if subject[1] else None
        table = self.resolved.metric(metric).aggregates[0].table
        return self.resolved.writer.write(self.resolved.dimension(subject[0], table)).type

    def extent(self, metric: str, where: Iterable[Condition] = ()) -> Span | None:
        """The first and last day on which it has rows."""
        resolved, writer, days = self.resolved, self.resolved.writer, []
        for aggregate in resolved.metric(metric).aggregates:
            if (tree := resolved.time(aggregate, self.time)) is None:
                continue
            rows = Rows(resolved, self.db.relations, aggregate.table, self.all_rows)
            day = writer.cast(time := rows.pick(tree), "date")
            tests = [f"{day} BETWEEN {writer.day(REAL_DAYS.start)} AND {writer.day(REAL_DAYS.end)}"]
            for test in where:
                cell = (
                    rows.pick(resolved.dimension(test.column, rows.table)) if test.column else time
                )
                cell = writer.part(test.part, cell) if test.part else cell
                tests.append(condition_sql(writer, cell, test))
            query = f"SELECT MIN({day}), MAX({day}) FROM {rows.text} WHERE {' AND '.join(tests)}"
            if query not in self._extents:
                self._extents[query] = [as_type(each, "date") for each in self.db.rows(query)[0]]
            days += [resolved.whole_periods(tree, *self._extents[query])]
        known = [span for span in days if span]
        return Span(min(s.start for s in known), max(s.end for s in known)) if known else None


def _member(test: Condition, type: str | None) -> tuple[Any] | None:
    """The one typed value that a test asks for, if grouping would find the same rows."""
    if (test.operator, test.compare, len(test.values)) != ("in", "exact", 1) or not type:
        return None
    (text,) = test.values
    try:
        if text is None or type == "text":
            return (text,)
        if type in ("integer", "decimal"):
            return (Decimal(text),) if Decimal(text).is_finite() else None
        if type == "date" and len(text) == 10:
            return (datetime.fromisoformat(text).date(),)
    except (ValueError, InvalidOperation):
        return None
    return (text == "true",) if type == "boolean" and text in ("true", "false") else None


def _narrowed(scope: Scope, wanted: Iterable[Labels]) -> Scope:
    """With only the wanted members, so that a column of millions gives few groups."""
    tests = list(scope.tests)
    for (column, part), members in zip(scope.subjects, zip(*wanted, strict=True), strict=True):
        if len(values := tuple(dict.fromkeys(map(as_text, members)))) <= _MOST_LISTED:
            tests.append(Condition(column=column, part=part, values=values))
    return Scope(tuple(tests), scope.subjects, scope.time, scope.all_rows)
