"""The `models` section of agency.yaml, and which model and server a caller gets."""

import os
import re
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, PositiveInt, SecretStr

from agency._agents.versions import digest
from agency._models.calling.fake_model import FakeModel
from agency.errors import Refused, suggest
from agency.redaction import without_secrets
from agency.settings import Section, Settings
from agency.v1.executor_pb2 import RunFacts
from agency.v1.spec_pb2 import AgentSpec

Format = Literal["openai", "anthropic", "google"]

KEY_VARIABLES = {
    "openai": ("OPENAI_API_KEY",),
    "anthropic": ("ANTHROPIC_API_KEY",),
    "google": ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    "deepseek": ("DEEPSEEK_API_KEY",),
    "qwen": ("DASHSCOPE_API_KEY", "ALIBABA_API_KEY"),
}
_ALIASES = {"gemini": "google", "alibaba": "qwen"}
_FORMATS: dict[str, Format] = {"anthropic": "anthropic", "google": "google"}
_OLLAMA = "http://localhost:11434/v1"
_NAME = re.compile(r"(?:([A-Za-z][A-Za-z0-9_-]*):)?(.+)")


class ModelServer(Section):
    url: str
    api_key: SecretStr | None = None
    format: Format | None = None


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
    max_tokens: int = Field(4096, gt=0)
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
    own_limits = entry.model_dump(include={"max_tokens", "retries"}, exclude_none=True)
    return ModelChoice(endpoints, section.model_copy(update=own_limits))


def configure(spec: AgentSpec, settings: Settings) -> None:
    """Name the agent's own model in its spec, and add what shapes replies to its version."""
    spec.model = settings.for_agent(spec.name, spec.role).model or spec.model
    try:
        choice = choose(settings, spec.name, spec.role, own=spec.model)
    except UnknownServer:  # a run may yet bring the URL
        choice = None
    section = settings.section("models", ModelSettings)
    shaping = section.model_dump(include={"temperature", "inline_characters", "cell_values"})
    limit = settings.for_agent(spec.name, spec.role).max_tokens or section.max_tokens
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
    servers = {split_label(f"{known}:_")[0]: server for known, server in section.servers.items()}
    url = next((url for served, url in urls if url and split_label(served)[0] == provider), "")
    url = url or (servers[provider].url if provider in servers else "")
    url = (url or (_OLLAMA if provider == "ollama" else "")).rstrip("/")
    if not url:
        if provider not in KEY_VARIABLES:
            hint = suggest(provider, [*KEY_VARIABLES, "ollama", *servers])
            raise UnknownServer(
                f'The model "{label}" names no known provider. Write PROVIDER:NAME, or give '
                f"its server with --model-url. {hint}"
            )
        key = next(filter(None, map(os.environ.get, KEY_VARIABLES[provider])), "")
        return Endpoint(label, provider, name, "", _FORMATS.get(provider, "openai"), key)
    if not re.match(r"https?://[^/\s]", url) or "@" in urlsplit(url).netloc:
        raise Refused(
            f'"{without_secrets(url)}" cannot be a model\'s URL. Write it like '
            "http://localhost:8080/v1, and put any key under `models.servers` in agency.yaml."
        )
    # A provider's key never goes to a URL. Only the key that the settings tie to it does.
    tied = [servers.get(provider), *servers.values()]
    server = next((s for s in tied if s and s.url.rstrip("/") == url), ModelServer(url=url))
    key = server.api_key.get_secret_value() if server.api_key else ""
    form = server.format or _FORMATS.get(provider, "openai")
    return Endpoint(label, provider, name, url, form, key)
