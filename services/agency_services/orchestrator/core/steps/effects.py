"""The scheduler's rules for tool calls with effects, and for results that come late."""

from agency.errors import Outdated, Refused
from agency.v1 import run_pb2, task_pb2
from agency.v1.values_pb2 import Error, Value
from agency_services.orchestrator.core import progress
from agency_services.orchestrator.core.signals import BeginEffect, EndEffect, Finished
from agency_services.orchestrator.core.state import Phase, TaskState
from agency_services.orchestrator.core.steps import attempts, waits
from agency_services.orchestrator.core.turn import Turn
from agency_services.orchestrator.v1 import events_pb2 as ev


def begin_effect(turn: Turn, signal: BeginEffect) -> None:
    task, key = turn.state.tasks[signal.task_id], signal.key
    blocked_by_it = task.request is not None and task.request.key == key and not task.hold
    if not (task.is_current(signal.attempt) or (blocked_by_it and task.attempts == signal.attempt)):
        raise Outdated("This attempt is over, so it may have no further effect.")
    tool = next((tool for tool in task.node.spec.tools if tool.name == signal.tool), None)
    if tool is None or not key:
        raise Refused(f"The call needs a key, and a tool in the spec of {task.node.spec.name}.")
    if turn.state.started.facts.dry_run:
        raise Outdated("This is a dry run, so it may have no effect.")
    known, step = task.effect(key), (task.steps or {}).get(key)
    if blocked_by_it or (known and (known.finished or known.attempt == signal.attempt)):
        return
    if step is None:
        attempts.check_new_steps(task, key)
    elif step.kind != task_pb2.STEP_KIND_EFFECT:
        raise Refused("That key names a step of another kind. Give each step its own.")
    attempts.wake(turn, task)
    if tool.approval and key not in task.approved:
        turn.open(task, waits.approval_request(task, tool.name, signal.arguments), key=key)
    else:
        kept = (signal.kept or Value(json=signal.arguments)) if tool.undo else None
        started = ev.EffectStarted(key=key, tool=tool.name, arguments=kept, within=signal.within)
        turn.emit(task, effect_started=started)


def end_effect(turn: Turn, signal: EndEffect) -> None:
    task = turn.state.tasks[signal.task_id]
    if signal.key and _learn(turn, task, signal.key, signal.attempt, signal.outcome, signal.type):
        turn.unsettled.append(task)


def take_late_result(turn: Turn, task: TaskState, signal: Finished) -> None:
    outcome = signal.outcome
    if not isinstance(outcome, ev.Output | Error):
        outcome = Error(nothing_happened=outcome.nothing_happened)
    if not _learn(turn, task, "", signal.attempt, outcome) or task.phase is not Phase.PENDING:
        return
    if isinstance(outcome, Error):
        turn.unsettled.append(task)
    else:
        progress.take_output(turn, task, outcome, signal.misfit)


def _learn(
    turn: Turn,
    task: TaskState,
    key: str,
    attempt: int,
    outcome: ev.Output | Error,
    error_type: str = "",
) -> bool:
    """Journals an outcome that is news, and withdraws the question that it settles."""
    effect = task.effect(key)
    if effect is None or effect.finished:
        return False
    if not max(task.first_attempt + 1, effect.first_attempt) <= attempt <= task.attempts:
        return False
    if isinstance(outcome, Error):
        if not outcome.nothing_happened or attempt != effect.attempt or effect.cleared:
            return False
        ended = ev.EffectEnded(key=key)
        if key and task.is_current(attempt):  # the agent sees the error, and may act on it
            ended = ev.EffectEnded(key=key, error=outcome, type=error_type)
    else:
        ended = ev.EffectEnded(key=key, happened=True, output=outcome)
    opened = task.request
    if opened and (
        (opened.request.kind == run_pb2.REQUEST_KIND_EFFECT and opened.key == key)
        or (ended.happened and not key and opened.request.kind == run_pb2.REQUEST_KIND_AGENT)
    ):
        turn.emit(task, request_settled=ev.RequestSettled(request_id=opened.request.request_id))
    turn.emit(task, effect_ended=ended)
    undo = turn.state.undoing
    asked = undo.request.request if undo and undo.request and undo.step is effect else None
    if undo and asked and asked.kind == run_pb2.REQUEST_KIND_UNDO:
        turn.emit(undo, request_settled=ev.RequestSettled(request_id=asked.request_id))
        turn.unsettled.append(undo)
    return True
