"""Write agents and run goals. Names load on first use, so importing this package is instant."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agency._agents.context import Context, current_context
    from agency._agents.definition import Agent, Key, Verdict, agent
    from agency._agents.history import Turn
    from agency._agents.options.input_cache import InputCache
    from agency._agents.options.questions import Questions
    from agency._agents.options.review import Review
    from agency._agents.options.rules import Rule
    from agency._agents.tools import Quota, Tool, tool
    from agency._client.mesh import Mesh, connect
    from agency._client.runs import Run
    from agency._contracts.references import Column, Database, File, Kind, Table, file_name_problem
    from agency._models.agent import ModelAgent
    from agency._models.mcp import McpServer
    from agency._models.model import Model
    from agency.errors import AgencyError, InputError, ModelError, OutOfScope, Refused, TaskError

# gRPC reads these when it is imported. It would log each closed connection to standard error, and
# would run its fork handlers whenever an agent starts a subprocess.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")

__all__ = [
    "AgencyError",
    "Agent",
    "Column",
    "Context",
    "Database",
    "File",
    "InputCache",
    "InputError",
    "Key",
    "Kind",
    "McpServer",
    "Mesh",
    "Model",
    "ModelAgent",
    "ModelError",
    "OutOfScope",
    "Questions",
    "Quota",
    "Refused",
    "Review",
    "Rule",
    "Run",
    "Table",
    "TaskError",
    "Tool",
    "Turn",
    "Verdict",
    "agent",
    "connect",
    "current_context",
    "file_name_problem",
    "tool",
]

_MODULES = {
    "_agents.context": ("Context", "current_context"),
    "_agents.definition": ("Agent", "Key", "Verdict", "agent"),
    "_agents.history": ("Turn",),
    "_agents.options.input_cache": ("InputCache",),
    "_agents.options.questions": ("Questions",),
    "_agents.options.review": ("Review",),
    "_agents.options.rules": ("Rule",),
    "_agents.tools": ("Quota", "Tool", "tool"),
    "_client.mesh": ("Mesh", "connect"),
    "_client.runs": ("Run",),
    "_contracts.references": ("Column", "Database", "File", "Kind", "Table", "file_name_problem"),
    "_models.agent": ("ModelAgent",),
    "_models.mcp": ("McpServer",),
    "_models.model": ("Model",),
    "errors": ("AgencyError", "InputError", "ModelError", "OutOfScope", "Refused", "TaskError"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"agency.{module}"), name)
        raise AttributeError(f"module 'agency' has no attribute {name!r}")
