"""Write agents and run goals. Names load on first use, so importing this package is instant."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agency.agents import Agent, Key, Verdict, agent
    from agency.client import Mesh, connect
    from agency.context import Context
    from agency.errors import AgencyError, InputError, ModelError, OutOfScope, Refused, TaskError
    from agency.models.agent import ModelAgent
    from agency.models.mcp import McpServer
    from agency.references import Column, Database, File, Kind, Table
    from agency.rules import Rule
    from agency.runs import Run
    from agency.tools import Quota, Tool, tool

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
    "InputError",
    "Key",
    "Kind",
    "McpServer",
    "Mesh",
    "ModelAgent",
    "ModelError",
    "OutOfScope",
    "Quota",
    "Refused",
    "Rule",
    "Run",
    "Table",
    "TaskError",
    "Tool",
    "Verdict",
    "agent",
    "connect",
    "tool",
]

_MODULES = {
    "agents": ("Agent", "Key", "Verdict", "agent"),
    "client": ("Mesh", "connect"),
    "context": ("Context",),
    "errors": ("AgencyError", "InputError", "ModelError", "OutOfScope", "Refused", "TaskError"),
    "models.agent": ("ModelAgent",),
    "models.mcp": ("McpServer",),
    "references": ("Column", "Database", "File", "Kind", "Table"),
    "rules": ("Rule",),
    "runs": ("Run",),
    "tools": ("Quota", "Tool", "tool"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"agency.{module}"), name)
        raise AttributeError(f"module 'agency' has no attribute {name!r}")
