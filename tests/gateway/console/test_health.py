"""From a figure or a few words to the run and its cause."""

from pathlib import Path
from unicodedata import normalize

import pytest
from playwright.async_api import expect

from agency.statistics import Tally
from agency.v1 import run_pb2
from agency_services.gateway.console import health
from agency_services.gateway.hosting import hosted
from tests.gateway.console import team
from tests.gateway.console.conftest import command
from tests.gateway.console.test_pages import PHONE, button, run_state
from tests.plans import plan, task, until

pytestmark = pytest.mark.xdist_group("console")


@pytest.mark.parametrize(
    ("median_ms", "seconds", "waits_for", "stuck"),
    [
        (None, 59, "", False),
        (None, 61, "", True),
        (None, 61, "a sub-task", False),
        (5, 9, "", False),
        (5, 11, "", True),
        (60_000, 500, "", False),
    ],
)
def test_a_task_is_stuck_by_its_agents_usual_time(median_ms, seconds, waits_for, stuck):
    task = run_pb2.Task(
        agent_name="a", state=run_pb2.TASK_STATE_RUNNING, started_at_ms=1, waits_for=waits_for
    )
    agents = {"a": Tally(median_ms=median_ms)}
    found = health.stuck_tasks(run_pb2.Run(tasks=[task]), agents, seconds * 1000)
    assert [each["cause"] for each in found] == ["slow"] * stuck


async def test_search_takes_words_in_any_order_from_goals_files_and_agents(visit, mesh):
    for goal in "Sales in Örebro", "Stock in Örebro":
        await mesh.start(goal, plan=plan(team.echo), params={"text": "x"})
    for name in "Lund.txt", normalize("NFD", "Växjö.txt"):
        Path(name).write_text("one line")
        await mesh.start("Sales", plan=plan(team.measure), inputs=name)
    page = await visit("/runs")
    for words, found in {
        "örebro SALES": ["Sales in Örebro"],
        "växjö sales": ["SalesVäxjö.txt"],
        "measure": ["SalesVäxjö.txt", "SalesLund.txt"],
    }.items():
        await page.get_by_role("searchbox").fill(words)
        await expect(page.locator("tbody th")).to_have_text(found)


def stuck(page):
    return page.locator("section", has_text="Stuck tasks")


def figures(page, agent):
    """Its tasks, failure rate and retries come first."""
    return page.get_by_role("row", name=agent.name).locator("td")


async def test_health_leads_to_an_error_and_to_an_unknown_outcome(visit, mesh, axe, tmp_path):
    await mesh.run("Print", plan=plan(team.fragile), params={"mended": str(tmp_path / "paper")})
    await mesh.run(plan=plan(team.wire_money), params={"amount": 4711})
    page = await visit("/health", **PHONE)
    await expect(stuck(page)).to_contain_text("Unknown outcome")
    errors = page.locator("section", has_text="Latest errors")
    for agent, error in (team.wire_money, "The line dropped"), (team.fragile, "out of paper"):
        await expect(figures(page, agent).nth(1)).to_have_text("100%")
        await figures(page, agent).nth(1).get_by_role("link").click()
        await expect(errors).to_contain_text(error)
        await expect(errors).to_be_in_viewport()
    await axe(page)
    await page.get_by_role("link", name="All runs of fragile").click()
    await expect(page.locator("tbody th a")).to_have_text(["Print"])
    await page.go_back()
    await page.get_by_role("link", name="· fragile").click()
    await expect(page.locator(".panel")).to_contain_text("The printer is out of paper.")
    await page.go_back()
    await stuck(page).get_by_role("link", name="wire_money").click()
    await expect(page.locator(".request .content")).to_contain_text("4711")
    await expect(page.locator(".request")).to_contain_text("it happens twice")


@pytest.mark.parametrize("on_failure", ["abort", "ask"])
async def test_a_persons_retry_brings_no_advice(visit, mesh, tmp_path, on_failure):
    call = task(team.phone_supplier, params={"line": str(tmp_path / "free")})
    await mesh.run(plan=plan(call))
    mended = await mesh.run(plan=plan(call | {"on_failure": on_failure}))
    (tmp_path / "free").touch()
    page = await visit(f"/runs/{mended.run_id}")
    await button(page, "Retry").click()
    await expect(run_state(page)).to_have_text("Done")
    await page.get_by_role("link", name="Health").click()
    await expect(figures(page, team.phone_supplier).nth(1)).to_have_text("50%")
    await expect(page.get_by_text("The runs suggest no change.")).to_be_visible()


async def test_a_task_or_an_item_that_hangs_is_stuck_without_any_history(
    up, visit, mesh, monkeypatch
):
    monkeypatch.setattr(health, "_SLOW_WITHOUT_HISTORY_MS", -1)
    one = task(team.count_to, params={"most": 1})
    each = task(team.hang, "each", for_each={"what": "count_to"})
    run = await mesh.start(plan=plan(task(team.hang, params={"what": "x"}), one, each))
    for task_id in "hang", "each[0]":
        await until(mesh, run, "attempt_started", task_id)
    async with hosted(up.address, "127.0.0.1:0") as gateway:
        page = await visit("/health", url=gateway.url)
        await expect(stuck(page).get_by_role("link")).to_have_text(["hang", "each[0]"])
        await expect(stuck(page)).to_contain_text("Unusually slow")
        await page.close()


async def test_a_task_whose_agent_has_gone_is_stuck(up, visit, mesh, tmp_path):
    lodger = tmp_path / "lodger.py"
    lodger.write_text(
        'import agency\n@agency.agent\ndef lodge() -> int:\n    "Stay."\n    return 1'
    )
    tasks = plan(team.choose, {"id": "lodge", "capability": "lodge", "after": "choose"})
    serve = "serve", "executor", "--agents", lodger
    with command(tmp_path, *serve, AGENCY_SERVER=up.address, AGENCY_TOKEN=up.token):
        run = await mesh.run(plan=tasks)
    await mesh.answer(run.run_id, "red")
    await until(mesh, run, "request_opened", "lodge")
    page = await visit("/health")
    await expect(stuck(page)).to_contain_text("No live agent")
    await stuck(page).get_by_role("link", name="lodge").click()
    await expect(page.locator(".request")).to_contain_text("once such an agent is live")
