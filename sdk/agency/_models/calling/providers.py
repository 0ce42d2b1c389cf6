"""One request to a provider, through pydantic-ai's models. Importing this takes a second."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from agency import extras, payloads
from agency._models.calling.choice import KEY_VARIABLES, Endpoint
from agency._models.calling.messages import (
    CallFailed,
    Message,
    ModelRequest,
    ModelResponse,
    ToolCall,
)

with extras.needs("models"):
    import httpx2
    from genai_prices import Usage, calc_price
    from pydantic_ai import exceptions as failures
    from pydantic_ai import messages as parts
    from pydantic_ai.direct import model_request
    from pydantic_ai.models import Model, ModelRequestParameters
    from pydantic_ai.output import OutputObjectDefinition
    from pydantic_ai.settings import ModelSettings
    from pydantic_ai.tools import ToolDefinition

_NO_KEY = "none"  # given no key at all, a client would take its provider's from the environment
_OWN_HEADERS = re.compile(
    "host|accept.*|content-.*|user-agent|authorization|x-api-key|x-goog-api-key|anthropic-(version|beta)"
)
_OPENAI_NAMES = re.compile(r"gpt-\d|o\d")
_TOO_LONG = re.compile(r"context (size|length|window)|prompt is too long", re.IGNORECASE)
_PASSING_STATUSES = (408, 409, 425, 429)
# The library would cut reasoning tags out of the middle of a JSON string.
_KEEP_TAGS: Any = {"thinking_tags": ("<\0>", "</\0>")}

_tls = cache(httpx2.create_ssl_context)


@dataclass(frozen=True)
class Traits:
    context: int | None
    structured: bool


@lru_cache(maxsize=256)
def traits(endpoint: Endpoint) -> Traits:
    """It blocks while the provider's library loads. A server's own context size is not known."""
    model = _model(endpoint, _client(endpoint))
    structured = bool(model.profile.get("supports_json_schema_output"))
    return Traits(None if endpoint.url else model.context_window, structured)


def price(endpoint: Endpoint, prompt_tokens: int, completion_tokens: int) -> float | None:
    """The provider's list price, from a table that comes with the library."""
    usage = Usage(input_tokens=prompt_tokens, output_tokens=completion_tokens)
    with suppress(LookupError):
        return float(calc_price(usage, endpoint.name, provider_id=endpoint.provider).total_price)
    return None


async def send(endpoint: Endpoint, request: ModelRequest, timeout: float) -> ModelResponse:
    """Exactly one HTTP request: the clients' own retries are off."""
    settings = ModelSettings(max_tokens=request.max_tokens, timeout=timeout + 1)
    if request.temperature is not None:
        settings["temperature"] = request.temperature
    parameters = ModelRequestParameters(
        function_tools=[
            ToolDefinition(name=t.name, description=t.description, parameters_json_schema=t.schema)
            for t in request.tools
        ]
    )
    if request.schema is not None:
        parameters.output_mode, parameters.prompted_output_template = "native", False
        parameters.output_object = OutputObjectDefinition(request.schema, name="reply")
    try:
        async with _client(endpoint) as client, asyncio.timeout(timeout):
            reply = await model_request(
                _model(endpoint, client),
                _history(request),
                model_settings=settings,
                model_request_parameters=parameters,
                instrument=False,
            )
    except (TimeoutError, failures.ModelTimeoutError):
        advice = "If it needs longer, raise the agent's timeout or `models.timeout`."
        raise CallFailed("timeout", f"gave no reply within {timeout:g} s. {advice}") from None
    except failures.ContentFilterError:
        return ModelResponse(Message("model", ""), "refused")
    except (failures.AgentRunError, failures.UserError, httpx2.HTTPError, ValueError) as error:
        raise _failure(endpoint, error) from None
    return _response(reply)


def _client(endpoint: Endpoint) -> httpx2.AsyncClient:
    async def drop_foreign_headers(request: httpx2.Request) -> None:
        """Clients add headers from the environment, which are meant for their own provider."""
        for name in [name for name in request.headers if not _OWN_HEADERS.fullmatch(name)]:
            del request.headers[name]

    # A redirect would take the key to another address.
    hooks = {"request": [drop_foreign_headers]} if endpoint.url else {}
    return httpx2.AsyncClient(verify=_tls(), timeout=600, follow_redirects=False, event_hooks=hooks)


def _model(endpoint: Endpoint, client: httpx2.AsyncClient) -> Model:
    if not (endpoint.key or endpoint.url):
        raise CallFailed("lasting", f"needs a key. Set {KEY_VARIABLES[endpoint.provider][0]}.")
    access: dict[str, Any] = {"api_key": endpoint.key or _NO_KEY, "http_client": client}
    if endpoint.url:
        # These two clients add their own version to the path.
        bare = re.sub(r"/v1(beta)?$", "", endpoint.url)
        access["base_url"] = endpoint.url if endpoint.format == "openai" else bare
    with extras.needs("models"):
        build = {"anthropic": _anthropic, "google": _google, "openai": _openai}[endpoint.format]
        return build(endpoint, access)


def _anthropic(endpoint: Endpoint, access: dict[str, Any]) -> Model:
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    provider = AnthropicProvider(**access)
    provider.client.max_retries = 0
    provider.client.beta.messages  # noqa: B018  # loads its modules now, off the event loop
    return AnthropicModel(endpoint.name, provider=provider)


def _google(endpoint: Endpoint, access: dict[str, Any]) -> Model:
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    return GoogleModel(endpoint.name, provider=GoogleProvider(**access))


def _openai(endpoint: Endpoint, access: dict[str, Any]) -> Model:
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.alibaba import AlibabaProvider
    from pydantic_ai.providers.deepseek import DeepSeekProvider
    from pydantic_ai.providers.openai import OpenAIProvider
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    profile = dict(_KEEP_TAGS)
    provider: Any
    if endpoint.provider in ("deepseek", "qwen"):
        provider = (DeepSeekProvider if endpoint.provider == "deepseek" else AlibabaProvider)(
            **access
        )
    elif not endpoint.url or _OPENAI_NAMES.match(endpoint.name):
        provider = OpenAIProvider(**access)
    else:
        provider = OpenAICompatibleProvider("compatible", **access)
        # Some servers ignore the newer name of the token limit.
        profile["openai_chat_supports_max_completion_tokens"] = False
        profile["supports_json_schema_output"] = True
    provider.client.max_retries = 0
    provider.client.chat.completions  # noqa: B018  # loads its modules now, off the event loop
    return OpenAIChatModel(endpoint.name, provider=provider, profile=profile)  # type: ignore[arg-type]


def _history(request: ModelRequest) -> list[parts.ModelMessage]:
    history: list[parts.ModelMessage] = []
    asked: list[parts.ModelRequestPart] = [parts.SystemPromptPart(request.system)]
    for message in request.messages:
        if message.role == "model":
            history += [parts.ModelRequest(asked), _said(message)]
            asked = []
        elif call := message.answers:
            asked.append(parts.ToolReturnPart(call.name, message.text, tool_call_id=call.id))
        else:
            asked.append(parts.UserPromptPart(message.text))
    return [*history, parts.ModelRequest(asked)]


def _said(message: Message) -> parts.ModelMessage:
    if message.original:
        return parts.ModelMessagesTypeAdapter.validate_json(message.original)[0]
    calls = [parts.ToolCallPart(call.name, call.arguments, call.id) for call in message.calls]
    return parts.ModelResponse(calls if calls else [parts.TextPart(message.text or "(nothing)")])


def _response(reply: parts.ModelResponse) -> ModelResponse:
    calls = [ToolCall(c.tool_name, c.args or {}, c.tool_call_id) for c in reply.tool_calls]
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


def _failure(endpoint: Endpoint, error: Exception) -> CallFailed:
    def said(detail: object) -> str:
        text = str(detail).replace(endpoint.key, "***") if endpoint.key else str(detail)
        return payloads.excerpt(text, 300).rstrip(".")

    if isinstance(error, failures.UserError):
        return CallFailed("rejected", f"cannot take the request: {said(error)}.")
    if not isinstance(error, failures.ModelHTTPError):
        where = endpoint.url or "its provider"
        return CallFailed("passing", f"gave no usable reply: {said(error)}. Check {where}.")
    status = error.status_code
    body = error.body.get("error", error.body) if isinstance(error.body, dict) else error.body
    detail = body.get("message", body) if isinstance(body, dict) else body
    answered = f"answered {status}: {said(detail or 'no reason given')}."
    if isinstance(error, failures.ModelQuotaExceededError):
        return CallFailed("lasting", f"{answered} Check the account's credit.")
    if status in _PASSING_STATUSES or status >= 500:
        return CallFailed("passing", f"{answered} Try again later.", error.retry_after or 0)
    if isinstance(error, failures.ModelContextWindowExceededError) or _TOO_LONG.search(str(body)):
        return CallFailed("too_long", answered)
    if status in (401, 403) and endpoint.url:
        return CallFailed("lasting", f"{answered} Give this URL its key in `models.servers`.")
    if status in (401, 403):
        return CallFailed("lasting", f"{answered} Check {KEY_VARIABLES[endpoint.provider][0]}.")
    advice = "Check the model's name and URL."
    return CallFailed("rejected" if status in (400, 422) else "lasting", f"{answered} {advice}")
