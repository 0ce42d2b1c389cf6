"""The changes of phase that every fold is made of. They keep a run's counters true."""

from bisect import insort

from agency.v1 import run_pb2, task_pb2
from agency.v1.values_pb2 import Meta
from agency_services.orchestrator.core.graph import Node
from agency_services.orchestrator.core.state import Phase, Role, RunState, TaskState, subtree
from agency_services.orchestrator.v1.events_pb2 import Event


def count(state: RunState, meta: Meta) -> None:
    if tokens := meta.prompt_tokens + meta.completion_tokens:
        state.usage.tokens += tokens
        state.usage.cost += meta.cost


def move(state: RunState, task: TaskState, phase: Phase) -> None:
    if (opened := task.request) and phase is not Phase.BLOCKED:
        del state.waiting[opened.request.request_id]
        state.awaiting_agents -= opened.request.kind == run_pb2.REQUEST_KIND_AGENT
        task.request = None
    if task.hold and phase is not Phase.BLOCKED and phase is not Phase.WAITING:
        hold(state, task, task_pb2.HOLD_UNSPECIFIED)
    task.phase = phase
    if phase is Phase.PENDING:
        busy = not task.unmet
    elif phase is Phase.BLOCKED:
        busy = bool(task.request and task.request.ask_at_ms)
    else:
        busy = phase is Phase.RUNNING or phase is Phase.VERIFYING or phase is Phase.REPLANNING
    state.busy += busy - task.busy
    task.busy = busy


def hold(state: RunState, task: TaskState, how: "task_pb2.Hold.ValueType") -> None:
    task.hold = how
    if how == task_pb2.HOLD_BRIEFLY:
        state.held_briefly[task.id] = task
    else:
        state.held_briefly.pop(task.id, None)


def make_pending(state: RunState, task: TaskState, event: Event, retry_at: int = 0) -> None:
    task.retry_at, task.ready_at = retry_at, max(event.at_ms, retry_at)
    move(state, task, Phase.PENDING)


def go_on(state: RunState, task: TaskState, event: Event) -> None:
    """After a wait, an attempt that was held runs again. Otherwise a new one is due."""
    if task.hold:
        move(state, task, Phase.RUNNING)
    else:
        make_pending(state, task, event)


def end(state: RunState, task: TaskState, phase: Phase, event: Event) -> None:
    move(state, task, phase)
    task.ended_at = event.at_ms
    if task.steps and phase is not Phase.DONE:
        _queue_undo(state, task)
    if task.parent is not None:
        task.parent.open_items -= task.index >= 0
        return
    state.open_tasks -= 1
    if phase is Phase.DONE or phase is Phase.SKIPPED:
        for task_id in task.node.dependants:
            dependant = state.tasks[task_id]
            dependant.unmet -= 1
            if not dependant.unmet:
                make_pending(state, dependant, event)


def _queue_undo(state: RunState, task: TaskState) -> None:
    for part in subtree(task):
        for effect in part.effects:
            if effect.awaits_undo:
                effect.queued = True
                insort(state.to_undo, effect, key=lambda each: each.order)


def add_child(
    state: RunState, parent: TaskState, role: Role, task_id: str, node: Node, event: Event
) -> TaskState:
    child = TaskState(task_id, node)
    child.parent, child.role, child.generation = parent, role, parent.generation
    if earlier := state.tasks.get(task_id):
        child.succeed(earlier)
    state.tasks[task_id] = child
    make_pending(state, child, event)
    return child


def renew_tries(task: TaskState) -> None:
    task.failures = task.deaths = task.rejections = 0
    task.likenesses = ()
