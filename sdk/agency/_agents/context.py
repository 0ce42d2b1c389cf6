"""`Context`: an attempt's context, with its steps and its language model."""

import sys
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, cast, overload

from agency._agents.attempt import AttemptContext, current
from agency._agents.definition import Agent
from agency._agents.host import Blocked
from agency._agents.steps import operations
from agency._agents.steps.operations import NO_DEFAULT, Duration
from agency.errors import TaskError

if TYPE_CHECKING:
    from agency._models.model import Model

R = TypeVar("R")


class Context(AttemptContext):
    """An agent gets this in a parameter annotated `Context`.

    Set `confidence` (0 to 1) when the output is doubtful; below the agent's `min_confidence` it
    goes to a reviewer or a person.

    After a long wait the agent starts again from the top, and replays its steps. One that has
    `effects=True` passes `nothing_happened=True` if it has not acted before the wait.
    """

    @cached_property
    def model(self) -> "Model | None":
        """The agent's language model, or None if none is set. It needs `uses_model=True`."""
        from agency._models.model import agents_model

        return agents_model(self)

    @overload
    async def step(
        self, name: str, function: Callable[..., Awaitable[R]], /, *args: Any, **kwargs: Any
    ) -> R: ...
    @overload
    async def step(
        self, name: str, function: Callable[..., R], /, *args: Any, **kwargs: Any
    ) -> R: ...
    async def step(self, name: str, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Call the function once. Later attempts get its result, which must have a JSON form."""
        return await self.on_own_loop(operations.step(self, name, function, args, kwargs))

    def step_sync(self, name: str, function: Callable[..., R], /, *args: Any, **kwargs: Any) -> R:
        """`step` for agents that are not async."""
        return self.wait(self.step(name, function, *args, **kwargs))

    async def call(
        self, agent: Agent[..., Any] | str, /, *, nothing_happened: bool = False, **inputs: Any
    ) -> Any:
        """Run an agent or capability as a sub-task, and get its output or a `TaskError`."""
        if not isinstance(agent, Agent | str):
            message = f"ctx.call takes an agent or a capability's name, not {agent!r}."
            raise TaskError(message, retryable=False)
        capability = agent if isinstance(agent, str) else agent.capability
        signature = None if isinstance(agent, str) else agent.signature
        return await self.on_own_loop(
            operations.call(self, capability, signature, inputs, nothing_happened=nothing_happened)
        )

    def call_sync(
        self, agent: Agent[..., Any] | str, /, *, nothing_happened: bool = False, **inputs: Any
    ) -> Any:
        """`call` for agents that are not async."""
        return self.wait(self.call(agent, nothing_happened=nothing_happened, **inputs))

    def sleep(
        self, length: Duration, /, *, nothing_happened: bool = False
    ) -> Coroutine[Any, Any, None]:
        """Await it to wait for some seconds, a timedelta, or until a datetime, across restarts."""
        return self.on_own_loop(operations.sleep(self, length, _caller(), nothing_happened))

    def sleep_sync(self, length: Duration, /, *, nothing_happened: bool = False) -> None:
        """`sleep` for agents that are not async."""
        self.wait(operations.sleep(self, length, _caller(), nothing_happened))

    async def ask(
        self,
        key: str,
        question: str,
        options: Sequence[str] = (),
        *,
        timeout: Duration | None = None,
        default: Any = NO_DEFAULT,
        nothing_happened: bool = False,
    ) -> str:
        """A person's or a webhook's answer, or `default` if none comes within `timeout`."""
        asked = operations.question_of(key, question, options)
        asked.nothing_happened = nothing_happened
        return cast(str, await self.on_own_loop(operations.ask(self, asked, timeout, default)))

    def ask_sync(
        self,
        key: str,
        question: str,
        options: Sequence[str] = (),
        *,
        timeout: Duration | None = None,
        default: Any = NO_DEFAULT,
        nothing_happened: bool = False,
    ) -> str:
        """`ask` for agents that are not async, and for plain functions that an async one calls."""
        asked = operations.question_of(key, question, options)
        asked.nothing_happened = nothing_happened
        if timeout is not None or not self.on_loop:
            return cast(str, self.wait(operations.ask(self, asked, timeout, default)))
        if (answer := operations.known_answer(self, asked)) is None:
            raise Blocked(asked)  # nothing can wait here, so the question is the attempt's result
        return answer


def _caller() -> str:
    return sys._getframe(2).f_code.co_qualname


def current_context() -> Context | None:
    """The context of the attempt that the caller runs in, or None outside any."""
    return cast(Context | None, current.get(None))
