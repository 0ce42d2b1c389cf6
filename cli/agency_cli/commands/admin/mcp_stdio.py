"""`mcp`: the mesh as an MCP server on standard input and output."""

import os
import signal
from typing import TextIO

from agency import extras
from agency._client.mesh import connect
from agency.settings import settings_path
from agency_cli.arguments import agent_files
from agency_cli.display import output
from agency_cli.display.output import ExitStatus
from agency_cli.options import carry_out
from agency_cli.saved_launch import Launch


def mcp(agents: list[str]) -> int:
    # Taken before `carry_out` sends whatever agents print to standard error.
    wire = os.fdopen(os.dup(1), "w", encoding="utf-8")
    # A thread waits on standard input, so unwinding would hang. The journal has every run.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return carry_out(_serve(agents, wire))


async def _serve(agents: list[str], wire: TextIO) -> int:
    with extras.needs("gateway"):
        from agency_services.gateway.mcp.server import serve_stdio
    files, settings = agent_files(agents), settings_path()
    # With this, `agency approve RUN` in a terminal finds the same agents and settings.
    launch = Launch(agents=list(map(str, files)), settings=str(settings) if settings else None)
    if os.isatty(0):
        output.note("This speaks MCP. Give the command to an assistant; Ctrl-D stops it.")
    async with connect(agents=files) as mesh:
        await serve_stdio(mesh, wire, launch.client_data())
    return ExitStatus.DONE
