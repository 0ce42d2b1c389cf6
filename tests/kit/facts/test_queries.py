from datetime import date
from decimal import Decimal

import pytest

from agency_kit.dataset.sql.connection import connect
from agency_kit.facts import Condition, Fact, queries_of
from agency_kit.reports import Dossier
from agency_kit.tables import clean_sql, duplicates_sql, session
from agency_teams.audit.auditor import audit
from tests.teams.audit.released import released_dossier
from tests.teams.sales.team import days, run, write


def kinds_that_hold(dossier):
    """Runs each query, and holds its result to the fact's value."""
    rules, table, kinds = dossier.sheet.rules, dossier.sheet.collected.table, set()
    with session() as db:
        db.execute(f"CREATE TABLE cleaned AS {clean_sql(rules, table)}")
        db.execute(f"CREATE TABLE duplicates AS {duplicates_sql(rules, table)}")
        for name, query in queries_of(dossier.sheet).items():
            fact, rows = dossier.sheet.facts[name], db.execute(query).fetchall()
            if fact.kind in ("outlier", "quantile"):
                assert len(rows) > 8
            elif isinstance(found := rows[0][0], date | str):
                assert str(found) == fact.value
            elif fact.value is not None:
                assert abs(Decimal(found) - fact.number) < Decimal("1e-5"), query
            kinds.add(fact.kind)
    return kinds


def test_each_query_of_a_sales_report_gives_its_figure(tmp_path):
    kinds = kinds_that_hold(released_dossier("sales", tmp_path))
    assert kinds >= {"sum", "count", "change", "difference", "rank", "outlier"}


def test_each_query_of_an_orders_report_gives_its_figure(tmp_path):
    assert kinds_that_hold(released_dossier("orders", tmp_path)) >= {
        "usual",
        "change",
        "difference",
    }


def test_a_fact_about_an_attachment_is_a_query_of_that_file(tmp_path):
    (tmp_path / "items.csv").write_text("text,module\nslow,pay\nlost,pay\nfine,post\n,post\n")
    paid = (Condition(column="module", values=("pay",)),)
    written = (Condition(column="text", operator="not in", values=(None,)),)
    facts = {
        "count": Fact(kind="count", attachment="items.csv", where=paid),
        "share": Fact(kind="share", attachment="items.csv", where=paid, among=written),
        "quote": Fact(kind="quote", attachment="items.csv", column="text", text="los"),
    }
    sheet = released_dossier("feedback", tmp_path / "old").sheet.model_copy(update={"facts": facts})
    with session() as db:
        found = {name: db.execute(sql).fetchone()[0] for name, sql in queries_of(sheet).items()}
    assert found == {"count": 2, "share": pytest.approx(200 / 3), "quote": "los"}


def test_the_audit_notices_a_query_that_was_changed(tmp_path):
    dossier = released_dossier("sales", tmp_path)
    dossier.sql[next(iter(dossier.sql))] = "SELECT 1"
    texts = {"report.md": (tmp_path / "reports/sales/report.md").read_text()}
    (problem,) = audit(dossier, texts, dossier.sheet.collected, dossier.sheet.rules).problems
    assert problem.kind == "unverifiable claim"


def test_a_figure_about_described_data_has_a_query_that_gives_it():
    rows = [(day, 5 + day.day) for day in days("2024-01-01", "2024-06-30")]
    report = run(write(["Date", "Sales"], rows)).report
    dossier = Dossier.model_validate_json(report.facts.read_text())
    totals = {
        n: f for n, f in dossier.sheet.facts.items() if (f.kind, f.measure) == ("value", "revenue")
    }
    assert len(totals) >= 6
    with connect(report.described) as db:
        assert all(db.rows(dossier.sql[name]) == [(fact.number,)] for name, fact in totals.items())
