"""An agent in another's `tools`. Each call of it is a sub-task."""

import copy
from collections.abc import Callable
from typing import Any, Protocol, Self

from agency._agents.attempt import current
from agency._agents.signatures import Signature
from agency._agents.steps import operations
from agency._agents.tools import Tool
from agency.v1.spec_pb2 import ToolSpec


class Callee(Protocol):
    capability: str
    function: Callable[..., Any]
    signature: Signature

    @property
    def description(self) -> str: ...
    @property
    def changes_things(self) -> bool: ...
    @property
    def acts_unasked(self) -> bool: ...


class AgentTool(Tool[..., Any]):
    def __init__(self, agent: Callee) -> None:
        self.agent, self.function, self.signature = agent, agent.function, agent.signature
        self.name, self.description = agent.capability, agent.description
        self.cache, self.states_approval = False, not agent.acts_unasked
        self.spec = ToolSpec(name=self.name, description=self.description)
        # The sub-task answers for its own effects, so calling it again repeats nothing.
        self.spec.effects = self.spec.idempotent = agent.changes_things

    def for_models(self) -> Self:
        other = copy.copy(self)
        other.states_approval = True
        return other

    async def call_for_model(self, *args: Any, **inputs: Any) -> Any:
        """A model may be misled by its data, so effects need approval unless that is waived."""
        return await operations.call(
            current.get(), self.name, self.signature, inputs, approval=self.agent.acts_unasked
        )
