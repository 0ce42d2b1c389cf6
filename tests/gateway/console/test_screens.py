"""Every page, at a phone's and a laptop's width, in both languages and themes."""

from pathlib import Path

import pytest
from playwright.async_api import expect

from tests.gateway.console import team
from tests.gateway.console.test_analyst_loop import SALES
from tests.plans import plan

pytestmark = pytest.mark.xdist_group("console")


@pytest.mark.parametrize(
    ("locale", "theme", "goal"),
    [
        ("en", "light", "Top 2 products by revenue, and send it to management"),
        ("zh-CN", "dark", "各产品的销售额是多少？并发给 a@example.com"),
    ],
    ids=["en-light", "zh-dark"],
)
async def test_each_page_fits_its_screen_and_is_accessible(visit, mesh, axe, locale, theme, goal):
    Path("sales.csv").write_text(SALES)
    run = await mesh.run(goal, inputs="sales.csv")
    await mesh.schedules.add("weekly", "0 8 * * MON", plan=plan(team.print_labels))
    page = await visit(locale=locale, color_scheme=theme)
    # Each address, what shows that it has loaded, and what to open on it.
    pages = {
        "start": ("form select", ".description > summary", ".description .entry > summary"),
        "runs": ("tbody th",),
        f"runs/{run.run_id}": (".reading button.add", ".reading button", ".send > summary"),
        f"runs/{run.run_id}?tab=report": ("iframe",),
        f"runs/{run.run_id}?tab=files": (".file",),
        f"runs/{run.run_id}?task=answer_question": (".panel .pairs",),
        "inbox": (".request",),
        "schedules": (".schedule",),
        "agents?agent=print_labels": (".panel .field",),
        "health": (".tiles",),
    }
    for address, (loaded, *folded) in pages.items():
        await page.evaluate("address => { location.hash = `/${address}`; }", address)
        await expect(page.locator(loaded).first).to_be_visible()
        if address == "start":
            await page.locator(loaded).select_option(index=1)
        for selector in folded:
            await page.locator(selector).first.click()
        for width in 390, 1280:
            await page.set_viewport_size({"width": width, "height": 800})
            assert await page.evaluate("document.documentElement.scrollWidth") == width, address
        await axe(page)
    await mesh.schedules.remove("weekly")
