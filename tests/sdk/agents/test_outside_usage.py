"""`ctx.record_usage`."""

from pathlib import Path

import pytest

from agency import Context, agent

PLAN = {"tasks": [{"id": "wrapped", "capability": "wrapped"}]}
made = []


@agent(retries=0)
async def wrapped(ctx: Context, calls: int = 3, model: str = "own:big", tokens: int = 400) -> int:
    """Call a model with another library."""
    for number in range(calls):
        made.append(number)
        ctx.record_usage(model, tokens, 100)
    return calls


@pytest.fixture
async def mesh(host):
    made.clear()
    Path("agency.yaml").write_text("models: {prices: {'own:big': {input: 1000, output: 2000}}}")
    return await host(wrapped)


async def test_the_calls_count_for_the_task_and_the_run(mesh):
    run = await mesh.run(plan=PLAN)
    assert run.usage == {"tokens": 1500, "cost": 1.8}
    meta = run.task("wrapped").meta
    assert (meta["model"], meta["prompt_tokens"], meta["completion_tokens"]) == (
        "own:big",
        1200,
        300,
    )


@pytest.mark.parametrize("budget", [{"max_tokens": 1200}, {"max_cost": 1.5}])
async def test_the_budget_stops_the_agent_at_the_call_that_passes_it(mesh, budget):
    run = await mesh.run(plan=PLAN, params={"calls": 50}, **budget)
    assert (run.state, run.to_dict()["guard"], len(made)) == ("failed", "budget", 3)
    assert run.usage["tokens"] == 1500


async def test_tasks_share_the_budget(mesh):
    second = {"id": "second", "capability": "wrapped", "after": ["wrapped"]}
    run = await mesh.run(plan={"tasks": [*PLAN["tasks"], second]}, max_tokens=2000)
    assert [task.state for task in run.tasks] == ["done", "failed"]
    assert "3,000 tokens, past its budget of 2,000" in run.error


async def test_what_cannot_be_counted_is_an_error(mesh):
    run = await mesh.run(plan=PLAN, params={"model": "own:other"}, max_cost=5)
    assert "own:other has no known price" in run.error
    assert "two whole numbers" in (await mesh.run(plan=PLAN, params={"tokens": -1})).error
