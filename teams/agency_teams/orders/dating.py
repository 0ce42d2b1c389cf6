"""Which column dates an order, and how it is stored."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

from agency import File, InputError
from agency_kit.facts import REAL_DAYS, find_column
from agency_kit.tables import (
    Ask,
    CleanOptions,
    DateOrder,
    clean_table,
    identifier,
    read_files,
    rows_sql,
    session,
)
from agency_kit.tables.headings import names_date
from agency_kit.tools import sql
from agency_kit.tools.spool import write_table
from agency_teams.orders import vocabulary as words
from agency_teams.orders.clocks import SPELLINGS, AnyClock, Clock, WrittenClock
from agency_teams.orders.schema import SECONDS, type_of
from agency_teams.orders.vocabulary import says

_UTC = ZoneInfo("UTC")
_EPOCH_DAY = date(1970, 1, 1)
_JULIAN_EPOCH = 2440587.5
_NUMBER = re.compile(r"\d+(\.\d*)?")
_DATE = re.compile(
    r"\d{4} ?[-/.年] ?\d\d? ?[-/.月] ?\d|\d\d?[-/.]\d\d?[-/.]\d\d|\d\d?\W+[^\W\d]{3,}\W+\d\d"
    r"|[^\W\d]{3,}\W+\d\d?\w{0,2}\W+\d{4}"
)
_WEEKDAY = re.compile(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+")
_COMPACT = re.compile(r"(19|20)\d\d[01]\d[0-3]\d[0-2]\d[0-5]\d[0-5]\d")
_OFFSET = re.compile(r"([-+])(\d\d):?(\d\d)?$")
_SAMPLE = 20


def may_date(column: sql.Field) -> bool:
    return type_of(column) in ("date", "timestamp") or says(words.TIME, column.name)


def choose_date(db: sql.Source, table: sql.Relation, named: str | None, ask: Ask) -> sql.Field:
    columns = {column.name: column for column in table.columns}
    if named:
        return columns[find_column(named, columns, "date")]
    dated = [name for name, column in columns.items() if _has_dates(db, table, column)]
    ranks = {name: _rank(name, table.name) for name in dated}
    if not ranks:
        raise InputError(
            f'"{table.name}" has no column of dates. Name one with -p date=, or the table that '
            "has the orders' dates with -p table=."
        )
    best = [name for name in ranks if ranks[name] == max(ranks.values())]
    question = f'Which column of "{table.name}" says when an order was placed?'
    return columns[best[0] if len(best) == 1 else ask("date", question, best)]


def _rank(name: str, table: str) -> float:
    if says(words.LATER, name):
        return 0
    if says(words.INVOICED, name) and says(words.ORDER, table):
        return 0.5
    patterns = (words.PAID, words.PLACED, words.SALE, words.CREATED)
    rank = next((r for r, p in zip((1, 5, 4, 3), patterns, strict=True) if says(p, name)), 2)
    # Where a table has both, the column in UTC suits every zone.
    return rank + 0.5 * says(words.IN_UTC, name)


def _sample(db: sql.Source, table: sql.Relation, column: sql.Field) -> list[str]:
    text = SPELLINGS[db.dialect]["text"].format(db.identifier(column.name))
    query = f"SELECT {text} FROM {table.sql} WHERE {text} NOT IN ('', '0') LIMIT {_SAMPLE}"
    return [str(value).strip() for (value,) in db.query(query, seconds=SECONDS).rows]


def _has_dates(db: sql.Source, table: sql.Relation, column: sql.Field) -> bool:
    kind = type_of(column)
    if kind in ("date", "timestamp"):
        return True
    named = may_date(column) or names_date(column.name) or says(words.CREATED, column.name)
    if kind != "text" and not (named and kind in ("integer", "decimal")):
        return False
    values = _sample(db, table, column)
    counted = [v for v in values if named and _NUMBER.fullmatch(v) and float(v) > 20_000]
    written = [v for v in values if _DATE.match(_WEEKDAY.sub("", v))]
    return len(written or counted) * 2 > len(values)


@dataclass(frozen=True)
class Dating:
    """Finds the clock of a column. `stored_in` is the zone of times that name none."""

    db: sql.Source
    table: sql.Relation
    column: sql.Field
    zone: ZoneInfo
    stored_in: ZoneInfo | None
    order: DateOrder | None
    ask: Ask
    folder: Path

    @property
    def _cell(self) -> str:
        return f"o.{self.db.identifier(self.column.name)}"

    def _sql(self, name: str, *parts: str) -> str:
        return SPELLINGS[self.db.dialect][name].format(*parts)

    def _rows(self, select: str, test: str) -> list[tuple[object, ...]]:
        query = f"SELECT {select} FROM {self.table.sql} o WHERE {test}"
        return self.db.query(query, seconds=SECONDS).rows

    def clock(self) -> AnyClock:
        cell, kind, declared = self._cell, type_of(self.column), self.column.type.lower()
        stored_in = self.stored_in or (_UTC if says(words.IN_UTC, self.column.name) else None)
        plain = Clock(self.db, cell, cell, lambda day: day, self.zone, stored_in)
        # SQLite's declared types say nothing of what a column holds.
        if self.db.dialect != "sqlite" and kind == "date":
            return replace(plain, stored_in=None, timed=False)
        if self.db.dialect != "sqlite" and kind == "timestamp":
            mysql_instant = self.db.dialect == "mysql" and declared.startswith("timestamp")
            if mysql_instant or "with time zone" in declared:
                return replace(plain, moment=self._sql("instant", cell), stored_in=_UTC)
            return plain
        values = _sample(self.db, self.table, self.column)
        text = self._sql("text", cell)
        if values and all(map(_COMPACT.fullmatch, values)):
            return self._written(f"substr({text}, 1, 8)")
        if any("时" in value for value in values):
            return self._written(f"replace({text}, '时', ':')")
        if values and all(map(_NUMBER.fullmatch, values)):
            return self._counted(plain, kind) or self._written(text)
        return self._iso(plain) or self._written(text)

    def _counted(self, plain: Clock, kind: str) -> Clock | None:
        """Seconds or their fractions since 1970, or Julian days."""
        cell = self._sql("number", self._cell) if kind == "text" else self._cell
        ((least, most),) = self._rows(f"min({cell}), max({cell})", f"{cell} > 0")
        if not isinstance(least, int | float | Decimal) or isinstance(most, str):
            return None
        bound: Callable[[date], sql.Value]
        low, high = float(least), float(str(most))
        if 2.4e6 < low <= high < 2.6e6:
            seconds = f"round(({cell} - {_JULIAN_EPOCH}) * 86400)"
            bound, zone = lambda day: (day - _EPOCH_DAY).days + _JULIAN_EPOCH, plain.stored_in
        elif scale := next((s for s in (1, 10**3, 10**6, 10**9) if 3e8 < high / s < 5e9), 0):
            if scale > 1 and 3e8 < low < high / 100:
                raise InputError(
                    f'"{self.column.name}" counts time in several units, from {least} to {most}. '
                    "Make a view with one unit, and name it with -p table=."
                )
            seconds = cell if scale == 1 else f"floor({cell} / {scale}.0)"
            if self.db.dialect == "sqlite" and scale > 1:  # it may be built without floor()
                seconds = f"{cell} / {scale}"
            bound, zone = lambda day: (day - _EPOCH_DAY).days * 86400 * scale, _UTC
        else:
            return None
        moment = self._sql("epoch", seconds)
        return replace(plain, cell=cell, moment=moment, bound=bound, stored_in=zone)

    def _iso(self, plain: Clock) -> Clock | None:
        """None unless every value starts as 2024-03-05 or 2024-03-05 14:10 does."""
        cell = self._cell if type_of(self.column) == "text" else self._sql("text", self._cell)
        shapes = self._rows(
            f"""DISTINCT CASE WHEN {cell} LIKE '____-__-__' THEN 'day'
            WHEN {cell} NOT LIKE '____-__-_____:__%' OR lower({cell}) LIKE '%m' THEN 'other'
            WHEN {cell} LIKE '%Z' OR {cell} LIKE '%UTC' THEN 'Z'
            WHEN {cell} LIKE '%:%+%' OR {cell} LIKE '%:%-%' THEN substr({cell}, length({cell}) - 5)
            ELSE 'time' END""",
            f"{cell} <> ''",
        )
        found = {str(shape) for (shape,) in shapes}
        if "other" in found:
            return None
        offsets = {
            zone[0]: -int(zone[1] + "1") * (int(zone[2]) * 60 + int(zone[3] or 0))
            for zone in filter(None, map(_OFFSET.search, sorted(found)))
        }
        zoned = bool(offsets) or "Z" in found
        moment = self._sql("parse", cell)
        if any(offsets.values()):
            cases = (f"WHEN {cell} LIKE '%:%{z}' THEN {m}" for z, m in offsets.items() if m)
            moment = self._sql("shift", moment, f"CASE {' '.join(cases)} ELSE 0 END")
        timed = found != {"day"}
        stored_in = _UTC if zoned else plain.stored_in if timed else None
        return replace(plain, moment=moment, bound=date.isoformat, stored_in=stored_in, timed=timed)

    def _written(self, text: str) -> WrittenClock:
        """The kit's table reader reads each distinct spelling of a day, as it would in a file."""
        name, clock = self.column.name, WrittenClock(self.db, text)
        if self.stored_in:
            raise InputError(
                f'The times in "{name}" are not written as ISO, so they cannot be moved to '
                "another zone. Leave out -p stored_in."
            )
        texts = [str(t) for (t,) in self._rows(f"DISTINCT {clock.day()}", f"{clock.cell} <> ''")]
        bare = (re.sub(r"(T|,| at|[上下]午?)$", "", _WEEKDAY.sub("", t)) for t in texts)
        rows = list(enumerate(bare))
        heading = name if names_date(name) else f"{name} date"
        path = self.folder / "spellings.parquet"
        write_table(["#", heading], [rows], path, name=name)
        raw = read_files([File.from_path(path, name=self.table.name)], self.folder)
        options = CleanOptions(date=heading, date_order=self.order, duplicates="keep")
        clean = clean_table(raw, self.folder, options, self.ask)
        if clean.columns[1].type not in ("date", "timestamp"):
            raise InputError(
                f'"{name}" holds values such as "{texts[0][:40]}", which are no dates. '
                "Name the column of dates with -p date=."
            )
        with session() as db:
            day = identifier(clean.columns[1].name)
            read = db.execute(f'SELECT "#", {day}::DATE FROM ({rows_sql(clean)})').fetchall()
        days = {texts[place]: day for place, day in read if day and day >= REAL_DAYS.start}
        if unread := [t for t in texts if t not in days and re.search(r"20\d\d", t)]:
            raise InputError(
                f'"{name}" has dates that cannot be read, such as "{unread[0][:40]}", so orders '
                "would be missed. Correct them, or name another column with -p date=."
            )
        return replace(clock, days=days)
