import json
import os
import sqlite3
from contextlib import closing
from datetime import date
from decimal import Decimal
from random import Random

import pytest

from agency import Database
from agency_kit.facts import Condition, Question, Recorder, Span, Word
from agency_kit.metrics import Engine, Query, Split
from agency_kit.reports import Block, Document, Dossier, Section, publish
from agency_teams.audit import audit_report
from tests.kit.metrics.databases import BACKENDS
from tests.kit.metrics.plain import World

SCHEMAS = int(os.environ.get("METRICS_SCHEMAS", 1))
SHOP = """
tables:
  lines: {joins: {orders: order_id}}
  orders: {key: id, time: day, where: "status <> 'void'"}
metrics:
  revenue: {sql: sum(lines.amount), unit: USD}
  orders: count(orders.*)
  margin: {sql: 1 - sum(lines.cost) / revenue, unit: "%"}
dimensions: {city: orders.city, item: lines.item}
"""
MARCH, APRIL = Span(date(2024, 3, 1), date(2024, 3, 31)), Span(date(2024, 4, 1), date(2024, 4, 30))
OSLO = Condition(column="city", values=["Oslo"])


def rows(header, *cells):
    return [dict(zip(header.split(), row, strict=True)) for row in cells]


@pytest.fixture
def shop(load):
    orders = rows(
        "id day city status",
        (1, date(2024, 3, 4), "Oslo", "paid"),
        (2, date(2024, 4, 2), "Oslo", "paid"),
        (3, date(2024, 4, 9), "=R&D", "paid"),
        (4, date(2024, 4, 9), "Oslo", "void"),
    )
    lines = rows(
        "order_id item amount cost",
        (1, "tea", Decimal(400000), Decimal(300000)),
        (2, "tea", Decimal(500000), Decimal(250000)),
        (2, "cup", Decimal("64200.50"), Decimal(30000)),
        (3, "cup", Decimal(700000), Decimal(352100)),
        (4, "tea", Decimal(999), Decimal(1)),
        (9, "pot", Decimal(7), Decimal(1)),
    )
    return lambda backend="files": load(backend, SHOP, {"orders": orders, "lines": lines})


def report_of(facts, *texts, blocks=(), exports=(), language="en", checks=True, **more):
    blocks = [*(Block(text=text) for text in texts), *blocks]
    sections = [Section(heading="Summary", blocks=blocks)]
    sections += [Section(heading="Data", blocks=facts.checks(language))] if checks else []
    document = Document(language=language, title="Shop", sections=sections, exports=exports)
    return publish(document, facts.sheet, **more)


def text_of(report, name):
    return next(file for file in report.files if file.name == name).read_text()


@pytest.mark.parametrize("seed", range(SCHEMAS))
@pytest.mark.parametrize("backend", BACKENDS)
def test_the_auditor_agrees_with_the_engine_on_any_answer_and_its_facts(load, backend, seed):
    world = World(Random(f"audit {backend} {seed}"), zoned=True)
    with Engine(load(backend, world.description(), world.stored, ts={"zone": "UTC"})) as engine:
        facts, ids = Recorder(engine), []
        answers = [facts.answer(world.query()) for _ in range(8)]
        for answer in (a for a in answers if a.result.rows and not a.query.across):
            for figure in answer.query.figures:
                fact = facts.sheet.facts[answer.fact(-1, figure.metric, figure.show)]
                # Without its answer, a figure must follow from its own definition.
                if fact.value is not None:
                    ids.append(facts.add(fact.model_copy(update={"answer": ""})))
        exports = [answer.export(f"{answer.name}.csv") for answer in answers]
        grids = [Block(grid=answer.grid(limit=3)) for answer in answers]
        report = report_of(facts, *(f"{{{i}}}" for i in ids), blocks=grids, exports=exports)
    verdict = audit_report(report)
    assert verdict.approved, verdict.feedback


@pytest.mark.parametrize(
    ("language", "said"),
    [
        (
            "en",
            [
                "Sales came to $1.26M in April 2024",
                "Sales (Oslo) in April 2024: up 41.1% on March 2024",
                "44.6% 50.0% up 25.0 points $632K",
            ],
        ),
        (
            "zh",
            [
                "2024年4月销售额为126.4万美元",
                "2024年4月销售额（Oslo）较2024年3月增长41.1%",
                "44.6% 50.0% 增长25.0个百分点 63.2万美元",
            ],
        ),
    ],
)
def test_figures_are_worded_by_their_metric_and_pass_the_audit(shop, language, said):
    with Engine(shop()) as engine:
        facts = Recorder(engine)
        total, orders = facts.value("revenue", APRIL), facts.value("orders", APRIL)
        change, share = (
            facts.change("revenue", APRIL, MARCH, OSLO),
            facts.share("revenue", APRIL, OSLO),
        )
        margin, move = facts.value("margin", APRIL), facts.difference("margin", APRIL, MARCH)
        each = facts.formula(f"{total} / {orders}", measure="revenue")
        last = f"{{{share}}} {{{margin}:value}} {{{move}:move}} {{{each}}}"
        report = report_of(facts, f"{{{total}}}", f"{{{change}}}", last, language=language)
    assert report.summary.splitlines() == said
    assert audit_report(report).approved


def test_an_answer_is_delivered_whole_with_its_query_and_description(shop):
    query = Query(
        metrics=["revenue"], splits=[Split(column="city"), Split(grain="month")], share=True
    )
    with Engine(shop()) as engine:
        facts = Recorder(engine)
        answer = facts.answer(query.but(define_metrics={"spare": "count(lines.*)"}))
        report = report_of(facts, blocks=[Block(grid=answer.grid())], exports=[answer.export()])
    header, first, *_, last = text_of(report, "answer.csv").splitlines()
    assert header == 'City,Month,Sales,"Sales, share %"'
    assert (first[:26], last[:6]) == ("'=R&D,2024-04,700000.00,42", ",,7.00")
    assert Query.from_yaml(text_of(report, "query.yaml")) == answer.query
    assert "spare" not in text_of(report, "dataset.yaml")
    assert "Left out by the data's filter: 1 row of lines" in report.markdown.read_text()
    assert "With no match in orders, and still counted: 1 row" in report.markdown.read_text()
    assert audit_report(report).approved


def tampered(report, change):
    dossier = json.loads(report.facts.read_text())
    change(dossier["sheet"])
    dossier = Dossier.model_validate(dossier)
    dossier.sheet.described.sources = report.described.sources
    return audit_report(publish(dossier.template, dossier.sheet))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda sheet: sheet["answers"]["q1"]["rows"].reverse(), "row 1 of the answer"),
        (lambda sheet: sheet["answers"]["q1"]["rows"].pop(), "no row"),
        (lambda sheet: sheet["answers"]["q1"]["rows"][1].update(figures=["700001"]), "700001"),
        (lambda sheet: sheet["facts"]["f1"].update(value="1264200.51"), "f1 (value)"),
        (
            lambda sheet: sheet["facts"]["f1"].update(span=["2024-03-01", "2024-04-30"]),
            "f1 (value)",
        ),
        (lambda sheet: sheet["facts"]["f2"].update(value="1"), "f2 (formula)"),
        (lambda sheet: sheet["facts"]["f2"].update(formula="f2 + 1"), "do not fit"),
        (lambda sheet: sheet["facts"]["f3"].update(text="up 40%", value="up 40%"), "f3 (name)"),
    ],
)
def test_a_wrong_answer_or_fact_is_rejected_though_all_files_agree(shop, change, cause):
    with Engine(shop()) as engine:
        facts = Recorder(engine)
        half = facts.formula(f"{facts.value('revenue', APRIL)} / 2", measure="revenue")
        name = facts.name("city")
        answer = facts.answer(Query(metrics=["revenue"], splits=[Split(column="city")]))
        report = report_of(facts, f"{{{half}}} {{{name}}}", exports=[answer.export()])
    verdict = tampered(report, change)
    assert not verdict.approved
    assert cause in verdict.feedback


def test_rows_that_are_lost_without_a_word_fail_the_audit(shop):
    with Engine(shop()) as engine:
        facts = Recorder(engine)
        verdict = audit_report(report_of(facts, f"{{{facts.value('revenue')}}}", checks=False))
    assert "A filter leaves out 1 rows of lines" in verdict.feedback
    assert "1 rows of lines find no partner in orders" in verdict.feedback


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("Revenue, please?", ""),
        ("Revenue please, not UK", "not uk"),
        ("revenue please 华东", "华东"),
    ],
)
def test_a_word_that_nothing_stands_for_fails_the_audit(shop, text, left):
    words = [Word(text="revenue", bound_to="metric"), Word(text="please", bound_to="courtesy")]
    with Engine(shop()) as engine:
        facts = Recorder(engine)
        facts.sheet.question = Question(text=text, words=words)
        verdict = audit_report(report_of(facts, f"{{{facts.value('revenue')}}}"))
    assert verdict.approved == (not left)
    assert not left or f'"{left}"' in verdict.feedback


def test_a_databases_password_stays_out_of_the_report(shop):
    with Engine(shop("sqlite")) as engine:
        facts = Recorder(engine)
        text = f"{{{facts.value('revenue')}}}"
        for source in engine.dataset.sources.values():
            source.database = Database(database="postgresql://clerk:s3cret@127.0.0.1/shop")
        report = report_of(facts, text)
    assert not any(b"s3cret" in file.read_bytes() for file in report.files)


def test_rows_that_arrive_in_a_live_database_change_nothing_but_edits_do(load):
    description = "{tables: {t: {key: id}}, metrics: {m: sum(x)}}"
    dataset = load("sqlite", description, {"t": rows("id x", (1, 5), (2, 6), (None, 7))})
    source = dataset.sources["t"]
    with closing(sqlite3.connect(path := source.database.path, isolation_level=None)) as db:
        source.database = Database(database=f"sqlite:///{path}")
        with Engine(dataset) as engine:
            facts = Recorder(engine)
            report = report_of(facts, f"{{{facts.value('m')}:value}}")
        db.execute(f"INSERT INTO {source.relation} VALUES (3, 100)")
        assert (report.summary, audit_report(report).approved) == ("18", True)
        db.execute(f"UPDATE {source.relation} SET x = 9 WHERE id = 1")
        assert "database have changed" in audit_report(report).feedback
