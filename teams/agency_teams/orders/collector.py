"""The collector: it reads the goal, and has the source count each day's orders."""

import datetime
from dataclasses import replace
from decimal import Decimal
from functools import cache
from pathlib import Path
from zoneinfo import ZoneInfo

from agency import Context, Database, File, InputError, agent
from agency.periods import resolve_period
from agency_kit.dataset import Dataset, Described, Note, Options, describe, redescribe, settle
from agency_kit.facts import Question, Word
from agency_kit.metrics import Condition, Engine, Query, Split
from agency_kit.metrics.names import columns_of, metric_of_role
from agency_kit.phrases import Language
from agency_kit.questions import Job, Reading, read_goal
from agency_kit.spans import DAY, REAL_DAYS, Span
from agency_kit.tables import DateOrder, identifier
from agency_kit.tools import sql
from agency_teams.orders.baseline import HISTORY, same_weekdays
from agency_teams.orders.counts import Counts, Definition, OrderCounts

_FEWEST_HOURS = 3


@agent(role="collector", timeout=1800, tools=sql.TOOLS, reads_in_place=True)
def collect_orders(
    database: Described | File | Database,
    ctx: Context,
    question: str = "",
    as_of: datetime.date | None = None,
    period: str | None = None,
    timezone: str | None = None,
    stored_in: str | None = None,
    table: str | None = None,
    date: str | None = None,
    date_order: DateOrder | None = None,
    order_id: str | None = None,
    measure: str | None = None,
    where: str | None = None,
    language: Language | None = None,
) -> OrderCounts:
    """Total the orders of each day, in a database or in files."""
    options = Options(
        timezone=timezone, stored_in=stored_in, table=table, date=date, date_order=date_order,
        order_id=order_id, measure=measure, where=where,
    )  # fmt: skip
    if isinstance(database, Dataset):
        dataset = redescribe(database, ctx, **options.model_dump(exclude_none=True))
    else:
        dataset = describe([database], ctx.scratch, options, ask=ctx.ask_sync, ctx=ctx)
    if not (dataset.options.order_id or metric_of_role(Engine(dataset), "orders")):
        # Nothing in the data speaks of orders, so say that each row is one: cancelled ones then go.
        dataset = redescribe(dataset, ctx, order_id="none")
    zone = dataset.options.timezone
    today = ctx.now.astimezone(ZoneInfo(zone) if zone else ctx.now.tzinfo).date()
    as_of, language = as_of or today, language or ("zh" if ctx.goal.language[:2] == "zh" else "en")
    if not REAL_DAYS.start < as_of < REAL_DAYS.end:
        raise InputError(f"{as_of} is not a day that orders can have. Correct -p as_of.")
    text = question or ctx.goal.text
    reading = read_goal(
        text, dataset, as_of=as_of, job=_job(), ask=ctx.ask_sync, language=language, ctx=ctx
    )
    query, _ = _query(reading)
    dataset = settle(reading.dataset, ctx.ask_sync, query.metrics, ctx=ctx)
    query, counting = _query(replace(reading, dataset=dataset))
    with Engine(dataset, ctx) as engine:
        engine.define(query.define_metrics, query.define_dimensions)
        if not (extent := engine.extent(counting, query.time, query.filters)):
            raise InputError(
                "No order has a date. Check the filter, or name the date with -p date=."
            )
        day = _day(period or reading.period, as_of, extent)
        span, by_day = (
            Span(min(day, extent.end) - HISTORY, min(day, extent.end)),
            Split(grain="day"),
        )
        both = tuple(dict.fromkeys([counting, query.metrics[0]]))
        daily = engine.run(query.but(metrics=both, splits=(by_day,), period=span))
        definition = _definition(engine, query, counting)
        hours = _hours(engine, query.but(metrics=(counting,)), day)
    days = {label.start: figures for (label,), figures in daily.rows if isinstance(label, Span)}
    _check_dates(dataset, definition, int(days.get(day, [0])[0] or 0))
    return Counts(
        day=day,
        finished=day < today,
        first=extent.start,
        last=extent.end,
        language=language,
        definition=definition,
        dataset=dataset,
        question=Question(
            text=reading.text,
            words=tuple(Word(**w._asdict()) for w in reading.words),
            reading=definition.names,
        ),
        query=query,
        counting=counting,
        orders={each: int(figures[0] or 0) for each, figures in days.items()},
        totals={each: figures[-1] or Decimal(0) for each, figures in days.items()},
        hours=hours,
    )


@cache
def _job() -> Job:
    return Job.load(Path(__file__).with_name("words.toml"))


def _query(reading: Reading) -> tuple[Query, str]:
    """The judged metric first; and the metric that counts orders."""
    asked, engine = reading.query, Engine(reading.dataset)
    if asked.having or asked.share or asked.running or asked.across:
        raise InputError(
            "The orders check judges one day against its normal range, and cannot also answer "
            f'"{reading.text}". Ask that as a question of its own.'
        )
    main = next(iter(engine.dataset.description.metrics))
    resolved, counting = engine.resolved, metric_of_role(engine, "orders")
    if not counting or not resolved.time(resolved.metric(counting).aggregates[0]):
        table = resolved.metric(main).aggregates[0].table
        table = next((t for t in (table, *resolved.tables) if resolved.tables[t].time), table)
        counting = "orders placed" if "orders" in resolved.description.metrics else "orders"
        engine.define({counting: f"count({identifier(table)}.*)"})
    metrics = list(asked.metrics) if reading.named_metrics else []
    if engine.dataset.options.measure or "value" in reading.tags:
        metrics.insert(0, main)
    defined = asked.define_metrics | {counting: engine.dataset.description.metrics[counting].sql}
    query = Query(
        metrics=tuple(dict.fromkeys([*metrics, counting])),
        splits=tuple(split for split in asked.splits if split.column and not split.part),
        filters=asked.filters,
        time=asked.time,
        all_rows=asked.all_rows,
        define_metrics=defined,
        define_dimensions=asked.define_dimensions,
    )
    return query, counting


def _check_dates(dataset: Dataset, definition: Definition, orders: int) -> None:
    """Orders whose dates cannot be read may be the very ones that the day lacks."""
    for doubt in (
        d for source in dataset.sources.values() if source.file for d in source.file.doubts
    ):
        if (doubt.kind, doubt.column) == (
            "unreadable",
            definition.date,
        ) and doubt.rows > orders / 10:
            raise InputError(
                f'{doubt.rows:,} cells of "{doubt.column}", such as "{doubt.examples[0]}", are no '
                "dates, so the day cannot be judged. Correct them, or choose with -p date=."
            )


def _day(period: str, as_of: datetime.date, extent: Span) -> datetime.date:
    """A day outside the data is still a day to judge, since that is how stale data shows."""
    if not period:
        return as_of - DAY
    found = resolve_period(period, as_of=as_of, first=REAL_DAYS.start, last=REAL_DAYS.end)
    if found.basis == "data":
        last = min(as_of, extent.end + HISTORY)
        found = resolve_period(period, as_of=as_of, first=REAL_DAYS.start, last=last)
    if found.start != found.end or found.against:
        raise InputError(
            f'Orders are judged one day at a time, and "{period}" is longer. Name a day, such as '
            f"-p period={as_of - DAY}, or ask for a sales report on that period."
        )
    return found.start


def _hours(engine: Engine, query: Query, day: datetime.date) -> dict[datetime.date, dict[int, int]]:
    """Of the day and its same weekdays. Empty if the orders have no time of day."""
    resolved = engine.resolved
    time = resolved.needed_time(resolved.metric(query.metrics[0]).aggregates[0], query.time)
    if resolved.writer.write(time).type != "timestamp":
        return {}
    weekday = Condition(part="weekday", values=(str(day.isoweekday()),))
    query = query.but(
        splits=(Split(grain="day"), Split(part="hour")),
        filters=(*query.filters, weekday),
        period=Span(same_weekdays(day)[0], day),
    )
    found: dict[datetime.date, dict[int, int]] = {}
    for (span, hour), (orders,) in engine.run(query).rows:
        if isinstance(span, Span) and isinstance(hour, str) and orders:
            found.setdefault(span.start, {})[int(hour)] = int(orders)
    return found if len({hour for own in found.values() for hour in own}) >= _FEWEST_HOURS else {}


def _definition(engine: Engine, query: Query, counting: str) -> Definition:
    dataset, counted = engine.dataset, engine.resolved.metric(counting).aggregates[0]
    described = dataset.description.tables[counted.table]
    dates, keys = columns_of(engine, counting, query.time)
    file, _, table = (described.source or [counted.table])[0].partition("#")
    zoned = any(c.zone for s in dataset.sources.values() for c in s.columns if c.name in dates)
    zoned |= any(note.kind == "zone" for note in dataset.notes)

    def noted(kind: str) -> list[Note]:
        return [note for note in dataset.notes if note.kind == kind]

    return Definition(
        database=file,
        table=table or counted.table,
        date=", ".join(dates),
        timezone=(dataset.description.calendar.timezone or "") * zoned,
        order_id=", ".join(described.key if described.grouped else keys * (keys != described.key)),
        measure=" × ".join(columns_of(engine, query.metrics[0])[1])
        * (query.metrics[0] != counting),
        where=(dataset.options.where or "").strip(),
        left_out=[
            f"{n.column} = {', '.join(n.values)}"
            for n in noted("left_out")
            if n.column and n.values
        ],
        marked=[note.column for note in noted("left_out") if note.column and not note.values],
        coded=[note.column for note in noted("status_codes")],
    )
