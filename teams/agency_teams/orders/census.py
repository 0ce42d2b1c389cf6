"""The queries that count orders. Every one of them aggregates in the database."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from typing import Any

from agency_kit.facts import Span
from agency_kit.facts.wording import rounded
from agency_kit.tools import sql
from agency_teams.orders.clocks import SPELLINGS, AnyClock
from agency_teams.orders.schema import SECONDS, Dimension

Cells = dict[tuple[date, str | None], Decimal]

_MOST_CANDIDATES, _MOST_DIMENSIONS, _MOST_MEMBERS = 30, 6, 2000
_ROWS_PER_MEMBER = 8


@dataclass
class Census:
    """`tests` say which rows are orders. `queries` gathers those whose rows are kept."""

    db: sql.Source
    table: sql.Relation
    clock: AnyClock
    tests: list[str]
    queries: list[str] = field(default_factory=list)

    def _ask(self, select: str, *tests: str, join: str = "", groups: str = "") -> sql.Result:
        where = "\n  AND ".join([*tests, *self.tests])
        lines = [f"SELECT {select}", f"FROM {self.table.sql} o", join, where and f"WHERE {where}"]
        query = "\n".join(filter(None, [*lines, groups and f"GROUP BY {groups}"]))
        return self.db.query(query, seconds=SECONDS)

    def cell(self, column: str) -> str:
        return f"o.{self.db.identifier(column)}"

    def extent(self, near: date) -> Span | None:
        return self.clock.extent(near, lambda select: self._ask(select).rows)

    def repeating_key(self, keys: Sequence[str], span: Span) -> str:
        """The likeliest key that nearly every row has, if rows share it: then they are lines."""
        for key in keys:
            select = f"count(*), count({self.cell(key)}), count(DISTINCT {self.cell(key)})"
            ((rows, keyed, distinct),) = self._ask(select, self.clock.within(span)).rows
            if keyed >= 0.9 * rows:
                return key if distinct < keyed else ""
        return ""

    def keep_first_lines(self, key: str, totals: Sequence[str], span: Span) -> bool:
        """Some exports give an order's total, status and channel on its first line alone.

        Its other lines would keep a cancelled order in, and count under no channel.
        """
        for total in totals:
            filled = f"{SPELLINGS[self.db.dialect]['text'].format(self.cell(total))} <> ''"
            first, whole = f"CASE WHEN {filled} THEN {self.cell(key)} END", self.cell(key)
            select = f"count({first}), count(DISTINCT {first}), count(DISTINCT {whole})"
            every_row = replace(self, tests=[])
            if len(set(every_row._ask(select, self.clock.within(span)).rows[0])) == 1:
                self.tests.append(filled)
                return True
        return False

    def daily(self, span: Span, figures: dict[str, str]) -> dict[str, Cells]:
        """Each figure, an aggregate in SQL, by day."""
        named = (f"{figure} AS {self.db.identifier(name)}" for name, figure in figures.items())
        select = ", ".join([f"{self.clock.day(span)} AS day", *named])
        result = self._ask(select, self.clock.within(span), groups="1")
        self.queries.append(result.query)
        return {
            name: self._cells(span, [(row[0], None, row[place]) for row in result.rows])
            for place, name in enumerate(figures, 1)
        }

    def hourly(self, days: Sequence[date], figure: str) -> Cells:
        """Empty if the orders have no time of day."""
        if not (hour := self.clock.hour(span := Span(days[0], days[-1]))):
            return {}
        result = self._split(days, Dimension("hour", hour), figure)
        hours = [(day, self.clock.read_hour(hour), total) for day, hour, total in result.rows]
        if len({hour for _, hour, _ in hours}) < 3:
            return {}
        self.queries.append(result.query)
        return self._cells(span, [(d, None if h is None else f"{h:02}:00", t) for d, h, t in hours])

    def telling(self, days: Sequence[date], candidates: Sequence[Dimension]) -> list[Dimension]:
        """Those with several members, and enough orders in each to show a change."""
        if not (candidates := candidates[:_MOST_CANDIDATES]):
            return []
        select = ", ".join(["count(*)", *(f"count(DISTINCT {each.cell})" for each in candidates)])
        join = "\n".join(dict.fromkeys(each.join for each in candidates if each.join))
        test = self.clock.within(Span(days[0], days[-1]), days)
        ((rows, *sizes),) = self._ask(select, test, join=join).rows
        most = min(_MOST_MEMBERS, rows / _ROWS_PER_MEMBER)
        fit = [each for each, size in zip(candidates, sizes, strict=True) if 1 < size <= most]
        return fit[:_MOST_DIMENSIONS]

    def by(self, days: Sequence[date], dimension: Dimension, figure: str) -> Cells:
        """Members that differ only in case or spacing are one, under their commonest spelling."""
        result = self._split(days, dimension, figure)
        self.queries.append(result.query)
        rows = [(d, " ".join(str("" if m is None else m).split()), t) for d, m, t in result.rows]
        spellings = Counter(member for _, member, _ in sorted(rows, key=lambda row: row[1]))
        usual = {member.casefold(): member for member, _ in reversed(spellings.most_common())}
        merged = [(day, usual[member.casefold()] or None, total) for day, member, total in rows]
        return self._cells(Span(days[0], days[-1]), merged)

    def _split(self, days: Sequence[date], dimension: Dimension, figure: str) -> sql.Result:
        span = Span(days[0], days[-1])
        select = f"{self.clock.day(span)} AS day, {dimension.cell}, {figure}"
        return self._ask(select, self.clock.within(span, days), join=dimension.join, groups="1, 2")

    def _cells(self, span: Span, rows: Sequence[tuple[Any, str | None, Any]]) -> Cells:
        cells: Cells = {}
        for written, member, total in rows:
            if (day := self.clock.read_day(written)) and span.start <= day <= span.end:
                value = rounded(Decimal(str(total or 0)), 4)
                cells[day, member] = cells.get((day, member), Decimal(0)) + value
        return cells
