"""The description as terms: what can be measured, counted, split by and dated, and how it joins."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PurePath

import sqlglot
from sqlglot import exp

from agency_kit.dataset.models import Dataset, SourceColumn
from agency_kit.dataset.sql.expressions import column_sql
from agency_kit.questions.tokens import DATED, NUMERIC, Term
from agency_kit.questions.words.lexicon import lexicon
from agency_kit.questions.words.text import Key, name_key

_MOST_CODES = 60


@dataclass
class Entry:
    """A term, the kind of token that it is, and its names: the description's, then its columns'."""

    kind: str
    term: Term
    names: list[str] = field(default_factory=list)
    column_names: list[str] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    """Those whose values are its members."""
    distinct: int = 0


class Schema:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.description = dataset, dataset.description
        self.entries: list[Entry] = []
        self._taken: dict[tuple[str, str], Entry] = {}
        self._foreign: set[tuple[str, str]] = set()
        self.forked = {(n.table, n.column): n.values for n in dataset.notes if n.kind == "one_link"}
        """For a joining column such as "origin", the others that refer to the same table."""
        for table in self.description.tables:
            self._add_rows(table)
        for table in self.description.tables:
            self._add_things(table)
        self._add_dimensions()
        self._add_metrics()
        for table in self.description.tables:
            self._add_columns(table)

    @cached_property
    def main_table(self) -> str:
        first = next(iter(self.description.metrics), "")
        return (
            self.table_of(self.description.metrics[first].sql)
            if first
            else next(iter(self.description.tables))
        )

    def hops(self, start: str, end: str) -> int | None:
        """How many joins lead from one table's row to its one row of another."""
        seen, reached, count = {start}, [start], 0
        while reached and end not in reached:
            tables = self.description.tables
            reached = [to for at in reached for to in tables[at].joins if to not in seen]
            seen.update(reached)
            count += 1
        return count if reached else None

    def fork_to(self, start: str, end: str) -> tuple[str, str] | None:
        """The table and column on the way to `end` that is one of several to choose from."""
        for table, column in self.forked:
            for parent, columns in self.description.tables[table].joins.items():
                steps = self.hops(start, table), self.hops(parent, end)
                if columns == [column] and None not in steps:
                    return table, column
        return None

    def fork_of(self, term: Term) -> tuple[str, str] | None:
        return next((fork for fork in self.forked if column_sql(*fork) == term.sql), None)

    def is_part_of_key(self, term: Term) -> bool:
        """A course number that each school gives out anew does not tell a course."""
        joins = [(n, *j) for n, t in self.description.tables.items() for j in t.joins.items()]
        return any(
            term.sql in (column_sql(table, name) for name in names)
            for child, parent, columns in joins
            for table, names in ((child, columns), (parent, self.description.tables[parent].key))
            if len(columns) > 1 and not self.description.tables[parent].grouped
        )

    def time_of(self, table: str) -> tuple[str, str] | None:
        """The table whose time dates this one's rows, and that time."""
        tables = self.description.tables
        timed = [
            (n, t) for t in tables if tables[t].time and (n := self.hops(table, t)) is not None
        ]
        nearest = min(timed)[1] if timed else None
        return (nearest, tables[nearest].time or "") if nearest else None

    def date_of(self, table: str) -> Term | None:
        if not (time := self.time_of(table)):
            return None
        entry = self._taken.get(self._plain(time[1], time[0]) or ("", ""))
        return entry.term if entry and entry.kind == "date" else None

    def reference_to(self, table: str, within: str) -> str:
        """The column that holds a table's key, among the rows of `within` and what they join."""
        holders = [
            (count, name, columns[0])
            for name, described in self.description.tables.items()
            if len(columns := described.joins.get(table, [])) == 1
            and (count := self.hops(within, name)) is not None
        ]
        return column_sql(*min(holders)[1:]) if holders else ""

    def table_of(self, sql: str) -> str:
        """The table whose rows an expression runs over."""
        metrics = self.description.metrics
        for node in _parsed(sql).find_all(exp.Column, bfs=False):
            if not node.table and node.name in metrics and not node.find_ancestor(exp.AggFunc):
                return self.table_of(metrics[node.name].sql)
        return self._finest({table for table, _ in self._columns(sql)})

    def metrics_in(self, sql: str) -> list[str]:
        named = (node for node in _parsed(sql).find_all(exp.Column) if not node.table)
        return [node.name for node in named if node.name in self.description.metrics]

    def columns_of(self, term: Term) -> set[str]:
        """The names of the columns that a term reads. A thing has those of its key, too."""
        metrics, sqls = self.description.metrics, [term.sql]
        waiting = [term.metric] if term.metric else []
        for name in waiting:
            sqls.append(metrics[name].sql)
            waiting += [each for each in self.metrics_in(sqls[-1]) if each not in waiting]
        names = {column for sql in sqls for _, column in self._columns(sql, term.table)}
        things = [term.key.rpartition(".")[2], term.table * term.is_row]
        return {*names, *things} - {"", "*"}

    def is_tested(self, term: Term) -> bool:
        """Whether the description leaves rows out by a column that this term reads."""
        read = set(self._columns(term.sql, term.table))
        tables = self.description.tables.items()
        return any(read & set(self._columns(t.where, name)) for name, t in tables if t.where)

    def _columns(self, sql: str, table: str = "") -> Iterator[tuple[str, str]]:
        for node in _parsed(sql).find_all(exp.Column):
            tables = [node.table] if node.table else [table, *self.dataset.sources]
            for name in filter(self.dataset.sources.__contains__, tables):
                own = {c.name.casefold(): c.name for c in self.dataset.sources[name].columns}
                if node.is_star or node.name.casefold() in own:
                    yield name, own.get(node.name.casefold(), "*")
                    break

    def _plain(self, sql: str, table: str = "") -> tuple[str, str] | None:
        if table and any(column.name == sql for column in self.dataset.sources[table].columns):
            return table, sql
        is_column = isinstance(_parsed(sql), exp.Column)
        return next(self._columns(sql, table), None) if is_column else None

    def _finest(self, tables: set[str]) -> str:
        joining = (t for t in sorted(tables) if all(self.hops(t, o) is not None for o in tables))
        return next(joining, min(tables, default=next(iter(self.description.tables))))

    def _term(self, table: str, column: SourceColumn) -> Term:
        return Term(
            column.name,
            table,
            column=f"{table}.{column.name}",
            sql=column_sql(table, column.name),
            type=column.type,
            missing=column.missing,
        )

    def _add(self, entry: Entry, *columns: tuple[str, str]) -> Entry:
        self.entries.append(entry)
        self._taken |= dict.fromkeys(columns, entry)
        return entry

    def _add_rows(self, table: str) -> None:
        """A table's rows are a thing, which its key tells apart and its label names."""
        described, source = self.description.tables[table], self.dataset.sources[table]
        entry = Entry("noun", Term(table, table, is_row=True), list(described.names))
        entry.column_names.append(PurePath(table).stem)
        own = []
        if len(described.key) == 1:
            key = source.column(described.key[0])
            if not self._is_own_key(table, key):
                # People keyed by region are not what "region" means.
                self._foreign.add((table, key.name))
            else:
                term = self._term(table, key)
                entry.term = replace(term, name=table, key=term.column, is_row=True)
                entry.column_names.append(key.name)
                entry.columns.append(term.column)
                entry.distinct = key.distinct
                own.append((table, key.name))
                for other, its in self.description.tables.items():
                    for name in its.joins.get(table, []):
                        if (other, name) not in self.forked:
                            own.append((other, name))
                            entry.column_names.append(name)
        if named := described.label or self._unsaid_label(table, entry):
            if label := self._plain(named, table):
                own.append(label)
                entry.column_names.append(label[1])
                column, sql = ".".join(label), column_sql(*label)
            else:
                column, sql = f"{table} name", self._qualified(named, table)
            entry.term = replace(entry.term, column=column, sql=sql, type="text")
            entry.columns.insert(0, column)
        self._add(entry, *own)

    def _unsaid_label(self, table: str, rows: Entry) -> str:
        """A column such as "name" or "employee_name", beside the key employee_id."""
        described, source, words = (
            self.description.tables[table],
            self.dataset.sources[table],
            lexicon(),
        )
        if not rows.term.key or described.grouped:
            return ""
        key = source.column(described.key[0])
        bases = {(), words.without(name_key(key.name), "key")}
        names = {base + end for base in bases for end in words.name_parts["label"]}
        unlike = (c for c in source.columns if c.type == "text" and 2 * c.distinct > key.distinct)
        return next((c.name for c in unlike if name_key(c.name) in names and c.role != "text"), "")

    def _is_own_key(self, table: str, key: SourceColumn) -> bool:
        """Whether the key names these rows, and not something that they only add to."""
        described, words = self.description.tables[table], lexicon()
        joined = any(table in other.joins for other in self.description.tables.values())
        base = words.without(name_key(key.name), "key")
        same = base == name_key(table)[-len(base) :] or base in words.name_parts["key"]
        labelled = bool(described.label) and key.role == "identifier"
        return key.type not in DATED and (same or labelled or described.grouped or not joined)

    def _qualified(self, sql: str, table: str) -> str:
        tree = _parsed(sql)
        for node in tree.find_all(exp.Column):
            if not node.table:
                node.set("table", exp.to_identifier(table, quoted=True))
        return tree.sql("duckdb")

    def _add_things(self, table: str) -> None:
        """In a flat table, "Customer ID" and "Customer Name" are one thing."""
        if self.description.tables[table].grouped:
            return
        columns, without = self.dataset.sources[table].columns, lexicon().without
        for column in columns:
            key = name_key(column.name)
            base = without(key, "key")
            coded = base != key and column.role not in ("measure", "attribute", "time")
            if (table, column.name) in self._taken.keys() | self._foreign or not (
                coded or column.role == "identifier"
            ):
                continue
            term = self._term(table, column)
            entry = Entry("noun", replace(term, key=term.column), [], [column.name], [term.column])
            entry.distinct = column.distinct
            own = [(table, column.name)]
            if label := self._label(table, base, column):
                named = self._term(table, label)
                entry.term = replace(named, key=term.column, missing=term.missing)
                entry.column_names.append(label.name)
                entry.columns.insert(0, named.column)
                own.append((table, label.name))
            self._add(entry, *own)

    def _label(self, table: str, base: Key, code: SourceColumn) -> SourceColumn | None:
        words = lexicon()
        concept = words.concepts.get(base)
        for column in self.dataset.sources[table].columns:
            if column is code or column.type != "text" or (table, column.name) in self._taken:
                continue
            stem = words.without(name_key(column.name), "label")
            if stem == base or (concept and words.concepts.get(stem) == concept):
                return column
        return None

    def _add_dimensions(self) -> None:
        for name, dimension in self.description.dimensions.items():
            names = [name, *filter(None, [dimension.title]), *dimension.names]
            plain = self._plain(dimension.sql)
            same = (e for e in self.entries if _same(e.term.sql, dimension.sql))
            if entry := self._taken.get(plain) if plain else next(same, None):
                entry.names += names
                if not plain or entry.term.column == ".".join(plain):
                    entry.columns[:1] = [name]
                    own = entry.term.key == entry.term.column
                    entry.term = replace(
                        entry.term, column=name, key=name if own else entry.term.key
                    )
                continue
            if plain:
                column = self.dataset.sources[plain[0]].column(plain[1])
                entry = self._column_entry(plain[0], column)
            else:
                table = self._finest({table for table, _ in self._columns(dimension.sql)})
                test = isinstance(
                    _parsed(dimension.sql).unnest(), exp.Predicate | exp.Connector | exp.Not
                )
                kind = "date" if dimension.role == "time" else "noun"
                type_ = "boolean" if test else "timestamp" if kind == "date" else "text"
                entry = Entry(kind, Term(name, table, sql=f"({dimension.sql})", type=type_))
            entry.term = replace(entry.term, name=dimension.title or name, column=name)
            entry.names, entry.columns = names, [name] * (entry.kind == "noun")
            self._add(entry, *([plain] if plain else []))

    def _add_metrics(self) -> None:
        for name, metric in self.description.metrics.items():
            names = [name, *filter(None, [metric.title]), *metric.names]
            tree, table = _parsed(metric.sql), self.table_of(metric.sql)
            if isinstance(tree, exp.Count) and (thing := self._counted(tree, table)):
                thing.names += names
                thing.term = replace(thing.term, metric=thing.term.metric or name)
                self._join_label(thing, name)
                continue
            if tree.find(exp.DateDiff) and name not in self.dataset.given.metrics:
                continue  # The grammar has every way to ask for a time between two dates.
            simple = isinstance(tree, exp.Sum | exp.Avg)
            row = tree.this.sql("duckdb") if simple else ""
            term = Term(
                metric.title or name,
                table,
                sql=row,
                metric=name,
                type="decimal",
                additive=isinstance(tree, exp.Sum | exp.Count) or _only_adds(tree),
                level=bool(metric.over_time),
                unit=metric.unit or "",
                concepts=frozenset([metric.role] if metric.role else []),
            )
            entry = Entry("measure", term, names)
            self.entries.append(entry)
            if plain := self._plain(row) if row else None:
                column = self.dataset.sources[plain[0]].column(plain[1])
                entry.term = replace(term, column=".".join(plain), missing=column.missing)
                if column.role in ("measure", "attribute"):
                    entry.column_names.append(column.name)
                    # "Average" in average_rating is the question's word, and not the column's.
                    if isinstance(tree, exp.Avg) and name not in self.dataset.given.metrics:
                        entry.term, entry.names = replace(entry.term, name=column.name), []

    def _join_label(self, thing: Entry, metric: str) -> None:
        """If `products` counts codes and `product` is a description, they are one thing."""
        for other in self.entries:
            named = other.kind == "noun" and name_key(metric) in map(name_key, other.names)
            if (
                named
                and other is not thing
                and not other.term.key
                and thing.term.key == thing.term.column
                and other.term.table == thing.term.table
            ):
                thing.term = replace(
                    other.term, key=thing.term.key, metric=metric, missing=thing.term.missing
                )
                thing.names += other.names
                thing.column_names += other.column_names
                thing.columns[:0] = other.columns
                self.entries.remove(other)
                return

    def _counted(self, count: exp.Count, table: str) -> Entry | None:
        inner = count.this
        if isinstance(inner, exp.Distinct):
            plain = self._plain(inner.expressions[0].sql("duckdb"))
            return self._taken.get(plain) if plain and len(inner.expressions) == 1 else None
        rows = (e for e in self.entries if e.term.is_row and e.term.table == table)
        return next(rows, None) if inner.is_star else None

    def _add_columns(self, table: str) -> None:
        if self.description.tables[table].grouped:
            return
        measured = {e.term.column for e in self.entries if e.kind == "measure" and e.column_names}
        for column in self.dataset.sources[table].columns:
            taken = self._taken.get((table, column.name))
            numeric = column.type in NUMERIC
            figure = column.role in ("measure", "attribute") or (
                numeric and column.role == "category"
            )
            if (
                figure
                and f"{table}.{column.name}" not in measured
                and not (taken and taken.term.key)
            ):
                term = replace(self._term(table, column), additive=column.role == "measure")
                self.entries.append(Entry("measure", term, [], [column.name]))
            few = not figure or column.role == "category" or column.distinct <= _MOST_CODES
            if not taken and few and (table, column.name) not in self._foreign:
                self._add(self._column_entry(table, column), (table, column.name))

    def _column_entry(self, table: str, column: SourceColumn) -> Entry:
        term = self._term(table, column)
        if column.type in DATED:
            return Entry("date", term, [], [column.name])
        listed = column.role not in ("text", "measure", "attribute") or column.distinct <= 5000
        return Entry("noun", term, [], [column.name], [term.column] * listed, column.distinct)


def _parsed(sql: str) -> exp.Expr:
    try:
        return sqlglot.parse_one(sql or "null", read="duckdb")
    except sqlglot.errors.SqlglotError:
        # A table's time or label may be a column's bare name, with spaces.
        return sqlglot.exp.column(sql, quoted=True)


def _same(one: str, other: str) -> bool:
    def letters(sql: str) -> str:
        return "".join(filter(str.isalnum, sql)).casefold()

    return bool(one) and letters(one) == letters(other)


def _only_adds(tree: exp.Expr) -> bool:
    if isinstance(tree, exp.Add | exp.Sub):
        return all(
            isinstance(s, exp.Column | exp.Sum) or _only_adds(s) for s in (tree.left, tree.right)
        )
    return False
