"""A2A's methods, each as calls to the mesh with the caller's token."""

import asyncio
import uuid
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager
from typing import Any, NoReturn

from a2a.server.context import ServerCallContext
from a2a.server.events import Event
from a2a.server.request_handlers.request_handler import RequestHandler
from a2a.server.request_handlers.response_helpers import build_error_response
from a2a.server.routes.jsonrpc_dispatcher import JsonRpcDispatcher
from a2a.types import a2a_pb2 as a2a
from a2a.utils import errors
from a2a.utils.proto_utils import validate_proto_required_fields
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from agency._client import runs
from agency._client.mesh import Mesh
from agency._client.runs import Run
from agency._wording.remedies import remedies_field, worded
from agency.errors import AgencyError, NotFound, Outdated, Refused
from agency_services.gateway.a2a import messages
from agency_services.gateway.a2a.card import agent_card, base_url
from agency_services.gateway.a2a.listing import list_tasks
from agency_services.gateway.a2a.streamed_text import TextArtifacts
from agency_services.gateway.a2a.tasks import TaskView
from agency_services.gateway.delegation import UNFINISHED, progress_line

_NO_PUSH = "The gateway calls no URL. Stream the task, or get it."
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 2.0


async def serve(request: Request, mesh: Mesh) -> Response:
    media_type = request.headers.get("content-type", "json").partition(";")[0].strip().lower()
    if not media_type.endswith("json"):
        wrong = errors.ContentTypeNotSupportedError("Send the request as application/json.")
        return JSONResponse(build_error_response(None, wrong))
    handler = _Handler(mesh, base_url(request))
    return await JsonRpcDispatcher(handler, enable_v0_3_compat=True).handle_requests(request)


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except AgencyError as error:
        kind = errors.InvalidParamsError if isinstance(error, Refused) else errors.InternalError
        data = {"status": error.status} | remedies_field(str(error))
        raise kind(worded(str(error), "protocol"), data) from None


class _Handler(RequestHandler):
    def __init__(self, mesh: Mesh, base: str) -> None:
        self._mesh, self._base = mesh, base

    async def on_message_send(
        self, params: a2a.SendMessageRequest, context: ServerCallContext
    ) -> a2a.Task:
        with _translated():
            run, note = await self._receive(params)
            if run.state in UNFINISHED and not (note or params.configuration.return_immediately):
                run = await self._mesh.get(run.run_id, wait=True)
            return await self._view(run).task(note)

    async def on_message_send_stream(
        self, params: a2a.SendMessageRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event, None]:
        with _translated():
            async with aclosing(self._follow(*await self._receive(params))) as events:
                async for event in events:
                    yield event

    async def on_subscribe_to_task(
        self, params: a2a.SubscribeToTaskRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event, None]:
        with _translated():
            run = await self._run(params.id)
            if run.state not in (*UNFINISHED, "blocked"):
                raise errors.UnsupportedOperationError(f"The run is {run.state}. Use GetTask.")
            async with aclosing(self._follow(run, to_the_end=True)) as events:
                async for event in events:
                    yield event

    async def on_get_task(self, params: a2a.GetTaskRequest, context: ServerCallContext) -> a2a.Task:
        with _translated():
            return await self._view(await self._run(params.id)).task()

    async def on_cancel_task(
        self, params: a2a.CancelTaskRequest, context: ServerCallContext
    ) -> a2a.Task:
        with _translated():
            try:
                run = await self._mesh.cancel((await self._run(params.id)).run_id)
            except Outdated as error:
                raise errors.TaskNotCancelableError(worded(str(error), "protocol")) from None
            return await self._view(run).task()

    async def on_get_extended_agent_card(
        self, params: a2a.GetExtendedAgentCardRequest, context: ServerCallContext
    ) -> a2a.AgentCard:
        with _translated():
            return await agent_card(self._base, self._mesh)

    async def on_list_tasks(
        self, params: a2a.ListTasksRequest, context: ServerCallContext
    ) -> a2a.ListTasksResponse:
        with _translated():
            return await list_tasks(self._mesh, params, self._base)

    async def _no_push(self, params: Any, context: ServerCallContext) -> NoReturn:
        raise errors.PushNotificationNotSupportedError(_NO_PUSH)

    on_create_task_push_notification_config = on_get_task_push_notification_config = _no_push
    on_list_task_push_notification_configs = on_delete_task_push_notification_config = _no_push

    async def _receive(self, params: a2a.SendMessageRequest) -> tuple[Run, str]:
        """The run once the message has had its effect, and why it had none, if so."""
        validate_proto_required_fields(params)
        if params.configuration.HasField("task_push_notification_config"):
            raise errors.PushNotificationNotSupportedError(_NO_PUSH)
        message, note = params.message, ""
        if not message.task_id:
            started = await messages.start(self._mesh, message)
            run = await self._mesh.get(started.run_id)
            if run.state in UNFINISHED:
                run.message.cursor = started.message.cursor
            return run, note
        run = await self._run(message.task_id)
        if message.context_id not in ("", messages.context_of(run)):
            raise Refused("The task belongs to another context. Send its own, or none.")
        try:
            await messages.settle(self._mesh, run, message)
        except Refused as error:
            if not run.waiting:
                raise errors.UnsupportedOperationError(worded(str(error), "protocol")) from None
            note = f"Nothing was decided. {error}"
        return await self._mesh.get(run.run_id), note

    async def _follow(
        self, run: Run, note: str = "", *, to_the_end: bool = False
    ) -> AsyncGenerator[Event, None]:
        """The task, its progress, its artifacts, and last the status that it comes to rest in.

        `to_the_end` goes on through the times that it waits for a person.
        """
        view = self._view(run)
        yield a2a.Task(
            id=run.run_id,
            context_id=view.ids["context_id"],
            status=(await view.task(note)).status
            if run.waiting
            else view.status("running", [], ""),
            metadata={"traceId": run.trace_id},
        )
        # Each stream has the whole text, but only the progress that comes after it began.
        texts, cursor, began_at = TextArtifacts(view.ids), 0, run.message.cursor
        while True:
            going = run.state in UNFINISHED
            async with aclosing(
                self._mesh.events(run.run_id, cursor=cursor, follow=going)
            ) as events:
                async for event in events:
                    cursor = event.cursor or cursor
                    for update in texts.updates(event):
                        yield update
                    if not 0 < event.cursor <= began_at and (line := progress_line(event)):
                        yield _progress(view, line, event)
            if to_the_end and run.state in ("blocked", "interrupted"):
                if run.state == "blocked" and run.message.cursor != began_at:
                    status = (await self._view(run).task(with_artifacts=False)).status
                    yield a2a.TaskStatusUpdateEvent(status=status, **view.ids)
                run = await self._next_change(run)
                continue
            if not going:
                break
            run = await self._mesh.get(run.run_id)
            if run.state == "interrupted" and not to_the_end:
                break
        for update in texts.endings() if run.state != "blocked" else ():
            yield update
        task = await self._view(run).task(note)
        for artifact in task.artifacts:
            yield a2a.TaskArtifactUpdateEvent(artifact=artifact, last_chunk=True, **view.ids)
        yield a2a.TaskStatusUpdateEvent(status=task.status, **view.ids)

    async def _next_change(self, run: Run) -> Run:
        """The mesh streams nothing of a run at rest, so it is asked, ever less often."""
        pause = _FIRST_PAUSE
        while True:
            await asyncio.sleep(pause)
            now = await self._mesh.get(run.run_id)
            if (now.message.cursor, now.state) != (run.message.cursor, run.state):
                return now
            pause = min(2 * pause, _LONGEST_PAUSE)

    async def _run(self, task_id: str) -> Run:
        try:
            return await self._mesh.get(task_id)
        except NotFound as error:
            raise errors.TaskNotFoundError(worded(str(error), "protocol")) from None

    def _view(self, run: Run) -> TaskView:
        return TaskView(self._mesh, run, self._base)


def _progress(view: TaskView, line: str, event: runs.Event) -> a2a.TaskStatusUpdateEvent:
    status = view.status("running", [a2a.Part(text=line)], uuid.uuid4().hex)
    about = {"task": event.task_id, "event": event.event, "fraction": event.fraction}
    return a2a.TaskStatusUpdateEvent(status=status, metadata=about, **view.ids)
