"""What tools return. All of it goes into a model's context, so all of it is bounded."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from mcp import types

from agency import payloads
from agency._client.mesh import Mesh
from agency._client.runs import Request, Run
from agency._contracts import limits
from agency._wording.remedies import remedies_field, worded
from agency.diagnosis import diagnose
from agency_services.gateway.delegation import UNFINISHED, json_within, output_of

OUTPUT_BYTES = 16 * limits.KB
_PARTED_BYTES = 4 * limits.MB
_LIST_BYTES = 4 * limits.KB
FOR_PEOPLE = ("approval", "effect", "confidence", "unmatched", "undo", "review", "stale")
"""The kinds of request that an assistant may not settle."""


def result(content: dict[str, Any], *, failed: bool = False) -> types.CallToolResult:
    text = types.TextContent(text=payloads.dumps(content).decode())
    return types.CallToolResult(content=[text], structured_content=content, is_error=failed)


def listed(name: str, items: Sequence[Any], most: int = _LIST_BYTES) -> dict[str, Any]:
    """As many items as fit in `most` bytes, and how many did not."""
    for count, item in enumerate(items):
        if (most := most - len(payloads.dumps(item)) - 1) < 0:
            return {name: items[:count], f"{name}_left_out": len(items) - count}
    return {name: items}


async def summary(mesh: Mesh, run: Run) -> dict[str, Any]:
    shown: dict[str, Any] = {"run_id": run.run_id, "state": run.state, "trace_id": run.trace_id}
    if run.error:
        shown["error"] = payloads.excerpt(worded(run.error, "protocol"), 2000)
        shown |= remedies_field(run.error)
    if run.message.dry_run:
        shown["dry_run"] = True
    shown["task_states"] = dict(Counter(task.state for task in run.tasks))
    tasks = [
        {"task_id": task.task_id, "capability": task.capability, "state": task.state}
        | (
            {"why": payloads.excerpt(worded(why, "protocol"))}
            if (why := task.error or task.message.skip_reason)
            else {}
        )
        | ({"skipped_items": len(skipped)} if (skipped := task.message.skipped_items) else {})
        for task in run.tasks
    ]
    files = [{"name": file.name, "bytes": file.size} for file in run.message.files]
    effects = [{"task_id": e.task_id, "certainly_done": e.done} for e in run.message.effects]
    for name, items in ("tasks", tasks), ("files", files), ("effects", effects):
        shown |= listed(name, items) if items else {}
    if run.state == "done":
        shown |= await _outputs(mesh, run)
    if run.waiting:
        waiting = [await _request(mesh, run, request) for request in run.waiting[:10]]
        shown |= listed("waiting", waiting, OUTPUT_BYTES)
        if left_out := len(run.waiting) - len(shown["waiting"]):
            shown["waiting_left_out"] = left_out
    return shown | {"next": _next_step(run)}


async def _outputs(mesh: Mesh, run: Run) -> dict[str, Any]:
    outputs, unread, room = {}, [], OUTPUT_BYTES
    in_part: dict[str, Any] = {}
    for task in run.final_tasks:
        room -= len(task.task_id)
        value = await output_of(mesh, run, task.task_id) if room > 0 else None
        if value is not None and (data := await json_within(mesh, run, value, room)):
            outputs[task.task_id], room = payloads.loads(data), room - len(data)
            continue
        unread.append(task.task_id)
        if value is not None and (data := await json_within(mesh, run, value, _PARTED_BYTES)):
            fields, room = _fields_within(payloads.loads(data), room)
            in_part |= {task.task_id: fields} if fields else {}
    shown = {"outputs": outputs} | ({"outputs_in_part": in_part} if in_part else {})
    return shown | (listed("too_large_use_read_output", unread) if unread else {})


def _fields_within(output: Any, room: int) -> tuple[dict[str, Any], int]:
    """The smallest of an output's fields that fit, such as its summary, and the room left."""
    fields = output if isinstance(output, dict) else {}
    sizes = {name: len(payloads.dumps({name: value})) for name, value in fields.items()}
    kept = {}
    for name in sorted(sizes, key=sizes.__getitem__):
        if sizes[name] <= room:
            kept[name], room = fields[name], room - sizes[name]
    return kept, room


async def _request(mesh: Mesh, run: Run, request: Request) -> dict[str, Any]:
    shown = {name: getattr(request, name) for name in ("request_id", "task_id", "kind")}
    shown |= {"question": payloads.excerpt(worded(request.question, "protocol"), 1000)}
    shown |= listed("options", request.options)
    if request.message.HasField("content"):
        data = await json_within(mesh, run, request.message.content, _LIST_BYTES)
        shown |= {"content": payloads.loads(data)} if data else {"content_left_out": True}
    return shown


def _next_step(run: Run) -> str:
    if any(request.kind in FOR_PEOPLE for request in run.waiting):
        return "Only the user can decide this. Call ask_user."
    if run.waiting:
        return "Call answer if the user has told you the answer, and otherwise ask_user."
    if run.state in UNFINISHED:
        return "The run has not ended. Call wait_for_run; do not start it again."
    if run.state == "done":
        return "Call read_file for a file's text." if run.message.files else ""
    return payloads.excerpt(" ".join(finding.advice for finding in diagnose(run)).strip(), 1000)
