"""A task's steps as its attempts see them."""

from itertools import islice

from agency import payloads
from agency._contracts import limits
from agency.errors import Refused
from agency.v1 import task_pb2
from agency.v1.values_pb2 import Value
from agency_services.orchestrator.core.state import Effect, Step, TaskState, Wait, enclosing


def step_view(step: Step) -> task_pb2.Step:
    shown = task_pb2.Step(key=step.key, kind=step.kind, name=step.name, type=step.type)
    if step.finished and step.error:
        shown.error.CopyFrom(step.error)
    elif step.finished:
        shown.result.CopyFrom(step.output.value if step.output else Value(json=b"null"))
    if isinstance(step, Wait):
        shown.wake_at_ms = step.wake_at
    return shown


def page(task: TaskState, token: str) -> task_pb2.ListStepsResponse:
    if token and not token.isdecimal():
        raise Refused("That is no page token. Pass `next_page_token` as it came.")
    found, first, size = task_pb2.ListStepsResponse(), int(token or 0), 0
    acted = _acted(task)
    for position, step in enumerate(islice((task.steps or {}).values(), first, None), first):
        if size > limits.BATCH_BYTES:
            found.next_page_token = str(position)
            break
        if step.key:
            shown = step_view(step)
            shown.acted = step.key in acted
            found.steps.append(shown)
            size += shown.ByteSize()
    return found


def _acted(task: TaskState) -> set[str]:
    """A replay does not enter a finished step, so that stands for the effects inside it."""
    keys = set()
    for step in (task.steps or {}).values():
        if step.key and (step.has_acted or (isinstance(step, Wait) and step.will_act)):
            outermost = step
            for outer in enclosing(step):
                outermost = outer if outer.finished else outermost
            if not outermost.waived:
                keys.add(outermost.key)
    return keys


def named_objects(task: TaskState) -> set[str]:
    """What it may read besides its inputs: its steps' results, and its rejected output."""
    steps = list((task.steps or {}).values())
    if isinstance(task.step, Effect):
        steps.append(task.step)
    objects = set()
    for output in filter(None, [task.rejected, *(step.output for step in steps)]):
        objects |= {*output.objects, *payloads.named_objects(output.value.SerializeToString())}
    return objects
