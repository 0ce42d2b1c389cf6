"""Which tasks, and which items of a `for_each`, their conditions leave out."""

from typing import Any

from agency import payloads
from agency._contracts.conditions import compares_lists, describe, holds, item_values, shown
from agency_services.orchestrator.core import values
from agency_services.orchestrator.core.graph import InputSource
from agency_services.orchestrator.core.state import RunState, TaskState


def reason_to_skip(state: RunState, task: TaskState) -> str:
    """Why a task of the plan does not run at all; empty if it does."""
    node = task.node
    for source, condition in node.when:
        if values.absent(state, source):
            return f"{source.task_id} gave no output."
        if node.each and _item_outcomes(state, source, condition) is not None:
            continue
        part = values.read(state, source)
        if not holds(condition, found := None if part is None else values.peek(part)):
            if (wanted := describe(condition)) == f"other than {shown(found)}":
                return f"{source.text} is {shown(found)}."
            return f"{source.text} is {shown(found)}, not {wanted}."
    for slot in (*node.slots, *node.each):
        if not slot.optional and not slot.nullable:
            for source in slot.sources:
                if values.absent(state, source):
                    return f"It needs {source.task_id}, which gave no output."
    return ""


def item_lengths(state: RunState, task: TaskState) -> dict[str, int]:
    """The length of each list that a `for_each` task's conditions walk."""
    found = ((source, _item_outcomes(state, source, test)) for source, test in task.node.when)
    return {source.text: len(outcomes) for source, outcomes in found if outcomes is not None}


def items_to_skip(state: RunState, task: TaskState) -> dict[int, str]:
    """The reason for each item that does not run, by its index."""
    reasons: dict[int, str] = {}
    for slot in task.node.each:
        source = slot.sources[0]
        if source.task_id and not slot.takes_null_items:
            reason = f"It needs an item of {source.task_id} that was skipped."
            items = state.tasks[source.task_id].items or ()
            reasons |= {item.index: reason for item in items if values.was_left_out(item)}
    for source, condition in task.node.when:
        reason = f"This item's {source.text} should be {describe(condition)}, and is not."
        outcomes = _item_outcomes(state, source, condition) or ()
        reasons = {index: reason for index, met in enumerate(outcomes) if not met} | reasons
    return reasons


def arguments_to_approve(state: RunState, task: TaskState) -> dict[str, values.Part]:
    """A task's inputs, with only those items of its lists that will run."""
    arguments, skipped = values.arguments(state, task), items_to_skip(state, task)
    for slot in task.node.each:
        if isinstance(column := arguments[slot.name], list):
            arguments[slot.name] = [item for at, item in enumerate(column) if at not in skipped]
    return arguments


def skips_every_item(state: RunState, task: TaskState) -> bool:
    skipped = task.node.each and items_to_skip(state, task)
    return bool(skipped) and all(
        len(column or ()) <= len(skipped) for column in values.columns(state, task).values()
    )


def _item_outcomes(state: RunState, source: InputSource, condition: Any) -> list[bool] | None:
    """Whether each item meets the condition, or None if the condition is about one value."""
    if source.bound:
        whole = values.read(state, source)
    elif (items := state.tasks[source.task_id].items) is None:
        whole = values.output_of(state.tasks[source.task_id])
    elif source.path or not compares_lists(condition):
        # An item that gave nothing meets no condition, not even a `not`.
        parts = (values.output_of(item, source.path) for item in items)
        return [part is not None and holds(condition, values.peek(part)) for part in parts]
    else:
        return None
    if isinstance(whole, values.Stored):
        return values.outlined_outcomes(whole, source.path, payloads.dumps(condition))
    found = None if whole is None else item_values(condition, values.peek(whole), source.path)
    return None if found is None else [holds(condition, value) for value in found]
