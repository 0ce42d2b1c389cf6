"""One `agency up`, with a scripted model, the Go agent and a client for each interface."""

import asyncio
import json
import re
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import grpc
import httpx
import httpx2
from a2a.client import ClientConfig, create_client
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

import agency
from agency._client.home import Home
from agency._client.mesh import Mesh
from mesh_cases.interfaces import AGENCY, A2a, Cli, Console, Grpc, Interface, Mcp, Python

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT))

from tests.models.server import Received, ScriptedServer, rated  # noqa: E402

TEAM = Path(__file__).with_name("team.py")
GO_AGENT = ROOT / "examples/go/bin/agent"


@dataclass
class Stage:
    folder: Path
    mesh: Mesh
    cli: Cli
    interfaces: dict[str, Interface]


@asynccontextmanager
async def announced(process: asyncio.subprocess.Process) -> AsyncIterator[bytes]:
    """Gives the first line that a server prints, and stops it after the block."""
    try:
        assert process.stdout
        yield await process.stdout.readline()
    finally:
        process.terminate()
        await process.wait()


def _read_number(request: Received) -> object:
    return rated({"number": int(re.findall(r"word (\d+)", request.last)[0])}, "text")


@asynccontextmanager
async def staged(folder: Path, connections: dict[str, str]) -> AsyncIterator[Stage]:
    async with AsyncExitStack() as stack:
        enter, cli, home = stack.enter_async_context, Cli(folder), folder / "home"
        model = stack.enter_context(ScriptedServer(_read_number))
        settings = {
            "models": {"servers": {"scripted": {"url": model.url}}},
            "connections": connections,
        }
        (folder / "agency.yaml").write_text(json.dumps(settings))
        up = await cli.start("up", "--agents", TEAM, "--console", "127.0.0.1:0")
        said, token = json.loads(await enter(announced(up))), Home(home).token()
        if GO_AGENT.exists():
            joined = {"AGENCY_SERVER": said["address"], "AGENCY_TOKEN": token}
            go = await asyncio.create_subprocess_exec(
                GO_AGENT, env=joined, stdout=asyncio.subprocess.PIPE
            )
            await enter(announced(go))
        url, headers = said["console"].partition("/#")[0], {"authorization": f"Bearer {token}"}
        http = await enter(httpx.AsyncClient(base_url=url, headers=headers, timeout=60))
        mcp_http = await enter(httpx2.AsyncClient(headers=headers, timeout=60))
        remote = streamable_http_client(f"{url}/mcp", http_client=mcp_http)
        stdio = StdioServerParameters(command=AGENCY, args=["mcp"], env=cli.environment)
        peer = await create_client(url, ClientConfig(streaming=False, httpx_client=http))
        mesh = await enter(agency.connect(home=home))
        interfaces: dict[str, Interface] = {
            "CLI": cli,
            "Python": Python(mesh, folder),
            "gRPC": Grpc(await enter(grpc.aio.insecure_channel(said["address"])), headers),
            "Console": Console(http),
            "A2A": A2a(peer, http),
            "MCP": Mcp(await enter(Client(remote))),
            "MCP stdio": Mcp(await enter(Client(stdio))),
        }
        yield Stage(folder, mesh, cli, interfaces)
