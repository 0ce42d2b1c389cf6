"""`McpServer`: another program's tools, for a model agent."""

import base64
import mimetypes
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from agency import extras, payloads
from agency._agents.failures import describe_failure
from agency._agents.threads import in_thread
from agency._agents.tools import Tool
from agency._contracts.references import File
from agency._models.calling.messages import ToolOffer
from agency.errors import Refused, TaskError, suggest
from agency.redaction import masked, without_secrets

_SECRET = re.compile("key|token|secret|pass|auth|cookie|credential", re.IGNORECASE)


class _WithFiles(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    result: Any
    files: list[File]


_Result = Annotated[_WithFiles | JsonValue, Field(union_mode="left_to_right")]


@dataclass(frozen=True)
class McpServer:
    """A server that is started with `command` for each attempt, or that answers at `url`.

    Its tools count as having effects, unless `read_only` names them or is True. What a server says
    about itself is not trusted. `tools` limits which are offered.
    """

    name: str
    command: str | Sequence[str] = ()
    url: str = ""
    tools: Collection[str] | None = None
    read_only: bool | Collection[str] = False
    approval: bool = True
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    folder: Path | None = None

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.url):
            raise Refused(f"The MCP server {self.name} needs either a command or a url. Give one.")
        if isinstance(self.tools, str) or isinstance(self.read_only, str):
            raise Refused(f"The MCP server {self.name} takes its tools' names as a list.")

    def gates(self, client: Any = None) -> list[Tool[..., Any]]:
        """The tools that stand in the spec for all of the server's: one reads, one has effects."""

        async def call(tool: str, arguments: dict[str, Any]) -> _Result:
            try:
                result = await client.call_tool(tool, arguments)
            except Exception as error:
                raise TaskError(self._masked(describe_failure(error).message)) from None
            value = payloads.loads(self._masked(payloads.dumps(_value_of(result)).decode()))
            if result.is_error:
                said = value if isinstance(value, str) else payloads.dumps(value).decode()
                raise TaskError(f"{tool} failed: {said}")
            files = [file for part in result.content if (file := _file_of(part))]
            return _WithFiles(result=value, files=files) if files else value

        about = f"Calls a tool of the MCP server {self.name}."
        reads = Tool(call, name=f"{self.name}.read", description=about)
        changes = Tool(
            call, name=self.name, description=about, effects=True, approval=self.approval
        )
        return [reads] if self.read_only is True else [reads, changes]

    async def connect(self, stack: AsyncExitStack) -> list[tuple[ToolOffer, str, Tool[..., Any]]]:
        """Each tool as the model sees it, its name on the server, and the gate to call it by."""
        with extras.needs("models"):
            mcp = await in_thread(lambda: import_module("mcp"))
        try:
            client = await stack.enter_async_context(mcp.Client(await self._transport(stack)))
            page = await client.list_tools()
            listed = list(page.tools)
            while page.next_cursor:
                page = await client.list_tools(cursor=page.next_cursor)
                listed += page.tools
        except Exception as error:
            cause = self._masked(describe_failure(error).message)
            raise TaskError(
                f"The MCP server {self.name} does not answer: {cause}. Check its command or url.",
                nothing_happened=True,
            ) from None
        names = [tool.name for tool in listed]
        reading = names if self.read_only is True else self.read_only or ()
        for name in {*(self.tools or ()), *reading} - {*names}:
            raise Refused(f'The MCP server {self.name} has no "{name}". {suggest(name, names)}')
        gates = self.gates(client)
        return [
            (
                ToolOffer(
                    re.sub(r"[^\w-]", "_", tool.name), tool.description or "", tool.input_schema
                ),
                tool.name,
                gates[0 if tool.name in reading else 1],
            )
            for tool in listed
            if self.tools is None or tool.name in self.tools
        ]

    def _masked(self, text: str) -> str:
        """Other settings, such as a folder, may rightly stand in a result."""
        given = [*self.env.items(), *self.headers.items()]
        secrets = [v for name, v in given if _SECRET.search(name) or without_secrets(v) != v]
        return masked(text, [*secrets, *(each.removeprefix("Bearer ") for each in secrets)])

    async def _transport(self, stack: AsyncExitStack) -> Any:
        import httpx2
        from mcp import StdioServerParameters
        from mcp.client.streamable_http import streamable_http_client

        if self.url:
            http = httpx2.AsyncClient(headers=dict(self.headers), timeout=None)
            return streamable_http_client(
                self.url, http_client=await stack.enter_async_context(http)
            )
        program, *arguments = (
            shlex.split(self.command) if isinstance(self.command, str) else self.command
        )
        return StdioServerParameters(
            command=program, args=arguments, env=dict(self.env), cwd=self.folder
        )


def _value_of(result: Any) -> Any:
    """All of a result but its binary parts. Text that repeats its structured content goes."""
    texts = [part.text for part in result.content if part.type == "text"]
    resources = [
        {"uri": str(part.resource.uri), "text": part.resource.text}
        for part in result.content
        if part.type == "resource" and hasattr(part.resource, "text")
    ]
    fields = {"uri", "name", "title", "description", "mime_type"}
    links = [
        part.model_dump(mode="json", include=fields, exclude_none=True)
        for part in result.content
        if part.type == "resource_link"
    ]
    text, data = "\n".join(texts), result.structured_content
    if data == {"result": text}:  # how servers wrap a plain text
        data = None
    with suppress(ValueError):
        if data is not None and data in (payloads.loads(text), {"result": payloads.loads(text)}):
            text = ""
    found = {"text": text, "data": data, "resources": resources, "links": links}
    found = {name: part for name, part in found.items() if part not in ("", None, [])}
    return found if resources or links or len(found) > 1 else next(iter(found.values()), None)


def _file_of(part: Any) -> File | None:
    content = part.resource if part.type == "resource" else part
    if not (encoded := getattr(content, "blob", None) or getattr(content, "data", None)):
        return None
    name = str(getattr(content, "uri", "")).rpartition("/")[2]
    name = name or f"{part.type}{mimetypes.guess_extension(content.mime_type or '') or ''}"
    return File.from_bytes(name, base64.b64decode(encoded))
