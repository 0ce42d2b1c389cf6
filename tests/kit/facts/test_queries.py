import json
import random
from datetime import date
from decimal import Decimal

import pytest

from agency_kit.facts import Condition, Dataset, Fact, FactSheet, Measure, queries_of
from agency_kit.reports import Dossier
from agency_kit.tables import clean_sql, duplicates_sql, session
from agency_teams.audit.auditor import audit
from tests.teams.orders import team as orders
from tests.teams.sales import team as sales


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder, chance = tmp_path_factory.mktemp("queries"), random.Random(1)
    rows = [
        (day, city, chance.randint(-20, size), chance.randint(1, 3))
        for day in sales.days("2023-01-01", "2024-10-31")
        for city, size in (("O'slo", 4000), ("Rome", 900), ("", 300))
    ]
    rows += [rows[5], ("", "Rome", 7, 1), ("2024-02-02", "Rome", "", 1)]
    path = sales.write(["Date", "City", "Unit price", "Quantity"], rows, folder / "sales.csv")
    return sales.run(path, duplicates="keep", folder=folder).report


def kinds_that_hold(report):
    """Runs each query, and holds its result to the fact's value."""
    dossier, kinds = Dossier.model_validate_json(report.facts.read_text()), set()
    rules, table = dossier.sheet.rules, report.collected.table
    with session() as db:
        db.execute(f"CREATE TABLE cleaned AS {clean_sql(rules, table)}")
        db.execute(f"CREATE TABLE duplicates AS {duplicates_sql(rules, table)}")
        for name, query in dossier.sql.items():
            fact, rows = dossier.sheet.facts[name], db.execute(query).fetchall()
            if fact.kind in ("outlier", "quantile"):
                assert len(rows) == 22
            elif isinstance(found := rows[0][0], date | str):
                assert str(found) == fact.value
            elif fact.value is not None:
                assert abs(Decimal(found) - fact.number) < Decimal("1e-5"), query
            kinds.add(fact.kind)
    return kinds


def test_each_query_of_a_sales_report_gives_its_figure(report):
    assert kinds_that_hold(report) >= {"sum", "count", "change", "difference", "rank", "outlier"}


def test_each_query_of_an_orders_report_gives_its_figure():
    result = orders.run(orders.plain(orders.shop(orders.from_the_app)))
    assert kinds_that_hold(result.report) >= {"usual", "change", "difference"}


def test_a_fact_about_an_attachment_is_a_query_of_that_file(report, tmp_path):
    (tmp_path / "items.csv").write_text("text,module\nslow,pay\nlost,pay\nfine,post\n,post\n")
    paid = (Condition(column="module", values=("pay",)),)
    written = (Condition(column="text", operator="not in", values=(None,)),)
    facts = {
        "count": Fact(kind="count", attachment="items.csv", where=paid),
        "share": Fact(kind="share", attachment="items.csv", where=paid, among=written),
        "quote": Fact(kind="quote", attachment="items.csv", column="text", text="los"),
    }
    rules = Dossier.model_validate_json(report.facts.read_text()).sheet.rules
    dataset = Dataset(measures={"main": Measure(columns=(), label="comments")})
    sheet = FactSheet(collected=report.collected, rules=rules, dataset=dataset, facts=facts)
    with session() as db:
        found = {name: db.execute(sql).fetchone()[0] for name, sql in queries_of(sheet).items()}
    assert found == {"count": 2, "share": pytest.approx(200 / 3), "quote": "los"}


def test_the_audit_notices_a_query_that_was_changed(report):
    content = json.loads(report.facts.read_text())
    content["sql"][next(iter(content["sql"]))] = "SELECT 1"
    dossier, texts = Dossier.model_validate(content), {"report.md": report.markdown.read_text()}
    (problem,) = audit(dossier, texts, report.collected, dossier.sheet.rules).problems
    assert problem.kind == "unverifiable claim"
