"""The scheduler's rules for a task that would read a key after the ttl that its author set."""

from agency.v1 import run_pb2
from agency_services.orchestrator.core import state as st
from agency_services.orchestrator.core import values
from agency_services.orchestrator.core.state import Phase, Role, RunState, TaskState
from agency_services.orchestrator.core.steps import subtasks
from agency_services.orchestrator.core.turn import Turn
from agency_services.orchestrator.v1 import events_pb2 as ev


def stale_key(state: RunState, task: TaskState, now: int) -> str:
    """The first key that the task has yet to read, and that is too old; empty if none is."""
    if task.role is not Role.PLANNED or task.has_read:
        return ""
    for slot in (*task.node.slots, *task.node.each):
        if slot.name in task.node.spec.reads and slot.sources[0].task_id and not slot.as_list:
            writer = _latest_writer(state, task, slot.name)
            key = writer.node.spec.writes
            expired = key.name == slot.name and key.ttl_ms and writer.ended_at + key.ttl_ms < now
            if expired and writer.phase is Phase.DONE and slot.name not in task.accepted_stale:
                return slot.name
    return ""


def _latest_writer(state: RunState, task: TaskState, name: str) -> TaskState:
    return (task.renewed or {}).get(name) or values.writer_of(state, task, name)


def ask(turn: Turn, task: TaskState, name: str) -> None:
    writer, latest = (
        values.writer_of(turn.state, task, name),
        _latest_writer(turn.state, task, name),
    )
    age, ttl = (turn.now - latest.ended_at) / 1000, writer.node.spec.writes.ttl_ms / 1000
    renewable = writer.items is None and any(slot.name == name for slot in task.node.slots)
    again = f', run "{writer.id}" again,' if renewable else ""
    question = (
        f'Task "{task.id}" reads the key "{name}", which is {age:,.1f} s old and has a ttl of '
        f"{ttl:,.10g} s. Use the old value{again} or fail?"
    )
    options = [st.USE_OLD, *[st.RUN_AGAIN] * renewable, st.FAIL]
    turn.block(task, run_pb2.REQUEST_KIND_STALE, question, options, key=name)


def renew(turn: Turn, task: TaskState, name: str) -> None:
    """The writer runs again as a sub-task, so that tasks which read the old value keep it."""
    subtasks.start(turn, task, f"renew-{task.calls + 1}", ev.SubtaskStarted(renews=name))
    turn.emit(task, task_suspended=ev.TaskSuspended())
