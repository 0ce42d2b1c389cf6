"""A run's state. It changes only through `apply`."""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from agency import payloads
from agency.v1 import run_pb2, task_pb2, verifier_pb2
from agency.v1.spec_pb2 import Prompt, ToolSpec
from agency.v1.values_pb2 import Error, Meta, Reference, Usage, Value
from agency.v1.verifier_pb2 import Check
from agency_services.orchestrator.core.graph import Graph, Node
from agency_services.orchestrator.v1.events_pb2 import (
    AttemptStarted,
    Output,
    RequestOpened,
    RequestSettled,
    RunEnded,
    RunStarted,
    WaitStarted,
)

APPROVE, REJECT = "approve", "reject"
ACCEPT, RETRY, SKIP, FAIL, WAIT = "accept", "retry", "skip", "fail", "wait"
HAPPENED, RUN_AGAIN = "done", "run again"
GO_ON, UNDO, USE_OLD = "go on", "undo", "use"

_OWNED_WAIT_MS = 10_000  # a run that will wake this soon keeps its owner


class Phase(Enum):
    PENDING = auto()
    RUNNING = auto()
    VERIFYING = auto()
    REVIEWING = auto()
    EXPANDED = auto()
    REPLANNING = auto()
    WAITING = auto()  # for a time or a sub-task
    BLOCKED = auto()
    DONE = auto()
    FAILED = auto()
    SKIPPED = auto()
    CANCELLED = auto()


ENDED = (Phase.DONE, Phase.FAILED, Phase.SKIPPED, Phase.CANCELLED)


class Role(Enum):
    """What a task is to its parent."""

    PLANNED = auto()
    ITEM = auto()
    REVIEW = auto()
    SUBTASK = auto()
    UNDO = auto()


class Step:
    """Something that an attempt journaled. `order` is the run's cursor when it was."""

    finished = locked = False
    waived = False  # a person lets later attempts leave it unmatched
    output: Output | None = None
    error: Error | None = None
    type = within = ""

    def __init__(
        self,
        task: "TaskState",
        key: str,
        kind: "task_pb2.StepKind.ValueType",
        name: str,
        order: int,
    ) -> None:
        self.task, self.key, self.kind, self.name, self.order = task, key, kind, name, order

    @property
    def has_acted(self) -> bool:
        """Whether something outside the mesh may have changed by it, and is not undone."""
        return False

    @property
    def will_act(self) -> bool:
        return False


class Effect(Step):
    """A tool call's effect or, with an empty key, the task's own.

    It exists as soon as it may have happened, and is `finished` once it certainly has.
    """

    attempt = first_attempt = 0
    repeated = False  # an earlier attempt may have had it too
    cleared = False  # a person lets it run again
    queued = undone = False
    maybe_undone = False  # its undo was given up with an unknown outcome
    idempotency_key = ""  # a tool call's, which is new after each undo
    arguments: Value | None = None  # kept only for an undo

    @property
    def tool(self) -> ToolSpec:
        tools = self.task.node.spec.tools
        return next((tool for tool in tools if tool.name == self.name), ToolSpec(idempotent=True))

    @property
    def has_acted(self) -> bool:
        """False for a call that is journaled only for its approval or its result."""
        return not self.key or self.tool.effects

    @property
    def will_act(self) -> bool:
        return True

    @property
    def awaits_undo(self) -> bool:
        return self.arguments is not None and not self.queued


class Wait(Step):
    """A step that ends with a time, a person's decision or a sub-task."""

    wake_at = 0
    started: WaitStarted | None = None
    request_id = ""  # it keeps one, however often it is put to a person
    subtask: "TaskState | None" = None
    again = False  # the sub-task starts again when it is next called
    renews = ""

    def __lt__(self, other: "Wait") -> bool:
        return (self.wake_at, self.order) < (other.wake_at, other.order)

    @property
    def has_acted(self) -> bool:
        return self.subtask is not None and not self.renews and has_acted(self.subtask)

    @property
    def will_act(self) -> bool:
        task = self.subtask
        return task is not None and task.phase not in ENDED and task.node.changes_things


class TaskState:
    """A task of the plan, an item of a `for_each`, a review, a sub-task or an undo."""

    # Defaults live on the class, which keeps the making of many tasks cheap.
    role = Role.PLANNED
    parent: "TaskState | None" = None
    index = -1
    phase = Phase.PENDING
    busy = False
    unmet = 0
    attempts = failures = deaths = rejections = 0
    generation = first_attempt = 0
    ready_at = retry_at = started_at = first_started_at = ended_at = 0
    placement: AttemptStarted | None = None
    proposed: Output | None = None
    rejected: Output | None = None
    output: Output | None = None
    error: Error | None = None
    request: RequestOpened | None = None
    reviews: "tuple[TaskState, ...]" = ()  # of the proposed output
    overruled = False  # a person accepted what its reviewers rejected
    items: "list[TaskState] | None" = None
    open_items = 0
    failed_item: "TaskState | None" = None
    skip_reason = ""
    repeats_effect = wants_approval = restored = False
    approved: frozenset[str] = frozenset()  # "" for the task itself, else a tool call's key
    feedback: tuple[str, ...] = ()
    likenesses: tuple[str, ...] = ()
    checks: tuple[Check, ...] = ()
    spent: tuple[Meta, ...] = ()
    metered: Meta | None = None  # what the latest attempt's steps have counted
    cache: Any = None  # what `values` has derived from the output, or from the items' sources

    steps: dict[str, Step] | None = None
    ended_waits: list[Wait] | None = None  # since the latest attempt started
    hold: "task_pb2.Hold.ValueType" = task_pb2.HOLD_UNSPECIFIED
    unharmed = False  # the held attempt has said that it has had no effect of its own
    undone: dict[str, int] | None = None  # how often, by the effect's key
    undone_from = 0  # the order of the earliest step that an undo has overtaken

    children: "list[TaskState] | None" = None  # its sub-tasks and undos
    calls = undos = descendants = 0
    step: Step | None = None  # a sub-task's in its caller, or the effect that an undo is for
    given: dict[str, Any] | None = None  # a sub-task's inputs, as `values.Part`s
    callers_locks: tuple[str, ...] = ()

    has_read = False
    accepted_stale: frozenset[str] = frozenset()
    renewed: "dict[str, TaskState] | None" = None  # the sub-tasks that wrote its keys anew

    def __init__(self, task_id: str, node: Node) -> None:
        self.id, self.node = task_id, node

    def succeed(self, earlier: "TaskState") -> None:
        """It keeps the answers, and goes on counting, since no id may ever repeat."""
        self.attempts = self.first_attempt = earlier.attempts
        self.calls, self.undos = earlier.calls, earlier.undos
        self.steps = earlier.steps
        self.keep_only_answers()

    def keep_only_answers(self) -> None:
        self.steps = {step.key: step for step in self._answered()} or None

    def effect(self, key: str) -> Effect | None:
        step = self.steps.get(key) if self.steps else None
        return step if isinstance(step, Effect) else None

    def wait(self, key: str) -> Wait | None:
        step = self.steps.get(key) if self.steps else None
        return step if isinstance(step, Wait) else None

    @property
    def effects(self) -> list[Effect]:
        return [step for step in (self.steps or {}).values() if isinstance(step, Effect)]

    @property
    def open_waits(self) -> list[Wait]:
        steps = (self.steps or {}).values()
        return [step for step in steps if isinstance(step, Wait) and not step.finished]

    def _answered(self) -> list[Step]:
        asked = (s for s in (self.steps or {}).values() if s.kind == task_pb2.STEP_KIND_QUESTION)
        return [step for step in asked if step.output and step.output.value.json != b"null"]

    @property
    def answers(self) -> dict[str, str]:
        """By the question's key."""
        return {s.name: payloads.loads(s.output.value.json) for s in self._answered() if s.output}

    def is_current(self, attempt: int) -> bool:
        return self.attempts == attempt and (self.phase is Phase.RUNNING or bool(self.hold))

    @property
    def subtasks(self) -> "list[TaskState]":
        return [child for child in self.children or () if child.role is Role.SUBTASK]

    @property
    def root(self) -> "TaskState":
        """The task that the outermost sub-task around this one was called by."""
        return self.parent.root if self.parent and self.role is not Role.ITEM else self

    @property
    def depth(self) -> int:
        return self.parent.depth + (self.role is Role.SUBTASK) if self.parent else 0


def subtree(task: TaskState) -> Iterator[TaskState]:
    """A task, and its sub-tasks at every depth."""
    yield task
    for subtask in task.subtasks if task.children else ():
        yield from subtree(subtask)


def enclosing(step: Step) -> list[Step]:
    """The journaled steps that it is a part of, innermost first."""
    steps, found = step.task.steps or {}, [step]
    while found[-1].within and (outer := steps.get(found[-1].within)) and outer not in found:
        found.append(outer)
    return found[1:]


def has_acted(task: TaskState) -> bool:
    return any(step.has_acted for step in (task.steps or {}).values())


def matching_option(answer: str, options: Sequence[str]) -> str:
    """The option that an answer means, however it was typed; empty if none."""
    if not options or answer in options:
        return answer

    def plain(text: str) -> str:
        return text.strip().casefold().replace("_", " ").replace("-", " ")

    alike = [option for option in options if plain(option) == plain(answer)]
    return alike[0] if len(alike) == 1 else ""


@dataclass(slots=True)
class Spending:
    """One model call under a budget. Until it is settled, `usage` is the most that it could use."""

    usage: Usage
    task_id: str
    attempt: int
    at_ms: int


@dataclass(slots=True)
class RunState:
    started: RunStarted
    plans: list[tuple[int, bytes]]  # when each program was adopted; the last is the current one
    bound_inputs: Mapping[str, Value]
    incarnation: str
    graph: Graph
    tasks: dict[str, TaskState]
    open_tasks: int
    cursor: int = 1
    updated_at: int = 0
    busy: int = 0  # tasks that can go on without a person
    awaiting_agents: int = 0
    opened_requests: int = 0
    delivers: bool = False
    ended: RunEnded | None = None
    ending: RunEnded | None = None  # how it ends once its effects are undone
    waiting: dict[str, TaskState] = field(default_factory=dict)
    settled: dict[str, tuple[RequestOpened, RequestSettled]] = field(default_factory=dict)
    answers: dict[str, str] = field(default_factory=dict)  # those given by a question's key
    timers: list[Wait] = field(default_factory=list)  # a heap, which may hold spent ones
    held_briefly: dict[str, TaskState] = field(default_factory=dict)
    called: dict[str, Node] = field(default_factory=dict)  # what sub-tasks pinned, by capability
    prompts: dict[str, Prompt] = field(default_factory=dict)  # and their agents' prompts
    to_undo: list[Effect] = field(default_factory=list)  # oldest first
    undoing: TaskState | None = None
    earlier_effects: list[Effect] = field(default_factory=list)  # no longer any task's steps
    retried_at: int = 0  # how many of those there were at the last retry
    earlier_files: dict[str, Sequence[Reference]] = field(default_factory=dict)  # by task
    replaced: list[TaskState] = field(default_factory=list)  # by later plans
    usage: Usage = field(default_factory=Usage)  # as results report it
    budget_settled: Usage = field(default_factory=Usage)
    budget_reserved: dict[str, Spending] = field(default_factory=dict)
    settled_calls: set[str] = field(default_factory=set)
    retry_ids: set[str] = field(default_factory=set)

    @property
    def status(self) -> "run_pb2.RunState.ValueType":
        if self.ended:
            return self.ended.state
        blocked = self.waiting and not self.busy
        return run_pb2.RUN_STATE_BLOCKED if blocked else run_pb2.RUN_STATE_RUNNING

    @property
    def needs_owner(self) -> bool:
        if self.awaiting_agents or self.busy:
            return True
        if self.ended or self.waiting:
            return False
        timer = self.next_timer
        return timer is None or timer.wake_at - self.updated_at <= _OWNED_WAIT_MS

    @property
    def next_timer(self) -> Wait | None:
        while self.timers:
            wait = self.timers[0]
            task = self.tasks[wait.task.id]
            if not wait.finished and task.phase not in ENDED and task.wait(wait.key) is wait:
                return wait
            heapq.heappop(self.timers)
        return None

    @property
    def next_expiry(self) -> tuple[TaskState, run_pb2.Request] | None:
        """Approvals expire in the order that they opened."""
        for task in self.waiting.values() if self.started.approval_ms else ():
            if task.request and task.request.request.kind == run_pb2.REQUEST_KIND_APPROVAL:
                return task, task.request.request
        return None

    @property
    def wake_at(self) -> int | None:
        """When a run without an owner must be looked at again."""
        if self.needs_owner:
            return None
        expiry, timer = self.next_expiry, self.next_timer
        times = [expiry[1].expires_at_ms if expiry else 0, timer.wake_at if timer else 0]
        return min(filter(None, times), default=None)


def listed_under(task: TaskState) -> Iterator[TaskState]:
    """A task's reviews, sub-tasks and undos, each followed by its own."""
    for child in (*task.reviews, *(task.children or ())):
        yield child
        yield from listed_under(child)


def current_tasks(state: RunState) -> Iterator[TaskState]:
    """Each task of the plan and all under it, without those that a retry replaced."""
    for task_id in state.graph.nodes:
        task = state.tasks[task_id]
        for part in (task, *(task.items or ())):
            yield part
            if part.reviews or part.children:
                yield from listed_under(part)


def deliveries(state: RunState) -> dict[str, Sequence[Reference]]:
    """Each task's files for the user. Until a retry is done, the old ones stand in for new."""
    done = state.status == run_pb2.RUN_STATE_DONE
    current: dict[str, Sequence[Reference]] = {
        task.id: task.output.deliverables
        for task in current_tasks(state)
        if task.phase is Phase.DONE and task.output and (done or was_approved(task))
        if task.output.deliverables
    }
    return current if done else state.earlier_files | current


def was_approved(task: TaskState) -> bool:
    """Whether a reviewer passed the task's final output."""
    passed = verifier_pb2.CHECK_OUTCOME_PASSED
    return any(check.name == "review" and check.outcome == passed for check in task.checks)
