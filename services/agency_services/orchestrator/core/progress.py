"""The scheduler's rules for moving a task on: when it starts, and what follows its end."""

from collections.abc import Sequence
from typing import Any

from agency._contracts import limits
from agency.v1 import plan_pb2, run_pb2, values_pb2, verifier_pb2
from agency.v1.task_pb2 import STEP_KIND_QUESTION
from agency.v1.values_pb2 import Error
from agency.v1.verifier_pb2 import Check
from agency_services.orchestrator.core import approvals, conditions, values
from agency_services.orchestrator.core import state as st
from agency_services.orchestrator.core.keys import stale_keys
from agency_services.orchestrator.core.signals import (
    Enqueue,
    Remember,
    Replan,
    Stop,
    Verify,
    VerifyRun,
    WakeAt,
)
from agency_services.orchestrator.core.state import ENDED, Effect, Phase, Role, RunState, TaskState
from agency_services.orchestrator.core.steps import subtasks
from agency_services.orchestrator.core.turn import Turn
from agency_services.orchestrator.v1 import events_pb2 as ev

_CROWDED_MS = 500


def advance(turn: Turn, task: TaskState) -> None:
    """Take a pending task as far as it can go. Doing so twice only repeats a command."""
    if task.phase is not Phase.PENDING or task.unmet:
        return
    state, node = turn.state, task.node
    planned = task.parent is None
    if planned and (reason := conditions.reason_to_skip(state, task)):
        skip(turn, task, reason)
    elif isinstance(task.step, Effect) and not task.step.finished:
        _ask_about_undo(turn, task, task.step)
    elif task.steps and (doubt := doubtful_effect(task)):
        _ask_about_effect(turn, task, doubt)
    elif node.spec.reads and (key := stale_keys.stale_key(state, task, turn.now)):
        stale_keys.ask(turn, task, key)
    elif _awaits_approval(state, task):
        _seek_approval(turn, task)
    elif planned and node.each and turn.crowded:
        turn.commands.append(WakeAt(task, turn.now + _CROWDED_MS))
    elif planned and node.each:
        _expand(turn, task)
    elif task.retry_at > turn.now:
        turn.commands.append(WakeAt(task, task.retry_at))
    else:
        turn.commands.append(Enqueue(task))


def can_start(state: RunState, task: TaskState, now: int) -> bool:
    """Whether an enqueued task is still due. One left over from before a reset is not."""
    due = task.phase is Phase.PENDING and not task.unmet and task.retry_at <= now
    if not due or state.tasks[task.id] is not task:
        return False
    if task.node.spec.reads and stale_keys.stale_key(state, task, now):
        return False
    return not (task.steps and doubtful_effect(task))


def _awaits_approval(state: RunState, task: TaskState) -> bool:
    if not approvals.needs_approval(state, task):
        return False
    if task.role is Role.PLANNED:
        return not conditions.skips_every_item(state, task)
    return task.role is Role.SUBTASK or task.repeats_effect


def _seek_approval(turn: Turn, task: TaskState) -> None:
    if standing := approvals.standing_approval(turn.state, task):
        turn.emit(task, approval_applied=standing)
        turn.unsettled.append(task)
        return
    again = " again" if task.repeats_effect else ""
    question = f'May task "{task.id}" run {task.node.spec.capability}{again} with this input?'
    shown = conditions.arguments_to_approve if task.role is Role.PLANNED else values.arguments
    kind, content = run_pb2.REQUEST_KIND_APPROVAL, shown(turn.state, task)
    turn.block(task, kind, question, [st.APPROVE, st.REJECT], content=content)


def doubtful_effect(task: TaskState) -> Effect | None:
    """An effect that another attempt could repeat, so that a person must decide first."""
    doubtful = []
    for effect in task.effects:
        if effect.key:
            unsafe = effect.maybe_undone or (effect.tool.effects and not effect.tool.idempotent)
            risky = unsafe and not effect.finished
        else:
            risky = not (task.node.effects and task.node.idempotent)
        if risky and not effect.cleared:
            doubtful.append(effect)
    return max(doubtful, key=lambda effect: effect.key, default=None)


def _ask_about_effect(turn: Turn, task: TaskState, effect: Effect) -> None:
    what = f"The tool {effect.name} in task" if effect.key else "Task"
    if isinstance(task.step, Effect) and not effect.key:
        what = f"The undo of {task.step.name} in task"
    outcome = "had its effect, but failed" if effect.finished else "may have had its effect"
    cause = (
        ""
        if effect.key or not (task.ended_waits or task.approved - {""})
        else " before it had to wait"
    )
    cause = f" ({task.error.message})" if task.error else cause
    if effect.maybe_undone:
        outcome, cause = "had its effect, which may have been undone since", ""
    question = f'{what} "{task.id}" {outcome}{cause}. Is it done, should it run again, or fail?'
    options = [st.HAPPENED, st.RUN_AGAIN, st.FAIL]
    turn.block(task, run_pb2.REQUEST_KIND_EFFECT, question, options, key=effect.key)


def _ask_about_undo(turn: Turn, task: TaskState, effect: Effect) -> None:
    if effect.task.effect(effect.key) is not effect:
        skip(turn, task, f"The call of {effect.name} turned out to have had no effect.")
        return
    assert effect.arguments
    question = (
        f'The tool {effect.name} in task "{effect.task.id}" may have had its effect, with these '
        "arguments. Undo it, or skip that because it did not happen?"
    )
    kind, content = run_pb2.REQUEST_KIND_UNDO, values.from_value(effect.arguments)
    turn.block(task, kind, question, [st.UNDO, st.SKIP], content=content)


def _expand(turn: Turn, task: TaskState) -> None:
    columns = values.columns(turn.state, task)
    tested = conditions.item_lengths(turn.state, task)
    lengths = {len(column) for column in columns.values() if column is not None}
    lengths.update(tested.values())
    walked = dict.fromkeys([*(slot.sources[0].text for slot in task.node.each), *tested])
    sources = " and ".join(walked)
    if None in columns.values():
        problem = f"for_each needs a list, and {sources} gave something else. Wire a list."
    elif len(lengths) > 1:
        problem = f"for_each walks {sources} together, but they differ in length."
    elif max(lengths) > limits.FAN_OUT:
        problem = f"{sources} is past the limit of {limits.FAN_OUT:,} items. Batch them."
    else:
        turn.emit(task, task_expanded=ev.TaskExpanded(items=max(lengths)))
        skipped = conditions.items_to_skip(turn.state, task)
        for item in task.items or ():
            if reason := skipped.get(item.index):
                skip(turn, item, reason)
            else:
                turn.unsettled.append(item)
        close_if_complete(turn, task)
        return
    give_up(turn, task, Error(code=values_pb2.ERROR_CODE_INPUT, message=problem))


def close_if_complete(turn: Turn, task: TaskState) -> None:
    if task.phase is not Phase.EXPANDED or task.open_items:
        return
    if (failed := task.failed_item) and failed.error:  # only a replan waits for the other items
        give_up(turn, task, failed.error)
    else:
        finish(turn, task)


def take_output(turn: Turn, task: TaskState, output: ev.Output, misfit: str = "") -> None:
    node, meta = task.node, output.meta
    verified = node.verified or (meta.model and task.role is not Role.UNDO)
    made_up = meta.model and turn.state.started.facts.dry_run
    if not misfit and (made_up or not (verified or node.reviewers or _doubts(task, output))):
        finish(turn, task, output)
        return
    turn.emit(task, output_proposed=output)
    if misfit:
        reject(turn, task, [failed_check("schema", misfit)], ev.REJECTION_CAUSE_MISFIT)
    elif verified:
        turn.commands.append(Verify(task, task.attempts))
    else:
        judge(turn, task)


def _doubts(task: TaskState, output: ev.Output) -> bool:
    meta = output.meta
    return meta.HasField("confidence") and not meta.confidence >= task.node.min_confidence


def judge(turn: Turn, task: TaskState) -> None:
    """The proposed output has passed the verifier. Its reviewer, or a person, may be next."""
    assert task.proposed
    if task.node.reviewers:
        _start_review(turn, task, 0)
    elif _doubts(task, task.proposed):
        question = (
            f'Task "{task.id}" has a confidence of {task.proposed.meta.confidence:g}, below its '
            f"least of {task.node.min_confidence:g}. Is this output good enough?"
        )
        kind, options = run_pb2.REQUEST_KIND_CONFIDENCE, [st.ACCEPT, st.RETRY, st.FAIL]
        turn.block(task, kind, question, options, content=values.part_of(task.proposed))
    else:
        finish(turn, task)


def _start_review(turn: Turn, author: TaskState, index: int) -> None:
    turn.emit(author, review_started=ev.ReviewStarted(index=index))
    turn.unsettled.append(author.reviews[-1])


def failed_check(name: str, detail: str) -> Check:
    return Check(name=name, outcome=verifier_pb2.CHECK_OUTCOME_FAILED, detail=detail)


def reject(
    turn: Turn, task: TaskState, checks: Sequence[Check], cause: ev.RejectionCause.ValueType
) -> None:
    assert task.proposed
    likeness, limit = values.likeness(task.proposed), turn.state.started
    turn.emit(
        task, output_rejected=ev.OutputRejected(checks=checks, likeness=likeness, cause=cause)
    )
    assert task.error
    if task.likenesses.count(likeness) >= limit.repeated_outputs:
        guard, why = "repeated_output", f"the same output {limit.repeated_outputs} times"
    elif task.rejections >= (task.node.spec.review_rounds or limit.review_rounds):
        guard, why = "review_rounds", f"an output that failed review {task.rejections} times"
    else:
        try_again(turn, task)
        return
    message = f"{task.node.spec.name} gave {why}, and it was rejected: {task.error.message}"
    if task.node.spec.ask_after_review and cause == ev.REJECTION_CAUSE_REVIEWER:
        question = f"{message.rstrip('.')}. Accept this output, let it try again, or fail?"
        kind, options = run_pb2.REQUEST_KIND_REVIEW, [st.ACCEPT, st.RETRY, st.FAIL]
        turn.block(task, kind, question, options, content=values.part_of(task.proposed))
    else:
        try_again(turn, task, Error(code=values_pb2.ERROR_CODE_GUARD, message=message, guard=guard))


def try_again(turn: Turn, task: TaskState, final: Error | None = None) -> None:
    """After a failure or rejection. A person's say about an effect comes before any limit."""
    error = task.error
    assert error
    if task.deaths > limits.EXECUTOR_DEATHS:
        final = Error(
            code=values_pb2.ERROR_CODE_GUARD,
            guard="executor_deaths",
            message=f"Its executor died {task.deaths} times, the last while it ran alone. "
            "Look for a crash or a lack of memory in the agent.",
        )
    elif not final and (not error.retryable or task.failures > task.node.retries):
        final = error
    if final and not (task.steps and doubtful_effect(task)):
        give_up(turn, task, final)
    else:
        turn.unsettled.append(task)


def give_up(turn: Turn, task: TaskState, error: Error, *, may_ask: bool = True) -> None:
    """The task cannot succeed, so its policy applies. Nothing goes around a person's own no."""
    policy = task.node.plan.on_failure
    if task.role is Role.UNDO:
        _give_up_undo(turn, task, error, may_ask)
    elif task.role is Role.SUBTASK:
        _end(turn, task, task_failed=error)
        subtasks.report(turn, task)
    elif task.parent and task.role is Role.REVIEW:
        _end(turn, task, task_failed=error)
        unreviewed = Error()
        unreviewed.CopyFrom(error)
        unreviewed.message = f"Its review by {task.node.spec.name} failed: {error.message}"
        give_up(turn, task.parent, unreviewed, may_ask=may_ask)
    elif policy == plan_pb2.ON_FAILURE_SKIP:
        skip(turn, task, f"It failed: {error.message}", error)
    elif policy == plan_pb2.ON_FAILURE_ASK and may_ask:
        question = f'Task "{task.id}" failed: {error.message} Retry it, skip it, or fail the run?'
        options = [st.RETRY, st.SKIP, st.FAIL]
        turn.block(task, run_pb2.REQUEST_KIND_FAILURE, question, options, error=error)
    elif policy == plan_pb2.ON_FAILURE_REPLAN and may_ask and task.parent:
        _end(turn, task, task_failed=error)
        close_if_complete(turn, task.parent)
    elif policy == plan_pb2.ON_FAILURE_REPLAN and may_ask:
        _end(turn, task, replan_wanted=error)
        turn.commands.append(Replan(task))
    else:
        abort(turn, task, error)


def _give_up_undo(turn: Turn, task: TaskState, error: Error, may_ask: bool) -> None:
    assert task.step
    if may_ask:
        question = (
            f'The call of {task.step.name} in task "{task.step.task.id}" could not be undone: '
            f"{error.message.rstrip('.')}. Retry, or skip it and leave the effect?"
        )
        turn.block(task, run_pb2.REQUEST_KIND_FAILURE, question, [st.RETRY, st.SKIP], error=error)
    else:
        _end(turn, task, task_failed=error)


def _end(turn: Turn, task: TaskState, **kind: Any) -> None:
    """Its sub-tasks end with it."""
    if task.children:
        subtasks.cancel_unfinished(turn, task)
    turn.emit(task, **kind)


def abort(turn: Turn, task: TaskState, error: Error) -> None:
    _end(turn, task, task_failed=error)
    if task.parent:
        turn.emit(task.parent, task_failed=error)
    cause = Error()
    cause.CopyFrom(error)
    tries = f" after {task.failures} attempts" if task.failures > 1 else ""
    cause.message = f'Task "{task.id}" failed{tries}: {error.message}'
    end_run(turn, ev.RunEnded(state=run_pb2.RUN_STATE_FAILED, error=cause))


def end_run(turn: Turn, ended: ev.RunEnded) -> None:
    """Only a person's cancellation interrupts an effect; otherwise it may finish and report."""
    state, undoes = turn.state, False
    for task in state.tasks.values():
        if task.phase in ENDED or task is state.undoing:
            continue
        if task.hold or (task.phase is Phase.RUNNING and (ended.by or not task.node.effects)):
            turn.commands.append(Stop(task, task.attempts))
        if task.steps and not undoes:
            undoes = any(e.awaits_undo for part in st.subtree(task) for e in part.effects)
    if undoes or state.to_undo or state.undoing:
        turn.emit(None, run_ending=ended)
    else:
        turn.emit(None, run_ended=ended)


def skip(turn: Turn, task: TaskState, reason: str, error: Error | None = None) -> None:
    _end(turn, task, task_skipped=ev.TaskSkipped(reason=reason, error=error))
    _follow_up(turn, task)


def finish(turn: Turn, task: TaskState, output: ev.Output | None = None) -> None:
    _end(turn, task, task_done={"output": output})
    if task.node.cache and task.output and not task.output.meta.cached:
        trusted = st.was_approved(task) or not _doubts(task, task.output)
        # The cache covers no time or other agent, and only the answers that an output lists.
        waited = any(
            isinstance(step, st.Wait)
            and not (task.node.spec.ignores_goal and step.kind == STEP_KIND_QUESTION)
            for step in (task.steps or {}).values()
        )
        if trusted and not (waited or task.overruled or task.output.meta.not_cacheable):
            turn.commands.append(Remember(task))
    _follow_up(turn, task)


def _follow_up(turn: Turn, task: TaskState) -> None:
    state, parent = turn.state, task.parent
    if parent is None:
        turn.unsettled.extend([state.tasks[task_id] for task_id in task.node.dependants])
        conclude_if_complete(turn)
    elif task.role is Role.ITEM:
        close_if_complete(turn, parent)
    elif task.role is Role.REVIEW:
        _take_verdict(turn, parent)
    elif task.role is Role.SUBTASK:
        subtasks.report(turn, task)


def _take_verdict(turn: Turn, author: TaskState) -> None:
    """Every reviewer is heard, so that one more draft can meet all objections."""
    if len(author.reviews) < len(author.node.reviewers):
        _start_review(turn, author, len(author.reviews))
    elif objections := _objections(turn.state, author):
        checks = [failed_check("review", objection) for objection in objections]
        reject(turn, author, checks, ev.REJECTION_CAUSE_REVIEWER)
    else:
        passed = Check(name="review", outcome=verifier_pb2.CHECK_OUTCOME_PASSED)
        turn.emit(author, output_verified=ev.OutputVerified(checks=[passed]))
        finish(turn, author)


def _objections(state: RunState, author: TaskState) -> list[str]:
    """The feedback of each reviewer that did not approve."""
    found = []
    for review in author.reviews:
        assert review.output
        approved, feedback = (
            values.peek(values.part_of(review.output, (name,))) for name in ("approved", "feedback")
        )
        if approved is not True and not (review.output.meta.model and state.started.facts.dry_run):
            found.append(str(feedback or f"{review.node.spec.name} rejected it without a reason."))
    return found


def conclude_if_complete(turn: Turn) -> None:
    state = turn.state
    if state.open_tasks or state.ended or state.ending or state.undoing or state.to_undo:
        return
    facts = state.started.facts
    if (state.delivers or facts.goal.text) and not facts.dry_run:
        turn.commands.append(VerifyRun())
    else:
        turn.emit(None, run_ended=ev.RunEnded(state=run_pb2.RUN_STATE_DONE))
