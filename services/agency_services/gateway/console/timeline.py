"""Where a task's time went."""

from typing import Any

from agency._client.runs import word
from agency.v1 import run_pb2


def row(task: run_pb2.Task, now: int, asked_at: int = 0, waited: bool = False) -> dict[str, Any]:
    """`asked_at` is when its open request, if it has one, began to wait.

    `waited` says that no attempt failed, so the time before its latest was spent waiting.
    """
    meta, state = task.meta, word(run_pb2.TaskState, task.state)
    moments = [at for at in (task.ready_at_ms, task.started_at_ms) if at]
    start = min(moments) if task.started_at_ms or (state == "pending" and moments) else 0
    start, end = start or asked_at, task.ended_at_ms or now
    return {
        "task_id": task.task_id,
        "agent": task.agent_name,
        "state": state,
        "attempts": task.attempts,
        "start": start,
        "end": end if start else 0,
        "parts": _parts(task, start, end, asked_at, waited) if start else [],
        "tokens": meta.prompt_tokens + meta.completion_tokens,
        "cost": meta.cost,
        "cached": meta.cached,
        "items": task.items if task.HasField("items") else None,
        "note": task.waits_for,
        "parent": task.parent_id,
        "wakes": task.wake_at_ms if state == "running" else 0,
        "stuck": task.stuck,
    }


def _parts(
    task: run_pb2.Task, start: int, end: int, asked_at: int, waited: bool
) -> list[tuple[str, float]]:
    """Names and lengths in milliseconds, in order. They add up to the whole bar."""
    meta, state = task.meta, task.state
    earlier = "waiting" if waited else "earlier", max(0, task.ready_at_ms - start)
    if task.HasField("items"):
        wanted: list[tuple[str, float]] = []
        rest = "items"
    elif state in (run_pb2.TASK_STATE_FAILED, run_pb2.TASK_STATE_SKIPPED):
        wanted, rest = [], "earlier"
    elif state == run_pb2.TASK_STATE_DONE:
        # Parallel calls can add up to more than the attempt's own length.
        calls = meta.model_ms + meta.tool_ms
        share = min(1, meta.duration_ms / calls) if calls else 1
        wanted = [
            earlier,
            ("queue", meta.queue_ms),
            ("model", meta.model_ms * share),
            ("tool", meta.tool_ms * share),
            ("code", meta.duration_ms - calls * share),
        ]
        rest = "scheduling"
    elif state == run_pb2.TASK_STATE_BLOCKED:
        wanted, rest = [("code", asked_at - start)], "person"
    else:
        wanted = [earlier, ("queue", task.started_at_ms - start)]
        rest = "queue" if state == run_pb2.TASK_STATE_PENDING else "code"
    parts, left = [], float(max(0, end - start))
    for name, length in [*wanted, (rest, left)]:
        if (length := min(length, left)) > 0:
            parts.append((name, round(length, 3)))
            left -= length
    return parts
