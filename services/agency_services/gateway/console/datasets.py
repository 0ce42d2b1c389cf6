"""The data that the caller's recent runs were given, to use again."""

from contextlib import suppress
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError
from starlette.requests import Request
from starlette.responses import Response

from agency._client.mesh import Mesh
from agency._client.runs import Run
from agency._contracts import limits
from agency.errors import NotFound
from agency.v1.plan_pb2 import Input
from agency_services.gateway.console import reruns, sessions
from agency_services.gateway.console.forms import reply
from agency_services.gateway.credentials import mesh_for

_DESCRIPTION_FILE, _DESCRIPTION_INPUT = "dataset.yaml", "dataset"
_RECENT_RUNS, _MOST_DATASETS, _MOST_DIMENSIONS = 100, 10, 3
_MOST_EVENTS = 1000  # a far larger run is slow to read


class _Description(BaseModel):
    tables: dict[str, dict[str, Any]] = {}
    metrics: dict[str, Any] = {}
    dimensions: dict[str, Any] = {}


async def listing(request: Request) -> Response:
    """Each set of files and connection once, as its newest done run had it, or else its newest."""
    mesh, found = mesh_for(request), dict[frozenset[str], Run]()
    name = (await sessions.identity(mesh))["name"]
    for listed in await mesh.runs(limit=_RECENT_RUNS):
        if listed.message.submitter != name or listed.message.cursor > _MOST_EVENTS:
            continue
        with suppress(NotFound):  # collected since it was listed
            run = await mesh.get(listed.run_id)
            key = frozenset(given.file.object or given.database for given in _data(run))
            if key and (key not in found or found[key].state != "done" == run.state):
                found[key] = run
        if len(found) == _MOST_DATASETS:
            break
    return reply([entry for run in found.values() if (entry := _entry(run))])


def _is_yaml(given: Input) -> bool:
    """Such a file says how to read the data or what to ask of it, and is none of it."""
    return given.file.name.endswith((".yaml", ".yml"))


def _data(run: Run) -> list[Input]:
    return [given for given in run.message.origin.inputs if not (given.json or _is_yaml(given))]


def _entry(run: Run) -> dict[str, Any] | None:
    """None for data that Start could not give whole."""
    data = _data(run)
    databases = [given.database for given in data if given.database]
    if len(databases) > 1 or not all(name.startswith("@") for name in databases):
        return None
    corrections = [
        given
        for given in run.message.origin.inputs
        if given.name == _DESCRIPTION_INPUT or given.file.name == _DESCRIPTION_FILE
        if _is_yaml(given)
    ]
    files = [reruns.upload(given) for given in data if given.HasField("file")]
    if len({given.name for given in data}) == 1:  # another plan has another name for them
        files = [file | {"name": ""} for file in files]
    return {
        "run_id": run.run_id,
        "used": run.message.created_at_ms,
        "files": files + [reruns.upload(c) | {"name": _DESCRIPTION_INPUT} for c in corrections],
        "connection": next(iter(databases), ""),
    }


async def describe(request: Request) -> Response:
    """The description that a run delivered, or null, with the names to make questions from."""
    mesh = mesh_for(request)
    text = await _description(mesh, await mesh.get(request.path_params["run"]))
    try:
        described = _Description.model_validate(yaml.safe_load(text))
    except (yaml.YAMLError, ValidationError, RecursionError):
        return reply(None)
    return reply(
        {
            "text": text,
            "metric": next(iter(described.metrics), ""),
            "dimensions": list(described.dimensions)[:_MOST_DIMENSIONS],
            "dated": any(table.get("time") for table in described.tables.values()),
        }
    )


async def _description(mesh: Mesh, run: Run) -> str:
    for file in run.message.files:
        if file.name == _DESCRIPTION_FILE and file.size <= limits.MB:
            return (await mesh.workspace(run).read(file.object)).decode(errors="replace")
    return ""
