"""In the browser, parameters are a form made from the agents' schemas."""

import pytest
from playwright.async_api import expect

from tests.gateway.console import team
from tests.gateway.console.test_pages import button, forget_errors, run_state
from tests.plans import plan

pytestmark = pytest.mark.xdist_group("console")


@pytest.mark.parametrize("place", ["start", "again", "trial"])
async def test_a_range_is_named_and_broken_json_does_not_run(visit, mesh, axe, place):
    if place == "start":
        page = await visit("/start")
        await page.get_by_label("Goal").fill("Print labels")
        await button(page, "Check the plan").click()
        await expect(button(page, "Run it")).to_be_visible()
        await page.get_by_text("Parameters and options").click()
    elif place == "again":
        first = await mesh.run(plan=plan(team.print_labels), params={"copies": 3})
        page = await visit(f"/start?again={first.run_id}")
        await expect(page.get_by_label("copies")).to_have_value("3")
    else:
        page = await visit("/agents?agent=print_labels")
    send = button(page, "Run it" if place == "trial" else "Check the plan")
    await page.get_by_label("copies").fill("5000")
    await page.get_by_label("tags").fill('["red", "blue"')
    asked = len(page.asked)
    await send.click()
    await expect(page.locator(".fault:visible")).to_contain_text(
        ["at least 1 · at most 1000", "not valid JSON"]
    )
    assert not [url for url in page.asked[asked:] if url.endswith(("/plans", "/runs"))]
    await axe(page)

    await page.get_by_label("copies").fill("1000")
    await page.get_by_label("tags").fill('["red, dark", "blue"]')
    await send.click()
    if place != "trial":
        await button(page, "Run it").click()
    await expect(run_state(page)).to_have_text("Done")
    run = await mesh.get((await mesh.runs())[0].run_id)
    assert run.tasks[0].output == [1000, ["red, dark", "blue"]]


async def test_a_parameter_that_is_added_by_hand_is_checked_and_becomes_its_field(visit):
    page = await visit("/start")
    await page.get_by_label("Goal").fill("Print labels")
    await page.get_by_text("Parameters and options").click()
    await button(page, "Add a parameter").click()
    await page.get_by_label("Name of parameter 1").fill("copies")
    await page.get_by_label("Value of parameter 1").fill("5000")
    await button(page, "Check the plan").click()
    await expect(page.get_by_role("alert")).to_contain_text("maximum of 1000")
    await page.get_by_label("Value of parameter 1").fill("50")
    await button(page, "Check the plan").click()
    await expect(page.get_by_label("copies")).to_have_value("50")
    await expect(button(page, "Run it")).to_be_visible()
    forget_errors(page, "400")


async def test_try_it_runs_the_chosen_one_of_two_agents_with_one_capability(visit):
    page = await visit("/agents")
    for name, greeting in ("greet_in_french", "Bonjour"), ("greet_in_swedish", "Hej"):
        await page.get_by_role("link", name="Agents", exact=True).click()
        await page.get_by_role("link", name=name).click()
        await button(page, "Run it").click()
        await expect(page.locator(".panel")).to_contain_text(f"Output{greeting}")
