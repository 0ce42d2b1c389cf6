"""Planning and starting a run. A browser gives uploads and values, never a path or a URL."""

import base64
from typing import Any

from google.protobuf.message import DecodeError
from pydantic import Base64Bytes, Field
from starlette.requests import Request
from starlette.responses import Response

from agency._client.mesh import Mesh, Submission
from agency._client.plan_files import plan_to_yaml
from agency._contracts import limits
from agency._contracts.references import File
from agency.errors import Refused
from agency.v1.plan_pb2 import Input, Plan, PlanTask
from agency_services.gateway.console import fields, graphs, reruns
from agency_services.gateway.console.forms import Form, read, reply
from agency_services.gateway.credentials import mesh_for


class _Upload(Form):
    name: str = ""
    file: File


class _Order(Form):
    """`plan` is one that `plan` below has shown, and `agent` runs alone for its `capability`.

    `kept` has the indexes of those inputs of the run `rerun_of` that are no files, and stay.
    """

    goal: str = Field("", max_length=limits.GOAL_CHARS)
    plan: Base64Bytes = b""
    capability: str = ""
    agent: str = ""
    files: tuple[_Upload, ...] = ()
    connection: str = Field("", pattern=r"^(@?[\w.-]+)?$")
    params: tuple[tuple[str, str], ...] = ()
    timezone: str = ""
    dry_run: bool = False
    request_id: str = ""
    after: str = ""
    rerun_of: str = ""
    kept: frozenset[int] = frozenset()

    async def submission(self, mesh: Mesh) -> Submission:
        # A ready `Input` is passed on as it is. A string here would be read as a path.
        inputs: list[Any] = [(u.name, Input(file=u.file.reference())) for u in self.files]
        if self.connection:
            inputs.append(("", Input(database=f"@{self.connection.removeprefix('@')}")))
        submission: Submission = {
            "plan": self._plan(),
            "inputs": inputs,
            "params": self.params,
            "timezone": self.timezone or None,
            "dry_run": self.dry_run,
            "request_id": self.request_id,
            "after": self.after or None,
        }
        if not self.rerun_of:
            return submission
        earlier = await mesh.get(self.rerun_of)
        inputs += [
            (i.name, i) for n, i in enumerate(earlier.message.origin.inputs) if n in self.kept
        ]
        # An unchanged parameter keeps its type, which its text alone may not tell.
        before = {
            (given.name, reruns.text_of(given)): reruns.value_of(given)
            for given in reruns.parameters_of(earlier)
        }
        submission["params"] = [
            (name, before.get((name, text), text)) for name, text in self.params
        ]
        submission["rerun_of"] = earlier.run_id
        if not self.plan and self.goal.strip() == earlier.goal.strip():
            submission["plan"] = reruns.plan_of(earlier)
        return submission | reruns.options_of(earlier)

    def _plan(self) -> Plan | None:
        if self.capability:
            return Plan(tasks=[PlanTask(id="call", capability=self.capability, agent=self.agent)])
        if not (self.plan or self.goal.strip() or self.rerun_of):
            raise Refused('Say what to do, such as "summarise monthly sales".')
        try:
            return Plan.FromString(self.plan) if self.plan else None
        except DecodeError:
            raise Refused("That is not a plan. Check the goal again.") from None


async def plan(request: Request) -> Response:
    mesh = mesh_for(request)
    order = await read(request, _Order)
    checked = await mesh.plan(order.goal, **await order.submission(mesh))
    return reply(
        {
            "plan": base64.b64encode(checked.SerializeToString()).decode(),
            "yaml": plan_to_yaml(checked),
            "fields": await fields.settable_in(mesh, checked),
            "graph": graphs.drawing(checked, graphs.needs_of(checked), {}, set()),
        }
    )


async def start(request: Request) -> Response:
    mesh = mesh_for(request)
    order = await read(request, _Order)
    run = await mesh.start(order.goal, **await order.submission(mesh))
    return reply({"run_id": run.run_id})
