"""One pass of the auditor over a table: some aggregates, by some labels, in some periods.

The engine truncates dates and lets the database finish each aggregate. Here a row's period is
found by bisection between days, and pieces of periods are put together afterwards.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from sqlglot import exp

from agency_kit.dataset.sql.arithmetic import WIDE, Number
from agency_kit.dataset.sql.connection import Connection, as_number, as_type
from agency_kit.dataset.sql.dialects import Sql
from agency_kit.dataset.sql.resolved import Aggregate, Resolved
from agency_kit.metrics.query import Condition, Part
from agency_kit.spans import DAY, REAL_DAYS, Span
from agency_teams.audit.rows import Rows, condition_sql

Subject = tuple[str, Part | None]
"""A column, or "" for the time, and a part of it."""
Labels = tuple[Any, ...]
Found = dict[Span | None, dict[Labels, list[Number]]]


@dataclass(frozen=True)
class Scope:
    tests: tuple[Condition, ...] = ()
    subjects: tuple[Subject, ...] = ()
    time: str = ""
    all_rows: tuple[str, ...] = ()


class Scan:
    """The aggregates have one table, one time and one way to go over time."""

    def __init__(
        self, resolved: Resolved, db: Connection, aggregates: Sequence[Aggregate], scope: Scope
    ) -> None:
        self._resolved, self._writer, self._db = resolved, resolved.writer, db
        self._aggregates, self._first, self._scope = aggregates, aggregates[0], scope
        self._timely: list[int] = []
        self._times: dict[tuple[Span | None, Labels], list[Any]] = defaultdict(list)
        self._found: Found = defaultdict(dict)
        self.largest_float = 0.0

    def groups(self, span: Span | None) -> Collection[Labels]:
        return self._found[span].keys()

    def value(self, place: int, span: Span | None, labels: Labels) -> Number:
        aggregate, cells = self._aggregates[place], self._found[span].get(labels)
        first, second = cells[2 * place : 2 * place + 2] if cells else (None, None)
        if aggregate.over_time:
            times = self._times.get((span, tuple(labels[i] for i in self._timely)))
            if not times:
                return None
            if aggregate.over_time == "average" and aggregate.function in ("sum", "count"):
                return WIDE.divide(first or 0, len(times))
        match aggregate.function:
            case "avg":
                return WIDE.divide(first, second) if first is not None and second else None
            case "median":
                return None if first is None or second is None else WIDE.divide(first + second, 2)
            case "min" | "max":
                return first
        return first or Decimal(0)

    def read(self, spans: Iterable[Span | None]) -> None:
        wanted = set(spans)
        if None in wanted:
            self._read([], {None: slice(None)})
        dated = {span: real for span in wanted if span and (real := span.overlap(REAL_DAYS))}
        if not dated:
            return
        rows = self._rows()
        self._time(rows)
        in_pieces = not (rows.repeats or self._first.over_time) and all(
            aggregate.function not in ("distinct", "median") for aggregate in self._aggregates
        )
        for layer in [list(dated)] if in_pieces else _apart(dated):
            edges = sorted({day for s in layer for day in (dated[s].start, dated[s].end + DAY)})
            ends = {s: (dated[s].start, dated[s].end + DAY) for s in layer}
            self._read(edges, {s: slice(*(bisect_left(edges, d) for d in ends[s])) for s in layer})

    def _rows(self) -> Rows:
        return Rows(self._resolved, self._db.relations, self._first.table, self._scope.all_rows)

    def _tree(self, column: str) -> exp.Expr:
        if column:
            return self._resolved.dimension(column, self._first.table)
        return self._resolved.needed_time(self._first, self._scope.time)

    def _time(self, rows: Rows) -> Sql:
        return self._writer.time(rows.pick(self._tree("")))

    def _cell(self, rows: Rows, column: str, part: Part | None) -> Sql:
        if column:
            cell = rows.pick(self._tree(column))
        else:
            cell = self._writer.if_real(time := self._time(rows), time)
        return self._writer.part(part, cell) if part else cell

    def _frame(
        self, rows: Rows, edges: list[Any], subjects: Iterable[Subject], tests: Iterable[Condition]
    ) -> tuple[list[Sql], list[str]]:
        """The piece of time and the labels of each row, and the tests that it must pass."""
        labels = [Sql("0", "integer"), *(self._cell(rows, *subject) for subject in subjects)]
        passed = [condition_sql(self._writer, self._cell(rows, t.column, t.part), t) for t in tests]
        if edges:
            time = self._time(rows)
            days = [self._writer.value(str(day), time.type).text for day in edges]
            labels[0] = Sql(_bisection(time.text, days, 0, len(days) - 1), "integer")
            passed.insert(0, self._writer.between(time, edges[0], edges[-1]))
        return labels, passed

    def _read(self, edges: list[Any], pieces: dict[Span | None, slice]) -> None:
        rows, scope = self._rows(), self._scope
        labels, tests = self._frame(rows, edges, scope.subjects, scope.tests)
        if self._first.over_time:
            tests.append(self._level_times(rows, edges, pieces))
        picked = [f"{label} AS g{i}" for i, label in enumerate(labels)]
        for i, aggregate in enumerate(self._aggregates):
            picked.append(f"{rows.add(self._resolved.operand(aggregate), aggregate.reads)} AS v{i}")
        if rows.repeats:
            picked = ["DISTINCT " + ", ".join([*picked, *map(str, rows.key_columns())])]
        source = f"(SELECT {', '.join(picked)} FROM {rows.text}{_where(tests)}) AS measured"
        groups = ", ".join(f"g{i}" for i in range(len(labels)))
        by_piece: dict[int, list[tuple[Labels, list[Number]]]] = defaultdict(list)
        for piece, *cells in self._db.rows(self._totals(source, groups)):
            own = tuple(as_type(c, label.type) for c, label in zip(cells, labels[1:], strict=False))
            numbers = cells[len(own) :]
            floats = (abs(number) for number in numbers if isinstance(number, float))
            self.largest_float = max(self.largest_float, max(floats, default=0))
            by_piece[piece].append((own, list(map(as_number, numbers))))
        for span, within in pieces.items():
            found = self._found[span] = {}
            for piece in range(max(len(edges), 1))[within]:
                for own, numbers in by_piece.get(piece, ()):
                    found[own] = self._merged(found[own], numbers) if own in found else numbers

    def _totals(self, source: str, groups: str) -> str:
        """Two columns for each aggregate."""
        if self._first.function == "median":
            # The two middle values, from how often each value occurs.
            window = f"SUM(COUNT(v0)) OVER (PARTITION BY {groups}"
            source = (
                f"(SELECT {groups}, v0, {window}) AS n, {window} ORDER BY v0) AS reached "
                f"FROM {source} GROUP BY {groups}, v0) AS counted"
            )
            calls = [f"MIN(CASE WHEN 2 * reached {sign} n THEN v0 END)" for sign in (">=", ">")]
        else:
            forms = {"avg": "SUM({0}), COUNT({0})", "distinct": "COUNT(DISTINCT {0}), 0"}
            calls = [
                forms.get(a.function, a.function.upper() + "({0}), 0").format(f"v{i}")
                for i, a in enumerate(self._aggregates)
            ]
        return f"SELECT {groups}, {', '.join(calls)} FROM {source} GROUP BY {groups}"

    def _merged(self, old: list[Number], new: list[Number]) -> list[Number]:
        merged: list[Number] = []
        for place, (a, b) in enumerate(zip(old, new, strict=True)):
            join: Any = {"min": min, "max": max}.get(
                self._aggregates[place // 2].function, WIDE.add
            )
            merged.append(b if a is None else a if b is None else join(a, b))
        return merged

    def _level_times(self, rows: Rows, edges: list[Any], pieces: dict[Span | None, slice]) -> str:
        """Notes each period's times, and gives the test for those at which the level counts."""
        own, scope = set(self._tree("").find_all(exp.Column)), self._scope

        def of_time(column: str) -> bool:
            return set(self._tree(column).find_all(exp.Column)) <= own

        self._timely = [i for i, (column, _) in enumerate(scope.subjects) if of_time(column)]
        others, subjects = self._rows(), [scope.subjects[i] for i in self._timely]
        tests = [test for test in scope.tests if of_time(test.column)]
        labels, passed = self._frame(others, edges, [*subjects, ("", None)], tests)
        query = f"SELECT DISTINCT {', '.join(map(str, labels))} FROM {others.text}{_where(passed)}"
        spans, times = (
            {within.start or 0: span for span, within in pieces.items()},
            defaultdict(list),
        )
        for piece, *cells in self._db.rows(query):
            *labelled, at = (
                as_type(c, each.type) for c, each in zip(cells, labels[1:], strict=True)
            )
            if at and piece in spans:
                times[spans[piece], tuple(labelled)].append(at)
        self._times.update(times)
        time = self._cell(rows, "", None)
        if self._first.over_time == "average":
            return f"{time} IS NOT NULL"
        chosen = map(max if self._first.over_time == "last" else min, times.values())
        listed = ", ".join(self._writer.value(str(at), time.type).text for at in chosen)
        return f"{time} IN ({listed})" if listed else "0 = 1"


def _where(tests: list[str]) -> str:
    return f" WHERE {' AND '.join(tests)}" if tests else ""


def _bisection(time: str, edges: list[str], low: int, high: int) -> str:
    """The place of the latest edge that is not after the time."""
    if high - low == 1:
        return str(low)
    middle = (low + high) // 2
    before, after = _bisection(time, edges, low, middle), _bisection(time, edges, middle, high)
    return f"CASE WHEN {time} < {edges[middle]} THEN {before} ELSE {after} END"


def _apart(spans: Iterable[Span]) -> Iterator[list[Span]]:
    """In few lists, in each of which no two overlap."""
    layers: list[list[Span]] = []
    for span in sorted(spans):
        if free := next((layer for layer in layers if layer[-1].end < span.start), None):
            free.append(span)
        else:
            layers.append([span])
    yield from layers
