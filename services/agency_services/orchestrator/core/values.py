"""How data flows between tasks. A stored output is never loaded here: it is only pointed into."""

import hashlib
from dataclasses import dataclass
from typing import Any

from agency import payloads
from agency._contracts import limits
from agency._contracts.conditions import holds, item_values
from agency._contracts.references import reference_json
from agency.v1.values_pb2 import Reference, StoredValue, Value, ValueList
from agency_services.orchestrator.core.graph import InputSlot, InputSource, Node, Path
from agency_services.orchestrator.core.state import Effect, Phase, RunState, TaskState
from agency_services.orchestrator.v1.events_pb2 import Output

_OUTLINED_BYTES = 16 * limits.KB


@dataclass(frozen=True, slots=True)
class Stored:
    document: Reference
    path: Path = ()
    outline: bytes = b""


Part = bytes | Stored | list["Part"] | dict[str, "Part"]


def outline(value: Any, node: Node) -> bytes:
    """What the plan will ask about an output that is too large to keep in the journal."""
    facts: dict[str, Any] = {}
    for path in node.counted:
        found = payloads.select(value, path)
        facts[f"length {'.'.join(path)}"] = len(found) if isinstance(found, list) else None
    for path in node.compared:
        found = payloads.select(value, path)
        if len(data := payloads.dumps(found)) > _OUTLINED_BYTES:
            found = payloads.excerpt(data.decode(), _OUTLINED_BYTES)
        facts[f"value {'.'.join(path)}"] = found
    for path, test in node.tested:
        if (items := item_values(condition := payloads.loads(test), value, path)) is not None:
            outcomes = "".join("01"[holds(condition, item)] for item in items[: limits.FAN_OUT + 1])
            facts[f"{test.decode()} {'.'.join(path)}"] = outcomes
    return payloads.dumps(facts)


def outlined_outcomes(whole: Stored, path: Path, test: bytes) -> list[bool] | None:
    """Whether each item at this path of a stored output meets the condition."""
    outcomes = _outlined(Stored(whole.document, path, whole.outline), test.decode())
    return None if outcomes is None else [outcome == "1" for outcome in outcomes]


def _outlined(part: Stored, what: str) -> Any:
    return payloads.loads(part.outline or b"{}").get(f"{what} {'.'.join(part.path)}")


def from_value(value: Value) -> Part:
    match value.WhichOneof("form"):
        case "stored":
            return Stored(value.stored.document, tuple(value.stored.path))
        case "list":
            return [from_value(item) for item in value.list.items]
    return value.json or b"null"


def to_value(part: Part) -> Value:
    """An object with a stored member has no `Value` form, so it shows that member's reference."""
    if (data := inline(part)) is not None:
        return Value(json=data)
    if isinstance(part, Stored):
        return Value(stored=StoredValue(document=part.document, path=part.path))
    if isinstance(part, list):
        return Value(list=ValueList(items=map(to_value, part)))
    return Value(json=shown(part))


def inline(part: Part) -> bytes | None:
    """A part's JSON, unless some of it is stored."""
    if isinstance(part, bytes):
        return part
    if isinstance(part, Stored):
        return None
    members = []
    for member in part.values() if isinstance(part, dict) else part:
        if (data := member if isinstance(member, bytes) else inline(member)) is None:
            return None
        members.append(data)
    if isinstance(part, dict):
        return payloads.join_object(zip(part, members, strict=True))
    return payloads.join_array(members)


def shown(part: Part) -> bytes:
    """A part's JSON with references in place of what is stored. It is unique to the content."""
    if isinstance(part, bytes):
        return part
    if isinstance(part, Stored):
        return payloads.dumps(reference_json(part.document) | {"path": part.path})
    if isinstance(part, dict):
        return payloads.join_object((name, shown(member)) for name, member in part.items())
    return payloads.join_array(map(shown, part))


def documents(part: Part) -> set[str]:
    """The stored documents that a part points into."""
    if isinstance(part, bytes):
        return set()
    if isinstance(part, Stored):
        return {part.document.object}
    members = part.values() if isinstance(part, dict) else part
    return {document for member in members for document in documents(member)}


def peek(part: Part) -> Any:
    if isinstance(part, Stored):
        return _outlined(part, "value")
    return [peek(item) for item in part] if isinstance(part, list) else payloads.loads(shown(part))


def part_of(output: Output, path: Path = ()) -> Part:
    value = output.value
    if data := value.json:
        return payloads.dumps(payloads.select(payloads.loads(data), path)) if path else data
    return Stored(value.stored.document, path, output.outline)


def output_of(task: TaskState, path: Path = ()) -> Part | None:
    """None if the task gave no output: it was skipped, or a person said that it had happened."""
    if task.phase is not Phase.DONE:
        return None
    if task.items is not None:
        return [b"null" if (p := output_of(item, path)) is None else p for item in task.items]
    return task.output and part_of(task.output, path)


def read(state: RunState, source: InputSource) -> Part | None:
    if source.bound:
        return from_value(state.bound_inputs[source.bound])
    return output_of(state.tasks[source.task_id], source.path)


def absent(state: RunState, source: InputSource) -> bool:
    if source.bound:
        return False
    task = state.tasks[source.task_id]
    return task.phase is not Phase.DONE or (task.output is None and task.items is None)


def was_left_out(item: TaskState) -> bool:
    """Whether a condition skipped it, rather than a failure."""
    return item.phase is Phase.SKIPPED and item.error is None


def _read_for(state: RunState, slot: InputSlot, source: InputSource) -> Part | None:
    part = read(state, source)
    if isinstance(part, list) and source.task_id and not slot.takes_null_items:
        items = state.tasks[source.task_id].items or ()
        return [each for each, item in zip(part, items, strict=True) if not was_left_out(item)]
    return part


def _fill(state: RunState, slot: InputSlot) -> Part | None:
    parts = [_read_for(state, slot, source) for source in slot.sources]
    if None in parts and (not slot.nullable or (slot.optional and not slot.as_list)):
        return None
    filled: list[Part] = [b"null" if part is None else part for part in parts]
    return filled if slot.as_list else filled[0]


def writer_of(state: RunState, reader: TaskState, key: str) -> TaskState:
    slot = next(slot for slot in (*reader.node.slots, *reader.node.each) if slot.name == key)
    return state.tasks[slot.sources[0].task_id]


def _shared_arguments(state: RunState, task: TaskState) -> dict[str, Part]:
    found: dict[str, Part] = dict(task.node.params)
    for slot in task.node.slots:
        if task.renewed and slot.name in task.renewed:
            part = output_of(task.renewed[slot.name], slot.sources[0].path)
        else:
            part = _fill(state, slot)
        if part is not None:
            found[slot.name] = part
    return found


def _elements(part: Part | None) -> list[Part] | None:
    if isinstance(part, Stored):
        if (length := _outlined(part, "length")) is None:
            return None
        indexes = range(min(length, limits.FAN_OUT + 1))
        return [Stored(part.document, (*part.path, str(index))) for index in indexes]
    if isinstance(part, bytes) and isinstance(parsed := payloads.loads(part), list):
        return [payloads.dumps(element) for element in parsed]
    return part if isinstance(part, list) else None


def columns(state: RunState, task: TaskState) -> dict[str, list[Part] | None]:
    """The elements that each `for_each` input walks; None for a source that is no array."""
    return _fanned(state, task)[1]


def _fanned(
    state: RunState, task: TaskState
) -> tuple[dict[str, Part], dict[str, list[Part] | None]]:
    if task.cache is None:
        walked = {slot.name: _elements(read(state, slot.sources[0])) for slot in task.node.each}
        task.cache = _shared_arguments(state, task), walked
    return task.cache  # type: ignore[no-any-return]


def arguments(state: RunState, task: TaskState) -> dict[str, Part]:
    """A task's inputs by name. For a whole `for_each`, the walked inputs are the whole arrays."""
    parent = task.parent
    if parent is None and not task.node.each:
        return _shared_arguments(state, task)
    if task.given is not None:
        return task.given
    if isinstance(effect := task.step, Effect):
        assert effect.arguments
        result = part_of(effect.output) if effect.output else b"null"
        return {"arguments": from_value(effect.arguments), "result": result}
    if parent is None or task.index >= 0:
        shared, walked = _fanned(state, parent or task)
        whole = {name: column or [] for name, column in walked.items()}
        return shared | {n: c[task.index] if parent else c for n, c in whole.items()}
    assert parent.proposed
    sources = arguments(state, parent)
    offered: dict[str, Part] = {
        "output": part_of(parent.proposed),
        "sources": sources,
        "files": payloads.dumps([reference_json(file) for file in parent.proposed.deliverables]),
    }
    return {
        name: sources[name] if filler == "source" else offered[filler]
        for name, filler in task.node.review_inputs.items()
        if filler != "source" or name in sources
    }


def likeness(output: Output) -> str:
    """The same for outputs that differ only in letter case and spacing."""
    text = shown(part_of(output)).decode(errors="replace").casefold().replace("\\n", "")
    files = "".join(file.object for file in output.deliverables)
    return hashlib.sha256(("".join(text.split()) + files).encode()).hexdigest()[:16]
