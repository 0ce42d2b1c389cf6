"""Which columns hold the amounts to add up."""

import re
from collections.abc import Callable

from agency import InputError
from agency.errors import suggest
from agency_kit.facts import Dates
from agency_kit.tables import Profile
from agency_teams.sales import vocabulary as words
from agency_teams.sales.brief import mentions
from agency_teams.sales.columns import Columns, dimension_words, family_of, plainest
from agency_teams.sales.dating import is_date_part
from agency_teams.sales.vocabulary import fold

Factors = tuple[str, ...]

ROWS = "rows"

_FURTHER_LINES = 0.05  # of all rows


class Measures:
    def __init__(self, columns: Columns, order_of: Callable[[str], str | None]) -> None:
        """`order_of` gives the column of orders, for a column that repeats each order's total."""
        self.columns, self.file, self.order_of = columns, columns.file, order_of

    def measure(self, given: str | None, dates: Dates) -> Factors:
        """The columns whose product is summed. None means that rows are counted."""
        given = given or self.columns.settle("measure", "possible measures", self._summable(dates))
        if given.casefold() == ROWS and not any(
            name.casefold() == ROWS for name in self.columns.all
        ):
            return ()
        factors = self.columns.listed(given, "[*×]", "measure")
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
        running = any(name in words.RUNNING for name in self.columns.all)
        only_prices = "price" in roles and not roles & {"sales", "amount", "quantity"}
        if problem and only_prices and not running:
            # Each of an order's lines is one item.
            return [name for name in numbers if _role(name) == "price"]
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
            for column in self.columns.filled
            if column.type in ("integer", "decimal")
            and not column.identifier
            and "%" not in column.units
            and column.name not in dates.columns
            and not any(names.is_all_of(column.name) for names in (*calendar, *dimension_words()))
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
        return (
            column is self.columns.table.columns[0] and rows == self.columns.table.accounting.used
        )

    def _measures(self, numbers: list[str]) -> list[str]:
        """The likeliest measures; several if they are as likely."""
        roles: dict[str, list[str]] = {}
        for name in numbers:
            roles.setdefault(_role(name), []).append(name)
        if asked := self._asked_for(numbers):
            return plainest(asked)
        quantities, prices = plainest(roles.get("quantity", [])), roles.get("price", [])
        sums = [roles.get("sales", []), roles.get("amount", []), _gross_or_net(numbers)]
        # An export has columns for what the business does not use, with a zero in every row.
        used = [[name for name in names if not _is_zero(self.columns.all[name])] for names in sums]
        if totals := next(filter(None, [*used, *sums]), None):
            counted = [
                n for n in totals if fold(n) == "amount" and self.columns.all[n].type == "integer"
            ]
            if counted and prices and not quantities:
                return [f"{counted[0]} * {prices[0]}", *totals]
            # Beside a total, "gross income" is what is left of it after costs.
            return plainest([name for name in totals if "income" not in fold(name)] or totals)
        doubted = {
            d.column for d in self.columns.table.doubts if d.kind in ("mixed_types", "ambiguous")
        }
        for column in self.columns.table.columns:
            if "%" in column.units and _role(column.name) == "amount":
                raise InputError(
                    f'"{column.name}" holds percentages, which cannot be summed. Remove their '
                    "rows, or name another column with -p measure=COLUMN."
                )
            marked = column.type == "text" and _has_figures(column)
            spoilt = column.name in doubted or column not in self.columns.filled or marked
            if spoilt and _role(column.name) in ("sales", "amount", "price"):
                raise self._not_numbers(column)
        if quantities and prices:
            return [f"{quantity} * {price}" for quantity in quantities for price in prices]
        unnamed = roles.get("unknown", [])
        unnamed = [name for name in unnamed if name in words.ACTUAL] or unnamed
        priced = [name for name in unnamed if self.columns.all[name].units]
        if found := priced or quantities or (prices + unnamed) or numbers:
            return found
        raise InputError(
            f"{self.file} has no column of amounts or quantities. Name one with -p measure=COLUMN, "
            f"or count its rows with -p measure={ROWS}."
        )

    def _asked_for(self, numbers: list[str]) -> list[str]:
        """A goal that says "sales" does not choose "Sales" over "Revenue"; "net sales" does."""
        named = [name for name in numbers if name in self.columns.brief.named]
        totals = [name for name in named if _role(name) in ("sales", "amount")]
        if exact := [name for name in totals if fold(name) not in ("sales", "total", "销售")]:
            return [max(exact, key=len)]
        both = re.search(
            r"\bsales and|\band sales|销售[和与及]|[和与及]销售", fold(self.columns.goal)
        )
        return [] if both or self.columns.goal in words.MONEY else self._other_asked_for(numbers)

    def _other_asked_for(self, numbers: list[str]) -> list[str]:
        named = [
            name
            for name in numbers
            if name in self.columns.brief.named and name not in words.NOT_SALES
        ]
        # A discount is more often a rate than an amount, and the goal's subject is its effect.
        return [
            name
            for name in named
            if _role(name) not in ("sales", "amount", "price")
            and not (name in words.DISCOUNT and (len(named) > 1 or self._is_rate(name)))
        ]

    def _is_rate(self, name: str) -> bool:
        fraction = name in words.DISCOUNT and float(self.columns.all[name].max or 0) <= 1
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
        most = (
            self.columns.all[measure[0]].missing
            - self.columns.table.accounting.used * _FURTHER_LINES
        )
        return [c.name for c in self.columns.filled if c.name in words.LINE and c.missing < most]

    def metric(self, column: str, given: str | None) -> list[str]:
        """The member to report on, if a column names what each row's value measures."""
        roles = {value: _role(value) for value in self.columns.values_of(column) if value}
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
        # Products and customers have names such as "Sales Kit" and "Profit" too.
        plain = any(map(_is_plain_sales, sales)) and any(map(_is_plain_other, roles))
        if family_of(column) and not plain and all(map(words.EVERYDAY.is_all_of, spent)):
            return []
        others = [value for value in roles if value not in sales and roles[value] != "sales"]
        asked = [value for value in others if mentions(self.columns.goal, value)]
        options = plainest(sales) if self.columns.goal in words.MONEY or not asked else asked
        return [self.columns.settle("metric", f'likely measures in "{column}"', options)]

    def passed_over(self, measure: Factors) -> list[str]:
        """Discounts, which a quantity times a price leaves out."""
        numbers = [c.name for c in self.columns.filled if c.type in ("integer", "decimal")]
        return [n for n in numbers if n in words.DISCOUNT and len(measure) > 1 and n not in measure]


def _is_plain_sales(name: str) -> bool:
    bare = re.sub(r"^(net|gross) |(?<=销售)(额|收入)$", "", fold(name))
    kinds = (words.SALES, words.MONEY, words.INCOME, words.TOP_LINE)
    return any(kind.is_all_of(bare) for kind in kinds) or name.endswith("业务收入")


def _is_plain_other(name: str) -> bool:
    kinds = (words.OUTGOINGS, words.QUANTITY, words.NOT_SALES, words.DISCOUNT)
    return any(kind.is_all_of(name) for kind in kinds)


def _is_zero(column: Profile) -> bool:
    return not (float(column.min or 0) or float(column.max or 0))


def _has_figures(column: Profile) -> bool:
    """Such as "120.50 Cr"."""
    return all(re.search(r"^[^:]*\d[.,]\d", cell) for cell in column.examples)


def _gross_or_net(names: list[str]) -> list[str]:
    """Columns called just that. A payment service's net is less its own fee, which is a cost."""
    gross, net = (list(filter(kind.is_all_of, names)) for kind in (words.GROSS, words.NET))
    return (gross or net) if any(name in words.FEE for name in names) else (net or gross)


def _is_code(column: Profile) -> bool:
    """Such as whole numbers under "Sales Order", "Sales Region" or "Sale Year"."""
    name = column.name
    if column.type != "integer" or column.units or name in words.QUANTITY or name in words.AMOUNT:
        return False
    return is_date_part(column) or any(
        names.ends(name) for names in (words.CODED, *dimension_words())
    )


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
    if words.COUNTED.is_all_of(fold(name).removeprefix("total ")):
        return "unknown"
    return "sales" if name in words.SALES else "amount" if name in words.AMOUNT else "unknown"
