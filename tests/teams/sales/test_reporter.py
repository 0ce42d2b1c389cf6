import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from agency.testing import run_team
from agency_teams import audit, describe, sales
from agency_teams.sales import demo
from tests.teams.sales.team import days, run, write


@pytest.fixture(scope="module")
def made_up(tmp_path_factory):
    return write(demo.HEADER, demo.orders(), tmp_path_factory.mktemp("demo") / "demo.csv")


def test_the_demo_flags_what_was_planted_and_not_the_season(made_up):
    result = run(made_up)
    assert result.marked("unusual") == list(demo.PLANTED)
    for hit, _ in demo.PLANTED.values():
        assert re.search(rf"\| unusually \w+ \|[^|]*{hit} [-+]\$", result.text)


def test_the_page_needs_no_other_file_and_markdown_gets_its_charts(made_up):
    files = run(made_up).files
    assert not re.search(r"\b(src|href)=|url\(|<script", files["report.html"])
    charts = re.findall(r"\]\((.+?)\)", files["report.md"])
    assert len(charts) == files["report.html"].count("<figure>\n<svg") == 6
    for chart in charts:
        assert ElementTree.fromstring(files[chart]).find("{*}title").text


def test_operations_get_more_detail_than_management(made_up):
    assert "| July 2025 |" in run(made_up, audience="operations").text
    assert "| July 2025 |" not in run(made_up).text


@pytest.mark.parametrize(
    "name",
    [
        "<script>alert(1)</script>",
        "[a](http://example.com) *b* `c`",
        "x | y\n# z",
        "{f1} $unit \u202e",
    ],
)
def test_a_cell_stays_text_in_every_file(name):
    rows = [
        (d, city, d.month * size)
        for d in days("2024-01-01", "2024-04-30")
        for city, size in ((name, 9), ("Rome", 1))
    ]
    files = run(write(["Date", "City <b>", "Sales"], rows)).files
    shown = " ".join(name.replace("\u202e", "").split())
    page = MarkdownIt("commonmark").enable("table").render(files["report.md"])
    assert shown in [cell.text for cell in ElementTree.fromstring(f"<p>{page}</p>").iter("td")]
    assert not re.search("<script|<a |City <b>", files["report.html"] + page)
    assert shown in "".join(ElementTree.fromstring(files["charts/contribution.svg"]).itertext())


async def test_a_chinese_goal_on_the_mesh_gives_an_audited_chinese_report_on_its_quarter(made_up):
    goal = "请处理2022年第三季度销售数据，找出同比和环比的异常波动，并生成一份包含图表的报告。"
    done = await run_team([describe, sales, audit], goal, inputs=[made_up], out="out")
    assert done.state == "done", done.error
    text = Path("out/report.md").read_text()
    assert text.startswith("# 2022年第三季度销售额分析报告")
    assert "较2022年第二季度" in text
    assert "审核通过" in text


def test_monthly_swings_of_weekly_rows_are_said_to_depend_on_the_number_of_weeks():
    rows = [(day, 100) for day in days("2023-01-06", "2024-06-28")[::7]]
    result = run(write(["Date", "Sales"], rows), "Find month-on-month swings in sales")
    assert "some months hold an extra week" in result.report.summary
