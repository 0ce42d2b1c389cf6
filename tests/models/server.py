"""A model server on loopback that follows a script, in the format that each request asks for.

with ScriptedServer([Status(429, retry_after=1), {"words": 3}]) as server:
    server.configure()  # writes agency.yaml; or pass `server.url` as the model's URL
    ...
server.requests[0].prompt

A step is raw text, a JSON value, a `ToolCall` or a list of them, `Cut`, `Refusal`, `Status`,
`Hang`, or a function from the `Received` request to a step. A function in place of the script
answers every request. `rated(output, "text")` is a ModelAgent's complete reply.
With `rules`, from `provider_rules`, it refuses what that provider would.
"""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import repeat
from pathlib import Path

from agency.testing import ToolCall
from tests.models import wire_formats

__all__ = ["Cut", "Hang", "Received", "Refusal", "ScriptedServer", "Status", "ToolCall", "rated"]


@dataclass
class Cut:
    """A reply that ends at the token limit."""

    text: str


@dataclass
class Refusal:
    text: str = "I cannot help with that."


@dataclass
class Status:
    code: int
    message: str = "scripted failure"
    retry_after: int | None = None
    headers: dict = field(default_factory=dict)


class Hang:
    """No reply until the server stops."""


def rated(output, *source, confidence=0.9):
    return {"output": output, "confidence": confidence, "source": list(source)}


@dataclass
class Received:
    path: str
    headers: dict
    body: dict
    at: float
    port: int = 0

    @property
    def prompt(self):
        """The text of the system prompt and of every message."""
        parts = ("system", "systemInstruction", "instructions", "messages", "contents", "input")
        return "\n".join(_texts([self.body.get(part) for part in parts]))

    @property
    def last(self):
        """The text of the last message, such as a tool's result or a correction."""
        body = self.body
        return "\n".join(
            _texts((body.get("messages") or body.get("input") or body["contents"])[-1])
        )

    @property
    def tokens(self):
        """What the server counts: one for every four bytes."""
        return len((self.prompt + json.dumps(self.body.get("tools", ""))).encode()) // 4


def _texts(node):
    if isinstance(node, dict):
        node = [node.get(key) for key in ("content", "text", "parts")]
    if isinstance(node, list):
        return [text for member in node for text in _texts(member)]
    return [node] if isinstance(node, str) else []


class ScriptedServer:
    def __init__(self, script=(), rules=None):
        self.rules, self.refused, self.after_piece = rules, [], lambda piece: None
        self.requests, self.tokens, self.most_at_once = [], 0, 0
        self._active, self._lock, self._stopped = 0, threading.Lock(), threading.Event()
        self.follow(script)
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.scripted, self._http.block_on_close = self, False
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def follow(self, script):
        self._steps = repeat(script) if callable(script) else iter(script)

    def configure(self, model="openai:scripted", *, settings=None, **models):
        """Write an agency.yaml that makes this the default model. Keywords go under `models`."""
        section = {"default": model, "url": self.url} | models
        Path("agency.yaml").write_text(json.dumps({"models": section} | (settings or {})))

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._stopped.set()
        self._http.shutdown()
        self._http.server_close()

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            if problem := self.rules and next(self.rules(request), None):
                self.refused.append(problem)
                step = Status(400, problem)
            else:
                step = next(self._steps, Status(404, "the script has ended"))
            self._active += 1
            self.most_at_once = max(self.most_at_once, self._active)
        try:
            if step is not Hang and callable(step):
                step = step(request)
            if step is Hang or isinstance(step, Hang):
                self._stopped.wait()
                step = Status(503)
        finally:
            with self._lock:
                self._active -= 1
        if isinstance(step, Status):
            waits = {} if step.retry_after is None else {"Retry-After": str(step.retry_after)}
            headers, error = wire_formats.error(request, step.code, step.message)
            return step.code, headers | waits | step.headers, error
        return 200, {}, self._reply(request, step)

    def _reply(self, request, step):
        listed = step if isinstance(step, list) else [step]
        calls = [(f"c{time.time_ns()}{n}", c) for n, c in enumerate(listed) if type(c) is ToolCall]
        if isinstance(step, Cut | Refusal):
            text, ending = step.text, type(step).__name__
        elif calls:
            text, ending = "", "ToolCall"
        else:
            text, ending = step if isinstance(step, str) else json.dumps(step), "Text"
        used = request.tokens, len(text.encode()) // 4 + 1
        with self._lock:
            self.tokens += sum(used)
        reply = wire_formats.Reply(text, calls, ending, used, thinks=bool(self.rules))
        return wire_formats.encode(request, reply)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Received(self.path, headers, body, time.monotonic(), self.client_address[1])
        scripted = self.server.scripted
        status, extra, (kind, pieces) = scripted.answer(request)
        extra = {"Content-Type": kind, "Transfer-Encoding": "chunked"} | extra
        with suppress(OSError):  # the client gave up waiting
            self.send_response(status)
            for name, value in extra.items():
                self.send_header(name, value)
            self.end_headers()
            for piece in pieces:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece))
                scripted.after_piece(piece)
            self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *details):
        pass
