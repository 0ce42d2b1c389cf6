"""Each fact about described data, from its definition and the sources."""

from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from typing import Any

from pydantic import BaseModel

from agency_kit.dataset.sql.arithmetic import WIDE, Number, formula
from agency_kit.dataset.sql.dialects import Sql
from agency_kit.dataset.sql.expressions import check_expression
from agency_kit.facts.answers import figure_fact, label_fact
from agency_kit.facts.definitions import Fact, FactSheet, StoredAnswer
from agency_kit.facts.usage import Usage
from agency_teams.audit.answers import answer_again, percent
from agency_teams.audit.errors import Uncheckable
from agency_teams.audit.methods import METHODS
from agency_teams.audit.recount import Cell, Recount
from agency_teams.audit.rows import Rows

Value = Decimal | int | date | str | None


class DescribedFacts:
    def __init__(self, recount: Recount) -> None:
        self._recount, self._sheet = recount, recount.sheet
        self.usage = Usage(recount.resolved, self._sheet)
        self.answers = {n: answer_again(a, recount) for n, a in self._sheet.answers.items()}
        own = [fact for fact in self._sheet.facts.values() if not (fact.answer or fact.attachment)]
        recount.prepare(cell for fact in own for cell in self._cells(fact))
        self._names = set(_texts(self._sheet))
        self._values: dict[str, Value] = {}
        self._counts: dict[tuple[str, tuple[str, ...]], dict[str, int]] = {}

    def _cells(self, fact: Fact) -> list[Cell]:
        """Its own, and then its base or whole."""
        own = Cell(fact.measure, fact.span, fact.among + fact.where, fact.time, fact.all_rows)
        match fact.kind:
            case "value":
                return [own]
            case "share":
                span = None if fact.all_time else fact.base or fact.span
                return [own, own._replace(where=fact.among, span=span)]
            case "difference" | "change" if fact.against:
                return [own, own._replace(metric=fact.against)]
            case "difference" | "change" if fact.base:
                return [own, own._replace(span=fact.base)]
        return []

    def value(self, name: str) -> Value:
        if name not in self._values:
            self._values[name] = "a formula that rests on itself"
            self._values[name] = self._work_out(self._sheet.facts[name])
        return self._values[name]

    def _number(self, name: str) -> Number:
        return None if (value := self.value(name)) is None else Decimal(str(value))

    def _work_out(self, fact: Fact) -> Value:
        recount = self._recount.about(fact.time, fact.all_rows)
        if fact.answer:
            return self._of_answer(fact, self.answers[fact.answer])
        if cells := self._cells(fact):
            own, *other = (recount.value(*cell[:3]) for cell in cells)
            if fact.kind in ("value", "share"):
                return percent(own, other[0]) if other else own
            if own is None or other[0] is None or (fact.value is None and self._is_missing(fact)):
                return None
            move = WIDE.subtract(own, other[0])
            return move if fact.kind == "difference" else percent(move, other[0])
        match fact.kind:
            case "formula":
                return formula(check_expression(fact.formula, {}, fact.operands, "metric"))(
                    self._number
                )
            case "derived" if fact.method in METHODS:
                return METHODS[fact.method](fact, recount)
            case "first" | "last":
                known = self._recount.resolved.description.metrics
                metric = fact.measure if fact.measure in known else next(iter(known))
                extent = recount.extent(metric, fact.among + fact.where)
                return extent and extent[fact.kind == "last"]
            case "left_out":
                lifted = recount.resolved.filtered_by(fact.text)
                return (
                    self.counts(fact.text, lifted)[""] - self.counts(fact.text, fact.all_rows)[""]
                )
            case "unmatched":
                return self.counts(fact.text, fact.all_rows)[fact.column]
            case "accounted":
                return self._accounted(fact)
            case "name":
                asked = self._sheet.question and fact.text in self._sheet.question.text
                return fact.text if asked or fact.text in self._names else None
            case "figures":
                return self._sheet.figures
        raise Uncheckable(f"A {fact.method or fact.kind} cannot be worked out for described data.")

    def _is_missing(self, fact: Fact) -> bool:
        """Whether a period of a comparison lies before or after all the data."""
        extent = self._recount.about(fact.time, ()).extent(fact.measure)
        spans = [] if fact.against else filter(None, (fact.span, fact.base))
        return any(not (extent and extent.overlap(span)) for span in spans)

    def _of_answer(self, fact: Fact, answer: StoredAnswer) -> Value:
        if fact.kind in ("groups", "name"):
            return answer.groups if fact.kind == "groups" else None
        claimed, place = self._sheet.answers[fact.answer], (fact.row, fact.place)
        if fact.kind == "label":
            own = label_fact(fact.answer, claimed, *place)
        else:
            own = figure_fact(fact.answer, claimed, *place, self._recount.resolved.year_starts)
        if own != fact.model_copy(update={"value": own.value}):
            raise Uncheckable("A fact is not about the row of the answer that it names.")
        labels = claimed.rows[fact.row].labels
        if fact.kind == "label":
            return own.value
        # The answer's order is checked apart, so that one misplaced row is one problem.
        rows = answer.rows[fact.row : fact.row + 1] + answer.rows
        return next((row.figures[fact.place] for row in rows if row.labels == labels), None)

    def counts(self, table: str, all_rows: tuple[str, ...]) -> dict[str, int]:
        """Its rows under "", and under each table that it reaches those that find no partner."""
        if (table, all_rows) not in self._counts:
            resolved, db = self._recount.resolved, self._recount.db
            told = (
                f.column
                for f in self._sheet.facts.values()
                if (f.kind, f.text) == ("unmatched", table)
            )
            joins = self.usage.joins(table) | {t: self.usage.unmatched(table, t) for t in told}
            rows = Rows(resolved, db.relations, table, all_rows)
            tests = [Sql("1 = 1", "boolean"), *map(rows.pick, joins.values())]
            counts = ", ".join(f"COUNT(CASE WHEN {test} THEN 1 END)" for test in tests)
            (found,) = db.rows(f"SELECT {counts} FROM {rows.text}")
            self._counts[table, all_rows] = dict(zip(["", *joins], found, strict=True))
        return self._counts[table, all_rows]

    def _accounted(self, fact: Fact) -> int:
        """Rows that never reached a file's collected table are known only to its reader."""
        sources, db = self._recount.resolved.dataset.sources, self._recount.db
        table = fact.column or next(iter([*self.usage.tables, *sources]))
        ((used,),) = db.rows(f"SELECT COUNT(*) FROM {db.relations[table]} AS t")
        aside = {}
        if file := sources[table].file:
            aside = {"duplicate": file.raw.table.rows - used} | file.raw.accounting.set_aside
        return int({"used": used, "read": used + sum(aside.values()), **aside}.get(fact.text, 0))


def _texts(sheet: FactSheet) -> Iterator[str]:
    """What a report may cite: any text of the description or a query, and a query's numbers."""
    assert sheet.described
    yield from (leaf for leaf in _leaves(sheet.described) if isinstance(leaf, str))
    yield from sheet.titles.values()
    for text in filter(None, _leaves([sheet.question, sheet.cross_checked])):
        yield from (text, *text.splitlines(), *map(str.strip, text.splitlines()))
    for fact in sheet.facts.values():
        yield from (test.column for test in (*fact.where, *fact.among))
    for answer in sheet.answers.values():
        yield from map(str, _leaves(answer.query))
        yield from (line.strip() for line in ";\n".join(answer.sql).splitlines())


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, BaseModel):
        value = list(vars(value).values())
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list | tuple):
        for member in value:
            yield from _leaves(member)
    else:
        yield value
