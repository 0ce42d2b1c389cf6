"""The scheduler's rules for steps without an effect, and for the usage that comes with them."""

from collections.abc import Sequence

from agency.errors import Refused
from agency.v1 import task_pb2
from agency.v1.values_pb2 import Meta
from agency_services.orchestrator.core.signals import RecordSteps
from agency_services.orchestrator.core.state import TaskState
from agency_services.orchestrator.core.steps import attempts
from agency_services.orchestrator.core.turn import Turn
from agency_services.orchestrator.v1 import events_pb2 as ev

_KINDS = (task_pb2.STEP_KIND_MODEL, task_pb2.STEP_KIND_READ, task_pb2.STEP_KIND_CODE)


def record_steps(turn: Turn, signal: RecordSteps) -> None:
    task = attempts.current_task(turn, signal.task_id, signal.attempt)
    if not all(step.kind in _KINDS and step.HasField("result") for step in signal.steps):
        raise Refused("Only a model call, a read or code is recorded, and each needs its result.")
    known = task.steps or {}
    new = list({step.key: step for step in signal.steps if step.key not in known}.values())
    attempts.check_new_steps(task, *(step.key for step in new))
    if new or not signal.steps:  # otherwise it is a repeat, whose lines are in the log
        turn.logs = signal.logs
    record(turn, task, signal.used, new, signal.objects)


def record(
    turn: Turn,
    task: TaskState,
    used: Meta | None,
    steps: Sequence[task_pb2.Step] = (),
    objects: Sequence[str] = (),
) -> None:
    """`used` is the whole attempt's usage so far."""
    news = used and uncounted(task, used)
    if not (news and news.prompt_tokens + news.completion_tokens):
        news = None
    if steps or news or turn.logs:
        turn.emit(task, steps_recorded=ev.StepsRecorded(steps=steps, used=news, objects=objects))


def uncounted(task: TaskState, meta: Meta) -> Meta:
    """An attempt's measurements without the usage that its steps have counted already."""
    if (counted := task.metered) is None:
        return meta
    rest = Meta()
    rest.CopyFrom(meta)
    rest.prompt_tokens = max(0, meta.prompt_tokens - counted.prompt_tokens)
    rest.completion_tokens = max(0, meta.completion_tokens - counted.completion_tokens)
    spent_more = rest.prompt_tokens + rest.completion_tokens
    rest.cost = max(0, meta.cost - counted.cost) if spent_more else 0
    return rest
