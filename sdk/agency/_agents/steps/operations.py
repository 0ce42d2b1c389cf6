"""What `ctx.step`, `ctx.call`, `ctx.sleep` and `ctx.ask` do."""

import asyncio
import math
import time
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Any

from pydantic_core import to_json

from agency import payloads
from agency._agents.attempt import AttemptContext
from agency._agents.signatures import Signature
from agency._agents.steps import results
from agency._agents.steps.journal import within
from agency._agents.steps.keys import digest_of
from agency._agents.threads import call_either
from agency._contracts import limits
from agency._contracts.references import Carried
from agency.errors import TaskError
from agency.v1 import task_pb2
from agency.v1.executor_pb2 import Question
from agency.v1.task_pb2 import BeginWaitRequest, Sleep, Step, Subtask

Duration = float | timedelta | datetime
NO_DEFAULT: Any = object()
_MOST_RESTARTS = 10


def _misuse(message: str) -> TaskError:
    return TaskError(message, retryable=False)


def _kind_of(value: object) -> str:
    return type(value).__qualname__


async def step(
    ctx: AttemptContext,
    name: str,
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: dict[str, Any],
) -> Any:
    if not (isinstance(name, str) and callable(function)):
        if asyncio.iscoroutine(function):
            function.close()
        raise _misuse('A step takes a name and a function: ctx.step("fetch", fetch, url).')
    journal = ctx.steps
    journal.begin()
    key = journal.keys.take(digest_of(f"step {name}", [args, kwargs], within(), _kind_of))
    if earlier := journal.claim(str(key)):
        adapter = results.adapter_for(function, earlier.type)
        return await _loaded(ctx, adapter.validate_json, await journal.result_of(earlier))
    made = Step(key=str(key), kind=task_pb2.STEP_KIND_CODE, name=name[:200], within=within())
    try:
        with journal.running(made.key):
            value = await call_either(function, *args, **kwargs)
            made.type, files = results.type_name(value), Carried()
            adapter = results.adapter_for(function, made.type)
            try:
                made.result.json = data = results.dump(adapter, value, files)
                # What later attempts will get, so that this one cannot behave differently.
                value = adapter.validate_json(data, context=(stored := Carried()))
            except ValueError as error:
                raise _misuse(
                    f'The result of the step "{name}" cannot be kept as JSON: '
                    f"{payloads.excerpt(str(error))}. Return plain values, a model or a File."
                ) from None
            await journal.record(made, files)
            if stored:
                await ctx.workspace.fetch(*stored)
    except Exception:
        journal.keys.give_back(key)
        raise
    return value


async def _loaded(ctx: AttemptContext, parse: Callable[..., Any], data: bytes) -> Any:
    value = parse(data, context=(files := Carried()))
    if files:
        await ctx.workspace.fetch(*files)
    return value


async def call(
    ctx: AttemptContext,
    capability: str,
    signature: Signature | None,
    inputs: dict[str, Any],
    *,
    approval: bool = False,
    nothing_happened: bool = False,
) -> Any:
    """Without the agent's `signature`, its output is plain JSON."""
    journal, files = ctx.steps, Carried()
    journal.begin()
    try:
        data = to_json(inputs, by_alias=True, inf_nan_mode="constants", context=files)
        key = str(journal.keys.take(digest_of(f"call {capability}", inputs, within())))
    except ValueError as error:
        raise _misuse(f"The input for {capability} has no JSON form: {error}.") from None
    if len(data) > limits.SUBTASK_INPUT_BYTES:
        raise _misuse(f"The input for {capability} is past the limit of 60 MB. Pass a File.")
    journal.calls[capability] += 1
    if (ended := journal.claim(key)) is None:
        await ctx.waits.require_matched(capability)
        await _refuse_endless_restarts(ctx, capability)
        if files:
            with journal.running():
                await ctx.workspace.store(*files)
        subtask = Subtask(capability=capability, input=data, approval=approval, locks=journal.locks)
        ended = await ctx.waits.wait(BeginWaitRequest(key=key, subtask=subtask), nothing_happened)
    if ended.HasField("error"):
        failure = results.error_of(ended, f"Its sub-task {capability} failed: ")
        failure.retryable = failure.nothing_happened = False  # it has had its own retries
        raise failure
    with journal.running():
        output = await journal.result_of(ended)
        if signature is None or output == b"null":
            return payloads.loads(output)
        return await _loaded(
            ctx, lambda data, context: signature.parse_output(data, context), output
        )


async def _refuse_endless_restarts(ctx: AttemptContext, capability: str) -> None:
    """An agent whose call differs after each wait would never get that call's output."""
    journal = ctx.steps
    if ctx.attempt > _MOST_RESTARTS and journal.unclaimed_calls[capability]:
        await asyncio.sleep(0)  # the calls that are gathered with this one
        if journal.unclaimed_calls[capability] >= _MOST_RESTARTS * journal.calls[capability]:
            raise _misuse(
                f"{ctx.spec.name} gives {capability} another input each time that it starts again. "
                "Get what changes, such as the time or a random value, from ctx.step."
            )


def _until(ctx: AttemptContext, when: datetime) -> int:
    zoned = when if when.tzinfo else when.replace(tzinfo=ctx.now.tzinfo)
    return math.ceil(zoned.timestamp() * 1000)


def _milliseconds(what: str, length: object) -> int:
    seconds = length.total_seconds() if isinstance(length, timedelta) else length
    if isinstance(seconds, bool) or not isinstance(seconds, int | float) or math.isnan(seconds):
        raise _misuse(f"{what} takes seconds, a timedelta or a datetime, not {length!r}.")
    return math.ceil(min(max(0, seconds * 1000), 2 * limits.WAIT_MS))


async def sleep(ctx: AttemptContext, length: Duration, caller: str, nothing_happened: bool) -> None:
    journal, wait = ctx.steps, Sleep(name=caller)
    journal.begin()
    if isinstance(length, datetime):
        wait.until_ms = _until(ctx, length)
    else:
        wait.duration_ms = _milliseconds("ctx.sleep", length)
    key = str(journal.keys.take(digest_of("sleep", [wait.until_ms, wait.duration_ms], within())))
    if (earlier := journal.unclaimed_sleeps(caller)) and key not in earlier:
        # A length that comes from the clock or from chance is new in each attempt, so such a sleep
        # would never end. It is the same function's next one, once the exact matches are taken.
        await asyncio.sleep(0)
        key = next(iter(earlier), key)
    if not journal.claim(key):
        await ctx.waits.wait(BeginWaitRequest(key=key, sleep=wait), nothing_happened)


def question_of(key: str, text: str, options: Sequence[str]) -> Question:
    if isinstance(options, str) or not all(isinstance(option, str) for option in options):
        raise _misuse(f'The options of "{text}" must be a list of texts, such as ["1", "2"].')
    return Question(key=key, text=text, options=options)


def known_answer(ctx: AttemptContext, question: Question) -> str | None:
    answer = ctx.answers.get(question.key, ctx.message.answers.get(question.key))
    if answer is None or (question.options and answer not in question.options):
        return None
    ctx.answers[question.key] = answer
    return answer


async def ask(
    ctx: AttemptContext, question: Question, timeout: Duration | None, default: Any
) -> Any:
    """A key names one answer. A question that timed out may be asked again."""
    journal = ctx.steps
    journal.begin()
    if isinstance(timeout, datetime):
        timeout = _until(ctx, timeout) / 1000 - time.time()
    if timeout is not None:
        question.timeout_ms = max(1, _milliseconds("A question's timeout", timeout))
    while True:
        key = str(journal.keys.take(digest_of("ask", question.key, within())))
        if (ended := journal.claim(key)) is None:
            if (answer := known_answer(ctx, question)) is not None:
                return answer
            request = BeginWaitRequest(key=key, question=question)
            ended = await ctx.waits.wait(request, question.nothing_happened)
        if (answer := payloads.loads(ended.result.json)) is None:
            break
        if not question.options or answer in question.options:
            ctx.cacheable &= ctx.answers.get(question.key, answer) == answer
            ctx.answers[question.key] = answer
            return answer
    ctx.cacheable = False
    if default is NO_DEFAULT:
        raise _misuse(f'Nobody answered "{question.text}" in time, and it has no default.')
    return default
