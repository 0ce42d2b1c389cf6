"""A model gets a file's content, or the task fails: it never answers about a file unseen."""

import json
from pathlib import Path

import pytest

from agency import File, ModelAgent, tool
from agency.testing import run_team
from tests.models.files import PNG, pdf, picture
from tests.models.server import Status, ToolCall, rated

BILL = pdf("Total due: 4711 EUR for the tea")


async def read(name, content, tools=()):
    Path(name).write_bytes(content)
    agent = ModelAgent("read", prompt="Read it.", input={"file": File}, tools=tools)
    return await run_team([agent], plan={"tasks": [{"id": "t", "capability": "read"}]}, inputs=name)


def text_only(request):
    has_file = any(kind in json.dumps(request.body) for kind in ("image_url", "file_data"))
    return Status(400, "unsupported content[].type") if has_file else rated("4711", "file")


async def test_a_file_is_sent_as_what_it_is_whatever_its_name(server):
    server.follow([rated("red", "file")])
    assert (await read("photo.png", picture("JPEG"))).state == "done"
    assert "data:image/jpeg;base64," in json.dumps(server.requests[0].body)


async def test_a_server_that_refuses_a_pdf_gets_its_text(server):
    server.follow(text_only)
    task = (await read("bill.pdf", BILL)).task("t")
    assert "Total due: 4711" in server.requests[-1].last
    assert "got a PDF's text" in " ".join(task.meta["notes"])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("photo.png", PNG, "cannot see photo.png"),
        ("scan.pdf", picture("PDF"), "Page 1 of scan.pdf is a picture"),
        ("torn.pdf", BILL[:60], "damaged or encrypted"),
        ("photo.bmp", picture("BMP"), "cannot read photo.bmp"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_what_the_model_cannot_take_fails_the_task(server, name, content, cause):
    server.follow(text_only)
    run = await read(name, content)
    assert (run.state, cause in run.error) == ("failed", True), run.error


async def test_a_model_that_is_set_to_be_text_only_is_sent_no_image(server):
    server.configure(text_only=["openai:scripted"])
    assert "cannot see photo.png" in (await read("photo.png", PNG)).error
    assert server.requests == []


async def test_a_tool_may_turn_a_file_into_one_that_the_model_sees(server):
    @tool
    def convert(file: File) -> File:
        """Make a PNG of it."""
        return File.from_bytes("photo.png", PNG)

    server.follow([ToolCall("convert", {"file": "file"}), rated("red", "file")])
    assert (await read("photo.bmp", picture("BMP"), [convert])).state == "done"
    *_, result, shown = server.requests[1].body["messages"]
    assert (result["role"], shown["content"][1]["type"]) == ("tool", "image_url")
