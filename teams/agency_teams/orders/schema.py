"""What a database's names and types say about its orders."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from agency_kit.tables.headings import name_key, names_code, names_date
from agency_kit.tools import sql
from agency_teams.orders import vocabulary as words
from agency_teams.orders.lookups import Lookup, lookups
from agency_teams.orders.vocabulary import says

SECONDS = 300

_TYPES = {
    "other": r".*\]$|json|struct|map|interval|time( |\(|$)|.*blob|bytea|.*binary|point|geo|xml",
    "timestamp": r"timestamp|datetime",
    "date": r"date$",
    "boolean": r"bool|tinyint\(1\)",
    "integer": r"u?(tiny|small|medium|big|huge)?int|unsigned",
    "decimal": r"dec|num|real|double|float",
}
_MOST_JOINS = 6


def type_of(column: sql.Field) -> str:
    declared = column.type.lower()
    return next((kind for kind, pattern in _TYPES.items() if re.match(pattern, declared)), "text")


def with_types(db: sql.Source, table: sql.Relation) -> sql.Relation:
    """A SQLite column that declares no type is numeric if it holds numbers and no text."""
    if not (untyped := [column.name for column in table.columns if not column.type]):
        return table
    # Of SQLite's types, only "text" sorts after "real".
    kinds = ", ".join(f"max(nullif(typeof({db.identifier(name)}), 'null'))" for name in untyped)
    (found,) = db.query(f"SELECT {kinds} FROM {table.sql}", seconds=SECONDS).rows
    types = dict(zip(untyped, found, strict=True))
    columns = [c.model_copy(update={"type": types.get(c.name) or c.type}) for c in table.columns]
    return table.model_copy(update={"columns": columns})


def _subject(name: str) -> int:
    return 2 if says(words.ORDER, name) else int(says(words.SALE, name))


def rank_table(relations: Sequence[sql.Relation], table: sql.Relation) -> float:
    """Orders come before invoices, headers before their lines, and tables before views."""
    name = table.name.rpartition(".")[2]
    dated = any(
        type_of(c) in ("date", "timestamp") or names_date(c.name) or says(words.TIME, c.name)
        for c in table.columns
    )
    subject = _subject(name) * (not says(words.ASIDE, name))
    if not subject:
        posts = any(says(words.POST_TYPE, column.name) for column in table.columns)
        return dated * (1 + 0.5 * bool(posts or order_keys(table)) * (not says(words.ASIDE, name)))
    rank = 3 + subject - 1.5 * says(words.LINE, name) - 0.2 * (table.kind == "view")
    rank += 0.4 * bool(re.fullmatch(r"(orders?)+|订单", name_key(name)))  # Django has order_order
    # `sale_order_option` belongs to `sale_order`.
    parents = (words.core(other.name).removesuffix("s") for other in relations if other.rows != 0)
    rank -= 0.25 * any(
        words.is_order(parent) and re.match(rf"{re.escape(parent)}s? ", words.core(name))
        for parent in parents
        if _subject(parent) == subject
    )
    return rank - 0.3 * (table.rows == 0) if dated else 1.2 - 0.1 * says(words.LINE, name)


def order_keys(table: sql.Relation) -> list[str]:
    """Columns that may name the order which a row belongs to, the likeliest first."""
    header = 0 if says(words.LINE, table.name) else _subject(table.name)
    keys = [
        column.name
        for column in table.columns
        if _subject(column.name) >= max(header, 1)
        and words.is_order(column.name)
        and (says(words.KEY, column.name) or names_code(column.name))
        and not any(says(p, column.name) for p in (words.NOT_OWN_KEY, words.LINE, words.TIME))
    ]
    if any(says(words.LINE_ITEM, column.name) for column in table.columns):
        # Shopify's export calls an order's number its name.
        keys += [column.name for column in table.columns if name_key(column.name) == "name"]
    return sorted(keys, key=lambda key: (-_subject(key), len(key)))


def amounts(table: sql.Relation) -> list[str]:
    """The columns that seem to hold an order's whole value."""
    found = [
        column.name
        for column in table.columns
        if type_of(column) in ("integer", "decimal")
        and says(words.AMOUNT, column.name)
        and not says(words.NOT_AMOUNT, column.name)
    ]
    return [name for name in found if says("total|gesamt|总", name)] or found


@dataclass(frozen=True)
class Dimension:
    """A column to break orders down by. `join` reaches it, if it is in another table."""

    name: str
    cell: str
    join: str = ""


def dimensions(
    db: sql.Source, table: sql.Relation, relations: Sequence[sql.Relation], taken: Sequence[str]
) -> list[Dimension]:
    """Candidates in the orders table and one join away, the most telling kinds first."""
    found, named = [], set(taken)
    joinable = (each for each in lookups(table, relations) if _joins_once(db, table, each))
    for place, lookup in enumerate(islice(joinable, _MOST_JOINS)):
        key, other = lookup.column, lookup.table
        alias, subject = f"t{place + 1}", other.name.rpartition(".")[2]
        own, theirs = db.identifier(key), db.identifier(lookup.key)
        join = f"LEFT JOIN {other.sql} {alias} ON {alias}.{theirs} = o.{own}"
        for column in filter(_may_divide, other.columns):
            is_label = says(words.LABEL, column.name)
            if type_of(column) != "text" or column.name == lookup.key:
                continue
            if is_label and words.family(subject) not in ("other", "customer"):
                named.add(key)
            elif is_label or words.family(column.name) == "other":
                continue
            cell = f"{alias}.{db.identifier(column.name)}"
            found.append(Dimension(f"{subject}.{column.name}", cell, join))
    own_columns = [
        Dimension(column.name, f"o.{db.identifier(column.name)}")
        for column in filter(_may_divide, table.columns)
        if column.name not in named and [column.name] != table.primary_key
    ]
    order = [*words.FAMILIES, "other"]
    return sorted(own_columns + found, key=lambda each: order.index(words.family(each.name)))


def _may_divide(column: sql.Field) -> bool:
    name, kind = column.name, type_of(column)
    if any(says(pattern, name) for pattern in (words.AGEING, words.PERSONAL, words.TIME)):
        return False
    if words.family(name) == "other":
        return kind == "text" and not any(says(p, name) for p in (words.PERSON, words.STATUS))
    coded = kind == "integer" and not says(rf"{words.AMOUNT}|count\b|price|qty|quantity", name)
    return kind in ("text", "boolean") or coded


def _joins_once(db: sql.Source, table: sql.Relation, lookup: Lookup) -> bool:
    """Whether the join cannot repeat an order. A table loaded from a file declares no key."""
    other = lookup.table
    ends = ((table, lookup.column), (other, lookup.key))
    kinds = {type_of(c) for each, name in ends for c in each.columns if c.name == name}
    if len(kinds) > 1 and not any(key.columns == [lookup.column] for key in table.foreign_keys):
        return False
    # MariaDB would take hours over a join that has no index.
    if other.primary_key or other.kind == "view" or db.dialect == "mysql":
        return other.primary_key == [lookup.key]
    key = db.identifier(lookup.key)
    query = f"SELECT count({key}) - count(DISTINCT {key}) FROM {other.sql}"
    return not db.query(query, seconds=SECONDS).rows[0][0]
