"""Definitions as DuckDB's SQL: the parts that the ledger uses, and whole queries for readers."""

from collections.abc import Sequence
from datetime import date
from decimal import Decimal

from agency_kit.facts.definitions import MAIN, Dates, Fact, FactSheet, Measure
from agency_kit.metrics.query import Condition
from agency_kit.spans import REAL_DAYS, Span
from agency_kit.tables import identifier, literal


def queries_of(sheet: FactSheet) -> dict[str, str]:
    """By id, a query for each fact that has one. docs/facts.md names the tables that they read."""
    found = {name: _Query(sheet, fact).text() for name, fact in sheet.facts.items()}
    return {name: query for name, query in found.items() if query}


class _Query:
    def __init__(self, sheet: FactSheet, fact: Fact) -> None:
        self.fact, self.dataset = fact, sheet.dataset
        measures = sheet.dataset.measures
        self.day, self.main = day_sql(sheet.dataset.dates), value_sql(measures[MAIN])
        self.value = value_sql(measures[fact.measure])
        self.own = [condition_sql(condition) for condition in fact.where]

    def text(self) -> str:
        fact, value, own = self.fact, self.value, self.own
        period = self.within(fact.span) if fact.span else []
        match fact.kind:
            case "count":
                return self.select("count(*)", *period, *own)
            case "mean":
                return self.select(f"avg({identifier(fact.column)}::DOUBLE)", *own)
            case "quote":
                holds = f"contains({identifier(fact.column)}, {literal(fact.text)})"
                return self.select(literal(fact.text), holds, *own) + "\nLIMIT 1"
            case "share" if fact.attachment:
                return self.select(f"100 * count(*){_among(own)} / count(*)")
            case "share":
                return self.select(f"100 * {self.total(own)}\n  / sum({value})", *period)
            case "sum" if fact.attachment:
                return self.select(f"sum({identifier(fact.column)}::DOUBLE)", *own)
            case "sum":
                return self.select(self.total([]), *period, *own)
            case "largest" | "smallest":
                end = "max" if fact.kind == "largest" else "min"
                return self.select(f"{end}({value})", *period, *own)
            case "first" | "last":
                end, measured = "min" if fact.kind == "first" else "max", f"{self.main} IS NOT NULL"
                return self.select(f"{end}({self.day})", *self.within(REAL_DAYS), measured)
            case "usual":
                level = "" if fact.level is None else f"{fact.level:f} * "
                return self.select(level + self.usual())
            case "difference" | "change" | "rank":
                return self.comparison(period)
            case "quantile" | "outlier":
                series = self.dataset.series[fact.series]
                totals = f"date_trunc({literal(series.grain)}, {self.day})::DATE, sum({self.main})"
                query = self.select(totals, *self.within(series.span))
                return f"-- The totals that it is worked out from.\n{query}\nGROUP BY 1 ORDER BY 1"
        return ""

    def comparison(self, period: list[str]) -> str:
        fact, own = self.fact, self.own
        base = self.within(fact.base) if fact.base else []
        if fact.kind == "rank":
            move = f"{self.total(period)}\n  - {self.total(base)} AS move"
            moves = self.select(f"bool_or({' AND '.join(own)}) AS chosen,\n  {move}")
            return (
                f"WITH moves AS (\n{moves}\nGROUP BY {identifier(fact.where[0].column)}\n)\n"
                "SELECT sign(own.move) * (1 + count(*) FILTER (\n"
                "  (other.move - own.move) * sign(own.move) > 0))\n"
                "FROM moves own, moves other WHERE own.chosen GROUP BY own.move"
            )
        now = self.total(period + own)
        before = f"({self.usual()})" if fact.peers else self.total(base + own)
        if fact.kind == "difference":
            return self.select(f"{now}\n  - {before}")
        return self.select(f"100 * {now}\n  / {before} - 100")

    def usual(self) -> str:
        days = [f"{self.day} = {literal(day)}" for day in self.fact.peers]
        totals = ",\n  ".join(self.total([day]) for day in days)
        median = f"list_median([\n  {totals}]::DOUBLE[])"
        if not self.own:
            return median
        peers = f"{self.day} IN ({', '.join(map(literal, self.fact.peers))})"
        return f"{median}\n  * {self.total([peers, *self.own])}\n  / {self.total([peers])}"

    def within(self, span: Span) -> list[str]:
        return [f"{self.day} BETWEEN {literal(span.start)} AND {literal(span.end)}"]

    def total(self, tests: list[str]) -> str:
        return f"coalesce(sum({self.value}){_among(tests)}, 0)"

    def select(self, result: str, *tests: str) -> str:
        fact, scope = self.fact, self.dataset.where
        table = "duplicates" if fact.rows == "duplicate" else "cleaned"
        if fact.attachment:
            table, scope = f"read_csv({literal(fact.attachment)}, all_varchar = true)", fact.among
        classes = {
            "negative": [f"{self.main} < 0"],
            "unmeasured": [f"{self.main} IS NULL"],
            "undated": [f"({self.within(REAL_DAYS)[0]}) IS NOT TRUE"],
        }
        where = "\n  AND ".join([*map(condition_sql, scope), *classes.get(fact.rows, []), *tests])
        return f"SELECT {result}\nFROM {table}" + (where and f"\nWHERE {where}")


def _among(tests: list[str]) -> str:
    return f" FILTER ({' AND '.join(tests)})" if tests else ""


def filter_sql(conditions: Sequence[Condition]) -> str:
    return " AND ".join(map(condition_sql, conditions)) or "true"


def condition_sql(condition: Condition) -> str:
    column = identifier(condition.column)
    cell, write = {
        "exact": (f"{column}::VARCHAR", literal),
        "text": (f"lower({column}::VARCHAR)", lambda text: f"lower({literal(text)})"),
        "number": (column, lambda text: literal(Decimal(text))),
        "date": (f"{column}::DATE", lambda text: literal(date.fromisoformat(text))),
    }[condition.compare]
    operator = condition.operator.removeprefix("not ").replace("in", "=")
    tests = [
        f"{cell} IS NULL" if v is None else f"{cell} {operator} {write(v)}"
        for v in condition.values
    ]
    return f"{'NOT ' * condition.operator.startswith('not')}coalesce({' OR '.join(tests)}, false)"


def value_sql(measure: Measure) -> str:
    # The wide factor makes DuckDB multiply in 128 bits.
    factors = [identifier(column) for column in measure.columns]
    value = factors[0] if len(factors) == 1 else " * ".join(["1::DECIMAL(19, 0)", *factors])
    if measure.deducted:
        return f"if({condition_sql(measure.deducted)}, -({value}), {value})"
    return value


def day_sql(dates: Dates | None) -> str:
    if dates is None:
        return "NULL::DATE"
    if dates.column:
        return f"{identifier(dates.column)}::DATE"

    def part(column: str) -> str:
        cell = identifier(column)
        digits = f"regexp_extract({cell}::VARCHAR, '\\d+')"
        return f"coalesce(TRY_CAST({cell} AS INTEGER), TRY_CAST({digits} AS INTEGER))"

    year = part(dates.year)
    if dates.week:
        return (
            f"try(date_trunc('week', make_date({year}, 1, 4))::DATE + 7 * ({part(dates.week)} - 1))"
        )
    month = f"{part(dates.quarter)} * 3 - 2" if dates.quarter else "1"
    month = part(dates.month) if dates.month else month
    if dates.month_names:
        cases = " ".join(f"WHEN {literal(name)} THEN {n}" for name, n in dates.month_names)
        month = f"CASE {identifier(dates.month)} {cases} END"
    return f"try(make_date({year}, {month}, {part(dates.day) if dates.day else 1}))"
