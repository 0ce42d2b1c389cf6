"""A real model, too small to be right: it tests the protocol."""

import os
import subprocess
import time
from pathlib import Path

import httpx
import pytest
from platformdirs import user_cache_path

from cluster import programs
from cluster.processes import free_port
from tests.services.test_tracing import agency, receiver  # noqa: F401

pytestmark = [pytest.mark.llama, pytest.mark.timeout(600)]

TEAM = """
name: rate_comment
prompt: Say whether the customer is happy or unhappy.
examples: [rate this comment]
input: {comment: str}
output: {mood: [happy, unhappy]}
min_confidence: 0
"""


def converted_model():
    path = user_cache_path("agency-tests", ensure_exists=True) / "smol.gguf"
    if not path.exists():
        from tests.models import smol

        smol.convert(partial := path.with_suffix(f".{os.getpid()}"))
        partial.replace(path)
    return path


@pytest.fixture
def llama():
    program = programs.require("llama-server")
    port = free_port()
    options = ["--host", "127.0.0.1", "--port", str(port), "-c", "4096", "--jinja", "-t", "1"]
    with (
        Path("llama.log").open("w") as log,
        subprocess.Popen([program, "-m", converted_model(), *options], stderr=log) as server,
    ):
        try:
            while not is_healthy(port):
                assert server.poll() is None, Path("llama.log").read_text()
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def is_healthy(port):
    try:
        return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
    except httpx.TransportError:
        return False


def test_a_model_agent_runs_on_a_real_server(llama, receiver):  # noqa: F811
    Path("team.yaml").write_text(TEAM)
    Path("comment.txt").write_text("I love this kettle.")
    Path("agency.yaml").write_text(
        f"models: {{default: 'openai:smol', url: '{llama}', temperature: 0, max_tokens: 300}}"
    )
    run, errors = agency("run", "rate this comment", "-i", "comment.txt", "--agents", "team.yaml")

    assert run["state"] == "done", errors
    (task,) = run["tasks"]
    assert task["output"] in ({"mood": "happy"}, {"mood": "unhappy"})
    calls = [
        {a.key: a.value.string_value or a.value.int_value for a in span.attributes}
        for service, span in receiver.spans
        if (service, span.name) == ("agency-executor", "chat smol")
    ]
    assert {call["gen_ai.request.model"] for call in calls} == {"smol"}
    assert task["meta"]["prompt_tokens"] == sum(c["gen_ai.usage.input_tokens"] for c in calls) > 100
    assert task["meta"]["completion_tokens"] == sum(c["gen_ai.usage.output_tokens"] for c in calls)
    assert not any(b"kettle" in span.SerializeToString() for _, span in receiver.spans)
