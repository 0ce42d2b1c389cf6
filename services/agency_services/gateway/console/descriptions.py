"""What a run took its data to mean, and a person's corrections to that.

Corrections are a partial dataset.yaml, so whatever she has not touched stays inferred.
"""

import re
from typing import Any, Literal

import yaml
from pydantic import BaseModel, ValidationError
from starlette.requests import Request
from starlette.responses import Response

from agency._client.mesh import Mesh
from agency._client.runs import Run
from agency._contracts.references import File, reference_json
from agency.errors import Refused
from agency.v1.plan_pb2 import Plan, PlanTask
from agency_services.gateway.console import datasets, reruns
from agency_services.gateway.console.forms import Form, read, reply
from agency_services.gateway.console.wording import reason, said
from agency_services.gateway.credentials import mesh_for

_DESCRIBER = "describe_dataset"
_EVERY_ROW = "true"
_LINE = re.compile(rf"{re.escape(datasets.DESCRIPTION_FILE)}, line (\d+): (.*)", re.DOTALL)

_Entries = dict[str, dict[str, Any]]


class _Description(BaseModel):
    tables: _Entries = {}
    metrics: _Entries = {}
    dimensions: _Entries = {}
    calendar: dict[str, Any] = {}


class _Column(BaseModel):
    name: str
    type: str


class _Source(BaseModel):
    columns: list[_Column]


class _Dataset(BaseModel):
    """The part of the describer's output that the form needs."""

    description: _Description = _Description()
    given: _Description = _Description()
    sources: dict[str, _Source] = {}
    reasons: dict[str, str] = {}
    notes: list[dict[str, Any]] = []
    doubts: list[dict[str, Any]] = []


class _Corrections(Form):
    """Settings by section and name. An empty one is inferred again, but for `where`."""

    goal: str
    entries: dict[Literal["tables", "metrics", "dimensions"], _Entries] = {}  # noqa: RUF012
    calendar: dict[str, Any] = {}  # noqa: RUF012
    main: str = ""
    request_id: str = ""


async def show(request: Request) -> Response:
    """It has no tables if the run described none."""
    mesh = mesh_for(request)
    dataset = await _dataset(mesh, await mesh.get(request.path_params["run"]))
    for table in dataset.description.tables.values():
        table["where"] = "" if table.get("where") == _EVERY_ROW else table.get("where")
    for doubt in dataset.doubts:
        doubt["question"] = said(doubt["question"])
    dataset.reasons = {path: reason(text) for path, text in dataset.reasons.items()}
    return reply(dataset.model_dump(exclude={"given"}))


async def correct(request: Request) -> Response:
    """A run checks the corrections against the data. Once it is done, they come with that data."""
    mesh, form = mesh_for(request), await read(request, _Corrections)
    earlier = await mesh.get(request.path_params["run"])
    text = yaml.safe_dump(
        _corrected(await _dataset(mesh, earlier), form), allow_unicode=True, sort_keys=False
    )
    file = File.from_bytes(datasets.DESCRIPTION_FILE, text)
    submission = reruns.options_of(earlier) | {
        "plan": Plan(tasks=[PlanTask(id=_DESCRIBER, capability=_DESCRIBER)]),
        "inputs": [
            *(("files", given) for given in datasets.data_of(earlier)),
            (datasets.DESCRIPTION_INPUT, file),
        ],
        "request_id": form.request_id,
    }
    run = await mesh.get((await mesh.start(form.goal, **submission)).run_id, wait=True)
    outcome = {"run_id": run.run_id, "state": run.state, "file": reference_json(file.reference())}
    problem = run.message.error.message
    if placed := _LINE.search(problem):
        line = int(placed[1]) - 1
        return reply(
            outcome | {"problem": said(placed[2]), "path": _path_at(yaml.compose(text), line)}
        )
    return reply(outcome | {"problem": said(problem), "path": []})


async def _dataset(mesh: Mesh, run: Run) -> _Dataset:
    for task in run.tasks:
        if task.capability == _DESCRIBER and task.state == "done":
            try:
                return _Dataset.model_validate(await mesh.output(run, task.task_id))
            except ValidationError:  # such as a for_each's list
                continue
    return _Dataset()


def _corrected(dataset: _Dataset, form: _Corrections) -> dict[str, Any]:
    now, given = dataset.description, dataset.given.model_dump()
    for name, table in now.tables.items():  # how its cells are read was settled once
        if settled := _stated(table.get("read", {})):
            given["tables"].setdefault(name, {"source": table["source"]})["read"] = settled
    for section, entries in form.entries.items():
        for name, settings in entries.items():
            present = getattr(now, section).get(name, {})
            if section == "tables":
                kept = {"source": present.get("source")}
                if "where" in settings:
                    settings["where"] = str(settings["where"] or "").strip() or _EVERY_ROW
            else:  # a new formula would not take over the inferred one's unit and names
                kept = present if "sql" in settings else {}
            given[section][name] = given[section].get(name, {}) | kept | settings
            if section != "tables" and "sql" in settings and not settings["sql"]:
                del given[section][name]
    given["calendar"] |= form.calendar
    if form.main:
        chosen = now.metrics.get(form.main, {}) | _stated(given["metrics"].get(form.main, {}))
        if not chosen:
            raise Refused(f'There is no metric "{form.main}" to be the main one. Choose another.')
        given["metrics"][form.main] = chosen
    written = _stated(given)
    # The first is the main one, and an empty entry leaves that to inference.
    main = form.main or next(iter(now.metrics), "")
    if "metrics" in written and (main in written["metrics"] or main not in dataset.given.metrics):
        written["metrics"] = {main: {}} | written["metrics"]
    return written


def _stated(settings: dict[str, Any]) -> dict[str, Any]:
    inner = {k: _stated(v) if isinstance(v, dict) else v for k, v in settings.items()}
    return {name: value for name, value in inner.items() if value}


def _path_at(node: yaml.Node | None, line: int) -> list[str]:
    """The names that lead to a line of a YAML file."""
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    for key, value in reversed(pairs):
        if key.start_mark.line <= line:
            return [key.value, *_path_at(value, line)]
    return []
