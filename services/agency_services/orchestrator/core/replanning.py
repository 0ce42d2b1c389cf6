"""The scheduler's rules for a new plan after a failure."""

import hashlib
from graphlib import TopologicalSorter

from agency._contracts import limits
from agency.v1 import values_pb2
from agency.v1.values_pb2 import Error
from agency_services.orchestrator.core import progress
from agency_services.orchestrator.core.graph import Graph, compile_graph
from agency_services.orchestrator.core.signals import Replan, Replanned
from agency_services.orchestrator.core.state import Phase, RunState, TaskState
from agency_services.orchestrator.core.turn import Turn
from agency_services.orchestrator.v1.events_pb2 import PlanReplaced


def replanned(turn: Turn, signal: Replanned) -> None:
    state = turn.state
    task = state.tasks[signal.task_id]
    if task.phase is not Phase.REPLANNING:
        return
    if signal.base != state.plans[-1][1]:  # another task's new plan came first
        turn.commands.append(Replan(task))
        return
    turn.overhead, turn.logs = signal.overhead, signal.logs
    outcome = signal.outcome
    if isinstance(outcome, PlanReplaced):
        outcome = _tripped_guard(state, compile_graph(outcome.program), turn.now) or outcome
    if isinstance(outcome, PlanReplaced):
        turn.emit(task, plan_replaced=outcome)
        turn.unsettled.extend(state.tasks[task_id] for task_id in state.graph.nodes)
    else:
        progress.abort(turn, task, _after_failure(task, outcome))


def _after_failure(task: TaskState, error: Error) -> Error:
    assert task.error
    message = f"{task.error.message} There is no new plan: {error.message}"
    return Error(code=error.code, guard=error.guard, message=message)


def _tripped_guard(state: RunState, graph: Graph, now: int) -> Error | None:
    shape = _shape(graph)
    recent = [program for at, program in state.plans if now - at < limits.REPEATED_PLAN_MS]
    if any(_shape(compile_graph(program)) == shape for program in recent):
        guard, message = "repeated_plan", "the planner proposed one that this run has just tried."
    elif len(graph.nodes.keys() | _planned_so_far(state)) > state.started.steps:
        guard, message = "steps", f"it would take the run past {state.started.steps} steps."
    else:
        return None
    return Error(code=values_pb2.ERROR_CODE_GUARD, guard=guard, message=message)


def _planned_so_far(state: RunState) -> set[str]:
    return {*state.graph.nodes, *(task.id for task in state.replaced)}


def _shape(graph: Graph) -> list[str]:
    """The same for plans that differ only in their tasks' ids and failure policies."""
    shapes: dict[str, str] = {"": ""}
    needs = {task_id: node.needs for task_id, node in graph.nodes.items()}
    for task_id in TopologicalSorter(needs).static_order():
        node = graph.nodes[task_id]
        wires = [
            (
                slot.name,
                [(shapes[s.task_id], s.path if s.task_id else s.text) for s in slot.sources],
            )
            for slot in (*node.slots, *node.each)
        ]
        content = repr((node.spec.capability, node.params, wires))
        shapes[task_id] = hashlib.sha256(content.encode()).hexdigest()
    return sorted(shapes.values())
