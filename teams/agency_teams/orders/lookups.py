"""The tables that an order's columns refer to, whether or not the database declares it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from agency_kit.tables.headings import name_key
from agency_kit.tools import sql
from agency_teams.orders import vocabulary as words


@dataclass(frozen=True)
class Lookup:
    """`column` of the orders holds values of `key` in `table`."""

    column: str
    table: sql.Relation
    key: str


def lookups(table: sql.Relation, relations: Sequence[sql.Relation]) -> Iterator[Lookup]:
    others = {r.name: r for r in relations if r.name != table.name}
    declared = {key.columns[0]: key for key in table.foreign_keys if len(key.columns) == 1}
    for column in table.columns:
        if key := declared.get(column.name):
            if key.table in others and key.references[0]:
                yield Lookup(column.name, others[key.table], key.references[0])
        elif found := _by_name(column.name, table, list(others.values())):
            yield found


def _by_name(column: str, table: sql.Relation, others: Sequence[sql.Relation]) -> Lookup | None:
    """`store_id` leads to `stores`, or to `shop_store` from `shop_order`."""
    stem = re.sub(r"(id|number|code|key)$", "", name_key(column))
    if stem in ("", name_key(column)):
        return None
    own = words.core(table.name).split()
    prefixes = ["".join(own[:shared]) for shared in range(len(own), -1, -1)]
    named = {name_key(words.core(other.name)): other for other in others}
    for prefix in (*prefixes, prefixes[0].removesuffix("s")):
        for name in (stem, f"{stem}s", f"{stem}es", f"{stem[:-1]}ies"):
            if other := named.get(prefix + name):
                held = {name_key(each.name): each.name for each in other.columns}
                primary = other.primary_key[0] if len(other.primary_key) == 1 else None
                key = held.get(name_key(column)) or primary or held.get("id")
                return Lookup(column, other, key) if key else None
    return None
