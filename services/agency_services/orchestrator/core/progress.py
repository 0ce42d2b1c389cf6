"""The scheduler's rules for moving a task on: when it starts, and what follows its end."""

import zlib
from collections.abc import Sequence

from agency._contracts import limits
from agency.v1 import plan_pb2, run_pb2, values_pb2, verifier_pb2
from agency.v1.values_pb2 import Error
from agency.v1.verifier_pb2 import Check
from agency_services.orchestrator.core import approvals, conditions, values
from agency_services.orchestrator.core import state as st
from agency_services.orchestrator.core.signals import (
    Enqueue,
    Remember,
    Replan,
    Stop,
    Verify,
    VerifyRun,
    WakeAt,
)
from agency_services.orchestrator.core.state import Effect, Phase, RunState, TaskState
from agency_services.orchestrator.core.turn import Turn
from agency_services.orchestrator.v1 import events_pb2 as ev

_FIRST_BACKOFF_MS, _MOST_BACKOFF_MS = 100, 30_000
_CROWDED_MS = 500


def advance(turn: Turn, task: TaskState) -> None:
    """Take a pending task as far as it can go. Doing so twice only repeats a command."""
    if task.phase is not Phase.PENDING or task.unmet:
        return
    state, node = turn.state, task.node
    planned = task.parent is None
    if planned and (reason := conditions.reason_to_skip(state, task)):
        skip(turn, task, reason)
    elif task.effects and (doubt := doubtful_effect(task)):
        _ask_about_effect(turn, task, *doubt)
    elif planned and _awaits_approval(state, task):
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
    return not (task.effects and doubtful_effect(task))


def _awaits_approval(state: RunState, task: TaskState) -> bool:
    return approvals.needs_approval(state, task) and not conditions.skips_every_item(state, task)


def _seek_approval(turn: Turn, task: TaskState) -> None:
    if standing := approvals.standing_approval(turn.state, task):
        turn.emit(task, approval_applied=standing)
        turn.unsettled.append(task)
        return
    again = " again" if task.repeats_effect else ""
    question = f'May task "{task.id}" run {task.node.spec.capability}{again} with this input?'
    kind, content = run_pb2.REQUEST_KIND_APPROVAL, conditions.arguments_to_approve(turn.state, task)
    turn.block(task, kind, question, [st.APPROVE, st.REJECT], content=content)


def doubtful_effect(task: TaskState) -> tuple[str, Effect] | None:
    """An effect that another attempt could repeat, so that a person must decide first."""
    spec = task.node.spec
    for key, effect in sorted((task.effects or {}).items(), reverse=True):
        if key:
            tool = next(tool for tool in spec.tools if tool.name == effect.tool)
            risky = tool.effects and not tool.idempotent and not effect.happened
        else:
            risky = not (spec.effects and spec.idempotent)
        if risky and not effect.cleared:
            return key, effect
    return None


def _ask_about_effect(turn: Turn, task: TaskState, key: str, effect: Effect) -> None:
    what = f"The tool {effect.tool} in task" if key else "Task"
    outcome = "had its effect, but failed" if effect.happened else "may have had its effect"
    cause = " before it stopped for an approval" if task.approved - {""} and not key else ""
    cause = f" ({task.error.message})" if task.error else cause
    question = f'{what} "{task.id}" {outcome}{cause}. Is it done, should it run again, or fail?'
    options = [st.HAPPENED, st.RUN_AGAIN, st.FAIL]
    turn.block(task, run_pb2.REQUEST_KIND_EFFECT, question, options, key=key)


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
    verified = node.verified or meta.model
    made_up = meta.model and turn.state.started.facts.dry_run
    if not misfit and (made_up or not (verified or node.reviewer or _doubts(task, output))):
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
    if task.node.reviewer:
        turn.emit(task, review_started=ev.ReviewStarted())
        assert task.review
        turn.unsettled.append(task.review)
    elif _doubts(task, task.proposed):
        question = (
            f'Task "{task.id}" has a confidence of {task.proposed.meta.confidence:g}, below its '
            f"least of {task.node.min_confidence:g}. Is this output good enough?"
        )
        kind, options = run_pb2.REQUEST_KIND_CONFIDENCE, [st.ACCEPT, st.RETRY, st.FAIL]
        turn.block(task, kind, question, options, content=values.part_of(task.proposed))
    else:
        finish(turn, task)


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
    elif task.rejections >= limit.review_rounds:
        guard, why = "review_rounds", f"an output that failed review {task.rejections} times"
    else:
        try_again(turn, task)
        return
    message = f"{task.node.spec.name} gave {why}, and it was rejected: {task.error.message}"
    try_again(turn, task, Error(code=values_pb2.ERROR_CODE_GUARD, message=message, guard=guard))


def backoff_ms(state: RunState, task: TaskState, error: Error) -> int:
    """The jitter is a hash, so that the scheduler needs no randomness."""
    if error.code == values_pb2.ERROR_CODE_LOST:
        return 0
    steps = 0 if error.code == values_pb2.ERROR_CODE_UNAVAILABLE else min(task.failures, 20)
    jitter = zlib.crc32(f"{state.started.run_id}{task.id}{task.attempts}".encode()) / 2**32
    ceiling = min(_FIRST_BACKOFF_MS << steps, _MOST_BACKOFF_MS)
    return max(error.retry_after_ms, round(ceiling * (1 + jitter) / 2))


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
    if final and not (task.effects and doubtful_effect(task)):
        give_up(turn, task, final)
    else:
        turn.unsettled.append(task)


def give_up(turn: Turn, task: TaskState, error: Error, *, may_ask: bool = True) -> None:
    """The task cannot succeed, so its policy applies. Nothing goes around a person's own no."""
    policy = task.node.plan.on_failure
    if task.parent and task.is_review:
        turn.emit(task, task_failed=error)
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
        turn.emit(task, task_failed=error)
        close_if_complete(turn, task.parent)
    elif policy == plan_pb2.ON_FAILURE_REPLAN and may_ask:
        turn.emit(task, replan_wanted=error)
        turn.commands.append(Replan(task))
    else:
        abort(turn, task, error)


def abort(turn: Turn, task: TaskState, error: Error) -> None:
    turn.emit(task, task_failed=error)
    if task.parent:
        turn.emit(task.parent, task_failed=error)
    cause = Error()
    cause.CopyFrom(error)
    tries = f" after {task.failures} attempts" if task.failures > 1 else ""
    cause.message = f'Task "{task.id}" failed{tries}: {error.message}'
    end_run(turn, ev.RunEnded(state=run_pb2.RUN_STATE_FAILED, error=cause))


def end_run(turn: Turn, ended: ev.RunEnded) -> None:
    """Only a person's cancellation interrupts an effect; otherwise it may finish and report."""
    for task in turn.state.tasks.values():
        if task.phase is Phase.RUNNING and (ended.by or not task.node.effects):
            turn.commands.append(Stop(task, task.attempts))
    turn.emit(None, run_ended=ended)


def skip(turn: Turn, task: TaskState, reason: str, error: Error | None = None) -> None:
    turn.emit(task, task_skipped=ev.TaskSkipped(reason=reason, error=error))
    _follow_up(turn, task)


def finish(turn: Turn, task: TaskState, output: ev.Output | None = None) -> None:
    turn.emit(task, task_done={"output": output})
    if task.node.spec.cache and task.output and not task.output.meta.cached:
        trusted = st.was_approved(task) or not _doubts(task, task.output)
        if trusted and not task.answers:
            turn.commands.append(Remember(task))
    _follow_up(turn, task)


def _follow_up(turn: Turn, task: TaskState) -> None:
    state, parent = turn.state, task.parent
    if parent is None:
        turn.unsettled.extend([state.tasks[task_id] for task_id in task.node.dependants])
        conclude_if_complete(turn)
    elif task.index >= 0:
        close_if_complete(turn, parent)
    else:
        _take_verdict(turn, parent, task)


def _take_verdict(turn: Turn, author: TaskState, review: TaskState) -> None:
    assert review.output
    approved, feedback = (
        values.peek(values.part_of(review.output, (name,))) for name in ("approved", "feedback")
    )
    if approved is True or (review.output.meta.model and turn.state.started.facts.dry_run):
        passed = Check(name="review", outcome=verifier_pb2.CHECK_OUTCOME_PASSED)
        turn.emit(author, output_verified=ev.OutputVerified(checks=[passed]))
        finish(turn, author)
    else:
        detail = str(feedback or f"{review.node.spec.name} rejected it without a reason.")
        reject(turn, author, [failed_check("review", detail)], ev.REJECTION_CAUSE_REVIEWER)


def conclude_if_complete(turn: Turn) -> None:
    state = turn.state
    if state.open_tasks or state.ended:
        return
    facts = state.started.facts
    if (state.delivers or facts.goal.text) and not facts.dry_run:
        turn.commands.append(VerifyRun())
    else:
        turn.emit(None, run_ended=ev.RunEnded(state=run_pb2.RUN_STATE_DONE))
