"""The collector: it finds the orders in a database and has the database count them."""

import datetime
from functools import partial
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from agency import Context, Database, File, InputError, agent
from agency.periods import resolve_period
from agency_kit.facts import DAY, MAIN, REAL_DAYS, Language, Span, find_column, parse_conditions
from agency_kit.tables import DateOrder
from agency_kit.tools import sql
from agency_kit.tools.sql.choosing import choose_table
from agency_teams.orders import schema
from agency_teams.orders import vocabulary as words
from agency_teams.orders.aggregate import Aggregate
from agency_teams.orders.baseline import HISTORY, same_weekdays
from agency_teams.orders.census import Census
from agency_teams.orders.counts import HOUR, ORDERS, VALUE, Counts, Definition, OrderCounts
from agency_teams.orders.dating import Dating, choose_date
from agency_teams.orders.filters import common_values, condition_sql
from agency_teams.orders.voids import Voids

_COUNT = ("count", "count(*)", "orders", "订单数", "订单量")
_LABELS = {"en": ("Orders", "hour"), "zh": ("订单量", "时段")}


@agent(role="collector", timeout=1800, tools=sql.TOOLS)
def collect_orders(
    database: File | Database,
    ctx: Context,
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
    """Find the orders table in a database, and total the orders of each day there."""
    zone = _zone(timezone or str(ctx.now.tzinfo), "timezone")
    today = ctx.now.astimezone(zone).date()
    as_of, language = as_of or today, language or ("zh" if ctx.goal.language[:2] == "zh" else "en")
    if not REAL_DAYS.start < as_of < REAL_DAYS.end:
        raise InputError(f"{as_of} is not a day that orders can have. Correct -p as_of.")

    db, ask = sql.open_source(database, ctx), ctx.ask_sync
    relations = db.tables()
    rank = partial(schema.rank_table, relations)
    orders = choose_table(relations, table, rank, ask, database=db.label, holding="orders")
    if not db.query(f"SELECT 1 FROM {orders.sql} LIMIT 1", seconds=schema.SECONDS).rows:
        raise InputError(f'"{orders.name}" in {db.label} is empty. Name another with -p table=.')
    orders = schema.with_types(db, orders)
    types = {column.name: schema.type_of(column) for column in orders.columns}
    given = parse_conditions(where, types) if where else ()
    dated = choose_date(db, orders, date, ask)
    stored = _zone(stored_in, "stored_in") if stored_in else None
    clock = Dating(db, orders, dated, zone, stored, date_order, ask, ctx.scratch).clock()
    voids = Voids(db, orders)
    voids.find(relations, [dated.name, *(condition.column for condition in given)])
    tests = [*(condition_sql(db, orders, c) for c in given), *voids.tests.values()]
    census = Census(db, orders, clock, tests)
    if not (extent := census.extent(as_of)):
        raise _no_orders(census, dated.name, given[0].column if given else "", where)
    day = _day(period or ctx.goal.period, as_of, extent)
    span = Span(min(day, extent.end) - HISTORY, min(day, extent.end))

    if order_id:
        key = find_column(order_id, types, "order_id")
    else:
        key = census.repeating_key(schema.order_keys(orders), span)
    # A line may repeat its order's total, so lines are summed only when the user says what.
    values = [] if key else schema.amounts(orders)
    factors = _factors(measure, values, types, ctx)
    whole_orders, unread = key and not (factors or given), []
    if whole_orders and census.keep_first_lines(key, schema.amounts(orders), span):
        unread = [name for name in types if words.says(words.LINE_ITEM, name)]
    count = f"count(DISTINCT {census.cell(key)})" if key else "count(*)"
    figures = {ORDERS: count}
    if summed := factors or (values if len(values) == 1 else []):
        figures[VALUE] = f"sum({' * '.join(map(census.cell, summed))})"

    (counted, hour), formula = _LABELS[language], " × ".join(summed)
    daily, aggregate = census.daily(span, figures), Aggregate()
    judged, label = (VALUE, formula) if factors else (ORDERS, counted)
    aggregate.add(MAIN, label, daily[judged])
    for name in figures.keys() - {judged}:
        aggregate.add(name, counted if name == ORDERS else formula, daily[name])
    if day <= extent.end:
        days = [*same_weekdays(day), day]
        if hours := census.hourly(days, count):
            aggregate.add(HOUR, counted, hours, hour)
        taken = [dated.name, key, *summed, *voids.tests, *voids.coded, *unread]
        candidates = schema.dimensions(db, orders, relations, taken)
        for place, dimension in enumerate(census.telling(days, candidates)):
            cells = census.by(days, dimension, figures[judged])
            aggregate.add(f"by{place}", label, cells, dimension.name)

    definition = Definition(
        database=db.label,
        table=orders.name,
        date=dated.name,
        timezone=zone.key if clock.stored_in else "",
        order_id=key,
        measure=formula if factors else "",
        where=(where or "").strip(),
        left_out=voids.left_out,
        marked=voids.marked,
        coded=voids.coded,
    )
    return Counts(
        day=day,
        finished=day < today,
        first=extent.start,
        last=extent.end,
        language=language,
        definition=definition,
        collected=aggregate.store(ctx.scratch, db.label),
        rules=aggregate.rules,
        dataset=aggregate.dataset(definition, census.queries),
        dimensions=aggregate.dimensions,
    )


def _zone(name: str, option: str) -> ZoneInfo:
    try:
        return ZoneInfo("UTC" if name.strip().upper() == "UTC" else name.strip())
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(
            f'"{name}" is no time zone. Give -p {option} a name such as Europe/London or UTC.'
        ) from None


def _day(period: str, as_of: datetime.date, extent: Span) -> datetime.date:
    """A day outside the data is still a day to judge, since that is how stale data shows."""
    if not period:
        return as_of - DAY
    found = resolve_period(period, as_of=as_of, first=REAL_DAYS.start, last=REAL_DAYS.end)
    if found.basis == "data":
        last = min(as_of, extent.end + HISTORY)
        found = resolve_period(period, as_of=as_of, first=REAL_DAYS.start, last=last)
    if found.start != found.end:
        raise InputError(
            f'Orders are judged one day at a time, and "{period}" is longer. Name a day, such as '
            f"-p period={as_of - DAY}, or ask for a sales report on that period."
        )
    return found.start


def _factors(
    measure: str | None, values: list[str], types: dict[str, str], ctx: Context
) -> list[str]:
    """The columns whose product is summed; none if orders are counted."""
    numeric = [name for name, kind in types.items() if kind in ("integer", "decimal")]
    if not measure and words.says(words.ASKS_AMOUNT, ctx.goal.text):
        question, options = "Which column holds the value to add up?", values or numeric
        measure = values[0] if len(values) == 1 else ctx.ask_sync("measure", question, options)
    if not measure or (measure.strip().lower() in _COUNT and measure not in types):
        return []
    parts = [measure] if measure in types else measure.replace("×", "*").split("*")
    factors = [find_column(part, types, "measure") for part in parts]
    if text := [name for name in factors if name not in numeric]:
        raise InputError(
            f'"{text[0]}" is not a column of numbers. Give -p measure one of '
            f"{', '.join([*numeric, 'count'])}."
        )
    return factors


def _no_orders(census: Census, dated: str, tested: str, where: str | None) -> InputError:
    name = census.table.name
    if not tested:
        return InputError(
            f'No row of "{name}" has a date in "{dated}". Name another with -p date=.'
        )
    examples = ", ".join(common_values(census.db, census.table, tested)[:5])
    return InputError(
        f'No dated row of "{name}" meets "{where}". Check the filter: "{tested}" has values such '
        f"as {examples}."
    )
