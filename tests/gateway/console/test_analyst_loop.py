"""In the browser, an analyst asks, follows up, corrects and repeats."""

import zipfile
from pathlib import Path

import pytest
from playwright.async_api import expect

from tests.gateway.console import team
from tests.gateway.console.test_pages import PHONE, button, forget_errors, run_state
from tests.plans import plan, task

pytestmark = pytest.mark.xdist_group("console")

SALES = """Date,Region,Product,Revenue
2024-01-10,East,Tea,100
2024-01-20,West,Tea,20
2024-02-10,West,Pots,3
2024-02-20,East,Pots,4000
"""


async def check_and_run(page):
    await button(page, "Check the plan").click()
    await expect(button(page, "Run it")).to_be_in_viewport()
    await button(page, "Run it").click()
    await expect(run_state(page)).to_have_text("Done")


async def test_a_question_is_followed_up_and_its_data_corrected_and_used_again(visit, mesh, axe):
    Path("sales.csv").write_text(SALES)
    first = await mesh.run("What is the revenue by product?", inputs="sales.csv")
    page = await visit(f"/runs/{first.run_id}", **PHONE)
    answer = page.locator("section.turn")
    await expect(answer.locator("td")).to_have_text(["Pots", "4,003", "Tea", "120"])
    await page.get_by_label("Follow-up").fill("And only in the West?")
    await page.reload()
    await button(page, "Ask").click()
    await expect(answer.locator("td")).to_have_text(["Tea", "20", "Pots", "3"])
    await expect(answer.locator(".reading")).to_contain_text("West")
    await expect(page.locator("details.turn summary")).to_contain_text(first.goal)
    assert await page.evaluate("document.documentElement.scrollWidth") == 375
    await axe(page)
    async with page.expect_download() as download:
        await button(page, "Everything as a zip").click()
    with zipfile.ZipFile(await (await download.value).path()) as zipped:
        assert "Tea,20" in zipped.read("answer.csv").decode()

    await page.get_by_role("link", name="Change and run again").click()
    await page.get_by_label("Goal").fill("And only in the East?")
    await check_and_run(page)
    await expect(answer.locator("td")).to_have_text(["Pots", "4,000", "Tea", "100"])

    await page.get_by_role("link", name="Start", exact=True).click()
    await page.get_by_label("data that you used before").select_option(index=1)
    await button(page, "revenue by region").click()
    await page.get_by_text("What this data was taken to mean").click()
    await page.get_by_label("Leave out rows where").select_option("Product")
    await page.get_by_label("has the value").fill("Pots")
    await button(page, "Leave them out").click()
    await button(page, "Save the corrections").click()
    await expect(page.locator(".file b")).to_have_text(["sales.csv", "dataset.yaml"])
    await axe(page)
    await check_and_run(page)
    await expect(answer.locator("td")).to_have_text(["East", "100", "West", "20"])

    await page.evaluate("sessionStorage.clear()")
    await page.get_by_role("link", name="Start", exact=True).click()
    await page.get_by_label("data that you used before").select_option(index=1)
    await expect(page.locator(".file b")).to_have_text(["sales.csv", "dataset.yaml"])


async def test_each_part_of_the_reading_is_changed_and_answered_anew(up, visit, mesh, axe):
    Path("sales.csv").write_text(SALES)
    first = await mesh.run("Revenue by product, and send it to management", inputs="sales.csv")
    page = await visit(f"/runs/{first.run_id}", **PHONE)
    answer = page.locator("section.turn")

    async def change(part, field, choice, cells, **typed):
        await button(answer, part).click()
        if choice:
            await answer.get_by_role("combobox", name=field).select_option(label=choice)
        for label, text in typed.items():
            await answer.get_by_label(label, exact=True).fill(text)
        await axe(page)
        assert await page.evaluate("document.documentElement.scrollWidth") == 375
        await button(answer, "Ask again" if choice else "Ask without it").click()
        await expect(answer.locator("td")).to_have_text(cells)
        await expect(run_state(page)).to_have_text("Done")

    await change("by Product", "Grouping", "by Region", ["East", "4,100", "West", "23"])
    await change("+ Filter", "Filter", "where Product is Tea", ["East", "100", "West", "20"])
    await change("+ Top or bottom", "Top or bottom", "the bottom 1", ["West", "20"])
    await change("where Product is Tea", "", "", ["West", "23"])
    days = {"From": "2024-02-01", "To": "2024-02-15"}
    await change("+ Period", "Period", "Other dates…", ["West", "3"], **days)
    await change("revenue", "Metric", "rows", ["West", "1"])
    await change("by Region", "", "", ["1"])
    await expect(answer).to_contain_text("This no longer applies: the bottom 1.")
    await expect(answer.locator("td")).to_be_in_viewport()
    last = await mesh.get((await mesh.runs())[0].run_id)
    ran = {each.capability: each.state for each in last.tasks}
    assert ran == dict.fromkeys(["describe_dataset", "answer_question", "audit_report"], "done")

    mailed = await mesh.run("Send it to management", after=last)
    assert (await mesh.output(mailed, "answer_question"))["tables"][0]["rows"] == [[1]]
    await page.get_by_label("Follow-up").fill("And revenue by product?")
    await button(page, "Ask").click()
    await expect(answer.locator("td")).to_have_text(["Pots", "3"])


async def test_a_question_with_two_readings_offers_them_as_buttons(visit, mesh):
    Path("sales.csv").write_text(f"{SALES}2023-01-15,East,Tea,7\n")
    run = await mesh.run("What is the revenue by product in January?", inputs="sales.csv")
    page = await visit(f"/runs/{run.run_id}", **PHONE)
    await expect(button(page, "Revenue by Product, in 2024-01")).to_be_visible()
    await button(page, "Revenue by Product, in 2023-01").click()
    await expect(page.locator("section.turn td")).to_have_text(["Tea", "7"])


async def test_a_failed_run_is_run_again_with_another_file(visit, mesh):
    Path("empty.csv").write_text("Date,Revenue\n")
    Path("sales.csv").write_text(SALES)
    run = await mesh.run("What is the revenue by product?", inputs="empty.csv")
    page = await visit(f"/runs/{run.run_id}", **PHONE)
    await expect(run_state(page)).to_have_text("Failed")
    await page.get_by_role("link", name="Change and run again").click()
    await button(page, "Remove empty.csv").click()
    await button(page, "Check the plan").click()
    await expect(page.get_by_role("alert")).to_be_in_viewport()
    forget_errors(page, "400")
    await page.get_by_label("Files").set_input_files("sales.csv")
    await check_and_run(page)
    await expect(page.locator("section.turn td")).to_have_text(["Pots", "4,003", "Tea", "120"])


async def test_an_answer_and_a_parameter_are_changed_and_the_run_is_repeated(visit, mesh, axe):
    params = {"text": "two\nlines", "number": 7}
    first = await mesh.run(plan=plan(team.choose, team.echo), params=params, max_tokens=500)
    page = await visit(f"/runs/{first.run_id}")
    await button(page, "red").click()
    await expect(run_state(page)).to_have_text("Done")
    await expect(page.locator(".bar .part.earlier")).to_have_count(0)
    await page.get_by_role("link", name="Change and run again").click()
    await page.get_by_label("Which colour should the cover have?").select_option("green")
    await page.locator("[name=number]").clear()
    await axe(page)
    await check_and_run(page)
    again = await mesh.get((await mesh.runs())[0].run_id)
    assert [each.output for each in again.tasks] == ["green", {"text": "two\nlines", "number": 0}]
    assert again.message.origin.budget.tokens == 500

    await page.get_by_text("Repeat every…").click()
    await page.get_by_label("When").select_option(label="Every Friday")
    await button(page, "Add the schedule").click()
    await expect(page.locator(".schedule")).to_contain_text("Every Friday · 08:00")
    (schedule,) = await mesh.schedules.list()
    given = {each.name: each.text for each in schedule.message.definition.start.parameters}
    assert schedule.cron == "0 8 * * FRI"
    assert given == {"text": "two\nlines", "answer.colour": "green"}
    await button(page, "Pause").click()
    await expect(page.locator(".schedule")).to_contain_text("Paused")
    await axe(page)
    page.on("dialog", lambda dialog: dialog.accept())
    await button(page, "Remove").click()
    await expect(page.get_by_text("Nothing repeats yet")).to_be_visible()


async def test_streamed_text_a_sub_task_and_a_sleep_show_as_they_come(visit, mesh, tmp_path):
    story = task(team.narrate, params={"gate": str(tmp_path / "gate")})
    run = await mesh.start(plan=plan(story, task(team.announce, params={"message": "hi"})))
    page = await visit(f"/runs/{run.run_id}")
    await expect(page.locator(".streamed")).to_have_text("Once upon a time")
    await expect(page.locator(".request h2")).to_have_text("May “announce” go ahead?")
    (tmp_path / "gate").touch()
    await expect(page.get_by_role("row", name="Under narrate")).to_contain_text("echo")
    await expect(page.locator(".timeline")).to_contain_text("sleeps until")


async def test_steps_and_an_undone_effect_show_on_the_runs_page(visit, mesh, axe, tmp_path):
    run = await mesh.run(plan=plan(team.arrange_retreat), params={"room": str(tmp_path / "room")})
    page = await visit(f"/runs/{run.run_id}", **PHONE)
    await expect(page.get_by_text("These effects were undone: reserve")).to_be_visible()
    await page.get_by_text("Steps (5)").click()
    steps = ["Step headcount", "Effect reserve", "Sub-task echo", "Sleep until", "Undoing reserve"]
    await expect(page.locator(".steps tbody th")).to_contain_text(steps)
    await expect(page.locator(".steps .state")).to_have_text(["Done"] * 4)
    await axe(page)
    assert await page.evaluate("document.documentElement.scrollWidth") == 375
    await page.locator(".steps").get_by_role("link", name="echo").click()
    await expect(page.locator(".panel")).to_contain_text("invitation")
