"""pydantic-ai's model for an endpoint. It is kept, and with it its connections."""

import asyncio
import inspect
import os
import re
import threading
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

from cachetools import LRUCache

from agency import extras, payloads
from agency._models.calling.choice import Endpoint
from agency._models.calling.messages import CallFailed
from agency._models.calling.quirks import quirks_of

with extras.needs("models"):
    import httpx2
    from pydantic_ai.exceptions import UserError
    from pydantic_ai.models import Model, infer_model
    from pydantic_ai.providers import Provider, infer_provider, infer_provider_class

_NO_KEY = "none"  # given no key at all, a client would take its provider's from the environment
_OWN_HEADERS = re.compile(
    "host|accept.*|content-.*|user-agent|authorization|x-api-key|x-goog-api-key|anthropic-(version|beta)"
)
_OPENAI_NAMES = re.compile(r"gpt-\d|o\d")
_CHAT_PROFILE = {
    # The library would cut reasoning tags out of the middle of a JSON string.
    "thinking_tags": ("<\0>", "</\0>"),
    # And it would take a stream that breaks off for a whole reply.
    "openai_chat_streaming_requires_finish_reason": True,
}

_tls = cache(httpx2.create_ssl_context)
_kept: LRUCache[tuple[Endpoint, asyncio.AbstractEventLoop], "Client"] = LRUCache(64)
_building = threading.Lock()


@dataclass
class Client:
    """`secrets` must stay out of errors. The rest is what its model is known to take."""

    model: Model
    secrets: list[str]
    context: int | None
    structured: bool
    thinks: bool
    images: bool
    pdfs: bool


def client_for(endpoint: Endpoint, loop: asyncio.AbstractEventLoop) -> Client:
    """It blocks while the provider's library loads. A server's own context size is not known."""
    with _building:
        if (endpoint, loop) not in _kept:
            _kept[endpoint, loop] = _build(endpoint)
        return _kept[endpoint, loop]


def _build(endpoint: Endpoint) -> Client:
    try:
        with extras.needs("models"):
            provider = _provider_at_url(endpoint) if endpoint.url else _own_provider(endpoint)
            model = _model(endpoint, provider)
    except UserError as error:
        if variable := re.search(r"`([A-Z]+(?:_[A-Z]+)+)`", str(error)):
            raise CallFailed("lasting", f"is not set up. Set {variable[1]}.") from None
        advice = "Set AWS_REGION." if "region" in str(error) else str(error)
        raise CallFailed("lasting", f"is not set up. {advice}") from None
    keys = [endpoint.key, provider.credential_from_env(), getattr(provider.client, "api_key", "")]
    keys += [value for _, value in endpoint.headers]
    profile = model.profile
    return Client(
        model,
        [key for key in keys if isinstance(key, str) and key not in ("", _NO_KEY)],
        None if endpoint.url else model.context_window,
        bool(profile.get("supports_json_schema_output")),
        bool(profile.get("thinking_enabled_by_default") or profile.get("thinking_always_enabled")),
        profile.get("supports_image_input", True),
        profile.get("supports_document_input", True),
    )


def _own_provider(endpoint: Endpoint) -> Provider[Any]:
    quirks, given = quirks_of(endpoint.provider), dict[str, Any]()
    if endpoint.key:
        given["api_key"] = endpoint.key
    if quirks.url:
        given["base_url"] = quirks.url
    if endpoint.provider == "google":
        given["http_client"] = _Http(endpoint)
    elif endpoint.provider == "bedrock":
        given["region_name"] = os.environ.get("AWS_REGION")  # boto3 reads only its older name
    elif endpoint.provider.startswith("azure") and not os.environ.get("OPENAI_API_VERSION"):
        given["azure_endpoint"] = _azure_v1(os.environ.get("AZURE_OPENAI_ENDPOINT", ""))
    return _provider(quirks.library, given)


def _provider_at_url(endpoint: Endpoint) -> Provider[Any]:
    quirks, url = quirks_of(endpoint.provider), endpoint.url
    given: dict[str, Any] = {"api_key": endpoint.key or _NO_KEY}
    if endpoint.format == "bedrock":
        return _provider("bedrock", {"bedrock_client": _unsigned_bedrock(url, endpoint.key)})
    given["http_client"] = _Http(endpoint)
    if endpoint.format != "openai":  # these two clients add their own version to the path
        return _provider(endpoint.format, given | {"base_url": re.sub(r"/v1(beta)?$", "", url)})
    given["base_url"] = _azure_v1(url) if endpoint.provider.startswith("azure") else url
    if quirks.own_profile:
        return _provider(quirks.library, given)
    if _OPENAI_NAMES.match(endpoint.name):
        return _provider("openai", given)
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    # Some servers ignore the newer name of the token limit.
    profile: Any = {
        "openai_chat_supports_max_completion_tokens": False,
        "supports_json_schema_output": True,
    }
    return OpenAICompatibleProvider("compatible", profile=profile, **given)


def _unsigned_bedrock(url: str, key: str) -> Any:
    """So that none of the machine's AWS credentials goes to the URL."""
    boto3, botocore = import_module("boto3"), import_module("botocore")
    config = botocore.client.Config(signature_version=botocore.UNSIGNED, read_timeout=600)
    client = boto3.Session().client("bedrock-runtime", "us-east-1", endpoint_url=url, config=config)
    headers = {"authorization": f"Bearer {key}"} if key else {}
    client.meta.events.register("before-send", lambda request, **_: request.headers.update(headers))
    return client


def _provider(name: str, given: dict[str, Any]) -> Provider[Any]:
    if not given:
        return infer_provider(name)
    kind = infer_provider_class(name)
    if unknown := given.keys() - inspect.signature(kind).parameters.keys():
        raise UserError(f"Its provider takes no {min(unknown)} from `models.servers`.")
    return kind(**given)


def _azure_v1(url: str) -> str:
    """A resource's address as its API that needs no version."""
    return f"{url.rstrip('/')}/openai/v1" if url and urlsplit(url).path in ("", "/") else url


def _model(endpoint: Endpoint, provider: Provider[Any]) -> Model:
    kind, quirks = quirks_of(endpoint.provider).library, quirks_of(endpoint.provider)
    if endpoint.url and not (quirks.own_profile and endpoint.format == "openai"):
        responses = endpoint.provider in ("openai-responses", "azure-responses")
        kind = "openai-responses" if responses else endpoint.format
    if kind in ("openai", "azure") and (endpoint.url or os.environ.get(quirks.url_variable)):
        kind = "openai-responses" if _needs_responses(endpoint.name) else "openai-chat"
    model: Any = infer_model(f"{kind}:{endpoint.name}", lambda _: provider)
    client = provider.client
    if hasattr(client, "chat") and hasattr(client, "responses"):
        client.chat.completions, client.responses  # noqa: B018  # they load now, off the event loop
        model.profile.update(_CHAT_PROFILE)
    elif kind == "anthropic":
        client.beta.messages  # noqa: B018
    elif kind == "bedrock":  # the one library whose retries no setting turns off
        service = client.meta.service_model.service_id.hyphenize()
        client.meta.events.unregister(f"needs-retry.{service}", unique_id=f"retry-config-{service}")
    return model  # type: ignore[no-any-return]


def _needs_responses(name: str) -> bool:
    from pydantic_ai.providers.openai import OpenAIProvider

    profile = OpenAIProvider.model_profile(name) or {}
    return bool(profile.get("openai_chat_function_tools_require_reasoning_off"))


class _Http(httpx2.AsyncClient):
    """It follows no redirect, which would take the key to another address."""

    def __init__(self, endpoint: Endpoint) -> None:
        limits = httpx2.Limits(keepalive_expiry=30)
        super().__init__(verify=_tls(), timeout=600, follow_redirects=False, limits=limits)
        self._endpoint = endpoint

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        endpoint = self._endpoint
        if endpoint.format == "google" and (added := payloads.loads(endpoint.body)):
            body = _merged(payloads.loads(request.content), added)  # its adapter takes no fields
            del request.headers["content-length"]
            request = httpx2.Request(
                "POST",
                request.url,
                headers=request.headers,
                json=body,
                extensions=request.extensions,
            )
        if endpoint.url:  # clients add headers from the environment, meant for their own provider
            for name in [name for name in request.headers if not _OWN_HEADERS.fullmatch(name)]:
                del request.headers[name]
            request.headers.update(dict(endpoint.headers))
        options["follow_redirects"] = False
        response = await super().send(request, **options)
        whole = response.is_success and "json" in response.headers.get("content-type", "")
        if whole and options.get("stream") and request.url.path.endswith("/chat/completions"):
            return _as_stream(request, await response.aread())
        return response


def _merged(body: Any, added: Any) -> Any:
    if not (isinstance(body, dict) and isinstance(added, dict)):
        return added
    return body | {name: _merged(body.get(name), value) for name, value in added.items()}


def _as_stream(request: httpx2.Request, completion: bytes) -> httpx2.Response:
    """A server that cannot stream sends its whole reply, which is paid for and so is used."""
    chunk = payloads.loads(completion) | {"object": "chat.completion.chunk"}
    for choice in chunk.get("choices", ()):
        choice["delta"] = choice.pop("message", {})
        for index, call in enumerate(choice["delta"].get("tool_calls") or ()):
            call["index"] = index
    events = b"data: %b\n\ndata: [DONE]\n\n" % payloads.dumps(chunk)
    headers = {"content-type": "text/event-stream"}
    return httpx2.Response(200, headers=headers, content=events, request=request)
