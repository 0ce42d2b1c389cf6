"""Finds agents in users' files and in installed packages."""

import importlib.util
import sys
import traceback
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from agency._agents.agent_tools import AgentTool
from agency._agents.definition import Agent
from agency.errors import Refused

AgentSource = Agent[..., Any] | ModuleType | Path | str


@dataclass(frozen=True)
class AgentFiles:
    """The files that an executor was given, and the agents that they define."""

    paths: Sequence[str]
    names: Collection[str]


def load_agents(sources: Iterable[AgentSource]) -> list[Agent[..., Any]]:
    """From agents, modules, `.py` and `.yaml` files. Two different agents may not share a name."""
    imported = cache(_import)  # a file of tools runs once, however many agents name it
    found: dict[str, Agent[..., Any]] = {}
    for source in sources:
        read = _read(Path(source), imported) if isinstance(source, str | Path) else source
        for agent in _agents_in(read):
            if found.setdefault(agent.name, agent) is not agent:
                raise Refused(f'Two agents are called "{agent.name}". Rename one of them.')
    for agent in (agents := list(found.values())):
        for tool in agent.tools:
            callee = tool.agent if isinstance(tool, AgentTool) else None
            if isinstance(callee, Agent) and callee.name not in found:
                agents.append(found.setdefault(callee.name, callee))
    return agents


def installed_agents() -> list[Agent[..., Any]]:
    """Those that packages offer in the entry-point group `agency.agents`."""
    offered = []
    for entry in entry_points(group="agency.agents"):
        try:
            offered += _agents_in(entry.load())
        except Exception as error:
            raise Refused(
                f"The installed agents in {entry.value} cannot be loaded: {error}. "
                "Repair or uninstall their package."
            ) from error
    return load_agents(offered)


def _agents_in(source: object) -> list[Agent[..., Any]]:
    if isinstance(source, Agent):
        return [source]
    if isinstance(source, list | tuple):
        return [agent for member in source for agent in _agents_in(member)]
    if not isinstance(source, ModuleType):
        raise Refused(f"{source!r} is not an agent. Put @agent above the function.")
    return [member for member in vars(source).values() if isinstance(member, Agent)]


def _read(path: Path, imported: Callable[[Path], ModuleType]) -> object:
    if not path.is_file():
        raise Refused(f"There is no file {path}. Check the path after --agents.")
    if path.suffix.lower() in (".yaml", ".yml"):
        from agency._models.yaml_agents import Definitions

        return Definitions(path.resolve(), lambda file: imported(file.resolve())).agents()
    if not _agents_in(module := imported(path.resolve())):
        raise Refused(f"{path.name} defines no agent. Put @agent above a function.")
    return module


def _import(path: Path) -> ModuleType:
    name = path.stem if _is_free(path) else f"agency_file_{abs(hash(path)):x}"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise Refused(f"{path.name} is not a Python file. Give a .py or .yaml file of agents.")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # so that it can import the files beside it
    try:
        # Cached bytecode would miss an edit made within the same second.
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
        line = f" at line {frames[-1].lineno}" if frames else ""
        cause = error if isinstance(error, Refused) else f"{type(error).__name__}: {error}. Fix it."
        raise Refused(f"{path.name} cannot be loaded{line}. {cause}") from None
    return module


def _is_free(path: Path) -> bool:
    """Whether importing the file under its own name would hide no other module."""
    if path.stem in sys.modules or not path.stem.isidentifier():
        return False
    other = importlib.util.find_spec(path.stem)
    return other is None or other.origin == str(path)
