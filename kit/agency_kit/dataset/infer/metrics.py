"""The metrics that the columns allow."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from agency_kit.dataset import words
from agency_kit.dataset.description import Metric
from agency_kit.dataset.infer.amounts import Amount
from agency_kit.dataset.infer.arithmetic import agree
from agency_kit.dataset.infer.draft import Draft
from agency_kit.dataset.infer.kinds import ADDS_UP, AVERAGED, MONEY, is_yes, number_named
from agency_kit.dataset.infer.measures import ROWS, Measure
from agency_kit.dataset.infer.orders import Orders
from agency_kit.dataset.infer.statuses import RowTest, value_sql
from agency_kit.dataset.infer.subjects import bare, subject
from agency_kit.dataset.infer.times import Time, follows
from agency_kit.dataset.infer.units import unit_of, without_unit
from agency_kit.dataset.profile import Column, Profile
from agency_kit.dataset.sql.expressions import name_sql
from agency_kit.tables.headings import is_east_asian

# The usual name of each kind of column, which is also its role.
_USUAL = {
    "quantity": "units",
    "profit": "profit",
    "cost": "cost",
    "discount": "discount",
    "tax": "tax",
    "shipping": "shipping",
    "planned": "budget",
}
IN_MONEY = (
    *MONEY,
    "profit",
    "cost",
    "discount",
    "tax",
    "shipping",
    "fee",
    "refund",
    "owed",
    "price",
)
_MOST_OF_A_TABLE = 60
_MOST_WAITS = 3


@dataclass
class Metrics:
    draft: Draft
    main: Profile
    measure: Measure
    near: list[Profile]
    """The main table, and the one that holds its orders."""
    times: dict[Profile, Time | None]
    levels: set[Column]
    credits: RowTest | None
    currency: str
    filtered: set[Column]

    def __post_init__(self) -> None:
        self.found = self.draft.description.metrics
        self.of_column: dict[Column, str] = {}
        self.in_money: list[str] = []

    def add(self, name: str, sql: str, reason: str, table: str = "", **fields: Any) -> str:
        for free in (name, f"{table}_{name}", f"{table}_{name}_{len(self.found)}"):
            if free not in self.found:
                self.found[free] = Metric(sql=sql, **fields)
                self.draft.reasons[f"metrics.{free}"] = reason
                return free
        return name

    def find(self, orders: Orders | None) -> None:
        measure = self.measure
        if measure.members and measure.main:
            self._members(measure.main)
        elif measure.main:
            self._main(measure.main)
            if measure.revenue and measure.revenue is not measure.main:
                self._main(measure.revenue)
        self._counts(orders)
        tables = [*self.near, *(t for t in self.draft.profiles if t not in self.near)]
        for table in tables:
            for column in table.of_kind(*ADDS_UP)[:_MOST_OF_A_TABLE]:
                if column not in self.of_column and (column.least or column.most):
                    self._sum(column)
            if table is self.near[-1]:
                self._from_products()
        for table in tables:
            self._others(table)

    def _unit(self, column: Column) -> str | None:
        money = column.kind in (*IN_MONEY, "unit_cost") and column.table in self.near
        main = self.measure.main is not None and column in self.measure.main.columns
        # Of a quantity times a price, only the price is in the amount's unit.
        main = main and not (
            column.kind == "quantity" and self.measure.main and self.measure.main.columns[1:]
        )
        if self.draft.options.unit and (main or money):
            return self.draft.options.unit
        return unit_of(column, self.currency if money or main else "")

    def _signed(self, sql: str, table: Profile) -> str:
        credits = self.credits
        if credits is None or credits.column.table not in (table, *table.ancestors()):
            return sql
        listed = ", ".join(map(value_sql, credits.values))
        return f"case when {credits.column.sql} in ({listed}) then -abs({sql}) else {sql} end"

    def _main(self, amount: Amount) -> None:
        column, single = amount.column, len(amount.columns) == 1
        if amount is not self.measure.revenue and single:
            self.draft.reasons[f"metrics.{self._sum(column)}"] = amount.reason
            return
        stated = single and column.kind in MONEY
        name = "revenue" if amount is self.measure.revenue else words.slug(amount.label)
        title = _own_title(column) if stated else None if name == "revenue" else amount.label
        sql = f"sum({self._signed(amount.sql, amount.table)})"
        fields: dict[str, Any] = {
            "role": name if name == "revenue" else None,
            "unit": self._unit(column),
        }
        self.add(
            name,
            sql,
            amount.reason,
            title=title,
            names=[column.name] * (stated and not words.is_just(column.name, "sales")),
            **fields,
        )
        self.in_money.append(name)
        if stated:
            self.of_column[column] = name
        if column in self.levels:
            self.found[name].over_time = "last"

    def _members(self, amount: Amount) -> None:
        for place, (member, test) in enumerate(self.measure.members.items()):
            kind = "cost" if words.is_just(member, "outgoings") else ""
            kind = number_named(member) if number_named(member) in _USUAL else kind
            sales = not place and not kind and number_named(member) != "count"
            name = "revenue" if sales else _USUAL.get(kind, "")
            role = name if name and name not in self.found else None
            sql = f"sum(case when {test.sql} then {amount.sql} end)"
            unit = self._unit(amount.column) if sales or kind in IN_MONEY else None
            reason = f"{test.column.name} names what each row measures"
            fields: dict[str, Any] = {
                "title": member,
                "names": [member],
                "role": role,
                "unit": unit,
            }
            self.in_money.append(self.add(role or words.slug(member), sql, reason, **fields))
        self.of_column[amount.column] = next(iter(self.found))

    def _sum(self, column: Column) -> str:
        table, heading = column.table, without_unit(column.name)
        usual = (
            _USUAL.get(column.kind, "") if table in self.near or column.kind == "planned" else ""
        )
        alike = [c for c in table.of_kind(column.kind) if c.least or c.most]
        factors = self.measure.main.columns if self.measure.main else []
        # Of "CGST" and "SGST", neither is the tax.
        plain = [column for column in alike if column in factors or len(alike) == 1]
        if usual and not plain:
            plain = [c for c in alike if words.is_just(words.without(c.name, "line_total"), c.kind)]
            plain += alike[: column.kind == "quantity"]
        role = usual if usual and plain[:1] == [column] and usual not in self.found else None
        name, names = role or words.slug(heading), [column.name]
        if not role and (
            name in ("revenue", *_USUAL.values())
            or (table not in self.near and column.kind in MONEY)
        ):
            name, heading = f"{table.name}_{name}", f"{bare(table.title)} {heading}"
            names = [bare(table.title)] * (len(table.of_kind(*MONEY)) == 1 and column.kind in MONEY)
        sql = f"sum({self._signed(column.sql, table) if column.kind != 'planned' else column.sql})"
        title = (
            None
            if words.fold(heading) == words.fold(name) and heading.isascii()
            else readable(heading)
        )
        names = [each for each in names if words.fold(each) not in map(words.fold, (name, heading))]
        name = self.add(
            name, sql, "", table.name, title=title, names=names, role=role, unit=self._unit(column)
        )
        self.of_column[column] = name
        self.in_money += [name] * (column.kind in IN_MONEY or column in factors)
        if column in self.levels:
            self.found[name].over_time = "last"
            self.draft.reasons[f"metrics.{name}"] = "a level, which is not summed over time"
            self.draft.note(f"metrics.{name}", "level", column)
        return name

    def _counts(self, orders: Orders | None) -> None:
        main, header = self.main, self.near[-1]
        counted = any(words.slug(c.name) == "orders" for c in main.of_kind("count"))
        lines_filtered = header is not main and any(c.table is main for c in self.filtered)
        sql = ""
        if header is not main and (subject(header.title) >= 2 or self.measure.revenue):
            own = main.joins.get(header, [])
            sql = _distinct(own, main.name) if lines_filtered and own else _rows(header.name)
        elif orders and (self.measure.revenue or not words.says(orders.key[0].name, "lasting")):
            by_line = any(c.home == main.name for c in self.filtered)
            sql = (
                _rows(orders.table)
                if orders.table and not by_line
                else _distinct(orders.key, main.name)
            )
        elif subject(main.title) == 3 and not words.says(bare(main.title), "line"):
            sql = _rows(main.name)
        if sql and not counted:
            self.add("orders", sql, "each order counts once", role="orders")
        things = [words.stem(bare(main.title)), *(words.stem(c.name) for c in main.key[:1])]
        names = [
            t
            for t in dict.fromkeys(things)
            if t and not words.says(t, "order", "sale", "sales", "period")
        ]
        self.add(ROWS, _rows(main.name), "", role=ROWS, names=names * (not self.measure.main))
        for role in ("customer", "product"):
            column = self._identifying(role)
            listed = any(words.says(bare(t.title), role) for t in main.ancestors())
            taken = any(
                words.slug(c.name) == f"{role}s" for t in self.near for c in t.of_kind("count")
            )
            if column and not taken and not (listed and role == "product"):
                reason = f"each {role} that has a row counts once"
                self.add(f"{role}s", f"count(distinct {column.sql})", reason, role=f"{role}s")

    def _identifying(self, role: str) -> Column | None:
        found = [
            column
            for table in self.near
            for column in table.of_kind("identifier", "category", "personal")
            if column.distinct > 1
            if words.is_just(
                words.without(column.name, "code", "label", "padding") or column.name, role
            )
            or words.is_just(words.stem(column.name), role)
            or words.is_just(column.name, role)
        ]
        return min(found, key=lambda c: (c.kind != "identifier", c.missing > 0.5), default=None)

    def _from_products(self) -> None:
        """Costs and discounts that are given for each unit."""
        main, revenue = self.main, self.measure.revenue
        quantity = next((c for c, name in self.of_column.items() if name == "units"), None)
        costs = [c for table in (main, *main.ancestors()) for c in table.of_kind("unit_cost")]
        costs = [column for column in costs if not (revenue and column in revenue.columns)]
        unit = self.found["revenue"].unit if "revenue" in self.found else None
        if revenue and quantity and costs and "cost" not in self.found and quantity.table is main:
            sql = self._signed(f"{quantity.sql} * {costs[0].sql}", main)
            self.add(
                "cost",
                f"sum({sql})",
                "a quantity times a cost for each unit",
                role="cost",
                unit=unit,
            )
            self.in_money.append("cost")
        rates = [c for c in main.of_kind("discount_rate") if c.most > 0]
        if (
            revenue
            and rates
            and "discount" not in self.found
            and (sql := self._discount(revenue, rates[0]))
        ):
            # Only a discount that revenue is net of has the role.
            prices, counts = main.of_kind("price"), main.of_kind("quantity")
            gross = any(
                agree(q.numbers * p.numbers, revenue.values) for q in counts for p in prices
            )
            role = None if gross else "discount"
            self.add("discount", f"sum({sql})", "the discount in money", role=role, unit=unit)
            self.in_money.append("discount")
        levels = [column for column in main.columns if column in self.levels]
        if levels and (price := next(iter(costs or main.of_kind("price")), None)):
            sql, reason = f"sum({levels[0].sql} * {price.sql})", f"at {price.name}"
            self.add("stock_value", sql, reason, over_time="last", unit=unit_of(price))

    def _discount(self, revenue: Amount, rate: Column) -> str:
        share = f"{rate.sql} / 100" if rate.most > 1 or "%" in rate.units else rate.sql
        quantities, prices = self.main.of_kind("quantity"), self.main.of_kind("price")
        if revenue.discount:
            return f"{' * '.join(column.sql for column in revenue.columns)} - ({revenue.sql})"
        if rate.least >= 0.5:
            return ""
        if quantities and len(prices) == 1:
            return f"{quantities[0].sql} * {prices[0].sql} * {share}"
        return "" if prices else f"{revenue.sql} * {share} / nullif(1 - {share}, 0)"

    def _others(self, table: Profile) -> None:
        counted = table is self.main or (table is self.near[-1] and "orders" in self.found)
        if not (
            counted or table.of_kind("planned") or any(c.kind == "category" for c in table.key)
        ):
            name = (
                table.name
                if table.name.endswith("s") or not table.name.isascii()
                else f"{table.name}s"
            )
            money = any(column in self.of_column for column in table.of_kind(*MONEY, "planned"))
            name = f"{name}_count" if money else f"all_{name}" if name in self.found else name
            self.add(name, _rows(table.name), "", table.name)
        for column in table.of_kind(*AVERAGED)[:_MOST_OF_A_TABLE]:
            heading = without_unit(column.name)
            name = f"平均{heading}" if is_east_asian(heading) else f"average_{words.slug(heading)}"
            name = words.slug(heading if words.says(heading, "average") else name)
            unit = "%" if column.kind == "discount_rate" and column.most <= 1 else None
            unit = unit or (self._unit(column) if "%" not in column.units else None)
            sql = f"avg({column.sql})"
            self.add(
                name, sql, "its sum would mean nothing", table.name, names=[column.name], unit=unit
            )
        for column in table.of_kind("flag")[:_MOST_OF_A_TABLE]:
            yes = ", ".join(value_sql(value) for value in column.counts if is_yes(value))
            if yes and column.distinct + bool(column.missing) > 1 and column not in self.filtered:
                sql = f"avg(case when {column.sql} in ({yes}) then 1 else 0 end)"
                name = f"{words.slug(column.name).removeprefix('is_')}_rate"
                self.add(name, sql, "the share of rows that say yes", table.name, unit="%")
        self._waits(table)

    def _waits(self, table: Profile) -> None:
        time = self.times[table]
        if time is None or not (start := time.columns[0]).is_time or table not in self.near:
            return
        later = [c for c in table.of_kind("time")[:12] if c is not start and follows(c, start)]
        later.sort(key=lambda column: not words.says(column.name, "done"))
        for end in [column for column in later if column not in self.filtered][:_MOST_WAITS]:
            sql = f"avg(date_diff('day', {start.sql}, {end.sql}))"
            if start.type == end.type == "timestamp":
                sql = f"avg(date_diff('second', {start.sql}, {end.sql})) / 86400"
            name = f"days_to_{words.slug(words.without(end.name, 'date') or end.name)}"
            title = f"{start.name}到{end.name}的平均天数" if is_east_asian(end.name) else None
            self.add(
                name,
                sql,
                f"{end.name} always follows {start.name}",
                table.name,
                unit="days",
                title=title,
            )


def _own_title(column: Column) -> str | None:
    """None for a plain amount, which is called sales. "Net revenue" says more than that."""
    heading = without_unit(column.name)
    if is_east_asian(heading):
        return heading
    telling = words.says(heading, "telling") or subject(column.table.title) < 0
    return readable(heading) if telling else None


def readable(heading: str) -> str:
    """`net_revenue` and `NetRevenue` as words. What a person wrote stays."""
    coded = heading.isascii() and (" " not in heading or heading.islower())
    return (
        words.fold(heading).capitalize()
        if coded and "-" not in heading and not heading[:4].isupper()
        else heading
    )


def _rows(table: str) -> str:
    return f"count({name_sql(table)}.*)"


def _distinct(columns: list[Column], table: str) -> str:
    cells = ", ".join(f"{name_sql(table)}.{name_sql(column.name)}" for column in columns)
    return f"count(distinct {cells})"


def add_derived(draft: Draft) -> None:
    """Those that follow from other metrics, whether inferred or given."""
    metrics = draft.description.metrics
    if "revenue" not in metrics or metrics["revenue"].over_time:
        return
    for name, sql, needs in (
        ("average_order_value", "revenue / orders", "orders"),
        ("profit", "revenue - cost", "cost"),
        ("cost", "revenue - profit", "profit"),
        ("margin", "profit / revenue", "profit"),
    ):
        if needs in metrics and name not in metrics:
            unit = "%" if name == "margin" else metrics["revenue"].unit
            metrics[name] = Metric(sql=sql, role=name, unit=unit)
