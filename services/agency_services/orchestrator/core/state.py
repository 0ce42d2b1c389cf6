"""A run's state. It changes only through `folds.apply`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from agency.v1 import run_pb2, verifier_pb2
from agency.v1.values_pb2 import Error, Meta, Usage, Value
from agency.v1.verifier_pb2 import Check
from agency_services.orchestrator.core.graph import Graph, Node
from agency_services.orchestrator.v1.events_pb2 import (
    AttemptStarted,
    Output,
    RequestOpened,
    RequestSettled,
    RunEnded,
    RunStarted,
)

APPROVE, REJECT = "approve", "reject"
ACCEPT, RETRY, SKIP, FAIL, WAIT = "accept", "retry", "skip", "fail", "wait"
HAPPENED, RUN_AGAIN = "done", "run again"


class Phase(Enum):
    PENDING = auto()
    RUNNING = auto()
    VERIFYING = auto()
    REVIEWING = auto()
    EXPANDED = auto()
    REPLANNING = auto()
    BLOCKED = auto()
    DONE = auto()
    FAILED = auto()
    SKIPPED = auto()
    CANCELLED = auto()


ENDED = (Phase.DONE, Phase.FAILED, Phase.SKIPPED, Phase.CANCELLED)


@dataclass(slots=True)
class Effect:
    """A task's own effect, or a tool call's. It exists as soon as it may have happened."""

    task_id: str
    tool: str
    generation: int
    attempt: int
    happened: bool = False
    repeated: bool = False  # an earlier attempt may have had it too
    cleared: bool = False  # a person lets it run again
    output: Output | None = None


class TaskState:
    """A task of the plan, an item of a `for_each`, or the review of either."""

    # Defaults live on the class, which keeps the making of many tasks cheap.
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
    output: Output | None = None
    error: Error | None = None
    request: RequestOpened | None = None
    review: "TaskState | None" = None
    items: "list[TaskState] | None" = None
    open_items = 0
    failed_item: "TaskState | None" = None
    skip_reason = ""
    repeats_effect = False
    approved: frozenset[str] = frozenset()  # "" for the task itself, else a tool call's key
    feedback: tuple[str, ...] = ()
    likenesses: tuple[str, ...] = ()
    checks: tuple[Check, ...] = ()
    spent: tuple[Meta, ...] = ()
    answers: dict[str, str] | None = None
    effects: dict[str, Effect] | None = None  # "" for its own, else by a tool call's key
    cache: Any = None  # what `values` has derived from the output, or from the items' sources

    def __init__(self, task_id: str, node: Node) -> None:
        self.id, self.node = task_id, node

    @property
    def outside_effects(self) -> list[tuple[str, Effect]]:
        """Without the calls that are journaled only for their approval or their result."""
        tools = {"", *(tool.name for tool in self.node.spec.tools if tool.effects)}
        return [pair for pair in (self.effects or {}).items() if pair[1].tool in tools]

    @property
    def is_review(self) -> bool:
        return self.parent is not None and self.index < 0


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
    waiting: dict[str, TaskState] = field(default_factory=dict)
    settled: dict[str, tuple[RequestOpened, RequestSettled]] = field(default_factory=dict)
    earlier_effects: list[tuple[str, Effect]] = field(default_factory=list)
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
        return self.status == run_pb2.RUN_STATE_RUNNING or self.awaiting_agents > 0

    @property
    def next_expiry(self) -> tuple[TaskState, run_pb2.Request] | None:
        """Approvals expire in the order that they opened."""
        for task in self.waiting.values() if self.started.approval_ms else ():
            if task.request and task.request.request.expires_at_ms:
                return task, task.request.request
        return None

    @property
    def wake_at(self) -> int | None:
        """When a run without an owner must be looked at again."""
        expiry = self.next_expiry
        return expiry[1].expires_at_ms if expiry and not self.needs_owner else None


def current_tasks(state: RunState) -> Iterator[TaskState]:
    """Each task of the plan, then its items and reviews, without those that a retry replaced."""
    for task_id in state.graph.nodes:
        task = state.tasks[task_id]
        for part in (task, *(task.items or ())):
            yield part
            if part.review:
                yield part.review


def was_approved(task: TaskState) -> bool:
    """Whether a reviewer passed the task's final output."""
    passed = verifier_pb2.CHECK_OUTCOME_PASSED
    return any(check.name == "review" and check.outcome == passed for check in task.checks)
