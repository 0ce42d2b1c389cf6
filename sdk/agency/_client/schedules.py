"""`mesh.schedules`: runs on a timetable."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from agency import payloads
from agency._client.inputs import named_sources
from agency._client.runs import Run, timestamp
from agency._contracts.references import File
from agency._rpc.connection import Connection
from agency.errors import Refused
from agency.redaction import URL_SCHEME, without_credentials
from agency.v1 import schedule_pb2 as api
from agency.v1.orchestrator_pb2 import StartRunRequest
from agency.v1.schedule_pb2_grpc import ScheduleServiceStub

_PATIENCE = 2
_STREAMS = ("/dev/", "/proc/")


class Schedule:
    """`next_at` is None while it is paused. `dormant` says that no mesh is up to run it."""

    def __init__(self, message: api.Schedule, dormant: bool = False) -> None:
        definition = message.definition
        self.message, self.dormant = message, dormant
        self.name, self.cron, self.goal = definition.name, definition.cron, definition.start.goal
        self.timezone, self.submitter = definition.start.options.timezone, message.submitter
        self.paused = not message.HasField("next_at_ms")
        self.next_at = None if self.paused else timestamp(message.next_at_ms)
        self.last_run = Run(message.last_run) if message.HasField("last_run") else None
        self.problem = message.problem or None

    def to_dict(self) -> dict[str, Any]:
        names = "name cron timezone goal submitter paused next_at problem dormant"
        last = self.last_run and {"run_id": self.last_run.run_id, "state": self.last_run.state}
        return {name: getattr(self, name) for name in names.split()} | {"last_run": last}


class Schedules:
    """An admin names another's schedule with `submitter`."""

    def __init__(
        self, connection: Connection, request_for: Callable[[str, Any], Awaitable[StartRunRequest]]
    ) -> None:
        self._connection, self._request_for = connection, request_for
        self._api = ScheduleServiceStub(connection.channel)

    async def add(self, name: str, cron: str, goal: str = "", **submission: Any) -> Schedule:
        """It takes what `Mesh.run` takes. `timezone` is that of `cron` too."""
        if submission.get("request_id"):
            raise Refused("Each tick has a request id of its own. Drop request_id.")
        definition, others = api.ScheduleDefinition(name=name, cron=" ".join(cron.split())), []
        for input_name, source in named_sources(submission.get("inputs")):
            if path := _path_of(source):
                content = await asyncio.to_thread(_file_at, path)
                definition.files.add(name=input_name, path=str(path), object=content.object)
            else:
                others.append((input_name, source))
        definition.start.CopyFrom(await self._request_for(goal, submission | {"inputs": others}))
        definition.start.ClearField("request_id")
        added = await self._call(
            self._api.AddSchedule, api.AddScheduleRequest(definition=definition)
        )
        return Schedule(added.schedule, added.dormant)

    async def list(self) -> list[Schedule]:
        listed = await self._call(self._api.ListSchedules, api.ListSchedulesRequest())
        return [Schedule(schedule, listed.dormant) for schedule in listed.schedules]

    async def pause(self, name: str, *, submitter: str = "") -> Schedule:
        request = api.PauseScheduleRequest(name=name, submitter=submitter)
        return self._changed(await self._call(self._api.PauseSchedule, request))

    async def resume(self, name: str, *, submitter: str = "") -> Schedule:
        """Ticks that passed during the pause never run."""
        request = api.PauseScheduleRequest(name=name, submitter=submitter, resume=True)
        return self._changed(await self._call(self._api.PauseSchedule, request))

    async def remove(self, name: str, *, submitter: str = "") -> Schedule:
        request = api.RemoveScheduleRequest(name=name, submitter=submitter)
        return self._changed(await self._connection.call(self._api.RemoveSchedule, request))

    def _changed(self, response: Any) -> Schedule:
        return Schedule(response.schedule, dormant=self._connection.hosted)

    async def _call(self, method: Any, request: Any) -> Any:
        return await self._connection.call(method, request, patience=_PATIENCE)


def _path_of(source: object) -> Path | None:
    """None for a source that is no file: a database, or a plain value."""
    if isinstance(source, str):
        if url := URL_SCHEME.match(source):
            if url[1].lower() in ("http", "https", "file"):
                raise Refused(
                    f"The mesh fetches no URL, so it could not read "
                    f"{payloads.excerpt(without_credentials(source))} anew for each run. "
                    "Give a path or a database."
                )
            return None
        if source.startswith("@") and not os.path.lexists(source):
            return None
    return Path(source).expanduser().absolute() if isinstance(source, str | Path) else None


def _file_at(path: Path) -> File:
    if str(path).startswith(_STREAMS) or not path.is_file():
        raise Refused(f"{path} is not a file that each run could read anew. Give the path of one.")
    try:
        return File.from_path(path)
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}. Check the file.") from None
