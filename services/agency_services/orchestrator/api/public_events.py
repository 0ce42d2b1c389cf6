"""Journaled events as the public events that clients watch, which are also the tasks' logs."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Any

from google.protobuf.json_format import MessageToDict

from agency import payloads
from agency._client.runs import timestamp, word
from agency._contracts.references import reference_json
from agency.v1 import run_pb2, task_pb2, verifier_pb2
from agency.v1.run_pb2 import RunEvent
from agency.v1.values_pb2 import Error, ErrorCode, LogEntry
from agency_services.orchestrator.api.run_views import TASK_STATES
from agency_services.orchestrator.api.streamed_text import StreamedText
from agency_services.orchestrator.core import values
from agency_services.orchestrator.core.apply import apply, begin
from agency_services.orchestrator.core.state import RunState, TaskState
from agency_services.orchestrator.v1.events_pb2 import Event, Output, WaitEnded, WaitStarted

_SUMMARY_CHARS = 300


class PublicEvents:
    """Folds a run's events in order, as what an event means depends on the state around it."""

    def __init__(self, first: Event) -> None:
        self.state = begin(first)
        self._first = first
        self._texts: defaultdict[str, StreamedText] = defaultdict(StreamedText)
        self._failed: set[str] = set()

    def opening(self) -> Iterator[RunEvent]:
        return self._shown(self._first)

    def fold(self, event: Event, shown: bool) -> Iterator[RunEvent]:
        apply(self.state, event)
        texts = self._text_events(event)
        if not shown:
            return iter(())
        return iter(texts) if event.HasField("text_streamed") else chain(self._shown(event), texts)

    def _text_events(self, event: Event) -> list[RunEvent]:
        """A new attempt starts the text again, unless the one before it only waited."""
        kind, task_id, said = event.WhichOneof("kind"), event.task_id, iter(list[tuple[str, str]]())
        if kind == "text_streamed":
            said = self._texts[task_id].add(event.text_streamed)
        elif kind == "run_retried":
            self._failed.update(self._texts)
        elif kind in ("attempt_failed", "output_rejected") and task_id in self._texts:
            self._failed.add(task_id)
        elif kind == "attempt_started" and task_id in self._failed:
            self._failed.remove(task_id)
            said = self._texts[task_id].restart()
        return [
            RunEvent(
                cursor=self.state.cursor,
                task_id=task_id,
                entry=LogEntry(at_ms=event.at_ms, event=name, message=message),
            )
            for name, message in said
        ]

    def _shown(self, event: Event) -> Iterator[RunEvent]:
        for entry in event.logs:
            yield RunEvent(cursor=self.state.cursor, task_id=event.task_id, entry=entry)
        yield self._public(event)

    def _public(self, event: Event) -> RunEvent:
        message, data = _describe(self.state, event)
        entry = LogEntry(at_ms=event.at_ms, event=event.WhichOneof("kind") or "", message=message)
        entry.data = payloads.dumps(data) if data else b""
        public = RunEvent(cursor=self.state.cursor, task_id=event.task_id, entry=entry)
        if event.task_id:
            public.task_state = TASK_STATES[self.state.tasks[event.task_id].phase]
        return public


def _summary(part: values.Part) -> str:
    if isinstance(part, list) and len(part) > 3:
        return f"{len(part):,} items"
    data = values.shown(part)
    start = data[:_SUMMARY_CHARS].decode(errors="ignore")
    return start if len(data) <= _SUMMARY_CHARS else f"{start}… ({len(data):,} bytes)"


def _output(output: Output | None) -> dict[str, Any]:
    if output is None:
        return {}
    names = [file.name for file in output.deliverables]
    files = {"files": names, "references": list(map(reference_json, output.deliverables))}
    meta = MessageToDict(output.meta, preserving_proto_field_name=True)
    return {"output": _summary(values.part_of(output)), "meta": meta} | (files if names else {})


def _error(error: Error) -> dict[str, Any]:
    guard = {"guard": error.guard} if error.guard else {}
    return {"code": word(ErrorCode, error.code), "retryable": error.retryable} | guard


def _verdicts(checks: Any) -> tuple[str, dict[str, Any]]:
    found = [(c.name, word(verifier_pb2.CheckOutcome, c.outcome), c.detail) for c in checks]
    message = "; ".join(f"{n} {o.replace('_', ' ')}{f': {d}' if d else ''}" for n, o, d in found)
    return message, {"verdicts": {name: outcome for name, outcome, _ in found}}


def _describe(state: RunState, event: Event) -> tuple[str, dict[str, Any]]:
    if not event.task_id or event.HasField("budget_reserved"):
        return _describe_run(state, event)
    task = state.tasks[event.task_id]
    match event.WhichOneof("kind"):
        case "task_expanded":
            return f"{event.task_expanded.items:,} items", {"items": event.task_expanded.items}
        case "attempt_started":
            started = event.attempt_started
            return f"Attempt {task.attempts} on {started.agent_name}", {
                "attempt": task.attempts,
                "agent_version": started.agent_version,
                "replica": started.replica_id,
                "input": {n: _summary(p) for n, p in values.arguments(state, task).items()},
            }
        case "attempt_failed":
            return event.attempt_failed.error.message, _error(event.attempt_failed.error)
        case "output_proposed":
            return "The output is being checked", _output(task.proposed)
        case "output_verified":
            return _verdicts(event.output_verified.checks)
        case "review_started":
            return f"Review by {task.reviews[-1].node.spec.capability}", {}
        case "output_rejected":
            return _verdicts(event.output_rejected.checks)
        case "task_done":
            return "Done", _output(task.output)
        case "task_failed":
            return event.task_failed.message, _error(event.task_failed)
        case "task_skipped":
            return event.task_skipped.reason, {}
        case "request_opened":
            request = event.request_opened.request
            kind = word(run_pb2.RequestKind, request.kind)
            asked = {"key": request.key, "options": list(request.options)} if request.key else {}
            return request.question, {"request_id": request.request_id, "kind": kind} | asked
        case "request_settled":
            settled = event.request_settled
            said = f"{settled.by}: {settled.answer or 'no answer'}" if settled.by else "Withdrawn"
            return said, MessageToDict(settled, preserving_proto_field_name=True)
        case "approval_applied":
            covered = list(event.approval_applied.destinations)
            return f"A standing approval covers {', '.join(covered)}", {"destinations": covered}
        case "replan_wanted":
            return event.replan_wanted.message, _error(event.replan_wanted)
        case "plan_replaced":
            return "The rest has a new plan", {"tasks": list(state.graph.nodes)[:1000]}
        case "effect_started":
            call = event.effect_started
            return f"Calling {call.tool}", {"key": call.key, "tool": call.tool}
        case "steps_recorded":
            recorded = event.steps_recorded
            names = payloads.excerpt(", ".join(step.name for step in recorded.steps))
            tokens = recorded.used.prompt_tokens + recorded.used.completion_tokens
            return f"Journaled {names or 'its progress'}", {
                "steps": len(recorded.steps),
                "tokens": tokens,
                "each": [_step(step) for step in recorded.steps],
            }
        case "wait_started":
            return _wait(event.wait_started)
        case "subtask_started":
            subtask = state.tasks[event.subtask_started.task_id]
            return f"Calling {subtask.node.spec.capability} as {subtask.id}", {
                "subtask": subtask.id,
                "capability": subtask.node.spec.capability,
            }
        case "wait_ended":
            return _wait_end(task, event.wait_ended)
        case "task_suspended":
            return "Waiting" if task.hold else "Waiting, to start again afterwards", {}
        case "task_resumed":
            return "Going on", {}
        case "task_cancelled":
            return "Cancelled, since the task that needed it has ended", {}
        case "undo_started":
            undo = state.tasks[event.undo_started.task_id]
            name = undo.step.name if undo.step else ""
            return f"Undoing {name} as {undo.id}", {"undo": undo.id, "name": name}
    happened = event.effect_ended.happened
    what = "The call" if event.effect_ended.key else "The effect"
    outcome = {"happened": happened, "key": event.effect_ended.key}
    return f"{what} {'happened' if happened else 'did not happen'}", outcome


def _step(step: task_pb2.Step) -> dict[str, Any]:
    kind = word(task_pb2.StepKind, step.kind)
    return {"kind": kind, "name": step.name, "failed": step.HasField("error")}


def _wait(started: WaitStarted) -> tuple[str, dict[str, Any]]:
    step = started.step
    data = {"kind": word(task_pb2.StepKind, step.kind)}
    data |= {"wake_at": timestamp(step.wake_at_ms)} if step.wake_at_ms else {}
    if step.kind == task_pb2.STEP_KIND_SLEEP:
        return f"Sleeping until {data['wake_at']}", data
    return started.request.question or f"{step.name} is approved already", data


def _wait_end(task: TaskState, ended: WaitEnded) -> tuple[str, dict[str, Any]]:
    wait = task.wait(ended.key)
    assert wait
    if wait.subtask:
        return f"{wait.subtask.id} has ended", {"subtask": wait.subtask.id}
    if wait.kind == task_pb2.STEP_KIND_QUESTION:
        return f"{wait.name}: {ended.answer or 'no answer came in time'}", {"answer": ended.answer}
    return "The wait is over", {}


def _describe_run(state: RunState, event: Event) -> tuple[str, dict[str, Any]]:
    if event.HasField("run_started"):
        facts = state.started.facts
        said = f"Started by {facts.submitter}{f': {facts.goal.text}' if facts.goal.text else ''}"
        return said, {"by": facts.submitter, "tasks": list(state.graph.nodes)[:1000]}
    if event.HasField("run_retried"):
        return f"Retried by {event.run_retried.by}", {"redo": list(event.run_retried.redo)}
    if event.HasField("answer_given"):
        given = event.answer_given
        return f'{given.by} answered "{given.key}": {given.answer}', MessageToDict(given)
    if event.HasField("run_ending"):
        return f"{event.run_ending.error.message} Its effects are being undone.", {}
    if event.HasField("journal_restored"):
        return "The journal is a restored copy, so unfinished effects are in doubt", {}
    for verb, change in ("Reserved", event.budget_reserved), ("Used", event.budget_settled):
        if change.call_id:
            usage = change.usage
            return f"{verb} {usage.tokens:,} tokens", {"tokens": usage.tokens, "cost": usage.cost}
    ended = event.run_ended
    status = word(run_pb2.RunState, ended.state)
    return ended.error.message or status.capitalize(), {"state": status} | _verdicts(ended.checks)[
        1
    ]
