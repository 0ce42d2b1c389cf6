"""What rows can be split by, and the column that names each row of a table."""

from __future__ import annotations

from agency_kit.dataset import words
from agency_kit.dataset.description import Dimension, Metric
from agency_kit.dataset.infer.draft import Draft
from agency_kit.dataset.infer.joins import lists_some
from agency_kit.dataset.infer.kinds import DIMENSION_ROLES, is_yes
from agency_kit.dataset.infer.metrics import readable
from agency_kit.dataset.infer.statuses import value_sql
from agency_kit.dataset.infer.subjects import bare, names_order
from agency_kit.dataset.infer.times import Time
from agency_kit.dataset.profile import Column, Profile

_ORDER = (*DIMENSION_ROLES, "payment", None, "status", "flag", "order", "time")
_FEW_MEMBERS = 60
_MOST_OF_A_TABLE = 100


def find_dimensions(draft: Draft, main: Profile, times: dict[Profile, Time | None]) -> None:
    reached = main.ancestors()
    # "Country" is the customer's, before a supplier's or an employee's.
    tables = [
        main,
        *sorted(reached, key=lambda t: not words.says(t.title, "order", "sale", "customer")),
    ]
    tables += [table for table in draft.profiles if table not in tables]
    found: list[tuple[tuple[int, ...], str, Dimension]] = []

    def add(table: Profile, name: str, dimension: Dimension, column: Column) -> None:
        taken = {each for _, each, _ in found}
        if name in taken or words.is_just(name, "label"):
            prefixed = f"{words.singular(table.name)}_{name}"
            name, dimension.title = prefixed + f"_{len(found)}" * (prefixed in taken), None
        if (dimension.title or "").casefold() == name.replace("_", " "):
            dimension.title = None
        apart = table is not main and table not in reached
        coded, lone = column.kind == "identifier", column.distinct < 2 and column.kind != "flag"
        rank = _ORDER.index(dimension.role)
        found.append(((apart, lone, coded, rank, column.distinct > _FEW_MEMBERS), name, dimension))

    for table in tables:
        named = _label(draft, table) if any(table in each.joins for each in tables) else []
        if named and table.key[0].kind == "identifier":
            sql = draft.table(table.name).label or ""
            role = words.first_said(bare(table.title), *DIMENSION_ROLES) or None
            dimension = Dimension(
                sql=sql, role=role, names=[c.name for c in named if not named[1:]]
            )
            dimension.names = [n for n in dimension.names if not words.is_just(n, "label")]
            add(table, words.slug(_thing(table)), dimension, named[0])
        else:
            named = []
        for column in [c for c in table.columns if _divides(c, times[table], named)][
            :_MOST_OF_A_TABLE
        ]:
            # A column that several tables share is one dimension, under the first one's name.
            shared = table not in (main, *reached) and any(
                t.column(column.name) for t in (main, *reached)
            )
            if (column in table.key and (named or (table in reached and _is_repeated(column)))) or (
                shared and not table.key
            ):
                continue
            short = words.without(column.name, "label") if column.kind == "category" else ""
            short = (
                short if words.says(short, *DIMENSION_ROLES) and short.isascii() else column.name
            )
            title = readable(column.name) if short == column.name else None
            dimension = Dimension(sql=column.sql, title=title, role=_role(column))
            dimension.names = [column.name] * (words.fold(short) != words.fold(column.name))
            about = words.stem(column.name)
            if column.kind == "identifier" and about and dimension.role != "order":
                labelled = any(
                    words.without(c.name, "label") == about for c in table.of_kind("category")
                )
                dimension.names = [about] * (not labelled)
            if lists_some(table) and column.kind == "flag" and table in reached:
                _marks_some(draft, main, column, dimension)
            name = words.slug(short)
            if words.is_just(name, "description"):
                goods = table is main and not any(
                    _role(c) == "product" for c in table.of_kind("category") if c is not column
                )
                name, dimension.role = ("product", "product") if goods else (name, None)
                dimension.title, dimension.names = None, [column.name] * goods
            add(table, name, dimension, column)
        if (late := _late(table)) and table in tables[:2]:
            add(table, "late", Dimension(sql=late, role="flag"), table.of_kind("time")[0])
            sql = f"avg(case when {late} then 1 when not ({late}) then 0 end)"
            draft.description.metrics.setdefault("late_rate", Metric(sql=sql, unit="%"))
    found.sort(key=lambda each: each[0])
    draft.description.dimensions = {name: dimension for _, name, dimension in found}


def _thing(table: Profile) -> str:
    """What one row is: `employee`, of `Staff 2024.xlsx` with an `Employee ID`."""
    titled, keyed = words.stem(bare(table.title)), words.stem(table.key[0].name)
    return (
        keyed if words.is_just(keyed, *DIMENSION_ROLES) and " " in titled else titled or table.name
    )


def _label(draft: Draft, table: Profile) -> list[Column]:
    texts = [
        c for c in table.of_kind("category", "text") if c.type == "text" and c not in table.key
    ]
    texts = [column for column in texts if column.missing < 0.2]
    first, last = (
        [c for c in texts if words.says(c.name, part)] for part in ("first_name", "last_name")
    )
    if first and last:
        draft.set(table.name, "label", f"{first[0].sql} || ' ' || {last[0].sql}", "")
        return [first[0], last[0]]
    varied = [column for column in texts if column.distinct >= 0.8 * column.filled]
    named = [column for column in varied if words.says(column.name, "label")]
    named.sort(key=lambda column: words.says(column.name, "description"))
    dated = table.of_kind("time") and words.says(table.title, "order", "sale")
    if dated or lists_some(table) or not (chosen := (named or varied)[:1]):
        return []
    if not named and words.says(chosen[0].name, "place") and not words.says(table.title, "place"):
        return []
    draft.set(table.name, "label", chosen[0].sql, "")
    return chosen


def _divides(column: Column, time: Time | None, label: list[Column]) -> bool:
    table = column.table
    if column in label or not column.filled or (time and column in time.columns):
        return False
    if column.kind == "identifier":
        return not any(column in own and not lists_some(p) for p, own in table.joins.items())
    return column.kind in ("category", "flag", "time") or (column.kind == "calendar" and not time)


def _is_repeated(key: Column) -> bool:
    """Whether the columns that refer to it are the dimension."""
    return key.kind == "category" or lists_some(key.table)


def _role(column: Column) -> str | None:
    name = column.name
    if column.kind in ("time", "flag"):
        return column.kind
    if column.kind == "identifier" and (names_order(name) or column in column.table.key):
        return "order" if names_order(name) else None
    if words.says(name, "status"):
        return "status"
    if words.says(name, "paid_by"):
        return "payment"
    role = words.first_said(name, *DIMENSION_ROLES)
    if role in ("customer", "person", "product") and words.ends_with(name, "kind"):
        return None
    return role or ("status" if words.says(name, "state") else None)


def _marks_some(draft: Draft, main: Profile, column: Column, dimension: Dimension) -> None:
    """The rows that a list of returns, say, does not hold are those with a no."""
    yes = ", ".join(value_sql(value) for value in column.counts if is_yes(value))
    if yes and column.table in main.joins:
        dimension.sql = f"case when {column.sql} in ({yes}) then 'Yes' else 'No' end"
        own = main.joins[column.table][0].sql
        marked = f"case when {column.sql} in ({yes}) then {own} end"
        sql = f"count(distinct {marked}) / count(distinct {own})"
        name = f"{words.slug(column.name)}_rate"
        draft.description.metrics[name] = Metric(sql=sql, unit="%")


def _late(table: Profile) -> str:
    times = table.of_kind("time")
    due = [column for column in times if words.says(column.name, "due")]
    done = [c for c in times if words.says(c.name, "done") and c not in due]
    if len(due) != 1 or not done:
        return ""
    end = done[-1].sql if due[0].type == done[-1].type else f"cast({done[-1].sql} as date)"
    return f"{end} > {due[0].sql}"
