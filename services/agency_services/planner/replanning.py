"""The rest of a run after a failure, with no model: the same goal without the agent that failed."""

from collections.abc import Sequence

from agency.errors import Refused
from agency.v1.plan_pb2 import Plan, PlanTask
from agency_services.planner.assignments import Assignment
from agency_services.planner.matching.agent_index import AgentIndex
from agency_services.planner.matching.word_planner import draft
from agency_services.planner.planned_tasks import free_id, read_tasks, repoint
from agency_services.shared.plan_checker import sources_of


def plan_around(assignment: Assignment) -> Plan:
    """Raises `Refused` unless other agents do all that the dropped tasks were to do."""
    request, failed = assignment.request, assignment.dropped[0].capability
    if not assignment.reading.clauses:
        raise Refused(
            f"the run has no goal to plan from without {failed}. Give one beside --plan, "
            "or set a model."
        )
    out = {failed, *(earlier.partition(":")[0] for earlier in request.setback.earlier)}
    live = assignment.index.catalog.items()
    others = AgentIndex(spec for name, specs in live if name not in out for spec in reversed(specs))
    none = f"no live agent can take the place of {failed}. Mend it or add one, then `agency retry`."
    try:
        whole = draft(assignment.reading, others, request.inputs, request.parameters)
    except Refused:
        raise Refused(none) from None
    plan = assignment.checked(_new_tasks(whole, assignment))
    added = [task for task in plan.tasks if task.id not in assignment.kept]
    if not _makes_up(added, assignment):
        raise Refused(none)
    return plan


def _new_tasks(whole: Plan, assignment: Assignment) -> list[PlanTask]:
    """Those that no kept task has done already, with unused ids and the dropped ones' settings."""
    taken, ids, added = set(assignment.request.setback.taken_ids), dict[str, str](), []
    for task in whole.tasks:
        repoint(task, ids)
        if twin := next((kept for kept in assignment.kept.values() if _covers(kept, task)), None):
            ids[task.id] = twin.id
            continue
        for old in assignment.dropped:
            if old.capability == task.capability:
                task.params.update({n: v for n, v in old.params.items() if n not in task.inputs})
        ids[task.id] = task.id = free_id(task.id, taken)
        task.on_failure = assignment.dropped[0].on_failure
        taken.add(task.id)
        added.append(task)
    return added


def _covers(kept: PlanTask, task: PlanTask) -> bool:
    return (
        kept.capability == task.capability
        and read_tasks(task) <= read_tasks(kept)
        and all(kept.params.get(name) == value for name, value in task.params.items())
    )


def _makes_up(added: Sequence[PlanTask], assignment: Assignment) -> bool:
    """Whether the failed task's dependants are planned again or, with none, its like is."""
    (failed, *dependants), named = assignment.dropped, assignment.index.named
    if dependants:
        again = {task.capability: task for task in added}
        # A condition that only the plan file knew would be lost.
        return all(
            old.capability in again and len(again[old.capability].when) >= len(old.when)
            for old in dependants
        ) and not (failed.when and not any(task.when for task in added))
    old, read = named.get(failed.capability), set(sources_of(failed))
    return old is not None and any(
        named[task.capability].stands_in_for(old)
        and len(task.when) >= len(failed.when)
        and (not read or read & set(sources_of(task)))
        for task in added
    )
