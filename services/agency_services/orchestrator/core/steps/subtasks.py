"""The scheduler's rules for sub-tasks: starting them, and what their end means for their caller."""

from agency._contracts import limits
from agency.errors import Refused
from agency_services.orchestrator.core.signals import Stop
from agency_services.orchestrator.core.state import ENDED, Phase, Role, TaskState, Wait
from agency_services.orchestrator.core.steps import attempts
from agency_services.orchestrator.core.turn import Turn
from agency_services.orchestrator.v1 import events_pb2 as ev


def start(turn: Turn, caller: TaskState, key: str, started: ev.SubtaskStarted) -> None:
    if caller.depth >= limits.SUBTASK_DEPTH:
        raise Refused(
            f"Sub-tasks are past the limit of {limits.SUBTASK_DEPTH} levels. "
            "Look for agents that call each other without end."
        )
    if caller.root.descendants >= limits.SUBTASKS:
        raise Refused(
            f'Task "{caller.root.id}" is past the limit of {limits.SUBTASKS:,} sub-tasks. '
            "Give each more to do, or use for_each in a plan."
        )
    started.key, started.task_id = key, f"{caller.id}.{caller.calls + 1}"
    if started.capability in turn.state.called:
        started.program = b""
    turn.emit(caller, subtask_started=started)
    turn.unsettled.append(turn.state.tasks[started.task_id])


def start_again(turn: Turn, wait: Wait) -> None:
    assert wait.subtask
    turn.emit(wait.task, subtask_started=ev.SubtaskStarted(key=wait.key, task_id=wait.subtask.id))
    turn.unsettled.append(wait.subtask)


def report(turn: Turn, subtask: TaskState) -> None:
    """Tells its caller. A failure is held back until no effect is left to undo."""
    wait, state = subtask.step, turn.state
    if not isinstance(wait, Wait) or wait.finished or wait.again or wait.task.phase in ENDED:
        return
    if subtask.phase is Phase.DONE or not (state.undoing or state.to_undo):
        attempts.end_wait(turn, wait.task, wait.key)


def report_held_back(turn: Turn) -> None:
    for task in list(turn.state.tasks.values()):
        if task.role is Role.SUBTASK and task.phase in ENDED:
            report(turn, task)


def cancel_unfinished(turn: Turn, caller: TaskState) -> None:
    """Nothing is left to take their outputs. An agent's own effect may finish and report."""
    for task in [*(caller.children or ()), *caller.reviews]:
        if task.role is not Role.UNDO and task.phase not in ENDED:
            cancel_unfinished(turn, task)
            if task.hold or (task.phase is Phase.RUNNING and not task.node.effects):
                turn.commands.append(Stop(task, task.attempts))
            turn.emit(task, task_cancelled=ev.TaskCancelled())
