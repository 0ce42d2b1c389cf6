"""The data that the caller's recent runs were given, to use again."""

from collections import defaultdict
from contextlib import suppress
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from agency._client.runs import Run
from agency.errors import NotFound
from agency.v1.plan_pb2 import Input
from agency_services.gateway.console import reruns, sessions
from agency_services.gateway.console.forms import reply
from agency_services.gateway.credentials import mesh_for

DESCRIPTION_FILE, DESCRIPTION_INPUT = "dataset.yaml", "dataset"
_RECENT_RUNS, _MOST_DATASETS = 100, 10
_MOST_EVENTS = 1000  # a far larger run is slow to read


async def listing(request: Request) -> Response:
    """Each set of files and connection once, the latest used first."""
    mesh, uses = mesh_for(request), defaultdict[frozenset[str], list[Run]](list)
    name = (await sessions.identity(mesh))["name"]
    for listed in await mesh.runs(limit=_RECENT_RUNS):
        if listed.message.submitter != name or listed.message.cursor > _MOST_EVENTS:
            continue
        with suppress(NotFound):  # collected since it was listed
            run = await mesh.get(listed.run_id)
            if key := frozenset(given.file.object or given.database for given in data_of(run)):
                uses[key].append(run)
    return reply([entry for runs in uses.values() if (entry := _entry(runs))][:_MOST_DATASETS])


def _is_yaml(given: Input) -> bool:
    """Such a file says how to read the data or what to ask of it, and is none of it."""
    return given.file.name.endswith((".yaml", ".yml"))


def data_of(run: Run) -> list[Input]:
    return [given for given in run.message.origin.inputs if not (given.json or _is_yaml(given))]


def _corrections(run: Run) -> list[Input]:
    return [
        given
        for given in run.message.origin.inputs
        if given.name == DESCRIPTION_INPUT or given.file.name == DESCRIPTION_FILE
        if _is_yaml(given) and run.state == "done"
    ]


def _standing(run: Run) -> tuple[bool, ...]:
    """A follow-up in an older thread must not bring back that thread's description."""
    return run.state == "done", bool(_corrections(run)), not run.message.origin.after


def _entry(runs: list[Run]) -> dict[str, Any] | None:
    """Of some data's runs, newest first. None for data that Start could not give whole."""
    run = max(runs, key=_standing)
    data = data_of(run)
    databases = [given.database for given in data if given.database]
    if len(databases) > 1 or not all(name.startswith("@") for name in databases):
        return None
    if databases and all(task.state != "done" for each in runs for task in each.tasks):
        return None  # perhaps no such connection
    files = [reruns.upload(given) for given in data if given.HasField("file")]
    if len({given.name for given in data}) == 1:  # another plan has another name for them
        files = [file | {"name": ""} for file in files]
    files += [reruns.upload(given) | {"name": DESCRIPTION_INPUT} for given in _corrections(run)]
    return {
        "run_id": run.run_id,
        "used": runs[0].message.created_at_ms,
        "files": files,
        "connection": next(iter(databases), ""),
    }
