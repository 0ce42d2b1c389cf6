"""One call of an agent: from an attempt's JSON to typed arguments, and back."""

import asyncio
import inspect
import logging
import traceback
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

from agency import payloads
from agency._agents.context import Context
from agency._agents.definition import Agent
from agency._agents.failures import describe_failure
from agency._agents.host import Blocked
from agency._agents.steps.undo import Undo
from agency._agents.threads import in_thread
from agency._contracts import limits
from agency._contracts.references import Carried
from agency.errors import AgencyError, TaskError
from agency.redaction import without_secrets
from agency.v1 import values_pb2
from agency.v1.executor_pb2 import Result

log = logging.getLogger("agency.executor")


async def invoke(
    agent: Agent[..., Any],
    ctx: Context,
    documents: dict[str, Any],
    before_call: Callable[[], Awaitable[None]],
) -> Result:
    """Never raises for the agent's sake: whatever it does becomes a `Result`."""
    result, called = Result(), False
    if in_place := agent.options.get("reads_in_place", False):
        ctx.workspace.in_place = True
    if ctx.spec.uses_model:
        ctx.task = asyncio.current_task()
    try:
        if ctx.message.has_steps:
            await ctx.steps.load()
        if ctx.message.undo:
            undo, call = _undo_of(agent, ctx.message.undo), await _input(ctx, documents)
            await before_call()
            called = True
            await undo.run(ctx, call)
            return Result(output=b"null")
        arguments = await _arguments(agent, ctx, documents)
        await before_call()
        called = True
        if agent.signature.is_async:
            value = await agent.function(**arguments)
        else:
            value = await in_thread(partial(agent.function, **arguments))
            if inspect.iscoroutine(value):  # a plain decorator hid that it is async
                value = await value
        if ctx.has_steps:
            await _conclude_steps(ctx)
        if in_place:
            await ctx.workspace.check_unchanged()
        if ctx.text_stream or ctx.outside_usage:
            await _conclude_reports(ctx)
        await _fill_output(result, agent, ctx, value)
    except (Blocked, Exception, SystemExit, BaseExceptionGroup) as error:
        with suppress(AgencyError, Blocked):
            await ctx.flush()
            if ctx.has_steps:
                await ctx.waits.settle()
                if isinstance(error, Blocked) and error.question:
                    await ctx.steps.flush()
        _fill_failure(result, ctx, error)
        if not called:
            result.error.nothing_happened = True
    return result


def _undo_of(agent: Agent[..., Any], name: str) -> Undo:
    for tool in agent.tools:
        if tool.name == name and tool.undo:
            return tool.undo
    raise TaskError(f"{agent.name} no longer has an undo for {name}. Put it back.", retryable=False)


async def _conclude_steps(ctx: Context) -> None:
    if ctx.steps.interrupted:  # the agent caught that, so its output may lack a part
        raise Blocked
    await ctx.waits.require_matched("")
    await ctx.waits.settle()


async def _conclude_reports(ctx: Context) -> None:
    if ctx.text_stream:
        ctx.text_stream.truncate(ctx.text_stream.length)
    await ctx.flush()
    if ctx.outside_usage:
        ctx.outside_usage.check()


async def _input(ctx: Context, documents: dict[str, Any]) -> bytes:
    data = ctx.message.input or b"{}"
    if stored := ctx.message.stored_inputs:
        members = [(name, await ctx.workspace.resolve(stored[name], documents)) for name in stored]
        inline = [(name, payloads.dumps(value)) for name, value in payloads.loads(data).items()]
        data = payloads.join_object([*inline, *members])
    return data


async def _arguments(
    agent: Agent[..., Any], ctx: Context, documents: dict[str, Any]
) -> dict[str, Any]:
    files = Carried()
    arguments = agent.signature.parse_input(await _input(ctx, documents), files)
    if ctx.message.HasField("previous"):
        rejected = await ctx.workspace.resolve(ctx.message.previous)
        with suppress(ValueError):  # the agent's code has changed since
            ctx.previous = agent.signature.parse_output(rejected, files)
    if files:
        await ctx.workspace.fetch(*files)
    if name := agent.signature.context_parameter:
        arguments[name] = ctx
    return arguments


async def _fill_output(result: Result, agent: Agent[..., Any], ctx: Context, value: Any) -> None:
    files = Carried(ctx.delivered.values())
    data = agent.signature.dump_output(value, files)
    if len(data) > limits.OUTPUT_BYTES:
        message = "The output is past the limit of 512 MB of JSON. Return a File or Table instead."
        raise TaskError(message, retryable=False)
    if ctx.confidence is not None:
        if not 0 <= ctx.confidence <= 1:
            raise TaskError("ctx.confidence must lie between 0 and 1.", retryable=False)
        ctx.meta.confidence = ctx.confidence
    if ctx.spec.cache:
        ctx.meta.not_cacheable = not ctx.cacheable
        ctx.meta.answers.update(ctx.answers if ctx.spec.ignores_goal else {})
    if files:
        await ctx.workspace.store(*files)
        result.deliverables.extend(file.reference() for file in ctx.delivered.values())
    if len(data) > limits.INLINE_BYTES:
        result.stored_output.CopyFrom(await ctx.workspace.store_json(data, ctx.task_id))
    else:
        result.output = data


def _fill_failure(result: Result, ctx: Context, error: BaseException) -> None:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, Blocked) and error.question is not None:
        result.question.CopyFrom(error.question)
    elif isinstance(error, Blocked) and error.__cause__ is None:
        result.error.code = values_pb2.ERROR_CODE_CANCELLED  # the orchestrator has blocked the task
    else:
        error = error.__cause__ or error if isinstance(error, Blocked) else error
        result.error.CopyFrom(describe_failure(error))
        if not isinstance(error, AgencyError):
            trace = without_secrets("".join(traceback.format_exception(error)))
            ctx.log(result.error.message, event="exception", traceback=trace[-8000:])
        log.info("%s failed in %s: %s", ctx.spec.name, ctx.task_id, result.error.message)
    if ctx.had_effect and result.HasField("error"):
        result.error.nothing_happened = False
