"""The scheduler's rules for steps that wait: for a time, an answer, an approval or a sub-task."""

from agency import payloads
from agency._contracts import limits
from agency._contracts.bindings import ANSWER_PREFIX
from agency._contracts.schemas import parse_schema
from agency.errors import Refused
from agency.v1 import run_pb2, task_pb2
from agency.v1.executor_pb2 import Question
from agency.v1.run_pb2 import Request
from agency_services.orchestrator.core import state as st
from agency_services.orchestrator.core.signals import BeginWait, FreeSlot, Suspend
from agency_services.orchestrator.core.state import Phase, TaskState, Wait
from agency_services.orchestrator.core.steps import attempts, subtasks
from agency_services.orchestrator.core.turn import Turn, new_request
from agency_services.orchestrator.v1 import events_pb2 as ev

_MOST_NAMED = 5


def begin_wait(turn: Turn, signal: BeginWait) -> None:
    task, key, what = (
        attempts.current_task(turn, signal.task_id, signal.attempt),
        signal.key,
        signal.what,
    )
    if task.steps and key in task.steps:
        if (known := task.wait(key)) is None:
            raise Refused("That key names a step of another kind. Give each step its own.")
        if known.again:
            subtasks.start_again(turn, known)
        return
    attempts.check_new_steps(task, key)
    match what:
        case ev.SubtaskStarted():
            subtasks.start(turn, task, key, what)
        case task_pb2.Sleep():
            _sleep(turn, task, key, what)
        case Question():
            _ask(turn, task, key, what)
        case task_pb2.Approval():
            _seek_approval(turn, task, key, what)
        case task_pb2.Unmatched():
            _ask_to_depart(turn, task, key, what)


def _wake_time(turn: Turn, at_ms: int) -> int:
    if at_ms - turn.now > limits.WAIT_MS:
        raise Refused("The wait is past the limit of 100 years. Check its unit.")
    return max(at_ms, turn.now)


def _sleep(turn: Turn, task: TaskState, key: str, sleep: task_pb2.Sleep) -> None:
    until = sleep.until_ms if sleep.HasField("until_ms") else turn.now + sleep.duration_ms
    step = task_pb2.Step(
        key=key, kind=task_pb2.STEP_KIND_SLEEP, name=sleep.name, wake_at_ms=_wake_time(turn, until)
    )
    turn.emit(task, wait_started=ev.WaitStarted(step=step))
    if until <= turn.now or turn.state.started.facts.dry_run:
        attempts.end_wait(turn, task, key)


def question_request(task: TaskState, question: Question) -> Request:
    declared = question.key in parse_schema(task.node.spec.input_schema).fields
    request = new_request(run_pb2.REQUEST_KIND_QUESTION, question.text, question.options)
    request.key = question.key
    request.parameter = question.key if declared else ANSWER_PREFIX + question.key
    return request


def _ask(turn: Turn, task: TaskState, key: str, question: Question) -> None:
    step = task_pb2.Step(key=key, kind=task_pb2.STEP_KIND_QUESTION, name=question.key)
    request = question_request(task, question)
    if question.timeout_ms:
        step.wake_at_ms = request.expires_at_ms = _wake_time(turn, turn.now + question.timeout_ms)
    turn.emit(task, wait_started=ev.WaitStarted(step=step, request=request))
    early = turn.state.answers.get(question.key)
    if early and (answer := st.matching_option(early, question.options)):
        attempts.end_wait(turn, task, key, answer)
    elif question.timeout_ms and turn.state.started.facts.dry_run:
        attempts.end_wait(turn, task, key)


def approval_request(task: TaskState, tool: str, arguments: bytes) -> Request:
    question = f'May task "{task.id}" call {tool} with these arguments?'
    return new_request(run_pb2.REQUEST_KIND_APPROVAL, question, [st.APPROVE, st.REJECT], arguments)


def _seek_approval(turn: Turn, task: TaskState, key: str, call: task_pb2.Approval) -> None:
    if not call.effect_key or all(tool.name != call.tool for tool in task.node.spec.tools):
        raise Refused(f"The call needs a key, and a tool in the spec of {task.node.spec.name}.")
    approved = call.effect_key in task.approved
    request = None if approved else approval_request(task, call.tool, call.arguments)
    if request and _passed_over_approval(task, call.tool):
        request.question += (
            " It did not make the call that was approved before. If its arguments change with "
            "each attempt, its author must get them from a step."
        )
    started = ev.WaitStarted(
        step=task_pb2.Step(key=key, kind=task_pb2.STEP_KIND_APPROVAL, name=call.tool),
        request=request,
        effects=[call.effect_key],
        survives_rejection=call.survives_rejection,
    )
    turn.emit(task, wait_started=started)
    if approved:
        attempts.end_wait(turn, task, key)


def _passed_over_approval(task: TaskState, tool: str) -> bool:
    unused = task.approved.difference(task.steps or (), task.undone or ())
    waits = (step for step in (task.steps or {}).values() if isinstance(step, Wait))
    return bool(unused) and any(
        wait.name == tool and wait.started and unused.intersection(wait.started.effects)
        for wait in waits
    )


def _ask_to_depart(turn: Turn, task: TaskState, key: str, unmatched: task_pb2.Unmatched) -> None:
    steps = [step for each in unmatched.keys if (step := (task.steps or {}).get(each))]
    if not steps:
        raise Refused("No step has one of those keys. Take them from `ListSteps`.")
    names = ", ".join(step.name for step in steps[:_MOST_NAMED])
    more = f" and {len(steps) - _MOST_NAMED:,} more" * (len(steps) > _MOST_NAMED)
    intent = f"call {payloads.excerpt(unmatched.next)}" if unmatched.next else "finish"
    question = (
        f'Task "{task.id}" is about to {intent}, but has not come to these calls of an earlier '
        f"attempt, whose effects stand: {names}{more}. Should it go on, or fail?"
    )
    started = ev.WaitStarted(
        step=task_pb2.Step(key=key, kind=task_pb2.STEP_KIND_UNMATCHED, name=unmatched.next),
        request=new_request(run_pb2.REQUEST_KIND_UNMATCHED, question, [st.GO_ON, st.FAIL]),
        effects=[step.key for step in steps],
    )
    turn.emit(task, wait_started=started)


def suspend(turn: Turn, signal: Suspend) -> None:
    task, asked = turn.state.tasks[signal.task_id], signal.request
    left_already = task.attempts == signal.attempt and task.phase in (Phase.WAITING, Phase.BLOCKED)
    if left_already and not (task.hold or asked.hold or asked.resume):
        return
    attempts.current_task(turn, signal.task_id, signal.attempt)
    if asked.resume:
        attempts.wake(turn, task)
        return
    if len(task.ended_waits or ()) > asked.seen or (task.hold and task.hold == asked.hold):
        return
    wait = task.wait(asked.asks)
    if wait and (wait.finished or not (wait.started and wait.started.HasField("request"))):
        wait = None
    if not (wait or any(map(_ends_by_itself, reversed((task.steps or {}).values())))):
        raise Refused("The attempt has nothing to wait for. Begin a wait, or name one in `asks`.")
    unharmed = asked.nothing_happened and task.node.effects
    turn.emit(task, task_suspended=ev.TaskSuspended(hold=asked.hold, nothing_happened=unharmed))
    if asked.hold:
        turn.commands.append(FreeSlot(task, task.attempts))
    if wait and wait.started and task.request is None:
        effect_key = wait.started.effects[0] if wait.kind == task_pb2.STEP_KIND_APPROVAL else ""
        request = wait.started.request
        turn.open(task, request, wait.request_id, key=request.key or effect_key, step=wait.key)


def _ends_by_itself(step: st.Step) -> bool:
    if not isinstance(step, Wait) or step.finished:
        return False
    return bool(step.wake_at or (step.subtask and not step.again))


def release_brief_holds(turn: Turn) -> None:
    """Their attempts were ended when the run lost its owner, or soon will be."""
    for task in list(turn.state.held_briefly.values()):
        turn.emit(task, task_suspended=ev.TaskSuspended(nothing_happened=task.unharmed))


def end_due_waits(turn: Turn) -> None:
    while (wait := turn.state.next_timer) and wait.wake_at <= turn.now:
        attempts.end_wait(turn, wait.task, wait.key)
