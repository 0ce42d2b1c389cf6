"""Where a task's time went."""

from typing import Any

from agency.runs import word
from agency.v1 import run_pb2


def row(task: run_pb2.Task, now: int) -> dict[str, Any]:
    meta, state = task.meta, word(run_pb2.TaskState, task.state)
    moments = [at for at in (task.ready_at_ms, task.started_at_ms) if at]
    start = min(moments) if task.started_at_ms or (state == "pending" and moments) else 0
    end = task.ended_at_ms or now
    return {
        "task_id": task.task_id,
        "agent": task.agent_name,
        "state": state,
        "attempts": task.attempts,
        "start": start,
        "end": end if start else 0,
        "parts": _parts(task, start, end) if start else [],
        "tokens": meta.prompt_tokens + meta.completion_tokens,
        "cost": meta.cost,
        "cached": meta.cached,
        "items": task.items if task.HasField("items") else None,
        "note": task.waits_for,
        "stuck": task.stuck,
    }


def _parts(task: run_pb2.Task, start: int, end: int) -> list[tuple[str, float]]:
    """Names and lengths in milliseconds, in order. They add up to the whole bar."""
    meta, state = task.meta, task.state
    earlier = max(0, task.ready_at_ms - start)
    if task.HasField("items"):
        wanted, rest = [], "code"
    elif state == run_pb2.TASK_STATE_DONE:
        # Parallel calls can add up to more than the attempt's own length.
        calls = meta.model_ms + meta.tool_ms
        share = min(1, meta.duration_ms / calls) if calls else 1
        wanted = [
            ("earlier", earlier),
            ("queue", meta.queue_ms),
            ("model", meta.model_ms * share),
            ("tool", meta.tool_ms * share),
            ("code", meta.duration_ms - calls * share),
        ]
        rest = "scheduling"
    else:
        waits = {run_pb2.TASK_STATE_PENDING: "queue", run_pb2.TASK_STATE_BLOCKED: "person"}
        wanted = [("earlier", earlier), ("queue", task.started_at_ms - start)]
        rest = waits.get(state, "code")
    parts, left = [], float(max(0, end - start))
    for name, length in [*wanted, (rest, left)]:
        if (length := min(length, left)) > 0:
            parts.append((name, round(length, 3)))
            left -= length
    return parts
