import sys
from pathlib import Path

from agency import McpServer, ModelAgent
from agency.testing import FakeModel, ToolCall, run_agent
from tests.models.files import PNG

SERVER = f"""
import base64, os
from mcp import types
from mcp.server.mcpserver import MCPServer

server = MCPServer("notes")

@server.tool()
def find() -> types.CallToolResult:
    said = f"in {{os.environ['FOLDER']}} with {{os.environ['API_KEY']}}"
    note = types.TextResourceContents(uri="notes://1", text="Buy tea.")
    return types.CallToolResult(
        content=[
            types.TextContent(text=said),
            types.EmbeddedResource(resource=note),
            types.ResourceLink(uri="notes://2", name="second note"),
            types.ImageContent(data=base64.b64encode({PNG!r}).decode(), mime_type="image/png"),
        ],
        structured_content={{"matches": 4711}},
    )

server.run()
"""


async def test_two_servers_share_a_tools_name_and_all_of_a_result_is_shown_but_secrets():
    Path("notes.py").write_text(SERVER)
    command = [sys.executable, "notes.py"]
    servers = [
        McpServer(
            name, command, read_only=True, env={"FOLDER": f"/srv/{name}", "API_KEY": "hunter22"}
        )
        for name in ("home", "work")
    ]
    model = FakeModel([ToolCall("work_find"), "done"])
    await run_agent(ModelAgent("seek", prompt="Seek.", tools=servers), model=model, text="tea")
    assert '"home_find"' in model.prompts[0]
    for part in "in /srv/work with ***", "Buy tea.", "notes://2", "4711", "[image/png: image.png]":
        assert part in model.prompts[1]
