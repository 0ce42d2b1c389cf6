"""The goal's own question. A model explores it and says what to measure; code gives the values."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from agency import Context, InputError
from agency.periods import resolve_period
from agency_kit.dataset import Dataset
from agency_kit.facts import parse_conditions
from agency_kit.facts.wording import period_code
from agency_kit.metrics import Condition
from agency_kit.metrics.names import columns_of, dimension_named, metric_named
from agency_kit.series import Coverage, Move, Where, member, rows_metric
from agency_kit.spans import Span
from agency_teams.sales import sandbox
from agency_teams.sales.consultant import Consultant
from agency_teams.sales.explanation import Explainer, spans_of
from agency_teams.sales.findings import Answer, Findings
from agency_teams.sales.study import check_divisible

_INSTRUCTIONS = """\
You are a sales analyst. A standard report already gives the total of `measure` over time, its \
unusual periods, and its change by each of `dimensions`. Find out what else answers the user's \
goal. If you have the tool query_sales, explore the tables with a few queries first.
Then state each finding as a definition, not as a number: the report computes and audits the \
values. Give the most telling first, and none if the standard report is enough."""
_MOST_PROBES = 5
_MOST_MEMBERS = 8
_MOST_COLUMNS = 100
_MOST_VALUES = 10
_MOST_GROUPS = 20_000


class Probe(BaseModel):
    model_config = ConfigDict(defer_build=True)

    measure: str = Field(
        "", description='A metric, a column to add up or "A * B". Empty for the report\'s own.'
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
    def __init__(self, explainer: Explainer, coverage: Coverage, found: Findings) -> None:
        self._measured, self._engine = explainer.measured, explainer.measured.engine
        self._shown, self._coverage = explainer.shown, coverage
        self._period = spans_of(self._measured, found.headline.total)[0] or coverage.extent
        sources = self._engine.dataset.sources.values()
        self._columns = {column.name: column for source in sources for column in source.columns}
        self._answers: dict[str, Answer] = {}

    def answers(self, dataset: Dataset, consultant: Consultant, ctx: Context) -> list[Answer]:
        measured, shown = self._measured, consultant.cell_values
        data: dict[str, Any] = {
            "columns": consultant.columns(dataset),
            "metrics": list(dataset.description.metrics),
            "measure": measured.metric,
            "dated_by": columns_of(self._engine, measured.metric, measured.time)[0],
            "dimensions": self._shown,
        }
        # A query's result, and even its error, shows cells.
        if shown:
            data["report_period"] = period_code(self._period)
            data["data_covers"] = "{}..{}".format(*self._coverage.extent)
            data["report_covers_only"] = [
                c.model_dump(exclude_defaults=True) for c in measured.scope
            ]
            data["tables"] = {
                n: [c.name for c in s.columns][:_MOST_COLUMNS] for n, s in dataset.sources.items()
            }

        def complaints(reply: Probes) -> Iterator[str]:
            for number, probe in enumerate(reply.findings, 1):
                try:
                    self._answer(probe)
                except InputError as error:
                    why = error if shown else "Check its columns, filter and period, or drop it."
                    yield f"Finding {number} cannot be computed. {why}"

        with sandbox.exploring(dataset, ctx):
            tools = [sandbox.query_sales] * shown
            reply = consultant.ask(_INSTRUCTIONS, data, Probes, complaints, tools)
        probes = {probe.model_dump_json(): probe for probe in reply.findings} if reply else {}
        return list(map(self._answer, probes.values()))

    def _answer(self, probe: Probe) -> Answer:
        if (key := probe.model_dump_json()) not in self._answers:
            self._answers[key] = self._compute(probe)
        return self._answers[key]

    def _compute(self, probe: Probe) -> Answer:
        measured, where = self._measured.of(self._metric(probe.measure)), self._filter(probe.where)
        span, base = self._spans(probe)
        rows = measured.of(rows_metric(self._engine, measured.metric))
        for side in filter(None, (span, base)):
            if not rows.total(side, where):
                raise InputError(f"No row has such a value in {period_code(side)}.")

        def move(*tests: Condition) -> Move:
            if base:
                return measured.move(span, base, where + tests)
            return Move(
                total=measured.value(span, where + tests), base="", difference="", change=""
            )

        if not probe.by:
            return Answer(whole=move())
        by = dimension_named(self._engine, probe.by, "by")
        sizes = measured.moves(by, span, base, where) if base else measured.by(by, span, where)
        if len(sizes) > _MOST_GROUPS:
            raise InputError(f'"{probe.by}" has too many values to split by.')
        sign = -1 if probe.first == "highest" else 1
        names = sorted(sizes, key=lambda name: (sign * (sizes[name] or Decimal(0)), name or ""))
        return Answer(
            whole=(whole := move()),
            by=measured.titled(by, whole.total),
            members=[move(member(by, name)) for name in names[:_MOST_MEMBERS]],
            shown="all" if len(names) <= _MOST_MEMBERS else probe.first,
        )

    def _metric(self, name: str) -> str:
        if not name:
            return self._measured.metric
        named = (c for own, c in self._columns.items() if own.casefold() == name.casefold())
        if (column := next(named, None)) and column.role != "measure":
            raise InputError(f'"{name}" does not add up.')
        return metric_named(self._engine, name, "measure")

    def _filter(self, text: str) -> Where:
        """The report prints a filter, so its text must be the data's own and not the model's."""
        types = {name: column.type for name, column in self._columns.items()}
        return tuple(map(self._as_in_data, parse_conditions(text, types) if text.strip() else ()))

    def _as_in_data(self, test: Condition) -> Condition:
        if len(test.values) > _MOST_VALUES:
            raise InputError(f"A test may list {_MOST_VALUES} values at most.")
        name, column = test.column, dimension_named(self._engine, test.column, "where")
        test = test.model_copy(update={"column": column})
        if test.compare != "text" or test.values == (None,):
            return test
        if test.operator not in ("in", "not in"):
            raise InputError(f'Test "{name}" with =, !=, in or not in.')
        known = {value.lower(): value for value in self._engine.members(column, _MOST_GROUPS)}
        for value in test.values:
            if str(value).lower() not in known:
                raise InputError(f'"{name}" never holds "{value}".')
        return test.model_copy(update={"values": tuple(known[str(v).lower()] for v in test.values)})

    def _spans(self, probe: Probe) -> tuple[Span, Span | None]:
        """As in the rest of the report, only what is complete on both sides is compared."""
        coverage, span, named = self._coverage, self._period, None
        if probe.period.casefold() == "all":
            span = coverage.extent
        elif probe.period:
            first, last = coverage.extent
            period = resolve_period(probe.period, as_of=coverage.as_of, first=first, last=last)
            span = Span(period.start, period.end)
            named = Span(period.against.start, period.against.end) if period.against else None
        check_divisible(coverage, span)
        if not named and probe.against == "nothing":
            return coverage.recorded_part(span), None
        base = named or (span.previous() if probe.against == "previous" else span.year_before())
        if not (pair := coverage.comparable(span, base)):
            raise InputError(f"{period_code(span)} has no complete period to compare with.")
        return pair
