import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from agency._client.home import Home
from agency.testing import ToolCall
from agency_cli.commands.admin import doctor


def problems(agency):
    done = agency("doctor", "--json")
    found = {finding["check"]: finding["detail"] for finding in done.json if not finding["ok"]}
    assert done.status == bool(found)
    return found


@pytest.fixture
def closed():
    """A port of our own on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def listing():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.headers["authorization"] == "Bearer right" else 401)
            self.end_headers()
            self.wfile.write(json.dumps({"data": [{"id": "qwen3"}, {"id": "llama"}]}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


def test_a_fresh_setup_is_well(agency):
    assert problems(agency) == {}


def test_bad_settings_and_an_open_token_are_both_found(agency):
    Path("agency.yaml").write_text("models: {defualt: x}")
    Home().token()
    (Home().path / "token").chmod(0o644)
    found = problems(agency)
    assert "defualt" in found["settings"]
    assert "chmod 600" in found["home"]


@pytest.mark.parametrize(
    ("model", "key", "said"),
    [("qwen3", "right", None), ("qwen", "right", 'mean "qwen3"'), ("qwen3", "wrong", "api_key")],
)
def test_the_model_s_server_is_asked_what_it_has(agency, listing, model, key, said):
    models = {"default": f"office:{model}", "servers": {"office": {"url": listing, "api_key": key}}}
    Path("agency.yaml").write_text(json.dumps({"models": models}))
    found = problems(agency)
    assert said in found["model"] if said else found == {}, found


def test_a_missing_key_is_named(agency, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    monkeypatch.setenv("AGENCY_MODEL", "anthropic:any")
    assert "Set ANTHROPIC_API_KEY" in problems(agency)["model"]


def test_a_trial_shows_whether_the_model_fits_a_schema_and_uses_a_tool(agency, server):
    server.configure()
    server.follow([{"words": 2}, ToolCall("look_up_code", {"door": "front"}), lambda r: r.last])
    assert "openai:scripted fits a schema and uses a tool" in agency("doctor", "--try-model").out
    server.follow([{"words": 2}, "It is 1234."])
    tried = agency("doctor", "--try-model")
    assert (tried.status, "did not use a tool" in tried.out) == (1, True)


def test_each_silent_server_is_named_without_its_password(agency, closed, monkeypatch):
    monkeypatch.setattr(doctor, "_PATIENCE", 3)
    Path("agency.yaml").write_text(f"models: {{default: 'openai:x', url: 'http://{closed}/v1'}}")
    monkeypatch.setenv("AGENCY_SERVER", closed)
    monkeypatch.setenv("AGENCY_ETCD", closed)
    monkeypatch.setenv("AGENCY_DATABASE_URL", f"postgresql://ann:hunter2@{closed}/agency")
    found = problems(agency)
    assert found.keys() == {"mesh", "model", "AGENCY_ETCD", "AGENCY_DATABASE_URL"}
    assert "hunter2" not in str(found)
