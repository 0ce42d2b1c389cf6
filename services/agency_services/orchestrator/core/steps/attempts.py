"""Whether an attempt may still take steps, and what wakes its suspended task."""

from agency._contracts import limits
from agency.errors import Outdated, Refused
from agency_services.orchestrator.core.signals import Dispatch
from agency_services.orchestrator.core.state import Phase, TaskState
from agency_services.orchestrator.core.turn import Turn
from agency_services.orchestrator.v1 import events_pb2 as ev

_KEY_CHARS = 256


def current_task(turn: Turn, task_id: str, attempt: int) -> TaskState:
    task = turn.state.tasks[task_id]
    if not task.is_current(attempt):
        raise Outdated("This attempt is over, so it may take no further step.")
    return task


def check_new_steps(task: TaskState, *keys: str) -> None:
    if not all(0 < len(key) <= _KEY_CHARS for key in keys):
        raise Refused(f"A step needs a key of 1 to {_KEY_CHARS} characters. Hash a longer one.")
    if len(task.steps or ()) + len(keys) > limits.TASK_STEPS:
        raise Refused(
            f'Task "{task.id}" is past the limit of {limits.TASK_STEPS:,} steps. '
            "Do more in each step, or split the work into sub-tasks."
        )


def wake(turn: Turn, task: TaskState) -> None:
    """A suspended task goes on. If it still needs the answer that it waited for, it asks again."""
    if (opened := task.request) and opened.step:
        turn.emit(task, request_settled=ev.RequestSettled(request_id=opened.request.request_id))
    elif task.phase is Phase.WAITING:
        turn.emit(task, task_resumed=ev.TaskResumed())
    else:
        return
    go_on(turn, task)


def go_on(turn: Turn, task: TaskState) -> None:
    if task.phase is Phase.RUNNING:
        turn.commands.append(Dispatch(task, task.attempts, rejoin=True))
    else:
        turn.unsettled.append(task)


def end_wait(turn: Turn, task: TaskState, key: str, answer: str = "") -> None:
    turn.emit(task, wait_ended=ev.WaitEnded(key=key, answer=answer))
    wake(turn, task)
