"""Computes facts for a report's author, in two scans of the table however many there are."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from decimal import Decimal
from typing import TYPE_CHECKING, Any, NamedTuple

from agency_kit.facts.definitions import (
    MAIN,
    Fact,
    FactKind,
    FactSheet,
)
from agency_kit.facts.queries import condition_sql, day_sql, filter_sql, value_sql
from agency_kit.facts.wording import rounded
from agency_kit.metrics.query import Condition
from agency_kit.spans import REAL_DAYS, Span
from agency_kit.tables import CleanTable, identifier, literal, one_row, parquet_sql, rows_sql

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Members = dict[str | None, Decimal]

_RATIO_PLACES = 8
_PLACEHOLDER_DAYS = 14


class _Day(NamedTuple):
    day: date | None
    rows: int
    measured: int
    negative_rows: int
    negative: Decimal | None
    smallest: Decimal | None
    largest: Decimal | None
    totals: dict[str, Decimal]


class Ledger:
    """Adds facts to a sheet. Each method that is named for a kind of fact returns the fact's id."""

    def __init__(self, db: DuckDBPyConnection, table: CleanTable, sheet: FactSheet) -> None:
        self.sheet, self._db, self._table = sheet, db, table
        self._ids: dict[Fact, str] = {}
        self._members: dict[tuple[str, Span], Members] = defaultdict(dict)
        self._all = self._read_days()
        self._dated = [day for day in self._all if day.day and day.measured]
        # Another measure may have values on days when the main one has none.
        self._with_rows = [day for day in self._all if day.day]
        self._calendar: list[date] = [day.day for day in self._with_rows if day.day]
        self.days: list[date] = [day.day for day in self._dated if day.day]
        """The days that have a value, in order."""

    def _select(self, rows: str, columns: Sequence[str] = ()) -> str:
        dataset = self.sheet.dataset
        day, (earliest, latest) = day_sql(dataset.dates), map(literal, REAL_DAYS)
        picked = [f"CASE WHEN {day} BETWEEN {earliest} AND {latest} THEN {day} END AS day"]
        picked += [f"{value_sql(m)} AS {identifier(name)}" for name, m in dataset.measures.items()]
        picked += [f"{identifier(column)} AS by{i}" for i, column in enumerate(columns)]
        return f"SELECT {', '.join(picked)} FROM ({rows}) WHERE {filter_sql(dataset.where)}"

    def _read_days(self) -> list[_Day]:
        names = list(self.sheet.dataset.measures)
        found = self._db.execute(
            f"SELECT day, count(*), count({MAIN}), count(CASE WHEN {MAIN} < 0 THEN 1 END), "
            f"sum(CASE WHEN {MAIN} < 0 THEN {MAIN} END), min({MAIN}), max({MAIN}), "
            f"{', '.join(f'sum({identifier(name)})' for name in names)} "
            f"FROM ({self._select(rows_sql(self._table))}) GROUP BY day ORDER BY day"
        ).fetchall()
        return [
            _Day._make(
                [*row[:7], {n: Decimal(v or 0) for n, v in zip(names, row[7:], strict=True)}]
            )
            for row in found
        ]

    def split(self, wanted: Mapping[str, Collection[Span]]) -> None:
        """Read the main measure by each column in its spans, for `members` and `where`."""
        columns, spans = list(wanted), sorted({span for each in wanted.values() for span in each})
        days = [(d, i) for i, span in enumerate(spans) for d in self._calendar[self._slice(span)]]
        if not days:
            return
        keys = [f"by{i}" for i in range(len(columns))]
        # As two strings, because thousands of VALUES are slow to plan.
        dates, places = (",".join(map(str, column)) for column in zip(*days, strict=True))
        calendar = (
            f"SELECT unnest(string_split('{dates}', ','))::DATE AS day, "
            f"unnest(string_split('{places}', ','))::SMALLINT AS span"
        )
        asked = [[spans.index(span) for span in wanted[column]] for column in columns]
        which = " ".join(
            f"WHEN grouping({key}) = 0 AND span IN {asked[i]} THEN {i}"
            for i, key in enumerate(keys)
        )
        found = self._db.execute(
            f"SELECT span, CASE {which} END AS which, "
            f"coalesce({', '.join(f'{key}::VARCHAR' for key in keys)}), sum({MAIN})::VARCHAR "
            f"FROM ({self._select(rows_sql(self._table), columns)}) JOIN ({calendar}) USING (day) "
            f"GROUP BY GROUPING SETS ({', '.join(f'(span, {key})' for key in keys)}) "
            "HAVING which IS NOT NULL"
        ).fetchall()
        for span, column, member, total in found:
            self._members[columns[column], spans[span]][member] = Decimal(total or 0)

    def members(self, column: str, span: Span) -> Members:
        return self._members[column, span]

    def known_members(self, column: str) -> list[str]:
        """Those with rows in any span that was split."""
        groups = (members for (by, _), members in self._members.items() if by == column)
        return sorted({member for members in groups for member in members if member})

    def seen_before(self, where: Condition, span: Span) -> bool:
        """Whether the rows have a total in any earlier span that was split."""
        earlier = [s for by, s in self._members if by == where.column and s.end < span.start]
        return any(self.total(each, where) for each in earlier)

    def moves(self, column: str, span: Span, base: Span) -> Members:
        """Each member's difference, the largest in size first."""
        now, then = self.members(column, span), self.members(column, base)
        moves = {m: now.get(m, Decimal(0)) - then.get(m, Decimal(0)) for m in now | then}
        return dict(sorted(moves.items(), key=lambda move: (-abs(move[1]), move[0] or "")))

    def _slice(self, span: Span) -> slice:
        return slice(
            bisect_left(self._calendar, span.start), bisect_right(self._calendar, span.end)
        )

    def rows_in(self, span: Span) -> int:
        return sum(day.rows for day in self._with_rows[self._slice(span)])

    def total(self, span: Span, where: Condition | None = None, measure: str = MAIN) -> Decimal:
        if where is None:
            days = self._with_rows[self._slice(span)]
            return sum((day.totals[measure] for day in days), Decimal(0))
        members = self.members(where.column, span)
        named = sum((members.get(value, Decimal(0)) for value in where.values), Decimal(0))
        return named if where.operator == "in" else sum(members.values(), Decimal(0)) - named

    def percent(
        self, span: Span, base: Span, where: Condition | None = None, measure: str = MAIN
    ) -> Decimal | None:
        """None unless the base is positive."""
        before = self.total(base, where, measure)
        return (self.total(span, where, measure) / before - 1) * 100 if before > 0 else None

    def record(
        self,
        kind: FactKind,
        value: Decimal | int | date | None,
        where: Condition | None = None,
        **definition: Any,
    ) -> str:
        """Add a fact whose value the caller worked out. An equal fact keeps its id."""
        if isinstance(value, Decimal) and kind in ("change", "share", "quantile"):
            value = rounded(value, _RATIO_PLACES)
        text = f"{value:f}" if isinstance(value, Decimal) else None if value is None else str(value)
        fact = Fact(kind=kind, value=text, where=(where,) if where else (), **definition)
        if fact not in self._ids:
            self._ids[fact] = self.sheet.add(fact)
        return self._ids[fact]

    def sum(self, span: Span, where: Condition | None = None, measure: str = MAIN) -> str:
        return self.record(
            "sum", self.total(span, where, measure), where, span=span, measure=measure
        )

    def difference(self, span: Span, base: Span, where: Condition | None = None) -> str:
        value = self.total(span, where) - self.total(base, where)
        return self.record("difference", value, where, span=span, base=base)

    def change(
        self, span: Span, base: Span, where: Condition | None = None, measure: str = MAIN
    ) -> str:
        value = self.percent(span, base, where, measure)
        return self.record("change", value, where, span=span, base=base, measure=measure)

    def share(self, span: Span, where: Condition) -> str:
        whole = self.total(span)
        value = self.total(span, where) / whole * 100 if whole > 0 else None
        return self.record("share", value, where, span=span)

    def rank(self, span: Span, base: Span, where: Condition) -> str:
        moves = self.moves(where.column, span, base)
        own = moves[where.values[0]]
        sign = (own > 0) - (own < 0)
        place = 1 + sum(move * sign > own * sign for move in moves.values())
        return self.record("rank", place * sign, where, span=span, base=base)

    def tally(self, where: Condition) -> tuple[str, str]:
        """The count and the sum of the rows that meet a condition. It costs a scan."""
        rows = f"SELECT * FROM ({rows_sql(self._table)}) WHERE {condition_sql(where)}"
        count, total = one_row(
            self._db, f"SELECT count(*), sum({MAIN}) FROM ({self._select(rows)})"
        )
        return self.record("count", count, where), self.record("sum", Decimal(total or 0), where)

    def activity(self) -> dict[date, int]:
        """Rows by day, without a closing run of zeros, which stand for periods still to come."""
        days = {day.day: day.rows for day in self._dated if day.day}
        last = max(
            (d.day for d in self._dated if d.day and (d.smallest or d.largest)), default=None
        )
        if last and (self.days[-1] - last).days >= _PLACEHOLDER_DAYS:
            return {day: rows for day, rows in days.items() if day <= last}
        return days

    def inventory(self) -> dict[str, str]:
        """Facts about the rows themselves, by name. Those about an empty group are left out."""
        days, counts = self._all, Counter[str]()
        for day in days:
            counts["negative"] += day.negative_rows
            counts["unmeasured"] += day.rows - day.measured
            counts["undated"] += 0 if day.day else day.rows
        amounts = {
            "negative": sum((day.negative or 0 for day in days), Decimal(0)),
            "undated": sum((day.totals[MAIN] for day in days if not day.day), Decimal(0)),
        }
        if self._table.repeats:
            repeats = self._select(f"FROM {parquet_sql(self._table.repeats.path)}")
            rows, total = one_row(self._db, f"SELECT count(*), sum({MAIN}) FROM ({repeats})")
            counts["duplicate"], amounts["duplicate"] = rows, Decimal(total or 0)
        found = {
            "first": self.record("first", self.days[0]),
            "last": self.record("last", self.days[-1]),
            "count": self.record("count", sum(day.rows for day in days)),
            "duplicate": self.record("count", counts["duplicate"], rows="duplicate"),
            "largest": self.record(
                "largest", max(d.largest for d in days if d.largest is not None)
            ),
            "smallest": self.record(
                "smallest", min(d.smallest for d in days if d.smallest is not None)
            ),
        }
        for group, count in (+counts).items():
            found[group] = self.record("count", count, rows=group)
            if group in amounts:
                found[f"{group}_sum"] = self.record("sum", amounts[group], rows=group)
        return found


def distinct_values(
    db: DuckDBPyConnection, table: CleanTable, where: Sequence[Condition], column: str
) -> list[str | None]:
    """Up to a thousand of a text column's values, the commonest first."""
    counted = db.execute(
        f"SELECT {identifier(column)} FROM ({rows_sql(table)}) WHERE {filter_sql(where)} "
        "GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 1000"
    )
    return [value for (value,) in counted.fetchall()]
