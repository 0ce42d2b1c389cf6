"""Runs, tasks, requests and events as plain Python objects."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from agency import payloads
from agency._wording.remedies import Interface, Remedy, remedies_field, remedies_in, worded
from agency.errors import NotFound, suggest
from agency.v1 import run_pb2
from agency.v1.values_pb2 import ErrorCode, Value
from agency.v1.verifier_pb2 import Check, CheckOutcome


def word(enum: Any, value: int) -> str:
    """An enum value as users read it: RUN_STATE_DONE is "done"."""
    name: str = enum.Name(value)
    return name.split("_", 2)[2].lower()


def timestamp(at_ms: int) -> str:
    return datetime.fromtimestamp(at_ms / 1000, UTC).isoformat(timespec="milliseconds")


def shown(value: Value) -> Any:
    """A value as the run object shows it: a large one is its reference, with a summary."""
    match value.WhichOneof("form"):
        case "list":
            return [shown(item) for item in value.list.items]
        case "stored":
            return {field.name: member for field, member in value.stored.document.ListFields()}
    return payloads.loads(value.json or b"null")


def _checks(checks: Any) -> list[dict[str, str]]:
    found: list[Check] = list(checks)
    return [
        {"name": c.name, "outcome": word(CheckOutcome, c.outcome), "detail": c.detail}
        for c in found
    ]


def _error(message: run_pb2.Run | run_pb2.Task) -> dict[str, Any]:
    if not message.HasField("error"):
        return {"error": None}
    error = message.error
    more = ({"guard": error.guard} if error.guard else {}) | remedies_field(error.message)
    return {"error": error.message, "error_code": word(ErrorCode, error.code)} | more


def _outcome(effect: run_pb2.Effect) -> str:
    return "undone" if effect.undone else "done" if effect.done else "unknown"


class Task:
    def __init__(self, message: run_pb2.Task, interface: Interface = "terminal") -> None:
        self.message, self._interface = message, interface
        self.task_id, self.attempts = message.task_id, message.attempts
        self.agent_name, self.capability = message.agent_name, message.capability
        self.parent_id = message.parent_id or None
        self.wake_at = timestamp(message.wake_at_ms) if message.wake_at_ms else None

    @property
    def state(self) -> str:
        return word(run_pb2.TaskState, self.message.state)

    @cached_property
    def output(self) -> Any:
        """Past 64 KB this is a reference; `Mesh.output` always gives the whole value."""
        return shown(self.message.output)

    @property
    def error(self) -> str | None:
        return worded(self.message.error.message, self._interface) or None

    @property
    def meta(self) -> dict[str, Any]:
        meta: dict[str, Any] = {"duration_ms": 0}
        for field, value in self.message.meta.ListFields():
            rounded = round(value, 3) if field.name.endswith("_ms") else value
            many = dict if field.name == "answers" else list
            meta[field.name] = many(value) if field.is_repeated else rounded
        return {"confidence": 1.0} | meta if self.state == "done" else meta

    def to_dict(self) -> dict[str, Any]:
        message = self.message
        items = {"items": message.items, "skipped_items": list(message.skipped_items)}
        return {
            "task_id": self.task_id,
            "agent_name": self.agent_name,
            "capability": self.capability,
            "state": self.state,
            "attempts": self.attempts,
            "output": self.output,
            "meta": self.meta,
            **_error(message),
            **({"skip_reason": message.skip_reason} if message.skip_reason else {}),
            **(items if message.HasField("items") else {}),
            **({"waits_for": message.waits_for} if message.waits_for else {}),
            **({"wake_at": self.wake_at} if self.wake_at else {}),
            **({"parent_id": self.parent_id} if self.parent_id else {}),
            **({"stuck": True} if message.stuck else {}),
            **({"checks": _checks(message.checks)} if message.checks else {}),
        }


class Request:
    """What a blocked task waits for."""

    def __init__(self, message: run_pb2.Request, interface: Interface = "terminal") -> None:
        self.message = message
        self.request_id, self.task_id = message.request_id, message.task_id
        self.question, self.options = worded(message.question, interface), list(message.options)
        self.kind = word(run_pb2.RequestKind, message.kind)
        self.since, self.parameter = timestamp(message.since_ms), message.parameter
        self.key = message.key
        self.expires_at = timestamp(message.expires_at_ms) if message.expires_at_ms else None

    @property
    def content(self) -> Any:
        """The exact input to approve, or the doubtful output."""
        return shown(self.message.content)

    def to_dict(self) -> dict[str, Any]:
        names = ["request_id", "task_id", "question", "options", "since", "kind"]
        names += ["parameter"] * bool(self.parameter)
        names += ["key"] * bool(self.key)
        names += ["expires_at"] * bool(self.expires_at)
        names += ["content"] * self.message.HasField("content")
        return {name: getattr(self, name) for name in names}


class Run:
    """A run as it stood when it was read. `files` lists the deliverables saved on this machine."""

    def __init__(self, message: run_pb2.Run, interface: Interface = "terminal") -> None:
        self.message, self._interface = message, interface
        self.run_id, self.trace_id, self.goal = message.run_id, message.trace_id, message.goal
        self.state = word(run_pb2.RunState, message.state)
        self.error = worded(message.error.message, interface) or None
        self.files: list[str] = []

    def __repr__(self) -> str:
        return f"<run {self.run_id} {self.state}{f': {self.error}' if self.error else ''}>"

    @property
    def remedies(self) -> list[Remedy]:
        """The parameters and inputs that would mend its error."""
        return remedies_in(self.message.error.message)

    @cached_property
    def tasks(self) -> list[Task]:
        return [Task(task, self._interface) for task in self.message.tasks]

    @cached_property
    def _by_id(self) -> dict[str, Task]:
        return {task.task_id: task for task in self.tasks}

    @cached_property
    def waiting(self) -> list[Request]:
        return [Request(request, self._interface) for request in self.message.waiting]

    @property
    def usage(self) -> dict[str, Any]:
        """What all its model calls used, planning and judging included. `cost` is in US dollars."""
        return {"tokens": self.message.usage.tokens, "cost": round(self.message.usage.cost, 8)}

    @property
    def final_tasks(self) -> list[Task]:
        """The finished tasks whose outputs no other finished task took. It needs `Mesh.get`."""
        done = {task.task_id: task for task in self.tasks if task.state == "done"}
        planned = [task for task in self.message.origin.plan.tasks if task.id in done]
        taken = {
            source.split(".")[0]
            for task in planned
            for sources in [task.for_each.values(), *(w.sources for w in task.inputs.values())]
            for source in sources
        }
        return [done[task.id] for task in planned if task.id not in taken]

    def task(self, task_id: str) -> Task:
        if task := self._by_id.get(task_id):
            return task
        hint = suggest(task_id, self._by_id)
        raise NotFound(f'Run {self.run_id} has no task "{task_id}". {hint}')

    def to_dict(self) -> dict[str, Any]:
        """The run object that `--json` prints."""
        message = self.message
        return {
            "run_id": self.run_id,
            "trace_id": self.trace_id,
            "state": self.state,
            **_error(message),
            "goal": self.goal,
            "created_at": timestamp(message.created_at_ms),
            "updated_at": timestamp(message.updated_at_ms),
            "tasks": [task.to_dict() for task in self.tasks],
            "waiting": [request.to_dict() for request in self.waiting],
            "effects": [
                {"task_id": e.task_id, "tool": e.tool, "outcome": _outcome(e)}
                for e in message.effects
            ],
            "checks": _checks(message.checks),
            "files": self.files,
            # A listing holds neither tasks nor usage, and zero there would be a wrong figure.
            **({"usage": self.usage, "dry_run": message.dry_run} if message.tasks else {}),
            **({"rerun_of": message.origin.rerun_of} if message.origin.rerun_of else {}),
            **({"after": message.origin.after} if message.origin.after else {}),
        }


@dataclass(frozen=True)
class Event:
    """Something that happened in a run. `task_state` is set when the event changes it.

    A `text` event's message is the next piece of its task's streamed text, and `text_restarted`
    withdraws all of that text so far.
    """

    cursor: int
    time: str
    task_id: str
    event: str
    message: str
    data: dict[str, Any]
    task_state: str | None
    fraction: float | None

    @classmethod
    def of(cls, message: run_pb2.RunEvent) -> "Event":
        entry, state = message.entry, message.task_state
        return cls(
            message.cursor,
            timestamp(entry.at_ms),
            message.task_id,
            entry.event,
            entry.message,
            payloads.loads(entry.data or b"{}"),
            word(run_pb2.TaskState, state) if state else None,
            message.fraction if message.HasField("fraction") else None,
        )
