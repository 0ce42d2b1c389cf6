"""What belongs to an order and not to its lines, from what is constant within a group of rows.

A flat export that repeats an order's total becomes two tables over one source.
"""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from agency_kit.dataset import words
from agency_kit.dataset.description import TableDescription
from agency_kit.dataset.infer.arithmetic import Arithmetic
from agency_kit.dataset.infer.draft import GIVEN, Draft
from agency_kit.dataset.infer.joins import columns_named
from agency_kit.dataset.infer.kinds import MONEY
from agency_kit.dataset.infer.subjects import bare, names_order, subject
from agency_kit.dataset.infer.vendors import first_of, vendor_of
from agency_kit.dataset.models import Doubt
from agency_kit.dataset.profile import Column, Profile

NONE = "none"

_OF_AN_ORDER = (*MONEY, "tax", "shipping", "fee", "discount", "refund", "profit", "cost", "unknown")
_ALIKE = 0.95
_FEWEST_ORDERS = 3
_CHANCE = 1e-4
_MOST_TRIED = 8
_MOST_DATES = 8

Groups = list[list[int]]


@dataclass
class Orders:
    key: list[Column]
    table: str = ""
    """The grouped table, if there is one."""


def find_orders(draft: Draft, table: Profile, arithmetic: Arithmetic) -> Orders | None:
    given = _given(draft, table)
    chosen = (draft.options.order_id or "").strip()
    if chosen.casefold() == NONE and not given:
        return None
    named = given[1] if given else _named_key(table, chosen)
    for key in [named] * bool(named) + ([] if given or chosen else _unnamed_keys(table, named)):
        groups = _groups(table, key)
        # What the user's own metric sums on each row is each row's own.
        summed = " ".join(metric.sql for metric in draft.given.metrics.values())
        totals = [column for column in table.of_kind(*_OF_AN_ORDER) if column is not key[0]]
        totals = [column for column in totals if f"sum({column.sql})" not in summed]
        sure = bool(given or chosen)
        repeated = [c for c in totals if _repeats(c, groups, arithmetic, named=key is named)]
        if key is not named and not _are_orders(groups, repeated):
            continue
        if repeated and not sure and not _lines_differ(table, groups):
            _doubt(draft, key[0], repeated[0])
            break
        sparse = [c for c in table.columns if key is named and _on_one_line(c, groups)]
        if given or repeated or any(c.kind in (*MONEY, "time") for c in sparse):
            name = given[0] if given else _free_name(draft)
            return _group(draft, table, name, key, groups, repeated, sparse)
    return Orders(named) if named else None


def is_of_whole_orders(table: Profile, key: list[str], passes: list[bool]) -> bool:
    """Whether a test keeps all of each order's lines, or none."""
    groups = _groups(table, columns_named(table, key, ""))
    return all(len({passes[row] for row in group}) == 1 for group in groups)


def _given(draft: Draft, table: Profile) -> tuple[str, list[Column]] | None:
    for name, grouped in draft.grouped.items():
        if grouped is table and name in draft.given.tables:
            return name, columns_named(table, draft.given.tables[name].key, f"tables.{name}.key")
    return None


def _named_key(table: Profile, chosen: str) -> list[Column]:
    if column := table.column(chosen) or first_of(table, vendor_of(table).order):
        return [column]
    # Orders may share an invoice, so in a table of orders only an order's number groups rows.
    own = 0 if words.says(bare(table.title), "line") or not table.key else subject(table.title)
    keys = [
        column
        for column in table.of_kind("identifier", "category")
        if names_order(column.name) and subject(column.name) >= min(own, 3) and column.missing < 0.5
        if column.kind == "identifier" or all(any(map(str.isdigit, str(v))) for v in column.counts)
    ]
    keys.sort(key=lambda column: (-subject(column.name), column in table.key, len(column.name)))
    hashed = (c for c in table.of_kind("identifier", "category") if _is_hashed(c))
    return keys[:1] or list(hashed)[:1]


def _is_hashed(column: Column) -> bool:
    return all(str(value).startswith("#") and str(value)[-1].isdigit() for value in column.counts)


def _unnamed_keys(table: Profile, named: list[Column]) -> list[list[Column]]:
    """Codes and times that a few rows share. Coarser ones come first, as an order is to a line."""
    if named:
        return []
    keys = [
        column
        for column in table.of_kind("identifier", "category", "time", "unknown")
        if column.type not in ("date", "decimal") and not column.missing
        if max(_FEWEST_ORDERS, column.filled / 25) <= column.distinct < column.filled
    ]
    keys.sort(key=lambda column: (column.is_time, column.distinct))
    found = [[column] for column in keys[:_MOST_TRIED]]
    days = [column for column in table.of_kind("time") if column.type == "date"][:1]
    found += [[day, clock] for day in days for clock in table.of_kind("clock")[:1]]
    customers = [
        c for c in table.of_kind("identifier", "category") if words.says(c.name, "customer")
    ]
    return found + [[day, customer] for day in days for customer in customers[:1]]


def _groups(table: Profile, key: list[Column]) -> Groups:
    """The sampled rows of each key that has several. Rows that are equal count as one."""
    rows: dict[Any, dict[Any, int]] = defaultdict(dict)
    keys = zip(*(column.values for column in key), strict=True)
    whole = zip(*(column.values for column in table.columns), strict=True)
    for number, (value, row) in enumerate(zip(keys, whole, strict=True)):
        if None not in value:
            rows[value].setdefault(row, number)
    return [list(group.values()) for group in rows.values() if len(group) > 1]


def _held(column: Column, group: list[int]) -> list[Any]:
    return [value for row in group if (value := column.values[row]) is not None]


def _is_constant(column: Column, groups: Groups) -> bool:
    return all(len(set(_held(column, group))) <= 1 for group in groups)


def _on_one_line(column: Column, groups: Groups) -> bool:
    """As when an export writes an order's own cells on its first line only."""
    later = any(_held(column, group[1:]) for group in groups)
    return not later and any(_held(column, group) for group in groups)


def _are_orders(groups: Groups, repeated: list[Column]) -> bool:
    """With no name to go by: their lines differ, and so do their totals."""
    totals = [column for column in repeated if column.kind in (*MONEY, "unknown")]
    if not totals or not _lines_differ(totals[0].table, groups):
        return False
    return 2 * len({totals[0].values[group[0]] for group in groups}) >= min(len(groups), 100)


def _same_day(table: Profile, group: list[int]) -> bool:
    """Instalments of one invoice, or sales of one article, are equal too, but on different days."""
    days = (
        {v.date() if isinstance(v, datetime) else v for v in _held(column, group)}
        for column in table.of_kind("time")[:_MOST_DATES]
    )
    return min(map(len, days), default=1) <= 1


def _repeats(column: Column, groups: Groups, arithmetic: Arithmetic, *, named: bool) -> bool:
    if arithmetic.product_of(column) and not _is_constant(column, groups):
        return False
    several = [(g, held) for g in groups if len(held := [v for v in _held(column, g) if v]) > 1]
    alike = [held for g, held in several if len(set(held)) == 1 and _same_day(column.table, g)]
    if len(alike) < max(2, _ALIKE * len(several)) or arithmetic.product_of(column):
        return False
    if words.says(column.name, "line") and not words.says(column.name, "order"):
        return False
    whole = words.says(column.name, "order", "sale") and column.kind == "amount"
    if named and len(alike) >= _FEWEST_ORDERS and (whole or words.is_just(column.name, "total")):
        return True
    # A shop with a few flat prices has equal lines too.
    collision = sum((n / column.filled) ** 2 for n in column.counts.values())
    by_chance = math.log(collision) * sum(len(held) - 1 for held in alike) > math.log(_CHANCE)
    return not by_chance and not _follows_another(column, groups)


def _follows_another(column: Column, groups: Groups) -> bool:
    """Whether a product or a kind of ticket fixes it, as it does a price."""
    return any(
        len(set(zip(other.values, column.values, strict=True))) <= other.distinct + 1
        for other in column.table.of_kind("category", "identifier")
        if other.distinct * 4 <= len(groups) and _is_constant(other, groups)
    )


def _lines_differ(table: Profile, groups: Groups) -> bool:
    """In more than a number of their own, as two seats at one price do."""
    own = [c for c in table.columns if c.distinct < c.filled and c.kind not in ("time", "flag")]
    return any(not _is_constant(column, groups) for column in own)


def _doubt(draft: Draft, key: Column, total: Column) -> None:
    question = (
        f'Rows with the same "{key.name}" have the same "{total.name}". Is that one total for '
        f"each {key.name}, or (none) an amount of each row?"
    )
    doubt = Doubt(key="order_id", question=question, options=[key.name, NONE], metrics=["revenue"])
    draft.doubts.append(("metrics.revenue", doubt))


def _free_name(draft: Draft) -> str:
    taken = draft.description.tables
    return next(n for n in ("orders", "order_totals", f"orders_{len(taken)}") if n not in taken)


def _group(
    draft: Draft,
    table: Profile,
    name: str,
    key: list[Column],
    groups: Groups,
    repeated: list[Column],
    sparse: list[Column],
) -> Orders:
    label = " and ".join(column.name for column in key if column not in repeated)
    if name not in draft.given.tables:
        # Two orders may share a time, or a number, and then their totals tell them apart.
        shared = key[0].is_time or _varying(table, key, groups, repeated[:1])
        key = key + [c for c in repeated[:1] if shared and not c.missing]
    others = [c for c in table.columns if c.filled and c not in (*key, *repeated, *sparse)]
    others = [c for c in others if c.kind in ("time", "category", "flag", "identifier")]
    if key[0].missing or not table.quick:
        others = []
    others = [c for c in others if not words.says(c.name, "product", "line")]
    varying = _varying(table, key, groups, others)
    for column in (*repeated, *sparse, *(c for c in (*others, *key) if c not in varying)):
        column.owner = name
    names = [column.name for column in key]
    draft.grouped[name] = table
    draft.description.tables[name] = TableDescription(source=table.origins, key=names, grouped=True)
    totals = repeated or sparse
    why = f"{totals[0].name} is one value for each {label}" if totals else GIVEN
    draft.reasons[f"tables.{name}.grouped"] = why
    draft.table(table.name).joins[name] = names
    for column in repeated:
        draft.note("", "repeated_total", column, [label])
    return Orders(key, name)


def _varying(
    table: Profile, key: list[Column], groups: Groups, columns: list[Column]
) -> list[Column]:
    """Those that have several values for some key, in the whole table."""
    varying = [column for column in columns if not _is_constant(column, groups)]
    rest = [column for column in columns if column not in varying]
    if table.complete or not table.quick or not rest:
        return varying
    quote = table.cells.quote
    counts = ", ".join(f"count(DISTINCT {quote(c.name)}) AS n{i}" for i, c in enumerate(rest))
    most = ", ".join(f"max(n{i})" for i in range(len(rest)))
    by = ", ".join(quote(column.name) for column in key)
    query = f"SELECT {most} FROM (SELECT {counts} FROM {table.cells.relation} GROUP BY {by}) AS g"
    return varying + [c for c, n in zip(rest, table.cells.run(query)[0], strict=True) if n > 1]
