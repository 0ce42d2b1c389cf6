"""What a database's names and types say about its orders."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from agency_kit.tables.headings import name_key, names_code, names_date
from agency_kit.tools import sql
from agency_teams.orders import vocabulary as words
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


def rank_table(table: sql.Relation) -> float:
    """Orders come before invoices, headers before their lines, and tables before views."""
    name = table.name.rpartition(".")[2]
    dated = any(
        type_of(c) in ("date", "timestamp") or names_date(c.name) or says(words.TIME, c.name)
        for c in table.columns
    )
    subject = _subject(name) * (not says(words.ASIDE, name))
    if not subject:
        return dated * (1 + 0.5 * bool(order_keys(table) and not says(words.ASIDE, name)))
    rank = 3 + subject - 1.5 * says(words.LINE, name) - 0.2 * (table.kind == "view")
    rank += 0.4 * (name_key(name) in ("order", "orders", "订单"))
    return rank - 0.3 * (table.rows == 0) if dated else 1.2 - 0.1 * says(words.LINE, name)


def order_keys(table: sql.Relation) -> list[str]:
    """Columns that may name the order which a row belongs to, the likeliest first."""
    header = 0 if says(words.LINE, table.name) else _subject(table.name)
    keys = [
        column.name
        for column in table.columns
        if _subject(column.name) >= max(header, 1)
        and (says(words.KEY, column.name) or names_code(column.name))
        and not any(says(p, column.name) for p in (words.NOT_OWN_KEY, words.LINE, words.TIME))
    ]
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
    for place, (key, other) in enumerate(list(_lookups(table, relations))[:_MOST_JOINS]):
        alias, subject = f"t{place + 1}", other.name.rpartition(".")[2]
        own, theirs = db.identifier(key), db.identifier(other.primary_key[0])
        join = f"LEFT JOIN {other.sql} {alias} ON {alias}.{theirs} = o.{own}"
        for column in filter(_may_divide, other.columns):
            is_label = says(words.LABEL, column.name)
            if type_of(column) != "text" or column.name in other.primary_key:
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


def _lookups(
    table: sql.Relation, relations: Sequence[sql.Relation]
) -> Iterator[tuple[str, sql.Relation]]:
    """Only joins to a whole primary key, which cannot repeat an order."""
    keyed = {r.name: r for r in relations if len(r.primary_key) == 1 and r.name != table.name}
    declared = {key.columns[0]: key for key in table.foreign_keys if len(key.columns) == 1}
    by_name = {name_key(name): relation for name, relation in keyed.items()}
    for column in table.columns:
        if key := declared.get(column.name):
            if key.table in keyed and key.references == keyed[key.table].primary_key:
                yield column.name, keyed[key.table]
        elif (stem := name_key(column.name).removesuffix("id")) != name_key(column.name):
            other = by_name.get(stem) or by_name.get(f"{stem}s")
            keys = [c for c in other.columns if c.name in other.primary_key] if other else []
            if other and keys and type_of(keys[0]) == type_of(column):
                yield column.name, other
