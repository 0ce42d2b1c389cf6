"""The goal's own question. A model explores it and says what to measure; code gives the values."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from agency import InputError
from agency.periods import resolve_period
from agency_kit.facts import (
    MAIN,
    Condition,
    Ledger,
    Measure,
    Span,
    distinct_values,
    find_column,
    parse_conditions,
)
from agency_kit.facts.wording import period_code
from agency_kit.tables import CleanTable, rows_sql
from agency_teams.sales import sandbox
from agency_teams.sales.consultant import Consultant
from agency_teams.sales.findings import Answer, Findings, Id, Move
from agency_teams.sales.history import standing
from agency_teams.sales.study import Study

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_INSTRUCTIONS = """\
You are a sales analyst. A standard report already gives the total of `measure` over time, its \
unusual periods, and its change by each of `dimensions`. Find out what else answers the user's \
goal. If you have the tool query_sales, explore the table with a few queries first.
Then state each finding as a definition, not as a number: the report computes and audits the \
values. Give the most telling first, and none if the standard report is enough."""
_MOST_PROBES = 5
_MOST_MEMBERS = 8
_MOST_VALUES = 10
_MOST_GROUPS = 20_000


class Probe(BaseModel):
    model_config = ConfigDict(defer_build=True)

    measure: str = Field(
        "", description='A column to add up, "A * B" or "rows". Empty for the report\'s own.'
    )
    where: str = Field(
        "", description="Tests joined by and, such as City = 'Oslo' and Discount > 0.2; or empty."
    )
    period: str = Field(
        "", description='Such as 2022, 2022-Q3 or 2022-10, or "all". Empty for the report\'s own.'
    )
    against: Literal["nothing", "previous", "year"] = Field(
        "nothing", description="Compare with the period before, or with the year before."
    )
    by: str = Field("", description="A column to split by; or empty.")
    first: Literal["highest", "lowest"] = Field(
        "highest", description="Which members to show: by total, or by difference if compared."
    )


class Probes(BaseModel):
    model_config = ConfigDict(defer_build=True)

    findings: list[Probe] = Field(max_length=_MOST_PROBES)


class Inquiry:
    """`measure_of` gives the measure for a column or product, or says why it cannot be summed."""

    def __init__(
        self,
        db: DuckDBPyConnection,
        table: CleanTable,
        study: Study,
        found: Findings,
        measure_of: Callable[[str], Measure],
    ) -> None:
        self._db, self._table, self._study, self._measure_of = db, table, study, measure_of
        self._sheet = study.ledger.sheet
        self._period = self._sheet.facts[found.headline.total].span
        self._types = {column.name: column.type for column in table.columns}
        self._answers: dict[str, Answer] = {}

    def answers(self, consultant: Consultant, folder: Path) -> list[Answer]:
        dataset, shown = self._sheet.dataset, consultant.cell_values
        data: dict[str, Any] = {
            "columns": consultant.columns(self._table),
            "measure": " * ".join(dataset.measures[MAIN].columns) or "rows",
            "dated_by": dataset.dates.columns if dataset.dates else [],
            "dimensions": self._study.dimensions,
        }
        # A query's result, and even its error, shows cells.
        if shown and self._period:
            data["report_period"] = period_code(self._period)
            data["data_covers"] = "{}..{}".format(*self._study.coverage.extent)
            data["report_covers_only"] = [c.model_dump(exclude={"compare"}) for c in dataset.where]
            sandbox.stock(self._db, rows_sql(self._table), folder)

        def complaints(reply: Probes) -> Iterator[str]:
            for number, probe in enumerate(reply.findings, 1):
                try:
                    self._answer(probe)
                except InputError as error:
                    why = error if shown else "Check its columns, filter and period, or drop it."
                    yield f"Finding {number} cannot be computed. {why}"

        tools = [sandbox.query_sales] * shown
        reply = consultant.ask(_INSTRUCTIONS, data, Probes, complaints, tools)
        probes = {probe.model_dump_json(): probe for probe in reply.findings} if reply else {}
        return list(map(self._answer, probes.values()))

    def _answer(self, probe: Probe) -> Answer:
        if (key := probe.model_dump_json()) not in self._answers:
            self._answers[key] = self._compute(probe)
        return self._answers[key]

    def _compute(self, probe: Probe) -> Answer:
        dataset, where = self._sheet.dataset, self._filter(probe.where)
        measure = self._measure_of(probe.measure) if probe.measure else dataset.measures[MAIN]
        by = probe.by and find_column(probe.by, self._types, "by")
        if any(c.name == by and (c.distinct or 0) > _MOST_GROUPS for c in self._table.columns):
            raise InputError(f'"{by}" has too many values to split by.')
        narrowed = {"measures": {MAIN: measure}, "where": dataset.where + where}
        sheet = self._sheet.model_copy(
            update={"dataset": dataset.model_copy(update=narrowed), "facts": {}}
        )
        ledger = Ledger(self._db, self._table, sheet)
        span, base = self._spans(probe, ledger)
        for side in filter(None, (span, base)):
            if not any(side.start <= day <= side.end for day in ledger.days):
                raise InputError(f"No row has such a value in {period_code(side)}.")
        adopt = partial(self._adopt, ledger, where)

        def move(member: Condition | None = None) -> Move:
            total = adopt(ledger.sum(span, member))
            if base is None:
                return Move(total=total, base="", difference="", change="")
            return Move(
                total=total,
                base=adopt(ledger.sum(base, member)),
                difference=adopt(ledger.difference(span, base, member)),
                change=adopt(ledger.change(span, base, member)),
            )

        sizes: dict[str | None, Decimal] = {}
        if by:
            ledger.split({by: [span, base or span]})
            sizes = ledger.moves(by, span, base) if base else ledger.members(by, span)
        sign = -1 if probe.first == "highest" else 1
        members = sorted(sizes, key=lambda member: (sign * sizes[member], member or ""))
        return Answer(
            whole=move(),
            by=self._sheet.name(by) if by else "",
            members=[move(Condition(column=by, values=(m,))) for m in members[:_MOST_MEMBERS]],
            shown="all" if len(members) <= _MOST_MEMBERS else probe.first,
        )

    def _adopt(self, ledger: Ledger, where: tuple[Condition, ...], name: Id) -> Id:
        """Restate a narrower ledger's fact in the report's terms."""
        fact, measure = ledger.sheet.facts[name], ledger.sheet.dataset.measures[MAIN]
        measures = self._sheet.dataset.measures
        known = (key for key, each in measures.items() if each.columns == measure.columns)
        measures.setdefault(key := next(known, f"other{len(measures)}"), measure)
        return self._sheet.add(
            fact.model_copy(update={"measure": key, "where": where + fact.where})
        )

    def _filter(self, text: str) -> tuple[Condition, ...]:
        """The report prints a filter, so its text must be the data's own and not the model's."""
        conditions = parse_conditions(text, self._types) if text.strip() else ()
        return tuple(map(self._as_in_data, conditions))

    def _as_in_data(self, test: Condition) -> Condition:
        if len(test.values) > _MOST_VALUES:
            raise InputError(f"A test may list {_MOST_VALUES} values at most.")
        if test.compare != "text" or test.values == (None,):
            return test
        if test.operator not in ("in", "not in"):
            raise InputError(f'Test "{test.column}" with =, !=, in or not in.')
        listed = test.model_copy(update={"operator": "in"})
        values = distinct_values(self._db, self._table, [listed], test.column)
        known = {str(value).lower(): str(value) for value in values}
        for value in test.values:
            if str(value).lower() not in known:
                raise InputError(f'"{test.column}" never holds "{value}".')
        return test.model_copy(update={"values": tuple(known.values())})

    def _spans(self, probe: Probe, ledger: Ledger) -> tuple[Span, Span | None]:
        """As in the rest of the report, only what is complete on both sides is compared."""
        coverage, span, named = self._study.coverage, self._period, None
        if probe.period.casefold() == "all":
            span = coverage.extent
        elif probe.period:
            first, last = coverage.extent
            period = resolve_period(probe.period, as_of=coverage.as_of, first=first, last=last)
            span = Span(period.start, period.end)
            named = Span(period.against.start, period.against.end) if period.against else None
        assert span
        self._study.check_divisible(span)
        found, facts = standing(ledger, coverage, span, named), ledger.sheet.facts
        if not named and probe.against == "nothing":
            return facts[found.total].span or span, None
        # The year before a year is also the period before it.
        against = "named" if named else "year" if span.grain == "year" else probe.against
        if (comparison := found.against(against)) is None:
            raise InputError(f"{period_code(span)} has no complete period to compare with.")
        fact = facts[comparison.difference]
        return fact.span or span, fact.base
