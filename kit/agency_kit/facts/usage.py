"""Which metrics and tables a sheet's figures rest on."""

from sqlglot import exp

from agency_kit.dataset.sql.resolved import Resolved, path
from agency_kit.facts.definitions import FactSheet
from agency_kit.spans import Span

_OF_METRICS = ("value", "difference", "change", "share", "across", "derived")


class Usage:
    def __init__(self, resolved: Resolved, sheet: FactSheet) -> None:
        self._resolved = resolved
        facts = [f for f in sheet.facts.values() if f.kind in _OF_METRICS and not f.attachment]
        queries = [answer.query for answer in sheet.answers.values()]
        self.spans: dict[str, set[Span | None]] = {}
        """The periods in which each metric is used."""
        for fact in facts:
            for metric in {fact.measure, fact.against} & resolved.description.metrics.keys():
                self.spans.setdefault(metric, set()).add(fact.span)
        for query in queries:
            for metric in query.metrics:
                self.spans.setdefault(metric, set()).update([] if query.grain else [query.period])
        aggregates = (a for name in sorted(self.spans) for a in resolved.metric(name).aggregates)
        self.tables = list(dict.fromkeys(aggregate.table for aggregate in aggregates))
        self.reached = {other for table in self.tables for other in resolved.parents(table)}
        self.columns = {t.column for f in facts for t in (*f.where, *f.among)} | {
            f.time for f in facts
        }
        self.columns |= {test.column for q in queries for test in (*q.filters, *q.share_of)}
        self.columns |= {split.column for query in queries for split in query.splits}
        self.columns.discard("")
        lifted = [{*each.all_rows} for each in facts] + [{*each.all_rows} for each in queries]
        self.all_rows = tuple(sorted(set.intersection(*lifted))) if lifted else ()
        """The tests that every figure lifts."""

    def read(self, *, labels: bool = True) -> list[exp.Column]:
        """The columns that the figures measure and are dated by, and those that label them."""
        resolved = self._resolved
        aggregates = [a for name in self.spans for a in resolved.metric(name).aggregates]
        trees = [tree for a in aggregates for tree in (*a.reads, resolved.time(a)) if tree]
        trees += map(resolved.dimension, sorted(self.columns) if labels else ())
        return list(dict.fromkeys(column for tree in trees for column in tree.find_all(exp.Column)))

    def joins(self, table: str, *, labels: bool = True) -> dict[str, exp.Expr]:
        """For each table that it joins to read from, a test for a row that finds no partner."""
        parents, tests = self._resolved.parents(table), {}
        read = (column.table for column in self.read(labels=labels) if column.table in parents)
        for parent in dict.fromkeys(step for other in read for step in path(parents, other)[1:]):
            tests[parent] = self.unmatched(table, parent)
        return tests

    def unmatched(self, table: str, parent: str) -> exp.Expr:
        tables, child = self._resolved.tables, self._resolved.parents(table)[parent]
        own = exp.column(tables[child].joins[parent][0], child).is_(exp.null())
        return exp.and_(own.not_(), exp.column(tables[parent].key[0], parent).is_(exp.null()))
