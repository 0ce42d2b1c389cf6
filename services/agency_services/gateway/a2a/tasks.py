"""A run, shown as an A2A task."""

from typing import Any
from urllib.parse import urlencode

from a2a.types import a2a_pb2 as a2a
from starlette import requests
from starlette.responses import Response

from agency import payloads
from agency._client.mesh import Mesh
from agency._client.runs import Request, Run
from agency._contracts import limits
from agency._wording.remedies import remedies_field, worded
from agency.errors import NotFound
from agency.v1.values_pb2 import Reference, Value
from agency_services.gateway.a2a.messages import context_of
from agency_services.gateway.a2a.parts import json_part, output_part
from agency_services.gateway.delegation import for_a_person, json_within, output_of

INLINE_BYTES = 4 * limits.MB
_PART_BYTES = 512 * limits.KB  # clients bound the size of one streamed event
_MOST_REQUESTS = 20
STATES = {
    "running": a2a.TASK_STATE_WORKING,
    "interrupted": a2a.TASK_STATE_WORKING,
    "blocked": a2a.TASK_STATE_INPUT_REQUIRED,
    "done": a2a.TASK_STATE_COMPLETED,
    "failed": a2a.TASK_STATE_FAILED,
    "cancelled": a2a.TASK_STATE_CANCELED,
}


class TaskView:
    """Content travels inline until `INLINE_BYTES` are used, and after that as links."""

    def __init__(self, mesh: Mesh, run: Run, base: str, room: int | None = None) -> None:
        self._mesh, self._run, self._base = mesh, run, base
        self.room = INLINE_BYTES if room is None else room
        self.ids: dict[str, Any] = {"task_id": run.run_id, "context_id": context_of(run)}

    async def task(self, note: str = "", *, with_artifacts: bool = True) -> a2a.Task:
        run = self._run
        task = a2a.Task(id=run.run_id, context_id=self.ids["context_id"])
        task.metadata.update({"traceId": run.trace_id, "dryRun": run.message.dry_run})
        task.metadata.update(remedies_field(run.error or ""))
        texts = filter(None, (note, run.error, _effects(run)))
        parts = [a2a.Part(text=worded(text, "protocol")) for text in texts]
        for request in run.waiting[:_MOST_REQUESTS]:
            parts += await self._request(request)
        if (more := len(run.waiting) - _MOST_REQUESTS) > 0:
            parts.append(a2a.Part(text=f"{more:,} more requests wait after these."))
        task.status.CopyFrom(self.status(run.state, parts, f"{run.message.cursor}{note and '-n'}"))
        task.status.timestamp.FromMilliseconds(run.message.updated_at_ms)
        if not with_artifacts:
            return task
        for final in run.final_tasks if run.state == "done" else ():
            value = await output_of(self._mesh, run, final.task_id)
            if (data := await self._inline(value)) == b"null":
                continue
            part = output_part(data) if data else self._link("output", final.task_id)
            name = final.task_id
            task.artifacts.add(artifact_id=f"output/{name}", name=name, parts=[part])
        for file in run.message.files:
            part = await self._file(file)
            task.artifacts.add(artifact_id=f"file/{file.name}", name=file.name, parts=[part])
        return task

    def status(self, state: str, parts: list[a2a.Part], key: str) -> a2a.TaskStatus:
        message = a2a.Message(
            message_id=f"{self._run.run_id}-{key}",
            role=a2a.ROLE_AGENT,
            parts=parts,
            task_id=self.ids["task_id"],
            context_id=self.ids["context_id"],
        )
        return a2a.TaskStatus(state=STATES[state], message=message if parts else None)

    async def _request(self, request: Request) -> list[a2a.Part]:
        """Once in words, and once as data."""
        names = ("request_id", "task_id", "kind", "question", "options", "since", "expires_at")
        facts = {name: getattr(request, name) for name in names}
        facts["question"] = question = worded(request.question, "protocol")
        lines, links = [question], []
        if request.message.HasField("content"):
            if data := await self._inline(request.message.content, copies=2):
                facts["content"] = payloads.loads(data)
                lines.append(for_a_person(data))
            else:
                links.append(self._link("request", request.request_id))
                lines.append(f"The content is too large to show. Read it at {links[0].url}")
        if replies := [f'"{option} {request.request_id}"' for option in request.options]:
            lines.append(f"Reply {' or '.join(replies)}.")
        elif len(self._run.waiting) > 1:
            lines.append(
                f'Reply with the data {{"request_id": "{request.request_id}", "answer": …}}.'
            )
        return [a2a.Part(text="\n".join(lines)), json_part(payloads.dumps(facts)), *links]

    async def _inline(self, value: Value, copies: int = 1) -> bytes | None:
        most = min(self.room, _PART_BYTES) // copies
        data = await json_within(self._mesh, self._run, value, most)
        self.room -= copies * len(data or b"")
        return data

    def _link(self, part: str, name: str) -> a2a.Part:
        url = f"{self._base}/a2a/runs/{self._run.run_id}/{part}?{urlencode({'id': name})}"
        return a2a.Part(url=url, filename=f"{name}.json", media_type="application/json")

    async def _file(self, file: Reference) -> a2a.Part:
        part = a2a.Part(filename=file.name, media_type=file.media_type)
        if file.size <= min(self.room, _PART_BYTES):
            self.room -= file.size
            part.raw = await self._mesh.workspace(self._run).read(file.object)
        else:
            owner = urlencode({"submitter": self._run.message.submitter})
            part.url = f"{self._base}/api/objects/{file.object}?{owner}"
        return part


def _effects(run: Run) -> str:
    """A run that stopped early may still have sent its mail."""
    if not (run.error and run.message.effects):
        return ""
    each = (f"{e.task_id} ({'done' if e.done else 'unknown'})" for e in run.message.effects)
    return f"Effects outside the mesh: {payloads.excerpt(', '.join(each), 2000)}."


async def download(request: requests.Request, mesh: Mesh) -> Response:
    """An output, or a request's content, that was too large to send inline."""
    run, name = await mesh.get(request.path_params["run"]), request.query_params.get("id", "")
    contents = {each.request_id: each.message.content for each in run.waiting}
    if request.path_params["part"] == "output":
        value = await output_of(mesh, run, name)
    elif request.path_params["part"] == "request" and name in contents:
        value = contents[name]
    else:
        raise NotFound("The run has no such open request. Get the task again.")
    headers = {"x-content-type-options": "nosniff", "cache-control": "no-store"}
    return Response(await mesh.workspace(run).resolve(value), 200, headers, "application/json")
