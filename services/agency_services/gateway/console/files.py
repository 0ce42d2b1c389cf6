"""Uploads, downloads, and the reports among a run's files."""

import asyncio
import tempfile
import zipfile
from collections.abc import AsyncIterator, Iterator
from typing import Any, Literal

from pydantic import Field
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from agency import _system, payloads
from agency._client.mesh import Mesh
from agency._client.runs import Run
from agency._client.workspace import Workspace
from agency._contracts import limits
from agency._contracts.references import File, reference_json
from agency.diagnosis import diagnose
from agency.errors import NotFound, Refused
from agency.v1.plan_pb2 import Plan, PlanTask
from agency.v1.workspace_pb2 import GetObjectRequest
from agency_services.gateway.console import sessions
from agency_services.gateway.console.forms import Form, read, reply
from agency_services.gateway.console.wording import said
from agency_services.gateway.credentials import mesh_for

_AUDITOR, _RENDERER, _FACTS = "audit_report", "render_dossier", "facts.json"


class _Owner(Form):
    submitter: str = Field("", max_length=200)


class _Export(Form):
    goal: str = Field(max_length=limits.GOAL_CHARS)
    format: Literal["xlsx", "pdf"]


async def upload(request: Request) -> Response:
    """The body is the file. Its name is only ever a label."""
    mesh, name = await sessions.submitter(request), request.query_params.get("name") or "upload"
    refusal = Refused(
        f"{payloads.excerpt(name)} is past the limit of 20 GB for one file. Split it."
    )
    if int(request.headers.get("content-length", 0)) > limits.UPLOAD_BYTES:
        raise refusal
    with _system.temporary_path() as path, path.open("wb") as copy:
        async for chunk in request.stream():
            copy.write(chunk)
            if copy.tell() > limits.UPLOAD_BYTES:
                raise refusal
        copy.close()
        file = await asyncio.to_thread(File.from_path, path, name=name)
        await mesh.workspace().store(file)
    return reply(reference_json(file.reference()))


async def download(request: Request) -> Response:
    """Never with a type that a browser would show, as an agent chose the content."""
    connection, owner = mesh_for(request).connection, (await read(request, _Owner)).submitter
    asked = GetObjectRequest(object=request.path_params["object"], submitter=owner)
    await Workspace(connection, owner).locate(asked.object)

    async def chunks() -> AsyncIterator[bytes]:
        stream = connection.workspace.GetObject(asked, metadata=connection.metadata())
        try:
            async for piece in stream:
                yield piece.chunk
        finally:
            stream.cancel()

    headers = {"content-disposition": "attachment"}
    return StreamingResponse(chunks(), headers=headers, media_type="application/octet-stream")


async def archive(request: Request) -> Response:
    """All of a run's files as a zip. It is made first, so that a missing file is an error."""
    mesh = mesh_for(request)
    run = await mesh.get(request.path_params["run"])
    packed = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
    try:
        with _system.temporary_path() as path, zipfile.ZipFile(packed, "w") as zipped:
            for file in run.message.files:
                await mesh.workspace(run).save(file.object, path)
                await asyncio.to_thread(zipped.write, path, file.name, zipfile.ZIP_DEFLATED)
    except BaseException:
        packed.close()
        raise

    def chunks() -> Iterator[bytes]:
        with packed:
            packed.seek(0)
            while chunk := packed.read(limits.MB):
                yield chunk

    headers = {"content-disposition": "attachment"}
    return StreamingResponse(chunks(), headers=headers, media_type="application/zip")


async def export(request: Request) -> Response:
    """A report in a format that its run did not make. A short run renders it from its facts."""
    mesh, form = mesh_for(request), await read(request, _Export)
    run = await mesh.get(request.path_params["run"])
    if not (facts := next((file for file in run.message.files if file.name == _FACTS), None)):
        raise NotFound(f"Run {run.run_id} has no {_FACTS}. Choose a run with a report.")
    started = await mesh.start(
        form.goal,
        plan=Plan(tasks=[PlanTask(id=_RENDERER, capability=_RENDERER)]),
        params={"dossier": reference_json(facts), "form": form.format},
    )
    rendered = await mesh.get(started.run_id, wait=True)
    if rendered.state != "done":
        raise Refused(rendered.error or diagnose(rendered)[0].cause)
    return reply(await mesh.output(rendered, _RENDERER))


async def reports(request: Request) -> Response:
    """Each HTML file, with the facts that lie beside it and its audit."""
    mesh = mesh_for(request)
    run = await mesh.get(request.path_params["run"])
    files = {file.name: reference_json(file) for file in run.message.files}
    audits = await _audits(mesh, run)
    found = []
    for name, file in files.items():
        if name.endswith(".html"):
            facts = files.get(name.removesuffix("report.html") + _FACTS)
            audit = facts and audits.get((file["object"], facts["object"]))
            found.append({"file": file, "facts": facts, "audit": audit})
    return reply(found)


async def _audits(mesh: Mesh, run: Run) -> dict[tuple[str, str], Any]:
    """The auditor's verdicts, by the exact page and facts that it was given."""
    verdicts = {}
    for task in run.tasks:
        author = task.task_id.rpartition(":review")[0] or task.task_id
        reviewed = task.capability == _AUDITOR and task.state == "done" and author != task.task_id
        if reviewed and run.task(author).state == "done":
            report = await mesh.output(run, author)
            verdict = task.output | {"feedback": said(task.output.get("feedback"))}
            verdicts[report["html"]["object"], report["facts"]["object"]] = verdict
    return verdicts
