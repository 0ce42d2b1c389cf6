"""Folds the events of steps into a run's state, and forgets the steps that must run afresh."""

import heapq
from collections.abc import Callable
from dataclasses import replace

from agency import payloads
from agency._contracts.schemas import ANY
from agency.v1 import run_pb2, task_pb2, values_pb2
from agency.v1.plan_pb2 import ON_FAILURE_ASK, PlanTask
from agency.v1.values_pb2 import Error, Meta, Value
from agency_services.orchestrator.core import transitions, values
from agency_services.orchestrator.core.graph import Node, compile_graph
from agency_services.orchestrator.core.state import (
    APPROVE,
    GO_ON,
    Effect,
    Phase,
    Role,
    RunState,
    Step,
    TaskState,
    Wait,
    enclosing,
    has_acted,
)
from agency_services.orchestrator.v1.events_pb2 import (
    Event,
    Output,
    RequestOpened,
    RequestSettled,
)

_OBSERVATIONS = (task_pb2.STEP_KIND_MODEL, task_pb2.STEP_KIND_READ)
_NULL = Output(value=Value(json=b"null"))


def _add(task: TaskState, step: Step) -> None:
    if task.steps is None:
        task.steps = {}
    task.steps[step.key] = step


def _steps_recorded(state: RunState, task: TaskState, event: Event) -> None:
    recorded = event.steps_recorded
    for given in recorded.steps:
        if task.steps and given.key in task.steps:
            continue
        step = Step(task, given.key, given.kind, given.name, state.cursor)
        step.output = Output(value=given.result)
        step.finished, step.type, step.locked = True, given.type, given.locked
        step.within = given.within
        _add(task, step)
    if recorded.HasField("used"):
        used, before = recorded.used, task.metered or Meta()
        task.metered = Meta(
            model=used.model,
            prompt_tokens=before.prompt_tokens + used.prompt_tokens,
            completion_tokens=before.completion_tokens + used.completion_tokens,
            cost=before.cost + used.cost,
        )
        transitions.count(state, used)


def note_effect(state: RunState, task: TaskState, key: str, tool: str) -> Effect:
    if (effect := task.effect(key)) and not effect.maybe_undone:
        effect.attempt, effect.repeated, effect.cleared = task.attempts, True, False
        return effect
    if effect:
        state.earlier_effects.append(effect)
    effect = Effect(task, key, task_pb2.STEP_KIND_EFFECT, tool, state.cursor)
    effect.attempt = effect.first_attempt = task.attempts
    undone = task.undone and task.undone.get(key)
    effect.idempotency_key = f"{key}-again-{undone}" if undone else key
    _add(task, effect)
    return effect


def had_no_effect(task: TaskState, key: str) -> None:
    if task.steps and (effect := task.effect(key)):
        if effect.repeated or effect.finished:
            effect.cleared = True
        else:
            del task.steps[key]


def had_effect(task: TaskState, key: str) -> None:
    if effect := task.effect(key):
        effect.finished = True


def _effect_started(state: RunState, task: TaskState, event: Event) -> None:
    started = event.effect_started
    effect = note_effect(state, task, started.key, started.tool)
    effect.within = started.within
    if started.HasField("arguments"):
        effect.arguments = started.arguments


def _effect_ended(state: RunState, task: TaskState, event: Event) -> None:
    ended = event.effect_ended
    if (effect := task.effect(ended.key)) is None:
        return
    if ended.happened:
        effect.finished, effect.output = True, ended.output
        return
    had_no_effect(task, ended.key)
    if ended.HasField("error") and not task.effect(ended.key):
        failure = Step(task, effect.key, effect.kind, effect.name, effect.order)
        failure.finished, failure.error, failure.type = True, ended.error, ended.type
        _add(task, failure)


def _wait_started(state: RunState, task: TaskState, event: Event) -> None:
    started, given = event.wait_started, event.wait_started.step
    wait = Wait(task, given.key, given.kind, given.name, state.cursor)
    wait.wake_at, wait.started = given.wake_at_ms, started
    _add(task, wait)
    _set_timer(state, wait)


def _set_timer(state: RunState, wait: Wait) -> None:
    if wait.wake_at and not wait.finished:
        heapq.heappush(state.timers, wait)


def _subtask_started(state: RunState, task: TaskState, event: Event) -> None:
    started = event.subtask_started
    if (wait := task.wait(started.key)) and wait.subtask:
        wait.again, wait.order = False, state.cursor
        reopen(state, wait.subtask, event)
        return
    if started.renews:
        writer = values.writer_of(state, task, started.renews)
        node, given = _apart(writer.node), values.arguments(state, writer)
    else:
        if started.program:
            [state.called[started.capability]] = compile_graph(started.program).nodes.values()
        node = state.called[started.capability]
        given = {name: values.from_value(started.inputs[name]) for name in sorted(started.inputs)}
    for name, prompt in started.prompts.items():
        state.prompts[name] = prompt
    child = _add_listed(state, task, Role.SUBTASK, started.task_id, node, event)
    child.given, child.callers_locks = given, (*task.callers_locks, *started.locks)
    child.wants_approval = started.approval
    child.repeats_effect = bool(started.renews) and has_acted(writer)
    child.step = wait = Wait(
        task, started.key, task_pb2.STEP_KIND_SUBTASK, node.spec.capability, state.cursor
    )
    wait.subtask, wait.within, wait.renews = child, started.within, started.renews
    _add(task, wait)
    task.root.descendants += 1
    if task.restored:
        doubt_after_restore(state, child)


def doubt_after_restore(state: RunState, task: TaskState, finished: bool = False) -> None:
    """It may have gone on after the backup was made, and so may its sub-tasks and undos."""
    task.restored = True
    if task.node.risky and task.items is None and not finished:
        note_effect(state, task, "", "").repeated = True


def _apart(node: Node) -> Node:
    """The same agent under the same checks, outside the plan's graph."""
    plan = PlanTask(capability=node.plan.capability, review=node.plan.review)
    return replace(node, plan=plan, slots=[], each=[], when=[], needs=set(), dependants=[])


def _add_listed(
    state: RunState, parent: TaskState, role: Role, task_id: str, node: Node, event: Event
) -> TaskState:
    child = transitions.add_child(state, parent, role, task_id, node, event)
    if parent.children is None:
        parent.children = []
    parent.children.append(child)
    parent.calls += role is Role.SUBTASK
    parent.undos += role is Role.UNDO
    return child


def _finish(wait: Wait, output: Output | None, error: Error | None = None) -> None:
    task = wait.task
    wait.finished, wait.output, wait.error = True, output, error
    if task.ended_waits is None:
        task.ended_waits = []
    task.ended_waits.append(wait)


def _text(answer: str) -> Output:
    return Output(value=Value(json=payloads.dumps(answer)))


def _wait_ended(state: RunState, task: TaskState, event: Event) -> None:
    ended = event.wait_ended
    wait = task.wait(ended.key)
    assert wait
    if (child := wait.subtask) is None:
        _finish(wait, _text(ended.answer) if ended.answer else _NULL)
    elif child.phase is not Phase.DONE:
        cancelled = Error(code=values_pb2.ERROR_CODE_CANCELLED, message="It was cancelled.")
        _finish(wait, None, child.error or cancelled)
    else:
        _finish(wait, child.output or _NULL)
        if wait.renews and child.output:
            task.renewed = (task.renewed or {}) | {wait.renews: child}
            task.approved, task.cache = task.approved - {""}, None


def take_decision(
    state: RunState, task: TaskState, opened: RequestOpened, settled: RequestSettled
) -> None:
    """A person's word ends the wait that the request was for, unless it fails the task."""
    answer, wait = settled.answer, task.wait(opened.step)
    if opened.request.kind == run_pb2.REQUEST_KIND_QUESTION and answer:
        if wait is None:  # the question was an attempt's result
            key, kind = f"answer-{settled.request_id}", task_pb2.STEP_KIND_QUESTION
            _add(task, wait := Wait(task, key, kind, opened.key, state.cursor))
        _finish(wait, _text(answer))
    elif wait and wait.started and answer in (APPROVE, GO_ON):
        _finish(wait, _NULL)
        for key in wait.started.effects if answer == GO_ON else ():
            if task.steps and (step := task.steps.get(key)):
                step.waived = True
    elif wait and wait.started and wait.started.survives_rejection and answer:
        why = f": {settled.comment}" if settled.comment else "."
        message = f"{settled.by} rejected it{why}"
        _finish(wait, None, Error(code=values_pb2.ERROR_CODE_REJECTED, message=message))


def require_new_approval(task: TaskState, key: str) -> None:
    """An approval covers one try at an effect. A second may repeat it, so it needs its own."""
    if not key:
        approved = "" in (task.parent if task.role is Role.ITEM and task.parent else task).approved
        task.repeats_effect |= approved
    task.approved -= {key}
    for step in list((task.steps or {}).values()):
        about = isinstance(step, Wait) and step.started and key in step.started.effects
        if about and step.kind == task_pb2.STEP_KIND_APPROVAL and task.steps:
            del task.steps[step.key]


def _suspended(state: RunState, task: TaskState, event: Event) -> None:
    suspended = event.task_suspended
    if task.hold == task_pb2.HOLD_PINNED:
        forget_locked(task)
    transitions.hold(state, task, suspended.hold)
    task.unharmed = suspended.nothing_happened
    if suspended.nothing_happened and not suspended.hold:
        had_no_effect(task, "")
    task.deaths, task.error = 0, None
    if task.phase is not Phase.BLOCKED:
        transitions.move(state, task, Phase.WAITING)


def _resumed(state: RunState, task: TaskState, event: Event) -> None:
    transitions.go_on(state, task, event)


def _undo_started(state: RunState, task: TaskState, event: Event) -> None:
    started, queue = event.undo_started, state.to_undo
    place = next(
        at
        for at in reversed(range(len(queue)))
        if (queue[at].task.id, queue[at].key) == (task.id, started.key)
    )
    effect = queue.pop(place)
    node = _undoing_node(effect)
    state.undoing = _add_listed(state, task, Role.UNDO, started.task_id, node, event)
    state.undoing.step = effect
    if task.restored and not node.idempotent:
        note_effect(state, state.undoing, "", "").repeated = True


def _undoing_node(effect: Effect) -> Node:
    """An undo is an effect of its own, so the rules for retries and unknown outcomes hold."""
    node = _apart(effect.task.node)
    node.plan.on_failure, node.plan.review = ON_FAILURE_ASK, ""
    return replace(
        node,
        output_schema=ANY,
        min_confidence=0,
        effects=True,
        idempotent=effect.tool.idempotent,
        approval=False,
        verified=False,
        cache=False,
        reviewers=[],
    )


def undo_ended(state: RunState, undo: TaskState) -> None:
    """Nothing that rests on the effect may be replayed, in its task or in those that called it."""
    effect, state.undoing = undo.step, None
    assert isinstance(effect, Effect)
    task = effect.task
    if undo.phase is Phase.DONE:
        effect.finished = effect.undone = True
        state.earlier_effects.append(effect)
        if task.steps and task.steps.get(effect.key) is effect:
            del task.steps[effect.key]
    elif undo.effect(""):
        effect.maybe_undone, effect.finished, effect.cleared = True, False, False
        effect.first_attempt = task.attempts + 1  # no late result speaks for it now
    else:
        return
    if task.undone is None:
        task.undone = {}
    task.undone[effect.key] = task.undone.get(effect.key, 0) + 1
    task.approved -= {effect.key}
    step: Step | None = effect
    while step:
        task = step.task
        task.undone_from = min(task.undone_from or step.order, step.order)
        for outer in enclosing(step):
            if task.steps and not isinstance(outer, Effect):
                del task.steps[outer.key]
        step = task.step if task.role is Role.SUBTASK and task.phase is Phase.DONE else None


def reopen(state: RunState, task: TaskState, event: Event) -> None:
    """An ended task runs again, with the steps that still hold."""
    transitions.renew_tries(task)
    task.error = task.output = None
    task.ended_at, task.has_read = 0, bool(task.steps)
    try_failed_again(state, task)
    transitions.make_pending(state, task, event)


def try_failed_again(state: RunState, task: TaskState) -> None:
    """A person wants another try, so no failure is replayed, nor what followed an undone effect."""
    if not task.steps:
        return
    unsound_from = task.undone_from and max(task.undone_from, _last_action(task))
    for step in list(task.steps.values()):
        if isinstance(step, Effect):
            step.queued = False
        elif isinstance(step, Wait) and (child := step.subtask):
            if child.phase in (Phase.FAILED, Phase.CANCELLED) or child.undone_from:
                step.finished, step.again = False, True
        elif (
            step.error
            or (unsound_from and step.order > unsound_from)
            or (step.kind == task_pb2.STEP_KIND_APPROVAL and step.finished)
        ):
            del task.steps[step.key]
        elif isinstance(step, Wait):
            _set_timer(state, step)
    if task.undone_from:
        forget_observations(task)
    task.undone_from = 0


def _last_action(task: TaskState) -> int:
    """When the last step began that changed something outside, or that is about to."""
    return max(
        (s.order for s in (task.steps or {}).values() if s.has_acted or s.will_act), default=0
    )


def forget_observations(task: TaskState) -> None:
    """After an error or a rejection, what no effect rests on is done afresh."""
    if task.steps:
        last = _last_action(task)
        task.steps = {
            key: step
            for key, step in task.steps.items()
            if not (step.kind in _OBSERVATIONS and step.order > last)
            and not (step.kind == task_pb2.STEP_KIND_EFFECT and step.error)
        }


def forget_locked(task: TaskState) -> None:
    """Others may have changed what was read under a lost lock, and all that was made of it."""
    if not task.steps or not any(step.locked for step in task.steps.values()):
        return
    last, lost = _last_action(task), False
    for step in list(task.steps.values()):
        if step.kind in _OBSERVATIONS and step.order > last and (lost := lost or step.locked):
            del task.steps[step.key]


FOLDS: dict[str, Callable[[RunState, TaskState, Event], None]] = {
    "steps_recorded": _steps_recorded,
    "effect_started": _effect_started,
    "effect_ended": _effect_ended,
    "wait_started": _wait_started,
    "subtask_started": _subtask_started,
    "wait_ended": _wait_ended,
    "task_suspended": _suspended,
    "task_resumed": _resumed,
    "undo_started": _undo_started,
}
