"""In the browser, a remedy is a button or a field, and messages are in the page's language."""

import re

import pytest
from playwright.async_api import expect

from tests.gateway.console.test_pages import button, forget_errors, run_state
from tests.plans import plan

pytestmark = pytest.mark.xdist_group("console")

GOAL = "Summarise monthly sales"
COMMAND_LINE = re.compile(r"\s-[pi]\b|--[a-z]|agency [a-z]|In a terminal")
MONTHS = range(1, 7)


@pytest.fixture
def sales(tmp_path):
    """`sales(header, row)` writes a file with that row for each month."""

    def write(header="Date,Sales", row="2024-0{0}-15,1{0}0"):
        file = tmp_path / "sales.csv"
        file.write_text("\n".join([header, *map(row.format, MONTHS)]), encoding="utf-8")
        return file

    return write


async def finish(page):
    await button(page, "Check the plan").click()
    await button(page, "Run it").click()
    await expect(run_state(page)).to_have_text("Done")


async def test_a_missing_file_is_a_button_that_takes_it(visit, axe, sales):
    page = await visit("/start")
    await page.get_by_label("Goal").fill(GOAL)
    await button(page, "Check the plan").click()
    await expect(page.get_by_role("alert")).to_contain_text("The plan needs the input files")
    await expect(page.locator("main")).not_to_contain_text(COMMAND_LINE)
    await axe(page)
    async with page.expect_file_chooser() as chooser:
        await button(page, "Add a file for “files”").click()
    await (await chooser.value).set_files(sales())
    await finish(page)
    forget_errors(page, "400")


async def test_a_missing_parameter_is_a_button_that_opens_its_field(visit, mesh):
    page = await visit("/start")
    await page.get_by_label("Goal").fill("Weigh the parcel")
    await button(page, "Check the plan").click()
    await button(page, "Set “grams”").click()
    await expect(page.get_by_label("Value of parameter 1")).to_be_focused()
    await expect(page.locator("main")).not_to_contain_text(COMMAND_LINE)
    await page.keyboard.type("250")
    await finish(page)
    assert (await mesh.get((await mesh.runs())[0].run_id)).tasks[0].output == 250
    forget_errors(page, "400")


async def test_a_failure_opens_start_with_the_goal_and_file_kept_and_the_field_ready(
    visit, mesh, axe, sales
):
    run = await mesh.run(GOAL, inputs=[sales()], params={"date": "Booked"})
    page = await visit(f"/runs/{run.run_id}?task=describe_dataset")
    await expect(page.locator(".panel .notice")).to_contain_text("for the parameter “date”")
    await expect(page.locator("main")).not_to_contain_text(COMMAND_LINE)
    await axe(page)
    await button(page, "Set “date”").click()
    await expect(page.locator("[name=date]")).to_be_focused()
    await expect(page.get_by_label("Goal")).to_have_value(GOAL)
    await expect(page.locator(".file")).to_contain_text("sales.csv")
    await page.locator("[name=date]").fill("Date")
    await finish(page)


async def test_a_proposed_value_is_filled_in_once_and_can_be_changed(visit, mesh, sales):
    run = await mesh.run(GOAL, inputs=[sales()], params={"period": "2019-03"})
    page = await visit(f"/runs/{run.run_id}")
    await button(page, "Set “period” to “2024-06”").click()
    await expect(page.locator("[name=period]")).to_have_value("2024-06")
    await page.locator("[name=period]").fill("2024-05")
    await page.reload()
    await expect(page.locator("[name=period]")).to_have_value("2024-05")
    await finish(page)


async def test_a_refused_follow_up_gets_the_field_or_the_upload_that_it_lacks(visit, mesh, sales):
    page = await visit(f"/runs/{(await mesh.run('Print labels')).run_id}")
    await page.get_by_label("Follow-up").fill("Weigh the parcel")
    await button(page, "Ask").click()
    await button(page, "Set “grams”").click()
    await page.get_by_label("grams").fill("250")
    await button(page, "Ask").click()
    await expect(page.get_by_role("heading", level=1)).to_have_text("Weigh the parcel")
    await expect(run_state(page)).to_have_text("Done")

    first = await mesh.run("Weigh the parcel", params={"grams": 1})
    await page.goto(f"{page.own[0]}/#/runs/{first.run_id}")
    await expect(page.get_by_text(first.run_id, exact=True)).to_be_visible()
    await page.get_by_label("Follow-up").fill(GOAL)
    await button(page, "Ask").click()
    await button(page, "Add a file for “files”").click()
    await page.locator("input[type=file]").set_input_files(sales())
    await expect(page.locator("form .file")).to_contain_text(re.compile(r"sales.csv\d+ B"))
    await button(page, "Ask").click()
    await expect(page.get_by_role("heading", level=1)).to_have_text(GOAL)
    await expect(run_state(page)).to_have_text("Done")
    forget_errors(page, "400")


async def test_a_refusal_follows_the_pages_language(visit):
    page = await visit("/start")
    await page.get_by_label("Goal").fill("帮我订一张机票")
    await button(page, "Check the plan").click()
    await expect(page.get_by_role("alert")).to_contain_text("No agent can do")
    await expect(page.locator("main")).not_to_contain_text(COMMAND_LINE)
    await button(page, "中文").click()
    await expect(page.get_by_role("alert")).to_contain_text("没有智能体能完成“订一张机票”")
    await expect(page.locator("main")).not_to_contain_text(COMMAND_LINE)
    forget_errors(page, "400")


async def test_a_question_its_answers_and_the_audit_line_are_in_chinese(visit, mesh, sales):
    file = sales("日期,销售额", "0{0}/0{0}/2024,1{0}0\n0{0}/07/2024,2{0}0")
    run = await mesh.run("汇总月度销售", inputs=[file])
    page = await visit(f"/runs/{run.run_id}", locale="zh-CN")
    await expect(page.locator(".request h2")).to_contain_text("日在前或月在前。应该是哪一种？")
    await button(page, "月在前").click()
    await expect(page.locator(".request .outcome")).to_contain_text("月在前")
    await page.get_by_role("link", name="阅读报告").click()
    await expect(page.get_by_text(re.compile(r"全部 \d+ 个数字都与数据一致"))).to_be_visible()
    await button(page, "English").click()
    await expect(page.get_by_text(re.compile(r"All \d+ figures match the data"))).to_be_visible()


async def test_an_unreadable_file_and_an_approval_are_in_chinese(visit, mesh, tmp_path):
    (file := tmp_path / "sales.csv").write_text("Date,Sales\n")
    run = await mesh.run(GOAL, inputs=[file])
    page = await visit("/runs", locale="zh-CN")
    await page.get_by_text("sales.csv 只有表头").wait_for()
    await page.goto(f"{page.own[0]}/#/runs/{run.run_id}")
    await expect(page.locator(".notice")).to_contain_text(
        "请提供有数据的文件。同样的输入还会失败。"
    )

    gated = plan({"id": "greet", "capability": "greet", "approval": True})
    await page.goto(f"{page.own[0]}/#/runs/{(await mesh.run(plan=gated)).run_id}")
    await expect(page.locator(".request h2")).to_have_text("允许执行“greet”吗？")


async def test_the_reasons_of_a_description_are_in_chinese(api, mesh, sales):
    run = await mesh.run(GOAL, inputs=[sales()])
    found = await api.get(f"runs/{run.run_id}/description", headers={"x-agency-language": "zh"})
    assert found.json()["reasons"]["tables.sales.time"] == "唯一的日期"
