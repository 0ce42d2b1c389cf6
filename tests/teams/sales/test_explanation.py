"""Causes, bridges, unusual segments and actions, from a file to the audited report."""

import json
import random
import re
from decimal import Decimal

import pytest

from agency_kit.reports import Dossier, publish
from agency_teams.audit import audit_report
from tests.kit.dataset.totals import sqlite
from tests.teams.orders import team as orders
from tests.teams.sales.team import days, run, write

HEADER = ["Order ID", "Date", "Region", "Product", "Customer", "Quantity", "Sales", "Profit"]
PRICES = {"Tea & Co": 10, "Pots": 40, "Cups": 5}


def shop(scale=lambda day, region, product: 1, path="sales.csv", more=()):
    chance, rows = random.Random(1), []
    for day in days("2023-01-01", "2024-12-31")[::2]:
        for region in ("North", "South", "West"):
            for product, price in PRICES.items():
                if count := round(chance.randint(16, 24) * scale(day, region, product)):
                    buyer, amount = f"Buyer {chance.choice('ABCDEF')}", count * price
                    profit = Decimal(amount) / (2 if product == "Pots" else 10)
                    rows.append(
                        (f"A{len(rows)}", day, region, product, buyer, count, amount, profit)
                    )
    return write(HEADER, [*rows, *more], path)


def in_may(day):
    return f"{day:%y%m}" == "2405"


@pytest.fixture(scope="module")
def fall(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fall")
    lost = shop(
        lambda d, *cell: 0.1 if in_may(d) and cell == ("West", "Pots") else 1, folder / "a.csv"
    )
    return run(lost, "Why did sales fall in May 2024?", folder=folder, unit="GBP")


def test_the_cause_is_named_in_the_file_the_summary_and_an_action(fall):
    first = fall.rows("causes.csv")[0]
    assert first["segment"] == "Region=West&Product=Pots"
    assert float(first["actual"]) < float(first["expected"]) / 5
    assert re.search(r"West, Pots (more than )?accounts for", fall.report.summary)
    assert re.search(
        r"West, Pots, which is £[\d,]+ short of April", fall.section("Suggested actions")
    )


def test_every_waterfall_adds_up_exactly(fall):
    dossier = Dossier.model_validate_json(fall.files["facts.json"])
    charts = [chart for chart in dossier.template.charts() if chart.shape == "waterfall"]
    assert charts
    for chart in charts:
        *steps, end = (dossier.sheet.facts[point.fact].number for point in chart.traces[0].points)
        assert sum(steps) == end


@pytest.mark.parametrize("figure", ["expected", "low", "verdict", "rate"])
def test_the_auditor_recomputes_ranges_and_bridges(fall, figure):
    dossier = Dossier.model_validate_json(fall.files["facts.json"])
    facts = dossier.sheet.facts
    name = next(name for name, fact in facts.items() if figure in fact.arguments.values())
    facts[name] = facts[name].model_copy(update={"value": str(facts[name].number + 1)})
    forged = publish(dossier.template, dossier.sheet)
    verdict = audit_report(forged.model_copy(update={"described": fall.report.described}))
    assert not verdict.approved


def test_an_even_fall_has_no_cause_and_says_so():
    result = run(shop(lambda day, *_: 0.6 if in_may(day) else 1), "Why did sales fall in May 2024?")
    assert result.rows("causes.csv") == []
    assert "The fall is spread evenly" in result.report.summary


def test_a_collapse_shows_though_the_total_is_normal():
    result = run(shop(lambda d, region, _: (0 if region == "West" else 1.5) if in_may(d) else 1))
    found = [
        (row["period"], row["segment"], row["direction"]) for row in result.rows("unusual.csv")
    ]
    assert found == [("2024-05", "Region=West", "down")]
    assert "looks normal, but West fell to 0" in result.report.summary


def test_a_margin_that_falls_by_mix_is_told_from_one_that_falls_within():
    path = shop(lambda day, _, product: 0.2 if in_may(day) and product == "Pots" else 1)
    result = run(path, "Why did margin fall in May 2024?")
    assert "mostly a change of mix" in result.report.summary
    assert result.rows("causes.csv")[0]["segment"].startswith("Product=")


def test_one_large_order_in_the_base_is_named():
    bulk = ("BULK", "2024-04-11", "North", "Pots", "Buyer A", 500, 20000, 10000)
    summary = run(shop(more=[bulk]), "Why did sales fall in May 2024?").report.summary
    assert "One large order weighs on the comparison: BULK (20,000, in April 2024)" in summary


def test_a_steady_business_gets_no_action():
    assert run(shop()).section("Suggested actions") == ""


def test_a_budget_needs_no_date():
    rows = [
        (r, p, 40 if (r, p) == ("East", "A&B") else 100, 100)
        for r in ("East", "West", "South")
        for p in ("A&B", "C", "D")
    ]
    path = write(["Region", "Line", "actual", "plan"], rows)
    result = run(path, "Why is actual different from plan?", measure="actual", against="plan")
    assert result.rows("causes.csv") == [
        {
            "segment": "Region=East&Line=A%26B",
            "actual": "40.00",
            "expected": "100.00",
            "share": "1.00",
        }
    ]


@pytest.mark.parametrize(
    ("goal", "where"), [("Sales in Rome in 2024", None), ("Sales in 2024", "City = Rome")]
)
def test_one_citys_quiet_weeks_are_no_gap(goal, where):
    quiet = days("2024-03-05", "2024-03-28")
    rows = [(day, "Oslo", 5) for day in days("2023-01-01", "2024-12-30")]
    rows += [(day, "Rome", 10) for day, *_ in rows if day not in quiet]
    summary = run(write(["Date", "City", "Sales"], rows), goal, where=where).report.summary
    assert "came to 3,410 in 2024, down 240 (6.6%) on 2023" in summary


def test_a_quantity_is_not_shown_in_the_amounts_currency():
    rows = [(day, 3, 2.5) for day in days("2024-01-01", "2024-02-29")]
    text = run(write(["Date", "Quantity", "Unit Price"], rows), unit="GBP").text
    assert "| Quantity | 87 | 93 |" in text


def test_sales_and_orders_give_one_figure_and_the_description_changes_nothing():
    placed = orders.shop(daily=20)
    rows = [(o.id, str(o.at), ("paid", "refunded")[o.id % 7 == 0], o.total) for o in placed]
    path, day = sqlite({"orders (id, created_at, status, total)": rows}), orders.DAY
    report = run(path, period=f"{day}..{day}")
    value = round(sum(o.total for o in orders.on_the_day(placed) if o.id % 7), 2)
    assert orders.run(path, measure="total").value == value
    facts = json.loads(report.files["facts.json"])["sheet"]["facts"].values()
    assert value in [float(f["value"]) for f in facts if f.get("span") == [str(day)] * 2]
    assert run(path, period=f"{day}..{day}", given=report.files["dataset.yaml"]).text == report.text


def test_superstore_central_is_not_cut_at_its_quiet_weeks(real_data):
    path = real_data / "questions/superstore/superstore.xls"
    summary = run(path, "Why did profit fall in the Central region in 2017?").report.summary
    assert "Profit came to 7,551 in 2017, down 12,348 (62.1%) on 2016." in summary
