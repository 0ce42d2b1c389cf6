"""What waits for a person, in any run that they may see."""

import hashlib
import re
from contextlib import suppress
from typing import Any

from pydantic import Field
from starlette.requests import Request
from starlette.responses import Response

from agency import payloads
from agency._client.mesh import Mesh
from agency._client.runs import Task, word
from agency._client.workspace import Workspace
from agency.errors import NotFound
from agency.v1 import orchestrator_pb2 as api
from agency.v1 import run_pb2
from agency_services.gateway.console.forms import Form, read, reply
from agency_services.gateway.console.values import Tree, Trees
from agency_services.gateway.console.wording import labels, said
from agency_services.gateway.credentials import mesh_for

MOST_REQUESTS = 100
_MOST_RUNS = 200
_APPROVAL = re.compile(r'May task "[^"]*" (?:run|call) (\S+)( again)? with [^?]*\? ?(.*)', re.S)


class _Wanted(Form):
    content: bool = True


class _Decision(Form):
    """The hash is null only for a request without content, such as a question."""

    request_id: str = Field(min_length=1)
    content_hash: str | None = Field(min_length=1)
    answer: str
    comment: str = ""


class _Asked(Form):
    task_id: str
    request_id: str


async def open_runs(mesh: Mesh, state: str) -> tuple[list[run_pb2.Run], bool]:
    """The newest runs in this state, each with its first page of tasks, and whether more exist."""
    connection, found = mesh.connection, []
    listed = await mesh.runs(state=state, limit=_MOST_RUNS + 1)
    for each in listed[:_MOST_RUNS]:
        with suppress(NotFound):  # collected since it was listed
            asked = api.GetRunRequest(run_id=each.run_id)
            found.append((await connection.call(connection.orchestrator.GetRun, asked)).run)
    return found, len(listed) > _MOST_RUNS


async def listing(request: Request) -> Response:
    mesh, form = mesh_for(request), await read(request, _Wanted)
    # A running run may wait for a person in one branch while it works in another.
    running, more_running = await open_runs(mesh, "running")
    blocked, more_blocked = await open_runs(mesh, "blocked")
    interrupted, _ = await open_runs(mesh, "interrupted")
    runs = {run.run_id: run for run in [*running, *blocked, *interrupted] if run.waiting}
    shown: list[dict[str, Any]] = []
    for run in sorted(runs.values(), key=lambda run: min(each.since_ms for each in run.waiting)):
        if form.content:
            shown += await requests_of(mesh, run, MOST_REQUESTS - len(shown))
    count = sum(len(run.waiting) for run in runs.values())
    more = more_running or more_blocked or count > MOST_REQUESTS
    return reply({"requests": shown, "count": count, "more": more})


async def requests_of(mesh: Mesh, run: run_pb2.Run, most: int) -> list[dict[str, Any]]:
    trees, shown = Trees(Workspace(mesh.connection, run.submitter)), []
    capabilities = {task.task_id: task.capability for task in run.tasks}
    doubtful = {effect.task_id for effect in run.effects if not (effect.tool or effect.done)}
    for request in run.waiting[:most]:
        data = request.content.json
        content = await trees.of_content(payloads.loads(data)) if data else None
        if request.kind == run_pb2.REQUEST_KIND_EFFECT and request.task_id in doubtful:
            content = await _input_of(mesh, run, request.task_id, trees)
        shown.append(
            {
                "run_id": run.run_id,
                "goal": run.goal,
                "submitter": run.submitter,
                "request_id": request.request_id,
                "task_id": request.task_id,
                "capability": capabilities.get(request.task_id, ""),
                "kind": word(run_pb2.RequestKind, request.kind),
                "question": said(request.question),
                "action": _action(request),
                "options": list(request.options),
                "labels": labels(request.key, list(request.options)),
                "since": request.since_ms,
                "expires": request.expires_at_ms,
                "content": content,
                "content_hash": request.content_hash or None,
                "cut": bool(data) and hashlib.sha256(data).hexdigest() != request.content_hash,
            }
        )
    return shown


def _action(request: run_pb2.Request) -> dict[str, Any] | None:
    """The agent or tool that an approval is for, and what else its question says."""
    found = request.kind == run_pb2.REQUEST_KIND_APPROVAL and _APPROVAL.fullmatch(request.question)
    return {"name": found[1], "again": bool(found[2]), "note": said(found[3])} if found else None


async def _input_of(mesh: Mesh, run: run_pb2.Run, task_id: str, trees: Trees) -> Tree:
    """What may have gone out, such as a letter."""
    asked = api.GetTaskRequest(run_id=run.run_id, task_id=task_id)
    given = (await mesh.connection.call(mesh.connection.orchestrator.GetTask, asked)).input
    return {"object": [[name, await trees.of(given[name])] for name in sorted(given)]}


async def settle(request: Request) -> Response:
    connection, form = mesh_for(request).connection, await read(request, _Decision)
    asked = api.SettleRequestRequest(run_id=request.path_params["run"], **form.model_dump())
    run = (await connection.call(connection.orchestrator.SettleRequest, asked)).run
    return reply({"run_id": run.run_id})


async def outcome(request: Request) -> Response:
    """Who settled a request and how, and where its task stands now."""
    connection, form = mesh_for(request).connection, await read(request, _Asked)
    asked = api.GetTaskRequest(run_id=request.path_params["run"], task_id=form.task_id)
    found = await connection.call(connection.orchestrator.GetTask, asked)
    decision: dict[str, Any] = {}
    for entry in (event.entry for event in found.events):
        if entry.event == "request_settled":
            settled = payloads.loads(entry.data)
            if settled.get("request_id") == form.request_id:
                decision = settled
    task = Task(found.task)
    whole = api.GetRunRequest(run_id=asked.run_id)
    run = (await connection.call(connection.orchestrator.GetRun, whole)).run
    acted = any(effect.task_id == form.task_id for effect in run.effects)
    return reply(
        {"answer": decision.get("answer", ""), "by": decision.get("by", "")}
        | {"state": task.state, "error": said(task.error), "may_have_acted": acted}
    )
