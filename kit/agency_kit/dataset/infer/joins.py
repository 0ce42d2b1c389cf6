"""Keys and joins, from uniqueness and from one column's values lying within another's."""

from __future__ import annotations

from dataclasses import dataclass

from agency.errors import suggest
from agency_kit.dataset import words
from agency_kit.dataset.description import Mistake
from agency_kit.dataset.infer.draft import GIVEN, Draft
from agency_kit.dataset.infer.kinds import ADDS_UP
from agency_kit.dataset.infer.subjects import bare, subject
from agency_kit.dataset.notes import note
from agency_kit.dataset.profile import Column, Profile

_PROBES = 200
# A key that nothing joins on is not worth sorting more rows for.
_MOST_KEYED = 2_000_000
_KEY_KINDS = ("identifier", "category", "unknown", "personal")
_DECLARED, _OWN_NAME, _SAME_NAME, _VALUES = 3, 2, 1, 0


@dataclass
class _Join:
    own: list[Column]
    key: list[Column]
    evidence: int
    overlap: float = 1

    @property
    def child(self) -> Profile:
        return self.own[0].table

    @property
    def parent(self) -> Profile:
        return self.key[0].table


def find_joins(draft: Draft) -> None:
    tables = draft.profiles
    for table in tables:
        _given_key(draft, table)
    for table in tables:
        _given_joins(draft, table)
    found = [j for c in tables for p in tables if c is not p for j in _candidates(draft, c, p)]
    found.sort(key=_merit, reverse=True)
    refused = []
    for join in found:
        if _may_add(draft, join):
            if _is_key(join):
                _add(draft, join)
            elif join.evidence >= _OWN_NAME:
                refused.append(join)
    for join in [j for c in tables for p in tables if (j := _by_several_columns(c, p))]:
        if _may_add(draft, join) and _is_key(join):
            _add(draft, join)
    for table in tables:
        _note_other_links(draft, table, found)
    for join in refused:
        apart = join.parent not in join.child.ancestors()
        apart &= join.child not in join.parent.ancestors()
        if apart and join.own not in (join.child.key, *join.child.joins.values()):
            made = note("not_joined", join.child.name, join.key[0].name, [join.parent.name])
            draft.notes.append(("", made))
    for table in tables:
        for column in filter(_is_stray, table.of_kind("identifier")):
            column.kind = "empty"
        if not table.key and (key := _own_key(table)):
            table.key = key
            draft.set(table.name, "key", [c.name for c in key], "no two rows share it")


def columns_named(table: Profile, names: list[str], path: str) -> list[Column]:
    for name in names:
        if not table.column(name):
            known = [column.name for column in table.columns]
            raise Mistake(
                path, f'{table.origins[0]} has no column "{name}". {suggest(name, known)}'
            )
    return [column for name in names if (column := table.column(name))]


def _given_key(draft: Draft, table: Profile) -> None:
    if names := draft.given_table(table.name).key:
        table.key = columns_named(table, names, path := f"tables.{table.name}.key")
        if not (draft.given_table(table.name).grouped or table.is_unique(table.key)):
            raise Mistake(
                path,
                f"Rows of {table.origins[0]} share a value of {', '.join(names)}, so it is not "
                "their key. Name another, or add `grouped: true` for one row for each value.",
            )
        draft.set(table.name, "key", [column.name for column in table.key], GIVEN)


def _given_joins(draft: Draft, table: Profile) -> None:
    named = {other.name: other for other in draft.profiles}
    for name, columns in draft.given_table(table.name).joins.items():
        path = f"tables.{table.name}.joins.{name}"
        own = columns_named(table, columns, path)
        if name not in named:
            if name in draft.given.tables:
                continue  # It groups this table's rows; see `orders`.
            raise Mistake(path, f'There is no table "{name}". {suggest(name, named)}')
        parent = named[name]
        same = [column for each in own if (column := parent.column(each.name))]
        key = parent.key or (same if same and parent.is_unique(same) else _own_key(parent))
        if len(key) != len(own):
            raise Mistake(
                path, f"{name} has no key of {len(own)} column(s). Give it one with `key`."
            )
        if table is parent or table in parent.ancestors():
            raise Mistake(path, f"The joins lead from {name} back to itself. Remove one of them.")
        _add(draft, _Join(own, key, _DECLARED), GIVEN)


def _candidates(draft: Draft, child: Profile, parent: Profile) -> list[_Join]:
    if declared := child.source.references.get(parent.title):
        own = [column for name in declared if (column := child.column(name))]
        key = [column for name in declared.values() if (column := parent.column(name))]
        return [_Join(own, key, _DECLARED)] if len(own) == len(key) == len(declared) else []
    taken = {name for columns in child.source.references.values() for name in columns}
    found = []
    for key_column in parent.of_kind(*_KEY_KINDS):
        repeats = key_column.distinct < key_column.filled
        if key_column.type == "decimal" or key_column.missing > 0.1:
            continue
        for column in child.of_kind(*_KEY_KINDS, "flag"):
            evidence = _by_name(column, key_column)
            if (
                column.name in taken
                or column.type == "decimal"
                or (repeats and evidence < _OWN_NAME)
            ):
                continue
            if evidence == _VALUES and (child.source.references or not parent.complete):
                continue
            if overlap := _overlap(column, key_column, evidence):
                found.append(_Join([column], [key_column], evidence, overlap))
    return found


def _by_several_columns(child: Profile, parent: Profile) -> _Join | None:
    """Enrolments and courses share a school and a course number, and only both tell a course."""
    if not (parent.complete and child.complete) or parent.rows >= child.rows or parent.key:
        return None
    key = [column for column in parent.of_kind(*_KEY_KINDS) if child.column(column.name)]
    own = [column for each in key if (column := child.column(each.name))]
    if (
        not 2 <= len(key) <= 3
        or not any(column.kind == "identifier" for column in (*key, *own))
        or any(a.type != b.type or b.distinct == b.filled for a, b in zip(own, key, strict=True))
        or parent.of_kind("time", "calendar", "planned")
        or parent in child.ancestors()
    ):
        return None
    join = _Join(own, key, _SAME_NAME)
    return join if _unmatched(join) * 10 <= child.rows else None


def _note_other_links(draft: Draft, child: Profile, found: list[_Join]) -> None:
    """A flight has two airports, and a table is joined once. So its "city" is one of two."""
    for parent, own in child.joins.items():
        if len(own) > 1 or _is_about(parent, words.stem(own[0].name)):
            continue
        others = child.source.further_references.get(parent.title, [])
        declared = child.source.references.get(parent.title, {}) if others else {}
        alike = [j.own[0].name for j in found if j.child is child and j.key == parent.key]
        taken = {column.name for columns in child.joins.values() for column in columns}
        if names := [n for n in dict.fromkeys([*declared, *others, *alike]) if n not in taken]:
            draft.notes.append(("", note("one_link", child.name, own[0].name, names)))


def _is_about(table: Profile, stem: str) -> bool:
    """`store` for `stores` and `shop_store`."""
    own = words.stem(bare(table.title))
    return bool(stem) and (f" {own}".endswith(f" {stem}") or own.replace(" ", "") == stem)


def _by_name(column: Column, key: Column) -> int:
    stem, theirs = words.stem(column.name), words.stem(key.name)
    own_key = not theirs or _is_about(key.table, theirs)
    titled = words.stem(bare(key.table.title))
    refers = _is_about(key.table, stem) or (bool(titled) and stem.endswith(f" {titled}"))
    if own_key and refers:
        return _OWN_NAME
    if not stem or stem != theirs or words.is_just(stem, "label"):
        return _VALUES
    # A table's own key leads to no other table, unless that one is named after it too.
    return (
        _VALUES
        if _is_about(column.table, stem)
        and column.type == "integer"
        and (column.distinct == column.filled)
        else _SAME_NAME
    )


def _overlap(column: Column, key: Column, evidence: int) -> float:
    """How alike their values are, or 0 if they cannot be joined."""
    if evidence == _VALUES:
        if column.type != key.type or column.distinct < 2 or not _may_be_reference(column, key):
            return 0
        shared = len(column.counts.keys() & key.counts.keys())
        inside, covered = shared / column.distinct, shared / key.distinct
        least = 0.6 if column.type == "integer" else 0.1
        return inside * covered if inside >= 0.95 and covered >= least else 0
    own = {str(value) for value in column.counts}
    if key.table.complete:
        shared = len(own & {str(value) for value in key.counts})
        return share if (share := shared / min(len(own), key.distinct)) >= 0.5 else 0
    if column.type != key.type or not key.table.quick:
        return 0.5 * (column.type == key.type)
    cells, probes = key.table.cells, list(column.counts)[:_PROBES]
    name, values = cells.quote(key.name), ", ".join(map(cells.literal, probes))
    query = f"SELECT count(DISTINCT {name}) FROM {cells.relation} WHERE {name} IN ({values})"
    return share if (share := cells.run(query)[0][0] / len(probes)) >= 0.5 else 0


def _may_be_reference(column: Column, key: Column) -> bool:
    """Small whole numbers lie within any table's row numbers, and one table's ids in another's."""
    if column.type != "integer":
        return column.distinct < column.filled or column.kind == "identifier"
    named = column.kind == key.kind == "identifier" and words.says(key.name, "code")
    told = named and words.stem(column.name) and words.says(column.name, "code")
    distinctive = key.distinct >= 8 or key.least > 20
    return column.distinct < column.filled and distinctive and not (told and key.least < 20)


def _merit(join: _Join) -> tuple[float, ...]:
    child, parent = join.child, join.parent
    filled = join.own[0].missing < 0.5
    # Of two tables with a row for each order, the orders are the one that the other refers to.
    return (
        join.evidence,
        filled,
        join.overlap,
        subject(parent.title) - subject(child.title),
        parent.rows,
    )


def _may_add(draft: Draft, join: _Join) -> bool:
    child, parent = join.child, join.parent
    given = draft.given_table(child.name).joins
    if parent in child.joins or child in parent.ancestors() or (parent.key or join.key) != join.key:
        return False
    if any(own == join.own for own in child.joins.values()) and join.evidence != _SAME_NAME:
        return False
    if join.evidence == _DECLARED:
        return True
    if join.evidence == _VALUES and (given or parent in child.ancestors()):
        return False
    if _is_stray(join.own[0], but=parent):
        return False
    # A budget with one row for each region is a table of figures, and no list of regions.
    dated = parent.of_kind("time", "calendar") and parent.of_kind(*ADDS_UP)
    return not (join.key[0].kind == "category" and (dated or parent.of_kind("planned")))


def _is_stray(column: Column, but: Profile | None = None) -> bool:
    """A mostly empty copy of a code that a joined table has in full."""
    copies = (other.column(column.name) for other in column.table.ancestors() if other is not but)
    return column.missing > 0.5 and any(copy and copy.missing < 0.5 for copy in copies)


def _is_key(join: _Join) -> bool:
    parent = join.parent
    # MariaDB would take hours over a large join that has no index.
    if parent.source.dialect == "mysql" and not (parent.source.primary_key or parent.complete):
        return False
    return bool(parent.key) or parent.is_unique(join.key)


def _add(draft: Draft, join: _Join, reason: str = "") -> None:
    child, parent = join.child, join.parent
    if not parent.key:
        parent.key = join.key
        draft.set(parent.name, "key", [c.name for c in join.key], "no two rows share it")
    child.joins[parent] = join.own
    for column in (*join.own, *join.key):
        if column.is_number:
            column.kind = "identifier"
    draft.table(child.name).joins[parent.name] = [column.name for column in join.own]
    found = "the database declares it" if join.evidence == _DECLARED else ""
    found = found or f"its values are found in {parent.name}.{join.key[0].name}"
    draft.reasons[f"tables.{child.name}.joins.{parent.name}"] = reason or found
    if not lists_some(parent) and (rows := _unmatched(join)):
        made = note("unmatched", child.name, parent.name)
        draft.notes.append(("", made.model_copy(update={"rows": rows if child.complete else None})))


def lists_some(table: Profile) -> bool:
    """Whether it only marks some of another table's rows, as a list of returned orders does."""
    others = [column for column in table.columns if column not in table.key]
    marks = all(column.kind == "flag" and column.distinct == 1 for column in others)
    return (marks and table.rows > 1) or (
        subject(table.title) < 0 and words.says(table.title, "apart")
    )


def _unmatched(join: _Join) -> int:
    if not join.parent.complete:
        return 0
    keys = set(zip(*(map(str, column.values) for column in join.key), strict=True))
    rows = zip(*(column.values for column in join.own), strict=True)
    return sum(None not in row and tuple(map(str, row)) not in keys for row in rows)


def _own_key(table: Profile) -> list[Column]:
    if declared := [c for name in table.source.primary_key if (c := table.column(name))]:
        return declared if len(declared) == len(table.source.primary_key) else []
    if table.rows > _MOST_KEYED:
        return []
    codes = [column for column in table.of_kind("identifier") if not column.missing]
    # In a handful of rows, a customer's number may be unique by chance.
    codes = [c for c in codes if c is table.columns[0] or table.rows > 50]
    return next(([column] for column in codes[:3] if table.is_unique([column])), [])
