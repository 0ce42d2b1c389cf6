"""Metrics by group: each aggregate at its own table's grain, joined by label, with ratios last."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from agency_kit.dataset.sql.arithmetic import WIDE, Number
from agency_kit.dataset.sql.connection import Connection, as_number, as_type
from agency_kit.dataset.sql.resolved import Aggregate, Resolved
from agency_kit.metrics.query import Split
from agency_kit.metrics.statements import Selection, Statement, fiscal_shift
from agency_kit.spans import Span, period_of

Labels = tuple[Any, ...]
"""Typed values, and for a grain the whole period."""


class Totals:
    """`groups` has those with rows. Any other has the figures of no rows: a sum of zero."""

    def __init__(
        self, resolved: Resolved, db: Connection, metrics: Sequence[str], selection: Selection
    ) -> None:
        self._resolved, self._db, self._selection = resolved, db, selection
        self._metrics = [resolved.metric(name) for name in metrics]
        aggregates = list(dict.fromkeys(a for metric in self._metrics for a in metric.aggregates))
        self._places = [
            {str(i): aggregates.index(a) for i, a in enumerate(metric.aggregates)}
            for metric in self._metrics
        ]
        self._aggregates = aggregates
        self._empty = [Decimal(0) if _adds(a) else None for a in aggregates]
        self._times: dict[int, tuple[list[int], dict[Labels, int]]] = {}
        self.groups: dict[Labels, list[Number]] = {}
        self.sql: list[str] = []
        overlapping: set[Aggregate] = set()
        for batch in batches(resolved, aggregates):
            statement = Statement(resolved, db.relations, batch, selection)
            self._read(statement, batch)
            overlapping.update(batch if statement.overlapping else ())
        self.overlapping = tuple(
            name for name in metrics if overlapping & set(resolved.metric(name).aggregates)
        )

    def _rows(self, query: str) -> list[tuple[Any, ...]]:
        self.sql.append(query)
        return self._db.rows(query)

    def _labels(self, statement: Statement, places: Sequence[int], row: Sequence[Any]) -> Labels:
        splits, types = self._selection.splits, statement.types
        return tuple(
            label_of(as_type(cell, types[place]), splits[place], self._resolved)
            for place, cell in zip(places, row, strict=False)
        )

    def _read(self, statement: Statement, batch: list[Aggregate]) -> None:
        every = range(len(self._selection.splits))
        places = [self._aggregates.index(aggregate) for aggregate in batch]
        if batch[0].over_time:
            query, timely = statement.times()
            counts = {self._labels(statement, timely, row): row[-1] for row in self._rows(query)}
            self._times |= dict.fromkeys(places, (timely, counts))
        for row in self._rows(statement.text):
            labels, cells = self._labels(statement, every, row), map(as_number, row[len(every) :])
            values = self.groups.setdefault(labels, self._empty.copy())
            for place, aggregate in zip(places, batch, strict=True):
                value = next(cells)
                if aggregate.function in ("avg", "median"):
                    count = next(cells)
                    value = WIDE.divide(value, count) if count and value is not None else None
                if value is not None:
                    values[place] = value

    def figures(self, labels: Labels) -> list[Number]:
        """One for each metric."""
        values = self.groups.get(labels, self._empty).copy()
        for place, (timely, counts) in self._times.items():
            aggregate, value = self._aggregates[place], values[place]
            if not (count := counts.get(tuple(labels[i] for i in timely))):
                values[place] = None
            elif aggregate.over_time == "average" and aggregate.function in ("sum", "count"):
                values[place] = WIDE.divide(value or 0, count)
        return [
            metric.formula({name: values[i] for name, i in places.items()}.__getitem__)
            for metric, places in zip(self._metrics, self._places, strict=True)
        ]


def label_of(value: Any, split: Split, resolved: Resolved) -> Any:
    if not (split.grain and value):
        return value
    if shift := fiscal_shift(split, resolved.year_starts):
        value = Span(value, value).months_earlier(-shift).start
    return period_of(value, split.grain, resolved.year_starts)


def batches(resolved: Resolved, aggregates: Sequence[Aggregate]) -> list[list[Aggregate]]:
    """Those that one statement can compute."""
    alike: dict[object, list[Aggregate]] = defaultdict(list)
    for a in aggregates:
        alike[a if a.function == "median" else (a.table, resolved.time(a), a.over_time)].append(a)
    return list(alike.values())


def _adds(aggregate: Aggregate) -> bool:
    return aggregate.function in ("sum", "count", "distinct")
