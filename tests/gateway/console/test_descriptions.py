"""In the browser, an analyst corrects what her data means, and later runs use that."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from playwright.async_api import expect

from tests.gateway.console import team
from tests.gateway.console.test_analyst_loop import SALES, check_and_run
from tests.gateway.console.test_pages import PHONE, button
from tests.plans import plan

pytestmark = pytest.mark.xdist_group("console")

FILES = {
    "orders.csv": "order_id,order_date,status,city\n1,2024-01-15,Paid,Oslo\n"
    "2,2024-01-20,Cancelled,Oslo\n3,2024-02-18,Paid,L'Aquila\n",
    "lines.csv": "order_id,product,quantity,unit_price\n"
    "1,Tea,2,5\n1,Pot,1,20\n2,Tea,1,5\n3,Tea,4,5\n",
}


async def description(visit, **options):
    page = await visit("/start", **options)
    await page.get_by_label("data that you used before").select_option(index=1)
    await page.get_by_text("What this data was taken to mean").click()
    return page


async def save(page):
    await button(page, "Save the corrections").click()
    await expect(page.get_by_text("Saved. Later runs")).to_be_visible()


async def test_tables_joins_and_metrics_are_corrected_in_a_form(visit, mesh, axe):
    for name, text in FILES.items():
        Path(name).write_text(text)
    first = await mesh.run("Revenue by product", inputs=list(FILES))
    page = await description(visit, **PHONE)
    orders = page.get_by_role("group", name="orders orders.csv")
    counted = orders.get_by_label("Rows that count")
    await expect(counted).to_have_accessible_description('Why: "Cancelled" rows are not sales')
    await expect(orders.get_by_label("Dated by")).to_have_accessible_description(
        "Why: the only date"
    )
    join = page.get_by_label("Joins orders by")
    await expect(join).to_have_value("order_id")
    await expect(join).to_have_accessible_description(
        "Why: its values are found in orders.order_id"
    )

    await counted.clear()
    await orders.get_by_label("Leave out rows where").select_option("city")
    await orders.get_by_label("has the value").fill("L'Aquila")
    await button(orders, "Leave them out").click()
    adding = page.get_by_role("group", name="Add a metric")
    await adding.get_by_text("Add a metric").click()
    await adding.get_by_label("Name").fill("deposit")
    await adding.get_by_label("Formula").fill("sum(lines.quantty) * 2")
    await button(adding, "Add").click()
    await page.reload()
    await page.get_by_text("What this data was taken to mean").click()
    await button(page, "Save the corrections").click()
    deposit = page.get_by_role("group", name="deposit")
    await expect(deposit.get_by_role("alert")).to_contain_text("quantity")
    await expect(deposit.get_by_label("Formula")).to_be_focused()
    await axe(page)
    assert await page.evaluate("document.documentElement.scrollWidth") == 375
    await deposit.get_by_label("Formula").fill("sum(lines.quantity) * 2")
    await deposit.get_by_label("Other words for it").press_sequentially("pant, bottle fee\n")
    await save(page)
    await expect(counted).to_have_accessible_description("As you said")
    await expect(page.get_by_label("The main one")).to_have_value("revenue")
    assert not any(url.endswith("/plans") for url in page.asked)

    await page.get_by_label("The main one").select_option("deposit")
    await join.select_option("order_id")
    await save(page)
    await expect(button(page, "deposit by month")).to_be_visible()

    # Neither an older thread nor a new upload loses the corrections.
    await mesh.run("And by city?", after=first)
    page = await visit("/start")
    await page.get_by_label("Files").set_input_files(list(FILES))
    await expect(page.locator(".file b")).to_have_text([*FILES, "dataset.yaml"])
    await page.get_by_label("Goal").fill("Bottle fee by product")
    await check_and_run(page)
    await expect(page.locator("section.turn td")).to_have_text(["Tea", "6", "Pot", "2"])


async def test_a_connection_is_listed_corrected_and_used_again(up, visit, mesh):
    with closing(sqlite3.connect(up.folder / "shop.db")) as db, db:
        db.execute("create table sales (date text, region text, product text, revenue int)")
        rows = [line.split(",") for line in SALES.splitlines()[1:]]
        db.executemany("insert into sales values (?, ?, ?, ?)", rows)
    for connection in "@shop", "@mistyped":
        await mesh.run("Revenue by product", inputs=connection)
    page = await description(visit)
    await expect(page.get_by_label("data that you used before")).to_contain_text("@shop")
    revenue = page.get_by_role("group", name="revenue")
    await revenue.locator("summary").click()
    await revenue.get_by_label("Formula").fill("sum(sales.revenue) * 10")
    await save(page)
    page = await description(visit)
    await button(page, "revenue by region").click()
    await check_and_run(page)
    await expect(page.locator("section.turn td")).to_have_text(["East", "41,000", "West", "230"])


async def test_data_that_no_run_has_described_is_described_on_request(visit, mesh):
    Path("sales.csv").write_text(SALES)
    await mesh.run(plan=plan(team.measure), inputs="sales.csv")
    page = await description(visit)
    await button(page, "Describe this data").click()
    await expect(page.get_by_label("Dated by")).to_have_accessible_description("Why: the only date")
