"""The SQL for aggregates that share a table. Joins go only from many to one, so no row repeats."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from agency import InputError
from agency_kit.dataset.sql.dialects import Sql
from agency_kit.dataset.sql.resolved import Aggregate, Resolved, path, tables_of
from agency_kit.metrics.query import Condition, Split
from agency_kit.spans import DAY, REAL_DAYS, Span, period_of

_MANY = "many side"


@dataclass(frozen=True)
class Selection:
    """Which rows, in which groups."""

    splits: tuple[Split, ...] = ()
    filters: tuple[Condition, ...] = ()
    period: Span | None = None
    time: str = ""
    all_rows: tuple[str, ...] = ()


@dataclass
class _Term:
    """A label or a test. `of_nothing` is a test's outcome where there is no row to test."""

    sql: Sql
    tree: exp.Expr
    of_nothing: bool = False


@dataclass
class _Scope:
    """A FROM clause in the making."""

    table: str
    reads: list[exp.Expr] = field(default_factory=list)
    tests: list[str] = field(default_factory=list)


class Statement:
    """Each row of `text` has the labels, and then two columns for an average or a median (a sum
    and a count) and one for any other aggregate. A median has a statement to itself."""

    def __init__(
        self,
        resolved: Resolved,
        relations: Mapping[str, str],
        aggregates: Sequence[Aggregate],
        selection: Selection,
    ) -> None:
        self._resolved, self._writer, self._relations = resolved, resolved.writer, relations
        self._aggregates, self._first, self._selection = aggregates, aggregates[0], selection
        self._labels = [self._label(split) for split in selection.splits]
        self._tests = [self._test(condition) for condition in selection.filters]
        if selection.period:
            time = self._time()
            # First, since SQLite tests in order, and this is the cheapest way to rule a row out.
            self._tests.insert(0, _Term(self._within(time.sql, selection.period), time.tree))
        self._refuse_parts_of_rows()
        self.types = [label.sql.type for label in self._labels]
        reached = resolved.parents(self._first.table)
        terms = (*self._labels, *self._tests)
        self._far = [term for term in terms if not set(tables_of([term.tree])) <= reached.keys()]
        self.overlapping = any(self._is_far(label) for label in self._labels)

    def _refuse_parts_of_rows(self) -> None:
        """A yearly budget has no figure for March, nor one for all of January."""
        selection, resolved = self._selection, self._resolved
        time = resolved.time(self._first, selection.time)
        if not (time and (own := resolved.grain(time))):
            return
        asked = {s.grain or s.part for s in selection.splits if not s.column}
        asked |= {test.part for test in selection.filters if not test.column}
        finer = ["hour", "weekday", "day", "week", "month", "quarter", "year"]
        cuts = not asked.isdisjoint(finer[: finer.index(own)])
        if selection.period:
            first, last = selection.period
            cuts |= own != "week" and all(
                (period_of(first, own, month).start, period_of(last, own, month).end)
                != (first, last)
                for month in (1, resolved.year_starts)
            )
        if cuts:
            raise InputError(
                f"Each row of {self._first.table} stands for a whole {own}. Ask about whole {own}s."
            )

    def _is_far(self, term: _Term) -> bool:
        return any(term is each for each in self._far)

    def _time(self) -> _Term:
        tree = self._resolved.needed_time(self._first, self._selection.time)
        return _Term(self._writer.time(self._writer.write(tree)), tree)

    def _real_time(self) -> _Term:
        time = self._time()
        return _Term(self._writer.if_real(time.sql, time.sql), time.tree)

    def _within(self, time: Sql, span: Span) -> Sql:
        """On the time itself, so that an index on it serves."""
        span = span.overlap(REAL_DAYS) or Span(REAL_DAYS.end + DAY, REAL_DAYS.end)
        return Sql(f"({self._writer.between(time, span.start, span.end + DAY)})", "boolean")

    def _subject(self, of: Split | Condition) -> _Term:
        if of.column:
            tree = self._resolved.dimension(of.column, self._first.table)
            term = _Term(self._writer.write(tree), tree)
        else:
            term = self._real_time()
        return _Term(self._writer.part(of.part, term.sql), term.tree) if of.part else term

    def _label(self, split: Split) -> _Term:
        if not split.grain:
            return self._subject(split)
        writer, term = self._writer, self._time()
        if split.grain == "day":
            start = writer.cast(term.sql, "date")
        else:
            time, shift = term.sql, fiscal_shift(split, self._resolved.year_starts)
            time = writer.form("months earlier", "date", time, shift) if shift else time
            start = writer.form(f"start of {split.grain}", "date", time)
        start = start if self._selection.period else writer.if_real(term.sql, start)
        return _Term(start, term.tree)

    def _test(self, condition: Condition) -> _Term:
        writer, term = self._writer, self._subject(condition)
        subject, operator = term.sql, condition.operator.removeprefix("not ")
        given = [value for value in condition.values if value is not None]
        # A day without a time of day stands for the whole of it.
        if subject.type == "timestamp" and (
            condition.compare == "date" or all(len(value) <= 10 for value in given)
        ):
            subject = writer.cast(subject, "date")
        elif condition.compare == "number":
            subject = writer.number(subject)
        values = [writer.value(value, "text") for value in given]
        if operator == "like":
            tests = [writer.like(subject, value).text for value in values]
        else:
            if condition.compare == "text" and subject.type == "text":
                subject, *values = map(writer.lower, (subject, *values))
            subject, *values = writer.alike(subject, *values)
            listed = [f"({', '.join(map(str, values))})"] if values else []
            tests = [
                f"{subject} {operator.upper()} {v}"
                for v in (listed if operator == "in" else values)
            ]
        empty, negated = None in condition.values, condition.operator.startswith("not")
        test = " OR ".join([*tests, *([f"{subject} IS NULL"] if empty else [])]) or "1 = 0"
        text = f"(({test}) IS NOT TRUE)" if negated else f"({test})"
        return _Term(Sql(text, "boolean"), term.tree, empty != negated)

    def _of_time(self, terms: Iterable[_Term]) -> list[_Term]:
        own = set(self._time().tree.find_all(exp.Column))
        return [term for term in terms if set(term.tree.find_all(exp.Column)) <= own]

    def times(self) -> tuple[str, list[int]]:
        """For a level: how many times each period has, and the places of the labels that it has."""
        labels, scope = self._time_scope()
        count = f"COUNT(DISTINCT {self._time().sql})"
        places = [i for i, label in enumerate(self._labels) if any(label is t for t in labels)]
        return _select([t.sql.text for t in labels], [count], self._from(scope)), places

    def _time_scope(self) -> tuple[list[_Term], _Scope]:
        """A level's times are those of all rows, so a member that has gone counts as none."""
        time, tests = self._real_time(), self._of_time(self._tests)
        scope = _Scope(self._first.table, [time.tree], [f"{time.sql} IS NOT NULL"])
        scope.tests += [test.sql.text for test in tests]
        return self._of_time(self._labels), scope

    def extent(self) -> str:
        time = self._real_time()
        table = self._resolved.joiner(
            [self._first.table, *tables_of([time.tree, *(t.tree for t in self._tests)])]
        )
        scope = _Scope(table or self._first.table, [time.tree, *(t.tree for t in self._tests)])
        scope.tests += [test.sql.text for test in self._tests]
        return _select([], [f"MIN({time.sql})", f"MAX({time.sql})"], self._from(scope))

    def labels(self) -> str:
        """Each row's labels, not grouped. They and the tests are all of its own table."""
        trees = [term.tree for term in (*self._labels, *self._tests)]
        scope = _Scope(self._first.table, trees, [test.sql.text for test in self._tests])
        return _select([], [label.sql.text for label in self._labels], self._from(scope))

    @property
    def text(self) -> str:
        near = [term for term in (*self._labels, *self._tests) if not self._is_far(term)]
        reads = [tree for aggregate in self._aggregates for tree in aggregate.reads]
        scope = _Scope(self._first.table, [*reads, *(term.tree for term in near)])
        scope.tests += [test.sql.text for test in self._tests if not self._is_far(test)]
        if self._first.over_time:
            self._keep_level(scope)
        labels = [
            self._writer.name(_MANY, f"label {i}") if self._is_far(label) else label.sql.text
            for i, label in enumerate(self._labels)
        ]
        many = self._many_side(scope) if self._far else ""
        rows = self._from(scope, many)
        if self._first.function == "median":
            return self._median(labels, rows)
        return _select(labels, [c for a in self._aggregates for c in self._calls(a)], rows)

    def _calls(self, aggregate: Aggregate) -> list[str]:
        value = self._resolved.operand(aggregate).text
        match aggregate.function:
            case "avg":
                return [f"SUM({value})", f"COUNT({value})"]
            case "distinct":
                return [f"COUNT(DISTINCT {value})"]
        return [f"{aggregate.function.upper()}({value if aggregate.reads else '*'})"]

    def _median(self, labels: list[str], rows: str) -> str:
        names = [f"g{i}" for i in range(len(labels))]
        picked = [f"{label} AS {name}" for label, name in zip(labels, names, strict=True)]
        picked.append(f"{self._resolved.operand(self._first)} AS v")
        group = f"PARTITION BY {', '.join(names)}" if names else ""
        ranked = (
            f"SELECT {', '.join([*names, 'v'])}, COUNT(v) OVER ({group}) AS n,\n"
            f"  ROW_NUMBER() OVER ({group} ORDER BY v IS NULL, v) AS place\n"
            f"FROM (SELECT {', '.join(picked)}\n{rows}) AS measured"
        )
        middle = f"FROM ({ranked}) AS ranked\nWHERE 2 * place BETWEEN n AND n + 2"
        return _select(names, ["SUM(v)", "COUNT(v)"], middle)

    def _keep_level(self, scope: _Scope) -> None:
        time = self._time()
        labels, times = self._time_scope()
        scope.reads.append(time.tree)
        if self._first.over_time == "average":
            scope.tests.append(times.tests[0])
            return
        end = "MAX" if self._first.over_time == "last" else "MIN"
        chosen = _select(
            [t.sql.text for t in labels], [f"{end}({time.sql}) AS t"], self._from(times)
        )
        scope.tests.append(f"{time.sql} IN (SELECT t FROM ({chosen}) AS chosen)")

    def _many_side(self, scope: _Scope) -> str:
        """One row for each of the table's rows and each group that it touches.

        A row that touches none is tested and labelled as if all the columns there were empty.
        """
        name, table = self._writer.name, scope.table
        trees = [term.tree for term in self._far]
        if not (bridge := self._resolved.joiner([table, *tables_of(trees)])):
            raise InputError(
                f"No table joins {', '.join(tables_of(trees))} to {table} at once. Ask about them "
                "one at a time."
            )
        key = self._resolved.tables[table].key
        picked = [f"{name(table, column)} AS {name(f'key {i}')}" for i, column in enumerate(key)]
        picked += [
            f"{label.sql} AS {name(f'label {i}')}"
            for i, label in enumerate(self._labels)
            if self._is_far(label)
        ]
        if tests := [test for test in self._tests if self._is_far(test)]:
            passes = " AND ".join(test.sql.text for test in tests)
            picked.append(f"CASE WHEN {passes} THEN 1 ELSE 0 END AS passes")
            otherwise = int(all(test.of_nothing for test in tests))
            scope.tests.append(f"COALESCE({name(_MANY)}.passes, {otherwise}) = 1")
        inner = self._from(_Scope(bridge, [*trees, exp.column(key[0], table)]))
        on = " AND ".join(
            f"{name(_MANY, f'key {i}')} = {name(table, c)}" for i, c in enumerate(key)
        )
        return (
            f"\nLEFT JOIN (SELECT DISTINCT {', '.join(picked)}\n{inner}) AS {name(_MANY)} ON {on}"
        )

    def _from(self, scope: _Scope, also: str = "") -> str:
        resolved, name = self._resolved, self._writer.name
        parents, reads, tests = resolved.parents(scope.table), list(scope.reads), []
        for table in parents:
            if where := resolved.where(table, self._selection.all_rows):
                reads += [where, *(exp.column(c, table) for c in resolved.tables[table].key[:1])]
                test = self._writer.test(where).text
                if table != scope.table:
                    test = f"({name(table, resolved.tables[table].key[0])} IS NULL OR {test})"
                tests.append(test)
        if beyond := set(tables_of(reads)) - parents.keys():
            raise InputError(
                f"The rows of {scope.table} are dated or filtered by {min(beyond)}, which they do "
                "not join. Correct dataset.yaml."
            )
        used = {step for table in tables_of(reads) for step in path(parents, table)}
        joins = {}
        for table in [each for each in parents if each in used and each != scope.table]:
            child = parents[table]
            pairs = zip(
                resolved.tables[child].joins[table], resolved.tables[table].key, strict=True
            )
            joins[table] = [((child, own), (table, key)) for own, key in pairs]
            reads += [exp.column(c, t) for pair in joins[table] for t, c in pair]
        text = f"FROM {self._relation(scope.table, reads)}"
        for table, on in joins.items():
            equal = " AND ".join(resolved.equal(*pair) for pair in on)
            text += f"\nLEFT JOIN {self._relation(table, reads)} ON {equal}"
        # SQLite tests in this order, and a period rules out more rows than a standing filter.
        tests = [*scope.tests, *tests]
        return text + also + ("\nWHERE " + "\n  AND ".join(tests) if tests else "")

    def _relation(self, table: str, reads: list[exp.Expr]) -> str:
        name, described, rows = (
            self._writer.name,
            self._resolved.tables[table],
            self._relations[table],
        )
        if described.grouped:
            columns = {
                c.name for tree in reads for c in tree.find_all(exp.Column) if c.table == table
            }
            keys = [name(column) for column in described.key]
            others = [name(column) for column in sorted(columns - set(described.key))]
            picked = [*keys, *(f"{self._writer.form('one of', None, c)} AS {c}" for c in others)]
            keyed = " AND ".join(
                f"{self._writer.column(table, c, name(c))} IS NOT NULL" for c in described.key
            )
            rows = f"FROM {rows} AS each_row WHERE {keyed} GROUP BY {', '.join(keys)}"
            rows = f"(SELECT {', '.join(picked)} {rows})"
        return rows if rows == name(table) else f"{rows} AS {name(table)}"


def fiscal_shift(split: Split, year_starts: int) -> int:
    """By how many months a period's label in SQL comes before its first day."""
    return (year_starts - 1) % {"quarter": 3, "year": 12}.get(split.grain or "", 1)


def _select(labels: Sequence[str], calls: Sequence[str], rows: str) -> str:
    groups = ", ".join(str(place + 1) for place in range(len(labels)))
    picked = ",\n  ".join([*(f"{label} AS label{i + 1}" for i, label in enumerate(labels)), *calls])
    return f"SELECT {picked}\n{rows}" + (groups and f"\nGROUP BY {groups}")
