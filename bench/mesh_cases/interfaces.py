"""The same few things, done through each interface as its users would."""

import asyncio
import base64
import json
import os
import sys
import uuid
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import grpc
import httpx
from a2a.client import Client as A2aClient
from a2a.types import a2a_pb2 as a2a
from google.protobuf.json_format import ParseDict
from mcp import Client as McpClient

from agency._client.mesh import Mesh
from agency.v1 import orchestrator_pb2 as api
from agency.v1.orchestrator_pb2_grpc import OrchestratorServiceStub
from agency.v1.plan_pb2 import Input, Parameter, Plan, PlanTask
from agency.v1.values_pb2 import Reference
from agency.v1.workspace_pb2 import GetObjectRequest, PutObjectRequest
from agency.v1.workspace_pb2_grpc import WorkspaceServiceStub

AGENCY = str(Path(sys.executable).with_name("agency"))


class Called(NamedTuple):
    run_id: str
    output: str


class Interface(Protocol):
    async def call(self, capability: str, file: Path | None = None, **params: str) -> Called:
        """Run one agent to its end."""

    async def pursue(self, goal: str, file: Path) -> str:
        """Run a goal to its end, and give the run's id."""

    async def download(self, run_id: str) -> bytes:
        """The run's `file.txt`."""

    async def answer(self, run_id: str, request_id: str, value: str) -> None: ...


@dataclass
class Cli:
    """Commands on the home in `folder`."""

    folder: Path

    @property
    def environment(self) -> dict[str, str]:
        plain = {k: v for k, v in os.environ.items() if not k.startswith(("AGENCY_", "OTEL_"))}
        return plain | {"AGENCY_HOME": str(self.folder / "home")}

    async def start(self, *words: object) -> asyncio.subprocess.Process:
        with (self.folder / "errors.log").open("w") as errors:
            return await asyncio.create_subprocess_exec(
                *[AGENCY, *map(str, words), "--json"],
                cwd=self.folder,
                env=self.environment,
                stdout=asyncio.subprocess.PIPE,
                stderr=errors,
            )

    async def __call__(self, *words: object) -> Any:
        process = await self.start(*words)
        printed, _ = await process.communicate()
        assert process.returncode in (0, 3), printed
        return json.loads(printed)

    async def call(self, capability: str, file: Path | None = None, **params: str) -> Called:
        options = [f"--param={name}={value}" for name, value in params.items()]
        run = await self("agents", "call", capability, *options, *(["-i", file] if file else []))
        return Called(run["run_id"], run["tasks"][0]["output"])

    async def pursue(self, goal: str, file: Path | str) -> str:
        return (await self("run", goal, "-i", file))["run_id"]

    async def download(self, run_id: str) -> bytes:
        return Path(
            (await self("show", run_id, "--out", self.folder / run_id))["files"][0]
        ).read_bytes()

    async def answer(self, run_id: str, request_id: str, value: str) -> None:
        await self("answer", run_id, request_id, value)


@dataclass
class Python:
    mesh: Mesh
    folder: Path

    async def call(self, capability: str, file: Path | None = None, **params: str) -> Called:
        plan = {"tasks": [{"id": "call", "capability": capability}]}
        run = await self.mesh.run(
            plan=plan, params=params, inputs=[file] if file else [], out=self.folder / "out"
        )
        return Called(run.run_id, run.task("call").output)

    async def pursue(self, goal: str, file: Path | str) -> str:
        return (await self.mesh.run(goal, inputs=[file])).run_id

    async def download(self, run_id: str) -> bytes:
        (saved,) = await self.mesh.save(await self.mesh.get(run_id), self.folder / run_id)
        return Path(saved).read_bytes()

    async def answer(self, run_id: str, request_id: str, value: str) -> None:
        await self.mesh.answer(run_id, value, request_id)


class Grpc:
    """Only the generated stubs."""

    def __init__(self, channel: grpc.aio.Channel, headers: dict[str, str]) -> None:
        self._runs, self._objects = OrchestratorServiceStub(channel), WorkspaceServiceStub(channel)
        self._metadata = tuple(headers.items())

    async def call(self, capability: str, file: Path | None = None, **params: str) -> Called:
        request = api.StartRunRequest(
            plan=Plan(tasks=[PlanTask(id="call", capability=capability)]),
            parameters=[Parameter(name=name, text=value) for name, value in params.items()],
        )
        run = await self._finished(request, file)
        return Called(run.run_id, json.loads(run.tasks[0].output.json))

    async def pursue(self, goal: str, file: Path) -> str:
        return (await self._finished(api.StartRunRequest(goal=goal), file)).run_id

    async def _finished(self, request: api.StartRunRequest, file: Path | None) -> Any:
        request.wait = True
        if file:
            stored = await self._objects.PutObject(self._pieces(file), metadata=self._metadata)
            request.inputs.append(Input(file=stored.reference))
        return (await self._runs.StartRun(request, metadata=self._metadata)).run

    @staticmethod
    async def _pieces(file: Path) -> AsyncIterator[PutObjectRequest]:
        yield PutObjectRequest(reference=Reference(name=file.name))
        with file.open("rb") as content:
            while chunk := content.read(2**20):
                yield PutObjectRequest(chunk=chunk)

    async def download(self, run_id: str) -> bytes:
        found = await self._runs.GetRun(api.GetRunRequest(run_id=run_id), metadata=self._metadata)
        request = GetObjectRequest(object=found.run.files[0].object)
        pieces = self._objects.GetObject(request, metadata=self._metadata)
        return b"".join([piece.chunk async for piece in pieces])

    async def answer(self, run_id: str, request_id: str, value: str) -> None:
        request = api.SettleRequestRequest(run_id=run_id, request_id=request_id, answer=value)
        await self._runs.SettleRequest(request, metadata=self._metadata)


@dataclass
class Console:
    """The requests that its pages make, with 5 ms between looks at a run."""

    http: httpx.AsyncClient

    async def _ask(self, method: str, path: str, **options: Any) -> httpx.Response:
        return (await self.http.request(method, f"/api/{path}", **options)).raise_for_status()

    async def call(self, capability: str, file: Path | None = None, **params: str) -> Called:
        order = {"capability": capability, "params": list(params.items())}
        run_id = await self._finished(order, file)
        task = (await self._ask("GET", f"runs/{run_id}/task?id=call")).json()
        return Called(run_id, task["output"]["text"])

    async def pursue(self, goal: str, file: Path) -> str:
        return await self._finished({"goal": goal}, file)

    async def follow_up(self, goal: str, after: str) -> str:
        run_id = await self._finished({"goal": goal, "after": after}, None)
        await self._ask("GET", f"runs/{run_id}/turn")
        return run_id

    async def schedules(self) -> Any:
        return (await self._ask("GET", "schedules")).json()

    async def _finished(self, order: dict[str, Any], file: Path | None) -> str:
        if file:
            stored = await self._ask("POST", f"uploads?name={file.name}", content=file.read_bytes())
            order["files"] = [{"file": stored.json()}]
        run_id = (await self._ask("POST", "runs", json=order)).json()["run_id"]
        while (await self._ask("GET", f"runs/{run_id}")).json()["state"] == "running":
            await asyncio.sleep(0.005)
        return run_id

    async def download(self, run_id: str) -> bytes:
        (file,) = (await self._ask("GET", f"runs/{run_id}")).json()["files"]
        return (await self._ask("GET", f"objects/{file['object']}")).content

    async def answer(self, run_id: str, request_id: str, value: str) -> None:
        decision = {"request_id": request_id, "content_hash": None, "answer": value}
        await self._ask("POST", f"runs/{run_id}/settle", json=decision)


@dataclass
class A2a:
    client: A2aClient
    http: httpx.AsyncClient

    async def _send(
        self, content: dict[str, Any], file: Path | None = None, task_id: str = ""
    ) -> a2a.Task:
        parts = [a2a.Part(filename=file.name, raw=file.read_bytes())] if file else []
        message = a2a.Message(
            message_id=uuid.uuid4().hex,
            task_id=task_id,
            role=a2a.ROLE_USER,
            parts=[ParseDict(content, a2a.Part()), *parts],
        )
        request = a2a.SendMessageRequest(message=message)
        (reply,) = [each async for each in self.client.send_message(request)]
        return reply.task

    async def call(self, capability: str, file: Path | None = None, **params: str) -> Called:
        task = await self._send({"data": {"capability": capability, "params": params}}, file)
        return Called(task.id, task.artifacts[0].parts[0].text)

    async def pursue(self, goal: str, file: Path) -> str:
        return (await self._send({"text": goal}, file)).id

    async def download(self, run_id: str) -> bytes:
        part = (await self.client.get_task(a2a.GetTaskRequest(id=run_id))).artifacts[-1].parts[0]
        return part.raw or (await self.http.get(part.url)).content

    async def answer(self, run_id: str, request_id: str, value: str) -> None:
        await self._send({"data": {"request_id": request_id, "answer": value}}, task_id=run_id)


@dataclass
class Mcp:
    client: McpClient

    async def _use(self, tool: str, **arguments: Any) -> Any:
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result
        return result.structured_content

    @staticmethod
    def _inputs(file: Path | None) -> list[dict[str, str]]:
        return [
            {"filename": each.name, "base64": base64.b64encode(each.read_bytes()).decode()}
            for each in filter(None, [file])
        ]

    async def call(self, capability: str, file: Path | None = None, **params: str) -> Called:
        run = await self._use(
            "call_capability", capability=capability, params=params, inputs=self._inputs(file)
        )
        return Called(run["run_id"], run["outputs"]["call"])

    async def pursue(self, goal: str, file: Path) -> str:
        return (await self._use("run_goal", goal=goal, inputs=self._inputs(file)))["run_id"]

    async def download(self, run_id: str) -> bytes:
        pages, offset = [], 0
        while offset is not None:
            page = await self._use("read_file", run_id=run_id, name="file.txt", offset=offset)
            pages.append(page["text"])
            offset = page["next_offset"]
        return "".join(pages).encode()

    async def answer(self, run_id: str, request_id: str, value: str) -> None:
        await self._use("answer", run_id=run_id, request_id=request_id, answer=value)
