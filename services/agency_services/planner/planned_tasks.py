"""A plan's tasks, each with its agent and with all that it depends on."""

from collections.abc import Mapping
from dataclasses import dataclass
from graphlib import TopologicalSorter

from agency.v1.plan_pb2 import Plan, PlanTask
from agency_services.planner.matching.agent_index import AgentIndex
from agency_services.planner.matching.profiles import AgentProfile
from agency_services.shared.plan_checker import sources_of


@dataclass(eq=False)
class PlannedTask:
    agent: AgentProfile
    task: PlanTask
    before: set["PlannedTask"]
    """Every step whose output reaches it."""


def read_tasks(task: PlanTask) -> set[str]:
    return {source.split(".")[0] for source in sources_of(task)} - {"input"}


def steps_of(plan: Plan, index: AgentIndex) -> list[PlannedTask]:
    """For a plan that has passed the checker. Each step comes after those that it reads."""
    tasks, steps = {task.id: task for task in plan.tasks}, dict[str, PlannedTask]()
    needs = {task.id: sorted(read_tasks(task)) for task in plan.tasks}
    for task_id in TopologicalSorter(needs).static_order():
        before = {step for read in needs[task_id] for step in (steps[read], *steps[read].before)}
        steps[task_id] = PlannedTask(index.named[tasks[task_id].capability], tasks[task_id], before)
    return list(steps.values())


def free_id(stem: str, taken: set[str]) -> str:
    ids = (stem if number == 1 else f"{stem}_{number}" for number in range(1, len(taken) + 3))
    return next(each for each in ids if each not in taken and each != "input")


def repoint(task: PlanTask, moved: Mapping[str, str]) -> None:
    """Changes the start of each of its sources, a task's id or `input.NAME`, as `moved` says."""

    def changed(source: str) -> str:
        parts = source.split(".")
        start = ".".join(parts[: 2 if parts[0] == "input" else 1])
        return moved.get(start, start) + source[len(start) :]

    for wire in task.inputs.values():
        wire.sources[:] = map(changed, list(wire.sources))
    task.for_each.update({name: changed(source) for name, source in task.for_each.items()})
    conditions = {changed(source): value for source, value in task.when.items()}
    task.when.clear()
    task.when.update(conditions)
