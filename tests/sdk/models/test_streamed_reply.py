"""What watchers get from `ModelAgent(stream=True)`."""

import json

import pytest

from agency import ModelAgent
from tests.models import wire_formats
from tests.models.server import Cut, rated
from tests.sdk.agents.test_text_stream import PLAN, heard

TEXT = 'A "long" reply, in\ntwo lines.'


def no_rude_words(output, inputs):
    return "be polite" if "Go away" in output else None


@pytest.mark.parametrize(
    ("options", "script", "text"),
    [
        ({}, [f"<think>Secret plan.</think>\n{TEXT}\n"], TEXT),
        ({"output": {"reply": str, "n": int}}, [rated({"reply": TEXT, "n": 1}, "text")], TEXT),
        ({"min_confidence": 0.5}, [f"```json\n{json.dumps(rated(TEXT, 'text'))}\n```"], TEXT),
        ({"validate": no_rude_words}, ["Go away", TEXT], f"Go away|{TEXT}"),
        ({}, [Cut("It is a"), TEXT], f"It is a|{TEXT}"),
    ],
)
async def test_they_get_the_reply_alone_and_hear_when_it_is_withdrawn(
    server, host, options, script, text
):
    server.follow(script)
    mesh = await host(ModelAgent("talk", prompt="Help.", stream=True, **options))
    run = await mesh.run(plan=PLAN, params={"text": "Hi"})
    assert (run.state, await heard(mesh, run)) == ("done", text)


async def test_a_server_that_cannot_stream_is_asked_once(server, host, monkeypatch):
    chat = wire_formats._chat
    monkeypatch.setattr(wire_formats, "_chat", lambda reply, _, head: chat(reply, False, head))
    server.follow([TEXT])
    mesh = await host(ModelAgent("talk", prompt="Help.", stream=True))
    assert await heard(mesh, await mesh.run(plan=PLAN, params={"text": "Hi"})) == TEXT


async def test_a_stream_that_breaks_off_is_not_taken_for_the_reply(server, host, monkeypatch):
    def encode(request, reply, whole=wire_formats.encode):
        kind, pieces = whole(request, reply)
        return kind, pieces[:3] if len(server.requests) == 1 else pieces

    monkeypatch.setattr(wire_formats, "encode", encode)
    monkeypatch.setattr("agency._models.calling.caller._FIRST_WAIT", 0.001)
    server.follow(["We will not refund it.", TEXT])
    mesh = await host(ModelAgent("talk", prompt="Help.", stream=True))
    run = await mesh.run(plan=PLAN, params={"text": "Hi"})
    assert (run.task("talk").output, await heard(mesh, run)) == (TEXT, f"We will|{TEXT}")
