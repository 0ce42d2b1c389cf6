"""The tools. A class's fields are the arguments, and its docstring is what the model reads."""

import asyncio
import base64
from contextlib import aclosing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar

from mcp import types
from mcp.server.context import ServerRequestContext
from pydantic import Field

from agency import payloads
from agency._client.mesh import Mesh
from agency._client.runs import Run
from agency._contracts import limits
from agency._contracts.references import File
from agency.errors import NotAllowed, NotFound, Refused, suggest
from agency_services.gateway import delegation
from agency_services.gateway.delegation import DelegatedGoal, Shape
from agency_services.gateway.mcp import consent
from agency_services.gateway.mcp.pages import page
from agency_services.gateway.mcp.results import FOR_PEOPLE, listed, result, summary

Result = types.CallToolResult | types.InputRequiredResult
# Many clients give up on a call after a minute.
Wait = Annotated[
    float, Field(default=45, ge=0, le=3600, description="The run goes on after this time.")
]
Offset = Annotated[int, Field(default=0, ge=0, description="`next_offset` of the page before.")]

_READ_BYTES = 16 * limits.MB
_LISTING_BYTES = 32 * limits.KB


@dataclass(frozen=True)
class Call:
    """`local` says that this process is the user's own, and so are its files."""

    mesh: Mesh
    local: bool
    client_data: bytes
    context: ServerRequestContext[Any, Any]
    responses: types.InputResponses | None

    async def follow(self, run: Run, seconds: float) -> types.CallToolResult:
        told = 0
        with suppress(TimeoutError):
            async with (
                asyncio.timeout(seconds),
                aclosing(delegation.progress(self.mesh, run)) as it,
            ):
                async for line, _ in it:
                    told += 1
                    await self.context.session.report_progress(told, None, line)
        run = await self.mesh.get(run.run_id)
        return result(await summary(self.mesh, run), failed=run.state == "failed")


class McpTool(Shape):
    reads_only: ClassVar[bool] = False

    async def use(self, call: Call) -> Result:
        raise NotImplementedError


class Source(Shape):
    """One input: a `source`, or a `filename` with `text` or `base64`."""

    source: str = Field(
        "",
        description="@NAME of a configured connection. A server on the user's own machine (stdio) "
        "also takes a file's absolute path.",
    )
    filename: str = Field("", description="Its ending tells the type, as in sales.csv.")
    text: str | None = None
    base64: str | None = None
    name: str = Field("", description="Which input it is. Needed only if the plan has several.")

    def given(self, local: bool) -> Any:
        contents = [content for content in (self.text, self.base64) if content is not None]
        if self.source and not contents:
            # A model chose it, and what it has read may have told it to: so no URL, even here.
            is_path = local and "://" not in self.source
            return self.source if is_path else delegation.connection_input(self.source)
        if self.source or len(contents) != 1 or not self.filename:
            raise Refused("Give an input either a source, or a filename with text or base64.")
        try:
            if self.text is not None:
                return File.from_bytes(self.filename, self.text)
            data = base64.b64decode("".join(contents[0].split()), validate=True)
            return File.from_bytes(self.filename, data)
        except ValueError:
            name = payloads.excerpt(self.filename)
            raise Refused(f"The content of {name} is not valid. Encode it again.") from None


class _Start(McpTool, DelegatedGoal):
    inputs: list[Source] = Field([], description="The files and databases that it is about.")
    request_id: str = Field("", description="Repeated, it returns the existing run.")
    wait_seconds: Wait

    async def _start(self, call: Call, goal: str, capability: str) -> Result:
        inputs = [(each.name, each.given(call.local)) for each in self.inputs]
        mesh, kept = call.mesh, call.client_data
        run = await self.start(mesh, goal, capability, inputs, self.request_id, kept)
        return await call.follow(run, self.wait_seconds)


class RunGoal(_Start):
    """Have the agents plan and carry out a goal, or answer a question about the inputs' data.

    Returns the run, with its checked outputs. With `after`, the goal is a follow-up.
    """

    goal: str = Field(description="What the user wants, in plain words.")

    async def use(self, call: Call) -> Result:
        return await self._start(call, self.goal, "")


class CallCapability(_Start):
    """Run one agent alone. Its arguments go in `params`, and files in `inputs`."""

    capability: str = Field(min_length=1, description="As list_agents gives it.")

    async def use(self, call: Call) -> Result:
        return await self._start(call, "", self.capability)


class ListAgents(McpTool):
    """List the live capabilities with example goals, or give one's input and output schemas."""

    reads_only = True
    capability: str = ""

    async def use(self, call: Call) -> Result:
        live = await delegation.capabilities(call.mesh)
        if self.capability and self.capability not in live:
            raise NotFound(f"No live agent has that capability. {suggest(self.capability, live)}")
        agents: list[dict[str, Any]] = [
            {"capability": name, "description": payloads.excerpt(spec.description, 300)}
            | listed("examples", spec.examples[:3], 600)
            | ({"needs_approval": True} if spec.approval else {})
            | ({"unready": payloads.excerpt(spec.unready)} if spec.unready else {})
            for name, spec in live.items()
            if self.capability in ("", name)
        ]
        if not self.capability:
            return result(listed("agents", agents, _LISTING_BYTES))
        for name in "input_schema", "output_schema":
            schema = getattr(live[self.capability], name) or b"{}"
            fits = len(schema) <= _LISTING_BYTES // 2
            agents[0] |= {name: payloads.loads(schema)} if fits else {f"{name}_left_out": True}
        return result(agents[0])


class ListRuns(McpTool):
    """List the 20 newest runs."""

    reads_only = True
    search: str = Field("", description="Only goals or ids with this text.")

    async def use(self, call: Call) -> Result:
        runs = [
            {"run_id": run.run_id, "state": run.state, "goal": payloads.excerpt(run.goal)}
            for run in await call.mesh.runs(limit=20, search=self.search)
        ]
        return result({"runs": runs})


class _OnRun(McpTool):
    run_id: str


class ReadRun(_OnRun):
    """A run as it stands: its state, outputs, files and what it waits for."""

    reads_only = True

    async def use(self, call: Call) -> Result:
        return result(await summary(call.mesh, await call.mesh.get(self.run_id)))


class WaitForRun(_OnRun):
    """Wait until a run ends or needs a person. An interrupted run goes on where it stopped."""

    wait_seconds: Wait

    async def use(self, call: Call) -> Result:
        run = await call.mesh.get(self.run_id)
        if run.state == "interrupted":
            run = await call.mesh.resume(run.run_id)
        return await call.follow(run, self.wait_seconds)


class ReadOutput(_OnRun):
    """A finished task's whole output as JSON text, a page at a time."""

    reads_only = True
    task_id: str
    offset: Offset

    async def use(self, call: Call) -> Result:
        run = await call.mesh.get(self.run_id)
        value = await delegation.output_of(call.mesh, run, self.task_id)

        async def load() -> str:
            if (data := await delegation.json_within(call.mesh, run, value, _READ_BYTES)) is None:
                raise Refused(f"That output is past 16 MB. Use `agency show {run.run_id} TASK`.")
            return data.decode()

        return await page(run.message.submitter, value.SerializeToString(), load, self.offset)


class ReadFile(_OnRun):
    """The text of one of a run's files, a page at a time. Prefer report.md to report.html."""

    reads_only = True
    name: str
    offset: Offset

    async def use(self, call: Call) -> Result:
        run = await call.mesh.get(self.run_id)
        files = {file.name: file for file in run.message.files}
        if self.name not in files:
            raise NotFound(f"The run has no such file. {suggest(self.name, files)}")
        file = files[self.name]

        async def load() -> str:
            if file.size <= _READ_BYTES:
                data = await call.mesh.workspace(run).read(file.object)
                with suppress(Refused):
                    return await asyncio.to_thread(payloads.decode_text, data, self.name)
            save = "save_files" if call.local else f"`agency show {run.run_id} --out DIR`"
            raise Refused(f"{self.name} is not text, or is past 16 MB. Get it with {save}.")

        return await page(run.message.submitter, file.object.encode(), load, self.offset)


class SaveFiles(_OnRun):
    """Save a run's files in a folder of the user's. Only an earlier run's files are replaced."""

    folder: str = Field(min_length=1, description="An absolute path.")

    async def use(self, call: Call) -> Result:
        notes: list[str] = []
        run = await call.mesh.get(self.run_id)
        saved = await call.mesh.save(run, self.folder, notify=notes.append)
        paths = [str(Path(path).absolute()) for path in saved]
        return result(listed("files", paths) | listed("notes", notes))


class Answer(_OnRun):
    """Answer a run's question, and wait for the run. It cannot approve: use ask_user for that."""

    request_id: str = Field(min_length=1)
    answer: str = Field(description="One of the request's options, or any text if it has none.")
    wait_seconds: Wait

    async def use(self, call: Call) -> Result:
        run = await call.mesh.get(self.run_id)
        if consent.open_request(run, self.request_id).kind in FOR_PEOPLE:
            raise NotAllowed("Only the user can decide this request. Call ask_user.")
        run = await call.mesh.answer(run.run_id, self.answer, self.request_id)
        return await call.follow(run, self.wait_seconds)


class AskUser(_OnRun):
    """Show the user what a run waits for, such as an approval, and go on as they decide."""

    request_id: str = Field("", description="By default the first that waits.")
    wait_seconds: Wait

    async def use(self, call: Call) -> Result:
        run = await call.mesh.get(self.run_id)
        request = consent.open_request(run, self.request_id)
        try:
            asking = await consent.ask(call.mesh, run, request, call.context, call.responses)
        except consent.Undecided as reason:
            now = await call.mesh.get(run.run_id)
            return result(await summary(call.mesh, now) | {"next": str(reason)})
        return asking or await call.follow(await call.mesh.get(run.run_id), self.wait_seconds)


class CancelRun(_OnRun):
    """Stop a run. Finished tasks are kept."""

    async def use(self, call: Call) -> Result:
        return result(await summary(call.mesh, await call.mesh.cancel(self.run_id)))


REMOTE: dict[str, type[McpTool]] = {
    "run_goal": RunGoal,
    "call_capability": CallCapability,
    "list_agents": ListAgents,
    "list_runs": ListRuns,
    "read_run": ReadRun,
    "wait_for_run": WaitForRun,
    "read_output": ReadOutput,
    "read_file": ReadFile,
    "answer": Answer,
    "ask_user": AskUser,
    "cancel_run": CancelRun,
}
LOCAL = REMOTE | {"save_files": SaveFiles}
