"""The live agents, and what they are doing now."""

from collections import Counter, defaultdict
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from agency import payloads
from agency._client.mesh import Mesh
from agency._client.runs import word
from agency._contracts import specs
from agency._contracts.schemas import parse_schema
from agency.v1 import run_pb2
from agency.v1.spec_pb2 import AgentSpec
from agency_services.gateway.console.fields import fields_of
from agency_services.gateway.console.forms import reply
from agency_services.gateway.console.inbox import open_runs
from agency_services.gateway.console.wording import said
from agency_services.gateway.credentials import mesh_for


async def listing(request: Request) -> Response:
    mesh = mesh_for(request)
    found: dict[str, AgentSpec] = {}
    hosts, slots = defaultdict(list), Counter[str]()
    for replica in await mesh.replicas():
        for spec in replica.agents:
            found[spec.name] = spec
            slots[spec.name] += 0 if replica.draining else specs.concurrency(spec)
            hosts[spec.name].append(
                {"id": replica.id, "version": spec.version, "draining": replica.draining}
            )
    load = await _load(mesh)
    return reply(
        [
            _agent(spec)
            | {"replicas": hosts[name], "slots": slots[name]}
            | {state: load[name, state] for state in ("running", "pending")}
            for name, spec in sorted(found.items())
        ]
    )


def _agent(spec: AgentSpec) -> dict[str, Any]:
    plain = ("name", "role", "capability", "description", "review", "model")
    flags = ("approval", "effects", "cache", "uses_model")
    return {name: getattr(spec, name) for name in plain} | {
        "unready": said(spec.unready),
        "flags": [name for name in flags if getattr(spec, name)],
        "examples": list(spec.examples),
        "input_schema": payloads.loads(spec.input_schema or b"{}"),
        "output_schema": payloads.loads(spec.output_schema or b"{}"),
        "fields": fields_of(parse_schema(spec.input_schema)),
        "reads": list(spec.reads),
        "writes": spec.writes.name,
        "tools": [tool.name for tool in spec.tools],
        "timeout_ms": specs.timeout_ms(spec),
        "retries": specs.retries(spec),
    }


async def _load(mesh: Mesh) -> Counter[tuple[str, str]]:
    """Tasks by agent and state, in the running runs that the caller may see."""
    load = Counter[tuple[str, str]]()
    for run in (await open_runs(mesh, "running"))[0]:
        tasks = [task for task in run.tasks if not task.HasField("items")]
        tasks += await running_items(mesh, run)
        load.update((task.agent_name, word(run_pb2.TaskState, task.state)) for task in tasks)
    return load


async def running_items(mesh: Mesh, run: run_pb2.Run) -> list[run_pb2.Task]:
    """All items of each `for_each` that is running."""
    return [
        item.message
        for task in run.tasks
        if task.HasField("items") and task.state == run_pb2.TASK_STATE_RUNNING
        for item in await mesh.items(run.run_id, task.task_id)
    ]
