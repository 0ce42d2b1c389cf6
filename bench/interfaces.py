"""The time of a one-task run through the Python client, A2A and MCP, against one `agency up`.

python bench/interfaces.py [--runs 100]
"""

import argparse
import asyncio
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path

import httpx
import httpx2
from a2a.client import Client as A2aClient
from a2a.client import ClientConfig, create_client
from a2a.types import a2a_pb2 as a2a
from google.protobuf.json_format import ParseDict
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

import agency
from agency.client import Mesh

TEAM = '''
from agency import agent

@agent
async def double(number: int) -> int:
    """Double a number."""
    return 2 * number
'''
WARM_UP = 5
Double = Callable[[int], Awaitable[object]]


async def by_python(mesh: Mesh, number: int) -> object:
    plan = {"tasks": [{"id": "call", "capability": "double"}]}
    return (await mesh.run(plan=plan, params={"number": number})).task("call").output


async def by_a2a(client: A2aClient, number: int) -> object:
    part = ParseDict({"data": {"capability": "double", "params": {"number": number}}}, a2a.Part())
    message = a2a.Message(message_id=uuid.uuid4().hex, role=a2a.ROLE_USER, parts=[part])
    (reply,) = [each async for each in client.send_message(a2a.SendMessageRequest(message=message))]
    return reply.task.artifacts[0].parts[0].data.number_value


async def by_mcp(client: Client, number: int) -> object:
    order = {"capability": "double", "params": {"number": number}}
    return (await client.call_tool("call_capability", order)).structured_content["outputs"]["call"]


async def clients(stack: AsyncExitStack, home: Path, url: str) -> dict[str, Double]:
    enter = stack.enter_async_context
    headers = {"authorization": f"Bearer {(home / 'token').read_text().strip()}"}
    http = await enter(httpx.AsyncClient(headers=headers, timeout=60))
    http2 = await enter(httpx2.AsyncClient(headers=headers, timeout=60))
    peer = await create_client(url, ClientConfig(streaming=False, httpx_client=http))
    stdio = StdioServerParameters(
        command=sys.executable, args=["-m", "agency_cli", "mcp"], env={"AGENCY_HOME": str(home)}
    )
    remote = streamable_http_client(f"{url}/mcp", http_client=http2)
    return {
        "python": partial(by_python, await enter(agency.connect(home=home))),
        "a2a": partial(by_a2a, peer),
        "mcp http": partial(by_mcp, await enter(Client(remote))),
        "mcp stdio": partial(by_mcp, await enter(Client(stdio))),
    }


async def measure(home: Path, url: str, runs: int) -> None:
    async with AsyncExitStack() as stack:
        ways = await clients(stack, home, url)
        times: dict[str, list[float]] = {name: [] for name in ways}
        # They take turns, so that other load on the machine falls on all alike.
        for number in range(WARM_UP + runs):
            for name, double in ways.items():
                began = time.perf_counter()
                output = await double(number)
                times[name].append(1000 * (time.perf_counter() - began))
                assert output == 2 * number, (name, output)
    for name, taken in times.items():
        cuts = statistics.quantiles(taken[WARM_UP:], n=20)
        figures = {"median_ms": round(cuts[9], 1), "p95_ms": round(cuts[18], 1)}
        print(json.dumps({"interface": name, "runs": runs} | figures))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as folder:
        home, team = Path(folder, "home"), Path(folder, "team.py")
        team.write_text(TEAM)
        command = [sys.executable, "-m", "agency_cli", "up", "--json", "--agents", str(team)]
        with subprocess.Popen(
            [*command, "--console", "127.0.0.1:0"],
            env=os.environ | {"AGENCY_HOME": str(home), "AGENCY_LOG": "error"},
            stdout=subprocess.PIPE,
        ) as up:
            try:
                assert up.stdout
                url = json.loads(up.stdout.readline())["console"].partition("/#")[0]
                asyncio.run(measure(home, url, runs))
            finally:
                up.terminate()


if __name__ == "__main__":
    main()
