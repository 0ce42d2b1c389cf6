import asyncio

import httpx
from prometheus_client.parser import text_string_to_metric_families

import agency
from agency import Context, Rule, agent
from agency._client.home import Home
from agency_services import mesh as wiring
from cluster.processes import free_port
from tests.plans import plan, task


@agent(role="worker", rules=[Rule("Say yes.", matches="yes")])
def stubborn(ctx: Context) -> str:
    ctx.meta.model, ctx.meta.prompt_tokens, ctx.meta.cost = "test:model", 7, 0.5
    return "no"


@agent(role="worker", max_concurrency=1)
async def hang() -> None:
    await asyncio.Event().wait()


async def test_prometheus_sees_queues_outcomes_guards_blocked_runs_and_tokens(monkeypatch):
    address = f"127.0.0.1:{free_port()}"
    monkeypatch.setenv("AGENCY_METRICS", address)
    ready = asyncio.Event()
    up = asyncio.create_task(
        wiring.up(Home(), "127.0.0.1:0", [stubborn, hang], lambda *_: ready.set())
    )
    await ready.wait()
    try:
        async with agency.connect() as mesh, httpx.AsyncClient() as http:
            await mesh.run(plan=plan(stubborn))
            await mesh.run(plan=plan(task(stubborn, approval=True)))
            await mesh.start(plan=plan(*(task(hang, name) for name in "abc")))
            seen = {}
            while not seen.get("agency_queue_depth"):  # gauges are sampled
                page, seen = (await http.get(f"http://{address}/metrics")).text, {}
                for family in text_string_to_metric_families(page):
                    for sample in family.samples:
                        seen[sample.name] = seen.get(sample.name, 0) + sample.value
    finally:
        up.cancel()
        await asyncio.wait([up])
    expected = {
        "agency_queue_depth": 2,
        "agency_tasks_running": 1,
        "agency_queue_wait_seconds_count": 4,
        "agency_task_retries_total": 2,
        "agency_attempts_failed_total": 3,
        "agency_guard_trips_total": 1,
        "agency_tasks_total": 1,
        "agency_runs_total": 1,
        "agency_tasks_blocked_total": 1,
        "agency_model_tokens_total": 21,
        "agency_model_cost_usd_total": 1.5,
    }
    assert {name: seen.get(name) for name in expected} == expected
