"""`apply` folds one journaled event into a run's state, and decides nothing."""

from collections.abc import Callable, Iterable

from agency.v1 import run_pb2, values_pb2, verifier_pb2
from agency.v1.values_pb2 import Error
from agency_services.orchestrator.core.graph import compile_graph
from agency_services.orchestrator.core.state import (
    ACCEPT,
    APPROVE,
    ENDED,
    HAPPENED,
    RETRY,
    RUN_AGAIN,
    UNDO,
    USE_OLD,
    Phase,
    Role,
    RunState,
    Spending,
    TaskState,
    deliveries,
    has_acted,
    subtree,
)
from agency_services.orchestrator.core.steps import folds as steps
from agency_services.orchestrator.core.transitions import (
    add_child,
    count,
    end,
    go_on,
    make_pending,
    move,
    renew_tries,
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
    count(state, event.overhead)
    state.budget_settled.CopyFrom(state.usage)  # planning came before any reservation
    for task in tasks.values():
        task.unmet = len(task.node.needs)
        if not task.unmet:
            make_pending(state, task, event)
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
        fold(state, task := state.tasks[event.task_id], event)
        if task is state.undoing and task.phase in ENDED:
            steps.undo_ended(state, task)
    else:
        _RUN_FOLDS[kind](state, event)
    if event.HasField("overhead"):
        count(state, event.overhead)


def _expanded(state: RunState, task: TaskState, event: Event) -> None:
    task.items, task.open_items = [], event.task_expanded.items
    for index in range(task.open_items):
        item = add_child(state, task, Role.ITEM, f"{task.id}[{index}]", task.node, event)
        item.index = index
        task.items.append(item)
    task.first_started_at = event.at_ms
    move(state, task, Phase.EXPANDED)


def _attempt_started(state: RunState, task: TaskState, event: Event) -> None:
    task.attempts += 1
    task.placement, task.proposed, task.started_at = event.attempt_started, None, event.at_ms
    task.first_started_at = task.first_started_at or event.at_ms
    task.has_read, task.ended_waits = True, None
    if task.metered:
        task.spent, task.metered = (*task.spent, task.metered), None
    if task.node.effects:
        steps.note_effect(state, task, "", "")
    move(state, task, Phase.RUNNING)


def _give_feedback(task: TaskState, message: str) -> None:
    task.feedback = (*task.feedback, message)[-_KEPT_FEEDBACK:]


def _attempt_failed(state: RunState, task: TaskState, event: Event) -> None:
    failed = event.attempt_failed
    task.error, task.spent = failed.error, (*task.spent, failed.meta)
    count(state, failed.meta)
    if failed.error.nothing_happened:
        steps.had_no_effect(task, "")
    if failed.error.code in (values_pb2.ERROR_CODE_LOST, values_pb2.ERROR_CODE_UNAVAILABLE):
        task.deaths += failed.error.code == values_pb2.ERROR_CODE_LOST
        steps.forget_locked(task)
    else:
        task.failures += 1
        _give_feedback(task, failed.error.message)
        steps.forget_observations(task)
    make_pending(state, task, event, failed.retry_at_ms)


def _proposed(state: RunState, task: TaskState, event: Event) -> None:
    task.proposed, task.checks = event.output_proposed, ()
    count(state, task.proposed.meta)
    steps.had_effect(task, "")
    move(state, task, Phase.VERIFYING)


def _verified(state: RunState, task: TaskState, event: Event) -> None:
    task.checks += tuple(event.output_verified.checks)


def _review_started(state: RunState, task: TaskState, event: Event) -> None:
    index = event.review_started.index
    task_id = f"{task.id}:review" + f"-{index + 1}" * bool(index)
    review = add_child(state, task, Role.REVIEW, task_id, task.node.reviewers[index], event)
    task.reviews = (*task.reviews[:index], review)
    move(state, task, Phase.REVIEWING)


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
    task.rejected = task.proposed or task.rejected
    _give_feedback(task, message)
    steps.forget_observations(task)
    make_pending(state, task, event, rejected.retry_at_ms)


def _done(state: RunState, task: TaskState, event: Event) -> None:
    done = event.task_done
    output = task.proposed
    if done.HasField("output"):
        count(state, (output := done.output).meta)
    task.output = output
    task.error = task.cache = None
    if output and output.deliverables:
        state.delivers = True
    if task.steps:
        steps.had_effect(task, "")
    end(state, task, Phase.DONE, event)


def _failed(state: RunState, task: TaskState, event: Event) -> None:
    task.error = event.task_failed
    if task.parent and task.index >= 0:
        task.parent.failed_item = task
    end(state, task, Phase.FAILED, event)


def _skipped(state: RunState, task: TaskState, event: Event) -> None:
    skipped = event.task_skipped
    task.skip_reason = skipped.reason
    task.error = skipped.error if skipped.HasField("error") else None
    end(state, task, Phase.SKIPPED, event)


def _cancelled(state: RunState, task: TaskState, event: Event) -> None:
    end(state, task, Phase.CANCELLED, event)


def _request_opened(state: RunState, task: TaskState, event: Event) -> None:
    opened = event.request_opened
    if task.phase is Phase.RUNNING:
        task.spent += (opened.meta,)
        count(state, opened.meta)
    if opened.HasField("error"):
        task.error = opened.error
    if wait := task.wait(opened.step):
        wait.request_id = opened.request.request_id
        state.settled.pop(wait.request_id, None)
    task.request = opened
    state.opened_requests += 1
    state.awaiting_agents += opened.request.kind == run_pb2.REQUEST_KIND_AGENT
    state.waiting[opened.request.request_id] = task
    move(state, task, Phase.BLOCKED)


def _request_settled(state: RunState, task: TaskState, event: Event) -> None:
    opened, settled = task.request, event.request_settled
    assert opened
    kind, answer = opened.request.kind, settled.answer
    if kind != run_pb2.REQUEST_KIND_AGENT or answer:
        state.settled[settled.request_id] = opened, settled
    steps.take_decision(state, task, opened, settled)
    if kind == run_pb2.REQUEST_KIND_APPROVAL and answer == APPROVE:
        task.approved |= {opened.key}
    elif kind == run_pb2.REQUEST_KIND_EFFECT and (effect := task.effect(opened.key)):
        effect.finished |= answer == HAPPENED
        effect.cleared = answer == RUN_AGAIN
        if effect.cleared:
            steps.require_new_approval(task, opened.key)
    elif kind == run_pb2.REQUEST_KIND_UNDO and answer == UNDO and task.step:
        task.step.finished = True
    elif kind == run_pb2.REQUEST_KIND_FAILURE and answer == RETRY:
        renew_tries(task)
        steps.try_failed_again(state, task)
    elif kind == run_pb2.REQUEST_KIND_REVIEW:
        task.overruled = answer == ACCEPT
        renew_tries(task)
    elif kind == run_pb2.REQUEST_KIND_STALE and answer == USE_OLD:
        task.accepted_stale |= {opened.key}
    go_on(state, task, event)


def _approval_applied(state: RunState, task: TaskState, event: Event) -> None:
    task.approved |= {""}


def _replan_wanted(state: RunState, task: TaskState, event: Event) -> None:
    task.error = event.replan_wanted
    move(state, task, Phase.REPLANNING)


def _plan_replaced(state: RunState, failed: TaskState, event: Event) -> None:
    replaced, tasks = event.plan_replaced, state.tasks
    graph = compile_graph(replaced.program)
    for task_id in state.graph.nodes:
        if task_id not in graph.nodes:
            state.replaced.append(task := tasks[task_id])
            end(state, task, Phase.FAILED if task is failed else Phase.CANCELLED, event)
    had_effect = failed.repeats_effect or any(map(has_acted, [failed, *(failed.items or ())]))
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
        make_pending(state, task, event)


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
        steps.doubt_after_restore(state, task, finished)


def _answer_given(state: RunState, event: Event) -> None:
    state.answers[event.answer_given.key] = event.answer_given.answer


def _run_ending(state: RunState, event: Event) -> None:
    state.ending = event.run_ending
    _cancel_unfinished(state, event)


def _run_ended(state: RunState, event: Event) -> None:
    state.ended, state.ending = event.run_ended, None
    if state.open_tasks or state.busy or state.waiting or state.ended.HasField("error"):
        _cancel_unfinished(state, event)


def _cancel_unfinished(state: RunState, event: Event) -> None:
    for task in state.tasks.values():
        if task.phase not in ENDED and task is not state.undoing:
            end(state, task, Phase.CANCELLED, event)


def _run_retried(state: RunState, event: Event) -> None:
    state.earlier_files = deliveries(state)
    state.ended, state.retried_at = None, len(state.earlier_effects)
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
            steps.reopen(state, each, event)
        task.failed_item = None
        if task.items is not None:
            task.open_items = len(again)
            move(state, task, Phase.EXPANDED)


def _start_afresh(state: RunState, old: TaskState) -> None:
    """Its input may differ now, so it gets a new idempotency key and keeps no approval."""
    task = state.tasks[old.id] = TaskState(old.id, old.node)
    task.succeed(old)
    task.generation, task.phase = old.generation + 1, Phase.CANCELLED
    task.repeats_effect = old.repeats_effect
    for part in [each for item in [old, *(old.items or ())] for each in subtree(item)]:
        acted = [effect for effect in part.effects if effect.has_acted]
        state.earlier_effects += acted
        task.repeats_effect |= bool(acted)
        part.keep_only_answers()
        part.output = None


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
    "task_cancelled": _cancelled,
    "approval_applied": _approval_applied,
    "text_streamed": lambda state, task, event: None,  # only watchers have a use for it
    "replan_wanted": _replan_wanted,
    "plan_replaced": _plan_replaced,
    **steps.FOLDS,
}
_RUN_FOLDS: dict[str, Callable[[RunState, Event], None]] = {
    "budget_reserved": _budget_reserved,
    "budget_settled": _budget_settled,
    "journal_restored": _journal_restored,
    "answer_given": _answer_given,
    "run_ending": _run_ending,
    "run_ended": _run_ended,
    "run_retried": _run_retried,
}
