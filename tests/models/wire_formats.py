"""A scripted reply as each API sends it, whole or as a stream of words."""

import json
import re
import struct
import zlib
from dataclasses import dataclass

SIGNATURE = "c2lnbmVk"
THOUGHT = "Let me think."


@dataclass
class Reply:
    """One that `thinks` has signed reasoning before a tool call, which must be sent back."""

    text: str
    calls: list
    ending: str
    used: tuple
    thinks: bool = False

    @property
    def words(self):
        return re.findall(r"\S+\s*|\s+", self.text)

    @property
    def thought(self):
        return self.thinks and bool(self.calls)


def encode(request, reply):
    """The content type, and the body in pieces."""
    path, streams = request.path.lower(), request.body.get("stream")
    if "/converse" in path:
        return _bedrock(reply, path.endswith("-stream"))
    if "generatecontent" in path:
        return _gemini(reply, "streamgenerate" in path)
    form = _anthropic if "/messages" in path else _responses if "/responses" in path else _chat
    return form(reply, streams, {"id": "reply", "model": request.body["model"]})


def error(request, status, message):
    if "/converse" in request.path:
        kind = {429: "ThrottlingException", 400: "ValidationException"}.get(status, "Other")
        return {"x-amzn-ErrorType": kind}, _whole({"message": message})
    return {}, _whole(
        {"type": "error", "error": {"type": "error", "message": message, "code": status}}
    )


def _whole(value):
    return "application/json", [json.dumps(value).encode()]


def _events(events):
    names = [f"event: {e['type']}\n" if "type" in e else "" for e in events]
    lines = [f"{name}data: {json.dumps(e)}\n\n" for name, e in zip(names, events, strict=True)]
    return "text/event-stream", [line.encode() for line in lines]


def _arguments(call):
    return call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)


def _chat(reply, streams, head):
    field = "refusal" if reply.ending == "Refusal" else "content"
    rest = {"role": "assistant"} | ({"reasoning_content": THOUGHT} if reply.thought else {})
    for index, (id, call) in enumerate(reply.calls):
        function = {"name": call.name, "arguments": _arguments(call)}
        made = {"index": index, "id": id, "type": "function", "function": function}
        rest.setdefault("tool_calls", []).append(made)
    reason = {"Cut": "length", "ToolCall": "tool_calls"}.get(reply.ending, "stop")
    names = ("prompt_tokens", "completion_tokens", "total_tokens")
    usage = dict(zip(names, (*reply.used, sum(reply.used)), strict=True))
    head |= {"created": 1, "object": "chat.completion" + ".chunk" * bool(streams)}
    if not streams:
        choice = {
            "index": 0,
            "message": rest | {field: reply.text or None},
            "finish_reason": reason,
        }
        return _whole(head | {"choices": [choice], "usage": usage})
    choices = [{"delta": delta} for delta in [rest, *({field: word} for word in reply.words)]]
    choices.append({"delta": {}, "finish_reason": reason})
    chunks = [head | {"choices": [choice | {"index": 0}]} for choice in choices]
    kind, pieces = _events([*chunks, head | {"choices": [], "usage": usage}])
    return kind, [*pieces, b"data: [DONE]\n\n"]


def _responses(reply, streams, head):
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SIGNATURE}
    items = [reasoning] * reply.thought
    for id, call in reply.calls:
        made = {"id": f"fc_{id}", "call_id": id, "name": call.name, "arguments": _arguments(call)}
        items.append({"type": "function_call"} | made)
    message = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        items.append(message | {"content": content})
    head |= {"object": "response", "created_at": 1, "output": [], "status": "in_progress"}
    usage = {"input_tokens": reply.used[0], "output_tokens": reply.used[1]}
    whole = head | {"status": "completed", "output": items, "usage": usage}
    if reply.ending == "Cut":
        whole |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    if not streams:
        return _whole(whole)
    events = [{"type": "response.created", "response": head}]
    for index, item in enumerate(items):
        said = item["type"] == "message"
        at = {"output_index": index}
        opened = message | {"content": []} if said else item
        events.append({"type": "response.output_item.added", "item": opened} | at)
        delta = {"type": "response.output_text.delta", "item_id": "msg_1", "content_index": 0} | at
        events += [delta | {"delta": word, "logprobs": []} for word in reply.words * said]
        events.append({"type": "response.output_item.done", "item": item} | at)
    events.append({"type": f"response.{whole['status']}", "response": whole})
    return _events([event | {"sequence_number": n} for n, event in enumerate(events)])


def _anthropic(reply, streams, head):
    blocks = [{"type": "thinking", "thinking": THOUGHT, "signature": SIGNATURE}] * reply.thought
    blocks += [{"type": "text", "text": reply.text}] * bool(reply.text or not reply.calls)
    blocks += [
        {"type": "tool_use", "id": id, "name": call.name, "input": call.arguments}
        for id, call in reply.calls
    ]
    reasons = {"Cut": "max_tokens", "ToolCall": "tool_use", "Refusal": "refusal"}
    stop = {"stop_reason": reasons.get(reply.ending, "end_turn")}
    usage = {"input_tokens": reply.used[0], "output_tokens": reply.used[1]}
    head |= {"type": "message", "role": "assistant", "content": [], "usage": usage}
    if not streams:
        return _whole(head | stop | {"content": blocks})
    events = [{"type": "message_start", "message": head}]
    for index, block in enumerate(blocks):
        deltas = []
        if block["type"] == "text":
            block, deltas = (
                block | {"text": ""},
                [{"type": "text_delta", "text": w} for w in reply.words],
            )
        elif block["type"] == "tool_use":
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
            block = block | {"input": {}}
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events.append({"type": "message_delta", "delta": stop, "usage": usage})
    return _events([*events, {"type": "message_stop"}])


def _gemini(reply, streams):
    signed = {"thoughtSignature": SIGNATURE} if reply.thought else {}
    uses = [
        {"functionCall": {"name": c.name, "args": c.arguments}} | signed for _, c in reply.calls
    ]
    parts = uses or [{"text": text} for text in (reply.words if streams else [reply.text])]
    groups = [[part] for part in parts] if streams else [parts]
    usage = {"promptTokenCount": reply.used[0], "candidatesTokenCount": reply.used[1]}
    chunks = [
        {"candidates": [{"content": {"role": "model", "parts": group}}], "usageMetadata": usage}
        for group in groups
    ]
    reason = {"Cut": "MAX_TOKENS", "Refusal": "SAFETY"}.get(reply.ending, "STOP")
    chunks[-1]["candidates"][0]["finishReason"] = reason
    return _events(chunks) if streams else _whole(chunks[0])


def _bedrock(reply, streams):
    reasons = {"Cut": "max_tokens", "ToolCall": "tool_use", "Refusal": "content_filtered"}
    stop = {"stopReason": reasons.get(reply.ending, "end_turn")}
    names = ("inputTokens", "outputTokens", "totalTokens")
    usage = {"usage": dict(zip(names, (*reply.used, sum(reply.used)), strict=True))}
    uses = [{"toolUseId": id, "name": c.name, "input": c.arguments} for id, c in reply.calls]
    if not streams:
        content = [{"toolUse": use} for use in uses] or [{"text": reply.text}]
        return _whole(
            {"output": {"message": {"role": "assistant", "content": content}}} | stop | usage
        )
    events = [("messageStart", {"role": "assistant"})]
    for index, use in enumerate(uses or [None]):
        at, deltas = {"contentBlockIndex": index}, [{"text": word} for word in reply.words]
        if use:
            deltas = [{"toolUse": {"input": json.dumps(use.pop("input"))}}]
            events.append(("contentBlockStart", at | {"start": {"toolUse": use}}))
        events += [("contentBlockDelta", at | {"delta": delta}) for delta in deltas]
        events.append(("contentBlockStop", at))
    events += [("messageStop", stop), ("metadata", usage)]
    return "application/vnd.amazon.eventstream", [_frame(*event) for event in events]


def _frame(name, value):
    """AWS's event stream: two lengths and their checksum, headers, the payload and a checksum."""
    fields = {":event-type": name, ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(
        bytes([len(key)]) + key.encode() + struct.pack(">BH", 7, len(text)) + text.encode()
        for key, text in fields.items()
    )
    payload = json.dumps(value).encode()
    frame = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    frame += struct.pack(">I", zlib.crc32(frame)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))
