"""One turn of the scheduler: the events and commands that one signal leads to."""

import hashlib
from collections import deque
from collections.abc import Sequence
from typing import Any

from agency import payloads
from agency._contracts import limits
from agency.v1 import run_pb2
from agency.v1.run_pb2 import Request, RequestKind
from agency.v1.values_pb2 import LogEntry, Meta, Value
from agency_services.orchestrator.core import values
from agency_services.orchestrator.core.apply import apply
from agency_services.orchestrator.core.signals import Command, WakeAt
from agency_services.orchestrator.core.state import RunState, TaskState
from agency_services.orchestrator.v1.events_pb2 import Event, EventBatch, RequestOpened


class Turn:
    """Each event is folded in as it is emitted, so later steps of the turn see its result.

    A turn's events are committed together, and its commands are carried out only afterwards.
    """

    def __init__(self, state: RunState, now: int, batch: EventBatch, crowded: bool) -> None:
        self.state, self.now, self.crowded = state, now, crowded
        self._add_event = batch.events.add
        self.events: list[Event] = []
        self.commands: list[Command] = []
        self.unsettled: deque[TaskState] = deque()  # tasks whose next step is still to be decided
        # These two ride on the next event.
        self.logs: Sequence[LogEntry] = ()
        self.overhead: Meta | None = None

    def emit(self, task: TaskState | None, **kind: Any) -> None:
        event = self._add_event(at_ms=self.now, task_id=task.id if task else "", **kind)
        if self.logs:
            event.logs.extend(self.logs)
            self.logs = ()
        if self.overhead is not None:
            event.overhead.CopyFrom(self.overhead)
            self.overhead = None
        self.events.append(event)
        apply(self.state, event)

    def block(
        self,
        task: TaskState,
        kind: "RequestKind.ValueType",
        question: str,
        options: Sequence[str],
        *,
        content: values.Part | None = None,
        since: int = 0,
        **details: Any,
    ) -> None:
        request = new_request(kind, question, options, content)
        request.since_ms = since
        self.open(task, request, **details)

    def open(self, task: TaskState, asked: Request, request_id: str = "", **details: Any) -> None:
        request = Request(
            request_id=request_id or f"q{self.state.opened_requests + 1}",
            task_id=task.id,
            since_ms=self.now,
        )
        request.MergeFrom(asked)
        patience = self.state.started.approval_ms
        if request.kind == run_pb2.REQUEST_KIND_APPROVAL and patience:
            request.expires_at_ms = self.now + patience
            self.commands.append(WakeAt(task, request.expires_at_ms))
        self.emit(task, request_opened=RequestOpened(request=request, **details))


def new_request(
    kind: "RequestKind.ValueType",
    question: str,
    options: Sequence[str],
    content: values.Part | None = None,
) -> Request:
    request = Request(kind=kind, question=question, options=options)
    if content is not None:
        data = values.shown(content)
        request.content_hash = hashlib.sha256(data).hexdigest()
        if len(data) > limits.BATCH_BYTES:
            data = payloads.dumps(payloads.excerpt(data.decode(), limits.INLINE_BYTES))
        request.content.CopyFrom(Value(json=data))
    return request
