"""Which columns date a table's rows."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, Literal

from agency import InputError
from agency_kit.dataset import words
from agency_kit.dataset.infer.draft import Draft, examples, quoted
from agency_kit.dataset.infer.kinds import calendar_part, part_number
from agency_kit.dataset.infer.subjects import subject
from agency_kit.dataset.infer.vendors import first_of, vendor_of
from agency_kit.dataset.models import Doubt
from agency_kit.dataset.profile import Column, Profile
from agency_kit.tables import literal

Grain = Literal["week", "month", "quarter", "year"]

_ALWAYS = 0.98
_MOST_COMPARED = 8
# A longer wait than this is from a customer's first day, say, and not between an order's steps.
_LONGEST_STEP_DAYS = 120


@dataclass
class Time:
    columns: list[Column]
    sql: str
    values: list[Any]
    """For each sampled row, a day or the parts of one."""
    reason: str
    grain: Grain | None = None
    merit: tuple[int, ...] = ()
    assumed: bool = False
    doubt: Doubt | None = None

    @property
    def home(self) -> str:
        return self.columns[0].home


def day_of(value: Any) -> Any:
    return value.date() if isinstance(value, datetime) else value


def named_time(draft: Draft, text: str, first: list[Profile]) -> Time:
    """As -p date gives it."""
    whole = any(table.column(text) for table in draft.profiles)
    columns = [
        draft.find(name, "date", first) for name in ([text] if whole else re.split("[,+]", text))
    ]
    if len(columns) == 1 and columns[0].is_time:
        return _of_column(columns[0], "as given")
    parts = {
        calendar_part(c) or part: c
        for c, part in zip(columns, ("year", "month", "day"), strict=False)
    }
    years = [part_number(value, "year") or 0 for value in columns[0].counts]
    if "year" in parts and len(parts) == len(columns) and all(1900 < year < 2200 for year in years):
        return _of_parts(parts, "as given")
    raise InputError(
        f'"{text}" holds no dates; it has values such as {examples(columns[0])}, which are no '
        "dates. Name a date column with -p date=COLUMN, or two with -p date=YEAR,MONTH."
    )


def find_time(table: Profile, proposed: str = "") -> Time | None:
    vendor = vendor_of(table)
    if (column := first_of(table, *vendor.time)) and column.is_time:
        return _of_column(column, vendor.reason)
    dated = [column for column in table.of_kind("time") if column.filled]
    merits = {column: _merit(column) for column in dated}
    parts = _parts(table)
    coarse = all(words.says(c.name, "other_date", "quarter", "year") for c in dated)
    if parts and (not dated or (coarse and len(parts) > 1)):
        return _checked_parts(table, parts)
    if not dated:
        return None
    best = max(merits.values())
    tied = [column for column in dated if merits[column] == best][:_MOST_COMPARED]
    time = (
        _of_tied(tied, proposed) if len(tied) > 1 else _of_column(tied[0], _reason(tied[0], dated))
    )
    time.merit, time.assumed = best, time.assumed or (len(tied) == 1 < len(dated) and best[-1] < 4)
    return time


def _merit(column: Column) -> tuple[int, ...]:
    name = column.name
    invoiced = words.says(name, "invoice") and subject(column.table.title) == 3
    if words.says(name, "other_date") and not words.is_just(name, "sale_date"):
        named = 0
    elif words.says(name, "paid_date") or invoiced:
        named = 1
    elif words.says(name, "sale_date") or words.is_just(name, "date"):
        named = 4 + words.says(name, "order")
    else:
        named = 2 + words.says(name, "created")
    whole_periods = words.says(name, "month", "week") + 2 * words.says(name, "quarter", "year")
    filled = column.missing < 0.5 or bool(column.owner)
    return column.distinct > 1 or column.table.rows < 3, filled, named > 0, -whole_periods, named


def _reason(column: Column, dated: list[Column]) -> str:
    return "the only date" if len(dated) == 1 else "the likeliest date, by its name"


def _of_tied(tied: list[Column], proposed: str) -> Time:
    tied.sort(key=lambda column: (not words.says(column.name, "utc"), len(column.name)))
    days = {column: list(map(day_of, column.values)) for column in tied}
    if all(days[column] == days[tied[0]] for column in tied):
        return _of_column(tied[0], "the dates all fall on the same day")
    for column in tied:
        if all(comes_before(column, other) for other in tied if other is not column):
            time = _of_column(column, "it always comes before the other dates")
            time.assumed = True
            return time
    # A day that is one for each customer, and long before the others, is not the row's own.
    late = [c for c in tied if not any(_lag(c, o) > _LONGEST_STEP_DAYS for o in tied)] or tied
    chosen = [c for c in tied if c.name == proposed] or late
    if len(late) < len(tied) or len(chosen) == 1:
        time = (
            _of_column(chosen[0], "the likeliest date") if len(chosen) == 1 else _of_tied(late, "")
        )
        time.assumed = True
        return time
    time, names = _of_column(tied[0], "one of several dates"), [column.name for column in tied]
    question = f"{tied[0].table.origins[0]} has the dates {quoted(names)}. Which one counts?"
    time.doubt = Doubt(key="date", question=question, options=names, dated=True)
    return time


def _pairs(one: Column, other: Column) -> list[tuple[date, date]]:
    exact = one.type == other.type
    pairs = zip(one.values, other.values, strict=True)
    return [(a, b) if exact else (day_of(a), day_of(b)) for a, b in pairs if a and b]


def _lag(one: Column, other: Column) -> float:
    """The usual days from one to the other."""
    lags = sorted((b - a).days for a, b in _pairs(one, other))
    return lags[len(lags) // 2] if lags else 0


def follows(later: Column, earlier: Column) -> bool:
    pairs = _pairs(earlier, later)
    return any(a < b for a, b in pairs) and sum(a <= b for a, b in pairs) >= _ALWAYS * len(pairs)


def comes_before(one: Column, other: Column) -> bool:
    return follows(other, one) and _lag(one, other) <= _LONGEST_STEP_DAYS


def _of_column(column: Column, reason: str) -> Time:
    time = Time([column], column.sql, list(map(day_of, column.values)), reason)
    clocks = [
        clock
        for clock in column.table.of_kind("clock")
        if not clock.missing and clock.home == column.home
    ]
    if column.type == "date" and len(clocks) == 1 and column.table.source.file:
        time.sql = f"cast(cast({column.sql} as varchar) || ' ' || {clocks[0].sql} as timestamp)"
        time.reason += f", with the time of day in {clocks[0].name}"
    return time


def _parts(table: Profile) -> dict[str, Column]:
    found: dict[str, Column] = {}
    for column in table.of_kind("calendar"):
        spelt = column.type == "text" and not words.says(column.name, "weekday")
        if not words.says(column.name, "other_date", "birth"):
            found.setdefault(calendar_part(column) or ("month" if spelt else ""), column)
    kept = next((p for p in (("month", "day"), ("week",), ("quarter",)) if p[0] in found), ())
    return {part: found[part] for part in ("year", *kept) if part in found and "year" in found}


def _checked_parts(table: Profile, parts: dict[str, Column]) -> Time:
    time = _of_parts(parts, "the date is written in parts")
    time.merit = (1, 1, 1, -3, 0)
    year, names = parts["year"], ",".join(column.name for column in parts.values())
    if len(parts) > 1 and words.says(year.name, "fiscal"):
        question = (
            f'"{year.name}" is a financial year, which may not start in January, so its months '
            f"cannot be placed. Add a date column or, if it does start then, answer {names}."
        )
        time.doubt = Doubt(key="date", question=question, options=[names], dated=True)
    return time


def _of_parts(parts: dict[str, Column], reason: str) -> Time:
    sql = {part: _part_sql(column, part) for part, column in parts.items()}
    grain: Grain | None = None if "day" in parts else "month" if "month" in parts else "year"
    made = f"make_date({sql['year']}, {sql.get('month', 1)}, {sql.get('day', 1)})"
    if "quarter" in parts:
        grain, made = "quarter", f"make_date({sql['year']}, {sql['quarter']} * 3 - 2, 1)"
    elif "week" in parts:
        # The fourth of January is always in the first ISO week.
        first = f"make_date({sql['year']}, 1, 4)"
        grain, made = "week", f"{first} + ({sql['week']} * 7 - 6 - isodow({first}))"
    rows = zip(*([part_number(v, p) for v in c.values] for p, c in parts.items()), strict=True)
    values = [None if None in row else row for row in rows]
    return Time(list(parts.values()), made, values, reason, grain)


def _part_sql(column: Column, part: str) -> str:
    if column.type == "integer":
        return column.sql
    numbers = {value: number for value in column.members if (number := part_number(value, part))}
    cases = (
        f"when {literal(v)} then {n}" for v, n in sorted(numbers.items(), key=lambda e: e[::-1])
    )
    return f"case {column.sql} {' '.join(cases)} end"
