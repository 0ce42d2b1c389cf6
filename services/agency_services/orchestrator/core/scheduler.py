"""The pure core of the orchestrator. It has no I/O, clock or randomness of its own.

`decide` turns one signal into events and commands. The state changes only through `apply`, so
replaying the events gives the same state, and new code never decides an old run differently.
A signal that is refused raises before any event. One that is a duplicate or stale does nothing.
"""

from collections.abc import Callable
from typing import Any

from agency.v1 import run_pb2, values_pb2, verifier_pb2
from agency.v1.executor_pb2 import Question
from agency.v1.values_pb2 import Error
from agency.v1.verifier_pb2 import Check
from agency_services.orchestrator.core import budget, decisions, progress, replanning, signals
from agency_services.orchestrator.core import state as st
from agency_services.orchestrator.core.backoff import backoff_ms
from agency_services.orchestrator.core.keys import stale_keys
from agency_services.orchestrator.core.state import Phase, RunState, TaskState
from agency_services.orchestrator.core.steps import attempts, effects, records, undo, waits
from agency_services.orchestrator.core.turn import Turn
from agency_services.orchestrator.v1 import events_pb2 as ev

_INTERRUPTIONS = (
    values_pb2.ERROR_CODE_LOST,
    values_pb2.ERROR_CODE_UNAVAILABLE,
    values_pb2.ERROR_CODE_CANCELLED,
)


def decide(
    state: RunState, signal: signals.Signal, now: int, batch: ev.EventBatch, crowded: bool = False
) -> Turn:
    """The events are made in the `batch` that will be committed, so none needs a copy.

    While the process is `crowded`, a `for_each` waits before it adds its items.
    """
    turn = Turn(state, now, batch, crowded)
    timer, undoes = state.next_timer, bool(state.undoing)
    _RULES[type(signal)](turn, signal)
    while True:
        while turn.unsettled:
            progress.advance(turn, turn.unsettled.popleft())
        if state.undoing or not (undoes or state.to_undo):
            break
        undoes = bool(state.to_undo)
        undo.undo_next(turn)
    due = state.next_timer
    if due and (due is not timer or isinstance(signal, signals.Resume | signals.TimerDue)):
        turn.commands.append(signals.SetTimer(due.wake_at))
    return turn


def _resume(turn: Turn, signal: signals.Resume) -> None:
    if signal.incarnation != turn.state.incarnation:
        turn.emit(None, journal_restored=ev.JournalRestored(incarnation=signal.incarnation))
        # Such an attempt may have ended since the backup, so joining it could run it again.
        gone = Error(
            code=values_pb2.ERROR_CODE_LOST, message="The journal was restored.", retryable=True
        )
        for task in list(turn.state.tasks.values()):
            if task.hold or (task.phase is Phase.RUNNING and task.node.risky):
                _finished(turn, signals.Finished(task.id, task.attempts, gone))
    waits.release_brief_holds(turn)
    # A run that only waits for people is taken up for each answer, so that must cost little.
    only_waits = not (turn.state.busy or turn.state.awaiting_agents)
    for task in [] if only_waits else list(turn.state.tasks.values()):
        if task.phase is Phase.PENDING:
            if not task.unmet:
                turn.unsettled.append(task)
        elif task.phase is Phase.RUNNING:
            turn.commands.append(signals.Dispatch(task, task.attempts, rejoin=True))
        elif task.phase is Phase.VERIFYING:
            turn.commands.append(signals.Verify(task, task.attempts))
        elif _awaits_agent(task):
            _await_agent(turn, task)
        elif task.phase is Phase.REPLANNING:
            turn.commands.append(signals.Replan(task))
    decisions.expire(turn)
    waits.end_due_waits(turn)
    if not any(isinstance(command, signals.VerifyRun) for command in turn.commands):
        progress.conclude_if_complete(turn)


def _may_expire(task: TaskState) -> bool:
    return task.request is not None and task.request.request.kind == run_pb2.REQUEST_KIND_APPROVAL


def _can_start(turn: Turn, task: TaskState) -> bool:
    if progress.can_start(turn.state, task, turn.now):
        return True
    if stale_keys.stale_key(turn.state, task, turn.now):  # it has aged in the queue
        turn.unsettled.append(task)
    return False


def _substituted(turn: Turn, signal: signals.Substituted) -> None:
    task = turn.state.tasks[signal.task_id]
    if not _can_start(turn, task):
        return
    if task.node.reviewers and signal.output.meta.cached:
        detail = "When it was first made."
        passed = Check(name="review", outcome=verifier_pb2.CHECK_OUTCOME_PASSED, detail=detail)
        turn.emit(task, output_verified=ev.OutputVerified(checks=[passed]))
    progress.finish(turn, task, signal.output)


def _placed(turn: Turn, signal: signals.Placed) -> None:
    task = turn.state.tasks[signal.task_id]
    if _can_start(turn, task):
        turn.emit(task, attempt_started=signal.placement)
        turn.commands.append(signals.Dispatch(task, task.attempts))


def _finished(turn: Turn, signal: signals.Finished) -> None:
    task, outcome = turn.state.tasks[signal.task_id], signal.outcome
    turn.logs = signal.logs
    if task.hold and task.attempts == signal.attempt:
        if isinstance(outcome, Error) and outcome.code in _INTERRUPTIONS:
            turn.emit(task, task_suspended=ev.TaskSuspended(nothing_happened=task.unharmed))
            return
        attempts.wake(turn, task)
        turn.commands.pop()  # there is no attempt left to join
    if task.phase is not Phase.RUNNING or task.attempts != signal.attempt:
        effects.take_late_result(turn, task, signal)
    elif isinstance(outcome, ev.Output):
        if task.metered:
            output, outcome = outcome, ev.Output()
            outcome.CopyFrom(output)
            outcome.meta.CopyFrom(records.uncounted(task, output.meta))
        progress.take_output(turn, task, outcome, signal.misfit)
    elif isinstance(outcome, Error):
        retry_at = turn.now + backoff_ms(turn.state, task, outcome)
        meta = signal.meta and records.uncounted(task, signal.meta)
        turn.emit(
            task, attempt_failed=ev.AttemptFailed(error=outcome, meta=meta, retry_at_ms=retry_at)
        )
        progress.try_again(turn, task)
    else:
        _ask(turn, task, outcome, signal)


def _ask(turn: Turn, task: TaskState, question: Question, signal: signals.Finished) -> None:
    """The attempt ended with its question, so it has no wait that the answer would end."""
    records.record(turn, task, signal.meta)
    unharmed = question.nothing_happened and task.node.effects
    turn.emit(task, task_suspended=ev.TaskSuspended(nothing_happened=unharmed))
    request = waits.question_request(task, question)
    turn.open(task, request, key=question.key)
    if st.matching_option(early := turn.state.answers.get(question.key, ""), question.options):
        assert task.request
        decisions.settle(
            turn, signals.Settle(task.request.request.request_id, early, "an earlier answer")
        )


def _verified(turn: Turn, signal: signals.Verified) -> None:
    task = turn.state.tasks[signal.task_id]
    if task.phase is not Phase.VERIFYING or task.attempts != signal.attempt:
        return
    turn.overhead, turn.logs = signal.overhead, signal.logs
    if failed := [c for c in signal.checks if c.outcome == verifier_pb2.CHECK_OUTCOME_FAILED]:
        cause = (
            ev.REJECTION_CAUSE_NO_VERDICT if failed[0].inconclusive else ev.REJECTION_CAUSE_FAULT
        )
        progress.reject(turn, task, signal.checks, cause)
    else:
        turn.emit(task, output_verified=ev.OutputVerified(checks=signal.checks))
        progress.judge(turn, task)


def _run_verified(turn: Turn, signal: signals.RunVerified) -> None:
    if turn.state.open_tasks or turn.state.ended or turn.state.ending:
        return
    turn.overhead, turn.logs = signal.overhead, signal.logs
    ended = ev.RunEnded(state=run_pb2.RUN_STATE_DONE, checks=signal.checks)
    if failed := [c for c in signal.checks if c.outcome == verifier_pb2.CHECK_OUTCOME_FAILED]:
        ended.state, ended.error.code = run_pb2.RUN_STATE_FAILED, values_pb2.ERROR_CODE_REJECTED
        found = " ".join(f"{check.name}: {check.detail}" for check in failed)
        ended.error.message = f"The verifier did not pass the run. {found}"
    turn.emit(None, run_ended=ended)


def _woken(turn: Turn, signal: signals.Woken) -> None:
    task = turn.state.tasks[signal.task_id]
    if _may_expire(task):
        decisions.expire(turn)
    elif not (task.request and task.request.ask_at_ms):
        turn.unsettled.append(task)
    elif task.request.ask_at_ms > turn.now:
        turn.commands.append(signals.WakeAt(task, task.request.ask_at_ms))
    else:
        since = task.request.request.since_ms
        _withdraw(turn, task)
        _block_for_agent(turn, task, since, ask_at=0)


def _agent_missing(turn: Turn, signal: signals.AgentMissing) -> None:
    task = turn.state.tasks[signal.task_id]
    if _can_start(turn, task):
        _block_for_agent(turn, task, turn.now, signal.patience_ms and turn.now + signal.patience_ms)


def _block_for_agent(turn: Turn, task: TaskState, since: int, ask_at: int) -> None:
    question = (
        f'No live agent offers "{task.node.spec.capability}" as task "{task.id}" needs it. '
        "Start one, and the task goes on by itself."
    )
    kind, options = run_pb2.REQUEST_KIND_AGENT, [st.WAIT, st.FAIL]
    turn.block(task, kind, question, options, since=since, ask_at_ms=ask_at)
    _await_agent(turn, task)


def _awaits_agent(task: TaskState) -> bool:
    return task.request is not None and task.request.request.kind == run_pb2.REQUEST_KIND_AGENT


def _await_agent(turn: Turn, task: TaskState) -> None:
    turn.commands.append(signals.AwaitAgent(task))
    if task.request and task.request.ask_at_ms:
        turn.commands.append(signals.WakeAt(task, task.request.ask_at_ms))


def _agent_found(turn: Turn, signal: signals.AgentFound) -> None:
    if _awaits_agent(task := turn.state.tasks[signal.task_id]):
        _withdraw(turn, task)
        turn.unsettled.append(task)


def _stream_text(turn: Turn, signal: signals.StreamText) -> None:
    task = turn.state.tasks[signal.task_id]
    if task.attempts == signal.attempt and not turn.state.ended:
        turn.emit(task, text_streamed=signal.piece)


def _withdraw(turn: Turn, task: TaskState) -> None:
    assert task.request
    turn.emit(task, request_settled=ev.RequestSettled(request_id=task.request.request.request_id))


_RULES: dict[type, Callable[[Turn, Any], None]] = {
    signals.Resume: _resume,
    signals.Placed: _placed,
    signals.Finished: _finished,
    signals.Substituted: _substituted,
    signals.Replanned: replanning.replanned,
    signals.ReserveBudget: budget.reserve,
    signals.SettleBudget: budget.settle,
    signals.StreamText: _stream_text,
    signals.Verified: _verified,
    signals.RunVerified: _run_verified,
    signals.Woken: _woken,
    signals.AgentMissing: _agent_missing,
    signals.AgentFound: _agent_found,
    signals.Settle: decisions.settle,
    signals.Cancel: decisions.cancel,
    signals.Retry: decisions.retry,
    signals.BeginEffect: effects.begin_effect,
    signals.EndEffect: effects.end_effect,
    signals.RecordSteps: records.record_steps,
    signals.BeginWait: waits.begin_wait,
    signals.Suspend: waits.suspend,
    signals.TimerDue: lambda turn, signal: waits.end_due_waits(turn),
    signals.Answer: decisions.answer_by_key,
}
