"""Answers queries about a dataset. Importing this loads no data library."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import cache
from typing import TYPE_CHECKING, Any, Self

from agency import Context, InputError
from agency_kit.dataset.description import Dimension, Metric
from agency_kit.dataset.models import Dataset
from agency_kit.dataset.remembering import content_key
from agency_kit.dataset.sql.connection import as_text, as_type, connect
from agency_kit.metrics.pinning import Pinned
from agency_kit.metrics.query import Condition, Query, Split
from agency_kit.metrics.result import Result
from agency_kit.spans import Span
from agency_kit.tables import ColumnType, refuse

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from agency_kit.dataset.sql.resolved import Aggregate
    from agency_kit.metrics.statements import Statement

FOR_ONE_REPORT = "defined for one report"
"""The reason of what `define` adds, which stays out of the delivered dataset.yaml."""


class Engine:
    """`with Engine(dataset) as engine`. Its methods wait, as a database's do.

    An agent that may get a database lists `sql.TOOLS` in its `tools=`.
    """

    def __init__(self, dataset: Dataset, ctx: Context | None = None) -> None:
        from agency_kit.dataset.sql.resolved import Resolved

        own = {"reasons": dict(dataset.reasons), "sources": dict(dataset.sources)}
        description = dataset.description.model_copy(deep=True)
        self.dataset = dataset.model_copy(update={"description": description, **own})
        """With the metrics and dimensions that were defined since."""
        self.resolved = Resolved(self.dataset)
        self._ctx, self._stack = ctx, ExitStack()
        self._extents: dict[str, Span | None] = {}

    def __enter__(self) -> Self:
        db = self._stack.enter_context(connect(self.dataset, self._ctx))
        self.db = db.over(Pinned(self.dataset, db), content_key(self.dataset, only_rows=True))
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def define(
        self,
        metrics: Mapping[str, str | Metric] | None = None,
        dimensions: Mapping[str, str | Dimension] | None = None,
    ) -> None:
        """Add to the description. A name cannot be given another meaning."""
        for name, metric in (metrics or {}).items():
            self._add("metrics", name, Metric.model_validate(metric))
        for name, dimension in (dimensions or {}).items():
            self._add("dimensions", name, Dimension.model_validate(dimension))

    def _add(self, section: str, name: str, definition: Metric | Dimension) -> None:
        known = getattr(self.dataset.description, section)
        if name not in known:
            known[name], self.dataset.reasons[f"{section}.{name}"] = definition, FOR_ONE_REPORT
        elif known[name].sql != definition.sql:
            raise InputError(
                f'"{name}" is defined already, as {known[name].sql}. Use another name.'
            )

    def run(self, query: Query) -> Result:
        from agency_kit.metrics.answering import Answering

        self._prepare(query)
        extents = cache(lambda metric: self.extent(metric, query.time))
        return Answering(self.resolved, self.db, query, extents).result()

    def _prepare(self, query: Query) -> None:
        self.define(query.define_metrics, query.define_dimensions)
        about = (*query.splits, *query.filters)
        dated = not query.time and (query.period or any(not each.column for each in about))
        for doubt in self.dataset.doubts:
            if doubt.bears_on(query.metrics, bool(dated)):
                refuse(doubt.key, doubt.question, doubt.options)

    def arrays(self, query: Query) -> tuple[list[NDArray[Any]], list[NDArray[Any]]]:
        """`run`'s labels and figures as columns, in any order. NaN is no figure."""
        import numpy as np

        from agency_kit.metrics.arrays import quick_arrays

        self._prepare(query)
        if quick := quick_arrays(self.resolved, self.db, query):
            return quick
        rows = self.run(query).rows
        labels = [
            np.fromiter((row.labels[i] for row in rows), object, len(rows))
            for i in range(len(query.labelled))
        ]
        figures = np.array([row.figures for row in rows], float).reshape(-1, len(query.figures))
        return labels, list(figures.T)

    def members(self, column: str, limit: int = 1000) -> list[str]:
        """A dimension's or column's values, the commonest first, with any that are left out."""
        from sqlglot import exp

        from agency_kit.dataset.sql.resolved import Aggregate, tables_of

        tree = self.resolved.dimension(column)
        if not (table := self.resolved.joiner(tables_of([tree]))):
            raise InputError(f'No table joins all the columns of "{column}". Correct it.')
        known = Condition(column=column, operator="not in", values=(None,))
        statement = self._statement(
            Aggregate("count", table, ()), [known], "", Split(column=column)
        )
        query, file = f"{statement.text}\nORDER BY 2 DESC, 1", self.dataset.sources[table].file
        if file and isinstance(tree, exp.Column) and tree.name == file.duplicates.unique:
            query = f"{statement.labels()}\nORDER BY 1"
        rows = self.db.rows(f"{query} LIMIT {int(limit)}")
        return [as_text(as_type(row[0], statement.types[0])) or "" for row in rows]

    def extent(
        self, metric: str = "", time: str = "", filters: Sequence[Condition] = ()
    ) -> Span | None:
        """The first and last day on which a metric, by default the main one, has rows."""
        spans: list[Span] = []
        for aggregate in self.resolved.metric(
            metric or next(iter(self.dataset.description.metrics))
        ).aggregates:
            if (dated := self.resolved.time(aggregate, time)) is None:
                continue
            query = self._statement(aggregate, filters, time).extent()
            if query not in self._extents:
                first, last = (as_type(day, "date") for day in self.db.rows(query)[0])
                self._extents[query] = self.resolved.whole_periods(dated, first, last)
            spans += filter(None, [self._extents[query]])
        return Span(min(s.start for s in spans), max(s.end for s in spans)) if spans else None

    def _statement(
        self, aggregate: Aggregate, filters: Sequence[Condition], time: str, *splits: Split
    ) -> Statement:
        from agency_kit.metrics.statements import Selection, Statement

        selection = Selection(splits, tuple(filters), None, time, tuple(s.column for s in splits))
        return Statement(self.resolved, self.db.relations, [aggregate], selection)

    def type_of(self, column: str) -> ColumnType:
        return self.resolved.writer.write(self.resolved.dimension(column)).type or "text"

    def additive(self, metric: str) -> bool:
        """Whether it is made of sums and counts alone, so that groups of its rows add up."""
        return self.resolved.additive(metric)

    def ratio(self, metric: str) -> tuple[str, str] | None:
        """The metrics whose quotient it is, which are defined now if they have no names yet."""
        from sqlglot import exp

        self.resolved.metric(metric)
        own, tree = self.dataset.description.metrics[metric], self.resolved.parsed(metric).unnest()
        if isinstance(tree, exp.Column):
            return self.ratio(tree.name)
        if isinstance(tree, exp.Avg):
            parts: list[exp.Expr] = [
                exp.Sum(this=tree.this.copy()),
                exp.Count(this=tree.this.copy()),
            ]
        elif isinstance(tree, exp.Div) and not tree.right.is_number:
            below = tree.right.unnest()
            parts = [tree.left.unnest(), below.this if isinstance(below, exp.Nullif) else below]
        else:
            return None
        names = []
        for part, side in zip(parts, ("numerator", "denominator"), strict=True):
            plain = isinstance(part, exp.Column) and not (own.time or own.over_time)
            names.append(part.name if plain else f"{metric} {side}")
            if not plain:
                added = Metric(sql=part.sql("duckdb"), time=own.time, over_time=own.over_time)
                self.define({names[-1]: added})
        return names[0], names[1]
