"""The analyzer: a described dataset becomes findings, each figure a fact with its definition."""

import datetime
from dataclasses import replace
from typing import Any

from agency import Context, File, InputError, agent
from agency_kit.dataset import Dataset, Described, Metric, Options, describe, redescribe, settle
from agency_kit.facts import Question, Recorder, Word
from agency_kit.facts.wording import period_code
from agency_kit.metrics import Engine
from agency_kit.metrics.names import columns_of
from agency_kit.phrases import Language
from agency_kit.questions import Reading, read_goal
from agency_kit.reports import Block
from agency_kit.series import Coverage, Measured, coverage_of, rows_metric
from agency_kit.tools import sql
from agency_teams.sales.cleaner import CleanSales
from agency_teams.sales.consultant import Consultant
from agency_teams.sales.explanation import Explainer
from agency_teams.sales.findings import Analysis, Findings, SalesAnalysis
from agency_teams.sales.inquiry import Inquiry
from agency_teams.sales.inventory import inventory
from agency_teams.sales.request import (
    AskedGrain,
    Audience,
    Brief,
    Request,
    beside_the_rest,
    job,
    listed,
    own_table,
    request_of,
)
from agency_teams.sales.sandbox import query_sales
from agency_teams.sales.study import Study, undated_findings


@agent(
    role="analyzer",
    uses_model=True,
    tools=[query_sales, *sql.TOOLS],
    timeout=1800,
    reads_in_place=True,
    examples=["compute the figures as JSON only", "只计算指标，输出JSON"],
)
def analyze_sales(
    clean: Described | CleanSales,
    ctx: Context,
    question: str = "",
    brief: dict[str, Any] | None = None,
    date: str | None = None,
    measure: str | None = None,
    against: str | None = None,
    where: str | None = None,
    period: str | None = None,
    as_of: datetime.date | None = None,
    by: str | None = None,
    grain: AskedGrain | None = None,
    audience: Audience | None = None,
    language: Language | None = None,
    unit: str | None = None,
    currency: str | None = None,
    metric: str | None = None,
) -> SalesAnalysis:
    """Compute the figures behind a sales report, as facts with definitions."""
    given = {"language": language, "audience": audience, "grain": grain, "by": listed(by)}
    spoken = {"language": "zh" if ctx.goal.language.startswith("zh") else "en"}
    asked = Brief.model_validate(spoken | (brief or {}) | {k: v for k, v in given.items() if v})
    language = asked.language
    options = {"date": date, "measure": measure, "where": where, "unit": unit}
    options = {k: v for k, v in (options | {"currency": currency, "metric": metric}).items() if v}
    if isinstance(clean, Dataset):
        dataset = redescribe(clean, ctx, **options)
    else:
        dataset = describe([clean], ctx.scratch, Options.model_validate(options), ctx=ctx)
    consultant, today = Consultant(ctx), as_of or ctx.now.date()
    text, ask = question or ctx.goal.text, ctx.ask_sync
    reading = read_goal(text, dataset, as_of=today, job=job(), ask=ask, language=language, ctx=ctx)
    if "operations" in reading.tags and not audience:
        asked.audience = "operations"
    if "rest" in reading.tags:
        reading = replace(reading, query=beside_the_rest(reading.query))
    bearing = list(reading.query.metrics) if reading.named_metrics and not measure else []
    dataset = settle(reading.dataset, ctx.ask_sync, bearing, ctx=ctx)
    with Engine(dataset, ctx) as engine:
        engine.define(reading.query.define_metrics, reading.query.define_dimensions)
        request, facts = request_of(reading, engine, asked, against), Recorder(engine)
        facts.sheet.question = Question(
            text=reading.text,
            words=tuple(Word(**w._asdict()) for w in reading.words),
            reading=tuple(reading.notes),
        )
        _check_measure(dataset, request, reading)
        measured = Measured(facts, request.metric, reading.query)
        explainer = Explainer(measured, request)
        coverage = coverage_of(engine, request.metric, today, measured.time)
        found = _findings(explainer, coverage, reading, period or reading.period, today)
        if coverage and consultant.available:
            found.answers = Inquiry(explainer, coverage, found).answers(dataset, consultant, ctx)
        found.model_failed = consultant.failed
        found.checks = facts.checks(language)
        found.sources = _sources(engine, request.metric, explainer.shown)
        found.dates, found.columns = columns_of(engine, request.metric, reading.query.time)
    spans = [
        facts.sheet.facts[each].span
        for each in (found.headline.total, *(u.period.total for u in found.unusual))
    ]
    headline, *unusual = (period_code(span) if span else "" for span in spans)
    return Analysis(
        metric=request.metric,
        dates=found.dates,
        measure=found.columns,
        dimensions=explainer.shown,
        period=headline,
        unusual=unusual,
        findings=File.from_bytes("findings.json", found.model_dump_json(exclude_defaults=True)),
        sheet=File.from_bytes(
            "sheet.json", facts.sheet.model_dump_json(exclude={"described"}, exclude_defaults=True)
        ),
        dataset=engine.dataset,
        brief=asked,
    )


def _findings(
    explainer: Explainer,
    coverage: Coverage | None,
    reading: Reading,
    period: str,
    today: datetime.date,
) -> Findings:
    measured, request = explainer.measured, explainer.request
    if not measured.of(rows_metric(measured.engine, request.metric)).total(None):
        raise InputError("No row meets all the filters together. Check the goal and -p where.")
    if coverage:
        if period:
            request.date_period(period, today, coverage.extent)
        study = Study(explainer, coverage, request)
        dates = columns_of(measured.engine, request.metric, measured.time)[0]
        if coverage.cadence == "year" and not (measured.engine.dataset.options.date or period):
            study.check_last_year(dates[0])
        found = study.findings()
    elif request.against and not period:
        found = undated_findings(explainer, request)
    else:
        raise InputError(
            "The data has no column of dates, which a report over time needs. Name one with "
            "-p date=, or compare two columns with -p measure= and -p against=."
        )
    found.detailed, found.direction = request.detailed, request.direction
    found.inventory, found.ranking = inventory(measured, coverage), request.ranking
    if query := own_table(reading.query, request):
        found.table = [Block(grid=measured.facts.answer(query).grid())]
    return found


def _check_measure(dataset: Dataset, request: Request, reading: Reading) -> None:
    """A count of rows is no stand-in for sales, unless it was asked for."""
    counts = dataset.description.metrics.get(request.metric, Metric()).role in ("orders", "rows")
    if counts and not (reading.named_metrics or dataset.options.measure):
        raise InputError(
            "The data has no amount or quantity to add up. Add the table that holds them, name a "
            "column with -p measure=, or count rows with -p measure=rows."
        )


def _sources(engine: Engine, metric: str, dimensions: list[str]) -> list[str]:
    """Of the tables that give the figures, their dates, their filters and the members shown."""
    from agency_kit.dataset.sql.resolved import tables_of

    resolved = engine.resolved
    first = resolved.metric(metric).aggregates[0]
    read = [*first.reads, resolved.time(first), *map(resolved.dimension, dimensions)]
    read += map(resolved.where, resolved.parents(first.table))
    tables = [first.table, *tables_of(tree for tree in read if tree)]
    return list(dict.fromkeys(name for table in tables for name in resolved.tables[table].source))
