"""From a figure or a few words to the run and its cause."""

import pytest
from playwright.async_api import expect

from agency.statistics import Tally
from agency.v1 import run_pb2
from agency_services.gateway.console import health
from tests.gateway.console import team
from tests.plans import plan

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


async def test_search_takes_words_in_any_order_and_case(api, mesh):
    for goal in "Sales in Örebro", "Stock in Örebro", "Sales in Lund":
        await mesh.start(goal, plan=plan(team.echo), params={"text": "x"})
    found = (await api.get("runs", params={"search": "örebro SALES"})).json()
    assert [run["goal"] for run in found["runs"]] == ["Sales in Örebro"]


async def test_health_leads_to_an_error_and_to_an_unknown_outcome(visit, mesh, axe, tmp_path):
    await mesh.run(plan=plan(team.fragile), params={"mended": str(tmp_path / "paper")})
    await mesh.run(plan=plan(team.wire_money), params={"amount": 4711})
    page = await visit("/health")
    await expect(page.locator("section", has_text="Stuck tasks")).to_contain_text("Unknown outcome")
    await expect(page.locator("section", has_text="Latest errors")).to_contain_text("out of paper")
    await axe(page)
    await page.get_by_role("link", name="· fragile").click()
    await expect(page.locator(".panel")).to_contain_text("The printer is out of paper.")
    await page.go_back()
    await page.get_by_role("link", name="wire_money").click()
    await expect(page.locator(".request .content")).to_contain_text("4711")
    await expect(page.locator(".request")).to_contain_text("it happens twice")
