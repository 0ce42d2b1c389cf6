"""What a run's tasks did on their way: steps, sub-tasks, sleeps and the undoing of effects."""

from collections.abc import Iterator
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from agency._client.runs import Event
from agency_services.gateway.console.forms import reply
from agency_services.gateway.console.runs import heading
from agency_services.gateway.credentials import mesh_for

_MOST_STEPS = 200


async def listing(request: Request) -> Response:
    """The latest, oldest first. A large run has them only in its tasks' logs."""
    mesh, steps = mesh_for(request), list[dict[str, Any]]()
    run = await mesh.get(request.path_params["run"])
    states, calls = {task.task_id: task.state for task in run.tasks}, dict[str, dict[str, Any]]()
    if not heading(run.message)["large"]:
        async for event in mesh.events(run.run_id, follow=False):
            for step in _steps(event):
                step |= {"at": event.time, "task_id": event.task_id}
                step.setdefault("state", states.get(step.get("as_task", "")))
                steps.append(step)
            if event.event == "effect_started":
                calls[event.data["key"]] = steps[-1]
            elif event.event == "effect_ended" and event.data["key"] in calls:
                calls[event.data["key"]]["state"] = "done" if event.data["happened"] else "failed"
    return reply({"steps": steps[-_MOST_STEPS:], "count": len(steps)})


def _steps(event: Event) -> Iterator[dict[str, Any]]:
    data = event.data
    if event.event == "steps_recorded":
        for step in data["each"]:
            yield step | {"state": "failed" if step["failed"] else "done"}
    elif event.event == "effect_started":
        yield {"kind": "effect", "name": data["tool"]}
    elif event.event == "wait_started" and data["kind"] == "sleep":
        yield {"kind": "sleep", "name": "", "until": data["wake_at"]}
    elif event.event == "subtask_started":
        yield {"kind": "subtask", "name": data["capability"], "as_task": data["subtask"]}
    elif event.event == "undo_started":
        yield {"kind": "undo", "name": data["name"], "as_task": data["undo"]}
