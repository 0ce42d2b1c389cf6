"""The `models` section of agency.yaml, and which model and server a caller gets."""

import os
import re
from dataclasses import dataclass, field
from importlib.util import find_spec
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, PositiveInt, SecretStr

from agency import payloads
from agency._agents.versions import digest
from agency._models.calling.fake_model import FakeModel
from agency._models.calling.quirks import Format, Quirks, listed, quirks_of
from agency.errors import Refused, suggest
from agency.redaction import without_secrets
from agency.settings import Section, Settings, Thinking
from agency.v1.executor_pb2 import RunFacts
from agency.v1.spec_pb2 import AgentSpec

PLAIN_TOKENS = 4096
"""The room for a reply, unless the settings give one or the model thinks."""

_ALIASES = {"gemini": "google", "alibaba": "qwen"}
_NAME = re.compile(r"(?:((?:gateway/)?[A-Za-z][A-Za-z0-9_-]*):)?(.+)")


class ModelServer(Section):
    """Without a `url`, it adds to the requests of the provider that it is named after."""

    url: str = ""
    api_key: SecretStr | None = None
    format: Format | None = None
    headers: dict[str, SecretStr] = Field(default_factory=dict)
    body: dict[str, JsonValue] = Field(default_factory=dict)


class Price(Section):
    """US dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)


class ModelSettings(Section):
    default: str = ""
    url: str = ""
    fallback: str = ""
    planner: str = ""
    judge: str = ""
    servers: dict[str, ModelServer] = Field(default_factory=dict)
    context: dict[str, PositiveInt] = Field(default_factory=dict)
    prices: dict[str, Price] = Field(default_factory=dict)
    text_only: list[str] = Field(default_factory=list)
    max_tokens: int = Field(0, gt=0)  # unset, the caller finds one
    thinking: Thinking | None = None
    temperature: float | None = Field(None, ge=0)
    timeout: float | None = Field(None, gt=0)
    retries: int = Field(4, ge=0)
    corrections: int = Field(2, ge=0)
    tool_calls: int = Field(20, ge=0)
    inline_characters: int = Field(4000, ge=500)
    cell_values: bool = True


@dataclass(frozen=True)
class Endpoint:
    """One model on one server. Without a `url` it is the provider's own."""

    label: str
    provider: str
    name: str
    url: str = ""
    format: Format = "openai"
    key: str = field(default="", repr=False)
    """From the settings. A provider's own is left to its library, which reads the environment."""
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    body: bytes = field(default=b"{}", repr=False)


@dataclass(frozen=True)
class ModelChoice:
    """A caller's model, then its fallback if it has one, and the settings that apply to it."""

    endpoints: tuple[Endpoint, ...]
    settings: ModelSettings

    @property
    def model(self) -> str:
        return self.endpoints[0].label


def choose(
    settings: Settings, name: str, role: str = "", run: RunFacts | None = None, own: str = ""
) -> ModelChoice | None:
    """The model of an agent or, with no role, of the "planner" or the "judge".

    The first of these wins: the agent's or role's settings, its `own` option, the run's model,
    AGENCY_MODEL, `models.default`. The judge has only a model that is named for it.
    """
    section, entry = settings.section("models", ModelSettings), settings.for_agent(name, role)
    run, service = run or RunFacts(), "" if role else name
    own = (
        entry.model or own or {"planner": section.planner, "judge": section.judge}.get(service, "")
    )
    given = run.model
    if fake := FakeModel.named(given):
        if not service or service in fake.services:
            return ModelChoice((Endpoint(given, "fake", given),), section)
        given = ""
    shared = given or os.environ.get("AGENCY_MODEL") or section.default
    if not (model := own or ("" if service == "judge" else shared)):
        return None
    # A URL also serves that provider's other models, so no data leaves a private server unasked.
    urls = [
        (model, entry.model_url or ""),
        (shared or model, run.model_url),
        (section.default or shared or model, section.url),
    ]
    endpoints = tuple(
        _endpoint(label, urls, section)
        for label in dict.fromkeys([model, entry.fallback_model or section.fallback])
        if label
    )
    for server in section.servers:
        if any(split_label(f"{server}:_")[0] == each.provider for each in endpoints):
            settings.require("models", "servers", server)
    if (
        model == given
        and not own
        and given not in (os.environ.get("AGENCY_MODEL"), section.default)
    ):
        _refuse_personal(endpoints[0])
    own_limits = entry.model_dump(include={"max_tokens", "retries", "thinking"}, exclude_none=True)
    return ModelChoice(endpoints, section.model_copy(update=own_limits))


def _refuse_personal(endpoint: Endpoint) -> None:
    if quirks_of(endpoint.provider).personal and not endpoint.url:
        raise Refused(
            f"{endpoint.label} would use the login of the machine that hosts the agent, so a run "
            "may not choose it. Name it in that machine's agency.yaml or AGENCY_MODEL."
        )


def configure(spec: AgentSpec, settings: Settings) -> None:
    """Name the agent's own model in its spec, and add what shapes replies to its version."""
    spec.model = settings.for_agent(spec.name, spec.role).model or spec.model
    try:
        choice = choose(settings, spec.name, spec.role, own=spec.model)
    except UnknownServer:  # a run may yet bring the URL
        choice = None
    section = settings.section("models", ModelSettings)
    shaping = section.model_dump(include={"temperature", "inline_characters", "cell_values"})
    entry = settings.for_agent(spec.name, spec.role)
    limit = entry.max_tokens or section.max_tokens or PLAIN_TOKENS
    if (thinking := section.thinking if entry.thinking is None else entry.thinking) is not None:
        shaping["thinking"] = thinking
    if bodies := {name: server.body for name, server in section.servers.items() if server.body}:
        shaping["bodies"] = bodies
    servers = [(endpoint.label, endpoint.url) for endpoint in choice.endpoints] if choice else []
    spec.version = digest(spec.version, spec.model, servers, shaping, limit)


class UnknownServer(Refused):
    """A model's name does not say where it is served."""


def split_label(label: str) -> tuple[str, str]:
    found = _NAME.fullmatch(label.strip())
    provider, name = (found[1] or "", found[2]) if found else ("", "")
    return _ALIASES.get(provider.lower(), provider.lower()), name


def _endpoint(label: str, urls: list[tuple[str, str]], section: ModelSettings) -> Endpoint:
    if FakeModel.named(label):
        return Endpoint(label, "fake", label)
    provider, name = split_label(label)
    quirks = quirks_of(provider)
    servers = {split_label(f"{known}:_")[0]: server for known, server in section.servers.items()}
    server = servers.get(provider) or ModelServer()
    url = next((url for served, url in urls if url and split_label(served)[0] == provider), "")
    own_url = server.url or (quirks.local_url and _local_url(quirks))
    if url := (url or own_url).rstrip("/"):
        if not re.match(r"https?://[^/\s]", url) or "@" in urlsplit(url).netloc:
            raise Refused(
                f'"{without_secrets(url)}" cannot be a model\'s URL. Write it like '
                "http://localhost:8080/v1, and put any key under `models.servers` in agency.yaml."
            )
        # A provider's key never goes to a URL. Only the key and headers tied to that URL do.
        if url != own_url.rstrip("/"):
            tied = (each for each in servers.values() if each.url.rstrip("/") == url)
            server = next(tied, ModelServer())
    elif provider not in listed() and not _library_knows(provider):
        hint = suggest(provider, [*(n for n, q in listed().items() if not q.personal), *servers])
        raise UnknownServer(
            f'The model "{label}" names no known provider. Write PROVIDER:NAME, or give '
            f"its server with --model-url. {hint}"
        )
    # Bedrock's own API has no version in its path; what stands in front of it speaks OpenAI's.
    fronted = quirks.format == "bedrock" and url.endswith("/v1")
    return Endpoint(
        label,
        provider,
        name,
        url,
        server.format or ("openai" if fronted else quirks.format),
        server.api_key.get_secret_value() if server.api_key else "",
        tuple((header, value.get_secret_value()) for header, value in server.headers.items()),
        payloads.dumps(server.body),
    )


def _local_url(quirks: Quirks) -> str:
    return os.environ.get(quirks.url_variable) or quirks.local_url


def _library_knows(provider: str) -> bool:
    """It takes a second, so it is asked only about a provider that is not in our own list."""
    if not provider or not find_spec("pydantic_ai"):
        return False
    from pydantic_ai.providers import infer_provider_class

    try:
        infer_provider_class(provider)
    except ValueError:
        return False
    except ImportError as error:
        raise Refused(f"The provider {provider} needs a library. {error}") from None
    return True
