import sqlite3
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pytest

from agency import InputError
from agency_kit.dataset import Doubt
from agency_kit.metrics import Comparison, Condition, Engine, Query, Split
from agency_kit.spans import Span
from tests.kit.metrics.databases import BACKENDS

ROW = {
    "n": 7,
    "d": Decimal("-2.50"),
    "c": " Ab_c\\ ",
    "ts": datetime(2024, 3, 31, 23, 30),
    "due": date(2024, 1, 31),
    "clock": "08:15:00",
}
EXPRESSIONS = {
    "n / 2": "3.5",
    "n / 0": None,
    "n % 4": "3",
    "2000000000 * n * 1000": "14000000000000",
    "floor(d)": "-3",
    "ceil(d)": "-2",
    "round(n / 3, 2)": "2.33",
    "greatest(d, null, 1)": "1",
    "least(d, n)": "-2.5",
    "abs(-n)": "7",
    "upper(trim(c)) || n": "AB_C\\7",
    "length(c)": "7",
    "left(c, 3)": " Ab",
    "substring(c, 2, 2)": "Ab",
    "c like ' a%\\ '": "true",
    "contains(c, 'ab')": "false",
    "cast('12' || n as integer) + 1": "128",
    "cast(c as integer)": None,
    "cast(n > 1 as varchar)": "true",
    "case n when 7 then 'x' end": "x",
    "n between 1 and 7 and n not in (1, 2)": "true",
    "nullif(n, 7) is distinct from 1": "true",
    "make_date(2024, 2, n) + 23": "2024-03-01",
    "make_date(2024, 13, n)": None,
    "cast(ts as date) - due": "60",
    "date_diff('month', due, ts)": "2",
    "date_diff('hour', due, ts)": "1463",
    "date_diff('second', due, ts)": "5268600",
    "date_trunc('quarter', ts)": "2024-01-01",
    "year(ts) * 100 + isodow(ts)": "202407",
    "ts > '2024-03-31'": "true",
    "due = timestamp '2024-01-31 00:00:00'": "true",
    "cast(cast(due as varchar) || ' ' || clock as timestamp)": "2024-01-31 08:15:00",
}


def rows_of(engine, **query):
    return [(*row.labels, *row.figures) for row in engine.run(Query(**query)).rows]


@pytest.mark.parametrize("backend", BACKENDS)
def test_each_function_means_the_same_in_every_database(load, backend):
    with Engine(
        load(backend, "{tables: {t: {}}, metrics: {rows: count(*)}}", {"t": [ROW]})
    ) as engine:
        found = {
            sql: rows_of(engine, metrics=["rows"], splits=[Split(column=sql)])[0][0]
            for sql in EXPRESSIONS
        }
    assert found == EXPRESSIONS


@pytest.mark.parametrize("backend", BACKENDS)
def test_times_fall_in_the_calendars_zone_however_they_are_stored(load, backend):
    row = {
        "seconds": 1711927800,
        "milliseconds": 1711927800000,
        "text": "2024-03-31T23:30:00",
        "zoned": "2024-03-31T19:30:00.5-04:00",
        "native": datetime(2024, 3, 31, 23, 30),
        "yyyymmdd": 20240401,
    }
    kinds = {name: {"type": "timestamp", "zone": "UTC", "stored": name} for name in row}
    kinds |= {"zoned": kinds["text"] | {"zone": "Asia/Tokyo"}}
    kinds |= {"yyyymmdd": {"type": "date", "stored": "yyyymmdd"}}
    description = (
        "{tables: {t: {}}, metrics: {rows: count(*)}, calendar: {timezone: Europe/London}}"
    )
    with Engine(load(backend, description, {"t": [row]}, **kinds)) as engine:
        splits = [Split(column=f"date_trunc('day', t.{c})") for c in row]
        splits += [Split(column=f"t.{c}", part="hour") for c in list(row)[:-1]]
        assert rows_of(engine, metrics=["rows"], splits=splits) == [
            ("2024-04-01",) * 6 + ("0",) * 5 + (1,)
        ]


def test_a_period_on_sqlites_text_uses_an_index_and_keeps_times_written_in_far_zones(load):
    inside = ["2024-03-30T23:30:00-11:00", "2024-04-01 12:00:00", "2024-04-01T23:30:00+14:00"]
    outside = ["2024-03-30T22:59:00-11:00", "2024-04-02 00:00:00", "2023-04-01 12:00:00"]
    calendar = "calendar: {timezone: Pacific/Kiritimati}"
    dataset = load(
        "sqlite",
        f"{{tables: {{t: {{time: at}}}}, metrics: {{rows: count(*)}}, {calendar}}}",
        {"t": [{"at": at} for at in inside + outside]},
        at={"type": "timestamp", "stored": "text", "zone": "Pacific/Kiritimati"},
    )
    with Engine(dataset) as engine:
        result = engine.run(Query(metrics=["rows"], period=Span(*[date(2024, 4, 1)] * 2)))
    assert result.rows[0].figures == (3,)
    with closing(sqlite3.connect(":memory:")) as db:
        table = dataset.sources["t"].relation
        db.executescript(f"CREATE TABLE {table} (at TEXT); CREATE INDEX by_time ON {table} (at)")
        db.create_function("convert_tz", 3, max)
        ((*_, plan),) = db.execute(f"EXPLAIN QUERY PLAN {result.sql[0]}")
    assert plan.startswith("SEARCH")


SHOP = """
tables:
  lines: {joins: {orders: order_id}}
  orders: {key: id, time: day, where: "status <> 'void' and freight < 90"}
  budget: {time: year, grain: year}
metrics:
  revenue: sum(lines.amount)
  freight: sum(orders.freight)
  net: revenue - 0.5 * sum(lines.amount)
  each: revenue / count(orders.*)
  plan: sum(budget.amount)
dimensions: {item: lines.item, city: orders.city}
"""
YEAR = Span(date(2024, 1, 1), date(2024, 12, 31))


@pytest.fixture
def engine(load):
    def rows(header, *cells):
        return [dict(zip(header.split(), row, strict=True)) for row in cells]

    tables = {
        "orders": rows(
            "id day city status freight",
            (1, date(2024, 3, 4), "Oslo", "paid", 10),
            (2, date(2024, 4, 2), "Rome", "paid", 20),
            (3, date(2024, 4, 9), "Rome", "void", 40),
            (4, date(2024, 4, 9), "Rome", "void", 99),
        ),
        "lines": rows(
            "order_id item amount", (1, "tea", 5), (1, "tea", 6), (1, "cup", 7), (2, "cup", 8)
        ),
        "budget": rows(
            "year city amount", (date(2024, 1, 1), "Oslo", 12), (date(2024, 1, 1), "Bern", 3)
        ),
    }
    with Engine(load("sqlite", SHOP, tables)) as engine:
        yield engine


def test_an_orders_amount_counts_once_in_each_group_that_it_touches(engine):
    result = engine.run(Query(metrics=["freight", "revenue"], splits=[Split(column="item")]))
    assert result.rows == [(("cup",), (30, 15)), (("tea",), (10, 11))]
    assert result.overlapping == ("freight",)


def test_unjoined_tables_meet_in_a_column_of_one_name(engine):
    compare, city = Comparison(metric="plan"), [Split(column="city")]
    rows = rows_of(engine, metrics=["revenue"], splits=city, period=YEAR, compare=compare)
    assert rows == [("Oslo", 18, 12, 6, 50), ("Rome", 8, 0, 8, None), ("Bern", 0, 3, -3, -100)]


def test_only_the_named_columns_test_is_lifted(engine):
    void = [Condition(column="orders.status", values=["void"])]
    assert rows_of(engine, metrics=["freight"], filters=void) == [(0,)]
    assert rows_of(engine, metrics=["freight"], filters=void, all_rows=["status"]) == [(40,)]
    assert engine.members("status") == ["paid", "void"]


def test_members_come_commonest_first_and_then_in_order(load):
    rows = [{"id": n, "kind": "ab"[n > 9]} for n in (30, 9, 100, 20)]
    dataset = load("files", "{tables: {t: {}}, metrics: {m: count(t.id)}}", {"t": rows})
    assert dataset.sources["t"].file.duplicates.unique == "id"
    with Engine(dataset) as engine:
        assert (engine.members("id", 3), engine.members("kind")) == (["9", "20", "30"], ["b", "a"])


def test_a_metric_knows_its_parts_and_its_days(engine):
    assert [engine.additive(name) for name in ("net", "each")] == [True, False]
    above, below = engine.ratio("each")
    assert rows_of(engine, metrics=[above, below]) == [(26, 2)]
    assert engine.extent() == (date(2024, 3, 4), date(2024, 4, 2))
    assert engine.extent("plan") == YEAR


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"metrics": ["revenu"]}, '"revenue"'),
        ({"splits": [{"column": "iten"}]}, '"item"'),
        ({"metrics": ["plan"], "splits": [{"column": "item"}]}, "no join connects"),
        ({"metrics": ["plan"], "splits": [{"grain": "month"}]}, "a whole year"),
        ({"metrics": ["plan"], "period": ["2024-01-01", "2024-01-31"]}, "a whole year"),
        ({"filters": [{"column": "freight", "values": ["1 or 1"]}]}, "is no number"),
        ({"define_metrics": {"revenue": "count(lines.*)"}}, "defined already"),
        *(
            ({"metrics": ["x"], "define_metrics": {"x": sql}}, cause)
            for sql, cause in [
                ("sum(lines.amout)", '"amount"'),
                ("sum(amount)", "Several tables"),
                ("x + 1", "defined by itself"),
                ("lines.amount", "needs an aggregate"),
                ("sum(sum(freight))", "has an aggregate where"),
                ("sum(item)", "needs a number"),
                ("count(*)", "names no table"),
                ("sum((select 1))", "not allowed"),
                ("sum(length(read_text('notes.txt')))", "not allowed"),
                ("sum(freight) over ()", "outside an aggregate"),
                ("sum(freight); select 1", "cannot be read"),
                ("sum(freight * budget.amount)", "no one table"),
                (f"sum({'1 + ' * 500}1)", "nested too deeply"),
            ]
        ),
    ],
)
def test_what_cannot_be_answered_is_refused_with_its_cause(engine, query, cause):
    with pytest.raises(InputError, match=cause):
        engine.run(Query(**{"metrics": ["revenue"]} | query))


def test_an_open_doubt_stops_only_the_queries_that_it_bears_on(engine):
    engine.dataset.doubts = [Doubt(key="date", question="Which date?", dated=True)]
    assert rows_of(engine, metrics=["revenue"]) == [(26,)]
    with pytest.raises(InputError, match="Which date"):
        rows_of(engine, metrics=["revenue"], period=YEAR)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("metric", ["sum(n) - 2 * count(c)", "count(distinct c)", "avg(n)"])
def test_arrays_hold_what_rows_do(load, backend, metric):
    rows = [
        {"day": date(2024, n % 3 + 1, 1), "c": "ab"[n % 2] if n else None, "n": n} for n in range(9)
    ]
    description = {"tables": {"t": {"time": "day"}}, "metrics": {"m": metric}}
    query = Query(metrics=["m"], splits=[Split(column="c"), Split(grain="month")])
    with Engine(load(backend, description, {"t": rows})) as engine:
        labels, (figures,) = engine.arrays(query)
        expected = {row.labels: float(row.figures[0]) for row in engine.run(query).rows}
    assert figures.dtype == np.float64
    assert dict(zip(zip(*labels, strict=True), figures, strict=True)) == expected
