"""What the orchestrator makes of a planner's answers, whatever they are."""

import pytest

from agency import InputError, agent
from agency._client.plan_files import load_plan
from agency.v1.planner_pb2 import CreatePlanResponse
from agency.v1.values_pb2 import Meta
from agency_services.planner.service import Planner
from tests.plans import plan, states, task


@agent
def fetch() -> dict[str, list[str]]:
    return {"pages": ["x" * 50_000] * 3}


@agent
def broken(pages: list[str], variant: int = 0) -> int:
    raise InputError("The service is gone.")


@agent
def measure(page: str) -> int:
    return len(page)


@agent(effects=True)
def post(sizes: list[int] | int) -> None:
    pass


@pytest.fixture
def proposals(monkeypatch):
    """The plans that the planner will give, in order, and the requests that it has had."""
    plans, asked = [], []

    async def propose(self, request, caller):
        asked.append(request)
        meta = Meta(model="test:planner", prompt_tokens=10)
        return CreatePlanResponse(plan=load_plan(plans.pop(0)), meta=meta)

    monkeypatch.setattr(Planner, "CreatePlan", propose)
    return plans, asked


@pytest.fixture
async def mesh(proposals, host):
    return await host(fetch, broken, measure, post)


def attempt(name, **params):
    return task(broken, name, inputs={"pages": "fetch.pages"}, params=params, on_failure="replan")


async def test_a_replan_keeps_finished_work_and_a_new_effect_needs_approval(proposals, mesh):
    plans, asked = proposals
    plans.append(
        plan(
            task(measure, "fetch", params={"page": "the planner may not change kept tasks"}),
            task(measure, for_each={"page": "fetch.pages"}),
            task(post, "post2", inputs={"sizes": "measure"}),
        )
    )
    run = await mesh.run(plan=plan(fetch, attempt("first"), task(post, inputs={"sizes": "first"})))
    assert run.waiting[0].content == {"sizes": [50_000] * 3}
    await mesh.approve(run.run_id)
    run = await mesh.wait(run.run_id)
    assert (run.state, run.task("fetch").attempts, run.message.usage.tokens) == ("done", 1, 10)
    assert [states(run)[key] for key in ("post2", "first", "post")] == [
        "done",
        "failed",
        "cancelled",
    ]
    setback = asked[0].setback
    assert ([t.id for t in setback.dropped], setback.error.message) == (
        ["first", "post"],
        "The service is gone.",
    )


async def test_the_same_plan_under_new_ids_stops_the_run(proposals, mesh):
    proposals[0].extend([plan(attempt("second", variant=1)), plan(attempt("third"))])
    run = await mesh.run(plan=plan(fetch, attempt("first")))
    assert (run.state, run.to_dict()["guard"]) == ("failed", "repeated_plan")


async def test_endless_new_plans_stop_at_the_step_guard(proposals, mesh):
    plans, asked = proposals
    plans.extend(plan(attempt(f"try{n}", variant=n)) for n in range(1, 60))
    run = await mesh.run(plan=plan(fetch, attempt("first")))
    assert (run.to_dict()["guard"], len(asked)) == ("steps", 41)


async def test_a_new_plan_that_does_not_check_fails_the_run_with_both_causes(proposals, mesh):
    proposals[0].append(plan(task(measure, inputs={"page": "fetch.pages"})))
    run = await mesh.run(plan=plan(fetch, attempt("first")))
    assert "The service is gone. There is no new plan" in run.error
    assert "does not fit" in run.error


async def test_a_models_plan_is_reused_only_once_it_has_worked(proposals, mesh):
    plans, asked = proposals
    plans.extend([plan(task(broken, params={"pages": []})), plan(fetch), plan(fetch)])
    runs = [await mesh.run("do the weekly thing") for _ in range(3)]
    assert ([run.state for run in runs], len(asked)) == (["failed", "done", "done"], 2)
    assert [run.message.usage.tokens for run in runs] == [10, 10, 0]
    await mesh.run("do the weekly thing", no_cache=True)
    assert len(asked) == 3
