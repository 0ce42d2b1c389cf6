"""What each provider refuses. A rule takes a request, and yields its faults."""

import json
import re

from tests.models.wire_formats import SIGNATURE, THOUGHT

KEY = "the-providers-key"


def _found(node, key):
    """Every value of this key, at any depth."""
    members = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    own = [node[key]] if isinstance(node, dict) and key in node else []
    return own + [value for member in members for value in _found(member, key)]


def _common(request, path, header, value):
    if not re.fullmatch(path, request.path.partition("?")[0]):
        yield f"no such path: {request.path}"
    if not re.fullmatch(value, request.headers.get(header, "")):
        yield f"{header} is missing or wrong"
    for name in _found([request.body.get("tools"), request.body.get("toolConfig")], "name"):
        if isinstance(name, str) and not re.fullmatch("[A-Za-z][A-Za-z0-9_-]{0,63}", name):
            yield f"the tool name {name} is invalid"


def _chat(request, key=KEY):
    yield from _common(request, "/v1/chat/completions", "authorization", f"Bearer {key}")
    body = request.body
    asked = [call["id"] for calls in _found(body, "tool_calls") for call in calls]
    if asked != _found(body, "tool_call_id"):
        yield "each tool call needs one result"
    if "store" in body or "max_tokens" not in body:
        yield "this server takes max_tokens, and no store"


def _responses(request, path):
    if request.path.endswith("/chat/completions") and request.body.get("tools"):
        yield "Function tools with reasoning_effort are not supported. Use /v1/responses"
    yield from _common(request, path, "authorization", f"Bearer {KEY}")
    body = request.body
    if body.keys() & {"max_tokens", "temperature", "messages", "response_format"}:
        yield "unsupported parameter"
    items = [item.get("type") for item in body.get("input", ())]
    if items.count("function_call") != items.count("function_call_output"):
        yield "No tool output found for function call"
    if "function_call" in items and SIGNATURE not in _found(body["input"], "encrypted_content"):
        yield "a function call was provided without its required reasoning item"
    for strict in [*body.get("tools", ()), body.get("text", {}).get("format", {})]:
        schema = strict.get("schema") or strict.get("parameters") or {}
        closed = schema.get("additionalProperties") is False
        if strict.get("strict") and not (
            closed and {*schema["required"]} == {*schema["properties"]}
        ):
            yield "a strict schema is closed, and requires every property"


def openai(request):
    return _responses(request, "/v1/responses")


def azure(request):
    return _responses(request, "/openai/v1/responses")


def anthropic(request):
    yield from _common(request, "/v1/messages", "authorization", f"Bearer {KEY}")
    body = request.body
    if "anthropic-version" not in request.headers or "max_tokens" not in body:
        yield "anthropic-version and max_tokens are required"
    for message, following in zip(body["messages"], [*body["messages"][1:], {}], strict=True):
        uses = [b["id"] for b in message["content"] if b["type"] == "tool_use"]
        results = [block.get("tool_use_id") for block in following.get("content", ())]
        if uses != results[: len(uses)]:
            yield "tool_use ids were found without tool_result blocks immediately after"
        if uses and message["content"][0].get("signature") != SIGNATURE:
            yield "a turn with tool_use must start with its signed thinking block"


def google(request):
    path = "/v1beta/models/[^/]+:(streamG|g)enerateContent"
    yield from _common(request, path, "x-goog-api-key", KEY)
    body = request.body
    for part in (part for content in body["contents"] for part in content["parts"]):
        if "functionCall" in part and part.get("thoughtSignature") != SIGNATURE:
            yield "Function call is missing a thought_signature"
    if len(_found(body, "functionCall")) != len(_found(body, "functionResponse")):
        yield "the number of function responses must equal that of function calls"


def bedrock(request):
    signed = "AWS4-HMAC-SHA256 Credential=AKIATEST/[0-9]+/eu-west-1/bedrock/aws4_request, .*"
    yield from _common(request, "/model/[^/]+/converse(-stream)?", "authorization", signed)
    body = request.body
    roles = [message["role"] for message in body["messages"]]
    if roles != (["user", "assistant"] * len(roles))[: len(roles)]:
        yield "A conversation must alternate between user and assistant roles"
    if _found(body["messages"], "toolUse") and "toolConfig" not in body:
        yield "The toolConfig field must be defined when using toolUse and toolResult"
    if "" in _found(body, "text"):
        yield "text content blocks must be non-empty"


def deepseek(request):
    yield from _chat(request)
    body = request.body
    if body.get("response_format", {}).get("type") == "json_schema":
        yield "This response_format type is unavailable now"
    if any("tool_calls" in m and m.get("reasoning_content") != THOUGHT for m in body["messages"]):
        yield "Missing reasoning_content field in the assistant message"
    if '"type": "file"' in json.dumps(body):
        yield "unknown variant `file`, expected `text`"


def qwen(request):
    body = request.body
    yield from _common(request, "/v1/chat/completions", "authorization", f"Bearer {KEY}")
    if not body.get("stream") and body.get("enable_thinking") is not False:
        yield "parameter.enable_thinking must be set to false for non-streaming calls"
    if '"type": "file"' in json.dumps(body):
        yield "Invalid value: file"


def ollama(request):
    yield from _chat(request, key="none")
    if '"type": "file"' in json.dumps(request.body):
        yield "invalid message format"
