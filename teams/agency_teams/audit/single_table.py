"""Each fact about one collected table, which is what format 1 of facts.json holds."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from statistics import median
from typing import TYPE_CHECKING, Any

from agency_kit.dataset.models import Dataset
from agency_kit.facts.definitions import MAIN, Fact, FactSheet
from agency_kit.facts.queries import filter_sql
from agency_kit.facts.single_table import MAIN_VALUE, ROWS, TABLE, described
from agency_kit.metrics.query import Condition
from agency_kit.spans import Span
from agency_kit.tables import (
    CleanTable,
    Duplicates,
    RawTable,
    Rules,
    duplicates_sql,
    identifier,
    literal,
)
from agency_teams.audit.answers import percent
from agency_teams.audit.errors import Uncheckable
from agency_teams.audit.recount import Cell, Groups, Recount
from agency_teams.audit.scan import Scope
from agency_teams.audit.screening import Screening

if TYPE_CHECKING:
    from agency_teams.audit.described import Value

_MEASURED = Condition(column=MAIN_VALUE, operator="not in", values=(None,))
_CLASSES = {
    "negative": (Condition(column=MAIN_VALUE, operator="<", values=("0",)),),
    "unmeasured": (Condition(column=MAIN_VALUE, values=(None,)),),
    "undated": (Condition(values=(None,)),),
}
_OF_CELLS = (
    "sum",
    "count",
    "difference",
    "change",
    "share",
    "rank",
    "largest",
    "smallest",
    "usual",
)


def as_described(sheet: FactSheet, collected: RawTable, rules: Rules) -> Dataset:
    cells: dict[str, Any] = {"columns": [], "doubts": [], "duplicates": Duplicates()}
    return described(
        sheet, CleanTable(raw=collected, rules=rules, accounting=collected.accounting, **cells)
    )


class SingleTableFacts:
    def __init__(self, recount: Recount) -> None:
        self._recount, self.sheet, self.dataset = recount, recount.sheet, recount.sheet.dataset
        file = recount.resolved.dataset.sources[TABLE].file
        assert file
        self._collected, self._rules = file.raw, file.rules
        own = [f for f in self.sheet.facts.values() if f.kind in _OF_CELLS and not f.attachment]
        recount.prepare(cell for f in own if f.rows != "duplicate" for cell in self._cells(f))
        self._quoted = set(self._find_quotes())

    @cached_property
    def _repeats(self) -> Recount:
        rows = f"({duplicates_sql(self._rules, self._collected.table)})"
        self._recount.db.rows(f"CREATE TEMP TABLE duplicates AS FROM {rows}")
        db = self._recount.db.over({TABLE: "duplicates"})
        return Recount(self._recount.resolved, db, self.sheet)

    @cached_property
    def _screening(self) -> Screening:
        """Over a table of the main measure's total on each day that has a value."""
        recount, days = self._recount, []
        if extent := recount.extent(MAIN, [_MEASURED]):
            spans = [Span(day, day) for day in extent.each_day()]
            found = Groups(recount, [MAIN], Scope((_MEASURED,)), spans)
            days = [(str(s.start), str(found.value(MAIN, s, ()))) for s in spans if found.labels(s)]
        recount.db.rows(f"""
            CREATE TEMP TABLE days AS SELECT d[1]::DATE AS day, d[2]::DECIMAL(38, 10) AS amount
            FROM (SELECT unnest(from_json({literal(json.dumps(days))}, '[["TEXT"]]')) AS d)""")
        return Screening(recount.db, self.dataset)

    def _cells(self, fact: Fact) -> Iterator[Cell]:
        """All that its value may need."""
        where, metric = fact.where + _CLASSES.get(fact.rows, ()), _metric(fact)
        for span in [fact.span, *_bases(fact)]:
            yield Cell(metric, span, where)
            if fact.kind not in ("sum", "count", "largest", "smallest"):
                yield from (Cell(metric, span, ()), Cell(ROWS, span, ()))

    def _own(self, fact: Fact, span: Span | None) -> Decimal | None:
        recount = self._repeats if fact.rows == "duplicate" else self._recount
        return recount.value(_metric(fact), span, fact.where + _CLASSES.get(fact.rows, ()))

    def _sum(self, fact: Fact, span: Span | None, *, whole: bool = False) -> Decimal:
        value = self._recount.value(fact.measure, span) if whole else self._own(fact, span)
        return value or Decimal(0)

    def value(self, name: str) -> Value:
        fact = self.sheet.facts[name]
        match fact.kind:
            case "sum" | "count" | "largest" | "smallest":
                return self._own(fact, fact.span)
            case "share":
                return percent(self._sum(fact, fact.span), self._sum(fact, fact.span, whole=True))
            case "usual":
                return self._usual(fact) * (1 if fact.level is None else fact.level)
            case "difference" | "change" if fact.peers:
                move = self._sum(fact, fact.span) - (usual := self._usual(fact))
                return move if fact.kind == "difference" else percent(move, usual)
            case "difference" | "change" | "rank":
                return self._comparison(fact)
            case "quantile" | "outlier":
                return self._screening.value(fact)
            case "first" | "last":
                extent = self._recount.extent(MAIN, [_MEASURED])
                return extent and extent[fact.kind == "last"]
            case "accounted":
                return self._accounted(fact.text)
            case "quote":
                return fact.text if fact in self._quoted else None
            case "name":
                return fact.text if fact.text in self._names else None
            case "figures":
                return self.sheet.figures
        raise Uncheckable(f"A {fact.kind} needs described data.")

    @cached_property
    def _names(self) -> set[str]:
        names = {column.name for column in self._collected.table.columns}
        names |= {rule.name for rule in self._rules.columns}
        for table in filter(None, (self._collected, self.sheet.collected)):
            for source in table.sources:
                names |= {source.name, *source.sheets, *source.sheets_left_out}
        return names | {*self.dataset.names, *"\n".join(self.dataset.queries).splitlines()}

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
            found = self._recount.db.rows(f"""
                SELECT q.place
                FROM unnest(from_json({listed}, '[["TEXT"]]')) WITH ORDINALITY AS q (wanted, place)
                SEMI JOIN (FROM {TABLE} WHERE {filter_sql(self.dataset.where + others)}) r
                  ON {" AND ".join(tests)}
            """)
            yield from (members[place - 1][0] for (place,) in found)

    def _usual(self, fact: Fact) -> Decimal:
        if not fact.peers or fact.base:
            raise Uncheckable("A usual figure needs peers, and no base.")
        wholes = [self._sum(fact, day, whole=True) for day in _bases(fact)]
        if not fact.where:
            return median(wholes)
        part = sum(self._sum(fact, day) for day in _bases(fact))
        return median(wholes) * part / sum(wholes) if sum(wholes) else Decimal(0)

    def _comparison(self, fact: Fact) -> Decimal | int | None:
        if not (fact.span and fact.base):
            raise Uncheckable(f"A {fact.kind} needs a period and a base.")
        # A period without rows is missing, not zero.
        if not all(self._recount.series(ROWS, [fact.span, fact.base])):
            return None
        move = self._sum(fact, fact.span) - (before := self._sum(fact, fact.base))
        if fact.kind != "rank":
            return move if fact.kind == "difference" else percent(move, before)
        columns, sign = list({test.column for test in fact.where}), move.compare(0)
        now, then = (self._recount.by(fact.measure, s, (), columns) for s in (fact.span, fact.base))
        moves = ((now.get(member) or 0) - (then.get(member) or 0) for member in now | then)
        return int(sign * (1 + sum(other * sign > move * sign for other in moves)))

    def _accounted(self, reason: str) -> int:
        """The rows that never reached the collected table are known only to its reader."""
        aside = self._collected.accounting.set_aside
        if reason not in ("read", "used", "duplicate"):
            return aside.get(reason, 0)
        kept = self._collected.table.rows
        ((used,),) = self._recount.db.rows(f"SELECT count(*) FROM {TABLE}")
        return int(
            {"read": kept + sum(aside.values()), "used": used, "duplicate": kept - used}[reason]
        )


def _metric(fact: Fact) -> str:
    if fact.kind in ("largest", "smallest"):
        return f"{fact.kind} of {fact.measure}"
    return ROWS if fact.kind == "count" else fact.measure


def _bases(fact: Fact) -> list[Span]:
    return [fact.base] if fact.base else [Span(day, day) for day in fact.peers]


def _is_key(condition: Condition) -> bool:
    """Whether it asks for one exact text."""
    exact = (condition.compare, condition.operator) == ("exact", "in")
    return exact and len(condition.values) == 1 and None not in condition.values
