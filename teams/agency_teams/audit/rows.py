"""The auditor's own joins and tests: a table's rows, with any expressions as their columns."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from agency_kit.dataset.sql.dialects import Sql, Writer
from agency_kit.dataset.sql.resolved import Resolved, tables_of
from agency_kit.metrics.query import Condition
from agency_teams.audit.errors import Uncheckable


class Rows:
    """Add columns with `pick`, and then select them by their names from `text`.

    With a column from the many side, a row `repeats`, and its key tells it from the others.
    """

    def __init__(
        self,
        resolved: Resolved,
        relations: Mapping[str, str],
        table: str,
        all_rows: Sequence[str] = (),
    ) -> None:
        self._resolved, self._relations, self._all_rows = resolved, relations, all_rows
        self._writer, self.table = resolved.writer, table
        self._parents = resolved.parents(table)
        self._own: list[tuple[str, str, Sequence[exp.Expr]]] = []
        self._many: list[tuple[str, exp.Expr]] = []

    @property
    def repeats(self) -> bool:
        return bool(self._many)

    def pick(self, tree: exp.Expr) -> Sql:
        value = self._writer.write(tree)
        if all(table in self._parents for table in tables_of([tree])):
            return self.add(value, [tree])
        self._many.append((name := f"m{len(self._many)}", tree))
        return Sql(name, value.type)

    def add(self, value: Sql, reads: Sequence[exp.Expr]) -> Sql:
        """A column that is written already."""
        self._own.append((name := f"c{len(self._own)}", value.text, reads))
        written = value.written and self.add(Sql(value.written, None), reads).text
        return Sql(name, value.type, written=written)

    def key_columns(self) -> list[Sql]:
        return [
            self.add(Sql(self._writer.name(self.table, c), None), [exp.column(c, self.table)])
            for c in self._resolved.tables[self.table].key
        ]

    @property
    def text(self) -> str:
        """To follow FROM."""
        resolved, name, keys = (
            self._resolved,
            self._writer.name,
            self.key_columns() if self._many else [],
        )
        picked = [f"{sql} AS {alias}" for alias, sql, _ in self._own] or ["1 AS one"]
        reads = [tree for *_, trees in self._own for tree in trees]
        wheres = {t: w for t in self._parents if (w := resolved.where(t, self._all_rows))}
        kept = []
        for table, where in wheres.items():
            reads.append(where)
            absent = ""
            if table != self.table:
                reads.append(key := exp.column(resolved.tables[table].key[0], table))
                absent = f"WHEN {name(table, key.name)} IS NULL THEN 1 "
            kept.append(f"CASE {absent}WHEN {self._writer.test(where)} THEN 1 ELSE 0 END = 1")
        joined = self._joined(reads)
        if self._many:
            picked += [f"touched.{alias} AS {alias}" for alias, _ in self._many]
            joined += self._touched(len(keys))
        tests = f" WHERE {' AND '.join(kept)}" if kept else ""
        return f"(SELECT {', '.join(picked)} FROM {joined}{tests}) AS picked"

    def _touched(self, keys: int) -> str:
        resolved, trees = self._resolved, [tree for _, tree in self._many]
        if not (bridge := resolved.joiner([self.table, *tables_of(trees)])):
            raise Uncheckable(f"No table joins {', '.join(tables_of(trees))} to {self.table}.")
        other = Rows(resolved, self._relations, bridge, self._all_rows)
        picked = [f"{other.pick(tree)} AS {alias}" for alias, tree in self._many]
        tests = []
        for place, column in enumerate(resolved.tables[self.table].key):
            cell = self._writer.name(self.table, column)
            picked.append(
                f"{other.add(Sql(cell, None), [exp.column(column, self.table)])} AS k{place}"
            )
            tests.append(f"touched.k{place} = {cell}")
        touched = f"(SELECT {', '.join(picked)} FROM {other.text}) AS touched"
        return f" LEFT JOIN {touched} ON {' AND '.join(tests)}"

    def _joined(self, reads: list[exp.Expr]) -> str:
        """From the farthest table inwards, so that each brings in the one that joins it."""
        resolved, needed, steps = self._resolved, {self.table, *tables_of(reads)}, []
        if not needed <= self._parents.keys():
            raise Uncheckable(f"{self.table} does not join {min(needed - self._parents.keys())}.")
        for table, child in reversed(self._parents.items()):
            if table in needed and table != self.table:
                needed.add(child)
                own, key = resolved.tables[child].joins[table], resolved.tables[table].key
                pairs = [((child, a), (table, b)) for a, b in zip(own, key, strict=True)]
                reads += [exp.column(column, t) for pair in pairs for t, column in pair]
                steps.append((table, " AND ".join(resolved.equal(*pair) for pair in pairs)))
        joins = (f" LEFT JOIN {self._source(t, reads)} ON {on}" for t, on in reversed(steps))
        return self._source(self.table, reads) + "".join(joins)

    def _source(self, table: str, reads: list[exp.Expr]) -> str:
        writer, described = self._writer, self._resolved.tables[table]
        source = f"{self._relations[table]} AS {writer.name(table)}"
        if not described.grouped:
            return source
        used = {c.name for tree in reads for c in tree.find_all(exp.Column) if c.table == table}
        cells = {column: writer.name(column) for column in sorted({*used, *described.key})}
        picked = (
            cell if column in described.key else f"{writer.form('one of', None, cell)} AS {cell}"
            for column, cell in cells.items()
        )
        known = " AND ".join(f"{writer.column(table, c)} IS NOT NULL" for c in described.key)
        keys = ", ".join(cells[column] for column in described.key)
        rows = f"SELECT {', '.join(picked)} FROM {source} WHERE {known} GROUP BY {keys}"
        return f"({rows}) AS {writer.name(table)}"


def condition_sql(writer: Writer, cell: Sql, test: Condition) -> str:
    negated, _, operator = test.operator.rpartition(" ")
    texts = [text for text in test.values if text is not None]
    whole_days = test.compare == "date" or not any(len(text) > 10 for text in texts)
    if cell.type == "timestamp" and whole_days:
        cell = writer.cast(cell, "date")
    cell = writer.number(cell) if test.compare == "number" else cell
    ways = [f"{cell} IS NULL"] if None in test.values else []
    sides = [cell, *(writer.value(text, "text") for text in texts)]
    if operator == "like":
        ways += [writer.like(cell, pattern).text for pattern in sides[1:]]
    elif texts:
        folded = test.compare == "text" and cell.type == "text"
        left, *right = writer.alike(*(map(writer.lower, sides) if folded else sides))
        if operator == "in":
            ways.append(f"{left} IN ({', '.join(map(str, right))})")
        else:
            ways += [f"{left} {operator} {value}" for value in right]
    met = " OR ".join(ways) or "0 = 1"
    return f"CASE WHEN {met} THEN 1 ELSE 0 END = {int(not negated)}"
