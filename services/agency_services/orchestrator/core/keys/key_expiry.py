"""When a key's value, and the objects that only it needs, may go."""

from collections.abc import Iterator

from agency import payloads
from agency._contracts import limits
from agency.errors import NotFound, suggest
from agency.v1 import run_pb2
from agency_services.orchestrator.core import values
from agency_services.orchestrator.core.state import Phase, RunState, TaskState


def expires_at(state: RunState, writer: TaskState) -> int | None:
    """None while the run may still need the value, as a failed run does when it is retried."""
    key = writer.node.spec.writes
    dependants = [state.tasks[task_id] for task_id in writer.node.dependants]
    readers = [task for task in dependants if key.name in task.node.spec.reads]
    consumed = readers and all(t.phase in (Phase.DONE, Phase.SKIPPED) for t in readers)
    if key.consume_once and consumed:
        return max(task.ended_at for task in readers)
    if state.status != run_pb2.RUN_STATE_DONE:
        return None
    return writer.ended_at + (key.ttl_ms or limits.KEY_TTL_MS)


def read_key(state: RunState, name: str, now: int) -> values.Part:
    writers = {task.node.spec.writes.name: task for task in _writers(state)}
    if name not in writers:
        raise NotFound(f'No task of this run writes the key "{name}". {suggest(name, writers)}')
    writer = writers[name]
    if (part := values.output_of(writer)) is None:
        raise NotFound(f'The key "{name}" has no value: task "{writer.id}" is not done.')
    if (at := expires_at(state, writer)) is not None and at <= now:
        raise NotFound(f'The key "{name}" has expired or been consumed. Run "{writer.id}" again.')
    return part


def object_expiries(state: RunState) -> dict[str, int]:
    """For a done run. Inputs, deliverables, other outputs and what a reviewer saw stay with it."""
    expiring: dict[str, int] = {}
    writers = {task.id: expires_at(state, task) or 0 for task in _writers(state)}
    if not writers:
        return expiring
    kept = payloads.named_objects(state.started.SerializeToString())
    for task in state.tasks.values():
        if not task.output:
            continue
        kept.update(file.object for file in task.output.deliverables)
        named = {
            *payloads.named_objects(task.output.value.SerializeToString()),
            *task.output.objects,
        }
        node = task.node
        audited = node.reviewers or any(state.graph.nodes[d].reviewers for d in node.dependants)
        if node.plan.id in writers and task.step is None and not audited:
            expiring |= {o: max(writers[node.plan.id], expiring.get(o, 0)) for o in named}
        else:
            kept |= named
    return {object: at for object, at in expiring.items() if object not in kept}


def _writers(state: RunState) -> Iterator[TaskState]:
    return (state.tasks[task_id] for task_id in state.graph.writers)
