"""Review queues: any agent's doubtful rows. What a person corrects becomes an input of a new run.

An agent offers one by delivering review.json, which docs/console.md describes.
"""

from contextlib import suppress
from typing import Annotated, Any

from pydantic import Field, ValidationError
from starlette.requests import Request
from starlette.responses import Response

from agency import payloads
from agency._client.mesh import Mesh
from agency._client.runs import Run
from agency._contracts.references import File, reference_json
from agency.errors import NotFound, Refused
from agency_services.gateway.console import reruns, sessions
from agency_services.gateway.console.forms import Form, read, reply
from agency_services.gateway.console.runs import heading
from agency_services.gateway.console.wording import said
from agency_services.gateway.credentials import mesh_for

_FILE = "review.json"
_RECENT_RUNS, _MOST_QUEUES, _MOST_ROWS = 100, 5, 200
_MOST_BYTES = 16 * 2**20
_MOST_EVENTS = 1000  # a far larger run is slow to read

_InputName = Annotated[str, Field(pattern=r"^\w+$")]


class _Row(Form):
    id: str
    text: str
    choice: str
    confidence: float | None = None
    suggestion: str = ""


class _Queue(Form):
    title: str
    rows: list[_Row]
    total: int = 0
    choices: list[str]
    input: _InputName
    column: str = "choice"
    inputs: dict[_InputName, list[dict[str, str]]] = Field(default_factory=dict)


class _Corrections(Form):
    """Choices by row id."""

    choices: dict[str, str] = Field(min_length=1)
    request_id: str = ""


async def listing(request: Request) -> Response:
    """The caller's own recent queues, without those that a later run has dealt with.

    A run that waits has its queue already, so that rows can be corrected before a mail is approved.
    """
    mesh = mesh_for(request)
    user, repeated, queues = await sessions.identity(mesh), set(), list[dict[str, Any]]()
    for listed in await mesh.runs(limit=_RECENT_RUNS) if user["submits"] else ():
        if len(queues) == _MOST_QUEUES:
            break
        if listed.message.submitter != user["name"] or listed.message.cursor > _MOST_EVENTS:
            continue
        with suppress(NotFound):
            run = await mesh.get(listed.run_id)
            if run.state not in ("failed", "cancelled"):
                repeated.add(run.message.origin.rerun_of)
            if run.state in ("done", "blocked") and run.run_id not in repeated:
                queues += await _entries(mesh, run)
    return reply(queues)


async def card(request: Request) -> Response:
    """As in `listing`, for one run."""
    mesh = mesh_for(request)
    return reply(await _entries(mesh, await mesh.get(request.path_params["run"])))


async def show(request: Request) -> Response:
    mesh = mesh_for(request)
    queue = await _queue(mesh, await mesh.get(request.path_params["run"]))
    rows = [row.model_dump() for row in queue.rows[:_MOST_ROWS]]
    return reply({"rows": rows, "choices": queue.choices})


async def correct(request: Request) -> Response:
    mesh = mesh_for(request)
    form, run = await read(request, _Corrections), await mesh.get(request.path_params["run"])
    queue, origin = await _queue(mesh, run), run.message.origin
    rows, checked = {row.id: row for row in queue.rows}, []
    for name, choice in form.choices.items():
        if name not in rows or choice not in (*queue.choices, rows[name].choice):
            raise Refused(
                f"This run's queue has no row {payloads.excerpt(name)} with the choice "
                f"{payloads.excerpt(choice)}. Open it again."
            )
        checked.append({"id": name, "text": rows[name].text, queue.column: choice})
    tables = queue.inputs | {queue.input: [*queue.inputs.get(queue.input, ()), *checked]}
    new = [
        (name, File.from_bytes(f"{name}.jsonl", b"\n".join(map(payloads.dumps, records))))
        for name, records in tables.items()
    ]
    kept = [(given.name, given) for given in origin.inputs if given.name not in tables]
    submission = reruns.options_of(run) | {
        "plan": origin.plan,
        "inputs": [*kept, *new],
        "params": [(each["name"], each["answer"]) for each in await reruns.answers_of(mesh, run)],
        "rerun_of": run.run_id,
        "request_id": form.request_id,
    }
    started = await mesh.start(run.goal, **submission)
    if run.state == "blocked":  # or its uncorrected result could still be approved
        await mesh.cancel(run.run_id)
    return reply({"run_id": started.run_id})


async def _entries(mesh: Mesh, run: Run) -> list[dict[str, Any]]:
    """The run's card in the inbox, if it has one. A faulty queue shows its fault there."""
    try:
        queue = await _queue(mesh, run)
    except NotFound:
        return []
    except Refused as error:
        return [heading(run.message) | {"title": said(str(error)), "count": 0}]
    card = {"title": queue.title, "count": max(queue.total, len(queue.rows))}
    return [heading(run.message) | card] if queue.rows else []


async def _file(mesh: Mesh, run: Run) -> File | None:
    """Until a run is done, its files are only the reviewed tasks'. Its events name the others."""
    files = list(map(reference_json, run.message.files))
    if run.state in ("blocked", "cancelled") and run.message.cursor <= _MOST_EVENTS:
        async for event in mesh.events(run.run_id, follow=False):
            if event.event == "task_done":
                files[:0] = event.data.get("references", ())
    return next((File.model_validate(file) for file in files if file["name"] == _FILE), None)


async def _queue(mesh: Mesh, run: Run) -> _Queue:
    file = await _file(mesh, run)
    if file is None:
        raise NotFound(f"Run {run.run_id} has no {_FILE}. Choose a run with a queue.")
    if file.size > _MOST_BYTES:
        raise Refused(f"{_FILE} is past the limit of {_MOST_BYTES:,} bytes. Offer fewer rows.")
    try:
        return _Queue.model_validate_json(await mesh.workspace(run).read(file.object))
    except ValidationError as error:
        raise Refused(f"{_FILE} is no review queue: {payloads.describe_invalid(error)}.") from None
