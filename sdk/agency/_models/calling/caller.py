"""One model call: its budget, quota, retries and fallback, and the record of it."""

import asyncio
import random
import time
import uuid
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from agency import payloads
from agency._agents.attempt import AttemptContext
from agency._contracts import limits
from agency._models.calling.budget import Budget, limits_cost
from agency._models.calling.choice import Endpoint, ModelChoice
from agency._models.calling.fake_model import FakeModel
from agency._models.calling.messages import CallFailed, ModelRequest, ModelResponse, estimate_tokens
from agency._rpc import tracing
from agency.errors import GuardError, ModelError
from agency.settings import QuotaSettings
from agency.v1.values_pb2 import Usage

if TYPE_CHECKING:
    from agency._models.calling.providers import Traits

CONCURRENCY = 4
ASSUMED_CONTEXT = 32_768
_FIRST_WAIT, _LONGEST_WAIT = 0.5, 600
_TIMEOUT_SHARE = 0.75  # of the task's timeout, so that a hang is noticed here first
_SMALLEST_WINDOW = 2000
_PROVIDER_NAMES = {"google": "gcp.gemini"}


class TooLong(Exception):
    """The prompt does not fit the model's context."""


class ModelCaller:
    """The only layer that retries. Once a model has failed, later calls start at its fallback."""

    def __init__(
        self,
        ctx: AttemptContext,
        choice: ModelChoice,
        budget: Budget | None,
        *,
        service: str = "executor",
        queued: bool = True,
    ) -> None:
        self._ctx, self._settings, self._budget = ctx, choice.settings, budget
        self._endpoints, self._service, self._queued = choice.endpoints, service, queued
        self._unstructured: set[Endpoint] = set()
        self._cost_unlimited = False

    def _timeout(self, request: ModelRequest) -> float:
        share = (self._ctx.message.timeout_ms or limits.TIMEOUT_MS) / 1000 * _TIMEOUT_SHARE
        return self._settings.timeout or min(share, request.timeout or share)

    async def call(self, request: ModelRequest) -> ModelResponse:
        endpoints, problems = self._endpoints, []
        with ExitStack() as paused:
            for endpoint in endpoints:
                try:
                    response = await self._persist(endpoint, request, paused)
                except CallFailed as failure:
                    problems.append(f"The model {endpoint.label} {failure}")
                    continue
                if problems:
                    self._endpoints = (endpoint,)
                    self.note(f"{endpoint.label} stood in for {endpoints[0].label}.")
                return response
        raise ModelError(" ".join(problems))

    def note(self, note: str) -> None:
        if note not in self._ctx.meta.notes:
            self._ctx.meta.notes.append(note)

    async def _persist(
        self, endpoint: Endpoint, request: ModelRequest, paused: ExitStack
    ) -> ModelResponse:
        request = await self._fitted(endpoint, request)
        failures, hung = 0, False
        while True:
            try:
                return self._whole(await self._send(endpoint, request), request)
            except CallFailed as failure:
                self._ctx.log(f"{endpoint.label} {failure}", event="model_error")
                if failure.kind == "too_long":
                    raise TooLong(f"{endpoint.label} {failure}") from None
                if failure.kind == "rejected" and request.schema is not None:
                    self._unstructured.add(endpoint)
                    request = replace(request, schema=None)
                    continue
                # From here on, each try has its own timeout and the task's clock stands still.
                self._ctx.host.pause(f"another try at {endpoint.label}")
                paused.callback(self._ctx.host.resume)
                again = failure.kind == "passing" or (failure.kind == "timeout" and not hung)
                if failure.retry_after > _LONGEST_WAIT:
                    wait = f"It asks for a wait of {failure.retry_after / 60:.0f} minutes."
                    raise CallFailed("lasting", f"{failure} {wait}") from None
                if not again or failures >= self._settings.retries:
                    raise
                backoff = min(_FIRST_WAIT * 2**failures, 30) * random.uniform(0.5, 1)
                failures, hung = failures + 1, hung or failure.kind == "timeout"
                await asyncio.sleep(max(failure.retry_after, backoff))

    async def _fitted(self, endpoint: Endpoint, request: ModelRequest) -> ModelRequest:
        """The request as this model can take it. The reply gets the room that the prompt leaves."""
        traits = None if endpoint.provider == "fake" else await _traits(endpoint)
        context = self._settings.context.get(endpoint.label) or (traits and traits.context)
        room = (context or ASSUMED_CONTEXT) - await asyncio.to_thread(lambda: request.likely_tokens)
        if room < min(request.max_tokens, (context or ASSUMED_CONTEXT) // 4):
            known = f"holds {context:,}" if context else f"is assumed to hold {ASSUMED_CONTEXT:,}"
            raise TooLong(
                f"It takes about {(context or ASSUMED_CONTEXT) - room:,} tokens, and "
                f"{endpoint.label} {known} with its reply."
            )
        # Elsewhere, holding a reply to a schema keeps the model from calling tools.
        both = not endpoint.url and endpoint.provider in ("openai", "anthropic")
        structured = traits and traits.structured and endpoint not in self._unstructured
        schema = request.schema if structured and (both or not request.tools) else None
        max_tokens = min(request.max_tokens, room) if context else request.max_tokens
        return replace(request, schema=schema, max_tokens=max_tokens)

    def _whole(self, response: ModelResponse, request: ModelRequest) -> ModelResponse:
        name, meta = self._ctx.spec.name, self._ctx.meta
        if response.ending == "cut":
            raise ModelError(
                f"The reply of {meta.model} was cut off at {request.max_tokens:,} tokens. "
                f"Raise `agents.{name}.max_tokens` in agency.yaml, or ask for less."
            )
        if response.ending == "refused":
            reason = payloads.excerpt(response.message.text) or "It gave no reason."
            raise CallFailed("lasting", f"refused: {reason} Reword the prompt or the input.")
        # Some servers drop the start of a long prompt, and show it only in their count.
        if _SMALLEST_WINDOW <= response.prompt_tokens < len(request.text.split()) * 0.9:
            raise TooLong(f"{meta.model} read only {response.prompt_tokens:,} tokens of it.")
        return response

    async def _send(self, endpoint: Endpoint, request: ModelRequest) -> ModelResponse:
        ctx, budget, call_id = self._ctx, self._budget, uuid.uuid4().hex
        quota = ctx.settings.quota(endpoint.label) or QuotaSettings()
        concurrency = quota.concurrency or CONCURRENCY
        name, hold = f"model/{endpoint.label}", self._timeout(request)
        used = Usage()
        if budget:
            await self._refuse_unpriced(endpoint, budget)
            most = self._usage(endpoint, request.most_tokens, request.max_tokens)
            await budget.reserve(call_id, most)
        try:
            slot = ctx.slot(name, concurrency, quota.rate, quota.per, hold=hold)
            async with slot if self._queued else nullcontext():
                if ctx.task and ctx.task.cancelling():  # a sync agent's thread outlives its attempt
                    raise ModelError("The attempt is over, so it may call no model.")
                used = most if budget else used  # a call that breaks off may still be billed
                try:
                    response, used = await self._recorded(endpoint, request)
                except CallFailed as failure:
                    used = used if failure.kind == "timeout" else Usage()
                    raise
                return response
        finally:
            task = asyncio.current_task()
            if budget and not (task and task.cancelling()):
                await budget.settle(call_id, used)

    async def _recorded(
        self, endpoint: Endpoint, request: ModelRequest
    ) -> tuple[ModelResponse, Usage]:
        meta, began = self._ctx.meta, time.perf_counter()
        attributes = _attributes(endpoint, request) | {"gen_ai.agent.name": self._ctx.spec.name}
        with tracing.Span(self._service, f"chat {endpoint.name}", "", attributes) as span:
            try:
                response = await _respond(endpoint, request, self._timeout(request))
            finally:
                meta.model_ms += (elapsed := (time.perf_counter() - began) * 1000)
            message = response.message
            said = message.text + "".join(f"{c.name}{c.arguments}" for c in message.calls)
            prompt_tokens = response.prompt_tokens or request.likely_tokens
            completion_tokens = response.completion_tokens or estimate_tokens(said)
            span.set(
                {
                    "gen_ai.response.model": response.model or endpoint.name,
                    "gen_ai.usage.input_tokens": prompt_tokens,
                    "gen_ai.usage.output_tokens": completion_tokens,
                }
            )
        if not response.prompt_tokens and endpoint.provider != "fake":
            self.note(f"{endpoint.label} reported no token counts, so they are estimates.")
        used = self._usage(endpoint, prompt_tokens, completion_tokens)
        meta.model = endpoint.label
        meta.prompt_tokens += prompt_tokens
        meta.completion_tokens += completion_tokens
        meta.cost += used.cost
        self._ctx.log(
            f"{endpoint.label} read {prompt_tokens:,} tokens and wrote {completion_tokens:,}.",
            event="model_reply",
            model=endpoint.label,
            context_length=prompt_tokens,
            completion_tokens=completion_tokens,
            cost=used.cost,
            model_ms=round(elapsed, 1),
            ending=response.ending,
            reply=message.text,
            tool_calls=message.calls,
        )
        return response, used

    async def _refuse_unpriced(self, endpoint: Endpoint, budget: Budget) -> None:
        if self._cost_unlimited or self._cost(endpoint, 1, 1) is not None:
            return
        if await limits_cost(budget):
            raise GuardError(
                "budget",
                f"{endpoint.label} has no known price, so it cannot be held to a cost budget. Give "
                "its US dollars per million tokens in agency.yaml, as `models: {prices: "
                f'{{"{endpoint.label}": {{input: 1.25, output: 10}}}}}}`, or budget tokens.',
            )
        self._cost_unlimited = True

    def _cost(self, endpoint: Endpoint, prompt_tokens: int, completion_tokens: int) -> float | None:
        if price := self._settings.prices.get(endpoint.label):
            return (prompt_tokens * price.input + completion_tokens * price.output) / 1e6
        if endpoint.provider == "fake" or (endpoint.url and not endpoint.key):
            return 0
        from agency._models.calling import providers

        return providers.price(endpoint, prompt_tokens, completion_tokens)

    def _usage(self, endpoint: Endpoint, prompt_tokens: int, completion_tokens: int) -> Usage:
        if (cost := self._cost(endpoint, prompt_tokens, completion_tokens)) is None:
            self.note(f"{endpoint.label} has no known price. Give one in `models.prices`.")
        return Usage(tokens=prompt_tokens + completion_tokens, cost=cost or 0)


async def _traits(endpoint: Endpoint) -> "Traits":
    def load() -> "Traits":
        traits: Traits = import_module("agency._models.calling.providers").traits(endpoint)
        return traits

    return await asyncio.to_thread(load)


async def _respond(endpoint: Endpoint, request: ModelRequest, timeout: float) -> ModelResponse:
    if fake := FakeModel.named(endpoint.label):
        return fake.respond(request)
    from agency._models.calling import providers

    return await providers.send(endpoint, request, timeout)


def _attributes(endpoint: Endpoint, request: ModelRequest) -> dict[str, str | int]:
    """OpenTelemetry's GenAI conventions, without the content."""
    attributes: dict[str, str | int] = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": _PROVIDER_NAMES.get(endpoint.provider, endpoint.provider),
        "gen_ai.request.model": endpoint.name,
        "gen_ai.request.max_tokens": request.max_tokens,
    }
    if host := urlsplit(endpoint.url).hostname:
        attributes["server.address"] = host
    return attributes
