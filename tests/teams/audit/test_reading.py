"""A figure can be exact and still wrong, if the description misreads the data."""

import math
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from random import Random

import pytest

from agency_kit.dataset import describe_paths
from agency_kit.facts import Recorder
from agency_kit.metrics import Engine
from agency_teams.audit import audit_report
from tests.teams.audit.test_described import report_of

DAYS = [date(2024, 1, 1) + timedelta(day) for day in range(60)]
ONE_TABLE = "{tables: {t: {time: day%s}}, metrics: {m: {sql: sum(t.x)%s}}}"


@pytest.fixture
def verdict(load):
    def verdict(tables, description=ONE_TABLE % ("", ""), **given):
        tables = tables if isinstance(tables, dict) else {"t": tables}
        dataset = load("sqlite", description, tables, order={"role": "identifier"}, **given)
        with Engine(dataset) as engine:
            facts = Recorder(engine)
            return audit_report(report_of(facts, f"{{{facts.value('m')}}}"))

    return verdict


def amounts(seed=0):
    random = Random(seed)
    return lambda: Decimal(random.randint(1000, 90000)) / 100


def test_a_join_that_fans_out(verdict):
    description = """{tables: {t: {joins: {u: u_id}}, u: {key: id}},
        metrics: {m: "sum(t.x * u.price)"}}"""
    lines, prices = [{"u_id": 1, "x": 2}], [{"id": 1, "price": 5}, {"id": 2, "price": 6}]
    assert verdict({"t": lines, "u": prices}, description).approved
    found = verdict({"t": lines, "u": [*prices, {"id": 1, "price": 7}]}, description)
    assert "u has several rows with id = 1" in found.feedback


@pytest.mark.parametrize(
    "totals",
    [
        {"Gesamt": "abcde"},
        {"Nord": "ab", "Süd": "cde", "Gesamt": "abcde"},
        {"Nord": "bd"},
        {None: "abcde"},
    ],
)
def test_a_summed_subtotal(verdict, totals):
    amount, rows = amounts(), []
    for day in DAYS[:12]:
        parts = {name: amount() for name in "abcde"}
        parts |= {name: sum(parts[part] for part in own) for name, own in totals.items()}
        rows += [{"day": day, "area": name, "x": x} for name, x in parts.items()]
    assert "are a total of others" in verdict(rows).feedback
    kept = ', where: "length(area) = 1"'
    assert verdict(rows, ONE_TABLE % (kept, "")).approved


@pytest.mark.parametrize(("totalled", "approved"), [(DAYS[:12], True), (DAYS[12:24], False)])
def test_a_long_file_is_judged_by_its_latest_rows(load, monkeypatch, totalled, approved):
    monkeypatch.setattr("agency_teams.audit.reading.SAMPLE_ROWS", 60)
    amount, rows = amounts(), []
    for day in DAYS[:24]:
        parts = {name: amount() for name in "abcde"}
        parts["f"] = sum(parts.values()) if day in totalled else amount()
        rows += [{"day": day, "area": name, "x": x} for name, x in parts.items()]
    with Engine(load("files", ONE_TABLE % ("", ""), {"t": rows})) as engine:
        facts = Recorder(engine)
        assert audit_report(report_of(facts, f"{{{facts.value('m')}}}")).approved == approved


def test_a_repeated_order_total(verdict):
    amount = amounts()
    rows = [
        {"order": order, "day": DAYS[order], "item": f"i{(order + line) % 7}", "x": total}
        for order, total in enumerate(amount() for _ in range(20))
        for line in range(1 + order % 3)
    ]
    assert 'repeated on each row of one "order"' in verdict(rows).feedback
    grouped = ONE_TABLE % (", key: order, grouped: true", "")
    assert verdict(rows, grouped).approved
    lines = [row | {"x": amount()} for row in rows]
    assert verdict(lines).approved
    assert '"x" differs between the rows of one order' in verdict(lines, grouped).feedback


@pytest.mark.parametrize("with_flows", [False, True])
def test_a_summed_level(verdict, with_flows):
    random, stock, rows = Random(1), {"a": 500, "b": 900, "c": 300}, []
    for day in DAYS[: 6 if with_flows else None]:
        for item in stock:
            flows = {"came": random.randint(0, 20), "went": random.randint(0, 20)}
            stock[item] += flows["came"] - flows["went"]
            rows.append(
                {"day": day, "item": item, "x": stock[item]} | (flows if with_flows else {})
            )
    roles = {"came": {"role": "measure"}, "went": {"role": "measure"}}
    assert "is a level" in verdict(rows, **roles).feedback
    assert verdict(rows, ONE_TABLE % ("", ", over_time: last"), **roles).approved


@pytest.mark.parametrize(
    "takings",
    [
        lambda day, shop, noise: 100 * shop,
        lambda day, shop, noise: 5 * shop + day % 25,
        lambda day, shop, noise: (100 + day) * shop,
        lambda day, shop, noise: (1000 + 9 * day) * shop + noise,
        lambda day, shop, noise: round(shop * (900 + 400 * math.sin(day / 9))) + noise,
        lambda day, shop, noise: shop * (500 + 200 * (day % 7 > 4)) + noise,
    ],
)
def test_steady_takings_and_monthly_fees_are_none_of_these(verdict, takings):
    random = Random(2)
    rows = [
        {"day": day, "order": shop, "x": takings(place, shop, random.randint(-40, 40))}
        for place, day in enumerate(DAYS)
        for shop in (1, 2, 3)
    ]
    found = verdict(rows)
    assert found.approved, found.feedback


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("nested_totals.xlsx", "are a total of others"),
        ("order_total_no_id.csv", "repeated on each row"),
        ("stock_snapshots.csv", "is a level"),
    ],
)
def test_a_real_export_fails_once_what_was_inferred_is_taken_away(tmp_path, name, cause):
    dataset = describe_paths(
        [Path(__file__).parents[3] / "tests/kit/dataset/meaning" / name], tmp_path
    )

    def verdict():
        with Engine(dataset) as engine:
            facts = Recorder(engine)
            total = facts.value(next(iter(dataset.description.metrics)))
            return audit_report(report_of(facts, f"{{{total}}}"))

    assert verdict().approved
    for table in dataset.description.tables.values():
        table.where, table.grouped, table.joins = None, False, {}
    for metric in dataset.description.metrics.values():
        metric.over_time = None
    assert cause in verdict().feedback
