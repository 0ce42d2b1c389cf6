import io
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pytest
from pypdf import PdfReader

from agency import File
from agency_kit.facts import Recorder
from agency_kit.metrics import Engine, Query, Split
from agency_kit.reports import Block, Chart, Point, Tile, Trace
from agency_kit.reports.formats import pdf_fonts
from agency_teams.audit import audit_report
from tests.kit.metrics.databases import load  # noqa: F401
from tests.teams.audit.test_described import report_of

SHOPS = ['=HYPERLINK("http://a")', "北京店", "<b>Łódź & Co", "007"]
DESCRIPTION = """{tables: {t: {time: day}}, dimensions: {shop: t.shop},
    metrics: {revenue: {sql: sum(t.amount), unit: EUR}}}"""


@pytest.fixture
def make(load):  # noqa: F811
    rows = [
        {"day": date(2024, month, 9), "shop": shop, "amount": Decimal("1000.25") * month + place}
        for month in (1, 2, 3)
        for place, shop in enumerate(SHOPS)
    ]

    def make(language="en"):
        with Engine(load("files", DESCRIPTION, {"t": rows})) as engine:
            facts, splits = Recorder(engine), [Split(column="shop"), Split(grain="month")]
            answer = facts.answer(Query(metrics=["revenue"], splits=splits, share=True))
            shops = facts.answer(Query(metrics=["revenue"], splits=splits[:1]))
            labels = [shops.label(row) for row in range(4)]
            trace = Trace(points=[Point(fact=shops.fact(row)) for row in range(4)])
            blocks = [
                Block(chart=Chart(name=s, shape=s, title="By shop", labels=labels, traces=[trace]))
                for s in ("bars", "columns", "lines", "waterfall")
            ]
            blocks.append(
                Block(tiles=[Tile(label="All", value=f"{{{facts.value('revenue')}:value}}")])
            )
            blocks.append(Block(grid=answer.grid()))
            more = {"exports": [answer.export()], "language": language, "formats": ["xlsx", "pdf"]}
            return report_of(facts, f"{{{shops.fact()}}}", blocks=blocks, **more)

    return make


def content(report, name):
    return io.BytesIO(next(file for file in report.files if file.name == name).read_bytes())


def test_the_workbook_has_real_numbers_dates_charts_and_a_pivot(make):
    book = openpyxl.load_workbook(content(make(), "report.xlsx"))
    assert book.sheetnames == ["Report", "answer", "Pivot", "Chart data"]
    shop, month, amount, share = book["answer"][2]
    assert (shop.value, month.value, amount.value) == ("007", datetime(2024, 1, 1), 1003.25)
    assert (amount.number_format, share.number_format) == ('"€"#,##0.00', "0.0%")
    assert share.value == pytest.approx(1003.25 / 24024)
    pivot = list(book["Pivot"].values)
    assert pivot[0][1:] == tuple(datetime(2024, month, 1) for month in (1, 2, 3))
    assert ("北京店", 1001.25, 2001.5, 3001.75) in pivot
    assert len(book["Report"]._charts) == 4
    cells = [cell for sheet in book for row in sheet for cell in row]
    assert 24024 in [cell.value for cell in cells]
    assert {cell.data_type for cell in cells if cell.value == SHOPS[0]} == {"s"}
    assert not any(cell.hyperlink for cell in cells)


def test_the_pdf_has_the_text_in_any_script_and_takes_none_for_markup(make):
    pages = PdfReader(content(make("zh"), "report.pdf")).pages
    text = "".join("".join(page.extract_text() for page in pages).split())
    assert all(shop.replace(" ", "") in text for shop in [*SHOPS, "销售额", "1,003欧元"])


def test_the_audit_covers_both(make):
    report = make()
    assert audit_report(report).approved

    def with_file(name, data):
        others = [file for file in report.exports if file.name != name]
        return audit_report(
            report.model_copy(update={"exports": [*others, File.from_bytes(name, data)]})
        )

    book = openpyxl.load_workbook(content(report, "report.xlsx"))
    book.save(saved := io.BytesIO())
    assert with_file("report.xlsx", saved.getvalue()).approved
    book["Pivot"]["B2"] = 1003.35
    book.save(saved := io.BytesIO())
    assert "report.xlsx" in with_file("report.xlsx", saved.getvalue()).feedback
    assert (
        "report.pdf" in with_file("report.pdf", content(make("zh"), "report.pdf").read()).feedback
    )
    assert "cannot be read" in with_file("report.pdf", b"%PDF-1.4").feedback


def test_chinese_is_drawn_from_a_font_in_the_file_if_the_machine_has_one(make, monkeypatch):
    def fonts():
        page = PdfReader(content(make("zh"), "report.pdf")).pages[0]
        assert "北京店" in page.extract_text()
        return [font.get_object()["/BaseFont"] for font in page["/Resources"]["/Font"].values()]

    if any(ord("北") in font.getBestCmap() for font in pdf_fonts._installed()):
        assert "/STSong-Light" not in fonts()
    monkeypatch.setattr(pdf_fonts, "_installed", list)
    assert "/STSong-Light" in fonts()
