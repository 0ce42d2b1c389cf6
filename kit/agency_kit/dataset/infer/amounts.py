"""Which columns hold the money that a table's rows brought in."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy

from agency_kit.dataset import words
from agency_kit.dataset.infer.arithmetic import Arithmetic, agree
from agency_kit.dataset.infer.kinds import MONEY
from agency_kit.dataset.infer.units import currency_column, currency_in
from agency_kit.dataset.infer.vendors import first_of, vendor_of
from agency_kit.dataset.profile import Column, Profile
from agency_kit.dataset.sql.expressions import column_sql

if TYPE_CHECKING:
    from numpy.typing import NDArray

STATED, COMPUTED, PRICE_ALONE = 3, 2, 1


@dataclass
class Amount:
    """A value of each row of `table`. `label` is how a user would name it in -p measure."""

    table: Profile
    columns: list[Column]
    sql: str
    values: NDArray[Any]
    reason: str
    strength: int = STATED
    discount: Column | None = None
    label: str = ""

    def __post_init__(self) -> None:
        self.label = self.label or " * ".join(column.name for column in self.columns)

    @property
    def column(self) -> Column:
        """The one whose name and unit it takes."""
        return self.columns[-1]

    @property
    def home(self) -> str:
        return self.table.name if len(self.columns) > 1 else self.column.owner or self.table.name


def of_column(column: Column, reason: str) -> Amount:
    return Amount(column.table, [column], column.sql, column.numbers, reason)


def of_product(table: Profile, factors: list[Column], reason: str) -> Amount:
    values = numpy.prod([joined(table, factor) for factor in factors], axis=0)
    return Amount(table, factors, " * ".join(f.sql for f in factors), values, reason, COMPUTED)


def of_sum(table: Profile, parts: list[Column], reason: str) -> Amount:
    values = numpy.nansum([joined(table, part) for part in parts], axis=0)
    sql = " + ".join(f"coalesce({part.sql}, 0)" for part in parts)
    return Amount(table, parts, sql, values, reason, label=" + ".join(part.name for part in parts))


def joined(table: Profile, column: Column) -> NDArray[Any]:
    """A column of a table that this one reaches, for each of this one's sampled rows."""
    if column.table is table:
        return column.numbers
    parent = next(p for p in table.joins if p is column.table or column.table in p.ancestors())
    theirs = dict(zip(_keys(parent.key), joined(parent, column), strict=True))
    return numpy.array([theirs.get(key, numpy.nan) for key in _keys(table.joins[parent])])


def _keys(columns: list[Column]) -> list[tuple[str, ...]]:
    return list(zip(*(map(str, column.values) for column in columns), strict=True))


def find_amounts(table: Profile, arithmetic: Arithmetic) -> list[Amount]:
    """The likeliest; several if they are as likely and differ, and none if it has no money."""
    vendor = vendor_of(table)
    if (column := first_of(table, *vendor.amount)) and column.is_number:
        return [of_column(column, vendor.reason)]
    _correct_kinds(table, arithmetic)
    money = [column for column in table.of_kind(*MONEY) if column.least or column.most]
    own = [column for column in money if not column.owner]
    prices = _prices(table)
    if own and not _are_other_than_sales(own, prices, table):
        return _stated(own, arithmetic)
    if prices and (quantities := _narrowed(table.of_kind("quantity"), _QUANTITY_RULES)):
        return [_computed(table, q, price) for q in quantities for price in prices]
    if money or (money := table.of_kind(*MONEY)):
        return _stated(money, arithmetic)
    if priced := [c for c in table.of_kind("unknown") if currency_in(c)]:
        return _stated(priced, arithmetic)
    dated = any(each.of_kind("time", "calendar") for each in (table, *table.ancestors()))
    alone = dated and not table.of_kind("level", "running")
    return [_price_alone(table, price) for price in prices] if alone else []


def _correct_kinds(table: Profile, arithmetic: Arithmetic) -> None:
    prices, quantities = table.of_kind("price"), table.of_kind("quantity")
    for column in table.of_kind(*MONEY) if prices and not quantities else ():
        # Small whole numbers under "Amount", beside a price, say how many.
        small = column.type == "integer" and 0 < column.most < 100 and not column.units
        if small and column.median < prices[0].median and not arithmetic.product_of(column):
            column.kind = "quantity"
    if (len(prices) == 1 and quantities and not table.of_kind(*MONEY)) and (
        not words.says(prices[0].name, "unit") and _grows_with(prices[0], quantities[0])
    ):
        prices[0].kind = "amount"


def _grows_with(price: Column, quantity: Column) -> bool:
    """Whether a product's price is steadier once it is divided by the quantity."""
    table = price.table
    for product in table.of_kind("category", "identifier"):
        if product.distinct * 3 <= product.filled:
            rows = [
                r for r in zip(product.values, price.values, quantity.values, strict=True) if all(r)
            ]
            whole = len({(name, value) for name, value, _ in rows})
            each = len({(name, round(value / count, 2)) for name, value, count in rows})
            if each * 1.5 <= whole and each <= 1.5 * product.distinct:
                return True
    return False


def _are_other_than_sales(money: list[Column], prices: list[Column], table: Profile) -> bool:
    """A payment beside a quantity and a price settles the sale, and is not its value."""
    paid = all(words.says(c.name, "paid_date") and not words.says(c.name, "actual") for c in money)
    return paid and bool(prices and table.of_kind("quantity")) and money[0].missing > 0


Rule = Callable[[Column], bool]


def _says(*concepts: str) -> Rule:
    return lambda column: words.says(column.name, *concepts)


def _lacks(*concepts: str) -> Rule:
    return lambda column: not words.says(column.name, *concepts)


def _one_currency(column: Column) -> bool:
    currency = currency_column(column)
    return currency is None or currency.distinct <= 1


_FILLED: Rule = lambda column: column.missing < 0.5 or bool(column.owner)  # noqa: E731
_QUANTITY_RULES = (
    _FILLED,
    _lacks("physical", "duration"),
    lambda column: column.type == "integer",
    _says("order", "sale_date", "invoice"),
    lambda column: words.fold(column.name).startswith(("q", "unit")),
)
_PRICE_RULES = (_FILLED, _lacks("list_price"), _says("selling"), _lacks("gross"), _says("unit"))
_MONEY_RULES = (
    _FILLED,
    _one_currency,
    lambda column: column.kind == "sales",
    _says("actual"),
    _lacks("paid_date"),
    _lacks("subtotal"),
    _lacks("gross"),
    _says("net"),
    _lacks("list_price"),
)


def _narrowed(columns: list[Column], rules: tuple[Rule, ...]) -> list[Column]:
    """Each rule in turn keeps those that pass it, if any do. Columns that agree are one."""
    columns = [column for column in columns if column.least or column.most] or columns
    for rule in rules:
        columns = [column for column in columns if rule(column)] or columns
    parts = {column: set(words.fold(column.name).split()) for column in columns}
    columns = [
        c for c in columns if all(parts[c] < parts[other] for other in columns if other is not c)
    ] or columns
    distinct: list[Column] = []
    for column in columns:
        if not any(c.table is column.table and agree(c.numbers, column.numbers) for c in distinct):
            distinct.append(column)
    return distinct


def _stated(money: list[Column], arithmetic: Arithmetic) -> list[Amount]:
    table = money[0].table
    if whole := _sum_of_the_others(money):
        return [of_column(whole, "it is the sum of the other amounts")]
    # A payment service's net is less its own fee, which is a cost and no discount.
    if table.of_kind("fee") and (gross := [c for c in money if words.is_just(c.name, "gross")]):
        money = gross
    discounted = [p.result for p in arithmetic.products if p.discount and p.result in money]
    for each in arithmetic.sums:
        if any(part.kind == "discount" for part in each.parts):
            discounted += [part for part in each.parts if part in money and each.result in money]
    named = [column for column in money if column.kind == "sales"]
    chosen = _narrowed([c for c in discounted if c in named or not named] or money, _MONEY_RULES)
    # Amounts that differ by a fixed factor or by a tax are one sale, stated in two ways.
    taxed = {
        each.result
        for each in arithmetic.sums
        if all(p in chosen or p.kind in ("tax", "shipping", "fee") for p in each.parts)
    }
    chosen = [column for column in chosen if column not in taxed] or chosen
    chosen = [column for column in chosen if arithmetic.product_of(column)] or chosen
    chosen = [c for c in chosen if c is chosen[0] or not _proportional(c, chosen[0])]
    return [of_column(column, _reason(column, arithmetic)) for column in chosen]


def _sum_of_the_others(money: list[Column]) -> Column | None:
    whole = max(money, key=lambda column: numpy.nansum(column.numbers))
    parts = [c for c in money if c is not whole and not words.says(c.name, "subtotal", "net")]
    if len(parts) < 2 or len(parts) < len(money) - 1:
        return None
    gap = abs(numpy.nansum([c.numbers for c in parts], axis=0) - numpy.nan_to_num(whole.numbers))
    return whole if (gap <= 0.0101 * len(parts)).mean() >= 0.95 else None


def _proportional(one: Column, other: Column) -> bool:
    """As with a fixed tax or exchange rate. It takes varied amounts to show."""
    rows = (numpy.nan_to_num(one.numbers) != 0) & (numpy.nan_to_num(other.numbers) != 0)
    if other.distinct < 10 or not rows.any():
        return False
    ratio = numpy.median(one.numbers[rows] / other.numbers[rows])
    return bool(
        (abs(one.numbers[rows] - ratio * other.numbers[rows]) <= 0.011 * max(ratio, 1)).all()
    )


def _reason(column: Column, arithmetic: Arithmetic) -> str:
    if product := arithmetic.product_of(column):
        less = f", less {product.discount.name}" if product.discount else ""
        return f"{column.name} is {product.quantity.name} times {product.price.name}{less}"
    return f"{column.name} is named as an amount"


def _prices(table: Profile) -> list[Column]:
    for each in (table, *table.ancestors()):
        if prices := _narrowed(each.of_kind("price"), _PRICE_RULES):
            return prices
    # With no other, the price of a purchase is no cost beside it.
    bought = [column for column in table.of_kind("unit_cost") if words.says(column.name, "price")]
    return bought[:1] if not table.of_kind("level") else []


def _computed(table: Profile, quantity: Column, price: Column) -> Amount:
    amount = of_product(table, [quantity, price], "a quantity times a price")
    amount.strength = COMPUTED if price.table is table else PRICE_ALONE
    offs = [c for c in table.of_kind("discount_rate", "discount") if c.most > 0 and not c.owner]
    cheaper = [other for other in table.of_kind("price") if other.median > price.median]
    if not offs or (cheaper and words.says(price.name, "selling")):
        return amount
    off, gross = offs[0], amount.sql
    cell = f"coalesce({off.sql}, 0)" if off.missing else off.sql
    values = numpy.nan_to_num(off.numbers)
    if off.kind == "discount":
        amount.sql, amount.values = f"{gross} - {cell}", amount.values - values
    elif off.least >= 0.5 and off.most <= 1:
        # Chinese shops write the share that is paid: 0.85 for 15% off.
        amount.sql = f"{gross} * coalesce({off.sql}, 1)"
        amount.values = amount.values * numpy.nan_to_num(off.numbers, nan=1)
    else:
        whole = 100 if off.most > 1 or "%" in off.units else 1
        amount.sql = f"{gross} * (1 - {cell}{' / 100' * (whole > 1)})"
        amount.values = amount.values * (1 - values / whole)
    amount.discount, amount.reason = off, f"{amount.reason}, less the discount"
    return amount


def _price_alone(table: Profile, price: Column) -> Amount:
    amount = of_product(table, [price], "a price with no quantity beside it")
    amount.strength = PRICE_ALONE
    if price.table is not table:
        # The test makes it a value of each row here, and not of each row of the price list.
        own = next(c for p, c in table.joins.items() if price.table in (p, *p.ancestors()))[0]
        amount.sql = (
            f"case when {column_sql(table.name, own.name)} is not null then {price.sql} end"
        )
    return amount
