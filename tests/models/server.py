"""A model server on loopback that follows a script, in the OpenAI, Anthropic and Gemini formats.

with ScriptedServer([Status(429, retry_after=1), {"words": 3}]) as server:
    server.configure()  # writes agency.yaml; or pass `server.url` as the model's URL
    ...
server.requests[0].prompt

A step is raw text, a JSON value, a `ToolCall` or a list of them, `Cut`, `Refusal`, `Status`,
`Hang`, or a function from the `Received` request to a step. A function in place of the script
answers every request. `rated(output, "text")` is a ModelAgent's complete reply.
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

    @property
    def prompt(self):
        """The text of the system prompt and of every message."""
        parts = ("system", "systemInstruction", "messages", "contents")
        return "\n".join(_texts([self.body.get(part) for part in parts]))

    @property
    def last(self):
        """The text of the last message, such as a tool's result or a correction."""
        return "\n".join(_texts((self.body.get("messages") or self.body["contents"])[-1]))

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
    def __init__(self, script=()):
        self.requests, self.tokens, self.most_at_once = [], 0, 0
        self._active, self._lock, self._stopped = 0, threading.Lock(), threading.Event()
        self.follow(script)
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.scripted = self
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
            error = {"type": "error", "message": step.message, "code": step.code}
            return step.code, waits | step.headers, {"type": "error", "error": error}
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
        if "generateContent" in request.path:
            return _gemini(text, calls, ending, used)
        form = _anthropic if "/messages" in request.path else _openai
        return form(text, calls, ending, used) | {"id": "reply", "model": request.body["model"]}


def _openai(text, calls, ending, used):
    message = {"role": "assistant", "refusal" if ending == "Refusal" else "content": text or None}
    for id, call in calls:
        given = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)
        function = {"name": call.name, "arguments": given}
        message.setdefault("tool_calls", []).append(
            {"id": id, "type": "function", "function": function}
        )
    reason = {"Cut": "length", "ToolCall": "tool_calls"}.get(ending, "stop")
    return {
        "object": "chat.completion",
        "created": 1,
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {
            "prompt_tokens": used[0],
            "completion_tokens": used[1],
            "total_tokens": sum(used),
        },
    }


def _anthropic(text, calls, ending, used):
    uses = [{"type": "tool_use", "id": id, "name": c.name, "input": c.arguments} for id, c in calls]
    reasons = {"Cut": "max_tokens", "ToolCall": "tool_use", "Refusal": "refusal"}
    return {
        "type": "message",
        "role": "assistant",
        "content": uses or [{"type": "text", "text": text}],
        "stop_reason": reasons.get(ending, "end_turn"),
        "usage": {"input_tokens": used[0], "output_tokens": used[1]},
    }


def _gemini(text, calls, ending, used):
    uses = [{"functionCall": {"name": call.name, "args": call.arguments}} for _, call in calls]
    content = {"role": "model", "parts": uses or [{"text": text}]}
    reason = {"Cut": "MAX_TOKENS", "Refusal": "SAFETY"}.get(ending, "STOP")
    return {
        "candidates": [{"content": content, "finishReason": reason}],
        "usageMetadata": {"promptTokenCount": used[0], "candidatesTokenCount": used[1]},
    }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Received(self.path, headers, body, time.monotonic())
        status, extra, reply = self.server.scripted.answer(request)
        data = json.dumps(reply).encode()
        extra = {"Content-Type": "application/json", "Content-Length": len(data)} | extra
        with suppress(OSError):  # the client gave up waiting
            self.send_response(status)
            for name, value in extra.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *details):
        pass
