"""A plan's graph, small enough to draw, and the chain of tasks that set a run's length."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from agency._client.runs import word
from agency.v1 import run_pb2
from agency.v1.plan_pb2 import Plan
from agency_services.shared.plan_checker import sources_of

MOST_NODES = 60
_MOST_EDGES = 400
# A folded node takes the first of these that any of its tasks has.
_URGENCY = ("failed", "blocked", "running", "pending", "cancelled", "done", "skipped")

Needs = dict[str, set[str]]


def needs_of(plan: Plan) -> Needs:
    """For each task, those that must end first."""
    return {
        task.id: {source.partition(".")[0] for source in (*task.after, *sources_of(task))}
        - {"input"}
        for task in plan.tasks
    }


def critical_path(needs: Needs, tasks: Mapping[str, run_pb2.Task]) -> set[str]:
    """From the task that ended last, or has yet to, back through whichever input came last."""

    def latest(names: Iterable[str]) -> str | None:
        ends = [
            (task.ended_at_ms or float("inf"), len(needs[name]), name)
            for name in names
            if (task := tasks.get(name)) and (task.started_at_ms or task.ended_at_ms)
            if task.state != run_pb2.TASK_STATE_CANCELLED or task.started_at_ms
        ]
        return max(ends)[2] if ends else None

    # A task may end in the same millisecond as its input, so only the last of a chain can begin it.
    ran = {name for name in needs if name in tasks and tasks[name].started_at_ms}
    path, name = set(), latest(ran.difference(*(needs[each] for each in ran)))
    while name:
        path.add(name)
        name = latest(needs[name])
    return path


def drawing(
    plan: Plan, needs: Needs, tasks: Mapping[str, run_pb2.Task], critical: set[str]
) -> dict[str, Any]:
    """A large plan gets one node for each capability."""
    folded = len(plan.tasks) > MOST_NODES
    node_of = {task.id: task.capability if folded else task.id for task in plan.tasks}
    nodes: dict[str, dict[str, Any]] = {}
    states: dict[str, Counter[int]] = {}
    for planned in plan.tasks:
        name, task = node_of[planned.id], tasks.get(planned.id)
        if name not in nodes:
            states[name] = Counter()
            nodes[name] = {
                "id": name,
                "capability": planned.capability,
                "each": bool(planned.for_each),
                "review": planned.review,
                "approval": planned.approval,
                "critical": False,
            }
            if task and task.HasField("items"):
                nodes[name] |= {"count": task.items, "ended": task.items_ended}
        nodes[name]["critical"] |= planned.id in critical
        states[name][task.state if task else run_pb2.TASK_STATE_PENDING] += 1
    for name, counts in states.items():
        words = Counter({word(run_pb2.TaskState, state): n for state, n in counts.items()})
        nodes[name]["state"] = min(words, key=_URGENCY.index) if tasks else ""
        if folded:
            left = words["pending"] + words["running"] + words["blocked"]
            nodes[name] |= {"count": words.total(), "ended": words.total() - left}
    pairs = {(node_of[before], node_of[name]) for name in needs for before in needs[name]}
    edges = sorted(pair for pair in pairs if pair[0] != pair[1])
    if len(nodes) > 2 * MOST_NODES or len(edges) > _MOST_EDGES:
        return {"nodes": [], "edges": [], "folded": True}
    return {"nodes": list(nodes.values()), "edges": edges, "folded": folded}
