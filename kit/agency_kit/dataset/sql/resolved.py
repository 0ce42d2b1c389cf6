"""A description with its names looked up: each metric's aggregates, with tables and times."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Literal, cast

from sqlglot import exp

from agency import InputError
from agency.errors import suggest
from agency_kit.dataset.models import Dataset
from agency_kit.dataset.sql.arithmetic import Formula, formula
from agency_kit.dataset.sql.dialects import Sql, Writer
from agency_kit.dataset.sql.expressions import AGGREGATES, check_expression
from agency_kit.spans import Grain, Span, period_of

Function = Literal["sum", "count", "distinct", "avg", "median", "min", "max"]
OverTime = Literal["last", "first", "average"]

_MOST_NODES = 2000


@dataclass(frozen=True)
class Aggregate:
    """One function over the rows of `table`. A count of rows has no `values`."""

    function: Function
    table: str
    values: tuple[exp.Expr, ...]
    only: exp.Expr | None = None
    """Its own filter."""
    time: str | None = None
    over_time: OverTime | None = None

    @property
    def reads(self) -> list[exp.Expr]:
        return [*self.values, *([self.only] if self.only else [])]


@dataclass(frozen=True)
class ResolvedMetric:
    """`tree` and `formula` name each aggregate by its place in `aggregates`."""

    tree: exp.Expr
    aggregates: tuple[Aggregate, ...]
    formula: Formula


def tables_of(trees: Iterable[exp.Expr]) -> list[str]:
    return list(dict.fromkeys(c.table for tree in trees for c in tree.find_all(exp.Column)))


class Resolved:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.description = dataset, dataset.description
        self.tables = dataset.description.tables
        self.columns = {t: [c.name for c in dataset.sources[t].columns] for t in self.tables}
        self.writer = Writer(dataset.sources, self.description.calendar.timezone)
        self.year_starts = self.description.calendar.year_starts
        self._rows: dict[tuple[str, str], exp.Expr] = {}
        self._metrics: dict[str, ResolvedMetric] = {}

    def row(self, sql: str, table: str = "") -> exp.Expr:
        """Callers share the tree and must not change it."""
        if (sql, table) not in self._rows:
            self._rows[sql, table] = check_expression(sql, self.columns, table=table)
        return self._rows[sql, table]

    def parents(self, table: str) -> dict[str, str]:
        """Each table that it reaches, nearest first, and the table on the way that joins it."""
        reached, waiting = {table: table}, [table]
        for child in waiting:
            for parent in self.tables[child].joins:
                if parent not in reached:
                    reached[parent] = child
                    waiting.append(parent)
        return reached

    def joiner(self, tables: Iterable[str]) -> str | None:
        """The table that reaches all of these in the fewest joins."""
        wanted, costs = set(tables), {}
        for table in self.tables:
            if wanted <= (parents := self.parents(table)).keys():
                costs[table] = len({step for each in wanted for step in path(parents, each)})
        return min(costs, key=costs.__getitem__, default=None)

    def equal(self, own: tuple[str, str], key: tuple[str, str]) -> str:
        """A join's test. Columns of one type are compared as stored, so that an index serves."""
        stored = {self.dataset.sources[table].column(name).stored for table, name in (own, key)}
        left, right = (self.writer.column(*each) for each in (own, key))
        if left.type == right.type and len(stored) == 1:
            return f"{self.writer.name(*own)} = {self.writer.name(*key)}"
        if "text" in (left.type, right.type):
            left, right = (self.writer.cast(each, "text") for each in (left, right))
        return f"{left} = {right}"

    def where(self, table: str, all_rows: Iterable[str] = ()) -> exp.Expr | None:
        """The table's filter, without its tests of the columns in `all_rows`."""
        if not (sql := self.tables[table].where):
            return None
        lifted = {c for name in all_rows for c in self.dimension(name).find_all(exp.Column)}
        kept = [
            t for t in _tests(self.row(sql, table)) if lifted.isdisjoint(t.find_all(exp.Column))
        ]
        return exp.and_(*kept) if kept else None

    def filtered_by(self, table: str) -> tuple[str, ...]:
        """The columns whose tests leave out rows of a table, as `all_rows` takes them."""
        filters = filter(None, map(self.where, self.parents(table)))
        columns = (column for where in filters for column in where.find_all(exp.Column))
        return tuple(dict.fromkeys(column.sql("duckdb") for column in columns))

    def dimension(self, name: str, table: str = "") -> exp.Expr:
        """A dimension or a column, as the rows of `table` have it.

        Tables that no join connects, such as sales and purchases, share a column by its name.
        """
        dimensions = self.description.dimensions
        try:
            tree = self.row(dimensions[name].sql) if name in dimensions else self.row(name, table)
        except InputError as error:
            if name in dimensions or "." in name or not dimensions or "Several" in str(error):
                raise
            known = [*dimensions, *(c for columns in self.columns.values() for c in columns)]
            raise InputError(f'There is no dimension "{name}". {suggest(name, known)}') from None
        if not table or self.joiner([table, *tables_of([tree])]):
            return tree
        if isinstance(tree, exp.Column):
            for other in self.parents(table):
                if tree.name in self.columns[other]:
                    return exp.column(tree.name, other, quoted=True)
        raise InputError(
            f'"{name}" says nothing about the rows of {table}, as no join connects them. Ask about '
            "another metric, or add the join to dataset.yaml."
        )

    def time(self, aggregate: Aggregate, chosen: str = "") -> exp.Expr | None:
        """What dates an aggregate's rows. Undated things are counted by their uses' dates."""
        table = aggregate.table
        if chosen or aggregate.time:
            return self.dimension(chosen or aggregate.time or "", table)
        others = [t for t in self.tables if table in self.parents(t)]
        counts = aggregate.function in ("count", "distinct")
        for start in [table, *(others if counts else ())]:
            for other in self.parents(start):
                if sql := self.tables[other].time:
                    return self.row(sql, other)
        return None

    def needed_time(self, aggregate: Aggregate, chosen: str = "") -> exp.Expr:
        if (time := self.time(aggregate, chosen)) is None:
            raise InputError(
                f"The rows of {aggregate.table} have no date, so they have no periods. Ask without "
                "one, or name the date with -p date=COLUMN."
            )
        return time

    def grain(self, time: exp.Expr) -> Grain | None:
        """The period that each row stands for, if this time is that of such a table."""
        for name, table in self.tables.items():
            if table.grain and table.time and self.row(table.time, name) == time:
                return table.grain
        return None

    def whole_periods(self, time: exp.Expr, first: date | None, last: date | None) -> Span | None:
        """The days that rows from one day to another stand for."""
        if not (first and last):
            return None
        if (grain := self.grain(time)) and grain != "week":
            return Span(period_of(first, grain).start, period_of(last, grain).end)
        return Span(first, last)

    def metric(self, name: str) -> ResolvedMetric:
        if name not in self._metrics:
            if name not in (known := self.description.metrics):
                raise InputError(f'There is no metric "{name}". {suggest(name, known)}')
            found: list[Aggregate] = []
            tree = self._expand(name, found, [], [name], None, None)
            self._metrics[name] = ResolvedMetric(tree, tuple(found), formula(tree))
        return self._metrics[name]

    def parsed(self, name: str) -> exp.Expr:
        metrics = self.description.metrics
        return check_expression(metrics[name].sql, self.columns, metrics, "metric")

    def _expand(
        self,
        name: str,
        found: list[Aggregate],
        seen: list[exp.Expr],
        within: list[str],
        time: str | None,
        over_time: OverTime | None,
    ) -> exp.Expr:
        metric = self.description.metrics[name]
        time, over_time = time or metric.time, over_time or metric.over_time

        def replace(node: exp.Expr) -> exp.Expr:
            seen.append(node)
            if len(seen) > _MOST_NODES or len(within) > 20:
                raise InputError(f'The metric "{within[0]}" has too many parts. Simplify it.')
            if isinstance(node, (*AGGREGATES, exp.Filter)):
                found.append(self._aggregate(node, time, over_time))
                return exp.column(str(len(found) - 1), quoted=True)
            if not isinstance(node, exp.Column):
                return node
            if node.name in within:
                raise InputError(f'The metric "{node.name}" is defined by itself. Correct it.')
            return self._expand(node.name, found, seen, [*within, node.name], time, over_time)

        return self.parsed(name).transform(replace, copy=False)

    def _aggregate(self, node: exp.Expr, time: str | None, over_time: OverTime | None) -> Aggregate:
        only = node.expression.this.copy() if isinstance(node, exp.Filter) else None
        call = node.this if only else node
        function, values = cast(Function, call.key), [call.this]
        if isinstance(call.this, exp.Distinct):
            function, values = "distinct", call.this.expressions
        named = tables_of([node])
        table = self.joiner(named) if named or len(self.tables) == 1 else None
        if table is None or (call.this.is_star and table != call.this.table):
            raise InputError(
                f"`{node.sql('duckdb')}` is about no one table's rows. Name columns of one table, "
                "and of the tables that it joins."
            )
        own = () if call.this.is_star else tuple(value.copy() for value in values)
        return Aggregate(function, table, own, only, time, over_time)

    def operand(self, aggregate: Aggregate) -> Sql:
        """What the function takes of each row: NULL for a row that it leaves out."""
        writer = self.writer
        values = [writer.write(value) for value in aggregate.values] or [Sql("1", "integer")]
        value = values[0]
        if len(values) > 1:
            apart = writer.value("\x1f", "text")
            value = writer.joined([each for value in values for each in (value, apart)])
        elif aggregate.function not in ("count", "distinct"):
            if value.type in ("text", "date", "timestamp"):
                raise InputError(
                    f"`{aggregate.values[0].sql('duckdb')}` is a {value.type}, and a metric's "
                    f"{aggregate.function} needs a number. Choose another column, or count it."
                )
            value = writer.number(value)
        if aggregate.only:
            return Sql(f"CASE WHEN {writer.test(aggregate.only)} THEN {value} END", value.type)
        return value

    def additive(self, name: str) -> bool:
        """Whether the figures of any groups of its rows add up to the whole."""
        metric = self.metric(name)
        summed = all(a.function in ("sum", "count") and not a.over_time for a in metric.aggregates)
        return summed and _is_linear(metric.tree)


def path(parents: dict[str, str], table: str) -> list[str]:
    """The tables from the start of `parents` to one that it reaches."""
    return [table] if parents[table] == table else [*path(parents, parents[table]), table]


def _tests(tree: exp.Expr) -> list[exp.Expr]:
    tree = tree.unnest()
    return _tests(tree.left) + _tests(tree.right) if isinstance(tree, exp.And) else [tree]


def _is_linear(tree: exp.Expr) -> bool:
    match tree:
        case exp.Column():
            return True
        case exp.Paren() | exp.Neg() | exp.Coalesce():
            return _is_linear(tree.this)
        case exp.Add() | exp.Sub():
            return _is_linear(tree.left) and _is_linear(tree.right)
        case exp.Mul() | exp.Div() if not tree.right.find(exp.Column):
            return _is_linear(tree.left)
        case exp.Mul() if not tree.left.find(exp.Column):
            return _is_linear(tree.right)
    return False
