"""What A2A and MCP share: another program hands over a goal, follows its run and reads it."""

import json
import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from agency import payloads
from agency._client.mesh import Mesh
from agency._client.runs import Event, Run
from agency.errors import Refused
from agency.v1.plan_pb2 import Input, Plan, PlanTask
from agency.v1.spec_pb2 import AgentSpec
from agency.v1.token_pb2 import Principal, WhoAmIRequest
from agency.v1.values_pb2 import Value
from agency_services.shared.plan_checker import catalog_of

UNFINISHED = ("running", "interrupted")
_CONNECTION = re.compile(r"@[\w.-]+")
_TOLD = ("attempt_started", "attempt_failed", "task_done", "task_failed", "task_skipped")


class Shape(BaseModel):
    """A misspelt key is refused, since ignoring it would run something else."""

    model_config = ConfigDict(extra="forbid")


Given = TypeVar("Given", bound=Shape)


def checked(shape: type[Given], given: object) -> Given:
    try:
        return shape.model_validate(given)
    except ValidationError as error:
        problem, keys = payloads.describe_invalid(error), ", ".join(shape.model_fields)
        raise Refused(f"{payloads.excerpt(problem, 1000)}. The keys are: {keys}.") from None


class DelegatedGoal(Shape):
    params: dict[str, Any] = Field({}, description="Parameters by name, such as period or to.")
    timezone: str = Field("", description="The IANA time zone of relative dates.")
    dry_run: bool = Field(False, description="Walk the plan with no models and no effects.")
    after: str = Field("", description="For a follow-up: the id of the run before it, or last.")

    async def start(
        self,
        mesh: Mesh,
        goal: str,
        capability: str,
        inputs: Sequence[tuple[str, Any]],
        request_id: str,
        client_data: bytes,
    ) -> Run:
        """A string among `inputs` is read as a path or URL, so a remote caller's may not be one."""
        if not (capability or goal.strip()):
            raise Refused('Say what to do, such as "summarise monthly sales".')
        return await mesh.start(
            goal,
            plan=Plan(tasks=[PlanTask(id="call", capability=capability)]) if capability else None,
            inputs=inputs,
            params=sorted(self.params.items()),  # a repeat must match in whatever order it comes
            timezone=self.timezone,
            dry_run=self.dry_run,
            after=self.after or None,
            request_id=request_id,
            client_data=client_data,
        )


def connection_input(source: str) -> Input:
    """The only source that a remote caller may name."""
    if not _CONNECTION.fullmatch(source):
        raise Refused(
            "No URL is fetched for a caller, and over HTTP no path is read. "
            "Send the file's content, or name a configured connection as @NAME."
        )
    return Input(database=source)


async def identity(mesh: Mesh) -> Principal:
    connection = mesh.connection
    return (await connection.call(connection.tokens.WhoAmI, WhoAmIRequest())).principal


async def capabilities(mesh: Mesh) -> dict[str, AgentSpec]:
    """One live agent for each capability."""
    catalog = catalog_of(spec for replica in await mesh.replicas() for spec in replica.agents)
    return {name: catalog[name][0] for name in sorted(catalog)}


async def progress(mesh: Mesh, run: Run) -> AsyncGenerator[tuple[str, Event], None]:
    """A line for each step after `run` was read, until it ends or waits for a person."""
    if run.state in UNFINISHED:
        async with aclosing(mesh.events(run.run_id, cursor=run.message.cursor)) as events:
            async for event in events:
                if line := progress_line(event):
                    yield line, event


def progress_line(event: Event) -> str:
    told = event.task_id and (event.event in _TOLD or not event.cursor)
    return f"{event.task_id}: {payloads.excerpt(event.message, 300)}" if told else ""


async def output_of(mesh: Mesh, run: Run, task_id: str) -> Value:
    task = run.task(task_id)
    if task.state != "done":
        raise Refused(f'Task "{task_id}" is {task.state}, so it has no output. Read the run.')
    if task.message.HasField("output") or not task.message.HasField("items"):
        return task.message.output
    whole = Value()
    whole.list.SetInParent()
    whole.list.items.extend(item.message.output for item in await mesh.items(run.run_id, task_id))
    return whole


async def json_within(mesh: Mesh, run: Run, value: Value, most: int) -> bytes | None:
    """A value's JSON, or None if it has more than `most` bytes."""
    if _least_size(value) > most:
        return None
    data = await mesh.workspace(run).resolve(value)
    return data if len(data) <= most else None


def _least_size(value: Value) -> int:
    if value.HasField("list"):
        return sum(map(_least_size, value.list.items))
    return len(value.json) if value.stored.path else len(value.json) + value.stored.document.size


def for_a_person(data: bytes) -> str:
    """JSON in which no character is invisible or reorders its neighbours."""
    text = json.dumps(payloads.loads(data), ensure_ascii=False, indent=2)
    return "".join(c if c.isprintable() or c == "\n" else json.dumps(c)[1:-1] for c in text)
