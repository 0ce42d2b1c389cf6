"""All that is known about one task."""

from starlette.requests import Request
from starlette.responses import Response

from agency import payloads
from agency._client.runs import Task
from agency._client.workspace import Workspace
from agency.v1.orchestrator_pb2 import GetTaskRequest
from agency_services.gateway.console.forms import Form, read, reply
from agency_services.gateway.console.runs import checks
from agency_services.gateway.console.values import Trees, tree
from agency_services.gateway.console.wording import said
from agency_services.gateway.credentials import mesh_for

_MOST_ITEMS = 200
_VERBATIM = ("log", "text", "model_reply")


class _Wanted(Form):
    id: str
    submitter: str = ""


async def show(request: Request) -> Response:
    mesh, form = mesh_for(request), await read(request, _Wanted)
    asked = GetTaskRequest(run_id=request.path_params["run"], task_id=form.id)
    found = await mesh.connection.call(mesh.connection.orchestrator.GetTask, asked)
    task, message = Task(found.task), found.task
    trees = Trees(Workspace(mesh.connection, form.submitter))
    prompt = None
    if version := message.meta.prompt_version:
        versions = (record.prompt for record in await mesh.prompts(task.agent_name))
        prompt = next((each.text for each in versions if each.version == version), None)
    log, calls = [], []
    for entry in (event.entry for event in found.events):
        data = payloads.loads(entry.data or b"{}")
        if entry.event == "model_reply":
            calls.append({"message": entry.message, "data": tree(data)})
        details = tree(data) if data and entry.event != "model_reply" else None
        text = entry.message if entry.event in _VERBATIM else said(entry.message)
        log.append({"at": entry.at_ms, "event": entry.event, "text": text, "data": details})
    has_output = message.HasField("output") and message.items <= _MOST_ITEMS
    return reply(
        {
            "task_id": task.task_id,
            "agent": task.agent_name,
            "state": task.state,
            "attempts": task.attempts,
            "items": message.items if message.HasField("items") else None,
            "error": said(task.error or message.skip_reason),
            "meta": task.meta,
            "checks": checks(message.checks),
            "output": await trees.of(message.output) if has_output else None,
            "input": [[name, await trees.of(found.input[name])] for name in sorted(found.input)],
            "prompt": prompt,
            "calls": calls,
            "log": log,
        }
    )
