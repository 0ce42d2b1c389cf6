"""Which columns hold each row's date."""

import re
from collections.abc import Sequence
from datetime import date

from agency import InputError
from agency_kit.facts import Dates, Span
from agency_kit.tables import Profile, month_number
from agency_teams.sales import vocabulary as words
from agency_teams.sales.brief import mentions
from agency_teams.sales.columns import Columns, plainest
from agency_teams.sales.vocabulary import Words, fold

_PARTS = {
    "quarter": (words.QUARTER, 4),
    "month": (words.MONTH, 12),
    "week": (words.WEEK, 53),
    "day": (words.DAY_OF_MONTH, 31),
}


class Dating:
    def __init__(self, columns: Columns) -> None:
        self.columns, self.file = columns, columns.file

    def dates(self, given: str | None) -> Dates:
        if given:
            return self._given_dates(given)
        dated = [c for c in self.columns.filled if c.type in ("date", "timestamp")]
        parts = self._date_parts(self.columns.filled)
        worse = (words.OTHER_DATE, words.QUARTER) if parts and parts.month else (words.OTHER_DATE,)
        if parts and len(parts.columns) > 1 and all(_is_any(c.name, worse) for c in dated):
            return parts
        if not dated:
            finer = [
                c.name for c in self.columns.filled if any(c.name in n for n, _ in _PARTS.values())
            ]
            if parts and not finer:
                return parts
            if parts:
                raise InputError(
                    f'{self.file} has years in "{parts.year}", but no readable months or days. '
                    f"Name the month column with -p date={parts.year},MONTH or, if every year is "
                    f"complete, compare years with -p date={parts.year}."
                )
            if months := [name for name in finer if self._month_names(self.columns.all[name])]:
                raise InputError(
                    f'{self.file} has months in "{months[0]}", but no year. Add a column called '
                    'Year, or write each month with its year, such as "Jan 2025".'
                )
            if len(self.columns.all) == 1 and " " in (only := next(iter(self.columns.all))):
                raise InputError(
                    f'{self.file} was read as one column, "{only}". Separate its columns with '
                    "commas, semicolons or tabs, not spaces."
                )
            raise InputError(
                f"{self.file} has no column of dates, so nothing can be compared over time. Its "
                f"columns are {', '.join(list(self.columns.all)[:20])}. Add a date column, or name "
                "one with -p date=COLUMN (or -p date=YEAR,MONTH)."
            )

        def merit(column: Profile) -> tuple[bool, ...]:
            name = column.name
            return (
                column.min != column.max,
                # "Date" is in "year to date", and "Month" in nearly every goal.
                mentions(self.columns.goal, name)
                and name in words.DATE
                and not words.DATE.is_all_of(name),
                column.missing * 2 < self.columns.table.accounting.used,
                name not in words.OTHER_DATE,
                name in words.SALE_DATE or fold(name) in ("date", "日期"),
                not _is_any(name, (words.MONTH, words.WEEK, words.QUARTER)),
                name not in words.QUARTER,
            )

        best = max(map(merit, dated))
        tied = [column.name for column in dated if merit(column) == best]
        tied = [name for name in tied if mentions(self.columns.goal, name)] or tied
        # Such as "posted-date" and "posted-date-time".
        if len({(self.recorded(Dates(column=n)), self.columns.all[n].missing) for n in tied}) == 1:
            tied = plainest(tied)
        return Dates(column=self.columns.settle("date", "date columns", tied))

    def recorded(self, dates: Dates) -> Span | None:
        """The first and last day of all rows, whatever the filter."""
        column = self.columns.all.get(dates.column)
        if not (column and column.min and column.max):
            return None
        return Span(date.fromisoformat(column.min[:10]), date.fromisoformat(column.max[:10]))

    def _given_dates(self, given: str) -> Dates:
        columns = self.columns.listed(given, "[,+]", "date")
        if len(columns) == 1 and columns[0].type in ("date", "timestamp"):
            return Dates(column=columns[0].name)
        parts = self._date_parts(columns)
        if parts and len(parts.columns) == len(columns):
            return parts
        year, *rest = columns
        named = self._month_names(rest[0]) if rest else ()
        fitting = [
            _within(c, most) or (most == 12 and bool(named))
            for c, most in zip(rest, (12, 31), strict=False)
        ]
        if _is_year(year) and len(rest) < 3 and all(fitting):
            parts_given = dict(
                zip(("year", "month", "day"), (c.name for c in columns), strict=False)
            )
            return Dates(month_names=named, **parts_given)
        raise InputError(
            f'"{given}" holds no dates; it has values such as {", ".join(year.examples[:3])}. '
            "Name a date column with -p date=COLUMN, or two with -p date=YEAR,MONTH."
        )

    def _date_parts(self, columns: Sequence[Profile]) -> Dates | None:
        years = [c.name for c in columns if c.name in words.YEAR and _is_year(c)]
        years = [name for name in years if name not in words.OTHER_DATE]
        if not years:
            return None
        found = {
            part: column.name
            for part, (names, most) in _PARTS.items()
            for column in reversed(columns)
            if column.name in names and _within(column, most)
            if part != "day" or column.name not in words.WEEK
        }
        spelt = [c for c in columns if c.name in words.MONTH and not _within(c, 12)]
        named = {c.name: self._month_names(c) for c in spelt if "month" not in found}
        for name in filter(named.get, named):
            found.setdefault("month", name)
        kept = next((p for p in (("month", "day"), ("week",), ("quarter",)) if p[0] in found), ())
        chosen = {part: found[part] for part in kept if part in found}
        return Dates(year=years[0], month_names=named.get(found.get("month", ""), ()), **chosen)

    def _month_names(self, column: Profile) -> tuple[tuple[str, int], ...]:
        """Empty unless the column spells out months. A stray cell leaves its row undated."""
        if column.type != "text" or not any(map(month_number, column.examples)):
            return ()
        values = [value for value in self.columns.values_of(column.name) if value]
        names = tuple((value, month) for value in values if (month := month_number(value)))
        return names if len(names) > len(values) * 0.75 else ()


def is_date_part(column: Profile) -> bool:
    """Such as whole numbers under "Sale Year"."""
    return (words.YEAR.ends(column.name) and _is_year(column)) or any(
        names.ends(column.name) and _within(column, most) for names, most in _PARTS.values()
    )


def _is_any(name: str, kinds: Sequence[Words]) -> bool:
    return any(name in kind for kind in kinds)


def _is_year(column: Profile) -> bool:
    return _numbered(column, 1901, 2199)


def _within(column: Profile, most: int) -> bool:
    return _numbered(column, 1, most)


def _numbered(column: Profile, least: int, most: int) -> bool:
    """Whether it holds whole numbers in this range, perhaps as `Q3`, `FY2024` or `2024年`."""
    cells = [column.min, column.max] if column.type == "integer" else column.examples
    found = [re.fullmatch(r"[^\d-]{0,8}(\d{1,4})\D{0,3}", cell or "") for cell in cells]
    return bool(found) and all(number and least <= int(number[1]) <= most for number in found)
