"""`@tool`: a typed function that agents share, under quotas and the rules for effects."""

import asyncio
import copy
import inspect
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial, update_wrapper
from typing import Any, Generic, ParamSpec, Self, TypedDict, TypeVar, Unpack, cast, overload

from agency import payloads
from agency._agents.attempt import AttemptContext, Blocked, current, hosting
from agency._agents.call_keys import CallKey
from agency._agents.failures import describe_failure
from agency._agents.option_checks import check_options
from agency._agents.signatures import Signature
from agency._agents.threads import in_thread
from agency._contracts.example_values import emptied, fake_json
from agency._contracts.references import Carried
from agency._rpc import tracing
from agency.errors import OutOfScope, Refused, TaskError
from agency.settings import QuotaSettings
from agency.v1.spec_pb2 import ToolSpec
from agency.v1.task_pb2 import BeginEffectRequest, EndEffectRequest

P = ParamSpec("P")
R = TypeVar("R")


@dataclass(frozen=True)
class Quota:
    """Across the whole mesh: at most `concurrency` calls at once, and `rate` in `per` seconds."""

    concurrency: int = 0
    rate: int = 0
    per: float = 1


class ToolOptions(TypedDict, total=False):
    name: str
    description: str
    effects: bool
    idempotent: bool
    approval: bool
    cache: bool
    quota: Quota | int


class _ToolContext:
    """The attempt's context, with the idempotency key of one tool call."""

    def __init__(self, ctx: AttemptContext, key: str) -> None:
        self._ctx, self.idempotency_key = ctx, key

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ctx, name)


class Tool(Generic[P, R]):
    """Call it like the function, leaving out `ctx`. Outside an agent it is the plain function."""

    def __init__(self, function: Callable[P, R], **options: Unpack[ToolOptions]) -> None:
        check_options("Tool", function, options, ToolOptions)
        self.function = function
        self.name: str = options.pop("name", "") or function.__name__
        self.description: str = options.pop("description", inspect.getdoc(function) or "")
        quota = options.pop("quota", None)
        if not isinstance(quota, Quota | int | None):
            raise Refused(f"Tool {self.name}: quota is {quota!r}. Give a number or a Quota.")
        self.quota = Quota(quota) if isinstance(quota, int) else quota
        self.cache = options.pop("cache", False)
        self.states_approval = "approval" in options
        self.spec = ToolSpec(name=self.name, description=self.description, **cast(Any, options))
        self.signature = Signature(function, self.name)
        update_wrapper(self, function, updated=())

    def __call__(self, *args: Any, **kwargs: Any) -> R:
        ctx = current.get(None)
        if ctx is None:
            self._check_outside_agents()
            return self.function(*args, **kwargs)
        if self.signature.is_async:
            return cast(R, self.call(*args, **kwargs))
        if not (self._quota(ctx) or self._journaled):
            arguments = self._arguments(ctx, args, kwargs)
            with self._measured(ctx):
                return cast(R, self._bind(ctx, arguments, ctx.idempotency_key)())
        if ctx.on_loop:
            raise TaskError(
                f"The tool {self.name} may have to wait, which would stall an async agent. "
                f"Write `await {self.name}.call(…)`.",
                retryable=False,
            )
        return cast(R, ctx.wait(self.call(*args, **kwargs)))

    async def call(self, *args: Any, **kwargs: Any) -> Any:
        """Call it from an async agent, whether or not the tool itself is async."""
        ctx = current.get()
        if not ctx.on_loop and (self._journaled or self._quota(ctx)):  # the agent's own loop
            return await in_thread(lambda: ctx.wait(self.call(*args, **kwargs)))
        arguments = self._arguments(ctx, args, kwargs)
        if ctx.dry_run and self._journaled:
            ctx.log(f"A dry run does not call {self.name}.", event="tool_skipped")
            files = Carried()
            made_up = self.signature.parse_output(fake_json(self.signature.schemas[1]), files)
            await ctx.workspace.fetch(*emptied(files))
            return made_up
        quota = self._quota(ctx)
        slot = quota and ctx.slot(f"tool/{self.name}", quota.concurrency, quota.rate, quota.per)
        call = None
        try:
            async with slot or nullcontext():
                if self._journaled:
                    call = ctx.tool_calls.take(self.name, arguments)
                    result = await self._call_once(ctx, arguments, call)
                else:
                    result = await self._run(ctx, self._bind(ctx, arguments, ctx.idempotency_key))
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError  # held back while the tool's thread ran
        except BaseException:
            if call:
                ctx.tool_calls.give_back(call)
            raise
        return result

    def for_models(self) -> Self:
        """A model may be misled by its data, so its effects need approval unless that is waived."""
        if self.states_approval or not self.spec.effects:
            return self
        other = copy.copy(self)
        other.spec, other.states_approval = ToolSpec(approval=True), True
        other.spec.MergeFrom(self.spec)
        return other

    async def _call_once(
        self, ctx: AttemptContext, arguments: dict[str, Any], call: CallKey
    ) -> Any:
        """The start is journaled first, and a later attempt gets the journaled result."""
        mesh, attempt_id = ctx.host.mesh(), ctx.message.id
        content = payloads.dumps(dict(sorted(arguments.items())))
        key, in_doubt = call.key(ctx.idempotency_key), ctx.tool_calls.in_doubt
        begin = BeginEffectRequest(
            attempt_id=attempt_id, key=key, tool=self.name, arguments=content
        )
        answer = await mesh.call(mesh.tasks.BeginEffect, begin, patience=None)
        if answer.blocked:
            raise Blocked
        ctx.had_effect |= self.spec.effects
        files = Carried()
        if not answer.proceed:
            unknown = answer.result == b"null"  # a person said that it had happened
            result = None if unknown else self.signature.parse_output(answer.result, files)
            await ctx.workspace.fetch(*files)
            return result
        if call in in_doubt:
            raise Blocked from TaskError(f"{self.name} was cut short, and then called again.")
        if self.spec.effects and not self.spec.idempotent:
            in_doubt.add(call)
        end = EndEffectRequest(attempt_id=attempt_id, key=key)
        try:
            result = await self._run(ctx, self._bind(ctx, arguments, key))
            end.result = self.signature.dump_output(result, files)
            await ctx.workspace.store(*files)
        except Exception as error:
            end.error.CopyFrom(describe_failure(error))
            await mesh.call(mesh.tasks.EndEffect, end, patience=None)
            if end.error.nothing_happened:
                in_doubt.discard(call)
            elif call in in_doubt:
                raise Blocked from error  # the agent must not try it again on its own
            raise
        await mesh.call(mesh.tasks.EndEffect, end, patience=None)
        in_doubt.discard(call)
        return result

    def _check_outside_agents(self) -> None:
        """A thread that an agent starts has no context, and would slip past every safeguard."""
        own = threading.main_thread(), *hosting.values()
        if (self._journaled or self.quota) and own[1:] and threading.current_thread() not in own:
            raise TaskError(
                f"The tool {self.name} was called on a thread that belongs to no task, where its "
                f"effects and quota cannot be tracked. Hand the thread `ctx.bind({self.name})`.",
                retryable=False,
            )

    def _quota(self, ctx: AttemptContext) -> Quota | QuotaSettings | None:
        return ctx.settings.quota(self.name) or self.quota

    @cached_property
    def _journaled(self) -> bool:
        return self.spec.effects or self.spec.approval

    @cached_property
    def _callers_signature(self) -> inspect.Signature:
        whole = inspect.signature(self.function)
        own = self.signature.context_parameter
        return whole.replace(parameters=[p for p in whole.parameters.values() if p.name != own])

    def _arguments(
        self, ctx: AttemptContext, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> dict[str, Any]:
        if all(declared.name != self.name for declared in ctx.spec.tools):
            raise OutOfScope(
                f"{ctx.spec.name} called the tool {self.name} without declaring it. "
                f"Add tools=[{self.name}] to the agent."
            )
        kwargs.pop(self.signature.context_parameter or "", None)
        bound = self._callers_signature.bind(*[a for a in args if a is not ctx], **kwargs)
        bound.apply_defaults()
        return bound.arguments

    def _bind(self, ctx: AttemptContext, arguments: dict[str, Any], key: str) -> Callable[[], Any]:
        name = self.signature.context_parameter
        function: Callable[..., Any] = self.function
        return partial(function, **arguments, **({name: _ToolContext(ctx, key)} if name else {}))

    @contextmanager
    def _measured(self, ctx: AttemptContext) -> Iterator[None]:
        began = time.perf_counter()
        try:
            with tracing.Span("executor", f"tool {self.name}"):
                yield
        finally:
            ctx.meta.tool_ms += (time.perf_counter() - began) * 1000

    async def _run(self, ctx: AttemptContext, call: Callable[[], Any]) -> Any:
        with self._measured(ctx):
            result = call() if self.signature.is_async else await in_thread(call)
            return await result if inspect.iscoroutine(result) else result


@overload
def tool(function: Callable[P, R], /) -> Tool[P, R]: ...
@overload
def tool(**options: Unpack[ToolOptions]) -> Callable[[Callable[P, R]], Tool[P, R]]: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Unpack[ToolOptions]) -> Any:
    """Make a function a tool. An agent that calls it lists it in `tools=`."""
    if function is None:
        return lambda function: Tool(function, **options)
    return Tool(function, **options)
