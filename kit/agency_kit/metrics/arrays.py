"""Sums for very many groups as NumPy arrays, without a Python object for each figure."""

from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlglot import exp

from agency_kit.dataset.sql.connection import Connection, as_text, as_type
from agency_kit.dataset.sql.resolved import Resolved
from agency_kit.metrics.query import Query
from agency_kit.metrics.statements import Selection, Statement
from agency_kit.metrics.totals import batches, label_of

Arrays = tuple[list[NDArray[Any]], list[NDArray[Any]]]


def quick_arrays(resolved: Resolved, db: Connection, query: Query) -> Arrays | None:
    """None unless one statement of sums and counts is the whole answer."""
    if query.compare or query.share or query.running or query.having or query.limit or query.across:
        return None
    metrics = [resolved.metric(name) for name in query.metrics]
    aggregates = list(dict.fromkeys(a for metric in metrics for a in metric.aggregates))
    if (
        len(batches(resolved, aggregates)) != 1
        or not all(
            (resolved.additive(name) and not metric.tree.find(exp.Coalesce))
            or (isinstance(metric.tree, exp.Column) and metric.aggregates[0].function == "distinct")
            for name, metric in zip(query.metrics, metrics, strict=True)
        )
        or aggregates[0].over_time
    ):
        return None
    selection = Selection(query.splits, query.filters, query.period, query.time, query.all_rows)
    statement = Statement(resolved, db.relations, aggregates, selection)
    count = len(query.splits)
    if not (found := db.coded(statement.text, count)):
        return None
    members, columns = found
    labels = []
    for i, split in enumerate(query.splits):
        typed = (label_of(as_type(m, statement.types[i]), split, resolved) for m in members[i])
        texts = (label if split.grain else as_text(label) for label in typed)
        labels.append(np.fromiter(texts, object, len(members[i]))[columns[i]])
    figures = []
    for metric in metrics:
        # A linear formula is the sum of each aggregate times its value at that aggregate alone.
        terms = (
            float(
                metric.formula(
                    {str(j): Decimal(i == j) for j in range(len(metric.aggregates))}.__getitem__
                )
                or 0
            )
            * columns[count + aggregates.index(aggregate)]
            for i, aggregate in enumerate(metric.aggregates)
        )
        figures.append(sum(terms, np.zeros(len(columns[0]))))
    return labels, figures
