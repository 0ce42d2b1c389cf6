"""Settings from the environment and `agency.yaml`. Options given in code or on the CLI win."""

import os
import re
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    PositiveInt,
    PrivateAttr,
    RootModel,
    TypeAdapter,
    ValidationError,
)

from agency import payloads
from agency.errors import Refused

S = TypeVar("S")

ADMIN = "admin"
"""The submitter of runs that are started with the mesh's own token."""

_VARIABLE = re.compile(r"\$\{(\w+)\}")

Thinking = bool | Literal["minimal", "low", "medium", "high", "xhigh", "max"]
_BY_ENTRY = {("connections",), ("archive",), ("http", "services"), ("models", "servers")}
_READ_BY_ALL = ("standing_approvals", "approval_hours", "retention_days", "admission")
_TYPED_WHEN_USED = ("agents", "roles", "webhook")


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class AgentSettings(Section):
    """Overrides an agent's own options. `timeout` is in seconds."""

    timeout: float | None = Field(None, gt=0)
    retries: int | None = Field(None, ge=0)
    max_concurrency: int | None = Field(None, gt=0)
    min_confidence: float | None = Field(None, ge=0, le=1)
    model: str | None = None
    model_url: str | None = None
    fallback_model: str | None = None
    max_tokens: int | None = Field(None, gt=0)
    thinking: Thinking | None = None


class StandingApproval(Section):
    """Where an audited result may go unasked. `to` holds recipients or destinations."""

    capability: str
    to: list[str] = Field(min_length=1)


class QuotaSettings(Section):
    """One entry of `quotas`, under a tool's or a model's name. `per` is in seconds."""

    concurrency: int = Field(default=0, ge=0)
    rate: int = Field(default=0, ge=0)
    per: float = Field(default=1, gt=0)


class Quotas(RootModel[dict[str, PositiveInt | QuotaSettings]]):
    model_config = ConfigDict(defer_build=True)


class Admission(Section):
    """What one orchestrator takes on. Past these, a new run is told to come back."""

    runs: int = Field(10_000, gt=0)
    tasks: int = Field(1_000_000, gt=0)
    starts_per_second: int = Field(10_000, gt=0)


class Settings(Section):
    agents: dict[str, AgentSettings] = {}
    roles: dict[str, AgentSettings] = {}
    standing_approvals: list[StandingApproval] = []
    approval_hours: float | None = Field(None, gt=0)
    retention_days: float | None = Field(None, gt=0)
    webhook: HttpUrl | None = None
    admission: Admission = Field(default_factory=lambda: Admission.model_construct())
    # Whoever uses one of these sections checks it, with `section`.
    models: dict[str, Any] = {}
    connections: dict[str, Any] = {}
    http: dict[str, Any] = {}
    mail: dict[str, Any] = {}
    archive: dict[str, Any] = {}
    quotas: dict[str, Any] = {}
    feedback: dict[str, Any] = {}
    judge: dict[str, Any] = {}

    _unset: dict[tuple[str, ...], str] = PrivateAttr(default_factory=dict)

    def require(self, *path: str) -> None:
        """Refuses if the settings under these keys use a variable that this process lacks."""
        for where, message in self._unset.items():
            if where[: len(path)] == path:
                raise Refused(message)

    def is_set(self, *path: str) -> bool:
        return not any(where[: len(path)] == path for where in self._unset)

    def section(self, name: str, shape: type[S]) -> S:
        """Whoever uses one entry of a list of connections or servers calls `require` for it."""
        for where in self._unset:
            if where[0] == name and not {where[:1], where[:2]} & _BY_ENTRY:
                self.require(*where)
        try:
            return TypeAdapter(shape).validate_python(getattr(self, name))
        except ValidationError as error:
            problems = payloads.describe_invalid(error)
            raise Refused(
                f"`{name}` in agency.yaml is not valid: {problems}. See docs/settings.md."
            ) from None

    def quota(self, name: str) -> QuotaSettings | None:
        """What `quotas` says for a tool or a model. A plain number is a concurrency."""
        entry = self.section("quotas", Quotas).root.get(name) if self.quotas else None
        return QuotaSettings(concurrency=entry) if isinstance(entry, int) else entry

    def for_agent(self, name: str, role: str) -> AgentSettings:
        """An agent's own entry wins over its role's."""
        self.require("roles", role)
        self.require("agents", name)
        entries = filter(None, [self.roles.get(role), self.agents.get(name)])
        chosen = {key: getattr(e, key) for e in entries for key in e.model_fields_set}
        return AgentSettings.model_construct(**chosen)


def settings_path() -> Path | None:
    if named := os.environ.get("AGENCY_CONFIG"):
        return Path(named).absolute()
    return path if (path := Path("agency.yaml").absolute()).exists() else None


def load_settings(path: Path | None = None) -> Settings:
    if (path := path or settings_path()) is None:
        return Settings.model_construct()
    try:
        text = payloads.decode_text(path.read_bytes(), str(path))
        unset: dict[tuple[str, ...], str] = {}
        written = _expanded(payloads.load_yaml(text, str(path)) or {}, path, unset)
        settings = Settings.model_validate(written)
        settings._unset = unset
        return settings
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}. Check AGENCY_CONFIG.") from None
    except ValidationError as error:
        problems = payloads.describe_invalid(error)
        raise Refused(f"{path} is not valid: {problems}. See docs/settings.md.") from None


def expand_variables(value: Any, path: Path) -> Any:
    """Runs after parsing, so a variable's content stays text."""
    expanded = _expanded(value, path, unset := dict[tuple[str, ...], str]())
    for message in unset.values():
        raise Refused(message)
    return expanded


def _expanded(
    value: Any, file: Path, unset: dict[tuple[str, ...], str], where: tuple[str, ...] = ()
) -> Any:
    """One role's secret is not given to the others, so it is missed only where it is used."""
    if isinstance(value, dict):
        return {key: _expanded(v, file, unset, (*where, str(key))) for key, v in value.items()}
    if isinstance(value, list):
        return [_expanded(item, file, unset, where) for item in value]
    if not isinstance(value, str):
        return value
    for name in _VARIABLE.findall(value):
        if name not in os.environ:
            unset[where] = message = f"{file} uses ${{{name}}}, which is not set. Export it first."
            if where and where[0] in _TYPED_WHEN_USED:
                return None
            if where and where[0] in _READ_BY_ALL:
                raise Refused(message)
            return value
    return _VARIABLE.sub(lambda found: os.environ[found[1]], value)
