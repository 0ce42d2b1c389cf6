"""Mailing a finished report as it is. Nothing is computed again."""

import re
from typing import Any

from pydantic import BaseModel, Field, ValidationError
from starlette.requests import Request
from starlette.responses import Response

from agency import payloads
from agency._client.mesh import Mesh
from agency._client.runs import Run
from agency._contracts import limits
from agency.errors import NotFound, Refused
from agency.v1.plan_pb2 import Input
from agency_services.gateway.console import thread
from agency_services.gateway.console.forms import Form, read, reply
from agency_services.gateway.console.wording import said
from agency_services.gateway.credentials import mesh_for

_COMPOSER, _SENDER = "compose_mail", "send_mail"
_PLAN = {
    "tasks": [
        {"id": _COMPOSER, "capability": _COMPOSER, "inputs": {"report": "input.report"}},
        {"id": _SENDER, "capability": _SENDER, "inputs": {"letter": _COMPOSER}},
    ]
}


class _Report(BaseModel):
    """The part of an output that a mail takes."""

    title: str
    summary: str
    html: dict[str, Any]
    language: str = "en"
    charts: list[dict[str, Any]] = []
    exports: list[dict[str, Any]] = []


class _Sending(Form):
    """`to` has addresses and the names of groups, with commas between them."""

    task_id: str
    goal: str = Field(max_length=limits.GOAL_CHARS)
    to: str
    request_id: str = ""


async def show(request: Request) -> Response:
    """The run's reports, the names that mail can go to, and why none can be sent, if so."""
    mesh = mesh_for(request)
    reports = await _reports(mesh, await mesh.get(request.path_params["run"]))
    specs = [spec for replica in await mesh.replicas() for spec in replica.agents]
    senders = [spec for spec in specs if spec.capability == _SENDER]
    ready = [spec for spec in senders if not spec.unready]
    return reply(
        {
            "reports": [{"task_id": name, "title": each.title} for name, each in reports.items()],
            "names": sorted({name for spec in ready for name in spec.destination_names}),
            "unready": said(senders[0].unready) if senders and not ready else "",
        }
    )


async def send(request: Request) -> Response:
    mesh, form = mesh_for(request), await read(request, _Sending)
    run = await mesh.get(request.path_params["run"])
    if not (report := (await _reports(mesh, run)).get(form.task_id)):
        name = payloads.excerpt(form.task_id)
        raise NotFound(f"Run {run.run_id} has no report of task {name}. Open it again.")
    if not (to := [name.strip() for name in re.split("[,;，；、]", form.to) if name.strip()]):
        raise Refused("The mail has no recipient. Give an address or a group's name.")
    started = await mesh.start(
        form.goal,
        plan=_PLAN,
        inputs=[("report", Input(json=payloads.dumps(report.model_dump())))],
        params={"to": to},
        request_id=form.request_id,
    )
    return reply({"run_id": started.run_id})


async def _reports(mesh: Mesh, run: Run) -> dict[str, _Report]:
    reports = {}
    for task_id, output in (await thread.results(mesh, run)).items():
        try:
            reports[task_id] = _Report.model_validate(output)
        except ValidationError:
            continue
    return reports
