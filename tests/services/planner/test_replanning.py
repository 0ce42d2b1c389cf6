"""New plans after a failure, with a model and without."""

import json
from pathlib import Path
from typing import Annotated

import pytest

from agency import InputError, Kind, agent
from tests.plans import plan
from tests.services.planner.conftest import proposal, task

Ore, Stone = Annotated[str, Kind("ore")], Annotated[str, Kind("stone")]
GOAL = "polish the gem"


@agent
def dig(site: str) -> Ore:
    return f"ore of {site}"


@agent
def saw(ore: Ore, blade: int = 1) -> Stone:
    raise InputError("The blade broke on granite.")


@agent
def chisel(ore: Ore) -> Stone:
    return f"chiselled {ore}"


@agent
def find_stone(beach: str) -> Stone:
    return f"pebble of {beach}"


@agent
def polish_gem(stone: Stone, finish: str = "matt") -> str:
    return f"{finish} {stone}"


@agent
def weigh(gem: str) -> int:
    return len(gem)


TASKS = [
    task("mine", "dig"),
    task("cut", "saw", inputs={"ore": "mine"}, on_failure="replan"),
    task("polish_gem", "polish_gem", inputs={"stone": "cut"}, params={"finish": "bright"}),
]


@pytest.fixture(autouse=True)
def site(isolated):
    Path("site.txt").write_text("Elba")


async def run_with(host, *others, goal=GOAL, tasks=TASKS, **submission):
    mesh = await host(dig, saw, polish_gem, *others)
    return await mesh.run(goal, plan=plan(*tasks), inputs={"site": Path("site.txt")}, **submission)


async def test_another_agent_takes_the_place_of_the_one_that_failed(host):
    run = await run_with(host, chisel, params={"blade": "2"})
    assert (run.state, run.error, run.task("mine").attempts) == ("done", None, 1)
    assert run.task("polish_gem_2").output == "bright chiselled ore of Elba"


async def test_an_input_keeps_its_name_where_the_new_agent_calls_it_otherwise(host):
    @agent
    def quarry(site: str) -> Stone:
        raise InputError("It is flooded.")

    tasks = [task("cut", "quarry", on_failure="replan"), TASKS[2]]
    mesh = await host(quarry, find_stone, polish_gem)
    run = await mesh.run(GOAL, plan=plan(*tasks), inputs={"site": Path("site.txt")})
    assert (run.error, run.task("polish_gem_2").output) == (None, "bright pebble of Elba")


@pytest.mark.parametrize(
    ("others", "options", "reason"),
    [
        ([], {}, "no live agent can take the place of saw"),
        ([chisel], {"goal": ""}, "the run has no goal"),
        (
            [chisel, weigh],
            {"tasks": [*TASKS, task("weigh", "weigh", inputs={"gem": "polish_gem"})]},
            "no live agent can take the place of saw",
        ),
    ],
    ids=["no other way", "no goal", "a task would be lost"],
)
async def test_without_a_whole_new_plan_the_run_fails_with_both_causes(
    host, others, options, reason
):
    run = await run_with(host, *others, **options)
    assert run.state == "failed"
    assert f"The blade broke on granite. There is no new plan: {reason}" in run.error


def rest(parts):
    return proposal(
        parts,
        task("cut2", "chisel", inputs={"ore": "mine"}),
        task("shine", "polish_gem", inputs={"stone": "cut2"}, params={"finish": "bright"}),
    )


@pytest.mark.parametrize(("goal", "parts"), [(GOAL, [["shine"]]), ("", [])])
async def test_a_model_plans_only_the_rest(server, host, goal, parts):
    taken = proposal(parts, task("cut", "chisel", inputs={"ore": "mine"}))
    server.follow([taken, rest(parts)])
    run = await run_with(host, chisel, goal=goal)
    assert (run.task("shine").output, run.task("mine").attempts) == (
        "bright chiselled ore of Elba",
        1,
    )
    setback = json.loads(server.requests[0].last)["setback"]
    assert (setback["failed"], setback["outputs"]) == ("cut", {"mine": '"ore of Elba"'})
    assert '"cut" is taken' in server.requests[1].last


async def test_a_model_may_not_leave_out_a_dropped_task_s_work(server, host):
    server.follow([proposal([], task("cut2", "chisel", inputs={"ore": "mine"})), rest([])])
    run = await run_with(host, chisel, goal="")
    assert run.task("shine").state == "done"
    assert '"polish_gem" was to do' in server.requests[1].last


async def test_with_cell_values_off_no_output_or_error_reaches_the_model(server, host):
    server.configure(cell_values=False)
    server.follow([rest([["shine"]])])
    assert (await run_with(host, chisel)).state == "done"
    assert not any(word in server.requests[0].prompt for word in ("Elba", "granite"))
