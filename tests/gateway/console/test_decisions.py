"""In the browser, no click settles or starts anything but what the person saw."""

import pytest
from playwright.async_api import expect

from tests.gateway.console import team
from tests.gateway.console.test_pages import button, forget_errors, run_state
from tests.plans import plan, task

pytestmark = pytest.mark.xdist_group("console")


async def test_a_settled_card_keeps_its_place_and_shows_what_came_of_it(visit, mesh, issue, axe):
    first = await mesh.run(plan=plan(team.announce), params={"message": "first"})
    second = await mesh.run(plan=plan(team.announce), params={"message": "second"})
    failing = await mesh.run(plan=plan(team.post_notice))
    mine = await visit("/inbox", token=await issue("mine", "approve"))
    other = await visit("/inbox", token=await issue("other", "approve"))
    cards = mine.locator(".request")
    await expect(cards).to_have_count(3)
    place = await button(cards.first, "Approve").bounding_box()

    await button(other, "Approve").first.click()
    await expect(other.locator(".outcome").first).to_contain_text("You chose: Approve.")
    await expect(cards.first).to_contain_text("Already approved by other. The task: Done")
    assert await button(cards.first, "Approve").bounding_box() == place
    await mine.mouse.click(place["x"] + 5, place["y"] + 5)

    await button(cards.last, "Approve").click()
    await expect(cards.last).to_contain_text("Failed")
    await expect(cards.last).to_contain_text("The board is full.")
    await axe(mine)
    states = [(await mesh.get(run.run_id, wait=True)).state for run in (first, second, failing)]
    assert states == ["done", "blocked", "failed"]


async def test_an_approval_names_its_tool(visit, mesh, issue):
    run = await mesh.run(plan=plan(team.decorate))
    page = await visit(f"/runs/{run.run_id}", token=await issue("clerk", "approve"))
    card = page.locator(".request")
    await expect(card.locator("h2")).to_have_text("May “order flowers” go ahead?")
    await expect(card).not_to_contain_text("May task")


async def test_rejecting_what_was_just_approved_leaves_a_lasting_notice(visit, mesh, issue):
    await mesh.run(plan=plan(team.announce), params={"message": "late"})
    mine = await visit("/inbox", token=await issue("slow", "approve"))
    other = await visit("/inbox", token=await issue("quick", "approve"))

    async def after_the_other(route):
        await button(other, "Approve").click()
        await expect(other.locator(".outcome")).to_contain_text("You chose")
        await route.continue_()

    await mine.route("**/settle", after_the_other)
    await button(mine, "Reject").click()
    await expect(mine.locator(".outcome")).to_contain_text("Already approved by quick.")
    await expect(mine.get_by_role("alert")).to_contain_text("Nothing changed")
    assert ["409" in error for error in mine.errors] == [True]
    mine.errors.clear()


async def test_the_second_half_of_a_double_click_does_not_retry_a_cancelled_run(visit, mesh):
    run = await mesh.run(plan=plan(team.choose))
    page = await visit(f"/runs/{run.run_id}")
    await button(page, "Cancel the run").click()
    await button(page, "Retry").hover()
    await page.mouse.down(click_count=2)
    await page.mouse.up(click_count=2)
    await page.reload()
    await expect(run_state(page)).to_have_text("Cancelled")
    assert sum(url.endswith("/steer") for url in page.asked) == 1


async def test_trying_an_agent_again_after_a_lost_reply_starts_no_second_run(visit, mesh):
    page = await visit("/agents?agent=echo")

    async def lose_the_reply(route):
        await route.fetch()
        await route.abort()

    await page.route("**/api/runs", lose_the_reply, times=1)
    await page.get_by_label("text").fill("once")
    await button(page, "Run it").click()
    await expect(page.get_by_role("alert")).to_contain_text("The gateway does not answer")
    await page.reload()
    await expect(page.get_by_label("text")).to_have_value("once")
    await button(page, "Run it").click()
    await expect(run_state(page)).to_have_text("Done")
    assert len(await mesh.runs()) == 1
    forget_errors(page, "net::ERR_")


async def test_the_goal_the_upload_and_the_plan_outlive_a_reload_and_back(visit):
    page = await visit("/start")
    await page.get_by_label("Goal").fill("Count the lines of a file")
    await expect(page.locator(".examples button").first).to_be_disabled()
    upload = {"name": "notes.txt", "mimeType": "text/plain", "buffer": b"one\ntwo"}
    await page.get_by_label("Files").set_input_files(upload)
    await button(page, "Check the plan").click()
    await expect(page.locator(".graph")).to_contain_text("measure")
    await page.reload()
    await button(page, "Run it").click()
    await expect(run_state(page)).to_have_text("Done")
    await page.go_back()
    await expect(page.get_by_label("Goal")).to_have_value("Count the lines of a file")
    await expect(page.locator(".file")).to_contain_text("notes.txt")
    await expect(button(page, "Run it")).to_have_count(0)
    await page.get_by_role("link", name="Runs").click()
    await expect(page.locator("tbody th")).to_contain_text("notes.txt")


async def test_the_search_box_follows_the_address(visit, mesh):
    await mesh.run("Findable", plan=plan(task(team.echo, params={"text": "x"})))
    page = await visit("/runs?search=nothing")
    await expect(page.get_by_role("searchbox")).to_have_value("nothing")
    await page.get_by_role("link", name="Runs").click()
    await expect(page.get_by_role("searchbox")).to_have_value("")
    await page.go_back()
    await expect(page.get_by_role("searchbox")).to_have_value("nothing")
    await expect(page.get_by_text("No run matches.")).to_be_visible()


async def test_a_second_tab_follows_the_user_and_a_refused_token_is_explained(visit, issue):
    page = await visit("/runs")
    async with page.expect_popup() as opening:
        await page.evaluate("void open(location.href)")
    second = await opening.value
    await expect(second.locator(".user")).to_be_visible()
    await button(page, "Sign out").click()
    await expect(button(second, "Sign in")).to_be_visible()
    await page.get_by_label("Token").fill(await issue("successor", "submit"))
    await button(page, "Sign in").click()
    await expect(second.locator(".user")).to_have_text("successor")
    await second.route("**/api/runs", lambda route: route.fulfill(status=401))
    await second.get_by_role("link", name="Inbox").click()
    await second.get_by_role("link", name="Runs").click()
    await expect(second.get_by_role("alert")).to_contain_text("expired or was revoked")
    forget_errors(page, "401")
