"""One model call: its budget, quota, retries and fallback, and the record of it."""

import asyncio
import random
import time
import uuid
from contextlib import ExitStack, nullcontext
from urllib.parse import urlsplit

from agency import payloads
from agency._agents.attempt import AttemptContext
from agency._contracts import limits
from agency._models.calling import prices
from agency._models.calling.budget import Budget, limits_cost
from agency._models.calling.choice import PLAIN_TOKENS, Endpoint, ModelChoice
from agency._models.calling.fake_model import FakeModel
from agency._models.calling.fitting import RequestFitter, TooLong
from agency._models.calling.messages import (
    FAILED_CALL,
    CallFailed,
    ModelRequest,
    ModelResponse,
    estimate_tokens,
)
from agency._rpc import tracing
from agency.errors import GuardError, ModelError
from agency.settings import QuotaSettings
from agency.v1.values_pb2 import Usage

CONCURRENCY = 4
_FIRST_WAIT, _LONGEST_WAIT = 0.5, 600
_BUSY_FACTOR = 8  # so that four more tries outlast a limit that is counted by the minute
_TIMEOUT_SHARE = 0.75  # of the task's timeout, so that a hang is noticed here first
_SMALLEST_WINDOW = 2000
_PROVIDER_NAMES = {"google": "gcp.gemini", "azure": "azure.ai.openai", "bedrock": "aws.bedrock"}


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
        self._fitters: dict[Endpoint, RequestFitter] = {}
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
        self.note(f"{FAILED_CALL} {' '.join(problems)}")
        raise ModelError(" ".join(problems))

    def note(self, note: str) -> None:
        if note not in self._ctx.meta.notes:
            self._ctx.meta.notes.append(note)

    async def _persist(
        self, endpoint: Endpoint, asked: ModelRequest, paused: ExitStack
    ) -> ModelResponse:
        if endpoint not in self._fitters:
            self._fitters[endpoint] = await RequestFitter.load(endpoint, self._settings)
        fitter, failures, hung, cut = self._fitters[endpoint], 0, False, None
        while True:
            request = await asyncio.to_thread(fitter.fit, asked)
            try:
                response = await self._send(endpoint, request, shrinks=not asked.max_tokens)
                if response.ending != "cut":
                    if len(request.attachments) < len(asked.attachments):
                        self.note(f"{endpoint.label} got a PDF's text, without its pictures.")
                    return self._whole(response, request)
                cut = self._cut_off(request)
                raise cut
            except CallFailed as failure:
                self._ctx.log(f"{endpoint.label} {failure}", event="model_error")
                # From here on, each try has its own timeout and the task's clock stands still.
                self._ctx.host.pause(f"another try at {endpoint.label}")
                paused.callback(self._ctx.host.resume)
                if failure is cut and not asked.max_tokens and fitter.give_room(request):
                    continue
                if cut and failure.kind in ("too_long", "rejected"):  # it has no more room to give
                    raise cut from None
                if failure.kind == "too_long":
                    raise TooLong(f"{endpoint.label} {failure}") from None
                if failure.kind in ("rejected", "unreadable") and fitter.give_way(request, failure):
                    continue
                if failures >= self._settings.retries or (hung and failure.kind == "timeout"):
                    raise
                await asyncio.sleep(_wait_after(failure, failures))
                failures, hung = failures + 1, hung or failure.kind == "timeout"

    def _cut_off(self, request: ModelRequest) -> CallFailed:
        return CallFailed(
            "lasting",
            f"was cut off at {request.max_tokens:,} tokens. Raise "
            f"`agents.{self._ctx.spec.name}.max_tokens` in agency.yaml, lower its `thinking`, or "
            "ask for less.",
        )

    def _whole(self, response: ModelResponse, request: ModelRequest) -> ModelResponse:
        if response.ending == "refused":
            reason = payloads.excerpt(response.message.text) or "It gave no reason."
            raise CallFailed("lasting", f"refused: {reason} Reword the prompt or the input.")
        # Some servers drop the start of a long prompt, and show it only in their count.
        if _SMALLEST_WINDOW <= response.prompt_tokens < len(request.text.split()) * 0.9:
            raise TooLong(
                f"{self._ctx.meta.model} read only {response.prompt_tokens:,} tokens of it."
            )
        return response

    async def _reserve(
        self, endpoint: Endpoint, request: ModelRequest, budget: Budget, call_id: str, shrinks: bool
    ) -> Usage:
        """If it `shrinks`, the request's limit gives way to the budget, down to the plain one."""
        await self._refuse_unpriced(endpoint, budget)
        while True:
            most = self._usage(endpoint, request.most_tokens, request.max_tokens)
            try:
                await budget.reserve(call_id, most)
            except GuardError:
                if not shrinks or request.max_tokens <= PLAIN_TOKENS:
                    raise
                request.max_tokens = max(request.max_tokens // 2, PLAIN_TOKENS)
            else:
                return most

    async def _send(
        self, endpoint: Endpoint, request: ModelRequest, shrinks: bool
    ) -> ModelResponse:
        ctx, budget, call_id = self._ctx, self._budget, uuid.uuid4().hex
        quota = ctx.settings.quota(endpoint.label) or QuotaSettings()
        concurrency = quota.concurrency or CONCURRENCY
        name, hold = f"model/{endpoint.label}", self._timeout(request)
        used = most = Usage()
        if budget:
            most = await self._reserve(endpoint, request, budget, call_id, shrinks)
        try:
            slot = ctx.slot(name, concurrency, quota.rate, quota.per, hold=hold)
            async with slot if self._queued else nullcontext():
                if ctx.task and ctx.task.cancelling():  # a sync agent's thread outlives its attempt
                    raise ModelError("The attempt is over, so it may call no model.")
                used = most  # a call that breaks off may still be billed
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

    async def _respond(self, endpoint: Endpoint, request: ModelRequest) -> ModelResponse:
        if fake := FakeModel.named(endpoint.label):
            return fake.respond(request)
        from agency._models.calling import providers

        client, timeout = self._fitters[endpoint].client, self._timeout(request)
        assert client
        return await providers.send(endpoint, client, request, timeout, self._settings.thinking)

    async def _recorded(
        self, endpoint: Endpoint, request: ModelRequest
    ) -> tuple[ModelResponse, Usage]:
        meta, began = self._ctx.meta, time.perf_counter()
        attributes = _attributes(endpoint, request) | {"gen_ai.agent.name": self._ctx.spec.name}
        with tracing.Span(self._service, f"chat {endpoint.name}", "", attributes, "CLIENT") as span:
            try:
                response = await self._respond(endpoint, request)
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
            raise prices.unpriced(endpoint.label)
        self._cost_unlimited = True

    def _cost(self, endpoint: Endpoint, prompt_tokens: int, completion_tokens: int) -> float | None:
        keyless = endpoint.url and not (endpoint.key or endpoint.headers)
        if (endpoint.provider == "fake" or keyless) and endpoint.label not in self._settings.prices:
            return 0
        return prices.cost(self._settings, endpoint.label, prompt_tokens, completion_tokens)

    def _usage(self, endpoint: Endpoint, prompt_tokens: int, completion_tokens: int) -> Usage:
        if (cost := self._cost(endpoint, prompt_tokens, completion_tokens)) is None:
            self.note(prices.unpriced_note(endpoint.label))
        return Usage(tokens=prompt_tokens + completion_tokens, cost=cost or 0)


def _wait_after(failure: CallFailed, earlier_failures: int) -> float:
    """Raises the failure if no wait can help."""
    if failure.retry_after > _LONGEST_WAIT:
        wait = f"It asks for a wait of {failure.retry_after / 60:.0f} minutes."
        raise CallFailed("lasting", f"{failure} {wait}") from None
    if failure.kind not in ("passing", "busy", "timeout"):
        raise failure
    backoff: float = _FIRST_WAIT * 2**earlier_failures
    if failure.kind == "busy" and not failure.retry_after:
        return min(backoff * _BUSY_FACTOR, 60) * random.uniform(1, 1.25)
    return max(failure.retry_after, min(backoff, 30) * random.uniform(0.5, 1))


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
