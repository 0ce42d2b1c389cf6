"""One request to a provider, through pydantic-ai's models. Importing this takes a second."""

import asyncio
import hashlib
import re
from collections.abc import Callable
from typing import Any

from agency import extras, payloads
from agency._models.calling.attachments import Attachment
from agency._models.calling.choice import Endpoint
from agency._models.calling.clients import Client
from agency._models.calling.messages import (
    CallFailed,
    Message,
    ModelRequest,
    ModelResponse,
    ToolCall,
    ToolOffer,
)
from agency._models.calling.quirks import quirks_of
from agency.redaction import masked
from agency.settings import Thinking

with extras.needs("models"):
    import httpx2
    from pydantic_ai import exceptions as failures
    from pydantic_ai import messages as parts
    from pydantic_ai.direct import model_request, model_request_stream
    from pydantic_ai.models import Model, ModelRequestParameters
    from pydantic_ai.output import OutputObjectDefinition
    from pydantic_ai.tools import ToolDefinition

_TOO_LONG = re.compile(r"context (size|length|window)|prompt is too long", re.IGNORECASE)
_ABOUT_FILES = re.compile(
    r"image|pdf|\bfile\b|document|vision|content\S*type|multi-?modal", re.IGNORECASE
)
_TOOL_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")
_PASSING_STATUSES = (408, 409, 425)
_BUSY_STATUSES = (429, 529)


async def send(
    endpoint: Endpoint,
    client: Client,
    request: ModelRequest,
    timeout: float,
    thinking: Thinking | None,
) -> ModelResponse:
    """Exactly one HTTP request: the clients' own retries are off."""
    parameters = ModelRequestParameters(function_tools=list(map(_definition, request.tools)))
    if request.schema is not None:
        parameters.output_mode, parameters.prompted_output_template = "native", False
        parameters.output_object = OutputObjectDefinition(request.schema, name="reply")
    options: dict[str, Any] = {
        "model_settings": _settings(endpoint, client.model, request, timeout, thinking),
        "model_request_parameters": parameters,
        "instrument": False,
    }
    history = await asyncio.to_thread(_history, request)
    try:
        async with asyncio.timeout(timeout):
            if request.on_text or quirks_of(endpoint.provider).stream:
                reply = await _streamed(client.model, history, options, request.on_text)
            else:
                reply = await model_request(client.model, history, **options)
    except (TimeoutError, failures.ModelTimeoutError):
        advice = "If it needs longer, raise the agent's timeout or `models.timeout`."
        raise CallFailed("timeout", f"gave no reply within {timeout:g} s. {advice}") from None
    except failures.ContentFilterError:
        return ModelResponse(Message("model", ""), "refused")
    except (failures.AgentRunError, failures.UserError, httpx2.HTTPError, ValueError) as error:
        raise _failure(endpoint, client, request, error) from None
    except Exception as error:
        if type(error).__module__.startswith("botocore"):  # such as missing credentials
            raise CallFailed(
                "lasting", f"is not set up. {error}. Check the AWS settings."
            ) from None
        raise
    return _response(reply, {_wire_name(tool.name): tool.name for tool in request.tools})


def _settings(
    endpoint: Endpoint,
    model: Model,
    request: ModelRequest,
    timeout: float,
    thinking: Thinking | None,
) -> dict[str, Any]:
    body = payloads.loads(endpoint.body)
    if thinking is not None and (switch := quirks_of(endpoint.provider).thinking_field):
        body, thinking = {switch: bool(thinking)} | body, None
    body_key = "extra_body"
    if endpoint.format == "bedrock":
        body_key = "bedrock_additional_model_requests_fields"
    settings = {
        "max_tokens": request.max_tokens,
        "temperature": request.temperature,
        "thinking": thinking,
        "timeout": timeout + 1,
        "max_retries": 0,
        # The Responses API keeps a conversation unless told not to. Others refuse the field.
        "openai_store": False if "Responses" in type(model).__name__ else None,
        "extra_headers": dict(endpoint.headers) or None,
        body_key: body or None,
    }
    usable = settings.keys() - model.unsupported_settings
    return {name: value for name, value in settings.items() if value is not None and name in usable}


async def _streamed(
    model: Model,
    history: list[parts.ModelMessage],
    options: dict[str, Any],
    on_text: Callable[[str], None] | None,
) -> parts.ModelResponse:
    text = ""
    async with model_request_stream(model, history, **options) as stream:
        async for event in stream:
            match event:
                case (
                    parts.PartStartEvent(part=parts.TextPart(content=piece))
                    | parts.PartDeltaEvent(delta=parts.TextPartDelta(content_delta=piece))
                ) if on_text and piece:
                    on_text(text := text + piece)
        reply = stream.get()
    if reply.finish_reason is None and not (reply.provider_details or {}).get("finish_reason"):
        raise CallFailed("passing", "broke off its reply. Try again later.")
    return reply


def _wire_name(name: str) -> str:
    """Providers take at most 64 ASCII letters, digits, `_` and `-`, starting with a letter."""
    if _TOOL_NAME.fullmatch(name):
        return name
    words = "_".join(["tool", *re.findall("[A-Za-z0-9]+", name)])
    return f"{words[:55]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _definition(tool: ToolOffer) -> ToolDefinition:
    """A prompt may speak of a tool by its own name."""
    name = _wire_name(tool.name)
    description = tool.description if name == tool.name else f"{tool.name}: {tool.description}"
    return ToolDefinition(name=name, description=description, parameters_json_schema=tool.schema)


def _history(request: ModelRequest) -> list[parts.ModelMessage]:
    history: list[parts.ModelMessage] = []
    asked: list[parts.ModelRequestPart] = [parts.SystemPromptPart(request.system)]
    returned: list[parts.ModelRequestPart] = []  # tools' files, which come after all their results
    for message in request.messages:
        files = [piece for each in message.attachments for piece in _content(each)]
        if message.role == "model":
            history += [parts.ModelRequest([*asked, *returned]), _said(message)]
            asked, returned = [], []
        elif call := message.answers:
            name = _wire_name(call.name)
            asked.append(parts.ToolReturnPart(name, message.text, tool_call_id=call.id))
            returned += [parts.UserPromptPart(files)] if files else []
        else:
            asked.append(parts.UserPromptPart([message.text, *files] if files else message.text))
    return [*history, parts.ModelRequest([*asked, *returned])]


def _content(attachment: Attachment) -> list[parts.UserContent]:
    file = attachment.file
    label = payloads.dumps({"attached": file.name}).decode()
    return [label, parts.BinaryContent(file.read_bytes(), media_type=attachment.media_type)]


def _said(message: Message) -> parts.ModelMessage:
    if message.original:
        return parts.ModelMessagesTypeAdapter.validate_json(message.original)[0]
    calls = [parts.ToolCallPart(_wire_name(c.name), c.arguments, c.id) for c in message.calls]
    return parts.ModelResponse(calls if calls else [parts.TextPart(message.text or "(nothing)")])


def _response(reply: parts.ModelResponse, tool_names: dict[str, str]) -> ModelResponse:
    calls = [
        ToolCall(tool_names.get(call.tool_name, call.tool_name), call.args or {}, call.tool_call_id)
        for call in reply.tool_calls
    ]
    text = "".join(part.content for part in reply.parts if isinstance(part, parts.TextPart))
    original = parts.ModelMessagesTypeAdapter.dump_json([reply]).decode() if calls else ""
    response = ModelResponse(
        Message("model", text, calls, original=original),
        prompt_tokens=reply.usage.input_tokens,
        completion_tokens=reply.usage.output_tokens,
        model=reply.model_name or "",
    )
    if reply.finish_reason == "length":
        response.ending = "cut"
    elif reply.finish_reason == "content_filter":
        response.ending = "refused"
        response.message.text = text or str((reply.provider_details or {}).get("refusal", ""))
    elif reply.finish_reason == "error":
        raise CallFailed("passing", "broke off its reply. Try again later.")
    return response


def _failure(
    endpoint: Endpoint, client: Client, request: ModelRequest, error: Exception
) -> CallFailed:
    def said(detail: object) -> str:
        return payloads.excerpt(masked(str(detail), client.secrets), 300).rstrip(".")

    about_files = bool(request.attachments and _ABOUT_FILES.search(str(error)))
    if isinstance(error, failures.UserError):
        return CallFailed(
            "unreadable" if about_files else "rejected", f"cannot take the request: {said(error)}."
        )
    if not isinstance(error, failures.ModelHTTPError):
        where = endpoint.url or "its provider"
        return CallFailed("passing", f"gave no usable reply: {said(error)}. Check {where}.")
    status = error.status_code
    body = error.body.get("error", error.body) if isinstance(error.body, dict) else error.body
    detail = body.get("message", body) if isinstance(body, dict) else body
    answered = f"answered {status}: {said(detail or 'no reason given')}."
    if isinstance(error, failures.ModelQuotaExceededError):
        return CallFailed("lasting", f"{answered} Check the account's credit.")
    crowded = failures.ModelRateLimitError | failures.ModelOverloadedError
    if status in _BUSY_STATUSES or isinstance(error, crowded):
        return CallFailed("busy", f"{answered} Try again later.", error.retry_after or 0)
    if request.attachments and (
        status in (413, 415) or (about_files and status in (400, 422, 500))
    ):
        return CallFailed("unreadable", answered)
    if status in _PASSING_STATUSES or status >= 500:
        return CallFailed("passing", f"{answered} Try again later.", error.retry_after or 0)
    if isinstance(error, failures.ModelContextWindowExceededError) or _TOO_LONG.search(str(body)):
        return CallFailed("too_long", answered)
    if status in (401, 403) and endpoint.url:
        return CallFailed("lasting", f"{answered} Give this URL its key in `models.servers`.")
    if status in (401, 403):
        return CallFailed("lasting", f"{answered} Check the key for {endpoint.provider}.")
    advice = "Check the model's name and URL."
    return CallFailed("rejected" if status in (400, 422) else "lasting", f"{answered} {advice}")
