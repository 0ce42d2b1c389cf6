"""The scheduler's rules for what people decide: requests, cancelling and retrying."""

from agency._client.runs import word
from agency.errors import Conflict, NotFound, Outdated, Refused, suggest
from agency.v1 import run_pb2, values_pb2
from agency.v1.run_pb2 import Request
from agency.v1.values_pb2 import Error
from agency_services.orchestrator.core import progress
from agency_services.orchestrator.core import state as st
from agency_services.orchestrator.core.keys import stale_keys
from agency_services.orchestrator.core.signals import Answer, Cancel, Retry, Settle, Stop, WakeAt
from agency_services.orchestrator.core.state import ENDED, Phase, RunState, TaskState
from agency_services.orchestrator.core.steps import attempts
from agency_services.orchestrator.core.turn import Turn
from agency_services.orchestrator.v1 import events_pb2 as ev


def find_request(state: RunState, request_id: str) -> Request:
    """An open or settled request; with no id, the only one that waits."""
    run_id = state.started.run_id
    if request_id in state.settled:
        return state.settled[request_id][0].request
    if not state.waiting:
        status = word(run_pb2.RunState, state.status)
        raise Outdated(
            f"Run {run_id} is {status} and waits for nothing. See `agency show {run_id}`."
        )
    if not request_id and len(state.waiting) > 1:
        some = ", ".join(f"{key} ({task.id})" for key, task in list(state.waiting.items())[:10])
        raise Refused(f"Run {run_id} has {len(state.waiting)} open requests. Name one of: {some}.")
    task = state.waiting.get(request_id or next(iter(state.waiting)))
    if task is None or task.request is None:
        hint = f"Choose from: {', '.join(list(state.waiting)[:10])}."
        raise NotFound(f'Run {run_id} has no open request "{request_id}". {hint}')
    return task.request.request


def _answer(request: Request, decision: str | bool) -> str:
    options = list(request.options)
    choices = f"Answer with one of: {', '.join(options)}." if options else "Use `agency answer`."
    if isinstance(decision, bool):
        if request.kind == run_pb2.REQUEST_KIND_QUESTION:
            if not decision:
                return ""
            raise Refused(f"{request.request_id} is a question, not an approval. {choices}")
        if decision and request.kind in (run_pb2.REQUEST_KIND_EFFECT, run_pb2.REQUEST_KIND_UNDO):
            raise Refused(f"Approving does not say whether the effect happened. {choices}")
        return options[0 if decision else -1]
    if not (answer := st.matching_option(decision, options)):
        raise Refused(f'"{decision}" does not answer {request.request_id}. {choices}')
    return answer


def settle(turn: Turn, signal: Settle) -> None:
    _settle(turn, signal)
    expire(turn)


def _settle(turn: Turn, signal: Settle) -> None:
    state = turn.state
    request = find_request(state, signal.request_id)
    answer = _answer(request, signal.decision)
    if signal.content_hash not in ("", request.content_hash):
        raise Outdated(f"{request.request_id} is about other content. Read it again first.")
    if request.request_id in state.settled:
        earlier = state.settled[request.request_id][1]
        if earlier.answer != answer:
            how = f'"{earlier.answer}" by {earlier.by}' if earlier.by else "events overtook it"
            raise Conflict(f"{request.request_id} is already settled: {how}. Nothing changed.")
        return
    task = state.waiting[request.request_id]
    opened = task.request
    assert opened
    settled = ev.RequestSettled(
        request_id=request.request_id, answer=answer, by=signal.by, comment=signal.comment
    )
    turn.emit(task, request_settled=settled)
    _act_on(turn, task, opened, settled)


def _act_on(
    turn: Turn, task: TaskState, opened: ev.RequestOpened, settled: ev.RequestSettled
) -> None:
    kind, answer = opened.request.kind, settled.answer
    why = f": {settled.comment}" if settled.comment else "."
    wait = task.wait(opened.step)
    if (kind == run_pb2.REQUEST_KIND_QUESTION and answer) or (wait and wait.finished):
        attempts.go_on(turn, task)
    elif answer in ("", st.REJECT, st.FAIL):
        if task.phase is Phase.RUNNING:  # its attempt was held for the answer
            turn.commands.append(Stop(task, task.attempts))
        verb = "rejected it" if answer != st.FAIL else "chose to fail it"
        cause = f" {task.error.message}" if task.error and answer == st.FAIL else ""
        message = f"{settled.by} {verb}{why}{cause}"
        error = Error(code=values_pb2.ERROR_CODE_REJECTED, message=message)
        progress.give_up(turn, task, error, may_ask=False)
    elif kind == run_pb2.REQUEST_KIND_UNDO and answer == st.SKIP:
        progress.skip(turn, task, f"{settled.by} skipped it{why}")
    elif kind == run_pb2.REQUEST_KIND_STALE and answer == st.RUN_AGAIN:
        stale_keys.renew(turn, task, opened.key)
    elif answer == st.SKIP:
        progress.skip(turn, task, f"It failed, and {settled.by} skipped it{why}", opened.error)
    elif answer == st.ACCEPT or (answer == st.HAPPENED and not opened.key):
        progress.finish(turn, task)
    elif kind == run_pb2.REQUEST_KIND_CONFIDENCE:
        detail = f"{settled.by} asked for a better output{why}"
        progress.reject(
            turn, task, [progress.failed_check("confidence", detail)], ev.REJECTION_CAUSE_PERSON
        )
    else:
        turn.unsettled.append(task)


def answer_by_key(turn: Turn, signal: Answer) -> None:
    """It answers every task that asks by this key, now or later."""
    state, key, run_id = turn.state, signal.key, turn.state.started.run_id
    if not signal.answer:
        raise Refused("The answer is empty. Give some text.")
    asking = [task for task in state.tasks.values() if task.steps and task.phase not in ENDED]
    waits = [
        w for task in asking for w in task.open_waits if w.started and w.started.request.key == key
    ]
    requests = [
        task.request.request
        for task in state.waiting.values()
        if task.request and task.request.request.kind == run_pb2.REQUEST_KIND_QUESTION
        if task.request.key == key
    ]
    for request in [*requests, *(wait.started.request for wait in waits if wait.started)]:
        if not st.matching_option(signal.answer, request.options):
            options = ", ".join(request.options)
            raise Refused(f'"{signal.answer}" does not answer "{key}". Choose from: {options}.')
    if not (waits or requests):
        taken = {task.answers.get(key) for task in state.tasks.values() if task.steps} - {None}
        if state.answers.get(key) == signal.answer or signal.answer in taken:
            return
        if taken:
            raise Conflict(f'"{key}" is already answered: "{taken.pop()}". Nothing changed.')
        if state.ended or state.ending:
            raise Outdated(f"Run {run_id} has ended, so it takes no answer. See `agency show`.")
    turn.emit(None, answer_given=ev.AnswerGiven(key=key, answer=signal.answer, by=signal.by))
    for request in requests:
        _settle(turn, Settle(request.request_id, signal.answer, signal.by, signal.comment))
    for wait in waits:
        if wait.started and not wait.finished:
            answer = st.matching_option(signal.answer, wait.started.request.options)
            attempts.end_wait(turn, wait.task, wait.key, answer)


def expire(turn: Turn) -> None:
    """An approval that nobody gave in time counts as rejected. Only the next one needs a timer."""
    while expiry := turn.state.next_expiry:
        task, request = expiry
        if request.expires_at_ms > turn.now:
            turn.commands.append(WakeAt(task, request.expires_at_ms))
            return
        _settle(turn, Settle(request.request_id, False, "expiry", "nobody approved it in time."))


def cancel(turn: Turn, signal: Cancel) -> None:
    state = turn.state
    if state.status == run_pb2.RUN_STATE_CANCELLED or state.ending:
        return
    if state.ended:
        status = word(run_pb2.RunState, state.status)
        raise Outdated(f"Run {state.started.run_id} is already {status}, so nothing was cancelled.")
    error = Error(code=values_pb2.ERROR_CODE_CANCELLED, message=f"Cancelled by {signal.by}.")
    progress.end_run(
        turn, ev.RunEnded(state=run_pb2.RUN_STATE_CANCELLED, error=error, by=signal.by)
    )


def retry(turn: Turn, signal: Retry) -> None:
    state, run_id = turn.state, turn.state.started.run_id
    nodes = state.graph.nodes
    if signal.request_id and signal.request_id in state.retry_ids:
        return
    if not state.ended:
        raise Outdated(f"Run {run_id} has not ended. Use `agency resume`, or cancel it first.")
    if signal.from_task and signal.from_task not in nodes:
        hint = suggest(signal.from_task, nodes)
        raise NotFound(f'Run {run_id} has no task "{signal.from_task}". {hint}')
    if state.status == run_pb2.RUN_STATE_DONE and not signal.from_task:
        raise Outdated(f"Run {run_id} is done. Name a task to run again with --from.")
    redo = state.graph.downstream(signal.from_task) if signal.from_task else []
    turn.emit(
        None, run_retried=ev.RunRetried(request_id=signal.request_id, redo=redo, by=signal.by)
    )
    turn.unsettled.extend(state.tasks.values())
    for task in list(state.tasks.values()):
        progress.close_if_complete(turn, task)
    progress.conclude_if_complete(turn)
