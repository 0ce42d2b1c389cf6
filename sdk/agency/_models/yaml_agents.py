"""Model agents that are written in YAML."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import ConfigDict, Field, ValidationError

from agency import payloads
from agency._agents.definition import Agent, Key
from agency._agents.options.rules import Rule
from agency._agents.tools import Tool
from agency._models.agent import ModelAgent
from agency._models.mcp import McpServer
from agency.errors import Refused, suggest
from agency.settings import Section, expand_variables

_HOOKS = ("build_prompt", "parse_reply", "validate")


class _Server(Section):
    mcp: str
    command: str | list[str] = ""
    url: str = ""
    tools: list[str] | None = None
    read_only: bool | list[str] = False
    approval: bool = True
    env: dict[str, str] = Field(default_factory=dict)
    headers: dict[str, str] = Field(default_factory=dict)


class _Entry(Section):
    """Only the keys that are given are passed on, so the defaults are `ModelAgent`'s own."""

    model_config = ConfigDict(extra="allow")

    name: str
    prompt: str
    input: Any = None
    output: Any = None
    tools: list[str | dict[str, Any]] | None = None
    key_fields: list[str] | None = None
    reason: str = ""
    stream: bool = False
    model: str = ""
    capability: str = ""
    role: str = ""
    description: str = ""
    examples: list[str] | None = None
    reads: list[str] | None = None
    writes: str | Key | None = None
    review: str = ""
    rules: list[str | dict[str, Any]] | None = None
    when: dict[str, Any] | None = None
    cache: bool = False
    approval: bool = False
    min_confidence: float = 0
    max_concurrency: int = 0
    timeout: float = 0
    retries: int = 0


class Definitions:
    """One YAML file: an agent, a list of them, or either under `agents`, also by name."""

    def __init__(self, path: Path, load: Callable[[Path], ModuleType]) -> None:
        self._path, self._load = path, load

    def agents(self) -> list[ModelAgent]:
        name = self._path.name
        found = payloads.load_yaml(payloads.decode_text(self._path.read_bytes(), name), name)
        if isinstance(found, dict) and found.keys() == {"agents"}:
            found = found["agents"]
        if isinstance(found, dict) and all(isinstance(entry, dict) for entry in found.values()):
            found = [{"name": key} | entry for key, entry in found.items()]
        entries = [found] if isinstance(found, dict) else found
        if not entries or not isinstance(entries, list):
            raise Refused(f"{name} defines no agent. List each with a `name` and a `prompt`.")
        return [self._agent(entry, number) for number, entry in enumerate(entries, 1)]

    def _agent(self, entry: Any, number: int) -> ModelAgent:
        label = entry.get("name", number) if isinstance(entry, dict) else number
        try:
            known = [*_Entry.model_fields, *_HOOKS]
            for key in entry.keys() - set(known) if isinstance(entry, dict) else ():
                raise Refused(f'"{key}" is not an option. {suggest(str(key), known, most=30)}')
            checked = _Entry.model_validate(entry)
            options = {k: v for k, v in checked if k in checked.model_fields_set and v is not None}
            options |= {hook: self._find(str(entry[hook])) for hook in _HOOKS if hook in entry}
            options["tools"] = [self._tool(tool) for tool in checked.tools or ()]
            options["rules"] = [_rule(rule) for rule in checked.rules or ()]
            agent = ModelAgent(**options)
            agent.spec  # noqa: B018  # so that a fault in it is named with its file
        except ValidationError as error:
            problem = f"{payloads.describe_invalid(error)}. See docs/models.md."
        except Refused as error:
            problem = str(error)
        else:
            return agent
        raise Refused(f"Agent {label} in {self._path.name} cannot be loaded. {problem}")

    def _tool(self, entry: str | dict[str, Any]) -> Tool[..., Any] | Agent[..., Any] | McpServer:
        if isinstance(entry, str):
            found = self._find(entry)
            return found if isinstance(found, Tool | Agent | McpServer) else Tool(found)
        server = _Server.model_validate(expand_variables(entry, self._path))
        return McpServer(server.mcp, **server.model_dump(exclude={"mcp"}), folder=self._path.parent)

    def _find(self, reference: str) -> Any:
        """`file.py:name`, beside the YAML file, or `package.module:name`."""
        source, _, name = reference.rpartition(":" if ":" in reference else ".")
        if not source or name == "py":
            raise Refused(f'"{reference}" names no function. Write FILE.py:NAME or MODULE:NAME.')
        if source.endswith(".py"):
            if not (path := self._path.parent / source).is_file():
                raise Refused(f"There is no file {path}. Paths start at {self._path.name}.")
            module = self._load(path)
        else:
            try:
                module = import_module(source)
            except (ImportError, TypeError) as error:
                raise Refused(f"{source} cannot be imported: {error}. Install it.") from None
        found = getattr(module, name, None)
        if not (callable(found) or isinstance(found, McpServer)):
            public = [n for n, member in vars(module).items() if callable(member) and n[0] != "_"]
            raise Refused(f'{source} has no function "{name}". {suggest(name, public)}')
        return found


def _rule(entry: str | dict[str, Any]) -> Rule:
    try:
        return Rule(entry) if isinstance(entry, str) else Rule(**entry)
    except TypeError as error:
        raise Refused(f"A rule is not valid: {error}. See docs/agents.md.") from None
