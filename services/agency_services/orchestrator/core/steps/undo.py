"""The scheduler's rules for undoing the effects of failed and cancelled tasks, the latest first."""

from agency_services.orchestrator.core import progress
from agency_services.orchestrator.core.steps import subtasks
from agency_services.orchestrator.core.turn import Turn
from agency_services.orchestrator.v1 import events_pb2 as ev


def undo_next(turn: Turn) -> None:
    """One at a time. After the last, whatever waited for them goes on."""
    state = turn.state
    if state.undoing:
        return
    if state.to_undo:
        task, key = state.to_undo[-1].task, state.to_undo[-1].key
        started = ev.UndoStarted(key=key, task_id=f"{task.id}:undo-{task.undos + 1}")
        turn.emit(task, undo_started=started)
        turn.unsettled.append(state.tasks[started.task_id])
    elif state.ending:
        turn.emit(None, run_ended=_with_summary(turn, state.ending))
    else:
        subtasks.report_held_back(turn)
        progress.conclude_if_complete(turn)


def _with_summary(turn: Turn, ending: ev.RunEnded) -> ev.RunEnded:
    ended, state = ev.RunEnded(), turn.state
    ended.CopyFrom(ending)
    undone = [effect.name for effect in state.earlier_effects[state.retried_at :] if effect.undone]
    left = [e.name for task in state.tasks.values() for e in task.effects if e.queued]
    for label, names in ("Undone", undone), ("Not undone", left):
        if names:
            counted = {name: names.count(name) for name in dict.fromkeys(names)}
            listed = (name + f" ({n:,} times)" * (n > 1) for name, n in counted.items())
            said = ended.error.message.rstrip()
            stop = "" if said.endswith((".", "?", "!")) else "."
            ended.error.message = f"{said}{stop} {label}: {', '.join(listed)}."
    return ended
