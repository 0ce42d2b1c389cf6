"""The analyzer: a clean table becomes findings, each figure a fact with its definition."""

import datetime
from functools import cache, partial
from typing import Annotated

from agency import Context, File, InputError, Kind, agent
from agency.periods import resolve_period
from agency_kit.facts import (
    MAIN,
    Cadence,
    Condition,
    Dataset,
    Dates,
    FactSheet,
    Language,
    Ledger,
    Measure,
    distinct_values,
    parse_conditions,
)
from agency_kit.facts.wording import period_code
from agency_kit.series import Coverage
from agency_kit.tables import CleanTable, refuse, session
from agency_teams.sales import omissions, scope
from agency_teams.sales import vocabulary as words
from agency_teams.sales.additivity import repeated_per_order, runs_up
from agency_teams.sales.brief import AskedGrain, Audience, Brief, read_brief
from agency_teams.sales.cleaner import CleanSales
from agency_teams.sales.collector import RawSales
from agency_teams.sales.columns import Columns
from agency_teams.sales.consultant import Consultant
from agency_teams.sales.dating import Dating
from agency_teams.sales.findings import Analysis, Findings
from agency_teams.sales.history import VOLUME
from agency_teams.sales.inquiry import Inquiry
from agency_teams.sales.measures import Measures
from agency_teams.sales.sandbox import query_sales
from agency_teams.sales.study import Study
from agency_teams.sales.units import describe, of_metric, single_unit

SalesBrief = Annotated[Brief, Kind("sales.brief")]
SalesAnalysis = Annotated[Analysis, Kind("sales.analysis")]

_DOUBTFUL_FALL = 10  # per cent
_NOTABLE_UNDATED = 0.01


@agent(role="analyzer")
def frame_sales_question(
    raw: RawSales,
    ctx: Context,
    by: str | None = None,
    grain: AskedGrain | None = None,
    audience: Audience | None = None,
    language: Language | None = None,
) -> SalesBrief:
    """Match a goal's wording to column names, as a brief for the analyzer."""
    return read_brief(
        ctx.goal.text,
        [column.name for column in raw.table.columns],
        language=language or ("zh" if ctx.goal.language.startswith("zh") else "en"),
        audience=audience,
        grain=grain,
        by=by,
    )


@agent(
    role="analyzer",
    uses_model=True,
    tools=[query_sales],
    timeout=1800,
    examples=["compute the figures as JSON only", "只计算指标，输出JSON"],
)
def analyze_sales(
    clean: CleanSales,
    brief: SalesBrief,
    ctx: Context,
    date: str | None = None,
    measure: str | None = None,
    where: str | None = None,
    period: str | None = None,
    as_of: datetime.date | None = None,
    unit: str | None = None,
    currency: str | None = None,
    metric: str | None = None,
) -> SalesAnalysis:
    """Compute the figures behind a report from a clean table, as facts with definitions."""
    types = {column.name: column.type for column in clean.columns}
    conditions = parse_conditions(where, types) if where else ()
    consultant = Consultant(ctx)
    with session() as db:
        values_of = cache(partial(distinct_values, db, clean, conditions))
        ask = partial(consultant.settle, clean)
        columns = Columns(clean, brief, ctx.goal.text, ask, values_of)
        dating, amounts = Dating(columns), Measures(columns, partial(repeated_per_order, db, clean))
        dates = dating.dates(date)
        factors = amounts.measure(measure, dates)
        if not measure:
            omissions.check_amounts(clean, factors)
        stated, only = single_unit(factors, clean, values_of, currency, ctx.ask_sync)
        conditions += (only,) if only else ()
        settled = [condition.column for condition in conditions]
        scope.check_sides(columns, factors, settled)
        conditions += (kinds := scope.one_kind(amounts, factors, settled, metric))
        main = describe(factors, clean, brief.language, unit or stated)
        for kind in kinds:
            main = of_metric(main, kind)
        measures = {MAIN: main}
        if volume := amounts.volume(factors, dates):
            measures[VOLUME] = Measure(columns=(volume,), label=volume)

        def study(kept: tuple[Condition, ...]) -> tuple[Study, Findings]:
            dataset = Dataset(measures=measures, dates=dates, where=kept)
            ledger = Ledger(
                db, clean, FactSheet(collected=clean.raw, rules=clean.rules, dataset=dataset)
            )
            if not ledger.days:
                raise _no_rows(columns, dataset, where)
            today = as_of or ctx.now.date()
            recorded = dating.recorded(dates) if kept else None
            coverage = Coverage(ledger.activity(), today, _cadence(dates), recorded)
            if factors and not measure and coverage.cadence == "month" and runs_up(ledger):
                raise _running_total(" * ".join(factors))
            ledger.sheet.dataset = dataset.model_copy(update={"cadence": coverage.cadence})
            asked, (first, last) = period or ctx.goal.period, coverage.extent
            focus = resolve_period(asked, as_of=today, first=first, last=last) if asked else None
            fixed = [c.column for c in kept if _leaves_one(c, columns)]
            most = 4 if brief.audience == "operations" else 3
            taken = [*dates.columns, *factors, *fixed, *amounts.finer_than(factors)]
            dimensions = columns.dimensions(taken, most)
            done = Study(ledger, coverage, brief, dimensions, focus)
            return done, done.findings()

        done, findings = study(conditions)
        named: tuple[Condition, ...] = ()
        if not where:
            labels = columns.labels([*done.dimensions, *(c.column for c in conditions)])
            others = scope.members_in_goal(db, clean, ctx.goal.text, labels)
            named = scope.named_members(ctx.goal.text, done, others)
        failures = scope.without_failures(columns, done.ledger, settled)
        narrower = named + scope.without_totals(done, findings) + failures
        if credits := scope.credit_notes(columns, done.ledger) if factors else None:
            measures[MAIN] = main.model_copy(update={"deducted": credits})
            if volume:
                measures[VOLUME] = _net(measures[VOLUME], credits, columns)
        if narrower or credits:
            done, findings = study(conditions + narrower)
        scope.check_levels(done, findings, [*settled, *(test.column for test in named)])
        if credits:
            findings.deducted = done.ledger.tally(credits)
        undated = omissions.undated_share(done.ledger, findings)
        findings.much_undated = undated > _NOTABLE_UNDATED
        if not date:
            omissions.check_dates(dates, undated, clean)
            _check_last_year(done, dates)
        _add_voided(findings, done, columns)

        def measure_of(given: str) -> Measure:
            other = amounts.other_measure(given, dates)
            kept = partial(distinct_values, db, clean, done.ledger.sheet.dataset.where)
            named_unit, _ = single_unit(other, clean, kept, None, refuse)
            own = _net(describe(other, clean, brief.language, named_unit), credits, columns)
            return own.model_copy(update={"label": " × ".join(other) or own.label})

        if consultant.available:
            inquiry = Inquiry(db, clean, done, findings, measure_of)
            findings.answers = inquiry.answers(consultant, ctx.scratch)
    findings.chosen_by_model, findings.model_failed = consultant.chosen, consultant.failed
    findings.passed_over = amounts.passed_over(factors)
    _add_data_notes(findings, done, clean)
    sheet = done.ledger.sheet
    totals = [findings.headline.total, *(entry.total for entry in findings.unusual)]
    spans = [sheet.facts[total].span for total in totals]
    headline, *unusual = (period_code(span) for span in spans if span)
    return Analysis(
        dates=dates.columns,
        measure=list(factors),
        dimensions=done.dimensions,
        period=headline,
        unusual=unusual,
        brief=brief,
        findings=File.from_bytes("findings.json", findings.model_dump_json(exclude_defaults=True)),
        sheet=File.from_bytes("sheet.json", sheet.model_dump_json(exclude_defaults=True)),
    )


def _net(measure: Measure, credits: Condition | None, columns: Columns) -> Measure:
    """A quantity may have a sign of its own where the amount has none."""
    deducted = credits if columns.unsigned(measure.columns) else None
    return measure.model_copy(update={"deducted": deducted})


def _leaves_one(test: Condition, columns: Columns) -> bool:
    """Whether its column has a single member left, and so explains nothing."""
    if test.operator == "not in":
        column = columns.all[test.column]
        return test.compare == "exact" and column.distinct == len(test.values) + 1
    return test.operator == "in" and len(test.values) == 1


def _cadence(dates: Dates) -> Cadence | None:
    if dates.column or dates.day:
        return None
    return (
        "month" if dates.month else "week" if dates.week else "quarter" if dates.quarter else "year"
    )


def _running_total(column: str) -> InputError:
    return InputError(
        f'"{column}" climbs through the year like a year-to-date total, whose sum would count '
        "sales more than once. Add a column with each month's own amount or, if it is that, "
        f'say so with -p measure="{column}".'
    )


def _check_last_year(study: Study, dates: Dates) -> None:
    """Bare years do not show whether the last is finished, so a fall in it may be none."""
    if dates.columns == [dates.year] and study.history.complete:
        last = max(study.history.periods)
        if study.history.changes("previous").get(last, 0) < -_DOUBTFUL_FALL:
            raise InputError(
                f"{period_code(last)} is well below the year before, and the data has no months to "
                f"show whether it is finished. If it is, say so with -p date={dates.year}; if not, "
                f'leave it out with -p where="{dates.year} < {period_code(last)}".'
            )


def _add_voided(findings: Findings, study: Study, columns: Columns) -> None:
    ledger, span = study.ledger, study.facts[findings.headline.total].span
    marked = columns.marked(lambda v: v in words.VOID and not words.NO_SALE.is_all_of(v))
    for test in [*marked, *columns.flagged(words.TAKEN_BACK)]:
        count, total = ledger.tally(test)
        if study.facts[total].sign > 0:
            findings.voided.append((count, total))
    if findings.voided and span:
        (test,) = study.facts[findings.voided[0][0]].where
        ledger.split({test.column: [span]})
        if ledger.total(span, test) > 0:
            rest = test.model_copy(update={"operator": "not in"})
            findings.without_voided = ledger.sum(span, rest)


def _no_rows(columns: Columns, dataset: Dataset, where: str | None) -> InputError:
    if where:
        shown = dataset.where[0].column
        examples = ", ".join(columns.all[shown].examples[:5])
        return InputError(
            f'No row with a date and an amount meets "{where}". Check the filter: "{shown}" has '
            f"values such as {examples}."
        )
    return InputError(
        f"No row of {columns.file} has both a date and an amount. Check the file, or name other "
        "columns with -p date= and -p measure=."
    )


def _add_data_notes(findings: Findings, study: Study, clean: CleanTable) -> None:
    ledger, accounting = study.ledger, clean.accounting
    counts = {"read": accounting.read, "used": accounting.used} | accounting.set_aside
    findings.accounting = {r: ledger.record("accounted", n, text=r) for r, n in counts.items()}
    findings.doubts = [
        doubt
        for doubt in clean.doubts
        if doubt.column in study.dimensions or doubt.column in ledger.sheet.dataset.columns
    ]
    findings.duplicates = clean.duplicates
    for column in clean.columns:
        if column.name in study.dimensions and column.missing and not ledger.sheet.dataset.where:
            empty = Condition(column=column.name, values=(None,))
            findings.unlabelled.append(ledger.record("count", column.missing, empty))
