"""`providers.toml`, which explains each field."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Literal

Format = Literal["openai", "anthropic", "google", "bedrock"]


@dataclass(frozen=True)
class Quirks:
    library: str
    url: str = ""
    local_url: str = ""
    url_variable: str = ""
    format: Format = "openai"
    own_profile: bool = False
    schema_with_tools: bool = False
    stream: bool = False
    thinking_field: str = ""
    personal: bool = False


@cache
def listed() -> dict[str, Quirks]:
    entries = tomllib.loads((files(__package__) / "providers.toml").read_text(encoding="utf-8"))
    return {name: Quirks(**{"library": name} | entry) for name, entry in entries.items()}


def quirks_of(provider: str) -> Quirks:
    return listed().get(provider) or Quirks(provider)
