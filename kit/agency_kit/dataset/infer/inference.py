"""The order in which evidence is weighed: kinds, joins, grain, amounts, rows."""

from __future__ import annotations

import numpy

from agency import InputError
from agency_kit.dataset import words
from agency_kit.dataset.description import TableDescription
from agency_kit.dataset.infer import levels, measures
from agency_kit.dataset.infer.amounts import COMPUTED, Amount, find_amounts
from agency_kit.dataset.infer.arithmetic import Arithmetic
from agency_kit.dataset.infer.dimensions import find_dimensions
from agency_kit.dataset.infer.draft import Draft
from agency_kit.dataset.infer.filters import Filter, parse_filter
from agency_kit.dataset.infer.joins import find_joins
from agency_kit.dataset.infer.kinds import MONEY, classify
from agency_kit.dataset.infer.main_table import choose_main, header_of
from agency_kit.dataset.infer.measures import Measure
from agency_kit.dataset.infer.metrics import Metrics
from agency_kit.dataset.infer.orders import Orders, find_orders, is_of_whole_orders
from agency_kit.dataset.infer.overlay import lay_over
from agency_kit.dataset.infer.rows import terms, tested, write_rows
from agency_kit.dataset.infer.statuses import RowTest, Statuses
from agency_kit.dataset.infer.subjects import subject
from agency_kit.dataset.infer.times import Time, find_time, named_time
from agency_kit.dataset.infer.totals import find_totals
from agency_kit.dataset.models import Doubt
from agency_kit.dataset.notes import note
from agency_kit.dataset.profile import Column, Profile

_MOST_UNDATED = 0.2


def infer(draft: Draft, optional: list[Profile]) -> None:
    """Fills the draft. An `optional` table stays only if a join connects it to another."""
    for table in draft.profiles:
        classify(table, draft.proposal.kinds)
        draft.description.tables[table.name] = TableDescription(source=table.origins)
    find_joins(draft)
    _drop_unconnected(draft, optional)
    arithmetic = {table: Arithmetic(table) for table in draft.profiles}
    if (key := draft.options.order_id) and key.casefold() != "none":
        draft.find(key, "order_id")
    orders = {table: find_orders(draft, table, arithmetic[table]) for table in draft.profiles}
    amounts = {table: find_amounts(table, arithmetic[table]) for table in draft.profiles}
    times = {table: find_time(table, draft.proposal.time) for table in draft.profiles}
    main = choose_main(draft, amounts, times)
    header = header_of(main, times)
    near = [main, *[header] * (header is not main)]
    _date_tables(draft, main, near, times, orders[main])
    measure = measures.choose_measure(
        draft, main, amounts[main] or amounts[header], arithmetic[main]
    )
    filters = _filters(draft, near, orders[main], measure)
    tests, credits, currency = _row_tests(draft, near, measure, amounts, times, filters)
    write_rows(draft, tests, filters)
    stocks = {c for table in draft.profiles for c in _levels(draft, table, times[table], measure)}
    filtered = {each.column for _, each in filters} | {test.column for test in tests}
    filtered |= set(_given_tested(draft))
    metrics = Metrics(draft, main, measure, near, times, stocks, credits, currency, filtered)
    metrics.find(orders[main])
    find_dimensions(draft, main, times)
    _note_choices(draft, measure, _time_of(near, times))
    tables = draft.description.tables
    first = [main.name, *(name for name, table in draft.grouped.items() if table is main)]
    draft.description.tables = {name: tables[name] for name in dict.fromkeys([*first, *tables])}
    lay_over(draft, measure.metric, metrics.in_money)


def _drop_unconnected(draft: Draft, optional: list[Profile]) -> None:
    needed = [table for table in draft.profiles if table not in optional]
    reached = {other for table in needed for other in table.ancestors()}
    for table in optional:
        if table not in reached and not any(other in needed for other in table.joins):
            draft.notes.append(("", note("unused", values=table.origins)))
            draft.profiles.remove(table)
            del draft.description.tables[table.name]
    for table in draft.profiles:
        for gone in [parent for parent in table.joins if parent not in draft.profiles]:
            del table.joins[gone], draft.table(table.name).joins[gone.name]


def _time_of(near: list[Profile], times: dict[Profile, Time | None]) -> Time | None:
    return next((time for table in near if (time := times[table])), None)


def _date_tables(
    draft: Draft,
    main: Profile,
    near: list[Profile],
    times: dict[Profile, Time | None],
    orders: Orders | None,
) -> None:
    header = near[-1]
    if header is not main and (own := times[main]) and (theirs := times[header]):
        # A line's own date of shipping does not date the sale.
        times[main] = None if theirs.merit[:5] > own.merit[:5] else own
    if draft.options.date:
        time = named_time(draft, draft.options.date, [*near, *main.ancestors()])
        times[table := time.columns[0].table] = time
        if table in main.ancestors():
            times[main] = None
            near[1:] = [table]
    elif times[main] is None:
        # A table takes the nearest time, which must not be a product's launch.
        times.update(
            {table: None for table in main.joins if table is not header and header is not main}
        )
    for table, found in times.items():
        if found is None:
            continue
        homes = [found.home]
        if table is main and orders and orders.table and found.columns[0].table is main:
            homes = list(dict.fromkeys([found.home, orders.table]))
        for home in homes:
            sql = (
                found.sql.replace(f"{found.home}.", f"{home}.") if home != found.home else found.sql
            )
            draft.set(home, "time", sql, found.reason)
            draft.table(home).grain = found.grain
        if found.doubt and table in near:
            draft.doubts.append((f"tables.{found.home}.time", found.doubt))


def _filters(
    draft: Draft, near: list[Profile], orders: Orders | None, measure: Measure
) -> list[tuple[str, Filter]]:
    """Each with the table whose rows it drops: the orders, unless it tests their lines."""
    main, header = near[0], near[-1]
    found = []
    for each in (
        parse_filter(draft, draft.options.where, [*near, *main.ancestors()])
        if draft.options.where
        else ()
    ):
        column = each.column
        home = column.home if column.table is main else column.table.name
        if column.table in main.ancestors():
            home = header.name if column.table in (header, *header.ancestors()) else main.name
        whole = measure.main is not None and measure.main.home != main.name
        below = column.table not in (main, *main.ancestors()) and main in column.table.ancestors()
        if below or (whole and home == main.name and each.operator != "is not null"):
            raise InputError(
                f'"{column.name}" belongs to the lines, and the amount to whole orders, so one '
                "cannot filter the other. Filter by a column of the orders."
            )
        found.append((home, each))
    return found


def _given_tested(draft: Draft) -> list[Column]:
    trees = (
        t
        for name in draft.description.tables
        for t in terms(draft, name, draft.given_table(name).where)
    )
    return [column for tree in trees for column in tested(draft, tree)]


def _row_tests(
    draft: Draft,
    near: list[Profile],
    measure: Measure,
    amounts: dict[Profile, list[Amount]],
    times: dict[Profile, Time | None],
    filters: list[tuple[str, Filter]],
) -> tuple[list[RowTest], RowTest | None, str]:
    main, amount = near[0], measure.main
    settled = [each.column for _, each in filters]
    lasting = words.says(main.title, "lasting") and subject(main.title) < 2
    lasting |= any(words.says(column.name, "lasting") for column in main.key)
    sells = not lasting and bool(
        measure.revenue or max(subject(t.title) for t in near) >= 2 or _has_orders(main, measure)
    )
    sells |= bool(draft.options.order_id)
    tests, credits = [], None
    for table in draft.profiles:
        own = amount if table in near else next(iter(amounts[table]), None)
        if table in near or (own and times[table] and table not in main.ancestors()):
            found = Statuses(draft, table, own, sells, settled, asks=table in near).find()
            tests += found.tests
            credits = credits or (found.credits if table in near else None)
    if credits:
        draft.note("metrics.revenue", "subtracted", credits.column, credits.values)
    if amount is None:
        return tests, credits, ""
    if amount.home in draft.grouped:
        _apply_to_orders(draft, amount, tests)
    decided = [*settled, *_given_tested(draft)]
    currency, chosen = measures.one_currency(draft, amount, decided)
    if named := [
        f.values for _, f in filters if words.says(f.column.name, "currency") and f.operator == "in"
    ]:
        currency = named[0][0].upper() if len(named[0]) == 1 else currency
    tests += [chosen] if chosen else []
    measures.check_sides(draft, amount, decided)
    measure.members = measures.measures_in_rows(draft, amount, settled)
    rows = list(measure.members.values())[:1]
    skipped = [*settled, *(test.column for test in rows)]
    time = times[amount.table]
    tests += find_totals(draft, amount, time, tests + rows, skipped)
    _check_dated(draft, amount, time, tests)
    return tests, credits, currency


def _apply_to_orders(draft: Draft, amount: Amount, tests: list[RowTest]) -> None:
    """A test of the lines alone would leave a cancelled order's total in."""
    table = amount.table
    for test in (test for test in tests if test.column.home == table.name):
        if is_of_whole_orders(table, draft.table(amount.home).key, test.passes()):
            test.column.owner = amount.home
            continue
        name = test.column.name
        question = (
            f'"{name}" leaves out only some lines of some orders, and "{amount.label}" is each '
            "whole order's. Add a column with each line's amount, or count every order in full."
        )
        doubt = Doubt(
            key="where", question=question, options=[f"{name} is not null"], metrics=["revenue"]
        )
        draft.doubts.append((f"tables.{table.name}.where", doubt))


def _has_orders(main: Profile, measure: Measure) -> bool:
    """Whether rows with no amount are sales all the same."""
    sold = measure.main is not None and measure.main.column.kind in ("quantity", "unknown")
    return sold or any(words.says(c.name, "order") or c.name == "post_type" for c in main.columns)


def _check_dated(draft: Draft, amount: Amount, time: Time | None, tests: list[RowTest]) -> None:
    if time is None or draft.options.date or time.home != amount.home:
        return
    sizes = abs(numpy.nan_to_num(amount.values))
    for test in (test for test in tests if test.column.table is amount.table):
        sizes = sizes * test.passes()
    undated = sizes[[value is None for value in time.values]].sum()
    if undated > _MOST_UNDATED * sizes.sum():
        names = ",".join(column.name for column in time.columns)
        question = (
            f'{undated / sizes.sum():.0%} of the total has no date in "{names}", as when a date is '
            f'written once for several rows. Fill it in, or go on without them: -p date="{names}".'
        )
        doubt = Doubt(key="date", question=question, options=[names], dated=True)
        draft.doubts.append((f"tables.{time.home}.time", doubt))


def _levels(draft: Draft, table: Profile, time: Time | None, measure: Measure) -> list[Column]:
    """A level in rows that are no snapshots, such as a balance after each payment, has no sum."""
    main = measure.main.columns if measure.main and len(measure.main.columns) == 1 else []
    chosen = draft.options.over_time
    candidates = [
        c for c in table.of_kind("level", "unknown", *MONEY) if c.kind == "level" or c in main
    ]
    if not candidates or time is None:
        return []
    series, found = levels.series_of(table, time), []
    for column in candidates:
        listed = any(table in other.joins for other in draft.profiles) or time.merit[4:] < (4,)
        if chosen and column in main:
            found += [column] * (chosen == "last")
        elif column.kind == "level":
            if series or (column in main and not (table.key and listed)):
                found.append(column)
            elif not (table.key and listed):
                column.kind = "attribute"
        elif draft.options.measure and column.kind != "unknown":
            continue
        elif levels.runs_up(column, series, time) and not draft.options.measure:
            question = (
                f'"{column.name}" looks like a running total, so its sum would count sales more '
                f"than once. Add a column with each row's own amount or, if it is that, say so "
                f'with -p measure="{column.name}".'
            )
            measures.ask(draft, question, [column.name], main=measure.revenue is None)
        elif column.kind != "sales" and levels.is_carried_over(column, series):
            found.append(column)
        elif column.kind == "unknown" and levels.changes_slowly(column, series):
            found.append(column)
            if len(series) == 1:
                question = (
                    f'"{column.name}" changes little from one row to the next. Does it add up over '
                    "time as sales do (sum), or is it a level such as stock (last)?"
                )
                measures.ask(
                    draft, question, ["sum", "last"], main=measure.revenue is None, key="over_time"
                )
    return found


def _note_choices(draft: Draft, measure: Measure, time: Time | None) -> None:
    if time and time.assumed:
        draft.note(f"tables.{time.home}.time", "time", time.columns[0], assumed=True)
    if revenue := measure.revenue:
        several = len(revenue.table.of_kind(*MONEY)) > 1
        if several or revenue.strength <= COMPUTED:
            label = revenue.label.replace("*", "×")
            draft.note("metrics.revenue", "amount", revenue.column, [label], assumed=True)
        if revenue.discount:
            draft.note("metrics.revenue", "discounted", revenue.discount)
    needed = [*(measure.main.columns if measure.main else ()), *(time.columns if time else ())]
    for table in draft.profiles:
        for source in table.source.file.raw.sources if table.source.file else ():
            for name in source.lacks:
                if table.column(name) in needed:
                    raise InputError(
                        f'{source.name} lacks "{name}", which the files or sheets like it have, so '
                        "its rows would not count. Make the headers the same."
                    )
                draft.notes.append(("", note("lacks", table.name, name, [source.name])))
