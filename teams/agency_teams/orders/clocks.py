"""A date column, however it is stored, as SQL for each order's local day and hour."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from agency_kit.facts import DAY, Span
from agency_kit.tools import sql

_STANDARD = {
    "text": "CAST({} AS TEXT)",
    "number": "CAST(nullif({}, '') AS DECIMAL(28, 6))",
    "colon": "strpos({}, ':')",
    "parse": "CAST(nullif(substr({}, 1, 16), '') AS TIMESTAMP)",
    "epoch": "(to_timestamp({}) AT TIME ZONE 'UTC')",
    "instant": "({} AT TIME ZONE 'UTC')",
    "shift": "({} + ({}) * INTERVAL '1 minute')",
    "day": "CAST({} AS DATE)",
    "hour": "EXTRACT(HOUR FROM {})",
}
_FROM_EPOCH = "TIMESTAMPADD(SECOND, floor({}), TIMESTAMP '1970-01-01 00:00:00')"
SPELLINGS: dict[sql.Dialect, dict[str, str]] = {
    "postgresql": _STANDARD,
    "duckdb": _STANDARD,
    "sqlite": _STANDARD
    | {
        "colon": "instr({}, ':')",
        "parse": "datetime(substr({}, 1, 16))",
        "epoch": "datetime({}, 'unixepoch')",
        "shift": "datetime({}, ({}) || ' minutes')",
        "day": "date({})",
        "hour": "strftime('%H', {})",
    },
    "mysql": _STANDARD
    | {
        "text": "CAST({} AS CHAR)",
        "colon": "instr({}, ':')",
        "parse": "CAST(nullif(substr({}, 1, 16), '') AS DATETIME)",
        "epoch": _FROM_EPOCH,
        "instant": _FROM_EPOCH.format("UNIX_TIMESTAMP({})"),
        "shift": "TIMESTAMPADD(MINUTE, {1}, {0})",
    },
}
_STEP = timedelta(minutes=15)


@dataclass(frozen=True)
class Clock:
    """A column that the database can read as a time.

    Zones are written out as offsets, because SQLite has no table of them and MySQL may lack one.
    """

    db: sql.Source
    cell: str
    moment: str
    """SQL for a timestamp without a zone. It is in `stored_in`, or else already local."""
    bound: Callable[[date], sql.Value]
    """A day as the column stores it, so that an index can narrow the rows."""
    zone: ZoneInfo
    stored_in: ZoneInfo | None = None
    timed: bool = True

    def day(self, span: Span) -> str:
        return SPELLINGS[self.db.dialect]["day"].format(self._local(span))

    def hour(self, span: Span) -> str:
        return SPELLINGS[self.db.dialect]["hour"].format(self._local(span)) if self.timed else ""

    def within(self, span: Span, only: Sequence[date] = ()) -> str:
        """It may let in rows of nearby days, unless `only` lists the days."""
        margin = DAY * 2 * bool(self.stored_in)
        ends = (span.start - margin, span.end + DAY + margin)
        first, after = (self.db.literal(self.bound(day)) for day in ends)
        test = f"{self.cell} >= {first} AND {self.cell} < {after}"
        return f"{test}\n  AND {self.day(span)} IN {self.db.literal(list(only))}" if only else test

    def extent(
        self, near: date, rows: Callable[[str], Sequence[tuple[object, ...]]]
    ) -> Span | None:
        """The first and last day. `rows` runs a select list over the orders."""
        day = self.day(Span(near - DAY * 7, near))
        ((first, last),) = rows(f"min({day}), max({day})")
        start, end = self.read_day(first), self.read_day(last)
        return Span(start or date.min, end) if end else None

    def read_day(self, value: object) -> date | None:
        try:
            return date.fromisoformat(str(value))
        except ValueError:  # NULL, or MySQL's 0000-00-00
            return None

    def read_hour(self, value: object) -> int | None:
        return None if value is None else int(float(str(value)))

    def _local(self, span: Span) -> str:
        if not self.stored_in:
            return self.moment
        cases, minutes = [], None
        at = datetime.combine(span.start - DAY * 3, time(), UTC)
        while at.date() <= span.end + DAY * 3:
            stored, local = (
                at.astimezone(z).replace(tzinfo=None) for z in (self.stored_in, self.zone)
            )
            offset = (local - stored) // timedelta(minutes=1)
            if minutes not in (None, offset):
                cases.append(f"WHEN {self.moment} < {self.db.literal(stored)} THEN {minutes}")
            at, minutes = at + _STEP, offset
        if not cases and not minutes:
            return self.moment
        shift = f"CASE {' '.join(cases)} ELSE {minutes} END" if cases else minutes
        return SPELLINGS[self.db.dialect]["shift"].format(self.moment, shift)


@dataclass(frozen=True)
class WrittenClock:
    """Text such as `3/5/2024 2:10 PM`. The database groups by spelling, and `days` reads each."""

    db: sql.Source
    cell: str
    days: Mapping[str, date] = field(default_factory=dict)
    stored_in: None = None

    def day(self, _: Span | None = None) -> str:
        before_time = f"trim(substr({self.cell}, 1, {self._colon} - 3))"
        return f"CASE WHEN {self._colon} > 3 THEN {before_time} ELSE {self.cell} END"

    def hour(self, _: Span) -> str:
        """Two digits, after a mark for AM or PM."""
        cell, digits = self.cell, f"substr({self.cell}, {self._colon} - 2, 2)"
        halves = [
            f"WHEN lower({cell}) LIKE '%:%{half}m%' OR {cell} LIKE '%{chinese}%' "
            f"THEN replace('{half}_', '_', {digits})"
            for half, chinese in (("a", "上午"), ("p", "下午"))
        ]
        return f"CASE WHEN {self._colon} <= 3 THEN NULL {' '.join(halves)} ELSE {digits} END"

    def within(self, span: Span, only: Sequence[date] = ()) -> str:
        wanted = set(only or span.each_day())
        spelled = [text for text, day in self.days.items() if day in wanted]
        return f"{self.day()} IN {self.db.literal(spelled or [None])}"

    def extent(self, _: date, rows: Callable[[str], Sequence[tuple[object, ...]]]) -> Span | None:
        days = [day for (text,) in rows(f"DISTINCT {self.day()}") if (day := self.read_day(text))]
        return Span(min(days), max(days)) if days else None

    def read_day(self, value: object) -> date | None:
        return self.days.get(str(value))

    def read_hour(self, value: object) -> int | None:
        if not (found := re.fullmatch(r"([ap])?\D?(\d\d?)", str(value))):
            return None
        return int(found[2]) % 12 + 12 * (found[1] == "p") if found[1] else int(found[2])

    @property
    def _colon(self) -> str:
        return SPELLINGS[self.db.dialect]["colon"].format(self.cell)


AnyClock = Clock | WrittenClock
