"""`apply` folds one journaled event into a run's state, and decides nothing."""

from collections.abc import Callable, Iterable

from agency.v1 import run_pb2, values_pb2, verifier_pb2
from agency.v1.values_pb2 import Error, Meta
from agency_services.orchestrator.core.graph import Node, compile_graph
from agency_services.orchestrator.core.state import (
    APPROVE,
    ENDED,
    HAPPENED,
    RETRY,
    RUN_AGAIN,
    Effect,
    Phase,
    RunState,
    Spending,
    TaskState,
)
from agency_services.orchestrator.v1 import events_pb2 as ev
from agency_services.orchestrator.v1.events_pb2 import Event, Output

_KEPT_FEEDBACK = 5


def begin(event: Event) -> RunState:
    """The state after a run's first event."""
    started = event.run_started
    graph = compile_graph(program := started.program)
    tasks = {task_id: TaskState(task_id, node) for task_id, node in graph.nodes.items()}
    state = RunState(
        started,
        [(event.at_ms, program)],
        started.bound_inputs,
        started.incarnation,
        graph,
        tasks,
        len(tasks),
        updated_at=event.at_ms,
    )
    _count(state, event.overhead)
    state.budget_settled.CopyFrom(state.usage)  # planning came before any reservation
    for task in tasks.values():
        task.unmet = len(task.node.needs)
        if not task.unmet:
            _make_pending(state, task, event)
    return state


def replay(events: Iterable[Event]) -> RunState:
    events = iter(events)
    state = begin(next(events))
    for event in events:
        apply(state, event)
    return state


def apply(state: RunState, event: Event) -> None:
    state.cursor += 1
    state.updated_at = event.at_ms
    kind = event.WhichOneof("kind") or ""
    if fold := _TASK_FOLDS.get(kind):
        fold(state, state.tasks[event.task_id], event)
    else:
        _RUN_FOLDS[kind](state, event)
    if event.HasField("overhead"):
        _count(state, event.overhead)


def _count(state: RunState, meta: Meta) -> None:
    if tokens := meta.prompt_tokens + meta.completion_tokens:
        state.usage.tokens += tokens
        state.usage.cost += meta.cost


def _move(state: RunState, task: TaskState, phase: Phase) -> None:
    if (opened := task.request) and phase is not Phase.BLOCKED:
        del state.waiting[opened.request.request_id]
        state.awaiting_agents -= opened.request.kind == run_pb2.REQUEST_KIND_AGENT
        task.request = None
    task.phase = phase
    if phase is Phase.PENDING:
        busy = not task.unmet
    elif phase is Phase.BLOCKED:
        busy = bool(task.request and task.request.ask_at_ms)
    else:
        busy = phase is Phase.RUNNING or phase is Phase.VERIFYING or phase is Phase.REPLANNING
    state.busy += busy - task.busy
    task.busy = busy


def _make_pending(state: RunState, task: TaskState, event: Event, retry_at: int = 0) -> None:
    task.retry_at, task.ready_at = retry_at, max(event.at_ms, retry_at)
    _move(state, task, Phase.PENDING)


def _end(state: RunState, task: TaskState, phase: Phase, event: Event) -> None:
    _move(state, task, phase)
    task.ended_at = event.at_ms
    if task.parent is not None:
        task.parent.open_items -= task.index >= 0
        return
    state.open_tasks -= 1
    if phase is Phase.DONE or phase is Phase.SKIPPED:
        for task_id in task.node.dependants:
            dependant = state.tasks[task_id]
            dependant.unmet -= 1
            if not dependant.unmet:
                _make_pending(state, dependant, event)


def _add_child(
    state: RunState, parent: TaskState, task_id: str, node: Node, event: Event
) -> TaskState:
    """A child that runs again keeps counting its attempts, whose ids must never repeat."""
    child = TaskState(task_id, node)
    child.parent, child.generation = parent, parent.generation
    if earlier := state.tasks.get(task_id):
        child.attempts = child.first_attempt = earlier.attempts
        child.answers = earlier.answers
    state.tasks[task_id] = child
    _make_pending(state, child, event)
    return child


def _expanded(state: RunState, task: TaskState, event: Event) -> None:
    task.items, task.open_items = [], event.task_expanded.items
    for index in range(task.open_items):
        task.items.append(item := _add_child(state, task, f"{task.id}[{index}]", task.node, event))
        item.index = index
    task.first_started_at = event.at_ms
    _move(state, task, Phase.EXPANDED)


def _note_effect(task: TaskState, key: str, tool: str) -> None:
    if task.effects is None:
        task.effects = {}
    if effect := task.effects.get(key):
        effect.attempt, effect.repeated, effect.cleared = task.attempts, True, False
    else:
        task.effects[key] = Effect(task.id, tool, task.generation, task.attempts)


def _had_no_effect(task: TaskState, key: str) -> None:
    if task.effects and (effect := task.effects.get(key)):
        if effect.repeated or effect.happened:
            effect.cleared = True
        else:
            del task.effects[key]


def _had_effect(task: TaskState, key: str) -> None:
    if task.effects and (effect := task.effects.get(key)):
        effect.happened = True


def _attempt_started(state: RunState, task: TaskState, event: Event) -> None:
    task.attempts += 1
    task.placement, task.proposed, task.started_at = event.attempt_started, None, event.at_ms
    task.first_started_at = task.first_started_at or event.at_ms
    if task.node.effects:
        _note_effect(task, "", "")
    _move(state, task, Phase.RUNNING)


def _give_feedback(task: TaskState, message: str) -> None:
    task.feedback = (*task.feedback, message)[-_KEPT_FEEDBACK:]


def _attempt_failed(state: RunState, task: TaskState, event: Event) -> None:
    failed = event.attempt_failed
    task.error, task.spent = failed.error, (*task.spent, failed.meta)
    _count(state, failed.meta)
    if failed.error.code == values_pb2.ERROR_CODE_LOST:
        task.deaths += 1
    elif failed.error.code != values_pb2.ERROR_CODE_UNAVAILABLE:
        task.failures += 1
        _give_feedback(task, failed.error.message)
    if failed.error.nothing_happened:
        _had_no_effect(task, "")
    _make_pending(state, task, event, failed.retry_at_ms)


def _proposed(state: RunState, task: TaskState, event: Event) -> None:
    task.proposed, task.checks = event.output_proposed, ()
    _count(state, task.proposed.meta)
    _had_effect(task, "")
    _move(state, task, Phase.VERIFYING)


def _verified(state: RunState, task: TaskState, event: Event) -> None:
    task.checks += tuple(event.output_verified.checks)


def _review_started(state: RunState, task: TaskState, event: Event) -> None:
    assert task.node.reviewer
    task.review = _add_child(state, task, f"{task.id}:review", task.node.reviewer, event)
    _move(state, task, Phase.REVIEWING)


def _rejected(state: RunState, task: TaskState, event: Event) -> None:
    rejected = event.output_rejected
    failed = [c for c in rejected.checks if c.outcome == verifier_pb2.CHECK_OUTCOME_FAILED]
    message = " ".join(check.detail for check in failed)
    cause = rejected.cause
    by_judgement = cause in (ev.REJECTION_CAUSE_REVIEWER, ev.REJECTION_CAUSE_PERSON)
    code = values_pb2.ERROR_CODE_REJECTED if by_judgement else values_pb2.ERROR_CODE_OUTPUT
    task.error = Error(code=code, message=message, retryable=cause != ev.REJECTION_CAUSE_NO_VERDICT)
    task.checks += tuple(rejected.checks)
    task.likenesses += (rejected.likeness,)
    task.rejections += cause == ev.REJECTION_CAUSE_REVIEWER
    task.failures += not by_judgement
    if task.proposed:
        task.spent += (task.proposed.meta,)
    if cause == ev.REJECTION_CAUSE_MISFIT:
        task.proposed = None
    _give_feedback(task, message)
    _make_pending(state, task, event, rejected.retry_at_ms)


def _done(state: RunState, task: TaskState, event: Event) -> None:
    done = event.task_done
    output = task.proposed
    if done.HasField("output"):
        _count(state, (output := done.output).meta)
    task.output = output
    task.error = task.cache = None
    if output and output.deliverables:
        state.delivers = True
    if task.effects:
        _had_effect(task, "")
    _end(state, task, Phase.DONE, event)


def _failed(state: RunState, task: TaskState, event: Event) -> None:
    task.error = event.task_failed
    if task.parent and task.index >= 0:
        task.parent.failed_item = task
    _end(state, task, Phase.FAILED, event)


def _skipped(state: RunState, task: TaskState, event: Event) -> None:
    skipped = event.task_skipped
    task.skip_reason = skipped.reason
    task.error = skipped.error if skipped.HasField("error") else None
    _end(state, task, Phase.SKIPPED, event)


def _request_opened(state: RunState, task: TaskState, event: Event) -> None:
    opened = event.request_opened
    if task.phase is Phase.RUNNING:
        task.spent += (opened.meta,)
        _count(state, opened.meta)
    if opened.HasField("error"):
        task.error = opened.error
    task.request = opened
    state.opened_requests += 1
    state.awaiting_agents += opened.request.kind == run_pb2.REQUEST_KIND_AGENT
    state.waiting[opened.request.request_id] = task
    _move(state, task, Phase.BLOCKED)


def _request_settled(state: RunState, task: TaskState, event: Event) -> None:
    opened, settled = task.request, event.request_settled
    assert opened
    kind, answer = opened.request.kind, settled.answer
    if kind != run_pb2.REQUEST_KIND_AGENT or answer:
        state.settled[settled.request_id] = opened, settled
    if kind == run_pb2.REQUEST_KIND_QUESTION:
        task.answers = (task.answers or {}) | {opened.key: answer}
    elif kind == run_pb2.REQUEST_KIND_APPROVAL and answer == APPROVE:
        task.approved |= {opened.key}
    elif kind == run_pb2.REQUEST_KIND_EFFECT and task.effects:
        task.effects[opened.key].happened |= answer == HAPPENED
        task.effects[opened.key].cleared = answer == RUN_AGAIN
    elif kind == run_pb2.REQUEST_KIND_FAILURE and answer == RETRY:
        _renew_tries(task)
    _make_pending(state, task, event)


def _renew_tries(task: TaskState) -> None:
    task.failures = task.deaths = task.rejections = 0
    task.likenesses = ()


def _effect_started(state: RunState, task: TaskState, event: Event) -> None:
    _note_effect(task, event.effect_started.key, event.effect_started.tool)


def _effect_ended(state: RunState, task: TaskState, event: Event) -> None:
    ended = event.effect_ended
    if not ended.happened:
        _had_no_effect(task, ended.key)
    elif task.effects and (effect := task.effects.get(ended.key)):
        effect.happened, effect.output = True, ended.output


def _approval_applied(state: RunState, task: TaskState, event: Event) -> None:
    task.approved |= {""}


def _replan_wanted(state: RunState, task: TaskState, event: Event) -> None:
    task.error = event.replan_wanted
    _move(state, task, Phase.REPLANNING)


def _plan_replaced(state: RunState, failed: TaskState, event: Event) -> None:
    replaced, tasks = event.plan_replaced, state.tasks
    graph = compile_graph(replaced.program)
    for task_id in state.graph.nodes:
        if task_id not in graph.nodes:
            state.replaced.append(task := tasks[task_id])
            _end(state, task, Phase.FAILED if task is failed else Phase.CANCELLED, event)
    had_effect = failed.repeats_effect or any(
        t.outside_effects for t in [failed, *(failed.items or ())]
    )
    added = [TaskState(key, node) for key, node in graph.nodes.items() if key not in tasks]
    for task_id in graph.nodes.keys() & tasks.keys():
        for part in [tasks[task_id], *(tasks[task_id].items or ())]:
            part.node = graph.nodes[task_id]
    for task_id, outline in replaced.outlines.items():
        outlined = Output()
        outlined.CopyFrom(tasks[task_id].output or outlined)
        outlined.outline, tasks[task_id].output = outline, outlined
    state.graph, state.open_tasks = graph, state.open_tasks + len(added)
    state.plans.append((event.at_ms, replaced.program))
    state.bound_inputs = {**state.bound_inputs, **replaced.bound_inputs}
    tasks.update((task.id, task) for task in added)
    for task in added:
        task.repeats_effect = had_effect and task.node.changes_things
        task.unmet = sum(tasks[needed].phase not in ENDED for needed in task.node.needs)
        _make_pending(state, task, event)


def _budget_reserved(state: RunState, event: Event) -> None:
    reserved, task = event.budget_reserved, state.tasks.get(event.task_id)
    spending = Spending(reserved.usage, event.task_id, task.attempts if task else 0, event.at_ms)
    state.budget_reserved[reserved.call_id] = spending


def _budget_settled(state: RunState, event: Event) -> None:
    settled = event.budget_settled
    state.budget_reserved.pop(settled.call_id, None)
    state.settled_calls.add(settled.call_id)
    state.budget_settled.tokens += settled.usage.tokens
    state.budget_settled.cost += settled.usage.cost


def _journal_restored(state: RunState, event: Event) -> None:
    state.incarnation = event.journal_restored.incarnation
    for task in state.tasks.values():
        finished = task.phase in (Phase.DONE, Phase.SKIPPED) or task in state.replaced
        if task.node.risky and task.items is None and not finished:
            _note_effect(task, "", "")
            assert task.effects
            task.effects[""].repeated = True


def _run_ended(state: RunState, event: Event) -> None:
    state.ended = event.run_ended
    if state.open_tasks or state.busy or state.waiting or state.ended.HasField("error"):
        for task in state.tasks.values():
            if task.phase not in ENDED:
                _end(state, task, Phase.CANCELLED, event)


def _run_retried(state: RunState, event: Event) -> None:
    state.ended = None
    state.retry_ids.add(event.run_retried.request_id)
    for task_id in event.run_retried.redo:
        _start_afresh(state, state.tasks[task_id])
    planned = [state.tasks[task_id] for task_id in state.graph.nodes]
    unfinished = [task for task in planned if task.phase in (Phase.FAILED, Phase.CANCELLED)]
    waited_for = {task.id for task in unfinished}
    state.open_tasks = len(unfinished)
    for task in unfinished:
        task.unmet = len(task.node.needs & waited_for)
        again = [i for i in task.items or () if i.phase in (Phase.FAILED, Phase.CANCELLED)]
        for each in [task, *again]:
            _renew_tries(each)
            each.error, each.ended_at = None, 0
            _make_pending(state, each, event)
        task.failed_item = None
        if task.items is not None:
            task.open_items = len(again)
            _move(state, task, Phase.EXPANDED)


def _start_afresh(state: RunState, old: TaskState) -> None:
    """Its input may differ now, so it gets a new idempotency key and keeps no approval."""
    task = state.tasks[old.id] = TaskState(old.id, old.node)
    task.attempts = task.first_attempt = old.attempts
    task.generation, task.answers, task.phase = old.generation + 1, old.answers, Phase.CANCELLED
    task.repeats_effect = old.repeats_effect
    for part in [old, *(old.items or ())]:
        state.earlier_effects += part.outside_effects
        task.repeats_effect |= bool(part.outside_effects)
        part.effects = part.output = None


_TASK_FOLDS: dict[str, Callable[[RunState, TaskState, Event], None]] = {
    "task_expanded": _expanded,
    "attempt_started": _attempt_started,
    "attempt_failed": _attempt_failed,
    "output_proposed": _proposed,
    "output_verified": _verified,
    "review_started": _review_started,
    "output_rejected": _rejected,
    "task_done": _done,
    "task_failed": _failed,
    "task_skipped": _skipped,
    "request_opened": _request_opened,
    "request_settled": _request_settled,
    "effect_started": _effect_started,
    "effect_ended": _effect_ended,
    "approval_applied": _approval_applied,
    "text_streamed": lambda state, task, event: None,  # only watchers have a use for it
    "replan_wanted": _replan_wanted,
    "plan_replaced": _plan_replaced,
}
_RUN_FOLDS: dict[str, Callable[[RunState, Event], None]] = {
    "budget_reserved": _budget_reserved,
    "budget_settled": _budget_settled,
    "journal_restored": _journal_restored,
    "run_ended": _run_ended,
    "run_retried": _run_retried,
}
