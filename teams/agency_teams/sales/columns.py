"""Which columns hold the date, the measure and the dimensions."""

import re
from collections.abc import Callable, Sequence
from datetime import date

from agency import InputError
from agency.errors import suggest
from agency_kit.facts import Condition, Dates, Span, find_column
from agency_kit.tables import Ask, CleanTable, Profile, month_number
from agency_teams.sales import vocabulary as words
from agency_teams.sales.brief import Brief, mentions
from agency_teams.sales.vocabulary import Words, fold

Factors = tuple[str, ...]

ROWS = "rows"

_PARTS = {
    "quarter": (words.QUARTER, 4),
    "month": (words.MONTH, 12),
    "week": (words.WEEK, 53),
    "day": (words.DAY_OF_MONTH, 31),
}
_MOST_MEMBERS = 20_000
_FEW_MEMBERS = 60
_MOST_STATUSES = 20
_FURTHER_LINES = 0.05  # of all rows


class Columns:
    def __init__(
        self,
        table: CleanTable,
        brief: Brief,
        goal: str,
        ask: Ask,
        values_of: Callable[[str], list[str | None]],
        order_of: Callable[[str], str | None],
    ) -> None:
        """`order_of` gives the column of orders, for a column that repeats each order's total."""
        self.values_of, self.order_of = values_of, order_of
        self.table, self.brief, self.goal, self.ask = table, brief, goal, ask
        self.file = table.raw.sources[0].name
        self.all = {column.name: column for column in table.columns}
        self.filled = [c for c in table.columns if c.missing < table.accounting.used]

    def _settle(self, key: str, what: str, options: Sequence[str]) -> str:
        if len(options) == 1:
            return options[0]
        listed = ", ".join(f'"{option}"' for option in options[:-1]) + f' and "{options[-1]}"'
        count = "two" if len(options) == 2 else "several"
        return self.ask(
            key, f"{self.file} has {count} {what}, {listed}. Which one counts?", options
        )

    def dates(self, given: str | None) -> Dates:
        if given:
            return self._given_dates(given)
        dated = [c for c in self.filled if c.type in ("date", "timestamp")]
        parts = self._date_parts(self.filled)
        worse = (words.OTHER_DATE, words.QUARTER) if parts and parts.month else (words.OTHER_DATE,)
        if parts and len(parts.columns) > 1 and all(_is_any(c.name, worse) for c in dated):
            return parts
        if not dated:
            finer = [c.name for c in self.filled if any(c.name in n for n, _ in _PARTS.values())]
            if parts and not finer:
                return parts
            if parts:
                raise InputError(
                    f'{self.file} has years in "{parts.year}", but no readable months or days. '
                    f"Name the month column with -p date={parts.year},MONTH or, if every year is "
                    f"complete, compare years with -p date={parts.year}."
                )
            if months := [name for name in finer if self._month_names(self.all[name])]:
                raise InputError(
                    f'{self.file} has months in "{months[0]}", but no year. Add a column called '
                    'Year, or write each month with its year, such as "Jan 2025".'
                )
            if len(self.all) == 1 and " " in (only := next(iter(self.all))):
                raise InputError(
                    f'{self.file} was read as one column, "{only}". Separate its columns with '
                    "commas, semicolons or tabs, not spaces."
                )
            raise InputError(
                f"{self.file} has no column of dates, so nothing can be compared over time. Its "
                f"columns are {', '.join(list(self.all)[:20])}. Add a date column, or name one "
                "with -p date=COLUMN (or -p date=YEAR,MONTH)."
            )

        def merit(column: Profile) -> tuple[bool, ...]:
            name = column.name
            return (
                column.min != column.max,
                # "Date" is in "year to date", and "Month" in nearly every goal.
                mentions(self.goal, name) and name in words.DATE and not words.DATE.is_all_of(name),
                column.missing * 2 < self.table.accounting.used,
                name not in words.OTHER_DATE,
                name in words.SALE_DATE or fold(name) in ("date", "日期"),
                not _is_any(name, (words.MONTH, words.WEEK, words.QUARTER)),
                name not in words.QUARTER,
            )

        best = max(map(merit, dated))
        tied = [column.name for column in dated if merit(column) == best]
        tied = [name for name in tied if mentions(self.goal, name)] or tied
        # Such as "posted-date" and "posted-date-time".
        if len({(self.recorded(Dates(column=n)), self.all[n].missing) for n in tied}) == 1:
            tied = _plainest(tied)
        return Dates(column=self._settle("date", "date columns", tied))

    def recorded(self, dates: Dates) -> Span | None:
        """The first and last day of all rows, whatever the filter."""
        column = self.all.get(dates.column)
        if not (column and column.min and column.max):
            return None
        return Span(date.fromisoformat(column.min[:10]), date.fromisoformat(column.max[:10]))

    def _given_dates(self, given: str) -> Dates:
        columns = self._listed(given, "[,+]", "date")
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

    def _listed(self, given: str, separator: str, option: str) -> list[Profile]:
        whole = any(given.strip().casefold() == name.casefold() for name in self.all)
        names = [given] if whole else re.split(separator, given)
        return [self.all[find_column(name, self.all, option)] for name in names]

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
        values = [value for value in self.values_of(column.name) if value]
        names = tuple((value, month) for value in values if (month := month_number(value)))
        return names if len(names) > len(values) * 0.75 else ()

    def measure(self, given: str | None, dates: Dates) -> Factors:
        """The columns whose product is summed. None means that rows are counted."""
        given = given or self._settle("measure", "possible measures", self._summable(dates))
        if given.casefold() == ROWS and not any(name.casefold() == ROWS for name in self.all):
            return ()
        factors = self._listed(given, "[*×]", "measure")
        for column in factors:
            if column.type not in ("integer", "decimal"):
                raise self._not_numbers(column)
        if len(factors) > 3:
            raise InputError("A measure is one column, or a product of up to three. Name fewer.")
        return tuple(column.name for column in factors)

    def other_measure(self, given: str, dates: Dates) -> Factors:
        """As `measure`, for a model, which may not insist on a sum that means nothing."""
        factors = self.measure(given, dates)
        for name in factors:
            rate = len(factors) == 1 and self._is_rate(name)
            repeated = name in words.RUNNING or self.order_of(name)
            if name not in self._numbers(dates) or repeated or rate:
                raise InputError(f'The sum of "{name}" means nothing. Filter or split by it.')
        return factors

    def _summable(self, dates: Dates) -> list[str]:
        """The likeliest measures, without those that would count a sale more than once."""
        numbers, problem = self._numbers(dates), ""
        for name in [n for n in numbers if n in words.RUNNING or self.order_of(n)]:
            numbers.remove(name)
            if name in words.SALES or name in words.AMOUNT or not numbers:
                what = "a running total" if name in words.RUNNING else "each order's total"
                problem = (
                    f'"{name}" holds {what} on every row, so its sum would count sales more than '
                    f'once. Add a column with each row\'s own amount or, if "{name}" is that, '
                    f'say so with -p measure="{name}".'
                )
        roles = set(map(_role, numbers))
        if problem and not (roles & {"sales", "amount"} or roles >= {"quantity", "price"}):
            raise InputError(problem)
        return self._measures(numbers)

    def _not_numbers(self, column: Profile) -> InputError:
        return InputError(
            f'"{column.name}" cannot be summed, as not all of it is numbers; it has values such as '
            f"{', '.join(column.examples[:3]) or 'empty cells'}. Correct it, or name another "
            "column with -p measure=COLUMN."
        )

    def _numbers(self, dates: Dates) -> list[str]:
        calendar = (words.YEAR, words.QUARTER, words.MONTH, words.WEEK, words.DAY_OF_MONTH)
        numbers = [
            column
            for column in self.filled
            if column.type in ("integer", "decimal")
            and not column.identifier
            and "%" not in column.units
            and column.name not in dates.columns
            and not any(names.is_all_of(column.name) for names in (*calendar, *_groups()))
        ]
        telling = [c for c in numbers if not (_is_code(c) or self._counts_rows(c))]
        return [column.name for column in telling or numbers]

    def _counts_rows(self, column: Profile) -> bool:
        """Such as the row numbers that R and pandas write first."""
        if (
            column.type != "integer"
            or column.min not in ("0", "1")
            or _role(column.name) != "unknown"
        ):
            return False
        rows = int(column.max or 0) - int(column.min) + 1
        return column is self.table.columns[0] and rows == self.table.accounting.used

    def _measures(self, numbers: list[str]) -> list[str]:
        """The likeliest measures; several if they are as likely."""
        roles: dict[str, list[str]] = {}
        for name in numbers:
            roles.setdefault(_role(name), []).append(name)
        if asked := self._asked_for(numbers):
            return _plainest(asked)
        quantities, prices = _plainest(roles.get("quantity", [])), roles.get("price", [])
        sums = [roles.get("sales", []), roles.get("amount", []), _gross_or_net(numbers)]
        # An export has columns for what the business does not use, with a zero in every row.
        used = [[name for name in names if not _is_zero(self.all[name])] for names in sums]
        if totals := next(filter(None, [*used, *sums]), None):
            counted = [n for n in totals if fold(n) == "amount" and self.all[n].type == "integer"]
            if counted and prices and not quantities:
                return [f"{counted[0]} * {prices[0]}", *totals]
            return _plainest(totals)
        doubted = {d.column for d in self.table.doubts if d.kind in ("mixed_types", "ambiguous")}
        for column in self.table.columns:
            if "%" in column.units and _role(column.name) == "amount":
                raise InputError(
                    f'"{column.name}" holds percentages, which cannot be summed. Remove their '
                    "rows, or name another column with -p measure=COLUMN."
                )
            marked = column.type == "text" and _has_figures(column)
            spoilt = column.name in doubted or column not in self.filled or marked
            if spoilt and _role(column.name) in ("sales", "amount", "price"):
                raise self._not_numbers(column)
        if quantities and prices:
            return [f"{quantity} * {price}" for quantity in quantities for price in prices]
        unnamed = roles.get("unknown", [])
        unnamed = [name for name in unnamed if name in words.ACTUAL] or unnamed
        priced = [name for name in unnamed if self.all[name].units]
        if found := priced or quantities or (prices + unnamed) or numbers:
            return found
        raise InputError(
            f"{self.file} has no column of amounts or quantities. Name one with -p measure=COLUMN, "
            f"or count its rows with -p measure={ROWS}."
        )

    def _asked_for(self, numbers: list[str]) -> list[str]:
        """A goal that says "sales" does not choose "Sales" over "Revenue"; "net sales" does."""
        named = [name for name in numbers if name in self.brief.named]
        totals = [name for name in named if _role(name) in ("sales", "amount")]
        if exact := [name for name in totals if fold(name) not in ("sales", "total", "销售")]:
            return [max(exact, key=len)]
        both = re.search(r"\bsales and|\band sales|销售[和与及]|[和与及]销售", fold(self.goal))
        return [] if both or self.goal in words.MONEY else self._other_asked_for(numbers)

    def _other_asked_for(self, numbers: list[str]) -> list[str]:
        named = [
            name for name in numbers if name in self.brief.named and name not in words.NOT_SALES
        ]
        # A discount is more often a rate than an amount, and the goal's subject is its effect.
        return [
            name
            for name in named
            if _role(name) not in ("sales", "amount", "price")
            and not (name in words.DISCOUNT and (len(named) > 1 or self._is_rate(name)))
        ]

    def _is_rate(self, name: str) -> bool:
        fraction = name in words.DISCOUNT and float(self.all[name].max or 0) <= 1
        return fraction or name in words.RATE or _role(name) == "price"

    def volume(self, measure: Factors, dates: Dates) -> str | None:
        """A second measure: one that the goal names too, or a count of goods beside money."""
        if named := [n for n in self._other_asked_for(self._numbers(dates)) if (n,) != measure]:
            return named[0]
        quantities = [name for name in self._numbers(dates) if _role(name) == "quantity"]
        quantities = [name for name in quantities if name not in self.finer_than(measure)]
        if measure and quantities and not (len(measure) == 1 and measure[0] in quantities):
            return next((name for name in quantities if name in measure), quantities[0])
        return None

    def finer_than(self, measure: Factors) -> list[str]:
        """Columns of an order's lines, when only its first line holds the order's amount."""
        if len(measure) != 1 or measure[0] in words.LINE:
            return []
        most = self.all[measure[0]].missing - self.table.accounting.used * _FURTHER_LINES
        return [c.name for c in self.filled if c.name in words.LINE and c.missing < most]

    def metric(self, column: str, given: str | None) -> list[str]:
        """The member to report on, if a column names what each row's value measures."""
        roles = {value: _role(value) for value in self.values_of(column) if value}
        if given:
            if chosen := [value for value in roles if value.casefold() == given.casefold()]:
                return chosen
            raise InputError(f'"{column}" has no "{given}". {suggest(given, roles)}')
        spent = list(filter(words.OUTGOINGS.is_all_of, roles))
        sales = list(filter(words.TOP_LINE.is_all_of, roles)) or [
            value
            for value, role in roles.items()
            if role == "sales" or words.INCOME.is_all_of(value)
        ]
        if not sales or not (spent or {"other", "quantity", "price"} & set(roles.values())):
            return []
        others = [value for value in roles if value not in sales and roles[value] != "sales"]
        asked = [value for value in others if mentions(self.goal, value)]
        options = _plainest(sales) if self.goal in words.MONEY or not asked else asked
        return [self._settle("metric", f'likely measures in "{column}"', options)]

    def passed_over(self, measure: Factors) -> list[str]:
        """Discounts, which a quantity times a price leaves out."""
        numbers = [c.name for c in self.filled if c.type in ("integer", "decimal")]
        return [n for n in numbers if n in words.DISCOUNT and len(measure) > 1 and n not in measure]

    def marked(
        self, is_mark: Callable[[str], bool], under: Words = words.STATUS
    ) -> list[Condition]:
        """Tests for the rows that have such a status."""
        marks = [c for c in self.filled if c.type == "text" and c.name in under]
        found = {
            column.name: [v for v in self.values_of(column.name) if v and is_mark(v)]
            for column in marks
            if (column.distinct or 0) <= _MOST_STATUSES
        }
        return [Condition(column=c, values=tuple(v)) for c, v in found.items() if v]

    def flagged(self, kind: Words) -> list[Condition]:
        """Tests for the rows that say yes in a column such as "Cancelled"."""
        flags = [c for c in self.filled if c.type == "text" and c.name in kind]
        found = {c.name: tuple(filter(words.YES.is_all_of, c.examples)) for c in flags}
        return [Condition(column=name, values=values) for name, values in found.items() if values]

    def dimensions(self, taken: Sequence[str], most: int) -> list[str]:
        if self.brief.by:
            return self.brief.by
        usable = [c for c in self.filled if c.name not in taken and self._divides(c)]
        chosen = [column.name for column in usable if column.name in self.brief.named]
        for family in words.FAMILIES:
            members = [c for c in usable if _family(c.name) is family]
            if members and not any(column.name in chosen for column in members):
                chosen.append(min(members, key=lambda c: _standing(c, family)).name)
        labelled = [n for n in chosen if n in self.brief.named or not self.all[n].identifier]
        chosen = labelled if len(labelled) > 1 else chosen
        unnamed = [c for c in usable if not _family(c.name) and c.name not in chosen]
        few = [c.name for c in unnamed if (c.distinct or 0) <= _FEW_MEMBERS and not c.identifier]
        # "FALSE has the largest rise" tells a reader nothing.
        few = [n for n in few if {e.lower() for e in self.all[n].examples} != {"true", "false"}]
        return [*chosen, *few][:most]

    def labels(self, taken: Sequence[str]) -> list[str]:
        """The other columns of places, products and the like, whose members a goal may name."""
        texts = [c for c in self.filled if c.type == "text" and c.name not in taken]
        return [column.name for column in texts if _family(column.name) and self._divides(column)]

    def _divides(self, column: Profile) -> bool:
        name, distinct = column.name, column.distinct or 0
        calendar = (words.YEAR, words.QUARTER, words.MONTH, words.WEEK, words.DAY_OF_MONTH)
        if any(name in names for names in (*calendar, words.NOT_A_DIMENSION, words.CURRENCY)):
            return False
        coded = column.identifier or any(names.is_all_of(name) for names in _groups())
        labels = column.type == "text" or (column.type == "integer" and coded and _family(name))
        repeats = distinct <= min(_MOST_MEMBERS, self.table.accounting.used * 0.75)
        return bool(labels) and distinct > 1 and repeats


def _groups() -> list[Words]:
    return [group for family in words.FAMILIES for group in family]


def _is_any(name: str, kinds: Sequence[Words]) -> bool:
    return any(name in kind for kind in kinds)


def _is_zero(column: Profile) -> bool:
    return not (float(column.min or 0) or float(column.max or 0))


def _has_figures(column: Profile) -> bool:
    """Such as "120.50 Cr"."""
    return all(re.search(r"\d[.,]\d", cell) for cell in column.examples)


def _gross_or_net(names: list[str]) -> list[str]:
    """Columns called just that. A payment service's net is less its own fee, which is a cost."""
    gross, net = (list(filter(kind.is_all_of, names)) for kind in (words.GROSS, words.NET))
    return (gross or net) if any(name in words.FEE for name in names) else (net or gross)


def _is_code(column: Profile) -> bool:
    """Such as whole numbers under "Sales Order", "Sales Region" or "Sale Year"."""
    name = column.name
    if column.type != "integer" or column.units or name in words.QUANTITY or name in words.AMOUNT:
        return False
    dated = (words.YEAR.ends(name) and _is_year(column)) or any(
        names.ends(name) and _within(column, most) for names, most in _PARTS.values()
    )
    return dated or any(names.ends(name) for names in (words.CODED, *_groups()))


def _family(name: str) -> tuple[Words, ...] | None:
    return next((f for f in words.FAMILIES if any(name in group for group in f)), None)


def _standing(column: Profile, family: tuple[Words, ...]) -> tuple[int, ...]:
    """Lower is better: names before codes, and few members before many."""
    place = next(index for index, group in enumerate(family) if column.name in group)
    distinct = column.distinct or 0
    return column.identifier or column.type != "text", distinct > _FEW_MEMBERS, place, distinct


def _role(name: str) -> str:
    excluded = (words.DISCOUNT, words.PROFIT, words.COST)
    if any(name in names for names in excluded):
        return "other"
    if name in words.NOT_SALES and name not in words.TAX_BASIS:
        return "other"
    if name in words.PRICE:
        return "amount" if name in words.LINE_TOTAL else "price"
    if name in words.QUANTITY:
        return "quantity"
    if fold(name).startswith("unit "):
        return "price"
    return "sales" if name in words.SALES else "amount" if name in words.AMOUNT else "unknown"


def _plainest(names: list[str]) -> list[str]:
    """Of "Sales" and "Sales EUR", the first. Net comes before gross, and actual before others."""
    if any(name in words.NET for name in names):
        names = [name for name in names if name not in words.GROSS] or names
    names = [name for name in names if name in words.ACTUAL] or names
    parts = {name: set(fold(name).split()) for name in names}
    plain = [n for n in names if all(parts[n] < parts[other] for other in names if other != n)]
    return plain or names


def _is_year(column: Profile) -> bool:
    return _numbered(column, 1901, 2199)


def _within(column: Profile, most: int) -> bool:
    return _numbered(column, 1, most)


def _numbered(column: Profile, least: int, most: int) -> bool:
    """Whether it holds whole numbers in this range, perhaps as `Q3`, `FY2024` or `2024年`."""
    cells = [column.min, column.max] if column.type == "integer" else column.examples
    found = [re.fullmatch(r"[^\d-]{0,8}(\d{1,4})\D{0,3}", cell or "") for cell in cells]
    return bool(found) and all(number and least <= int(number[1]) <= most for number in found)
