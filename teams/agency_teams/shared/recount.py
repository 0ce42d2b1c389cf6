"""Each fact's value, from its definition and the collected rows.

Nothing here comes from the code that made the facts: it shares only their definitions and the
cleaning rules. A few scans group the rows into cells, and each fact is a query over those.
"""

from __future__ import annotations

import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agency_kit.facts import REAL_DAYS, Condition, Dataset, Dates, Fact, FactSheet, Measure, Span
from agency_kit.tables import (
    RawTable,
    Rules,
    all_differ,
    clean_sql,
    duplicates_sql,
    identifier,
    literal,
    one_row,
    session,
    typed_once,
)
from agency_teams.shared.screening import Screening

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_FROM_CELLS = {"sum", "count", "difference", "change", "share", "rank", "largest", "smallest"}
_FROM_CELLS |= {"usual"}
_ROWS = {
    "used": "true",
    "duplicate": "true",
    "negative": "c.below",
    "unmeasured": "c.below IS NULL",
    "undated": "c.day IS NULL",
}


class Uncheckable(Exception):
    """A definition that means nothing for this data."""


@dataclass(frozen=True)
class _Selection:
    """The rows that one term of a fact is about, apart from their days."""

    measure: str
    where: tuple[Condition, ...]
    rows: str


@dataclass(frozen=True)
class _Tally:
    rows: int = 0
    total: Decimal = Decimal(0)
    smallest: Decimal | None = None
    largest: Decimal | None = None


def recount(sheet: FactSheet, collected: RawTable, rules: Rules) -> dict[str, str | None]:
    import duckdb

    with tempfile.TemporaryDirectory(prefix="agency-audit-") as folder, session() as db:
        try:
            counter = _Recount(db, sheet, collected, rules, Path(folder))
            values = {name: counter.value(f) for name, f in sheet.facts.items() if not f.attachment}
        except (
            duckdb.ProgrammingError,
            duckdb.DataError,
            ArithmeticError,
            LookupError,
            ValueError,
        ) as error:
            cause = str(error).splitlines()[0] if str(error) else type(error).__name__
            raise Uncheckable(f"The definitions do not fit this data: {cause}") from None
    return {
        name: f"{value:f}" if isinstance(value, Decimal) else None if value is None else str(value)
        for name, value in values.items()
    }


class _Recount:
    def __init__(
        self,
        db: DuckDBPyConnection,
        sheet: FactSheet,
        collected: RawTable,
        rules: Rules,
        folder: Path,
    ) -> None:
        self.db, self.sheet, self.dataset = db, sheet, sheet.dataset
        # Finding duplicates reads every column.
        used = None if rules.drop_duplicates else _dates_and_measures(self.dataset)
        rules, table = typed_once(db, rules, collected.table, folder / "typed.parquet", used)
        self.collected, self.rules, self.rows = collected, rules, clean_sql(rules, table)
        self.typed = clean_sql(rules.model_copy(update={"drop_duplicates": False}), table)
        self.measures = list(self.dataset.measures)
        self.facts = [f for f in sheet.facts.values() if f.kind in _FROM_CELLS and not f.attachment]
        self.tallies: dict[tuple[_Selection, Span | None], _Tally] = {}
        self._scan("cells", self.rows, duplicates=False)
        if repeated := [fact for fact in self.facts if fact.rows == "duplicate"]:
            rows = duplicates_sql(rules, table)
            if not any(fact.sign for fact in repeated) and all_differ(db, rules, table):
                rows = f"SELECT * FROM ({rows}) LIMIT 0"
            self._scan("repeats", rows, duplicates=True)
        self._tally()
        self.quoted = set(self._find_quotes())
        self.screening = Screening(db, self.dataset)

    def _scan(self, table: str, rows: str, *, duplicates: bool) -> None:
        """Cells by day and sign; and for each set of tested columns, by their values and era.

        An era is a stretch of days that no fact's period divides, named by its first day. It keeps
        the cells few when a column has many values.
        """
        facts = [f for f in self.facts if f.where and (f.rows == "duplicate") == duplicates]
        if any(fact.rows not in ("used", "duplicate") for fact in facts):
            raise Uncheckable("A fact has both a filter and a class of rows.")
        groups = sorted({_columns(fact.where) for fact in facts})
        columns = sorted({column for group in groups for column in group})
        keys = {column: identifier(f"by {column}") for column in columns}
        values = map(_value, self.dataset.measures.values())
        picked = [
            f"{_day(self.dataset.dates)} AS given",
            *(f"{v} AS v{i}" for i, v in enumerate(values)),
        ]
        picked += [f"{identifier(column)} AS {key}" for column, key in keys.items()]
        (first, last), scope = map(literal, REAL_DAYS), _tests(self.dataset.where)
        source = f"""
            SELECT *, CASE WHEN given >= {first} AND given <= {last} THEN given END AS exact
            FROM (SELECT {", ".join(picked)} FROM ({rows}) WHERE {scope})"""
        if groups and (duplicates or self.rules.drop_duplicates):
            # These rows are slow to find, so they are found once.
            self.db.execute(f"CREATE TABLE {table}_rows AS {source}")
            source = f"FROM {table}_rows"
        extremes = {f.measure for f in self.facts if f.kind in ("largest", "smallest")}
        sums = [
            f"sum(v{i}) AS sum{i}, "
            + (
                f"min(v{i}) AS min{i}, max(v{i}) AS max{i}"
                if m in extremes
                else f"0 min{i}, 0 max{i}"
            )
            for i, m in enumerate(self.measures)
        ]
        totals = f"count(*) AS n, {', '.join(sums)}"
        below = f"v{self.measures.index('main')} < 0"
        scans = [
            f"SELECT '()' AS grouped, exact AS day, {below} AS below, {totals} "
            f"FROM ({source}) GROUP BY 2, 3"
        ]
        together = defaultdict(list)
        for group in groups:
            own = [fact for fact in facts if _columns(fact.where) == group]
            together[frozenset(s for f in own for s in (f.span, *_bases(f)))].append(group)
        for spans, alike in together.items():
            used = {column: keys[column] for group in alike for column in group}
            by = ", ".join(used.values())
            labels = " ".join(
                f"WHEN {int(''.join('0' if c in g else '1' for c in used), 2)} "
                f"THEN {literal(repr(g))}"
                for g in alike
            )
            sets = ", ".join(f"(era, {', '.join(keys[c] for c in g)})" for g in alike)
            scans.append(f"""
                SELECT CASE grouping({by}) {labels} END AS grouped, era AS day, {by}, {totals}
                FROM ({_in_eras(source, spans)}) GROUP BY GROUPING SETS ({sets})""")
        self.db.execute(f"CREATE TABLE {table} AS {' UNION ALL BY NAME '.join(scans)}")

    def _terms(self) -> Iterator[tuple[_Selection, Span | None]]:
        for fact in self.facts:
            yield (own := _Selection(fact.measure, fact.where, fact.rows)), fact.span
            whole = _Selection(fact.measure, (), "used")
            yield whole, fact.span
            for base in _bases(fact):
                yield from ((own, base), (whole, base))

    def _tally(self) -> None:
        """One query for each family of terms that differ only in their period and their test."""
        families: dict[Any, dict[tuple[_Selection, Span | None], None]] = defaultdict(dict)
        for selection, span in self._terms():
            families[selection.measure, selection.rows, _columns(selection.where)][
                selection, span
            ] = None
        for (measure, rows, columns), members in families.items():
            terms, index = list(members), self.measures.index(measure)
            tests = list(dict.fromkeys(selection.where for selection, _ in terms))
            listed = ";".join(
                f"{number},{tests.index(selection.where)},{','.join(map(str, span or ('', '')))}"
                for number, (selection, span) in enumerate(terms)
            )
            cases = " ".join(f"WHEN {i} THEN {_tests(test, 'by ')}" for i, test in enumerate(tests))
            found = self.db.execute(f"""
                SELECT t.term, sum(n), sum(sum{index}), min(min{index}), max(max{index})
                FROM (
                    SELECT f[1]::INT AS term, f[2]::INT AS test,
                           coalesce(TRY_CAST(f[3] AS DATE), '-infinity') AS since,
                           coalesce(TRY_CAST(f[4] AS DATE), 'infinity') AS upto
                    FROM (SELECT string_split(unnest(string_split('{listed}', ';')), ',') AS f)
                ) t
                JOIN {"repeats" if rows == "duplicate" else "cells"} c
                  ON coalesce(c.day, '-infinity') BETWEEN t.since AND t.upto
                WHERE c.grouped = {literal(repr(columns))} AND {_ROWS[rows]}
                  AND CASE t.test {cases} END
                GROUP BY t.term
            """).fetchall()
            for number, count, total, smallest, largest in found:
                self.tallies[terms[number]] = _Tally(count, Decimal(total or 0), smallest, largest)

    def _find_quotes(self) -> Iterator[Fact]:
        """Those that are in the rows. One join serves all that look in the same columns."""
        families: dict[Any, list[tuple[Fact, list[str | None]]]] = defaultdict(list)
        for fact in self.sheet.facts.values():
            if fact.kind == "quote" and not fact.attachment:
                keys = [condition for condition in fact.where if _is_key(condition)]
                others = tuple(condition for condition in fact.where if not _is_key(condition))
                family = fact.column, tuple(key.column for key in keys), others
                families[family].append((fact, [fact.text, *(key.values[0] for key in keys)]))
        for (column, keyed, others), members in families.items():
            listed = literal(json.dumps([wanted for _, wanted in members]))
            tests = [f"contains(r.{identifier(column)}, q.wanted[1])"]
            tests += (f"r.{identifier(k)}::TEXT = q.wanted[{i}]" for i, k in enumerate(keyed, 2))
            found = self.db.execute(f"""
                SELECT q.place
                FROM unnest(from_json({listed}, '[["TEXT"]]')) WITH ORDINALITY AS q (wanted, place)
                SEMI JOIN (FROM ({self.rows}) WHERE {_tests(self.dataset.where + others)}) r
                  ON {" AND ".join(tests)}
            """).fetchall()
            yield from (members[place - 1][0] for (place,) in found)

    def _of(self, fact: Fact, span: Span | None, *, whole: bool = False) -> _Tally:
        where, rows = ((), "used") if whole else (fact.where, fact.rows)
        return self.tallies.get((_Selection(fact.measure, where, rows), span), _Tally())

    def value(self, fact: Fact) -> Decimal | int | date | str | None:
        own = self._of(fact, fact.span)
        match fact.kind:
            case "sum":
                return own.total
            case "count":
                return own.rows
            case "largest" | "smallest":
                return own.largest if fact.kind == "largest" else own.smallest
            case "share":
                whole = self._of(fact, fact.span, whole=True).total
                return 100 * own.total / whole if whole > 0 else None
            case "usual":
                return self._usual(fact) * (1 if fact.level is None else fact.level)
            case "difference" | "change" if fact.peers:
                move = own.total - (usual := self._usual(fact))
                if fact.kind == "difference":
                    return move
                return 100 * move / usual if usual > 0 else None
            case "difference" | "change" | "rank":
                return self._comparison(fact)
            case "quantile" | "outlier":
                return self.screening.value(fact)
            case "first" | "last":
                end = "min" if fact.kind == "first" else "max"
                query = f"SELECT {end}(day) FROM cells WHERE grouped = '()' AND below IS NOT NULL"
                day: date | None = one_row(self.db, query)[0]
                return day
            case "accounted":
                return self._accounted(fact.text)
            case "quote":
                return fact.text if fact in self.quoted else None
            case "name":
                names = [column.name for column in self.collected.table.columns]
                names += [rule.name for rule in self.rules.columns]
                for source in [*self.collected.sources, *self.sheet.collected.sources]:
                    names += [source.name, *source.sheets, *source.sheets_left_out]
                names += [*self.dataset.names, *"\n".join(self.dataset.queries).splitlines()]
                return fact.text if fact.text in names else None
            case "figures":
                return sum(f.kind not in ("name", "figures") for f in self.sheet.facts.values())

    def _usual(self, fact: Fact) -> Decimal:
        if not fact.peers or fact.base:
            raise Uncheckable("A usual figure needs peers, and no base.")
        wholes = sorted(self._of(fact, day, whole=True).total for day in _bases(fact))
        middle = (wholes[len(wholes) // 2] + wholes[(len(wholes) - 1) // 2]) / 2
        if not fact.where:
            return middle
        part = sum(self._of(fact, day).total for day in _bases(fact))
        return middle * part / sum(wholes) if sum(wholes) else Decimal(0)

    def _comparison(self, fact: Fact) -> Decimal | int | None:
        if not (fact.span and fact.base):
            raise Uncheckable(f"A {fact.kind} needs a period and a base.")
        # A period without rows is missing, not zero.
        if not all(self._of(fact, span, whole=True).rows for span in (fact.span, fact.base)):
            return None
        now, before = self._of(fact, fact.span).total, self._of(fact, fact.base).total
        if fact.kind == "difference":
            return now - before
        if fact.kind == "change":
            return 100 * (now - before) / before if before > 0 else None
        (column,), total = _columns(fact.where), f"sum{self.measures.index(fact.measure)}"
        sums = [
            f"coalesce(sum({total}) FILTER (day BETWEEN {literal(start)} AND {literal(end)}), 0)"
            for start, end in (fact.span, fact.base)
        ]
        (ahead,) = one_row(
            self.db,
            f"SELECT count(*) FROM (SELECT {' - '.join(sums)} AS move FROM cells "
            f"WHERE grouped = {literal(repr((column,)))} GROUP BY {identifier(f'by {column}')}) "
            f"WHERE move {'<' if now < before else '>'} {literal(now - before)}",
        )
        return int((ahead + 1) * (now - before).compare(0))

    def _accounted(self, reason: str) -> int:
        """The rows that never reached the collected table are known only to its reader."""
        aside = self.collected.accounting.set_aside
        if reason not in ("read", "used", "duplicate"):
            return aside.get(reason, 0)
        (kept,) = one_row(self.db, f"SELECT count(*) FROM ({self.typed})")
        used = kept
        if self.rules.drop_duplicates and reason != "read":
            source = f"count(*) FROM ({self.rows})"
            if not self.dataset.where:
                source = "sum(n) FROM cells WHERE grouped = '()'"
            (used,) = one_row(self.db, f"SELECT {source}")
        return int(
            {"read": kept + sum(aside.values()), "used": used, "duplicate": kept - used}[reason]
        )


def _value(measure: Measure) -> str:
    factors = ["1::HUGEINT"] * (len(measure.columns) != 1) + [*map(identifier, measure.columns)]
    if measure.deducted:
        factors.append(f"CASE WHEN {_tests((measure.deducted,))} THEN -1 ELSE 1 END")
    return " * ".join(factors)


def _bases(fact: Fact) -> list[Span]:
    return [fact.base] if fact.base else [Span(day, day) for day in fact.peers]


def _dates_and_measures(dataset: Dataset) -> set[str]:
    measured = {column for measure in dataset.measures.values() for column in measure.columns}
    return measured | {dataset.dates.column} if dataset.dates else measured


def _is_key(condition: Condition) -> bool:
    """Whether it asks for one exact text."""
    exact = (condition.compare, condition.operator) == ("exact", "in")
    return exact and len(condition.values) == 1 and None not in condition.values


def _columns(where: tuple[Condition, ...]) -> tuple[str, ...]:
    return tuple(sorted({condition.column for condition in where}))


def _in_eras(rows: str, wanted: frozenset[Span | None]) -> str:
    """The rows within these periods, each with its era. None stands for all time."""
    spans = [span for span in wanted if span]
    edges = sorted({REAL_DAYS.start, *(d for s in spans for d in (s.start, s.end + timedelta(1)))})
    query = f"SELECT *, {_era(edges)} AS era FROM ({rows})"
    if None in wanted:
        return query
    stretches: list[Span] = []
    for span in sorted(spans):
        if stretches and span.start <= stretches[-1].end + timedelta(1):
            span = Span(stretches[-1].start, max(stretches.pop().end, span.end))
        stretches.append(span)
    tests = (f"given BETWEEN {literal(start)} AND {literal(end)}" for start, end in stretches)
    return f"{query} WHERE {' OR '.join(tests)}"


def _era(edges: list[date]) -> str:
    """The latest edge that is not after the day, by bisection."""
    if len(edges) == 1:
        return f"CASE WHEN exact IS NOT NULL THEN {literal(edges[0])} END"
    half = len(edges) // 2
    before, after = _era(edges[:half]), _era(edges[half:])
    if len(edges) - half == 1:
        after = literal(edges[half])
    return f"CASE WHEN exact >= {literal(edges[half])} THEN {after} ELSE {before} END"


def _day(dates: Dates | None) -> str:
    if dates is None:
        return "CAST(NULL AS DATE)"
    if dates.column:
        return f"CAST({identifier(dates.column)} AS DATE)"
    year, quarter, month, week, day = (
        f"try(regexp_extract(CAST({identifier(name)} AS TEXT), '[0-9]+')::INT)" if name else "1"
        for name in (dates.year, dates.quarter, dates.month, dates.week, dates.day)
    )
    if dates.month_names:
        names, numbers = (", ".join(map(literal, c)) for c in zip(*dates.month_names, strict=True))
        month = f"[{numbers}][list_position([{names}], {identifier(dates.month)})]"
    if dates.week:
        fourth = f"make_date({year}, 1, 4)"
        return f"try({fourth} + (7 * {week} - 6 - isodow({fourth}))::INT)"
    return f"try(make_date({year}, {month if dates.month else f'3 * ({quarter} - 1) + 1'}, {day}))"


def _tests(where: tuple[Condition, ...], prefix: str = "") -> str:
    tests = ["true"]
    for condition in where:
        cell = identifier(prefix + condition.column)
        given = [value for value in condition.values if value is not None]
        values = list(map(literal, given))
        if condition.compare == "number":
            values = [literal(Decimal(value)) for value in given]
        elif condition.compare == "date":
            cell, values = f"CAST({cell} AS DATE)", [f"CAST({value} AS DATE)" for value in values]
        elif condition.compare == "text":
            cell, values = f"lower(CAST({cell} AS TEXT))", [f"lower({value})" for value in values]
        else:
            cell = f"CAST({cell} AS TEXT)"
        negated, _, operator = condition.operator.rpartition(" ")
        test = f"{cell} {operator} ({', '.join(values)})" if values else "false"
        if None in condition.values:
            test += f" OR {cell} IS NULL"
        tests.append(f"(({test}) IS {'NOT TRUE' if negated else 'TRUE'})")
    return " AND ".join(tests)
