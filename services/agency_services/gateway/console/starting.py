"""Planning and starting a run. A browser gives uploads and values, never a path or a URL."""

import base64
from typing import Any

from google.protobuf.message import DecodeError
from pydantic import Base64Bytes, Field
from starlette.requests import Request
from starlette.responses import Response

from agency._client.mesh import Submission
from agency._client.plan_files import plan_to_yaml
from agency._contracts import limits
from agency._contracts.references import File
from agency.errors import Refused
from agency.v1.plan_pb2 import Input, Plan, PlanTask
from agency_services.gateway.console import graphs
from agency_services.gateway.console.forms import Form, read, reply
from agency_services.gateway.credentials import mesh_for


class _Upload(Form):
    name: str = ""
    file: File


class _Order(Form):
    """`plan` is one that `plan` below has shown, and `capability` is for one agent alone."""

    goal: str = Field("", max_length=limits.GOAL_CHARS)
    plan: Base64Bytes = b""
    capability: str = ""
    files: tuple[_Upload, ...] = ()
    connection: str = Field("", pattern=r"^(@?[\w.-]+)?$")
    params: tuple[tuple[str, str], ...] = ()
    timezone: str = ""
    dry_run: bool = False
    request_id: str = ""

    def submission(self) -> Submission:
        # A ready `Input` is passed on as it is. A string here would be read as a path.
        inputs: list[Any] = [(u.name, Input(file=u.file.reference())) for u in self.files]
        if self.connection:
            inputs.append(("", Input(database=f"@{self.connection.removeprefix('@')}")))
        return {
            "plan": self._plan(),
            "inputs": inputs,
            "params": self.params,
            "timezone": self.timezone or None,
            "dry_run": self.dry_run,
            "request_id": self.request_id,
        }

    def _plan(self) -> Plan | None:
        if self.capability:
            return Plan(tasks=[PlanTask(id="call", capability=self.capability)])
        if not (self.plan or self.goal.strip()):
            raise Refused('Say what to do, such as "summarise monthly sales".')
        try:
            return Plan.FromString(self.plan) if self.plan else None
        except DecodeError:
            raise Refused("That is not a plan. Check the goal again.") from None


async def plan(request: Request) -> Response:
    mesh = mesh_for(request)
    order = await read(request, _Order)
    checked = await mesh.plan(order.goal, **order.submission())
    return reply(
        {
            "plan": base64.b64encode(checked.SerializeToString()).decode(),
            "yaml": plan_to_yaml(checked),
            "graph": graphs.drawing(checked, graphs.needs_of(checked), {}, set()),
        }
    )


async def start(request: Request) -> Response:
    mesh = mesh_for(request)
    order = await read(request, _Order)
    return reply({"run_id": (await mesh.start(order.goal, **order.submission())).run_id})
