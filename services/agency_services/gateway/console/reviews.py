"""A feedback run's doubtful rows. What a person corrects becomes the examples of a new run."""

import asyncio
import csv
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from pydantic import Field
from starlette.requests import Request
from starlette.responses import Response

from agency import payloads
from agency._client.mesh import Mesh
from agency._client.runs import Run
from agency._contracts import limits
from agency._contracts.references import File
from agency.errors import NotFound, Refused
from agency_services.gateway.console import sessions
from agency_services.gateway.console.forms import Form, read, reply
from agency_services.gateway.console.runs import heading
from agency_services.gateway.credentials import mesh_for

Rows = Iterator[dict[str, str]]
Found = TypeVar("Found")

_COLLECTOR, _QUEUE, _ITEMS = "collect_feedback", "review.csv", "items.csv"
_RECENT_RUNS, _MOST_QUEUES, _MOST_ROWS = 100, 5, 200
_MOST_EVENTS = 1000  # a feedback run has a few dozen, and a far larger run is slow to read


class _Corrections(Form):
    """Modules by row."""

    modules: dict[str, str] = Field(min_length=1)
    request_id: str = ""


async def listing(request: Request) -> Response:
    """The caller's own recent queues, without those that a later run has dealt with."""
    mesh = mesh_for(request)
    user, repeated, queues = await sessions.identity(mesh), set(), list[dict[str, Any]]()
    for listed in await mesh.runs(limit=_RECENT_RUNS) if user["submits"] else ():
        if len(queues) == _MOST_QUEUES:
            break
        if listed.message.submitter != user["name"] or listed.message.cursor > _MOST_EVENTS:
            continue
        with suppress(NotFound):
            run = await mesh.get(listed.run_id)
            if run.state not in ("failed", "cancelled"):
                repeated.add(run.message.origin.rerun_of)
            if run.state == "done" and run.run_id not in repeated and _collector(run):
                count = await _scan(mesh, run, _QUEUE, lambda rows: sum(1 for _ in rows))
                queues += [heading(run.message) | {"count": count}] * bool(count)
    return reply(queues)


async def show(request: Request) -> Response:
    mesh = mesh_for(request)
    run = await mesh.get(request.path_params["run"])
    collected = await _collected(mesh, run)
    modules = dict.fromkeys([*(collected["modules"] or await _themes(mesh, run)), "other"])
    return reply({"rows": await _queue(mesh, run), "modules": list(modules)})


async def correct(request: Request) -> Response:
    mesh = mesh_for(request)
    form, run = await read(request, _Corrections), await mesh.get(request.path_params["run"])
    texts = {row["row"]: row["text"] for row in await _queue(mesh, run)}
    for row in form.modules.keys() - texts.keys():
        raise Refused(f"Row {payloads.excerpt(row)} is not in this run's queue. Open it again.")
    collected, origin = await _collected(mesh, run), run.message.origin
    earlier = payloads.loads(await mesh.workspace(run).read(collected["examples"]["object"]))
    tones = {text: sentiment for text, _, sentiment in earlier}
    labels = {text: module for text, module, _ in earlier}
    labels |= {texts[row]: module for row, module in form.modules.items()}
    examples = (
        {"text": text, "module": module}
        | ({"sentiment": tones.get(text, "")} if any(tones.values()) else {})
        for text, module in labels.items()
    )
    new = {"examples": File.from_bytes("examples.jsonl", b"\n".join(map(payloads.dumps, examples)))}
    # Otherwise the corrected rows' modules would be the only ones.
    if not collected["modules"]:
        named = (payloads.dumps({"module": name}) for name in await _themes(mesh, run))
        new["modules"] = File.from_bytes("modules.jsonl", b"\n".join(named))
    inputs = [(given.name, given) for given in origin.inputs if given.name not in new]
    started = await mesh.start(
        run.goal,
        plan=origin.plan,
        inputs=[*inputs, *new.items()],
        rerun_of=run.run_id,
        request_id=form.request_id,
    )
    return reply({"run_id": started.run_id})


def _collector(run: Run) -> str:
    done = (task for task in run.tasks if task.state == "done")
    return next((task.task_id for task in done if task.capability == _COLLECTOR), "")


async def _collected(mesh: Mesh, run: Run) -> Any:
    if not (task_id := _collector(run)):
        raise NotFound(f"Run {run.run_id} has no comments. Choose a finished feedback run.")
    return await mesh.output(run, task_id)


async def _queue(mesh: Mesh, run: Run) -> list[dict[str, str]]:
    return await _scan(mesh, run, _QUEUE, lambda rows: list(islice(rows, _MOST_ROWS)))


async def _themes(mesh: Mesh, run: Run) -> list[str]:
    return await _scan(mesh, run, _ITEMS, lambda rows: sorted({row["module"] for row in rows}))


async def _scan(mesh: Mesh, run: Run, name: str, take: Callable[[Rows], Found]) -> Found:
    file = next((file for file in run.message.files if file.name == name), None)
    if file is None:
        raise NotFound(f"Run {run.run_id} has no {name}. Choose a finished feedback run.")
    csv.field_size_limit(max(csv.field_size_limit(), limits.OUTPUT_BYTES))
    with tempfile.TemporaryDirectory(prefix="agency-review-") as folder:
        await mesh.workspace(run).save(file.object, path := Path(folder) / name)
        with path.open(encoding="utf-8-sig", newline="") as text:
            return await asyncio.to_thread(take, csv.DictReader(text))
