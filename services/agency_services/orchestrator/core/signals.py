"""What goes into the scheduler, and the commands that come out."""

from collections.abc import Sequence
from dataclasses import dataclass

from agency.v1.executor_pb2 import Question
from agency.v1.task_pb2 import Approval, Sleep, Step, SuspendRequest, Unmatched
from agency.v1.values_pb2 import Error, LogEntry, Meta, Usage, Value
from agency.v1.verifier_pb2 import Check
from agency_services.orchestrator.core.state import TaskState
from agency_services.orchestrator.v1.events_pb2 import (
    AttemptStarted,
    Output,
    PlanReplaced,
    SubtaskStarted,
    TextStreamed,
)


@dataclass(slots=True)
class Resume:
    """The run has a new owner, or has just begun: repeat every command that is still due."""

    incarnation: str = ""


@dataclass(slots=True)
class Placed:
    """A replica has room for a task that was enqueued."""

    task_id: str
    placement: AttemptStarted


@dataclass(slots=True)
class Finished:
    """An attempt's result, perhaps a duplicate or late. `misfit` says how it breaks the schema."""

    task_id: str
    attempt: int
    outcome: Output | Error | Question
    meta: Meta | None = None
    logs: Sequence[LogEntry] = ()
    misfit: str = ""


@dataclass(slots=True)
class Substituted:
    """An enqueued task need not run: its output is cached, or made up for a dry run."""

    task_id: str
    output: Output


@dataclass(slots=True)
class Verified:
    task_id: str
    attempt: int
    checks: Sequence[Check]
    overhead: Meta | None = None
    logs: Sequence[LogEntry] = ()


@dataclass(slots=True)
class RunVerified:
    checks: Sequence[Check]
    overhead: Meta | None = None
    logs: Sequence[LogEntry] = ()


@dataclass(slots=True)
class Replanned:
    """The planner's answer. `base` is the program that it started from."""

    task_id: str
    base: bytes
    outcome: PlanReplaced | Error
    overhead: Meta | None = None
    logs: Sequence[LogEntry] = ()


@dataclass(slots=True)
class ReserveBudget:
    task_id: str
    call_id: str
    most: Usage


@dataclass(slots=True)
class SettleBudget:
    call_id: str
    used: Usage


@dataclass(slots=True)
class StreamText:
    task_id: str
    attempt: int
    piece: TextStreamed


@dataclass(slots=True)
class Woken:
    """A time that the scheduler asked for has come."""

    task_id: str


@dataclass(slots=True)
class AgentMissing:
    """No live agent fits an enqueued task. A person is asked after `patience_ms`."""

    task_id: str
    patience_ms: int


@dataclass(slots=True)
class AgentFound:
    task_id: str


@dataclass(slots=True)
class Settle:
    """A person's decision: an answer, or true or false to approve or reject."""

    request_id: str
    decision: str | bool
    by: str
    comment: str = ""
    content_hash: str = ""


@dataclass(slots=True)
class Cancel:
    by: str


@dataclass(slots=True)
class Retry:
    request_id: str
    from_task: str
    by: str


@dataclass(slots=True)
class BeginEffect:
    task_id: str
    attempt: int
    key: str
    tool: str
    arguments: bytes
    within: str = ""
    kept: Value | None = None  # the arguments in the workspace, if they are large


@dataclass(slots=True)
class EndEffect:
    task_id: str
    attempt: int
    key: str
    outcome: Output | Error
    type: str = ""


@dataclass(slots=True)
class RecordSteps:
    task_id: str
    attempt: int
    steps: Sequence[Step]
    used: Meta | None = None
    logs: Sequence[LogEntry] = ()
    objects: Sequence[str] = ()


@dataclass(slots=True)
class BeginWait:
    """A sub-task comes with its inputs checked and, if the run has none for it yet, its program."""

    task_id: str
    attempt: int
    key: str
    what: Sleep | Question | SubtaskStarted | Approval | Unmatched


@dataclass(slots=True)
class Suspend:
    task_id: str
    attempt: int
    request: SuspendRequest


@dataclass(slots=True)
class TimerDue:
    """The time that `SetTimer` asked for has come."""


@dataclass(slots=True)
class Answer:
    """An answer by a question's key. It may come before the question."""

    key: str
    answer: str
    by: str
    comment: str = ""


Signal = (
    Resume
    | Placed
    | Finished
    | Substituted
    | Replanned
    | ReserveBudget
    | SettleBudget
    | StreamText
    | Verified
    | RunVerified
    | Woken
    | AgentMissing
    | AgentFound
    | Settle
    | Cancel
    | Retry
    | BeginEffect
    | EndEffect
    | RecordSteps
    | BeginWait
    | Suspend
    | TimerDue
    | Answer
)


@dataclass(slots=True)
class Enqueue:
    """Find the task a replica. Unlike the others, this need not wait for the commit."""

    task: TaskState


@dataclass(slots=True)
class Dispatch:
    task: TaskState
    attempt: int
    rejoin: bool = False


@dataclass(slots=True)
class Stop:
    task: TaskState
    attempt: int


@dataclass(slots=True)
class FreeSlot:
    """The attempt only waits. A `Dispatch` joins it again."""

    task: TaskState
    attempt: int


@dataclass(slots=True)
class SetTimer:
    """When the run's next sleep or timeout ends. It replaces the last one."""

    at_ms: int


@dataclass(slots=True)
class Verify:
    task: TaskState
    attempt: int


@dataclass(slots=True)
class VerifyRun:
    pass


@dataclass(slots=True)
class WakeAt:
    task: TaskState
    at_ms: int


@dataclass(slots=True)
class AwaitAgent:
    task: TaskState


@dataclass(slots=True)
class Replan:
    task: TaskState


@dataclass(slots=True)
class Remember:
    """The task's output has passed every check, and may be cached."""

    task: TaskState


Command = (
    Enqueue
    | Dispatch
    | Stop
    | FreeSlot
    | SetTimer
    | Verify
    | VerifyRun
    | Replan
    | Remember
    | WakeAt
    | AwaitAgent
)
