"""The console in headless Chromium, against a real mesh."""

import json
import re
from pathlib import Path

import pytest
from playwright.async_api import expect

from tests.gateway.console import team
from tests.plans import plan, task

pytestmark = pytest.mark.xdist_group("console")

PHONE = {"viewport": {"width": 375, "height": 720}, "has_touch": True, "is_mobile": True}
MARKUP = "<script>document.title = 'ran'</script><img src=x onerror=alert(1)>"


def forget_errors(page, expected):
    """Any other error that the page has logged still fails the test."""
    page.errors[:] = [error for error in page.errors if expected not in error]


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def node(page, task_id, state):
    return page.get_by_role("link", name=f"{task_id} {state}")


def run_state(page):
    return page.locator(".pairs.inline .state")


async def test_a_file_becomes_a_report_whose_mail_is_approved_on_a_phone(
    up, visit, issue, mesh, axe
):
    rows = [
        f"{year}-{month:02}-10,{1000 + 37 * month % 200}"
        for year in (2022, 2023)
        for month in range(1, 13)
    ]
    Path("sales.csv").write_text("\n".join(["Date,Revenue", *rows]))
    page = await visit("/start")
    await page.get_by_label("Goal").fill("Write a sales report and send it to management")
    await page.get_by_label("Files").set_input_files("sales.csv")
    await button(page, "Check the plan").click()
    await expect(page.locator(".graph")).to_contain_text("send_mail")
    await axe(page)
    await button(page, "Run it").click()

    await expect(page.get_by_text("Your token may not approve")).to_be_visible()
    await expect(button(page, "Approve")).to_have_count(0)
    await axe(page)
    await page.get_by_role("link", name="Read the report").click()
    report = page.frame_locator("iframe")
    await report.get_by_role("button", name="1,044").first.press("Enter")
    panel = page.locator(".panel")
    await expect(panel).to_contain_text("2023-12-01 – 2023-12-31")
    await expect(panel.locator("pre")).to_contain_text('SUM("sales"."Revenue")')
    await expect(panel).to_contain_text(re.compile(r"Audit passed All \d+ figures match"))
    await axe(page)
    await axe(page.frames[1])

    phone = await visit("/inbox", token=await issue("approver", "approve"), **PHONE)
    await expect(phone.locator(".request .content")).to_contain_text("a@example.com")
    assert await phone.evaluate("document.documentElement.scrollWidth") == 375
    await expect(phone.locator(".request h2")).to_have_text("Send this mail to a@example.com?")
    await axe(phone)
    assert up.mailbox.envelopes == []
    async with phone.expect_request("**/settle") as settling:
        await button(phone, "Approve").tap()
    assert len((await settling.value).post_data_json["content_hash"]) == 64
    await expect(phone.get_by_text("No run is waiting for you.")).to_be_visible()
    await expect(run_state(page)).to_have_text("Done")
    assert [envelope.rcpt_tos for envelope in up.mailbox.envelopes] == [["a@example.com"]]

    await page.get_by_role("link", name="Files and checks").click()
    async with page.expect_download() as download:
        await button(page, "Download monthly.csv").click()
    assert "2023-12,1044" in Path(await (await download.value).path()).read_text()
    await axe(page)


async def test_a_phone_shows_each_chart_whole_with_its_newest_month(visit, mesh):
    rows = (f"{2021 + n // 12}-{n % 12 + 1:02}-10,{1000 + 37 * n % 200}" for n in range(36))
    Path("sales.csv").write_text("\n".join(["Date,Revenue", *rows]))
    run = await mesh.run("Write a sales report with charts", inputs=["sales.csv"])
    page = await visit(f"/runs/{run.run_id}", **PHONE)
    await page.get_by_role("link", name="Read the report").click()
    charts = page.frame_locator("iframe").locator("figure:visible svg")
    await expect(charts.first.locator("text", has_text="Dec 2023").last).to_be_visible()
    for chart in await charts.all():
        box, units = (
            await chart.bounding_box(),
            await chart.evaluate("e => e.viewBox.baseVal.width"),
        )
        assert 0 <= box["x"] < box["x"] + box["width"] <= 375
        assert box["width"] / units > 0.8  # so that its text can be read


async def test_tasks_change_state_without_a_reload_and_across_a_restart_of_the_gateway(
    visit, mesh, gateway, tmp_path
):
    first = task(team.gated, "first", params={"gate": str(tmp_path / "1")})
    second = task(team.gated, "second", params={"gate": str(tmp_path / "2")}, after=["first"])
    run = await mesh.start(plan=plan(first, second))
    with gateway() as url:
        page = await visit(f"/runs/{run.run_id}", url=url)
        await page.evaluate("window.sameDocument = true")
        await expect(node(page, "first", "Running")).to_be_visible()
        (tmp_path / "1").touch()
        await expect(node(page, "first", "Done")).to_be_visible()
        await expect(node(page, "second", "Running")).to_be_visible()
    await expect(page.get_by_role("alert")).to_contain_text("The gateway does not answer")
    (tmp_path / "2").touch()
    with gateway(url.removeprefix("http://")):
        await expect(node(page, "second", "Done")).to_be_visible()
        await expect(page.get_by_role("alert")).to_have_count(0)
        assert await page.evaluate("window.sameDocument")
        await page.close()
    forget_errors(page, "net::ERR_")


async def test_a_failed_task_says_why_and_is_retried_by_keyboard(visit, mesh, axe, tmp_path):
    run = await mesh.run(plan=plan(team.fragile), params={"mended": str(tmp_path / "paper")})
    page = await visit(f"/runs/{run.run_id}", color_scheme="dark")
    await expect(page.locator(".notice")).to_contain_text("The printer is out of paper.")
    trace = page.get_by_role("link", name="Open the trace")
    await expect(trace).to_have_attribute("href", f"https://traces.example/trace/{run.trace_id}")
    await node(page, "fragile", "Failed").press("Enter")
    await expect(page.locator(".panel")).to_be_focused()
    await expect(page.locator(".panel")).to_contain_text(str(tmp_path / "paper"))
    await axe(page)
    (tmp_path / "paper").touch()
    await button(page, "Retry from fragile").press("Enter")
    await expect(run_state(page)).to_have_text("Done")
    await expect(page.locator(".panel")).to_contain_text("printed")
    await page.locator(".panel").press("Escape")
    await expect(node(page, "fragile", "Done")).to_be_focused()


async def test_what_users_and_agents_write_stays_text_and_exact(visit, mesh):
    echo = task(team.echo, params={"text": MARKUP + "\u202e", "number": 2**70 + 1})
    outside = "<meta http-equiv=refresh content='0;url=/healthz'><a href='/healthz'>away</a>"
    written = task(team.write_page, params={"page": f"<h1>Mine</h1>{MARKUP}{outside}"})
    run = await mesh.run(MARKUP, plan=plan(echo, written))
    page = await visit("/runs")
    await page.get_by_role("link", name=MARKUP).click()
    await expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    await node(page, "echo", "Done").click()
    output = page.locator("details", has=page.get_by_text("Output", exact=True))
    await expect(output).to_contain_text(MARKUP + r"\u202e")
    await expect(output).to_contain_text("1180591620717411303425")
    assert page.errors == []

    await page.goto(f"{page.own[0]}/#/runs/{run.run_id}?tab=report")
    await expect(page.get_by_text("Not audited")).to_be_visible()
    await page.frame_locator("iframe").get_by_text("away").click()
    frame = page.frames[1]
    assert await frame.evaluate("[origin, document.title]") == ["null", "Report"]
    assert frame.url.endswith("/frame.html")
    forget_errors(page, "Content Security Policy")


async def test_the_inbox_settles_a_question_and_a_doubtful_output_in_chinese(visit, mesh, axe):
    run = await mesh.run(plan=plan(team.choose, team.guess))
    page = await visit("/inbox", locale="zh-CN")
    await expect(page.locator("header .count")).to_have_text("2")
    await expect(page.locator(".request .content")).to_have_text("Probably Tuesday")
    await axe(page)
    await button(page, "green").click()
    await expect(page.locator(".request.open")).to_have_count(1)
    await button(page, "采纳").click()
    await expect(page.get_by_text("没有需要你处理的事项。")).to_be_visible()
    done = await mesh.get(run.run_id, wait=True)
    assert [each.output for each in done.tasks] == ["green", "Probably Tuesday"]
    await button(page, "English").click()
    await page.reload()
    await expect(page.get_by_role("heading", level=1)).to_have_text("Inbox")


async def test_runs_are_paged_searched_filtered_and_cancelled(visit, mesh, axe):
    await mesh.run("The one that waits", plan=plan(team.choose))
    for number in range(50):
        await mesh.start(f"Echo {number}.", plan=plan(team.echo), params={"text": "x"})
    page = await visit("/runs")
    goals = page.locator("tbody th")
    await expect(goals).to_have_count(50)
    await axe(page)
    await page.get_by_role("link", name="Older").click()
    await expect(goals).to_have_text(["The one that waits"])
    await page.get_by_role("searchbox").fill("echo 7.")
    await expect(goals).to_have_text(["Echo 7."])
    await page.get_by_label("State").select_option("blocked")
    await expect(page.get_by_text("No run matches.")).to_be_visible()
    await page.get_by_role("searchbox").fill("")
    await page.get_by_role("link", name="The one that waits").click()
    await button(page, "Cancel the run").click()
    await expect(run_state(page)).to_have_text("Cancelled")


async def test_a_for_each_is_one_node_and_a_model_call_shows_its_prompt_and_reply(visit, mesh, axe):
    each = task(team.headline, for_each={"text": "count_to"})
    run = await mesh.run(plan=plan(task(team.count_to, params={"most": 3}), each))
    page = await visit(f"/runs/{run.run_id}")
    await expect(node(page, "headline", "Done · 3/3")).to_be_visible()
    await page.get_by_role("link", name="3 items").click()
    await page.get_by_role("link", name="headline[2]").click()
    panel = page.locator(".panel")
    await expect(panel).to_contain_text(re.compile(r"Tokens\d+ in, \d+ out"))
    await expect(panel.locator("pre")).to_have_text("Write a headline for the text.")
    call = panel.locator("details", has_text="Model call 1")
    await expect(call).to_contain_text('"confidence": 0.9')
    await expect(page.locator(".bar .part.model")).to_have_count(3)
    await axe(page)

    await page.get_by_role("link", name="Health").click()
    await expect(page.get_by_role("row", name="headline").locator("td").first).to_have_text("3")
    await expect(page.locator(".chart canvas")).to_have_count(4)
    await axe(page)


async def test_an_agent_is_tried_through_a_form_made_from_its_schema(visit, axe):
    page = await visit("/agents?tab=keys")
    await expect(page.get_by_role("row", name="feedback_items")).to_contain_text("extract_feedback")
    await page.get_by_role("link", name="Live agents").click()
    await page.get_by_role("link", name="measure", exact=True).click()
    upload = {"name": "笔记 1.txt", "mimeType": "text/plain", "buffer": b"one two three"}
    await page.get_by_label("Files for file").set_input_files(upload)
    await page.get_by_label("unit").select_option("words")
    await axe(page)
    await button(page, "Run it").click()
    await expect(page.locator(".panel")).to_contain_text("Output3")
    await expect(page.locator(".panel")).to_contain_text("笔记 1.txt")


async def test_a_goal_that_no_agent_fits_shows_the_gap(visit, mesh):
    page = await visit("/start")
    await page.get_by_label("Goal").fill("Book a flight to Lisbon")
    await button(page, "Check the plan").click()
    await expect(page.get_by_role("alert")).to_contain_text("flight")
    await expect(button(page, "Run it")).to_have_count(0)
    assert ["400" in error for error in page.errors] == [True]
    page.errors.clear()


async def test_the_printed_link_signs_in_once_and_leaves_the_token_nowhere(up, visit, axe):
    page = await visit(up.link.partition("#")[2], token=None)
    await expect(page.locator(".user")).to_have_text("admin")
    assert page.url == f"{up.url}/#/"
    kept = json.dumps(await page.context.storage_state())
    for place in (up.link, kept, (up.folder / "log").read_text()):
        assert up.token not in place and up.token.encode().hex() not in place
    await button(page, "Sign out").click()
    await page.goto(up.link)
    await expect(page.get_by_role("alert")).to_contain_text("That link has been used")
    await axe(page)
    assert ["401" in error for error in page.errors] == [True]
    page.errors.clear()


async def test_a_feedback_runs_queue_is_corrected_in_the_inbox(visit, mesh, axe):
    doubtful = "=My payment failed."
    comments = ["The card form rejects me.", "I cannot log in since the update.", doubtful]
    Path("comments.txt").write_text("\n".join(comments))
    goal, modules = (
        "Analyse this customer feedback",
        {"modules": "login, payment problems, payment errors"},
    )
    first = await mesh.run(goal, inputs="comments.txt", params=modules)
    assert first.state == "done"
    page = await visit("/inbox")
    await button(page, "Review them").click()
    await page.get_by_label("Choice for row 3").select_option("login")
    await page.reload()
    await button(page, "Review them").click()
    await axe(page)
    await button(page, "Run again with the checked rows (1)").click()
    await expect(run_state(page)).to_have_text("Done")
    await mesh.wait((await mesh.runs())[0].run_id, out="again")
    assert f"{doubtful},login," in Path("again/items.csv").read_text()
    async with page.expect_response("**/api/reviews") as queues:
        await page.get_by_role("link", name="Inbox").click()
    assert first.run_id not in await (await queues.value).text()
