"""`@tool`: a typed function that agents share, under quotas and the rules for effects."""

import asyncio
import copy
import inspect
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial, update_wrapper
from typing import Any, Generic, ParamSpec, Self, TypedDict, TypeVar, Unpack, cast, overload

from agency._agents.attempt import AttemptContext, current, hosting
from agency._agents.options.checks import check_options
from agency._agents.signatures import Signature
from agency._agents.steps.effects import EffectCall
from agency._agents.steps.journal import Scope, current_scope, within
from agency._agents.steps.keys import digest_of
from agency._agents.steps.reads import Read
from agency._agents.steps.undo import Undo
from agency._agents.threads import call_either
from agency._contracts.example_values import emptied, fake_json
from agency._contracts.references import Carried
from agency._rpc import tracing
from agency.errors import OutOfScope, Refused, TaskError
from agency.settings import QuotaSettings
from agency.v1.spec_pb2 import ToolSpec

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
    undo: Callable[..., Any]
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

    undo: Undo | None = None

    def __init__(self, function: Callable[P, R], **options: Unpack[ToolOptions]) -> None:
        check_options("Tool", function, options, ToolOptions)
        self.function: Callable[..., R] = function
        self.name: str = options.pop("name", "") or function.__name__
        self.description: str = options.pop("description", inspect.getdoc(function) or "")
        quota = options.pop("quota", None)
        if not isinstance(quota, Quota | int | None):
            raise Refused(f"Tool {self.name}: quota is {quota!r}. Give a number or a Quota.")
        self.quota = Quota(quota) if isinstance(quota, int) else quota
        self.cache = options.pop("cache", False)
        self.states_approval = "approval" in options
        undo = options.pop("undo", None)
        self.spec = ToolSpec(name=self.name, description=self.description, **cast(Any, options))
        self.signature = Signature(function, self.name)
        if undo is not None:
            if not (callable(undo) and self.spec.effects):
                raise Refused(f"Tool {self.name}: undo takes a function, and needs effects=True.")
            self.undo = Undo(undo.function if isinstance(undo, Tool) else undo, self.signature)
            self.spec.undo = True
        update_wrapper(self, function, updated=())

    def __call__(self, *args: Any, **kwargs: Any) -> R:
        ctx = current.get(None)
        if ctx is None:
            self._check_outside_agents()
            return self.function(*args, **kwargs)
        if self.signature.is_async:
            return cast(R, self.call(*args, **kwargs))
        if not (self._quota(ctx) or self._journaled):
            return cast(R, self._read_here(ctx, self._arguments(ctx, args, kwargs)))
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
        if ctx.on_loop or self._journaled or self._quota(ctx):
            return await ctx.on_own_loop(self._call(args, kwargs, by_model=False))
        return await self._run(ctx, self._arguments(ctx, args, kwargs), ctx.idempotency_key)

    async def call_for_model(self, *args: Any, **kwargs: Any) -> Any:
        """If a person rejects this call, that is an error for the model to hear of."""
        return await self._call(args, kwargs, by_model=True)

    async def _call(self, args: tuple[Any, ...], kwargs: dict[str, Any], by_model: bool) -> Any:
        arguments = self._arguments(ctx := current.get(), args, kwargs)
        if not self._journaled:
            return await self._read(ctx, arguments)
        if ctx.dry_run:
            ctx.log(f"A dry run does not call {self.name}.", event="tool_skipped")
            files = Carried()
            made_up = self.signature.parse_output(fake_json(self.signature.schemas[1]), files)
            await ctx.workspace.fetch(*emptied(files))
            return made_up
        key = ctx.steps.keys.take(digest_of(self.name, arguments, within()))
        try:
            call = EffectCall(ctx, self.spec, self.signature, arguments, key)
            result = await call.make(partial(self._run, ctx, arguments), self._slot(ctx), by_model)
            _raise_if_cancelled()
        except BaseException:
            ctx.steps.keys.give_back(key)
            raise
        return result

    async def _read(self, ctx: AttemptContext, arguments: dict[str, Any]) -> Any:
        read = Read(ctx, self.name, self.signature, arguments)
        if read.replayed:
            if read.files:
                await ctx.workspace.fetch(*read.files)
            return read.replayed[0]
        try:
            with ctx.steps.running() as scope:
                async with self._slot(ctx):
                    result = await self._run(ctx, arguments, ctx.idempotency_key)
            _raise_if_cancelled()
        except BaseException:
            read.failed()
            raise
        read.finished(result, scope)
        return result

    def _read_here(self, ctx: AttemptContext, arguments: dict[str, Any]) -> Any:
        """On the caller's own thread, which may be the loop's."""
        read = Read(ctx, self.name, self.signature, arguments)
        if read.replayed and not (read.files and ctx.on_loop):
            if read.files:
                ctx.wait(ctx.workspace.fetch(*read.files))
            return read.replayed[0]
        token = current_scope.set(scope := Scope(current_scope.get(), "", acts=False))
        try:
            with self._measured(ctx):
                result = self.function(**self._bound(ctx, arguments, ctx.idempotency_key))
        except BaseException:
            read.failed()
            raise
        finally:
            current_scope.reset(token)
        read.finished(result, scope)
        return result

    def _slot(self, ctx: AttemptContext) -> AbstractAsyncContextManager[Any]:
        if quota := self._quota(ctx):
            return ctx.slot(f"tool/{self.name}", quota.concurrency, quota.rate, quota.per)
        return nullcontext()

    def for_models(self) -> Self:
        """A model may be misled by its data, so its effects need approval unless that is waived."""
        if self.states_approval or not self.spec.effects:
            return self
        other = copy.copy(self)
        other.spec, other.states_approval = ToolSpec(approval=True), True
        other.spec.MergeFrom(self.spec)
        return other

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

    def _bound(self, ctx: AttemptContext, arguments: dict[str, Any], key: str) -> dict[str, Any]:
        name = self.signature.context_parameter
        return arguments | {name: _ToolContext(ctx, key)} if name else arguments

    @contextmanager
    def _measured(self, ctx: AttemptContext) -> Iterator[None]:
        began = time.perf_counter()
        try:
            with tracing.Span("executor", f"tool {self.name}"):
                yield
        finally:
            ctx.meta.tool_ms += (time.perf_counter() - began) * 1000

    async def _run(self, ctx: AttemptContext, arguments: dict[str, Any], key: str) -> Any:
        with self._measured(ctx):
            return await call_either(self.function, **self._bound(ctx, arguments, key))


def _raise_if_cancelled() -> None:
    """A cancellation is held back while a tool's thread runs."""
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError


@overload
def tool(function: Callable[P, R], /) -> Tool[P, R]: ...
@overload
def tool(**options: Unpack[ToolOptions]) -> Callable[[Callable[P, R]], Tool[P, R]]: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Unpack[ToolOptions]) -> Any:
    """Make a function a tool. An agent that calls it lists it in `tools=`."""
    if function is None:
        return lambda function: Tool(function, **options)
    return Tool(function, **options)
