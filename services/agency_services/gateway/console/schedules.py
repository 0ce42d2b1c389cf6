"""Schedules, each made from a run that is to repeat."""

from typing import Literal

from starlette.requests import Request
from starlette.responses import Response

from agency.errors import Refused
from agency_services.gateway.console import reruns
from agency_services.gateway.console.forms import Form, read, reply
from agency_services.gateway.credentials import mesh_for


class _Repetition(Form):
    run_id: str
    name: str
    cron: str
    timezone: str


class _Steering(Form):
    action: Literal["pause", "resume", "remove"]
    name: str
    submitter: str = ""


async def listing(request: Request) -> Response:
    return reply([schedule.to_dict() for schedule in await mesh_for(request).schedules.list()])


async def add(request: Request) -> Response:
    mesh, form = mesh_for(request), await read(request, _Repetition)
    run = await mesh.get(form.run_id)
    if run.message.origin.after:
        raise Refused("A follow-up needs the runs before it. Ask it in full, and repeat that run.")
    params = [(given.name, reruns.value_of(given)) for given in reruns.parameters_of(run)]
    params += [(each["name"], each["answer"]) for each in await reruns.answers_of(mesh, run)]
    submission = reruns.options_of(run) | {
        "plan": reruns.plan_of(run),
        "inputs": [(given.name, given) for given in run.message.origin.inputs],
        "params": params,
        "timezone": form.timezone,
        "dry_run": run.message.dry_run,
    }
    schedule = await mesh.schedules.add(form.name, form.cron, run.goal, **submission)
    return reply(schedule.to_dict())


async def steer(request: Request) -> Response:
    schedules, form = mesh_for(request).schedules, await read(request, _Steering)
    change = {"pause": schedules.pause, "resume": schedules.resume, "remove": schedules.remove}
    return reply((await change[form.action](form.name, submitter=form.submitter)).to_dict())
