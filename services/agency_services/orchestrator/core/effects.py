"""The scheduler's rules for tool calls with effects, and for results that come late."""

from agency.errors import Outdated, Refused
from agency.v1 import run_pb2
from agency.v1.values_pb2 import Error
from agency_services.orchestrator.core import progress
from agency_services.orchestrator.core import state as st
from agency_services.orchestrator.core.signals import BeginEffect, EndEffect, Finished
from agency_services.orchestrator.core.state import Phase, TaskState
from agency_services.orchestrator.core.turn import Turn
from agency_services.orchestrator.v1 import events_pb2 as ev


def begin_effect(turn: Turn, signal: BeginEffect) -> None:
    task = turn.state.tasks[signal.task_id]
    blocked_by_it = task.request is not None and task.request.key == signal.key
    if task.attempts != signal.attempt or not (task.phase is Phase.RUNNING or blocked_by_it):
        raise Outdated("This attempt is over, so it may have no further effect.")
    tool = next((tool for tool in task.node.spec.tools if tool.name == signal.tool), None)
    if tool is None or not signal.key:
        raise Refused(f"The call needs a key, and a tool in the spec of {task.node.spec.name}.")
    if turn.state.started.facts.dry_run:
        raise Outdated("This is a dry run, so it may have no effect.")
    known = (task.effects or {}).get(signal.key)
    if blocked_by_it or (known and (known.happened or known.attempt == signal.attempt)):
        return
    if tool.approval and signal.key not in task.approved:
        question = f'May task "{task.id}" call {tool.name} with these arguments?'
        kind, options = run_pb2.REQUEST_KIND_APPROVAL, [st.APPROVE, st.REJECT]
        turn.block(task, kind, question, options, content=signal.arguments, key=signal.key)
    else:
        turn.emit(task, effect_started=ev.EffectStarted(key=signal.key, tool=tool.name))


def end_effect(turn: Turn, signal: EndEffect) -> None:
    task = turn.state.tasks[signal.task_id]
    if signal.key and _learn(turn, task, signal.key, signal.attempt, signal.outcome):
        turn.unsettled.append(task)


def take_late_result(turn: Turn, task: TaskState, signal: Finished) -> None:
    outcome = signal.outcome
    if not isinstance(outcome, ev.Output | Error):
        outcome = Error(nothing_happened=True)
    if not _learn(turn, task, "", signal.attempt, outcome) or task.phase is not Phase.PENDING:
        return
    if isinstance(outcome, Error):
        turn.unsettled.append(task)
    else:
        progress.take_output(turn, task, outcome, signal.misfit)


def _learn(turn: Turn, task: TaskState, key: str, attempt: int, outcome: ev.Output | Error) -> bool:
    """Journals an outcome that is news, and withdraws the question that it settles."""
    effect = (task.effects or {}).get(key)
    if effect is None or effect.happened or not task.first_attempt < attempt <= task.attempts:
        return False
    if isinstance(outcome, Error):
        if not outcome.nothing_happened or attempt != effect.attempt or effect.cleared:
            return False
        ended = ev.EffectEnded(key=key)
    else:
        ended = ev.EffectEnded(key=key, happened=True, output=outcome)
    opened = task.request
    if opened and (
        (opened.request.kind == run_pb2.REQUEST_KIND_EFFECT and opened.key == key)
        or (ended.happened and not key and opened.request.kind == run_pb2.REQUEST_KIND_AGENT)
    ):
        turn.emit(task, request_settled=ev.RequestSettled(request_id=opened.request.request_id))
    turn.emit(task, effect_ended=ended)
    return True
