"""A run as a turn of a conversation: what it answered, and the turns that it follows."""

from collections import defaultdict
from typing import Any

from pydantic import BaseModel, Field, ValidationError
from starlette.requests import Request
from starlette.responses import Response

from agency import payloads
from agency._client.mesh import Mesh
from agency._client.runs import Run
from agency._contracts import limits
from agency.errors import NotFound
from agency_services.gateway.console import reruns
from agency_services.gateway.console.forms import Form, read, reply
from agency_services.gateway.console.runs import heading
from agency_services.gateway.credentials import mesh_for

_MOST_TURNS, _MOST_ANSWERS, _MOST_ROWS = 10, 5, 12
_MOST_TASKS = 100  # a larger run's events are slow to read, and are no conversation
_MOST_BYTES = 4 * limits.MB
_MOST_CHARS = 20_000


class _Table(BaseModel):
    reading: str
    assumptions: list[str]
    header: list[str]
    rows: list[list[str | int | float | None]]
    row_count: int
    query: dict[str, Any] = {}
    parts: list[dict[str, Any]] = []
    choices: dict[str, Any] | None = None


class _Answer(BaseModel):
    """The part of an output that is written for a person."""

    summary: str
    tables: list[_Table] = []


class _Change(Form):
    """`change` is the input of that name of the task that answered."""

    task_id: str
    goal: str = Field(min_length=1, max_length=limits.GOAL_CHARS)
    change: dict[str, Any]
    request_id: str = ""


async def show(request: Request) -> Response:
    mesh = mesh_for(request)
    run = await mesh.get(request.path_params["run"])
    return reply(await _turn(mesh, run))


async def earlier(request: Request) -> Response:
    """The latest turns before a run, oldest first."""
    mesh, turns = mesh_for(request), list[dict[str, Any]]()
    run = await mesh.get(request.path_params["run"])
    while run.message.origin.after and len(turns) < _MOST_TURNS:
        try:
            run = await mesh.get(run.message.origin.after)
        except NotFound:  # collected since
            break
        turns.append(await _turn(mesh, run))
    return reply(turns[::-1])


async def change(request: Request) -> Response:
    """The next turn, with one part of the reading changed. What followed the answer is left out."""
    mesh, form = mesh_for(request), await read(request, _Change)
    run = await mesh.get(request.path_params["run"])
    plan = reruns.plan_up_to(run, form.task_id)
    answering = next(task for task in plan.tasks if task.id == form.task_id)
    answering.params["change"] = payloads.dumps(form.change)
    submission = reruns.options_of(run) | {
        "plan": plan,
        "after": run.run_id,
        "dry_run": run.message.dry_run,
        "request_id": form.request_id,
    }
    return reply({"run_id": (await mesh.start(form.goal, **submission)).run_id})


async def _turn(mesh: Mesh, run: Run) -> dict[str, Any]:
    """A task's checked answer takes the place of the text that it streamed."""
    answers, streamed = await _answers(mesh, run), await _streamed(mesh, run)
    return heading(run.message) | {
        "answers": list(answers.values()),
        "streamed": [text for task_id, text in streamed.items() if text and task_id not in answers],
    }


async def results(mesh: Mesh, run: Run) -> dict[str, Any]:
    """The final tasks' outputs, and the reviewed ones, since a report may go on to be mailed."""
    reviewed = {task.task_id.rpartition(":review")[0] for task in run.tasks}
    final = {task.task_id for task in run.final_tasks} if run.state == "done" else set()
    speaking = reviewed | final
    tasks = [task for task in run.tasks if task.task_id in speaking and task.state == "done"]
    return {
        task.task_id: await mesh.output(run, task.task_id)
        for task in tasks[:_MOST_ANSWERS]
        if not task.message.HasField("items")
        and task.message.output.stored.document.size <= _MOST_BYTES
    }


async def _answers(mesh: Mesh, run: Run) -> dict[str, dict[str, Any]]:
    answers = {}
    for task_id, output in (await results(mesh, run)).items():
        try:
            answer = _Answer.model_validate(
                {"summary": output} if isinstance(output, str) else output
            )
        except ValidationError:
            continue
        if len(answer.summary) > _MOST_CHARS:
            answer.summary = payloads.excerpt(answer.summary, _MOST_CHARS)
        for table in answer.tables:
            del table.rows[_MOST_ROWS:]
        answers[task_id] = answer.model_dump() | {"task_id": task_id}
    return answers


async def _streamed(mesh: Mesh, run: Run) -> dict[str, str]:
    pieces = defaultdict[str, list[str]](list)
    if sum(task.message.items or 1 for task in run.tasks) <= _MOST_TASKS:
        async for event in mesh.events(run.run_id, follow=False):
            if event.event == "text":
                pieces[event.task_id].append(event.message)
            elif event.event == "text_restarted":
                pieces[event.task_id].clear()
    return {task_id: "".join(texts) for task_id, texts in pieces.items()}
